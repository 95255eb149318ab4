package mem

import "sync/atomic"

// CompareAndSwap atomically replaces an aligned number of 1, 2, 4 or 8 bytes if it equals old. CanStore
// must have allowed the access.
func (w Window) CompareAndSwap(address uint64, size int, old, replacement uint64) bool {
	word, shift := w.U64(address&^7), address&7*8
	field := (uint64(1)<<(8*size) - 1) << shift
	for {
		whole := atomic.LoadUint64(word)
		if whole&field != old<<shift {
			return false
		}
		if atomic.CompareAndSwapUint64(word, whole, whole&^field|replacement<<shift&field) {
			return true
		}
	}
}

// LoadAtomic reads an aligned number of 1, 2, 4 or 8 bytes. CanLoad must have allowed the access.
func (w Window) LoadAtomic(address uint64, size int) uint64 {
	return atomic.LoadUint64(w.U64(address&^7)) >> (address & 7 * 8) & (1<<(8*size) - 1)
}
