package jit

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
)

// lastEngine returns the rig that has a second tier, for a program.
func lastEngine(t *testing.T, p *program, after thresholds) (rig, *Engine) {
	if !Available() {
		t.Skip("there is no JIT on this host")
	}
	rigs := newRigs(t, setting{set: p.set, vlen: 128, text: p.encode()}, after)
	r := rigs[len(rigs)-1]
	return r, r.engine.(*Engine)
}

// Each instruction deepens the host's stack, which only an exit empties, however seldom samples are taken.
func TestCallsThatNeverReturn(t *testing.T) {
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: loadSet(t, "rv32g")}
	p.emit("jal", int64(hart.RA))
	r, e := lastEngine(t, p, usual)
	r.Refuel(1 << 28)
	if stop := r.Run(); stop.Reason != hart.OutOfFuel || r.PC != textAddress || e.weight != 1<<mostIntervalDoublings {
		t.Errorf("stopped by %v at %#x, with samples of %d periods", stop, r.PC, e.weight)
	}
}

func TestCodeThatLeavesOftenIsPromoted(t *testing.T) {
	const length = 20
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: loadSet(t, "rv64g")}
	for range length {
		p.emit("addi", sumRegister, sumRegister, 1)
	}
	p.emit("jal", 0)
	r, e := lastEngine(t, p, usual)
	for range 100 {
		r.Refuel(usual.period / 10)
		r.Run()
	}
	if len(e.pieces[host.HotArea]) == 0 {
		t.Error("the loop is still in the first tier")
	}
}
