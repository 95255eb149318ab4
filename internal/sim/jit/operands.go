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
		c.noteLoad(v)
		c.bind(v, r, false, false)
	}
	if c.locked |= 1 << r; size == 8 {
		c.tighten(r)
	}
	return r
}

// anywhere returns v as an operand. Reading its home costs the host no instruction, so it is loaded only if the
// register that it is due in is free, or if it was just stored: processors forward that sooner to a plain load.
func (c *compiler) anywhere(v specialise.Var, size uint8, float bool) host.Place {
	if k, ok := c.unit.Constant(v); ok {
		return constantPlace(k)
	}
	if c.where[v] == host.NoReg {
		_, isDue := c.usualPlace(v, c.bankOf(float))
		if isFresh := c.stored>>v&1 != 0 && !float && c.canSpareRegister(); !isFresh && (!isDue || c.preferred == &c.convention) {
			return host.Place{Reg: host.NoReg, Var: v}
		}
	}
	return host.In(c.InRegister(v, size, float))
}

// canSpareRegister reports whether a general register is to be had without a store.
func (c *compiler) canSpareRegister() bool {
	r, spareness := c.victim(c.regs.General)
	return spareness == dead || c.dirty>>r&1 == 0
}

func (c *compiler) Arg(k int, size uint8, float bool) host.Place {
	return c.anywhere(c.op.Args[k], size, float)
}

func (c *compiler) UpdatesHome() bool {
	op := c.op
	// Part of a home would do on RV32, but the next load of all of it would have to wait.
	if op.Dst != op.Args[0] || !op.Dst.IsGuest() || c.where[op.Dst] != host.NoReg || op.Size != 8 || c.uses[c.at][4] == dead {
		return false
	}
	_, isDue := c.usualPlace(op.Dst, c.regs.General)
	return !isDue && c.uses[c.at][4]&asAddress == 0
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

func (c *compiler) IsChased() bool {
	op, n := c.op, &c.nodes[c.index]
	if c.tier == firstTier || op.Code != specialise.Load || n.loop < 0 || !op.Dst.IsGuest() || 8*int(op.From) != c.hart.Set.XLEN {
		return false
	}
	_, spareness := c.victim(c.regs.General)
	return spareness == dead && c.nodes[n.loop].indexes>>op.Dst&1 != 0
}

// IsNaNUnseen holds if the one use of the result is arithmetic that follows before anything can leave.
func (c *compiler) IsNaNUnseen() bool {
	next := c.uses[c.at][4]
	if int(next) >= len(c.ops) { // as it is too if it has flags
		return false
	}
	user := &c.ops[next]
	isArithmetic := user.Code >= specialise.FAdd && user.Code <= specialise.FSqrt && user.Size == c.op.Size && user.Lanes == 0
	return isArithmetic && c.uses[next][slices.Index(user.Args[:], c.op.Dst)] == dead &&
		!slices.ContainsFunc(c.ops[c.at:next], func(op specialise.Op) bool { return op.MayLeave() })
}

func (c *compiler) CompareArgs(size uint8) host.Cond {
	switch op := c.op; {
	case op.Args[0] != specialise.None:
		c.Compared(op.Pred, c.compare(op.Pred, size, op.Args[0], op.Args[1]))
	case op.Pred != c.lastPred:
		return c.lastCond.Inverse()
	}
	return c.lastCond
}

func (c *compiler) Compared(pred ir.Pred, holds host.Cond) { c.lastPred, c.lastCond = pred, holds }

// compare sets the flags, and returns the condition for a pred b.
func (c *compiler) compare(pred ir.Pred, size uint8, a, b specialise.Var) host.Cond {
	if c.isWord(a) && c.isWord(b) {
		size = 4 // extending both by their signs would not change their order
	}
	if k, ok := c.immediate(b); ok && a > specialise.None {
		return c.machine.Compare(pred, size, c.anywhere(a, size, false), constantPlace(int64(k)))
	}
	if a > specialise.None && b > specialise.None && c.where[a] == host.NoReg && c.where[b] != host.NoReg {
		a, b, pred = b, a, pred.Swapped()
	}
	r := c.InRegister(a, size, false)
	return c.machine.Compare(pred, size, host.In(r), c.anywhere(b, size, false))
}

// isWord reports whether an integer is known to be the sign extension of its low half.
func (c *compiler) isWord(v specialise.Var) bool {
	_, isShort := c.immediate(v)
	return isShort || v > specialise.None && c.where[v] != host.NoReg && c.loose>>c.where[v]&1 != 0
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
	// Unless the result has a place that it is due in, that of an operand which dies here saves a move.
	if !ok || c.preferred.holder[r] != op.Dst && r != c.regs.Target && !slices.Contains(op.Args[:], op.Dst) {
		if spare, found := c.dyingOperand(bank); found {
			r, ok = spare, true
		}
	}
	if !ok {
		r, ok = c.usualPlace(c.eventualResult(), bank)
	}
	if !ok {
		return c.take(op.Dst, bank)
	}
	c.locked |= 1 << r
	return r
}

// dyingOperand returns the register of one that the result at hand may have.
func (c *compiler) dyingOperand(bank uint32) (host.Reg, bool) {
	for k, v := range c.op.Args {
		if v <= specialise.None || c.uses[c.at][k] != dead {
			continue
		}
		if r := c.where[v]; r != host.NoReg && bank>>r&1 != 0 && (c.preferred.holder[r] != v || c.diesBeforeWriteTo(v)) {
			return r, true
		}
	}
	return 0, false
}

// eventualResult follows the result at hand through the operations that each use one up, to a guest register or a value that lives on.
func (c *compiler) eventualResult() specialise.Var {
	v := c.op.Dst
	for at := c.at; ; {
		next := c.uses[at][4]
		if int(next) >= len(c.ops) || c.uses[next][slices.Index(c.ops[next].Args[:], v)] != dead || c.ops[next].Dst == specialise.None {
			return v
		}
		at, v = next, c.ops[next].Dst
		if _, isDue := c.usualPlace(v, c.bankOf(c.op.Float)); isDue {
			return v
		}
	}
}

// diesBeforeWriteTo reports whether the result at hand is a temporary that will have left its register when v is next written.
func (c *compiler) diesBeforeWriteTo(v specialise.Var) bool {
	last := c.op.Dst
	for n := c.at + 1; int(n) < len(c.ops) && last >= specialise.FirstLocal; n++ {
		op := &c.ops[n]
		k := slices.Index(op.Args[:], last)
		dies := k >= 0 && c.uses[n][k] == dead
		if op.Dst == v || dies {
			return dies
		}
	}
	return false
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
	if from != host.NoReg && op.Size == 8 && c.loose>>from&1 != 0 && (op.Dst.IsGuest() || !op.Float) {
		op.Size, op.Narrow = 4, true
	}
	isRenaming := from != host.NoReg && (source >= specialise.FirstLocal || op.Dst >= specialise.FirstLocal) && c.uses[c.at][0] == dead
	// A value that is not needed soon goes straight home.
	const nearBy = 24
	if c.where[op.Dst] == host.NoReg && op.Dst.IsGuest() && !op.Narrow && next != dead {
		_, usual := c.usualPlace(op.Dst, c.bankOf(op.Float))
		_, spareness := c.victim(c.bankOf(op.Float))
		if soon := next&overwritten == 0 && c.distanceTo(next) < min(spareness, nearBy); !usual && !soon && !isRenaming {
			if k, ok := c.immediate(source); ok {
				c.machine.Store(op.Dst, constantPlace(int64(k)))
			} else {
				c.machine.Store(op.Dst, host.In(c.InRegister(source, 8, op.Float)))
			}
			return host.NoReg
		}
	}
	if isRenaming && c.where[op.Dst] == host.NoReg {
		return from
	}
	x := c.anywhere(source, op.Size, op.Float)
	dst := c.Result()
	c.machine.Move(dst, x, op.Size)
	return dst
}
