package operands

import (
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
)

func instruction(t *testing.T, march, rule string) *isa.Instr {
	t.Helper()
	text := `extension xtest 1.0 "It ignores rs3 and mode"
operand mode: s3
instr op rd, rs1, rs2, rs3, mode {
    encoding rs3 00 rs2 rs1 mode rd 0001011
    where ` + rule + `
    x[rd] = x[rs1] - x[rs2]
}`
	set, err := isa.Load(isa.Config{March: march, Files: []*diag.Source{diag.NewSource("x.isa", text)}})
	if err != nil {
		t.Fatal(err)
	}
	return set.Instr("op")
}

func TestFoundOperandsKeepTheRules(t *testing.T) {
	for _, c := range []struct {
		march, rule   string
		usable, fixed bool
	}{
		{"rv32i", "rd != rs1", true, false},
		{"rv32i", "rs3 > 4, mode < -2", true, false},
		{"rv32i", "rs1 >= 16", true, false},
		{"rv32e", "rs1 >= 16", false, false},
		{"rv32i", "rd == rs1", true, true},
		{"rv32i", "rs1 + 1 == rs2", true, true},
		{"rv32i", "rs3 == rd", true, true},
		{"rv32i", "rs1 == 11", true, true},
		{"rv32i", "rs1 == rs2", false, false}, // they hold two values
		{"rv32i", "rs1 == 11, rs2 == 11", false, false},
		{"rv32i", "rd == 8", false, false}, // the frame pointer
		{"rv32i", "rs1 != mode", false, false},
	} {
		in := instruction(t, c.march, c.rule)
		r := Search(in, nil)
		if r.Usable != c.usable || r.Usable && r.Fixed != c.fixed {
			t.Errorf("where %s on %s: usable %t, fixed %t", c.rule, c.march, r.Usable, r.Fixed)
		}
		const mode = 1 << 4
		if r.Usable && (!Complete(in, &r.Numbers, mode, 0) || !in.Allows(&r.Numbers)) {
			t.Errorf("where %s does not hold of %v", c.rule, r.Numbers)
		}
	}
}
