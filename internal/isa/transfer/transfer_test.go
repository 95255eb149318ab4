package transfer_test

import (
	"fmt"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
)

const description = `extension xmoves 1.0 "Moves, and instructions that nearly are"
registers acc[4]: s64
state bank[3]: u16
state hidden: u32
operand ad: acc
operand as: acc
operand n: u2
operand offset: s12

instr almost rd, as   { encoding 0000000 00000 000 as 000 rd 0001011; x[rd] = u32(acc[as] + 1) }
instr mthi ad, rs1    { encoding 0000001 00000 rs1 000 000 ad 0001011; acc[ad][63:32] = u32(x[rs1]) }
instr mtlo ad, rs1    { encoding 0000010 00000 rs1 000 000 ad 0001011; acc[ad] = s32(x[rs1]) }
instr get rd, as, n   { encoding 0000011 000 n 000 as 000 rd 0001011; x[rd] = s32(acc[as] >> (u6(n) << 4)) }
instr copy ad, as     { encoding 0000100 00000 000 as 000 000 ad 0001011; acc[ad] = acc[as] }
instr step ad, (rs1)  { encoding 0000101 00000 rs1 000 000 ad 0001011; acc[ad] = mem.s64[x[rs1]]; x[rs1] += 8 }
instr load ad, offset(rs1)  { encoding offset rs1 001 000 ad 0001011; acc[ad] = mem.s64[x[rs1] + offset] }
instr short as, offset(rs1) { encoding offset rs1 010 000 as 0001011; mem.s32[x[rs1] + offset] = s32(acc[as]) }
instr rbank rd, n     { encoding 0000110 000 n 00000 000 rd 0001011; x[rd] = bank[n] }
instr wbank n, rs1    { encoding 0000111 000 n rs1 000 00000 0001011; bank[n] = u16(x[rs1]) }
instr take rd         { encoding 0001000 00000 00000 000 rd 0001011; x[rd] = hidden; hidden = 0 }
`

func spell(w *transfer.Ways) (text string) {
	add := func(what string, m *transfer.Move) {
		if m != nil {
			text += fmt.Sprintf("%s %s %v %v; ", what, m.Instr.Mnemonic, m.Values[:len(m.Instr.Operands)], m.Pieces)
		}
	}
	for _, m := range w.Read {
		add("read", &m)
	}
	for _, m := range w.Write {
		add("write", &m)
	}
	add("load", w.Load)
	add("store", w.Store)
	add("copy", w.Copy)
	return text
}

func TestMovesAreFoundByBehaviour(t *testing.T) {
	set, err := isa.Load(isa.Config{March: "rv32i", Files: []*diag.Source{diag.NewSource("moves.isa", description)}})
	if err != nil {
		t.Fatal(err)
	}
	states := map[string]*isa.State{}
	for _, state := range set.States {
		states[state.Name] = state
	}
	for _, c := range [...]struct {
		ways *transfer.Ways
		want string
	}{
		{transfer.OfFile(set, set.File("acc")), "read get [0 0 0] [{0 0 0 32}]; read get [0 0 2] [{0 0 32 32}]; " +
			"write mtlo [0 0] [{1 0 0 32}]; write mthi [0 0] [{1 0 32 32}]; load load [0 0 0] []; copy copy [0 0] []; "},
		{transfer.OfState(set, states["bank[2]"]), "read rbank [0 2] [{0 0 0 16}]; write wbank [2 0] [{1 0 0 16}]; "},
		{transfer.OfState(set, states["hidden"]), ""},
	} {
		if got := spell(c.ways); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
