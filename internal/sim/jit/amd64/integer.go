package amd64

import (
	"rivet/internal/ir"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

func (c *machine) integer() Reg {
	op := c.op
	size := int(op.Size)
	switch op.Code {
	case specialise.Add, specialise.Sub, specialise.Mul, specialise.And, specialise.Or, specialise.Xor:
		dst := c.arithmetic()
		if op.Tested && op.Code == specialise.Add {
			c.Compared(ir.ULT, Below)
		} else if op.Tested {
			c.Compared(ir.EQ, Equal)
		}
		return dst
	case specialise.Shl, specialise.Shr, specialise.Rotr:
		return c.shift()
	case specialise.AddScaled:
		base, index := c.reg(0, op.Size), c.reg(1, op.Size)
		dst := c.Result()
		c.Op(Lea, size, dst, Indexed(base, index, uint8(op.Imm), 0))
		return dst
	case specialise.MulHigh:
		return c.multiplyHigh()
	case specialise.MulLow:
		return c.lowerHalf
	case specialise.Div, specialise.Rem:
		return c.divide()
	case specialise.Clz, specialise.Ctz, specialise.Popcount:
		x := c.arg(0, op.Size)
		dst := c.Result()
		c.Op([...]Opcode{Lzcnt, Tzcnt, Popcnt}[op.Code-specialise.Clz], size, dst, x)
		return dst
	case specialise.Bswap:
		x := c.arg(0, op.Size)
		dst := c.Result()
		c.Copy(size, dst, x)
		c.Bswap(size, dst)
		return dst
	case specialise.Extend:
		x := c.arg(0, op.From)
		dst := c.Result()
		c.Extend(op.Signed, size, dst, int(op.From), x)
		return dst
	case specialise.Compare:
		return c.setIf(c.CompareArgs(op.Size))
	case specialise.Select:
		return c.choose()
	case specialise.AddCarry, specialise.SubBorrow:
		return c.withCarry()
	case specialise.RetireIf:
		c.retireIf()
	case specialise.Retire:
		c.Arith(Sub, 8, fuelReg, c.arg(0, 8))
	case specialise.LeaveIf:
		c.LeaveIf(c.CompareArgs(op.Size))
	case specialise.CheckZeros:
		c.TestImm(4, c.arg(0, 4), op.Imm)
		c.LeaveIf(NotEqual)
	case specialise.Fence:
		c.Lock()
		c.ArithImm(Or, 4, Mem(RSP, -8), 0)
	}
	return NoReg
}

// setIf makes a condition the result. Finding a register never changes the flags.
func (c *machine) setIf(cond Cond) Reg {
	dst := c.Result()
	// Clearing the register beforehand, unlike extending it afterwards, need not wait for the condition.
	c.MoveImm(dst, 0)
	c.Set(cond, dst)
	return dst
}

func (c *machine) arithmetic() Reg {
	op := c.op
	size := int(op.Size)
	alu := [...]ALU{specialise.Add: Add, specialise.Sub: Sub, specialise.And: And, specialise.Or: Or, specialise.Xor: Xor}[op.Code]
	if k, ok := c.immediate(op.Args[1]); ok {
		if op.Code != specialise.Mul && c.UpdatesHome() {
			c.ArithImm(alu, size, home(op.Dst), k)
			return NoReg
		}
		x := c.arg(0, op.Size)
		dst := c.Result()
		switch r, inRegister := x.Register(); {
		case op.Code == specialise.Mul:
			c.ImulImm(size, dst, x, k)
		case op.Code == specialise.Add && inRegister && r != dst:
			c.Op(Lea, size, dst, Mem(r, k))
		default:
			c.Copy(size, dst, x)
			c.ArithImm(alu, size, R(dst), k)
		}
		return dst
	}
	var y Operand
	if op.Loads {
		y = Indexed(memoryReg, c.reg(1, 8), 0, op.Imm)
	} else {
		y = c.arg(1, op.Size)
	}
	x := c.arg(0, op.Size)
	dst := c.Result()
	if (y.Is(dst) || op.Loads && y.index == dst && !x.Is(dst)) && op.Code != specialise.Sub {
		x, y = y, x
	}
	// If one is copied anyway it had better be the one in memory: the load is as cheap, and may be forwarded sooner.
	if _, yInRegister := y.Register(); !yInRegister && !x.Is(dst) && op.Code != specialise.Sub {
		if _, xInRegister := x.Register(); xInRegister {
			x, y = y, x
		}
	}
	a, aInRegister := x.Register()
	b, bInRegister := y.Register()
	switch k, isConstant := c.Constant(op.Args[0]); {
	case op.Code == specialise.Add && aInRegister && bInRegister && a != dst && !op.Tested:
		c.Op(Lea, size, dst, Indexed(a, b, 0, 0))
	case op.Code == specialise.Sub && (y.Is(dst) && !x.Is(dst) || isConstant && k == 0):
		c.Copy(size, dst, y)
		if c.Unary(Neg, size, R(dst)); !isConstant || k != 0 {
			c.Arith(Add, size, dst, x)
		}
	case op.Code == specialise.Mul:
		c.Copy(size, dst, x)
		c.Op(Imul, size, dst, y)
	default:
		c.Copy(size, dst, x)
		c.Arith(alu, size, dst, y)
	}
	return dst
}

func (c *machine) shift() Reg {
	op := c.op
	size := int(op.Size)
	kind, variable := Shl, Shlx
	if op.Code == specialise.Shr && op.Signed {
		kind, variable = Sar, Sarx
	} else if op.Code == specialise.Shr {
		kind, variable = Shr, Shrx
	}
	count, isConstant := c.immediate(op.Args[1])
	if !isConstant {
		by := c.reg(1, 4)
		x := c.arg(0, op.Size)
		dst := c.Result()
		c.Vex(variable.Sized(size), dst, by, x)
		return dst
	}
	needs := op.Size
	if op.Code == specialise.Shl && count >= 32 {
		needs = 4
	}
	x := c.arg(0, needs)
	dst := c.Result()
	switch r, inRegister := x.Register(); {
	case op.Code == specialise.Rotr:
		c.VexImm(Rorx.Sized(size), dst, 0, x, uint8(count))
	case op.Code == specialise.Shl && count == 1 && inRegister:
		c.Op(Lea, size, dst, Indexed(r, r, 0, 0))
	case op.Code == specialise.Shl && count <= 3 && inRegister && r != dst:
		c.Op(Lea, size, dst, Indexed(NoReg, r, uint8(count), 0))
	default:
		c.Copy(size, dst, x)
		c.ShiftImm(kind, size, R(dst), uint8(count))
	}
	return dst
}

func (c *machine) multiplyHigh() Reg {
	if c.op.Signed {
		c.Claim(RAX, RDX)
		c.Copy(8, RAX, c.arg(0, 8))
		c.Unary(ImulWide, 8, c.arg(1, 8))
		return c.Deliver(RDX)
	}
	c.Claim(RDX)
	c.Copy(8, RDX, c.arg(0, 8))
	y := c.arg(1, 8)
	dst := c.Result()
	if c.lowerHalf = dst; c.op.Tested {
		c.lowerHalf = c.Scratch(false)
	}
	c.Vex(Mulx.Sized(8), dst, c.lowerHalf, y)
	return dst
}

func (c *machine) divide() Reg {
	op := c.op
	size := int(op.Size)
	c.Claim(RAX, RDX)
	divisor := R(c.reg(1, op.Size))
	c.Copy(size, RAX, c.arg(0, op.Size))
	result := RAX
	if op.Code == specialise.Rem {
		result = RDX
	}
	// The host traps on a divisor of 0, and may on -1.
	special := int32(0)
	c.Copy(size, RDX, divisor)
	if op.Signed {
		special = 1
		c.ArithImm(Add, size, R(RDX), 1)
	}
	c.ArithImm(Cmp, size, R(RDX), special)
	usual := c.Skip(Above)
	// RDX is now 0 for a divisor of -1, and for one of 0 it is 1 if signed.
	switch {
	case !op.Signed && op.Code == specialise.Div:
		c.ArithImm(Or, size, R(RAX), -1)
	case !op.Signed:
		c.Copy(size, RDX, R(RAX))
	case op.Code == specialise.Div:
		c.Unary(Neg, size, R(RAX))
		c.Unary(Neg, size, R(RDX))
		c.Arith(Or, size, RAX, R(RDX))
	default:
		c.Op(Imul, size, RDX, R(RAX))
	}
	done := c.Skip(Always)
	c.Land(usual)
	if op.Signed {
		c.SignToRDX(size)
		c.Unary(Idiv, size, divisor)
	} else {
		c.MoveImm(RDX, 0)
		c.Unary(Div, size, divisor)
	}
	c.Land(done)
	return c.Deliver(result)
}

func (c *machine) choose() Reg {
	op := c.op
	size := int(op.Size)
	cond := c.CompareArgs(op.From)
	x, y := c.Arg(2, op.Size, false), c.Arg(3, op.Size, false)
	dst := c.Result()
	// A conditional move takes no constant, so that is better moved first.
	if _, isConstant := shortConstant(x); x.Reg == dst || isConstant && y.Reg != dst {
		x, y, cond = y, x, cond.Inverse()
	}
	c.Move(dst, y, op.Size)
	c.Cmov(cond, size, dst, c.operand(x))
	return dst
}

func (c *machine) withCarry() Reg {
	op := c.op
	size, alu := int(op.Size), Adc
	if op.Args[0] != specialise.None {
		c.Compare(ir.ULT, op.From, host.In(c.reg(0, op.From)), c.Arg(1, op.From, false))
	}
	x, y := c.Arg(2, op.Size, false), c.Arg(3, op.Size, false)
	dst := c.Result()
	if op.Code == specialise.SubBorrow {
		if alu = Sbb; y.Reg == dst {
			dst = c.Scratch(false)
		}
	} else if y.Reg == dst {
		x, y = y, x
	}
	c.Move(dst, x, op.Size)
	if k, ok := shortConstant(y); ok {
		c.ArithImm(alu, size, R(dst), k)
	} else {
		c.Arith(alu, size, dst, c.operand(y))
	}
	return dst
}

func (c *machine) retireIf() {
	cond := c.CompareArgs(c.op.From)
	then, _ := c.immediate(c.op.Args[2])
	otherwise, _ := c.immediate(c.op.Args[3])
	if then < otherwise {
		then, otherwise, cond = otherwise, then, cond.Inverse()
	}
	if otherwise != 0 {
		c.Op(Lea, 8, fuelReg, Mem(fuelReg, -otherwise))
	}
	if then != otherwise {
		less := c.Scratch(false)
		c.Op(Lea, 8, less, Mem(fuelReg, otherwise-then))
		c.Cmov(cond, 8, fuelReg, R(less))
	}
}
