package amd64

import (
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// guestAddress returns the memory that the operation at hand reaches, and the register with its address, if it needs one.
func (c *machine) guestAddress() (at Operand, address Reg) {
	if k, ok := c.Constant(c.op.Args[0]); ok && k >= 0 && k < 1<<31-specialise.MaxOffset {
		return Mem(memoryReg, int32(k)+c.op.Imm), NoReg
	}
	address = c.reg(0, 8)
	// An address of three parts takes AMD's processors a cycle more than one of two.
	if c.op.Imm != 0 && c.IsChased() {
		displaced := c.Scratch(false)
		c.Op(Lea, 8, displaced, Mem(memoryReg, c.op.Imm))
		return Indexed(displaced, address, 0, 0), address
	}
	return Indexed(memoryReg, address, 0, c.op.Imm), address
}

func (c *machine) hostAddress() Operand {
	op := c.op
	base, index, offset := stateReg, NoReg, op.Imm-stateBias
	// Counters and tables mostly lie on the same heap as the hart, and then need no register of their own.
	address, isConstant := c.Constant(op.Args[0])
	distance := address - int64(mem.AddressOf(&c.hart.Slots)) + int64(offset)
	if isConstant && distance == int64(int32(distance)) {
		offset = int32(distance)
	} else if op.Args[0] != specialise.None {
		base, offset = c.reg(0, 8), op.Imm
	}
	if op.Args[1] != specialise.None {
		index = c.reg(1, 8)
	}
	return Indexed(base, index, op.Scale, offset)
}

func (c *machine) access() Reg {
	op := c.op
	var at Operand
	address := NoReg
	if op.Code == specialise.CompareSwap {
		c.Claim(RAX)
	}
	if op.Code.ReachesGuest() {
		at, address = c.guestAddress()
	} else {
		at = c.hostAddress()
	}
	ready := func() {
		if op.Code.ReachesGuest() {
			c.BeforeAccess(address)
		}
	}
	bytes := int(op.From)
	if op.Lanes != 0 {
		bytes = int(op.Size) * int(op.Lanes)
	}
	switch op.Code {
	case specialise.Peek, specialise.Load:
		dst := c.Result()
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
		r := c.InRegister(op.Args[2], uint8(min(bytes, 8)), op.Float)
		ready()
		if op.Float {
			c.storeVector(at, r, bytes)
		} else {
			c.Op(Store, bytes, r, at)
		}
	case specialise.Increment:
		if k, ok := c.immediate(op.Args[2]); ok {
			c.ArithImm(Add, bytes, at, k)
		} else {
			c.Op(AddTo, bytes, c.reg(2, 8), at)
		}
	case specialise.Probe:
		ready()
		c.ArithImm(Or, bytes, at, 0)
	case specialise.CompareSwap:
		replacement := c.reg(2, op.Size)
		c.Copy(8, RAX, c.arg(1, op.Size))
		ready()
		c.Lock()
		c.Op(Cmpxchg, bytes, replacement, at)
		return c.zeroExtended(RAX)
	default:
		x := c.arg(2, op.Size)
		dst := c.FreshResult()
		c.Copy(8, dst, x)
		ready()
		c.Lock()
		if op.Code == specialise.Exchange {
			c.Op(Xchg, bytes, dst, at)
		} else {
			c.Op(Xadd, bytes, dst, at)
		}
		return c.zeroExtended(dst)
	}
	return NoReg
}

func (c *machine) zeroExtended(r Reg) Reg {
	c.Extend(false, 8, r, int(c.op.From), R(r))
	return c.Deliver(r)
}

func (c *machine) loadVector(dst Reg, at Operand, bytes int, repeated bool) {
	switch {
	case bytes >= 16:
		c.Vex(lengthFor(FLoad, bytes), dst, 0, at)
	case repeated:
		c.Vex(LanesBroadcast.For(bytes), dst, 0, at)
	default:
		c.Vex(FLoad.Scalar(bytes), dst, 0, at)
	}
}

func (c *machine) storeVector(at Operand, r Reg, bytes int) {
	switch bytes {
	case 1:
		c.VexImm(ExtractByte, r, 0, at, 0)
	case 2:
		c.VexImm(ExtractWord, r, 0, at, 0)
	case 4, 8:
		c.Vex(FStore.Scalar(bytes), r, 0, at)
	default:
		c.Vex(lengthFor(FStore, bytes), r, 0, at)
	}
}
