package rvv

import (
	"testing"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// An instruction whose sketch has another root than its form would silently never be selected.
func TestSketchesFindEveryRoot(t *testing.T) {
	for _, march := range []string{"rv64gcv_zvbb_zvbc_zvfh_zvkg_zvkned", "rv32imac_zve32x", "rv32gc_zve32f_zvl128b_zvkb_zvfhmin", "rv32imac_zve64x"} {
		set, err := isa.Load(isa.Config{March: march + "_zvl64b"})
		if err != nil {
			t.Fatal(err)
		}
		m, rooted := NewMachine(set, Options{}), 0
		for _, in := range set.Instrs {
			if !in.IsVector() || addressesMemory(in) {
				continue
			}
			likely, root := m.likelyRoot(in), m.rootOf(in)
			if root == ir.OpInvalid {
				continue
			}
			if isStandardFloat(in) && isIntegerOperation(root) {
				t.Errorf("%s: %s ends in %s, for which it is not looked at", march, in.Mnemonic, root)
			}
			if rooted++; likely != root {
				t.Errorf("%s: %s ends in %s, but its sketch in %s", march, in.Mnemonic, root, likely)
			}
		}
		if rooted == 0 {
			t.Errorf("%s: no instruction has a root", march)
		}
	}
}
