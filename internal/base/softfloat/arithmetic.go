package softfloat

import (
	"math"
	"math/bits"
)

// Add returns a + b.
func (f Format) Add(a, b uint64, mode Rounding) (uint64, Flags) {
	if f.magnitude(a) < f.magnitude(b) {
		a, b = b, a
	}
	opposite := f.negative(a ^ b)
	switch {
	case f.IsNaN(a):
		return f.NaN(), f.signaled(a) | f.signaled(b)
	case a^b == f.SignBit() && f.isInf(a):
		return f.NaN(), Invalid
	case a^b == f.SignBit():
		return f.withSign(mode == Down, 0), 0
	case f.isInf(a) || f.isZero(b):
		return a, 0
	}
	exponent, large := f.unpack(a)
	smallExponent, small := f.unpack(b)
	small = shiftSticky(small, uint(exponent-smallExponent))
	if opposite {
		small = -small
	}
	return f.round(f.negative(a), exponent, large+small, mode)
}

// Sub returns a - b.
func (f Format) Sub(a, b uint64, mode Rounding) (uint64, Flags) {
	return f.Add(a, b^f.SignBit(), mode)
}

// Mul returns a × b.
func (f Format) Mul(a, b uint64, mode Rounding) (uint64, Flags) {
	negative := f.negative(a ^ b)
	infinite, zero := f.isInf(a) || f.isInf(b), f.isZero(a) || f.isZero(b)
	switch {
	case f.IsNaN(a) || f.IsNaN(b):
		return f.NaN(), f.signaled(a) | f.signaled(b)
	case infinite && zero:
		return f.NaN(), Invalid
	case infinite:
		return f.withSign(negative, f.Inf()), 0
	case zero:
		return f.withSign(negative, 0), 0
	}
	exponent, product := f.product(a, b)
	return f.round(negative, exponent, product.sticky(), mode)
}

// product multiplies two finite, non-zero magnitudes exactly. The high word of the result is a
// significand, with its leading one at the point or just below.
func (f Format) product(a, b uint64) (exponent int, significand wide) {
	exponentA, significandA := f.unpack(a)
	exponentB, significandB := f.unpack(b)
	high, low := bits.Mul64(significandA, significandB<<1)
	return exponentA + exponentB + 1, wide{high, low}
}

// FMA returns a × b + c, rounded once.
func (f Format) FMA(a, b, c uint64, mode Rounding) (uint64, Flags) {
	infinite, zero := f.isInf(a) || f.isInf(b), f.isZero(a) || f.isZero(b)
	switch {
	case infinite || zero || f.IsNaN(a) || f.IsNaN(b):
		// The product is exact. Infinity times zero is invalid even when c is a quiet NaN.
		product, flags := f.Mul(a, b, mode)
		sum, more := f.Add(product, c, mode)
		return sum, flags | more
	case f.IsNaN(c):
		return f.NaN(), f.signaled(c)
	case f.isInf(c):
		return c, 0
	case f.isZero(c):
		return f.Mul(a, b, mode)
	}
	negative := f.negative(a ^ b)
	exponent, sum := f.product(a, b)
	addendExponent, high := f.unpack(c)
	addend := wide{high: high}
	if exponent >= addendExponent {
		addend = addend.shiftSticky(uint(exponent - addendExponent))
	} else {
		sum, exponent = sum.shiftSticky(uint(addendExponent-exponent)), addendExponent
	}
	switch {
	case negative == f.negative(c):
		sum = sum.plus(addend)
	case sum == addend:
		return f.withSign(mode == Down, 0), 0
	case sum.less(addend):
		sum, negative = addend.minus(sum), !negative
	default:
		sum = sum.minus(addend)
	}
	shift := sum.leadingZeros()
	return f.round(negative, exponent-int(shift), sum.shiftLeft(shift).sticky(), mode)
}

// Div returns a / b.
func (f Format) Div(a, b uint64, mode Rounding) (uint64, Flags) {
	negative := f.negative(a ^ b)
	switch {
	case f.IsNaN(a) || f.IsNaN(b):
		return f.NaN(), f.signaled(a) | f.signaled(b)
	case f.isInf(a) && f.isInf(b) || f.isZero(a) && f.isZero(b):
		return f.NaN(), Invalid
	case f.isInf(a):
		return f.withSign(negative, f.Inf()), 0
	case f.isZero(b):
		return f.withSign(negative, f.Inf()), DivideByZero
	case f.isZero(a) || f.isInf(b):
		return f.withSign(negative, 0), 0
	}
	exponentA, dividend := f.unpack(a)
	exponentB, divisor := f.unpack(b)
	quotient, remainder := bits.Div64(dividend, 0, divisor<<1)
	return f.round(negative, exponentA-exponentB-1, quotient|min(remainder, 1), mode)
}

// Sqrt returns the square root of a.
func (f Format) Sqrt(a uint64, mode Rounding) (uint64, Flags) {
	switch {
	case f.IsNaN(a):
		return f.NaN(), f.signaled(a)
	case f.isZero(a) || a == f.Inf():
		return a, 0
	case f.negative(a):
		return f.NaN(), Invalid
	}
	exponent, significand := f.unpack(a)
	significand <<= exponent & 1

	// The root of significand × 2^50 has 57 bits, of which the host's estimate gets 53 right.
	square := wide{low: significand}.shiftLeft(50)
	root := uint64(math.Sqrt(float64(significand)) * (1 << 25))
	for squared(root).less(square) {
		root++
	}
	for square.less(squared(root)) {
		root--
	}
	if squared(root) != square {
		root |= 1
	}
	return f.round(false, exponent>>1+point-56, root, mode)
}
