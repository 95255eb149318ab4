package eval

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// BreaksPromise reports whether an operation on integer scalars gives poison because of one of its flags.
// It cannot tell that of InBounds, beyond an address that wraps.
func BreaksPromise(in *ir.Inst, args ...bitvec.Vec) bool {
	if !in.Has(ir.PoisonFlags) {
		return false
	}
	signed, unsigned := in.Has(ir.NoSignedWrap), in.Has(ir.NoUnsignedWrap)
	overflows := func(op ir.Op) bool {
		_, overflow := checked(op, args[0], args[1])
		return overflow
	}
	switch a := args[0]; in.Op {
	case ir.OpAdd:
		return signed && overflows(ir.OpSAddOverflow) || unsigned && overflows(ir.OpUAddOverflow)
	case ir.OpSub:
		return signed && overflows(ir.OpSSubOverflow) || unsigned && overflows(ir.OpUSubOverflow)
	case ir.OpMul:
		return signed && overflows(ir.OpSMulOverflow) || unsigned && overflows(ir.OpUMulOverflow)
	case ir.OpPtrAdd:
		carries := overflows(ir.OpUAddOverflow)
		return unsigned && carries || in.Has(ir.InBounds) && carries != args[1].IsNegative()
	case ir.OpShl:
		n := args[1].Amount(a.Width())
		return signed && !a.Shl(n).AShr(n).Equal(a) || unsigned && !a.Shl(n).LShr(n).Equal(a)
	case ir.OpTrunc:
		low := a.Trunc(in.Type.Bits())
		return signed && !low.SExt(a.Width()).Equal(a) || unsigned && !low.ZExt(a.Width()).Equal(a)
	case ir.OpLShr, ir.OpAShr:
		return in.Has(ir.Exact) && a.TrailingZeros() < args[1].Amount(a.Width())
	case ir.OpSDiv:
		return in.Has(ir.Exact) && !a.SRem(args[1]).IsZero()
	case ir.OpUDiv:
		return in.Has(ir.Exact) && !a.URem(args[1]).IsZero()
	case ir.OpOr:
		return in.Has(ir.Disjoint) && !a.And(args[1]).IsZero()
	case ir.OpZExt, ir.OpUIToFP:
		return in.Has(ir.NonNeg) && a.IsNegative()
	case ir.OpICmp:
		return in.Has(ir.NonNeg) && a.IsNegative() != args[1].IsNegative()
	}
	return false
}
