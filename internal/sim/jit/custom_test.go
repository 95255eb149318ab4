package jit

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// describer writes instructions with random behaviours, on integers of odd widths.
type describer struct{ *rand.Rand }

func (d describer) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d describer) integerType() string {
	return d.pick("u", "s") + d.pick("1", "5", "8", "13", "16", "31", "32", "32", "33", "48", "64", "64", "96", "128")
}

// expression returns one of type t.
func (d describer) expression(t string, depth int) string {
	if depth == 0 {
		return fmt.Sprintf("%s(%s)", t, d.pick("x[rs1]", "x[rs2]", "sx(x[rs1])", "x[rd]", "imm", "acc", "bit", "u64(0x8000000080ff7f01)", "u8(3)"))
	}
	inner := d.integerType()
	x, y := d.expression(inner, depth-1), d.expression(inner, d.IntN(depth))
	switch d.IntN(8) {
	case 0:
		return fmt.Sprintf("%s(%s(%s, %s))", t, d.pick("min", "max", "rotl", "rotr"), x, y)
	case 1:
		return fmt.Sprintf("%s(%s(%s))", t, d.pick("abs", "clz", "ctz", "popcount", "~", "-"), x)
	case 2:
		return fmt.Sprintf("(%s %s %s ? %s : %s)", x, d.pick("<", "==", ">=", "!="), y, d.expression(t, depth-1), d.expression(t, 0))
	case 3:
		return fmt.Sprintf("%s(%s %s u%d(%s))", t, x, d.pick("<<", ">>"), 3+d.IntN(6), y)
	}
	return fmt.Sprintf("%s(%s %s %s)", t, x, d.pick("+", "-", "*", "*", "&", "|", "^", "/", "%"), y)
}

func (d describer) statement() string {
	t := d.pick("u8", "s16", "u24", "s32", "u64", "u128")
	place := fmt.Sprintf("mem.%s[x[rs1] + %d]", t, d.IntN(24))
	switch d.IntN(10) {
	case 0:
		return "acc = " + d.expression("u100", 2)
	case 1:
		return "bit = " + d.expression("u1", 2)
	case 2:
		return place + " = " + d.expression(t, 1)
	case 3:
		return fmt.Sprintf("x[rd] = ux(%s)", place)
	case 4:
		return fmt.Sprintf("if %s { %s } else { %s }", d.expression("u1", 1), d.statement(), d.statement())
	case 5:
		return "x[rs2] = " + d.expression("ux", 1)
	}
	return "x[rd] = " + d.expression(d.pick("ux", "s32", "u16"), 3)
}

func (d describer) description() *diag.Source {
	var text strings.Builder
	text.WriteString("extension xodd 1.0 \"Random behaviours\"\noperand imm: s3\nstate acc: u100\nflag bit: u1\n")
	for n := range 128 {
		body := d.statement()
		for d.IntN(3) == 0 {
			body += "\n" + d.statement()
		}
		base := "rs1"
		if strings.Contains(body, "mem.") {
			base = "(rs1)"
		}
		fmt.Fprintf(&text, "instr odd%d rd, %s, rs2, imm {\nencoding %07b rs2 rs1 imm rd 0001011\nmanual\n%s\n}\n", n, base, n, body)
	}
	return diag.NewSource("xodd.isa", text.String())
}

func TestRandomDescriptions(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		set := loadSet(t, base+"gc", describer{rand.New(rand.NewPCG(*firstSeed, 0))}.description())
		compareEngines(t, set, func(in *isa.Instr) bool { return in.Ext.Custom() }, isBasic)
	})
}

// wordsOfWideResults keep the low word of an operation on 64 bits, which no standard instruction does.
const wordsOfWideResults = `extension xlow 1.0 "Low words"
instr low.srl rd, rs1 {
    encoding 0000000 00000 rs1 000 rd 0001011
    x[rd] = s32(x[rs1] >> 8)
}
instr low.less rd, rs1, rs2 {
    encoding 0000000 rs2 rs1 001 rd 0001011
    x[rd] = s32(x[rs1] < x[rs2] ? x[rs1] : 0)
}
instr low.load rd, (rs1) {
    encoding 0000000 00000 rs1 010 rd 0001011
    x[rd] = s32(mem.u64[x[rs1]])
}
`

// Such a result is not that of the operation, so no rule may look through it.
func TestWordsOfWideResults(t *testing.T) {
	set := loadSet(t, "rv64gc", diag.NewSource("xlow.isa", wordsOfWideResults))
	const pointer, x, y, z, sum = 3, 10, 11, 12, 13
	for name, use := range map[string]func(p *program){
		"rotation": func(p *program) { p.emit("low.srl", y, x); p.emit("slli", z, x, 56); p.emit("or", y, z, y) },
		"operand":  func(p *program) { p.emit("low.load", y, pointer); p.emit("add", y, x, y) },
		"choice":   func(p *program) { p.emit("low.less", y, x, sum); p.emit("add", y, x, y) },
	} {
		t.Run(name, func(t *testing.T) {
			p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set, aims: map[int]int{}}
			p.emit("lui", pointer, (dataAddress+dataSize/2)>>12)
			p.emit("ld", x, 0, pointer)
			use(p)
			p.emit("add", sum, sum, y)
			p.emit("jal", 0)
			p.compare(t, newRigs(t, setting{set: set, vlen: 128, text: p.encode()}, eager))
		})
	}
}

const countAndStore = `extension xtwo 1.0 "Two stores"
instr count.store rs1, rs2 {
    encoding 0000000 rs2 rs1 000 00000 0001011
    mem.u32[x[rs1]] = mem.u32[x[rs1]] + 1
    mem.u32[x[rs2]] = 0
}
`

// A probe that faults has its instruction run again, so it must not come between two stores of one.
func TestProbeBetweenStores(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		set := loadSet(t, base+"gc", diag.NewSource("xtwo.isa", countAndStore))
		const counter, start, pointer, firstBusy = 3, 4, 5, 6
		p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set, aims: map[int]int{}}
		p.emit("addi", start, start, 256)
		p.emit("addi", pointer, start, 4)
		p.emit("count.store", counter, pointer)
		for n := range int64(48) { // enough to crowd the block
			busy := firstBusy + n%24
			p.emit("addi", busy, busy, 1)
			p.emit("sw", busy, 16*n, pointer)
		}
		p.emit("jal", 0)
		rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode()}, eagerForLongLoops)
		for _, r := range rigs {
			r.Slots[hart.SP], r.Slots[counter], r.Slots[start] = dataAddress, dataAddress, dataAddress
			r.Refuel(1 << 20)
			if stop := r.Run(); stop.Reason != hart.Trapped || difference(r, rigs[0]) != "" {
				t.Errorf("%T stopped by %v: %s", r.engine, stop, difference(r, rigs[0]))
			}
		}
	})
}
