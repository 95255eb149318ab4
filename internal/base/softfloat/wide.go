package softfloat

import "math/bits"

// wide is an unsigned 128-bit number, which holds the product of two significands.
type wide struct{ high, low uint64 }

func squared(v uint64) wide {
	high, low := bits.Mul64(v, v)
	return wide{high, low}
}

func (a wide) less(b wide) bool { return a.high < b.high || a.high == b.high && a.low < b.low }

func (a wide) plus(b wide) wide {
	low, carry := bits.Add64(a.low, b.low, 0)
	return wide{a.high + b.high + carry, low}
}

func (a wide) minus(b wide) wide {
	low, borrow := bits.Sub64(a.low, b.low, 0)
	return wide{a.high - b.high - borrow, low}
}

func (a wide) leadingZeros() uint {
	if a.high == 0 {
		return uint(64 + bits.LeadingZeros64(a.low))
	}
	return uint(bits.LeadingZeros64(a.high))
}

func (a wide) shiftLeft(n uint) wide {
	if n >= 64 {
		return wide{high: a.low << (n - 64)}
	}
	return wide{a.high<<n | a.low>>(64-n), a.low << n}
}

// shiftSticky shifts right and sets the lowest bit if any set bit was lost.
func (a wide) shiftSticky(n uint) wide {
	if n >= 64 {
		return wide{low: shiftSticky(a.high, n-64) | min(a.low, 1)}
	}
	return wide{a.high >> n, a.high<<(64-n) | shiftSticky(a.low, n)}
}

// sticky returns the high word, with its lowest bit set if the low word is not zero.
func (a wide) sticky() uint64 { return a.high | min(a.low, 1) }
