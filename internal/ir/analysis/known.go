// Package analysis finds facts about the values of a function without changing it: which bits are known and which are
// demanded, which values are recurrences of a loop, and how often a loop runs. It knows nothing of RISC-V.
//
// The lattices Known and Demand, and their rules for each operation, need no ir.Func. So they also serve what has a
// form of its own, such as register form, the simulator's micro-operations and netlists.
package analysis

import (
	"math/bits"

	"rivet/internal/ir"
)

// Known is what is known of the bits of an integer of any width, or of each lane of a vector.
//
// The zero value is the bottom of the lattice: a value that no path has reached yet. It may only be joined.
type Known struct {
	// Zero and One have the bits, among the lowest 64, that are known to be so.
	Zero, One uint64
	lengths
}

// A value of that width is the zero extension of its low unsigned bits, and the sign extension of its low signed bits.
type lengths struct{ width, unsigned, signed int16 }

const maskBits = 64 // the reach of Zero and One

func lowMask(width int) uint64 { return ir.LowMask(min(width, maskBits)) }

// known makes each part of a Known say all that the others imply.
func known(width int, zero, one uint64, unsigned, signed int) Known {
	all := lowMask(width)
	unsigned, signed = min(max(unsigned, 0), width), min(max(signed, 1), width)
	if signed <= maskBits {
		// All bits from the sign upwards are equal, so knowing one is knowing all.
		switch signs := all &^ lowMask(signed-1); {
		case zero&signs != 0:
			unsigned = min(unsigned, signed-1)
		case one&signs != 0:
			one |= signs
			signed = min(signed, bits.Len64(^one&all)+1)
		}
	}
	if unsigned <= maskBits {
		zero |= ^lowMask(unsigned)
		unsigned = bits.Len64(^zero)
	}
	return Known{zero & all, one & all, lengths{int16(width), int16(unsigned), int16(min(signed, unsigned+1))}}
}

// Unknown returns the top of the lattice.
func Unknown(width int) Known {
	return Known{lengths: lengths{int16(width), int16(width), int16(width)}}
}

// Constant returns all of a value, which is sign-extended to the width.
func Constant(width int, value int64) Known {
	if width < maskBits {
		value = ir.SignExtend(value, width)
	}
	signed := bits.Len64(uint64(value^value>>63)) + 1
	if width > maskBits {
		return known(width, ^uint64(value), uint64(value), width, signed)
	}
	one := uint64(value) & lowMask(width)
	return Known{one ^ lowMask(width), one, lengths{int16(width), int16(bits.Len64(one)), int16(signed)}}
}

// Extended describes a value that is the sign or zero extension of its low from bits.
func Extended(width, from int, signed bool) Known {
	if signed {
		return known(width, 0, 0, width, from)
	}
	return known(width, 0, 0, from, width)
}

// Width returns the width of the value.
func (k Known) Width() int { return int(k.width) }

// Unsigned returns how few low bits hold the value as an unsigned number. It is 0 for zero.
func (k Known) Unsigned() int { return int(k.unsigned) }

// Signed returns how few low bits hold the value as a signed number.
func (k Known) Signed() int { return int(k.signed) }

// Fits reports whether the value is already the sign or zero extension of its low width bits.
func (k Known) Fits(width int, signed bool) bool {
	if signed {
		return int(k.signed) <= width
	}
	return int(k.unsigned) <= width
}

// Possible returns the bits, among the lowest 64, that may be set.
func (k Known) Possible() uint64 { return ^k.Zero & lowMask(k.Width()) }

// TrailingZeros returns how many low bits are known to be zero, up to 64.
func (k Known) TrailingZeros() int { return bits.TrailingZeros64(^k.Zero) }

// IsNonNegative reports whether the top bit is known to be zero.
func (k Known) IsNonNegative() bool { return k.unsigned < k.width }

// Value returns the value, sign-extended, if all of it is known and it fits.
func (k Known) Value() (int64, bool) {
	if k.Zero|k.One != lowMask(k.Width()) || k.signed > maskBits {
		return 0, false
	}
	return ir.SignExtend(int64(k.One), min(k.Width(), maskBits)), true
}

// Join returns what is known of a value that is either k or other.
func (k Known) Join(other Known) Known {
	switch {
	case k.width == 0:
		return other
	case other.width == 0:
		return k
	}
	return Known{k.Zero & other.Zero, k.One & other.One, lengths{k.width, max(k.unsigned, other.unsigned), max(k.signed, other.signed)}}
}

// Meet returns what is known of a value that both k and other describe.
func (k Known) Meet(other Known) Known {
	return known(k.Width(), k.Zero|other.Zero, k.One|other.One, min(k.Unsigned(), other.Unsigned()), min(k.Signed(), other.Signed()))
}

// Lengths forgets all but Unsigned and Signed.
func (k Known) Lengths() Known { return known(k.Width(), 0, 0, k.Unsigned(), k.Signed()) }

// Resize truncates the value to a width, or extends it.
func (k Known) Resize(width int, signed bool) Known {
	if width == int(k.width) {
		return k
	}
	return k.resize(width, signed)
}

func (k Known) resize(width int, signed bool) Known {
	switch {
	case width < k.Width():
		return known(width, k.Zero, k.One, k.Unsigned(), k.Signed())
	case signed && !k.IsNonNegative():
		return known(width, k.Zero, k.One, width, k.Signed())
	}
	return known(width, k.Zero, k.One, k.Unsigned(), width)
}

// ExtendedFrom replaces the bits above the low from by their sign, or by zeros.
func (k Known) ExtendedFrom(from int, signed bool) Known {
	return k.Resize(from, false).Resize(k.Width(), signed)
}

// Not returns what is known of the complement.
func (k Known) Not() Known { return known(k.Width(), k.One, k.Zero, k.Width(), k.Signed()) }

// Concat returns what is known of k as the high bits above low.
func (k Known) Concat(low Known) Known {
	width := k.Width() + low.Width()
	return Binary(ir.OpOr, k.Resize(width, false).Shifted(ir.OpShl, low.Width()), low.Resize(width, false))
}

// Shifted shifts by a number of bits, which may be the width or more.
func (k Known) Shifted(op ir.Op, n int) Known {
	width := k.Width()
	n = min(n, width)
	switch {
	case n == 0:
		return k
	case op == ir.OpShl && k.unsigned == 0:
		return k
	case op == ir.OpShl:
		return known(width, k.Zero<<n|lowMask(n), k.One<<n, k.Unsigned()+n, k.Signed()+n)
	case op == ir.OpLShr || k.IsNonNegative():
		return known(width, k.Zero>>n, k.One>>n, k.Unsigned()-n, width)
	}
	n = min(n, width-1)
	return known(width, k.Zero>>n, k.One>>n, width, k.Signed()-n)
}
