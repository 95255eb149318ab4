package idiom

import (
	"slices"
	"sync/atomic"

	"rivet/internal/prove/term"
)

// findings remembers the bindings of cones for all workers: programs repeat the same few. Nothing is ever taken out, so
// reading takes no lock. Two workers may both add a cone, with equal bindings.
type findings struct {
	// Most cones have no bindings. Such a hash takes the first free place in its row, so to recall it reads one cache line.
	barren [1 << rowBits][barrenPerRow]atomic.Uint64
	// The others, and those whose row is full, are in lists that grow at their heads.
	lists [1 << rowBits]atomic.Pointer[remembered]
}

// The rows suffice for the 5,000 to 20,000 cones of the largest workloads.
const (
	rowBits      = 12
	barrenPerRow = 4
)

// remembered is a cone, known by its hash. One with bindings is compared as well, so a collision makes no false match.
type remembered struct {
	hash     uint64
	bindings []*binding
	next     *remembered
}

func rowOf(hash uint64) uint64 { return hash >> (64 - rowBits) }

func (f *findings) recall(hash uint64, cone term.Term) (bindings []*binding, known bool) {
	row := &f.barren[rowOf(hash)]
	for i := range row {
		if row[i].Load() == hash {
			return nil, true
		}
	}
	for r := f.lists[rowOf(hash)].Load(); r != nil; r = r.next {
		if r.hash == hash && (len(r.bindings) == 0 || slices.Equal(r.bindings[0].cone, cone)) {
			return r.bindings, true
		}
	}
	return nil, false
}

func (f *findings) add(hash uint64, bindings []*binding) {
	row := &f.barren[rowOf(hash)]
	for i := 0; i < len(row) && len(bindings) == 0; i++ {
		if row[i].CompareAndSwap(0, hash) {
			return
		}
	}
	list, r := &f.lists[rowOf(hash)], &remembered{hash: hash, bindings: bindings}
	for r.next = list.Load(); !list.CompareAndSwap(r.next, r); {
		r.next = list.Load()
	}
}
