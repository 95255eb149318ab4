package jit

import (
	"slices"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/specialise"
)

// The distances of variables that have no use in sight.
const (
	farAway = 200
	// unused is only for temporaries, as a guest register's value always matters.
	unused = 255
	// coldDetour is added along an edge that is seldom taken.
	coldDetour = 40
)

// measure finds the distances and wants of every block.
func (c *compiler) measure() {
	c.listVariables()
	for b := range c.nodes {
		c.nodes[b].distance = c.nothing
	}
	passes := 1
	if c.hasLoops {
		passes = 2
	}
	for changed := true; changed || passes > 0; passes-- {
		changed = false
		for _, b := range slices.Backward(c.graph.Order) {
			// Distances need only be near the truth, but no live temporary may seem unused.
			changed = c.measureBlock(b) && c.hasLoops || changed
		}
	}
}

// distancesAfter returns the distances and wants at the end of b.
func (c *compiler) distancesAfter(b int32) (after [specialise.FirstLocal]uint8, wants uint64) {
	block, n := &c.unit.Blocks[b], &c.nodes[b]
	if block.End != specialise.Goto && block.End != specialise.Branch {
		return c.outside, 1 << hart.SP
	}
	for k, t := range block.Exits() {
		from, detour := &c.outside, uint8(0)
		if n.flows[k]*4 < n.flows[1-k] {
			detour = coldDetour
		}
		if t.Block != specialise.Outside {
			if from = &c.nodes[t.Block].distance; detour == 0 {
				wants |= c.nodes[t.Block].wants
			}
		}
		if k == 0 {
			after = c.nothing
		}
		for _, v := range c.mentioned {
			if d := from[v]; d != unused {
				after[v] = min(after[v], min(d, farAway-detour)+detour)
			}
		}
	}
	return after, wants
}

// measureBlock reports whether it found another temporary to be live.
func (c *compiler) measureBlock(b int32) bool {
	block, n := &c.unit.Blocks[b], &c.nodes[b]
	ops := c.unit.Ops[block.FirstOp:block.EndOp]
	distance, wants := c.distancesAfter(b)
	length := uint8(min(len(ops)+1, farAway))
	for _, v := range c.mentioned {
		if d := distance[v]; d != unused {
			distance[v] = min(d, farAway-length) + length
		}
	}
	note := func(v specialise.Var, at int) {
		if v > specialise.None && v < specialise.FirstLocal {
			distance[v] = uint8(min(at, farAway))
		}
	}
	note(block.A, len(ops))
	note(block.B, len(ops))
	for at := len(ops) - 1; at >= 0; at-- {
		op := &ops[at]
		if op.Dst.IsGuest() {
			note(op.Dst, at+overwriteDelay)
			wanted := wants>>op.Dst&1 != 0
			if wants &^= 1 << op.Dst; wanted && op.Args[0].IsGuest() && c.keepsTrust(op) {
				wants |= 1 << op.Args[0]
			}
		} else if op.Dst < specialise.FirstLocal {
			distance[op.Dst] = unused
		}
		for _, v := range op.Args {
			note(v, at)
		}
		if v := op.Args[0]; v.IsGuest() && (op.Code == specialise.CheckBox || op.Code.ReachesGuest() && c.checksRange()) {
			wants |= 1 << v
		}
	}
	grew := false
	for v := specialise.FirstCarried; v < specialise.FirstLocal && c.carries; v++ {
		grew = grew || distance[v] != unused && n.distance[v] == unused
	}
	n.distance, n.wants = distance, wants
	return grew
}

// listVariables finds the variables that the distances are kept for.
func (c *compiler) listVariables() {
	var seen [specialise.FirstLocal]bool
	note := func(v specialise.Var) {
		if v > specialise.None && v < specialise.FirstLocal && !seen[v] {
			seen[v], c.mentioned = true, append(c.mentioned, v)
			c.carries = c.carries || v >= specialise.FirstCarried
		}
	}
	c.mentioned, c.carries = c.mentioned[:0], false
	for v := range specialise.FirstLocal {
		if c.nothing[v] = farAway; v >= specialise.FirstCarried {
			c.nothing[v] = unused
		}
	}
	c.outside = c.nothing
	for _, v := range c.convention.holder {
		note(v)
		c.outside[v] = 4
	}
	for n := range c.unit.Ops {
		op := &c.unit.Ops[n]
		note(op.Dst)
		for _, v := range op.Args {
			note(v)
		}
	}
	for n := range c.unit.Blocks {
		note(c.unit.Blocks[n].A)
		note(c.unit.Blocks[n].B)
	}
}
