package riscv

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

// inlineAsm is an inline assembly statement that waits for its registers. Its instruction has the
// text first, then an operand for each constraint that is no clobber, and its index in Aux, plus one.
type inlineAsm struct {
	inst   ir.Value
	memory uint64 // the operands that are addresses, a bit for each
	// These say that it lists such a CSR among its clobbers.
	changesFCSR, changesVectorCSRs bool
}

const mostAsmOperands = 60

// asmStatement is the state while one statement's constraints are read.
type asmStatement struct {
	*generator
	inlineAsm
	args     []ir.Value
	outputs  mir.Reg // how many so far
	labels   int
	clobbers mir.RegSet
	demanded mir.RegSet // the registers that its constraints name, and the pairs that it has been given
	// continues says that the operand at hand is a later part of a value that takes several registers;
	// continued, that such a part follows it.
	continues, continued bool
	// moves carry outputs from the integer registers that their constraints ask for to float registers.
	moves [][2]mir.Reg
}

func (g *generator) inlineAssembly(v ir.Value) {
	f := g.f
	source := f.Calls[f.Inst(v).Aux].Asm
	s := asmStatement{generator: g, inlineAsm: inlineAsm{inst: v}, args: append([]ir.Value(nil), f.Args(v)...)}
	g.operands = append(g.operands[:0], g.code.NewText(source.Text))
	constraints := strings.Split(source.Constraints, ",")
	for _, constraint := range constraints {
		_, name, _ := strings.Cut(constraint, "{")
		if r, ok := namedRegister("{" + strings.TrimSuffix(name, legal.LaterLeaf)); ok {
			s.demanded.Add(r + mir.Reg(strings.Count(name, legal.LaterLeaf)))
		}
	}
	for n, constraint := range constraints {
		constraint, s.continues = strings.CutSuffix(constraint, legal.LaterLeaf)
		s.continued = n+1 < len(constraints) && strings.HasSuffix(constraints[n+1], legal.LaterLeaf)
		if len(g.operands) > mostAsmOperands {
			g.failf(v, "inline assembly may have at most %d operands", mostAsmOperands)
		}
		if constraint != "" && g.err == nil {
			s.constrain(constraint)
		}
	}
	s.clobbers = s.clobbers.Union(g.ownRegistersIn(g.code.Texts[g.operands[0].Ref]))
	// Neither inputs nor outputs may lie in a register that the statement says it destroys.
	for i := range g.operands {
		if o := &g.operands[i]; o.IsUse() && !s.clobbers.Empty() && !s.isTiedTo(i) {
			if _, fixed := o.FixedReg(); !fixed {
				*o = o.Late()
			}
		}
	}
	flags := mir.SideEffects | mir.Loads | mir.Stores
	jumps := f.Op(f.Terminator(g.block)) == ir.OpAsmGoto && s.labels > 0
	if jumps {
		flags |= mir.Terminator
	}
	i := g.b.EmitWith(emit.InlineAsm, flags, g.operands...)
	g.code.SetClobbers(i, s.clobbers)
	g.asms = append(g.asms, s.inlineAsm)
	g.code.Insts[i].Aux = uint32(len(g.asms))
	if jumps {
		if g.b.Jump(g.successor(0)); len(s.moves) > 0 {
			g.failf(v, "an output of asm goto that is a float needs the constraint f")
		}
	}
	for _, move := range s.moves {
		g.b.Emit(g.ops.fromInteger[g.code.ClassOf(move[0])], mir.Def(move[0]), mir.Use(move[1]))
	}
}

func (s *asmStatement) isTiedTo(use int) bool {
	for _, o := range s.operands {
		if tied, ok := o.TiedTo(); ok && tied == use {
			return true
		}
	}
	return false
}

func (s *asmStatement) constrain(constraint string) {
	codes := strings.TrimLeft(constraint, "=&*%~!")
	prefix := constraint[:len(constraint)-len(codes)]
	codes, _, _ = strings.Cut(codes, "|")
	var operand mir.Operand
	switch {
	case prefix == "~":
		s.clobber(codes)
		return
	case prefix != "!" && unknownCode(codes) != "":
		s.failf(s.inst, "the inline assembly constraint %q is not supported", unknownCode(codes))
	case prefix == "!":
		if s.labels++; s.f.Op(s.f.Terminator(s.block)) != ir.OpAsmGoto || s.labels >= len(s.f.Succs(s.block)) {
			s.failf(s.inst, "inline assembly has more label constraints than labels")
			return
		}
		operand = mir.To(s.successor(s.labels))
	case strings.Contains(prefix, "=") && !strings.Contains(prefix, "*"):
		operand = s.output(codes, strings.Contains(prefix, "&"))
	case len(s.args) == 0:
		s.failf(s.inst, "inline assembly has more constraints than operands")
	case strings.Contains(prefix, "*"):
		operand = s.addressOperand(codes, strings.Contains(prefix, "="))
	default:
		operand = s.input(codes, s.nextArg())
	}
	s.operands = append(s.operands, operand)
}

// The codes of LLVM's language reference, for every target and for RISC-V. Of several in one
// constraint any may be taken, and ? and ! only rank them.
const (
	memoryCodes   = "moAV<>"
	constantCodes = "insSIJK"
	integerCodes  = "rRgp"
	letterCodes   = memoryCodes + constantCodes + integerCodes + "fX?!0123456789"
)

var longCodes = []string{"^cr", "^cR", "^cf", "^vr", "^vd", "^vm"}

// unknownCode returns the first of a constraint's codes that is not implemented, or "".
func unknownCode(codes string) string {
	if strings.HasPrefix(codes, "{") {
		if _, ok := namedRegister(codes); !ok {
			return codes
		}
		return ""
	}
	for codes != "" {
		code := codes[:1]
		if code == "^" {
			code = codes[:min(len(codes), 3)]
		}
		if !strings.Contains(letterCodes, code) && !slices.Contains(longCodes, code) {
			return code
		}
		codes = codes[len(code):]
	}
	return ""
}

// splitCodes parts a constraint's codes of one letter from the first that has two.
func splitCodes(codes string) (letters, long string) {
	for _, code := range longCodes {
		if strings.Contains(codes, code) {
			codes, long = strings.ReplaceAll(codes, code, ""), cmp.Or(long, code)
		}
	}
	return codes, long
}

func (s *asmStatement) clobber(codes string) {
	name := strings.ToLower(strings.Trim(codes, "{}"))
	isState := func(state *isa.State) bool { return strings.EqualFold(state.Name, name) }
	switch r, isRegister := namedRegister(codes); {
	case isRegister && r != zero && r != sp:
		s.clobbers.Add(r)
	case changesFCSR(name):
		s.changesFCSR = true
	case changesVectorCSRs(name):
		s.changesVectorCSRs = true
	case isRegister, s.set.CSRNamed(name) != nil, slices.ContainsFunc(s.set.States, isState):
	case slices.Contains([]string{"memory", "cc", "flags", "dirflag", "fpsr", "sf.vcix_state"}, name):
		// Every statement is taken to change memory and flags. Front ends add the other names unasked.
	default:
		s.failf(s.inst, "inline assembly clobbers %q, which is no register", name)
	}
}

func (s *asmStatement) nextArg() ir.Value {
	arg := s.args[0]
	s.args = s.args[1:]
	return arg
}

func (s *asmStatement) addressOperand(codes string, written bool) mir.Operand {
	if !strings.ContainsAny(codes, memoryCodes+"Xg") {
		s.failf(s.inst, "the inline assembly constraint %q on an operand in memory is not supported", codes)
	}
	s.memory |= 1 << len(s.operands)
	if written {
		return mir.Use(s.reg(s.nextArg())).Late()
	}
	return mir.Use(s.reg(s.nextArg()))
}

// namedRegister reads a constraint such as {x10} or {a0}.
func namedRegister(codes string) (mir.Reg, bool) {
	name, ok := strings.CutPrefix(codes, "{")
	file, number, known := isa.ParseRegister(strings.ToLower(strings.TrimSuffix(name, "}")))
	return mir.Reg(32*int64(file) + number), ok && known
}

// wantsInteger reports whether the codes put a value of a class in an integer register.
func wantsInteger(codes string, class mir.Class) bool {
	if r, ok := namedRegister(codes); ok {
		return r < f0
	}
	letters, long := splitCodes(codes)
	return class == classX || long != "^cf" && !strings.ContainsAny(letters, "fX")
}

// restrictTo applies the register codes to an operand.
func (s *asmStatement) restrictTo(o mir.Operand, codes string) mir.Operand {
	class := s.code.ClassOf(o.Reg())
	r, named := namedRegister(codes)
	letters, long := splitCodes(codes)
	isInteger, isVector := class == classX, class > classF64
	switch {
	case named && isInteger && s.continues:
		r, _ = s.operands[len(s.operands)-1].FixedReg()
		if r++; int(r) < s.set.NumX() {
			return o.Fixed(r)
		}
	case named && (r < f0) == isInteger && (r >= v0) == isVector && (!isInteger || int(r) < s.set.NumX()):
		return o.Fixed(r)
	case named:
	case isInteger && s.continues && s.followsPair():
		r, _ = s.operands[len(s.operands)-1].FixedReg()
		return o.Fixed(r + 1)
	case isInteger && long == "^cR":
		return s.inPair(o, shortRegisters, true)
	case isInteger && strings.Contains(letters, "R"):
		return s.inPair(o, math.MaxUint32, true)
	case isInteger && long == "^cr", !isInteger && !isVector && long == "^cf":
		return o.In(s.restricted[restriction{class, shortRegisters}])
	case isInteger && strings.ContainsAny(letters, integerCodes+"X"):
		if s.continued && !s.continues {
			return s.inPair(o, math.MaxUint32, false) // as gcc does, so that the text can work out the second
		}
		return o
	case isVector && strings.HasPrefix(long, "^v"):
		return s.vectorConstraint(o, long)
	case !isInteger && !isVector:
		return o
	}
	s.failf(s.inst, "the inline assembly constraint %q does not suit its operand", codes)
	return o
}

func (s *asmStatement) followsPair() bool {
	r, fixed := s.operands[len(s.operands)-1].FixedReg()
	return fixed && r%2 == 0
}

// inPair puts an operand in the even register of a pair that the statement has no other use for. Pairs
// are rare enough to be given fixed registers, which needs no class of their own.
func (s *asmStatement) inPair(o mir.Operand, allowed uint32, must bool) mir.Operand {
	taken := s.demanded.Union(s.mayReserve())
	for _, r := range xOrder {
		if r%2 != 0 || int(r) >= s.set.NumX() || allowed>>r&1 == 0 || taken.Has(r) || taken.Has(r+1) {
			continue
		}
		if s.demanded = s.demanded.Union(mir.Span(r, 2)); !s.continued && o.IsDef() {
			s.clobbers.Add(r + 1)
		}
		return o.Fixed(r)
	}
	if must {
		s.failf(s.inst, "inline assembly needs more register pairs than are free")
	}
	return o
}

func (s *asmStatement) output(codes string, early bool) mir.Operand {
	count := mir.Reg(0)
	for range s.resultTypes(s.inst) {
		count++
	}
	if s.outputs == count {
		s.failf(s.inst, "inline assembly has more outputs than results")
		return mir.Operand{}
	}
	r := s.result(s.inst) + s.outputs
	s.outputs++
	if class := s.code.ClassOf(r); class != classX && class <= classF64 && wantsInteger(codes, class) {
		word := s.code.NewReg(classX)
		s.needsMove(class)
		s.moves, r = append(s.moves, [2]mir.Reg{r, word}), word
	}
	if early {
		return s.restrictTo(mir.Def(r).Early(), codes)
	}
	return s.restrictTo(mir.Def(r), codes)
}

func (s *asmStatement) needsMove(class mir.Class) {
	if s.ops.toInteger[class] == 0 {
		s.failf(s.inst, "a double does not fit the integer register that inline assembly asks for")
	}
}

func (s *asmStatement) input(codes string, v ir.Value) mir.Operand {
	if _, named := namedRegister(codes); !named {
		if constant, ok := s.constantInput(codes, v); ok {
			return constant
		}
	}
	r := s.reg(v)
	class := s.code.ClassOf(r)
	tie, err := strconv.Atoi(codes)
	if err == nil && tie >= 0 && tie < mostAsmOperands && s.memory>>(tie+1)&1 != 0 {
		return s.inputInMemory(r, s.operands[tie+1])
	}
	tied := err == nil && tie >= 0 && tie+1 < len(s.operands) && s.operands[tie+1].IsDef()
	if class != classX && class <= classF64 && (tied && s.code.ClassOf(s.operands[tie+1].Reg()) == classX || !tied && wantsInteger(codes, class)) {
		word := s.code.NewReg(classX)
		s.needsMove(class)
		s.b.Emit(s.ops.toInteger[class], mir.Def(word), mir.Use(r))
		r = word
	}
	if !tied {
		return s.restrictTo(mir.Use(r), codes)
	}
	output := &s.operands[tie+1]
	if fixed, ok := output.FixedReg(); ok {
		return mir.Use(r).Fixed(fixed)
	}
	*output = output.Tied(len(s.operands))
	return mir.Use(r)
}

// inputInMemory puts the input just taken where the output that it is tied to lies.
func (s *asmStatement) inputInMemory(r mir.Reg, address mir.Operand) mir.Operand {
	params := s.f.Calls[s.f.Inst(s.inst).Aux].Params
	store := s.ops.store[s.code.ClassOf(r)]
	if t := params[len(params)-len(s.args)-1].Type; t.IsInt() && t.Bits() < s.xlen {
		store = s.named(map[int64]string{1: "sb", 2: "sh", 4: "sw"}[ir.StoreSize(t)])
	}
	if store == 0 {
		s.failf(s.inst, "an input of inline assembly does not suit the memory that it is tied to")
	}
	s.b.EmitWith(store, mir.Stores, mir.Use(r), mir.Imm(0), mir.Use(address.Reg()))
	s.memory |= 1 << len(s.operands)
	return address
}

// constantInput returns v as an immediate or a symbol if some code allows that.
func (s *asmStatement) constantInput(codes string, v ir.Value) (mir.Operand, bool) {
	in := s.f.Inst(v)
	letters, _ := splitCodes(codes)
	allows := func(some string) bool { return strings.ContainsAny(letters, some) }
	previous := &s.operands[len(s.operands)-1]
	isWideConstant := s.continued && s.xlen == 32 && allows("inX") && in.Op == ir.OpConst && s.f.Op(s.args[0]) == ir.OpConst
	switch {
	case s.continues && previous.Kind == mir.KindImm && in.Op == ir.OpConst && s.xlen == 32:
		previous.Imm = in.Aux<<32 | int64(uint32(previous.Imm)) // the text names only the first part
		return mir.Imm(0), true
	case s.continues, s.continued && !isWideConstant:
	case in.Op == ir.OpGlobal && allows("isSXg"):
		return mir.Sym(in.Symbol()), true
	case in.Op != ir.OpConst || in.Type != s.x:
	case allows("inXg"), allows("I") && fitsOffset(in.Aux), allows("J") && in.Aux == 0, allows("K") && uint64(in.Aux) < 32:
		return mir.Imm(in.Aux), true
	}
	if strings.Trim(codes, constantCodes) == "" {
		s.failf(s.inst, "the inline assembly constraint %q needs a constant in its range", codes)
	}
	return mir.Operand{}, false
}
