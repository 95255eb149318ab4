package amd64

import (
	"math"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/specialise"
)

// The host's arithmetic is RISC-V's, flags included, but for the bits of a NaN,
// conversions that overflow, and the "invalid" of infinity times zero plus a NaN.

// repair is a jump to code that makes the NaN in a register canonical.
type repair struct {
	link Link
	reg  Reg
	size uint8
	// factors are those of a fused multiply-add, if it was one.
	factors []Operand
}

func (c *machine) emitRepair(r repair) {
	c.Bind(r.link, c.Here())
	// Infinity times zero is invalid whatever is added. So each factor is multiplied by zero if the other is zero.
	for n, factor := range r.factors {
		const quietlyEqual = 0
		c.Vex(BitsXor, r.reg, r.reg, R(r.reg))
		c.VexImm(FCompare.Scalar(int(r.size)), r.reg, r.reg, r.factors[1-n], quietlyEqual)
		c.Vex(BitsAnd, r.reg, r.reg, factor)
		c.Vex(FMul.Scalar(int(r.size)), r.reg, r.reg, c.pooled(0))
	}
	nan := int64(0x7ff8 << 48)
	if r.size == 4 {
		nan = 0x7fc0 << 16
	}
	c.Vex(FLoad.Scalar(8), r.reg, 0, c.pooled(nan))
	c.Jump(Always, int32(r.link))
}

// canonical makes sure that a NaN in dst is the canonical one, unless nothing can see its bits.
func (c *machine) canonical(dst Reg) Reg {
	if c.IsNaNUnseen() {
		return dst
	}
	return c.repairNaN(dst)
}

func (c *machine) repairNaN(dst Reg, factors ...Operand) Reg {
	c.Vex(CompareQuiet.Packed(int(c.op.Size)), dst, 0, R(dst))
	c.repairs = append(c.repairs, repair{c.Jump(Parity, 0), dst, c.op.Size, factors})
	return dst
}

var floatOps = [...]VexOp{
	specialise.FAdd: FAdd, specialise.FSub: FSub, specialise.FMul: FMul, specialise.FDiv: FDiv, specialise.FSqrt: FSqrt, specialise.FConvert: FConvert,
	specialise.FloatAnd: BitsAnd, specialise.FloatOr: BitsOr, specialise.FloatXor: BitsXor,
}

func (c *machine) float() Reg {
	op := c.op
	size := int(op.Size)
	switch op.Code {
	case specialise.ToFloat:
		x := c.arg(0, op.Size)
		dst := c.Result()
		c.Vex(FromGeneral.Sized(size), dst, 0, x)
		return dst
	case specialise.ToBits:
		x := c.farg(0, op.Size)
		dst := c.Result()
		if r, ok := x.Register(); ok {
			c.Vex(ToGeneral.Sized(size), r, 0, R(dst))
		} else {
			c.Copy(size, dst, x)
		}
		return dst
	case specialise.FloatAnd, specialise.FloatOr, specialise.FloatXor:
		x, y := c.freg(0, op.Size), c.freg(1, op.Size)
		dst := c.Result()
		c.Vex(floatOps[op.Code], dst, x, R(y))
		return dst
	case specialise.FAdd, specialise.FSub, specialise.FMul, specialise.FDiv:
		x, y := c.freg(0, op.Size), c.farg(1, op.Size)
		dst := c.Result()
		c.Vex(floatOps[op.Code].Scalar(size), dst, x, y)
		return c.canonical(dst)
	case specialise.FSqrt, specialise.FConvert:
		from := op.Size
		if op.Code == specialise.FConvert {
			from = op.From
		}
		x := c.freg(0, from)
		dst := c.Result()
		c.Vex(floatOps[op.Code].Scalar(int(from)), dst, x, R(x))
		return c.canonical(dst)
	case specialise.FromInt:
		x := c.arg(0, op.From)
		dst := c.Result()
		// Clearing the register first keeps the conversion from waiting for its old value.
		c.Vex(BitsXor, dst, dst, R(dst))
		c.Vex(FromInt.Scalar(size).Sized(int(op.From)), dst, dst, x)
		return dst
	case specialise.FCompare:
		return c.compareFloats()
	case specialise.FMA:
		x, y, z := c.freg(0, op.Size), c.farg(1, op.Size), c.freg(2, op.Size)
		dst := c.FreshResult()
		c.Vex(MoveAll, dst, 0, R(z))
		c.Vex((FusedScalar + VexOp(op.Imm)).Sized(size), dst, x, y)
		return c.repairNaN(dst, R(x), y)
	case specialise.FMin, specialise.FMax:
		x, y := c.freg(0, op.Size), c.freg(1, op.Size)
		c.Vex(CompareQuiet.Packed(size), x, 0, R(y))
		c.LeaveIf(Parity)
		return c.extreme(x, y, func(op VexOp) VexOp { return op.Scalar(size) }, 16)
	case specialise.ToInt:
		return c.toInteger()
	case specialise.GatherFlags:
		flags, table := c.Scratch(false), c.Scratch(false)
		c.Vex(Control, 3, 0, At(latestControl))
		c.Copy(4, flags, At(latestControl))
		c.ArithImm(And, 4, R(flags), 63)
		c.Op(Lea, 8, table, At(flagTable))
		c.Extend(false, 4, flags, 1, Indexed(table, flags, 0, 0))
		c.Arith(Or, 8, flags, slotAt(8*int32(hart.FFlags)))
		c.Op(Store, 8, flags, slotAt(8*int32(hart.FFlags)))
	case specialise.ClearFlags:
		c.Vex(Control, 2, 0, At(guestControl))
	}
	return NoReg
}

// extreme gives the least or greatest of two numbers. The host picks by position
// between zeros, so both orders are tried and their signs combined.
func (c *machine) extreme(x, y Reg, complete func(VexOp) VexOp, bytes int) Reg {
	pick, combine := FMin, BitsOr
	if c.op.Code == specialise.FMax {
		pick, combine = FMax, BitsAnd
	}
	other := c.Scratch(true)
	dst := c.Result()
	c.Vex(complete(pick), other, y, R(x))
	c.Vex(complete(pick), dst, x, R(y))
	c.Vex(lengthFor(combine, bytes), dst, dst, R(other))
	return dst
}

// predicate returns the immediate of FCompare for the operation at hand.
func (c *machine) predicate() uint8 {
	quiet := [...]uint8{0x0b, 0x00, 0x1e, 0x1d, 0x11, 0x12, 0x0c, 0x07, 0x03, 0x08, 0x16, 0x15, 0x19, 0x1a, 0x04, 0x0f}[c.op.Pred]
	if c.op.Signed {
		return quiet ^ 0x10
	}
	return quiet
}

func (c *machine) compareFloats() Reg {
	op := c.op
	size, pred := int(op.From), op.Pred
	x, y := c.freg(0, op.From), c.freg(1, op.From)
	if pred == ir.FOLT || pred == ir.FOLE {
		x, y, pred = y, x, pred.Swapped()
	}
	if op.Signed && (pred == ir.FOGT || pred == ir.FOGE) {
		c.Vex(CompareSignaling.Packed(size), x, 0, R(y))
		if pred == ir.FOGT {
			return c.setIf(Above)
		}
		return c.setIf(AboveEqual)
	}
	if pred != op.Pred {
		x, y = y, x
	}
	mask := c.Scratch(true)
	dst := c.Result()
	c.VexImm(FCompare.Scalar(size), mask, x, R(y), c.predicate())
	c.Vex(ToGeneral, mask, 0, R(dst))
	c.ArithImm(And, 4, R(dst), 1)
	return dst
}

func (c *machine) toInteger() Reg {
	op := c.op
	from, size, mode := int(op.From), int(op.Size), ir.Rounding(op.Imm)
	x := c.freg(0, op.From)
	convert := ToIntToward
	if mode == ir.RoundDynamic {
		convert = ToInt
	}
	direct := mode == ir.RoundDynamic || mode == ir.RoundTowardZero
	if op.Signed && direct {
		// What is out of range gives the least integer, and only that overflows when one is taken from it.
		dst := c.FreshResult()
		c.Vex(convert.Scalar(from).Sized(size), dst, 0, R(x))
		c.ArithImm(Cmp, size, R(dst), 1)
		c.LeaveIf(Overflow)
		return dst
	}

	low, high := 0.0, min(math.Ldexp(1, 8*size)-1, math.Ldexp(1, 63))
	if op.Signed {
		high = math.Ldexp(1, 8*size-1) - 1
		low = -high
	} else {
		size = 8
	}
	c.Vex(CompareQuiet.Packed(from), x, 0, c.pooled(specialise.FloatBits(low, op.From)))
	c.LeaveIf(Below)
	c.Vex(CompareQuiet.Packed(from), x, 0, c.pooled(specialise.FloatBits(high, op.From)))
	c.LeaveIf(AboveEqual)
	if !direct {
		x = c.roundToIntegral(x, from, mode)
	}
	dst := c.Result()
	c.Vex(convert.Scalar(from).Sized(size), dst, 0, R(x))
	return dst
}

func (c *machine) roundToIntegral(x Reg, size int, mode ir.Rounding) Reg {
	const towardZero, quietly = 3, 8
	whole := c.Scratch(true)
	if mode != ir.RoundNearestAway {
		c.VexImm(Round(size), whole, x, R(x), hostRounding[mode])
		return whole
	}
	// Twice the fraction has a whole part just when the fraction is a half or more. All these steps are exact.
	fraction := c.Scratch(true)
	c.VexImm(Round(size), whole, x, R(x), towardZero)
	c.Vex(FSub.Scalar(size), fraction, x, R(whole))
	c.Vex(FAdd.Scalar(size), fraction, fraction, R(fraction))
	c.VexImm(Round(size), fraction, fraction, R(fraction), towardZero|quietly)
	c.Vex(FAdd.Scalar(size), whole, whole, R(fraction))
	return whole
}
