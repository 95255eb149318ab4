package regalloc

import (
	"math/bits"
	"slices"

	"rivet/internal/codegen/mir"
)

// An interval that is dense elsewhere cannot be evicted by the values of a loop
// that it merely passes through. It can step aside for that loop instead, at the
// price of a store before and a load after.

// widestHole bounds the blocks that an interval steps aside for.
const widestHole = 100

// holeFor returns the blocks of iv and of the loop round its busiest use, and
// how often control enters or leaves them.
func (a *Allocator) holeFor(iv *interval) (hole span, crossings float32) {
	segments := a.segmentsIn(iv.segments)
	busiest := slices.MaxFunc(a.usesIn(iv.uses), func(x, y use) int {
		if x.freq > y.freq {
			return 1
		}
		return -1
	})
	hole = a.blockAt(busiest.at).loop
	hole.first = min(hole.first, a.steps[stepOf(segments[0].from)].block)
	hole.end = max(hole.end, a.steps[stepOf(segments[len(segments)-1].to-1)].block+1)
	if hole.len() > widestHole {
		return hole, maxFreq
	}
	for n := hole.first; n < hole.end; n++ {
		b := &a.blocks[n]
		for _, k := range a.predsOf(b) {
			if e := &a.edges[k]; e.from < hole.first || e.from >= hole.end {
				crossings += e.freq
			}
		}
		for _, e := range a.edges[b.succs.first:b.succs.end] {
			if e.to < hole.first || e.to >= hole.end {
				crossings += e.freq
			}
		}
	}
	return hole, crossings
}

// isUsedIn reports whether iv has a use in [from, to).
func (a *Allocator) isUsedIn(iv *interval, from, to point) bool {
	uses := a.usesIn(iv.uses)
	n, _ := slices.BinarySearchFunc(uses, from, func(u use, at point) int { return int(u.at - at) })
	return n < len(uses) && uses[n].at < to
}

// tryDisplace gives the interval a register whose one holder has no use for it nearby.
func (a *Allocator) tryDisplace(id int32) bool {
	iv := &a.intervals[id]
	c := a.classOfInterval(iv)
	if c.width > 1 || iv.uses.len() == 0 || iv.evictions >= maxEvictions {
		return false
	}
	hole, crossings := a.holeFor(iv)
	if iv.cost <= crossings {
		return false
	}
	from, to := a.blocks[hole.first].from, a.blocks[hole.end-1].to
	candidates := a.available(&a.fixed, iv, iv.allowed)
	var holders [64]int32
	var held uint64
	for n := range a.rivalsOf(iv, c.base, candidates) {
		other := &a.intervals[n]
		units := a.classOfInterval(other).cover(other.reg)
		if candidates &^= held & units; bits.OnesCount64(units) > 1 || a.isUsedIn(other, from, to) {
			candidates &^= units
		}
		if candidates == 0 {
			return false
		}
		held |= units
		holders[other.reg&63] = n
	}
	// The best to step aside needs no store, or has few uses for what is left of it to lose.
	best, least := int32(-1), float32(0)
	for candidates &= held; candidates != 0; candidates &= candidates - 1 {
		n := holders[bits.TrailingZeros64(candidates)]
		price := a.intervals[n].weight
		if w := &a.webs[a.intervals[n].web]; w.spilled || w.remat != mir.NoInst {
			price /= 16
		}
		if best < 0 || price < least {
			best, least = n, price
		}
	}
	if best < 0 {
		return false
	}
	holder := a.intervals[best]
	a.vacate(&a.intervals[best])
	a.regions = append(a.regions[:0], region{from, to, 0})
	inside := a.carve(best, a.regions, 1)
	a.giveUp(inside)
	if outside := &a.intervals[inside+1]; outside.stage != replaced {
		outside.stage, outside.depth = holder.stage, holder.depth
		a.occupy(inside+1, holder.reg)
	}
	a.occupy(id, holder.reg)
	return true
}
