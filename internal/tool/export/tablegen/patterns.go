package tablegen

import (
	"fmt"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// largestTree is the most operations that a pattern may have. LLVM would not keep a larger shape whole.
const largestTree = 8

// tree spells a behaviour's one result as a pattern of SelectionDAG nodes. After legalisation all
// integers there are XLEN wide, so a narrower value is spelt with its upper bits left undefined,
// and extended where an operation needs them.
type tree struct {
	w     *writer
	in    *isa.Instr
	b     *isa.Behaviour
	xlen  int
	size  int
	named map[int]bool // the operands that the pattern has bound
	ok    bool
}

// pattern returns the pattern that selects an instruction, or "".
func (w *writer) pattern(xlen int, in *isa.Instr) string {
	if !in.Selectable() || in.Pinned {
		return ""
	}
	if rule := unheededRule(in); rule != nil {
		w.d.Warnf(&in.Form, "it has no pattern, since LLVM would select it where the rule %s is broken", rule.Text)
		return ""
	}
	var source string
	t := &tree{w: w, in: in, b: in.Behaviour(), xlen: xlen, named: map[int]bool{}}
	if t.ok = t.b != nil && len(t.b.Func.Blocks) == 1 && !t.b.Ordered && !t.b.Far; t.ok {
		source = t.root()
	}
	var operands []string
	for i, o := range in.Operands {
		if read, _ := in.Access(i); read || !o.Kind.IsRegister() {
			t.ok = t.ok && (t.named[i] || o.Role == isa.RoundingRole)
			if operands = append(operands, t.operand(i)); o.Role == isa.RoundingRole {
				operands[len(operands)-1] = "FRM_DYN"
			}
		}
	}
	if !t.ok || t.size == 0 || t.size > largestTree {
		w.unmatched = append(w.unmatched, unmatched{in, xlen})
		return ""
	}
	return fmt.Sprintf("let Predicates = [%s] in\ndef : Pat<%s,\n          (%s %s)>;\n", predicatesMark, source, w.record(in), strings.Join(operands, ", "))
}

// unheededRule returns a rule that neither a register class nor an early clobber states, or nil.
func unheededRule(in *isa.Instr) *isa.Rule {
	for _, rule := range in.Rules() {
		stated := rule.Distinct && rule.Operands&in.Summary().Written != 0
		for i := range in.Operands {
			if rule.Operands == 1<<i {
				_, stated = registerClass(in, i, in.Registers(i))
			}
		}
		if !stated {
			return rule
		}
	}
	return nil
}

// unmatched is an instruction that has no pattern at some width.
type unmatched struct {
	*isa.Instr
	xlen int
}

func (w *writer) warnOfUnmatched() {
	widths := map[string]int{}
	for _, u := range w.unmatched {
		widths[u.Header()]++
	}
	for _, u := range w.unmatched {
		where := ""
		if widths[u.Header()] < len(w.d.Variants) {
			where = fmt.Sprint(" for RV", u.xlen)
		}
		w.d.Warnf(&u.Form, "it has no pattern%s, since its behaviour is not a simple tree", where)
	}
}

// root finds the one effect: a write of a register, or a store.
func (t *tree) root() (text string) {
	f := t.b.Func
	for v := range f.Values(ir.Entry) {
		in := f.Inst(v)
		if in.Op != ir.OpSet && in.Op != ir.OpStore {
			continue
		}
		t.ok = t.ok && text == ""
		if in.Op == ir.OpStore {
			value := f.Arg(v, 1)
			text = t.node(t.access(f.Type(value), "store", "truncstore"), t.typed(value), t.value(f.Arg(v, 0)))
		} else if port := t.b.Ports[in.Aux]; port.Kind <= isa.FPort && port.Operand >= 0 && !t.in.Operands[port.Operand].Pair {
			text = t.typed(f.Arg(v, 0))
		} else {
			return t.fail()
		}
	}
	return text
}

func (t *tree) fail() string {
	t.ok = false
	return "?"
}

func (t *tree) operand(i int) string {
	return t.w.operandClass(t.in, i) + ":$" + operandName(t.in.Operands[i])
}

func (t *tree) node(name string, operands ...string) string {
	t.size++
	return "(" + name + " " + strings.Join(operands, ", ") + ")"
}

func (t *tree) typed(v ir.Value) string {
	typ := t.b.Func.Type(v)
	if typ.IsFloat() {
		return fmt.Sprintf("(f%d %s)", typ.Bits(), t.value(v))
	}
	return "(XLenVT " + t.value(v) + ")"
}

// access names a load or store of a whole register, or of a narrower integer.
func (t *tree) access(typ ir.Type, whole, narrow string) string {
	switch width := typ.Bits(); {
	case typ.IsFloat() || width == t.xlen:
		return whole
	case width < t.xlen && (width == 8 || width == 16 || width == 32):
		return fmt.Sprint(narrow, "i", width)
	}
	return t.fail()
}

// extended spells a value with all its upper bits defined.
func (t *tree) extended(v ir.Value, signed bool) string {
	f := t.b.Func
	in := f.Inst(v)
	switch width := in.Type.Bits(); {
	case width >= t.xlen:
		return t.value(v)
	case in.Op == ir.OpConst && !signed:
		return fmt.Sprintf("(XLenVT %d)", ir.ZeroExtend(in.Aux, width))
	case in.Op == ir.OpConst, in.Op == ir.OpICmp && !signed:
		return t.value(v)
	case in.Op == ir.OpGet && t.b.Ports[in.Aux].Kind == isa.OperandPort && t.in.Operands[t.b.Ports[in.Aux].Operand].Signed == signed:
		return t.value(v)
	case in.Op == ir.OpZExt || in.Op == ir.OpSExt && signed:
		return t.extended(f.Arg(v, 0), in.Op == ir.OpSExt)
	case in.Op == ir.OpLoad:
		return t.node(t.access(in.Type, "", map[bool]string{true: "sextload", false: "zextload"}[signed]), t.value(f.Arg(v, 0)))
	case !signed:
		return t.node("and", t.value(v), fmt.Sprintf("(XLenVT %#x)", ir.LowMask(width)))
	case width == 8 || width == 16 || width == 32:
		return t.node("sext_inreg", t.value(v), fmt.Sprint("i", width))
	}
	return t.fail()
}

var nodeNames = map[ir.Op]string{
	ir.OpAdd: "add", ir.OpPtrAdd: "add", ir.OpSub: "sub", ir.OpMul: "mul", ir.OpAnd: "and", ir.OpOr: "or", ir.OpXor: "xor",
	ir.OpShl: "shl", ir.OpLShr: "srl", ir.OpAShr: "sra", ir.OpSDiv: "sdiv", ir.OpUDiv: "udiv", ir.OpSRem: "srem", ir.OpURem: "urem",
	ir.OpSMin: "smin", ir.OpSMax: "smax", ir.OpUMin: "umin", ir.OpUMax: "umax", ir.OpAbs: "abs", ir.OpPopcount: "ctpop",
	ir.OpRotl: "rotl", ir.OpRotr: "rotr", ir.OpMulHiS: "mulhs", ir.OpMulHiU: "mulhu", ir.OpClz: "ctlz", ir.OpCtz: "cttz",
	ir.OpBswap: "bswap", ir.OpBitReverse: "bitreverse",
	ir.OpFAdd: "fadd", ir.OpFSub: "fsub", ir.OpFMul: "fmul", ir.OpFDiv: "fdiv", ir.OpFMA: "fma", ir.OpFSqrt: "fsqrt",
	ir.OpFNeg: "fneg", ir.OpFAbs: "fabs", ir.OpFMin: "fminnum", ir.OpFMax: "fmaxnum",
}

func (t *tree) value(v ir.Value) string {
	f := t.b.Func
	in, args := f.Inst(v), f.Args(v)
	if !t.ok || t.size > largestTree || in.Type.IsInt() && in.Type.Bits() > t.xlen || in.Type == ir.BF16 {
		return t.fail()
	}
	switch in.Op {
	case ir.OpConst:
		if in.Type.IsFloat() {
			return t.fail()
		}
		return fmt.Sprintf("(XLenVT %d)", in.Aux)
	case ir.OpGet:
		port := t.b.Ports[in.Aux]
		if port.Operand < 0 || port.Kind > isa.OperandPort || port.Kind == isa.OperandPort && t.in.Operands[port.Operand].Kind != isa.Imm ||
			t.in.Operands[port.Operand].Pair || t.in.Operands[port.Operand].Wrap != 0 {
			return t.fail()
		}
		if t.named[port.Operand] = true; port.Kind == isa.XPort {
			return "(XLenVT " + t.operand(port.Operand) + ")"
		}
		return t.operand(port.Operand)
	case ir.OpTrunc, ir.OpIntToPtr:
		return t.value(args[0])
	case ir.OpZExt, ir.OpSExt:
		return t.extended(args[0], in.Op == ir.OpSExt)
	case ir.OpLoad:
		return t.node(t.access(in.Type, "load", "extload"), t.value(args[0]))
	case ir.OpICmp:
		name := "set" + strings.TrimPrefix(in.Pred().String(), "s")
		return "(XLenVT " + t.node(name, t.extended(args[0], !in.Pred().IsUnsigned()), t.extended(args[1], !in.Pred().IsUnsigned())) + ")"
	}
	name, known := nodeNames[in.Op]
	if !known {
		return t.fail()
	}
	if in.Has(ir.Strict) && in.Op.Rounds() {
		// Only the usual rounding is that of LLVM's plain operations.
		mode := args[len(args)-1]
		if args = args[:len(args)-1]; f.Op(mode) == ir.OpConst && !f.IsConst(mode, int64(ir.RoundDynamic)) && !f.IsConst(mode, int64(ir.RoundNearestEven)) {
			return t.fail()
		}
	}
	operands := make([]string, len(args))
	for i, arg := range args {
		switch op := in.Op; {
		case op.IsShift() && i == 1, op == ir.OpLShr, op == ir.OpUDiv, op == ir.OpURem, op == ir.OpUMin, op == ir.OpUMax, op == ir.OpPopcount:
			operands[i] = t.extended(arg, false)
		case op == ir.OpAShr, op == ir.OpSDiv, op == ir.OpSRem, op == ir.OpSMin, op == ir.OpSMax, op == ir.OpAbs:
			operands[i] = t.extended(arg, true)
		case !op.IsOperator() && op != ir.OpPtrAdd && in.Type.IsInt() && in.Type.Bits() != t.xlen:
			return t.fail()
		default:
			operands[i] = t.value(arg)
		}
		// LLVM folds arithmetic on constants, so a pattern that has some could never match.
		if t.isImmediate(arg) && (len(args) == 1 || i == 1 && t.isImmediate(args[0])) {
			return t.fail()
		}
	}
	if in.Op.IsCommutative() && t.isImmediate(args[0]) {
		operands[0], operands[1] = operands[1], operands[0]
	}
	return t.node(name, operands...)
}

func (t *tree) isImmediate(v ir.Value) bool {
	switch in := t.b.Func.Inst(v); in.Op {
	case ir.OpTrunc, ir.OpZExt, ir.OpSExt:
		return t.isImmediate(t.b.Func.Arg(v, 0))
	case ir.OpGet:
		return t.b.Ports[in.Aux].Kind == isa.OperandPort
	default:
		return in.Op == ir.OpConst
	}
}
