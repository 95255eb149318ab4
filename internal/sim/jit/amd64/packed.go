package amd64

import (
	"encoding/binary"

	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// lengthFor completes op for vectors that hold so many bytes.
func lengthFor(op VexOp, bytes int) VexOp {
	if bytes > 16 {
		return op | Long
	}
	return op
}

// packed emits an operation on lanes.
func (c *machine) packed() Reg {
	op := c.op
	size, from := int(op.Size), int(op.From)
	bytes := int(op.Lanes) * max(size, from)
	unary := func(instruction VexOp) Reg {
		x := c.freg(0, op.Size)
		dst := c.Result()
		c.Vex(lengthFor(instruction, bytes), dst, 0, R(x))
		return dst
	}
	switch op.Code {
	case specialise.Bytes:
		var words [4]int64
		for n, v := range op.Args {
			words[n], _ = c.Constant(v)
		}
		dst := c.Result()
		c.Vex(lengthFor(FLoad, bytes), dst, 0, c.pooledVector(words))
		return dst
	case specialise.Broadcast:
		return unary(LanesBroadcast.For(size))
	case specialise.Extend:
		return unary(Widen(op.Signed, from, size))
	case specialise.Truncate:
		return c.truncate()
	case specialise.SignBits:
		signs := SignBits.Packed(size)
		if size == 1 {
			signs = ByteSigns
		}
		dst := unary(signs)
		if bytes < 16 {
			c.ArithImm(And, 4, R(dst), 1<<op.Lanes-1)
		}
		return dst
	case specialise.FSqrt:
		return unary(FSqrt.Packed(size))
	case specialise.FConvert:
		dst := unary(FConvert.Packed(from))
		if size < from && bytes <= 16 {
			c.Vex(LanesBroadcast.For(8), dst, 0, R(dst))
		}
		return dst
	case specialise.FromInt:
		if size == 8 {
			return unary(IntsToDoubles)
		}
		return unary(IntsToSingles)
	case specialise.ToInt:
		if ir.Rounding(op.Imm) == ir.RoundTowardZero {
			return unary(SinglesToward)
		}
		return unary(SinglesToInts)
	case specialise.LeaveIf:
		x := c.freg(0, 8)
		c.Vex(lengthFor(BitsTest, bytes), x, 0, R(x))
		c.LeaveIf(NotEqual)
		return NoReg
	case specialise.Select:
		mask, x, y := c.freg(0, 8), c.freg(2, 8), c.freg(3, 8)
		dst := c.Result()
		c.VexImm(lengthFor(BlendBytes, bytes), dst, y, R(x), uint8(mask)<<4)
		return dst
	case specialise.FMA:
		x, y, z := c.freg(0, 8), c.freg(1, 8), c.freg(2, 8)
		dst := c.FreshResult()
		c.Vex(lengthFor(MoveAll, bytes), dst, 0, R(z))
		c.Vex(lengthFor(FusedPacked.Sized(size), bytes), dst, x, R(y))
		return dst
	case specialise.FMin, specialise.FMax:
		return c.extreme(c.freg(0, 8), c.freg(1, 8), func(op VexOp) VexOp { return lengthFor(op.Packed(size), bytes) }, bytes)
	}
	if op.Code == specialise.Mul && size == 8 {
		return c.multiplyWide(bytes)
	}
	x, y := c.freg(0, 8), c.freg(1, 8)
	dst := c.Result()
	if op.Code == specialise.FCompare {
		c.VexImm(lengthFor(FCompare.Packed(size), bytes), dst, x, R(y), c.predicate())
	} else {
		c.Vex(lengthFor(binaryInstruction(op), bytes), dst, x, R(y))
	}
	return dst
}

func binaryInstruction(op *specialise.Op) VexOp {
	bySign := func(signed, unsigned *ByLane) *ByLane {
		if op.Signed {
			return signed
		}
		return unsigned
	}
	var choices *ByLane
	switch eachLane := op.From != 0; {
	case op.Code >= specialise.FAdd:
		return floatOps[op.Code].Packed(int(op.Size))
	case op.Code >= specialise.And && op.Code <= specialise.Xor:
		return floatOps[specialise.FloatAnd+op.Code-specialise.And]
	case op.Code == specialise.Add:
		choices = &LanesAdd
	case op.Code == specialise.Sub:
		choices = &LanesSub
	case op.Code == specialise.Mul:
		choices = &LanesMul
	case op.Code == specialise.Min:
		choices = bySign(&LanesMinSigned, &LanesMinUnsigned)
	case op.Code == specialise.Max:
		choices = bySign(&LanesMaxSigned, &LanesMaxUnsigned)
	case op.Code == specialise.Compare && op.Pred == ir.EQ:
		choices = &LanesEqual
	case op.Code == specialise.Compare:
		choices = &LanesGreater
	case op.Code == specialise.Shl && eachLane:
		choices = &LanesShiftLeft
	case op.Code == specialise.Shl:
		choices = &CommonShiftLeft
	case eachLane:
		choices = bySign(&LanesShiftSigned, &LanesShiftRight)
	default:
		choices = bySign(&CommonShiftSigned, &CommonShiftRight)
	}
	return choices.For(int(op.Size))
}

// multiplyWide builds the product of 64-bit lanes from those of their halves.
func (c *machine) multiplyWide(bytes int) Reg {
	x, y := c.freg(0, 8), c.freg(1, 8)
	cross, other := c.Scratch(true), c.Scratch(true)
	dst := c.Result()
	emit := func(op VexOp, dst, a Reg, b Operand) { c.Vex(lengthFor(op, bytes), dst, a, b) }
	half, add := c.pooled(32), LanesAdd.For(8)
	emit(CommonShiftRight.For(8), cross, x, half)
	emit(MultiplyEven, cross, cross, R(y))
	emit(CommonShiftRight.For(8), other, y, half)
	emit(MultiplyEven, other, other, R(x))
	emit(add, cross, cross, R(other))
	emit(CommonShiftLeft.For(8), cross, cross, half)
	emit(MultiplyEven, dst, x, R(y))
	emit(add, dst, dst, R(cross))
	return dst
}

// truncate gathers the low bytes of each lane. A shuffle cannot cross the middle
// of a long vector, so each half gathers its own and leaves zeros for the other's.
func (c *machine) truncate() Reg {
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
	dst := c.Result()
	c.Vex(lengthFor(ShuffleBytes, lanes*from), dst, x, c.pooledVector(words))
	if lanes*from > 16 {
		upper := c.Scratch(true)
		c.VexImm(ExtractHalf, dst, 0, R(upper), 1)
		c.Vex(BitsOr, dst, dst, R(upper))
	}
	return dst
}
