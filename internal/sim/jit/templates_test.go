package jit

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// The template that one immediate has led to must do for the next, or not be used. Without compressed instructions
// some branches trap, and the others must not.
func TestImmediatesThatShareATemplate(t *testing.T) {
	bothWidths(t, func(t *testing.T, base string) {
		set := loadSet(t, base+"im_zba_zbb_zbs")
		p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set}
		var text []byte
		for _, in := range set.Instrs {
			for n, o := range in.Operands {
				if o.Kind.IsRegister() {
					continue
				}
				for _, k := range []int64{8, 6, 4, 2, 1, 0, -1, -2, -4, 31, 32, 255, o.Min, o.Max} {
					values := isa.Values{3, 4, 4}
					if values[n] = k; in.Allows(&values) {
						p.addresses = append(p.addresses, textAddress+uint64(len(text)))
						text = binary.LittleEndian.AppendUint32(text, uint32(in.Encode(&values)))
					}
				}
			}
		}
		rigs := newRigs(t, setting{set: set, vlen: 128, text: text}, eager)[:2]
		for _, pc := range p.addresses {
			for range 4 {
				p.shuffle(rigs...)
				var stops [2]hart.Stop
				for n, r := range rigs {
					r.PC = pc
					r.Refuel(1)
					stops[n] = r.Run()
				}
				if problem := difference(rigs[1], rigs[0]); problem != "" || stops[0] != stops[1] {
					t.Fatalf("the word %x at %#x: %s; stopped by %v", text[pc-textAddress:][:4], pc, problem, stops)
				}
			}
		}
	})
}
