package legal

import "rivet/internal/ir"

func (l *Legalizer) product(x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	switch {
	case l.multipliesByShifts(y):
		return l.productByShifts(x, l.f.Inst(y).Aux)
	case !l.multiply && t.Bits() <= 2*l.word.Bits():
		return l.integerLibcall("mul", false, x, y)
	}
	xLow, xHigh := l.halves(x)
	yLow, yHigh := l.halves(y)
	var high ir.Value
	switch xSigned, ySigned := l.isSignWord(xHigh, xLow), l.isSignWord(yHigh, yLow); {
	case xSigned && ySigned:
		high = l.binary(ir.OpMulHiS, xLow, yLow)
	case xSigned && l.f.IsConst(yHigh, 0):
		high = l.binary(ir.OpMulHiSU, xLow, yLow)
	case ySigned && l.f.IsConst(xHigh, 0):
		high = l.binary(ir.OpMulHiSU, yLow, xLow)
	default:
		high = l.add(l.add(l.binary(ir.OpMulHiU, xLow, yLow), l.mul(xLow, yHigh)), l.mul(xHigh, yLow))
	}
	return l.join(l.mul(xLow, yLow), high)
}

func (l *Legalizer) highProduct(op ir.Op, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	width := t.Bits()
	switch {
	case width < l.word.Bits() || !ir.IsPowerOfTwo(width) || width == l.word.Bits() && !l.multiply:
		double := ir.Int(max(ir.NextPowerOfTwo(2*width), l.word.Bits()))
		x, y = l.resize(extension(op != ir.OpMulHiU), double, x), l.resize(extension(op == ir.OpMulHiS), double, y)
		return l.zext(t, l.lshr(l.mul(x, y), width))
	case op == ir.OpMulHiS:
		return l.sub(l.binary(ir.OpMulHiSU, x, y), l.and(l.signs(y), x))
	case op == ir.OpMulHiSU:
		return l.sub(l.binary(ir.OpMulHiU, x, y), l.and(l.signs(x), y))
	}
	// Long multiplication in digits of half the width; no sum here can overflow.
	half := width / 2
	x0, x1, y0, y1 := l.lowBits(x, half), l.lshr(x, half), l.lowBits(y, half), l.lshr(y, half)
	first := l.add(l.mul(x1, y0), l.lshr(l.mul(x0, y0), half))
	second := l.add(l.mul(x0, y1), l.lowBits(first, half))
	return l.add(l.add(l.mul(x1, y1), l.lshr(first, half)), l.lshr(second, half))
}
