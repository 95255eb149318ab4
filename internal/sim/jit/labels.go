package jit

import (
	"math/bits"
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
}

// sinceAllowance lets paths that are a little longer than the first join it without a check of the fuel.
const sinceAllowance = 24

// define gives block b a label, to suit the present state.
func (c *compiler) define(b int32) *label {
	n := &c.nodes[b]
	l := &label{state: c.state, key: c.unit.Guests[c.unit.Blocks[b].Guest].Key, block: b, inner: !n.head}
	n.label = l
	for r, v := range l.holder {
		if v >= specialise.FirstLocal || v >= specialise.FirstCarried && n.distance[v] == unused {
			l.release(host.Reg(r))
		}
	}
	if !n.joins {
		return l
	}
	if l.trusted &= n.wants | 1<<hart.SP; n.cyclic {
		c.furnishLoop(l, b)
	} else if !l.inner && l.state != c.convention {
		l.since += sinceAllowance
	}
	if l.inner || c.wary {
		l.trusted = 0
	}
	l.loose = 0
	for r, v := range l.holder {
		if v >= specialise.FirstFloat && v.IsGuest() && l.trusted>>v&1 != 0 {
			l.loose |= 1 << r
		}
	}
	for v := range l.slack {
		l.slack[v] = uint8(l.trusted>>v&1) * labelSlack
	}
	return l
}

func (s *state) release(r host.Reg) {
	s.holder[r] = specialise.None
	s.dirty &^= 1 << r
	s.loose &^= 1 << r
}

// furnishLoop gives registers to what the loop at header uses most.
func (c *compiler) furnishLoop(l *label, header int32) {
	n := &c.nodes[header]
	if !l.inner {
		l.pending, l.since = 0, 0
		l.trusted |= n.wants
	}
	var weight [specialise.FirstLocal]float32
	var written [specialise.FirstLocal]bool
	calls, needsScratch := float32(0), false
	for _, b := range c.loopAround(header) {
		block, freq := &c.unit.Blocks[b], c.nodes[b].freq
		note := func(v specialise.Var) {
			if v > specialise.None && v < specialise.FirstLocal {
				weight[v] += freq
			}
		}
		for _, op := range c.unit.Ops[block.FirstOp:block.EndOp] {
			if note(op.Dst); op.Dst < specialise.FirstLocal {
				written[op.Dst] = true
			}
			for _, v := range op.Args {
				note(v)
			}
			needsScratch = needsScratch || op.Dst >= specialise.FirstLocal || c.machine.Ties(&op)
		}
		note(block.A)
		note(block.B)
		if block.End == specialise.Call || block.End == specialise.CallIndirect {
			calls += freq
		}
	}
	if calls*4 > n.freq {
		l.holder, l.dirty = c.convention.holder, c.convention.dirty
		return
	}

	var general, vector []specialise.Var
	for _, v := range c.mentioned {
		switch {
		case weight[v] == 0 || n.distance[v] == unused:
		case v >= specialise.FirstFloat && v < specialise.FirstCarried || v >= specialise.FirstCarriedFloat:
			vector = append(vector, v)
		default:
			general = append(general, v)
		}
	}
	before := l.state
	l.holder, l.dirty = [host.NumRegs]specialise.Var{}, 0
	furnish := func(vars []specialise.Var, regs uint32) {
		count := bits.OnesCount32(regs)
		slices.SortStableFunc(vars, func(a, b specialise.Var) int { return int(64 * (weight[b] - weight[a])) })
		vars = vars[:min(len(vars), count)]
		put := func(v specialise.Var, r host.Reg) {
			l.holder[r], regs = v, regs&^(1<<r)
			if was := c.where[v]; written[v] || was != host.NoReg && before.dirty>>was&1 != 0 && len(vars) < count {
				l.dirty |= 1 << r
			}
		}
		var homeless []specialise.Var
		for _, v := range vars {
			if r := c.where[v]; r != host.NoReg && regs>>r&1 != 0 {
				put(v, r)
			} else {
				homeless = append(homeless, v)
			}
		}
		for _, v := range homeless {
			// Displace as little as possible of what is there.
			best := lowest(regs)
			for left := regs; left != 0; left &= left - 1 {
				if before.holder[lowest(left)] == specialise.None {
					best = lowest(left)
				}
			}
			put(v, best)
		}
		// What the loop does not use stays where it is, if there is room.
		for ; regs != 0; regs &= regs - 1 {
			if r := lowest(regs); before.holder[r] != specialise.None && !slices.Contains(vars, before.holder[r]) && len(vars) < count {
				l.holder[r], l.dirty = before.holder[r], l.dirty|before.dirty&(1<<r)
				if written[l.holder[r]] {
					l.dirty |= 1 << r
				}
			}
		}
	}
	regs := c.regs.General &^ c.regs.Scratch
	// A variable that gets no register needs one now and then, as a temporary does.
	if needsScratch || len(general) > bits.OnesCount32(regs) {
		regs &^= c.regs.MoreScratch
	}
	furnish(general, regs)
	furnish(vector, c.regs.Vector&^c.regs.Scratch)
}

// place starts the code of block b.
func (c *compiler) place(b int32) {
	n := &c.nodes[b]
	if n.label == nil {
		// Only seldom-taken edges lead here, and the first has the say.
		d := &c.detours[slices.IndexFunc(c.detours, func(d detour) bool { return d.label == nil && d.to.Block == b })]
		c.adopt(&d.state)
		c.define(b)
	}
	if n.cyclic {
		c.machine.AlignLoop()
	}
	n.label.address = c.machine.Here()
	for _, link := range n.arrivals {
		c.machine.Bind(link, c.machine.Here())
	}
	c.adopt(&n.label.state)
}
