package softfloat

// rank maps values that are no NaN to integers in the same order, with -0 just below +0.
func (f Format) rank(a uint64) int64 {
	if f.negative(a) {
		return ^int64(f.magnitude(a))
	}
	return int64(a)
}

// Equal is the quiet comparison a = b: only a signaling NaN is invalid.
func (f Format) Equal(a, b uint64) (bool, Flags) {
	if f.IsNaN(a) || f.IsNaN(b) {
		return false, f.signaled(a) | f.signaled(b)
	}
	return a == b || f.isZero(a|b), 0
}

// Less is the signaling comparison a < b: any NaN is invalid.
func (f Format) Less(a, b uint64) (bool, Flags) {
	if f.IsNaN(a) || f.IsNaN(b) {
		return false, Invalid
	}
	return f.rank(a) < f.rank(b) && !f.isZero(a|b), 0
}

// LessEqual is the signaling comparison a ≤ b.
func (f Format) LessEqual(a, b uint64) (bool, Flags) {
	greater, flags := f.Less(b, a)
	return flags == 0 && !greater, flags
}

// Min returns minimumNumber(a, b): a NaN loses to a number, and -0 is less than +0.
func (f Format) Min(a, b uint64) (uint64, Flags) { return f.pick(a, b, f.rank(a) < f.rank(b)) }

// Max returns maximumNumber(a, b).
func (f Format) Max(a, b uint64) (uint64, Flags) { return f.pick(a, b, f.rank(a) > f.rank(b)) }

func (f Format) pick(a, b uint64, preferA bool) (uint64, Flags) {
	flags := f.signaled(a) | f.signaled(b)
	switch {
	case f.IsNaN(a) && f.IsNaN(b):
		return f.NaN(), flags
	case f.IsNaN(b) || preferA && !f.IsNaN(a):
		return a, flags
	}
	return b, flags
}

// Class returns the mask that fclass gives. From bit 0: negative infinity, normal, subnormal and
// zero; positive zero, subnormal, normal and infinity; signaling NaN; quiet NaN.
func (f Format) Class(a uint64) uint16 {
	var size uint
	switch {
	case f.IsSignaling(a):
		return 1 << 8
	case f.IsNaN(a):
		return 1 << 9
	case f.isInf(a):
		size = 3
	case a&f.Inf() != 0:
		size = 2
	case !f.isZero(a):
		size = 1
	}
	if f.negative(a) {
		return 1 << 3 >> size
	}
	return 1 << 4 << size
}
