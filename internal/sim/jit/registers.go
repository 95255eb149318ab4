package jit

import (
	"math"
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// state says where the guest's registers are at some point of generated code.
// A variable that is in no host register is at its home: a slot of the hart, or a spill slot.
type state struct {
	holder [host.NumRegs]specialise.Var
	// A dirty host register is newer than its home. A loose one has only the low
	// 32 bits of a sign-extended integer or a NaN-boxed single.
	dirty, loose uint32
	// trusted has a bit for each integer register that is within slack of the guest's
	// address space, so that the guard pages catch any access through it, and for
	// each float register that is NaN-boxed.
	trusted uint64
	slack   [32]uint8 // in KiB
	// bounds are those of the integer registers. At a join or a check of the fuel, those that have one are in modest.
	bounds [specialise.FirstFloat]bound
	modest uint32
	// stored has a bit for each of the guest's registers that was lately written to its home.
	stored uint64
	// pending instructions have not been taken from the fuel; since is how many have
	// run, at most, since it was checked, and is never less than pending.
	pending, since int32
}

// conventionOf returns the state at calls, returns and indirect jumps.
func conventionOf(regs *host.Registers) state {
	s := state{holder: regs.Convention, trusted: 1 << hart.SP, slack: [32]uint8{hart.SP: labelSlack}}
	for r, v := range s.holder {
		if v != specialise.None {
			s.dirty |= 1 << r
		}
	}
	return s
}

// A use is the position of the operation that next mentions a variable.
type use = int32

const (
	// dead is the use of a value that nothing can see any more.
	dead use = math.MaxInt32
	// overwritten marks a use that only writes.
	overwritten use = 1 << 30
	// asAddress marks one that needs the value in a register. Most others can read its home.
	asAddress use = 1 << 29
)

// allocator keeps variables in host registers, and evicts the one that is needed last.
type allocator struct {
	state
	where       []host.Reg
	next        []use
	localBounds []bound
	// uses holds, for each operation of the block, the next use of its operands and then of its result.
	uses [][5]use
	// held has the registers that hold a variable, and locked those that the operation at hand needs.
	held, locked uint32
	// preferred is the state that the block is likely to have to reach.
	preferred *state
	// lastCond is the host's condition for the last comparison, which was by lastPred.
	lastCond host.Cond
	lastPred ir.Pred
}

func (c *compiler) bankOf(float bool) uint32 {
	if float {
		return c.regs.Vector
	}
	return c.regs.General
}

func lowest(regs uint32) host.Reg { return host.Reg(bits.TrailingZeros32(regs)) }

// adopt makes s the present state.
func (c *compiler) adopt(s *state) {
	for held := c.held; held != 0; held &= held - 1 {
		c.where[c.holder[lowest(held)]] = host.NoReg
	}
	c.state, c.held, c.locked = *s, 0, 0
	for r, v := range c.holder {
		if v != specialise.None {
			c.where[v] = host.Reg(r)
			c.held |= 1 << r
		}
	}
}

// findUses works out the next uses throughout a block.
func (c *compiler) findUses(b int32, ops []specialise.Op) {
	var after outlook
	c.lookBeyond(b, &after)
	end, deadAtEnd := use(len(ops)), c.deadAfter(b)
	distant := func(v specialise.Var) {
		switch c.next[v] = end + 1 + use(after.distance[v]); {
		case after.distance[v] == unused:
			c.next[v] = dead
		case deadAtEnd&bitOf(v) != 0:
			c.next[v] = (end + farAway) | overwritten // an operation that leaves before then may still need it
		case after.addresses>>v&1 != 0:
			c.next[v] |= asAddress
		case v.IsGuest() && after.reads>>v&1 == 0:
			c.next[v] |= overwritten
		}
	}
	for held := c.held; held != 0; held &= held - 1 {
		distant(c.holder[lowest(held)])
	}
	for _, v := range c.mentioned {
		distant(v)
	}
	// Temporaries that an earlier block has left marked as live are not.
	for n := range ops {
		if v := ops[n].Dst; v >= specialise.FirstLocal {
			c.next[v] = dead
		}
	}
	c.next[max(c.block.A, 0)], c.next[max(c.block.B, 0)] = end, end
	if cap(c.uses) < len(ops) {
		c.uses = make([][5]use, 2*len(ops))
	}
	// A guest register is dead if it will be overwritten before anything that needs it can leave.
	needed := ^uint64(deadAtEnd)
	nextUse := func(v specialise.Var) use {
		if u := c.next[v]; u&overwritten == 0 || needed>>v&1 != 0 {
			return u
		}
		return dead
	}
	for at := end - 1; at >= 0; at-- {
		op, uses := &ops[at], &c.uses[at]
		uses[4] = nextUse(op.Dst)
		if c.next[op.Dst] = dead; op.Dst.IsGuest() {
			c.next[op.Dst], needed = at|overwritten, needed&^(1<<op.Dst)
		}
		for k, v := range op.Args {
			if v > specialise.None {
				uses[k] = nextUse(v)
			}
		}
		for _, v := range op.Args {
			if v > specialise.None {
				c.next[v] = at
			}
		}
		if op.Code.ReachesGuest() && op.Args[0] > specialise.None {
			c.next[op.Args[0]] |= asAddress
		}
		if op.MayLeave() {
			needed |= ^uint64(op.Dead)
		}
	}
}

func (c *compiler) distanceTo(next use) use { return next&^(overwritten|asAddress) - c.at }

// spareness says how willingly r is given up: for how long that frees it, over the instructions that it costs.
func (c *compiler) spareness(r host.Reg) use {
	// The costs are in quarters of an instruction.
	const store, load, operand = 4, 4, 1
	next, cost := c.next[c.holder[r]], use(c.dirty>>r&1)*store+use(c.loose>>r&1)*store
	switch {
	case next == dead:
		return dead
	case next&overwritten != 0:
	case next&asAddress != 0, cost > 0 && c.distanceTo(next) < farAway/2:
		cost += load
	default:
		cost += operand
	}
	if cost == 0 {
		return dead
	}
	return max(c.distanceTo(next)+1, 0) * 2 * store / cost
}

// victim returns the register of a bank that is best to take.
func (c *compiler) victim(bank uint32) (best host.Reg, spareness use) {
	bank &^= c.locked
	if free := bank &^ c.held; free != 0 {
		for left := free; left != 0; left &= left - 1 {
			if r := lowest(left); c.preferred.holder[r] == specialise.None {
				return r, dead
			}
		}
		return lowest(free), dead
	}
	for spareness = -1; bank != 0; bank &= bank - 1 {
		if s := c.spareness(lowest(bank)); s > spareness {
			best, spareness = lowest(bank), s
		}
	}
	return best, spareness
}

// usualPlace returns the register of a bank that v is preferred in, if that is to be had for nothing.
func (c *compiler) usualPlace(v specialise.Var, bank uint32) (host.Reg, bool) {
	if v == c.block.A && c.block.End.IsIndirect() && (c.held|c.locked)>>c.regs.Target&1 == 0 && bank == c.regs.General {
		return c.regs.Target, true
	}
	for free := bank &^ c.held &^ c.locked; free != 0 && v < specialise.FirstLocal; free &= free - 1 {
		if c.preferred.holder[lowest(free)] == v {
			return lowest(free), true
		}
	}
	return 0, false
}

// take returns an empty register for v, and locks it.
func (c *compiler) take(v specialise.Var, bank uint32) host.Reg {
	r, ok := c.usualPlace(v, bank)
	if !ok {
		r, _ = c.victim(bank)
		c.evict(r)
	}
	c.locked |= 1 << r
	return r
}

// claim empties a register that is locked. Its variable moves to another, unless it is the best to evict.
func (c *compiler) claim(r host.Reg) {
	v := c.holder[r]
	if v == specialise.None {
		return
	}
	if to, spareness := c.victim(c.regs.General); spareness > c.spareness(r) {
		c.evict(to)
		c.machine.Move(to, host.In(r), 8)
		dirty, loose := c.dirty>>r&1 != 0, c.loose>>r&1 != 0
		c.unbind(r)
		c.bind(v, to, dirty, loose)
		return
	}
	c.evict(r)
}

func (c *compiler) evict(r host.Reg) {
	if c.held>>r&1 != 0 {
		c.writeBack(r)
		c.unbind(r)
	}
}

func (c *compiler) writeBack(r host.Reg) {
	if c.dirty>>r&1 != 0 {
		c.tighten(r)
		c.machine.Store(c.holder[r], host.In(r))
		c.dirty, c.stored = c.dirty&^(1<<r), c.stored|1<<c.holder[r]
	}
}

func (c *compiler) loadHome(r host.Reg, v specialise.Var) {
	c.machine.Move(r, host.Place{Reg: host.NoReg, Var: v}, 8)
}

// tighten fills in the upper half of a loose register.
func (c *compiler) tighten(r host.Reg) {
	if c.loose>>r&1 != 0 {
		c.machine.Tighten(r)
		c.loose &^= 1 << r
	}
}

func (c *compiler) bind(v specialise.Var, r host.Reg, dirty, loose bool) {
	c.holder[r], c.where[v] = v, r
	if c.held |= 1 << r; dirty {
		c.dirty |= 1 << r
	}
	if loose {
		c.loose |= 1 << r
	}
}

func (c *compiler) unbind(r host.Reg) {
	if r == host.NoReg || c.held>>r&1 == 0 {
		return
	}
	c.where[c.holder[r]], c.holder[r] = host.NoReg, specialise.None
	c.held &^= 1 << r
	c.dirty &^= 1 << r
	c.loose &^= 1 << r
}

// finish ends an operation whose result, if it has one, is in r.
func (c *compiler) finish(r host.Reg) {
	op, uses := c.op, &c.uses[c.at]
	for k, v := range op.Args {
		if v > specialise.None {
			if c.next[v] = uses[k]; uses[k] == dead {
				c.unbind(c.where[v])
			}
		}
	}
	if c.locked = 0; op.Dst == specialise.None {
		return
	}
	if c.noteBound(); op.Dst.IsGuest() {
		c.noteTrust()
	}
	c.unbind(c.where[op.Dst])
	if c.next[op.Dst] = uses[4]; r != host.NoReg && uses[4] != dead {
		c.bind(op.Dst, r, true, op.Narrow)
	}
}
