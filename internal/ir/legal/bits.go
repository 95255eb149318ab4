package legal

import (
	"fmt"

	"rivet/internal/ir"
)

// expandBits counts or reverses the bits of an integer whose width is a power of two, at least 8.
func (l *Legalizer) expandBits(op ir.Op, x ir.Value) ir.Value {
	t := l.typeOf(x)
	if l.isWide(t) {
		return l.wideBits(op, x)
	}
	switch op {
	case ir.OpBswap:
		return l.swapFields(x, 8, t.Bits())
	case ir.OpBitReverse:
		return l.swapFields(l.unary(ir.OpBswap, x), 1, 8)
	case ir.OpClz:
		for n := 1; n < t.Bits(); n *= 2 {
			x = l.or(x, l.lshr(x, n))
		}
		return l.unary(ir.OpPopcount, l.not(x))
	case ir.OpCtz:
		if t.Bits() >= 32 && l.multiply && l.f.Module != nil && !l.offers(ir.OpPopcount, l.word) {
			return l.trailingZerosByTable(x)
		}
		return l.unary(ir.OpPopcount, l.and(l.not(x), l.imm(ir.OpAdd, x, -1)))
	}
	return l.countOnes(x)
}

// evenFields returns the mask, of the type of x, of every other field of n bits, from the lowest.
func (l *Legalizer) evenFields(x ir.Value, n int) ir.Value {
	return l.like(x, int(^uint64(0)/(1<<n+1)))
}

// swapFields exchanges neighbouring fields of each size from one up to, but without, another.
func (l *Legalizer) swapFields(x ir.Value, from, to int) ir.Value {
	for n := from; n < to; n *= 2 {
		if 2*n == l.typeOf(x).Bits() {
			return l.imm(ir.OpRotl, x, n)
		}
		mask := l.evenFields(x, n)
		x = l.or(l.shl(l.and(x, mask), n), l.and(l.lshr(x, n), mask))
	}
	return x
}

func (l *Legalizer) countOnes(x ir.Value) ir.Value {
	width := l.typeOf(x).Bits()
	x = l.sub(x, l.and(l.lshr(x, 1), l.evenFields(x, 1)))
	x = l.add(l.and(x, l.evenFields(x, 2)), l.and(l.lshr(x, 2), l.evenFields(x, 2)))
	x = l.and(l.add(x, l.lshr(x, 4)), l.evenFields(x, 4))
	return l.lshr(l.repeatByte(x), width-8)
}

// repeatByte multiplies by 0x0101...01.
func (l *Legalizer) repeatByte(x ir.Value) ir.Value {
	if l.multiply {
		return l.imm(ir.OpMul, x, 0x0101010101010101)
	}
	for n := 8; n < l.typeOf(x).Bits(); n *= 2 {
		x = l.add(x, l.shl(x, n))
	}
	return x
}

// trailingZerosByTable multiplies a de Bruijn sequence by the lowest set bit, which leaves a
// different number in the top bits for each position.
func (l *Legalizer) trailingZerosByTable(x ir.Value) ir.Value {
	t := l.typeOf(x)
	width, sequence := t.Bits(), uint64(0x077cb531)
	if width == 64 {
		sequence = 0x0218a392cd3d5dbf
	}
	shift := width - ir.Log2(width)
	positions := make([]byte, width)
	for i := range width {
		positions[ir.ZeroExtend(int64(sequence<<i), width)>>shift] = byte(i)
	}
	table := l.f.Module.Declare(ir.Global{
		Name: fmt.Sprintf("rivet.ctz%d", width), Kind: ir.GlobalVar, Linkage: ir.Private,
		Defined: true, DSOLocal: true, Constant: true, Size: int64(width), Data: positions,
	})
	index := l.lshr(l.imm(ir.OpMul, l.and(x, l.neg(x)), int(sequence)), shift)
	position := l.zext(t, l.load(ir.I8, l.advance(l.f.Address(l.pointer, table.Sym, 0), index), 0))
	return l.or(position, l.shl(l.zext(t, l.cmpImm(ir.EQ, x, 0)), ir.Log2(width)))
}

func (l *Legalizer) wideBits(op ir.Op, x ir.Value) ir.Value {
	t := l.typeOf(x)
	first, second := l.halves(x)
	count := func(half ir.Value) ir.Value { return l.zext(l.word, l.unary(op, half)) }
	switch op {
	case ir.OpBswap, ir.OpBitReverse:
		return l.join(l.unary(op, second), l.unary(op, first))
	case ir.OpPopcount:
		return l.zext(t, l.add(count(first), count(second)))
	case ir.OpClz:
		first, second = second, first
	}
	inFirst := func() ir.Value { return count(first) }
	inSecond := func() ir.Value { return l.imm(ir.OpAdd, count(second), t.Bits()/2) }
	found := l.cmpImm(ir.NE, first, 0)
	if l.offers(op, l.word) || l.f.Op(found).IsLiteral() {
		return l.zext(t, l.choose(found, inFirst(), inSecond()))
	}
	return l.zext(t, l.branch(found, inFirst, inSecond))
}
