package jit

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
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
