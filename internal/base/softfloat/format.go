// Package softfloat is IEEE 754 binary arithmetic as RISC-V defines it, exact on every host:
// five rounding modes, the five exception flags, tininess detected after rounding, and the
// canonical NaN as the only NaN result.
//
// A value is its bit pattern in the low bits of a uint64, whose other bits must be zero.
package softfloat

import "math/bits"

// Format is a binary format: the width of its exponent above the width of its fraction.
type Format uint16

// The formats.
const (
	Half   Format = 5<<8 | 10
	BFloat Format = 8<<8 | 7
	Single Format = 8<<8 | 23
	Double Format = 11<<8 | 52
)

// FormatOf returns the IEEE format that is 16, 32 or 64 bits wide.
func FormatOf(width int) (f Format, ok bool) {
	switch width {
	case 16:
		return Half, true
	case 32:
		return Single, true
	case 64:
		return Double, true
	}
	return 0, false
}

// Rounding is a rounding mode. The first five are numbered as in the frm register.
type Rounding uint8

// The rounding modes.
const (
	NearestEven Rounding = iota
	TowardZero
	Down
	Up
	NearestAway
	_
	ToOdd // only vfncvt.rod uses it; frm cannot select it
)

// Flags is a set of exceptions, laid out as in the fflags register.
type Flags uint8

// The exceptions.
const (
	Inexact Flags = 1 << iota
	Underflow
	Overflow
	DivideByZero
	Invalid
)

func (f Format) fractionBits() uint { return uint(f) & 63 }
func (f Format) exponentBits() uint { return uint(f>>8) & 15 }
func (f Format) bias() int          { return 1<<f.exponentBits()>>1 - 1 }

// Width returns the number of bits in a value.
func (f Format) Width() int { return int(1 + f.exponentBits() + f.fractionBits()) }

// SignBit returns the mask of the sign, which is also negative zero.
func (f Format) SignBit() uint64 { return 1 << ((f.exponentBits() + f.fractionBits()) & 63) }

// Inf returns positive infinity.
func (f Format) Inf() uint64 { return (1<<f.exponentBits() - 1) << f.fractionBits() }

// NaN returns the canonical NaN.
func (f Format) NaN() uint64 { return f.Inf() | f.quietBit() }

func (f Format) quietBit() uint64          { return 1 << f.fractionBits() >> 1 }
func (f Format) magnitude(a uint64) uint64 { return a &^ f.SignBit() }
func (f Format) negative(a uint64) bool    { return a&f.SignBit() != 0 }
func (f Format) isZero(a uint64) bool      { return f.magnitude(a) == 0 }
func (f Format) isInf(a uint64) bool       { return f.magnitude(a) == f.Inf() }

// IsNaN reports whether a is a NaN of either kind.
func (f Format) IsNaN(a uint64) bool { return f.magnitude(a) > f.Inf() }

// IsSignaling reports whether a is a signaling NaN.
func (f Format) IsSignaling(a uint64) bool { return f.IsNaN(a) && a&f.quietBit() == 0 }

// signaled returns the exception that a raises merely by being an operand.
func (f Format) signaled(a uint64) Flags {
	if f.IsSignaling(a) {
		return Invalid
	}
	return 0
}

func (f Format) withSign(negative bool, magnitude uint64) uint64 {
	if negative {
		return magnitude | f.SignBit()
	}
	return magnitude
}

// point is where a normalised significand has its leading one. The bit above takes a carry,
// and the ten or more bits below the fraction guard the rounding.
const point = 62

// unpack returns the finite, non-zero magnitude of a as significand × 2^(exponent-point).
func (f Format) unpack(a uint64) (exponent int, significand uint64) {
	biased := int(f.magnitude(a) >> f.fractionBits())
	significand = a & (1<<f.fractionBits() - 1) << (point - f.fractionBits())
	if biased != 0 {
		return biased - f.bias(), significand | 1<<point
	}
	shift := bits.LeadingZeros64(significand) - 1
	return 1 - f.bias() - shift, significand << shift
}
