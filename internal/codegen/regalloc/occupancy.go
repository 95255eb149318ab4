package regalloc

import (
	"iter"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// occupancy records which units are taken when, for each half of a register set.
type occupancy struct {
	// tracked holds the units of the banks that the function has values in.
	tracked mir.RegSet
	// fixed is what instructions demand or clobber; busy adds assigned intervals.
	fixed, busy [2]timeline

	// tenants lists for each chunk of 64 points the intervals that are assigned there, and some that were.
	// It is kept only from the first eviction on.
	indexing bool
	heads    []int32
	tenants  []tenant
}

type tenant struct {
	points         uint64
	interval, next int32
	lease          uint8
}

// chunks yields each chunk that [from, to) touches, and its points there.
func chunks(from, to point) func(func(int, uint64) bool) {
	return func(yield func(int, uint64) bool) {
		for from < to {
			end := min(to, from|63+1)
			if !yield(int(from>>6), ^uint64(0)>>(uint(64-(end-from))&63)<<(uint(from)&63)) {
				return
			}
			from = end
		}
	}
}

func (a *Allocator) resetOccupancy() {
	a.tracked = mir.RegSet{}
	last := mir.Class(0)
	for v := range int32(len(a.values)) {
		if id := a.classOf(v); id != last {
			last = id
			c := &a.classes[id]
			a.tracked[c.base>>6] |= c.units | a.classes[c.Unit].units
		}
	}
	points := len(a.steps) * pointsPerStep
	for half, units := range a.tracked {
		if units == 0 {
			a.fixed[half].reset(0)
		} else {
			a.fixed[half].reset(points)
		}
	}
	a.heads, a.indexing = reuse.Resized(a.heads, points/64+1), false
	a.f.Written = mir.RegSet{}
}

func (a *Allocator) reserve(r mir.Reg, width int, from, to point) {
	if half := r >> 6 & 1; a.tracked[half] != 0 {
		a.fixed[half].take((1<<width-1)<<(r&63), from, to)
	}
}

func (a *Allocator) clobber(regs mir.RegSet, at point) {
	a.f.Written = a.f.Written.Union(regs)
	for half, units := range regs {
		if a.tracked[half] != 0 {
			a.fixed[half].take(units, at, at+1)
		}
	}
}

// available returns those of the registers starts that are free for all of iv.
func (a *Allocator) available(halves *[2]timeline, iv *interval, starts uint64) uint64 {
	c := a.classOfInterval(iv)
	for _, s := range a.segmentsIn(iv.segments) {
		const stretch = 64 * stridePoints // a long interval mostly finds every register taken early on
		for from := s.from; from < s.to; from += stretch {
			if starts &^= c.touching(halves[c.base>>6].taken(from, min(from+stretch, s.to))); starts == 0 {
				return 0
			}
		}
	}
	return starts
}

// busyAt returns the units that are taken at a point.
func (a *Allocator) busyAt(at point) (units mir.RegSet) {
	for half := range units {
		if a.tracked[half] != 0 {
			units[half] = a.busy[half].taken(at, at+1)
		}
	}
	return units
}

func (a *Allocator) occupy(id int32, r mir.Reg) {
	iv := &a.intervals[id]
	units := a.classOfInterval(iv).cover(r)
	iv.reg, a.webs[iv.web].reg = r, r
	a.opened[r>>6] |= units
	for _, s := range a.segmentsIn(iv.segments) {
		a.busy[r>>6].take(units, s.from, s.to)
	}
	if a.indexing {
		a.index(id)
	}
}

func (a *Allocator) vacate(iv *interval) {
	half, units := iv.reg>>6, a.classOfInterval(iv).cover(iv.reg)
	for _, s := range a.segmentsIn(iv.segments) {
		a.busy[half].release(units, s.from, s.to, &a.fixed[half])
	}
	iv.reg = mir.NoReg
	iv.lease++
}

// lend frees, or takes back, the registers that are reserved for iv's own
// fixed uses: a value that lives on may well be in that register already.
func (a *Allocator) lend(iv *interval, lent bool) {
	c := a.classOfInterval(iv)
	fixed, busy := &a.fixed[c.base>>6], &a.busy[c.base>>6]
	uses := a.usesIn(iv.uses)
	for n := range uses {
		u := &uses[n]
		if u.kind != readMove || u.fixed < 0 {
			continue
		}
		// A call clobbers the register anyway.
		at, units := u.at+1, c.cover(mir.Reg(u.fixed))
		if fixed.points[at+1]&units != 0 || redefinedAt(uses[n:], at) {
			continue
		}
		if lent {
			fixed.releaseAt(units, at)
			busy.releaseAt(units, at)
		} else {
			fixed.take(units, at, at+1)
			busy.take(units, at, at+1)
		}
	}
}

func redefinedAt(uses []use, at point) bool {
	for n := 0; n < len(uses) && uses[n].at <= at; n++ {
		if uses[n].at == at && uses[n].kind.writes() {
			return true
		}
	}
	return false
}

func (a *Allocator) startIndexing() {
	a.indexing = true
	a.tenants = append(a.tenants[:0], tenant{})
	clear(a.heads)
	for id := range a.intervals {
		if iv := &a.intervals[id]; iv.reg != mir.NoReg && iv.stage != exit {
			a.index(int32(id))
		}
	}
}

func (a *Allocator) index(id int32) {
	iv := &a.intervals[id]
	for _, s := range a.segmentsIn(iv.segments) {
		for chunk, points := range chunks(s.from, s.to) {
			if head := a.heads[chunk]; head != 0 && a.tenants[head].interval == id && a.tenants[head].lease == iv.lease {
				a.tenants[head].points |= points
				continue
			}
			a.tenants = append(reuse.Room(a.tenants, 1), tenant{points, id, a.heads[chunk], iv.lease})
			a.heads[chunk] = int32(len(a.tenants) - 1)
		}
	}
}

// rivalsOf yields the intervals that hold any of the units during iv. A long interval has hundreds, and the first
// few mostly show that it can have no register.
func (a *Allocator) rivalsOf(iv *interval, base mir.Reg, units uint64) iter.Seq[int32] {
	return func(yield func(int32) bool) { a.visitRivals(iv, base, units, yield) }
}

func (a *Allocator) visitRivals(iv *interval, base mir.Reg, units uint64, visit func(int32) bool) {
	if !a.indexing {
		a.startIndexing()
	}
	a.stamp++
	a.effort -= int(iv.size)
	for _, s := range a.segmentsIn(iv.segments) {
		for chunk, points := range chunks(s.from, s.to) {
			for link := &a.heads[chunk]; *link != 0; {
				t := &a.tenants[*link]
				other := &a.intervals[t.interval]
				if t.lease != other.lease {
					*link = t.next
					continue
				}
				if link = &t.next; other.seen != a.stamp && t.points&points != 0 && other.reg&^63 == base {
					other.seen = a.stamp
					if a.classOfInterval(other).cover(other.reg)&units != 0 && !visit(t.interval) {
						return
					}
				}
			}
		}
	}
}
