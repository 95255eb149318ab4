package netlist

import (
	"slices"

	"rivet/internal/base/bitvec"
)

// ID is a cell's index in Netlist.Cells. Cell 0 holds the two constant bits.
type ID int32

// Bit is one output of a cell.
type Bit struct {
	Cell  ID
	Index int32
}

// The constant bits.
var (
	Zero = Bit{0, 0}
	One  = Bit{0, 1}
)

// IsConstant reports whether the bit is Zero or One.
func (b Bit) IsConstant() bool { return b.Cell == 0 }

// Signal is a bundle of wires, the least significant first. To slice, extend or join signals takes no cell.
// Nobody may change one.
type Signal []Bit

// Repeat returns n copies of a bit.
func Repeat(b Bit, n int) Signal { return slices.Repeat(Signal{b}, n) }

// Constant returns the signal that always has a value.
func Constant(value bitvec.Vec) Signal {
	s := make(Signal, value.Width())
	for i := range s {
		if value.Bit(i) {
			s[i] = One
		}
	}
	return s
}

// Int returns a constant that is sign-extended or truncated to a width.
func Int(width int, value int64) Signal { return Constant(bitvec.FromInt(width, value)) }

// Join puts signals side by side, the least significant first.
func Join(parts ...Signal) Signal { return slices.Concat(parts...) }

// Value returns the value of a signal, if all of it is constant.
func (s Signal) Value() (bitvec.Vec, bool) {
	if slices.ContainsFunc(s, func(b Bit) bool { return !b.IsConstant() }) {
		return bitvec.Vec{}, false
	}
	words := make([]uint64, len(s)/64+1)
	for i, b := range s {
		words[i/64] |= uint64(b.Index) << (i % 64)
	}
	return bitvec.FromWords(len(s), words...), true
}

// IsZero reports whether every bit is Zero.
func (s Signal) IsZero() bool { return s.TrailingZeros() == len(s) }

// TrailingZeros counts the low bits that are Zero.
func (s Signal) TrailingZeros() int {
	n := 0
	for n < len(s) && s[n] == Zero {
		n++
	}
	return n
}

// Top returns the most significant bit.
func (s Signal) Top() Bit { return s[len(s)-1] }

// Resize truncates the signal, or extends it by its sign or by zeros.
func (s Signal) Resize(width int, signed bool) Signal {
	if width <= len(s) {
		return s[:width]
	}
	return Join(s, Repeat(s.fill(signed), width-len(s)))
}

func (s Signal) fill(signed bool) Bit {
	if signed {
		return s.Top()
	}
	return Zero
}

// Narrow returns the fewest low bits, at least one, from which Resize gives the signal back.
func (s Signal) Narrow(signed bool) Signal {
	for len(s) > 1 && s.Top() == s[:len(s)-1].fill(signed) {
		s = s[:len(s)-1]
	}
	return s
}

// ShiftedLeft returns the signal shifted within its width.
func (s Signal) ShiftedLeft(n int) Signal {
	n = min(n, len(s))
	return Join(Repeat(Zero, n), s[:len(s)-n])
}

// ShiftedRight returns the signal shifted within its width.
func (s Signal) ShiftedRight(n int, signed bool) Signal {
	n = min(n, len(s))
	return Join(s[n:], Repeat(s.fill(signed), n))
}

// Reversed returns the signal with its groups of so many bits in the opposite order.
func (s Signal) Reversed(group int) Signal {
	groups := slices.Collect(slices.Chunk(s, group))
	slices.Reverse(groups)
	return Join(groups...)
}
