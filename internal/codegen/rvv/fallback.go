package rvv

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/ir/opt"
)

// Whatever compiles without a vector unit must compile with one. So an operation on fixed vectors that this package
// has no sequence for is compiled as it would be without: it goes into a function of its own, which reads its
// operands from memory and writes its result there; package legal turns that into scalars; and the body comes back.

// withoutVectors returns a machine that is like the target, but has no vector registers.
func withoutVectors(target legal.Target) *legal.Target {
	hasRegisters := target.HasRegisters
	target.HasRegisters = func(t ir.Type) bool { return t.IsFloat() && hasRegisters(t) }
	return &target
}

// canScalarise reports whether v means the same in a function of its own, on a machine without vectors.
func (r *Lowerer) canScalarise(v ir.Value) bool {
	switch op := r.f.Op(v); {
	case r.touches(v, func(t ir.Type) bool { return r.contains(t, ir.Type.IsScalable) }):
		return false
	case op == ir.OpCall:
		return r.f.Intrinsic(v) != ""
	default:
		return op.IsPure() || op == ir.OpAtomicRMW
	}
}

// scalarise returns scalar code for v, or false if there is none.
func (r *Lowerer) scalarise(v ir.Value) (ir.Value, bool) {
	f, in, args := r.f, *r.f.Inst(v), slices.Clone(r.f.Args(v))
	alone := ir.NewFunc(f.Module, f.Sym)
	b := alone.AtEnd(ir.Entry)
	b.Line = in.Line
	pointer := func() ir.Value { return alone.AddParam(ir.Param{Type: r.pointer()}) }

	var inMemory, operands []ir.Value
	for _, arg := range args {
		// Intrinsics want some of their operands constant.
		switch constant := *f.Inst(arg); constant.Op {
		case ir.OpConst:
			operands = append(operands, alone.Const(constant.Type, constant.Aux))
		case ir.OpGlobal:
			sym, offset := constant.Symbol()
			operands = append(operands, alone.Address(constant.Type, sym, int32(offset)))
		default:
			inMemory, operands = append(inMemory, arg), append(operands, b.Load(constant.Type, pointer(), slotAlign))
		}
	}
	switch in.Op {
	case ir.OpCall:
		in.Aux = alone.AddCall(f.Calls[in.Aux])
	case ir.OpShuffle:
		alone.Masks, in.Aux = append(alone.Masks, f.Masks[in.Aux]), 0
	}
	if result := b.Emit(in, operands...); in.Type != ir.Void {
		b.Store(pointer(), result, slotAlign)
	}
	b.Ret()
	if legal.New(withoutVectors(*r.options.Target)).Run(alone) != nil {
		return ir.None, false
	}

	var slots []ir.Value
	for _, arg := range inMemory {
		slots = append(slots, r.copyOut(arg))
	}
	if in.Type != ir.Void {
		slots = append(slots, r.slotFor(in.Type))
	}
	opt.InlineCall(f, r.b.Call(ir.Signature{}, f.Undef(r.pointer()), slots...), alone)
	if r.b = f.Before(v); in.Type == ir.Void {
		return ir.None, true
	}
	return r.copyIn(in.Type, slots[len(slots)-1]), true
}
