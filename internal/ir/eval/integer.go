package eval

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// Compare evaluates an integer predicate.
func Compare(p ir.Pred, a, b bitvec.Vec) bool {
	if p.IsSigned() {
		return p.Holds(int64(a.SCmp(b)), 0)
	}
	return p.Holds(int64(a.Cmp(b)+1), 1)
}

func integer(in *ir.Inst, args []bitvec.Vec) Result {
	a := args[0]
	if len(args) == 1 {
		return Result{Value: unary(in, a)}
	}
	b, width := args[1], a.Width()
	var result Result
	switch op := in.Op; {
	case op == ir.OpSCmp:
		result.Value = bitvec.FromInt(in.Type.Bits(), int64(a.SCmp(b)))
	case op == ir.OpUCmp:
		result.Value = bitvec.FromInt(in.Type.Bits(), int64(a.Cmp(b)))
	case op == ir.OpFshl:
		result.Value = a.Concat(b).Extract(width-rotation(args[2]), width)
	case op == ir.OpFshr:
		result.Value = a.Concat(b).Extract(rotation(args[2]), width)
	case op.ChecksOverflow():
		wrapped, overflow := checked(op, a, b)
		result.Value = bitvec.FromBool(overflow).Concat(wrapped)
	default:
		result.Value = binary(op, a, b)
		result.Undefined = !in.Has(ir.Total) && outsideDomain(op, a, b)
	}
	return result
}

func outsideDomain(op ir.Op, a, b bitvec.Vec) bool {
	switch op {
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		return b.Amount(a.Width()) == a.Width()
	case ir.OpSDiv, ir.OpSRem:
		return b.IsZero() || b.IsOnes() && a.Equal(bitvec.MinSigned(a.Width()))
	}
	return op.IsDivision() && b.IsZero()
}

// rotation returns an amount modulo its width.
func rotation(amount bitvec.Vec) int {
	return int(amount.URem(bitvec.New(amount.Width(), uint64(amount.Width()))).Uint64())
}

func unary(in *ir.Inst, a bitvec.Vec) bitvec.Vec {
	switch in.Op {
	case ir.OpAbs:
		return a.Abs()
	case ir.OpClz:
		return bitvec.New(a.Width(), uint64(a.LeadingZeros()))
	case ir.OpCtz:
		return bitvec.New(a.Width(), uint64(a.TrailingZeros()))
	case ir.OpPopcount:
		return bitvec.New(a.Width(), uint64(a.OnesCount()))
	case ir.OpBswap:
		return a.ReverseBytes()
	case ir.OpBitReverse:
		return a.ReverseBits()
	}
	return a.Trunc(int(in.Aux)).SExt(a.Width())
}

func binary(op ir.Op, a, b bitvec.Vec) bitvec.Vec {
	switch op {
	case ir.OpAdd:
		return a.Add(b)
	case ir.OpSub:
		return a.Sub(b)
	case ir.OpMul:
		return a.Mul(b)
	case ir.OpSDiv:
		return a.SDiv(b)
	case ir.OpUDiv:
		return a.UDiv(b)
	case ir.OpSRem:
		return a.SRem(b)
	case ir.OpURem:
		return a.URem(b)
	case ir.OpAnd:
		return a.And(b)
	case ir.OpOr:
		return a.Or(b)
	case ir.OpXor:
		return a.Xor(b)
	case ir.OpShl:
		return a.Shl(b.Amount(a.Width()))
	case ir.OpLShr:
		return a.LShr(b.Amount(a.Width()))
	case ir.OpAShr:
		return a.AShr(b.Amount(a.Width()))
	case ir.OpRotl:
		return a.RotL(rotation(b))
	case ir.OpRotr:
		return a.RotL(-rotation(b))
	case ir.OpSMin:
		return choose(a.SCmp(b) < 0, a, b)
	case ir.OpSMax:
		return choose(a.SCmp(b) > 0, a, b)
	case ir.OpUMin:
		return choose(a.Cmp(b) < 0, a, b)
	case ir.OpUMax:
		return choose(a.Cmp(b) > 0, a, b)
	case ir.OpMulHiS:
		return a.SMulHigh(b)
	case ir.OpMulHiU:
		return a.UMulHigh(b)
	case ir.OpMulHiSU:
		return choose(a.IsNegative(), a.UMulHigh(b).Sub(b), a.UMulHigh(b))
	}
	return saturating(op, a, b)
}

func saturating(op ir.Op, a, b bitvec.Vec) bitvec.Vec {
	width := a.Width()
	limit := choose(a.IsNegative(), bitvec.MinSigned(width), bitvec.MaxSigned(width))
	switch op {
	case ir.OpUAddSat:
		limit = bitvec.Ones(width)
	case ir.OpUSubSat:
		limit = bitvec.Zero(width)
	}
	wrapped, overflow := checked(op.Checking(), a, b)
	return choose(overflow, limit, wrapped)
}

func checked(op ir.Op, a, b bitvec.Vec) (wrapped bitvec.Vec, overflow bool) {
	switch op {
	case ir.OpSAddOverflow:
		sum := a.Add(b)
		return sum, sum.SCmp(a) < 0 != b.IsNegative()
	case ir.OpUAddOverflow:
		return a.Add(b), a.Add(b).Cmp(a) < 0
	case ir.OpSSubOverflow:
		difference := a.Sub(b)
		return difference, difference.SCmp(a) > 0 != b.IsNegative()
	case ir.OpUSubOverflow:
		return a.Sub(b), a.Cmp(b) < 0
	case ir.OpSMulOverflow:
		return a.Mul(b), !a.SMulHigh(b).Equal(a.Mul(b).AShr(a.Width()))
	}
	return a.Mul(b), !a.UMulHigh(b).IsZero()
}
