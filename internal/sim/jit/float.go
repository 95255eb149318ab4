package jit

import (
	"math"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/specialise"
)

// The host's arithmetic is RISC-V's, flags included, but for the bits of a NaN,
// conversions that overflow, and the "invalid" of infinity times zero plus a NaN.

// repair is a jump to code that makes the NaN in a register canonical.
type repair struct {
	link amd64.Link
	reg  amd64.Reg
	size uint8
}

func (c *compiler) emitRepair(r repair) {
	c.Bind(r.link, c.Here())
	nan := int64(0x7ff8 << 48)
	if r.size == 4 {
		nan = 0x7fc0 << 16
	}
	c.loadConstant(r.reg, nan, 8)
	c.Jump(amd64.Always, int32(r.link))
}

// canonical makes sure that a NaN in dst is the canonical one, unless nothing can see its bits.
func (c *compiler) canonical(dst amd64.Reg) amd64.Reg {
	if next := c.uses[c.at][4]; int(next) < len(c.ops) {
		user := &c.ops[next]
		unseen := user.Code >= specialise.FAdd && user.Code <= specialise.FSqrt && user.Size == c.op.Size && user.Lanes == 0 &&
			c.uses[next][slices.Index(user.Args[:], c.op.Dst)] == dead
		if unseen && !slices.ContainsFunc(c.ops[c.at:next], func(op specialise.Op) bool { return op.Code.MayLeave() }) {
			return dst
		}
	}
	c.Vex(amd64.CompareQuiet.Packed(int(c.op.Size)), dst, 0, amd64.R(dst))
	c.repairs = append(c.repairs, repair{c.Jump(amd64.Parity, 0), dst, c.op.Size})
	return dst
}

var floatOps = [...]amd64.VexOp{
	specialise.FAdd: amd64.FAdd, specialise.FSub: amd64.FSub, specialise.FMul: amd64.FMul, specialise.FDiv: amd64.FDiv, specialise.FSqrt: amd64.FSqrt, specialise.FConvert: amd64.FConvert,
	specialise.FloatAnd: amd64.BitsAnd, specialise.FloatOr: amd64.BitsOr, specialise.FloatXor: amd64.BitsXor,
}

func (c *compiler) float() amd64.Reg {
	op := c.op
	size := int(op.Size)
	switch op.Code {
	case specialise.ToFloat:
		x := c.arg(0, op.Size)
		dst := c.result()
		c.Vex(amd64.FromGeneral.Sized(size), dst, 0, x)
		return dst
	case specialise.ToBits:
		x := c.farg(0, op.Size)
		dst := c.result()
		if r, ok := x.Register(); ok {
			c.Vex(amd64.ToGeneral.Sized(size), r, 0, amd64.R(dst))
		} else {
			c.Move(size, dst, x)
		}
		return dst
	case specialise.FloatAnd, specialise.FloatOr, specialise.FloatXor:
		x, y := c.freg(0, op.Size), c.freg(1, op.Size)
		dst := c.result()
		c.Vex(floatOps[op.Code], dst, x, amd64.R(y))
		return dst
	case specialise.FAdd, specialise.FSub, specialise.FMul, specialise.FDiv:
		x, y := c.freg(0, op.Size), c.farg(1, op.Size)
		dst := c.result()
		c.Vex(floatOps[op.Code].Scalar(size), dst, x, y)
		return c.canonical(dst)
	case specialise.FSqrt, specialise.FConvert:
		from := op.Size
		if op.Code == specialise.FConvert {
			from = op.From
		}
		x := c.freg(0, from)
		dst := c.result()
		c.Vex(floatOps[op.Code].Scalar(int(from)), dst, x, amd64.R(x))
		return c.canonical(dst)
	case specialise.FromInt:
		x := c.arg(0, op.From)
		dst := c.result()
		// Clearing the register first keeps the conversion from waiting for its old value.
		c.Vex(amd64.BitsXor, dst, dst, amd64.R(dst))
		c.Vex(amd64.FromInt.Scalar(size).Sized(int(op.From)), dst, dst, x)
		return dst
	case specialise.FCompare:
		return c.compareFloats()
	case specialise.FMA:
		x, y, z := c.freg(0, op.Size), c.farg(1, op.Size), c.freg(2, op.Size)
		dst := c.freshResult()
		c.copyRegister(dst, z)
		c.Vex((amd64.FusedScalar + amd64.VexOp(op.Imm)).Sized(size), dst, x, y)
		c.Vex(amd64.CompareQuiet.Packed(size), dst, 0, amd64.R(dst))
		c.exitIf(amd64.Parity, c.interruption())
		return dst
	case specialise.FMin, specialise.FMax:
		x, y := c.freg(0, op.Size), c.freg(1, op.Size)
		c.Vex(amd64.CompareQuiet.Packed(size), x, 0, amd64.R(y))
		c.exitIf(amd64.Parity, c.interruption())
		return c.extreme(x, y, func(op amd64.VexOp) amd64.VexOp { return op.Scalar(size) }, 16)
	case specialise.ToInt:
		return c.toInteger()
	case specialise.CheckBox:
		if v := op.Args[0]; c.trusted>>v&1 == 0 {
			cond := c.doubt(v)
			c.exitIf(cond, c.interruption())
			c.trusted |= 1 << v
		}
	case specialise.GatherFlags:
		flags, table := c.scratch(false), c.scratch(false)
		c.Vex(amd64.Control, 3, 0, amd64.At(latestControl))
		c.Move(4, flags, amd64.At(latestControl))
		c.ArithImm(amd64.And, 4, amd64.R(flags), 63)
		c.Op(amd64.Lea, 8, table, amd64.At(flagTable))
		c.Extend(false, 4, flags, 1, amd64.Indexed(table, flags, 0, 0))
		c.Arith(amd64.Or, 8, flags, slotAt(8*int32(hart.FFlags)))
		c.Op(amd64.Store, 8, flags, slotAt(8*int32(hart.FFlags)))
	case specialise.ClearFlags:
		c.Vex(amd64.Control, 2, 0, amd64.At(guestControl))
	}
	return amd64.NoReg
}

// extreme gives the least or greatest of two numbers. The host picks by position
// between zeros, so both orders are tried and their signs combined.
func (c *compiler) extreme(x, y amd64.Reg, complete func(amd64.VexOp) amd64.VexOp, bytes int) amd64.Reg {
	pick, combine := amd64.FMin, amd64.BitsOr
	if c.op.Code == specialise.FMax {
		pick, combine = amd64.FMax, amd64.BitsAnd
	}
	other := c.scratch(true)
	dst := c.result()
	c.Vex(complete(pick), other, y, amd64.R(x))
	c.Vex(complete(pick), dst, x, amd64.R(y))
	c.Vex(lengthFor(combine, bytes), dst, dst, amd64.R(other))
	return dst
}

// predicate returns the immediate of amd64.FCompare for the operation at hand.
func (c *compiler) predicate() uint8 {
	quiet := [...]uint8{0x0b, 0x00, 0x1e, 0x1d, 0x11, 0x12, 0x0c, 0x07, 0x03, 0x08, 0x16, 0x15, 0x19, 0x1a, 0x04, 0x0f}[c.op.Pred]
	if c.op.Signed {
		return quiet ^ 0x10
	}
	return quiet
}

func (c *compiler) compareFloats() amd64.Reg {
	op := c.op
	size, pred := int(op.From), op.Pred
	x, y := c.freg(0, op.From), c.freg(1, op.From)
	if pred == ir.FOLT || pred == ir.FOLE {
		x, y, pred = y, x, pred.Swapped()
	}
	if op.Signed && (pred == ir.FOGT || pred == ir.FOGE) {
		c.Vex(amd64.CompareSignaling.Packed(size), x, 0, amd64.R(y))
		if pred == ir.FOGT {
			return c.setIf(amd64.Above)
		}
		return c.setIf(amd64.AboveEqual)
	}
	if pred != op.Pred {
		x, y = y, x
	}
	mask := c.scratch(true)
	dst := c.result()
	c.VexImm(amd64.FCompare.Scalar(size), mask, x, amd64.R(y), c.predicate())
	c.Vex(amd64.ToGeneral, mask, 0, amd64.R(dst))
	c.ArithImm(amd64.And, 4, amd64.R(dst), 1)
	return dst
}

func (c *compiler) toInteger() amd64.Reg {
	op := c.op
	from, size, mode := int(op.From), int(op.Size), ir.Rounding(op.Imm)
	x := c.freg(0, op.From)
	convert := amd64.ToIntToward
	if mode == ir.RoundDynamic {
		convert = amd64.ToInt
	}
	direct := mode == ir.RoundDynamic || mode == ir.RoundTowardZero
	if op.Signed && direct {
		// What is out of range gives the least integer, and only that overflows when one is taken from it.
		dst := c.freshResult()
		c.Vex(convert.Scalar(from).Sized(size), dst, 0, amd64.R(x))
		c.ArithImm(amd64.Cmp, size, amd64.R(dst), 1)
		c.exitIf(amd64.Overflow, c.interruption())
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
	c.Vex(amd64.CompareQuiet.Packed(from), x, 0, c.pooled(specialise.FloatBits(low, op.From)))
	c.exitIf(amd64.Below, exit)
	c.Vex(amd64.CompareQuiet.Packed(from), x, 0, c.pooled(specialise.FloatBits(high, op.From)))
	c.exitIf(amd64.AboveEqual, exit)
	if !direct {
		x = c.roundToIntegral(x, from, mode)
	}
	dst := c.result()
	c.Vex(convert.Scalar(from).Sized(size), dst, 0, amd64.R(x))
	return dst
}

func (c *compiler) roundToIntegral(x amd64.Reg, size int, mode ir.Rounding) amd64.Reg {
	const towardZero, quietly = 3, 8
	whole := c.scratch(true)
	if mode != ir.RoundNearestAway {
		c.VexImm(amd64.Round(size), whole, x, amd64.R(x), hostRounding[mode])
		return whole
	}
	// Twice the fraction has a whole part just when the fraction is a half or more. All these steps are exact.
	fraction := c.scratch(true)
	c.VexImm(amd64.Round(size), whole, x, amd64.R(x), towardZero)
	c.Vex(amd64.FSub.Scalar(size), fraction, x, amd64.R(whole))
	c.Vex(amd64.FAdd.Scalar(size), fraction, fraction, amd64.R(fraction))
	c.VexImm(amd64.Round(size), fraction, fraction, amd64.R(fraction), towardZero|quietly)
	c.Vex(amd64.FAdd.Scalar(size), whole, whole, amd64.R(fraction))
	return whole
}
