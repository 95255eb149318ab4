package lower

import (
	"math/big"
	"math/bits"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/formula"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// coerce gives x a type as assignment does: it may extend, and never truncates. An integer register
// also takes a 32-bit result that has wrapped.
func (l *lowerer) coerce(x value, t declare.Type, e *syntax.Expr, register bool) ir.Value {
	switch {
	case x.kind != typed && t.Float():
		return l.floatLiteral(x, t)
	case x.kind == exactFloat:
		panic(e.Start().Errorf("expected a %s, but %s is a float", t, e))
	case x.kind == exact && !declare.Fits(x.n, t.Bits):
		panic(e.Start().Errorf("the constant %s does not fit in %s", x.n, t))
	case x.kind == exact:
		return l.literal(t, x.n)
	case x.among != nil && !t.Float():
		for _, n := range x.among {
			if !declare.Fits(n, t.Bits) {
				panic(e.Start().Errorf("the constant %s does not fit in %s", n, t))
			}
		}
	case x.t != t && (x.t.Float() || t.Float()):
		d := e.Start().Errorf("expected a %s, but %s is a %s", t, e, x.t).Notef("write %s(...) to convert the value", t)
		if x.t.Bits == t.Bits {
			d = d.Notef("bits(...) and float(...) keep the bits as they are")
		}
		panic(d)
	case x.t.Bits > t.Bits:
		panic(e.Start().Errorf("a value of %d bits does not fit in %s", x.t.Bits, t).Notef("to drop the upper bits, write %s(%s)", t, e))
	case x.t.Bits < t.Bits && x.wrapped != nil && (!register || x.t.Bits != 32):
		w, wider := x.wrapped, declare.IntType(t.Bits, x.t.Signed()).String()
		if register {
			wider = l.spell(declare.IntType(t.Bits, x.t.Signed()))
		}
		panic(w.Errorf("the result of %q has already wrapped at %d bits when it is extended to %d", w.Text, x.t.Bits, t.Bits).
			Notef("to keep every bit, convert first: %s(%s)", wider, w.X).
			Notef("if it is meant to wrap, convert the result: %s(%s)", wider, e))
	}
	return l.resize(x, t.Bits)
}

// unify brings two values to the wider type, or to the left at equal width.
func (l *lowerer) unify(x, y value, left, right *syntax.Expr) (ir.Value, ir.Value, declare.Type) {
	if !y.hasType() {
		l.needType(x, left)
	}
	t := x.t
	if !x.hasType() || y.hasType() && y.t.Bits > t.Bits && !t.Float() && !y.t.Float() {
		t = y.t
	}
	return l.coerce(x, t, left, false), l.coerce(y, t, right, false), t
}

// ordered is unify for the operations whose result depends on signedness.
func (l *lowerer) ordered(x, y value, left, right *syntax.Expr, at syntax.Pos, what string) (ir.Value, ir.Value, declare.Type) {
	if x.hasType() && y.hasType() && !x.t.Float() && !y.t.Float() && x.t.Signed() != y.t.Signed() {
		signed, plain, signedText, plainText := x.t, y.t, left, right
		if y.t.Signed() {
			signed, plain, signedText, plainText = y.t, x.t, right, left
		}
		if plain.Bits >= signed.Bits {
			panic(at.Errorf("%q mixes a signed and an unsigned value (%s and %s)", what, x.t, y.t).
				Notef("for a signed one write %s(%s); for an unsigned one, %s(%s)", l.spell(declare.IntType(plain.Bits, true)), plainText, l.spell(plain), signedText))
		}
	}
	return l.unify(x, y, left, right)
}

// spell names a type so that advice holds at both register widths.
func (l *lowerer) spell(t declare.Type) string {
	if t.Bits == l.set.XLEN {
		return string(t.Class) + "x"
	}
	return t.String()
}

func (l *lowerer) unary(e *syntax.Expr) value {
	x := l.operand(e.X)
	switch {
	case e.Text == "+":
		return x
	case e.Text == "!" && x.kind == exact:
		return exactInt(formula.Truth(l.f.IsConst(l.truth(x, e.X), 0)))
	case e.Text == "!":
		return ofType(declare.Unsigned(1), l.not(l.truth(x, e.X)))
	case x.among != nil:
		l.needType(x, e.X)
	case e.Text == "~" && (x.kind == exactFloat || x.t.Float()):
		panic(e.Errorf(`"~" takes an integer, but %s is a float`, e.X))
	case e.Text == "~" && x.kind == exact:
		return value{kind: exact, n: new(big.Int).Not(x.n)}
	case e.Text == "~":
		return ofType(x.t, l.not(x.v))
	case x.kind == exact:
		return value{kind: exact, n: new(big.Int).Neg(x.n)}
	case x.kind == exactFloat:
		return value{kind: exactFloat, float: new(big.Float).Neg(x.float)}
	case x.t.Float():
		return ofType(x.t, l.op(ir.OpFNeg, x.v))
	}
	return value{kind: typed, t: x.t, v: l.op(ir.OpSub, l.f.Const(x.t.IR(), 0), x.v), wrapped: e}
}

func (l *lowerer) binary(e *syntax.Expr, x, y value) value {
	switch {
	case x.kind == exact && y.kind == exact:
		return l.exactBinary(e, x.n, y.n)
	case x.kind == exactFloat || y.kind == exactFloat || x.t.Float() || y.t.Float():
		return l.floatBinary(e, x, y)
	case e.Text == "<<" || e.Text == ">>":
		return l.shift(e, l.needType(x, e.X), y)
	}
	pred, compares := formula.Comparison(e.Text)
	var a, b ir.Value
	var t declare.Type
	if e.Text == "/" || e.Text == "%" || compares && !pred.IsEquality() {
		a, b, t = l.ordered(x, y, e.X, e.Y, e.Pos, e.Text)
	} else {
		a, b, t = l.unify(x, y, e.X, e.Y)
	}
	if compares {
		if !t.Signed() {
			pred = pred.Unsigned()
		}
		return ofType(declare.Unsigned(1), l.cmp(pred, a, b))
	}
	in, result := ir.Inst{Type: t.IR()}, value{kind: typed, t: t}
	switch e.Text {
	case "+":
		in.Op, result.wrapped = ir.OpAdd, e
	case "-":
		in.Op, result.wrapped = ir.OpSub, e
	case "*":
		in.Op, result.wrapped = ir.OpMul, e
	case "&":
		in.Op = ir.OpAnd
	case "|":
		in.Op = ir.OpOr
	case "^":
		in.Op = ir.OpXor
	case "/":
		in.Op, in.Flags = bySign(t, ir.OpSDiv, ir.OpUDiv), ir.Total
	case "%":
		in.Op, in.Flags = bySign(t, ir.OpSRem, ir.OpURem), ir.Total
	}
	// Families leave many of these, and an element's index is recognised by its value.
	if result.v = a; (in.Op != ir.OpAdd || !l.f.IsConst(b, 0)) && (in.Op != ir.OpMul || !l.f.IsConst(b, 1)) {
		result.v = l.emit(in, a, b)
	}
	return result
}

func bySign[T ir.Op | ir.RMW](t declare.Type, signed, plain T) T {
	if t.Signed() {
		return signed
	}
	return plain
}

func (l *lowerer) shift(e *syntax.Expr, x, by value) value {
	in, result := ir.Inst{Op: bySign(x.t, ir.OpAShr, ir.OpLShr), Type: x.t.IR()}, value{kind: typed, t: x.t}
	if e.Text == "<<" {
		in.Op, result.wrapped = ir.OpShl, e
	}
	var amount ir.Value
	switch width := x.t.Bits; {
	case by.kind == exact && by.n.Sign() < 0:
		panic(e.Y.Start().Errorf("the shift amount %s is negative", by.n))
	case by.kind == exact && by.n.Cmp(big.NewInt(int64(width))) < 0:
		amount = l.literal(x.t, by.n)
	case by.kind == exact:
		amount, in.Flags = l.f.Const(in.Type, int64(width)), ir.Total
	case by.t.Bits > width:
		amount, in.Flags = l.zeroResize(l.opImm(ir.OpUMin, by.v, width), width), ir.Total
	default:
		if amount = l.resize(by, width); by.t.Signed() || by.t.Bits >= bits.Len(uint(width)) {
			in.Flags = ir.Total
		}
	}
	result.v = l.emit(in, x.v, amount)
	return result
}

func (l *lowerer) exactBinary(e *syntax.Expr, x, y *big.Int) value {
	if pred, ok := formula.Comparison(e.Text); ok {
		return exactInt(formula.Truth(pred.Holds(int64(x.Cmp(y)), 0)))
	}
	z := new(big.Int)
	switch e.Text {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "&":
		z.And(x, y)
	case "|":
		z.Or(x, y)
	case "^":
		z.Xor(x, y)
	case "/":
		if z.SetInt64(-1); y.Sign() != 0 {
			z.Quo(x, y)
		}
	case "%":
		if z.Set(x); y.Sign() != 0 {
			z.Rem(x, y)
		}
	default:
		if y.Sign() < 0 {
			panic(e.Y.Start().Errorf("the shift amount %s is negative", y))
		}
		amount := uint(declare.MaxConstantBits + 1)
		if y.IsInt64() {
			amount = min(amount, uint(y.Int64()))
		}
		if z.Rsh(x, amount); e.Text == "<<" {
			z.Lsh(x, amount)
		}
	}
	return l.bounded(e, z)
}

// convert lowers T(e): it truncates, extends by the signedness of e, or converts to or from a float.
func (l *lowerer) convert(t declare.Type, e *syntax.Expr) value {
	switch x := l.operand(e); {
	case x.kind == typed && t.Float() != x.t.Float() && max(t.Bits, x.t.Bits) > 64:
		panic(e.Start().Errorf("floats convert to and from integers of at most 64 bits"))
	case t.Float() || x.t.Float():
		return ofType(t, l.convertFloat(x, t))
	case x.kind == exactFloat:
		return ofType(t, l.coerce(x, t, e, false))
	case x.kind == exact:
		return ofType(t, l.literal(t, x.n))
	default:
		return ofType(t, l.resize(x, t.Bits))
	}
}
