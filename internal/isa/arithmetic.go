package isa

import (
	"math/big"
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// fits reports whether a constant fits a width, as a signed or as an unsigned number.
func fits(n *big.Int, width int) bool {
	if n.Sign() >= 0 {
		return n.BitLen() <= width
	}
	return new(big.Int).Not(n).BitLen() < width
}

// coerce gives x a type as assignment does: it may extend, and never truncates. An integer register
// also takes a 32-bit result that has wrapped.
func (l *lowerer) coerce(x value, t typ, e *syntax.Expr, register bool) ir.Value {
	switch {
	case x.kind != typed && t.float():
		return l.floatLiteral(x, t)
	case x.kind == exactFloat:
		panic(e.Start().Errorf("expected a %s, but %s is a float", t, e))
	case x.kind == exact && !fits(x.n, t.bits):
		panic(e.Start().Errorf("the constant %s does not fit in %s", x.n, t))
	case x.kind == exact:
		return l.literal(t, x.n)
	case x.among != nil && !t.float():
		for _, n := range x.among {
			if !fits(n, t.bits) {
				panic(e.Start().Errorf("the constant %s does not fit in %s", n, t))
			}
		}
	case x.t != t && (x.t.float() || t.float()):
		d := e.Start().Errorf("expected a %s, but %s is a %s", t, e, x.t).Notef("write %s(...) to convert the value", t)
		if x.t.bits == t.bits {
			d = d.Notef("bits(...) and float(...) keep the bits as they are")
		}
		panic(d)
	case x.t.bits > t.bits:
		panic(e.Start().Errorf("a value of %d bits does not fit in %s", x.t.bits, t).Notef("to drop the upper bits, write %s(%s)", t, e))
	case x.t.bits < t.bits && x.wrapped != nil && (!register || x.t.bits != 32):
		w, wider := x.wrapped, intType(t.bits, x.t.signed()).String()
		if register {
			wider = l.spell(intType(t.bits, x.t.signed()))
		}
		panic(w.Errorf("the result of %q has already wrapped at %d bits when it is extended to %d", w.Text, x.t.bits, t.bits).
			Notef("to keep every bit, convert first: %s(%s)", wider, w.X).
			Notef("if it is meant to wrap, convert the result: %s(%s)", wider, e))
	}
	return l.resize(x, t.bits)
}

// unify brings two values to the wider type, or to the left at equal width.
func (l *lowerer) unify(x, y value, left, right *syntax.Expr) (ir.Value, ir.Value, typ) {
	if !y.hasType() {
		l.needType(x, left)
	}
	t := x.t
	if !x.hasType() || y.hasType() && y.t.bits > t.bits && !t.float() && !y.t.float() {
		t = y.t
	}
	return l.coerce(x, t, left, false), l.coerce(y, t, right, false), t
}

// ordered is unify for the operations whose result depends on signedness.
func (l *lowerer) ordered(x, y value, left, right *syntax.Expr, at syntax.Pos, what string) (ir.Value, ir.Value, typ) {
	if x.hasType() && y.hasType() && !x.t.float() && !y.t.float() && x.t.signed() != y.t.signed() {
		signed, plain, signedText, plainText := x.t, y.t, left, right
		if y.t.signed() {
			signed, plain, signedText, plainText = y.t, x.t, right, left
		}
		if plain.bits >= signed.bits {
			panic(at.Errorf("%q mixes a signed and an unsigned value (%s and %s)", what, x.t, y.t).
				Notef("for a signed one write %s(%s); for an unsigned one, %s(%s)", l.spell(intType(plain.bits, true)), plainText, l.spell(plain), signedText))
		}
	}
	return l.unify(x, y, left, right)
}

// spell names a type so that advice holds at both register widths.
func (l *lowerer) spell(t typ) string {
	if t.bits == l.set.XLEN {
		return string(t.class) + "x"
	}
	return t.String()
}

func (l *lowerer) unary(e *syntax.Expr) value {
	x := l.operand(e.X)
	switch {
	case e.Text == "+":
		return x
	case e.Text == "!" && x.kind == exact:
		return exactInt(truth(l.f.IsConst(l.truth(x, e.X), 0)))
	case e.Text == "!":
		return ofType(unsigned(1), l.not(l.truth(x, e.X)))
	case x.among != nil:
		l.needType(x, e.X)
	case e.Text == "~" && (x.kind == exactFloat || x.t.float()):
		panic(e.Errorf(`"~" takes an integer, but %s is a float`, e.X))
	case e.Text == "~" && x.kind == exact:
		return value{kind: exact, n: new(big.Int).Not(x.n)}
	case e.Text == "~":
		return ofType(x.t, l.not(x.v))
	case x.kind == exact:
		return value{kind: exact, n: new(big.Int).Neg(x.n)}
	case x.kind == exactFloat:
		return value{kind: exactFloat, float: new(big.Float).Neg(x.float)}
	case x.t.float():
		return ofType(x.t, l.op(ir.OpFNeg, x.v))
	}
	return value{kind: typed, t: x.t, v: l.op(ir.OpSub, l.f.Const(x.t.ir(), 0), x.v), wrapped: e}
}

// comparison returns the signed predicate of a comparison operator.
func comparison(op string) (ir.Pred, bool) {
	for i, name := range [...]string{"==", "!=", "<", ">=", ">", "<="} {
		if name == op {
			return ir.EQ + ir.Pred(i), true
		}
	}
	return 0, false
}

func (l *lowerer) binary(e *syntax.Expr, x, y value) value {
	switch {
	case x.kind == exact && y.kind == exact:
		return l.exactBinary(e, x.n, y.n)
	case x.kind == exactFloat || y.kind == exactFloat || x.t.float() || y.t.float():
		return l.floatBinary(e, x, y)
	case e.Text == "<<" || e.Text == ">>":
		return l.shift(e, l.needType(x, e.X), y)
	}
	pred, compares := comparison(e.Text)
	var a, b ir.Value
	var t typ
	if e.Text == "/" || e.Text == "%" || compares && !pred.IsEquality() {
		a, b, t = l.ordered(x, y, e.X, e.Y, e.Pos, e.Text)
	} else {
		a, b, t = l.unify(x, y, e.X, e.Y)
	}
	if compares {
		if !t.signed() {
			pred = pred.Unsigned()
		}
		return ofType(unsigned(1), l.cmp(pred, a, b))
	}
	in, result := ir.Inst{Type: t.ir()}, value{kind: typed, t: t}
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

func bySign[T ir.Op | ir.RMW](t typ, signed, plain T) T {
	if t.signed() {
		return signed
	}
	return plain
}

func (l *lowerer) shift(e *syntax.Expr, x, by value) value {
	in, result := ir.Inst{Op: bySign(x.t, ir.OpAShr, ir.OpLShr), Type: x.t.ir()}, value{kind: typed, t: x.t}
	if e.Text == "<<" {
		in.Op, result.wrapped = ir.OpShl, e
	}
	var amount ir.Value
	switch width := x.t.bits; {
	case by.kind == exact && by.n.Sign() < 0:
		panic(e.Y.Start().Errorf("the shift amount %s is negative", by.n))
	case by.kind == exact && by.n.Cmp(big.NewInt(int64(width))) < 0:
		amount = l.literal(x.t, by.n)
	case by.kind == exact:
		amount, in.Flags = l.f.Const(in.Type, int64(width)), ir.Total
	case by.t.bits > width:
		amount, in.Flags = l.zeroResize(l.opImm(ir.OpUMin, by.v, width), width), ir.Total
	default:
		if amount = l.resize(by, width); by.t.signed() || by.t.bits >= bits.Len(uint(width)) {
			in.Flags = ir.Total
		}
	}
	result.v = l.emit(in, x.v, amount)
	return result
}

func (l *lowerer) exactBinary(e *syntax.Expr, x, y *big.Int) value {
	if pred, ok := comparison(e.Text); ok {
		return exactInt(truth(pred.Holds(int64(x.Cmp(y)), 0)))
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
		amount := uint(maxConstantBits + 1)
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
func (l *lowerer) convert(t typ, e *syntax.Expr) value {
	switch x := l.operand(e); {
	case x.kind == typed && t.float() != x.t.float() && max(t.bits, x.t.bits) > 64:
		panic(e.Start().Errorf("floats convert to and from integers of at most 64 bits"))
	case t.float() || x.t.float():
		return ofType(t, l.convertFloat(x, t))
	case x.kind == exactFloat:
		return ofType(t, l.coerce(x, t, e, false))
	case x.kind == exact:
		return ofType(t, l.literal(t, x.n))
	default:
		return ofType(t, l.resize(x, t.bits))
	}
}
