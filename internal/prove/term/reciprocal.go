package term

import (
	"math/big"
	"slices"

	"rivet/internal/prove/sat"
)

// Compilers divide by a constant with the high bits of a product. No search can show that a multiplier and a divider
// agree, so the prover uses the theorem behind the trick (Granlund and Montgomery, 1994), and builds those bits as the
// quotient that they are.

func hasDivision(t Term) bool {
	return slices.ContainsFunc(t, func(n Node) bool { return n.Op.IsDivision() })
}

// magnitudeOver returns |x| divided by a positive constant, as wide as x. Divisors that differ by a power of two share
// their gates.
func (g *gates) magnitudeOver(x word, divisor *big.Int) word {
	twos := divisor.TrailingZeroBits()
	odd := new(big.Int).Rsh(divisor, twos)
	q, _ := g.divideUnsigned(g.negatedIf(x.sign(), x), constantWord(odd.BitLen(), odd))
	return q[min(int(twos), len(q)):].unsigned().resized(len(x))
}

// reciprocal finds the least shift below a limit for which, with x of any sign and a magnitude of at most 2^bits,
// x*factor>>shift is |x|/divisor, complemented if x is negative. That holds if the factor exceeds 2^shift/divisor, but
// so slightly that the excess never adds more than 1/divisor.
func reciprocal(factor *big.Int, bits, limit int) (divisor *big.Int, shift int, ok bool) {
	for shift = max(bits, factor.BitLen()); shift < limit; shift++ {
		scale := power(shift)
		divisor = new(big.Int).Div(scale, factor)
		divisor.Add(divisor, big.NewInt(1))
		excess := new(big.Int).Mul(factor, divisor)
		if excess.Sub(excess, scale).Lsh(excess, uint(bits)).Cmp(scale) <= 0 {
			return divisor, shift, true
		}
	}
	return nil, 0, false
}

// withQuotient returns w, which is the low bits of p, with those that are a quotient built as one.
func (g *gates) withQuotient(p polynomial, w word) word {
	if len(p) != 1 || len(p[0].atoms) != 1 || p[0].coefficient.Sign() <= 0 {
		return w
	}
	x, factor := p[0].atoms[0], p[0].coefficient
	if factor.BitLen() == int(factor.TrailingZeroBits())+1 { // a shift, whose bits are only wires
		return w
	}
	divisor, shift, ok := reciprocal(factor, len(x)-1, len(w))
	if !ok {
		return w
	}
	high := g.magnitudeOver(x, divisor).unsigned().resized(len(w) - shift)
	return slices.Concat(w[:shift], zip(high, high, func(bit, _ sat.Lit) sat.Lit { return g.Xor(bit, x.sign()) }))
}
