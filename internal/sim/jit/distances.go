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

// outlook is what lies ahead of some place. Its sets have a bit for each of the guest's registers, and leave out cold paths.
type outlook struct {
	// distance holds, for each register and carried temporary, how many operations away its next mention is.
	distance [specialise.FirstLocal]uint8
	// reads has those for which that is a read, and addresses those for which it is as an address.
	reads, addresses uint64
	// wants has those that will need to be trusted.
	// indexes has those that addresses are made of, on cold paths too.
	wants, indexes uint64
}

// measure finds the outlook of every block.
func (c *compiler) measure() {
	c.listVariables()
	for b := range c.nodes {
		c.nodes[b].outlook = c.nothing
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

// lookBeyond finds the outlook at the end of b.
func (c *compiler) lookBeyond(b int32, after *outlook) {
	block, n := &c.unit.Blocks[b], &c.nodes[b]
	if block.End != specialise.Goto && block.End != specialise.Branch {
		*after = c.outside
		return
	}
	*after = c.nothing
	for k, t := range block.Exits() {
		from, detour := &c.outside, uint8(0)
		if t.Block != specialise.Outside {
			from = &c.nodes[t.Block].outlook
			after.indexes |= from.indexes
		}
		if n.flows[k]*4 < n.flows[1-k] {
			detour = coldDetour
		} else {
			after.wants, after.reads, after.addresses = after.wants|from.wants, after.reads|from.reads, after.addresses|from.addresses
		}
		for _, v := range c.mentioned {
			if d := from.distance[v]; d != unused {
				after.distance[v] = min(after.distance[v], min(d, farAway-detour)+detour)
			}
		}
	}
}

// measureBlock reports whether it found another temporary to be live.
func (c *compiler) measureBlock(b int32) bool {
	block, n, ops := &c.unit.Blocks[b], &c.nodes[b], c.opsOf(b)
	var o outlook
	c.lookBeyond(b, &o)
	length := uint8(min(len(ops)+1, farAway))
	for _, v := range c.mentioned {
		if d := o.distance[v]; d != unused {
			o.distance[v] = min(d, farAway-length) + length
		}
	}
	read := func(v specialise.Var, at int) {
		if v > specialise.None && v < specialise.FirstLocal {
			o.distance[v], o.reads, o.addresses = uint8(min(at, farAway)), o.reads|1<<v, o.addresses&^(1<<v)
		}
	}
	read(block.A, len(ops))
	read(block.B, len(ops))
	for at := len(ops) - 1; at >= 0; at-- {
		op := &ops[at]
		if c.tier == secondTier {
			c.traceIndexes(op, &o)
		}
		if op.Dst.IsGuest() {
			wanted, bit := o.wants>>op.Dst&1 != 0, uint64(1)<<op.Dst
			o.distance[op.Dst], o.reads, o.addresses = uint8(min(at, farAway)), o.reads&^bit, o.addresses&^bit
			if o.wants &^= bit; wanted && op.Args[0].IsGuest() && c.keepsTrust(op) {
				o.wants |= 1 << op.Args[0]
			}
		} else if op.Dst < specialise.FirstLocal {
			o.distance[op.Dst] = unused
		}
		for _, v := range op.Args {
			read(v, at)
		}
		if v := op.Args[0]; v.IsGuest() && op.Code.ReachesGuest() {
			if o.addresses |= 1 << v; !op.Safe && c.checksRange() {
				o.wants |= 1 << v
			}
		} else if op.Code == specialise.CheckBox {
			o.wants |= 1 << v
		}
	}
	grew := false
	for v := specialise.FirstCarried; v < specialise.FirstLocal && c.carries; v++ {
		grew = grew || o.distance[v] != unused && n.distance[v] == unused
	}
	n.outlook = o
	return grew
}

// traceIndexes follows addresses back through op.
func (c *compiler) traceIndexes(op *specialise.Op, o *outlook) {
	mark := func(v specialise.Var, is bool) (was bool) {
		if v >= specialise.FirstLocal {
			was, c.localIndexes[v] = c.localIndexes[v], is
		} else if v.IsGuest() {
			was = o.indexes>>v&1 != 0
			if o.indexes &^= 1 << v; is {
				o.indexes |= 1 << v
			}
		}
		return was
	}
	if _, isSum := c.scaleOf(op); mark(op.Dst, false) && isSum || op.Code.ReachesGuest() && !op.Safe {
		if mark(op.Args[0], true); isSum {
			mark(op.Args[1], true)
		}
	}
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
		if c.nothing.distance[v] = farAway; v >= specialise.FirstCarried {
			c.nothing.distance[v] = unused
		}
	}
	c.outside = c.nothing
	c.outside.wants = 1 << hart.SP
	for _, v := range c.convention.holder {
		note(v)
		c.outside.distance[v], c.outside.reads = 4, c.outside.reads|1<<v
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
