package legal

import (
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// maxArithmeticBits bounds the integers that are multiplied, divided, shifted or counted.
const maxArithmeticBits = 4096

// expandInteger rewrites an operation on scalar integers or pointers.
func (l *Legalizer) expandInteger(in ir.Inst, args []ir.Value) ir.Value {
	x, y := args[0], args[min(1, len(args)-1)]
	t := l.typeOf(x)
	if in.Has(ir.Total) && (in.Op.IsShift() || in.Op.IsDivision()) {
		return l.total(in.Op, x, y)
	}
	switch in.Op {
	case ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast:
		return l.fromBits(in.Type, l.zext(in.Type.AsInt(), l.bitsOf(x)))
	case ir.OpPtrAdd:
		return l.fromBits(t, l.add(l.bitsOf(x), y))
	case ir.OpJoin:
		whole := in.Type.AsInt()
		return l.fromBits(in.Type, l.or(l.zext(whole, x), l.shl(l.zext(whole, y), t.Bits())))
	case ir.OpHalf:
		return l.zext(in.Type, l.lshr(l.bitsOf(x), int(in.Aux)*in.Type.Bits()))
	case ir.OpICmp:
		return l.wideCompare(in.Pred(), l.bitsOf(x), l.bitsOf(y))
	case ir.OpTrunc, ir.OpZExt, ir.OpSExt:
		return l.wideResize(in.Op, in.Type, x)
	case ir.OpAdd, ir.OpSub, ir.OpAnd, ir.OpOr, ir.OpXor:
		if l.isWide(t) {
			return l.wideLinear(in.Op, x, y)
		}
		return l.missingBasic(in.Op, x, y)
	}
	if t.Bits() > maxArithmeticBits && (!in.Op.IsShift() || !l.f.Op(y).IsLiteral() || t.Bits() > 2*maxArithmeticBits) {
		return l.fail(in.Type, "%s of %s is not supported; the limit is %d bits", in.Op, t, maxArithmeticBits)
	}
	if to := l.promotion(in.Op, t); to != t {
		return l.promote(in, to, x, y)
	}
	switch op := in.Op; {
	case op == ir.OpMul:
		return l.product(x, y)
	case op.IsHighProduct():
		return l.highProduct(op, x, y)
	case op.IsDivision():
		return l.divide(op, in.Has(ir.Exact), x, y)
	case op.IsShift():
		return l.wideShift(op, x, y)
	case op == ir.OpRotl || op == ir.OpRotr:
		return l.rotate(op == ir.OpRotl, x, y)
	case op == ir.OpFshl || op == ir.OpFshr:
		return l.funnel(op == ir.OpFshl, x, y, args[2])
	case op.CountsOrReverses():
		return l.expandBits(op, x)
	case op.IsSaturating():
		return l.saturate(op, x, y)
	case op.ChecksOverflow():
		wrapped, overflow := l.checked(op, x, y)
		return l.bundle(ir.OpBuild, in.Type, wrapped, overflow)
	}
	return l.expandOrdering(in, x, y)
}

// promotion returns the type at which to carry out an operation on t.
func (l *Legalizer) promotion(op ir.Op, t ir.Type) ir.Type {
	counts := op.CountsOrReverses()
	switch {
	case l.isWide(t):
		if counts || op == ir.OpMul || op.IsDivision() || op.IsShift() {
			return ir.Int(ir.NextPowerOfTwo(t.Bits()))
		}
	case counts || op == ir.OpAbs || op.IsExtremum():
		for width := max(ir.NextPowerOfTwo(t.Bits()), 32); width <= l.word.Bits(); width *= 2 {
			if l.offers(op, ir.Int(width)) {
				return ir.Int(width)
			}
		}
		if counts {
			return ir.Int(max(ir.NextPowerOfTwo(t.Bits()), 8))
		}
	}
	return t
}

// promote carries out an operation at a wider type.
func (l *Legalizer) promote(in ir.Inst, to ir.Type, x, y ir.Value) ir.Value {
	op, width := in.Op, in.Type.Bits()
	spare := to.Bits() - width
	signed := op == ir.OpAShr || op == ir.OpSDiv || op == ir.OpSRem || op == ir.OpSMin || op == ir.OpSMax || op == ir.OpAbs
	x = l.resize(extension(signed), to, x)
	var result ir.Value
	switch op {
	case ir.OpClz:
		result = l.imm(ir.OpSub, l.unary(op, x), spare)
	case ir.OpCtz:
		result = l.unary(op, l.or(x, l.shl(l.like(x, 1), width)))
	case ir.OpBswap, ir.OpBitReverse:
		result = l.lshr(l.unary(op, x), spare)
	case ir.OpPopcount, ir.OpAbs:
		result = l.unary(op, x)
	default:
		y = l.resize(extension(signed && op != ir.OpAShr), to, y)
		result = l.emit(ir.Inst{Op: op, Type: to, Flags: in.Flags & ir.Exact}, x, y)
	}
	return l.zext(in.Type, result)
}

// missingBasic builds one of the simplest operations from the others, for a machine that avoids it.
func (l *Legalizer) missingBasic(op ir.Op, x, y ir.Value) ir.Value {
	has := &l.plain
	switch {
	case op == ir.OpSub && has[ir.OpXor]:
		return l.not(l.add(l.not(x), y))
	case op == ir.OpXor && has[ir.OpSub] && (has[ir.OpOr] || has[ir.OpAnd]):
		return l.sub(l.or(x, y), l.and(x, y))
	case op == ir.OpOr && has[ir.OpAnd]:
		return l.sub(l.add(x, y), l.and(x, y))
	case op == ir.OpAnd && has[ir.OpOr]:
		return l.sub(l.add(x, y), l.or(x, y))
	}
	return l.fail(l.typeOf(x), "%s cannot be built from the instructions that are enabled and not avoided", op)
}

// total guards a shift or a division so that it is defined everywhere.
func (l *Legalizer) total(op ir.Op, x, y ir.Value) ir.Value {
	width := l.typeOf(x).Bits()
	if op.IsShift() {
		if l.significantBits(y) <= ir.Log2(width) {
			return l.binary(op, x, y)
		}
		inRange := l.cmpImm(ir.ULE, y, width-1)
		shifted := l.binary(op, x, l.choose(inRange, y, l.like(y, width-1)))
		if op == ir.OpAShr {
			return shifted
		}
		return l.and(shifted, l.sext(l.typeOf(x), inRange))
	}
	if width == 1 && isSignedDivision(op) { // which has no positive divisor to fall back on
		return l.zext(ir.I1, l.total(op, l.sext(ir.I8, x), l.sext(ir.I8, y)))
	}
	byZero := l.cmpImm(ir.EQ, y, 0)
	special := byZero
	if op == ir.OpSDiv || op == ir.OpSRem {
		// Dividing the least value by 1 instead of -1 gives the quotient and remainder wanted.
		special = l.or(byZero, l.and(l.cmpImm(ir.EQ, y, -1), l.cmp(ir.EQ, x, l.literal(bitvec.MinSigned(width)))))
	}
	result := l.binary(op, x, l.choose(special, l.like(y, 1), y))
	if op == ir.OpSRem || op == ir.OpURem {
		return l.choose(byZero, x, result)
	}
	return l.choose(byZero, l.like(x, -1), result)
}

// expandOrdering rewrites the operations that come down to comparisons or to the sign.
func (l *Legalizer) expandOrdering(in ir.Inst, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	switch in.Op {
	case ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax:
		if in.Op == ir.OpSMax && l.f.IsConst(y, 0) {
			return l.and(x, l.not(l.signs(x)))
		}
		if l.isRunning(in.Op, y) {
			x, y = y, x
		}
		if l.isRunning(in.Op, x) || l.isLimit(in.Op, x, y) {
			return l.chooseSeldom(l.cmp(in.Op.ChoosesBy(), y, x), y, x)
		}
		return l.choose(l.cmp(in.Op.ChoosesBy(), x, y), x, y)
	case ir.OpSCmp, ir.OpUCmp:
		less := ir.ULT
		if in.Op.IsSigned() {
			less = ir.SLT
		}
		return l.sext(in.Type, l.sub(l.zext(l.word, l.cmp(less, y, x)), l.zext(l.word, l.cmp(less, x, y))))
	case ir.OpAbs:
		if l.offers(ir.OpSMax, t) {
			return l.binary(ir.OpSMax, x, l.neg(x))
		}
		return l.negateIf(l.signs(x), x)
	case ir.OpSExtIn:
		return l.sext(t, l.zext(ir.Int(int(in.Aux)), x))
	}
	return l.fail(in.Type, "%s of %s is not supported", in.Op, t)
}

func (l *Legalizer) saturate(op ir.Op, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	if op == ir.OpUSubSat && l.offers(ir.OpUMax, t) {
		return l.sub(l.binary(ir.OpUMax, x, y), y)
	}
	if (op == ir.OpSAddSat || op == ir.OpSSubSat) && t.Bits() < l.word.Bits() {
		return l.saturateNarrow(op, x, y)
	}
	wrapped, overflow := l.checked(op.Checking(), x, y)
	switch op {
	case ir.OpUAddSat:
		return l.or(wrapped, l.sext(t, overflow))
	case ir.OpUSubSat:
		return l.and(wrapped, l.imm(ir.OpAdd, l.zext(t, overflow), -1))
	}
	return l.chooseSeldom(overflow, l.xor(l.signs(wrapped), l.literal(bitvec.MinSigned(t.Bits()))), wrapped)
}

// saturateNarrow works in a whole register, where the exact result has room and only needs clamping.
func (l *Legalizer) saturateNarrow(op ir.Op, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	x, y = l.sext(l.word, x), l.sext(l.word, y)
	if op == ir.OpSAddSat {
		x = l.add(x, y)
	} else {
		x = l.sub(x, y)
	}
	most := int64(ir.LowMask(t.Bits() - 1))
	x = l.binary(ir.OpSMax, l.binary(ir.OpSMin, x, l.f.Const(l.word, most)), l.f.Const(l.word, ^most))
	return l.emit(ir.Inst{Op: ir.OpTrunc, Type: t, Flags: ir.NoSignedWrap}, x)
}

// isRunning reports whether v is the least or greatest value so far, which a loop keeps with op. Few rounds find a new
// one. An unrolled round, or the second half of a clamp, gets v from a choice that is marked already.
func (l *Legalizer) isRunning(op ir.Op, v ir.Value) bool {
	const widestLoopPhi = 4
	in := l.f.Inst(v)
	if in.Op != ir.OpPhi {
		return in.Op == ir.OpSelect && in.Has(ir.SecondLikely)
	}
	// What has yet to be expanded comes after the phi, and so round a loop.
	return in.NumArgs() <= widestLoopPhi && slices.ContainsFunc(l.f.Args(v), func(next ir.Value) bool { return l.f.Op(next) == op })
}

// isLimit reports whether an extremum clamps x to the range of a type, or from above once it has been clamped at
// zero. Programs are written so that most values lie within such limits.
func (l *Legalizer) isLimit(op ir.Op, x, y ir.Value) bool {
	const narrowestType = 7 // bits, beside a sign
	limit, ok := l.f.ConstValue(y)
	if op == ir.OpSMax {
		limit = ^limit
	}
	isEndOfType := op != ir.OpUMax && limit>>(narrowestType-1) > 0 && limit&(limit+1) == 0
	isRectified := l.f.Op(x) == ir.OpAnd && l.f.Op(l.f.Arg(x, 1)) == ir.OpXor
	return ok && (isEndOfType || isRectified && (op == ir.OpSMin || op == ir.OpUMin))
}

// checked returns the wrapped result of an overflow operation, and whether it wrapped.
func (l *Legalizer) checked(op ir.Op, x, y ir.Value) (wrapped, overflow ir.Value) {
	switch op {
	case ir.OpUAddOverflow:
		wrapped = l.add(x, y)
		return wrapped, l.cmp(ir.ULT, wrapped, x)
	case ir.OpUSubOverflow:
		return l.sub(x, y), l.cmp(ir.ULT, x, y)
	case ir.OpSAddOverflow:
		wrapped = l.add(x, y)
		if l.isWide(l.typeOf(x)) {
			return wrapped, l.cmpImm(ir.SLT, l.and(l.xor(wrapped, x), l.xor(wrapped, y)), 0)
		}
		return wrapped, l.xor(l.cmp(ir.SLT, wrapped, x), l.cmpImm(ir.SLT, y, 0))
	case ir.OpSSubOverflow:
		wrapped = l.sub(x, y)
		if l.isWide(l.typeOf(x)) {
			return wrapped, l.cmpImm(ir.SLT, l.and(l.xor(wrapped, x), l.xor(x, y)), 0)
		}
		return wrapped, l.xor(l.cmp(ir.SGT, wrapped, x), l.cmpImm(ir.SLT, y, 0))
	case ir.OpSMulOverflow:
		wrapped = l.mul(x, y)
		return wrapped, l.cmp(ir.NE, l.binary(ir.OpMulHiS, x, y), l.signs(wrapped))
	}
	return l.mul(x, y), l.cmpImm(ir.NE, l.binary(ir.OpMulHiU, x, y), 0)
}
