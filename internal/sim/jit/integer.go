package jit

import (
	"rivet/internal/sim/lift"
	"rivet/internal/target/x64"
)

func (c *compiler) move() x64.Reg {
	op := c.op
	source, next := op.Args[0], c.uses[c.at][4]
	from := x64.NoReg
	if source > lift.None {
		from = c.where[source]
	}
	if from != x64.NoReg && op.Size == 8 && c.loose>>from&1 != 0 && op.Dst.IsGuest() {
		op.Size, op.Narrow = 4, true
	}
	// A value that is not needed soon goes straight home.
	if c.where[op.Dst] == x64.NoReg && op.Dst.IsGuest() && !op.Narrow && next != dead {
		_, usual := c.usualPlace(op.Dst, bankOf(op.Float))
		if _, spareness := c.victim(bankOf(op.Float)); !usual && next&^overwritten >= min(spareness, use(len(c.ops))+farAway) {
			if k, ok := c.immediate(source); ok {
				c.StoreImm(8, home(op.Dst), k)
			} else {
				c.storeHome(op.Dst, c.inRegister(source, 8, op.Float))
			}
			return x64.NoReg
		}
	}
	if k, ok := c.unit.Constant(source); ok {
		dst := c.result()
		c.loadConstant(dst, k, op.Size)
		return dst
	}
	if from != x64.NoReg && source >= lift.FirstLocal && c.uses[c.at][0] == dead && c.where[op.Dst] == x64.NoReg {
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

func (c *compiler) integer() x64.Reg {
	op := c.op
	size := int(op.Size)
	switch op.Code {
	case lift.Add, lift.Sub, lift.Mul, lift.And, lift.Or, lift.Xor:
		return c.arithmetic()
	case lift.Shl, lift.Shr, lift.Rotr:
		return c.shift()
	case lift.AddScaled:
		base, index := c.reg(0, op.Size), c.reg(1, op.Size)
		dst := c.result()
		c.Op(x64.Lea, size, dst, x64.Indexed(base, index, uint8(op.Imm), 0))
		return dst
	case lift.MulHigh:
		return c.multiplyHigh()
	case lift.Div, lift.Rem:
		return c.divide()
	case lift.Clz, lift.Ctz, lift.Popcount:
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Op([...]x64.Opcode{x64.Lzcnt, x64.Tzcnt, x64.Popcnt}[op.Code-lift.Clz], size, dst, x)
		return dst
	case lift.Bswap:
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Move(size, dst, x)
		c.Bswap(size, dst)
		return dst
	case lift.Extend:
		x := c.arg(0, op.From)
		dst := c.result()
		c.Extend(op.Signed, size, dst, int(op.From), x)
		return dst
	case lift.Compare:
		return c.setIf(c.compareOperands(op.Size))
	case lift.Select:
		return c.choose()
	case lift.LeaveIf:
		cond := c.compareOperands(op.Size)
		c.exitIf(cond, c.interruption())
	case lift.Fence:
		c.Lock()
		c.ArithImm(x64.Or, 4, x64.Mem(x64.RSP, -8), 0)
	}
	return x64.NoReg
}

func (c *compiler) compareOperands(size uint8) x64.Cond {
	return c.compare(c.op.Pred, size, c.op.Args[0], c.op.Args[1], c.uses[c.at][0], c.uses[c.at][1])
}

// setIf makes a condition the result. Finding a register never changes the flags.
func (c *compiler) setIf(cond x64.Cond) x64.Reg {
	dst := c.result()
	c.Set(cond, dst)
	c.Extend(false, 4, dst, 1, x64.R(dst))
	return dst
}

func (c *compiler) arithmetic() x64.Reg {
	op := c.op
	size := int(op.Size)
	alu := [...]x64.ALU{lift.Add: x64.Add, lift.Sub: x64.Sub, lift.And: x64.And, lift.Or: x64.Or, lift.Xor: x64.Xor}[op.Code]
	if k, ok := c.immediate(op.Args[1]); ok {
		x := c.arg(0, op.Size)
		dst := c.result()
		switch r, inRegister := x.Register(); {
		case op.Code == lift.Mul:
			c.ImulImm(size, dst, x, k)
		case op.Code == lift.Add && inRegister && r != dst:
			c.Op(x64.Lea, size, dst, x64.Mem(r, k))
		default:
			c.Move(size, dst, x)
			c.ArithImm(alu, size, x64.R(dst), k)
		}
		return dst
	}
	x, y := c.arg(0, op.Size), c.arg(1, op.Size)
	dst := c.result()
	if y.Is(dst) && op.Code != lift.Sub {
		x, y = y, x
	}
	a, aInRegister := x.Register()
	b, bInRegister := y.Register()
	switch k, isConstant := c.unit.Constant(op.Args[0]); {
	case op.Code == lift.Add && aInRegister && bInRegister && a != dst:
		c.Op(x64.Lea, size, dst, x64.Indexed(a, b, 0, 0))
	case op.Code == lift.Sub && (y.Is(dst) && !x.Is(dst) || isConstant && k == 0):
		c.Move(size, dst, y)
		if c.Unary(x64.Neg, size, x64.R(dst)); !isConstant || k != 0 {
			c.Arith(x64.Add, size, dst, x)
		}
	case op.Code == lift.Mul:
		c.Move(size, dst, x)
		c.Op(x64.Imul, size, dst, y)
	default:
		c.Move(size, dst, x)
		c.Arith(alu, size, dst, y)
	}
	return dst
}

func (c *compiler) shift() x64.Reg {
	op := c.op
	size := int(op.Size)
	kind, variable := x64.Shl, x64.Shlx
	if op.Code == lift.Shr && op.Signed {
		kind, variable = x64.Sar, x64.Sarx
	} else if op.Code == lift.Shr {
		kind, variable = x64.Shr, x64.Shrx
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
	if op.Code == lift.Shl && count >= 32 {
		needs = 4
	}
	x := c.arg(0, needs)
	dst := c.result()
	switch r, inRegister := x.Register(); {
	case op.Code == lift.Rotr:
		c.VexImm(x64.Rorx.Sized(size), dst, 0, x, uint8(count))
	case op.Code == lift.Shl && count == 1 && inRegister:
		c.Op(x64.Lea, size, dst, x64.Indexed(r, r, 0, 0))
	case op.Code == lift.Shl && count <= 3 && inRegister && r != dst:
		c.Op(x64.Lea, size, dst, x64.Indexed(x64.NoReg, r, uint8(count), 0))
	default:
		c.Move(size, dst, x)
		c.ShiftImm(kind, size, x64.R(dst), uint8(count))
	}
	return dst
}

func (c *compiler) multiplyHigh() x64.Reg {
	if c.op.Signed {
		c.locked |= 1 << x64.RDX
		c.claim(x64.RAX)
		c.claim(x64.RDX)
		c.Move(8, x64.RAX, c.arg(0, 8))
		c.Unary(x64.ImulWide, 8, c.arg(1, 8))
		return c.deliver(x64.RDX)
	}
	c.claim(x64.RDX)
	c.Move(8, x64.RDX, c.arg(0, 8))
	y := c.arg(1, 8)
	c.locked &^= 1 << x64.RDX
	if r := c.where[c.op.Dst]; r != x64.NoReg {
		c.Vex(x64.Mulx.Sized(8), r, r, y)
		return r
	}
	c.Vex(x64.Mulx.Sized(8), x64.RDX, x64.RDX, y)
	return c.deliver(x64.RDX)
}

// deliver moves a result out of a scratch register, if it has a better place.
func (c *compiler) deliver(r x64.Reg) x64.Reg {
	dst, ok := c.where[c.op.Dst], true
	if dst == x64.NoReg {
		dst, ok = c.usualPlace(c.op.Dst, bankOf(r.IsVector()))
	}
	if !ok {
		return r
	}
	c.copyRegister(dst, r)
	return dst
}

func (c *compiler) divide() x64.Reg {
	op := c.op
	size := int(op.Size)
	c.locked |= 1 << x64.RDX
	c.claim(x64.RAX)
	c.claim(x64.RDX)
	divisor := x64.R(c.reg(1, op.Size))
	c.Move(size, x64.RAX, c.arg(0, op.Size))
	result := x64.RAX
	if op.Code == lift.Rem {
		result = x64.RDX
	}
	// The host traps on a divisor of 0, and may on -1.
	special := int32(0)
	c.Move(size, x64.RDX, divisor)
	if op.Signed {
		special = 1
		c.ArithImm(x64.Add, size, x64.R(x64.RDX), 1)
	}
	c.ArithImm(x64.Cmp, size, x64.R(x64.RDX), special)
	usual := c.Skip(x64.Above)
	// RDX is now 0 for a divisor of -1, and for one of 0 it is 1 if signed.
	switch {
	case !op.Signed && op.Code == lift.Div:
		c.ArithImm(x64.Or, size, x64.R(x64.RAX), -1)
	case !op.Signed:
		c.Move(size, x64.RDX, x64.R(x64.RAX))
	case op.Code == lift.Div:
		c.Unary(x64.Neg, size, x64.R(x64.RAX))
		c.Unary(x64.Neg, size, x64.R(x64.RDX))
		c.Arith(x64.Or, size, x64.RAX, x64.R(x64.RDX))
	default:
		c.Op(x64.Imul, size, x64.RDX, x64.R(x64.RAX))
	}
	done := c.Skip(x64.Always)
	c.Land(usual)
	if op.Signed {
		c.SignToRDX(size)
		c.Unary(x64.Idiv, size, divisor)
	} else {
		c.MoveImm(x64.RDX, 0)
		c.Unary(x64.Div, size, divisor)
	}
	c.Land(done)
	return c.deliver(result)
}

func (c *compiler) choose() x64.Reg {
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
