// Package bitvec provides immutable two's-complement integers of any width.
//
// Values of 64 bits and below never allocate. Every operation is total, as in the description
// language: a shift by the width or more shifts all bits out, and division by zero and signed
// overflow give what RISC-V's div and rem give. The operands of a binary operation have one width.
package bitvec

import (
	"fmt"
	"math/big"
	"math/bits"
	"slices"
)

// Vec is an integer of a fixed width. Compare two with Equal, not ==.
type Vec struct {
	width int
	low   uint64   // the value, at 64 bits and below
	wide  *big.Int // the value above 64 bits, in [0, 2^width); never modified
}

func mask(width int) uint64 { return 1<<uint(width) - 1 }

// New returns value, truncated or zero-extended to width bits.
func New(width int, value uint64) Vec {
	if width <= 64 {
		return Vec{width: width, low: value & mask(width)}
	}
	return Vec{width: width, wide: new(big.Int).SetUint64(value)}
}

// FromInt returns value, truncated or sign-extended to width bits.
func FromInt(width int, value int64) Vec {
	if width <= 64 {
		return New(width, uint64(value))
	}
	return wrap(width, big.NewInt(value))
}

// FromBool returns a value of one bit.
func FromBool(value bool) Vec {
	if value {
		return Vec{width: 1, low: 1}
	}
	return Vec{width: 1}
}

// FromBig returns value modulo 2^width.
func FromBig(width int, value *big.Int) Vec { return wrap(width, new(big.Int).Set(value)) }

// FromWords returns the value of words, least significant first, truncated or zero-extended.
func FromWords(width int, words ...uint64) Vec {
	if width <= 64 && len(words) > 0 {
		return New(width, words[0])
	}
	digits := make([]big.Word, 0, len(words)*64/bits.UintSize)
	for _, word := range words {
		for shift := 0; shift < 64; shift += bits.UintSize {
			digits = append(digits, big.Word(word>>shift))
		}
	}
	return wrap(width, new(big.Int).SetBits(digits))
}

// FromBytes returns the value of little-endian data, truncated or zero-extended.
func FromBytes(width int, data []byte) Vec {
	if width <= 64 {
		var value uint64
		for i, b := range data[:min(len(data), 8)] {
			value |= uint64(b) << (8 * i)
		}
		return New(width, value)
	}
	reversed := slices.Clone(data)
	slices.Reverse(reversed)
	return wrap(width, new(big.Int).SetBytes(reversed))
}

// Zero returns the value with no bit set.
func Zero(width int) Vec { return New(width, 0) }

// Ones returns the value with every bit set.
func Ones(width int) Vec { return FromInt(width, -1) }

// MinSigned returns the value with only the sign bit set.
func MinSigned(width int) Vec { return New(width, 1).Shl(width - 1) }

// MaxSigned returns the value with every bit set but the sign bit.
func MaxSigned(width int) Vec { return Ones(width).LShr(1) }

// wrap reduces value, which it takes over, modulo 2^width.
func wrap(width int, value *big.Int) Vec {
	if value.Sign() < 0 || value.BitLen() > width {
		ones := powerOfTwo(width)
		value.And(value, ones.Sub(ones, big.NewInt(1)))
	}
	if width <= 64 {
		return Vec{width: width, low: value.Uint64()}
	}
	return Vec{width: width, wide: value}
}

func powerOfTwo(n int) *big.Int { return new(big.Int).SetBit(new(big.Int), n, 1) }

// Width returns the number of bits.
func (a Vec) Width() int { return a.width }

// Uint64 returns the low 64 bits, zero-extended.
func (a Vec) Uint64() uint64 {
	if a.wide == nil {
		return a.low
	}
	return a.Word(0)
}

// Int64 returns the low 64 bits of the sign-extended value.
func (a Vec) Int64() int64 {
	spare := uint(max(64-a.width, 0))
	return int64(a.Uint64()<<spare) >> spare
}

// IsUint64 reports whether Uint64 loses nothing of the unsigned value.
func (a Vec) IsUint64() bool { return a.wide == nil || a.wide.IsUint64() }

// IsInt64 reports whether Int64 loses nothing of the signed value.
func (a Vec) IsInt64() bool { return a.wide == nil || a.SignedBig().IsInt64() }

// Word returns bits 64*i to 64*i+63 of the zero-extended value.
func (a Vec) Word(i int) uint64 {
	if a.wide == nil {
		if i == 0 {
			return a.low
		}
		return 0
	}
	var word uint64
	digits := a.wide.Bits()
	for shift := 0; shift < 64; shift += bits.UintSize {
		if at := (64*i + shift) / bits.UintSize; at < len(digits) {
			word |= uint64(digits[at]) << shift
		}
	}
	return word
}

// Words returns the (Width+63)/64 words of the value, least significant first.
func (a Vec) Words() []uint64 {
	words := make([]uint64, (a.width+63)/64)
	for i := range words {
		words[i] = a.Word(i)
	}
	return words
}

// AppendBytes appends the (Width+7)/8 bytes of the value, least significant first.
func (a Vec) AppendBytes(data []byte) []byte {
	for i := range (a.width + 7) / 8 {
		data = append(data, byte(a.Word(i/8)>>(i%8*8)))
	}
	return data
}

// Big returns the unsigned value, which the caller may modify.
func (a Vec) Big() *big.Int {
	if a.wide == nil {
		return new(big.Int).SetUint64(a.low)
	}
	return new(big.Int).Set(a.wide)
}

// SignedBig returns the signed value, which the caller may modify.
func (a Vec) SignedBig() *big.Int {
	value := a.Big()
	if a.IsNegative() {
		value.Sub(value, powerOfTwo(a.width))
	}
	return value
}

// Bit reports whether bit i is set.
func (a Vec) Bit(i int) bool {
	if a.wide == nil {
		return a.low>>uint(i)&1 != 0
	}
	return a.wide.Bit(i) != 0
}

// IsZero reports whether no bit is set.
func (a Vec) IsZero() bool { return a.low == 0 && (a.wide == nil || a.wide.Sign() == 0) }

// IsOnes reports whether every bit is set.
func (a Vec) IsOnes() bool { return a.OnesCount() == a.width }

// IsNegative reports whether the sign bit is set.
func (a Vec) IsNegative() bool { return a.Bit(a.width - 1) }

// Equal reports whether a and b have the same width and value.
func (a Vec) Equal(b Vec) bool { return a.width == b.width && a.Cmp(b) == 0 }

// String returns the unsigned value in hexadecimal, after "0x".
func (a Vec) String() string { return fmt.Sprintf("%#x", a.Big()) }
