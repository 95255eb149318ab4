// Package eval is the reference evaluator of the IR: one operation on constants, for folding, and
// whole functions, for tests of behaviours and of passes. It is written to be plainly right.
//
// A value of any type is one bitvec.Vec. A float is its bits; the lanes of a fixed vector and the
// members of an aggregate follow one another without padding, the first in the lowest bits.
// Arithmetic on fp128 and scalable vectors is not evaluated.
package eval

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
)

// Result is what one operation gives.
type Result struct {
	Value bitvec.Vec
	// Raised holds the exceptions of a Strict float operation.
	Raised softfloat.Flags
	// Undefined marks a shift, a division or a conversion outside its domain. Value is then what
	// the Total or Strict operation gives. Promises such as NoSignedWrap are not checked.
	Undefined bool
}

// Width returns the number of bits in a value of type t.
func Width(t ir.Type) int {
	if !t.IsAggregate() {
		return t.TotalBits()
	}
	return memberStart(t, int(t.Aggregate().Len))
}

func memberStart(t ir.Type, member int) int {
	start := 0
	for i := range member {
		start += Width(t.Aggregate().Field(i))
	}
	return start
}

// Member returns member i of a value of the aggregate type t.
func Member(t ir.Type, value bitvec.Vec, i int) bitvec.Vec {
	return value.Extract(memberStart(t, i), Width(t.Aggregate().Field(i)))
}

// Const returns the value of v, if v is a literal or is built from literals.
func Const(f *ir.Func, v ir.Value) (bitvec.Vec, bool) {
	in := f.Inst(v)
	var lane bitvec.Vec
	switch {
	case in.Type.IsScalable():
		return lane, false
	case in.Op == ir.OpConst && in.Type.IsAggregate():
		return bitvec.Zero(Width(in.Type)), true
	case in.Op == ir.OpConst:
		lane = bitvec.FromInt(in.Type.Bits(), in.Aux)
	case in.Op == ir.OpWideConst:
		lane = bitvec.FromBig(in.Type.Bits(), f.BigValue(v))
	case in.Op == ir.OpBuild:
		var whole bitvec.Vec
		for _, arg := range f.Args(v) {
			part, ok := Const(f, arg)
			if !ok {
				return whole, false
			}
			whole = part.Concat(whole)
		}
		return whole, true
	default:
		return lane, false
	}
	return splat(lane, in.Type.Lanes()), true
}

func splat(lane bitvec.Vec, lanes int) bitvec.Vec {
	whole := lane
	for range lanes - 1 {
		whole = whole.Concat(lane)
	}
	return whole
}

// Literal returns the constant of type t with a value.
func Literal(f *ir.Func, t ir.Type, value bitvec.Vec) ir.Value {
	var parts []ir.Value
	switch {
	case t.IsAggregate():
		for i := range int(t.Aggregate().Len) {
			parts = append(parts, Literal(f, t.Aggregate().Field(i), Member(t, value, i)))
		}
	case t.IsVector() && !value.Equal(splat(value.Trunc(t.Bits()), t.Lanes())):
		for i := range t.Lanes() {
			parts = append(parts, Literal(f, t.Elem(), value.Extract(i*t.Bits(), t.Bits())))
		}
	case t.Bits() <= 64:
		return f.Const(t, value.Int64())
	default:
		return f.BigConst(t, value.Big())
	}
	return f.NewValue(ir.Inst{Op: ir.OpBuild, Type: t}, parts...)
}

// Inst evaluates the pure instruction v on the values of its operands, and reports whether it could.
func Inst(f *ir.Func, v ir.Value, args ...bitvec.Vec) (Result, bool) {
	in := f.Inst(v)
	from := in.Type
	if len(args) > 0 {
		from = f.Type(f.Arg(v, 0))
	}
	switch {
	case in.Type.IsScalable() || from.IsScalable():
		return Result{}, false
	case in.Op.Class() == ir.ClassStructure:
		return structural(f, v, from, args)
	case in.Op == ir.OpBitcast || in.Op == ir.OpFreeze || !from.IsVector():
		return Scalar(in, from, args...)
	}
	return laneWise(f, v, from, args)
}

// Scalar evaluates a pure operation on scalars, of which the first has type from. It heeds the Op,
// Type, Flags, Sub and Aux of in, which need not be in any function.
func Scalar(in *ir.Inst, from ir.Type, args ...bitvec.Vec) (Result, bool) {
	switch op := in.Op; {
	case op.Class() == ir.ClassInteger:
		return integer(in, args), true
	case op.UsesFloats():
		return float(in, from, args)
	}
	var value bitvec.Vec
	switch in.Op {
	case ir.OpTrunc, ir.OpZExt, ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast:
		value = args[0].ZExt(in.Type.Bits())
	case ir.OpSExt:
		value = args[0].SExt(in.Type.Bits())
	case ir.OpBitcast, ir.OpFreeze:
		value = args[0]
	case ir.OpJoin:
		value = args[1].Concat(args[0])
	case ir.OpHalf:
		value = args[0].Extract(int(in.Aux)*in.Type.Bits(), in.Type.Bits())
	case ir.OpICmp:
		value = bitvec.FromBool(Compare(in.Pred(), args[0], args[1]))
	case ir.OpSelect:
		value = choose(!args[0].IsZero(), args[1], args[2])
	case ir.OpSelectCmp:
		holds, ok := condition(in.Pred(), from, args[0], args[1])
		return Result{Value: choose(holds, args[2], args[3])}, ok
	case ir.OpPtrAdd:
		value = args[0].Add(args[1])
	default:
		return Result{}, false
	}
	return Result{Value: value}, true
}

// condition evaluates a comparison of integers or floats.
func condition(p ir.Pred, t ir.Type, a, b bitvec.Vec) (holds, ok bool) {
	if !p.IsFloat() {
		return Compare(p, a, b), true
	}
	result, ok := float(&ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: uint8(p)}, t, []bitvec.Vec{a, b})
	return !result.Value.IsZero(), ok
}

func choose(condition bool, then, otherwise bitvec.Vec) bitvec.Vec {
	if condition {
		return then
	}
	return otherwise
}
