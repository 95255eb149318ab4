package jit

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/mem"
)

// These tests run random programs, full of loops, calls, wild addresses and
// traps, under the JIT and under the interpreter. The two must agree on all of
// the state whenever they stop, and on the count of every instruction.

var (
	firstSeed = flag.Uint64("first", 0, "the seed of the first random program")
	programs  = flag.Uint64("programs", 8, "how many random programs each test runs")
)

const (
	textAddress = 0x10000
	dataAddress = 0x40000
	dataSize    = 4 * mem.PageSize
	// Registers from sp to lastPointer mostly point into the data.
	lastPointer = 4
)

// rig is a hart with an engine.
type rig struct {
	*hart.Hart
	hart.Engine
}

func loadSet(t testing.TB, march string, files ...*diag.Source) *isa.Set {
	t.Helper()
	set, err := isa.Load(isa.Config{March: march, Files: files, Experimental: true})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// newRig makes a JIT with the given thresholds, or an interpreter if they are nil.
func newRig(t testing.TB, set *isa.Set, vlen int, text []byte, perm mem.Perm, after *thresholds) rig {
	t.Helper()
	if !Available() {
		t.Skip("this host has no JIT")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	space, err := mem.New(set.XLEN)
	must(err)
	must(space.Map(textAddress, uint64(len(text)), perm))
	must(space.Patch(textAddress, text))
	must(space.Map(dataAddress, dataSize, mem.Write))
	h, err := hart.New(set, space, vlen, false)
	must(err)
	h.PC = textAddress
	interpreter := interp.New(h)
	r := rig{h, interpreter}
	if after != nil {
		e, err := New(h, interpreter, Options{Counting: true})
		must(err)
		e.after, r.Engine = *after, e
	}
	t.Cleanup(func() { must(r.Close()); must(space.Close()) })
	return r
}

func (r rig) data() []byte {
	data, _ := r.Mem.Writable(dataAddress, dataSize)
	return data
}

func (r rig) counts() map[uint64]uint64 {
	counts := map[uint64]uint64{}
	r.Counts(func(pc uint64, _ *isa.Instr, count uint64) { counts[pc] += count })
	return counts
}

// program is a list of instructions whose branches have yet to be aimed.
type program struct {
	*rand.Rand
	set       *isa.Set
	registers int64
	instrs    []*isa.Instr
	values    []isa.Values
	addresses []uint64
}

func (p *program) emit(mnemonic string, operands ...int64) {
	var values isa.Values
	copy(values[:], operands)
	p.instrs, p.values = append(p.instrs, p.set.Instr(mnemonic)), append(p.values, values)
}

func (p *program) pointer() int64 { return 2 + p.Int64N(lastPointer-1) }

func (p *program) register() int64 {
	if p.IntN(16) == 0 {
		return 0
	}
	return lastPointer + 2 + p.Int64N(p.registers)
}

func (p *program) random(in *isa.Instr) {
	var values isa.Values
	for range 50 {
		for n, o := range in.Operands {
			switch {
			case o.Kind == isa.VReg:
				values[n] = p.Int64N(32) &^ (1<<p.IntN(4) - 1)
			case o.Kind == isa.XReg && bytes.Contains(in.Syntax, []byte{'(', byte(n)}) && p.IntN(64) > 0:
				values[n] = p.pointer()
			case o.Kind.IsRegister():
				values[n] = p.register()
			case o.Kind == isa.CSRNumber:
				values[n] = []int64{1, 1, 1, 2, 3, 9, 10, 0xc20, 0xc22}[p.IntN(9)]
			case o.Kind == isa.VTypeImm:
				values[n] = p.Int64N(4)<<3 | []int64{0, 0, 1, 1, 2, 3, 6, 7}[p.IntN(8)]
			case o.Role == isa.RoundingRole && p.IntN(4) > 0:
				values[n] = 7
			case o.Kind != isa.PCRel:
				values[n] = []int64{o.Min, o.Max, 0, 1, 8, 32, o.Min + p.Int64N(o.Max-o.Min+1)}[p.IntN(7)] &^ (o.Align - 1)
			}
		}
		if in.Allows(&values) {
			p.instrs, p.values = append(p.instrs, in), append(p.values, values)
			return
		}
	}
}

// generate makes a program that is mostly of the instructions in focus.
func generate(r *rand.Rand, set *isa.Set, focus, support []*isa.Instr) *program {
	p := &program{Rand: r, set: set, registers: []int64{3, 10, 26}[r.IntN(3)]}
	chosen := make([]*isa.Instr, 4+r.IntN(40))
	for n := range chosen {
		chosen[n] = focus[r.IntN(len(focus))]
	}
	spacing := 40 << r.IntN(4)
	for range 30 + r.IntN(400) {
		switch kind := r.IntN(spacing); {
		case kind < 5:
			p.emit([]string{"beq", "bne", "blt", "bgeu"}[r.IntN(4)], p.register(), p.register())
		case kind == 5:
			p.emit("jal", r.Int64N(2))
		case kind == 6:
			p.emit("jalr", r.Int64N(4)/3, 0, 1)
		case kind == 7:
			p.emit("lui", p.pointer(), (dataAddress+dataSize/2)>>12)
		case kind == 8:
			p.emit("addi", p.pointer(), p.pointer(), 8*(r.Int64N(64)-32))
		case kind == 9 && r.IntN(4) == 0:
			p.emit("addi", p.pointer(), p.register(), 0)
		case kind == 10:
			x := p.register()
			p.emit("slli", x, p.register(), []int64{1, 3, 16, 24}[r.IntN(4)]+int64(set.XLEN-32)*r.Int64N(2))
			if count := p.values[len(p.values)-1][2]; r.IntN(3) > 0 {
				p.emit([]string{"srli", "srai"}[r.IntN(2)], x, x, count)
			} else {
				p.emit("add", x, p.register(), x)
			}
		case r.IntN(4) == 0:
			p.random(support[r.IntN(len(support))])
		default:
			p.random(chosen[r.IntN(len(chosen))])
		}
	}
	p.emit("jal", 0)
	return p
}

func (p *program) encode() (text []byte) {
	address := uint64(textAddress)
	for _, in := range p.instrs {
		p.addresses, address = append(p.addresses, address), address+uint64(in.Length)
	}
	for n, in := range p.instrs {
		for k, o := range in.Operands {
			if o.Kind != isa.PCRel {
				continue
			}
			to := min(max(n+[]int{2, 3, 5, 9, 30, -4, -12, -60}[p.IntN(8)], 0), len(p.instrs)-1)
			if distance := int64(p.addresses[to] - p.addresses[n]); n == len(p.instrs)-1 {
				p.values[n][k] = int64(textAddress - p.addresses[n])
			} else if o.Fits(distance) {
				p.values[n][k] = distance
			}
		}
		text = binary.LittleEndian.AppendUint64(text, in.Encode(&p.values[n]))[:len(text)+in.Length]
	}
	return text
}

func (p *program) String() string {
	var text strings.Builder
	for n, in := range p.instrs {
		fmt.Fprintf(&text, "%x: %s\n", p.addresses[n], in.Format(p.set, &p.values[n]))
	}
	return text.String()
}

func (p *program) word() uint64 {
	single := uint64(math.Float32bits(float32(p.NormFloat64() * float64(int(1)<<p.IntN(34)))))
	return []uint64{
		p.Uint64(), p.Uint64() >> p.UintN(64), -p.Uint64N(3), p.Uint64N(70), 1 << p.UintN(64), uint64(int32(p.Uint32())),
		hart.Box(single, 32), single<<32 | single>>1, math.Float64bits(p.NormFloat64() * 100),
	}[p.IntN(9)]
}

// shuffle gives the harts one new, random state.
func (p *program) shuffle(rigs ...rig) {
	h, data := rigs[0].Hart, rigs[0].data()
	h.PC = p.addresses[p.IntN(len(p.addresses))]
	for n := range hart.Slot(32) {
		h.Slots[n], h.Slots[hart.F0+n] = h.Word(p.word()), p.word()
		if p.IntN(4) > 0 {
			h.Slots[hart.F0+n] = hart.Box(uint64(math.Float32bits(float32(p.NormFloat64()*50))), 32)
		}
	}
	h.Slots[hart.X0], h.Slots[hart.RA] = 0, p.addresses[p.IntN(len(p.addresses))]
	for n := hart.SP; n <= lastPointer; n++ {
		h.Slots[n] = dataAddress + 8*p.Uint64N(dataSize/8)
	}
	h.Slots[hart.FRM], h.Slots[hart.FFlags], h.Slots[hart.VXSat] = p.Uint64N(4), 0, 0
	for _, bytes := range [][]byte{h.Vector(0), data[dataSize/2-256:][:512]} {
		for ; len(bytes) > 0; bytes = bytes[8:] {
			binary.LittleEndian.PutUint64(bytes, p.word())
		}
	}
	var context hart.Context
	h.Save(&context)
	for _, other := range rigs[1:] {
		other.Restore(&context)
		copy(other.data(), data)
	}
}

func difference(got, want rig) string {
	var x, y hart.Context
	got.Save(&x)
	want.Save(&y)
	for n := range x.Slots {
		if x.Slots[n] != y.Slots[n] {
			return fmt.Sprintf("slot %d is %#x, not %#x", n, x.Slots[n], y.Slots[n])
		}
	}
	for n := range 32 {
		if x, y := got.Vector(n)[:got.VLEN/8], want.Vector(n)[:got.VLEN/8]; !bytes.Equal(x, y) {
			return fmt.Sprintf("v%d is %x, not %x", n, x, y)
		}
	}
	switch {
	case got.PC != want.PC || got.Fuel != want.Fuel:
		return fmt.Sprintf("pc and fuel are %#x and %d, not %#x and %d", got.PC, got.Fuel, want.PC, want.Fuel)
	case !bytes.Equal(got.data(), want.data()):
		return "memory differs"
	}
	return ""
}

func compareEngines(t *testing.T, set *isa.Set, isFocus, isSupport func(*isa.Instr) bool) {
	pick := func(wanted func(*isa.Instr) bool) []*isa.Instr {
		return slices.DeleteFunc(slices.Clone(set.Instrs), func(in *isa.Instr) bool { return !wanted(in) })
	}
	focus, support := pick(isFocus), pick(isSupport)
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, uint64(len(focus))))
			p := generate(r, set, focus, support)
			text, vlen := p.encode(), 128<<r.IntN(3)
			after := []thresholds{{0, 1, 1}, {2, 3, 2}, {4, 12, 3}}[r.IntN(3)]
			got, want := newRig(t, set, vlen, text, mem.Exec, &after), newRig(t, set, vlen, text, mem.Exec, nil)
			for round := range 300 {
				if round%3 == 0 || want.PC < textAddress || want.PC > p.addresses[len(p.addresses)-1] {
					p.shuffle(got, want)
				}
				start, fuel := want.PC, fuelMargin+r.Int64N(1<<r.IntN(11))
				got.Refuel(fuel)
				want.Refuel(fuel)
				got.Engine.(*Engine).astray = 0
				stop, wantStop := got.Run(), want.Run()
				if problem := difference(got, want); problem != "" || stop != wantStop {
					t.Fatalf("from %#x to %#x in round %d: %s; stopped by %v and %v\n%s", start, want.PC, round, problem, stop, wantStop, p)
				}
				if n, ok := slices.BinarySearch(p.addresses, want.PC); ok && stop.Reason != hart.OutOfFuel {
					got.PC = p.addresses[(n+1)%len(p.addresses)]
					want.PC = got.PC
				}
			}
			if !maps.Equal(got.counts(), want.counts()) {
				t.Errorf("the counts are\n%x, not\n%x", got.counts(), want.counts())
			}
		})
	}
}

func isBasic(in *isa.Instr) bool {
	return slices.Contains([]string{"add", "addi", "addiw", "lui", "lw", "lbu", "ld", "sw", "sd", "flw", "fsw", "fld", "fadd.s"}, in.Mnemonic)
}

func bothWidths(t *testing.T, test func(t *testing.T, base string)) {
	for _, base := range []string{"rv32", "rv64"} {
		t.Run(base, func(t *testing.T) { test(t, base) })
	}
}

func TestScalarPrograms(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		set := loadSet(t, base+"gc_zba_zbb_zbc_zbs_zbkb_zicond_zfh")
		compareEngines(t, set, func(in *isa.Instr) bool { return in.Ext.Name == "i" || in.Ext.Name == "m" || in.Ext.Name == "zmmul" }, isBasic)
		compareEngines(t, set, func(in *isa.Instr) bool { return in.Ext.Name == "f" || in.Ext.Name == "d" }, isBasic)
		compareEngines(t, set, func(*isa.Instr) bool { return true }, isBasic)
	})
}

func TestVectorPrograms(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		compareEngines(t, loadSet(t, base+"gcv_zvbb_zvkned_zvknf0p1"), (*isa.Instr).IsVector, func(in *isa.Instr) bool {
			return in.Mnemonic == "vsetvli" || in.Mnemonic == "vsetivli" || in.Mnemonic == "addi"
		})
	})
}

func TestVendorPrograms(t *testing.T) {
	for _, march := range []string{"rv32gc_xcvalu_xcvbi_xcvmac_xcvmem", "rv32gc_xfar", "rv64gc_xtheadba_xtheadbb_xtheadcondmov_xtheadmac_xtheadmemidx"} {
		t.Run(march, func(t *testing.T) {
			compareEngines(t, loadSet(t, march), func(in *isa.Instr) bool { return in.Ext.Custom() }, isBasic)
		})
	}
}
