package jit

import (
	"math/bits"
	"slices"
	"sort"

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
	goToTarget // at the address in the register Target
)

// exit says how to make the hart exact at some place in generated code.
type exit struct {
	pc       uint64
	pipeline timing.State
	elapsed  int32
	// interrupted counts its uses if it lies within a block, before the instruction instr.
	interrupted uint64
	// holder names the guest register, if any, that each host register has a newer value of.
	holder [host.NumRegs]uint8
	loose  uint32
	instr  int32
	side   *sideExit
	// resumes is where the code can go on with more fuel, if it left for lack of that. The first tier did so in course.
	resumes int32
	modest  uint32
	course  *course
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
	// counter, unless it is zero, is one more than that which counts the uses of its code.
	counter int32
	// sampled is the block of the first tier that it leaves.
	sampled *course
	// call says that the state is the convention.
	call bool
}

type site struct{ address, exit int32 }

type exitTable struct {
	exits []exit
	// sites are in order of address.
	sites []site
}

// piece is the code of a region, or what leads from an exit to one.
type piece struct {
	host.Code
	exitTable
}

// load makes a piece ready to run, unless it has no new code, and returns its address.
func (e *Engine) load(p piece) int32 {
	if p.Bytes != nil {
		area := e.machine.Load(p.Code)
		e.pieces[area] = append(e.pieces[area], piece{host.Code{Address: p.Address}, p.exitTable})
	}
	return p.Address
}

const recentExits = 1 << 9

type recentExit struct {
	address int32
	*exit
}

// exitAt returns the exit of a site.
func (e *Engine) exitAt(address int32) *exit {
	recent := &e.recentExits[address%recentExits]
	if recent.address != address {
		*recent = recentExit{address, e.findExit(address)}
	}
	return recent.exit
}

func (e *Engine) findExit(address int32) *exit {
	for _, pieces := range slices.Backward(e.pieces[:]) {
		// No site is at the very start of its piece.
		if len(pieces) == 0 || address <= pieces[0].Address {
			continue
		}
		p := &pieces[sort.Search(len(pieces), func(n int) bool { return pieces[n].Address >= address })-1]
		if n := sort.Search(len(p.sites), func(n int) bool { return p.sites[n].address >= address }); n < len(p.sites) && p.sites[n].address == address {
			return &p.exits[p.sites[n].exit]
		}
	}
	panic("jit: generated code faulted outside an access to the guest's memory")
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

// fuelExit records an exit for lack of fuel, after which the code at an address can go on.
func (c *compiler) fuelExit(s *state, key specialise.Key, then action, resumes int32) int32 {
	n := c.newExit(s, key, then)
	c.exits[n].resumes, c.exits[n].modest, c.exits[n].course = resumes, s.modest, c.sampled
	return n
}

// exitIfExhausted takes such an exit by way of a stub. The code goes on after the jump.
func (c *compiler) exitIfExhausted(cond host.Cond, s *state, key specialise.Key, then action) {
	n := c.fuelExit(s, key, then, 0)
	c.exitIf(cond, n)
	c.exits[n].resumes = c.machine.Here()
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
	side := &sideExit{key: key, state: c.state, sampled: c.sampled}
	n := c.newExit(&c.state, key, interpret)
	c.exits[n].side = side
	return side, n
}

// savedTarget returns where an indirect jump was going.
func (e *Engine) savedTarget() specialise.Key {
	target := e.machine.Saved(e.regs.Target)
	if e.oddTargets {
		target &^= 1
	}
	return e.local.lifter.Untag(target)
}

// resumption is code that can go on from an exit. It has yet to take some instructions from the fuel.
type resumption struct {
	code    int32
	pending int16
}

// leave makes the hart exact after generated code has left at an address. It returns what to do next, and any code
// that may be resumed instead.
func (e *Engine) leave(address int32) (then action, resumes resumption) {
	h := e.hart
	if address == e.routines.LeaveSite {
		for r, v := range e.convention.holder {
			if v != specialise.None {
				h.Slots[v] = e.machine.Saved(host.Reg(r))
			}
		}
		key := e.savedTarget()
		e.interp.MoveTo(key)
		e.missed = tagOf(key)
		return reenter, resumes
	}
	x := e.exitAt(address)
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
	key := specialise.Key{PC: x.pc, Pipeline: x.pipeline}
	if then = x.action; then == goToTarget {
		key, then = e.savedTarget(), reenter
	}
	e.interp.MoveTo(key)
	h.Slots[hart.Cycles] += uint64(x.elapsed)
	h.Fuel -= int64(x.pending)
	if e.faulted = x.within; x.within {
		x.interrupted++
	}
	if e.areModest(x.modest) {
		resumes = resumption{x.resumes, x.pending}
	}
	if x.side != nil {
		e.extend(x.side)
	} else if x.resumes != 0 {
		e.refuel(x.course, key)
	}
	if e.poll(); len(e.stops) == 0 {
		return then, resumption{} // that has dropped all code
	}
	return then, resumes
}

// extend has a side exit replaced by code, once that is worth while.
func (e *Engine) extend(side *sideExit) {
	if side.uses++; side.uses >= e.patience().exit || e.isAtHand(side) {
		e.ask(side)
	}
}
