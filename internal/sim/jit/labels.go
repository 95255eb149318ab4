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
	// dead has the integer registers that need no value.
	dead uint32
	// links are the first tier's jumps to it from when it had been placed. Every cycle with such code has one.
	links []host.Link
}

// sinceAllowance lets paths that are a little longer than the first join it without a check of the fuel.
const sinceAllowance = 24

// define gives block b a label, to suit the present state.
func (c *compiler) define(b int32) *label {
	n := &c.nodes[b]
	l := &label{state: c.state, key: c.unit.Guests[c.unit.Blocks[b].Guest].Key, block: b, inner: !n.head, joins: n.joins, tier: c.tier, dead: n.dead}
	n.label = l
	l.dropDead(l.dead)
	for r, v := range l.holder {
		if v >= specialise.FirstLocal || v >= specialise.FirstCarried && n.distance[v] == unused {
			l.release(host.Reg(r))
		}
	}
	if !n.joins {
		return l
	}
	c.keepNeeded(l)
	if n.cyclic {
		c.furnishLoop(l, b)
	} else if !l.inner && l.state != c.convention {
		l.since += sinceAllowance
	}
	if l.inner || c.wary[l.key] {
		l.trusted, l.modest = 0, 0
	}
	l.dropDead(l.dead)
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

// keepNeeded drops what a join knows of addresses, unless that will be needed after it or on its loop's next turn.
// Whatever is kept may cost the other ways in a check.
func (c *compiler) keepNeeded(l *label) {
	n := &c.nodes[l.block]
	trusted, modest := n.wants|1<<hart.SP, uint32(0)
	switch {
	case n.cyclic && c.keepsBounds():
		trusted, modest = l.trusted, c.modestRegisters()
	case n.cyclic:
		trusted = l.trusted
	case n.loop >= 0 && c.nodes[n.loop].label != nil:
		top := c.nodes[n.loop].label
		if trusted |= top.trusted; top.modest != 0 {
			modest = top.modest & c.modestRegisters()
		}
	}
	l.trusted, l.modest = l.trusted&trusted, modest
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
	if n.cyclic && (c.tier == secondTier && n.turns >= leastAlignedTurns || !c.tiered) {
		c.machine.AlignLoop()
	}
	n.label.address = c.machine.Here()
	for _, link := range n.arrivals {
		c.machine.Bind(link, c.machine.Here())
	}
	c.adopt(&n.label.state)
}
