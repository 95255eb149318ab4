package interp

import (
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// conversion translates the operations that only move bits, at any width, and gives nil for others.
func (t *translator) conversion(v ir.Value) []ref {
	in, width := t.f.Inst(v), t.width(v)
	switch in.Op {
	case ir.OpFreeze:
		return t.operand(v, 0)
	case ir.OpTrunc, ir.OpZExt, ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast:
		return t.field(t.operand(v, 0), 0, width)
	case ir.OpSExt, ir.OpBitcast:
		value, from := t.operand(v, 0), t.f.Type(t.f.Arg(v, 0))
		switch {
		case t.extendedLoad(v):
			return value
		case in.Op == ir.OpSExt:
			return t.field(t.signExtendWide(value, from.Bits(), width), 0, width)
		}
		return t.fromBits(in.Type, t.toBits(from, value))
	case ir.OpExtract:
		start, tuple := 0, t.f.Type(t.f.Arg(v, 0)).Aggregate()
		for i := range int(in.Aux) {
			start += eval.Width(tuple.Field(i))
		}
		return t.fromBits(in.Type, t.field(t.operand(v, 0), start, width))
	case ir.OpSelect:
		condition, then, otherwise := t.arg(v, 0), t.operand(v, 1), t.operand(v, 2)
		value := t.limbs(len(then))
		for i := range value {
			value[i] = t.choose(condition, then[i], otherwise[i])
		}
		return value
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		x, y := t.operand(v, 0), t.operand(v, 1)
		value := t.limbs(len(x))
		for i := range value {
			value[i] = t.bitwise(opAnd+opcode(in.Op-ir.OpAnd), x[i], y[i])
		}
		return value
	}
	return nil
}

// integerOperation translates an operation on integers of at most 64 bits, if micro-ops can do it.
func (t *translator) integerOperation(v ir.Value) (result ref, ok bool) {
	in, width := t.f.Inst(v), t.width(t.f.Arg(v, 0))
	x, y := t.arg(v, 0), zero
	if in.NumArgs() > 1 {
		y = t.arg(v, 1)
	}
	switch in.Op {
	case ir.OpAdd, ir.OpPtrAdd:
		result = t.plus(t.low(x, width), t.low(y, width))
	case ir.OpSub:
		result = t.minus(t.low(x, width), t.low(y, width))
	case ir.OpMul:
		result = t.times(t.low(x, width), t.low(y, width))
	case ir.OpUDiv:
		result = t.binary(opDiv, x, y)
	case ir.OpURem:
		result = t.binary(opRem, x, y)
	case ir.OpSDiv:
		result = t.binary(opDivSigned, t.signExtend(x, width), t.signExtend(y, width))
	case ir.OpSRem:
		result = t.binary(opRemSigned, t.signExtend(x, width), t.signExtend(y, width))
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		result = t.shift(in.Op, x, y, width)
	case ir.OpRotl, ir.OpRotr:
		result = t.rotate(x, y, width, in.Op == ir.OpRotl)
	case ir.OpICmp:
		return t.compare(in.Pred(), x, y, width), true
	case ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax:
		result = t.choose(t.compare([...]ir.Pred{ir.SLT, ir.SGT, ir.ULT, ir.UGT}[in.Op-ir.OpSMin], x, y, width), x, y)
	case ir.OpAbs:
		result = t.choose(t.compare(ir.SLT, x, zero, width), t.minus(zero, x), x)
	case ir.OpMulHiS, ir.OpMulHiU, ir.OpMulHiSU:
		if in.Op != ir.OpMulHiU {
			x = t.signExtend(x, width)
		}
		if in.Op == ir.OpMulHiS {
			y = t.signExtend(y, width)
		}
		switch {
		case width <= 32:
			result = t.shiftRight(t.times(x, y), width)
		case width < 64:
			return zero, false
		default:
			result = t.mulHigh(in.Op, x, y)
		}
	case ir.OpClz:
		result = t.minus(t.emit(node{op: opClz, a: x}), t.constant(uint64(64-width)))
	case ir.OpCtz:
		result = t.emit(node{op: opCtz, a: t.bitwise(opOr, x, t.constant(^ir.LowMask(width))), knownZero: ^uint64(127)})
	case ir.OpBswap:
		result = t.shiftRight(t.emit(node{op: opBswap, a: x}), 64-width)
	default:
		return zero, false
	}
	return t.truncate(result, width), true
}

func (t *translator) mulHigh(op ir.Op, x, y ref) ref {
	if op == ir.OpMulHiS {
		return t.binary(opMulHighSigned, x, y)
	}
	high := t.binary(opMulHigh, x, y)
	if op == ir.OpMulHiSU {
		return t.minus(high, t.bitwise(opAnd, t.signedField(x, 0, 63), y))
	}
	return high
}

// shift is defined for every amount. Bits above the width may be left set.
func (t *translator) shift(op ir.Op, x, amount ref, width int) ref {
	if count, ok := t.constantOf(amount); ok {
		count := int(min(count, uint64(width)))
		switch op {
		case ir.OpShl:
			return t.shiftLeft(x, count)
		case ir.OpLShr:
			return t.shiftRight(x, count)
		}
		return t.signedField(t.low(x, width), 64-width, min(64-width+count, 63))
	}
	code, overshifted := opShr, zero
	switch op {
	case ir.OpShl:
		code, x = opShl, t.low(x, width)
	case ir.OpAShr:
		code, x = opSar, t.signExtend(x, width)
		overshifted = t.signedField(x, 0, 63)
	}
	shifted := t.shiftBy(code, x, amount, 63)
	if t.possible(amount) < 64 {
		return shifted
	}
	return t.choose(t.compare(ir.ULT, amount, t.constant(64), 64), shifted, overshifted)
}

func (t *translator) rotate(x, amount ref, width int, left bool) ref {
	size := t.constant(uint64(width))
	if width&(width-1) == 0 {
		amount = t.mask(amount, uint64(width-1))
	} else {
		amount = t.mask(t.binary(opRem, amount, size), 63)
	}
	// At an amount of zero the rest is the width, or zero for 64 bits; either gives x.
	rest := t.mask(t.minus(size, amount), 63)
	if !left {
		amount, rest = rest, amount
	}
	return t.bitwise(opOr, t.truncate(t.shift(ir.OpShl, x, amount, width), width), t.shift(ir.OpLShr, x, rest, width))
}
