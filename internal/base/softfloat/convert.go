package softfloat

// Convert returns a in another format.
func (f Format) Convert(to Format, a uint64, mode Rounding) (uint64, Flags) {
	switch {
	case f.IsNaN(a):
		return to.NaN(), f.signaled(a)
	case f.isInf(a):
		return to.withSign(f.negative(a), to.Inf()), 0
	case f.isZero(a):
		return to.withSign(f.negative(a), 0), 0
	}
	exponent, significand := f.unpack(a)
	return to.round(f.negative(a), exponent, significand, mode)
}

// FromInt converts a signed integer.
func (f Format) FromInt(v int64, mode Rounding) (uint64, Flags) {
	if v < 0 {
		return f.FromScaled(true, -uint64(v), 0, mode)
	}
	return f.FromUint(uint64(v), mode)
}

// FromUint converts an unsigned integer.
func (f Format) FromUint(v uint64, mode Rounding) (uint64, Flags) {
	return f.FromScaled(false, v, 0, mode)
}

// FromScaled converts ±magnitude × 2^scale. For a wider integer, pass its leading 64 bits, with
// the lowest set if any later bit is.
func (f Format) FromScaled(negative bool, magnitude uint64, scale int, mode Rounding) (uint64, Flags) {
	if magnitude == 0 {
		return f.withSign(negative, 0), 0
	}
	return f.round(negative, point+scale, magnitude, mode)
}

// roundMagnitude rounds the magnitude of a, which is no NaN, to an integer if that fits 64 bits.
func (f Format) roundMagnitude(a uint64, mode Rounding) (v uint64, flags Flags, fits bool) {
	if f.isZero(a) {
		return 0, 0, true
	}
	exponent, significand := f.unpack(a)
	switch {
	case f.isInf(a) || exponent > 63:
		return 0, 0, false
	case exponent >= point:
		return significand << (exponent - point), 0, true
	case exponent < -1:
		significand, exponent = 1, -1 // anything below a half rounds alike
	}
	v, inexact := roundOff(f.negative(a), significand, uint(point-exponent), mode)
	if inexact {
		flags = Inexact
	}
	return v, flags, true
}

// ToInt converts to a signed integer of 1 to 64 bits. What is out of range saturates, and a NaN
// gives the greatest integer.
func (f Format) ToInt(a uint64, width int, mode Rounding) (int64, Flags) {
	limit := uint64(1) << (width - 1)
	if f.IsNaN(a) {
		return int64(limit - 1), Invalid
	}
	v, flags, fits := f.roundMagnitude(a, mode)
	switch {
	case f.negative(a) && fits && v <= limit:
		return int64(-v), flags
	case f.negative(a):
		return int64(-limit), Invalid
	case fits && v < limit:
		return int64(v), flags
	}
	return int64(limit - 1), Invalid
}

// ToUint converts to an unsigned integer of 1 to 64 bits, saturating as ToInt does.
func (f Format) ToUint(a uint64, width int, mode Rounding) (uint64, Flags) {
	greatest := ^uint64(0) >> (64 - width)
	if f.IsNaN(a) {
		return greatest, Invalid
	}
	v, flags, fits := f.roundMagnitude(a, mode)
	switch {
	case f.negative(a) && (!fits || v != 0):
		return 0, Invalid
	case !fits || v > greatest:
		return greatest, Invalid
	}
	return v, flags
}

// RoundToIntegral rounds a to a whole number of the same format. It raises Inexact if that
// changes the value, as rint does; callers that want nearbyint drop the flag.
func (f Format) RoundToIntegral(a uint64, mode Rounding) (uint64, Flags) {
	if f.IsNaN(a) {
		return f.NaN(), f.signaled(a)
	}
	v, flags, _ := f.roundMagnitude(a, mode)
	if flags == 0 {
		return a, 0
	}
	whole, _ := f.FromScaled(f.negative(a), v, 0, mode)
	return whole, flags
}
