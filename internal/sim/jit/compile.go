package jit

import (
	"math"
	"slices"

	"rivet/internal/sim/jit/fuse"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// compiler turns one region after another into code.
type compiler struct {
	*common
	*translations
	*profile
	*source
	tier    tier
	machine host.Emitter
	fuser   fuse.Fuser
	// pause is called often by the second tier. It may see to urgent work, and reports whether the region has been abandoned.
	pause func() bool

	exitTable
	region
	allocator

	// The block and the operation at hand.
	index int32
	block *specialise.Block
	ops   []specialise.Op
	op    *specialise.Op
	at    int32
	// sampled is the block's course, if this is the first of two tiers.
	sampled *course
	// following is the block that is laid out next, or specialise.Outside.
	following int32
	// firstTally indexes the tally of the region's first guest block.
	firstTally int32

	// What goes after the blocks.
	detours []detour
	stubs   []stub
	lookups []host.Link
	// What is recorded once the code is final.
	backJumps   []backJump
	directCalls []directCall
	// learned says that emitting the region again would give better code.
	learned bool
}

type backJump struct {
	to   *label
	link host.Link
}

type directCall struct {
	tagged uint64
	link   host.Link
}

type tier uint8

const (
	firstTier tier = iota
	secondTier
)

// stub is a jump to an exit.
type stub struct {
	link host.Link
	exit int32
}

// prepare makes the tables that have an entry for each variable, unless it has already.
func (c *compiler) prepare() {
	if c.where == nil {
		c.where, c.next = slices.Repeat([]host.Reg{host.NoReg}, int(specialise.NumVars)), make([]use, specialise.NumVars)
		c.localBounds, c.localIndexes = make([]bound, specialise.NumVars), make([]bool, specialise.NumVars)
	}
}

// begin starts some code that is entered in a state.
func (c *compiler) begin(s *state) {
	c.machine.Begin(c)
	c.detours, c.stubs, c.lookups = c.detours[:0], c.stubs[:0], c.lookups[:0]
	c.backJumps, c.directCalls, c.learned = c.backJumps[:0], c.directCalls[:0], false
	c.exits, c.sites = c.exits[:0], c.sites[:0]
	c.adopt(s)
	c.preferred, c.sampled = &c.convention, nil
}

func (c *compiler) finishCode() piece {
	c.emitAsides()
	for _, j := range c.backJumps {
		j.to.links = append(j.to.links, j.link)
	}
	for _, call := range c.directCalls {
		c.calls[call.tagged] = append(c.calls[call.tagged], call.link)
	}
	return piece{c.machine.Finish(), exitTable{slices.Clone(c.exits), slices.Clone(c.sites)}}
}

// compile returns code that goes on from a side exit. It has no bytes if it exists already, nor an address if there can be none.
func (c *compiler) compile(from *sideExit) piece {
	c.prepare()
	c.begin(&from.state)
	if c.sampled = from.sampled; from.counter != 0 {
		c.increment(from.counter - 1)
		c.checkFuel(from.key)
	}
	if l := c.labels[from.key]; l != nil && l != from.refused && !from.dispatch {
		if c.reaches(l) && from.counter == 0 {
			return piece{Code: host.Code{Address: l.address}}
		}
		c.jumpTo(l, false)
		return c.finishCode()
	}
	if from.refused != nil {
		c.wary[from.key] = true
	}
	if !c.gather(from) {
		return piece{}
	}
	if c.arrange(); c.counting {
		c.addTallies()
	} else if c.tiered {
		c.survey()
	}
	c.measure()
	c.emitRegion()
	for at, b := range c.heads {
		if n := &c.nodes[b]; n.joins {
			c.labels[at.Key] = n.label
		} else {
			c.copied[at.Key] = true
		}
	}
	if c.counting {
		c.instrs = append(c.instrs, c.unit.Instrs...)
	}
	return c.finishCode()
}

func (c *compiler) emitRegion() {
	c.following = 0
	c.follow(specialise.Target{}, math.MaxFloat32)
	for n, b := range c.order {
		if c.following = specialise.Outside; n+1 < len(c.order) {
			c.following = c.order[n+1]
		}
		if c.emitBlock(b); c.tier == secondTier {
			c.pause()
		}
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
	if c.sampled = n.course; n.head && c.since > uncheckedRun {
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
	c.since += c.length(b)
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
		c.sampled = d.sampled
		switch c.increment(d.counter); {
		case d.label != nil:
			c.jumpTo(d.label, false)
		case d.to.Block != specialise.Outside:
			c.jumpTo(c.nodes[d.to.Block].label, false)
		default:
			c.leaveIf(host.Always, d.to.Key, noCounter)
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
