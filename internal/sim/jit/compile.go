package jit

import (
	"slices"

	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// compiler turns one region after another into code.
type compiler struct {
	*Engine
	region
	allocator

	// The block and the operation at hand.
	index int32
	block *specialise.Block
	ops   []specialise.Op
	op    *specialise.Op
	at    int32
	// following is the block that is laid out next, or specialise.Outside.
	following int32
	// wary says that the first label may trust no register, as the last version's trust was misplaced.
	wary bool
	// firstTally indexes the tally of the region's first guest block.
	firstTally int32

	// What goes after the blocks.
	detours []detour
	stubs   []stub
	lookups []host.Link
}

// stub is a jump to an exit.
type stub struct {
	link host.Link
	exit int32
}

// compile returns code that goes on from a side exit, or 0 if there can be none.
func (c *compiler) compile(from *sideExit) int32 {
	if c.where == nil {
		c.where, c.next = slices.Repeat([]host.Reg{host.NoReg}, int(specialise.NumVars)), make([]use, specialise.NumVars)
	}
	c.machine.Begin(c)
	c.detours, c.stubs, c.lookups = c.detours[:0], c.stubs[:0], c.lookups[:0]
	c.adopt(&from.state)
	c.preferred = &c.convention
	if l := c.labels[from.key]; l != nil && l != from.refused && !from.dispatch {
		if c.reaches(l, true) {
			return l.address
		}
		c.jumpTo(l, false)
	} else if c.wary = from.refused != nil; c.gather(from) {
		c.emitRegion()
	} else {
		return 0
	}
	c.emitAsides()
	return c.machine.Finish()
}

func (c *compiler) emitRegion() {
	c.arrange()
	c.measure()
	if c.counting {
		c.addTallies()
	}
	c.following = 0
	c.follow(specialise.Target{}, 1e9)
	c.wary = false
	for n, b := range c.order {
		if c.following = specialise.Outside; n+1 < len(c.order) {
			c.following = c.order[n+1]
		}
		c.emitBlock(b)
	}
	for key, b := range c.heads {
		if n := &c.nodes[b]; n.joins {
			c.labels[key] = n.label
		} else {
			c.copied[key] = true
		}
	}
	if c.counting {
		c.instrs = append(c.instrs, c.unit.Instrs...)
	}
}

func (c *compiler) emitBlock(b int32) {
	n := &c.nodes[b]
	c.index, c.block = b, &c.unit.Blocks[b]
	c.ops = c.unit.Ops[c.block.FirstOp:c.block.EndOp]
	c.place(b)
	if c.preferred = &c.convention; n.loop >= 0 && c.nodes[n.loop].label != nil {
		c.preferred = &c.nodes[n.loop].label.state
	}
	if n.head && c.since > uncheckedRun {
		c.checkFuel(c.unit.Guests[c.block.Guest].Key)
	}
	if n.head && c.counting {
		c.countEntry()
	}
	c.findUses(b, c.ops)
	for c.at = 0; int(c.at) < len(c.ops); c.at++ {
		c.op = &c.ops[c.at]
		c.finish(c.emitOp())
	}
	c.pending += c.block.Retires
	c.since += c.block.Retires
	c.emitEnd()
}

// emitOp emits the operation at hand, and returns the register of its result.
func (c *compiler) emitOp() host.Reg {
	switch c.op.Code {
	case specialise.Move, specialise.Box:
		return c.move()
	case specialise.CheckBox:
		c.checkBox()
		return host.NoReg
	}
	return c.machine.Operation(c.op)
}

// emitAsides emits what the blocks have put off, since it is seldom run.
func (c *compiler) emitAsides() {
	for n := range c.detours {
		d := &c.detours[n]
		c.machine.Bind(d.link, c.machine.Here())
		c.adopt(&d.state)
		switch c.increment(d.counter); {
		case d.label != nil:
			c.jumpTo(d.label, false)
		case d.to.Block != specialise.Outside:
			c.jumpTo(c.nodes[d.to.Block].label, false)
		default:
			c.leaveIf(host.Always, d.to.Key)
		}
	}
	for _, link := range c.lookups {
		c.machine.Bind(link, c.machine.Here())
		c.machine.Lookup()
	}
	last, address := int32(-1), int32(0)
	for _, s := range c.stubs {
		if s.exit != last {
			last, address = s.exit, c.machine.Here()
			c.callExit(s.exit)
		}
		c.machine.Bind(s.link, address)
	}
}
