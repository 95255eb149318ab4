package suggest

import (
	"cmp"
	"fmt"
	"slices"

	"rivet/internal/ir"
)

// Estimates find a good choice, and runs then improve on it. Each round profiles the programs as they are with the
// choice so far, since its instructions change the code around them, and measures some challengers from that profile
// and from the first.

// challengers is how many a round takes from each profile.
const challengers = 5

// mostFailures is how many proposals with one claim are tried against a choice.
const mostFailures = 2

// secondChance is the trust that every proposal starts with here, at least.
const secondChance = 0.6

// buildsPerCompare ends the search, at so many builds for each one that `rivet compare` makes with the result. With its
// other work, a search then takes about twenty times as long.
const buildsPerCompare = 10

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
	// A proposal may have gone unused only because a rival, which is gone now, had its sites.
	for _, p := range s.proposals {
		p.trust = max(p.trust, secondChance)
	}
	useless := map[string]bool{} // by meaning: those that have added nothing to any choice
	rivals := map[string]bool{}  // likewise: those that have been tried in another's place
	for err == nil && s.hasTime(best) {
		var better *measurement
		if better, err = s.defend(best, useless, rivals); err != nil || better == best.measurement {
			break
		}
		best, err = s.prune(better)
	}
	return best, err
}

func (s *search) hasTime(best standing) bool {
	const withAndWithout = 2
	return len(s.measured) < buildsPerCompare*(len(best.proposals)+withAndWithout)
}

// defend challenges a choice until something is better, and returns that, or the choice if nothing is.
func (s *search) defend(best standing, useless, rivals map[string]bool) (*measurement, error) {
	pools := [][]*proposal{s.proposals}
	if len(best.proposals) > 0 {
		later, err := s.survey(best.proposals)
		if err != nil {
			return nil, err
		}
		pools = append(pools, later)
	}
	failures := map[string]int{} // by meaning and by claim
	for before := none; len(failures)+len(rivals) > before && s.hasTime(best); {
		s.progress("trying other instructions; so far %.2f times as fast", best.speedUp)
		before = len(failures) + len(rivals)
		challenges, err := s.challenge(best, pools, failures, useless)
		if err != nil {
			return nil, err
		}
		better, err := s.admit(best, challenges)
		if err == nil {
			better, err = s.exchange(better, rivals)
		}
		if err != nil || better != best.measurement {
			return better, err
		}
	}
	return best.measurement, nil
}

// challenge returns some more proposals that add something to a choice when the limits are set aside, the best first.
func (s *search) challenge(best standing, pools [][]*proposal, failures map[string]int, useless map[string]bool) (challenges []challenge, err error) {
	var picked []*proposal
	var choices [][]*proposal
	for _, pool := range pools {
		for _, p := range s.promising(pool, best.proposals, func(p *proposal) bool {
			return useless[p.meaning] || max(failures[p.meaning], failures[p.claim()]) >= mostFailures || slices.ContainsFunc(slices.Concat(best.proposals, picked), p.repeats)
		}) {
			picked, choices = append(picked, p), append(choices, plus(best.proposals, p))
		}
	}
	measured, err := s.measureAll(choices...)
	if err != nil {
		return nil, err
	}
	for i, p := range picked {
		failures[p.meaning] = mostFailures // it may yet get in, but needs no second run
		// One that does the work of two frees a place, though it gains nothing.
		if m := measured[i]; s.pays(best.measurement, m) || m.speedUp >= best.speedUp && m.unused() > 1 {
			challenges = append(challenges, challenge{p, m})
		} else {
			useless[p.meaning] = true
			failures[p.claim()]++
		}
	}
	slices.SortStableFunc(challenges, func(a, b challenge) int { return cmp.Compare(b.beside.speedUp, a.beside.speedUp) })
	return challenges, nil
}

// claim is the same for proposals that would replace the same operations where they matter most. If one fails there, the others are likely to.
func (p *proposal) claim() string {
	if p.claimed == "" {
		p.claimed = fmt.Sprint(p.hottest().nodes, p.tie.input == none, p.registers, p.jumpsIf())
	}
	return p.claimed
}

func (s *shape) jumpsIf() ir.Pred {
	if s.effect == none {
		return 0
	}
	return s.terms[s.effect].pred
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
			return barred(p) || slices.ContainsFunc(picked, func(q *proposal) bool { return p.repeats(q) || p.claim() == q.claim() }) || p.price != nil && !s.hasRoom(plus(chosen, p))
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
		var err error
		if current, err = s.better(current, s.makeRoom(best, current.proposals, c)); err != nil {
			return nil, err
		}
	}
	return current, nil
}

// exchange tries, in the place of each proposal, the one that the estimates would put there next. Beside the first, the
// compiler might never have used it, or the two might have got in each other's way.
func (s *search) exchange(current *measurement, tried map[string]bool) (*measurement, error) {
	const nearly = 0.5 // estimates know nothing of stalls
	var swaps [][2]*proposal
	var choices [][]*proposal
	for _, p := range current.proposals {
		others := minus(current.proposals, p)
		t := s.tile(others)
		rival := s.best(s.proposals, t, others, s.leastCharge(), func(q *proposal) bool {
			return tried[q.meaning] || slices.ContainsFunc(current.proposals, q.repeats)
		})
		if rival != nil && s.try(t, rival, false) > nearly*s.try(t, p, false) {
			tried[rival.meaning], tried[p.meaning] = true, true
			swaps, choices = append(swaps, [2]*proposal{p, rival}), append(choices, plus(others, rival))
		}
	}
	measured, err := s.measureAll(choices...)
	if err != nil {
		return nil, err
	}
	start := current
	for i, swap := range swaps {
		if s.merit(measured[i]) <= s.merit(start) {
			continue
		}
		// Two swaps that are good alone need a run together.
		both := plus(minus(current.proposals, swap[0]), swap[1])
		if current, err = s.better(current, both); err != nil {
			return nil, err
		}
		current = s.bestOf(current, measured[i])
	}
	return current, nil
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
		less := minus(choice, p)
		excess := s.gates(choice) - s.Gates
		if freesEnough := 2*(s.gates(choice)-s.gates(less)) >= excess; loss(p) == 0 || (tooMany || tooLarge) && freesEnough {
			choice, gain = less, gain-loss(p)
		}
	}
	// Losses are only estimates, so a near thing gets its run.
	if gain < -s.leastSaved() {
		return nil
	}
	return choice
}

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
