package idiom

import (
	"hash/maphash"
	"sync"
)

// findings remembers the bindings of cones for all workers: programs repeat the same few.
// It is in shards, so that workers seldom wait for each other.
type findings [64]struct {
	sync.Mutex
	byHash map[uint64]*remembered
}

type remembered struct {
	key      string
	bindings []*binding
	next     *remembered // another with the same hash
}

var findingsSeed = maphash.MakeSeed()

// recall returns the bindings of the cone with a key, and calls find if it is new.
func (f *findings) recall(key []byte, find func() []*binding) []*binding {
	hash := maphash.Bytes(findingsSeed, key)
	shard := &f[hash%uint64(len(f))]
	shard.Lock()
	r := shard.byHash[hash]
	shard.Unlock()
	for ; r != nil; r = r.next {
		if r.key == string(key) {
			return r.bindings
		}
	}
	r = &remembered{key: string(key), bindings: find()}
	shard.Lock()
	defer shard.Unlock()
	if shard.byHash == nil {
		shard.byHash = map[uint64]*remembered{}
	}
	r.next, shard.byHash[hash] = shard.byHash[hash], r
	return r.bindings
}
