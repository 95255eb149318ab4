package jit

import (
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/specialise"
)

func (c *compiler) move() amd64.Reg {
	op := c.op
	source, next := op.Args[0], c.uses[c.at][4]
	from := amd64.NoReg
	if source > specialise.None {
		from = c.where[source]
	}
	if from != amd64.NoReg && op.Size == 8 && c.loose>>from&1 != 0 && op.Dst.IsGuest() {
		op.Size, op.Narrow = 4, true
	}
	// A value that is not needed soon goes straight home.
	if c.where[op.Dst] == amd64.NoReg && op.Dst.IsGuest() && !op.Narrow && next != dead {
		_, usual := c.usualPlace(op.Dst, bankOf(op.Float))
		if _, spareness := c.victim(bankOf(op.Float)); !usual && next&^overwritten >= min(spareness, use(len(c.ops))+farAway) {
			if k, ok := c.immediate(source); ok {
				c.StoreImm(8, home(op.Dst), k)
			} else {
				c.storeHome(op.Dst, c.inRegister(source, 8, op.Float))
			}
			return amd64.NoReg
		}
	}
	if k, ok := c.unit.Constant(source); ok {
		dst := c.result()
		c.loadConstant(dst, k, op.Size)
		return dst
	}
	if from != amd64.NoReg && source >= specialise.FirstLocal && c.uses[c.at][0] == dead && c.where[op.Dst] == amd64.NoReg {
		return from
	}
	x := c.anywhere(source, op.Size, op.Float, c.uses[c.at][0])
	dst := c.result()
	if r, ok := x.Register(); ok {
		c.copyRegister(dst, r)
	} else {
		c.loadHome(dst, source)
	}
	return dst
}

func (c *compiler) integer() amd64.Reg {
	op := c.op
	size := int(op.Size)
	switch op.Code {
	case specialise.Add, specialise.Sub, specialise.Mul, specialise.And, specialise.Or, specialise.Xor:
		return c.arithmetic()
	case specialise.Shl, specialise.Shr, specialise.Rotr:
		return c.shift()
	case specialise.AddScaled:
		base, index := c.reg(0, op.Size), c.reg(1, op.Size)
		dst := c.result()
		c.Op(amd64.Lea, size, dst, amd64.Indexed(base, index, uint8(op.Imm), 0))
		return dst
	case specialise.MulHigh:
		return c.multiplyHigh()
	case specialise.Div, specialise.Rem:
		return c.divide()
	case specialise.Clz, specialise.Ctz, specialise.Popcount:
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Op([...]amd64.Opcode{amd64.Lzcnt, amd64.Tzcnt, amd64.Popcnt}[op.Code-specialise.Clz], size, dst, x)
		return dst
	case specialise.Bswap:
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Move(size, dst, x)
		c.Bswap(size, dst)
		return dst
	case specialise.Extend:
		x := c.arg(0, op.From)
		dst := c.result()
		c.Extend(op.Signed, size, dst, int(op.From), x)
		return dst
	case specialise.Compare:
		return c.setIf(c.compareOperands(op.Size))
	case specialise.Select:
		return c.choose()
	case specialise.LeaveIf:
		cond := c.compareOperands(op.Size)
		c.exitIf(cond, c.interruption())
	case specialise.CheckZeros:
		c.TestImm(4, c.arg(0, 4), op.Imm)
		c.exitIf(amd64.NotEqual, c.interruption())
	case specialise.Fence:
		c.Lock()
		c.ArithImm(amd64.Or, 4, amd64.Mem(amd64.RSP, -8), 0)
	}
	return amd64.NoReg
}

func (c *compiler) compareOperands(size uint8) amd64.Cond {
	return c.compare(c.op.Pred, size, c.op.Args[0], c.op.Args[1], c.uses[c.at][0], c.uses[c.at][1])
}

// setIf makes a condition the result. Finding a register never changes the flags.
func (c *compiler) setIf(cond amd64.Cond) amd64.Reg {
	dst := c.result()
	c.Set(cond, dst)
	c.Extend(false, 4, dst, 1, amd64.R(dst))
	return dst
}

func (c *compiler) arithmetic() amd64.Reg {
	op := c.op
	size := int(op.Size)
	alu := [...]amd64.ALU{specialise.Add: amd64.Add, specialise.Sub: amd64.Sub, specialise.And: amd64.And, specialise.Or: amd64.Or, specialise.Xor: amd64.Xor}[op.Code]
	if k, ok := c.immediate(op.Args[1]); ok {
		x := c.arg(0, op.Size)
		dst := c.result()
		switch r, inRegister := x.Register(); {
		case op.Code == specialise.Mul:
			c.ImulImm(size, dst, x, k)
		case op.Code == specialise.Add && inRegister && r != dst:
			c.Op(amd64.Lea, size, dst, amd64.Mem(r, k))
		default:
			c.Move(size, dst, x)
			c.ArithImm(alu, size, amd64.R(dst), k)
		}
		return dst
	}
	x, y := c.arg(0, op.Size), c.arg(1, op.Size)
	dst := c.result()
	if y.Is(dst) && op.Code != specialise.Sub {
		x, y = y, x
	}
	a, aInRegister := x.Register()
	b, bInRegister := y.Register()
	switch k, isConstant := c.unit.Constant(op.Args[0]); {
	case op.Code == specialise.Add && aInRegister && bInRegister && a != dst:
		c.Op(amd64.Lea, size, dst, amd64.Indexed(a, b, 0, 0))
	case op.Code == specialise.Sub && (y.Is(dst) && !x.Is(dst) || isConstant && k == 0):
		c.Move(size, dst, y)
		if c.Unary(amd64.Neg, size, amd64.R(dst)); !isConstant || k != 0 {
			c.Arith(amd64.Add, size, dst, x)
		}
	case op.Code == specialise.Mul:
		c.Move(size, dst, x)
		c.Op(amd64.Imul, size, dst, y)
	default:
		c.Move(size, dst, x)
		c.Arith(alu, size, dst, y)
	}
	return dst
}

func (c *compiler) shift() amd64.Reg {
	op := c.op
	size := int(op.Size)
	kind, variable := amd64.Shl, amd64.Shlx
	if op.Code == specialise.Shr && op.Signed {
		kind, variable = amd64.Sar, amd64.Sarx
	} else if op.Code == specialise.Shr {
		kind, variable = amd64.Shr, amd64.Shrx
	}
	count, isConstant := c.immediate(op.Args[1])
	if !isConstant {
		by := c.reg(1, 4)
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Vex(variable.Sized(size), dst, by, x)
		return dst
	}
	needs := op.Size
	if op.Code == specialise.Shl && count >= 32 {
		needs = 4
	}
	x := c.arg(0, needs)
	dst := c.result()
	switch r, inRegister := x.Register(); {
	case op.Code == specialise.Rotr:
		c.VexImm(amd64.Rorx.Sized(size), dst, 0, x, uint8(count))
	case op.Code == specialise.Shl && count == 1 && inRegister:
		c.Op(amd64.Lea, size, dst, amd64.Indexed(r, r, 0, 0))
	case op.Code == specialise.Shl && count <= 3 && inRegister && r != dst:
		c.Op(amd64.Lea, size, dst, amd64.Indexed(amd64.NoReg, r, uint8(count), 0))
	default:
		c.Move(size, dst, x)
		c.ShiftImm(kind, size, amd64.R(dst), uint8(count))
	}
	return dst
}

func (c *compiler) multiplyHigh() amd64.Reg {
	if c.op.Signed {
		c.locked |= 1 << amd64.RDX
		c.claim(amd64.RAX)
		c.claim(amd64.RDX)
		c.Move(8, amd64.RAX, c.arg(0, 8))
		c.Unary(amd64.ImulWide, 8, c.arg(1, 8))
		return c.deliver(amd64.RDX)
	}
	c.claim(amd64.RDX)
	c.Move(8, amd64.RDX, c.arg(0, 8))
	y := c.arg(1, 8)
	c.locked &^= 1 << amd64.RDX
	if r := c.where[c.op.Dst]; r != amd64.NoReg {
		c.Vex(amd64.Mulx.Sized(8), r, r, y)
		return r
	}
	c.Vex(amd64.Mulx.Sized(8), amd64.RDX, amd64.RDX, y)
	return c.deliver(amd64.RDX)
}

// deliver moves a result out of a scratch register, if it has a better place.
func (c *compiler) deliver(r amd64.Reg) amd64.Reg {
	dst, ok := c.where[c.op.Dst], true
	if dst == amd64.NoReg {
		dst, ok = c.usualPlace(c.op.Dst, bankOf(r.IsVector()))
	}
	if !ok {
		return r
	}
	c.copyRegister(dst, r)
	return dst
}

func (c *compiler) divide() amd64.Reg {
	op := c.op
	size := int(op.Size)
	c.locked |= 1 << amd64.RDX
	c.claim(amd64.RAX)
	c.claim(amd64.RDX)
	divisor := amd64.R(c.reg(1, op.Size))
	c.Move(size, amd64.RAX, c.arg(0, op.Size))
	result := amd64.RAX
	if op.Code == specialise.Rem {
		result = amd64.RDX
	}
	// The host traps on a divisor of 0, and may on -1.
	special := int32(0)
	c.Move(size, amd64.RDX, divisor)
	if op.Signed {
		special = 1
		c.ArithImm(amd64.Add, size, amd64.R(amd64.RDX), 1)
	}
	c.ArithImm(amd64.Cmp, size, amd64.R(amd64.RDX), special)
	usual := c.Skip(amd64.Above)
	// RDX is now 0 for a divisor of -1, and for one of 0 it is 1 if signed.
	switch {
	case !op.Signed && op.Code == specialise.Div:
		c.ArithImm(amd64.Or, size, amd64.R(amd64.RAX), -1)
	case !op.Signed:
		c.Move(size, amd64.RDX, amd64.R(amd64.RAX))
	case op.Code == specialise.Div:
		c.Unary(amd64.Neg, size, amd64.R(amd64.RAX))
		c.Unary(amd64.Neg, size, amd64.R(amd64.RDX))
		c.Arith(amd64.Or, size, amd64.RAX, amd64.R(amd64.RDX))
	default:
		c.Op(amd64.Imul, size, amd64.RDX, amd64.R(amd64.RAX))
	}
	done := c.Skip(amd64.Always)
	c.Land(usual)
	if op.Signed {
		c.SignToRDX(size)
		c.Unary(amd64.Idiv, size, divisor)
	} else {
		c.MoveImm(amd64.RDX, 0)
		c.Unary(amd64.Div, size, divisor)
	}
	c.Land(done)
	return c.deliver(result)
}

func (c *compiler) choose() amd64.Reg {
	op := c.op
	size := int(op.Size)
	cond := c.compareOperands(op.From)
	x, y := c.arg(2, op.Size), c.arg(3, op.Size)
	dst := c.result()
	if x.Is(dst) {
		x, y, cond = y, x, cond.Inverse()
	}
	c.Move(size, dst, y)
	c.Cmov(cond, size, dst, x)
	return dst
}
