package softfloat

import "math/bits"

// shiftSticky shifts right and sets the lowest bit if any set bit was lost.
func shiftSticky(v uint64, n uint) uint64 {
	kept := v >> n
	if kept<<n != v {
		return kept | 1
	}
	return kept
}

// roundOff drops the lowest n bits of a magnitude, for n from 1 to 63.
func roundOff(negative bool, v uint64, n uint, mode Rounding) (rounded uint64, inexact bool) {
	kept, lost, half := v>>n, v&(1<<n-1), uint64(1)<<(n-1)
	if lost == 0 {
		return kept, false
	}
	var up bool
	switch mode {
	case NearestEven:
		up = lost+kept&1 > half
	case NearestAway:
		up = lost >= half
	case Down:
		up = negative
	case Up:
		up = !negative
	case ToOdd:
		up = kept&1 == 0
	}
	if up {
		kept++
	}
	return kept, true
}

// round packs significand × 2^(exponent-point). The significand is not zero and need not be
// normalised; its lowest bit stands for any that were lost before.
func (f Format) round(negative bool, exponent int, significand uint64, mode Rounding) (uint64, Flags) {
	shift := bits.LeadingZeros64(significand) - 1
	if shift < 0 {
		significand = significand>>1 | significand&1
	} else {
		significand <<= shift
	}
	biased, guard := exponent-shift+f.bias(), point-f.fractionBits()

	tiny := false
	if biased < 1 {
		// Tininess is judged on the value rounded as if the exponent had no lower bound.
		unbounded, _ := roundOff(negative, significand, guard, mode)
		tiny = biased < 0 || unbounded>>f.fractionBits() < 2
		significand, biased = shiftSticky(significand, uint(1-biased)), 1
	}
	rounded, inexact := roundOff(negative, significand, guard, mode)

	// The leading one adds itself to the exponent field, as does a carry out of the fraction.
	magnitude := uint64(min(biased, 1<<f.exponentBits())-1)<<f.fractionBits() + rounded
	var flags Flags
	switch {
	case magnitude >= f.Inf():
		magnitude, flags = f.Inf(), Overflow|Inexact
		if mode == TowardZero || mode == ToOdd || mode == Down && !negative || mode == Up && negative {
			magnitude--
		}
	case inexact && tiny:
		flags = Underflow | Inexact
	case inexact:
		flags = Inexact
	}
	return f.withSign(negative, magnitude), flags
}
