package jit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"rivet/internal/isa"
	"rivet/internal/sim/exact"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// restoreDead gives a Secluded hart the integer registers in which it differs. It then runs that hart on, and puts it
// back, to see that none of them is read before it is written.
func restoreDead(got, want rig) (problem string) {
	var differing uint32
	for n := range hart.Slot(32) {
		if got.Secluded() && got.Slots[n] != want.Slots[n] && n != hart.SP {
			got.Slots[n], differing = want.Slots[n], differing|1<<n
		}
	}
	if differing == 0 {
		return ""
	}
	var before hart.Context
	got.Save(&before)
	data, fuel, deadline := slices.Clone(got.data()), got.Fuel, got.Deadline
	defer func() {
		got.Restore(&before)
		copy(got.data(), data)
		got.Fuel, got.Deadline = fuel, deadline
	}()
	const patience = 2000
	stepper := exact.New(got.Hart)
	for got.Refuel(patience); differing != 0 && got.Fuel > 0; {
		var in hart.Instruction
		if _, ok := got.Decode(got.PC, &in); !ok || in.Base.IsVector() || in.Base.Mnemonic == "ecall" {
			return fmt.Sprintf("the registers %#x are not exact at %#x", differing, in.PC)
		}
		var written uint32
		for _, port := range in.Base.Behaviour().Ports {
			if port.Kind == isa.XPort && port.Read && differing>>in.Register(&port)&1 != 0 {
				return fmt.Sprintf("x%d is not exact, and is read at %#x", in.Register(&port), in.PC)
			} else if port.Kind == isa.XPort && port.Written {
				written |= 1 << in.Register(&port)
			}
		}
		if differing &^= written; stepper.Step().Reason != hart.OutOfFuel {
			break // a fault ends a Secluded program
		}
	}
	return ""
}

// The first value that the loop gives its temporary is seen only by a fault, and so is left out where nothing looks.
func TestDeadRegistersAtAFault(t *testing.T) {
	const temporary, pointer, loaded = 5, 10, 11
	set := loadSet(t, "rv64gc")
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set}
	p.emit("xori", temporary, pointer, 1)
	p.emit("lbu", loaded, 0, pointer)
	p.emit("addi", temporary, loaded, 1)
	p.emit("addi", pointer, pointer, 1)
	p.emit("jal", 0)
	for _, c := range []struct {
		name     string
		secluded bool
		code     mem.Perm
		exact    bool
	}{
		{"watched", false, mem.Exec, true},
		{"secluded", true, mem.Exec, false},
		{"rewritable", true, mem.Exec | mem.Write, true},
	} {
		rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode(), secluded: c.secluded}, eager)
		r := rigs[len(rigs)-1]
		if err := r.Mem.Map(textAddress, 1, c.code); err != nil {
			t.Fatal(err)
		}
		r.Slots[pointer] = dataAddress
		r.Refuel(2 * dataSize * int64(len(p.instrs)))
		if stop := r.Run(); stop != hart.Trap(hart.LoadFault, dataAddress+dataSize) {
			t.Fatalf("%s: stopped by %v", c.name, stop)
		}
		if isExact := r.Slots[temporary] == dataAddress+dataSize+1; isExact != (c.exact || !Available()) {
			t.Errorf("%s: the temporary is %#x", c.name, r.Slots[temporary])
		}
	}
}

// The backtrace from a fault needs s0 if that may be a frame pointer, although the loop overwrites it unread.
func TestFramePointerAtAFault(t *testing.T) {
	const pointer, loaded, frame = 10, 11, 32
	set := loadSet(t, "rv64gc")
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: set}
	p.emit("addi", int64(hart.FP), int64(hart.SP), frame)
	p.emit("lbu", loaded, 0, pointer)
	p.emit("ld", int64(hart.FP), 0, int64(hart.SP))
	p.emit("addi", pointer, pointer, 1)
	p.emit("jal", 0)
	rigs := newRigs(t, setting{set: set, vlen: 128, text: p.encode(), secluded: true}, eager)
	r := rigs[len(rigs)-1]
	r.Slots[pointer], r.Slots[hart.SP] = dataAddress, dataAddress
	r.Refuel(2 * dataSize * int64(len(p.instrs)))
	if stop := r.Run(); stop != hart.Trap(hart.LoadFault, dataAddress+dataSize) || r.Slots[hart.FP] != dataAddress+frame {
		t.Errorf("stopped by %v with %#x in s0", stop, r.Slots[hart.FP])
	}
}
