package analysis

import (
	"math"
	"math/bits"

	"rivet/internal/ir"
)

// This file has the rule of each operation for what is known of its result. None relies on a promise such as
// NoSignedWrap, so what it says holds of the wrapped result too.

// Binary returns what is known of an operation on two integers of one width that gives a third. A shift may be out of
// range, and then does what a Total one does. A divisor is taken not to be zero.
func Binary(op ir.Op, a, b Known) Known {
	width := a.Width()
	unsigned, signed := max(a.Unsigned(), b.Unsigned()), max(a.Signed(), b.Signed())
	switch op {
	case ir.OpAnd:
		return known(width, a.Zero|b.Zero, a.One&b.One, min(a.Unsigned(), b.Unsigned()), signed)
	case ir.OpOr:
		return known(width, a.Zero&b.Zero, a.One|b.One, unsigned, signed)
	case ir.OpXor:
		return known(width, a.Zero&b.Zero|a.One&b.One, a.Zero&b.One|a.One&b.Zero, unsigned, signed)
	case ir.OpAdd, ir.OpPtrAdd:
		zero, one := sumBits(a.Zero, a.One, b.Zero, b.One, 0)
		return known(width, zero, one, unsigned+1, signed+1)
	case ir.OpSub:
		zero, one := sumBits(a.Zero, a.One, b.One, b.Zero, 1)
		if a.IsNonNegative() && b.IsNonNegative() {
			signed = unsigned // their difference lies strictly between the negative and the positive bound
		}
		return known(width, zero, one, width, signed+1)
	case ir.OpMul:
		return product(a, b)
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		return shifted(op, a, b)
	case ir.OpRotl, ir.OpRotr:
		return rotated(op, a, b)
	case ir.OpUMin:
		return a.Join(b).Meet(Extended(width, min(a.Unsigned(), b.Unsigned()), false))
	case ir.OpSMax:
		if a.IsNonNegative() || b.IsNonNegative() {
			return a.Join(b).Meet(Extended(width, width-1, false))
		}
		return a.Join(b)
	case ir.OpSMin, ir.OpUMax:
		return a.Join(b)
	case ir.OpUDiv:
		return Extended(width, a.Unsigned()-max(bits.Len64(b.One)-1, 0), false)
	case ir.OpURem:
		return Extended(width, min(a.Unsigned(), b.Unsigned()), false)
	case ir.OpUSubSat:
		return Extended(width, a.Unsigned(), false)
	case ir.OpSDiv:
		return Extended(width, a.Signed()+1, true)
	case ir.OpSRem:
		return known(width, 0, 0, a.Unsigned(), min(a.Signed(), b.Signed()))
	case ir.OpMulHiU:
		return Extended(width, a.Unsigned()+b.Unsigned()-width, false)
	}
	return Unknown(width)
}

// sumBits adds the least and the greatest values that the operands can have. A bit of the sum is known where the
// operands' are, and where the carry into it is the same both times.
func sumBits(aZero, aOne, bZero, bOne, carry uint64) (zero, one uint64) {
	greatest, least := ^aZero+^bZero+carry, aOne+bOne+carry
	noCarry, certainCarry := ^(greatest ^ aZero ^ bZero), least^aOne^bOne
	settled := (aZero | aOne) & (bZero | bOne) & (noCarry | certainCarry)
	return ^least & settled, least & settled
}

func product(a, b Known) Known {
	if a.unsigned == 0 || b.unsigned == 0 {
		return Constant(a.Width(), 0)
	}
	// The low bits that are known of both give as many of the product.
	settled := lowMask(bits.TrailingZeros64(^((a.Zero | a.One) & (b.Zero | b.One))))
	low := a.One * b.One
	zero := ^low&settled | lowMask(a.TrailingZeros()+b.TrailingZeros())
	return known(a.Width(), zero, low&settled, a.Unsigned()+b.Unsigned(), a.Signed()+b.Signed())
}

// amounts returns the least and the greatest that a value can be, as amounts to shift by.
func (k Known) amounts(width int) (least, greatest int) {
	greatest = width
	if k.unsigned <= maskBits {
		greatest = int(min(k.Possible(), uint64(width)))
	}
	return int(min(k.One, uint64(width))), greatest
}

func shifted(op ir.Op, a, amount Known) Known {
	width := a.Width()
	least, greatest := amount.amounts(width)
	nearest := a.Shifted(op, least)
	switch {
	case least == greatest:
		return nearest
	case op == ir.OpShl:
		return known(width, lowMask(nearest.TrailingZeros()), 0, a.Unsigned()+greatest, a.Signed()+greatest)
	case op == ir.OpLShr:
		return Extended(width, nearest.Unsigned(), false)
	}
	return nearest.Lengths()
}

func rotated(op ir.Op, a, amount Known) Known {
	width := a.Width()
	n, greatest := amount.amounts(width)
	if n != greatest || n == width {
		return Unknown(width)
	}
	if op == ir.OpRotr {
		n = width - n
	}
	return Binary(ir.OpOr, a.Shifted(ir.OpShl, n), a.Shifted(ir.OpLShr, width-n))
}

// Unary returns what is known of an operation on one integer that gives another of its width.
func Unary(op ir.Op, a Known) Known {
	width := a.Width()
	switch op {
	case ir.OpClz, ir.OpCtz:
		return Extended(width, bits.Len(uint(width)), false)
	case ir.OpPopcount:
		return Extended(width, bits.Len(uint(a.Unsigned())), false)
	case ir.OpAbs:
		return Extended(width, min(a.Signed(), a.Unsigned()), false)
	}
	return Unknown(width)
}

// Compare returns what is known of the i1 that an integer comparison gives.
func Compare(p ir.Pred, a, b Known) Known {
	if a.Width() > maskBits {
		return Unknown(1)
	}
	aLeast, aGreatest := a.extremes(p.IsSigned())
	bLeast, bGreatest := b.extremes(p.IsSigned())
	holds, otherWay := p.Holds(aLeast, bGreatest), p.Holds(aGreatest, bLeast)
	switch differ := a.Zero&b.One|a.One&b.Zero != 0; {
	case p.IsEquality() && differ:
		holds = p == ir.NE
	case p.IsEquality() && (aLeast != aGreatest || bLeast != bGreatest), holds != otherWay:
		return Unknown(1)
	}
	if holds {
		return Constant(1, 1)
	}
	return Constant(1, 0)
}

// extremes returns the least and the greatest value of at most 64 bits, as ir.Pred.Holds takes them.
func (k Known) extremes(signed bool) (least, greatest int64) {
	width := k.Width()
	least, greatest = ir.SignExtend(int64(k.One), width), ir.SignExtend(int64(k.Possible()), width)
	if signed && least >= 0 && greatest < 0 { // the sign is unknown
		least = math.MinInt64 >> (maskBits - k.Signed())
		greatest = ^least
	}
	return least, greatest
}

// Result returns what is known of an integer or a pointer that an instruction gives, from what is known of its
// operands. It asks only for those that it needs, which are integers or pointers.
func Result(f *ir.Func, v ir.Value, operand func(ir.Value) Known) Known {
	in := f.Inst(v)
	width := in.Type.Bits()
	arg := func(i int) Known { return operand(f.Arg(v, i)) }
	switch op := in.Op; {
	case op == ir.OpConst:
		return Constant(width, in.Aux)
	case op == ir.OpWideConst:
		return Extended(width, f.BigValue(v).BitLen(), false)
	case op == ir.OpGlobal, op == ir.OpAlloca:
		return known(width, lowMask(int(Alignment(f, v))), 0, width, width)
	case op.IsResize(), op == ir.OpPtrToInt, op == ir.OpIntToPtr:
		return arg(0).Resize(width, op == ir.OpSExt)
	case op == ir.OpSExtIn:
		return arg(0).ExtendedFrom(int(in.Aux), true)
	case op == ir.OpSelect, op == ir.OpSelectCmp:
		return arg(in.NumArgs() - 2).Join(arg(in.NumArgs() - 1))
	case op == ir.OpICmp:
		return Compare(in.Pred(), arg(0), arg(1)).Resize(width, false)
	case op == ir.OpSCmp, op == ir.OpUCmp:
		return Extended(width, 2, true)
	case op == ir.OpJoin && isInteger(f.Type(f.Arg(v, 0))) && isInteger(in.Type):
		return arg(1).Concat(arg(0))
	case op == ir.OpHalf && isInteger(f.Type(f.Arg(v, 0))) && isInteger(in.Type):
		return arg(0).Shifted(ir.OpLShr, int(in.Aux)*width).Resize(width, false)
	case op.IsDivision() && in.Has(ir.Total) && arg(1).One == 0:
	case op == ir.OpPtrAdd, op.Class() == ir.ClassInteger && op.Arity() == 2:
		return Binary(op, arg(0), arg(1))
	case op.Class() == ir.ClassInteger && op.Arity() == 1:
		return Unary(op, arg(0))
	}
	// That includes a freeze, whose operand may be poison: what is known of that need not hold of what it becomes.
	return Unknown(width)
}

func isInteger(t ir.Type) bool { return t.IsInt() || t.IsPtr() }

// lookBack is how many instructions deep KnownOf looks, which bounds its time.
const lookBack = 3

// KnownOf returns what the few instructions before an integer or a pointer show of it. It suits a function that is
// being changed; Bits sees more.
func KnownOf(f *ir.Func, v ir.Value) Known { return knownWithin(f, v, lookBack) }

func knownWithin(f *ir.Func, v ir.Value, depth int) Known {
	if depth == 0 && !f.Op(v).IsConstant() {
		return Unknown(f.Type(v).Bits())
	}
	return Result(f, v, func(arg ir.Value) Known { return knownWithin(f, arg, depth-1) })
}

// Address takes the constant offsets off a pointer.
func Address(f *ir.Func, pointer ir.Value) (base ir.Value, offset int64) {
	for f.Op(pointer) == ir.OpPtrAdd && f.Op(f.Arg(pointer, 1)) == ir.OpConst {
		pointer, offset = f.Arg(pointer, 0), offset+f.Inst(f.Arg(pointer, 1)).Aux
	}
	return pointer, offset
}

// Alignment returns the log2 of the alignment that a pointer has from the variable or stack object that it lies at a
// fixed place in, or else 0.
func Alignment(f *ir.Func, pointer ir.Value) uint8 {
	base, offset := Address(f, pointer)
	var align uint8
	switch in := f.Inst(base); in.Op {
	case ir.OpAlloca:
		align = in.Align
	case ir.OpGlobal:
		if sym, more := in.Symbol(); f.Module != nil && f.Module.Global(sym).Kind == ir.GlobalVar {
			align, offset = f.Module.Global(sym).Align, offset+more
		}
	}
	return min(align, uint8(bits.TrailingZeros64(uint64(offset))))
}
