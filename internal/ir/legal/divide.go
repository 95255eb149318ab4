package legal

import (
	"math/big"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

func isSignedDivision(op ir.Op) bool { return op == ir.OpSDiv || op == ir.OpSRem }

// avoidsDivision reports whether a division by y is better made of shifts or a multiplication.
func (l *Legalizer) avoidsDivision(op ir.Op, y ir.Value) bool {
	if !l.f.Op(y).IsLiteral() {
		return false
	}
	d, _ := eval.Const(l.f, y)
	if isSignedDivision(op) {
		d = d.Abs()
	}
	if d.OnesCount() <= 1 {
		return !d.IsZero()
	}
	return l.multiply && !l.target.Size && d.Width() <= 2*l.word.Bits() && !l.dividesQuickly(op, l.typeOf(y))
}

// dividesQuickly reports whether the core's divider beats the product with a reciprocal, as it does where the
// multiplier is serial too.
func (l *Legalizer) dividesQuickly(op ir.Op, t ir.Type) bool {
	if l.target.Cost == nil || !l.holds(t) {
		return false
	}
	product := l.costOf(ir.OpMul, l.word)
	if 2*t.Bits() > l.word.Bits() {
		product = min(l.costOf(ir.OpMulHiU, l.word), 4*product+8*Instruction)
	}
	reciprocal := product + Instruction
	if op.IsRemainder() {
		reciprocal += 2 * Instruction
	}
	return l.costOf(op, t) < reciprocal
}

var divisionRoutines = map[ir.Op]string{ir.OpSDiv: "div", ir.OpUDiv: "udiv", ir.OpSRem: "mod", ir.OpURem: "umod"}

func (l *Legalizer) divide(op ir.Op, exact bool, x, y ir.Value) ir.Value {
	t, signed := l.typeOf(x), isSignedDivision(op)
	remainder := op.IsRemainder()
	half, length := t.Bits()/2, max(l.significantBits(x), l.significantBits(y))
	switch {
	case signed && length < t.Bits():
		return l.binary(ir.Division(false, remainder), x, y)
	case l.isWide(t) && length <= half:
		return l.zext(t, l.binary(op, l.zext(ir.Int(half), x), l.zext(ir.Int(half), y)))
	case l.avoidsDivision(op, y):
		d, _ := eval.Const(l.f, y)
		if op == ir.OpURem && d.OnesCount() == 1 {
			return l.lowBits(x, d.TrailingZeros())
		}
		quotient := l.quotientByConstant(signed, exact, x, d)
		if remainder {
			return l.sub(x, l.mul(quotient, y))
		}
		return quotient
	case remainder && l.holds(t) && l.multiply && l.offers(ir.Division(signed, false), l.word):
		return l.sub(x, l.mul(l.binary(ir.Division(signed, false), x, y), y))
	case half <= l.word.Bits():
		return l.integerLibcall(divisionRoutines[op], signed, x, y)
	case !signed:
		return l.longDivision(remainder, x, y)
	}
	sign := l.signs(x)
	if !remainder {
		sign = l.signs(l.xor(x, y))
	}
	return l.negateIf(sign, l.longDivision(remainder, l.unary(ir.OpAbs, x), l.unary(ir.OpAbs, y)))
}

// longDivision divides unsigned integers that are too wide for the library, a bit at a time.
func (l *Legalizer) longDivision(wantRemainder bool, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	const quotient, remainder, steps = 0, 1, 2
	v := []ir.Value{x, l.like(x, 0), l.f.Const(l.word, int64(t.Bits()))}
	l.loop(v, func() ir.Value {
		// The dividend leaves at the top of the quotient as the quotient's bits enter at the bottom.
		partial := l.funnelByCount(true, v[remainder], v[quotient], 1)
		fits := l.cmp(ir.UGE, partial, y)
		v[remainder] = l.sub(partial, l.and(y, l.sext(t, fits)))
		v[quotient] = l.or(l.shl(v[quotient], 1), l.zext(t, fits))
		v[steps] = l.imm(ir.OpAdd, v[steps], -1)
		return l.cmpImm(ir.NE, v[steps], 0)
	})
	if wantRemainder {
		return v[remainder]
	}
	return v[quotient]
}

func (l *Legalizer) quotientByConstant(signed, exact bool, x ir.Value, d bitvec.Vec) ir.Value {
	if signed && d.IsNegative() {
		return l.neg(l.quotientByMagnitude(signed, exact, x, d.Neg()))
	}
	return l.quotientByMagnitude(signed, exact, x, d)
}

func (l *Legalizer) quotientByMagnitude(signed, exact bool, x ir.Value, d bitvec.Vec) ir.Value {
	width, twos := d.Width(), d.TrailingZeros()
	shift := ir.OpLShr
	if signed {
		shift = ir.OpAShr
	}
	switch {
	case d.BitLen() == 1:
		return x
	case exact:
		return l.mul(l.imm(shift, x, twos), l.literal(inverse(d.LShr(twos))))
	case d.OnesCount() > 1 && signed:
		m, s := reciprocal(d, width-1)
		return l.add(l.scale(true, x, m, s), l.lshr(x, width-1))
	case d.OnesCount() > 1:
		return l.unsignedQuotient(x, d)
	case signed && twos == 1:
		x = l.add(x, l.lshr(x, width-1))
	case signed:
		x = l.add(x, l.lshr(l.signs(x), width-twos))
	}
	return l.imm(shift, x, twos)
}

func (l *Legalizer) unsignedQuotient(x ir.Value, d bitvec.Vec) ir.Value {
	width, length, twos := d.Width(), l.significantBits(x), d.TrailingZeros()
	if d.IsNegative() {
		return l.zext(l.typeOf(x), l.cmp(ir.UGE, x, l.literal(d)))
	}
	m, s := reciprocal(d, length)
	switch {
	case m.BitLen() <= width || 2*width < l.word.Bits():
		return l.scale(false, x, m, s)
	case twos > 0:
		m, s = reciprocal(d.LShr(twos), length-twos)
		return l.scale(false, l.lshr(x, twos), m, s)
	}
	// The multiplier has one bit too many, so x is added for that bit, halved to avoid overflow.
	high := l.scale(false, x, m.SetBit(m, width, 0), 0)
	return l.lshr(l.add(l.lshr(l.sub(x, high), 1), high), s-1)
}

// scale returns x * m / 2^(width+s), rounded down, for an unsigned m.
func (l *Legalizer) scale(signed bool, x ir.Value, m *big.Int, s int) ir.Value {
	t := l.typeOf(x)
	width, shift := t.Bits(), ir.OpLShr
	if signed {
		shift = ir.OpAShr
	}
	if 2*width <= l.word.Bits() {
		product := l.mul(l.resize(extension(signed), l.word, x), l.literal(bitvec.FromBig(l.word.Bits(), m)))
		return l.zext(t, l.imm(shift, product, width+s))
	}
	factor := l.literal(bitvec.FromBig(width, m))
	switch {
	case !signed:
		return l.lshr(l.binary(ir.OpMulHiU, x, factor), s)
	case m.BitLen() == width:
		return l.ashr(l.add(l.binary(ir.OpMulHiS, x, factor), x), s)
	}
	return l.ashr(l.binary(ir.OpMulHiS, x, factor), s)
}

// reciprocal returns the least s, and its m, such that x * m / 2^(width+s) rounds down to x / d for
// every x of up to length bits (Granlund and Montgomery, theorems 4.2 and 5.1).
func reciprocal(d bitvec.Vec, length int) (m *big.Int, s int) {
	one, divisor := big.NewInt(1), d.Big()
	m, excess, power := new(big.Int), new(big.Int), new(big.Int)
	for ; ; s++ {
		m.QuoRem(power.Lsh(one, uint(d.Width()+s)), divisor, excess)
		if excess.Sub(divisor, excess).Cmp(power.Rsh(power, uint(length))) <= 0 {
			return m.Add(m, one), s
		}
	}
}

// inverse returns the number whose product with an odd d wraps to 1, by Newton's method.
func inverse(d bitvec.Vec) bitvec.Vec {
	x, two := d, bitvec.New(d.Width(), 2)
	for correct := 3; correct < d.Width(); correct *= 2 {
		x = x.Mul(two.Sub(d.Mul(x)))
	}
	return x
}
