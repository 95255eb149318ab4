package jit

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// The compiler is the host.Allocator of the operation at hand.

func (c *compiler) InRegister(v specialise.Var, size uint8, float bool) host.Reg {
	if k, ok := c.unit.Constant(v); ok {
		r := c.Scratch(float)
		c.machine.Move(r, constantPlace(k), size)
		return r
	}
	r := c.where[v]
	if r == host.NoReg {
		r = c.take(v, c.bankOf(float))
		c.loadHome(r, v)
		c.bind(v, r, false, false)
	}
	if c.locked |= 1 << r; size == 8 {
		c.tighten(r)
	}
	return r
}

// anywhere returns v as an operand. It is loaded only if its next use, given as
// again, comes before that of what it would displace.
func (c *compiler) anywhere(v specialise.Var, size uint8, float bool, again use) host.Place {
	if k, ok := c.unit.Constant(v); ok {
		return constantPlace(k)
	}
	if c.where[v] == host.NoReg {
		if _, spareness := c.victim(c.bankOf(float)); again >= min(spareness, use(len(c.ops))+farAway) {
			return host.Place{Reg: host.NoReg, Var: v}
		}
	}
	return host.In(c.InRegister(v, size, float))
}

func (c *compiler) Arg(k int, size uint8, float bool) host.Place {
	return c.anywhere(c.op.Args[k], size, float, c.uses[c.at][k])
}

func (c *compiler) Constant(v specialise.Var) (int64, bool) { return c.unit.Constant(v) }

func (c *compiler) Scratch(float bool) host.Reg {
	return c.take(specialise.FirstLocal, c.bankOf(float))
}

func (c *compiler) Claim(regs ...host.Reg) {
	for _, r := range regs {
		c.locked |= 1 << r
	}
	for _, r := range regs {
		c.claim(r)
	}
}

func (c *compiler) LeaveIf(cond host.Cond) { c.exitIf(cond, c.interruption()) }

// IsNaNUnseen holds if the one use of the result is arithmetic that follows before anything can leave.
func (c *compiler) IsNaNUnseen() bool {
	next := c.uses[c.at][4]
	if int(next) >= len(c.ops) {
		return false
	}
	user := &c.ops[next]
	isArithmetic := user.Code >= specialise.FAdd && user.Code <= specialise.FSqrt && user.Size == c.op.Size && user.Lanes == 0
	return isArithmetic && c.uses[next][slices.Index(user.Args[:], c.op.Dst)] == dead &&
		!slices.ContainsFunc(c.ops[c.at:next], func(op specialise.Op) bool { return op.Code.MayLeave() })
}

func (c *compiler) CompareArgs(size uint8) host.Cond {
	return c.compare(c.op.Pred, size, c.op.Args[0], c.op.Args[1], c.uses[c.at][0], c.uses[c.at][1])
}

// compare sets the flags, and returns the condition for a pred b.
func (c *compiler) compare(pred ir.Pred, size uint8, a, b specialise.Var, aAgain, bAgain use) host.Cond {
	if k, ok := c.immediate(b); ok && a > specialise.None {
		return c.machine.Compare(pred, size, c.anywhere(a, size, false, aAgain), constantPlace(int64(k)))
	}
	if a > specialise.None && b > specialise.None && c.where[a] == host.NoReg && c.where[b] != host.NoReg {
		a, b, pred, bAgain = b, a, pred.Swapped(), aAgain
	}
	r := c.InRegister(a, size, false)
	return c.machine.Compare(pred, size, host.In(r), c.anywhere(b, size, false, bAgain))
}

func constantPlace(k int64) host.Place { return host.Place{Reg: host.NoReg, Constant: k} }

// immediate returns v if it is a constant that an instruction can hold.
func (c *compiler) immediate(v specialise.Var) (int32, bool) {
	k, ok := c.unit.Constant(v)
	return int32(k), ok && k == int64(int32(k))
}

func (c *compiler) Result() host.Reg {
	op := c.op
	bank := c.bankOf(op.Float)
	r, ok := c.where[op.Dst], true
	if r == host.NoReg {
		r, ok = c.usualPlace(op.Dst, bank)
	}
	for k := 0; !ok && k < len(op.Args); k++ {
		if v := op.Args[k]; v > specialise.None && c.where[v] != host.NoReg && bank>>c.where[v]&1 != 0 {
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

func (c *compiler) FreshResult() host.Reg { return c.take(c.op.Dst, c.bankOf(c.op.Float)) }

func (c *compiler) Deliver(r host.Reg) host.Reg {
	dst, ok := c.where[c.op.Dst], true
	if dst == host.NoReg {
		dst, ok = c.usualPlace(c.op.Dst, c.bankOf(r.IsVector()))
	}
	if !ok {
		return r
	}
	c.machine.Move(dst, host.In(r), 8)
	return dst
}

func (c *compiler) move() host.Reg {
	op := c.op
	source, next := op.Args[0], c.uses[c.at][4]
	from := host.NoReg
	if source > specialise.None {
		from = c.where[source]
	}
	if from != host.NoReg && op.Size == 8 && c.loose>>from&1 != 0 && op.Dst.IsGuest() {
		op.Size, op.Narrow = 4, true
	}
	// A value that is not needed soon goes straight home.
	if c.where[op.Dst] == host.NoReg && op.Dst.IsGuest() && !op.Narrow && next != dead {
		_, usual := c.usualPlace(op.Dst, c.bankOf(op.Float))
		if _, spareness := c.victim(c.bankOf(op.Float)); !usual && next&^overwritten >= min(spareness, use(len(c.ops))+farAway) {
			if k, ok := c.immediate(source); ok {
				c.machine.Store(op.Dst, constantPlace(int64(k)))
			} else {
				c.machine.Store(op.Dst, host.In(c.InRegister(source, 8, op.Float)))
			}
			return host.NoReg
		}
	}
	if from != host.NoReg && source >= specialise.FirstLocal && c.uses[c.at][0] == dead && c.where[op.Dst] == host.NoReg {
		return from
	}
	x := c.anywhere(source, op.Size, op.Float, c.uses[c.at][0])
	dst := c.Result()
	c.machine.Move(dst, x, op.Size)
	return dst
}
