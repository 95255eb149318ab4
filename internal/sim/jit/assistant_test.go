package jit

import (
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"rivet/internal/base/parallel"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/mem"
)

const sumRegister, turns = 5, 1000

// summing returns a loop of two blocks and three instructions that adds a constant to sumRegister.
func summing(t *testing.T, addend int64) *program {
	p := &program{Rand: rand.New(rand.NewPCG(0, 0)), set: loadSet(t, "rv64g"), aims: map[int]int{1: 2}}
	p.emit("addi", sumRegister, sumRegister, addend)
	p.emit("jal", 0)
	p.emit("jal", 0)
	return p
}

// assisted returns an engine with an assistant, for summing ones.
func assisted(t *testing.T) (rig, *Engine) {
	after := eager
	after.aside = true
	return lastEngine(t, summing(t, 1), after)
}

// promoting is assisted, run until its second tier has begun. That calls meanwhile in each pause.
func promoting(t *testing.T, meanwhile func(*promoter)) (rig, *Engine) {
	r, e := assisted(t)
	e.second = e.newPromoter()
	e.second.pause = func() bool {
		meanwhile(e.second)
		return e.second.abandoned.Load()
	}
	for !e.isPromoting() {
		if sum := r.sumOfTurns(t); sum != turns {
			t.Fatalf("the sum is %d", sum)
		}
	}
	return r, e
}

func (t *task) awaitEnd() {
	for !t.hasEnded() {
		runtime.Gosched()
	}
}

func (r rig) sumOfTurns(t *testing.T) uint64 {
	r.Slots[sumRegister] = 0
	r.Refuel(3 * turns)
	if stop := r.Run(); stop.Reason != hart.OutOfFuel {
		t.Fatalf("stopped by %v", stop)
	}
	return r.Slots[sumRegister]
}

// untilAbandoned holds up a region that has been gathered.
func untilAbandoned(p *promoter) {
	for p.where != nil && !p.abandoned.Load() {
		runtime.Gosched()
	}
}

// changeAddend checks that all tiers run the new code.
func (r rig) changeAddend(t *testing.T, e *Engine) {
	if err := r.Mem.Patch(textAddress, summing(t, 2).encode()); err != nil {
		t.Fatal(err)
	}
	r.Invalidate()
	for e.second = nil; ; runtime.Gosched() {
		isPromoted := len(e.pieces[host.HotArea]) > 0
		if sum := r.sumOfTurns(t); sum != 2*turns {
			t.Fatalf("the new code gives %d", sum)
		} else if isPromoted {
			return
		}
	}
}

func TestCodeChangesDuringPromotion(t *testing.T) {
	r, e := promoting(t, untilAbandoned)
	r.changeAddend(t, e)
}

func TestCodeChangesBeforeInstallation(t *testing.T) {
	gate := make(chan struct{})
	r, e := promoting(t, func(*promoter) { <-gate })
	close(gate)
	e.assistant.tasks[secondTier].awaitEnd()
	r.changeAddend(t, e)
}

// Code that can be written is lifted by the engine, and only the rest is left to the assistant.
func TestMutableCodeChangesDuringPromotion(t *testing.T) {
	r, e := assisted(t)
	if err := r.Mem.Map(textAddress, 1, mem.Exec|mem.Write); err != nil {
		t.Fatal(err)
	}
	for !e.isPromoting() && len(e.pieces[host.HotArea]) == 0 {
		r.sumOfTurns(t)
	}
	r.changeAddend(t, e)
}

func (r rig) askForLoop(e *Engine) {
	r.Refuel(3 * 10)
	r.Run()
	e.entry()
}

func TestCodeChangesDuringRequest(t *testing.T) {
	r, e := assisted(t)
	if r.askForLoop(e); !e.request.pending {
		t.Fatal("nothing was asked for")
	}
	r.changeAddend(t, e)
}

// A handler that is installed right after other translations were dropped must find all registers exact too.
func TestAssistantLearnsThatTheHartIsWatched(t *testing.T) {
	r, e := assisted(t)
	r.SetSecluded(true)
	r.askForLoop(e)
	r.Invalidate()
	r.SetSecluded(false)
	if r.Invalidate(); e.remote.hart.Secluded() {
		t.Error("the assistant still takes the hart to be secluded")
	}
}

// An assistant that is awake but never comes is like one that has no processor.
func TestEngineDoesWithoutItsAssistant(t *testing.T) {
	r, e := assisted(t)
	e.assistant.awake.Store(true)
	e.after.samples = math.MaxInt32 / 2
	r.askForLoop(e)
	r.Invalidate()
	if sum := r.sumOfTurns(t); sum != turns || len(e.entries) == 0 {
		t.Errorf("the sum is %d, and there are %d entries", sum, len(e.entries))
	}
	// This would never return if a pin were left.
	if r.Invalidate(); r.Mem.Unmap(textAddress, mem.PageSize) != nil {
		t.Error("the code cannot be unmapped")
	}
}

func TestCloseDuringPromotion(t *testing.T) {
	left := false
	_, e := promoting(t, func(p *promoter) {
		untilAbandoned(p)
		left = p.abandoned.Load()
	})
	if err := e.Close(); err != nil || !left {
		t.Errorf("Close gives %v, and the second tier has been abandoned: %v", err, left)
	}
}

// The second tier would fault on the host if the pages went while it was lifting them.
func TestCodeStaysMappedWhileItIsLifted(t *testing.T) {
	unmapping := make(chan struct{})
	r, e := promoting(t, func(p *promoter) {
		<-unmapping
		for range 100 {
			runtime.Gosched()
		}
	})
	close(unmapping)
	if err := r.Mem.Unmap(textAddress, mem.PageSize); err != nil {
		t.Fatal(err)
	}
	if e.endPromotion(); len(e.second.heads) != 2 || e.second.unit.Blocks[0].Retires != 3 {
		t.Errorf("the region has lost instructions: %v", e.second.unit.Blocks)
	}
}

func TestPanicInPromotionReachesTheCaller(t *testing.T) {
	gate := make(chan struct{})
	r, e := promoting(t, func(*promoter) {
		<-gate
		panic("a fault")
	})
	close(gate)
	e.assistant.tasks[secondTier].awaitEnd()
	defer func() {
		if p, ok := recover().(*parallel.Panic); !ok || p.Message != "a fault" {
			t.Errorf("the panic is %v", p)
		}
	}()
	r.sumOfTurns(t)
}
