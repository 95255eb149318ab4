package rvv

import (
	"rivet/internal/ir"
	"rivet/internal/ir/fold"
)

// This file holds the vocabulary that sequences are written in: ordinary operations on scalars and
// on vectors of any size, which are selected later.

func (r *Lowerer) typeOf(v ir.Value) ir.Type { return r.f.Type(v) }

func (r *Lowerer) number(n int) ir.Value { return r.f.Const(r.word, int64(n)) }

func (r *Lowerer) like(v ir.Value, n int) ir.Value { return r.f.Const(r.typeOf(v), int64(n)) }

// apply adds a scalar or lane-wise operation. If an operand is oversized, it works on the halves.
func (r *Lowerer) apply(in ir.Inst, args ...ir.Value) ir.Value {
	if folded := fold.Inst(r.f, &in, args); folded != ir.None {
		return folded
	}
	cut := r.oversized(in.Type)
	for _, arg := range args {
		cut = cut || r.oversized(r.typeOf(arg))
	}
	if cut {
		low, high := r.applyToHalves(in, args)
		return r.join(in.Type, low, high)
	}
	v := r.b.Emit(in, args...)
	if in.Type.IsVector() {
		r.work = append(r.work, v)
	}
	return v
}

func (r *Lowerer) binary(op ir.Op, x, y ir.Value) ir.Value {
	return r.apply(ir.Inst{Op: op, Type: r.typeOf(x)}, x, y)
}

func (r *Lowerer) imm(op ir.Op, x ir.Value, y int) ir.Value { return r.binary(op, x, r.like(x, y)) }

func (r *Lowerer) convert(op ir.Op, t ir.Type, x ir.Value) ir.Value {
	return r.apply(ir.Inst{Op: op, Type: t}, x)
}

// resize truncates or extends integers to those of type t.
func (r *Lowerer) resize(t ir.Type, x ir.Value, signed bool) ir.Value {
	switch from := r.typeOf(x); {
	case from.Bits() == t.Bits():
		return x
	case from.Bits() > t.Bits():
		return r.convert(ir.OpTrunc, t, x)
	case signed:
		return r.convert(ir.OpSExt, t, x)
	}
	return r.convert(ir.OpZExt, t, x)
}

func (r *Lowerer) cmp(p ir.Pred, x, y ir.Value) ir.Value {
	op := ir.OpICmp
	if p.IsFloat() {
		op = ir.OpFCmp
	}
	return r.apply(ir.Inst{Op: op, Type: r.typeOf(x).WithElem(ir.I1), Sub: uint8(p)}, x, y)
}

func (r *Lowerer) choose(condition, then, otherwise ir.Value) ir.Value {
	if r.f.IsConst(condition, -1) {
		return then
	}
	return r.apply(ir.Inst{Op: ir.OpSelect, Type: r.typeOf(then)}, condition, then, otherwise)
}

// splat returns the vector of type t with a scalar in every lane.
func (r *Lowerer) splat(t ir.Type, x ir.Value) ir.Value {
	switch in := r.f.Inst(x); in.Op {
	case ir.OpConst:
		return r.f.Const(t, in.Aux)
	case ir.OpUndef:
		return r.f.Undef(t)
	}
	return r.convert(ir.OpSplat, t, x)
}

// splatted returns the scalar that is in every lane of a vector, or None.
func (r *Lowerer) splatted(v ir.Value) ir.Value {
	switch in := *r.f.Inst(v); in.Op {
	case ir.OpConst:
		return r.f.Const(in.Type.Elem(), in.Aux)
	case ir.OpSplat:
		return r.f.Arg(v, 0)
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		return r.f.Address(in.Type.Elem(), sym, int32(offset))
	}
	return ir.None
}

// scalarOr returns the scalar of a splat, and any other vector as it is.
func (r *Lowerer) scalarOr(v ir.Value) ir.Value {
	if scalar := r.splatted(v); scalar != ir.None {
		return scalar
	}
	return v
}

func (r *Lowerer) steps(t ir.Type) ir.Value { return r.apply(ir.Inst{Op: ir.OpStepVector, Type: t}) }

// toBytes and toMask carry a mask to lanes that can be moved, and back.
func (r *Lowerer) toBytes(mask ir.Value) ir.Value {
	t := r.typeOf(mask).WithElem(ir.I8)
	if r.f.Op(mask) == ir.OpUndef {
		return r.f.Undef(t)
	}
	return r.convert(ir.OpZExt, t, mask)
}

func (r *Lowerer) toMask(bytes ir.Value) ir.Value { return r.cmp(ir.NE, bytes, r.like(bytes, 0)) }

func (r *Lowerer) advance(pointer, bytes ir.Value) ir.Value {
	return r.binary(ir.OpPtrAdd, pointer, bytes)
}

func (r *Lowerer) pointer() ir.Type { return ir.Ptr(0, r.word.Bits()) }

// temporary returns stack memory for so many values of type t.
func (r *Lowerer) temporary(t ir.Type, count int) ir.Value {
	size := int64(count*t.TotalBits()+7) / 8
	if !t.IsScalable() {
		return r.b.Alloca(r.pointer(), size, slotAlign)
	}
	here := r.b
	r.b = r.f.Before(r.f.Blocks[ir.Entry].First)
	slot := r.b.Emit(ir.Inst{Op: ir.OpAlloca, Type: r.pointer(), Aux: 1, Align: slotAlign}, r.scaled(t, int(size)))
	r.b = here
	return slot
}

// forEach builds a loop over the numbers from 0 to before count, which is not 0. The body takes and
// gives a value that is carried round the loop, or None; forEach returns the last.
func (r *Lowerer) forEach(count, initial ir.Value, body func(i, carried ir.Value) ir.Value) ir.Value {
	f, at, before := r.f, r.b.Before, r.b.Block
	rest, head := f.SplitBefore(at), f.NewBlock()
	r.b.MoveTo(before)
	r.b.Jump(head)
	r.b.MoveTo(head)
	i, carried := r.b.Phi(head, r.word, []ir.Value{r.number(0)}, []ir.Block{before}), initial
	if initial != ir.None {
		carried = r.b.Phi(head, r.typeOf(initial), []ir.Value{initial}, []ir.Block{before})
	}
	result, next := body(i, carried), r.imm(ir.OpAdd, i, 1)
	r.b.Br(r.cmp(ir.NE, next, count), head, rest)
	f.AddIncoming(i, next, head)
	if initial != ir.None {
		f.AddIncoming(carried, result, head)
	}
	r.b = f.Before(at)
	return result
}
