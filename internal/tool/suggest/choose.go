package suggest

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
)

// A tiling gives the nodes of the hot blocks to sites of some proposals, no node to two. Its saving is the
// estimate by which proposals are chosen. Savings are shares of a program's cycles, summed over the programs.
type tiling struct {
	owner  []*tile // by node
	saving float64
}

// tile is a site that a proposal serves.
type tile struct {
	*site
	proposal *proposal
	saving   float64
	stamp    int
}

// savingAt is what a proposal is expected to save at one of its sites.
func (s *search) savingAt(p *proposal, at *site) float64 {
	spent := p.price.cycles
	if p.tie.input != none && at.dying>>p.tie.input&1 == 0 {
		spent += s.leastCycles // for a copy
	}
	return p.trust * at.block.times * (at.replaces - at.share*spent)
}

// try returns what a proposal would add to the saving. A site displaces the tiles that it overlaps if it
// saves more than they do. With keep, the tiling is changed accordingly.
func (s *search) try(t *tiling, p *proposal, keep bool) (gain float64) {
	type change struct {
		node  int32
		owner *tile
	}
	var undo []change
	give := func(nodes []int32, owner *tile) {
		for _, n := range nodes {
			undo, t.owner[n] = append(undo, change{n, t.owner[n]}), owner
		}
	}
	for _, at := range p.sites {
		saving := s.savingAt(p, at)
		net := saving
		s.stamp++
		for _, n := range at.nodes {
			if old := t.owner[n]; old != nil && old.stamp != s.stamp {
				old.stamp, net = s.stamp, net-old.saving
			}
		}
		if net <= 0 {
			continue
		}
		for _, n := range at.nodes {
			if old := t.owner[n]; old != nil {
				give(old.nodes, nil)
			}
		}
		give(at.nodes, &tile{site: at, proposal: p, saving: saving})
		gain += net
	}
	if keep {
		t.saving += gain
		return gain
	}
	for _, c := range slices.Backward(undo) {
		t.owner[c.node] = c.owner
	}
	return gain
}

func (s *search) tile(proposals []*proposal) *tiling {
	t := &tiling{owner: make([]*tile, s.nodeCount)}
	// The second pass lets the first proposals have what the later ones displaced and then left.
	for range 2 {
		for _, p := range proposals {
			s.try(t, p, true)
		}
	}
	return t
}

// expected returns how often a tiling has a proposal run, and what it saves there.
func (t *tiling) expected(p *proposal) (runs, saving float64) {
	for n, owner := range t.owner {
		if owner != nil && owner.proposal == p && owner.nodes[0] == int32(n) {
			runs, saving = runs+owner.block.times*owner.share, saving+owner.saving
		}
	}
	return runs, saving
}

// leastSaving is the share of the cycles below which an instruction is not worth anyone's time.
const leastSaving = 0.002

func (s *search) leastSaved() float64 { return leastSaving * float64(len(s.programs)) }

// finalists is how many proposals are weighed with the gates that they really add. That is the slow part.
const finalists = 4

// best returns the proposal of a pool that adds most to a tiling, less a charge for each gate, and that fits beside a choice; or nil.
func (s *search) best(pool []*proposal, t *tiling, chosen []*proposal, charge float64, barred func(*proposal) bool) (best *proposal) {
	type entry struct {
		*proposal
		gain, score float64
	}
	gates, least := s.gates(chosen), s.leastSaved()
	var top []entry // the best first
	toBeat := func() float64 {
		if len(top) < finalists {
			return least
		}
		return max(top[finalists-1].score, least)
	}
	for _, p := range pool {
		if p.mostSaving <= toBeat() {
			break // they are in that order
		}
		if p.trust*p.mostSaving <= toBeat() || p.refused || barred(p) {
			continue
		}
		// Pricing takes time, so a proposal first has to look good with the best price that it could have.
		if p.price == nil {
			p.price = &price{cycles: s.leastCycles}
			promising := s.try(t, p, false) > toBeat()
			if p.price = nil; !promising || !s.appraise(p) || barred(p) {
				continue
			}
		}
		added := s.likelyGates(chosen, p)
		if gates+added > s.Gates || p.trust*p.mostSaving-charge*float64(added) <= toBeat() {
			continue
		}
		gain := s.try(t, p, false)
		if e := (entry{p, gain, gain - charge*float64(added)}); gain > least && e.score > 0 {
			top = append(top, e)
			slices.SortStableFunc(top, func(a, b entry) int { return cmp.Compare(b.score, a.score) })
		}
	}
	score := 0.0
	for i, e := range top {
		if i >= finalists && best != nil || i >= 4*finalists {
			break
		}
		more := plus(chosen, e.proposal)
		if net := e.gain - charge*float64(s.gates(more)-gates); net > score && s.withinLimit(more) && s.hasRoom(more) {
			best, score = e.proposal, net
		}
	}
	return best
}

// likelyGates guesses what a proposal adds to a choice. Only what two multiplications share is worth finding out.
func (s *search) likelyGates(chosen []*proposal, p *proposal) int {
	added := s.gates([]*proposal{p})
	for _, other := range chosen {
		if p.multiplies() && other.multiplies() {
			added = min(added, s.gates([]*proposal{other, p})-s.gates([]*proposal{other}))
		}
	}
	return added
}

// multiplies reports whether a proposal has a product of two values that are not fixed.
func (p *proposal) multiplies() bool {
	isFixed := func(number int) bool {
		t := p.terms[number]
		return t.op == hole && p.bindings[t.index].immediate == none
	}
	return slices.ContainsFunc(p.terms, func(t term) bool {
		return (t.op == ir.OpMul || t.op.IsHighProduct()) && !slices.ContainsFunc(t.args, isFixed)
	})
}

func (s *search) hasRoom(chosen []*proposal) bool { return encodeAll(s.set, chosen) != nil }

// fill adds the best proposals until there are enough, and then gives each the chance to be replaced,
// since one that was best alone may add little once the others are there.
func (s *search) fill(chosen []*proposal, charge float64) []*proposal {
	chosen = slices.Clone(chosen)
	grow := func() {
		for len(chosen) < s.Count {
			p := s.best(s.proposals, s.tile(chosen), chosen, charge, func(p *proposal) bool { return slices.ContainsFunc(chosen, p.repeats) })
			if p == nil {
				return
			}
			chosen = append(chosen, p)
		}
	}
	grow()
	for _, p := range slices.Clone(chosen) {
		before := slices.Clone(chosen)
		chosen = slices.DeleteFunc(chosen, func(other *proposal) bool { return other == p })
		if grow(); s.worth(chosen, charge) < s.worth(before, charge) {
			chosen = before
		}
	}
	return chosen
}

func (s *search) worth(chosen []*proposal, charge float64) float64 {
	return s.tile(chosen).saving - charge*float64(s.gates(chosen))
}

// choose returns the proposals that are expected to save most within the limits. Given an earlier choice, it mends
// that. Otherwise, since taking the best first may spend all gates on one multiplier, it tries several prices for gates.
func (s *search) choose(earlier []*proposal) []*proposal {
	leastCharge := s.leastCharge()
	best := s.fill(earlier, leastCharge)
	if earlier == nil && s.gates(best) > s.Gates/2 {
		mean := s.tile(best).saving / float64(s.Gates)
		for _, share := range [...]float64{0.3, 1} {
			other := s.fill(s.fill(nil, max(share*mean, leastCharge)), leastCharge)
			if s.worth(other, leastCharge) > s.worth(best, leastCharge) {
				best = other
			}
		}
	}
	return s.inOrder(best)
}

// leastCharge says that a thousand gates must at least earn what makes an instruction worth having.
func (s *search) leastCharge() float64 { return s.leastSaved() / 1000 }

// inOrder gives a choice its one order, so that it is known again.
func (s *search) inOrder(chosen []*proposal) []*proposal {
	place := func(p *proposal) int { return slices.Index(s.proposals, p) }
	slices.SortFunc(chosen, func(a, b *proposal) int { return cmp.Compare(place(a), place(b)) })
	return chosen
}
