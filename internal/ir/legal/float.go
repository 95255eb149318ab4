package legal

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// expandFloat rewrites a scalar operation that takes or gives a float.
func (l *Legalizer) expandFloat(in ir.Inst, args []ir.Value) ir.Value {
	if in.Has(ir.Strict) {
		return l.expandStrict(in, args)
	}
	x, y := args[0], args[min(1, len(args)-1)]
	t := l.typeOf(x)
	switch in.Op {
	case ir.OpFNeg, ir.OpFAbs, ir.OpCopySign:
		return l.changeSign(in.Op, x, y)
	case ir.OpFClass:
		return l.classify(x, in.Aux)
	case ir.OpFPExt, ir.OpFPTrunc:
		return l.convertFloat(in.Type, x)
	case ir.OpSIToFP, ir.OpUIToFP:
		return l.integerToFloat(in.Op == ir.OpSIToFP, in.Type, x)
	case ir.OpFMulAdd:
		if l.offers(ir.OpFMA, t) {
			in.Op = ir.OpFMA
			return l.emit(in, args...)
		}
		return l.binary(ir.OpFAdd, l.binary(ir.OpFMul, x, y), args[2])
	}
	if t.Bits() == 16 {
		return l.atWiderFloat(in, args)
	}
	switch in.Op {
	case ir.OpFCmp:
		return l.compareByLibrary(in.Pred(), x, y)
	case ir.OpFPToSI, ir.OpFPToUI:
		return l.floatToInteger(in.Op == ir.OpFPToSI, in.Type, x)
	case ir.OpFPToSISat, ir.OpFPToUISat:
		return l.floatToSaturated(in.Op == ir.OpFPToSISat, in.Type, x)
	case ir.OpFMin, ir.OpFMax:
		if !in.Has(ir.NoSignedZeros) {
			return l.extremeNumber(in.Op == ir.OpFMin, x, y)
		}
	case ir.OpFMinimum, ir.OpFMaximum:
		return l.extremum(in.Op == ir.OpFMinimum, x, y)
	case ir.OpFRound:
		if l.roundsToInteger(ir.OpFPToSI, t.AsInt(), t) {
			return l.roundThroughInteger(x, in.Sub)
		}
	}
	return l.floatLibcall(in, args)
}

// atWiderFloat computes on 16-bit floats in a format that is wide enough for rounding twice to do no harm.
func (l *Legalizer) atWiderFloat(in ir.Inst, args []ir.Value) ir.Value {
	t, wider := l.typeOf(args[0]), ir.F32
	if in.Op == ir.OpFMA {
		wider = ir.F64
	}
	var extended [3]ir.Value
	for i, arg := range args {
		extended[i] = l.convert(ir.OpFPExt, wider, arg)
	}
	if in.Type != t {
		return l.emit(in, extended[:len(args)]...)
	}
	in.Type = wider
	return l.convert(ir.OpFPTrunc, t, l.emit(in, extended[:len(args)]...))
}

func (l *Legalizer) changeSign(op ir.Op, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	bits, sign := l.bitsOf(x), l.literal(bitvec.MinSigned(t.Bits()))
	if op == ir.OpFNeg {
		return l.fromBits(t, l.xor(bits, sign))
	}
	if bits = l.lowBits(bits, t.Bits()-1); op == ir.OpCopySign {
		bits = l.or(bits, l.and(l.bitsOf(y), sign))
	}
	return l.fromBits(t, bits)
}

// extremum is IEEE 754's minimum or maximum: NaNs propagate, and -0 is below +0.
func (l *Legalizer) extremum(least bool, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	number, order, zeros := ir.OpFMax, ir.FOGT, ir.OpAnd
	if least {
		number, order, zeros = ir.OpFMin, ir.FOLT, ir.OpOr
	}
	var result ir.Value
	if l.offers(number, t) {
		result = l.binary(number, x, y)
	} else {
		ifEqual := l.fromBits(t, l.binary(zeros, l.bitsOf(x), l.bitsOf(y)))
		result = l.choose(l.cmp(ir.FOEQ, x, y), ifEqual, l.choose(l.cmp(order, x, y), x, y))
	}
	return l.choose(l.cmp(ir.FUNO, x, y), l.fromBits(t, l.literal(formatOf(t).quietNaN())), result)
}

// extremeNumber is IEEE 754's minimumNumber or maximumNumber, on the bits. The library's fmin need not put -0 below
// +0, nor skip a signalling NaN.
func (l *Legalizer) extremeNumber(least bool, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	m, a, b := formatOf(t), l.bitsOf(x), l.bitsOf(y)
	isNaN := func(bits ir.Value) ir.Value {
		return l.cmp(ir.UGT, l.lowBits(bits, m.width-1), l.literal(m.infinity()))
	}
	// Inverting the magnitude of a negative float gives an integer of the same order.
	rank := func(bits ir.Value) ir.Value { return l.xor(bits, l.lshr(l.signs(bits), 1)) }
	order := ir.SGT
	if least {
		order = ir.SLT
	}
	takeFirst := l.or(isNaN(b), l.and(l.not(isNaN(a)), l.cmp(order, rank(a), rank(b))))
	chosen := l.choose(takeFirst, a, b)
	return l.fromBits(t, l.choose(l.and(isNaN(a), isNaN(b)), l.literal(m.quietNaN()), chosen))
}

// roundsToInteger reports whether an instruction converts a float to an integer in any rounding mode.
func (l *Legalizer) roundsToInteger(op ir.Op, to, from ir.Type) bool {
	return l.holds(to) && l.holds(from) && l.target.Legal(Operation{Op: op, Type: to, From: from, Flags: ir.Strict})
}

func (l *Legalizer) roundToInteger(op ir.Op, to ir.Type, x ir.Value, mode ir.Rounding) ir.Value {
	return l.emit(ir.Inst{Op: op, Type: to, Flags: ir.Strict}, x, l.f.Const(ir.I8, int64(mode)))
}

// roundThroughInteger rounds to an integral float. Values too large for the integer are integral already.
func (l *Legalizer) roundThroughInteger(x ir.Value, mode ir.Rounding) ir.Value {
	t := l.typeOf(x)
	small := l.cmp(ir.FOLT, l.unary(ir.OpFAbs, x), l.powerOfTwo(t, formatOf(t).fraction))
	return l.branch(small, func() ir.Value {
		return l.binary(ir.OpCopySign, l.convert(ir.OpSIToFP, t, l.roundToInteger(ir.OpFPToSI, t.AsInt(), x, mode)), x)
	}, func() ir.Value { return x })
}

func (l *Legalizer) convertFloat(to ir.Type, x ir.Value) ir.Value {
	from := l.typeOf(x)
	switch {
	case to.Bits() == 16:
		return l.narrowFloat(to, x)
	case from.Bits() == 16 && to != ir.F32:
		return l.convert(ir.OpFPExt, to, l.convert(ir.OpFPExt, ir.F32, x))
	case from == ir.BF16:
		return l.fromBits(to, l.shl(l.zext(ir.I32, l.bitsOf(x)), 16))
	case from == ir.F16:
		return l.widenHalf(x)
	case to.Bits() > from.Bits():
		return l.libcall(to, "__extend"+modeName(from)+modeName(to)+"2", 0, x)
	}
	return l.libcall(to, "__trunc"+modeName(from)+modeName(to)+"2", 0, x)
}

func (l *Legalizer) integerToFloat(signed bool, to ir.Type, x ir.Value) ir.Value {
	from, op, prefix := l.typeOf(x), ir.OpUIToFP, "__floatun"
	if signed {
		op, prefix = ir.OpSIToFP, "__float"
	}
	width := max(ir.NextPowerOfTwo(from.Bits()), 32)
	switch {
	case width != from.Bits():
		return l.convert(ir.OpSIToFP, to, l.resize(extension(signed), ir.Int(width), x))
	case to == ir.F16:
		// Any integer that a float must round is beyond the range of a half.
		return l.convert(ir.OpFPTrunc, to, l.convert(op, ir.F32, x))
	case to == ir.BF16 || width > 2*l.word.Bits():
		return l.integerToFloatBits(signed, to, x)
	}
	return l.libcall(to, prefix+modeName(from)+modeName(to), 0, x)
}

func (l *Legalizer) floatToInteger(signed bool, to ir.Type, x ir.Value) ir.Value {
	prefix := "__fixuns"
	if signed {
		prefix = "__fix"
	}
	switch width := max(ir.NextPowerOfTwo(to.Bits()), 32); {
	case width != to.Bits():
		return l.zext(to, l.convert(ir.OpFPToSI, ir.Int(width), x))
	case width > 2*l.word.Bits():
		return l.floatBitsToInteger(to, x)
	}
	return l.libcall(to, prefix+modeName(l.typeOf(x))+modeName(to), 0, x)
}

func (l *Legalizer) floatToSaturated(signed bool, to ir.Type, x ir.Value) ir.Value {
	t, width := l.typeOf(x), to.Bits()
	op, top := ir.OpFPToUI, width
	least, greatest, lowest := bitvec.Zero(width), bitvec.Ones(width), l.like(x, 0)
	if signed {
		op, top = ir.OpFPToSI, width-1
		least, greatest, lowest = bitvec.MinSigned(width), bitvec.MaxSigned(width), l.unary(ir.OpFNeg, l.powerOfTwo(t, top))
	}
	var result ir.Value
	if l.roundsToInteger(op, to, t) {
		result = l.roundToInteger(op, to, x, ir.RoundTowardZero)
	} else {
		result = l.choose(l.cmp(ir.FULE, x, lowest), l.literal(least), l.convert(op, to, x))
		result = l.choose(l.cmp(ir.FOGE, x, l.powerOfTwo(t, top)), l.literal(greatest), result)
	}
	return l.and(result, l.sext(to, l.cmp(ir.FORD, x, x)))
}
