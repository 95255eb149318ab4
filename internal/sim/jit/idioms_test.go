package jit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// These programs are made of what the second tier looks for: the sequences that compilers emit, and near misses of
// them. Registers are drawn from few, so that the sequences overlap and overwrite their own operands.

func (p *program) oneOf(mnemonics ...string) string {
	for {
		if name := mnemonics[p.IntN(len(mnemonics))]; p.set.Instr(name) != nil {
			return name
		}
	}
}

// nearly returns n, but now and then a neighbour.
func (p *program) nearly(n, least, most int64) int64 {
	if p.IntN(12) == 0 {
		n += p.Int64N(3) - 1
	}
	return min(max(n, least), most)
}

// shift emits one by a count that fits it.
func (p *program) shift(name string, to, from, count int64) {
	p.emit(name, to, from, p.nearly(count, 0, p.set.Instr(name).Operands[2].Max))
}

func (p *program) arithmetic(to int64) {
	switch p.IntN(4) {
	case 0:
		p.emit(p.oneOf("addi", "addiw", "xori", "andi", "slti", "sltiu"), to, p.register(), p.Int64N(5)-2)
	case 1:
		p.emit("addi", to, p.register(), 0)
	default:
		p.emit(p.oneOf("add", "addw", "sub", "subw", "xor", "or", "and", "mul", "mulw", "sltu", "srl", "sllw"), to, p.register(), p.register())
	}
}

// finishWith uses a value, and mostly overwrites the temporaries that made it, which hides them.
func (p *program) finishWith(x int64, temporaries ...int64) {
	if p.IntN(2) == 0 {
		p.emit(p.oneOf("add", "addw", "mulw", "xor"), x, x, p.register())
	}
	for _, t := range temporaries {
		if p.IntN(4) > 0 {
			p.emit("addi", t, x, p.Int64N(3))
		}
	}
}

func (p *program) rotate() {
	x, t, u := p.register(), p.register(), p.register()
	width := int64(p.set.XLEN >> p.IntN(p.set.XLEN/32))
	count := 1 + p.Int64N(width-1)
	p.shift(p.oneOf("slli", "slliw"), t, x, count)
	p.shift(p.oneOf("srli", "srliw", "srli", "srliw", "srai"), u, x, width-count)
	p.emit(p.oneOf("or", "xor", "add", "addw"), t, t, u)
	p.finishWith(t, u)
}

func (p *program) index() {
	t, u, up := p.register(), p.register(), int64(p.set.XLEN-8<<p.IntN(3))
	p.shift(p.oneOf("slli", "slli", "slliw"), t, p.register(), up)
	p.arithmetic(p.register())
	p.shift(p.oneOf("srli", "srai", "sraiw"), u, t, up-p.Int64N(4))
	p.emit(p.oneOf("add", "addw"), u, u, p.register())
	p.finishWith(u, t)
}

func (p *program) condition() {
	x, t := p.register(), p.register()
	switch p.IntN(4) {
	case 0:
		p.emit(p.oneOf("sltiu", "slti"), t, p.register(), p.Int64N(3))
	case 1:
		p.emit("sltu", t, 0, p.register())
	default:
		p.emit(p.oneOf("sltu", "sltu", "slt"), t, p.register(), p.register())
	}
	if p.IntN(3) == 0 { // a mask
		if p.IntN(2) == 0 {
			p.emit(p.oneOf("addi", "addiw"), t, t, -1)
		} else {
			p.emit(p.oneOf("sub", "subw"), t, 0, t)
		}
		p.emit("and", t, t, p.register())
	}
	for range p.IntN(2) * p.IntN(4) {
		switch p.IntN(6) {
		case 0:
			p.emit("xori", t, t, 1)
		case 1:
			p.shift(p.oneOf("slli", "slliw", "srli", "srai"), t, t, []int64{1, 31, 32}[p.IntN(3)])
		case 2:
			p.emit(p.oneOf("addi", "addiw"), t, t, -1)
		case 3:
			p.emit(p.oneOf("sub", "subw"), t, 0, t)
		default:
			p.emit(p.oneOf("and", "and", "czero.eqz", "czero.nez"), t, p.register(), t)
		}
	}
	if p.IntN(2) == 0 {
		p.emit(p.oneOf("add", "sub", "addw"), x, p.register(), p.register())
	}
	p.emit(p.oneOf("add", "addw", "sub", "subw", "xor", "or"), x, x, t)
	p.finishWith(x, t)
}

// bitTest chooses by whether a bitwise operation gave zero.
func (p *program) bitTest() {
	t := p.register()
	if p.IntN(2) == 0 {
		p.emit(p.oneOf("andi", "xori", "ori"), t, p.register(), p.Int64N(4)-1)
	} else {
		p.emit(p.oneOf("and", "xor", "or", "add"), t, p.register(), p.register())
	}
	switch p.IntN(3) {
	case 0:
		p.emit(p.oneOf("czero.eqz", "czero.nez"), p.register(), p.register(), t)
	case 1:
		p.skip(func() { p.emit("addi", p.register(), p.register(), 0) }, p.oneOf("beq", "bne", "blt"), t, 0)
	default:
		p.emit("sltu", p.register(), 0, t)
	}
}

// wideSum adds two registers with the carry of two others.
func (p *program) wideSum() {
	x, y, low, high, t := p.register(), p.register(), p.register(), p.register(), p.register()
	p.emit(p.oneOf("add", "add", "addw"), low, x, y)
	for range p.IntN(3) {
		p.arithmetic(p.register())
	}
	p.emit("sltu", t, low, []int64{x, y}[p.IntN(2)])
	p.emit(p.oneOf("add", "sub"), high, p.register(), []int64{p.register(), low}[p.IntN(2)])
	if p.emit(p.oneOf("add", "sub", "xor"), high, high, t); p.IntN(2) == 0 {
		p.emit(p.oneOf("addi", "addiw"), high, high, p.Int64N(5)-2)
	}
	p.finishWith(high, t)
}

func (p *program) product() {
	x, y, high := p.register(), p.register(), p.oneOf("mulhu", "mulh")
	var low int64
	for _, name := range [][]string{{high, "mul"}, {"mul", high}}[p.IntN(2)] {
		low = p.register()
		p.emit(name, low, x, y)
	}
	p.finishWith(low)
}

// bytes puts a word together, with a store after a load now and then.
func (p *program) bytes() {
	const x, t = 28, 29
	base, count := p.pointer(), int64(2)<<p.IntN(p.set.XLEN/32+1)
	first, offset, stride := p.Int64N(int64(p.set.XLEN/8)-count+1), p.Int64N(64)-32, 1-2*p.Int64N(2)
	store := func(one int) {
		if p.IntN(one) == 0 {
			p.emit("sb", p.register(), offset+p.Int64N(3)-1, base)
		}
	}
	for n := range count {
		load, to := "lbu", []int64{x, t}[min(n, 1)]
		if p.IntN(24) == 0 {
			load = p.oneOf("lb", "lhu", "lw")
		}
		p.emit(load, to, offset+n*stride, base)
		if store(4 * int(count)); n == count-1 {
			store(2)
		}
		if shift := p.oneOf("slli", "slliw"); first+n < 4 {
			p.shift(shift, to, to, 8*(first+n))
		} else {
			p.shift("slli", to, to, 8*(first+n))
		}
		if n > 0 {
			p.emit(p.oneOf("or", "or", "add", "or", "or", "add", "addw"), x, x, t)
		}
	}
	p.emit("xor", t, x, p.register())
	p.emit("addi", p.register(), t, 0)
}

// burst makes accesses that are worth probes, and that may straddle the end of the data.
func (p *program) burst() {
	base, spread := p.pointer(), int64(16)<<p.IntN(9)
	for range 4 + p.IntN(40) {
		p.emit(p.oneOf("lbu", "lh", "lw", "ld", "lwu", "sb", "sw", "sd", "fsw", "flw"), p.register(), p.Int64N(spread)-spread/2, base)
		switch p.IntN(16) {
		case 0:
			t := p.register()
			p.emit("addi", t, base, 8)
			p.emit("addi", base, t, 0)
		case 1, 2, 3, 4, 5:
			p.arithmetic(p.register())
		}
	}
}

// foldedAcrossBailOut has a constant that only a slower engine reads, when a single is not boxed.
func (p *program) foldedAcrossBailOut() {
	const dynamicRounding = 7
	x, t := p.register(), p.register()
	p.emit("addi", t, 0, p.Int64N(100))
	p.emit("fadd.s", 0, 1+p.Int64N(31), 1+p.Int64N(31), dynamicRounding)
	p.emit("addi", x, t, 1)
	p.skip(func() { p.emit("sw", x, 0, p.pointer()) }, "blt", x, p.register())
	p.emit("addi", t, x, 1)
}

// skip emits a branch or a jump over what body emits.
func (p *program) skip(body func(), mnemonic string, operands ...int64) {
	at := len(p.instrs)
	p.emit(mnemonic, operands...)
	body()
	p.aims[at] = len(p.instrs)
}

func (p *program) hammock() {
	arm := func() {
		for range 1 + p.IntN(3) {
			p.arithmetic(p.register())
		}
	}
	jump := -1
	p.skip(func() {
		if arm(); p.IntN(2) == 0 {
			jump = len(p.instrs)
			p.emit("jal", 0)
		}
	}, p.oneOf("beq", "bne", "blt", "bge", "bltu", "bgeu"), p.register(), p.register())
	if jump >= 0 {
		arm()
		p.aims[jump] = len(p.instrs)
	}
}

// function emits one, which may call the one before it or return somewhere else, and then calls of it.
func (p *program) function() {
	const ra, t0 = 1, 5
	entry, link := len(p.instrs)+1, []int64{ra, ra, t0}[p.IntN(3)]
	call := func(entry int, link int64) {
		p.aims[len(p.instrs)] = entry
		p.emit("jal", link)
	}
	p.skip(func() {
		for range 1 + p.IntN(3) {
			[]func(){p.hammock, p.condition, p.rotate, p.burst}[p.IntN(4)]()
		}
		if p.lastFunction.entry != 0 && p.lastFunction.link != link {
			call(p.lastFunction.entry, p.lastFunction.link)
		}
		if p.IntN(4) == 0 {
			p.skip(func() { p.emit("addi", link, link, []int64{1, 4}[p.IntN(2)]) }, "blt", p.register(), p.register())
		}
		p.emit("jalr", 0, 0, link)
	}, "jal", 0)
	p.lastFunction.entry, p.lastFunction.link = entry, link
	for range 1 + p.IntN(2) {
		call(entry, link)
		p.arithmetic(p.register())
	}
}

// cases emits a computed jump or call to one of several pieces of code.
func (p *program) cases() {
	const ra, target, perCase = 1, 30, 4 // a case has four instructions of four bytes
	count, link := int64(1)<<p.IntN(4), p.Int64N(2)
	p.emit("andi", 31, p.register(), 4*perCase*(count-1))
	p.emit("auipc", target, 0)
	p.emit("add", target, target, 31)
	p.emit("addi", target, target, 5*4+p.Int64N(8)/7) // an odd address is one that no test expects
	p.emit("jalr", link, 0, target)
	ends := []int{len(p.instrs)}
	p.emit("jal", 0)
	for range count {
		for range perCase - 1 {
			p.arithmetic(p.register())
		}
		if link == ra {
			p.emit("jalr", 0, 0, ra)
		} else {
			ends = append(ends, len(p.instrs))
			p.emit("jal", 0)
		}
	}
	for _, at := range ends {
		p.aims[at] = len(p.instrs)
	}
}

// loop emits a short one that walks a pointer, at times out of the data.
func (p *program) loop() {
	const counter = 31
	base, index := p.pointer(), p.register()
	// An index is mostly small, and otherwise of any size.
	p.skip(func() { p.emit("srai", index, index, int64(p.set.XLEN-6)) }, "bltu", index, p.register())
	p.emit("andi", counter, p.register(), 63)
	top := len(p.instrs)
	address, stepped := base, base
	if p.IntN(2) == 0 {
		address, stepped = p.register(), index
		p.emit("slli", address, index, []int64{0, 2, 3, 7}[p.IntN(4)])
		p.emit(p.oneOf("add", "add", "sub"), address, base, address)
	}
	p.emit(p.oneOf("lbu", "lw", "sb", "sw"), p.register(), 0, address)
	p.emit("addi", stepped, stepped, 4*(p.Int64N(5)-2))
	[]func(){p.hammock, p.condition, p.product, func() { p.arithmetic(p.register()) }}[p.IntN(4)]()
	p.emit(p.oneOf("addi", "addiw"), counter, counter, -1)
	p.aims[len(p.instrs)] = top
	p.emit("blt", 0, counter)
}

func TestIdioms(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		set := loadSet(t, base+"gc_zicond")
		const perProgram = 8 // these programs are small
		for seed := *firstSeed; seed < *firstSeed+perProgram**programs; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 0))
				p := &program{Rand: r, set: set, registers: []int64{5, 10, 25}[r.IntN(3)], aims: map[int]int{}}
				idioms := []func(){
					p.rotate, p.index, p.condition, p.condition, p.bitTest, p.wideSum, p.product, p.bytes, p.burst,
					p.foldedAcrossBailOut, p.hammock, p.function, p.cases, p.loop,
				}
				for range 2 + r.IntN(14) {
					// Unless registers are stirred they soon hold zeros, for which wrong rules are right.
					p.emit(p.oneOf("lw", "ld"), p.register(), 8*(r.Int64N(32)-16), p.pointer())
					if idioms[r.IntN(len(idioms))](); r.IntN(4) == 0 {
						p.emit("lui", p.pointer(), (dataAddress+dataSize/2)>>12)
					}
				}
				p.emit("jal", 0)
				s, after := setting{set: set, vlen: 128, text: p.encode()}, testThresholds[r.IntN(len(testThresholds))]
				for _, s.secluded = range []bool{false, true} {
					p.compare(t, newRigs(t, s, after))
				}
			})
		}
	})
}

// A pointer and an index that creep apart keep their sum, but must stop being taken for modest ones.
func TestCreepingIndex(t *testing.T) {
	const base, index, address, step, turns = 10, 11, 12, 2047, 4000
	set := loadSet(t, "rv64gc")
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set, aims: map[int]int{}}
	p.emit("add", address, base, index)
	p.emit("lbu", address, 0, address)
	p.emit("addi", base, base, step)
	p.emit("addi", index, index, -step)
	p.emit("jal", 0)
	rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode()}, eager)
	for _, r := range rigs {
		start := uint64(mem.WidestSpace - step*turns/2)
		r.Slots[base], r.Slots[index] = start+dataAddress, -start
		r.Refuel(turns * int64(len(p.instrs)))
		if stop := r.Run(); stop.Reason != hart.OutOfFuel || difference(r, rigs[0]) != "" {
			t.Errorf("%T stopped by %v: %s", r.engine, stop, difference(r, rigs[0]))
		}
		if e, ok := r.engine.(*Engine); ok && e.tiered && r.Mem.HasWideGuards() && len(e.wary) == 0 {
			t.Error("the loop still relies on the bounds that it began with")
		}
	}
}

// Each jump's tests are blocks of their own. Enough of them in one region would overrun the room that is kept for its code.
func TestManyJumpsOfManyTargets(t *testing.T) {
	const seed, factor, start, size, target, handlers, targetBits = 10, 11, 12, 13, 14, 256, 5
	set := loadSet(t, "rv64gc")
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set, aims: map[int]int{}}
	for n := range int64(handlers) {
		p.emit("mul", seed, seed, factor)
		p.emit("srli", target, seed, 64-targetBits)
		p.emit("addi", target, target, n)
		p.emit("andi", target, target, handlers-1)
		p.emit("mul", target, target, size)
		p.emit("add", target, target, start)
		p.emit("jalr", 0, 0, target)
	}
	p.emit("jal", 0)
	late := thresholds{hot: 1, exit: 1, period: samplePeriod, samples: 1, instrsPerSample: mostInstrs, edge: 1, rounds: 1}
	rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode()}, late)[1:]
	for _, r := range rigs {
		r.Slots[seed], r.Slots[factor] = 1, 6364136223846793005
		r.Slots[hart.SP], r.Slots[start], r.Slots[size] = dataAddress, textAddress, 7*4
		r.Refuel(samplePeriod + 4*fuelMargin)
		if stop := r.Run(); stop.Reason != hart.OutOfFuel || difference(r, rigs[0]) != "" {
			t.Errorf("%T stopped by %v: %s", r.engine, stop, difference(r, rigs[0]))
		}
		e, ok := r.engine.(*Engine)
		if !ok || !e.tiered {
			continue
		}
		if blocks := len(e.second.unit.Blocks); blocks < mostBlocks || blocks > mostBlocks+2*jumpBuckets {
			t.Errorf("the region has %d blocks, and should have stopped at %d", blocks, mostBlocks)
		}
	}
}

// The host leaves out the "invalid" of infinity times zero when it adds a NaN, and must raise no other flag in making up for that.
func TestFusedMultiplyAddOfSpecialValues(t *testing.T) {
	const dynamicRounding = 7
	set := loadSet(t, "rv64gc")
	values := []float64{0, math.Inf(-1), math.NaN(), 1.0 / 3, 1e-310, 3e38}
	for _, single := range []bool{false, true} {
		p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set}
		mnemonic, bitsOf := "fmadd.d", math.Float64bits
		if single {
			mnemonic, bitsOf = "fnmsub.s", func(x float64) uint64 { return hart.Box(uint64(math.Float32bits(float32(x))), 32) }
		}
		p.emit(mnemonic, 0, 1, 2, 3, dynamicRounding)
		p.emit("ebreak")
		p.emit("jal", 0)
		rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode()}, eager)
		for n := range len(values) * len(values) * len(values) {
			for _, r := range rigs {
				r.PC, r.Slots[hart.FFlags] = textAddress, 0
				for f, left := hart.F0+1, n; f <= hart.F0+3; f, left = f+1, left/len(values) {
					r.Slots[f] = bitsOf(values[left%len(values)])
				}
				r.Refuel(2 * fuelMargin)
				if r.Run(); difference(r, rigs[0]) != "" {
					t.Fatalf("%T, %s of %x: %s", r.engine, mnemonic, r.Slots[hart.F0+1:][:3], difference(r, rigs[0]))
				}
			}
		}
	}
}
