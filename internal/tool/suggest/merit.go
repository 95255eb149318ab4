package suggest

import (
	"cmp"
	"slices"
)

// This file judges choices by what was measured.

// merit is what a choice saves, less a charge for its instructions and its gates.
func (s *search) merit(m *measurement) float64 {
	return s.saved(s.measured[""], m) - s.leastSaved()*float64(len(m.proposals)) - s.leastCharge()*float64(s.likelyGates(m.proposals))/2
}

func (s *search) pays(without, with *measurement) bool {
	return s.saved(without, with) >= s.leastSaved()
}

// runs returns how often one of the instructions ran.
func (m *measurement) runs(instruction int) (times float64) {
	for _, n := range m.executed[instruction] {
		times += float64(n)
	}
	return times
}

// unused counts the instructions that some program never ran.
func (m *measurement) unused() (count int) {
	for _, times := range m.executed {
		if slices.Contains(times, 0) {
			count++
		}
	}
	return count
}

// better measures a choice, if it is within the limits, and returns the better of that and another.
func (s *search) better(current *measurement, choice []*proposal) (*measurement, error) {
	if choice == nil || !s.allows(choice) {
		return current, nil
	}
	measured, err := s.measureAll(choice)
	if err != nil {
		return nil, err
	}
	return s.bestOf(current, measured[0]), nil
}

// bestOf returns the measurement with most merit, and the first of equals.
func (s *search) bestOf(measured ...*measurement) *measurement {
	return slices.MaxFunc(measured, func(a, b *measurement) int { return cmp.Compare(s.merit(a), s.merit(b)) })
}

func (s *search) allows(choice []*proposal) bool {
	for i, p := range choice {
		if slices.ContainsFunc(choice[:i], p.repeats) {
			return false
		}
	}
	return len(choice) <= s.Count && s.withinLimit(choice) && s.hasRoom(choice)
}

// standing is a choice, with what each of its proposals saves.
type standing struct {
	*measurement
	without []*measurement // by proposal
}

// prune drops the proposals that do not pay, the worst first.
func (s *search) prune(with *measurement) (standing, error) {
	for {
		s.progress("measuring what each of %d instructions saves", len(with.proposals))
		if i := slices.IndexFunc(with.executed, func(times []uint64) bool { return slices.Contains(times, 0) }); i >= 0 {
			less, err := s.measureAll(minus(with.proposals, with.proposals[i]))
			if err != nil {
				return standing{}, err
			}
			with = less[0]
			continue
		}
		without, err := s.withoutEach(with.proposals)
		if err != nil || len(without) == 0 {
			return standing{with, nil}, err
		}
		best := standing{with, without}
		if with = s.withoutWeakest(best); s.pays(with, best.measurement) {
			return best, nil
		}
		// The others that did not pay may do so now. A run for each finds out, and only then is each left out again.
		for i, p := range best.proposals {
			if s.pays(without[i], best.measurement) || !slices.Contains(with.proposals, p) {
				continue
			}
			less, err := s.measureAll(minus(with.proposals, p))
			if err != nil {
				return standing{}, err
			}
			if !s.pays(less[0], with) {
				with = less[0]
			}
		}
	}
}

func (s *search) withoutWeakest(best standing) *measurement {
	return slices.MinFunc(best.without, func(a, b *measurement) int {
		return cmp.Compare(s.saved(a, best.measurement), s.saved(b, best.measurement))
	})
}
