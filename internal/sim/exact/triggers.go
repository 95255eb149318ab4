package exact

import "rivet/internal/sim/hart"

// trigger follows an instruction that has retired, and lets the triggers act that wait for the address after it.
func (s *Stepper) trigger() {
	h, next := s.hart, s.hart.Word(s.in.PC+uint64(s.in.Length))
	s.resync = h.NoteLoopEnds() || s.resync
	end := h.LoopEndAt(next)
	if end == nil || h.PC != next {
		return
	}
	for _, t := range end.Triggers {
		behaviour := t.Action.Behaviour()
		s.ports, s.writes, s.target = behaviour.Ports, s.writes[:0], next
		if _, err := s.machine.Run(behaviour.Func); err != nil {
			s.stop = hart.Stop{Reason: hart.Unsupported}
			return
		}
		for _, w := range s.writes {
			h.Slots[w.slot] = w.value
		}
		if h.PC = s.target; h.PC == next {
			continue
		}
		if !end.Repeats {
			if s.resync = true; !h.NoteRepeat(t, h.PC, next) {
				s.stop = hart.Stop{Reason: hart.BrokenLoop, Value: next}
			}
		}
		break
	}
	s.resync = h.NoteLoopEnds() || s.resync
}
