package sim_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/testing/harness"
)

// These tests run generated programs under QEMU and under every engine. A program is a series of
// trials; each runs some instructions on many rows of input, and records the registers after each.
// RIVET_SEED chooses other programs.

func newRand() *rand.Rand {
	seed, _ := strconv.ParseUint(os.Getenv("RIVET_SEED"), 10, 64)
	return rand.New(rand.NewPCG(seed, 1))
}

// edgy returns bits that are apt to be special, as an integer or a float of some width.
func edgy(r *rand.Rand, width int, float bool) uint64 {
	run := [...]uint64{r.Uint64(), r.Uint64() << r.UintN(64), r.Uint64() >> r.UintN(64), math.MaxUint64 << r.UintN(65), 1<<r.UintN(65) - 1, 0}[r.IntN(6)]
	if !float || width < 16 {
		top := uint64(1) << (width >> r.UintN(2)) >> 1
		return [...]uint64{run, run, r.Uint64(), r.Uint64N(70), -r.Uint64N(4), top - r.Uint64N(2), -top}[r.IntN(7)] & (1<<width - 1)
	}
	fractionBits := map[int]int{16: 10, 32: 23, 64: 52}[width]
	top := uint64(1)<<(width-1-fractionBits) - 1
	bias := top / 2
	exponent := [...]uint64{0, 1, top - 1, top, bias, bias - 1, bias + r.Uint64N(5), bias + 30 + r.Uint64N(3), bias + 62 + r.Uint64N(3),
		bias/2 + r.Uint64N(2), bias - 126, r.Uint64()}[r.IntN(12)]
	return r.Uint64N(2)<<(width-1) | exponent&top<<fractionBits | run&(1<<fractionBits-1)
}

// A row holds the registers numbered from firstData, integer and then float, and then fcsr and vcsr.
const (
	firstData, dataRegisters = 8, 8
	rowSize                  = 8 * (2*dataRegisters + 2)
	fcsr, vcsr               = 0x003, 0x00f
)

type trial struct {
	name                   string
	input, rows            int
	output, bytesInEachRow int
}

type generator struct {
	builder
	*rand.Rand
	vlen     int // 0 if vectors are not in use
	trials   []trial
	recorded int
	listing  []string
}

func newGenerator(t *testing.T, xlen, vlen int) *generator {
	g := &generator{Rand: newRand(), vlen: vlen}
	g.set = loadSet(t, isa.Config{March: fmt.Sprintf("rv%dgcv_zfh_zba_zbb_zbc_zbs_zkn_zks", xlen)})
	g.li(outPtr, outputAddress)
	g.emit("addi", 2, 0, 0)
	return g
}

// addRows appends input whose floats mostly have one width, and whose vectors have elements of sew bits.
func (g *generator) addRows(rows, floatWidth, sew int) (start int) {
	start = len(g.input)
	put := func(value uint64, width int) {
		g.input = binary.LittleEndian.AppendUint64(g.input, value)[:len(g.input)+width/8]
	}
	for range rows {
		for range dataRegisters {
			put(edgy(g.Rand, g.set.XLEN, false), 64)
		}
		for range dataRegisters {
			width := floatWidth
			if g.IntN(12) == 0 {
				width = 16 << g.IntN(3)
			}
			put(edgy(g.Rand, width, true)|math.MaxUint64<<width, 64)
		}
		// Engines take short cuts when rounding to nearest with the inexact flag up.
		put([...]uint64{g.Uint64N(5) << 5, g.Uint64N(5)<<5 | g.Uint64N(2), 1}[g.IntN(3)], 64)
		put(g.Uint64N(4)<<1, 64)
		for range 32 {
			width, float := min(sew<<(g.IntN(4)/3), 64), g.IntN(2) == 0
			for range g.vlen / max(width, 1) {
				put(edgy(g.Rand, width, float), width)
			}
		}
	}
	return start
}

// moveRow loads or stores a row, and advances the pointer.
func (g *generator) moveRow(store bool) {
	pointer, x, f, v := int64(inPtr), g.word("lw", "ld"), "fld", "vl8re8.v"
	if store {
		pointer, x, f, v = outPtr, g.word("sw", "sd"), "fsd", "vs8r.v"
	}
	for i := range int64(dataRegisters) {
		g.emit(x, firstData+i, 8*i, pointer)
		g.emit(f, firstData+i, 8*(dataRegisters+i), pointer)
	}
	for i, csr := range []int64{fcsr, vcsr}[:1+min(g.vlen, 1)] {
		if store {
			g.emit("csrrs", temporary, csr, 0)
		}
		if g.emit(x, temporary, int64(8*(2*dataRegisters+i)), pointer); !store {
			g.emit("csrrw", 0, csr, temporary)
		}
	}
	g.emit("addi", pointer, pointer, rowSize)
	for group := int64(0); group < 32 && g.vlen != 0; group += 8 {
		g.emit(v, group, pointer)
		g.emit("addi", pointer, pointer, int64(g.vlen))
	}
}

func (g *generator) trial(input, rows int, body func()) {
	g.listing = nil
	g.li(inPtr, int64(inputAddress+input))
	g.loop(rows, func() {
		g.moveRow(false)
		body()
		g.moveRow(true)
	})
	size := rowSize + 4*g.vlen
	g.trials = append(g.trials, trial{strings.Join(g.listing, "; "), input, rows, g.recorded, size})
	g.recorded += rows * size
}

// operands draws values that the instruction allows, with registers from those that a row records.
func (g *generator) operands(in *isa.Instr) (values isa.Values) {
	for ok := false; !ok; ok = in.Allows(&values) {
		for i, o := range in.Operands {
			switch {
			case o.Kind == isa.VReg:
				values[i] = g.Int64N(32) &^ (1<<g.IntN(4) - 1)
			case o.Kind.IsRegister() && o.Min == o.Max:
				values[i] = o.Min
			case o.Kind == isa.XReg && g.IntN(12) == 0:
				values[i] = 0
			case o.Kind.IsRegister():
				values[i] = firstData + g.Int64N(dataRegisters)
			case o.Kind == isa.PCRel:
				values[i] = int64(in.Length + 4)
			default:
				values[i] = [...]int64{o.Min, o.Max, 0, o.Align, o.Min + g.Int64N(o.Max-o.Min+1), o.Min + g.Int64N(o.Max-o.Min+1)}[g.IntN(6)] &^ (o.Align - 1)
				if o.Wrap != 0 {
					values[i] &= 1<<o.Wrap - 1
				}
			}
		}
		if base := baseOperand(in); base >= 0 && values[base] == 0 {
			values[base] = firstData
		}
	}
	return values
}

// baseOperand returns the operand that is written in parentheses, or -1.
func baseOperand(in *isa.Instr) int {
	if at := bytes.IndexByte(in.Syntax, '('); at >= 0 {
		return int(in.Syntax[at+1])
	}
	return -1
}

// place emits an instruction, with its base in the scratch memory, and something for a jump to skip.
func (g *generator) place(in *isa.Instr, values isa.Values) {
	if base := baseOperand(in); base >= 0 {
		g.li(values[base], scratchAddress+scratchSize/2+8*g.Int64N(4))
	}
	g.encode(in, &values)
	g.listing = append(g.listing, in.Format(g.set, &values))
	if slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Kind == isa.PCRel }) {
		g.emit("xori", firstData, firstData, 0x555)
	}
}

// scalars returns the instructions that depend on nothing but data registers and memory.
func (g *generator) scalars() (list []*isa.Instr) {
	for _, in := range g.set.Instrs {
		base, _ := in.Uncompress(new(isa.Values))
		// QEMU 7.2 gets ctzw wrong when the low word is zero.
		if base.IsVector() || slices.Contains([]string{"jalr", "wfi", "ctzw"}, base.Mnemonic) {
			continue
		}
		if !slices.ContainsFunc(base.Behaviour().Ports, func(p isa.Port) bool {
			return p.Kind == isa.TrapPort || p.Kind == isa.CSRPort || p.Kind == isa.StatePort
		}) {
			list = append(list, in)
		}
	}
	return list
}

func floatWidthOf(in *isa.Instr) int {
	base, _ := in.Uncompress(new(isa.Values))
	for _, p := range base.Behaviour().Ports {
		if p.Kind == isa.FPort && p.Read {
			return p.Type.Bits()
		}
	}
	return 64
}

func (g *generator) check(t *testing.T) {
	t.Helper()
	qemu, image := fmt.Sprint("qemu-riscv", g.set.XLEN), g.finish()
	harness.Need(t, qemu)
	path := filepath.Join(t.TempDir(), "trials")
	if err := os.WriteFile(path, image, 0o755); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), qemu, "-cpu",
		fmt.Sprintf("rv%d,v=true,vext_spec=v1.0,vlen=%d,Zfh=true,zkn=true,zks=true", g.set.XLEN, max(g.vlen, 128)), path)
	cmd.Dir, cmd.Stderr = filepath.Dir(path), t.Output()
	want, err := cmd.Output()
	if err != nil || len(want) != scratchSize+g.recorded {
		t.Fatalf("QEMU printed %d bytes of %d: %v", len(want), scratchSize+g.recorded, err)
	}

	var counts *sim.Stats
	for _, engine := range sim.Engines() {
		m := newMachine(t, image, g.set, sim.Options{Engine: engine, VLEN: g.vlen, Counting: true, Eager: true})
		g.compare(t, engine, output(t, m), want)
		if stats := m.Stats(); stats.Instructions != m.Retired() || counts != nil && !reflect.DeepEqual(stats, counts) {
			t.Errorf("%s retired %d instructions and counted %v; the engine before it counted %v", engine, m.Retired(), stats, counts)
		} else {
			counts = stats
		}
	}
	// Only a run that counts nothing has the JIT's second tier, and the lifter's templates.
	m := newMachine(t, image, g.set, sim.Options{VLEN: g.vlen, Eager: true})
	if g.compare(t, sim.Fastest, output(t, m), want); m.Retired() != counts.Instructions {
		t.Errorf("without counts it retired %d instructions, not %d", m.Retired(), counts.Instructions)
	}
}

func (g *generator) compare(t *testing.T, engine sim.EngineKind, got, want []byte) {
	t.Helper()
	failures := 0
	for _, trial := range g.trials {
		for row := range trial.rows {
			at, size := scratchSize+trial.output+row*trial.bytesInEachRow, trial.bytesInEachRow
			if bytes.Equal(got[at:at+size], want[at:at+size]) {
				continue
			}
			var report strings.Builder
			for word := 0; word < size; word += 8 {
				before, a, b := binary.LittleEndian.Uint64(g.input[trial.input+row*size+word:]),
					binary.LittleEndian.Uint64(got[at+word:]), binary.LittleEndian.Uint64(want[at+word:])
				if a != b {
					fmt.Fprintf(&report, "\n%s was %#x, is %#x, should be %#x", g.wordName(word), before, a, b)
				} else if strings.Contains(trial.name, strings.Fields(g.wordName(word))[0]) || word == rowSize-16 {
					fmt.Fprintf(&report, "\n%s was %#x", g.wordName(word), before)
				}
			}
			t.Errorf("%s: %s%s", engine, trial.name, &report)
			if failures++; failures == 10 {
				return
			}
			break
		}
	}
	if failures == 0 && !bytes.Equal(got, want) {
		t.Errorf("%s leaves other contents in memory than QEMU", engine)
	}
}

func (g *generator) wordName(offset int) string {
	switch i := int64(offset / 8); {
	case i < 2*dataRegisters:
		return isa.RegisterName(isa.OperandKind(i/dataRegisters), firstData+i%dataRegisters)
	case offset < rowSize:
		return [...]string{"fcsr", "vcsr"}[i%2]
	}
	return fmt.Sprintf("v%d, byte %d", (offset-rowSize)/(g.vlen/8), (offset-rowSize)%(g.vlen/8))
}

func bothWidths(t *testing.T, test func(t *testing.T, xlen int)) {
	for _, xlen := range [...]int{32, 64} {
		t.Run(fmt.Sprint("rv", xlen), func(t *testing.T) { test(t, xlen) })
	}
}

// TestEachInstruction gives a float instruction each static rounding mode, and the dynamic one.
func TestEachInstruction(t *testing.T) {
	bothWidths(t, func(t *testing.T, xlen int) {
		const rows = 1000
		g := newGenerator(t, xlen, 0)
		inputs := map[int]int{16: g.addRows(rows, 16, 0), 32: g.addRows(rows, 32, 0), 64: g.addRows(rows, 64, 0)}
		for _, in := range g.scalars() {
			for _, mode := range [...]int64{0, 1, 2, 3, 4, 7, 7} {
				values, rows := g.operands(in), rows/10
				if rm := in.Role(isa.RoundingRole); rm >= 0 {
					values[rm], rows = mode, rows*int(3+mode)
				}
				g.trial(inputs[floatWidthOf(in)], rows, func() { g.place(in, values) })
			}
		}
		g.check(t)
	})
}

func TestRandomStreams(t *testing.T) {
	bothWidths(t, func(t *testing.T, xlen int) {
		const rows = 100
		g := newGenerator(t, xlen, 0)
		inputs, instrs := [...]int{g.addRows(rows, 32, 0), g.addRows(rows, 64, 0)}, g.scalars()
		for range 400 {
			g.trial(inputs[g.IntN(2)], rows, func() {
				for range 2 + g.IntN(30) {
					in := instrs[g.IntN(len(instrs))]
					g.place(in, g.operands(in))
				}
			})
		}
		g.check(t)
	})
}

// vectorTrial tries an instruction with a random vtype and random operands, if they are legal.
func (g *generator) vectorTrial(in *isa.Instr, inputs map[int]int, rows, indices int) bool {
	sew, lmul := 8<<g.IntN(4), g.IntN(7)-3
	vtype, vector, values := isa.MakeVType(sew, lmul), in.Vector(sew), g.operands(in)
	if sew > 64<<(lmul+3)>>3 || vector == nil || !vector.Legal(&values, vtype, g.vlen) {
		return false
	}
	if strings.HasPrefix(in.Mnemonic, "vslide1") && sew > g.set.XLEN {
		return false // QEMU 7.2 does not extend the scalar's sign
	}
	g.trial(inputs[sew], rows, func() {
		// What follows the base is a stride or a vector of offsets, which must stay small.
		if base := baseOperand(in); base >= 0 && base+1 < len(in.Operands) {
			switch after := values[base+1]; in.Operands[base+1].Kind {
			case isa.XReg:
				values[base+1] = firstData + (values[base]+1)%dataRegisters
				g.li(values[base+1], 8*g.Int64N(5)-16)
			case isa.VReg:
				g.li(temporary, int64(inputAddress+indices))
				g.emit("vl8re8.v", after&^7, temporary)
			}
		}
		g.emit("andi", temporary, firstData, int64(min(2*vtype.VLMax(g.vlen), 2048)-1))
		g.emit("vsetvli", temporary, temporary, int64(vtype))
		g.listing = append(g.listing, "vsetvli s0, "+vtype.String())
		g.place(in, values)
	})
	return true
}

func TestEachVectorInstruction(t *testing.T) {
	for _, shape := range [...]struct{ xlen, vlen, trials int }{{64, 128, 4}, {32, 256, 2}, {64, 1024, 1}} {
		t.Run(fmt.Sprintf("rv%d-vlen%d", shape.xlen, shape.vlen), func(t *testing.T) {
			rows := 4 * shape.trials
			g := newGenerator(t, shape.xlen, shape.vlen)
			inputs := map[int]int{}
			for sew := 8; sew <= 64; sew *= 2 {
				inputs[sew] = g.addRows(rows, max(sew, 16), sew)
			}
			indices := len(g.input)
			for range g.vlen / 8 {
				g.input = binary.LittleEndian.AppendUint64(g.input, g.Uint64N(32)*8)
			}
			for _, in := range g.set.Instrs {
				// QEMU 7.2 crashes on the conversions that have a rounding mode of their own.
				if !in.IsVector() || strings.Contains(in.Mnemonic, ".rtz.") || strings.Contains(in.Mnemonic, ".rod.") {
					continue
				}
				done := 0
				for try := 0; try < 2000 && done < shape.trials; try++ {
					if g.vectorTrial(in, inputs, rows, indices) {
						done++
					}
				}
				if done == 0 && g.set.XLEN == 64 {
					t.Errorf("%s is never legal", in.Mnemonic)
				}
			}
			g.check(t)
		})
	}
}

// TestFusedStreams has the sequences that the JIT's second tier fuses. Their temporary is mostly overwritten, or nothing could be left out.
func TestFusedStreams(t *testing.T) {
	bothWidths(t, func(t *testing.T, xlen int) {
		const rows = 200
		g := newGenerator(t, xlen, 0)
		input := g.addRows(rows, 64, 0)
		emit := func(mnemonic string, operands ...int64) {
			g.emit(mnemonic, operands...)
			g.listing = append(g.listing, fmt.Sprint(mnemonic, operands))
		}
		oneOf := func(wide, word string) string { return [...]string{wide, g.word(wide, word)}[g.IntN(2)] }
		sequences := []func(x, y, z, t int64){
			func(x, y, _, t int64) { // a rotation
				n := 1 + g.Int64N(31)
				emit(oneOf("slli", "slliw"), t, y, n)
				emit(oneOf("srli", "srliw"), x, y, 32-n)
				emit("or", x, x, t)
			},
			func(x, y, z, t int64) { // a sum with its carry
				emit("add", y, y, z)
				emit("sltu", t, y, z)
				emit(oneOf([]string{"add", "sub"}[g.IntN(2)], "addw"), x, x, t)
			},
			func(x, y, z, t int64) { // a conditional difference
				emit([]string{"slt", "sltu"}[g.IntN(2)], t, x, y)
				emit(oneOf("addi", "addiw"), t, t, -1)
				emit("and", t, t, z)
				emit(oneOf("sub", "subw"), x, x, t)
			},
			func(x, y, z, t int64) { // an index
				emit("slli", t, y, int64(xlen-16))
				emit([]string{"srli", "srai"}[g.IntN(2)], t, t, int64(xlen-16)-g.Int64N(4))
				emit("add", x, t, z)
			},
			func(x, y, z, t int64) { // both halves of a product
				emit("mulhu", t, y, z)
				emit("mul", x, y, z)
				emit("xor", x, x, t)
			},
			func(x, y, z, _ int64) { // a branch over one instruction
				emit([]string{"blt", "bgeu", "bne"}[g.IntN(3)], x, y, 8)
				emit(oneOf("add", "addw"), x, y, z)
			},
			func(x, _, _, t int64) { // a word from its bytes, in either order
				order := 3 * g.Int64N(2)
				emit("lbu", x, order-rowSize, inPtr)
				for n := int64(1); n < 4; n++ {
					emit("lbu", t, (n^order)-rowSize, inPtr)
					emit(oneOf("slli", "slliw"), t, t, 8*n)
					emit("or", x, x, t)
				}
			},
		}
		for range 200 {
			g.trial(input, rows, func() {
				for range 1 + g.IntN(12) {
					r := g.Perm(dataRegisters - 1)
					sequences[g.IntN(len(sequences))](firstData+1+int64(r[0]), firstData+1+int64(r[1]), firstData+1+int64(r[2]), firstData)
				}
			})
		}
		g.check(t)
	})
}
