package interp

import "rivet/internal/ir"

// topWidth returns how many bits of a value lie in its last limb.
func topWidth(width int) int { return (width-1)%64 + 1 }

func limbAt(value []ref, i int) ref {
	if i < 0 || i >= len(value) {
		return zero
	}
	return value[i]
}

// field returns width bits of a value from bit start on. Those beyond either of its ends are zero.
func (t *translator) field(value []ref, start, width int) []ref {
	result := t.limbs(limbsIn(width))
	for i := range result {
		at, wanted := start+64*i, min(width-64*i, 64)
		low := t.truncate(t.shiftRight(limbAt(value, at>>6), at&63), wanted)
		high := t.truncate(t.shiftLeft(limbAt(value, at>>6+1), 64-at&63), wanted)
		result[i] = t.bitwise(opOr, low, high)
	}
	return result
}

func (t *translator) shiftWideLeft(value []ref, count, width int) []ref {
	return t.field(value, -count, width)
}

// signExtendWide returns limbs enough for the width to, all their bits filled.
func (t *translator) signExtendWide(value []ref, from, to int) []ref {
	result := t.limbs(limbsIn(to))
	top := copy(result, value) - 1
	result[top] = t.signExtend(result[top], topWidth(from))
	if top+1 < len(result) {
		sign := t.signedField(result[top], 0, 63)
		for i := top + 1; i < len(result); i++ {
			result[i] = sign
		}
	}
	return result
}

// wideOperation translates an operation on integers of more than 64 bits limb by limb, or gives nil.
func (t *translator) wideOperation(v ir.Value) []ref {
	in, width := t.f.Inst(v), t.width(t.f.Arg(v, 0))
	if in.NumArgs() != 2 {
		return nil
	}
	x, y := t.operand(v, 0), t.operand(v, 1)
	switch in.Op {
	case ir.OpAdd, ir.OpSub:
		return t.field(t.addWide(x, y, in.Op == ir.OpSub), 0, width)
	case ir.OpMul:
		return t.field(t.multiplyWide(x, y), 0, width)
	case ir.OpICmp:
		return t.one(t.compareWide(in.Pred(), x, y, width))
	case ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpRotl, ir.OpRotr:
		count, ok := t.constantOf(y[0])
		for _, limb := range y[1:] {
			ok = ok && limb == zero
		}
		if ok {
			return t.shiftWide(in.Op, x, count, width)
		}
	}
	return nil
}

func (t *translator) shiftWide(op ir.Op, x []ref, amount uint64, width int) []ref {
	count := int(min(amount, uint64(width)))
	switch op {
	case ir.OpShl:
		return t.shiftWideLeft(x, count, width)
	case ir.OpLShr:
		return t.field(x, count, width)
	case ir.OpAShr:
		return t.field(t.signExtendWide(x, width, width+count), count, width)
	}
	if count = int(amount % uint64(width)); op == ir.OpRotr {
		count = width - count
	}
	result := t.shiftWideLeft(x, count, width)
	for i, limb := range t.field(x, width-count, width) {
		result[i] = t.bitwise(opOr, result[i], limb)
	}
	return result
}

func (t *translator) addWide(x, y []ref, subtract bool) []ref {
	step := func(a, b ref) (result, carry ref) {
		switch {
		case b == zero:
			return a, zero
		case subtract:
			return t.minus(a, b), t.compare(ir.ULT, a, b, 64)
		case a == zero:
			return b, zero
		}
		result = t.plus(a, b)
		return result, t.compare(ir.ULT, result, b, 64)
	}
	sum, carry := t.limbs(len(x)), zero
	for i := range sum {
		partial, first := step(x[i], y[i])
		total, second := step(partial, carry)
		sum[i], carry = total, t.bitwise(opOr, first, second)
	}
	return sum
}

func (t *translator) multiplyWide(x, y []ref) []ref {
	product := t.limbs(len(x))
	if len(x) == 2 && t.isSignOf(x[1], x[0]) && t.isSignOf(y[1], y[0]) {
		product[0], product[1] = t.times(x[0], y[0]), t.binary(opMulHighSigned, x[0], y[0])
		return product
	}
	for i, a := range x {
		if a == zero {
			continue
		}
		lows, highs := t.limbs(len(x)), t.limbs(len(x)+1)
		for j, b := range y[:len(x)-i] {
			if b != zero {
				lows[i+j], highs[i+j+1] = t.times(a, b), t.binary(opMulHigh, a, b)
			}
		}
		product = t.addWide(t.addWide(product, lows, false), highs, false)
	}
	return product
}

func (t *translator) isSignOf(sign, x ref) bool {
	n := &t.nodes[sign]
	return n.op == opSignedField && n.a == x && n.w == 0 && n.imm == -1 && t.nodes[n.b].imm == 63
}

// compareWide lets the most significant limbs that differ decide.
func (t *translator) compareWide(p ir.Pred, x, y []ref, width int) ref {
	var result ref
	for i := range x {
		pred, bits := p.Unsigned(), 64
		if i == len(x)-1 {
			pred, bits = p, topWidth(width)
		}
		if here := t.compare(pred, x[i], y[i], bits); i == 0 {
			result = here
		} else {
			result = t.choose(t.compare(ir.EQ, x[i], y[i], 64), result, here)
		}
	}
	return result
}
