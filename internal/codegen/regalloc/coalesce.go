package regalloc

import (
	"math"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// web is a set of values that are never live together and share a spill slot.
type web struct {
	class mir.Class
	// remat is the instruction that stands in for its slot, if any.
	remat    mir.Inst
	loadCost float32
	// defFreq is the cost of storing it after every definition.
	defFreq  float32
	from, to point
	pinned   bool
	split    bool
	spilled  bool    // some part of it is in memory
	reg      mir.Reg // where one of its intervals was last put
	slot     mir.Slot
	parts    span
}

// affinity is a move between two values that merging them would remove.
type affinity struct {
	x, y int32
	freq float32
}

// treeNode links a segment into a treap of its set's segments, so that a small
// set is tested against a huge one, and joins it, in logarithmic time.
type treeNode struct{ left, right int32 }

type member struct {
	root  int32 // of the treap, or -1
	count int32 // of segments in the set; 0 until the treap is built
	next  int32 // in a ring of the set's values
}

type coalescer struct {
	webs       []web
	affinities []affinity
	sets       unionFind
	members    []member
	tree       []treeNode
	keys       []uint64
}

// hottestFirst returns a key that sorts by falling frequency, then by index.
func hottestFirst(freq float32, index int) uint64 {
	return uint64(^math.Float32bits(freq))<<32 | uint64(index)
}

// coalesce merges values into webs, along the most frequent moves first, and
// makes an interval of each web.
func (a *Allocator) coalesce() {
	a.sets.reset(len(a.values))
	a.members = reuse.Resized(a.members, len(a.values))
	for n := range a.members {
		a.members[n] = member{root: -1, next: int32(n)}
	}
	a.tree = reuse.Resized(a.tree, len(a.segments))
	a.keys = a.keys[:0]
	for n, m := range a.affinities {
		x, y := &a.values[m.x], &a.values[m.y]
		if !x.remat && !y.remat && !x.pinned && !y.pinned && a.classOf(m.x) == a.classOf(m.y) {
			a.keys = append(a.keys, hottestFirst(m.freq, n))
		}
	}
	slices.Sort(a.keys)
	for _, key := range a.keys {
		m := a.affinities[uint32(key)]
		a.merge(a.sets.find(m.x), a.sets.find(m.y))
	}
	a.webs, a.intervals = emptied(a.webs, len(a.values)), emptied(a.intervals, len(a.values)*5/4)
	for n := range a.values {
		a.values[n].web = -1
	}
	for n := range int32(len(a.values)) {
		if a.sets[n] == n {
			a.makeWeb(n)
		}
	}
}

func (a *Allocator) classOf(v int32) mir.Class { return a.f.ClassOf(mir.FirstVirtual + mir.Reg(v)) }

// ring yields the values of the set that v is in.
func (a *Allocator) ring(v int32) func(func(*value) bool) {
	return func(yield func(*value) bool) {
		for m := v; yield(&a.values[m]); {
			if m = a.members[m].next; m == v {
				return
			}
		}
	}
}

func (a *Allocator) merge(large, small int32) {
	if large == small {
		return
	}
	size := func(v int32) int32 { return max(a.members[v].count, int32(a.values[v].segments.len())) }
	if size(large) < size(small) {
		large, small = small, large
	}
	into := &a.members[large]
	if into.count == 0 {
		a.insertSegments(into, a.values[large].segments)
	}
	for v := range a.ring(small) {
		for _, s := range a.segmentsIn(v.segments) {
			if a.overlaps(into.root, s) {
				return
			}
		}
	}
	for v := range a.ring(small) {
		a.insertSegments(into, v.segments)
	}
	into.next, a.members[small].next = a.members[small].next, into.next
	a.sets[small] = large
}

func (a *Allocator) overlaps(node int32, s segment) bool {
	for node >= 0 {
		switch t := &a.segments[node]; {
		case s.to <= t.from:
			node = a.tree[node].left
		case t.to <= s.from:
			node = a.tree[node].right
		default:
			return true
		}
	}
	return false
}

func priority(node int32) uint32 {
	h := uint32(node) * 0x9e3779b1
	return (h ^ h>>15) * 0x85ebca6b
}

func (a *Allocator) insertSegments(into *member, segments span) {
	for n := segments.first; n < segments.end; n++ {
		from, link := a.segments[n].from, &into.root
		for *link >= 0 && priority(*link) > priority(n) {
			if from < a.segments[*link].from {
				link = &a.tree[*link].left
			} else {
				link = &a.tree[*link].right
			}
		}
		rest := *link
		*link = n
		left, right := &a.tree[n].left, &a.tree[n].right
		for rest >= 0 {
			if a.segments[rest].from < from {
				*left, left, rest = rest, &a.tree[rest].right, a.tree[rest].right
			} else {
				*right, right, rest = rest, &a.tree[rest].left, a.tree[rest].left
			}
		}
		*left, *right = -1, -1
		into.count++
	}
}

func (a *Allocator) appendInOrder(node int32) {
	for ; node >= 0; node = a.tree[node].right {
		a.appendInOrder(a.tree[node].left)
		a.segments = append(a.segments, a.segments[node])
	}
}

func (a *Allocator) makeWeb(root int32) {
	v := &a.values[root]
	if v.segments.len() == 0 {
		return
	}
	segments, uses := v.segments, v.uses
	if a.members[root].next != root {
		segments.first, uses.first = int32(len(a.segments)), int32(len(a.uses))
		a.appendInOrder(a.members[root].root)
		for m := range a.ring(root) {
			for _, u := range a.usesIn(m.uses) {
				// A move within the web is no use of it.
				if u.partner >= 0 && u.kind != write && a.sets.find(u.partner) == root {
					if u.kind != writeEarly {
						continue
					}
					u.partner = -1
				}
				a.uses = append(a.uses, u)
			}
		}
		segments.end, uses.end = int32(len(a.segments)), int32(len(a.uses))
		a.sortUses(a.usesIn(uses))
	}
	index := int32(len(a.webs))
	for m := range a.ring(root) {
		m.web = index
	}
	a.webs = append(a.webs, web{})
	w := &a.webs[len(a.webs)-1]
	w.class, w.loadCost, w.pinned, w.reg = a.classOf(root), float32(v.loadCost), v.pinned, mir.NoReg
	w.from, w.to = a.segments[segments.first].from, a.segments[segments.end-1].to
	exits := false
	if v.remat {
		w.remat = v.def
	} else {
		for _, u := range a.usesIn(uses) {
			if u.kind.writes() {
				w.defFreq += u.freq
				exits = exits || u.kind == writeExit
			}
		}
	}
	iv := a.newInterval(index, segments, uses, 0)
	if exits {
		a.splitExits(iv)
	}
}
