package mc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// pairs has two branches that are opposites, and one whose opposite has another range.
const pairs = `extension xpairs 1.0 "Branches"
operand mask: u5
operand wide: s5
operand near: pcrel(s13)
instr p.bany rs1, mask, near {
    encoding near[12|10:5] mask rs1 000 near[4:1|11] 0001011
    if (x[rs1] & mask) != 0 { pc = pc + near }
}
instr p.bnone rs1, mask, near {
    encoding near[12|10:5] mask rs1 001 near[4:1|11] 0001011
    if (x[rs1] & mask) == 0 { pc = pc + near }
}
instr p.beqi rs1, mask, near {
    encoding near[12|10:5] mask rs1 010 near[4:1|11] 0001011
    if x[rs1] == mask { pc = pc + near }
}
instr p.bnei rs1, wide, near {
    encoding near[12|10:5] wide rs1 011 near[4:1|11] 0001011
    if x[rs1] != sx(wide) { pc = pc + near }
}
`

// bench is a unit with an open .text, and what is needed to fill it.
type bench struct {
	*Unit
	*Stream
	t *testing.T
	e *Encoder
}

func newBench(t *testing.T, march string, sources ...*diag.Source) *bench {
	t.Helper()
	set, err := isa.Load(isa.Config{March: march, Files: sources})
	if err != nil {
		t.Fatal(err)
	}
	u := NewUnit(set.XLEN, 0)
	return &bench{u, &u.Section(Conventional(".text")).Stream, t, NewEncoder(set)}
}

const a0, a1 = 10, 11

// refer appends an instruction whose last operand is m of v.
func (b *bench) refer(mnemonic string, m Modifier, v Value, others ...int64) {
	b.t.Helper()
	var values isa.Values
	copy(values[:], others)
	if err := b.Symbolic(b.e, b.e.Set.Instr(mnemonic), &values, len(others), m, v); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) text() *obj.Section {
	b.t.Helper()
	file, problems := b.Finish()
	if problems != nil {
		b.t.Fatal(problems)
	}
	return file.Section(".text")
}

func (b *bench) wantProblem(want string) {
	b.t.Helper()
	if _, problems := b.Finish(); len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
		b.t.Errorf("got %v, want %q", problems, want)
	}
}

// words returns the instructions that start a section, as hexadecimal.
func words(data []byte, count int) (list []string) {
	for range count {
		if data[0]&3 == 3 {
			list, data = append(list, fmt.Sprintf("%08x", binary.LittleEndian.Uint32(data))), data[4:]
		} else {
			list, data = append(list, fmt.Sprintf("%04x", binary.LittleEndian.Uint16(data))), data[2:]
		}
	}
	return list
}

func relocs(s *obj.Section) (list []string) {
	for _, r := range s.Relocs {
		list = append(list, fmt.Sprintf("%d %v%+d", r.Offset, r.Type, r.Addend))
	}
	return list
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOppositesComeFromBehaviours(t *testing.T) {
	b := newBench(t, "rv32ic", diag.NewSource("xpairs.isa", pairs))
	var found []string
	for _, in := range b.e.Set.Instrs {
		if in.Expands != nil || pcrelIndex(in) < 0 {
			continue
		}
		if other := b.opposite(in); other != nil {
			found = append(found, in.Mnemonic+" "+other.Mnemonic)
		}
	}
	slices.Sort(found)
	equal(t, found, "beq bne", "bge blt", "bgeu bltu", "blt bge", "bltu bgeu", "bne beq", "p.bany p.bnone", "p.bnone p.bany")
}

func TestBranchTakesTheShortestFormThatReaches(t *testing.T) {
	for gap, want := range map[int64][]string{
		252:  {"cd7d"},             // c.beqz, as far as it goes
		254:  {"10050163"},         // beqz
		4090: {"7e050fe3"},         // as far as that goes
		4092: {"e119", "0000106f"}, // c.bnez round a jal
	} {
		b := newBench(t, "rv32ic")
		target := b.NewLabel()
		b.refer("beq", Plain, Address(target), a0, 0)
		b.Fill(gap, 0)
		b.Label(target)
		text := b.text()
		equal(t, words(text.Data, len(want)), want...)
		equal(t, relocs(text))
	}
}

func TestOneBranchGrowsAnother(t *testing.T) {
	b := newBench(t, "rv32ic")
	near, far := b.NewLabel(), b.NewLabel()
	b.refer("beq", Plain, Address(near), a0, 0)
	b.refer("beq", Plain, Address(far), a0, 0)
	b.Fill(250, 0) // near is just in reach of c.beqz, if the second branch is short too
	b.Label(near)
	b.Fill(100, 0)
	b.Label(far)
	equal(t, words(b.text().Data, 2), "10050163", "16050163")
}

func TestFarBranchWithoutAnOppositeIsChained(t *testing.T) {
	b := newBench(t, "rv32i", diag.NewSource("xpairs.isa", pairs))
	b.refer("p.beqi", Plain, Address(b.Named("elsewhere")), a0, 3)
	text := b.text()
	equal(t, words(text.Data, 3), "0035240b", "0080006f", "0000006f")
	equal(t, relocs(text), "8 R_RISCV_JAL+0")
}

func TestDistanceAcrossACallIsLeftToTheLinker(t *testing.T) {
	for relax, want := range map[bool][]string{
		true:  {"0 R_RISCV_CALL_PLT+0", "0 R_RISCV_RELAX+0", "8 R_RISCV_ADD32+0", "8 R_RISCV_SUB32+0", "12 R_RISCV_ALIGN+14"},
		false: {"0 R_RISCV_CALL_PLT+0"},
	} {
		b := newBench(t, "rv32ic")
		b.e.Relax, b.Flags = relax, obj.FlagRVC
		start := b.Mark()
		b.Call(b.e, 1, 1, Address(b.Named("f")))
		b.Data(4, Distance(start, b.Mark()))
		b.AlignCode(b.e, 16, 16)
		text := b.text()
		equal(t, relocs(text), want...)
		if got := text.Data[8]; !relax && got != 8 {
			t.Errorf("the distance is %d, want 8", got)
		}
	}
}

func TestLowPartKeepsItsAddend(t *testing.T) {
	pair := func(gap int64) *bench {
		b := newBench(t, "rv32i")
		b.e.Relax = false
		high, target := b.Mark(), b.NewLabel()
		b.refer("auipc", PCRelHi, Address(target), a0)
		b.refer("addi", PCRelLo, Value{Add: high, Const: 4}, a1, a0)
		b.Fill(gap, 0)
		b.Label(target)
		return b
	}
	equal(t, words(pair(8).text().Data, 2), "00000517", "01450593")
	pair(0x7fc - 8).wantProblem("needs another %pcrel_hi")
}

func TestLEB128GrowsToFit(t *testing.T) {
	b := newBench(t, "rv32i")
	start, end := b.Mark(), b.NewLabel()
	b.LEB128(Distance(start, end), false)
	b.Fill(127, 0) // with one byte for the number that is 128, which needs two
	b.Label(end)
	if got := b.text().Data[:2]; !bytes.Equal(got, []byte{0x81, 0x01}) {
		t.Errorf("got % x, want 81 01", got)
	}
}

func TestDetachedStreamIsRenumbered(t *testing.T) {
	b := newBench(t, "rv32i")
	const own = Symbol(-1)
	var part Stream
	part.Int(4, 7)
	part.Label(own)
	part.Data(4, Address(own))
	b.Int(8, 0)
	named := b.Named("joined")
	b.Append(part.Detach(), func(s Symbol) Symbol { return map[Symbol]Symbol{own: named}[s] })
	file, problems := b.Finish()
	if problems != nil {
		t.Fatal(problems)
	}
	equal(t, relocs(file.Section(".text")), "12 R_RISCV_32+0")
	if sym := file.Symbol("joined"); sym.Value != 12 || sym.Bind != elf.STB_LOCAL {
		t.Errorf("the symbol is %+v", sym)
	}
}

func TestProblems(t *testing.T) {
	for want, fill := range map[string]func(*bench){
		"256 does not fit in 8 bits": func(b *bench) { b.Data(1, Const(256)) },
		"needs 4 or 8 bytes":         func(b *bench) { b.Data(2, Address(b.Named("x"))) },
		"is not defined":             func(b *bench) { b.Data(4, Address(b.Named(".Lnowhere"))) },
		"must name the label":        func(b *bench) { b.refer("addi", PCRelLo, Address(b.Mark()), a0, a0) },
		"can hold only zeros":        func(b *bench) { b.Unit.Section(Conventional(".bss")).Int(1, 1) },
		"beyond the 1 MiB": func(b *bench) {
			start := b.Mark()
			b.Fill(1<<20+4, 0)
			b.refer("jal", Plain, Address(start), 0)
		},
	} {
		b := newBench(t, "rv32i")
		fill(b)
		b.wantProblem(want)
	}
}
