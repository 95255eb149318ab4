package bitvec

import (
	"cmp"
	"math/big"
	"math/bits"
)

// Add returns a + b.
func (a Vec) Add(b Vec) Vec {
	if a.wide == nil {
		return New(a.width, a.low+b.low)
	}
	return wrap(a.width, new(big.Int).Add(a.wide, b.wide))
}

// Sub returns a - b.
func (a Vec) Sub(b Vec) Vec {
	if a.wide == nil {
		return New(a.width, a.low-b.low)
	}
	return wrap(a.width, new(big.Int).Sub(a.wide, b.wide))
}

// Neg returns -a.
func (a Vec) Neg() Vec { return Zero(a.width).Sub(a) }

// Abs returns the magnitude of the signed value; the most negative value gives itself.
func (a Vec) Abs() Vec {
	if a.IsNegative() {
		return a.Neg()
	}
	return a
}

// Mul returns the low half of a * b.
func (a Vec) Mul(b Vec) Vec {
	if a.wide == nil {
		return New(a.width, a.low*b.low)
	}
	return wrap(a.width, new(big.Int).Mul(a.wide, b.wide))
}

// UMulHigh returns the high half of the unsigned product.
func (a Vec) UMulHigh(b Vec) Vec {
	if a.wide == nil {
		high, low := bits.Mul64(a.low, b.low)
		return New(a.width, high<<uint(64-a.width)|low>>uint(a.width))
	}
	product := new(big.Int).Mul(a.wide, b.wide)
	return wrap(a.width, product.Rsh(product, uint(a.width)))
}

// SMulHigh returns the high half of the signed product.
func (a Vec) SMulHigh(b Vec) Vec {
	high := a.UMulHigh(b)
	if a.IsNegative() {
		high = high.Sub(b)
	}
	if b.IsNegative() {
		high = high.Sub(a)
	}
	return high
}

// UDiv returns the unsigned quotient; division by zero gives all ones.
func (a Vec) UDiv(b Vec) Vec {
	switch {
	case b.IsZero():
		return Ones(a.width)
	case a.wide == nil:
		return New(a.width, a.low/b.low)
	}
	return wrap(a.width, new(big.Int).Quo(a.wide, b.wide))
}

// URem returns the unsigned remainder; division by zero gives a.
func (a Vec) URem(b Vec) Vec {
	switch {
	case b.IsZero():
		return a
	case a.wide == nil:
		return New(a.width, a.low%b.low)
	}
	return wrap(a.width, new(big.Int).Rem(a.wide, b.wide))
}

// SDiv returns the signed quotient, rounded towards zero; division by zero gives -1 and overflow gives a.
func (a Vec) SDiv(b Vec) Vec {
	quotient := a.Abs().UDiv(b.Abs())
	if a.IsNegative() != b.IsNegative() && !b.IsZero() {
		return quotient.Neg()
	}
	return quotient
}

// SRem returns the remainder of SDiv, which has the sign of a.
func (a Vec) SRem(b Vec) Vec {
	remainder := a.Abs().URem(b.Abs())
	if a.IsNegative() {
		return remainder.Neg()
	}
	return remainder
}

// Cmp compares as unsigned numbers and returns -1, 0 or 1.
func (a Vec) Cmp(b Vec) int {
	if a.wide == nil {
		return cmp.Compare(a.low, b.low)
	}
	return a.wide.Cmp(b.wide)
}

// SCmp compares as signed numbers and returns -1, 0 or 1.
func (a Vec) SCmp(b Vec) int {
	if a.IsNegative() != b.IsNegative() {
		return b.Cmp(a)
	}
	return a.Cmp(b)
}
