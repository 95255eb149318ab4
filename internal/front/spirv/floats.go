package spirv

import (
	"math"

	"rivet/internal/ir"
)

// This file has the float operations that are emitted in line. None becomes a call to a C library.
// Products are fused with sums only inside dot products and the like, never across the shader's own operators.

func (t *translator) add(x, y ir.Value) ir.Value { return t.b.Binary(ir.OpFAdd, x, y) }
func (t *translator) sub(x, y ir.Value) ir.Value { return t.b.Binary(ir.OpFSub, x, y) }
func (t *translator) mul(x, y ir.Value) ir.Value { return t.b.Binary(ir.OpFMul, x, y) }
func (t *translator) div(x, y ir.Value) ir.Value { return t.b.Binary(ir.OpFDiv, x, y) }
func (t *translator) neg(x ir.Value) ir.Value    { return t.b.Unary(ir.OpFNeg, x) }
func (t *translator) abs(x ir.Value) ir.Value    { return t.b.Unary(ir.OpFAbs, x) }

func (t *translator) mulAdd(x, y, z ir.Value) ir.Value {
	return t.b.Op(ir.OpFMulAdd, t.f.Type(x), x, y, z)
}

// like returns a constant of the type of x.
func (t *translator) like(x ir.Value, number float64) ir.Value {
	typ := t.f.Type(x)
	return t.f.Const(typ, int64(convertFloat(math.Float64bits(number), 64, typ.Bits())))
}

// oneIf returns 1 or 0, in the type of x.
func (t *translator) oneIf(pred ir.Pred, x, y ir.Value) ir.Value {
	return t.b.Op(ir.OpUIToFP, t.f.Type(x), t.b.Op(ir.OpZExt, ir.I32, t.b.Cmp(pred, x, y)))
}

func (t *translator) inHardware(typ ir.Type) bool { return typ != ir.F16 && typ.Bits() <= t.FloatBits }

func (t *translator) resizeFloat(typ ir.Type, x ir.Value) ir.Value {
	if typ.Bits() < t.f.Type(x).Bits() {
		return t.b.Op(ir.OpFPTrunc, typ, x)
	}
	return t.b.Convert(ir.OpFPExt, typ, x)
}

// inSingle applies an operation on 32-bit floats to floats of any width.
func (t *translator) inSingle(op func(args ...ir.Value) ir.Value, args ...ir.Value) ir.Value {
	return t.resizeFloat(t.f.Type(args[0]), op(each(args, func(x ir.Value) ir.Value { return t.resizeFloat(ir.F32, x) })...))
}

// maths calls a function of library/maths.glsl that takes and gives floats.
func (t *translator) maths(name string, args ...ir.Value) ir.Value {
	return t.inSingle(func(args ...ir.Value) ir.Value { return t.library(name, ir.F32, 1, args...)[0] }, args...)
}

func (t *translator) sqrt(x ir.Value) ir.Value {
	switch typ := t.f.Type(x); {
	case t.inHardware(typ):
		return t.b.Unary(ir.OpFSqrt, x)
	case typ == ir.F64:
		return t.library("softSqrt64", typ, 1, x)[0]
	}
	return t.maths("softSqrt", x)
}

func (t *translator) isInfinite(x ir.Value) ir.Value {
	return t.b.Cmp(ir.FOEQ, t.abs(x), t.like(x, math.Inf(1)))
}

// fractionBits returns the width of the stored fraction of x.
func (t *translator) fractionBits(x ir.Value) int {
	return [...]int{1: 10, 2: 23, 4: 52}[t.f.Type(x).Bits()/16]
}

// round rounds to an integer, to nearest even, towards zero, down or up.
func (t *translator) round(mode ir.Rounding, x ir.Value) ir.Value {
	switch typ := t.f.Type(x); {
	case t.inHardware(typ) && typ.Bits() <= t.ptr.Bits(): // the back end goes through an integer register
		return t.b.Emit(ir.Inst{Op: ir.OpFRound, Type: typ, Sub: mode}, x)
	case mode == ir.RoundTowardZero:
		return t.b.Binary(ir.OpCopySign, t.floor(t.abs(x)), x)
	case mode == ir.RoundUp:
		return t.neg(t.floor(t.neg(x)))
	case mode == ir.RoundDown:
		near := t.roundEven(x)
		return t.sub(near, t.oneIf(ir.FOGT, near, x))
	}
	// Adding and taking away the least number whose neighbours are integers makes the machine round.
	size, large := t.abs(x), t.like(x, math.Ldexp(1, t.fractionBits(x)))
	rounded := t.b.Binary(ir.OpCopySign, t.sub(t.add(size, large), large), x)
	return t.b.Select(t.b.Cmp(ir.FOLT, size, large), rounded, x)
}

func (t *translator) roundEven(x ir.Value) ir.Value { return t.round(ir.RoundNearestEven, x) }
func (t *translator) floor(x ir.Value) ir.Value     { return t.round(ir.RoundDown, x) }
func (t *translator) trunc(x ir.Value) ir.Value     { return t.round(ir.RoundTowardZero, x) }

func (t *translator) clamp(x ir.Value, low, high float64) ir.Value {
	return t.binary(ir.OpFMin, t.binary(ir.OpFMax, x, t.like(x, low)), t.like(x, high))
}

func (t *translator) scale(xs []ir.Value, factor ir.Value) []ir.Value {
	return each(xs, func(x ir.Value) ir.Value { return t.mul(x, factor) })
}

func (t *translator) dot(xs, ys []ir.Value) ir.Value {
	sum := t.mul(xs[0], ys[0])
	for i := 1; i < len(xs); i++ {
		sum = t.mulAdd(xs[i], ys[i], sum)
	}
	return sum
}

func (t *translator) length(xs []ir.Value) ir.Value {
	if len(xs) == 1 {
		return t.abs(xs[0])
	}
	return t.sqrt(t.dot(xs, xs))
}

// determinant expands along the first column.
func (t *translator) determinant(columns [][]ir.Value) ir.Value {
	if len(columns) == 1 {
		return columns[0][0]
	}
	cofactors := make([]ir.Value, len(columns))
	for row := range cofactors {
		cofactors[row] = t.cofactor(columns, 0, row)
	}
	return t.dot(columns[0], cofactors)
}

func (t *translator) cofactor(columns [][]ir.Value, column, row int) ir.Value {
	var minor [][]ir.Value
	for i, c := range columns {
		if i != column {
			minor = append(minor, append(c[:row:row], c[row+1:]...))
		}
	}
	if (column+row)%2 == 1 {
		return t.neg(t.determinant(minor))
	}
	return t.determinant(minor)
}

// inverse is Cramer's rule. Value numbering shares the minors.
func (t *translator) inverse(columns [][]ir.Value) (leaves []ir.Value) {
	for column := range columns {
		for row := range columns {
			leaves = append(leaves, t.cofactor(columns, row, column))
		}
	}
	return t.scale(leaves, t.div(t.like(leaves[0], 1), t.determinant(columns)))
}

// frexp returns a fraction from 0.5 up to 1 and its exponent. Denormal numbers count as zero, as GLSL allows.
func (t *translator) frexp(x ir.Value) (fraction, exponent ir.Value) {
	typ, shift := t.f.Type(x), int64(t.fractionBits(x))
	ones := int64(1)<<(int64(typ.Bits())-1-shift) - 1
	bits := t.b.Op(ir.OpBitcast, typ.AsInt(), x)
	biased := t.b.Resize(ir.I32, t.b.BinaryImm(ir.OpAnd, t.b.BinaryImm(ir.OpLShr, bits, shift), ones), false)
	bits = t.b.BinaryImm(ir.OpOr, t.b.BinaryImm(ir.OpAnd, bits, ^(ones<<shift)), (ones/2-1)<<shift)
	zero := t.b.CmpImm(ir.EQ, biased, 0)
	return t.b.Select(zero, t.mul(x, t.like(x, 0)), t.b.Op(ir.OpBitcast, typ, bits)),
		t.b.Select(zero, biased, t.b.BinaryImm(ir.OpSub, biased, ones/2-1))
}

// ldexp multiplies by two powers of two, since one cannot span all exponents that have a finite result.
func (t *translator) ldexp(x, exponent ir.Value) ir.Value {
	typ, shift := t.f.Type(x), int64(t.fractionBits(x))
	bias := int64(1)<<(int64(typ.Bits())-2-shift) - 1
	exponent = t.b.BinaryImm(ir.OpSMin, t.b.BinaryImm(ir.OpSMax, t.b.Resize(ir.I32, exponent, true), 2-2*bias), 2*bias)
	half := t.b.BinaryImm(ir.OpAShr, exponent, 1)
	for _, part := range [...]ir.Value{half, t.b.Binary(ir.OpSub, exponent, half)} {
		biased := t.b.Resize(typ.AsInt(), t.b.BinaryImm(ir.OpAdd, part, bias), false)
		x = t.mul(x, t.b.Op(ir.OpBitcast, typ, t.b.BinaryImm(ir.OpShl, biased, shift)))
	}
	return x
}
