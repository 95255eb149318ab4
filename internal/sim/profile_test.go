package sim_test

import (
	"bytes"
	"debug/elf"
	"testing"

	"github.com/google/pprof/profile"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/isa"
	"rivet/internal/sim"
)

// The leaf runs three times as long for one of its callers, which keeps ra in a frame, as for the other.
const callers = `
_start: li s1, 300
1:  jal often
    li a0, 100
    jal leaf
    addi s1, s1, -1
    bnez s1, 1b
    li a7, 93
    ecall
often: addi sp, sp, -16
    sw ra, 12(sp)
    li a0, 300
    jal leaf
    lw ra, 12(sp)
    addi sp, sp, 16
    ret
leaf: addi a0, a0, -1
    bnez a0, leaf
    ret
`

func TestProfileSharesExactCountsAmongCallers(t *testing.T) {
	set := loadSet(t, isa.Config{March: "rv32i"})
	object, err := asm.Assemble(diag.NewSource("callers.s", ".option norelax"+callers), asm.Options{Set: set, ABI: "ilp32"})
	if err != nil {
		t.Fatal(err)
	}
	b := builder{set: set, text: object.File.Section(".text").Data}
	eachEngine(t, func(t *testing.T, o sim.Options) {
		o.Stacks = true
		m := newMachine(t, b.image(), set, o)
		file := m.Program.File
		file.Sections[1].Flags |= elf.SHF_EXECINSTR
		for _, name := range []string{"_start", "often", "leaf"} {
			s := *object.File.Symbol(name)
			s.Section, s.Value = 1, s.Value+textAddress
			file.Symbols = append(file.Symbols, s)
		}
		output(t, m)
		var encoded bytes.Buffer
		if err := m.WriteProfile(&encoded); err != nil {
			t.Fatal(err)
		}
		p, err := profile.Parse(&encoded)
		if err != nil {
			t.Fatal(err)
		}
		var cycles uint64
		byStack := map[string]float64{}
		for _, sample := range p.Sample {
			var stack string
			for _, location := range sample.Location {
				stack += " " + location.Line[0].Function.Name
			}
			byStack[stack] += float64(sample.Value[0])
			cycles += uint64(sample.Value[1])
		}
		often, direct := byStack[" leaf often _start"], byStack[" leaf _start"]
		if often+direct != 300*(601+201) || often < 2.7*direct || often > 3.3*direct || cycles != m.Stats().Cycles {
			t.Errorf("the profile has %d cycles of %d, and the instructions %v", cycles, m.Stats().Cycles, byStack)
		}
	})
}
