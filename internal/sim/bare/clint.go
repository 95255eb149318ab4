package bare

import (
	"math"
	"math/bits"

	"rivet/internal/sim/hart"
)

// timebase is how often mtime counts in a second, as on QEMU's virt machine.
const timebase = 10_000_000

// The registers of a CLINT for one hart.
const msipOffset, mtimecmpOffset, mtimeOffset = 0, 0x4000, 0xbff8

// clint is the timer, and the software interrupt.
type clint struct {
	hart      *hart.Hart
	frequency uint64

	software bool
	compare  uint64
	// skew is what writes have added to mtime.
	skew uint64
}

// scale returns x*by/over, rounded down or up, or never if that is too large for a count of cycles.
func scale(x, by, over uint64, up bool) uint64 {
	high, low := bits.Mul64(x, by)
	if high >= over {
		return never
	}
	quotient, remainder := bits.Div64(high, low, over)
	if quotient >= math.MaxInt64/2 {
		return never
	}
	if up && remainder != 0 {
		quotient++
	}
	return quotient
}

func (c *clint) now() uint64 { return scale(c.hart.Elapsed(), timebase, c.frequency, false) + c.skew }

// due returns the cycle from which the timer interrupts.
func (c *clint) due() uint64 {
	now := c.now()
	if now >= c.compare {
		return 0
	}
	ticks, carry := bits.Add64(now-c.skew, c.compare-now, 0)
	if carry != 0 {
		return never
	}
	return scale(ticks, c.frequency, timebase, true)
}

func (c *clint) load(offset uint64, size int) (value uint64, ok bool) {
	switch offset &^ 7 {
	case msipOffset:
		if c.software {
			value = 1
		}
	case mtimecmpOffset:
		value = c.compare
	case mtimeOffset:
		value = c.now()
	}
	return value >> (offset % 8 * 8), size == 4 || size == 8
}

func (c *clint) store(offset uint64, size int, value uint64) bool {
	old, ok := c.load(offset&^7, size)
	if !ok {
		return false
	}
	shift := offset % 8 * 8
	field := (uint64(1)<<(8*size) - 1) << shift
	switch value = old&^field | value<<shift&field; offset &^ 7 {
	case msipOffset:
		c.software = value&1 != 0
	case mtimecmpOffset:
		c.compare = value
	case mtimeOffset:
		c.skew += value - old
	}
	return true
}
