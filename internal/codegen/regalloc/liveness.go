package regalloc

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// segment is a stretch [from, to) of points. One value flows through it: a
// definition starts a new segment even where the last one has just ended.
type segment struct {
	from, to point
	defined  bool // it starts with a definition
}

type liveness struct {
	values    []value
	uses      []use
	segments  []segment
	phiInputs []phiInput
	setjmps   []point

	found   []use
	owners  []int32
	useKeys []uint64
	marks   []blockMark
	touched []uint64
}

// blockMark is scratch space for one block. Stamps hold a value's index plus one.
type blockMark struct {
	liveIn, liveOut, defines int32

	phi  mir.Inst
	edge int32
	// exit is the node or part that holds the web at hand at the block's end, if stamp is current.
	stamp, exit int32
}

func (a *Allocator) segmentsIn(s span) []segment { return a.segments[s.first:s.end] }

// buildSegments finds where each value is live by walking back from its uses,
// which costs no more than the size of the answer.
func (a *Allocator) buildSegments() {
	a.segments = emptied(a.segments, 2*len(a.values))
	a.touched = reuse.Zeroed(a.touched, len(a.blocks)/64+1)
	for n := range a.values {
		v := &a.values[n]
		uses := a.usesIn(v.uses)
		first := int32(len(a.segments))
		v.segments.first = first
		if len(uses) > 0 {
			if b := a.blockAt(uses[0].at); uses[0].kind.writes() && uses[len(uses)-1].at < b.to {
				a.scanBlock(b, uses, false, false, first)
			} else {
				a.scanGlobal(int32(n)+1, uses, first)
			}
		}
		v.segments.end = int32(len(a.segments))
		for _, s := range a.segmentsIn(v.segments) {
			if len(a.setjmps) > 0 {
				k, _ := slices.BinarySearch(a.setjmps, s.from+1)
				v.pinned = v.pinned || k < len(a.setjmps) && a.setjmps[k] < s.to
			}
		}
	}
}

func (a *Allocator) scanGlobal(stamp int32, uses []use, first int32) {
	low, high := a.markLive(stamp, uses)
	for w := low >> 6; w <= high>>6; w++ {
		for word := a.touched[w]; word != 0; {
			bit := bits.TrailingZeros64(word)
			n, used := w<<6|int32(bit), int32(len(a.blocks))
			if len(uses) > 0 {
				used = a.steps[stepOf(uses[0].at)].block
			}
			if n < used {
				// Up to the next use it only passes through, so a run of blocks is one segment.
				run := min(int32(bits.TrailingZeros64(^(word >> bit))), used-n)
				a.continueSegment(a.blocks[n].from, first).to = a.blocks[n+run-1].to
				word &= ^uint64(0) << (bit + int(run))
				continue
			}
			b, count := &a.blocks[n], 1
			for count < len(uses) && uses[count].at < b.to {
				count++
			}
			a.scanBlock(b, uses[:count], a.marks[n].liveIn == stamp, a.marks[n].liveOut == stamp, first)
			uses, word = uses[count:], word&(word-1)
		}
		a.touched[w] = 0
	}
}

// markLive marks the blocks that a value is used in or lives through, and returns the first and the last.
func (a *Allocator) markLive(stamp int32, uses []use) (low, high int32) {
	marks, touched, blocks, preds, work := a.marks, a.touched, a.blocks, a.predBlocks, a.work[:0]
	for n := range uses {
		b := a.steps[stepOf(uses[n].at)].block
		touched[b>>6] |= 1 << (b & 63)
		if m := &marks[b]; uses[n].kind.writes() {
			m.defines = stamp
		} else if m.defines != stamp && m.liveIn != stamp {
			m.liveIn = stamp
			work = append(work, b)
		}
	}
	low, high = a.steps[stepOf(uses[0].at)].block, a.steps[stepOf(uses[len(uses)-1].at)].block
	for n := 0; n < len(work); n++ {
		for k := blocks[work[n]].preds; k.first < k.end; k.first++ {
			pred := preds[k.first]
			m := &marks[pred]
			if m.liveOut = stamp; m.defines != stamp && m.liveIn != stamp {
				m.liveIn = stamp
				touched[pred>>6] |= 1 << (pred & 63)
				low, high, work = min(low, pred), max(high, pred), append(work, pred)
			}
		}
	}
	a.work = work
	return low, high
}

// continueSegment returns the segment in which a value enters a block at a point. Those of the value start at index first.
func (a *Allocator) continueSegment(at point, first int32) *segment {
	if last := len(a.segments) - 1; last < int(first) || a.segments[last].to != at {
		a.segments = append(a.segments, segment{from: at, to: at})
	}
	return &a.segments[len(a.segments)-1]
}

// scanBlock appends the segments of a value in b to those from index first on.
func (a *Allocator) scanBlock(b *block, uses []use, liveIn, liveOut bool, first int32) {
	if liveIn {
		a.continueSegment(b.from, first)
	}
	last := len(a.segments) - 1
	for n := range uses {
		u := &uses[n]
		switch {
		case u.kind == readLate:
			a.segments[last].to = nextIdle(u.at)
		case !u.kind.writes():
			a.segments[last].to = max(a.segments[last].to, u.at+1)
		case u.kind == writePhi && n > 0:
			// Another input of the same phi.
		case !u.kind.needsRegister() && isDead(uses[n:], liveOut):
			// No segment, so nothing moves the value anywhere.
		default:
			_, to := u.extent()
			a.segments = append(a.segments, segment{u.at, to, true})
			last++
		}
	}
	if liveOut {
		a.segments[last].to = b.to
	}
}

// isDead reports whether nothing reads the definition that uses starts with.
func isDead(uses []use, liveOut bool) bool {
	for _, u := range uses[1:] {
		if u.kind != writePhi {
			return u.kind.writes()
		}
	}
	return !liveOut
}
