package analysis

import (
	"math/bits"

	"rivet/internal/ir"
)

// Linear is a constant Plus a few multiples of values that a loop does not change, modulo the width
// of its type. The terms are sorted, so that equal sums compare equal.
type Linear struct {
	terms    [maxTerms]multiple
	Constant int64
}

const maxTerms = 4

// multiple is factor * value, or factor * value * other. An unused one is zero.
type multiple struct {
	value, other ir.Value
	factor       int64
}

// AsLinear returns an integer or a pointer as a sum. It takes off constants, so that neighbouring addresses are seen
// to be such.
func AsLinear(f *ir.Func, v ir.Value) (sum Linear) {
	for n := 0; n < maxTerms && IsSum(f.Inst(v)) && f.Op(f.Arg(v, 1)) == ir.OpConst; n++ {
		v, sum.Constant = f.Arg(v, 0), sum.Constant+f.Inst(f.Arg(v, 1)).Aux
	}
	switch in := *f.Inst(v); in.Op {
	case ir.OpConst:
		sum.Constant += in.Aux
		return sum
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		v, sum.Constant = f.Address(in.Type, sym, 0), sum.Constant+offset
	}
	sum.terms[0] = multiple{value: v, factor: 1}
	return sum
}

// HiddenDistance is Distance that takes the terms apart, as far as they are sums and multiples themselves. That shows the
// rows i-1 and i+1 of an array to lie at a fixed distance.
func (a *Linear) HiddenDistance(f *ir.Func, b *Linear) (int64, bool) {
	const deepest = 6
	difference, ok := a.Plus(b, -1)
	sum := Linear{Constant: difference.Constant}
	for _, term := range difference.terms {
		switch {
		case term.factor == 0 || !ok:
		case term.other != ir.None:
			sum, ok = sum.Plus(&Linear{terms: [maxTerms]multiple{term}}, 1)
		default:
			ok = sum.addExpanded(f, term.value, term.factor, deepest)
		}
	}
	return sum.Constant, ok && sum.IsConstant()
}

func (a *Linear) addExpanded(f *ir.Func, v ir.Value, factor int64, depth int) (ok bool) {
	if in := f.Inst(v); depth > 0 && in.NumArgs() == 2 {
		x, y := f.Arg(v, 0), f.Arg(v, 1)
		by, isConst := f.ConstValue(y)
		switch {
		case IsSum(in):
			return a.addExpanded(f, x, factor, depth-1) && a.addExpanded(f, y, factor, depth-1)
		case in.Op == ir.OpMul && isConst:
			return a.addExpanded(f, x, factor*by, depth-1)
		case in.Op == ir.OpShl && isConst && by >= 0 && by < int64(in.Type.Bits()):
			return a.addExpanded(f, x, factor<<by, depth-1)
		}
	}
	term := AsLinear(f, v)
	*a, ok = a.Plus(&term, factor)
	return ok
}

// Multiple returns factor * v.
func Multiple(v ir.Value, factor int64) (product Linear) {
	if factor != 0 {
		product.terms[0] = multiple{value: v, factor: factor}
	}
	return product
}

// Distance returns a - b, if that is a constant.
func (a *Linear) Distance(b *Linear) (int64, bool) {
	return a.Constant - b.Constant, a.terms == b.terms
}

func (m multiple) before(n multiple) bool {
	return m.value < n.value || m.value == n.value && m.other < n.other
}

// IsConstant reports whether the sum has no terms beside its constant.
func (a *Linear) IsConstant() bool { return a.terms[0].factor == 0 }

// Plus returns a + factor * b, if that has few enough terms.
func (a *Linear) Plus(b *Linear, factor int64) (sum Linear, ok bool) {
	sum.Constant = a.Constant + factor*b.Constant
	for i, j, n := 0, 0, 0; ; {
		var x, y multiple
		if i < maxTerms {
			x = a.terms[i]
		}
		if j < maxTerms {
			y = b.terms[j]
		}
		switch {
		case x.factor == 0 && y.factor == 0:
			return sum, true
		case y.factor == 0 || x.factor != 0 && x.before(y):
			i++
		case x.factor == 0 || y.before(x):
			x, j = multiple{y.value, y.other, factor * y.factor}, j+1
		default:
			x.factor, i, j = x.factor+factor*y.factor, i+1, j+1
		}
		if x.factor == 0 {
			continue
		}
		if n == maxTerms {
			return sum, false
		}
		sum.terms[n], n = x, n+1
	}
}

// times returns a * v, if no term then has three values.
func (a *Linear) times(v ir.Value) (product Linear, ok bool) {
	product = Multiple(v, a.Constant)
	for _, term := range a.terms {
		if term.other != ir.None {
			return product, false
		}
		single := Linear{terms: [maxTerms]multiple{{min(term.value, v), max(term.value, v), term.factor}}}
		if product, ok = product.Plus(&single, 1); !ok {
			return product, false
		}
	}
	return product, true
}

// Emit computes the sum as an integer of type t.
func (a *Linear) Emit(b *ir.Builder, t ir.Type) ir.Value {
	sum, constant := ir.None, a.Constant
	// Terms that are added come first, so that there is something to subtract the others from.
	for _, negative := range [...]bool{false, true} {
		for _, term := range a.terms {
			factor := ir.SignExtend(term.factor, t.Bits())
			if factor == 0 || factor < 0 != negative {
				continue
			}
			x := b.Convert(ir.OpPtrToInt, t, term.value)
			if term.other != ir.None {
				x = b.Binary(ir.OpMul, x, term.other)
			}
			switch {
			case negative && sum == ir.None:
				sum, constant = b.Binary(ir.OpSub, b.F.Const(t, constant), scale(b, x, -factor)), 0
			case negative:
				sum = b.Binary(ir.OpSub, sum, scale(b, x, -factor))
			case sum == ir.None:
				sum = scale(b, x, factor)
			default:
				sum = b.Binary(ir.OpAdd, sum, scale(b, x, factor))
			}
		}
	}
	switch {
	case sum == ir.None:
		return b.F.Const(t, constant)
	case constant != 0:
		return b.BinaryImm(ir.OpAdd, sum, constant)
	}
	return sum
}

// scale multiplies by a constant. It may run after legalisation, so it shifts and adds, which every
// machine can, and only outside loops, where a few more instructions do not matter.
func scale(b *ir.Builder, x ir.Value, factor int64) ir.Value {
	product := ir.None
	for rest := ir.ZeroExtend(factor, b.F.Type(x).Bits()); rest != 0; rest &= rest - 1 {
		term := x
		if shift := bits.TrailingZeros64(rest); shift > 0 {
			term = b.BinaryImm(ir.OpShl, x, int64(shift))
		}
		if product != ir.None {
			term = b.Binary(ir.OpAdd, product, term)
		}
		product = term
	}
	return product
}

// Work estimates the instructions that Emit makes.
func (a *Linear) Work() int {
	count := -1
	if a.Constant != 0 || a.IsConstant() {
		count++
	}
	for _, term := range a.terms {
		if size := Magnitude(term.factor); size != 0 {
			count += 2*bits.OnesCount64(size) - int(size&1)
		}
		if term.other != ir.None {
			count++
		}
	}
	return count
}
