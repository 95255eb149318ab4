package idiom

import (
	"slices"
	"sync/atomic"

	"rivet/internal/prove/term"
)

// findings remembers the bindings of cones for all workers: programs repeat the same few. Its lists only grow at their
// heads, so reading takes no lock. Two workers may both add a cone, with equal bindings.
type findings [1 << findingsBits]atomic.Pointer[remembered]

// findingsBits keeps the lists short for the 5,000 to 50,000 cones of the largest workloads.
const findingsBits = 13

// remembered is a cone, known by its hash. One with bindings is compared as well, so a collision makes no false match.
type remembered struct {
	hash     uint64
	bindings []*binding
	next     *remembered
}

func (f *findings) list(hash uint64) *atomic.Pointer[remembered] { return &f[hash>>(64-findingsBits)] }

func (f *findings) recall(hash uint64, cone term.Term) (bindings []*binding, known bool) {
	for r := f.list(hash).Load(); r != nil; r = r.next {
		if r.hash == hash && (len(r.bindings) == 0 || slices.Equal(r.bindings[0].cone, cone)) {
			return r.bindings, true
		}
	}
	return nil, false
}

func (f *findings) add(hash uint64, bindings []*binding) {
	list, r := f.list(hash), &remembered{hash: hash, bindings: bindings}
	for r.next = list.Load(); !list.CompareAndSwap(r.next, r); {
		r.next = list.Load()
	}
}
