package analysis

import (
	"math/bits"

	"rivet/internal/ir"
)

// Demand is the bits of an integer of any width, or of each lane of a vector, that something depends on. The others
// may be anything. The zero value demands none.
type Demand struct {
	// Mask has the demanded bits among the lowest 64. Above those, all are demanded up to Len.
	Mask   uint64
	length int16
}

// Low demands the lowest n bits.
func Low(n int) Demand {
	n = max(n, 0)
	return Demand{lowMask(n), int16(n)}
}

func masked(mask uint64, length int) Demand {
	if length <= maskBits {
		mask &= lowMask(max(length, 0))
		length = bits.Len64(mask)
	}
	return Demand{mask, int16(length)}
}

// Len returns the place of the highest demanded bit, plus one.
func (d Demand) Len() int { return int(d.length) }

// Union demands what either does.
func (d Demand) Union(other Demand) Demand {
	return Demand{d.Mask | other.Mask, max(d.length, other.length)}
}

// Within leaves out the bits from a width upwards.
func (d Demand) Within(width int) Demand { return masked(d.Mask, min(d.Len(), width)) }

// OfExtended returns what d, on a value that is extended from a width, demands of the value before.
func (d Demand) OfExtended(from int, signed bool) Demand {
	if signed && d.Len() > from {
		return masked(d.Mask|1<<(from-1), from)
	}
	return d.Within(from)
}

// OfShifted returns what d, on a value of a width that has been shifted by n bits, demands of the value before.
func (d Demand) OfShifted(op ir.Op, width, n int) Demand {
	n = min(n, width)
	switch {
	case d.length == 0:
		return d
	case op == ir.OpShl && d.length > maskBits:
		return Low(d.Len() - n)
	case op == ir.OpShl:
		return masked(d.Mask>>n, d.Len()-n)
	}
	return masked(d.Mask<<n, d.Len()+n).OfExtended(width, op == ir.OpAShr)
}

// OfOperand returns what d, on the result of an operation on integers of one width, demands of operand i. Other is
// what is known of the other operand, if there are two. A shift may be out of range, as a Total one is.
//
// It is safe to change the bits that are not demanded of both operands at once.
func (d Demand) OfOperand(op ir.Op, i, width int, other Known) Demand {
	switch {
	case d.length == 0:
		return d
	case op.IsRing(), op == ir.OpPtrAdd:
		return Low(d.Len())
	case op == ir.OpAnd && i == 0:
		// Only one side may rely on the zeros of the other.
		return masked(d.Mask&^other.Zero, min(d.Len(), other.Unsigned()))
	case op == ir.OpOr && i == 0:
		return masked(d.Mask&^other.One, d.Len())
	case op.IsBitwise():
		return d
	case op.IsShift() && i == 0:
		least, greatest := other.amounts(width)
		switch {
		case least == greatest:
			return d.OfShifted(op, width, least)
		case op == ir.OpShl:
			return Low(d.Len() - least)
		}
		return Low(min(d.Len()+greatest, width))
	}
	return Low(width)
}

// Operand returns what d, on the result of an instruction, demands of its operand i, which is an integer or a
// pointer. It takes no account of promises: whoever changes bits that are not demanded must drop the ir.PoisonFlags
// of their users.
func (d Demand) Operand(f *ir.Func, v ir.Value, i int, known func(ir.Value) Known) Demand {
	in, width := f.Inst(v), f.Type(f.Arg(v, i)).Bits()
	switch op := in.Op; {
	case in.HasEffect():
	case d.length == 0:
		return d
	case op.IsResize(), op == ir.OpPtrToInt, op == ir.OpIntToPtr:
		return d.OfExtended(width, op == ir.OpSExt)
	case op == ir.OpSExtIn:
		return d.OfExtended(int(in.Aux), true)
	case op == ir.OpPhi, op == ir.OpFreeze, op == ir.OpSelect && i > 0, op == ir.OpSelectCmp && i > 1:
		return d
	case op == ir.OpJoin && isInteger(in.Type):
		return d.OfShifted(ir.OpShl, 2*width, i*width).Within(width)
	case op == ir.OpHalf && isInteger(in.Type) && isInteger(f.Type(f.Arg(v, 0))):
		return d.OfShifted(ir.OpLShr, width, int(in.Aux)*width/2)
	case op.IsOperator(), op == ir.OpPtrAdd:
		return d.OfOperand(op, i, width, known(f.Arg(v, 1-i)))
	}
	return Low(width)
}
