package suggest

import (
	"cmp"
	"slices"
)

// Estimates find a good choice, and runs then improve on it. Each round profiles the programs as they are with the
// choice so far, since its instructions change the code around them, and measures some challengers from that profile
// and from the first.

// Tuned on the workloads, to keep a search within twenty comparisons.
const (
	improvingRounds = 4
	challengers     = 5 // from each profile, in a round
)

// standing is a choice, with what each of its proposals saves.
type standing struct {
	*measurement
	without []*measurement // by proposal
}

// challenge is a proposal, measured beside a choice.
type challenge struct {
	*proposal
	beside *measurement
}

// improve returns a choice that is at least as good, and of which every proposal pays.
func (s *search) improve(start *measurement) (standing, error) {
	best, err := s.prune(start)
	tried := map[string]bool{} // the meanings of those that added nothing
	for round := 0; round < improvingRounds && err == nil; round++ {
		s.progress("trying other instructions; so far %.2f times as fast", best.speedUp)
		var challenges []challenge
		if challenges, err = s.challenge(best, tried); err != nil {
			break
		}
		better := best.measurement
		if better, err = s.admit(best, challenges); err != nil || better == best.measurement {
			break
		}
		best, err = s.prune(better)
	}
	return best, err
}

// challenge returns the proposals that add something to a choice when the limits are set aside, the best first.
func (s *search) challenge(best standing, tried map[string]bool) (challenges []challenge, err error) {
	pools := [][]*proposal{s.proposals}
	if len(best.proposals) > 0 {
		later, err := s.survey(best.proposals)
		if err != nil {
			return nil, err
		}
		pools = append(pools, later)
	}
	var picked []*proposal
	var choices [][]*proposal
	for _, pool := range pools {
		for _, p := range s.promising(pool, best.proposals, func(p *proposal) bool {
			return tried[p.meaning] || slices.ContainsFunc(slices.Concat(best.proposals, picked), p.repeats)
		}) {
			picked, choices = append(picked, p), append(choices, plus(best.proposals, p))
		}
	}
	measured, err := s.measureAll(choices...)
	if err != nil {
		return nil, err
	}
	for i, p := range picked {
		// One that does the work of two frees a place, though it gains nothing.
		if m := measured[i]; s.pays(best.measurement, m) || m.speedUp >= best.speedUp && m.unused() > 1 {
			challenges = append(challenges, challenge{p, m})
		} else {
			tried[p.meaning] = true
		}
	}
	slices.SortStableFunc(challenges, func(a, b challenge) int { return cmp.Compare(b.beside.speedUp, a.beside.speedUp) })
	return challenges, nil
}

// promising returns the proposals of a pool that are expected to add most to a choice. Rivals for the same sites count
// for less than the first, so that a round looks at more than one loop.
func (s *search) promising(pool, chosen []*proposal, barred func(*proposal) bool) (picked []*proposal) {
	for others := false; len(picked) < challengers; others = !others {
		base := chosen
		if others {
			base = slices.Concat(chosen, picked)
		}
		p := s.best(pool, s.tile(base), nil, s.leastCharge(), func(p *proposal) bool {
			return barred(p) || slices.ContainsFunc(picked, p.repeats) || p.price != nil && !s.hasRoom(plus(chosen, p))
		})
		switch {
		case p != nil:
			picked = append(picked, p)
		case !others:
			return picked
		}
	}
	return picked
}

// admit takes in each challenger that a run shows to be worth a free place, or more than the proposal that it ousts.
func (s *search) admit(best standing, challenges []challenge) (*measurement, error) {
	current := best.measurement
	for _, c := range challenges {
		choice := s.makeRoom(best, current.proposals, c)
		if choice == nil {
			continue
		}
		measured, err := s.measureAll(choice)
		if err != nil {
			return nil, err
		}
		if m := measured[0]; s.merit(m) > s.merit(current) {
			current = m
		}
	}
	return current, nil
}

// makeRoom returns a choice with a challenger, less what is likely to be missed least, or nil if that would be more than it adds.
func (s *search) makeRoom(best standing, chosen []*proposal, c challenge) []*proposal {
	loss := func(p *proposal) float64 {
		i := slices.Index(best.proposals, p)
		if i < 0 {
			return 1 // it has only just got in
		}
		// As far as the challenger has taken its work, it is not missed.
		return s.saved(best.without[i], best.measurement) * min(c.beside.runs(i)/best.runs(i), 1)
	}
	weakest := slices.SortedStableFunc(slices.Values(chosen), func(a, b *proposal) int { return cmp.Compare(loss(a), loss(b)) })
	choice, gain := plus(chosen, c.proposal), s.saved(best.measurement, c.beside)
	for _, p := range weakest {
		tooMany, tooLarge := len(choice) > s.Count, !s.withinLimit(choice)
		less := slices.DeleteFunc(slices.Clone(choice), func(other *proposal) bool { return other == p })
		excess := s.gates(choice) - s.Gates
		if freesEnough := 2*(s.gates(choice)-s.gates(less)) >= excess; loss(p) == 0 || (tooMany || tooLarge) && freesEnough {
			choice, gain = less, gain-loss(p)
		}
	}
	// Losses are only estimates, so a near thing gets its run.
	if gain < -s.leastSaved() || len(choice) > s.Count || !s.withinLimit(choice) || !s.hasRoom(choice) {
		return nil
	}
	return choice
}

// merit is what a choice saves, less a charge for its instructions and its gates.
func (s *search) merit(m *measurement) float64 {
	return s.saved(s.measured[""], m) - s.leastSaved()*float64(len(m.proposals)) - s.leastCharge()*float64(s.gates(m.proposals))/2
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

// prune drops the proposals that do not pay, the worst first.
func (s *search) prune(with *measurement) (standing, error) {
	for {
		s.progress("measuring what each of %d instructions saves", len(with.proposals))
		if i := slices.IndexFunc(with.executed, func(times []uint64) bool { return slices.Contains(times, 0) }); i >= 0 {
			less, err := s.measureAll(slices.Concat(with.proposals[:i], with.proposals[i+1:]))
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
	}
}

func (s *search) withoutWeakest(best standing) *measurement {
	return slices.MinFunc(best.without, func(a, b *measurement) int {
		return cmp.Compare(s.saved(a, best.measurement), s.saved(b, best.measurement))
	})
}
