package jit

import (
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// On RV64 an address must be checked against the size of the guest's space. The
// guard pages on each side make most checks unnecessary: a register that has been
// checked, or used for an access that did not fault, is trusted until it has
// drifted too far. These are in KiB.
const (
	accessSlack = 2 * specialise.MaxOffset >> 10
	labelSlack  = 24
	mostSlack   = mem.GuardSize>>10 - accessSlack
)

func (c *compiler) checksRange() bool { return c.hart.Set.XLEN == 64 }

// keepsTrust reports whether op's result is as trustworthy as its first operand, give or take a little.
func (c *compiler) keepsTrust(op *specialise.Op) bool {
	if op.Code == specialise.Add && op.Size == 8 && !op.Narrow {
		k, ok := c.immediate(op.Args[1])
		return ok && k >= -specialise.MaxOffset && k <= specialise.MaxOffset
	}
	return op.Code == specialise.Move && op.Size == 8
}

// noteTrust updates what is known of the guest register that the operation at hand has written.
func (c *compiler) noteTrust() {
	op, source := c.op, c.op.Args[0]
	trusted, slack := op.Float && op.Narrow, uint8(0)
	switch k, isConstant := c.unit.Constant(source); {
	case !c.keepsTrust(op):
	case isConstant:
		trusted = !op.Float && op.Code == specialise.Move && uint64(k) < c.hart.Mem.Size()
	case source.IsGuest() && c.trusted>>source&1 != 0:
		if slack = c.slack[source&31]; op.Code == specialise.Add {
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
func (c *compiler) doubt(v specialise.Var) amd64.Cond {
	r := c.where[v]
	switch {
	case v >= specialise.FirstFloat && r == amd64.NoReg:
		c.ArithImm(amd64.Cmp, 4, home(v).Plus(4), -1)
		return amd64.NotEqual
	case v >= specialise.FirstFloat:
		c.tighten(r)
		c.Vex(amd64.BitsTest, r, 0, c.pooled(-1<<32))
		return amd64.AboveEqual
	case r == amd64.NoReg:
		c.ArithImm(amd64.Cmp, 4, home(v).Plus(4), int32(c.hart.Mem.Size()>>32))
	default:
		c.tighten(r)
		c.Arith(amd64.Cmp, 8, r, limit())
	}
	return amd64.AboveEqual
}

// guestAddress returns the memory that the operation at hand reaches, and the
// register that has to be checked first, if any.
func (c *compiler) guestAddress() (at amd64.Operand, unchecked amd64.Reg) {
	v, offset := c.op.Args[0], c.op.Imm
	if k, ok := c.unit.Constant(v); ok && k >= 0 && k < 1<<31-specialise.MaxOffset {
		return amd64.Mem(memoryReg, int32(k)+offset), amd64.NoReg
	}
	r := c.reg(0, 8)
	at = amd64.Indexed(memoryReg, r, 0, offset)
	if !c.checksRange() || v.IsGuest() && c.trusted>>v&1 != 0 {
		return at, amd64.NoReg
	}
	return at, r
}

// beforeAccess is called when all registers have been chosen. The next instruction may fault.
func (c *compiler) beforeAccess(unchecked amd64.Reg) {
	exit := c.interruption()
	if unchecked != amd64.NoReg {
		c.Arith(amd64.Cmp, 8, unchecked, limit())
		c.exitIf(amd64.AboveEqual, exit)
	}
	c.mayFault(exit)
	if v := c.op.Args[0]; v.IsGuest() {
		if unchecked != amd64.NoReg {
			c.slack[v] = 0
		}
		c.trusted |= 1 << v
		c.slack[v] = min(c.slack[v], accessSlack)
	}
}

func (c *compiler) hostAddress() amd64.Operand {
	op := c.op
	base, index, offset := stateReg, amd64.NoReg, op.Imm-stateBias
	if op.Args[0] != specialise.None {
		base, offset = c.reg(0, 8), op.Imm
	}
	if op.Args[1] != specialise.None {
		index = c.reg(1, 8)
	}
	return amd64.Indexed(base, index, op.Scale, offset)
}

func (c *compiler) access() amd64.Reg {
	op := c.op
	var at amd64.Operand
	unchecked := amd64.NoReg
	if op.Code == specialise.CompareSwap {
		c.claim(amd64.RAX)
	}
	if op.Code >= specialise.Load {
		at, unchecked = c.guestAddress()
	} else {
		at = c.hostAddress()
	}
	ready := func() {
		if op.Code >= specialise.Load {
			c.beforeAccess(unchecked)
		}
	}
	bytes := int(op.From)
	if op.Lanes != 0 {
		bytes = int(op.Size) * int(op.Lanes)
	}
	switch op.Code {
	case specialise.Peek, specialise.Load:
		dst := c.result()
		ready()
		if op.Float {
			c.loadVector(dst, at, bytes, op.Lanes != 0)
		} else {
			c.Extend(op.Signed, int(op.Size), dst, bytes, at)
		}
		return dst
	case specialise.Poke, specialise.Store:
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
			c.Op(amd64.Store, bytes, r, at)
		}
	case specialise.Increment:
		if k, ok := c.immediate(op.Args[2]); ok {
			c.ArithImm(amd64.Add, bytes, at, k)
		} else {
			c.Op(amd64.AddTo, bytes, c.reg(2, 8), at)
		}
	case specialise.Probe:
		ready()
		c.ArithImm(amd64.Or, bytes, at, 0)
	case specialise.CompareSwap:
		replacement := c.reg(2, op.Size)
		c.Move(8, amd64.RAX, c.arg(1, op.Size))
		ready()
		c.Lock()
		c.Op(amd64.Cmpxchg, bytes, replacement, at)
		return c.zeroExtended(amd64.RAX)
	default:
		x := c.arg(2, op.Size)
		dst := c.freshResult()
		c.Move(8, dst, x)
		ready()
		c.Lock()
		if op.Code == specialise.Exchange {
			c.Op(amd64.Xchg, bytes, dst, at)
		} else {
			c.Op(amd64.Xadd, bytes, dst, at)
		}
		return c.zeroExtended(dst)
	}
	return amd64.NoReg
}

func (c *compiler) zeroExtended(r amd64.Reg) amd64.Reg {
	c.Extend(false, 8, r, int(c.op.From), amd64.R(r))
	return c.deliver(r)
}

func (c *compiler) loadVector(dst amd64.Reg, at amd64.Operand, bytes int, repeated bool) {
	switch {
	case bytes >= 16:
		c.Vex(lengthFor(amd64.FLoad, bytes), dst, 0, at)
	case repeated:
		c.Vex(amd64.LanesBroadcast.For(bytes), dst, 0, at)
	default:
		c.Vex(amd64.FLoad.Scalar(bytes), dst, 0, at)
	}
}

func (c *compiler) storeVector(at amd64.Operand, r amd64.Reg, bytes int) {
	switch bytes {
	case 1:
		c.VexImm(amd64.ExtractByte, r, 0, at, 0)
	case 2:
		c.VexImm(amd64.ExtractWord, r, 0, at, 0)
	case 4, 8:
		c.Vex(amd64.FStore.Scalar(bytes), r, 0, at)
	default:
		c.Vex(lengthFor(amd64.FStore, bytes), r, 0, at)
	}
}
