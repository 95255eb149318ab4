package netlist

import "rivet/internal/ir"

// operation returns the circuit of a pure operation of the IR on integers, or nil if it has none.
func (n *Netlist) operation(in *ir.Inst, args []Signal) Signal {
	a, width := args[0], in.Type.Bits()
	switch in.Op {
	case ir.OpTrunc, ir.OpZExt, ir.OpSExt, ir.OpIntToPtr, ir.OpPtrToInt, ir.OpBitcast, ir.OpFreeze:
		return a.Resize(width, in.Op == ir.OpSExt)
	case ir.OpBswap:
		return a.Reversed(8)
	case ir.OpBitReverse:
		return a.Reversed(1)
	case ir.OpAbs:
		return n.NegateIf(a.Top(), a)
	case ir.OpClz:
		return n.TrailingZeros(a.Reversed(1)).Resize(width, false)
	case ir.OpCtz:
		return n.TrailingZeros(a).Resize(width, false)
	case ir.OpPopcount:
		return n.Popcount(a).Resize(width, false)
	case ir.OpSelect:
		return n.Mux(a[0], args[1], args[2])
	case ir.OpICmp:
		return Signal{n.compare(in.Pred(), a, args[1])}
	case ir.OpFshl:
		return n.funnel(Shl, a, args[1], args[2])
	case ir.OpFshr:
		return n.funnel(Shr, a, args[1], args[2])
	}
	if len(args) != 2 {
		return nil
	}
	return n.binary(in.Op, a, args[1])
}

func (n *Netlist) binary(op ir.Op, a, b Signal) Signal {
	width := len(a)
	switch op {
	case ir.OpAdd, ir.OpPtrAdd:
		return n.Add(a, b)
	case ir.OpSub:
		return n.Sub(a, b)
	case ir.OpMul:
		return n.Mul(a, b)
	case ir.OpMulHiS, ir.OpMulHiU, ir.OpMulHiSU:
		return n.Mul(a.Resize(2*width, op != ir.OpMulHiU), b.Resize(2*width, op == ir.OpMulHiS))[width:]
	case ir.OpAnd:
		return n.And(a, b)
	case ir.OpOr:
		return n.Or(a, b)
	case ir.OpXor:
		return n.Xor(a, b)
	case ir.OpShl:
		return n.Shift(Shl, a, b, false)
	case ir.OpLShr, ir.OpAShr:
		return n.Shift(Shr, a, b, op == ir.OpAShr)
	case ir.OpRotl:
		return n.funnel(Shl, a, a, b)
	case ir.OpRotr:
		return n.funnel(Shr, a, a, b)
	case ir.OpSMin, ir.OpUMin:
		return n.Mux(n.Less(a, b, op == ir.OpSMin), a, b)
	case ir.OpSMax, ir.OpUMax:
		return n.Mux(n.Less(a, b, op == ir.OpSMax), b, a)
	case ir.OpUDiv, ir.OpURem, ir.OpSDiv, ir.OpSRem:
		return n.division(op, a, b)
	}
	return nil
}

func (n *Netlist) division(op ir.Op, a, b Signal) Signal {
	var quotient, remainder Signal
	if op == ir.OpSDiv || op == ir.OpSRem {
		quotient, remainder = n.DivideSigned(a, b, n.DivideInLoop)
	} else {
		quotient, remainder = n.DivideInLoop(a, b)
	}
	if op == ir.OpSDiv || op == ir.OpUDiv {
		return quotient
	}
	return remainder
}

// funnel shifts two words as one, by an amount modulo their width, and keeps the word that bits are shifted into.
func (n *Netlist) funnel(op Op, high, low, amount Signal) Signal {
	width := len(high)
	if value, ok := amount.Value(); ok {
		divisor, _ := Int(width, int64(width)).Value()
		amount = Constant(value.URem(divisor))
	} else {
		_, amount = n.DivideAtOnce(amount, Int(width, int64(width)))
	}
	shifted := n.Shift(op, Join(low, high), amount, false)
	if op == Shl {
		return shifted[width:]
	}
	return shifted[:width]
}

func (n *Netlist) compare(p ir.Pred, a, b Signal) Bit {
	switch p {
	case ir.EQ:
		return n.Equal(a, b)
	case ir.SLT, ir.ULT:
		return n.Less(a, b, p.IsSigned())
	case ir.SGT, ir.UGT:
		return n.Less(b, a, p.IsSigned())
	}
	return n.Invert(n.compare(p.Inverse(), a, b))
}
