package suggest

import (
	"slices"

	"rivet/internal/ir"
)

// An instruction can do less than its behaviour: it can shift by 0, add x0, or give a result that nothing reads. The
// compiler finds such uses, so one general instruction can take the place of several plain ones. This file gives each
// shape the sites of the smaller shapes that it turns into when some of it is idle.

// Tuned on the workloads: more finds nothing better.
const (
	mostIdle      = 3   // operations and results of one shape
	mostReduced   = 24  // smaller shapes for each
	adoptingShare = 0.1 // of what the adopted sites save, that a shape's own must save
)

// idleness says which parts of a shape do nothing.
type idleness struct {
	passes  map[int]int // for a term, the operand that it passes on
	dropped int         // a result, or none
}

// neutral returns the constant with which an operation passes on its other operand.
func neutral(op ir.Op) (value int64, ok bool) {
	switch {
	case op == ir.OpAnd:
		return -1, true
	case op == ir.OpAdd, op == ir.OpSub, op == ir.OpOr, op == ir.OpXor, op.IsShiftOrRotation():
		return 0, true
	}
	return 0, false
}

// waysToIdle returns the choices of idle parts, the fewest first.
func (s *shape) waysToIdle() []idleness {
	uses := s.uses()
	ways := []idleness{{dropped: none}}
	if stepped := s.steppedPointer(); len(s.results) == 2 && stepped.input == none {
		ways = append(ways, idleness{dropped: 0}, idleness{dropped: 1})
	}
	for i, t := range s.terms {
		value, canIdle := neutral(t.op)
		if !canIdle || i == s.address() {
			continue
		}
		earlier := len(ways)
		for k, arg := range t.args {
			isZeroRegister := s.terms[arg].op == register && value == 0
			if uses[arg] > 1 || s.terms[arg].op != hole && !isZeroRegister || k == 0 && !t.op.IsCommutative() {
				continue
			}
			for _, way := range ways[:earlier] {
				if len(way.passes) < mostIdle && len(ways) < 4*mostReduced {
					more := idleness{map[int]int{i: t.args[1-k]}, way.dropped}
					for number, passed := range way.passes {
						more.passes[number] = passed
					}
					ways = append(ways, more)
				}
			}
		}
	}
	slices.SortStableFunc(ways, func(a, b idleness) int { return len(a.passes) - len(b.passes) })
	return ways[1:min(len(ways), 1+mostReduced)]
}

// uses counts, for each term, the operands and results that it is.
func (s *shape) uses() []int {
	uses := make([]int, len(s.terms))
	for _, t := range s.terms {
		for _, arg := range t.args {
			uses[arg]++
		}
	}
	for _, result := range s.results {
		uses[result]++
	}
	return uses
}

// reduction is a smaller shape that a larger one turns into.
type reduction struct {
	key       string
	holes     []int // for each of its holes, the larger shape's, or none for an offset that must be 0
	registers []int // likewise
	constants []int64
}

// reduce spells out what is left of a shape as nodes, so that the shaper numbers it as it would a program's.
func (s *search) reduce(sh *shape, idle idleness) (r reduction, ok bool) {
	r.constants = make([]int64, len(sh.holes))
	nodes := make([]*node, len(sh.terms))
	var c cut
	var build func(number int) *node
	build = func(number int) *node {
		t := sh.terms[number]
		if passed, isIdle := idle.passes[number]; isIdle {
			if other := sh.terms[t.args[0]+t.args[1]-passed]; other.op == hole {
				r.constants[other.index], _ = neutral(t.op)
			}
			return build(passed)
		}
		if nodes[number] == nil {
			// A leaf's value says which of the shape's it is, from 1.
			n := &node{op: t.op, pred: t.pred, bits: t.bits, value: int64(t.index + 1)}
			for _, arg := range t.args {
				n.args = append(n.args, build(arg))
			}
			if nodes[number] = n; t.op == register {
				c.leaves[c.count] = n
				c.count++
			}
		}
		return nodes[number]
	}
	var roots []*node
	for i, result := range sh.results {
		if i == idle.dropped {
			continue
		}
		root := build(result)
		if len(root.args) == 0 || slices.Contains(roots, root) {
			return r, false
		}
		roots = append(roots, root)
	}
	if sh.effect != none {
		roots = append(roots, build(sh.effect))
	}
	if s.cone(&c, roots...) == nil {
		return r, false
	}
	at := new(site)
	h := s.shaped(&c, at, roots)
	if (h.address() == none) != (sh.address() == none) {
		return r, false // an access is never idle
	}
	r.key, r.registers = h.key(), make([]int, c.count)
	for _, from := range at.constants {
		r.holes = append(r.holes, int(from)-1)
	}
	for _, leaf := range c.leaves[:c.count] {
		r.registers[h.terms[h.numbers[leaf]].index] = int(leaf.value) - 1
	}
	return r, true
}

// adopt returns the sites of smaller shapes that a group's shape can serve, with their constants in its holes.
func (s *search) adopt(g *group) (sites []*site) {
	if g.lanes.count > 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, idle := range g.waysToIdle() {
		r, ok := s.reduce(g.shape, idle)
		smaller := s.groups[r.key]
		if !ok || smaller == nil || seen[r.key] || g.saving < adoptingShare*smaller.saving {
			continue
		}
		seen[r.key] = true
		for _, at := range smaller.sites {
			if adopted := r.widened(at); adopted != nil {
				sites = append(sites, adopted)
			}
		}
	}
	return sites
}

// widened returns a site of the smaller shape as one of the larger, or nil.
func (r *reduction) widened(at *site) *site {
	wide := *at
	wide.constants, wide.dying = slices.Clone(r.constants), 0
	for i, hole := range r.holes {
		if hole != none {
			wide.constants[hole] = at.constants[i]
		} else if at.constants[i] != 0 {
			return nil
		}
	}
	for i, register := range r.registers {
		wide.dying |= at.dying >> i & 1 << register
	}
	return &wide
}
