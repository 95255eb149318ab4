package regalloc

import (
	"math/bits"

	"rivet/internal/mir"
)

// occupancy records which units are taken at which points: for each chunk of
// 64 points, a word for each unit. Most intervals lie in one or two chunks.
type occupancy struct {
	stride int
	// tracked holds the units of the banks that the function has values in.
	tracked mir.RegSet
	// fixed is what instructions demand or clobber; busy adds assigned intervals.
	fixed, busy []uint64

	// tenants lists for each chunk the intervals that were ever assigned there.
	// It is kept only from the first eviction on.
	indexing bool
	heads    []int32
	tenants  []tenant
}

type tenant struct {
	points         uint64
	interval, next int32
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
	a.stride = bits.Len64(a.tracked[0])
	if a.tracked[1] != 0 {
		a.stride = 64 + bits.Len64(a.tracked[1])
	}
	n := len(a.steps)*pointsPerStep/64 + 1
	a.fixed = zeroed(a.fixed, n*a.stride)
	a.busy = resized(a.busy, n*a.stride)
	a.heads, a.indexing = resized(a.heads, n), false
	a.f.Written = mir.RegSet{}
}

func (a *Allocator) reserve(r mir.Reg, width int, from, to point) {
	for unit := r; unit < r+mir.Reg(width); unit++ {
		if a.tracked.Has(unit) {
			for chunk, points := range chunks(from, to) {
				a.fixed[chunk*a.stride+int(unit)] |= points
			}
		}
	}
}

func (a *Allocator) clobber(regs mir.RegSet, at point) {
	a.f.Written = a.f.Written.Union(regs)
	row, bit := a.fixed[int(at>>6)*a.stride:], uint64(1)<<(at&63)
	for unit := range regs.Intersect(a.tracked).All() {
		row[unit] |= bit
	}
}

// taken returns those of the units, counted from base, that table has somewhere in [from, to).
func (o *occupancy) taken(table []uint64, base mir.Reg, units uint64, from, to point) uint64 {
	free := units
	for chunk, points := range chunks(from, to) {
		row := table[chunk*o.stride+int(base):]
		for left := free; left != 0; left &= left - 1 {
			unit := bits.TrailingZeros64(left)
			hit := row[unit] & points
			free &^= (hit | -hit) >> 63 << (unit & 63)
		}
		if free == 0 {
			break
		}
	}
	return units &^ free
}

// available returns those of the registers starts that table leaves free for all of iv.
func (a *Allocator) available(table []uint64, iv *interval, starts uint64) uint64 {
	c := a.classOfInterval(iv)
	units := starts
	if c.width > 1 {
		units = c.units
	}
	free := units
	for _, s := range a.segmentsIn(iv.segments) {
		if free &^= a.taken(table, c.base, free, s.from, s.to); free == 0 {
			return 0
		}
	}
	return starts &^ c.touching(units&^free)
}

// busyAt returns the units that are taken at a point.
func (a *Allocator) busyAt(at point) mir.RegSet {
	return mir.RegSet{a.taken(a.busy, 0, a.tracked[0], at, at+1), a.takenHigh(at)}
}

func (a *Allocator) takenHigh(at point) uint64 {
	if a.tracked[1] == 0 {
		return 0
	}
	return a.taken(a.busy, 64, a.tracked[1], at, at+1)
}

func (a *Allocator) occupy(id int32, r mir.Reg) {
	iv := &a.intervals[id]
	c := a.classOfInterval(iv)
	iv.reg, a.webs[iv.web].reg = r, r
	a.opened[c.base>>6] |= c.cover(r)
	for _, s := range a.segmentsIn(iv.segments) {
		for chunk, points := range chunks(s.from, s.to) {
			for k := range c.width {
				a.busy[chunk*a.stride+int(r)+k] |= points
			}
		}
	}
	if a.indexing {
		a.index(id)
	}
}

func (a *Allocator) vacate(iv *interval) {
	width := a.classOfInterval(iv).width
	for _, s := range a.segmentsIn(iv.segments) {
		for chunk, points := range chunks(s.from, s.to) {
			for k := range width {
				n := chunk*a.stride + int(iv.reg) + k
				a.busy[n] = a.busy[n]&^points | a.fixed[n]
			}
		}
	}
	iv.reg = mir.NoReg
}

// lend frees, or takes back, the registers that are reserved for iv's own
// fixed uses: a value that lives on may well be in that register already.
func (a *Allocator) lend(iv *interval, lent bool) {
	width := a.classOfInterval(iv).width
	uses := a.usesIn(iv.uses)
	for n, u := range uses {
		at := u.at + 1
		if u.kind != readMove || u.fixed < 0 || !a.tracked.Has(mir.Reg(u.fixed)) || redefinedAt(uses[n:], at) {
			continue
		}
		for k := range width {
			n, bit := int(at>>6)*a.stride+int(u.fixed)+k, uint64(1)<<(at&63)
			if lent {
				a.fixed[n] &^= bit
				a.busy[n] &^= bit
			} else {
				a.fixed[n] |= bit
				a.busy[n] |= bit
			}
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
	if iv.indexed {
		return
	}
	iv.indexed = true
	for _, s := range a.segmentsIn(iv.segments) {
		for chunk, points := range chunks(s.from, s.to) {
			if head := a.heads[chunk]; head != 0 && a.tenants[head].interval == id {
				a.tenants[head].points |= points
				continue
			}
			a.tenants = append(a.tenants, tenant{points, id, a.heads[chunk]})
			a.heads[chunk] = int32(len(a.tenants) - 1)
		}
	}
}

// rivalsOf lists the intervals that hold any of the units during iv.
func (a *Allocator) rivalsOf(iv *interval, base mir.Reg, units uint64) []int32 {
	if !a.indexing {
		a.startIndexing()
	}
	a.stamp++
	rivals := a.rivals[:0]
	for _, s := range a.segmentsIn(iv.segments) {
		for chunk, points := range chunks(s.from, s.to) {
			for n := a.heads[chunk]; n != 0; n = a.tenants[n].next {
				t := &a.tenants[n]
				if t.points&points == 0 {
					continue
				}
				other := &a.intervals[t.interval]
				if other.reg&^63 == base && other.seen != a.stamp {
					other.seen = a.stamp
					if a.classOfInterval(other).cover(other.reg)&units != 0 {
						rivals = append(rivals, t.interval)
					}
				}
			}
		}
	}
	a.rivals = rivals
	return rivals
}
