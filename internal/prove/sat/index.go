package sat

// index is a hash table of literals other than False, whose keys are kept elsewhere. A Go map took half the time of a
// short proof.
type index struct {
	slots []indexSlot // a power of two, of which at most half are used
	used  int
}

type indexSlot struct {
	hash uint32
	lit  Lit
}

const fewestSlots, mostSlotsKept = 1 << 10, 1 << 12

func hashOf(lits ...Lit) uint32 {
	hash := uint64(0)
	for _, l := range lits {
		hash = (hash + uint64(l) + 1) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return uint32(hash)
}

// find returns the place of the literal with a key. If that holds False, the key is new and the caller must fill it.
func (x *index) find(hash uint32, hasKey func(Lit) bool) *Lit {
	if 2*x.used >= len(x.slots) {
		x.grow()
	}
	mask := uint32(len(x.slots) - 1)
	for i := hash; ; i++ {
		switch s := &x.slots[i&mask]; {
		case s.lit == False:
			s.hash = hash
			x.used++
			return &s.lit
		case s.hash == hash && hasKey(s.lit):
			return &s.lit
		}
	}
}

// emptied returns an empty index, in the same memory unless that would take long to clear.
func (x *index) emptied() index {
	if len(x.slots) > mostSlotsKept {
		return index{}
	}
	clear(x.slots)
	return index{slots: x.slots}
}

func (x *index) grow() {
	old := x.slots
	x.slots = make([]indexSlot, max(4*len(old), fewestSlots))
	mask := uint32(len(x.slots) - 1)
	for _, s := range old {
		if s.lit == False {
			continue
		}
		i := s.hash
		for x.slots[i&mask].lit != False {
			i++
		}
		x.slots[i&mask] = s
	}
}
