package specialise

import (
	"math"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
)

// floatOperand returns x for a float operation of size bytes.
func (l *Lifter) floatOperand(x value, size uint8) Var {
	switch {
	case x.known:
		return l.u.NewConstant(x.k)
	case x.float:
		return x.v
	}
	if op := l.definition(x); op != nil && op.Code == ToBits && op.Size >= size {
		return op.Args[0]
	}
	return l.emit(Op{Code: ToFloat, Size: size, Float: true, Args: [4]Var{x.v}}).v
}

func (l *Lifter) floatOp(code Code, size uint8, args ...value) value {
	op := Op{Code: code, Size: size, Float: true}
	for n, x := range args {
		op.Args[n] = l.floatOperand(x, size)
	}
	return l.emit(op)
}

// hostSize returns the size of a float type that the host computes in.
func (l *Lifter) hostSize(t ir.Type) uint8 {
	l.failed = l.failed || t != ir.F32 && t != ir.F64
	return sizeFor(t.Bits())
}

// rounding returns the mode of an operation that rounds.
func (l *Lifter) rounding(v ir.Value) ir.Rounding {
	args := l.f.Args(v)
	mode := l.value(args[len(args)-1])
	if k := uint8(mode.k); mode.known && l.f.Inst(v).Has(ir.Strict) && (k <= ir.RoundNearestAway || k == ir.RoundDynamic) {
		return k
	}
	l.failed = true
	return ir.RoundDynamic
}

// roundAsHost makes sure that v rounds in the mode of frm, which is the host's.
func (l *Lifter) roundAsHost(v ir.Value) {
	if mode := l.rounding(v); mode != ir.RoundDynamic {
		l.failed = l.failed || mode == ir.RoundNearestAway
		l.leaveIf(l.compare(ir.NE, l.slot(hart.FRM, 3), constant(int64(mode)), 32))
	}
}

// negated returns the float that x is the negation of, if it was made so.
func (l *Lifter) negated(x value, width int) (value, bool) {
	if op := l.definition(x); op != nil && op.Code == FloatXor && op.Args[0] > 0 {
		if mask, _ := l.u.Constant(op.Args[1]); mask == 1<<(width-1) {
			positive := variable(op.Args[0], true)
			positive.lanes = x.lanes
			return positive, true
		}
	}
	return x, false
}

func (l *Lifter) copySign(x, y value, width int) value {
	size, sign := sizeFor(width), constant(1<<(width-1))
	positive, isNegation := l.negated(y, width)
	switch {
	case !x.known && x.v == y.v, isNegation && !x.known && positive.v == x.v:
		return y
	case y.known && y.k&sign.k == 0:
		return l.floatOp(FloatAnd, size, x, constant(sign.k-1))
	}
	return l.floatOp(FloatOr, size, l.floatOp(FloatAnd, size, x, constant(sign.k-1)), l.floatOp(FloatAnd, size, y, sign))
}

// fusedOperands returns the operands of an FMA without their negations, and the Imm that makes up for those.
func (l *Lifter) fusedOperands(x, y, z value, width int) (_, _, _ value, imm int32) {
	x, negateX := l.negated(x, width)
	y, negateY := l.negated(y, width)
	z, negateZ := l.negated(z, width)
	if negateX != negateY {
		imm |= NegateProduct
	}
	if negateZ {
		imm |= NegateAddend
	}
	return x, y, z, imm
}

var floatCodes = [...]Code{ir.OpFAdd: FAdd, ir.OpFSub: FSub, ir.OpFMul: FMul, ir.OpFDiv: FDiv, ir.OpFMin: FMin, ir.OpFMax: FMax}

// isOnBits reports whether a float operation needs no arithmetic.
func isOnBits(op ir.Op) bool {
	return op == ir.OpFNeg || op == ir.OpFAbs || op == ir.OpCopySign || op == ir.OpFClass
}

// evaluate leaves a float operation to the interpreter's software.
func (l *Lifter) evaluate(v ir.Value, in *ir.Inst) value {
	e, width := Evaluation{Inst: in}, in.Type.Bits()
	op := Op{Code: Evaluate, Size: sizeFor(width), Float: in.Type.IsFloat(), Imm: int32(len(l.u.Evaluations))}
	for n, arg := range l.f.Args(v) {
		if e.Types[n] = l.f.Type(arg); e.Types[n].IsFloat() {
			op.Args[n] = l.floatOperand(l.value(arg), sizeFor(e.Types[n].Bits()))
		} else {
			op.Args[n] = l.operand(l.value(arg), 8)
		}
	}
	l.u.Evaluations = append(l.u.Evaluations, e)
	// A reserved rounding mode stops a vector instruction at its first lane, with nothing to repeat.
	leaves := l.leaves
	result := l.emit(op)
	if l.leaves = leaves; op.Float {
		return result
	}
	return result.below(width)
}

// classify tests a float against a mask of classes in LLVM's order: two of NaNs, and then from minus infinity up.
func (l *Lifter) classify(x value, t ir.Type, mask int64) value {
	width := t.Bits()
	fraction := map[ir.Type]int{ir.F16: 10, ir.BF16: 7, ir.F32: 23, ir.F64: 52}[t]
	sign, normal := int64(1)<<(width-1), int64(1)<<fraction
	infinity := (sign - 1) &^ (normal - 1)
	bits := l.zext(l.integer(x), width)
	magnitude := l.binary(And, bits, constant(sign-1), 64)
	within := func(x value, least, count int64) value {
		return l.compare(ir.ULT, l.binary(Sub, x, constant(least), 64), constant(count), 64)
	}
	result := constant(0)
	include := func(class int, x value, least, count int64) {
		if mask>>class&1 != 0 {
			result = l.binary(Or, result, within(x, least, count), 1)
		}
	}
	const signalingNaN, quietNaN, minusZero, plusZero = 0, 1, 5, 6
	include(signalingNaN, magnitude, infinity+1, normal/2-1)
	include(quietNaN, magnitude, infinity+normal/2, normal/2)
	starts := [...]int64{0, 1, normal, infinity, infinity + 1}
	for n := range len(starts) - 1 {
		include(plusZero+n, bits, starts[n], starts[n+1]-starts[n])
		include(minusZero-n, bits, sign+starts[n], starts[n+1]-starts[n])
	}
	return result
}

func (l *Lifter) float(v ir.Value, in *ir.Inst) value {
	x, width := l.arg(v, 0), in.Type.Bits()
	switch in.Op {
	case ir.OpFNeg:
		return l.floatOp(FloatXor, sizeFor(width), x, constant(1<<(width-1)))
	case ir.OpFAbs:
		return l.copySign(x, constant(0), width)
	case ir.OpCopySign:
		return l.copySign(x, l.arg(v, 1), width)
	case ir.OpFClass:
		return l.classify(x, l.f.Type(l.f.Arg(v, 0)), in.Aux)
	}
	size := l.hostSize(in.Type)
	if in.Op.Rounds() {
		l.roundAsHost(v)
	}
	switch in.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv, ir.OpFMin, ir.OpFMax:
		return l.floatOp(floatCodes[in.Op], size, x, l.arg(v, 1))
	case ir.OpFSqrt:
		return l.floatOp(FSqrt, size, x)
	case ir.OpFMA:
		x, y, z, imm := l.fusedOperands(x, l.arg(v, 1), l.arg(v, 2), width)
		result := l.floatOp(FMA, size, x, y, z)
		l.definition(result).Imm = imm
		return result
	}
	return l.fail()
}

func (l *Lifter) compareFloats(v ir.Value, in *ir.Inst) value {
	size := l.hostSize(l.f.Type(l.f.Arg(v, 0)))
	l.failed = l.failed || !in.Has(ir.Strict)
	a, b := l.floatOperand(l.arg(v, 0), size), l.floatOperand(l.arg(v, 1), size)
	return l.emit(Op{Code: FCompare, Size: 4, From: size, Pred: in.Pred(), Signed: in.Has(ir.Signaling), Args: [4]Var{a, b}}).below(1)
}

func (l *Lifter) convertFloat(v ir.Value, in *ir.Inst) value {
	x, from := l.arg(v, 0), l.f.Type(l.f.Arg(v, 0))
	switch in.Op {
	case ir.OpFPTrunc, ir.OpFPExt:
		if in.Op.Rounds() {
			l.roundAsHost(v)
		}
		size := l.hostSize(from)
		return l.emit(Op{Code: FConvert, Size: l.hostSize(in.Type), From: size, Float: true, Args: [4]Var{l.floatOperand(x, size)}})
	case ir.OpFPToSI, ir.OpFPToUI:
		size, width, signed := l.hostSize(from), in.Type.Bits(), in.Op == ir.OpFPToSI
		l.failed = l.failed || width != 32 && width != 64
		return l.emit(Op{Code: ToInt, Size: sizeFor(width), From: size, Signed: signed, Imm: int32(l.rounding(v)), Args: [4]Var{l.floatOperand(x, size)}})
	case ir.OpSIToFP, ir.OpUIToFP:
		size, width, signed := l.hostSize(in.Type), from.Bits(), in.Op == ir.OpSIToFP
		digits, mode := map[uint8]int{4: 24, 8: 53}[size], l.rounding(v)
		if width > digits && mode != ir.RoundDynamic {
			// No mode matters to a small number, which is what floor and its like convert back.
			biased, bound := x, int64(1)<<digits
			if signed {
				biased, bound = l.binary(Add, x, constant(bound), width), 2*bound
			}
			given := l.choose(l.compare(ir.ULT, biased, constant(bound), width), constant(int64(mode)), l.slot(hart.FRM, 3), 32)
			l.leaveIf(l.compare(ir.NE, given, constant(int64(mode)), 32))
		}
		return l.fromInteger(x, width, signed, size)
	}
	return l.fail()
}

func (l *Lifter) fromInteger(x value, width int, signed bool, size uint8) value {
	convert := func(x value, from uint8) value {
		return l.emit(Op{Code: FromInt, Size: size, From: from, Float: true, Args: [4]Var{l.operand(x, from)}})
	}
	if signed {
		return convert(l.sext(x, width, sizeFor(width)), sizeFor(width))
	}
	if x = l.zext(x, width); x.unsigned() < 64 {
		return convert(x, 8)
	}
	// The host converts only signed numbers. Halving with a sticky low bit rounds the same way.
	huge := l.compare(ir.SLT, x, constant(0), 64)
	half := l.binary(Or, l.shift(Shr, false, x, constant(1), 64), l.binary(And, x, constant(1), 64), 64)
	scale := l.choose(huge, constant(FloatBits(2, size)), constant(FloatBits(1, size)), 64)
	return l.floatOp(FMul, size, convert(l.choose(huge, half, x, 64), 8), scale)
}

// FloatBits returns the encoding of a number as a float of size bytes.
func FloatBits(x float64, size uint8) int64 {
	if size == 4 {
		return int64(math.Float32bits(float32(x)))
	}
	return int64(math.Float64bits(x))
}
