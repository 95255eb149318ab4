// Package sim runs RISC-V programs. A Machine is one hart with its memory and its engine; a System
// (package linux or bare) is what surrounds it and answers its traps. Machines share nothing unless
// one is the Sibling of another, so any number may run at once.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"rivet/internal/isa/core"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/timing"
)

// Options configure a Machine. The zero value is a user-mode hart with the fastest engine.
type Options struct {
	VLEN   int // 0 for the least that the program allows
	Engine EngineKind
	Bare   bool
	// Core gives the cycles, and says whether misaligned accesses trap. Nil is the default one.
	Core *core.Core
	// Clocked keeps the time as the program runs, even if that never reads it.
	Clocked bool
	// Eager makes the JIT translate code before it is hot, as tests want.
	Eager bool
	// Counting makes Counts and Stats available. Retired is always exact.
	Counting bool
	// MaxInstructions and MaxMemory, unless zero, end a run with a Limit.
	MaxInstructions, MaxMemory uint64
	// Trace, if set, gets a line for each instruction. It needs the interpreter.
	Trace io.Writer
	// TraceCycles ends each line with the cycle in which the instruction's turn came. It needs Clocked.
	TraceCycles bool
	// Check, if set, ends the run at the first instruction that differs from it. It needs the interpreter too.
	Check *CommitLog
	// Stacks gives the profile callers.
	Stacks bool
}

func (o *Options) traces() bool { return o.Trace != nil || o.Check != nil }

// System is what a program runs in. An error from it ends the run: an Exit, a *Fault or a *Limit.
type System interface {
	// Trap is called with the hart before the instruction that trapped.
	Trap(ctx context.Context, trap hart.Stop) error
	// Tick is called after each time slice.
	Tick(ctx context.Context) error
}

// Board is a System with devices and interrupts.
type Board interface {
	System
	// Attend brings the devices up to the present, takes an interrupt if one is due, and sets the alarm.
	// It reports whether it took one.
	Attend(ctx context.Context) (interrupted bool, err error)
	// Wait follows a wfi, and lets time pass until an interrupt is pending.
	Wait(ctx context.Context) error
}

// A time slice is how many instructions run between Ticks. Counting them, rather than time, makes a
// program with threads do the same on every run and under every engine.
const (
	longSlice  = 1 << 26
	shortSlice = 1 << 18
)

// Machine is a hart that runs a program.
type Machine struct {
	*hart.Hart
	Program *Program
	Options Options
	Timer   *timing.Timer // nil unless the run counts, or keeps time

	// Watcher, if set, is offered each store that hits a page given to Mem.Watch, once the watch
	// has been lifted and the store has been made.
	Watcher func(address uint64) error

	engine          engine
	interp          *interp.Engine
	tracer          *tracer
	served          map[timing.Site]uint64 // instructions that the System completed
	breakpoints     map[uint64]bool
	slice, sliceEnd uint64
	sampler         *sampler
	frames          map[uint64]frames // by function
	sibling         bool
}

var defaultCore = sync.OnceValue(core.Default)

// New returns a machine with PC at the program's entry. Unless it is bare, the program's segments
// are in memory. The caller must Close it.
func New(p *Program, o Options) (*Machine, error) {
	space, err := mem.New(p.Set.XLEN)
	if err != nil {
		return nil, err
	}
	if o.MaxMemory != 0 {
		space.Limit, space.Far.Limit = o.MaxMemory, o.MaxMemory
	}
	m, err := newMachine(p, o, space)
	if err != nil {
		return nil, errors.Join(err, space.Close())
	}
	if !o.Bare {
		if err := m.mapSegments(); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

// Sibling returns a further hart on the memory of m, which may run on another goroutine once all
// memory is mapped. Atomic instructions are atomic among siblings. Close it before m.
func (m *Machine) Sibling() (*Machine, error) {
	s, err := newMachine(m.Program, m.Options, m.Mem)
	if err != nil {
		return nil, err
	}
	s.sibling = true
	m.Mem.Stale() // no sibling must find the mappings so far to be news
	return s, nil
}

func newMachine(p *Program, o Options, space *mem.Space) (*Machine, error) {
	var err error
	if o.VLEN, err = p.chooseVLEN(o.VLEN); err != nil {
		return nil, err
	}
	h, err := hart.New(p.Set, space, o.VLEN, o.Bare)
	if err != nil {
		return nil, err
	}
	h.PC = p.File.Entry
	if gp := p.File.Symbol("__global_pointer$"); gp != nil && !o.Bare {
		h.Slots[hart.GP] = gp.Value // for Call, which skips the start-up code
	}
	m := &Machine{Hart: h, Program: p, Options: o, served: map[timing.Site]uint64{}, frames: map[uint64]frames{}, slice: longSlice, sliceEnd: longSlice}
	m.startTiming()
	if err := m.chooseEngine(); err != nil {
		return nil, err
	}
	if o.Stacks {
		m.sampler = &sampler{byFunction: map[uint64][]*callers{}, known: map[string]*callers{}}
	}
	if o.traces() {
		m.tracer = newTracer(m)
		m.TickOften() // or Ctrl-C would wait for seconds
	}
	return m, nil
}

// TickOften shortens the time slices from now on, which slows the JIT a little.
func (m *Machine) TickOften() {
	m.slice, m.sliceEnd = shortSlice, min(m.sliceEnd, m.Retired()+shortSlice)
}

// Close frees the machine's memory.
func (m *Machine) Close() error {
	if m.sibling {
		return m.engine.Close()
	}
	return errors.Join(m.engine.Close(), m.Mem.Close())
}

// Run executes until the program ends, and returns why: an Exit, a *Fault, a *Limit, ErrBreakpoint,
// or a failure of the simulator. Cancelling ctx gives a *Limit.
func (m *Machine) Run(ctx context.Context, system System) error {
	for {
		if err := m.advance(ctx, system, math.MaxInt64); err != nil {
			return err
		}
		if m.breakpoints[m.PC] { // a trap or a change of thread has led to it
			return ErrBreakpoint
		}
	}
}

// Step executes one instruction or takes one trap. It returns nil if the program can go on.
func (m *Machine) Step(ctx context.Context, system System) error { return m.advance(ctx, system, 1) }

// advance runs at most some instructions, and deals with what stops them.
func (m *Machine) advance(ctx context.Context, system System, most uint64) error {
	if m.Retired() >= m.sliceEnd {
		m.sliceEnd = m.Retired() + m.slice
		if ctx.Err() != nil {
			return m.Interrupted()
		}
		if err := system.Tick(ctx); err != nil {
			return err
		}
	}
	if board, ok := system.(Board); ok {
		if interrupted, err := board.Attend(ctx); interrupted || err != nil {
			return err
		}
	}
	most = min(most, m.sliceEnd-m.Retired())
	if limit := m.Options.MaxInstructions; limit != 0 {
		if m.Retired() >= limit {
			return m.limit(StatusLimit, "the limit of %d instructions is reached", limit)
		}
		most = min(most, limit-m.Retired())
	}
	if m.sampler != nil {
		if m.Retired() >= m.sampler.next {
			m.sampleStack()
		}
		most = min(most, m.sampler.next-m.Retired())
	}

	stop, err := m.executeWatched(most)
	if err == nil {
		err = m.handle(ctx, system, stop)
	}
	if m.tracer != nil && m.tracer.checker != nil {
		return cmp.Or(m.tracer.checker.verdict, err)
	}
	return err
}

// executeWatched is execute, which goes past a store to a watched page.
func (m *Machine) executeWatched(most uint64) (hart.Stop, error) {
	isWatched := func(stop hart.Stop) bool {
		return stop.Reason == hart.Trapped && stop.Cause == hart.StoreFault && m.Mem.Unwatch(stop.Value)
	}
	stop := m.execute(most)
	if !isWatched(stop) {
		return stop, nil
	}
	address := stop.Value
	for stop = m.execute(1); isWatched(stop); {
		stop = m.execute(1)
	}
	if m.Watcher != nil {
		return stop, m.Watcher(address)
	}
	return stop, nil
}

func (m *Machine) handle(ctx context.Context, system System, stop hart.Stop) error {
	switch stop.Reason {
	case hart.Trapped:
		return system.Trap(ctx, stop)
	case hart.FarLimit:
		return m.limit(StatusLimit, "a store to %#x exceeds the far space's limit of %s", stop.Value, FormatSize(m.Mem.Far.Limit))
	case hart.NeedsClock:
		_, err := m.Cycles()
		return err
	case hart.Waiting:
		if board, ok := system.(Board); ok {
			return board.Wait(ctx)
		}
	case hart.Unsupported:
		return fmt.Errorf("cannot simulate %s at %s: its behaviour does what the simulator has no means for",
			m.describeInstruction(m.PC), m.Program.Place(m.PC))
	case hart.BrokenLoop:
		return fmt.Errorf("the hardware loop from %s to %#x %s", m.Program.Place(m.PC), stop.Value, m.BrokenRule)
	case hart.AtBreakpoint:
		return ErrBreakpoint
	}
	return nil
}

func (m *Machine) execute(most uint64) hart.Stop {
	if m.Stale() {
		if m.engine.Invalidate(); m.tracer != nil {
			m.tracer.forget()
		}
		clear(m.frames)
	}
	if m.Refuel(int64(most)); m.tracer != nil {
		return m.tracer.run()
	}
	return m.engine.Run()
}

// Complete counts the instruction that trapped as done, once a System has served it, and moves PC
// past it.
func (m *Machine) Complete() {
	var in hart.Instruction
	if _, ok := m.Decode(m.PC, &in); !ok {
		return
	}
	m.served[timing.Site{PC: m.PC, Fetched: in.Fetched}]++
	if m.tracer != nil {
		m.tracer.served()
	}
	if m.PC = m.Word(m.PC + uint64(in.Length)); m.Timer != nil {
		m.Timer.Retire(&in, m.PC, [2]int64{}, nil)
	}
	m.Deadline++
}

// ErrBreakpoint is how Run stops at one of the addresses given to SetBreakpoints.
var ErrBreakpoint = errors.New("a breakpoint is reached")

// SetBreakpoints makes Run stop on reaching these addresses. The engine must be the interpreter.
func (m *Machine) SetBreakpoints(addresses map[uint64]bool) {
	m.breakpoints = addresses
	m.interp.SetBreakpoints(addresses)
}

// Observe has the accesses of each instruction reported, or with nil no longer. The engine must be the interpreter.
func (m *Machine) Observe(observer func(interp.Access)) {
	if t := m.tracer; t != nil {
		t.observer = observer
		return
	}
	m.interp.Observe(observer)
}

// X returns an integer register.
func (m *Machine) X(register hart.Slot) uint64 { return m.Slots[register] }

// SetX writes an integer register other than x0.
func (m *Machine) SetX(register hart.Slot, value uint64) { m.Slots[register] = m.Word(value) }

// Map makes zeroed, writable memory at a page-aligned address and returns it. It is valid until Close.
func (m *Machine) Map(address, size uint64) ([]byte, error) {
	if !m.Mem.IsFree(address, size) {
		return nil, fmt.Errorf("%s at %#x are not free", FormatSize(size), address)
	}
	if err := m.Mem.Map(address, size, mem.Write); err != nil {
		return nil, m.MemoryError(err)
	}
	data, _ := m.Mem.Writable(address, size)
	return data, nil
}
