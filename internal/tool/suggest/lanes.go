package suggest

import (
	"slices"

	"rivet/internal/ir"
)

// lanes says that a shape is done once for each lane of its registers. It is zero for a scalar shape.
type lanes struct {
	count  int
	packed uint8 // the registers that hold lanes, a bit for each; the others serve all lanes alike
	// sum is one more than the register that each lane's result replaces, for the next lane to go on from.
	// If it is 0, the results are packed too.
	sum int
}

// findLanes records the sites in a loop over arrays of bytes or halfwords. The compiler unrolls such a loop
// by the lanes of an instruction, so one round then does the work of several.
// It is given the loop before unrolling, and the blocks of the program as it is really built.
func (s *search) findLanes(b *block, built []*block) {
	if !b.loops {
		return
	}
	s.findAllCuts(b)
	for _, n := range b.nodes {
		switch {
		case n.op == ir.OpStore && s.walksArray(n):
			s.addLanes(b, built, n.args[1], nil, n.bits)
		case n.carried != nil && len(n.users) == 1:
			s.addLanes(b, built, n.carried, n, 0)
		}
	}
}

// walksArray reports whether an access goes to the next element in each round.
func (s *search) walksArray(access *node) bool {
	step := int64(access.bits / 8)
	var stride func(n *node) (int64, bool)
	stride = func(n *node) (int64, bool) {
		constant := len(n.args) == 2 && n.args[1].op == ir.OpConst
		switch {
		case n.carried != nil:
			next := n.carried
			if next.op != ir.OpAdd || next.args[0] != n || next.args[1].op != ir.OpConst {
				return 0, false
			}
			return next.args[1].value, true
		case n.op == opaque, n.op == ir.OpConst:
			return 0, true
		case n.op == ir.OpAdd && (constant || n.args[0].op == opaque || n.args[1].op == opaque):
			a, okA := stride(n.args[0])
			b, okB := stride(n.args[1])
			return a + b, okA && okB
		case n.op == ir.OpShl && constant:
			a, ok := stride(n.args[0])
			return a << n.args[1].value, ok
		}
		return 0, false
	}
	by, ok := stride(access.args[0])
	return ok && by == step && access.bits < s.xlen
}

// addLanes looks for a cut of a value whose leaves are elements of arrays, the sum so far, or the same in all rounds.
func (s *search) addLanes(b *block, built []*block, root, sum *node, bits int) {
	for i := range root.cuts {
		c, laneBits := &root.cuts[i], bits
		isLane := func(leaf *node) bool { return leaf.op == ir.OpLoad && s.walksArray(leaf) }
		fits := sum == nil || c.has(sum)
		for _, leaf := range c.leaves[:c.count] {
			if isLane(leaf) && laneBits == 0 {
				laneBits = leaf.bits
			}
			invariant := leaf.op == ir.OpConst || leaf.op == opaque && leaf.carried == nil && leaf.line == 0
			fits = fits && (leaf == sum || invariant || isLane(leaf) && leaf.bits == laneBits)
		}
		cone := s.cone(c, root)
		if !fits || !slices.ContainsFunc(c.leaves[:c.count], isLane) || slices.ContainsFunc(cone, (*node).isAccess) || !s.canFuse(cone, c, []*node{root}) {
			continue
		}
		count := s.xlen / laneBits
		at := &site{block: b, root: root, share: 1 / float64(count)}
		for _, unrolled := range built {
			if unrolled.loops && unrolled.holds(b, root) {
				at.replaces += s.roundCycles(unrolled) * unrolled.times / b.times
				at.nodes = append(at.nodes, unrolled.work()...)
			}
		}
		if at.nodes == nil {
			continue
		}
		// All else in the loop, its branch included, is then done once for all lanes.
		at.replaces -= s.roundCycles(b) * at.share
		for _, n := range cone {
			at.replaces += n.cost * at.share
		}

		h := s.newShaper(c, at)
		h.results, h.lanes.count = []int{h.number(root)}, count
		for _, leaf := range c.leaves[:c.count] {
			switch index := h.terms[h.numbers[leaf]].index; {
			case leaf == sum:
				h.lanes.sum = index + 1
			case isLane(leaf):
				h.lanes.packed |= 1 << index
			}
		}
		s.group(&h.shape, at)
	}
}

// holds reports whether a block has a copy of a node from another build.
func (b *block) holds(other *block, original *node) bool {
	return b.functionName() == other.functionName() && slices.ContainsFunc(b.nodes, func(n *node) bool {
		return n.op == original.op && b.place(n) == other.place(original)
	})
}

// work returns the nodes of a block that cost something, but for its branch.
func (b *block) work() (nodes []int32) {
	for _, n := range b.nodes {
		if n.cost > 0 && n.op != ir.OpBr {
			nodes = append(nodes, n.id)
		}
	}
	return nodes
}

// roundCycles estimates one round of a loop that is one block.
func (s *search) roundCycles(b *block) float64 {
	cycles := float64(s.core.Control.Backward.Taken) - s.leastCycles
	for _, n := range b.nodes {
		cycles += n.cost
	}
	return cycles
}

// laneBits returns the width of a lane.
func (s *shape) laneBits() int {
	return s.terms[slices.IndexFunc(s.terms, func(t term) bool { return t.op == register && s.lanes.packed>>t.index&1 != 0 })].bits
}

func (s *shape) runLanes(registers []uint64, constants []int64) (o outcome) {
	bits, inputs := s.laneBits(), slices.Clone(registers)
	for lane := range s.lanes.count {
		for i := range inputs {
			if s.lanes.packed>>i&1 != 0 {
				inputs[i] = registers[i] >> (lane * bits)
			}
		}
		if result := s.runOnce(inputs, constants).results[0]; s.lanes.sum > 0 {
			inputs[s.lanes.sum-1], o.results[0] = result, result
		} else {
			o.results[0] |= result << (lane * bits)
		}
	}
	return o
}
