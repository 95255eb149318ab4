package sim_test

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/sim/bare"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/linux"
	"rivet/internal/sim/sandbox"
)

func eachEngine(t *testing.T, test func(t *testing.T, o sim.Options)) {
	for _, engine := range sim.Engines() {
		t.Run(engine.String(), func(t *testing.T) { test(t, sim.Options{Engine: engine, Eager: true, Counting: true}) })
	}
}

func TestLimitsAndCountersAreExact(t *testing.T) {
	b := builder{set: loadSet(t, isa.Config{March: "rv32im"})}
	b.loop(1<<20, func() {
		b.emit("addi", a0, a0, 1)
		b.emit("csrrs", a7, 0xc02, 0) // instret
	})
	eachEngine(t, func(t *testing.T, o sim.Options) {
		const setUp, round = 2, 5
		for o.MaxInstructions = 10000; o.MaxInstructions < 10000+round; o.MaxInstructions++ {
			m := newMachine(t, b.image(), b.set, o)
			outcome := linux.Run(t.Context(), m, sandbox.Config{})
			done := o.MaxInstructions - setUp
			adds, lastRead := (done+round-1)/round, setUp+1+(done-2)/round*round
			if sim.Status(outcome) != sim.StatusLimit || m.Stats().Instructions != o.MaxInstructions || m.X(a0) != adds || m.X(a7) != lastRead {
				t.Errorf("limit %d: counted %d, added %d, read instret %d: %v", o.MaxInstructions, m.Stats().Instructions, m.X(a0), m.X(a7), outcome)
			}
		}
	})
}

const twoStores = `extension xtwo 1.0 "Two stores at once"
state stores: u32
instr two.store rs1, rs2 {
    encoding 0000000 rs2 rs1 000 00000 0001011
    mem.u32[x[rs1]] = mem.u32[x[rs1]] + 1
    mem.u32[x[rs2]] = 1
    x[rs2] = x[rs2] + 4
    stores = stores + 1
}
`

func TestFaultUndoesTheWholeInstruction(t *testing.T) {
	const rounds = 1000
	b := builder{set: loadSet(t, isa.Config{March: "rv64i", Files: []*diag.Source{diag.NewSource("xtwo.isa", twoStores)}})}
	b.li(a0, outputAddress)
	b.li(a7, outputAddress+outputSize-4*rounds)
	b.loop(2*rounds, func() { b.emit("two.store", a0, a7) })
	eachEngine(t, func(t *testing.T, o sim.Options) {
		m := newMachine(t, b.image(), b.set, o)
		outcome := linux.Run(t.Context(), m, sandbox.Config{})
		if fault, ok := errors.AsType[*sim.Fault](outcome); !ok || fault.Trap != hart.Trap(hart.StoreFault, outputAddress+outputSize) {
			t.Fatalf("the run ended with %v", outcome)
		}
		inMemory, _ := m.Mem.Load(outputAddress, 4)
		inState, counted := m.Slots[m.StateSlot(b.set.Extension("xtwo").States[0])], m.Stats().Mnemonics["two.store"]
		if inMemory != rounds || inState != rounds || counted != rounds || m.X(a7) != outputAddress+outputSize {
			t.Errorf("memory holds %d and the state %d; %d were counted; the pointer is %#x", inMemory, inState, counted, m.X(a7))
		}
	})
}

func TestSiblingsShareMemoryAtomically(t *testing.T) {
	const harts, calls, rounds, counter = 3, 50, 2000, 0x40000000
	b := builder{set: loadSet(t, isa.Config{March: "rv32ia"})}
	b.loop(rounds, func() { b.emit("amoadd.w", 0, a0+1, a0) })
	b.emit("jalr", 0, 0, int64(hart.RA))
	eachEngine(t, func(t *testing.T, o sim.Options) {
		m := newMachine(t, b.image(), b.set, o)
		shared, err := m.Map(counter, 4)
		if err != nil {
			t.Fatal(err)
		}
		var group sync.WaitGroup
		for range harts {
			sibling, err := m.Sibling()
			if err != nil {
				t.Fatal(err)
			}
			group.Go(func() {
				for range calls {
					if n, err := sibling.Call(t.Context(), textAddress, 0, 0, counter, 1); n != 2+4*rounds || err != nil {
						t.Errorf("a call ran %d instructions: %v", n, err)
					}
				}
				if err := sibling.Close(); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if got := binary.LittleEndian.Uint32(shared); got != harts*calls*rounds {
			t.Errorf("the counter is %d", got)
		}
		if n, err := m.Call(t.Context(), textAddress, 0, 100, counter, 1); n != 100 || sim.Status(err) != sim.StatusLimit {
			t.Errorf("a call with a limit ran %d instructions: %v", n, err)
		}
	})
}

// FuzzRun checks that no file and no code makes the simulator panic. The program gets no directory.
func FuzzRun(f *testing.F) {
	b := builder{set: loadSet(f, isa.Config{March: "rv64gc"})}
	b.li(outPtr, outputAddress)
	b.loop(50, func() { b.emit("sd", rowsLeft, 0, outPtr) })
	image := b.finish()
	for _, length := range [...]int{0, 20, 64, 200, 0x1010, len(image) - 1, len(image)} {
		f.Add(image[:length], length%3 == 0)
	}
	f.Fuzz(func(t *testing.T, image []byte, isBare bool) {
		program, err := sim.Load("fuzz", image, isa.Config{March: "rv64gcv"})
		if err != nil {
			return
		}
		m, err := sim.New(program, sim.Options{Bare: isBare, Eager: true, Counting: true, MaxInstructions: 1e4, MaxMemory: 1 << 30})
		if err != nil {
			return
		}
		defer func() { _ = m.Close() }()
		ctx, cancel := context.WithTimeout(t.Context(), 1e9) // the program may sleep
		defer cancel()
		if !isBare {
			_ = linux.Run(ctx, m, sandbox.Config{})
		} else if board, err := bare.Start(m, bare.Layout{}, sandbox.Config{}); err == nil {
			defer board.Close()
			_ = m.Run(ctx, board)
		}
		if counted := m.Stats().Instructions; counted != m.Retired() {
			t.Errorf("%d instructions retired, and %d were counted", m.Retired(), counted)
		}
	})
}

// TestRandomSystemCalls gives every call wild arguments. The program gets no directory.
func TestRandomSystemCalls(t *testing.T) {
	bothWidths(t, func(t *testing.T, xlen int) {
		r := newRand()
		b := builder{set: loadSet(t, isa.Config{March: map[int]string{32: "rv32i", 64: "rv64i"}[xlen]})}
		b.emit("ecall")
		image := b.image()
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // so that no call blocks
		for range 20 {
			m := newMachine(t, image, b.set, sim.Options{Engine: sim.Interpreter, MaxMemory: 1 << 30})
			p, err := linux.Start(m, sandbox.Config{})
			if err != nil {
				t.Fatal(err)
			}
			for range 3000 {
				number := r.Uint64N(440)
				for i := range hart.Slot(6) {
					m.SetX(a0+i, [...]uint64{r.Uint64N(4), r.Uint64N(4), scratchAddress + r.Uint64N(2)<<12, edgy(r, xlen, false)}[r.IntN(4)])
				}
				m.PC = textAddress
				m.SetX(a7, number)
				if err := p.Trap(ctx, hart.Trap(hart.UserCall, 0)); err != nil && sim.Status(err) == sim.StatusFailure && !errors.Is(err, sim.Exit(sim.StatusFailure)) {
					t.Fatalf("call %d failed the simulator: %v", number, err)
				}
			}
			p.Close()
		}
	})
}
