package regalloc

import (
	"math/bits"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// stage says what may still be done with an interval.
type stage uint8

const (
	// whole is a web or a region of one. It may evict, and be split.
	whole stage = iota
	// rest is what a split left over. It gets a register only by another split.
	rest
	// run is a stretch of one block, cut out when splitting gave up.
	run
	// minimal covers one definition, and must have a register.
	minimal
	// temporary holds a copy for one step of a web that is in memory there.
	temporary
	// exit holds a terminator's fixed definition until the block ends.
	exit
	// inMemory is in its web's slot, or nowhere if the web can be recomputed.
	inMemory
	// replaced has been split into others.
	replaced
)

// interval is a part of a web that is in one place throughout.
type interval struct {
	web            int32
	segments, uses span
	reg            mir.Reg
	// allowed holds the first units of the registers that all its uses accept.
	allowed uint64
	// cost is what it would cost to keep it in memory; weight is that per step.
	cost, weight float32
	size         int32
	seen         int32
	stage        stage
	depth        uint8 // how many splits made it
	evictions    uint8
	hinted       bool  // it has a fixed use
	lease        uint8 // counts the registers that it has lost
}

const (
	// moveWorth is the part of a load or store that a register saves where a
	// move is due anyway: nothing in instructions, unless a hint is taken.
	moveWorth = 0.4
	// sizeBias keeps the shortest intervals from outweighing everything.
	sizeBias = 8 * pointsPerStep
	// tinyWeight belongs to an interval that spilling would not shorten.
	tinyWeight = 1e30
	// neededWeight and more belong to intervals that cannot be spilled.
	neededWeight = 1e32
)

func (a *Allocator) classOfInterval(iv *interval) *class { return &a.classes[a.webs[iv.web].class] }

// worth returns what a register saves at one use of w.
func (w *web) worth(u *use) float32 {
	switch {
	case u.kind == writeRemat:
		return 0
	case u.kind.writes() && u.kind.needsRegister():
		return u.freq
	case u.kind.needsRegister():
		return u.freq * w.loadCost
	case u.kind.writes():
		return u.freq * moveWorth
	}
	return u.freq * max(w.loadCost-1+moveWorth, 0)
}

func (a *Allocator) newInterval(web int32, segments, uses span, depth uint8) int32 {
	w := &a.webs[web]
	a.intervals = append(a.intervals, interval{})
	iv := &a.intervals[len(a.intervals)-1]
	iv.web, iv.segments, iv.uses, iv.reg, iv.depth, iv.allowed = web, segments, uses, mir.NoReg, depth, a.classes[w.class].starts
	for _, s := range a.segmentsIn(segments) {
		iv.size += s.to - s.from
	}
	needed := 0
	for n := uses.first; n < uses.end; n++ {
		u := &a.uses[n]
		iv.cost += w.worth(u)
		iv.hinted = iv.hinted || u.fixed >= 0
		if u.class != 0 {
			iv.allowed &= a.classes[u.class].starts
		}
		if u.kind.needsRegister() || u.kind == writeRemat {
			needed++
		}
	}
	iv.weight = iv.cost / float32(iv.size+sizeBias)
	if w.remat != mir.NoInst {
		iv.weight /= 2
	}
	if iv.size <= pointsPerStep+1 && needed > 1 {
		iv.weight = tinyWeight
	}
	return int32(len(a.intervals) - 1)
}

// require makes an interval unspillable. Among those, the wide and the choosy
// evict the others, which have more places to go.
func (a *Allocator) require(id int32, s stage) {
	iv := &a.intervals[id]
	iv.stage = s
	rank := 64*a.classOfInterval(iv).width + 64 - bits.OnesCount64(iv.allowed)
	iv.weight = neededWeight * float32(4*rank+int(iv.size))
}

// region is a stretch of points that goes to one of the pieces of a split.
type region struct {
	from, to point
	piece    int32
}

// carve replaces an interval by pieces: numbers 0 to n-1 get what lies in
// their regions, which are in order, and piece n gets the rest. It returns the
// interval of piece 0; the others follow it. Any may be empty.
func (a *Allocator) carve(id int32, regions []region, n int32) int32 {
	iv := a.intervals[id]
	a.intervals[id].stage = replaced
	a.webs[iv.web].split = true

	cuts, owners, k := a.cuts[:0], a.cutOwners[:0], 0
	for _, s := range a.segmentsIn(iv.segments) {
		for s.from < s.to {
			for k < len(regions) && regions[k].to <= s.from {
				k++
			}
			to, piece := s.to, n
			if k < len(regions) && regions[k].from <= s.from {
				to, piece = min(to, regions[k].to), regions[k].piece
			} else if k < len(regions) {
				to = min(to, regions[k].from)
			}
			cuts, owners = append(cuts, segment{s.from, to, s.defined}), append(owners, piece)
			s.from, s.defined = to, false
		}
	}
	a.cuts, a.cutOwners = cuts, owners
	a.segments, a.pieceSegments = distribute(a.segments, cuts, owners, reuse.Zeroed(a.pieceSegments, int(n+1)))

	owners, k = owners[:0], 0
	for _, u := range a.usesIn(iv.uses) {
		for k < len(regions) && regions[k].to <= u.at {
			k++
		}
		if k < len(regions) && regions[k].from <= u.at {
			owners = append(owners, regions[k].piece)
		} else {
			owners = append(owners, n)
		}
	}
	a.cutOwners = owners
	a.uses, a.pieceUses = distribute(a.uses, a.usesIn(iv.uses), owners, reuse.Zeroed(a.pieceUses, int(n+1)))

	first := int32(len(a.intervals))
	for piece := range n + 1 {
		if id := a.newInterval(iv.web, a.pieceSegments[piece], a.pieceUses[piece], iv.depth+1); a.intervals[id].size == 0 {
			a.intervals[id].stage = replaced
		}
	}
	return first
}

// distribute appends items to pool, grouped by owner, and fills in each owner's span.
func distribute[T any](pool, items []T, owners []int32, spans []span) ([]T, []span) {
	for _, o := range owners {
		spans[o].end++
	}
	total := int32(len(pool))
	for n := range spans {
		spans[n], total = span{total, total}, total+spans[n].end
	}
	pool = append(pool, items...)
	for n, o := range owners {
		pool[spans[o].end] = items[n]
		spans[o].end++
	}
	return pool, spans
}

// splitExits leaves each fixed definition by a terminator where it is until
// the block ends, since nothing can move it sooner.
func (a *Allocator) splitExits(id int32) {
	regions := a.regions[:0]
	for _, u := range a.usesIn(a.intervals[id].uses) {
		if u.kind == writeExit {
			regions = append(regions, region{u.at, u.at + 1, int32(len(regions))})
		}
	}
	a.regions = regions
	first := a.carve(id, regions, int32(len(regions)))
	for n := range regions {
		iv := &a.intervals[int(first)+n]
		if iv.stage != replaced {
			iv.stage, iv.reg = exit, mir.Reg(a.uses[iv.uses.first].fixed)
			a.webs[iv.web].reg = iv.reg
		}
	}
}
