package jit

import (
	"encoding/binary"

	"rivet/internal/ir"
	"rivet/internal/sim/lift"
	"rivet/internal/target/x64"
)

// lengthFor completes op for vectors that hold so many bytes.
func lengthFor(op x64.VexOp, bytes int) x64.VexOp {
	if bytes > 16 {
		return op | x64.Long
	}
	return op
}

// packed emits an operation on lanes.
func (c *compiler) packed() x64.Reg {
	op := c.op
	size, from := int(op.Size), int(op.From)
	bytes := int(op.Lanes) * max(size, from)
	unary := func(instruction x64.VexOp) x64.Reg {
		x := c.freg(0, op.Size)
		dst := c.result()
		c.Vex(lengthFor(instruction, bytes), dst, 0, x64.R(x))
		return dst
	}
	switch op.Code {
	case lift.Bytes:
		var words [4]int64
		for n, v := range op.Args {
			words[n], _ = c.unit.Constant(v)
		}
		dst := c.result()
		c.Vex(lengthFor(x64.FLoad, bytes), dst, 0, c.pooledVector(words))
		return dst
	case lift.Broadcast:
		return unary(x64.LanesBroadcast.For(size))
	case lift.Extend:
		return unary(x64.Widen(op.Signed, from, size))
	case lift.Truncate:
		return c.truncate()
	case lift.SignBits:
		signs := x64.SignBits.Packed(size)
		if size == 1 {
			signs = x64.ByteSigns
		}
		dst := unary(signs)
		if bytes < 16 {
			c.ArithImm(x64.And, 4, x64.R(dst), 1<<op.Lanes-1)
		}
		return dst
	case lift.FSqrt:
		return unary(x64.FSqrt.Packed(size))
	case lift.FConvert:
		dst := unary(x64.FConvert.Packed(from))
		if size < from && bytes <= 16 {
			c.Vex(x64.LanesBroadcast.For(8), dst, 0, x64.R(dst))
		}
		return dst
	case lift.FromInt:
		if size == 8 {
			return unary(x64.IntsToDoubles)
		}
		return unary(x64.IntsToSingles)
	case lift.ToInt:
		if ir.Rounding(op.Imm) == ir.RoundTowardZero {
			return unary(x64.SinglesToward)
		}
		return unary(x64.SinglesToInts)
	case lift.LeaveIf:
		x := c.freg(0, 8)
		c.Vex(lengthFor(x64.BitsTest, bytes), x, 0, x64.R(x))
		c.exitIf(x64.NotEqual, c.interruption())
		return x64.NoReg
	case lift.Select:
		mask, x, y := c.freg(0, 8), c.freg(2, 8), c.freg(3, 8)
		dst := c.result()
		c.VexImm(lengthFor(x64.BlendBytes, bytes), dst, y, x64.R(x), uint8(mask)<<4)
		return dst
	case lift.FMA:
		x, y, z := c.freg(0, 8), c.freg(1, 8), c.freg(2, 8)
		dst := c.freshResult()
		c.Vex(lengthFor(x64.MoveAll, bytes), dst, 0, x64.R(z))
		c.Vex(lengthFor(x64.FusedPacked.Sized(size), bytes), dst, x, x64.R(y))
		return dst
	case lift.FMin, lift.FMax:
		return c.extreme(c.freg(0, 8), c.freg(1, 8), func(op x64.VexOp) x64.VexOp { return lengthFor(op.Packed(size), bytes) }, bytes)
	}
	if op.Code == lift.Mul && size == 8 {
		return c.multiplyWide(bytes)
	}
	x, y := c.freg(0, 8), c.freg(1, 8)
	dst := c.result()
	if op.Code == lift.FCompare {
		c.VexImm(lengthFor(x64.FCompare.Packed(size), bytes), dst, x, x64.R(y), c.predicate())
	} else {
		c.Vex(lengthFor(binaryInstruction(op), bytes), dst, x, x64.R(y))
	}
	return dst
}

func binaryInstruction(op *lift.Op) x64.VexOp {
	bySign := func(signed, unsigned *x64.ByLane) *x64.ByLane {
		if op.Signed {
			return signed
		}
		return unsigned
	}
	var choices *x64.ByLane
	switch eachLane := op.From != 0; {
	case op.Code >= lift.FAdd:
		return floatOps[op.Code].Packed(int(op.Size))
	case op.Code >= lift.And && op.Code <= lift.Xor:
		return floatOps[lift.FloatAnd+op.Code-lift.And]
	case op.Code == lift.Add:
		choices = &x64.LanesAdd
	case op.Code == lift.Sub:
		choices = &x64.LanesSub
	case op.Code == lift.Mul:
		choices = &x64.LanesMul
	case op.Code == lift.Min:
		choices = bySign(&x64.LanesMinSigned, &x64.LanesMinUnsigned)
	case op.Code == lift.Max:
		choices = bySign(&x64.LanesMaxSigned, &x64.LanesMaxUnsigned)
	case op.Code == lift.Compare && op.Pred == ir.EQ:
		choices = &x64.LanesEqual
	case op.Code == lift.Compare:
		choices = &x64.LanesGreater
	case op.Code == lift.Shl && eachLane:
		choices = &x64.LanesShiftLeft
	case op.Code == lift.Shl:
		choices = &x64.CommonShiftLeft
	case eachLane:
		choices = bySign(&x64.LanesShiftSigned, &x64.LanesShiftRight)
	default:
		choices = bySign(&x64.CommonShiftSigned, &x64.CommonShiftRight)
	}
	return choices.For(int(op.Size))
}

// multiplyWide builds the product of 64-bit lanes from those of their halves.
func (c *compiler) multiplyWide(bytes int) x64.Reg {
	x, y := c.freg(0, 8), c.freg(1, 8)
	cross, other := c.scratch(true), c.scratch(true)
	dst := c.result()
	emit := func(op x64.VexOp, dst, a x64.Reg, b x64.Operand) { c.Vex(lengthFor(op, bytes), dst, a, b) }
	half, add := c.pooled(32), x64.LanesAdd.For(8)
	emit(x64.CommonShiftRight.For(8), cross, x, half)
	emit(x64.MultiplyEven, cross, cross, x64.R(y))
	emit(x64.CommonShiftRight.For(8), other, y, half)
	emit(x64.MultiplyEven, other, other, x64.R(x))
	emit(add, cross, cross, x64.R(other))
	emit(x64.CommonShiftLeft.For(8), cross, cross, half)
	emit(x64.MultiplyEven, dst, x, x64.R(y))
	emit(add, dst, dst, x64.R(cross))
	return dst
}

// truncate gathers the low bytes of each lane. A shuffle cannot cross the middle
// of a long vector, so each half gathers its own and leaves zeros for the other's.
func (c *compiler) truncate() x64.Reg {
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
	c.Vex(lengthFor(x64.ShuffleBytes, lanes*from), dst, x, c.pooledVector(words))
	if lanes*from > 16 {
		upper := c.scratch(true)
		c.VexImm(x64.ExtractHalf, dst, 0, x64.R(upper), 1)
		c.Vex(x64.BitsOr, dst, dst, x64.R(upper))
	}
	return dst
}
