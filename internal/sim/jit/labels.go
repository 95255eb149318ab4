package jit

import (
	"slices"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// label is the start of a block, with the state that it expects.
type label struct {
	state
	key specialise.Key
	// address is 0 until the block is placed.
	address int32
	// block is its node, for as long as its region is being compiled.
	block int32
	// inner says that it lies within an instruction, where nothing may leave.
	inner bool
	// joins says that there may be several ways to it.
	joins bool
	tier  tier
	// links are the first tier's jumps to it from when it had been placed. Every cycle with such code has one.
	links []host.Link
}

// sinceAllowance lets paths that are a little longer than the first join it without a check of the fuel.
const sinceAllowance = 24

// define gives block b a label, to suit the present state.
func (c *compiler) define(b int32) *label {
	n := &c.nodes[b]
	l := &label{state: c.state, key: c.unit.Guests[c.unit.Blocks[b].Guest].Key, block: b, inner: !n.head, joins: n.joins, tier: c.tier}
	n.label = l
	for r, v := range l.holder {
		if v >= specialise.FirstLocal || v >= specialise.FirstCarried && n.distance[v] == unused {
			l.release(host.Reg(r))
		}
	}
	if !n.joins {
		return l
	}
	// Trust costs the other ways in a check, so it is kept only if it will be needed here or on the loop's next turn.
	needed, bounded := n.wants|1<<hart.SP, uint32(0)
	if n.cyclic {
		needed = l.trusted
	} else if n.loop >= 0 && c.nodes[n.loop].label != nil {
		needed, bounded = needed|c.nodes[n.loop].label.trusted, c.nodes[n.loop].label.modest
	}
	if l.modest = 0; c.keepsBounds() && n.cyclic {
		l.modest = c.modestRegisters()
	} else if bounded != 0 {
		l.modest = c.modestRegisters() & bounded
	}
	if l.trusted &= needed; n.cyclic {
		c.furnishLoop(l, b)
	} else if !l.inner && l.state != c.convention {
		l.since += sinceAllowance
	}
	if l.inner || c.wary[l.key] {
		l.trusted, l.modest = 0, 0
	}
	l.setModest(l.modest)
	l.loose = 0
	for r, v := range l.holder {
		if v >= specialise.FirstFloat && v.IsGuest() && l.trusted>>v&1 != 0 {
			l.loose |= 1 << r
		}
	}
	for v := range l.slack {
		switch {
		case l.trusted>>v&1 == 0:
			l.slack[v] = 0
		case n.cyclic || n.loop < 0 || v == int(hart.SP):
			l.slack[v] = labelSlack
		default: // less than the top of the loop allows, so that a pointer can be stepped and come round without a check
			l.slack[v] = min(max(l.slack[v], accessSlack)+joinSlack, max(l.slack[v], labelSlack))
		}
	}
	return l
}

func (s *state) release(r host.Reg) {
	s.holder[r] = specialise.None
	s.dirty &^= 1 << r
	s.loose &^= 1 << r
}

// leastAlignedTurns is how long a loop must run to make up for the padding before it.
const leastAlignedTurns = 8

// place starts the code of block b.
func (c *compiler) place(b int32) {
	n := &c.nodes[b]
	if n.label == nil {
		// Only seldom-taken edges lead here, and the first has the say.
		d := &c.detours[slices.IndexFunc(c.detours, func(d detour) bool { return d.label == nil && d.to.Block == b })]
		c.adopt(&d.state)
		c.define(b)
	}
	if n.cyclic && (c.tier == second && n.turns >= leastAlignedTurns || !c.tiered) {
		c.machine.AlignLoop()
	}
	n.label.address = c.machine.Here()
	for _, link := range n.arrivals {
		c.machine.Bind(link, c.machine.Here())
	}
	c.adopt(&n.label.state)
}
