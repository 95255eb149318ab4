package legal

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// This file works on floats as integers, for what libgcc does not offer everywhere: 16-bit floats,
// and integers wider than two registers. It rounds to nearest even and raises no exceptions.

// format is the layout of a float: the widths of the whole and of its fraction.
type format struct{ width, fraction int }

func formatOf(t ir.Type) format {
	switch t {
	case ir.BF16:
		return format{16, 7}
	case ir.F16:
		return format{16, 10}
	case ir.F32:
		return format{32, 23}
	case ir.F64:
		return format{64, 52}
	}
	return format{128, 112}
}

func (m format) maxExponent() int { return 1<<(m.width-1-m.fraction) - 1 }
func (m format) bias() int        { return m.maxExponent() / 2 }

// withExponent returns the bits of the positive number with a biased exponent and no fraction.
func (m format) withExponent(e int) bitvec.Vec { return bitvec.New(m.width, uint64(e)).Shl(m.fraction) }
func (m format) infinity() bitvec.Vec          { return m.withExponent(m.maxExponent()) }
func (m format) quietNaN() bitvec.Vec          { return m.infinity().Or(m.withExponent(1).LShr(1)) }

// powerOfTwo returns the constant 2^n of type t, or infinity.
func (l *Legalizer) powerOfTwo(t ir.Type, n int) ir.Value {
	m := formatOf(t)
	return l.fromBits(t, l.literal(m.withExponent(min(m.bias()+n, m.maxExponent()))))
}

// classify tests for the classes in the mask of llvm.is.fpclass.
func (l *Legalizer) classify(x ir.Value, mask int64) ir.Value {
	m, bits := formatOf(l.typeOf(x)), l.bitsOf(x)
	magnitude, one := l.lowBits(bits, m.width-1), bitvec.New(m.width, 1)
	// Each class is a range of magnitudes, from its start to that of the next.
	classes := [...]struct {
		start              bitvec.Vec
		positive, negative int
	}{
		{bitvec.Zero(m.width), 6, 5}, {one, 7, 4}, {m.withExponent(1), 8, 3}, {m.infinity(), 9, 2},
		{m.infinity().Add(one), 0, 0}, {m.quietNaN(), 1, 1}, {start: bitvec.MinSigned(m.width)},
	}
	signs := func(i int) int64 { return mask>>classes[i].positive&1 | mask>>classes[i].negative&1<<1 }
	result := l.f.Bool(false)
	for first, end := 0, 1; first < len(classes)-1; first, end = end, end+1 {
		for end < len(classes)-1 && signs(end) == signs(first) {
			end++
		}
		start, tested := classes[first].start, magnitude
		size := classes[end].start.Sub(start)
		switch signs(first) {
		case 0:
			continue
		case 1:
			tested = bits
		case 2:
			tested, start = bits, start.Or(bitvec.MinSigned(m.width))
		}
		if size.Equal(one) {
			result = l.or(result, l.cmp(ir.EQ, tested, l.literal(start)))
		} else {
			result = l.or(result, l.cmp(ir.ULT, l.sub(tested, l.literal(start)), l.literal(size)))
		}
	}
	return result
}

// unpack returns the sign of a float, its biased exponent as a word, and its significand.
func (l *Legalizer) unpack(x ir.Value) (negative, exponent, significand ir.Value) {
	m, bits := formatOf(l.typeOf(x)), l.bitsOf(x)
	exponent = l.imm(ir.OpAnd, l.zext(l.word, l.lshr(bits, m.fraction)), m.maxExponent())
	normal := l.cmpImm(ir.NE, exponent, 0)
	significand = l.or(l.lowBits(bits, m.fraction), l.shl(l.zext(l.typeOf(bits), normal), m.fraction))
	return l.cmpImm(ir.SLT, bits, 0), l.or(exponent, l.zext(l.word, l.not(normal))), significand
}

// pack returns the bits of the magnitude significand / 2^point * 2^exponent, where the exponent is
// biased for m. The significand is below 2^(point+1), and has two clear bits above that.
func (l *Legalizer) pack(m format, exponent, significand ir.Value, point int) ir.Value {
	t, bits := l.typeOf(significand), ir.Int(m.width)
	field := l.imm(ir.OpSMax, l.imm(ir.OpAdd, exponent, -1), 0)
	dropped := l.imm(ir.OpAdd, l.sub(field, exponent), point-m.fraction+1)
	shift := l.zext(t, l.imm(ir.OpUMin, dropped, t.Bits()-1))
	odd := l.imm(ir.OpAnd, l.binary(ir.OpLShr, significand, shift), 1)
	belowHalf := l.imm(ir.OpAdd, l.lshr(l.binary(ir.OpShl, l.like(shift, 1), shift), 1), -1)
	rounded := l.binary(ir.OpLShr, l.add(l.add(significand, odd), belowHalf), shift)
	// The leading bit of a normal number, and any carry from rounding, add to the exponent.
	finite := l.add(l.shl(l.zext(bits, field), m.fraction), l.zext(bits, rounded))
	return l.choose(l.cmpImm(ir.SGE, exponent, m.maxExponent()), l.literal(m.infinity()), finite)
}

func (l *Legalizer) withSign(t ir.Type, negative, magnitude ir.Value) ir.Value {
	return l.fromBits(t, l.or(magnitude, l.shl(l.zext(t.AsInt(), negative), t.Bits()-1)))
}

func (l *Legalizer) narrowFloat(to ir.Type, x ir.Value) ir.Value {
	from, m := formatOf(l.typeOf(x)), formatOf(to)
	negative, exponent, significand := l.unpack(x)
	magnitude := l.pack(m, l.imm(ir.OpAdd, exponent, m.bias()-from.bias()), significand, from.fraction)
	isNaN := l.cmp(ir.UGT, l.lowBits(l.bitsOf(x), from.width-1), l.literal(from.infinity()))
	return l.withSign(to, negative, l.choose(isNaN, l.literal(m.quietNaN()), magnitude))
}

func (l *Legalizer) widenHalf(x ir.Value) ir.Value {
	half, single := formatOf(ir.F16), formatOf(ir.F32)
	bits := l.bitsOf(x)
	magnitude := l.lowBits(l.zext(ir.I32, bits), 15)
	exponent := l.lshr(magnitude, half.fraction)
	wide := l.branch(l.cmpImm(ir.NE, exponent, 0), func() ir.Value {
		rebias := l.choose(l.cmpImm(ir.EQ, exponent, half.maxExponent()),
			l.literal(single.withExponent(single.maxExponent()-half.maxExponent())),
			l.literal(single.withExponent(single.bias()-half.bias())))
		return l.add(l.shl(magnitude, single.fraction-half.fraction), rebias)
	}, func() ir.Value {
		unit := l.powerOfTwo(ir.F32, 1-half.bias()-half.fraction)
		return l.bitsOf(l.binary(ir.OpFMul, l.convert(ir.OpSIToFP, ir.F32, magnitude), unit))
	})
	return l.withSign(ir.F32, l.cmpImm(ir.SLT, bits, 0), wide)
}

func (l *Legalizer) integerToFloatBits(signed bool, to ir.Type, x ir.Value) ir.Value {
	m, negative := formatOf(to), l.f.Bool(false)
	if signed {
		negative, x = l.cmpImm(ir.SLT, x, 0), l.unary(ir.OpAbs, x)
	}
	width := max(l.typeOf(x).Bits(), m.width)
	x = l.zext(ir.Int(width), x)
	zeros := l.lowBits(l.unary(ir.OpClz, x), ir.Log2(width))
	normal := l.binary(ir.OpShl, x, zeros)
	// The bits that do not fit matter only in whether any is set.
	work := ir.Int(max(m.width, 32))
	lost := width - work.Bits() + 2
	significand := l.or(l.zext(work, l.lshr(normal, lost)), l.zext(work, l.cmpImm(ir.NE, l.lowBits(normal, lost), 0)))
	exponent := l.sub(l.f.Const(l.word, int64(m.bias()+width-1)), l.zext(l.word, zeros))
	magnitude := l.pack(m, exponent, significand, work.Bits()-3)
	return l.withSign(to, negative, l.choose(l.cmpImm(ir.EQ, x, 0), l.like(magnitude, 0), magnitude))
}

// floatBitsToInteger truncates a float that is in the range of an integer of at least 128 bits.
func (l *Legalizer) floatBitsToInteger(to ir.Type, x ir.Value) ir.Value {
	m := formatOf(l.typeOf(x))
	negative, exponent, significand := l.unpack(x)
	scale := l.imm(ir.OpAdd, exponent, -m.bias()-m.fraction)
	down := l.imm(ir.OpUMin, l.imm(ir.OpSMax, l.neg(scale), 0), m.width-1)
	up := l.lowBits(l.imm(ir.OpSMax, scale, 0), ir.Log2(to.Bits()))
	whole := l.zext(to, l.binary(ir.OpLShr, significand, l.zext(l.typeOf(significand), down)))
	return l.negateIf(l.sext(to, negative), l.binary(ir.OpShl, whole, l.zext(to, up)))
}
