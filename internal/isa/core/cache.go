package core

import "slices"

// CacheShape is a `cache` line. Its Size is 0 if the core has no such cache.
type CacheShape struct {
	Size, Line, Ways int // the first two in bytes
	Miss             int // the cycles that filling a line takes
	// Allocates is 1 if a store that misses fills the line. Otherwise it goes past the cache, for nothing.
	Allocates int
	// Replay is lost by a load of bytes that a store wrote to the cache at most Window cycles before.
	Replay, Window int
}

// Sets returns the number of sets, a power of two.
func (s CacheShape) Sets() int { return s.Size / (s.Line * s.Ways) }

// Cache is the tags of one hart's cache. It replaces the line that was used least recently.
type Cache struct {
	CacheShape
	Tags   []uint64          // for each set its ways, latest first: one more than the line's number, or 0
	Stores [maxWindow]Access // latest first; one that missed has no bytes
}

// NewCache returns an empty cache, or nil if the core has none.
func (s CacheShape) NewCache() *Cache {
	if s.Size == 0 {
		return nil
	}
	return &Cache{CacheShape: s, Tags: make([]uint64, s.Sets()*s.Ways)}
}

// touch looks up the line that holds an address, and brings it in if asked to.
func (c *Cache) touch(address uint64, fill bool) (hit bool) {
	line := address / uint64(c.Line)
	set := c.Tags[int(line&uint64(c.Sets()-1))*c.Ways:][:c.Ways]
	way := slices.Index(set, line+1)
	if hit = way >= 0; !hit {
		way = c.Ways - 1
	}
	if hit || fill {
		copy(set[1:], set[:way])
		set[0] = line + 1
	}
	return hit
}

// Read returns the cycles lost in reading the line that holds an address.
func (c *Cache) Read(address uint64) int {
	if c.touch(address, true) {
		return 0
	}
	return c.Miss
}

// Access returns the cycles that a load or store loses. Only the line of its first byte counts.
// Model.Step gives reload.
func (c *Cache) Access(a Access, reload Reload) int {
	if !a.Store {
		if lost := c.Read(a.Address); lost > 0 || !slices.ContainsFunc(c.Stores[:reload.Stores], a.overlaps) {
			return lost
		}
		return reload.Cycles
	}
	hit := c.touch(a.Address, c.Allocates != 0)
	if !hit && c.Allocates == 0 {
		a.Bytes = 0
	}
	copy(c.Stores[1:], c.Stores[:])
	if c.Stores[0] = a; hit {
		return 0
	}
	return c.Allocates * c.Miss
}
