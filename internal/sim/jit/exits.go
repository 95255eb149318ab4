package jit

import (
	"math/bits"
	"slices"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
	"rivet/internal/sim/timing"
)

// action is what the engine does after generated code has left.
type action uint8

const (
	interpret action = iota // at least one block
	step                    // one instruction
	reenter
)

// exit says how to make the hart exact at some place in generated code.
type exit struct {
	pc       uint64
	pipeline timing.State
	elapsed  int32
	// interrupted counts its uses if it lies within a block, before the instruction instr.
	interrupted uint64
	// holder names the guest register, if any, that each host register has a newer value of.
	holder  [host.NumRegs]uint8
	loose   uint32
	instr   int32
	side    int32 // indexes sideExits, from 1
	pending int16
	action  action
	within  bool
}

// sideExit is an exit that may be replaced by a jump to more code.
type sideExit struct {
	key   specialise.Key
	state state
	link  host.Link
	uses  int32
	// refused is the label of the same key whose assumptions did not hold.
	refused *label
	// dispatch says that the key's context is that of the hart when the exit is taken.
	dispatch bool
	// call says that the state is the convention.
	call bool
}

type site struct{ address, exit int32 }

type exitTable struct {
	exits     []exit
	sideExits []*sideExit
	// sites are in order of address.
	sites []site
}

// newExit records that the hart is at a key with the registers of s.
func (c *compiler) newExit(s *state, key specialise.Key, then action) int32 {
	x := exit{pc: key.PC, pipeline: key.Pipeline, loose: s.loose, pending: int16(s.pending), action: then}
	for dirty := s.dirty; dirty != 0; dirty &= dirty - 1 {
		if r := bits.TrailingZeros32(dirty); s.holder[r].IsGuest() {
			x.holder[r] = uint8(s.holder[r])
		}
	}
	c.exits = append(c.exits, x)
	return int32(len(c.exits) - 1)
}

// interruption records the state before the instruction of the operation at hand.
func (c *compiler) interruption() int32 {
	rank := int32(c.op.Rank)
	instr := c.unit.Guests[c.block.Guest].FirstInstr + rank
	in := &c.unit.Instrs[instr]
	n := c.newExit(&c.state, specialise.Key{PC: in.PC, Pipeline: in.Pipeline}, step)
	x := &c.exits[n]
	x.pending += int16(rank)
	if x.elapsed, x.within = in.Elapsed, true; c.counting {
		x.instr = int32(len(c.instrs)) + instr
	}
	return n
}

// mayFault makes an exit of the next instruction.
func (c *compiler) mayFault(exit int32) { c.sites = append(c.sites, site{c.machine.Here() + 1, exit}) }

func (c *compiler) callExit(exit int32) {
	c.machine.Call(c.routines.Exit)
	c.sites = append(c.sites, site{c.machine.Here(), exit})
}

// exitIf takes an exit on a condition, by way of a stub after the region's blocks.
func (c *compiler) exitIf(cond host.Cond, exit int32) host.Link {
	link := c.machine.Jump(cond, 0)
	c.stubs = append(c.stubs, stub{link, exit})
	return link
}

// newSideExit records an exit from the present state. The caller fills in its link.
func (c *compiler) newSideExit(key specialise.Key) (*sideExit, int32) {
	side := &sideExit{key: key, state: c.state}
	c.sideExits = append(c.sideExits, side)
	n := c.newExit(&c.state, key, interpret)
	c.exits[n].side = int32(len(c.sideExits))
	return side, n
}

// leave makes the hart exact after generated code has left at an address.
func (e *Engine) leave(address int32) action {
	h := e.hart
	if address == e.routines.LeaveSite {
		for r, v := range e.convention.holder {
			if v != specialise.None {
				h.Slots[v] = e.machine.Saved(host.Reg(r))
			}
		}
		e.interp.MoveTo(e.lifter.Untag(e.machine.Saved(e.regs.Target)))
		return reenter
	}
	n, found := slices.BinarySearchFunc(e.sites, address, func(s site, address int32) int { return int(s.address - address) })
	if !found {
		panic("jit: generated code faulted outside an access to the guest's memory")
	}
	x := &e.exits[e.sites[n].exit]
	for r, v := range x.holder {
		if v == 0 {
			continue
		}
		switch value := e.machine.Saved(host.Reg(r)); {
		case x.loose>>r&1 == 0:
			h.Slots[v] = value
		case host.Reg(r).IsVector():
			h.Slots[v] = hart.Box(value, 32)
		default:
			h.Slots[v] = uint64(int32(value))
		}
	}
	e.interp.MoveTo(specialise.Key{PC: x.pc, Pipeline: x.pipeline})
	h.Slots[hart.Cycles] += uint64(x.elapsed)
	h.Fuel -= int64(x.pending)
	if e.faulted = x.within; x.within {
		x.interrupted++
	}
	then := x.action
	if x.side != 0 {
		e.extend(e.sideExits[x.side-1])
	}
	return then
}

// extend replaces a side exit by code, once that is worth while.
func (e *Engine) extend(side *sideExit) {
	side.uses++
	compiled := e.labels[side.key] != nil && side.refused == nil && !side.dispatch
	if side.uses < e.after.exit && !compiled {
		return
	}
	if e.isFull() {
		e.forget()
		return
	}
	var code int32
	if side.call {
		code = e.entryAt(side.key)
	} else if code = e.compiler.compile(side); code == 0 {
		return
	}
	e.machine.Redirect(side.link, code)
}
