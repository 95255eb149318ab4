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

// These are tuned on the workloads, the kernels and fifteen programs of llvm-test-suite.
const (
	challengers  = 5   // from each profile, in a round
	mostFailures = 2   // of proposals with one claim, against one choice
	secondChance = 0.6 // the least trust that a proposal starts with here
	// buildsPerCompare ends the search, at so many builds for each that `rivet compare` makes with the result. With its
	// last round and its other work, a search then takes up to twenty times as long.
	buildsPerCompare = 9
)

// contest remembers what has been tried. Proposals are known by their meanings, since each profile makes new ones.
type contest struct {
	*search
	useless   map[string]bool // they added nothing to some choice
	exchanged map[string]bool // they have had a place, or been tried in another's
	beaten    map[string]bool // they have run beside the present choice
	failures  map[string]int  // against the present choice, by claim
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
	c := &contest{search: s, useless: map[string]bool{}, exchanged: map[string]bool{}}
	for err == nil && s.hasTime(best) {
		var better *measurement
		if better, err = c.defend(best); err != nil || better == best.measurement {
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
func (s *contest) defend(best standing) (*measurement, error) {
	pools := [][]*proposal{s.proposals}
	if len(best.proposals) > 0 {
		later, err := s.survey(best.proposals)
		if err != nil {
			return nil, err
		}
		pools = append(pools, later)
	}
	s.beaten, s.failures = map[string]bool{}, map[string]int{}
	for before := none; len(s.beaten)+len(s.exchanged) > before && s.hasTime(best); {
		s.progress("trying other instructions; so far %.2f times as fast", best.speedUp)
		before = len(s.beaten) + len(s.exchanged)
		challenges, err := s.challenge(best, pools)
		if err != nil {
			return nil, err
		}
		better, err := s.admit(best, challenges)
		if err == nil {
			better, err = s.exchange(better)
		}
		if err != nil || better != best.measurement {
			return better, err
		}
	}
	return best.measurement, nil
}

// challenge returns some more proposals that add something to a choice when the limits are set aside, the best first.
func (s *contest) challenge(best standing, pools [][]*proposal) (challenges []challenge, err error) {
	var picked []*proposal
	var choices [][]*proposal
	barred := func(p *proposal) bool {
		hasFailed := s.useless[p.meaning] || s.beaten[p.meaning] || s.failures[p.claim()] >= mostFailures
		return hasFailed || slices.ContainsFunc(best.proposals, p.repeats) || slices.ContainsFunc(picked, p.repeats)
	}
	for _, pool := range pools {
		for _, p := range s.promising(pool, best.proposals, barred) {
			picked, choices = append(picked, p), append(choices, plus(best.proposals, p))
		}
	}
	measured, err := s.measureAll(choices...)
	if err != nil {
		return nil, err
	}
	for i, p := range picked {
		s.beaten[p.meaning] = true // it may yet get in, but needs no second run
		// One that does the work of two frees a place, though it gains nothing.
		if m := measured[i]; s.pays(best.measurement, m) || m.speedUp >= best.speedUp && m.unused() > 1 {
			challenges = append(challenges, challenge{p, m})
		} else {
			s.useless[p.meaning] = true
			s.failures[p.claim()]++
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

// promising returns the proposals of a pool that are expected to add most to a choice. Every other one must also add to
// those before it, so that a round looks at more than one loop.
func (s *search) promising(pool, chosen []*proposal, barred func(*proposal) bool) (picked []*proposal) {
	for others := false; len(picked) < challengers; others = !others {
		base := chosen
		if others {
			base = slices.Concat(chosen, picked)
		}
		p := s.best(pool, s.tile(base), nil, s.leastCharge(), func(p *proposal) bool {
			isLike := func(other *proposal) bool { return p.repeats(other) || p.claim() == other.claim() }
			return barred(p) || slices.ContainsFunc(picked, isLike) || p.price != nil && !s.hasRoom(plus(chosen, p))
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
func (s *contest) exchange(current *measurement) (*measurement, error) {
	const nearly = 0.5 // estimates know nothing of stalls
	var swaps [][2]*proposal
	var choices [][]*proposal
	for _, p := range current.proposals {
		others := minus(current.proposals, p)
		t := s.tile(others)
		rival := s.best(s.proposals, t, others, s.leastCharge(), func(q *proposal) bool {
			return s.exchanged[q.meaning] || slices.ContainsFunc(current.proposals, q.repeats)
		})
		if rival != nil && s.try(t, rival, false) > nearly*s.try(t, p, false) {
			s.exchanged[rival.meaning], s.exchanged[p.meaning] = true, true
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
		less := minus(choice, p)
		helps := len(choice) > s.Count
		if !s.withinLimit(choice) { // it must free half of the gates that are over, at least
			helps = s.gates(choice)-s.gates(less) >= (s.gates(choice)-s.Gates)/2
		}
		if helps || loss(p) == 0 {
			choice, gain = less, gain-loss(p)
		}
	}
	// Losses are only estimates, so a near thing gets its run.
	if gain < -s.leastSaved() {
		return nil
	}
	return choice
}
