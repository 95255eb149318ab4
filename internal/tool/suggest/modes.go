package suggest

import (
	"fmt"
	"slices"

	"rivet/internal/ir"
)

// Two shapes that differ only in the direction of one operation, as a sum and a difference do, make one instruction with
// a bit that says which. That leaves a place for another.

// opposites are the operations that may share an instruction. The bit chooses the key if it is set.
var opposites = map[ir.Op]ir.Op{
	ir.OpSub: ir.OpAdd, ir.OpXor: ir.OpAdd, ir.OpLShr: ir.OpShl, ir.OpAShr: ir.OpLShr, ir.OpOr: ir.OpAnd,
	ir.OpSMax: ir.OpSMin, ir.OpUMax: ir.OpUMin, ir.OpSExt: ir.OpZExt,
}

// pairedGroups is how many of the best groups look for a partner. Tuned on the workloads.
const pairedGroups = 300

// pairUp returns the groups that some groups make with their opposites.
func (s *search) pairUp(groups []*group) (pairs []*group) {
	for _, g := range groups[:min(len(groups), pairedGroups)] {
		// Two plain operations, such as min and max, are two standard instructions.
		if g.lanes.count > 0 || g.find(ir.OpBr) != none || g.operations() == 1 {
			continue
		}
		for i, t := range g.terms {
			opposite, hasOne := opposites[t.op]
			if !hasOne {
				continue
			}
			r, ok := s.reduce(g.with(i, opposite), idleness{dropped: none})
			if partner := s.groups[r.key]; ok && partner != nil && partner.saving > adoptingShare*g.saving {
				pairs = append(pairs, s.pair(g, i, partner, &r))
			}
		}
	}
	return pairs
}

// with returns a shape with another operation in one term.
func (s *shape) with(number int, op ir.Op) *shape {
	other := *s
	other.terms = slices.Clone(s.terms)
	other.terms[number].op = op
	return &other
}

// pair returns the group in which a new hole, the last, chooses between a term's operation and its opposite.
func (s *search) pair(g *group, number int, partner *group, r *reduction) *group {
	const added = 3 // terms, after the given one: its opposite, the hole and the choice
	moved := func(old int) int {
		if old >= number {
			return old + added
		}
		return old
	}
	movedAll := func(old []int) (numbers []int) {
		for _, n := range old {
			numbers = append(numbers, moved(n))
		}
		return numbers
	}
	both := &shape{results: movedAll(g.results), effect: moved(g.effect), registers: g.registers, holes: append(movedAll(g.holes), number+2), trust: g.trust}
	for i, t := range g.terms {
		t.args = movedAll(t.args)
		if both.terms = append(both.terms, t); i == number {
			both.terms = append(both.terms,
				term{op: opposites[t.op], bits: t.bits, args: t.args},
				term{op: hole, bits: 1, index: len(g.holes)},
				term{op: ir.OpSelect, bits: t.bits, args: []int{number + 2, number, number + 1}})
		}
	}
	paired := &group{shape: both, saving: g.saving + partner.saving}
	inMode := func(sites []*site, mode int64, place func(*site) *site) (placed []*site) {
		for _, at := range sites {
			if at = place(at); at != nil {
				at.constants = append(slices.Clip(at.constants), mode)
				placed = append(placed, at)
			}
		}
		return placed
	}
	copied := func(at *site) *site { return new(*at) }
	paired.sites = slices.Concat(inMode(g.sites, 1, copied), inMode(partner.sites, 0, r.widened))
	paired.adopted = slices.Concat(inMode(g.adopted, 1, copied), inMode(partner.adopted, 0, r.widened))
	return paired
}

// mode returns the choice that a hole makes between opposites, or nil.
func (s *shape) mode() *term {
	i := slices.IndexFunc(s.terms, func(t term) bool { return t.op == ir.OpSelect && s.terms[t.args[0]].op == hole })
	if i < 0 {
		return nil
	}
	return &s.terms[i]
}

// modeNames returns what assembly writes for the two values of a shape's mode.
func (s *shape) modeNames() (unset, set string) {
	name := func(number int) string {
		op := s.terms[number].op
		if words[op].mnemonic == "" {
			return fmt.Sprint(op)
		}
		return words[op].mnemonic
	}
	return name(s.mode().args[2]), name(s.mode().args[1])
}

func (p *proposal) isMode(immediate int) bool {
	return p.mode() != nil && p.bindings[len(p.bindings)-1].immediate == immediate
}
