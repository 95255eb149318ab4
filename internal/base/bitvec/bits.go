package bitvec

import (
	"math/big"
	"math/bits"
	"slices"
)

// And returns a & b.
func (a Vec) And(b Vec) Vec {
	if a.wide == nil {
		return Vec{width: a.width, low: a.low & b.low}
	}
	return wrap(a.width, new(big.Int).And(a.wide, b.wide))
}

// Or returns a | b.
func (a Vec) Or(b Vec) Vec {
	if a.wide == nil {
		return Vec{width: a.width, low: a.low | b.low}
	}
	return wrap(a.width, new(big.Int).Or(a.wide, b.wide))
}

// Xor returns a ^ b.
func (a Vec) Xor(b Vec) Vec {
	if a.wide == nil {
		return Vec{width: a.width, low: a.low ^ b.low}
	}
	return wrap(a.width, new(big.Int).Xor(a.wide, b.wide))
}

// Not returns a with every bit inverted.
func (a Vec) Not() Vec { return a.Xor(Ones(a.width)) }

// Amount returns the unsigned value, or limit if that is less. It makes a shift's operand a count.
func (a Vec) Amount(limit int) int {
	if !a.IsUint64() {
		return limit
	}
	return int(min(a.Uint64(), uint64(limit)))
}

// Shl returns a shifted left by n >= 0 bits.
func (a Vec) Shl(n int) Vec {
	if a.wide == nil {
		return New(a.width, a.low<<uint(n))
	}
	return wrap(a.width, new(big.Int).Lsh(a.wide, uint(min(n, a.width))))
}

// LShr returns a shifted right by n >= 0 bits, filled with zeros.
func (a Vec) LShr(n int) Vec { return a.Extract(n, a.width) }

// AShr returns a shifted right by n >= 0 bits, filled with its sign.
func (a Vec) AShr(n int) Vec {
	if a.wide == nil {
		return New(a.width, uint64(a.Int64()>>uint(n)))
	}
	value := a.SignedBig()
	return wrap(a.width, value.Rsh(value, uint(n)))
}

// RotL returns a rotated left by n bits, modulo the width; a negative n rotates right.
func (a Vec) RotL(n int) Vec {
	n = (n%a.width + a.width) % a.width
	return a.Shl(n).Or(a.LShr(a.width - n))
}

// ZExt returns a zero-extended or truncated to width bits.
func (a Vec) ZExt(width int) Vec { return a.Extract(0, width) }

// SExt returns a sign-extended or truncated to width bits.
func (a Vec) SExt(width int) Vec {
	if width <= 64 || a.wide == nil {
		return FromInt(width, a.Int64())
	}
	return wrap(width, a.SignedBig())
}

// Trunc returns the low width bits.
func (a Vec) Trunc(width int) Vec { return a.Extract(0, width) }

// Extract returns width bits from bit low upwards. Bits beyond a's width read as zero.
func (a Vec) Extract(low, width int) Vec {
	switch {
	case a.wide == nil:
		return New(width, a.low>>uint(low))
	case width <= 64:
		shift := uint(low % 64)
		return New(width, a.Word(low/64)>>shift|a.Word(low/64+1)<<(64-shift))
	}
	return wrap(width, new(big.Int).Rsh(a.wide, uint(low)))
}

// Insert returns a with the bits from low upwards replaced by field.
func (a Vec) Insert(low int, field Vec) Vec {
	changed := a.Extract(low, field.width).Xor(field)
	return a.Xor(changed.ZExt(a.width).Shl(low))
}

// Concat returns a as the high bits above low.
func (a Vec) Concat(low Vec) Vec {
	width := a.width + low.width
	return a.ZExt(width).Shl(low.width).Or(low.ZExt(width))
}

// BitLen returns the position of the highest set bit plus one, or 0 for zero.
func (a Vec) BitLen() int {
	if a.wide == nil {
		return bits.Len64(a.low)
	}
	return a.wide.BitLen()
}

// LeadingZeros returns the number of clear bits above the highest set one; zero gives the width.
func (a Vec) LeadingZeros() int { return a.width - a.BitLen() }

// TrailingZeros returns the number of clear bits below the lowest set one; zero gives the width.
func (a Vec) TrailingZeros() int {
	switch {
	case a.IsZero():
		return a.width
	case a.wide == nil:
		return bits.TrailingZeros64(a.low)
	}
	return int(a.wide.TrailingZeroBits())
}

// OnesCount returns the number of set bits.
func (a Vec) OnesCount() int {
	count := 0
	for i := range (a.width + 63) / 64 {
		count += bits.OnesCount64(a.Word(i))
	}
	return count
}

// ReverseBits returns a with its bits in the opposite order.
func (a Vec) ReverseBits() Vec { return a.reverse(bits.Reverse64) }

// ReverseBytes returns a, whose width is a multiple of 8, with its bytes in the opposite order.
func (a Vec) ReverseBytes() Vec { return a.reverse(bits.ReverseBytes64) }

func (a Vec) reverse(inWord func(uint64) uint64) Vec {
	if a.wide == nil {
		return New(a.width, inWord(a.low)>>uint(64-a.width))
	}
	words := a.Words()
	slices.Reverse(words)
	for i, word := range words {
		words[i] = inWord(word)
	}
	whole := 64 * len(words)
	return FromWords(whole, words...).Extract(whole-a.width, a.width)
}
