package programs

// mostRounds bounds the rounds of a loop, and is a power of two.
const mostRounds = 8

// loop draws a counted loop with further induction variables, accesses that follow them, and
// values that are carried round and used after it.
func (p *program) loop() {
	t := pick(p, p.word, p.word, 32, 32, max(p.integerType(), 8))
	step := pick[int64](p, 1, 1, 1, -1, -1, 2, -2, 3, 4)
	first := pick(p, constant(t, 0), constant(t, 0), p.operand(t, 1))
	rounds := constant(t, 1+p.Int64N(mostRounds))
	if !p.oneIn(3) {
		rounds = p.binary("add", p.binary("and", p.known(t), constant(t, mostRounds-1)), constant(t, 1))
	}
	limit := p.binary("add", first, p.binary("mul", rounds, constant(t, step)))
	testsCounter := p.oneIn(3)
	if testsCounter {
		limit = p.binary("sub", limit, constant(t, step))
	}
	other, stride := p.integerType(), pick[int64](p, 1, 1, 2, -1, 3)
	otherStep, invariant := p.operand(other, 0), p.known(t)
	variableStride := p.binary("and", p.known(p.word), constant(p.word, 3))
	scale := pick(p, 1, 2, 4, 8, 16)
	firstPointer := p.middle()

	header, exit := p.newJunction(append([]typ{t, p.word, other}, p.someTypes()...)...), p.newJunction(p.someTypes()...)
	pointer, nextPointer, before := p.fresh("%v"), p.fresh("%v"), p.block
	if entry := p.feed(header, 1, first, constant(p.word, p.Int64N(3))); p.oneIn(3) {
		p.line("br %s, %s, %s", p.expression(1, 2), entry, p.feed(exit, 1))
	} else {
		p.line("br %s", entry)
	}
	known := len(p.values)
	p.enter(header, known)
	counter, index := header.phis[0], header.phis[1]
	// A counter that nothing else uses may be replaced.
	hidden := p.oneIn(2)
	if hidden {
		p.values = append(p.values[:known], header.phis[2:]...)
	}
	walk := func() address {
		i := pick(p, index, index, value{})
		switch {
		case p.oneIn(4):
			return address{p.offset(pointer, scale, constant(p.word, p.Int64N(5)-2)), scale}
		case i.typ == void && t == p.word:
			i = p.binary("sub", counter, first)
		case i.typ == void && t < p.word:
			i = p.cast("sext", p.binary("sub", counter, first), p.word)
		case i.typ == void || p.oneIn(4):
			i = p.binary("mul", index, variableStride)
		}
		if p.oneIn(2) {
			i = p.binary(pick(p, "add nsw", "sub nsw"), i, pick(p, variableStride, constant(p.word, p.Int64N(9)-4)))
		}
		if p.oneIn(6) {
			i = p.binary("xor", i, constant(p.word, -1))
		}
		size := pick(p, 1, 2, 4, 8, 12, 16)
		return address{p.offset(p.middle(), size, i), size & -size}
	}
	for range 1 + p.IntN(4) {
		switch p.IntN(8) {
		case 0, 1:
			p.keep(p.load(p.anyType(), walk()))
		case 2, 3:
			p.store(p.expression(p.anyType(), 1), walk())
		case 4:
			scaled := p.binary(pick(p, "mul", "add", "sub"), counter, pick(p, invariant, p.awkward(t)))
			p.observe(p.keep(p.binary(pick(p, "mul", "add", "sub"), scaled, pick(p, invariant, counter, p.awkward(t)))))
		case 5:
			onward := p.newJunction()
			p.line("br %s, %s, %s", p.likelihood(p.expression(1, 2)), p.feed(onward, 1), p.feed(exit, 1))
			p.enter(onward, len(p.values))
		default:
			p.statement()
		}
	}
	next := p.binary("add", counter, constant(t, step))
	p.line("%s = getelementptr [%d x i8], ptr %s, i32 %d", nextPointer, scale, pointer, pick(p, 1, -1, 2))
	if !hidden {
		p.values = append(p.values, next)
	}
	again := p.feed(header, 1, next, p.binary("add nsw", index, constant(p.word, stride)),
		p.keep(p.binary(pick(p, "add", "sub"), header.phis[2], otherStep)))
	// An order ends the loop at the limit too, or sooner if the counter has to wrap.
	tested, sign, onwards, backwards := next, pick(p, "s", "u"), "lt", "ge"
	if testsCounter {
		tested = counter
	}
	if step < 0 {
		onwards, backwards = "gt", "le"
	}
	switch out := p.feed(exit, 1); p.IntN(4) {
	case 0:
		p.line("br %s, %s, %s", p.compare("eq", tested, limit), out, again)
	case 1:
		p.line("br %s, %s, %s", p.compare("ne", limit, tested), again, out)
	case 2:
		p.line("br %s, %s, %s", p.compare(sign+onwards, tested, limit), again, out)
	default:
		p.line("br %s, %s, %s", p.compare(sign+backwards, tested, limit), out, again)
	}
	p.lines[header.line] += "\n  " + pointer + " = phi ptr [" + firstPointer + ", %" + before + "], [" + nextPointer + ", %" + p.block + "]"
	p.seal(header)
	p.finish(exit, known)
}

// middle returns an address from which a loop cannot walk out of the program's memory.
func (p *program) middle() string {
	return p.offset("%memory", 16, constant(p.word, pick(p, 256, 256, 257, 256+p.Int64N(512))))
}
