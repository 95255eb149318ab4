package regalloc

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// A part in a register is dirty if a definition can reach it without passing
// through the slot. Only dirty parts need a store where the value leaves its
// register. Each connected set of them is stored either there or right after
// its definitions, whichever runs less often.

// store is a store of a part that may be needed.
type store struct {
	part int32
	site site
	freq float32
	slot mir.Slot
	// class is that of the web.
	class mir.Class
}

// flow is a way from one part in a register to another, in two linked lists.
type flow struct{ from, to, nextOut, nextIn int32 }

type partState struct {
	out, in       int32
	dirty, needed bool
	// balance, in the root of a set, is its exits' frequency less its definitions'.
	balance float32
}

type storePlacer struct {
	definitions, exits []store
	flows              []flow
	states             []partState
	tenancies          []tenancy
}

// stored reports whether the web has a slot.
func (w *web) stored() bool { return w.spilled && w.remat == mir.NoInst }

func (a *Allocator) resetStores() {
	a.definitions, a.exits, a.flows = a.definitions[:0], a.exits[:0], append(a.flows[:0], flow{})
	a.states = reuse.Zeroed(a.states, len(a.parts))
}

// carry takes a web from one of its parts to another.
func (a *Allocator) carry(w *web, at site, freq float32, from, to int32) {
	src, dst := a.parts[from].place, a.parts[to].place
	if w.stored() && src.kind == inRegister {
		if dst.kind == inSlot {
			a.exits = append(a.exits, store{from, at, freq, w.slot, w.class})
			return
		}
		a.flows = append(a.flows, flow{from, to, a.states[from].out, a.states[to].in})
		a.states[from].out, a.states[to].in = int32(len(a.flows)-1), int32(len(a.flows)-1)
	}
	a.addMove(at, src, dst, w.class)
}

// noteDefinition records that w gets a new value at a point, which could be stored at a site.
func (a *Allocator) noteDefinition(w *web, at point, stored site, freq float32) {
	if !w.stored() {
		return
	}
	if n := a.partAt(w, at); a.parts[n].place.kind == inRegister {
		if stored == noSite {
			freq = -never
		}
		a.definitions = append(a.definitions, store{n, stored, freq, w.slot, w.class})
	}
}

func (a *Allocator) placeStores() {
	if len(a.exits) == 0 {
		return
	}
	states, work := a.states, a.work[:0]
	for _, d := range a.definitions {
		work = append(work, d.part)
	}
	for n := 0; n < len(work); n++ {
		if s := &states[work[n]]; !s.dirty {
			s.dirty = true
			for k := s.out; k != 0; k = a.flows[k].nextOut {
				work = append(work, a.flows[k].to)
			}
		}
	}
	sets := &a.clusters
	sets.reset(len(states))
	work = work[:0]
	for _, e := range a.exits {
		work = append(work, e.part)
	}
	for n := 0; n < len(work); n++ {
		if s := &states[work[n]]; s.dirty && !s.needed {
			s.needed = true
			for k := s.in; k != 0; k = a.flows[k].nextIn {
				if from := a.flows[k].from; states[from].dirty {
					(*sets)[sets.find(from)] = sets.find(work[n])
					work = append(work, from)
				}
			}
		}
	}
	a.work = work
	for _, e := range a.exits {
		states[sets.find(e.part)].balance += e.freq
	}
	for _, d := range a.definitions {
		states[sets.find(d.part)].balance -= d.freq
	}
	for n, stores := range [][]store{a.exits, a.definitions} {
		for _, s := range stores {
			if early := states[sets.find(s.part)].balance > 0; states[s.part].needed && early == (n == 1) {
				a.addMove(s.site, a.parts[s.part].place, place{inSlot, int32(s.slot)}, s.class)
			}
		}
	}
}

// tenancy is a slot and the end of the last web that was given it.
type tenancy struct {
	slot mir.Slot
	to   point
}

// slotSearch bounds how many slots are tried for each web.
const slotSearch = 256

// assignSlots lets webs share a slot if one ends before the other starts. After
// a second return from setjmp a web may be read again when it seemed to have
// ended, so such a web keeps its slot to itself.
func (a *Allocator) assignSlots() {
	a.keys, a.tenancies = a.keys[:0], a.tenancies[:0]
	for n := range a.webs {
		if w := &a.webs[n]; w.stored() {
			a.keys = append(a.keys, uint64(w.from)<<32|uint64(n))
		}
	}
	slices.Sort(a.keys)
	for _, key := range a.keys {
		w := &a.webs[uint32(key)]
		c := &a.classes[w.class]
		recent := a.tenancies[max(len(a.tenancies)-slotSearch, 0):]
		n := slices.IndexFunc(recent, func(t tenancy) bool {
			s := &a.f.Slots[t.slot]
			return t.to <= w.from && s.Size == int64(c.SpillSize) && s.Scalable == c.Scalable && s.Align >= c.SpillAlign
		})
		switch {
		case w.pinned:
			w.slot = a.newSlot(c)
		case n >= 0:
			w.slot, recent[n].to = recent[n].slot, w.to
		default:
			w.slot = a.newSlot(c)
			a.tenancies = append(a.tenancies, tenancy{w.slot, w.to})
		}
	}
}

func (a *Allocator) newSlot(c *class) mir.Slot {
	return a.f.NewSlot(mir.SlotData{Kind: mir.SpillSlot, Size: int64(c.SpillSize), Align: c.SpillAlign, Scalable: c.Scalable})
}
