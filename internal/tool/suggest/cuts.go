package suggest

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
)

// The bounds of the search, tuned on the workloads: twice as much finds nothing better.
const (
	maxRegisters  = 3  // that one proposal reads
	maxCone       = 64 // nodes, constants included; a count of bits takes about 40
	maxOperations = 24 // in a proposal
	cutsPerNode   = 24
	pairedCuts    = 6  // of each result of a proposal that has two
	partners      = 12 // the nearest nodes that are tried as a second result
)

// cut is the values from which a node can be computed: its leaves. The nodes between are its cone.
// Leaves are in the order of their ids, and the unused places are nil.
type cut struct {
	leaves [maxRegisters]*node
	count  int
	size   int // of the cone
}

func (c *cut) has(n *node) bool { return slices.Contains(c.leaves[:c.count], n) }

// join adds the leaves of another cut, except one, and reports whether they fit.
func (c *cut) join(other *cut, except *node, most int) bool {
	for _, leaf := range other.leaves[:other.count] {
		if leaf == except || c.has(leaf) {
			continue
		}
		if c.count == most {
			return false
		}
		at := c.count
		for ; at > 0 && c.leaves[at-1].id > leaf.id; at-- {
			c.leaves[at] = c.leaves[at-1]
		}
		c.leaves[at] = leaf
		c.count++
	}
	return true
}

// cone returns the nodes between some roots and the leaves of a cut, operands first, or nil if they are too many.
func (s *search) cone(c *cut, roots ...*node) []*node {
	s.stamp++
	nodes := s.scratch[:0]
	var visit func(n *node)
	visit = func(n *node) {
		if n.stamp == s.stamp || c.has(n) || len(nodes) > maxCone {
			return
		}
		n.stamp = s.stamp
		for _, arg := range n.args {
			visit(arg)
		}
		nodes = append(nodes, n)
	}
	for _, root := range roots {
		visit(root)
	}
	if s.scratch = nodes; len(nodes) > maxCone {
		return nil
	}
	return nodes
}

// isPrivate reports whether nothing outside the cone that was walked last needs a node.
func (s *search) isPrivate(n *node) bool {
	return !n.escapes && !slices.ContainsFunc(n.users, func(user *node) bool { return user.stamp != s.stamp })
}

// ways returns the cuts by which a user can take a node: as a leaf, or with one of its cones.
func ways(n *node) []cut {
	self := cut{leaves: [maxRegisters]*node{n}, count: 1}
	if n.op == ir.OpConst && fitsImmediate(n.value) {
		return []cut{{}}
	}
	if n.op == ir.OpConst {
		return []cut{{}, self}
	}
	return append([]cut{self}, n.cuts...)
}

// findCuts gives a node the cuts that those of its operands combine to.
func (s *search) findCuts(n *node) {
	if len(n.args) == 0 {
		return
	}
	cuts := []cut{{}}
	for _, arg := range n.args {
		var longer []cut
		seen := map[cut]bool{}
		choices := ways(arg)
		for _, c := range cuts {
			for i := range choices {
				if joined := c; joined.join(&choices[i], nil, s.reads) && !seen[joined] {
					longer, seen[joined] = append(longer, joined), true
				}
			}
		}
		cuts = longer
	}
	for i := range cuts {
		cuts[i].size = len(s.cone(&cuts[i], n))
	}
	cuts = slices.DeleteFunc(cuts, func(c cut) bool { return c.size == 0 })
	slices.SortStableFunc(cuts, func(a, b cut) int { return cmp.Compare(a.size, b.size) })
	if len(cuts) > cutsPerNode {
		// Beside the smallest, keep those with few leaves: they leave room for a user's other operands.
		slices.SortStableFunc(cuts[cutsPerNode/2:], func(a, b cut) int { return cmp.Compare(a.count, b.count) })
		cuts = slices.Clone(cuts[:cutsPerNode])
	}
	n.cuts = cuts
}

// findAllCuts gives each node of a block its cuts.
func (s *search) findAllCuts(b *block) {
	for _, n := range b.nodes {
		if s.findCuts(n); s.raise(n) {
			s.findCuts(n)
		}
	}
}

// findSites records every place in a block where one instruction could do the work of several.
func (s *search) findSites(b *block) {
	s.findAllCuts(b)
	// Raising leaves the nodes that it has replaced without a user.
	live := slices.DeleteFunc(slices.Clone(b.nodes), func(n *node) bool { return len(n.cuts) == 0 || n.isDead() })
	for i, n := range live {
		for c := range n.cuts {
			s.addSite(b, &n.cuts[c], n)
		}
		for _, earlier := range live[max(i-partners, 0):i] {
			s.findPairs(b, earlier, n)
		}
	}
}

func (n *node) isEffect() bool { return n.op == ir.OpStore || n.op == ir.OpBr }
func (n *node) isDead() bool   { return !n.isEffect() && !n.escapes && len(n.users) == 0 }

// findPairs records the sites that have two roots: two results, or a result beside a store or a branch.
// The two must have something in common, or they would be no instruction that anyone could explain.
func (s *search) findPairs(b *block, first, second *node) {
	if first.cost == 0 && first.op != ir.OpZExt && first.op != ir.OpSExt || first.isEffect() && second.isEffect() {
		return
	}
	switch {
	case first.isEffect() && !s.goesWith(second, first), second.isEffect() && !s.goesWith(first, second):
		return
	case !first.isEffect() && !second.isEffect() && s.writes < 2:
		return
	}
	for i := range first.cuts[:min(len(first.cuts), pairedCuts)] {
		for j := range second.cuts[:min(len(second.cuts), pairedCuts)] {
			mine, other := &first.cuts[i], &second.cuts[j]
			both := cut{leaves: mine.leaves, count: mine.count}
			if !both.join(other, first, s.reads) || both.count == mine.count+other.count {
				continue
			}
			if !slices.ContainsFunc(both.leaves[:both.count], func(leaf *node) bool { return s.dependsOn(leaf, first) }) {
				s.addSite(b, &both, first, second)
			}
		}
	}
}

// goesWith reports whether a result belongs with a store or a branch: as a step, or as what is stored or tested.
func (s *search) goesWith(result, effect *node) bool {
	isStep := result.op == ir.OpAdd && result.args[1].op == ir.OpConst
	if effect.op == ir.OpBr { // the compiler gives a branch no result but the counter that it tests
		return isStep && slices.Contains(effect.args[0].args, result)
	}
	return isStep || s.dependsOn(effect, result)
}

// dependsOn reports whether a node is computed from an earlier one. Ids grow along the block.
func (s *search) dependsOn(n, earlier *node) bool {
	s.stamp++
	var visit func(n *node) bool
	visit = func(n *node) bool {
		if n.id < earlier.id || n.stamp == s.stamp {
			return false
		}
		n.stamp = s.stamp
		return n == earlier || slices.ContainsFunc(n.args, visit)
	}
	return visit(n)
}

// site is a place where an instruction could stand.
type site struct {
	block     *block
	root      *node
	nodes     []int32 // those with a cost, which it would replace
	replaces  float64 // their cycles
	share     float64 // how often the instruction runs for each run of the block
	constants []int64 // by hole of the shape
	dying     uint8   // the registers that nothing else needs, a bit for each
}

// addSite records a cone if a single instruction could replace it.
func (s *search) addSite(b *block, c *cut, roots ...*node) {
	cone := s.cone(c, roots...)
	if c.count == 0 || cone == nil || !s.canFuse(cone, c, roots) {
		return
	}
	at := &site{block: b, root: roots[len(roots)-1], share: 1}
	for _, n := range cone {
		if n.cost > 0 {
			at.nodes, at.replaces = append(at.nodes, n.id), at.replaces+n.cost
		}
	}
	for _, leaf := range c.leaves[:c.count] {
		if leaf.op == ir.OpAdd && leaf.cost == 0 { // it was an access's offset, and would need an instruction
			at.replaces -= s.leastCycles
		}
		if leaf.isSymbol && slices.ContainsFunc(cone, func(n *node) bool { return n.isAccess() && n.args[0] == leaf }) {
			at.replaces -= s.leastCycles * b.constants
		}
	}
	if at.replaces <= s.leastCycles {
		return
	}
	sh := s.shapeOf(c, at, roots)
	s.group(sh, at)
	// A step joins its branch only once layout has decided which way that goes, which is hard to foresee.
	if at.root.op == ir.OpBr && len(roots) > 1 {
		other := sh.with(sh.effect, ir.OpBr)
		other.terms[sh.effect].pred = at.root.pred.Inverse()
		s.group(other, at)
	}
}

func (s *search) canFuse(cone []*node, c *cut, roots []*node) bool {
	isBit := func(n *node) bool { return n.bits <= 1 && !n.isEffect() }
	if slices.ContainsFunc(c.leaves[:c.count], isBit) || slices.ContainsFunc(roots, isBit) {
		return false
	}
	last := roots[len(roots)-1]
	var load, store *node
	operations := 0
	for _, n := range cone {
		isRoot := slices.Contains(roots, n)
		if isRoot && len(roots) > 1 && !n.isEffect() && s.isPrivate(n) {
			return false // it need not be a result
		}
		// What other code needs stays, so nothing would be gained by computing it again. What is free may be.
		if !isRoot && !s.isPrivate(n) && (n.cost > 0 || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.cost > 0 && !c.has(arg) })) {
			return false
		}
		switch {
		case n.op == ir.OpLoad && (load != nil || !isRoot && n.epoch != last.epoch):
			return false
		case n.op == ir.OpLoad:
			load = n
		case n.op == ir.OpStore:
			store = n
		}
		if n.op != ir.OpConst && !n.op.IsResize() {
			operations++
		}
	}
	const stepAndBranch = 3 // the sum, the comparison and the branch
	if last.op == ir.OpBr && len(roots) > 1 && operations > stepAndBranch {
		return false
	}
	accesses := load != nil || store != nil
	twoPlaces := load != nil && store != nil && load.args[0] != store.args[0]
	return operations <= maxOperations && !twoPlaces && (!accesses || last.op != ir.OpBr)
}
