package isa

import (
	"fmt"
	"testing"

	"rivet/internal/ir"
)

// behaviours lowers an instruction in every way that it can be.
func behaviours(in *Instr) []*Behaviour {
	if !in.IsVector() {
		return []*Behaviour{in.Behaviour()}
	}
	var all []*Behaviour
	for _, sew := range elementWidths {
		if v := in.Vector(sew); v != nil && v.Lane != nil {
			all = append(all, v.Full, v.Lane)
		} else if v != nil {
			all = append(all, v.Full)
		}
	}
	return all
}

func TestBundledBehaviours(t *testing.T) {
	for _, xlen := range []int{32, 64} {
		set, err := everything(xlen)
		if err != nil {
			t.Fatal(err)
		}
		for _, in := range set.Instrs {
			name := fmt.Sprintf("rv%d %s", xlen, in.Mnemonic)
			var all []*Behaviour
			if d := catch(func() { all = behaviours(in) }); d != nil {
				t.Fatalf("%s: %v", name, d)
			}
			if len(all) == 0 {
				t.Errorf("%s is illegal at every element width", name)
			}
			for _, test := range must(in.decl.Block()).Tests {
				if d := catch(func() { runTest(in, test) }); d != nil {
					t.Error(d)
				}
			}
			for _, b := range all {
				if err := ir.Verify(b.Func); err != nil {
					t.Fatalf("%s: %v\n%v", name, err, b.Func)
				}
			}
		}
	}
}

func BenchmarkStart(b *testing.B) {
	for _, march := range []string{"rv64gc", "rv64gcv"} {
		b.Run(march, func(b *testing.B) {
			for b.Loop() {
				skimmed.files = nil
				set, err := Load(Config{March: march})
				if err != nil {
					b.Fatal(err)
				}
				for _, in := range set.Instrs {
					if !in.Manual && in.Expands == nil {
						in.Behaviour()
					}
				}
			}
		})
	}
}
