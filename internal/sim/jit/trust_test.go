package jit

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

var ofTheHost = new(uint64)

// Each space that is open takes the best layout that is left, and each layout has its own checks.
func TestWildPointersFaultInEveryLayout(t *testing.T) {
	const pointer, layouts = 10, 5
	set := loadSet(t, "rv64gc")
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set}
	p.emit("ld", pointer, 0, pointer)
	p.emit("jal", 0)
	for taken := range layouts {
		t.Run(fmt.Sprint(taken), func(t *testing.T) {
			s := setting{set: set, vlen: 128, text: p.encode(), secluded: true}
			for range taken {
				newRig(t, s)
			}
			rigs := newRigs(t, s, eager)
			for _, r := range rigs {
				base := uint64(r.Mem.Base())
				wild := []uint64{r.Mem.Size(), base - 8, base, 2 * base, -base, ^uint64(7), mem.AddressOf(ofTheHost) - base}
				for _, address := range wild {
					// A chain of pointers that is long enough to get hot ends in the wild one.
					const links = dataSize / 8
					for n := range uint64(links) {
						binary.LittleEndian.PutUint64(r.data()[8*n:], dataAddress+8*n+8)
					}
					binary.LittleEndian.PutUint64(r.data()[dataSize-8:], address)
					r.PC, r.Slots[pointer], r.Slots[hart.SP] = textAddress, dataAddress, dataAddress
					r.Refuel(4 * links)
					if stop := r.Run(); stop != hart.Trap(hart.LoadFault, address) {
						t.Errorf("%T stopped by %v at %#x", r.engine, stop, address)
					}
				}
			}
		})
	}
}
