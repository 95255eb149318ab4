package lower

import (
	"math"
	"math/big"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/model"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa/syntax"
)

// floatLiteral returns the float nearest to a constant.
func (l *lowerer) floatLiteral(x value, t declare.Type) ir.Value {
	if x.kind == exact {
		x.float = new(big.Float).SetInt(x.n)
	}
	nearest, accuracy := x.float.Float64()
	wide := math.Float64bits(nearest)
	if t.Bits == 64 {
		return eval.Literal(l.f, t.IR(), bitvec.New(64, wide))
	}
	// Round to odd first: to round to nearest twice could make a tie of what was none.
	if accuracy != big.Exact && wide&1 == 0 {
		wide = math.Float64bits(math.Nextafter(nearest, math.Inf(-int(accuracy))))
	}
	narrow, _ := eval.Scalar(&ir.Inst{Op: ir.OpFPTrunc, Type: t.IR()}, ir.F64, bitvec.New(64, wide)) // f16 and f32 are always evaluated
	return eval.Literal(l.f, t.IR(), narrow.Value)
}

// roundingMode returns the mode of the `rounding` line, else of the `rm` operand, else that of frm.
func (l *lowerer) roundingMode() ir.Value {
	mode := int(ir.RoundDynamic)
	switch {
	case l.in == nil:
	case l.in.Decl.Rounding != nil:
		e, frame := l.in.Decl.Rounding, l.frame
		l.frame = nil // the line sees a family's parameters, and no variable
		l.pushFrame(nil)
		mode = l.position(e, "a rounding mode", int(ir.RoundToOdd))
		if l.frame = frame; mode == 5 || mode == 6 {
			panic(e.Errorf("the rounding modes are rne, rtz, rdn, rup, rmm, rod and dyn"))
		}
	case l.in.Role(model.RoundingRole) >= 0:
		return l.resize(l.operandValue(l.in.Role(model.RoundingRole), declare.Unsigned(3)), 8)
	}
	return l.f.Const(ir.I8, int64(mode))
}

// strict adds a float operation that accrues exception flags.
func (l *lowerer) strict(in ir.Inst, args ...ir.Value) ir.Value {
	if in.Flags |= ir.Strict; in.Op.Rounds() {
		args = append(args, l.roundingMode())
	}
	return l.effect(in, args...)
}

func (l *lowerer) floatBinary(e *syntax.Expr, x, y value) value {
	a, b, t := l.unify(x, y, e.X, e.Y)
	if pred, ok := formula.Comparison(e.Text); ok {
		in := ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: uint8([...]ir.Pred{ir.FOEQ, ir.FUNE, ir.FOLT, ir.FOGE, ir.FOGT, ir.FOLE}[pred-ir.EQ])}
		if !pred.IsEquality() {
			in.Flags = ir.Signaling
		}
		return ofType(declare.Unsigned(1), l.strict(in, a, b))
	}
	in := ir.Inst{Type: t.IR()}
	switch e.Text {
	case "+":
		in.Op = ir.OpFAdd
	case "-":
		in.Op = ir.OpFSub
	case "*":
		in.Op = ir.OpFMul
	case "/":
		in.Op = ir.OpFDiv
	default:
		panic(e.Errorf("%q takes integers, not floats", e.Text).Notef("bits(...) gives a float's bits"))
	}
	return ofType(t, l.strict(in, a, b))
}

// convertFloat lowers a conversion from or to a float. One to an integer saturates.
func (l *lowerer) convertFloat(x value, t declare.Type) ir.Value {
	in := ir.Inst{Type: t.IR()}
	switch {
	case x.kind != typed:
		return l.floatLiteral(x, t)
	case x.t == t:
		return x.v
	case !t.Float():
		in.Op = bySign(t, ir.OpFPToSI, ir.OpFPToUI)
	case !x.t.Float():
		in.Op = bySign(x.t, ir.OpSIToFP, ir.OpUIToFP)
	case x.t.Bits < t.Bits:
		in.Op = ir.OpFPExt
	default:
		in.Op = ir.OpFPTrunc
	}
	return l.strict(in, x.v)
}

// floatArguments lowers arguments that share the float type of the first that has a type.
func (l *lowerer) floatArguments(call *syntax.Expr) ([]ir.Value, declare.Type) {
	var t declare.Type
	args := make([]value, len(call.Args))
	for i, arg := range call.Args {
		if args[i] = l.operand(arg); t.Bits == 0 {
			t = args[i].t
		}
	}
	if !t.Float() {
		panic(call.Errorf("%s takes floats", call.X).Notef("convert first, as in f32(%s)", call.Args[0]))
	}
	values := make([]ir.Value, len(args))
	for i, x := range args {
		values[i] = l.coerce(x, t, call.Args[i], false)
	}
	return values, t
}
