package jit

import (
	"rivet/internal/sim/lift"
	"rivet/internal/sim/mem"
	"rivet/internal/target/x64"
)

// On RV64 an address must be checked against the size of the guest's space. The
// guard pages on each side make most checks unnecessary: a register that has been
// checked, or used for an access that did not fault, is trusted until it has
// drifted too far. These are in KiB.
const (
	accessSlack = 2 * lift.MaxOffset >> 10
	labelSlack  = 24
	mostSlack   = mem.GuardSize>>10 - accessSlack
)

func (c *compiler) checksRange() bool { return c.hart.Set.XLEN == 64 }

// keepsTrust reports whether op's result is as trustworthy as its first operand, give or take a little.
func (c *compiler) keepsTrust(op *lift.Op) bool {
	if op.Code == lift.Add && op.Size == 8 && !op.Narrow {
		k, ok := c.immediate(op.Args[1])
		return ok && k >= -lift.MaxOffset && k <= lift.MaxOffset
	}
	return op.Code == lift.Move && op.Size == 8
}

// noteTrust updates what is known of the guest register that the operation at hand has written.
func (c *compiler) noteTrust() {
	op, source := c.op, c.op.Args[0]
	trusted, slack := op.Float && op.Narrow, uint8(0)
	switch k, isConstant := c.unit.Constant(source); {
	case !c.keepsTrust(op):
	case isConstant:
		trusted = !op.Float && op.Code == lift.Move && uint64(k) < c.hart.Mem.Size()
	case source.IsGuest() && c.trusted>>source&1 != 0:
		if slack = c.slack[source&31]; op.Code == lift.Add {
			k, _ := c.immediate(op.Args[1])
			slack += uint8(max(k, -k)>>10 + 1)
		}
		trusted = op.Float || slack <= mostSlack
	}
	if c.trusted &^= 1 << op.Dst; trusted {
		c.trusted |= 1 << op.Dst
	}
	if !op.Float {
		c.slack[op.Dst] = slack
	}
}

// doubt tests a guest register, wherever it is, and returns the condition under
// which it cannot be trusted. It needs no free register.
func (c *compiler) doubt(v lift.Var) x64.Cond {
	r := c.where[v]
	switch {
	case v >= lift.FirstFloat && r == x64.NoReg:
		c.ArithImm(x64.Cmp, 4, home(v).Plus(4), -1)
		return x64.NotEqual
	case v >= lift.FirstFloat:
		c.tighten(r)
		c.Vex(x64.BitsTest, r, 0, c.pooled(-1<<32))
		return x64.AboveEqual
	case r == x64.NoReg:
		c.ArithImm(x64.Cmp, 4, home(v).Plus(4), int32(c.hart.Mem.Size()>>32))
	default:
		c.tighten(r)
		c.Arith(x64.Cmp, 8, r, limit())
	}
	return x64.AboveEqual
}

// guestAddress returns the memory that the operation at hand reaches, and the
// register that has to be checked first, if any.
func (c *compiler) guestAddress() (at x64.Operand, unchecked x64.Reg) {
	v, offset := c.op.Args[0], c.op.Imm
	if k, ok := c.unit.Constant(v); ok && k >= 0 && k < 1<<31-lift.MaxOffset {
		return x64.Mem(memoryReg, int32(k)+offset), x64.NoReg
	}
	r := c.reg(0, 8)
	at = x64.Indexed(memoryReg, r, 0, offset)
	if !c.checksRange() || v.IsGuest() && c.trusted>>v&1 != 0 {
		return at, x64.NoReg
	}
	return at, r
}

// beforeAccess is called when all registers have been chosen. The next instruction may fault.
func (c *compiler) beforeAccess(unchecked x64.Reg) {
	exit := c.interruption()
	if unchecked != x64.NoReg {
		c.Arith(x64.Cmp, 8, unchecked, limit())
		c.exitIf(x64.AboveEqual, exit)
	}
	c.mayFault(exit)
	if v := c.op.Args[0]; v.IsGuest() {
		if unchecked != x64.NoReg {
			c.slack[v] = 0
		}
		c.trusted |= 1 << v
		c.slack[v] = min(c.slack[v], accessSlack)
	}
}

func (c *compiler) hostAddress() x64.Operand {
	op := c.op
	base, index, offset := stateReg, x64.NoReg, op.Imm-stateBias
	if op.Args[0] != lift.None {
		base, offset = c.reg(0, 8), op.Imm
	}
	if op.Args[1] != lift.None {
		index = c.reg(1, 8)
	}
	return x64.Indexed(base, index, op.Scale, offset)
}

func (c *compiler) access() x64.Reg {
	op := c.op
	var at x64.Operand
	unchecked := x64.NoReg
	if op.Code == lift.CompareSwap {
		c.claim(x64.RAX)
	}
	if op.Code >= lift.Load {
		at, unchecked = c.guestAddress()
	} else {
		at = c.hostAddress()
	}
	ready := func() {
		if op.Code >= lift.Load {
			c.beforeAccess(unchecked)
		}
	}
	bytes := int(op.From)
	if op.Lanes != 0 {
		bytes = int(op.Size) * int(op.Lanes)
	}
	switch op.Code {
	case lift.Peek, lift.Load:
		dst := c.result()
		ready()
		if op.Float {
			c.loadVector(dst, at, bytes, op.Lanes != 0)
		} else {
			c.Extend(op.Signed, int(op.Size), dst, bytes, at)
		}
		return dst
	case lift.Poke, lift.Store:
		if k, ok := c.immediate(op.Args[2]); ok {
			ready()
			c.StoreImm(bytes, at, k)
			break
		}
		r := c.inRegister(op.Args[2], uint8(min(bytes, 8)), op.Float)
		ready()
		if op.Float {
			c.storeVector(at, r, bytes)
		} else {
			c.Op(x64.Store, bytes, r, at)
		}
	case lift.Probe:
		ready()
		c.ArithImm(x64.Or, bytes, at, 0)
	case lift.CompareSwap:
		replacement := c.reg(2, op.Size)
		c.Move(8, x64.RAX, c.arg(1, op.Size))
		ready()
		c.Lock()
		c.Op(x64.Cmpxchg, bytes, replacement, at)
		return c.zeroExtended(x64.RAX)
	default:
		x := c.arg(2, op.Size)
		dst := c.freshResult()
		c.Move(8, dst, x)
		ready()
		c.Lock()
		if op.Code == lift.Exchange {
			c.Op(x64.Xchg, bytes, dst, at)
		} else {
			c.Op(x64.Xadd, bytes, dst, at)
		}
		return c.zeroExtended(dst)
	}
	return x64.NoReg
}

func (c *compiler) zeroExtended(r x64.Reg) x64.Reg {
	c.Extend(false, 8, r, int(c.op.From), x64.R(r))
	return c.deliver(r)
}

func (c *compiler) loadVector(dst x64.Reg, at x64.Operand, bytes int, repeated bool) {
	switch {
	case bytes >= 16:
		c.Vex(lengthFor(x64.FLoad, bytes), dst, 0, at)
	case repeated:
		c.Vex(x64.LanesBroadcast.For(bytes), dst, 0, at)
	default:
		c.Vex(x64.FLoad.Scalar(bytes), dst, 0, at)
	}
}

func (c *compiler) storeVector(at x64.Operand, r x64.Reg, bytes int) {
	switch bytes {
	case 1:
		c.VexImm(x64.ExtractByte, r, 0, at, 0)
	case 2:
		c.VexImm(x64.ExtractWord, r, 0, at, 0)
	case 4, 8:
		c.Vex(x64.FStore.Scalar(bytes), r, 0, at)
	default:
		c.Vex(lengthFor(x64.FStore, bytes), r, 0, at)
	}
}
