package legal

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// machineOf describes a RISC-V core by the letters of its extensions; b stands for Zbb, and x for
// word accesses through far pointers.
func machineOf(xlen int, letters string) *Target {
	has := func(letter string) bool { return strings.Contains(letters, letter) }
	target := &Target{RegisterBits: xlen, HasRegisters: func(t ir.Type) bool { return t == ir.F32 && has("f") || t == ir.F64 && has("d") }}
	target.Legal = func(o Operation) bool {
		native := o.Type.Bits() == 32 || o.Type.Bits() == xlen
		switch op := o.Op; {
		case op == ir.OpLoad || op == ir.OpStore:
			return has("x") && o.Type == ir.I32
		case op == ir.OpSub || op.IsBitwise():
			return true
		case op == ir.OpMul || op.IsDivision():
			return has("m") && o.Flags == 0
		case op.IsHighProduct():
			return has("m") && o.Type.Bits() == xlen
		case op == ir.OpRotr, op.IsExtremum(), op.CountsOrReverses() && op != ir.OpBitReverse:
			return has("b") && native
		case op == ir.OpLoadReserved, op == ir.OpAtomicRMW:
			return has("a") && native && o.Sub != ir.RMWSub && o.Sub != ir.RMWNand && o.Sub <= ir.RMWUMin
		case op == ir.OpFPToSI || op == ir.OpFPToUI:
			return native
		case op == ir.OpSIToFP || op == ir.OpUIToFP:
			return o.From.Bits() == 32 || o.From.Bits() == xlen
		}
		return slices.Contains([]ir.Op{
			ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv, ir.OpFMin, ir.OpFMax, ir.OpCopySign, ir.OpFMA, ir.OpFNeg,
			ir.OpFAbs, ir.OpFSqrt, ir.OpFCmp, ir.OpFPExt, ir.OpFPTrunc,
		}, o.Op) || o.Op == ir.OpJoin && o.Type == ir.F64 || o.Op == ir.OpHalf && o.From == ir.F64
	}
	return target
}

func machines() map[string]*Target {
	return map[string]*Target{
		"rv32i": machineOf(32, "a"), "rv32gc": machineOf(32, "mafd"), "rv64i": machineOf(64, "a"), "rv64gcb": machineOf(64, "mafdb"),
	}
}

// legalized returns a legal copy of f, after checking what the package promises of it.
func legalized(t *testing.T, l *Legalizer, f *ir.Func) *ir.Func {
	t.Helper()
	g := new(ir.Func)
	g.CopyFrom(f)
	if err := l.Run(g); err != nil {
		t.Fatalf("%v\n%s", err, f)
	}
	if err := ir.Verify(g); err != nil {
		t.Fatalf("%v\n%s\nfrom\n%s", err, g, f)
	}
	for v := range ir.Value(len(g.Insts)) {
		in, args := g.Inst(v), g.Args(v)
		far := len(args) > 0 && l.isFar(g.Type(args[0])) || l.isFar(in.Type)
		if in.Block != ir.NoBlock && !far && !l.stays(in, args) && (in.Op != ir.OpCall || !in.Type.IsAggregate()) {
			t.Fatalf("%s remains in\n%s", g.Describe(v), g)
		}
	}
	return g
}

// world is the memory, the stack and the libraries that a function under test runs in.
type world struct {
	eval.Memory
	stack uint64
	funcs map[string]*ir.Func
}

func (w *world) run(f *ir.Func, args ...bitvec.Vec) (result bitvec.Vec, undefined bool, err error) {
	m := eval.Machine{Load: w.Load, Store: w.Store, Other: w.other}
	results, err := m.Run(f, args...)
	for _, part := range results {
		result = part.Concat(result)
	}
	return result, m.Undefined, err
}

func (w *world) other(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
	switch in := f.Inst(v); in.Op {
	case ir.OpAlloca:
		w.stack += uint64(ir.AlignUp(in.Aux, 16))
		return bitvec.New(in.Type.Bits(), 0x100000+w.stack-uint64(ir.AlignUp(in.Aux, 16))), nil
	case ir.OpGlobal:
		sym, _ := in.Symbol()
		data := f.Module.Global(sym).Data
		return bitvec.New(in.Type.Bits(), 0x80000), w.Store(0, 0x80000, bitvec.FromBytes(8*len(data), data))
	case ir.OpLoadReserved:
		return w.Load(0, args[0].Uint64(), in.Type.Bits()/8)
	case ir.OpStoreCond:
		// Every other attempt fails.
		if w.stack += 16; w.stack&16 != 0 {
			return bitvec.New(in.Type.Bits(), 1), nil
		}
		return bitvec.Zero(in.Type.Bits()), w.Store(0, args[0].Uint64(), args[1])
	case ir.OpCall:
		if callee := w.funcs[f.Callee(v).Name]; callee != nil {
			result, _, err := w.run(callee, args[1:]...)
			return result, err
		}
		if strings.HasPrefix(f.Callee(v).Name, farPrefix) {
			return bitvec.Zero(in.Type.Bits()), nil // the lock, which nobody else wants
		}
		return libraryCall(f.Callee(v).Name, args[1:])
	}
	return bitvec.Vec{}, fmt.Errorf("cannot evaluate %s", f.Describe(v))
}

var (
	libgccName = regexp.MustCompile(`^__([a-z]+?)([sdt][if])([sdt][if])?[23]?$`)
	modes      = map[string]ir.Type{"si": ir.I32, "di": ir.I64, "ti": ir.I128, "sf": ir.F32, "df": ir.F64}
	libraryOps = map[string]ir.Inst{
		"muli": {Op: ir.OpMul}, "divi": {Op: ir.OpSDiv}, "udivi": {Op: ir.OpUDiv}, "modi": {Op: ir.OpSRem}, "umodi": {Op: ir.OpURem},
		"addf": {Op: ir.OpFAdd}, "subf": {Op: ir.OpFSub}, "mulf": {Op: ir.OpFMul}, "divf": {Op: ir.OpFDiv},
		"extendf": {Op: ir.OpFPExt}, "truncf": {Op: ir.OpFPTrunc}, "fixf": {Op: ir.OpFPToSI}, "fixunsf": {Op: ir.OpFPToUI},
		"floati": {Op: ir.OpSIToFP}, "floatuni": {Op: ir.OpUIToFP},
		"fmod": {Op: ir.OpFRem}, "fmin": {Op: ir.OpFMin}, "fmax": {Op: ir.OpFMax}, "fma": {Op: ir.OpFMA}, "sqrt": {Op: ir.OpFSqrt},
		"nearbyint": {Op: ir.OpFRound}, "trunc": {Op: ir.OpFRound, Sub: ir.RoundTowardZero}, "floor": {Op: ir.OpFRound, Sub: ir.RoundDown},
		"ceil": {Op: ir.OpFRound, Sub: ir.RoundUp}, "round": {Op: ir.OpFRound, Sub: ir.RoundNearestAway},
	}
)

// libraryCall evaluates a function of libgcc or libm from its name.
func libraryCall(name string, registers []bitvec.Vec) (bitvec.Vec, error) {
	from, to, key := ir.F64, ir.Void, strings.TrimSuffix(name, "f")
	if parts := libgccName.FindStringSubmatch(name); parts != nil {
		from, to, key = modes[parts[2]], modes[parts[3]], parts[1]+parts[2][1:]
	} else if key != name {
		from = ir.F32
	}
	var all bitvec.Vec
	var args []bitvec.Vec
	for _, register := range registers {
		if all = register.Concat(all); all.Width() == from.Bits() {
			args, all = append(args, all), bitvec.Vec{}
		}
	}
	if in, ok := libraryOps[key]; ok {
		if in.Type = to; to == ir.Void {
			in.Type = from
		}
		result, _ := eval.Scalar(&in, from, args...)
		return result.Value, nil
	}
	holds := func(p ir.Pred) int64 {
		result, _ := eval.Scalar(&ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: uint8(p)}, from, args...)
		return int64(result.Value.Uint64())
	}
	switch key {
	case "unordf":
		return bitvec.FromInt(32, holds(ir.FUNO)), nil
	case "eqf", "ltf", "lef":
		return bitvec.FromInt(32, holds(ir.FUGT)-holds(ir.FOLT)), nil
	case "gtf", "gef":
		return bitvec.FromInt(32, holds(ir.FOGT)-holds(ir.FULT)), nil
	}
	return all, fmt.Errorf("no library has %s", name)
}
