// Package jit is the engine that runs guest code as the host's own.
//
// The interpreter runs everything first, and counts. From a block that has
// become hot, region.go gathers the blocks that have run, package specialise turns
// them into operations, and one forward pass allocates registers
// (registers.go) and has a host.Emitter make the code.
//
// Guest registers stay in host registers across blocks. Each place where paths
// join has a label that records which is where; edges.go moves them into that
// order, from this region or from any later one. Calls, returns and indirect
// jumps use a fixed convention. A branch to code that has not run is an exit,
// and when that becomes hot, compilation resumes from the state that it left.
//
// That is the first tier. It counts its branches (profile.go), and the hot part of a function is translated
// again from those counts, with more care, by the steps that promote.go lists. Both tiers emit in the same way.
// Given a second processor, both work there while the program runs on (assistant.go).
//
// Every exit, and every access that may fault, has a record of where the guest's
// registers are (exits.go). So the state is exact whenever Go looks at it, but for
// dead registers (liveness.go), and anything rare is left to one step of the interpreter.
package jit

import (
	"runtime"
	"sync/atomic"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// Fuel is checked on every cycle, and after at most uncheckedRun instructions
// and one more block. The interpreter uses up the margin that this needs.
const (
	uncheckedRun = 160
	fuelMargin   = uncheckedRun + longestMerged
	// longestRun bounds the fuel of one entry, and so the depth of the stack of calls.
	longestRun = 1 << 22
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
	// The first tier is sampled once in period instructions. A region is promoted after so many
	// samples, and one more for every instrsPerSample of its instructions.
	period                   int64
	samples, instrsPerSample int32
	// It has the edges that were taken edge times, and may have conditional moves for
	// a branch whose rarer way has rareShare.
	edge      uint64
	rareShare float32
	// An unrolled loop still comes round so many times for each entry.
	rounds float32
	// aside says that there is an assistant.
	aside bool
}

// The usual thresholds were tuned on the workloads and on llvm-test-suite's single-source programs.
var (
	usual = thresholds{warm: 100, hot: 8, exit: 24, period: samplePeriod, samples: 2, instrsPerSample: 16, edge: 3, rareShare: 0.1, rounds: 4}
	// An assistant has time to spare.
	helped = thresholds{warm: 100, hot: 1, exit: 3, period: samplePeriod, samples: 2, instrsPerSample: 256, edge: 3, rareShare: 0.1, rounds: 4, aside: true}
	eager  = thresholds{warm: 0, hot: 1, exit: 1, period: 32, samples: 1, instrsPerSample: mostInstrs, edge: 1, rounds: 0.5}
)

// common is what an engine and its compilers share. It does not change once code has run.
type common struct {
	counting bool
	// tiered says that there is a second tier. It keeps neither counts nor cycles.
	tiered     bool
	after      thresholds
	regs       *host.Registers
	routines   host.Routines
	convention state
	// oddTargets says that a target's lowest bit means nothing. An instruction that would really go to an odd
	// address leaves before it does, but the end of a hardware loop cannot.
	oddTargets bool
}

// Engine runs one hart.
type Engine struct {
	common
	hart    *hart.Hart
	interp  *interp.Engine
	machine host.Machine

	sampler
	closed bool
	// astray is how many steps may still be taken in search of the start of a block.
	astray int
	// faulted says that generated code last left within a block.
	faulted      bool
	deviceFaults map[uint64]int

	// Invalidate forgets these. stops counts the interpreter's, by tagged address.
	translations
	profile
	pieces [host.NumAreas][]piece
	stops  map[uint64]int32
	// The machine's table for indirect jumps has only the entries that one has sought. missed is the last that it lacked.
	sought      map[uint64]bool
	missed      uint64
	recentExits [recentExits]recentExit

	// The compilers lift from local on the engine's goroutine, and from remote on the assistant's. Pointers are nil until needed.
	first     compiler
	second    *promoter
	local     source
	remote    *source
	assistant assistant
	request   request

	// earlier holds the counts of translations that were dropped.
	earlier map[specialise.Counted]uint64
}

// translations is the code that a compiler knows of.
type translations struct {
	labels map[specialise.Key]*label
	// copied holds blocks that were compiled without a label. The next copy gets one.
	copied map[specialise.Key]bool
	// wary holds blocks whose labels may trust no register, as an earlier version's trust was misplaced.
	wary map[specialise.Key]bool
	// entries holds, by tagged address, code that expects the convention.
	entries map[uint64]int32
	// calls holds the direct calls of each entry.
	calls map[uint64][]host.Link
	// tallies has an entry for each guest block if they are counted, and instrs their instructions.
	tallies []tally
	instrs  []specialise.Instr
}

// openEngines tells a new one whether a processor is left for its assistant.
var openEngines atomic.Int32

// New returns an engine for a hart. It shares the hart's one interpreter.
func New(h *hart.Hart, interpreter *interp.Engine, o Options) (*Engine, error) {
	machine, err := newMachine(h)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		hart: h, interp: interpreter, machine: machine,
		deviceFaults: map[uint64]int{}, earlier: map[specialise.Counted]uint64{},
	}
	e.local = source{h, interpreter.HostLifter(), interpreter.Entries, func(pc uint64) bool { return interpreter.Entries(pc) > 0 }}
	e.common = common{
		counting: o.Counting, tiered: !o.Counting && e.local.lifter.Timer == nil, after: usual, oddTargets: len(h.Set.Triggers) == 0,
		regs: machine.Registers(), routines: machine.Routines(), convention: conventionOf(machine.Registers()),
	}
	if isProcessorSpare := int(openEngines.Add(1)) < runtime.GOMAXPROCS(0); o.Eager {
		e.after = eager
	} else if isProcessorSpare && e.tiered {
		e.after = helped
	}
	e.first = compiler{common: &e.common, translations: &e.translations, profile: &e.profile, machine: machine.Emitter(host.MainArea)}
	e.forget()
	return e, nil
}

// Run executes from PC until Fuel is zero or something else stops it.
func (e *Engine) Run() hart.Stop {
	h := e.hart
	// A run starts and ends at an arbitrary instruction. Single steps lead back to
	// known code, where the interpreter would translate another block for each start.
	for ; e.astray > 0 && h.Fuel > 0 && e.interp.Entries(h.PC) == 0; e.astray-- {
		if stop := e.interp.Step(); stop.Reason != hart.OutOfFuel {
			return stop
		}
	}
	if stop, stopped := e.runToMargin(); stopped {
		return stop
	}
	stop := e.interp.Run()
	if e.astray = 0; stop.Reason == hart.OutOfFuel {
		e.astray = specialise.LongestBlock
	}
	return stop
}

// runToMargin executes for as long as there is fuel enough for generated code, unless something stops it.
func (e *Engine) runToMargin() (stop hart.Stop, stopped bool) {
	h := e.hart
	defer func() { e.interp.HotAfter = interp.Never }()
	for h.Fuel > fuelMargin {
		then := interpret
		if code := e.entry(); code != 0 {
			then = e.run(code)
		}
		switch {
		case then == step && h.Fuel > 0:
			if stop := e.step(); stop.Reason != hart.OutOfFuel {
				return stop, true
			}
		case then == interpret:
			e.interp.HotAfter = int64(e.after.warm)
			if stop := e.interp.Run(); stop.Reason != hart.Hot {
				return stop, true
			}
		}
	}
	return hart.Stop{}, false
}

// step runs an instruction that generated code has left at. One that keeps reaching a device is
// compiled as a Step from then on, which is much quicker than a fault of the host.
func (e *Engine) step() hart.Stop {
	const patience = 32
	pc := e.hart.PC
	stop := e.interp.Step()
	if e.faulted && stop.Reason == hart.Resync && e.hart.PC != pc {
		if e.deviceFaults[pc]++; e.deviceFaults[pc] == patience {
			e.forget()
			e.local.lifter.Avoid(pc)
		}
	}
	return stop
}

// entry returns the code for the hart's PC, compiling it if it is hot, or 0.
func (e *Engine) entry() int32 {
	// The host has no mode for ties away from zero, and the convention promises a sane stack pointer.
	h := e.hart
	if h.Slots[hart.FRM] >= uint64(ir.RoundNearestAway) || h.Slots[hart.VStart] != 0 || h.Slots[hart.SP] >= h.Mem.Size() {
		return 0
	}
	if h.PC >= h.Mem.Size() {
		return 0 // it could pass for a tagged address
	}
	e.poll()
	key := e.interp.Here()
	tagged := tagOf(key)
	if code := e.entries[tagged]; code != 0 {
		if e.missed == tagged {
			e.sought[tagged] = true
			e.machine.Remember(tagged, code)
		}
		return code
	}
	if e.request.pending {
		return 0
	}
	if e.stops[tagged]++; e.stops[tagged] >= e.patience().hot || e.labels[key] != nil {
		e.ask(&sideExit{key: key, state: e.convention, call: true})
	}
	return e.entries[tagged]
}

func tagOf(key specialise.Key) uint64 { return specialise.Tagged(key.PC, key.Pipeline) }

// countersInUse returns how many the counts or the profile have. No engine keeps both.
func (e *Engine) countersInUse() int { return len(e.tallies) + int(e.counters.Load()) }

func (e *Engine) isFull() bool { return e.machine.IsFull(e.countersInUse()) }

// run enters generated code, which gets the hart's fuel less the margin.
func (e *Engine) run(code int32) action {
	for enter := e.machine.Run; ; enter = e.machine.Resume {
		fuel := min(e.hart.Fuel-fuelMargin, e.mostFuel())
		site, left := enter(code, fuel)
		e.hart.Fuel, e.untilSample = e.hart.Fuel-(fuel-left), e.untilSample-(fuel-left)
		then, resumes := e.leave(site)
		if code = resumes.code; code == 0 || e.hart.Fuel <= fuelMargin {
			return then
		}
		e.hart.Fuel += int64(resumes.pending)
	}
}

// Invalidate forgets all translations. Counts are kept.
func (e *Engine) Invalidate() {
	e.interp.Invalidate()
	e.local.lifter.Forget()
	// Nothing is translated before the interpreter has stopped, but the assistant's copy of the hart may be out of date.
	if len(e.stops) > 0 || e.remote != nil {
		e.forget()
	}
}

func (e *Engine) forget() {
	if e.abandon(); e.remote != nil {
		e.hart.Detach(e.remote.hart)
		e.remote.lifter.Forget()
	}
	e.currentCounts(func(in specialise.Counted, times uint64) { e.earlier[in] += times })
	e.machine.Reset(e.countersInUse())
	e.translations = translations{
		labels: map[specialise.Key]*label{}, copied: map[specialise.Key]bool{}, entries: map[uint64]int32{},
		wary: map[specialise.Key]bool{}, calls: map[uint64][]host.Link{},
	}
	e.pieces, e.stops, e.sought = [host.NumAreas][]piece{}, map[uint64]int32{}, map[uint64]bool{}
	clear(e.recentExits[:])
	e.profile = profile{
		counts: e.machine, limits: &e.after,
		courses: map[specialise.Key]*course{}, starts: map[uint64]bool{}, branches: map[uint64]int32{},
	}
}

// abandon returns once the assistant has nothing to do.
func (e *Engine) abandon() {
	defer e.abandonPromotion() // even if the first tier has panicked
	e.abandonRequest()
}

// Close frees the generated code.
func (e *Engine) Close() error {
	if e.abandon(); !e.closed {
		e.closed = true
		openEngines.Add(-1)
	}
	return e.machine.Close()
}
