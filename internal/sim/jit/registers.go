package jit

import (
	"math"
	"math/bits"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/specialise"
)

// state says where the guest's registers are at some point of generated code.
// A variable that is in no host register is at its home: a slot of the hart, or a spill slot.
type state struct {
	holder [amd64.NumRegs]specialise.Var
	// A dirty host register is newer than its home. A loose one has only the low
	// 32 bits of a sign-extended integer or a NaN-boxed single.
	dirty, loose uint32
	// trusted has a bit for each integer register that is within slack of the guest's
	// address space, so that the guard pages catch any access through it, and for
	// each float register that is NaN-boxed.
	trusted uint64
	slack   [32]uint8 // in KiB
	// pending instructions have not been taken from the fuel; since is how many have
	// run, at most, since it was checked.
	pending, since int32
}

const (
	generalRegs uint32 = 0xffff &^ (1<<amd64.RSP | 1<<stateReg | 1<<memoryReg | 1<<fuelReg)
	vectorRegs  uint32 = 0xffff0000
	// scratchRegs are those that the convention leaves free.
	scratchRegs uint32 = 1<<amd64.RAX | 1<<amd64.RCX | 1<<amd64.RDX
)

// convention is the state at calls, returns and indirect jumps. It keeps the
// registers that compilers use most: sp, s0, s1 and a0 to a5.
var convention = state{
	holder: [amd64.NumRegs]specialise.Var{
		amd64.RBX: 10, amd64.RSI: 11, amd64.RDI: 12, amd64.R8: 13, amd64.R9: 14, amd64.R10: 15,
		amd64.R11: 8, amd64.R12: 9, amd64.R13: specialise.Var(hart.SP),
	},
	dirty:   generalRegs &^ scratchRegs,
	trusted: 1 << hart.SP,
	slack:   [32]uint8{hart.SP: labelSlack},
}

// A use is the position of the operation that next mentions a variable.
type use = int32

const (
	// dead is the use of a value that nothing can see any more.
	dead use = math.MaxInt32
	// overwritten marks a use that only writes.
	overwritten use = 1 << 30
	// overwriteDelay makes such a use count as a little later than it is.
	overwriteDelay = 4
)

// allocator keeps variables in host registers, and evicts the one that is needed last.
type allocator struct {
	state
	where []amd64.Reg
	next  []use
	// uses holds, for each operation of the block, the next use of its operands and then of its result.
	uses [][5]use
	// atEnd holds the distances at the end of the block.
	atEnd [specialise.FirstLocal]uint8
	// held has the registers that hold a variable, and locked those that the operation at hand needs.
	held, locked uint32
	// preferred is the state that the block is likely to have to reach.
	preferred *state
}

func bankOf(float bool) uint32 {
	if float {
		return vectorRegs
	}
	return generalRegs
}

func lowest(regs uint32) amd64.Reg { return amd64.Reg(bits.TrailingZeros32(regs)) }

func home(v specialise.Var) amd64.Operand {
	if v.IsGuest() {
		return slotAt(8 * int32(v))
	}
	return amd64.At(spillSlots + spillSize*int32(v))
}

// adopt makes s the present state.
func (c *compiler) adopt(s *state) {
	for held := c.held; held != 0; held &= held - 1 {
		c.where[c.holder[lowest(held)]] = amd64.NoReg
	}
	c.state, c.held, c.locked = *s, 0, 0
	for r, v := range c.holder {
		if v != specialise.None {
			c.where[v] = amd64.Reg(r)
			c.held |= 1 << r
		}
	}
}

// findUses works out the next uses throughout a block.
func (c *compiler) findUses(b int32, ops []specialise.Op) {
	c.atEnd, _ = c.distancesAfter(b)
	after := &c.atEnd
	end := use(len(ops))
	distant := func(v specialise.Var) {
		if c.next[v] = end + 1 + use(after[v]); after[v] == unused {
			c.next[v] = dead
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
	leaves := end
	// A guest register is dead if it will be overwritten before anything can leave.
	nextUse := func(v specialise.Var) use {
		if u := c.next[v]; u&overwritten == 0 || u&^overwritten >= leaves {
			return u
		}
		return dead
	}
	for at := end - 1; at >= 0; at-- {
		op, uses := &ops[at], &c.uses[at]
		uses[4] = nextUse(op.Dst)
		if c.next[op.Dst] = dead; op.Dst.IsGuest() {
			c.next[op.Dst] = at | overwritten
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
		if op.Code.MayLeave() {
			leaves = at
		}
	}
}

// spareness says how willingly r is given up.
func (c *compiler) spareness(r amd64.Reg) use {
	const saveStore = 6
	next, clean := c.next[c.holder[r]], c.dirty>>r&1 == 0
	switch {
	case next == dead, next&overwritten != 0 && clean:
		return dead
	case next&overwritten != 0:
		return next&^overwritten + overwriteDelay
	case clean:
		return next + saveStore
	}
	return next
}

// victim returns the register of a bank that is best to take.
func (c *compiler) victim(bank uint32) (best amd64.Reg, spareness use) {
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
func (c *compiler) usualPlace(v specialise.Var, bank uint32) (amd64.Reg, bool) {
	if v == c.block.A && c.block.End >= specialise.CallIndirect && (c.held|c.locked)&(1<<amd64.RAX) == 0 && bank == generalRegs {
		return amd64.RAX, true
	}
	for free := bank &^ c.held &^ c.locked; free != 0 && v < specialise.FirstLocal; free &= free - 1 {
		if c.preferred.holder[lowest(free)] == v {
			return lowest(free), true
		}
	}
	return 0, false
}

// take returns an empty register for v, and locks it.
func (c *compiler) take(v specialise.Var, bank uint32) amd64.Reg {
	r, ok := c.usualPlace(v, bank)
	if !ok {
		r, _ = c.victim(bank)
		c.evict(r)
	}
	c.locked |= 1 << r
	return r
}

func (c *compiler) scratch(float bool) amd64.Reg { return c.take(specialise.FirstLocal, bankOf(float)) }

// claim empties and locks a certain register. Its variable moves to another, unless it is the best to evict.
func (c *compiler) claim(r amd64.Reg) {
	c.locked |= 1 << r
	v := c.holder[r]
	if v == specialise.None {
		return
	}
	if to, spareness := c.victim(generalRegs); spareness > c.spareness(r) {
		c.evict(to)
		c.Move(8, to, amd64.R(r))
		dirty, loose := c.dirty>>r&1 != 0, c.loose>>r&1 != 0
		c.unbind(r)
		c.bind(v, to, dirty, loose)
		return
	}
	c.evict(r)
}

func (c *compiler) evict(r amd64.Reg) {
	if c.held>>r&1 != 0 {
		c.writeBack(r)
		c.unbind(r)
	}
}

func (c *compiler) writeBack(r amd64.Reg) {
	if c.dirty>>r&1 != 0 {
		c.tighten(r)
		c.storeHome(c.holder[r], r)
		c.dirty &^= 1 << r
	}
}

func (c *compiler) storeHome(v specialise.Var, r amd64.Reg) {
	switch {
	case !r.IsVector():
		c.Op(amd64.Store, 8, r, home(v))
	case v < specialise.FirstLocal:
		c.Vex(amd64.FStore.Scalar(8), r, 0, home(v))
	default:
		c.Vex(amd64.FStore|amd64.Long, r, 0, home(v))
	}
}

func (c *compiler) loadHome(r amd64.Reg, v specialise.Var) {
	switch {
	case !r.IsVector():
		c.Move(8, r, home(v))
	case v < specialise.FirstLocal:
		c.Vex(amd64.FLoad.Scalar(8), r, 0, home(v))
	default:
		c.Vex(amd64.FLoad|amd64.Long, r, 0, home(v))
	}
}

// tighten fills in the upper half of a loose register.
func (c *compiler) tighten(r amd64.Reg) {
	switch {
	case c.loose>>r&1 == 0:
	case r.IsVector():
		c.Vex(amd64.BitsOr, r, r, c.pooled(-1<<32))
	default:
		c.Extend(true, 8, r, 4, amd64.R(r))
	}
	c.loose &^= 1 << r
}

func (c *compiler) bind(v specialise.Var, r amd64.Reg, dirty, loose bool) {
	c.holder[r], c.where[v] = v, r
	if c.held |= 1 << r; dirty {
		c.dirty |= 1 << r
	}
	if loose {
		c.loose |= 1 << r
	}
}

func (c *compiler) unbind(r amd64.Reg) {
	if r == amd64.NoReg || c.held>>r&1 == 0 {
		return
	}
	c.where[c.holder[r]], c.holder[r] = amd64.NoReg, specialise.None
	c.held &^= 1 << r
	c.dirty &^= 1 << r
	c.loose &^= 1 << r
}

// pooled returns a constant in memory, followed by zeros up to the size of a vector.
func (c *compiler) pooled(k int64) amd64.Operand { return c.pooledVector([4]int64{k}) }

func (c *compiler) pooledVector(words [4]int64) amd64.Operand {
	at, ok := c.constants[words]
	if !ok {
		at = constantPool + spillSize*int32(len(c.constants))
		c.constants[words] = at
		for n, word := range words {
			c.setWord(at+8*int32(n), uint64(word))
		}
	}
	return amd64.At(at)
}

// inRegister returns a locked register with size bytes of v.
func (c *compiler) inRegister(v specialise.Var, size uint8, float bool) amd64.Reg {
	if k, ok := c.unit.Constant(v); ok {
		r := c.scratch(float)
		c.loadConstant(r, k, size)
		return r
	}
	r := c.where[v]
	if r == amd64.NoReg {
		r = c.take(v, bankOf(float))
		c.loadHome(r, v)
		c.bind(v, r, false, false)
	}
	if c.locked |= 1 << r; size == 8 {
		c.tighten(r)
	}
	return r
}

func (c *compiler) loadConstant(r amd64.Reg, k int64, size uint8) {
	switch {
	case r.IsVector():
		c.Vex(amd64.FLoad.Scalar(8), r, 0, c.pooled(k))
	case size == 4:
		c.MoveImm(r, int64(uint32(k)))
	default:
		c.MoveImm(r, k)
	}
}

// anywhere returns v as an operand. It is loaded only if its next use, given as
// again, comes before that of what it would displace.
func (c *compiler) anywhere(v specialise.Var, size uint8, float bool, again use) amd64.Operand {
	if k, ok := c.unit.Constant(v); ok {
		return c.pooled(k)
	}
	if c.where[v] == amd64.NoReg {
		if _, spareness := c.victim(bankOf(float)); again >= min(spareness, use(len(c.ops))+farAway) {
			return home(v)
		}
	}
	return amd64.R(c.inRegister(v, size, float))
}

// reg and arg return operand k of the operation at hand; freg and farg do so for floats.
func (c *compiler) reg(k int, size uint8) amd64.Reg  { return c.inRegister(c.op.Args[k], size, false) }
func (c *compiler) freg(k int, size uint8) amd64.Reg { return c.inRegister(c.op.Args[k], size, true) }

func (c *compiler) arg(k int, size uint8) amd64.Operand {
	return c.anywhere(c.op.Args[k], size, false, c.uses[c.at][k])
}

func (c *compiler) farg(k int, size uint8) amd64.Operand {
	return c.anywhere(c.op.Args[k], size, true, c.uses[c.at][k])
}

// immediate returns v if it is a constant that an instruction can hold.
func (c *compiler) immediate(v specialise.Var) (int32, bool) {
	k, ok := c.unit.Constant(v)
	return int32(k), ok && k == int64(int32(k))
}

// result returns a register for the result, which may be that of an operand that is no longer needed.
func (c *compiler) result() amd64.Reg {
	op := c.op
	bank := bankOf(op.Float)
	r, ok := c.where[op.Dst], true
	if r == amd64.NoReg {
		r, ok = c.usualPlace(op.Dst, bank)
	}
	for k := 0; !ok && k < len(op.Args); k++ {
		if v := op.Args[k]; v > specialise.None && c.where[v] != amd64.NoReg && bank>>c.where[v]&1 != 0 {
			r = c.where[v]
			ok = c.uses[c.at][k] == dead && (v >= specialise.FirstCarried || c.preferred.holder[r] != v)
		}
	}
	if !ok {
		return c.take(op.Dst, bank)
	}
	c.locked |= 1 << r
	return r
}

// freshResult is like result, but the register holds nothing that an exit or the operation needs.
func (c *compiler) freshResult() amd64.Reg { return c.take(c.op.Dst, bankOf(c.op.Float)) }

// finish ends an operation whose result, if it has one, is in r.
func (c *compiler) finish(r amd64.Reg) {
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
	if op.Dst.IsGuest() {
		c.noteTrust()
	}
	c.unbind(c.where[op.Dst])
	if c.next[op.Dst] = uses[4]; r != amd64.NoReg && uses[4] != dead {
		c.bind(op.Dst, r, true, op.Narrow)
	}
}
