package isel

import "rivet/internal/ir"

// findIdioms rewrites what a behaviour spells out and programs have one operation for: the upper
// half of a product, an address made of two halves, and negation by way of a sign.
func (d *deriver) findIdioms() {
	f := d.F
	for v := range f.Values(ir.Entry) {
		switch in := f.Inst(v); {
		case in.Op == ir.OpTrunc && in.Type == d.X:
			d.narrowProduct(v)
		case in.Op == ir.OpIntToPtr && in.Type.Bits() == 2*d.XLEN:
			d.narrowAddress(v)
		case in.Op == ir.OpCopySign:
			d.simplifySign(v)
		}
	}
}

func (d *deriver) simplifySign(v ir.Value) {
	f := d.F
	x, sign := f.Arg(v, 0), f.Arg(v, 1)
	switch {
	case f.Op(sign) == ir.OpFNeg && f.Arg(sign, 0) == x:
		f.Rewrite(v, ir.OpFNeg, x)
	case f.IsConst(sign, 0), f.Op(sign) == ir.OpBitcast && f.IsConst(f.Arg(sign, 0), 0):
		f.Rewrite(v, ir.OpFAbs, x)
	}
}

// halfIn returns the register that v extends, and whether by its sign.
func (d *deriver) halfIn(v ir.Value) (half ir.Value, signed bool) {
	op := d.F.Op(v)
	if op != ir.OpSExt && op != ir.OpZExt || d.F.Type(d.F.Arg(v, 0)) != d.X {
		return ir.None, false
	}
	return d.F.Arg(v, 0), op == ir.OpSExt
}

// shiftedByHalf returns what v shifts by the width of a register, or None.
func (d *deriver) shiftedByHalf(v ir.Value, op ir.Op) ir.Value {
	if d.F.Op(v) != op || !d.F.IsConst(d.F.Arg(v, 1), int64(d.XLEN)) {
		return ir.None
	}
	return d.F.Arg(v, 0)
}

func (d *deriver) narrowProduct(v ir.Value) {
	f := d.F
	product := max(d.shiftedByHalf(f.Arg(v, 0), ir.OpLShr), d.shiftedByHalf(f.Arg(v, 0), ir.OpAShr))
	if f.Op(product) != ir.OpMul || f.Type(product).Bits() < 2*d.XLEN {
		return
	}
	a, aSigned := d.halfIn(f.Arg(product, 0))
	b, bSigned := d.halfIn(f.Arg(product, 1))
	switch {
	case a == ir.None || b == ir.None:
	case aSigned && bSigned:
		f.Rewrite(v, ir.OpMulHiS, a, b)
	case aSigned:
		f.Rewrite(v, ir.OpMulHiSU, a, b)
	case bSigned:
		f.Rewrite(v, ir.OpMulHiSU, b, a)
	default:
		f.Rewrite(v, ir.OpMulHiU, a, b)
	}
}

func (d *deriver) narrowAddress(v ir.Value) {
	f := d.F
	whole := f.Arg(v, 0)
	if op := f.Op(whole); op == ir.OpJoin {
		f.Rewrite(v, ir.OpJoin, f.Arg(whole, 0), f.Arg(whole, 1))
		return
	} else if op != ir.OpOr && op != ir.OpAdd && op != ir.OpXor {
		return
	}
	for i := range 2 {
		low, signed := d.halfIn(f.Arg(whole, i))
		high, _ := d.halfIn(d.shiftedByHalf(f.Arg(whole, 1-i), ir.OpShl))
		if low != ir.None && high != ir.None && !signed {
			f.Rewrite(v, ir.OpJoin, low, high)
			return
		}
	}
}
