package jit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"rivet/internal/isa"
	"rivet/internal/sim/specialise"
)

// These loops are of the kinds that get a second version, and near misses of them. Each program sets its loop up from
// registers that hold anything, so that guards hold and fail.

// looper writes such a program. Unless it is exact, it makes a slip now and then.
type looper struct {
	*program
	exact bool
	free  []int64
}

func (l *looper) slips() bool { return !l.exact && l.IntN(40) == 0 }

// fresh returns a register that has no other use, but for a slip.
func (l *looper) fresh() int64 {
	if l.slips() {
		return l.register()
	}
	r := l.free[0]
	l.free = l.free[1:]
	return r
}

func (l *looper) about(n int64) int64 {
	if l.slips() {
		return n + 2*l.Int64N(2) - 1
	}
	return n
}

// either emits an operation with its operands in any order.
func (l *looper) either(mnemonic string, to, x, y int64) {
	if l.slips() {
		mnemonic = l.oneOf("add", "addw", "or", "sub", "mul", "mulw", "and")
	}
	if l.IntN(2) == 0 {
		x, y = y, x
	}
	l.emit(mnemonic, to, x, y)
}

// pointerInto returns a register that points near the middle of the data, or near its end.
func (l *looper) pointerInto(spread int64) int64 {
	r, page := l.fresh(), int64(dataAddress+dataSize/2)>>12
	if !l.exact && l.IntN(6) == 0 {
		page = (dataAddress + dataSize) >> 12
	}
	l.emit("andi", r, l.register(), spread-1)
	l.emit("lui", 1, page)
	l.emit("sub", r, 1, r)
	return r
}

// counted emits a loop that ends by a count of some form.
func (l *looper) counted(body func()) {
	count, limit, step := l.fresh(), l.fresh(), []int64{1, -1, 4, -3}[l.IntN(4)]
	l.emit("andi", limit, l.register(), 31)
	l.emit("addi", limit, limit, 1+l.Int64N(2)*16)
	l.emit("addi", 1, 0, step)
	l.emit("mul", limit, limit, 1)
	add, start := l.oneOf("addi", "addi", "addiw"), int64(0)
	if !l.exact && l.IntN(2) == 0 {
		start = l.register()
	}
	l.emit("add", limit, limit, start)
	l.emit("addi", count, start, 0)
	top := len(l.instrs)
	body()
	l.emit(add, count, count, step)
	test := l.oneOf("bne", "blt", "bge")
	if !l.exact && l.IntN(3) == 0 {
		test = l.oneOf("bltu", "bgeu")
	}
	if isBelow := test == "blt" || test == "bltu"; isBelow != (step > 0) != l.slips() {
		count, limit = limit, count
	}
	l.aims[len(l.instrs)] = top
	l.emit(test, count, limit)
}

// multiplication multiplies words in memory by one that was split before the loop, in one of the usual ways.
func (l *looper) multiplication() {
	half := int64(l.set.XLEN / 2)
	mask, unit, vl, vh, carry, at := l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.pointerInto(256)
	l.emit("addi", mask, 0, -1)
	l.emit("srli", mask, mask, l.about(half))
	l.emit("addi", unit, mask, l.about(1))
	l.emit(l.oneOf("lw", "ld"), vl, 0, at)
	l.emit("srli", vh, vl, l.about(half))
	l.either("and", vl, vl, mask)
	lower := func(to, from int64) {
		if l.IntN(2) == 0 {
			l.either("and", to, from, mask)
		} else {
			l.emit("slli", to, from, l.about(half))
			l.emit("srli", to, to, l.about(half))
		}
	}
	upper := func(to, from int64) {
		if l.slips() {
			l.emit("srai", to, from, half)
		} else {
			l.emit("srli", to, from, l.about(half))
		}
	}
	load, store := "lw", "sw"
	if half == 32 {
		load, store = "ld", "sd"
	}
	ul, uh, x0, x1, x2, x3, t, middle, other := l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.fresh(), l.fresh()
	l.counted(func() {
		l.emit(load, ul, 0, at)
		upper(uh, ul)
		lower(ul, ul)
		l.either("mul", x0, ul, vl)
		l.either("mul", x1, ul, vh)
		l.either("mul", x2, uh, vl)
		l.either("mul", x3, uh, vh)
		upper(t, x0)
		l.emit(load, other, 8, at)
		terms := []int64{x3, t, uh}
		switch l.IntN(3) {
		case 0: // with a carry
			l.either("add", middle, x1, x2)
			l.either("add", middle, middle, t)
			if l.emit("sltu", uh, middle, []int64{x1, x2, t}[l.IntN(3)]); l.IntN(2) == 0 {
				l.emit("slli", uh, uh, l.about(half))
			} else {
				l.emit("sub", uh, 0, uh)
				l.either("and", uh, uh, unit)
			}
		case 1: // by a ladder
			l.either("add", x2, x2, t)
			lower(middle, x2)
			l.either("add", middle, middle, x1)
			upper(uh, x2)
		default: // by columns
			lower(middle, x1)
			lower(ul, x2)
			l.either("add", middle, middle, ul)
			l.either("add", middle, middle, t)
			upper(uh, x1)
			upper(ul, x2)
			terms = append(terms, ul)
		}
		upper(t, middle)
		if l.IntN(2) == 0 {
			terms = append(terms, other)
		}
		l.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		for _, term := range terms[1:] {
			l.either("add", terms[0], terms[0], term)
		}
		l.emit("slli", middle, middle, l.about(half))
		lower(x0, x0)
		l.either(l.oneOf("or", "add"), x0, x0, middle)
		l.either("add", x0, x0, carry)
		l.emit("sltu", carry, x0, carry)
		l.either("add", carry, carry, terms[0])
		l.emit(store, x0, 0, at)
		l.emit("addi", at, at, 2*half/8)
	})
}

// pairs computes with integers of two registers each.
func (l *looper) pairs() {
	type pair struct{ low, high int64 }
	x, y, z := pair{l.fresh(), l.fresh()}, pair{l.fresh(), l.fresh()}, pair{l.fresh(), l.fresh()}
	spare, t, u, at := pair{l.fresh(), l.fresh()}, l.fresh(), l.fresh(), l.pointerInto(256)
	start := x
	// The two words of a result come in either order, and at times with an access between them.
	both := func(low, high func()) {
		if l.IntN(2) == 0 {
			low, high = high, low
		}
		if low(); l.IntN(4) == 0 {
			l.emit("sw", spare.low, 16, at)
			l.emit("lw", []int64{u, y.high}[l.IntN(2)], 16, at)
		}
		high()
		x, spare = spare, x
	}
	multiply := func() {
		both(func() { l.either("mul", spare.low, x.low, y.low) }, func() {
			l.either(l.oneOf("mulhu", "mulhu", "mulhu", "mulh"), spare.high, x.low, y.low)
			for _, cross := range [][2]int64{{x.low, y.high}, {x.high, y.low}}[l.IntN(4)/3:] {
				l.either("mul", t, cross[0], cross[1])
				l.either("add", spare.high, spare.high, t)
			}
		})
	}
	add := func() {
		l.either("add", spare.low, x.low, z.low)
		l.emit("sltu", t, spare.low, []int64{x.low, z.low}[l.IntN(2)])
		l.either("add", spare.high, x.high, []int64{z.high, spare.low, t}[max(l.IntN(8)-5, 0)])
		l.either("add", spare.high, spare.high, t)
		x, spare = spare, x
	}
	rotate := func() {
		by := 2 + l.Int64N(28)
		half := func(to, up, down int64) func() {
			return func() {
				l.emit("slli", to, up, l.about(by))
				l.emit("srli", t, down, int64(l.set.XLEN)-by)
				l.either("or", to, to, t)
			}
		}
		both(half(spare.low, x.low, x.high), half(spare.high, x.high, x.low))
	}
	l.counted(func() {
		l.emit("lw", z.low, 0, at)
		l.emit("lw", z.high, 4, at)
		multiply()
		for range 1 + l.IntN(5) {
			[]func(){multiply, add, add, rotate}[l.IntN(4)]()
		}
		l.emit("xor", start.low, x.low, z.low)
		l.emit("addi", start.high, x.high, l.Int64N(2))
		l.emit("addi", at, at, 4)
	})
}

// access returns a size with its instructions.
func (l *looper) access() (size int64, load, store string) {
	switch l.IntN(8) {
	case 0, 2, 3:
		return 2, l.oneOf("lh", "lhu"), "sh"
	case 1:
		return 4, l.oneOf("lw", "lwu"), "sw"
	}
	return 1, l.oneOf("lb", "lbu"), "sb"
}

func (l *looper) step(pointer, by int64) {
	if t := l.fresh(); l.IntN(8) == 0 {
		l.emit("addi", t, pointer, l.about(by))
		l.emit("addi", pointer, t, 0)
	} else {
		l.emit("addi", pointer, pointer, l.about(by))
	}
}

// copying copies between places that may overlap, or fills.
func (l *looper) copying() {
	size, load, store := l.access()
	from, to, value, step := l.pointerInto(32), l.pointerInto(32), l.fresh(), size*(1-2*l.Int64N(2))
	l.counted(func() {
		switch l.IntN(4) {
		case 0:
			l.emit("addi", value, 0, l.Int64N(512)-256)
		case 1:
		default:
			if l.slips() {
				_, load, _ = l.access()
			}
			l.emit(load, value, l.Int64N(5)-2, from)
			l.step(from, step)
		}
		if l.slips() {
			l.arithmetic(value)
		}
		l.emit(store, value, l.Int64N(5)-2, to)
		l.step(to, step)
	})
}

// scanning compares or searches, in data of which some is zero.
func (l *looper) scanning() {
	size, load, _ := l.access()
	p, q, x, y, sought := l.pointerInto(16), l.pointerInto(16), l.fresh(), l.fresh(), l.fresh()
	for range 3 {
		l.emit(l.oneOf("sb", "sh", "sw"), l.register(), 24+l.Int64N(64), []int64{p, q}[l.IntN(2)])
	}
	l.emit(l.oneOf(load, load, "lb", "lhu"), sought, 32*l.Int64N(2), p)
	var exits []int
	leaveIf := func(mnemonic string, a, b int64) {
		if l.slips() {
			mnemonic = l.oneOf("beq", "bne", "blt")
		}
		exits = append(exits, len(l.instrs))
		l.emit(mnemonic, a, b)
	}
	if l.IntN(2) == 0 {
		l.emit("addi", q, p, 0)
	}
	l.counted(func() {
		kind := l.IntN(3)
		if l.emit(load, x, 0, p); l.slips() {
			_, load, _ = l.access()
		}
		if kind < 2 {
			l.emit(load, y, 0, q)
			leaveIf("bne", x, y)
		}
		if kind > 0 {
			leaveIf(l.oneOf("beq", "bne"), x, []int64{0, sought}[kind/2])
		}
		l.step(p, size)
		l.step(q, size)
	})
	for _, at := range exits {
		l.aims[at] = len(l.instrs)
	}
}

// spilling puts words together from bytes, with so many at hand that some wait in memory, which the bytes may overlap.
func (l *looper) spilling() {
	const words, slot = 8, 8
	frame, at, total := l.pointerInto(256), l.pointerInto(256), l.fresh()
	halves := make([]int64, 2*words)
	for n := range halves {
		halves[n] = l.fresh()
	}
	t, save, restore := l.fresh(), l.oneOf("sw", "sd"), l.oneOf("lw", "lwu", "ld")
	l.counted(func() {
		for n, half := range halves {
			l.emit("lbu", half, int64(2*n), at)
			l.emit("lbu", t, l.about(int64(2*n+1)), at)
			l.emit("slli", t, t, 8)
			l.emit("or", half, half, t)
			if l.emit("slli", half, half, int64(n%2*16)); n%3 == 0 {
				l.emit(save, half, l.about(int64(n/3*slot)), frame)
			}
		}
		for n := 0; n < len(halves); n += 3 {
			l.emit(restore, halves[n], int64(n/3*slot), frame)
		}
		for n := 0; n < len(halves); n += 2 {
			l.emit("or", halves[n], halves[n], halves[n+1])
			l.emit("add", total, total, halves[n])
		}
		for range l.IntN(6) {
			l.emit(l.oneOf("sh", "sw", save), total, l.about(slot*l.Int64N(words/2)), frame)
		}
		l.emit("addi", at, at, 1)
	})
}

// versioned lists the kinds of loop, each with an operation that only its fast version has.
var versioned = []struct {
	name   string
	emit   func(*looper)
	isMark func(op specialise.Op, xlen int) bool
}{
	{"multiplication", (*looper).multiplication, func(op specialise.Op, xlen int) bool {
		return op.Code == specialise.MulHigh || op.Code == specialise.Mul && 8*int(op.Size) > xlen
	}},
	{"pairs", (*looper).pairs, func(op specialise.Op, xlen int) bool { return xlen == 64 || op.Code == specialise.Rotr && op.Size == 8 }},
	{"spilling", (*looper).spilling, func(op specialise.Op, _ int) bool { return op.Code == specialise.Sub }},
	{"copying", (*looper).copying, func(op specialise.Op, _ int) bool { return op.Code == specialise.Store && op.From == chunk }},
	{"scanning", (*looper).scanning, func(op specialise.Op, _ int) bool { return op.Code == specialise.Ctz }},
}

// patient lets a loop run for long enough that its odds are known.
var patient = thresholds{hot: 1, exit: 1, period: 700, samples: 2, instrsPerSample: mostInstrs, edge: 1, rounds: 0.5}

func TestVersionedLoops(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		set := loadSet(t, base+"gc")
		for _, kind := range versioned {
			t.Run(kind.name, func(t *testing.T) {
				const perProgram = 2
				marked := !Available()
				for seed := *firstSeed; seed < *firstSeed+perProgram**programs; seed++ {
					ops := runLoop(t, set, kind.emit, seed)
					marked = marked || slices.ContainsFunc(ops, func(op specialise.Op) bool { return kind.isMark(op, set.XLEN) })
				}
				if !marked {
					t.Error("no loop got a fast version")
				}
			})
		}
	})
}

// runLoop compares the engines on a random loop, and returns the operations of the second tier's last region.
func runLoop(t *testing.T, set *isa.Set, emit func(*looper), seed uint64) (ops []specialise.Op) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		p := &program{Rand: rand.New(rand.NewPCG(seed, 1)), set: set, registers: 25, aims: map[int]int{}}
		l := looper{program: p, exact: seed%3 == 0}
		for _, r := range p.Perm(31 - lastPointer) {
			l.free = append(l.free, int64(lastPointer+1+r))
		}
		emit(&l)
		p.emit("jal", 0)
		rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode(), secluded: true}, patient)
		l.run(t, rigs)
		p.compare(t, rigs)
		if e, ok := rigs[len(rigs)-1].engine.(*Engine); ok && e.second != nil {
			ops = e.second.unit.Ops
		}
	})
	return ops
}

// run starts the program at its top, where compare would mostly start within the loop and find it set up wrongly.
func (l *looper) run(t *testing.T, rigs []rig) {
	for round := range *rounds {
		l.shuffle(rigs...)
		for _, r := range rigs {
			if r.PC = textAddress; round%2 == 0 {
				clear(r.data()[dataSize/2-64:][:128+round])
			}
		}
		stops := runAll(rigs, fuelMargin+l.Int64N(1500), 0, true)
		for n, got := range rigs {
			if problem := restoreDead(got, rigs[0]) + difference(got, rigs[0]); problem != "" || stops[n] != stops[0] {
				t.Fatalf("%T in round %d: %s; stopped by %v and %v\n%s", got.engine, round, problem, stops[n], stops[0], l)
			}
		}
	}
}
