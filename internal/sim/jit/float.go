package jit

import (
	"math"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/lift"
	"rivet/internal/target/x64"
)

// The host's arithmetic is RISC-V's, flags included, but for the bits of a NaN,
// conversions that overflow, and the "invalid" of infinity times zero plus a NaN.

// repair is a jump to code that makes the NaN in a register canonical.
type repair struct {
	link x64.Link
	reg  x64.Reg
	size uint8
}

func (c *compiler) emitRepair(r repair) {
	c.Bind(r.link, c.Here())
	nan := int64(0x7ff8 << 48)
	if r.size == 4 {
		nan = 0x7fc0 << 16
	}
	c.loadConstant(r.reg, nan, 8)
	c.Jump(x64.Always, int32(r.link))
}

// canonical makes sure that a NaN in dst is the canonical one, unless nothing can see its bits.
func (c *compiler) canonical(dst x64.Reg) x64.Reg {
	if next := c.uses[c.at][4]; int(next) < len(c.ops) {
		user := &c.ops[next]
		unseen := user.Code >= lift.FAdd && user.Code <= lift.FSqrt && user.Size == c.op.Size && user.Lanes == 0 &&
			c.uses[next][slices.Index(user.Args[:], c.op.Dst)] == dead
		if unseen && !slices.ContainsFunc(c.ops[c.at:next], func(op lift.Op) bool { return op.Code.MayLeave() }) {
			return dst
		}
	}
	c.Vex(x64.CompareQuiet.Packed(int(c.op.Size)), dst, 0, x64.R(dst))
	c.repairs = append(c.repairs, repair{c.Jump(x64.Parity, 0), dst, c.op.Size})
	return dst
}

var floatOps = [...]x64.VexOp{
	lift.FAdd: x64.FAdd, lift.FSub: x64.FSub, lift.FMul: x64.FMul, lift.FDiv: x64.FDiv, lift.FSqrt: x64.FSqrt, lift.FConvert: x64.FConvert,
	lift.FloatAnd: x64.BitsAnd, lift.FloatOr: x64.BitsOr, lift.FloatXor: x64.BitsXor,
}

func (c *compiler) float() x64.Reg {
	op := c.op
	size := int(op.Size)
	switch op.Code {
	case lift.ToFloat:
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Vex(x64.FromGeneral.Sized(size), dst, 0, x)
		return dst
	case lift.ToBits:
		x := c.farg(0, op.Size)
		dst := c.result()
		if r, ok := x.Register(); ok {
			c.Vex(x64.ToGeneral.Sized(size), r, 0, x64.R(dst))
		} else {
			c.Move(size, dst, x)
		}
		return dst
	case lift.FloatAnd, lift.FloatOr, lift.FloatXor:
		x, y := c.freg(0, op.Size), c.freg(1, op.Size)
		dst := c.result()
		c.Vex(floatOps[op.Code], dst, x, x64.R(y))
		return dst
	case lift.FAdd, lift.FSub, lift.FMul, lift.FDiv:
		x, y := c.freg(0, op.Size), c.farg(1, op.Size)
		dst := c.result()
		c.Vex(floatOps[op.Code].Scalar(size), dst, x, y)
		return c.canonical(dst)
	case lift.FSqrt, lift.FConvert:
		from := op.Size
		if op.Code == lift.FConvert {
			from = op.From
		}
		x := c.freg(0, from)
		dst := c.result()
		c.Vex(floatOps[op.Code].Scalar(int(from)), dst, x, x64.R(x))
		return c.canonical(dst)
	case lift.FromInt:
		x := c.arg(0, op.From)
		dst := c.result()
		// Clearing the register first keeps the conversion from waiting for its old value.
		c.Vex(x64.BitsXor, dst, dst, x64.R(dst))
		c.Vex(x64.FromInt.Scalar(size).Sized(int(op.From)), dst, dst, x)
		return dst
	case lift.FCompare:
		return c.compareFloats()
	case lift.FMA:
		x, y, z := c.freg(0, op.Size), c.farg(1, op.Size), c.freg(2, op.Size)
		dst := c.freshResult()
		c.copyRegister(dst, z)
		c.Vex((x64.FusedScalar + x64.VexOp(op.Imm)).Sized(size), dst, x, y)
		c.Vex(x64.CompareQuiet.Packed(size), dst, 0, x64.R(dst))
		c.exitIf(x64.Parity, c.interruption())
		return dst
	case lift.FMin, lift.FMax:
		x, y := c.freg(0, op.Size), c.freg(1, op.Size)
		c.Vex(x64.CompareQuiet.Packed(size), x, 0, x64.R(y))
		c.exitIf(x64.Parity, c.interruption())
		return c.extreme(x, y, func(op x64.VexOp) x64.VexOp { return op.Scalar(size) }, 16)
	case lift.ToInt:
		return c.toInteger()
	case lift.CheckBox:
		if v := op.Args[0]; c.trusted>>v&1 == 0 {
			cond := c.doubt(v)
			c.exitIf(cond, c.interruption())
			c.trusted |= 1 << v
		}
	case lift.GatherFlags:
		flags, table := c.scratch(false), c.scratch(false)
		c.Vex(x64.Control, 3, 0, x64.At(latestControl))
		c.Move(4, flags, x64.At(latestControl))
		c.ArithImm(x64.And, 4, x64.R(flags), 63)
		c.Op(x64.Lea, 8, table, x64.At(flagTable))
		c.Extend(false, 4, flags, 1, x64.Indexed(table, flags, 0, 0))
		c.Arith(x64.Or, 8, flags, slotAt(8*int32(hart.FFlags)))
		c.Op(x64.Store, 8, flags, slotAt(8*int32(hart.FFlags)))
	case lift.ClearFlags:
		c.Vex(x64.Control, 2, 0, x64.At(guestControl))
	}
	return x64.NoReg
}

// extreme gives the least or greatest of two numbers. The host picks by position
// between zeros, so both orders are tried and their signs combined.
func (c *compiler) extreme(x, y x64.Reg, complete func(x64.VexOp) x64.VexOp, bytes int) x64.Reg {
	pick, combine := x64.FMin, x64.BitsOr
	if c.op.Code == lift.FMax {
		pick, combine = x64.FMax, x64.BitsAnd
	}
	other := c.scratch(true)
	dst := c.result()
	c.Vex(complete(pick), other, y, x64.R(x))
	c.Vex(complete(pick), dst, x, x64.R(y))
	c.Vex(lengthFor(combine, bytes), dst, dst, x64.R(other))
	return dst
}

// predicate returns the immediate of x64.FCompare for the operation at hand.
func (c *compiler) predicate() uint8 {
	quiet := [...]uint8{0x0b, 0x00, 0x1e, 0x1d, 0x11, 0x12, 0x0c, 0x07, 0x03, 0x08, 0x16, 0x15, 0x19, 0x1a, 0x04, 0x0f}[c.op.Pred]
	if c.op.Signed {
		return quiet ^ 0x10
	}
	return quiet
}

func (c *compiler) compareFloats() x64.Reg {
	op := c.op
	size, pred := int(op.From), op.Pred
	x, y := c.freg(0, op.From), c.freg(1, op.From)
	if pred == ir.FOLT || pred == ir.FOLE {
		x, y, pred = y, x, pred.Swapped()
	}
	if op.Signed && (pred == ir.FOGT || pred == ir.FOGE) {
		c.Vex(x64.CompareSignaling.Packed(size), x, 0, x64.R(y))
		if pred == ir.FOGT {
			return c.setIf(x64.Above)
		}
		return c.setIf(x64.AboveEqual)
	}
	if pred != op.Pred {
		x, y = y, x
	}
	mask := c.scratch(true)
	dst := c.result()
	c.VexImm(x64.FCompare.Scalar(size), mask, x, x64.R(y), c.predicate())
	c.Vex(x64.ToGeneral, mask, 0, x64.R(dst))
	c.ArithImm(x64.And, 4, x64.R(dst), 1)
	return dst
}

func (c *compiler) toInteger() x64.Reg {
	op := c.op
	from, size, mode := int(op.From), int(op.Size), ir.Rounding(op.Imm)
	x := c.freg(0, op.From)
	convert := x64.ToIntToward
	if mode == ir.RoundDynamic {
		convert = x64.ToInt
	}
	direct := mode == ir.RoundDynamic || mode == ir.RoundTowardZero
	if op.Signed && direct {
		// What is out of range gives the least integer, and only that overflows when one is taken from it.
		dst := c.freshResult()
		c.Vex(convert.Scalar(from).Sized(size), dst, 0, x64.R(x))
		c.ArithImm(x64.Cmp, size, x64.R(dst), 1)
		c.exitIf(x64.Overflow, c.interruption())
		return dst
	}

	low, high := 0.0, min(math.Ldexp(1, 8*size)-1, math.Ldexp(1, 63))
	if op.Signed {
		high = math.Ldexp(1, 8*size-1) - 1
		low = -high
	} else {
		size = 8
	}
	exit := c.interruption()
	c.Vex(x64.CompareQuiet.Packed(from), x, 0, c.pooled(lift.FloatBits(low, op.From)))
	c.exitIf(x64.Below, exit)
	c.Vex(x64.CompareQuiet.Packed(from), x, 0, c.pooled(lift.FloatBits(high, op.From)))
	c.exitIf(x64.AboveEqual, exit)
	if !direct {
		x = c.roundToIntegral(x, from, mode)
	}
	dst := c.result()
	c.Vex(convert.Scalar(from).Sized(size), dst, 0, x64.R(x))
	return dst
}

func (c *compiler) roundToIntegral(x x64.Reg, size int, mode ir.Rounding) x64.Reg {
	const towardZero, quietly = 3, 8
	whole := c.scratch(true)
	if mode != ir.RoundNearestAway {
		c.VexImm(x64.Round(size), whole, x, x64.R(x), hostRounding[mode])
		return whole
	}
	// Twice the fraction has a whole part just when the fraction is a half or more. All these steps are exact.
	fraction := c.scratch(true)
	c.VexImm(x64.Round(size), whole, x, x64.R(x), towardZero)
	c.Vex(x64.FSub.Scalar(size), fraction, x, x64.R(whole))
	c.Vex(x64.FAdd.Scalar(size), fraction, fraction, x64.R(fraction))
	c.VexImm(x64.Round(size), fraction, fraction, x64.R(fraction), towardZero|quietly)
	c.Vex(x64.FAdd.Scalar(size), whole, whole, x64.R(fraction))
	return whole
}
