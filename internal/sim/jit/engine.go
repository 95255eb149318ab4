// Package jit is the engine that runs guest code as x86-64 code.
//
// The interpreter runs everything first, and counts. From a block that has
// become hot, region.go gathers the blocks that have run, package specialise turns
// them into operations, and one forward pass allocates registers and emits
// code (registers.go and the files of each kind of operation).
//
// Guest registers stay in host registers across blocks. Each place where paths
// join has a label that records which is where; edges.go moves them into that
// order, from this region or from any later one. Calls, returns and indirect
// jumps use a fixed convention. A branch to code that has not run is an exit,
// and when that becomes hot, compilation resumes from the state that it left.
//
// Every exit, and every access that may fault, has a record of where the guest's
// registers are (exits.go). So the state is exact whenever Go looks at it, and
// anything rare is left to one step of the interpreter.
package jit

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/native"
	"rivet/internal/sim/specialise"
)

// Options are the choices that are made when an engine is created.
type Options struct {
	// Counting makes Counts work, at some cost in speed.
	Counting bool
	// Eager translates code when it first runs, which is slower but tests more.
	Eager bool
}

// thresholds say how often something happens before it is compiled.
type thresholds struct {
	// The interpreter stops at blocks that it has entered warm times, and one
	// becomes a region after hot stops. An exit is linked after so many uses.
	warm, hot, exit int32
}

// Engine is a hart.Engine.
type Engine struct {
	hart     *hart.Hart
	interp   *interp.Engine
	lifter   *specialise.Lifter
	arena    *native.Arena
	counting bool
	after    thresholds
	routines routines
	// astray is how many steps may still be taken in search of the start of a block.
	astray int

	translations
	compiler compiler
	// earlier holds the counts of translations that were dropped.
	earlier map[specialise.Instr]uint64
}

// translations is all that Invalidate forgets.
type translations struct {
	codeEnd int32
	labels  map[specialise.Key]*label
	// copied holds blocks that were compiled without a label. The next copy gets one.
	copied map[specialise.Key]bool
	// entries holds code that expects the convention, or else minus the number of stops there.
	entries   map[uint64]int32
	constants map[[4]int64]int32
	exitTable
	// tallies has an entry for each guest block if they are counted, and instrs their instructions.
	tallies []tally
	instrs  []specialise.Instr
}

// Available reports whether this host has the JIT.
func Available() bool { return native.Available() && mem.Guarded() }

// New returns an engine for a hart. It shares the hart's one interpreter.
func New(h *hart.Hart, interpreter *interp.Engine, o Options) (*Engine, error) {
	if !Available() {
		return nil, native.ErrUnavailable
	}
	arena, err := native.New()
	if err != nil {
		return nil, err
	}
	e := &Engine{
		hart: h, interp: interpreter, lifter: specialise.New(h), arena: arena, counting: o.Counting,
		after: thresholds{warm: 8, hot: 24, exit: 8}, earlier: map[specialise.Instr]uint64{},
	}
	if o.Eager {
		e.after = thresholds{warm: 0, hot: 1, exit: 1}
	}
	e.compiler.Engine = e
	e.installRoutines()
	e.forget()
	return e, nil
}

// Run implements hart.Engine.
func (e *Engine) Run() hart.Stop {
	h := e.hart
	defer func() { e.interp.HotAfter = interp.Never }()
	// A run starts and ends at an arbitrary instruction. Single steps lead back to
	// known code, where the interpreter would translate another block for each start.
	for ; e.astray > 0 && h.Fuel > 0 && e.interp.Entries(h.PC) == 0; e.astray-- {
		if stop := e.interp.Step(); stop.Reason != hart.OutOfFuel {
			return stop
		}
	}
	for h.Fuel > fuelMargin {
		then := interpret
		if code := e.entry(); code != 0 {
			then = e.leave(e.run(code))
		}
		switch {
		case then == step && h.Fuel > 0:
			if stop := e.interp.Step(); stop.Reason != hart.OutOfFuel {
				return stop
			}
		case then == interpret:
			e.interp.HotAfter = int64(e.after.warm)
			if stop := e.interp.Run(); stop.Reason != hart.Hot {
				return stop
			}
		}
	}
	for e.astray = 0; h.Fuel > 0; e.astray = specialise.LongestBlock {
		if stop := e.interp.Step(); stop.Reason != hart.OutOfFuel {
			return stop
		}
	}
	return hart.Stop{}
}

// entry returns the code for the hart's PC, compiling it if it is hot, or 0.
func (e *Engine) entry() int32 {
	// The host has no mode for ties away from zero, and the convention promises a sane stack pointer.
	h := e.hart
	if h.Slots[hart.FRM] >= uint64(ir.RoundNearestAway) || h.Slots[hart.VStart] != 0 || h.Slots[hart.SP] >= h.Mem.Size() {
		return 0
	}
	code := e.entries[h.PC]
	if code > 0 {
		e.remember(h.PC, code)
		return code
	}
	if 1-code < e.after.hot && e.labels[specialise.Key{PC: h.PC}] == nil {
		e.entries[h.PC] = code - 1
		return 0
	}
	if e.isFull() {
		e.forget()
	}
	return e.entryAt(h.PC)
}

// entryAt returns code for pc that expects the convention.
func (e *Engine) entryAt(pc uint64) int32 {
	if e.entries[pc] <= 0 {
		e.entries[pc] = e.compiler.compile(&sideExit{key: specialise.Key{PC: pc}, state: convention})
		e.remember(pc, e.entries[pc])
	}
	return e.entries[pc]
}

// isFull reports whether another region might not fit.
func (e *Engine) isFull() bool {
	return e.codeEnd > native.CodeSize/2 || len(e.constants) > int(jumpTable-constantPool)/spillSize/2 ||
		len(e.tallies) > int(stackBottom-counters)/8/2
}

// Invalidate implements hart.Engine.
func (e *Engine) Invalidate() {
	e.interp.Invalidate()
	e.lifter.Forget()
	if len(e.entries) > 0 {
		e.forget()
	}
}

func (e *Engine) forget() {
	e.currentCounts(func(pc uint64, in *isa.Instr, count uint64) {
		e.earlier[specialise.Instr{PC: pc, Fetched: in}] += count
	})
	clear(e.arena.Words(counters, len(e.tallies)+1))
	if e.codeEnd != e.routines.end {
		e.clearJumpTable()
	}
	e.translations = translations{
		codeEnd: e.routines.end, exitTable: exitTable{leaveSite: e.leaveSite},
		labels: map[specialise.Key]*label{}, copied: map[specialise.Key]bool{}, entries: map[uint64]int32{}, constants: map[[4]int64]int32{},
	}
}

// Close implements hart.Engine.
func (e *Engine) Close() error { return e.arena.Close() }
