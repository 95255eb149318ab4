package regalloc

import (
	"fmt"
	"math"
	"math/bits"

	"rivet/internal/codegen/mir"
)

const (
	// saveCost is the price of a callee-saved register's first use. A save and
	// a restore cost 2, but frequencies are guesses and other intervals will
	// share the register.
	saveCost = 1.0
	// maxEvictions is how often an interval may be evicted and still evict others.
	maxEvictions = 3
	// effortPerPoint is how often eviction and splitting may visit a point on average. Where thousands of
	// values are live at once, they would otherwise take time in the square of the function's size.
	effortPerPoint = 256
)

type assigner struct {
	intervals []interval
	// waiting intervals look for a register. Deferred ones found none, and are
	// split when all else is placed and the true interference is known.
	waiting, deferred queue
	locals            []int32
	// opened holds the units that have been assigned at all.
	opened mir.RegSet
	// spared holds the registers of arguments, if the entry block may lead to an early return. While they keep their values,
	// the copies to saved registers can wait for the frame.
	spared mir.RegSet
	// forgone is what has been paid to avoid the next callee-saved register.
	forgone float32
	// effort is how many more points may be visited. Without it, a long interval takes a free register or none.
	effort int
	rivals []int32
	stamp  int32
}

// queue is a heap of intervals, each in the low half of a word under its priority.
type queue []uint64

func (q *queue) push(priority uint32, id int32) {
	key := uint64(priority)<<32 | uint64(^uint32(id))
	*q = append(*q, key)
	h, n := *q, len(*q)-1
	for ; n > 0 && h[(n-1)/2] < key; n = (n - 1) / 2 {
		h[n] = h[(n-1)/2]
	}
	h[n] = key
}

func (q *queue) pop() int32 {
	h := *q
	top, key := h[0], h[len(h)-1]
	h = h[:len(h)-1]
	*q = h
	n := 0
	for child := 1; child < len(h); child = 2*n + 1 {
		if child+1 < len(h) && h[child+1] > h[child] {
			child++
		}
		if h[child] < key {
			break
		}
		h[n], n = h[child], child
	}
	if len(h) > 0 {
		h[n] = key
	}
	return int32(^uint32(top))
}

// enqueue orders intervals: wide ones first, as they fit into few gaps, then
// those that want a certain register, then the long ones.
func (a *Allocator) enqueue(id int32) {
	iv := &a.intervals[id]
	priority := uint32(a.classOfInterval(iv).width)<<27 | uint32(min(iv.size, 1<<26-1))
	if iv.hinted {
		priority |= 1 << 26
	}
	a.waiting.push(priority, id)
}

func (a *Allocator) postpone(id int32) {
	a.deferred.push(math.Float32bits(a.intervals[id].weight), id)
}

func (a *Allocator) assignAll() error {
	a.waiting, a.deferred, a.locals = a.waiting[:0], a.deferred[:0], a.locals[:0]
	a.opened, a.forgone, a.stamp = a.f.Written, 0, 0
	a.effort = effortPerPoint * pointsPerStep * len(a.steps)
	for id := range int32(len(a.intervals)) {
		iv := &a.intervals[id]
		if iv.stage != whole {
			continue
		}
		// Within a block, first come first served colours best, and needs no heap.
		if w := &a.webs[iv.web]; !iv.hinted && a.classes[w.class].width == 1 && w.to <= a.blockAt(w.from).to && !a.hasCall(w.from, w.to) {
			a.locals = append(a.locals, id)
		} else {
			a.enqueue(id)
		}
	}
	for locals := a.locals; ; {
		var id int32
		splitting := false
		switch {
		case len(a.waiting) > 0:
			id = a.waiting.pop()
		case len(locals) > 0:
			id, locals = locals[0], locals[1:]
		case len(a.deferred) > 0:
			id, splitting = a.deferred.pop(), true
		default:
			return nil
		}
		if err := a.place(id, splitting); err != nil {
			return err
		}
	}
}

// place takes one interval a step nearer to its final place.
func (a *Allocator) place(id int32, splitting bool) error {
	if a.intervals[id].hinted {
		a.lend(&a.intervals[id], true)
		defer func() { a.lend(&a.intervals[id], false) }()
	}
	switch stage := a.intervals[id].stage; {
	case stage != rest && a.tryFree(id):
	case a.isTooMuchWork(&a.intervals[id]):
		a.giveUp(id)
	case splitting && stage != rest && a.tryDisplace(id):
	case splitting:
		a.split(id)
	case a.tryEvict(id):
	case stage == minimal || stage == temporary:
		iv := &a.intervals[id]
		return a.refuse(a.steps[stepOf(a.segments[iv.segments.first].from)].inst,
			fmt.Sprintf("it needs more registers of class %s than it leaves free", a.classOfInterval(iv).Name))
	default:
		a.postpone(id)
	}
	return nil
}

func (a *Allocator) isTooMuchWork(iv *interval) bool { return a.effort < 0 && iv.size > longInterval }

// unopened returns the first units of the registers of c that would need a save and a restore.
func (a *Allocator) unopened(c *class) uint64 {
	if a.FreeSaves && c.base == 0 && uint32(c.starts) != 0 {
		return 0
	}
	half := c.base >> 6
	return c.touching(a.f.Machine.CalleeSaved[half] &^ a.opened[half])
}

func (a *Allocator) tryFree(id int32) bool {
	iv := &a.intervals[id]
	c := a.classOfInterval(iv)
	free := a.available(&a.busy, iv, iv.allowed)
	if free == 0 {
		return false
	}
	if cheap := free &^ a.unopened(c); cheap != 0 {
		free = cheap
	} else if iv.weight < tinyWeight && a.avoidSave(id) {
		return true
	} else {
		a.forgone = 0
	}
	a.occupy(id, a.choose(&a.intervals[id], free))
	return true
}

// choose picks the one of the free registers that saves the most moves, else
// the first in the target's order.
func (a *Allocator) choose(iv *interval, free uint64) mir.Reg {
	w := &a.webs[iv.web]
	c := &a.classes[w.class]
	if free&(free-1) == 0 {
		return c.base + mir.Reg(bits.TrailingZeros64(free))
	}
	var hints [8]struct {
		reg  mir.Reg
		gain float32
	}
	count := 0
	hint := func(r mir.Reg, gain float32) {
		if r&^63 != c.base || free>>(r&63)&1 == 0 {
			return
		}
		n := 0
		for n < count && hints[n].reg != r {
			n++
		}
		if n < len(hints) {
			count = max(count, n+1)
			hints[n].reg = r
			hints[n].gain += gain
		}
	}
	hint(w.reg, iv.cost/4)
	for n := iv.uses.first; n < iv.uses.end; n++ {
		u := &a.uses[n]
		if u.fixed >= 0 {
			hint(mir.Reg(u.fixed), u.freq)
		} else if u.partner >= 0 && a.values[u.partner].web >= 0 {
			if r := a.webs[a.values[u.partner].web].reg; r == mir.NoReg {
				continue
			} else if u.offset != weakHint {
				hint(r+mir.Reg(u.offset), u.freq)
			} else if isPreferred(c, r) {
				hint(r, sizeFreq/4)
			}
		}
	}
	if count > 0 {
		best := hints[0]
		for _, h := range hints[1:count] {
			if h.gain > best.gain {
				best = h
			}
		}
		return best.reg
	}
	if spared := a.spared[c.base>>6]; spared != 0 && w.to <= a.blocks[0].to {
		if r := firstOf(c, free&^spared); isPreferred(c, r) {
			return r
		}
	}
	return firstOf(c, free)
}

// isPreferred reports whether r comes early enough in the order that sharing
// it with an operand is worth more than taking the first free register.
func isPreferred(c *class, r mir.Reg) bool {
	for _, early := range c.Order[:min(len(c.Order), 6)] {
		if early == r {
			return true
		}
	}
	return false
}

func firstOf(c *class, starts uint64) mir.Reg {
	for _, r := range c.Order {
		if starts>>(r&63)&1 != 0 {
			return r
		}
	}
	return mir.NoReg
}

// tryEvict takes the register whose holders are all lighter than the interval,
// and together the lightest.
func (a *Allocator) tryEvict(id int32) bool {
	iv := &a.intervals[id]
	if iv.evictions >= maxEvictions && iv.weight < neededWeight {
		return false
	}
	c := a.classOfInterval(iv)
	candidates := a.available(&a.fixed, iv, iv.allowed)
	if candidates == 0 {
		return false
	}
	units := candidates
	if c.width > 1 {
		units = c.units
	}
	var price [64]float32
	a.rivals = a.rivals[:0]
	for n := range a.rivalsOf(iv, c.base, units) {
		a.rivals = append(a.rivals, n)
		other := &a.intervals[n]
		hit := c.touching(a.classOfInterval(other).cover(other.reg))
		if other.weight >= iv.weight {
			if candidates &^= hit; candidates == 0 {
				return false
			}
			continue
		}
		for hit &= candidates; hit != 0; hit &= hit - 1 {
			price[bits.TrailingZeros64(hit)] += other.weight
		}
	}
	best := firstOf(c, candidates)
	for _, r := range c.Order {
		if candidates>>(r&63)&1 != 0 && price[r&63] < price[best&63] {
			best = r
		}
	}
	for _, n := range a.rivals {
		if other := &a.intervals[n]; a.classOfInterval(other).cover(other.reg)&c.cover(best) != 0 {
			a.vacate(other)
			other.evictions = min(other.evictions+1, maxEvictions)
			a.enqueue(n)
		}
	}
	a.occupy(id, best)
	return true
}
