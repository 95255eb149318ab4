package interp

import (
	"math"

	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
	"rivet/internal/sim/hart"
)

// floatShape is what an opFloat works on: the float format, and above it the other format or the
// integer width of a conversion, or the predicate of a comparison.
type floatShape uint32

const signaling = 1 << 8 // beside a predicate

func (s floatShape) format() softfloat.Format { return softfloat.Format(s) }
func (s floatShape) other() int               { return int(s >> 16) }

// formatOf returns zero for a type that softfloat lacks.
func formatOf(t ir.Type) softfloat.Format {
	if t == ir.BF16 {
		return softfloat.BFloat
	}
	format, _ := softfloat.FormatOf(t.Bits())
	return format
}

func roundingMode(operand uint64) (mode softfloat.Rounding, valid bool) {
	if operand == uint64(ir.RoundToOdd) {
		return softfloat.ToOdd, true
	}
	return softfloat.Rounding(operand), operand <= uint64(softfloat.NearestAway)
}

// fromBits boxes a value if its type is a float.
func (t *translator) fromBits(typ ir.Type, value []ref) []ref {
	if !typ.IsFloat() || typ.Bits() >= 64 {
		return value
	}
	return t.one(t.bitwise(opOr, value[0], t.constant(hart.Box(0, typ.Bits()))))
}

func (t *translator) toBits(typ ir.Type, value []ref) []ref {
	if !typ.IsFloat() || typ.Bits() >= 64 {
		return value
	}
	return t.one(t.truncate(value[0], typ.Bits()))
}

func (t *translator) roundingOperand(mode ref) ref {
	return t.choose(t.compare(ir.EQ, mode, t.constant(uint64(ir.RoundDynamic)), 64), t.slot(hart.FRM, 3), mode)
}

// floatOperation translates an operation that takes or gives floats, or gives nil.
func (t *translator) floatOperation(v ir.Value) []ref {
	in, from := t.f.Inst(v), t.f.Type(t.f.Arg(v, 0))
	if from.Bits() > 64 || t.width(v) > 64 {
		return nil
	}
	format := formatOf(from)
	switch sign := format.SignBit(); in.Op {
	case ir.OpFNeg:
		return t.one(t.bitwise(opXor, t.arg(v, 0), t.constant(sign)))
	case ir.OpFAbs:
		return t.one(t.mask(t.arg(v, 0), ^sign))
	case ir.OpCopySign:
		return t.one(t.bitwise(opOr, t.mask(t.arg(v, 0), ^sign), t.mask(t.arg(v, 1), sign)))
	}

	n, other := node{op: opFloat, w: uint8(in.Op)}, 0
	switch in.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv:
		switch from {
		case ir.F32:
			n.op = opFAdd32 + opcode(in.Op-ir.OpFAdd)
		case ir.F64:
			n.op = opFAdd64 + opcode(in.Op-ir.OpFAdd)
		}
	case ir.OpFCmp:
		if other = int(in.Pred()); in.Has(ir.Signaling) {
			other |= signaling
		}
		if in.Pred() == ir.FOLT && from == ir.F32 {
			n.op = opFLess32
		} else if in.Pred() == ir.FOLT && from == ir.F64 {
			n.op = opFLess64
		}
	case ir.OpFPTrunc, ir.OpFPExt:
		other = int(formatOf(in.Type))
	case ir.OpFPToSI, ir.OpFPToUI:
		other = in.Type.Bits()
	case ir.OpSIToFP, ir.OpUIToFP:
		format, other = formatOf(in.Type), from.Bits()
	case ir.OpFMA, ir.OpFSqrt, ir.OpFMin, ir.OpFMax:
	default:
		return nil
	}
	if !in.Has(ir.Strict) {
		return nil
	}
	n.imm = (int64(other)<<16 | int64(format)) << 32
	if !in.Type.IsFloat() {
		n.knownZero = ^ir.LowMask(in.Type.Bits())
	}
	count := in.NumArgs()
	if in.Op.Rounds() {
		count--
		n.rounding = t.roundingOperand(t.arg(v, count))
	}
	for i, operand := range []*ref{&n.a, &n.b, &n.c}[:count] {
		// These micro-ops check the boxes themselves.
		if *operand = t.arg(v, i); t.nodes[*operand].op == opCheckBox && int(t.nodes[*operand].w) == from.Bits() && from.IsFloat() {
			*operand = t.nodes[*operand].a
		}
	}
	return t.one(t.add(n))
}

func unbox(f softfloat.Format, boxed uint64) uint64 {
	if box := hart.Box(0, f.Width()); boxed >= box {
		return boxed &^ box
	}
	return f.NaN()
}

// float carries out an opFloat exactly, and reports false if its rounding mode is not valid.
func (e *Engine) float(u *microOp) bool {
	r := &e.hart.Slots
	shape := floatShape(u.extra())
	f := shape.format()
	a, b := unbox(f, r[u.a]), unbox(f, r[u.b])
	mode, valid := roundingMode(r[u.rounding()])
	if !valid {
		return false
	}
	var value uint64
	var flags softfloat.Flags
	width := f.Width() // of the result, for its box
	switch ir.Op(u.w) {
	case ir.OpFAdd:
		value, flags = f.Add(a, b, mode)
	case ir.OpFSub:
		value, flags = f.Sub(a, b, mode)
	case ir.OpFMul:
		value, flags = f.Mul(a, b, mode)
	case ir.OpFDiv:
		value, flags = f.Div(a, b, mode)
	case ir.OpFSqrt:
		value, flags = f.Sqrt(a, mode)
	case ir.OpFMin:
		value, flags = f.Min(a, b)
	case ir.OpFMax:
		value, flags = f.Max(a, b)
	case ir.OpFMA:
		c, ok := unbox(f, r[u.c()]), false
		if hostRounds(r, u) {
			value, ok = hostFMA(f, a, b, c)
		}
		if !ok {
			value, flags = f.FMA(a, b, c, mode)
		}
	case ir.OpFCmp:
		value, flags = compareFloats(f, shape.other(), a, b)
		width = 64
	case ir.OpFPTrunc, ir.OpFPExt:
		to := softfloat.Format(shape.other())
		value, flags = f.Convert(to, a, mode)
		width = to.Width()
	case ir.OpFPToSI:
		var signed int64
		signed, flags = f.ToInt(a, shape.other(), mode)
		value, width = ir.ZeroExtend(signed, shape.other()), 64
	case ir.OpFPToUI:
		value, flags = f.ToUint(a, shape.other(), mode)
		width = 64
	case ir.OpSIToFP:
		value, flags = f.FromInt(ir.SignExtend(int64(r[u.a]), shape.other()), mode)
	case ir.OpUIToFP:
		value, flags = f.FromUint(r[u.a], mode)
	}
	r[u.d] = hart.Box(value, width)
	r[hart.FFlags] |= uint64(flags)
	return true
}

func hostFMA(f softfloat.Format, a, b, c uint64) (value uint64, ok bool) {
	switch f {
	case softfloat.Double:
		value = math.Float64bits(math.FMA(double(a), double(b), double(c)))
		return value, ordinary64(value)
	case softfloat.Single:
		// The product is exact as a double. Rounding the sum twice goes wrong only from a tie.
		const lost, tie = 1<<29 - 1, 1 << 28
		sum := float64(single(a))*float64(single(b)) + float64(single(c))
		rounded := math.Float32bits(float32(sum))
		return uint64(rounded), ordinary32(rounded) && math.Float64bits(sum)&lost != tie
	}
	return 0, false
}

func compareFloats(f softfloat.Format, predicate int, a, b uint64) (uint64, softfloat.Flags) {
	equal, flags := f.Equal(a, b)
	less, unordered := f.Less(a, b)
	outcome := ir.FOGT
	switch {
	case unordered != 0:
		if outcome = ir.FUNO; predicate&signaling != 0 {
			flags = unordered
		}
	case equal:
		outcome = ir.FOEQ
	case less:
		outcome = ir.FOLT
	}
	return bit(predicate&int(outcome) != 0), flags
}
