package jit

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"rivet/internal/base/parallel"
	"rivet/internal/sim/hart"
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

// promotingAside returns an engine whose second tier calls meanwhile, on its own goroutine, wherever it could give up.
func promotingAside(t *testing.T, meanwhile func(*promoter)) (rig, *Engine) {
	if !Available() {
		t.Skip("there is no JIT on this host")
	}
	p, after := summing(t, 1), eager
	after.aside = true
	rigs := newRigs(t, setting{set: p.set, vlen: 128, text: p.encode()}, after)
	r := rigs[len(rigs)-1]
	e := r.engine.(*Engine)
	e.second = e.newPromoter()
	e.second.isAbandoned = func() bool {
		meanwhile(e.second)
		return e.second.abandoned.Load()
	}
	return r, e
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

func TestCodeChangesDuringPromotion(t *testing.T) {
	for _, stage := range []string{"unfinished", "finished"} {
		t.Run(stage, func(t *testing.T) {
			gate := make(chan struct{})
			r, e := promotingAside(t, func(p *promoter) {
				if stage == "unfinished" {
					untilAbandoned(p)
				} else {
					<-gate
				}
			})
			if sum := r.sumOfTurns(t); sum != turns || !e.isPromoting() {
				t.Fatalf("the sum is %d, and promotion is under way: %v", sum, e.isPromoting())
			}
			if close(gate); stage == "finished" {
				e.second.task.Wait()
			}
			if err := r.Mem.Patch(textAddress, summing(t, 2).encode()); err != nil {
				t.Fatal(err)
			}
			r.Invalidate()
			e.second.isAbandoned = e.second.abandoned.Load
			for len(e.hotExits) == 0 || e.isPromoting() {
				if e.isPromoting() {
					e.second.task.Wait()
				}
				if sum := r.sumOfTurns(t); sum != 2*turns {
					t.Fatalf("the new code gives %d", sum)
				}
			}
		})
	}
}

func TestCloseDuringPromotion(t *testing.T) {
	r, e := promotingAside(t, untilAbandoned)
	r.sumOfTurns(t)
	task := e.second.task
	if err := e.Close(); err != nil || !task.IsDone() {
		t.Errorf("Close gives %v, and the second tier has ended: %v", err, task.IsDone())
	}
}

// The second tier would fault on the host if the pages went while it was lifting them.
func TestCodeStaysMappedWhileItIsLifted(t *testing.T) {
	unmapping := make(chan struct{})
	r, e := promotingAside(t, func(p *promoter) {
		<-unmapping
		for range 100 {
			runtime.Gosched()
		}
	})
	r.sumOfTurns(t)
	close(unmapping)
	if err := r.Mem.Unmap(textAddress, mem.PageSize); err != nil {
		t.Fatal(err)
	}
	if e.second.task.Wait(); len(e.second.heads) != 2 || e.second.unit.Blocks[0].Retires != 3 {
		t.Errorf("the region has lost instructions: %v", e.second.unit.Blocks)
	}
}

func TestPanicInPromotionReachesTheCaller(t *testing.T) {
	gate := make(chan struct{})
	r, e := promotingAside(t, func(*promoter) {
		<-gate
		panic("a fault")
	})
	r.sumOfTurns(t)
	for close(gate); !e.second.task.IsDone(); {
		runtime.Gosched()
	}
	defer func() {
		if p, ok := recover().(*parallel.Panic); !ok || p.Message != "a fault" {
			t.Errorf("the panic is %v", p)
		}
	}()
	r.sumOfTurns(t)
}
