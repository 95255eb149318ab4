package spmd

import "rivet/internal/ir"

// Every access whose address varies becomes a gather or a scatter. But its pointers are spelt as one base plus
// evenly spaced or 32-bit offsets wherever they can be, which the back end has cheaper instructions for.

// A line is a value that grows by the same from each lane to the next.
type line struct {
	first  ir.Value // a scalar, or None if the value is not known to be a line
	stride int64
}

// maxLineDepth bounds the search through the arithmetic of an address.
const maxLineDepth = 8

// lineOf computes, beside each operation that it passes, that operation for the first lane. It takes an index not to
// wrap round from lane to lane, since one that did would be outside its object.
func (w *widener) lineOf(v ir.Value, depth int) line {
	f, in := w.from, *w.from.Inst(v)
	switch {
	case !w.isAtHand(v) || depth > maxLineDepth:
		return line{}
	case !w.varying[v]:
		return line{first: w.operand(v)}
	case in.Op == ir.OpParam:
		return line{w.args[in.Aux], 1}
	case in.Op == ir.OpAlloca:
		return line{w.private[v], privateSize(&in)}
	case in.Op != ir.OpSExt && in.Op != ir.OpPtrAdd && in.Op != ir.OpShl && !in.Op.IsRing():
		return line{}
	}
	x := w.lineOf(f.Arg(v, 0), depth+1)
	if x.first == ir.None {
		return line{}
	}
	if in.Op == ir.OpSExt {
		return line{w.b.Op(ir.OpSExt, in.Type, x.first), ir.SignExtend(x.stride, f.Type(f.Arg(v, 0)).Bits())}
	}
	y := w.lineOf(f.Arg(v, 1), depth+1)
	n, constant := f.ConstValue(f.Arg(v, 1))
	switch {
	case y.first == ir.None:
		return line{}
	case in.Op == ir.OpAdd, in.Op == ir.OpPtrAdd:
		x.stride += y.stride
	case in.Op == ir.OpSub:
		x.stride -= y.stride
	case in.Op == ir.OpMul && constant:
		x.stride *= n
	case in.Op == ir.OpShl && constant && uint64(n) < uint64(in.Type.Bits()):
		x.stride <<= n
	default:
		return line{}
	}
	return line{w.b.Binary(in.Op, x.first, y.first), x.stride}
}

// isAtHand reports whether v is as it was made, rather than kept from a loop that has ended.
func (w *widener) isAtHand(v ir.Value) bool { return w.escapeAt(v, w.at).loop == ir.NoLoop }

func privateSize(alloca *ir.Inst) int64 { return ir.AlignUp(alloca.Aux, 1<<alloca.Align) }

// allocate gives each lane its own copy of a stack object.
func (w *widener) allocate(v ir.Value) ir.Value {
	in := w.from.Inst(v)
	w.private[v] = w.b.Alloca(in.Type, privateSize(in)*int64(w.Lanes), in.Align)
	return w.b.Binary(ir.OpPtrAdd, w.splat(w.private[v]), w.steps(in.Type.AsInt(), privateSize(in)))
}

func (w *widener) steps(t ir.Type, stride int64) ir.Value {
	return w.b.BinaryImm(ir.OpMul, w.b.Op(ir.OpStepVector, w.vectorOf(t)), stride)
}

// lowHalf returns the low 32 bits of a varying offset, without wider vectors if that can be.
func (w *widener) lowHalf(v ir.Value) ir.Value {
	f, t := w.from, w.vectorOf(ir.I32)
	if op := f.Op(v); w.isAtHand(v) && f.Type(v).Bits() > t.Bits() && (op == ir.OpSExt || op == ir.OpZExt || op == ir.OpMul || op == ir.OpShl) {
		if f.Inst(v).NumArgs() == 1 {
			return w.b.Resize(t, w.splat(w.operand(f.Arg(v, 0))), op == ir.OpSExt)
		}
		if n, ok := f.ConstValue(f.Arg(v, 1)); ok && (op == ir.OpMul || uint64(n) < uint64(t.Bits())) {
			return w.b.BinaryImm(op, w.lowHalf(f.Arg(v, 0)), n)
		}
	}
	return w.b.Resize(t, w.splat(w.operand(v)), false)
}

// slack is how far before an array of its own a shader may read. That gives an undefined value, but no fault.
const slack = 1024

// pointers returns the address that each lane has in p.
func (w *widener) pointers(p ir.Value) ir.Value {
	f, word := w.from, w.from.Type(p).AsInt()
	var even []line
	var uneven []ir.Value
	root := p
	for ; f.Op(root) == ir.OpPtrAdd && w.isAtHand(root); root = f.Arg(root, 0) {
		if l := w.lineOf(f.Arg(root, 1), 0); l.first != ir.None {
			even = append(even, l)
		} else {
			uneven = append(uneven, f.Arg(root, 1))
		}
	}
	base := w.lineOf(root, 0)
	if base.first == ir.None || len(uneven) > 0 && !w.NarrowOffsets {
		return w.splat(w.operand(p))
	}
	for _, l := range even {
		base = line{w.b.Binary(ir.OpPtrAdd, base.first, l.first), base.stride + l.stride}
	}
	if len(uneven) == 0 {
		return w.b.Binary(ir.OpPtrAdd, w.splat(base.first), w.steps(word, base.stride))
	}
	if base.stride < 0 {
		return w.splat(w.operand(p))
	}
	offsets := w.steps(ir.I32, base.stride)
	for _, v := range uneven {
		offsets = w.b.Binary(ir.OpAdd, w.lowHalf(v), offsets)
	}
	if op := f.Op(root); word != ir.I32 && (op == ir.OpAlloca || op == ir.OpGlobal || op == ir.OpParam) {
		base.first, offsets = w.b.Offset(base.first, -slack), w.b.BinaryImm(ir.OpAdd, offsets, slack)
	}
	return w.b.Binary(ir.OpPtrAdd, w.splat(base.first), w.b.Resize(w.vectorOf(word), offsets, false))
}

func (w *widener) load(v ir.Value) ir.Value {
	t, pointers := w.vectorOf(w.from.Type(v)), w.pointers(w.from.Arg(v, 0))
	name := "masked.gather" + ir.Mangled(stored(t), w.to.Type(pointers))
	return w.b.Convert(ir.OpTrunc, t, w.b.CallIntrinsic(name, stored(t), pointers, w.states[w.at].mask, w.to.Undef(stored(t))))
}

func (w *widener) store(v ir.Value) {
	value, pointers := w.splat(w.operand(w.from.Arg(v, 1))), w.pointers(w.from.Arg(v, 0))
	t := stored(w.to.Type(value))
	name := "masked.scatter" + ir.Mangled(t, w.to.Type(pointers))
	w.b.CallIntrinsic(name, ir.Void, w.b.Convert(ir.OpZExt, t, value), pointers, w.states[w.at].mask)
}
