package intfloat

import (
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Run replaces the scalar float operations that have an instruction.
func (t *Table) Run(f *ir.Func) {
	if len(t.forms) == 0 {
		return
	}
	for v := range ir.Value(len(f.Insts)) {
		if in := *f.Inst(v); in.Block != ir.NoBlock && in.Op.UsesFloats() && !in.Type.IsVector() {
			s := selector{t, f.Before(v), in}
			if result := s.replace(slices.Clone(f.Args(v))); result != ir.None {
				f.Replace(v, result)
			}
		}
	}
}

// Has reports whether an instruction does an operation whose operands and result have one type.
func (t *Table) Has(op ir.Op, typ ir.Type) bool {
	return t.forms[operation{op: op, to: typ, from: typ}].Instr != nil
}

// selector replaces one operation.
type selector struct {
	*Table
	b  ir.Builder
	in ir.Inst
}

// replace returns None if there is no instruction.
func (s *selector) replace(args []ir.Value) ir.Value {
	f, in := s.b.F, &s.in
	key, mode := operation{op: in.Op, to: in.Type, from: f.Type(args[0])}, int64(ir.RoundDynamic)
	toInteger := in.Op == ir.OpFPToSI || in.Op == ir.OpFPToUI
	switch {
	case in.Has(ir.Strict) && in.Op.Rounds():
		var known bool
		if mode, known = f.ConstValue(args[len(args)-1]); !known || mode == int64(ir.RoundToOdd) {
			return ir.None
		}
		args = args[:len(args)-1]
	case toInteger:
		mode = int64(ir.RoundTowardZero)
	}
	switch in.Op {
	case ir.OpFCmp:
		return s.compare(in.Pred(), args[0], args[1])
	case ir.OpFMA, ir.OpFMulAdd:
		key.op = ir.OpFMA
		return s.fused(key, mode, args)
	case ir.OpSIToFP, ir.OpUIToFP:
		if key.from.Bits() < 32 {
			key.from, args[0] = ir.I32, s.b.Resize(ir.I32, args[0], in.Op == ir.OpSIToFP)
		}
	case ir.OpFPToSI, ir.OpFPToUI:
		// Only a strict one says what a value out of range gives.
		if key.to.Bits() < 32 && !in.Has(ir.Strict) {
			key.op, key.to = ir.OpFPToSI, ir.I32
		}
	}
	result := s.place(key, mode, args...)
	if result != ir.None && toInteger {
		return s.b.Resize(in.Type, result, false)
	}
	return result
}

// fused lets the instruction negate the first factor and the addend, where one does.
func (s *selector) fused(key operation, mode int64, args []ir.Value) ir.Value {
	f, plain, negating := s.b.F, slices.Clone(args), key
	if f.Op(plain[1]) == ir.OpFNeg {
		plain[0], plain[1] = plain[1], plain[0]
	}
	for _, i := range [...]int{0, 2} {
		if f.Op(plain[i]) == ir.OpFNeg {
			negating.negated, plain[i] = negating.negated|1<<i, f.Arg(plain[i], 0)
		}
	}
	if result := s.place(negating, mode, plain...); result != ir.None {
		return result
	}
	return s.place(key, mode, args...)
}

// compare builds every predicate from equal, less, and less or equal.
func (s *selector) compare(p ir.Pred, x, y ir.Value) ir.Value {
	b, t := &s.b, s.b.F.Type(x)
	key := func(p ir.Pred) operation { return operation{op: ir.OpFCmp, to: ir.I1, from: t, pred: p} }
	test := func(p ir.Pred, x, y ir.Value) ir.Value { return s.place(key(p), 0, x, y) }
	if slices.ContainsFunc([]ir.Pred{ir.FOEQ, ir.FOLT, ir.FOLE}, func(p ir.Pred) bool { return s.forms[key(p)].Instr == nil }) {
		return ir.None
	}
	if p >= ir.FUNO {
		return b.BinaryImm(ir.OpXor, s.compare(p.Inverse(), x, y), -1)
	}
	// Equality is quiet, and order signals on any NaN. A strict comparison must raise just what it says.
	quiet, signals := s.in.Has(ir.Strict) && !s.in.Has(ir.Signaling), s.in.Has(ir.Signaling)
	ordered := func() ir.Value {
		if signals {
			return b.Binary(ir.OpAnd, test(ir.FOLE, x, x), test(ir.FOLE, y, y))
		}
		return b.Binary(ir.OpAnd, test(ir.FOEQ, x, x), test(ir.FOEQ, y, y))
	}
	switch {
	case p == ir.FFalse:
		return b.F.Bool(false)
	case p == ir.FORD:
		return ordered()
	case p == ir.FOEQ && signals:
		return b.Binary(ir.OpAnd, test(ir.FOLE, x, y), test(ir.FOLE, y, x))
	case p == ir.FOEQ:
		return test(p, x, y)
	case quiet:
		// Compare zeros in place of NaNs, and make the answer false.
		numbers, zero := ordered(), b.F.Const(t, 0)
		s.in.Flags |= ir.Signaling
		return b.Binary(ir.OpAnd, numbers, s.compare(p, b.Select(numbers, x, zero), b.Select(numbers, y, zero)))
	case p == ir.FONE:
		return b.Binary(ir.OpOr, test(ir.FOLT, x, y), test(ir.FOLT, y, x))
	case p == ir.FOGT:
		return test(ir.FOLT, y, x)
	case p == ir.FOGE:
		return test(ir.FOLE, y, x)
	}
	return test(p, x, y)
}

// place adds the instruction for an operation and returns its result, or None if there is none.
func (s *selector) place(key operation, mode int64, args ...ir.Value) ir.Value {
	form, ok := s.forms[key]
	if !ok {
		return ir.None
	}
	b, slots := &s.b, form.Summary().Inputs
	inputs := make([]ir.Value, len(slots))
	for n, slot := range slots {
		if slot.Role == isa.RoundingRole {
			inputs[n] = b.F.Const(slot.Type, mode)
			continue
		}
		arg := args[slices.Index(form.sources, slot.Index)]
		if isHigh := n > 0 && slots[n-1].Index == slot.Index; isHigh {
			arg = b.BinaryImm(ir.OpLShr, intrinsics.Convert(b, arg, b.F.Type(arg).AsInt(), false), int64(s.word.Bits()))
		}
		inputs[n] = intrinsics.Convert(b, arg, s.word, true)
	}
	var flags ir.Flags
	if s.in.Has(ir.Strict) {
		flags = ir.Volatile // it keeps its place among the accesses to fcsr
	}
	results := intrinsics.Place(b, form.Instr, flags, inputs)
	whole := results[0]
	if len(results) == 2 {
		wide := key.to.AsInt()
		high := b.BinaryImm(ir.OpShl, b.Resize(wide, results[1], false), int64(s.word.Bits()))
		whole = b.Binary(ir.OpOr, b.Resize(wide, whole, false), high)
	}
	return intrinsics.Convert(b, whole, key.to, false)
}
