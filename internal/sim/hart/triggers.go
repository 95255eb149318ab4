package hart

import (
	"fmt"

	"rivet/internal/isa"
)

// A trigger acts where execution runs on to the address in its state, and translated code must know where that can be.
// So the hart remembers each address that such a state has ever held. A program has only as many as it has loops.

// LoopEnd is an address that the state of some trigger has held.
type LoopEnd struct {
	// Triggers lists those, in their order.
	Triggers []*isa.Trigger
	// Start is where one first jumped from here, if Repeats is set. The code between has then been held to its rules.
	Start   uint64
	Repeats bool
}

// LoopEndAt returns what is known of an address, or nil if no trigger has waited for it.
func (h *Hart) LoopEndAt(address uint64) *LoopEnd { return h.loopEnds[address] }

// IsAwaited reports whether it is known that a state, if it is a trigger's, may hold an address.
func (h *Hart) IsAwaited(state *isa.State, address uint64) bool {
	for _, t := range h.Set.Triggers {
		if t.Address == state && !h.loopEnds[address].has(t) {
			return false
		}
	}
	return true
}

// IsTriggerAddress reports whether a state holds the address of some trigger.
func (h *Hart) IsTriggerAddress(state *isa.State) bool {
	for _, t := range h.Set.Triggers {
		if t.Address == state {
			return true
		}
	}
	return false
}

func (e *LoopEnd) has(t *isa.Trigger) bool {
	for i := 0; e != nil && i < len(e.Triggers); i++ {
		if e.Triggers[i] == t {
			return true
		}
	}
	return false
}

// NoteLoopEnds follows anything that may have changed a state. It reports whether that has made translations Stale.
func (h *Hart) NoteLoopEnds() (stale bool) {
	for _, t := range h.Set.Triggers {
		address := h.Slots[h.StateSlot(t.Address)]
		old := h.loopEnds[address]
		if address == 0 || old.has(t) { // no instruction ends at 0, which is what every state starts as
			continue
		}
		end := new(LoopEnd)
		for _, other := range h.Set.Triggers {
			if other == t || old.has(other) {
				end.Triggers = append(end.Triggers, other)
			}
		}
		if h.loopEnds == nil {
			h.loopEnds = map[uint64]*LoopEnd{}
		}
		h.loopEnds[address], h.narrowed, stale = end, true, true
	}
	return stale
}

// NoteRepeat records the first jump of a trigger from an end, which makes translations Stale. It reports whether the
// loop keeps its rules. If it does not, real hardware would go wrong in silence, and BrokenRule says how.
func (h *Hart) NoteRepeat(t *isa.Trigger, start, end uint64) bool {
	h.BrokenRule = h.brokenRule(t, start, end)
	h.loopEnds[end].Start, h.loopEnds[end].Repeats, h.narrowed = start, true, true
	return h.BrokenRule == ""
}

func (h *Hart) brokenRule(t *isa.Trigger, start, end uint64) string {
	if start >= end {
		return "" // it is no loop
	}
	if (start|end)%uint64(t.Align) != 0 {
		return fmt.Sprintf("must start and end at multiples of %d bytes", t.Align)
	}
	var in Instruction
	count, sinceInner := 0, t.Gap
	for pc := start; pc < end; pc += uint64(in.Length) {
		if _, ok := h.Decode(pc, &in); !ok {
			return "" // it is data that is jumped over, or will trap
		}
		if what := t.Excludes(in.Fetched); what != "" {
			return fmt.Sprintf("may not hold %s, as it does at %#x", what, pc)
		}
		if inner := h.loopEnds[pc]; inner != nil && pc != start && !inner.has(t) {
			sinceInner = 0
		}
		count, sinceInner = count+1, sinceInner+1
	}
	switch {
	case count < t.Least:
		return fmt.Sprintf("must hold at least %d instructions", t.Least)
	case sinceInner < t.Gap:
		return fmt.Sprintf("must end at least %d instructions after a loop within it", t.Gap)
	}
	return ""
}
