package spirv

import (
	"math"
	"slices"

	"rivet/internal/ir"
)

// The instructions of GLSL.std.450, in the order of their numbers.
const (
	glslRound = iota + 1
	glslRoundEven
	glslTrunc
	glslFAbs
	glslSAbs
	glslFSign
	glslSSign
	glslFloor
	glslCeil
	glslFract
	glslRadians
	glslDegrees
	glslSin // from here to glslLog2, see transcendentals
)

const (
	glslAtan2 = iota + 25
	glslPow
	_
	_
	_
	glslLog2
	glslSqrt
	glslInverseSqrt
	glslDeterminant
	glslMatrixInverse
	glslModf
	glslModfStruct
	glslFMin
	glslUMin
	glslSMin
	glslFMax
	glslUMax
	glslSMax
	glslFClamp
	glslUClamp
	glslSClamp
	glslFMix
	_
	glslStep
	glslSmoothStep
	glslFma
	glslFrexp
	glslFrexpStruct
	glslLdexp
	glslPackSnorm4x8
	glslPackUnorm4x8
	glslPackSnorm2x16
	glslPackUnorm2x16
	glslPackHalf2x16
	glslPackDouble2x32
	glslUnpackSnorm2x16
	glslUnpackUnorm2x16
	glslUnpackHalf2x16
	glslUnpackSnorm4x8
	glslUnpackUnorm4x8
	glslUnpackDouble2x32
	glslLength
	glslDistance
	glslCross
	glslNormalize
	glslFaceForward
	glslReflect
	glslRefract
	glslFindILsb
	glslFindSMsb
	glslFindUMsb
	glslInterpolateAtCentroid
	glslInterpolateAtSample
	glslInterpolateAtOffset
	glslNMin
	glslNMax
	glslNClamp
)

// transcendentals names the routines of library/maths.glsl, from glslSin on.
var transcendentals = [...]string{
	"sine", "cosine", "tangent", "arcSine", "arcCosine", "arcTangent",
	"hyperbolicSine", "hyperbolicCosine", "hyperbolicTangent", "areaSine", "areaCosine", "areaTangent",
	"arcTangent2", "power", "exponential", "logarithm", "exponential2", "logarithm2",
}

// firstArgument is the place of the first operand of an extended instruction.
const firstArgument = 4

// componentwise applies op to the components of an extended instruction's operands, which are all of one kind.
func (t *translator) componentwise(in *instruction, kind Kind, arity int, op func(x []ir.Value) ir.Value) []ir.Value {
	operands := make([][]ir.Value, arity)
	for i := range operands {
		operands[i] = t.exactly(in, firstArgument+i, kind, len(t.numbers(in, firstArgument, kind)))
	}
	var results []ir.Value
	for _, x := range transpose(operands) {
		results = append(results, op(x))
	}
	return results
}

func (t *translator) extended(in *instruction) {
	if set := t.imports[in.word(2)]; set != "GLSL.std.450" {
		in.failf("the extended instruction set %q is not supported", set)
	}
	number := in.word(3)
	if arity, op := t.floatFunction(number); op != nil {
		t.define(in, t.componentwise(in, Float, arity, op)...)
	} else if arity, op := t.integerFunction(number); op != nil {
		t.define(in, t.componentwise(in, Int, arity, op)...)
	} else if number >= glslPackSnorm4x8 && number <= glslUnpackDouble2x32 {
		t.define(in, t.packing(in)...)
	} else if number >= glslLength && number <= glslRefract {
		t.define(in, t.geometric(in)...)
	} else {
		t.define(in, t.otherFunction(in)...)
	}
}

// floatFunction returns an instruction that works on each component of floats, or nil.
func (t *translator) floatFunction(number uint32) (arity int, op func(x []ir.Value) ir.Value) {
	switch number {
	case glslRound, glslRoundEven:
		return 1, func(x []ir.Value) ir.Value { return t.roundEven(x[0]) }
	case glslTrunc:
		return 1, func(x []ir.Value) ir.Value { return t.trunc(x[0]) }
	case glslFAbs:
		return 1, func(x []ir.Value) ir.Value { return t.abs(x[0]) }
	case glslFSign:
		return 1, func(x []ir.Value) ir.Value {
			return t.sub(t.oneIf(ir.FOGT, x[0], t.like(x[0], 0)), t.oneIf(ir.FOLT, x[0], t.like(x[0], 0)))
		}
	case glslFloor:
		return 1, func(x []ir.Value) ir.Value { return t.floor(x[0]) }
	case glslCeil:
		return 1, func(x []ir.Value) ir.Value { return t.round(ir.RoundUp, x[0]) }
	case glslFract:
		return 1, func(x []ir.Value) ir.Value { return t.sub(x[0], t.floor(x[0])) }
	case glslRadians:
		return 1, func(x []ir.Value) ir.Value { return t.mul(x[0], t.like(x[0], math.Pi/180)) }
	case glslDegrees:
		return 1, func(x []ir.Value) ir.Value { return t.mul(x[0], t.like(x[0], 180/math.Pi)) }
	case glslSqrt:
		return 1, func(x []ir.Value) ir.Value { return t.sqrt(x[0]) }
	case glslInverseSqrt:
		return 1, func(x []ir.Value) ir.Value { return t.div(t.like(x[0], 1), t.sqrt(x[0])) }
	case glslFMin, glslNMin:
		return 2, func(x []ir.Value) ir.Value { return t.binary(ir.OpFMin, x[0], x[1]) }
	case glslFMax, glslNMax:
		return 2, func(x []ir.Value) ir.Value { return t.binary(ir.OpFMax, x[0], x[1]) }
	case glslFClamp, glslNClamp:
		return 3, func(x []ir.Value) ir.Value { return t.binary(ir.OpFMin, t.binary(ir.OpFMax, x[0], x[1]), x[2]) }
	case glslFMix:
		return 3, func(x []ir.Value) ir.Value { return t.mulAdd(x[1], x[2], t.mul(x[0], t.sub(t.like(x[2], 1), x[2]))) }
	case glslStep:
		return 2, func(x []ir.Value) ir.Value { return t.oneIf(ir.FOGE, x[1], x[0]) }
	case glslSmoothStep:
		return 3, func(x []ir.Value) ir.Value {
			s := t.clamp(t.div(t.sub(x[2], x[0]), t.sub(x[1], x[0])), 0, 1)
			return t.mul(t.mul(s, s), t.mulAdd(s, t.like(s, -2), t.like(s, 3)))
		}
	case glslFma:
		return 3, func(x []ir.Value) ir.Value { return t.mulAdd(x[0], x[1], x[2]) }
	}
	if number < glslSin || number > glslLog2 {
		return 0, nil
	}
	if arity = 1; number == glslAtan2 || number == glslPow {
		arity = 2
	}
	return arity, func(x []ir.Value) ir.Value { return t.maths(transcendentals[number-glslSin], x...) }
}

// integerFunction is floatFunction for integers.
func (t *translator) integerFunction(number uint32) (arity int, op func(x []ir.Value) ir.Value) {
	binary := func(op ir.Op) func([]ir.Value) ir.Value {
		return func(x []ir.Value) ir.Value { return t.b.Binary(op, x[0], x[1]) }
	}
	highestBit := func(x ir.Value) ir.Value {
		return t.b.Binary(ir.OpSub, t.f.Const(t.f.Type(x), int64(t.f.Type(x).Bits()-1)), t.b.Unary(ir.OpClz, x))
	}
	switch number {
	case glslSAbs:
		return 1, func(x []ir.Value) ir.Value { return t.b.Unary(ir.OpAbs, x[0]) }
	case glslSSign:
		return 1, func(x []ir.Value) ir.Value { return t.b.BinaryImm(ir.OpSMin, t.b.BinaryImm(ir.OpSMax, x[0], -1), 1) }
	case glslUMin:
		return 2, binary(ir.OpUMin)
	case glslSMin:
		return 2, binary(ir.OpSMin)
	case glslUMax:
		return 2, binary(ir.OpUMax)
	case glslSMax:
		return 2, binary(ir.OpSMax)
	case glslUClamp:
		return 3, func(x []ir.Value) ir.Value { return t.b.Binary(ir.OpUMin, t.b.Binary(ir.OpUMax, x[0], x[1]), x[2]) }
	case glslSClamp:
		return 3, func(x []ir.Value) ir.Value { return t.b.Binary(ir.OpSMin, t.b.Binary(ir.OpSMax, x[0], x[1]), x[2]) }
	case glslFindILsb:
		return 1, func(x []ir.Value) ir.Value {
			return t.b.Select(t.b.CmpImm(ir.EQ, x[0], 0), t.f.Const(t.f.Type(x[0]), -1), t.b.Unary(ir.OpCtz, x[0]))
		}
	case glslFindUMsb:
		return 1, func(x []ir.Value) ir.Value { return highestBit(x[0]) }
	case glslFindSMsb:
		return 1, func(x []ir.Value) ir.Value {
			return highestBit(t.b.Binary(ir.OpXor, x[0], t.b.BinaryImm(ir.OpAShr, x[0], int64(t.f.Type(x[0]).Bits()-1))))
		}
	}
	return 0, nil
}

func (t *translator) packing(in *instruction) []ir.Value {
	number, part, low, scale := in.word(3), ir.I16, 0.0, 65535.0
	switch number {
	case glslPackDouble2x32, glslUnpackDouble2x32:
		return t.bitcast(in, t.operand(in, firstArgument), t.valueType(in, 0))
	case glslPackSnorm4x8, glslUnpackSnorm4x8:
		part, low, scale = ir.I8, -1, 127
	case glslPackUnorm4x8, glslUnpackUnorm4x8:
		part, scale = ir.I8, 255
	case glslPackSnorm2x16, glslUnpackSnorm2x16:
		low, scale = -1, 32767
	}
	if number < glslPackDouble2x32 {
		return t.regroup(each(t.exactly(in, firstArgument, Float, 32/part.Bits()), func(x ir.Value) ir.Value {
			if x = t.resizeFloat(ir.F32, x); number == glslPackHalf2x16 {
				return t.b.Resize(part, t.library("floatToHalf", ir.I32, 1, x)[0], false)
			}
			rounded := t.roundEven(t.mul(t.clamp(x, low, 1), t.like(x, scale)))
			return t.b.Resize(part, t.b.Op(ir.OpFPToSI, ir.I32, rounded), false)
		}), ir.I32)
	}
	return each(t.regroup([]ir.Value{t.word(in, firstArgument)}, part), func(x ir.Value) ir.Value {
		if x = t.b.Resize(ir.I32, x, low < 0); number == glslUnpackHalf2x16 {
			return t.library("halfToFloat", ir.F32, 1, x)[0]
		}
		x = t.b.Op(ir.OpSIToFP, ir.F32, x)
		return t.binary(ir.OpFMax, t.div(x, t.like(x, scale)), t.like(x, low))
	})
}

// word returns an integer operand as 32 bits.
func (t *translator) word(in *instruction, i int) ir.Value {
	return t.b.Resize(ir.I32, t.scalar(in, i, Int), true)
}

func (t *translator) geometric(in *instruction) []ir.Value {
	a := t.numbers(in, firstArgument, Float)
	zero, one := t.like(a[0], 0), t.like(a[0], 1)
	switch in.word(3) {
	case glslLength:
		return []ir.Value{t.length(a)}
	case glslNormalize:
		return t.scale(a, t.div(one, t.length(a)))
	}
	b := t.exactly(in, firstArgument+1, Float, len(a))
	switch in.word(3) {
	case glslDistance:
		return []ir.Value{t.length(zip(a, b, t.sub))}
	case glslCross:
		t.exactly(in, firstArgument, Float, 3)
		term := func(i, j int) ir.Value { return t.sub(t.mul(a[i], b[j]), t.mul(a[j], b[i])) }
		return []ir.Value{term(1, 2), term(2, 0), term(0, 1)}
	case glslFaceForward:
		facing := t.b.Cmp(ir.FOLT, t.dot(t.exactly(in, firstArgument+2, Float, len(a)), b), zero)
		return t.scale(a, t.b.Select(facing, one, t.like(one, -1)))
	case glslReflect:
		factor := t.mul(t.dot(a, b), t.like(one, -2))
		return zip(a, b, func(incident, normal ir.Value) ir.Value { return t.mulAdd(normal, factor, incident) })
	}
	eta, cosine := t.resizeFloat(t.f.Type(one), t.scalar(in, firstArgument+2, Float)), t.dot(a, b)
	k := t.sub(one, t.mul(t.mul(eta, eta), t.sub(one, t.mul(cosine, cosine))))
	factor, reflected := t.mulAdd(eta, cosine, t.sqrt(k)), t.b.Cmp(ir.FOLT, k, zero)
	return zip(a, b, func(incident, normal ir.Value) ir.Value {
		return t.b.Select(reflected, zero, t.sub(t.mul(eta, incident), t.mul(factor, normal)))
	})
}

func (t *translator) otherFunction(in *instruction) []ir.Value {
	switch number := in.word(3); number {
	case glslDeterminant, glslMatrixInverse:
		columns := t.columns(in, firstArgument)
		if len(columns) != len(columns[0]) || len(columns) == 1 {
			in.failf("invalid module: the matrix is not square")
		}
		if number == glslMatrixInverse {
			return t.inverse(columns)
		}
		return []ir.Value{t.determinant(columns)}
	case glslModf, glslModfStruct, glslFrexp, glslFrexpStruct:
		xs := t.numbers(in, firstArgument, Float)
		first, second := make([]ir.Value, len(xs)), make([]ir.Value, len(xs))
		for i, x := range xs {
			if number >= glslFrexp {
				first[i], second[i] = t.frexp(x)
			} else {
				second[i] = t.trunc(x)
				first[i] = t.sub(x, second[i])
			}
		}
		if number == glslModfStruct || number == glslFrexpStruct {
			return slices.Concat(first, second)
		}
		t.storeTo(in, t.pointer(in, firstArgument+1), second)
		return first
	case glslLdexp:
		xs := t.numbers(in, firstArgument, Float)
		return zip(xs, t.exactly(in, firstArgument+1, Int, len(xs)), t.ldexp)
	case glslInterpolateAtCentroid, glslInterpolateAtSample, glslInterpolateAtOffset:
		return t.interpolate(in)
	}
	in.failf("invalid module: GLSL.std.450 has no instruction %d", in.word(3))
	return nil
}

// interpolate takes a fragment to have one sample, at its centre, and follows the derivatives to other points.
func (t *translator) interpolate(in *instruction) []ir.Value {
	p := t.pointer(in, firstArgument)
	if p.typ.Elem.Scalar().Kind != Float {
		in.failf("invalid module: only floats can be interpolated")
	}
	xs := t.loadFrom(in, p)
	if in.word(3) != glslInterpolateAtOffset {
		return xs
	}
	offset := t.exactly(in, firstArgument+1, Float, 2)
	slopes := [...][]ir.Value{t.derivatives(in, DerivativeXFunc, xs), t.derivatives(in, DerivativeYFunc, xs)}
	for axis, slope := range slopes {
		xs = zip(xs, slope, func(x, slope ir.Value) ir.Value {
			return t.mulAdd(slope, t.resizeFloat(t.f.Type(x), offset[axis]), x)
		})
	}
	return xs
}
