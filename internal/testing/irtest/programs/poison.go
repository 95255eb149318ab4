package programs

// promise returns an operation with a flag or a limited domain, and the condition under which it
// is not poison.
func (p *program) promise(depth int) (result, kept value) {
	t := p.integerType()
	x := p.expression(t, depth)
	if p.oneIn(2) {
		x = p.binary(pick(p, "lshr", "ashr"), x, constant(t, p.Int64N(int64(t))))
	}
	other := pick(p, p.integerType(), p.integerType(), 1, 8, 32, 64)
	switch choice := p.IntN(10); {
	case choice < 5 && other < t:
		plain, flags := p.cast("trunc", x, other), pick(p, "nuw", "nsw", "nuw nsw")
		kept = constant(1, 1)
		if flags != "nsw" {
			kept = p.compare("eq", p.cast("zext", plain, t), x)
		}
		if flags != "nuw" {
			kept = p.binary("and", kept, p.compare("eq", p.cast("sext", plain, t), x))
		}
		return p.cast("trunc "+flags, x, other), kept
	case choice < 5 && other > t:
		return p.cast("zext nneg", x, other), p.compare("sge", x, constant(t, 0))
	case choice == 5:
		y := p.operand(t, depth)
		return p.binary("or disjoint", x, y), p.compare("eq", p.binary("and", x, y), constant(t, 0))
	case choice == 6:
		y := p.expression(t, depth)
		return p.binary(pick(p, "shl", "lshr", "ashr"), x, y), p.compare("ule", y, constant(t, int64(t-1)))
	case choice == 7:
		y, ops := p.amount(t, depth), pick(p, [3]string{"shl", "nuw", "lshr"}, [3]string{"shl", "nsw", "ashr"},
			[3]string{"lshr", "exact", "shl"}, [3]string{"ashr", "exact", "shl"})
		return p.binary(ops[0]+" "+ops[1], x, y), p.compare("eq", p.binary(ops[2], p.binary(ops[0], x, y), y), x)
	case choice == 8:
		y := p.operand(t, depth)
		return p.compare("samesign "+p.predicate(), x, y), p.compare("sge", p.binary("xor", x, y), constant(t, 0))
	}
	y, op, sign := p.operand(t, depth), pick(p, "add", "sub", "mul"), pick(p, "s", "u")
	_, overflow := p.checked(sign+op, x, y)
	return p.binary(op+" n"+sign+"w", x, y), p.binary("xor", overflow, constant(1, 1))
}

// speculated computes with what may be poison, and keeps the result only if it is not.
func (p *program) speculated(t typ, depth int) value {
	x, kept := p.promise(depth)
	for range p.IntN(3) {
		switch p.IntN(4) {
		case 0:
			x = p.binary(pick(p, "add", "and", "or", "xor"), x, p.operand(x.typ, 0))
		case 1:
			x = p.compare(p.predicate(), x, pick(p, p.operand(x.typ, 0), constant(x.typ, 0)))
		default:
			x = p.convert(x, p.integerType())
		}
	}
	x = p.convert(x, t)
	switch {
	case p.oneIn(3):
		x = p.emit(t, "freeze %s", x)
		return p.binary("xor", p.choose(kept, x, p.known(t)), p.bitsBeyondMask(x))
	case t == 1 && p.oneIn(2):
		return p.choose(p.binary("xor", kept, constant(1, 1)), constant(1, 1), x)
	}
	return p.choose(kept, x, pick(p, p.operand(t, 0), constant(t, 0)))
}

// bitsBeyondMask returns zero, provided that x is some value of its type. It goes through memory,
// so that the compiler cannot tell.
func (p *program) bitsBeyondMask(x value) value {
	if x.typ > 64 {
		return constant(x.typ, 0)
	}
	mask := int64(1)<<min(pick(p, 1, 8, 16, 32), int(x.typ)) - 1
	masked, place := p.binary("and", x, constant(x.typ, mask)), p.fixedAddress(p.regions[0])
	if x.typ < 64 {
		masked = p.cast("zext", masked, 64)
	}
	p.line("store volatile %s, ptr %s", masked, place.pointer)
	back := p.emit(64, "load volatile i64, ptr %s", place.pointer)
	p.line("store volatile i64 0, ptr %s", place.pointer)
	return p.convert(p.compare("ne", p.binary("and", back, constant(64, ^mask)), constant(64, 0)), x.typ)
}
