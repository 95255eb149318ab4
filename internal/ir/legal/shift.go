package legal

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// wideShift shifts an integer whose width is a power of two above that of a register.
func (l *Legalizer) wideShift(op ir.Op, x, amount ir.Value) ir.Value {
	t := l.typeOf(x)
	half := t.Bits() / 2
	if n, ok := eval.Const(l.f, amount); ok {
		count := n.Amount(t.Bits() - 1)
		if count < half {
			return l.shiftWithin(op, x, l.f.Const(ir.Int(half), int64(count)))
		}
		return l.shiftAcross(op, x, l.f.Const(ir.Int(half), int64(count-half)))
	}
	switch {
	case half == l.word.Bits():
	case op == ir.OpShl:
		return l.funnel(true, x, l.like(x, 0), amount)
	case op == ir.OpLShr:
		return l.funnel(false, l.like(x, 0), x, amount)
	default:
		return l.funnel(false, l.signs(x), x, amount)
	}
	n, _ := l.halves(amount)
	within := func() ir.Value { return l.shiftWithin(op, x, l.lowBits(n, ir.Log2(half))) }
	if l.significantBits(n) <= ir.Log2(half) {
		return within()
	}
	across := func() ir.Value { return l.shiftAcross(op, x, l.lowBits(n, ir.Log2(half))) }
	return l.branch(l.cmpImm(ir.EQ, l.imm(ir.OpAnd, n, half), 0), within, across)
}

// shiftWithin shifts by n, which is less than half the width.
func (l *Legalizer) shiftWithin(op ir.Op, x, n ir.Value) ir.Value {
	low, high := l.halves(x)
	if op == ir.OpShl {
		return l.join(l.binary(op, low, n), l.funnelOp(true, high, low, n))
	}
	return l.join(l.funnelOp(false, high, low, n), l.binary(op, high, n))
}

// shiftAcross shifts by half the width plus n.
func (l *Legalizer) shiftAcross(op ir.Op, x, n ir.Value) ir.Value {
	low, high := l.halves(x)
	switch op {
	case ir.OpShl:
		return l.join(l.like(low, 0), l.binary(op, low, n))
	case ir.OpLShr:
		return l.join(l.binary(op, high, n), l.like(low, 0))
	}
	signs := l.signs(high)
	return l.join(l.binary(op, high, n), signs)
}

func (l *Legalizer) funnelOp(left bool, high, low, n ir.Value) ir.Value {
	op := ir.OpFshr
	if left {
		op = ir.OpFshl
	}
	if l.f.Op(n).IsLiteral() && (l.f.Op(high).IsLiteral() || l.f.Op(low).IsLiteral()) {
		return l.funnel(left, high, low, n)
	}
	return l.emit(ir.Inst{Op: op, Type: l.typeOf(high)}, high, low, n)
}

func (l *Legalizer) rotate(left bool, x, n ir.Value) ir.Value {
	t := l.typeOf(x)
	other := ir.OpRotl
	if left {
		other = ir.OpRotr
	}
	switch {
	case !ir.IsPowerOfTwo(t.Bits()):
	case l.offers(other, t):
		return l.binary(other, x, l.lowBits(l.neg(n), ir.Log2(t.Bits())))
	case l.holds(t) && !l.f.Op(n).IsLiteral():
		up, down := l.lowBits(n, ir.Log2(t.Bits())), l.lowBits(l.neg(n), ir.Log2(t.Bits()))
		if !left {
			up, down = down, up
		}
		return l.or(l.binary(ir.OpShl, x, up), l.binary(ir.OpLShr, x, down))
	}
	return l.funnelByShifts(left, x, x, n)
}

func (l *Legalizer) funnel(left bool, high, low, n ir.Value) ir.Value {
	switch {
	case high != low:
		return l.funnelByShifts(left, high, low, n)
	case left:
		return l.binary(ir.OpRotl, high, n)
	}
	return l.binary(ir.OpRotr, high, n)
}

func (l *Legalizer) funnelByShifts(left bool, high, low, n ir.Value) ir.Value {
	t := l.typeOf(high)
	width := t.Bits()
	if count, ok := eval.Const(l.f, n); ok || width == 1 {
		return l.funnelByCount(left, high, low, int(count.ZExt(width).URem(bitvec.New(width, uint64(width))).Uint64())%width)
	}
	if l.isWide(t) && ir.IsPowerOfTwo(width) {
		return l.wideFunnel(left, high, low, n)
	}
	// The second shift is made in two steps, so that neither is by the whole width.
	var rest ir.Value
	if ir.IsPowerOfTwo(width) {
		n, rest = l.lowBits(n, ir.Log2(width)), l.lowBits(l.not(n), ir.Log2(width))
	} else {
		n = l.imm(ir.OpURem, n, width)
		rest = l.sub(l.like(n, width-1), n)
	}
	if left {
		return l.or(l.binary(ir.OpShl, high, n), l.binary(ir.OpLShr, l.lshr(low, 1), rest))
	}
	return l.or(l.binary(ir.OpLShr, low, n), l.binary(ir.OpShl, l.shl(high, 1), rest))
}

func (l *Legalizer) funnelByCount(left bool, high, low ir.Value, count int) ir.Value {
	width := l.typeOf(high).Bits()
	switch {
	case count == 0 && left:
		return high
	case count == 0:
		return low
	case !left:
		count = width - count
	}
	return l.or(l.shl(high, count), l.lshr(low, width-count))
}

// wideFunnel picks the three halves that the result lies in, and funnels each neighbouring pair.
func (l *Legalizer) wideFunnel(left bool, high, low, amount ir.Value) ir.Value {
	var parts [4]ir.Value
	parts[0], parts[1] = l.halves(low)
	parts[2], parts[3] = l.halves(high)
	n, _ := l.halves(amount)
	upper := ir.NE
	if left {
		upper = ir.EQ
	}
	useUpper := l.cmpImm(upper, l.imm(ir.OpAnd, l.zext(l.word, n), l.typeOf(n).Bits()), 0)
	for i := range 3 {
		parts[i] = l.choose(useUpper, parts[i+1], parts[i])
	}
	return l.join(l.funnelOp(left, parts[1], parts[0], n), l.funnelOp(left, parts[2], parts[1], n))
}
