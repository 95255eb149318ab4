package spirv

import (
	"slices"

	"rivet/internal/ir"
)

// binaries lists the instructions that are one operation of the IR on each component.
var binaries = [...]struct {
	op   opcode
	kind Kind
	ir   ir.Op
}{
	{opIAdd, Int, ir.OpAdd}, {opISub, Int, ir.OpSub}, {opIMul, Int, ir.OpMul}, {opUDiv, Int, ir.OpUDiv},
	{opSDiv, Int, ir.OpSDiv}, {opUMod, Int, ir.OpURem}, {opSRem, Int, ir.OpSRem},
	{opFAdd, Float, ir.OpFAdd}, {opFSub, Float, ir.OpFSub}, {opFMul, Float, ir.OpFMul}, {opFDiv, Float, ir.OpFDiv},
	{opLogicalOr, Bool, ir.OpOr}, {opLogicalAnd, Bool, ir.OpAnd},
	{opBitwiseOr, Int, ir.OpOr}, {opBitwiseXor, Int, ir.OpXor}, {opBitwiseAnd, Int, ir.OpAnd},
	{opShiftRightLogical, Int, ir.OpLShr}, {opShiftRightArithmetic, Int, ir.OpAShr}, {opShiftLeftLogical, Int, ir.OpShl},
}

// predicate returns what a comparison tests.
func predicate(op opcode) (ir.Pred, bool) {
	switch {
	case op == opLogicalEqual:
		return ir.EQ, true
	case op == opLogicalNotEqual:
		return ir.NE, true
	case op < opIEqual || op > opFUnordGreaterThanEqual:
		return 0, false
	}
	return [...]ir.Pred{
		ir.EQ, ir.NE, ir.UGT, ir.SGT, ir.UGE, ir.SGE, ir.ULT, ir.SLT, ir.ULE, ir.SLE,
		ir.FOEQ, ir.FUEQ, ir.FONE, ir.FUNE, ir.FOLT, ir.FULT, ir.FOGT, ir.FUGT, ir.FOLE, ir.FULE, ir.FOGE, ir.FUGE,
	}[op-opIEqual], true
}

func (t *translator) unary(in *instruction, kind Kind, op func(x ir.Value) ir.Value) {
	t.define(in, each(t.numbers(in, 2, kind), op)...)
}

func (t *translator) pairs(in *instruction, kind Kind, op func(x, y ir.Value) ir.Value) []ir.Value {
	xs := t.numbers(in, 2, kind)
	return zip(xs, t.exactly(in, 3, kind, len(xs)), op)
}

func (t *translator) arithmetic(in *instruction) {
	for _, b := range binaries {
		if b.op == in.op {
			t.define(in, t.pairs(in, b.kind, func(x, y ir.Value) ir.Value { return t.binary(b.ir, x, y) })...)
			return
		}
	}
	if pred, ok := predicate(in.op); ok {
		kind := Int
		if pred.IsFloat() {
			kind = Float
		} else if in.op < opIEqual {
			kind = Bool
		}
		t.define(in, t.pairs(in, kind, func(x, y ir.Value) ir.Value { return t.b.Cmp(pred, x, y) })...)
		return
	}
	switch in.op {
	case opSNegate:
		t.unary(in, Int, func(x ir.Value) ir.Value { return t.b.Binary(ir.OpSub, t.f.Const(t.f.Type(x), 0), x) })
	case opFNegate:
		t.unary(in, Float, t.neg)
	case opNot:
		t.unary(in, Int, t.not)
	case opLogicalNot:
		t.unary(in, Bool, t.not)
	case opSMod:
		t.define(in, t.pairs(in, Int, t.signedModulo)...)
	case opFRem:
		t.define(in, t.pairs(in, Float, func(x, y ir.Value) ir.Value { return t.sub(x, t.mul(y, t.trunc(t.div(x, y)))) })...)
	case opFMod:
		t.define(in, t.pairs(in, Float, func(x, y ir.Value) ir.Value { return t.sub(x, t.mul(y, t.floor(t.div(x, y)))) })...)
	case opIAddCarry, opISubBorrow, opUMulExtended, opSMulExtended:
		t.extendedArithmetic(in)
	case opAny:
		t.define(in, t.reduce(ir.OpOr, t.numbers(in, 2, Bool)))
	case opAll:
		t.define(in, t.reduce(ir.OpAnd, t.numbers(in, 2, Bool)))
	case opIsNan:
		t.unary(in, Float, func(x ir.Value) ir.Value { return t.b.Cmp(ir.FUNO, x, x) })
	case opIsInf:
		t.unary(in, Float, t.isInfinite)
	case opBitReverse:
		t.unary(in, Int, func(x ir.Value) ir.Value { return t.b.Unary(ir.OpBitReverse, x) })
	case opBitCount:
		t.unary(in, Int, func(x ir.Value) ir.Value {
			return t.b.Resize(t.componentType(in, Int), t.b.Unary(ir.OpPopcount, x), false)
		})
	case opBitFieldInsert, opBitFieldSExtract, opBitFieldUExtract:
		t.bitField(in)
	default:
		unexpected(in)
	}
}

// componentType returns the type of the components of an instruction's result, which must be of a kind.
func (t *translator) componentType(in *instruction, kind Kind) ir.Type {
	typ := t.typeOf(in, 0).Scalar()
	if typ.Kind != kind {
		in.failf("invalid module: the result has the wrong type for this operation")
	}
	return t.leafType(typ)
}

// binary is Builder.Binary with shaders' shifts, and with no need of a C library.
func (t *translator) binary(op ir.Op, x, y ir.Value) ir.Value {
	switch typ := t.f.Type(x); {
	case op.IsShift():
		// A long shift gives an undefined value in SPIR-V but poison in the IR. GPUs take it modulo the width.
		y = t.b.BinaryImm(ir.OpAnd, t.b.Resize(typ, y, false), int64(typ.Bits()-1))
	case (op == ir.OpFMin || op == ir.OpFMax) && !t.inHardware(typ):
		better := t.b.Cmp(ir.FOLT, y, x)
		if op == ir.OpFMax {
			better = t.b.Cmp(ir.FOGT, y, x)
		}
		return t.b.Select(t.b.Binary(ir.OpOr, better, t.b.Cmp(ir.FUNO, x, x)), y, x)
	}
	return t.b.Binary(op, x, y)
}

func (t *translator) not(x ir.Value) ir.Value { return t.b.BinaryImm(ir.OpXor, x, -1) }

func (t *translator) reduce(op ir.Op, xs []ir.Value) ir.Value {
	result := xs[0]
	for _, x := range xs[1:] {
		result = t.b.Binary(op, result, x)
	}
	return result
}

// signedModulo returns the remainder that has the sign of y.
func (t *translator) signedModulo(x, y ir.Value) ir.Value {
	r := t.b.Binary(ir.OpSRem, x, y)
	if divisor, ok := t.f.ConstValue(y); ok && divisor > 0 {
		if divisor&(divisor-1) == 0 {
			return t.b.BinaryImm(ir.OpAnd, x, divisor-1)
		}
		negative := t.b.BinaryImm(ir.OpAShr, r, int64(t.f.Type(r).Bits()-1))
		return t.b.Binary(ir.OpAdd, r, t.b.Binary(ir.OpAnd, negative, y))
	}
	wrongSign := t.b.Binary(ir.OpAnd, t.b.CmpImm(ir.SLT, t.b.Binary(ir.OpXor, r, y), 0), t.b.CmpImm(ir.NE, r, 0))
	return t.b.Select(wrongSign, t.b.Binary(ir.OpAdd, r, y), r)
}

// extendedArithmetic translates the instructions that give a struct of low and high parts.
func (t *translator) extendedArithmetic(in *instruction) {
	op := ir.OpMul
	switch in.op {
	case opIAddCarry:
		op = ir.OpAdd
	case opISubBorrow:
		op = ir.OpSub
	}
	low := t.pairs(in, Int, func(x, y ir.Value) ir.Value { return t.b.Binary(op, x, y) })
	high := t.pairs(in, Int, func(x, y ir.Value) ir.Value {
		switch in.op {
		case opIAddCarry:
			return t.b.Resize(t.f.Type(x), t.b.Cmp(ir.ULT, t.b.Binary(op, x, y), x), false)
		case opISubBorrow:
			return t.b.Resize(t.f.Type(x), t.b.Cmp(ir.ULT, x, y), false)
		}
		narrow, signed := t.f.Type(x), in.op == opSMulExtended
		wide := ir.Int(2 * narrow.Bits())
		product := t.b.Binary(op, t.b.Resize(wide, x, signed), t.b.Resize(wide, y, signed))
		return t.b.Resize(narrow, t.b.BinaryImm(ir.OpLShr, product, int64(narrow.Bits())), false)
	})
	t.define(in, slices.Concat(low, high)...)
}

func (t *translator) bitField(in *instruction) {
	typ, last := t.componentType(in, Int), len(in.operands)-1
	offset, count := t.scalar(in, last-1, Int), t.b.Resize(typ, t.scalar(in, last, Int), false)
	spare := t.b.Binary(ir.OpSub, t.f.Const(typ, int64(typ.Bits())), count)
	unlessEmpty := func(x ir.Value) ir.Value { return t.b.Select(t.b.CmpImm(ir.EQ, count, 0), t.f.Const(typ, 0), x) }
	mask := unlessEmpty(t.binary(ir.OpLShr, t.f.Const(typ, -1), spare))
	switch in.op {
	case opBitFieldUExtract:
		t.unary(in, Int, func(x ir.Value) ir.Value { return t.b.Binary(ir.OpAnd, t.binary(ir.OpLShr, x, offset), mask) })
	case opBitFieldSExtract:
		t.unary(in, Int, func(x ir.Value) ir.Value {
			return unlessEmpty(t.binary(ir.OpAShr, t.binary(ir.OpShl, t.binary(ir.OpLShr, x, offset), spare), spare))
		})
	default:
		mask = t.binary(ir.OpShl, mask, offset)
		t.define(in, t.pairs(in, Int, func(base, x ir.Value) ir.Value {
			changes := t.b.Binary(ir.OpXor, base, t.binary(ir.OpShl, x, offset))
			return t.b.Binary(ir.OpXor, base, t.b.Binary(ir.OpAnd, changes, mask))
		})...)
	}
}

func (t *translator) conversion(in *instruction) {
	convert := func(from, to Kind, op ir.Op) {
		t.unary(in, from, func(x ir.Value) ir.Value { return t.b.Op(op, t.componentType(in, to), x) })
	}
	switch in.op {
	case opConvertFToU:
		convert(Float, Int, ir.OpFPToUI)
	case opConvertFToS:
		convert(Float, Int, ir.OpFPToSI)
	case opConvertSToF:
		convert(Int, Float, ir.OpSIToFP)
	case opConvertUToF:
		convert(Int, Float, ir.OpUIToFP)
	case opConvertPtrToU:
		convert(Pointer, Int, ir.OpPtrToInt)
	case opConvertUToPtr:
		convert(Int, Pointer, ir.OpIntToPtr)
	case opUConvert, opSConvert:
		t.unary(in, Int, func(x ir.Value) ir.Value { return t.b.Resize(t.componentType(in, Int), x, in.op == opSConvert) })
	case opFConvert:
		t.unary(in, Float, func(x ir.Value) ir.Value { return t.resizeFloat(t.componentType(in, Float), x) })
	case opQuantizeToF16:
		t.unary(in, Float, func(x ir.Value) ir.Value { return t.maths("quantizeToHalf", x) })
	case opBitcast:
		t.define(in, t.bitcast(in, t.operand(in, 2), t.valueType(in, 0))...)
	default:
		unexpected(in)
	}
}

// bitcast reads the bits of v as another type, with the first component lowest.
func (t *translator) bitcast(in *instruction, v value, to *Type) []ir.Value {
	for _, typ := range [...]*Type{v.typ.Scalar(), to.Scalar()} {
		if typ.Kind != Int && typ.Kind != Float && typ.Kind != Pointer {
			in.failf("invalid module: only numbers and pointers can be cast")
		}
	}
	from, target := t.f.Type(v.leaves[0]), t.leafType(to.Scalar())
	if len(v.leaves)*from.Bits() != to.leaves*target.Bits() {
		in.failf("invalid module: a bit cast cannot change the number of bits")
	}
	toInt, fromInt := ir.OpBitcast, ir.OpBitcast
	if from.IsPtr() {
		toInt = ir.OpPtrToInt
	}
	if target.IsPtr() {
		fromInt = ir.OpIntToPtr
	}
	parts := each(v.leaves, func(x ir.Value) ir.Value { return t.b.Convert(toInt, from.AsInt(), x) })
	return each(t.regroup(parts, target.AsInt()), func(x ir.Value) ir.Value { return t.b.Convert(fromInt, target, x) })
}

// regroup cuts integers into narrower ones, or joins them into wider ones.
func (t *translator) regroup(parts []ir.Value, to ir.Type) (results []ir.Value) {
	width := t.f.Type(parts[0]).Bits()
	if width == to.Bits() {
		return parts
	}
	for i, part := range parts {
		if width > to.Bits() {
			for shift := 0; shift < width; shift += to.Bits() {
				results = append(results, t.b.Resize(to, t.b.BinaryImm(ir.OpLShr, part, int64(shift)), false))
			}
		} else if shift, wide := i*width%to.Bits(), t.b.Resize(to, part, false); shift == 0 {
			results = append(results, wide)
		} else {
			last := &results[len(results)-1]
			*last = t.b.Binary(ir.OpOr, *last, t.b.BinaryImm(ir.OpShl, wide, int64(shift)))
		}
	}
	return results
}
