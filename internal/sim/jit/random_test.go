package jit

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim/exact"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
	"rivet/internal/sim/timing"
)

// These tests run random programs, full of loops, calls, wild addresses and
// traps, under each engine and under package exact, which evaluates the behaviours
// and runs core.Clock. All must agree on all of the state whenever they stop, and
// on the count and the stalls of every instruction.

var (
	firstSeed = flag.Uint64("first", 0, "the seed of the first random program")
	rounds    = flag.Int("rounds", 60, "from how many states each runs")
	programs  = flag.Uint64("programs", 9, "how many random programs each test runs")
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
	engine
	timer *timing.Timer
}

type engine interface {
	Run() hart.Stop
	Invalidate()
	Counts(visit func(in specialise.Counted, times uint64))
	Close() error
}

// evaluator makes an engine of package exact.
type evaluator struct {
	*exact.Stepper
	h *hart.Hart
}

func (e evaluator) Run() (stop hart.Stop) {
	for e.h.Fuel > 0 && stop.Reason == hart.OutOfFuel {
		stop = e.Step()
	}
	return stop
}

func (e evaluator) Counts(visit func(in specialise.Counted, times uint64)) {
	e.Stepper.Counts(func(site timing.Site, times uint64) { visit(specialise.Counted{Site: site}, times) })
}

func (evaluator) Invalidate()  {}
func (evaluator) Close() error { return nil }

// setting is what the rigs of one program have in common.
type setting struct {
	set   *isa.Set
	vlen  int
	text  []byte
	model *core.Model // or nil
	clock hart.Clock
	// alarmed gives the hart devices, and so an alarm, and slow memory.
	alarmed bool
	// secluded holds for the last rig.
	secluded bool
}

type noDevices struct{}

func (noDevices) Load(uint64, int) (uint64, bool) { return 0, false }
func (noDevices) Store(uint64, int, uint64) bool  { return false }
func (noDevices) Time() uint64                    { return 0 }

// oddCore has what no bundled core does.
const oddCore = `core odd "For tests"
from generic
predictor counters: entries 16, history 3, blind 1
penalty branch = mispredicted ? 3 : taken
cycles shift = 1 + (b & 3)
misaligned = 2
cache fetch: size 256, line 16, ways 2, miss 7
cache data: size 256, line 16, ways 4, miss 9, allocates 1, replay 3, window 3
`

// coreFor takes each core in turn, and then none.
func coreFor(t *testing.T, turn int, set *isa.Set) *core.Model {
	var c *core.Core
	var err error
	switch names := core.Bundled(); turn % (len(names) + 2) {
	case len(names):
		c, err = core.Load(diag.NewSource("odd.core", oddCore))
	case len(names) + 1:
		return nil
	default:
		c, err = core.Named(names[turn%(len(names)+2)])
	}
	if err != nil {
		t.Fatal(err)
	}
	return c.Bind(set, nil)
}

func loadSet(t testing.TB, march string, files ...*diag.Source) *isa.Set {
	t.Helper()
	set, err := isa.Load(isa.Config{March: march, Files: files, Experimental: true})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// newRig makes a hart whose engine is the interpreter.
func newRig(t testing.TB, s setting) rig {
	t.Helper()
	set, text := s.set, s.text
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	space, err := mem.New(set.XLEN)
	must(err)
	must(space.Map(textAddress, uint64(len(text)), mem.Exec))
	must(space.Patch(textAddress, text))
	must(space.Map(dataAddress, dataSize, mem.Write))
	h, err := hart.New(set, space, s.vlen, false)
	must(err)
	h.PC = textAddress
	r := rig{Hart: h}
	if s.model != nil {
		r.timer, h.Clock, h.TrapsMisaligned = timing.New(h, s.model), s.clock, s.model.TrapsMisaligned
		if s.alarmed {
			h.Devices, h.Clock = noDevices{}, hart.Running
			r.timer.SetSlow([]timing.SlowMemory{{Base: textAddress + 128, Size: 256, Wait: 2}, {Base: dataAddress, Size: dataSize / 2, Wait: 3}})
		}
	}
	r.engine = interp.NewTimed(h, r.timer)
	t.Cleanup(func() { must(space.Close()) })
	return r
}

// A loop that is longer than the period is resumed in its old code on every turn, and so never reaches the second tier's.
var eagerForLongLoops = thresholds{warm: 0, hot: 1, exit: 1, period: 400, samples: 1, instrsPerSample: mostInstrs, edge: 1, rounds: 0.5}

// testThresholds have code translated and promoted at various stages of what is known of it.
var testThresholds = []thresholds{
	eager,
	eagerForLongLoops,
	{warm: 2, hot: 3, exit: 2, period: 100, samples: 4, instrsPerSample: 100, edge: 1, rounds: 1},
	{warm: 4, hot: 12, exit: 3, period: 20, samples: 3, instrsPerSample: 20, edge: 3, rareShare: 0.1, rounds: 4},
	{warm: 1, hot: 1, exit: 1, period: 50, samples: 1, instrsPerSample: mostInstrs, edge: 1, rounds: 1, aside: true},
}

// newRigs returns one with package exact, and then one for each engine.
func newRigs(t testing.TB, s setting, after thresholds) (rigs []rig) {
	// The JITs come first, while the best addresses are still free.
	for _, kind := range []struct{ counting, secluded bool }{{true, false}, {false, s.secluded}} {
		if !Available() {
			break
		}
		r := newRig(t, s)
		r.SetSecluded(kind.secluded)
		e, err := New(r.Hart, r.engine.(*interp.Engine), Options{Counting: kind.counting})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = e.Close() })
		e.after, r.engine = after, e
		rigs = append(rigs, r)
	}
	reference := newRig(t, s)
	stepper := exact.New(reference.Hart)
	stepper.Timer, reference.engine = reference.timer, evaluator{stepper, reference.Hart}
	return append([]rig{reference, newRig(t, s)}, rigs...)
}

func (r rig) data() []byte {
	data, _ := r.Mem.Writable(dataAddress, dataSize)
	return data
}

type sum struct {
	times  uint64
	stalls core.Stalls
}

func (r rig) counts() map[uint64]sum {
	counts := map[uint64]sum{}
	add := func(pc, runs uint64, each *core.Stalls, times uint64) {
		s := counts[pc]
		if s.times += runs; each != nil {
			s.stalls.Add(each, int64(times))
		}
		if times != 0 {
			counts[pc] = s
		}
	}
	r.Counts(func(in specialise.Counted, times uint64) { add(in.PC, times, in.Stalls, times) })
	if r.timer != nil {
		r.timer.Losses(func(site timing.Site, each *core.Stalls, times uint64) { add(site.PC, 0, each, times) })
	}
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
	// aims holds the instruction that some of them must go to.
	aims         map[int]int
	lastFunction struct {
		entry int
		link  int64
	}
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
			if aim, ok := p.aims[n]; ok {
				to = aim
			}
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
	h.Slots[hart.FRM], h.Slots[hart.FFlags], h.Slots[hart.VXSat], h.Slots[hart.VStart] = p.Uint64N(4), 0, 0, 0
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
	case got.Clock == hart.Running && got.Elapsed() != want.Elapsed():
		return fmt.Sprintf("the time is %d, not %d", got.Elapsed(), want.Elapsed())
	case !bytes.Equal(got.data(), want.data()):
		return "memory differs"
	}
	return ""
}

// runAll runs each rig for the same instructions. The last few of a run are interpreted, and in a loop they may overwrite
// a wrong result. So a run that is cut short ends where the last rig's generated code does.
func runAll(rigs []rig, fuel int64, alarm uint64, cutShort bool) []hart.Stop {
	stops := make([]hart.Stop, len(rigs))
	for n, r := range slices.Backward(rigs) {
		r.Refuel(fuel)
		r.Slots[hart.Alarm] = alarm
		e, isJIT := r.engine.(*Engine)
		if isJIT {
			e.astray = 0
		}
		if !isJIT || !cutShort || n != len(rigs)-1 {
			stops[n] = r.Run()
			continue
		}
		var stopped bool
		if stops[n], stopped = e.runToMargin(); !stopped {
			fuel -= r.Fuel
			r.Refuel(0)
		}
	}
	return stops
}

// compare runs the program from many states, for a while each time.
func (p *program) compare(t *testing.T, rigs []rig) {
	want := rigs[0]
	for round, dirty := 0, false; round < *rounds; round++ {
		if dirty || round%3 == 0 || want.PC < textAddress || want.PC > p.addresses[len(p.addresses)-1] {
			p.shuffle(rigs...)
		}
		start, fuel, alarm := want.PC, fuelMargin+p.Int64N(1<<p.IntN(11)), want.Elapsed()+p.Uint64N(8000)
		stops := runAll(rigs, fuel, alarm, round%4 != 0)
		wantStop := stops[0]
		for n, got := range rigs {
			stop := stops[n]
			// A vector instruction that traps may have done some of its lanes.
			var in hart.Instruction
			_, decodes := want.Decode(want.PC, &in)
			dirty = wantStop.Reason == hart.Trapped && decodes && in.Base.IsVector() && wantStop.Cause != hart.IllegalInstruction
			problem := restoreDead(got, want)
			if problem == "" {
				problem = difference(got, want)
			}
			if dirty && got.PC == want.PC && got.Fuel == want.Fuel {
				problem = ""
			}
			if problem != "" || stop != wantStop {
				t.Fatalf("%T from %#x to %#x in round %d: %s; stopped by %v and %v\n%s", got.engine, start, want.PC, round, problem, stop, wantStop, p)
			}
		}
		if n, ok := slices.BinarySearch(p.addresses, want.PC); ok && wantStop.Reason != hart.OutOfFuel {
			for _, r := range rigs {
				r.PC = p.addresses[(n+1)%len(p.addresses)]
			}
		}
	}
	wanted := want.counts()
	for _, got := range rigs[1:] {
		if e, ok := got.engine.(*Engine); ok && !e.counting {
			continue
		}
		counts := got.counts()
		for _, pc := range p.addresses {
			if counts[pc] != wanted[pc] {
				t.Fatalf("%T counts %v at %#x, not %v\n%s", got.engine, counts[pc], pc, wanted[pc], p)
			}
		}
	}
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
			s := setting{set, 128 << r.IntN(3), p.encode(), coreFor(t, int(seed)+len(focus), set), hart.Unwound + hart.Clock(r.IntN(2)), r.IntN(4) == 0, seed%3 != 0}
			after := testThresholds[r.IntN(len(testThresholds))]
			if p.compare(t, newRigs(t, s, after)); s.model != nil {
				s.model = nil // only then is there a second tier
				p.compare(t, newRigs(t, s, after))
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
	for _, march := range []string{"rv32gc_xcvalu_xcvbi_xcvmac_xcvmem", "rv32gc_xcvbitmanip_xcvsimd", "rv32gc_xfar", "rv64gc_xtheadba_xtheadbb_xtheadcondmov_xtheadmac_xtheadmemidx"} {
		t.Run(march, func(t *testing.T) {
			compareEngines(t, loadSet(t, march), func(in *isa.Instr) bool { return in.Ext.Custom() }, isBasic)
		})
	}
}
