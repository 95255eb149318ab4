package suggest

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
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

// best returns the proposal of a pool that adds most to a tiling, less a charge for each gate, and that fits beside a choice; or nil.
func (s *search) best(pool []*proposal, t *tiling, chosen []*proposal, charge float64, barred func(*proposal) bool) (best *proposal) {
	gates, least := s.likelyGates(chosen), s.leastSaved()
	score := 0.0
	for _, p := range pool {
		toBeat := max(score, least)
		if p.mostSaving <= toBeat {
			break // they are in that order
		}
		if p.trust*p.mostSaving <= toBeat || p.refused || barred(p) {
			continue
		}
		// Pricing takes time, so a proposal first has to look good with the best price that it could have.
		if p.price == nil {
			p.price = &price{cycles: s.leastCycles}
			promising := s.try(t, p, false) > toBeat
			if p.price = nil; !promising || !s.appraise(p) || barred(p) {
				continue
			}
		}
		gain := s.try(t, p, false)
		if gain <= toBeat {
			continue
		}
		added := s.addedGates(chosen, p)
		if net, more := gain-charge*float64(added), plus(chosen, p); net > score && gates+added <= s.Gates+s.Gates/unseenSharing && s.withinLimit(more) && s.hasRoom(more) {
			best, score = p, net
		}
	}
	return best
}

// A unit seldom differs from what likelyGates says by more than one part in unseenSharing.
const unseenSharing = 8

// likelyGates guesses the size of a unit, which takes far less time than building it.
func (s *search) likelyGates(chosen []*proposal) (gates int) {
	for i, p := range chosen {
		gates += s.addedGates(chosen[:i], p)
	}
	return gates
}

// addedGates guesses what a proposal adds to a choice. Only what two multiplications share is worth finding out.
func (s *search) addedGates(chosen []*proposal, p *proposal) int {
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
	if p.ready != nil {
		return p.ready.instr.Class() == isa.ProductClass || p.ready.instr.Class() == isa.HighProductClass
	}
	isFixed := func(number int) bool {
		t := p.terms[number]
		return t.op == hole && p.bindings[t.index].immediate == none
	}
	return slices.ContainsFunc(p.terms, func(t term) bool {
		return (t.op == ir.OpMul || t.op.IsHighProduct()) && !slices.ContainsFunc(t.args, isFixed)
	})
}

func (s *search) hasRoom(chosen []*proposal) bool { return s.encodeAll(chosen) != nil }

// grow adds the best proposals, but for some, until there are enough.
func (s *search) grow(chosen []*proposal, charge float64, barred func(*proposal) bool) []*proposal {
	for len(chosen) < s.Count {
		p := s.best(s.proposals, s.tile(chosen), chosen, charge, func(p *proposal) bool {
			return barred != nil && barred(p) || slices.ContainsFunc(chosen, p.repeats)
		})
		if p == nil {
			break
		}
		chosen = plus(chosen, p)
	}
	return chosen
}

// fill grows a choice, and then gives each proposal the chance to be replaced, since one that was best alone may add
// little once the others are there.
func (s *search) fill(chosen []*proposal, charge float64) []*proposal {
	chosen = s.grow(chosen, charge, nil)
	for _, p := range chosen {
		if other := s.grow(minus(chosen, p), charge, nil); s.worth(other, charge) >= s.worth(chosen, charge) {
			chosen = other
		}
	}
	return chosen
}

func (s *search) worth(chosen []*proposal, charge float64) float64 {
	return s.tile(chosen).saving - charge*float64(s.likelyGates(chosen))
}

// openings returns the few choices that are expected to save most within the limits. Taking the best first may spend all gates on
// one multiplier, or cut across two instructions that are better together. So it also tries dearer gates, and doing without each of the first.
func (s *search) openings() [][]*proposal {
	const kept, doneWithout = 2, 3
	charge := s.leastCharge()
	greedy := s.grow(nil, charge, nil)
	all := [][]*proposal{greedy}
	if s.likelyGates(greedy) > s.Gates/2 {
		mean := s.tile(greedy).saving / float64(s.Gates)
		for _, share := range [...]float64{0.3, 1} {
			all = append(all, s.grow(s.fill(nil, max(share*mean, charge)), charge, nil))
		}
	}
	for _, p := range greedy[:min(len(greedy), doneWithout)] {
		all = append(all, s.grow(nil, charge, func(other *proposal) bool { return other.shape == p.shape }))
	}
	for i := range all {
		all[i] = s.inOrder(s.fill(all[i], charge))
	}
	slices.SortStableFunc(all, func(a, b []*proposal) int { return cmp.Compare(s.worth(b, charge), s.worth(a, charge)) })
	all = slices.CompactFunc(all, slices.Equal)
	// Estimates are worst for an instruction that does two things. One that steps a pointer even changes how loops are compiled.
	simple := s.grow(nil, charge, func(p *proposal) bool { return len(p.results) > 1 || len(p.results) == 1 && p.effect != none })
	return append(all[:min(len(all), kept)], s.inOrder(simple))
}

// leastCharge says that a thousand gates must at least earn what makes an instruction worth having.
func (s *search) leastCharge() float64 { return s.leastSaved() / 1000 }

// inOrder gives a choice its one order, so that it is known again.
func (s *search) inOrder(chosen []*proposal) []*proposal {
	place := func(p *proposal) int { return slices.Index(s.proposals, p) }
	return slices.SortedFunc(slices.Values(chosen), func(a, b *proposal) int { return cmp.Compare(place(a), place(b)) })
}
