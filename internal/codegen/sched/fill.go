package sched

import (
	"slices"

	"rivet/internal/codegen/mir"
)

// crossed sums up the nodes that a candidate would change places with.
type crossed struct {
	claims, uses regs
	flags        mir.Flags
}

func (c *crossed) add(n *node) {
	c.claims, c.uses, c.flags = c.claims|n.claims, c.uses|n.uses, c.flags|n.flags
}

// blocks reports whether registers keep n from crossing.
func (c *crossed) blocks(n *node) bool { return n.claims&(c.claims|c.uses)|n.uses&c.claims != 0 }

func (n *node) fills() bool { return n.kind >= Movable && n.cycles > 0 }

// The worth of a node that is pulled into a gap.
const (
	leavesGap = iota + 1 // it was filling another
	harmless
	hastens // its own result is late, and now comes sooner
)

// pull moves a later node to place k, where another would wait, and reports whether it did.
func (s *Scheduler) pull(b mir.Block, k int) bool {
	nodes := s.nodes
	var between crossed
	best, bestWorth, bestSteps := 0, 0, false
	for j := k + 1; j < min(len(nodes), k+1+window) && bestWorth < hastens && nodes[j-1].kind != Barrier; j++ {
		between.add(&nodes[j-1])
		n := &nodes[j]
		if !n.fills() {
			continue
		}
		steps := between.blocks(n)
		if steps && !s.mayStepOver(n, nodes[k:j]) || !s.mayCross(n, nodes[k:j], between.flags) || s.waitAt(k, n) > 0 {
			continue
		}
		worth := harmless
		switch before := &nodes[j-1]; {
		case n.latency > n.cycles:
			worth = hastens
		case steps, j+1 < len(nodes) && before.latency > before.cycles && before.late&nodes[j+1].uses != 0:
			worth = leavesGap
		}
		if worth > bestWorth {
			best, bestWorth, bestSteps = j, worth, steps
		}
	}
	if best == 0 {
		return false
	}
	if bestSteps {
		s.stepOver(&nodes[best], nodes[k:best])
	}
	s.f.Move(nodes[best].inst, b, nodes[k].inst)
	rotateRight(nodes[k : best+1])
	return true
}

// mayStepOver reports whether n steps a register that some nodes use only as the base of their accesses.
func (s *Scheduler) mayStepOver(n *node, others []node) bool {
	step := s.f.Operands(n.inst)
	if n.kind != Step || s.virtual || step[0].Ref != step[1].Ref || step[2].Kind != mir.KindImm {
		return false
	}
	return !slices.ContainsFunc(others, func(other node) bool {
		if (other.defs|other.uses)&n.defs == 0 {
			return false
		}
		access := s.f.Operands(other.inst)
		return other.bytes == 0 || access[0].Ref == step[0].Ref || access[1].Kind != mir.KindImm ||
			max(access[1].Imm-step[2].Imm, step[2].Imm-access[1].Imm) > s.target.MaxOffset
	})
}

func (s *Scheduler) stepOver(n *node, others []node) {
	for _, other := range others {
		if other.uses&n.defs != 0 {
			s.f.Operands(other.inst)[1].Imm -= s.f.Operands(n.inst)[2].Imm
		}
	}
}

// push moves an earlier node to just before node k, if that then starts sooner, and reports whether it did.
func (s *Scheduler) push(b mir.Block, k int) bool {
	nodes := s.nodes
	if s.f.Insts[s.f.Insts[nodes[k].inst].Prev].Is(mir.Terminator) {
		return false
	}
	var between crossed
	start := nodes[k].start
	for j := k - 2; j >= max(k-window, 0) && nodes[j+1].kind != Barrier; j-- {
		between.add(&nodes[j+1])
		n := &nodes[j]
		if !n.fills() || between.blocks(n) || !s.mayCross(n, nodes[j+1:k], between.flags) {
			continue
		}
		// Its own late result would only move the gap.
		if n.latency > n.cycles && k+1 < len(nodes) && n.late&nodes[k+1].uses != 0 && n.latency-n.cycles > nodes[k].cycles {
			continue
		}
		rotateLeft(nodes[j:k])
		if s.retime(j, k); nodes[k].start < start {
			s.f.Move(nodes[k-1].inst, b, nodes[k].inst)
			return true
		}
		rotateRight(nodes[j:k])
		s.retime(j, k)
	}
	return false
}

func (s *Scheduler) retime(first, last int) {
	for k := first; k <= last; k++ {
		s.keepTime(k)
	}
}

func rotateLeft(nodes []node) {
	first := nodes[0]
	copy(nodes, nodes[1:])
	nodes[len(nodes)-1] = first
}

func rotateRight(nodes []node) {
	last := nodes[len(nodes)-1]
	copy(nodes[1:], nodes)
	nodes[0] = last
}
