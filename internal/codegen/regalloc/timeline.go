package regalloc

import "rivet/internal/base/reuse"

// timeline records which units of one half of a register set are taken at each
// point. Points are grouped in strides, so that long stretches are quick to mark and to test.
type timeline struct {
	points  []uint64
	strides []stride
}

type stride struct {
	// all holds units that were taken for the whole stride at once, and are not in its points.
	all uint64
	// any holds the units that are taken anywhere in it.
	any uint64
}

const (
	strideBits   = 4
	stridePoints = 1 << strideBits
)

func (t *timeline) reset(points int) {
	t.strides = reuse.Zeroed(t.strides, points>>strideBits+1)
	t.points = reuse.Zeroed(t.points, len(t.strides)*stridePoints)
}

func (t *timeline) copyFrom(other *timeline) {
	t.points, t.strides = append(t.points[:0], other.points...), append(t.strides[:0], other.strides...)
}

// strideEnd returns where the part of [from, to) that lies in from's stride ends.
func strideEnd(from, to point) point { return min(to, from|(stridePoints-1)+1) }

// taken returns the units that are taken somewhere in [from, to).
func (t *timeline) taken(from, to point) (units uint64) {
	for from < to {
		s, end := &t.strides[from>>strideBits], strideEnd(from, to)
		if end-from == stridePoints {
			units |= s.any
		} else if units |= s.all; s.any&^units != 0 {
			for _, at := range t.points[from:end] {
				units |= at
			}
		}
		from = end
	}
	return units
}

func (t *timeline) take(units uint64, from, to point) {
	for from < to {
		s, end := &t.strides[from>>strideBits], strideEnd(from, to)
		if s.any |= units; end-from == stridePoints {
			s.all |= units
		} else {
			for at := from; at < end; at++ {
				t.points[at] |= units
			}
		}
		from = end
	}
}

// release undoes a take of the same points, but for what is taken in keep.
func (t *timeline) release(units uint64, from, to point, keep *timeline) {
	for from < to {
		n, end := from>>strideBits, strideEnd(from, to)
		if s := &t.strides[n]; end-from == stridePoints {
			s.all &^= units
			s.any = s.any&^units | keep.strides[n].any
		} else {
			for at := from; at < end; at++ {
				t.points[at] = t.points[at]&^units | keep.points[at]
			}
			t.summarise(n)
		}
		from = end
	}
}

// releaseAt frees units that were taken for one point.
func (t *timeline) releaseAt(units uint64, at point) {
	t.points[at] &^= units
	t.summarise(at >> strideBits)
}

func (t *timeline) summarise(n point) {
	units := t.strides[n].all
	for _, at := range t.points[n<<strideBits:][:stridePoints] {
		units |= at
	}
	t.strides[n].any = units
}
