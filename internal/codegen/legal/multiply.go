package legal

import (
	"math/bits"

	"rivet/internal/ir"
)

// shiftTerms returns c, or the negation of a negative c, as a sum and a difference of as few powers
// of two as possible: the non-adjacent form.
func shiftTerms(c int64) (added, subtracted uint64) {
	magnitude := uint64(max(c, -c))
	half := magnitude >> 1
	changed := half ^ (magnitude + half)
	added, subtracted = (magnitude+half)&changed, half&changed
	if c < 0 {
		return subtracted, added
	}
	return added, subtracted
}

// multipliesByShifts reports whether a multiplication by y is better made of shifts and additions.
func (l *Legalizer) multipliesByShifts(y ir.Value) bool {
	c, ok := l.f.ConstValue(y)
	if !ok {
		return false
	}
	added, subtracted := shiftTerms(c)
	terms := bits.OnesCount64(added | subtracted)
	switch {
	case terms <= 1:
		return true
	case !l.multiply:
		return terms <= 4 || !l.target.Size && terms <= 12 && l.holds(l.typeOf(y))
	}
	return terms == 2 && c&1 != 0 && added != 0 && l.holds(l.typeOf(y))
}

func (l *Legalizer) productByShifts(x ir.Value, c int64) ir.Value {
	added, subtracted := shiftTerms(c)
	if c == 3 {
		added, subtracted = 3, 0
	}
	sum := l.like(x, 0)
	for i, terms := range [2]uint64{added, subtracted} {
		for ; terms != 0; terms &= terms - 1 {
			if n := bits.TrailingZeros64(terms); n < l.typeOf(x).Bits() {
				sum = l.binary([2]ir.Op{ir.OpAdd, ir.OpSub}[i], sum, l.shl(x, n))
			}
		}
	}
	return sum
}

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
	case width < l.word.Bits() || !isPowerOfTwo(width) || width == l.word.Bits() && !l.multiply:
		double := ir.Int(max(nextPowerOfTwo(2*width), l.word.Bits()))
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
