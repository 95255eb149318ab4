package legal

import "rivet/internal/ir"

// wideLinear adds, subtracts or masks integers wider than a register, part by part.
func (l *Legalizer) wideLinear(op ir.Op, x, y ir.Value) ir.Value {
	if c, ok := l.f.ConstValue(y); ok && op == ir.OpAdd && c < 0 && c > -1<<11 {
		// A borrow against a small constant is one instruction, and the high part needs no addend.
		op, y = ir.OpSub, l.like(y, int(-c))
	}
	xLow, xHigh := l.halves(x)
	yLow, yHigh := l.halves(y)
	low, high := l.binary(op, xLow, yLow), l.binary(op, xHigh, yHigh)
	switch {
	case op == ir.OpSub:
		high = l.sub(high, l.zext(l.typeOf(high), l.cmp(ir.ULT, xLow, yLow)))
	case op != ir.OpAdd, low == xLow, low == yLow:
	case l.f.IsConst(yLow, 1):
		high = l.add(high, l.zext(l.typeOf(high), l.cmpImm(ir.EQ, low, 0)))
	default:
		high = l.add(high, l.zext(l.typeOf(high), l.cmp(ir.ULT, low, xLow)))
	}
	return l.join(low, high)
}

// wideResize converts between integer types of which at least one is wider than a register.
func (l *Legalizer) wideResize(op ir.Op, to ir.Type, x ir.Value) ir.Value {
	from := l.typeOf(x)
	switch {
	case ir.NextPowerOfTwo(from.Bits()) == ir.NextPowerOfTwo(to.Bits()):
		low, high := l.halves(x)
		_, highType := halfTypes(to)
		return l.join(low, l.resize(op, highType, high))
	case op == ir.OpTrunc:
		low, _ := l.halves(x)
		return l.zext(to, low)
	}
	lowType, highType := halfTypes(to)
	low := l.resize(op, lowType, x)
	if op == ir.OpZExt {
		return l.join(low, l.f.Const(highType, 0))
	}
	return l.join(low, l.sext(highType, l.signs(low)))
}

func (l *Legalizer) wideCompare(p ir.Pred, x, y ir.Value) ir.Value {
	xLow, xHigh := l.halves(x)
	yLow, yHigh := l.halves(y)
	lowType := l.typeOf(xLow)
	switch {
	case l.typeOf(xHigh) == lowType && l.isSignWord(xHigh, xLow) && l.isSignWord(yHigh, yLow):
		return l.cmp(p, xLow, yLow)
	case xHigh == yHigh:
		return l.cmp(p.Unsigned(), xLow, yLow)
	case p.IsEquality() && l.f.IsConst(y, -1):
		return l.cmpImm(p, l.and(xLow, l.sext(lowType, xHigh)), -1)
	case p.IsEquality():
		return l.cmpImm(p, l.or(l.xor(xLow, yLow), l.zext(lowType, l.xor(xHigh, yHigh))), 0)
	}
	byLow := l.cmp(p.Unsigned(), xLow, yLow)
	if holds, ok := l.f.ConstValue(byLow); ok {
		if (holds != 0) != p.Holds(0, 0) {
			p = p.Swapped().Inverse() // the same order, with the other answer for equal parts
		}
		return l.cmp(p, xHigh, yHigh)
	}
	if p.Holds(0, 0) {
		p = p.Swapped().Inverse()
	}
	if p == ir.UGT && l.f.IsConst(yHigh, 0) {
		return l.or(l.cmpImm(ir.NE, xHigh, 0), byLow)
	}
	return l.choose(l.cmp(ir.EQ, xHigh, yHigh), byLow, l.cmp(p, xHigh, yHigh))
}

// narrowSwitch turns a switch on a wide integer into one on a register. Cases that fit keep their
// values, and so their jump tables; other values are given spare numbers.
func (l *Legalizer) narrowSwitch(in ir.Inst, args []ir.Value) {
	x, taken := args[0], map[int64]bool{}
	for _, c := range args[1:] {
		value, _ := l.f.ConstValue(l.zext(l.word, c))
		taken[value] = true
	}
	next := int64(-1)
	spare := func() ir.Value {
		for next++; taken[next]; next++ {
		}
		return l.f.Const(l.word, next)
	}
	fits := func(v ir.Value) ir.Value { return l.cmp(ir.EQ, l.zext(l.typeOf(v), l.zext(l.word, v)), v) }
	otherwise := spare()
	index := l.choose(fits(x), l.zext(l.word, x), otherwise)
	for i := 1; i < len(args); i++ {
		if l.f.IsConst(fits(args[i]), -1) {
			args[i] = l.zext(l.word, args[i])
			continue
		}
		number := spare()
		index = l.choose(l.cmp(ir.EQ, index, number), otherwise, index)
		index, args[i] = l.choose(l.cmp(ir.EQ, x, args[i]), number, index), number
	}
	args[0] = index
	l.b.Emit(in, args...)
}
