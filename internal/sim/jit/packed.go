package jit

import (
	"encoding/binary"

	"rivet/internal/ir"
	"rivet/internal/sim/jit/amd64"
	"rivet/internal/sim/specialise"
)

// lengthFor completes op for vectors that hold so many bytes.
func lengthFor(op amd64.VexOp, bytes int) amd64.VexOp {
	if bytes > 16 {
		return op | amd64.Long
	}
	return op
}

// packed emits an operation on lanes.
func (c *compiler) packed() amd64.Reg {
	op := c.op
	size, from := int(op.Size), int(op.From)
	bytes := int(op.Lanes) * max(size, from)
	unary := func(instruction amd64.VexOp) amd64.Reg {
		x := c.freg(0, op.Size)
		dst := c.result()
		c.Vex(lengthFor(instruction, bytes), dst, 0, amd64.R(x))
		return dst
	}
	switch op.Code {
	case specialise.Bytes:
		var words [4]int64
		for n, v := range op.Args {
			words[n], _ = c.unit.Constant(v)
		}
		dst := c.result()
		c.Vex(lengthFor(amd64.FLoad, bytes), dst, 0, c.pooledVector(words))
		return dst
	case specialise.Broadcast:
		return unary(amd64.LanesBroadcast.For(size))
	case specialise.Extend:
		return unary(amd64.Widen(op.Signed, from, size))
	case specialise.Truncate:
		return c.truncate()
	case specialise.SignBits:
		signs := amd64.SignBits.Packed(size)
		if size == 1 {
			signs = amd64.ByteSigns
		}
		dst := unary(signs)
		if bytes < 16 {
			c.ArithImm(amd64.And, 4, amd64.R(dst), 1<<op.Lanes-1)
		}
		return dst
	case specialise.FSqrt:
		return unary(amd64.FSqrt.Packed(size))
	case specialise.FConvert:
		dst := unary(amd64.FConvert.Packed(from))
		if size < from && bytes <= 16 {
			c.Vex(amd64.LanesBroadcast.For(8), dst, 0, amd64.R(dst))
		}
		return dst
	case specialise.FromInt:
		if size == 8 {
			return unary(amd64.IntsToDoubles)
		}
		return unary(amd64.IntsToSingles)
	case specialise.ToInt:
		if ir.Rounding(op.Imm) == ir.RoundTowardZero {
			return unary(amd64.SinglesToward)
		}
		return unary(amd64.SinglesToInts)
	case specialise.LeaveIf:
		x := c.freg(0, 8)
		c.Vex(lengthFor(amd64.BitsTest, bytes), x, 0, amd64.R(x))
		c.exitIf(amd64.NotEqual, c.interruption())
		return amd64.NoReg
	case specialise.Select:
		mask, x, y := c.freg(0, 8), c.freg(2, 8), c.freg(3, 8)
		dst := c.result()
		c.VexImm(lengthFor(amd64.BlendBytes, bytes), dst, y, amd64.R(x), uint8(mask)<<4)
		return dst
	case specialise.FMA:
		x, y, z := c.freg(0, 8), c.freg(1, 8), c.freg(2, 8)
		dst := c.freshResult()
		c.Vex(lengthFor(amd64.MoveAll, bytes), dst, 0, amd64.R(z))
		c.Vex(lengthFor(amd64.FusedPacked.Sized(size), bytes), dst, x, amd64.R(y))
		return dst
	case specialise.FMin, specialise.FMax:
		return c.extreme(c.freg(0, 8), c.freg(1, 8), func(op amd64.VexOp) amd64.VexOp { return lengthFor(op.Packed(size), bytes) }, bytes)
	}
	if op.Code == specialise.Mul && size == 8 {
		return c.multiplyWide(bytes)
	}
	x, y := c.freg(0, 8), c.freg(1, 8)
	dst := c.result()
	if op.Code == specialise.FCompare {
		c.VexImm(lengthFor(amd64.FCompare.Packed(size), bytes), dst, x, amd64.R(y), c.predicate())
	} else {
		c.Vex(lengthFor(binaryInstruction(op), bytes), dst, x, amd64.R(y))
	}
	return dst
}

func binaryInstruction(op *specialise.Op) amd64.VexOp {
	bySign := func(signed, unsigned *amd64.ByLane) *amd64.ByLane {
		if op.Signed {
			return signed
		}
		return unsigned
	}
	var choices *amd64.ByLane
	switch eachLane := op.From != 0; {
	case op.Code >= specialise.FAdd:
		return floatOps[op.Code].Packed(int(op.Size))
	case op.Code >= specialise.And && op.Code <= specialise.Xor:
		return floatOps[specialise.FloatAnd+op.Code-specialise.And]
	case op.Code == specialise.Add:
		choices = &amd64.LanesAdd
	case op.Code == specialise.Sub:
		choices = &amd64.LanesSub
	case op.Code == specialise.Mul:
		choices = &amd64.LanesMul
	case op.Code == specialise.Min:
		choices = bySign(&amd64.LanesMinSigned, &amd64.LanesMinUnsigned)
	case op.Code == specialise.Max:
		choices = bySign(&amd64.LanesMaxSigned, &amd64.LanesMaxUnsigned)
	case op.Code == specialise.Compare && op.Pred == ir.EQ:
		choices = &amd64.LanesEqual
	case op.Code == specialise.Compare:
		choices = &amd64.LanesGreater
	case op.Code == specialise.Shl && eachLane:
		choices = &amd64.LanesShiftLeft
	case op.Code == specialise.Shl:
		choices = &amd64.CommonShiftLeft
	case eachLane:
		choices = bySign(&amd64.LanesShiftSigned, &amd64.LanesShiftRight)
	default:
		choices = bySign(&amd64.CommonShiftSigned, &amd64.CommonShiftRight)
	}
	return choices.For(int(op.Size))
}

// multiplyWide builds the product of 64-bit lanes from those of their halves.
func (c *compiler) multiplyWide(bytes int) amd64.Reg {
	x, y := c.freg(0, 8), c.freg(1, 8)
	cross, other := c.scratch(true), c.scratch(true)
	dst := c.result()
	emit := func(op amd64.VexOp, dst, a amd64.Reg, b amd64.Operand) { c.Vex(lengthFor(op, bytes), dst, a, b) }
	half, add := c.pooled(32), amd64.LanesAdd.For(8)
	emit(amd64.CommonShiftRight.For(8), cross, x, half)
	emit(amd64.MultiplyEven, cross, cross, amd64.R(y))
	emit(amd64.CommonShiftRight.For(8), other, y, half)
	emit(amd64.MultiplyEven, other, other, amd64.R(x))
	emit(add, cross, cross, amd64.R(other))
	emit(amd64.CommonShiftLeft.For(8), cross, cross, half)
	emit(amd64.MultiplyEven, dst, x, amd64.R(y))
	emit(add, dst, dst, amd64.R(cross))
	return dst
}

// truncate gathers the low bytes of each lane. A shuffle cannot cross the middle
// of a long vector, so each half gathers its own and leaves zeros for the other's.
func (c *compiler) truncate() amd64.Reg {
	size, from, lanes := int(c.op.Size), int(c.op.From), int(c.op.Lanes)
	var pattern [32]byte
	for n := range pattern {
		source := n%16/size%lanes*from + n%size
		if pattern[n] = 0x80; source/16 == n/16 {
			pattern[n] = byte(source % 16)
		}
	}
	var words [4]int64
	for n := range words {
		words[n] = int64(binary.LittleEndian.Uint64(pattern[8*n:]))
	}
	x := c.freg(0, 8)
	dst := c.result()
	c.Vex(lengthFor(amd64.ShuffleBytes, lanes*from), dst, x, c.pooledVector(words))
	if lanes*from > 16 {
		upper := c.scratch(true)
		c.VexImm(amd64.ExtractHalf, dst, 0, amd64.R(upper), 1)
		c.Vex(amd64.BitsOr, dst, dst, amd64.R(upper))
	}
	return dst
}
