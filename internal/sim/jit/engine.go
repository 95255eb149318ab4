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
// The second works on another goroutine (promoter.go).
//
// Every exit, and every access that may fault, has a record of where the guest's
// registers are (exits.go). So the state is exact whenever Go looks at it, but for
// dead registers (liveness.go), and anything rare is left to one step of the interpreter.
package jit

import (
	"runtime"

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
	fuelMargin   = uncheckedRun + specialise.LongestBlock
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
	// aside says that the second tier works on another goroutine.
	aside bool
}

// The usual thresholds were tuned on the workloads and on llvm-test-suite's single-source programs.
var (
	usual = thresholds{warm: 100, hot: 8, exit: 24, period: longestPeriod, samples: 2, instrsPerSample: 16, edge: 3, rareShare: 0.1, rounds: 4}
	eager = thresholds{warm: 0, hot: 1, exit: 1, period: 32, samples: 1, instrsPerSample: mostInstrs, edge: 1, rounds: 0.5}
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
	lifter  *specialise.Lifter
	machine host.Machine

	// astray is how many steps may still be taken in search of the start of a block.
	astray int
	// faulted says that generated code last left within a block.
	faulted      bool
	deviceFaults map[uint64]int

	// Invalidate forgets these three.
	translations
	profile
	hotExits []regionExits

	first compiler
	// second is nil until it is needed.
	second *promoter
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
	// entries holds, by tagged address, code that expects the convention, or else minus the number of stops there.
	entries map[uint64]int32
	// calls holds the direct calls of each entry.
	calls map[uint64][]host.Link
	exitTable
	// tallies has an entry for each guest block if they are counted, and instrs their instructions.
	tallies []tally
	instrs  []specialise.Instr
}

// New returns an engine for a hart. It shares the hart's one interpreter.
func New(h *hart.Hart, interpreter *interp.Engine, o Options) (*Engine, error) {
	machine, err := newMachine(h)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		hart: h, interp: interpreter, lifter: interpreter.HostLifter(), machine: machine,
		deviceFaults: map[uint64]int{}, earlier: map[specialise.Counted]uint64{},
	}
	e.common = common{
		counting: o.Counting, tiered: !o.Counting && e.lifter.Timer == nil, after: usual, oddTargets: len(h.Set.Triggers) == 0,
		regs: machine.Registers(), routines: machine.Routines(), convention: conventionOf(machine.Registers()),
	}
	if o.Eager {
		e.after = eager
	} else if runtime.GOMAXPROCS(0) > 1 {
		e.after.aside = true
	}
	e.lifter.Quick = e.tiered
	e.first = compiler{
		common: &e.common, translations: &e.translations, profile: &e.profile,
		hart: h, interp: interpreter, lifter: e.lifter, machine: machine.Emitter(host.MainArea),
	}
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
			e.lifter.Avoid(pc)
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
	key := e.interp.Here()
	code := e.entries[tagOf(key)]
	if code > 0 {
		e.machine.Remember(tagOf(key), code)
		return code
	}
	if 1-code < e.after.hot && e.labels[key] == nil {
		e.entries[tagOf(key)] = code - 1
		return 0
	}
	if e.isFull() {
		e.forget()
	}
	return e.entryAt(key)
}

func tagOf(key specialise.Key) uint64 { return specialise.Tagged(key.PC, key.Pipeline) }

// entryAt returns code that expects the convention, for a key without a context.
func (e *Engine) entryAt(key specialise.Key) int32 {
	tagged := tagOf(key)
	if e.entries[tagged] <= 0 {
		e.setEntry(key, e.compile(&sideExit{key: key, state: e.convention}))
	}
	return e.entries[tagged]
}

func (e *Engine) setEntry(key specialise.Key, code int32) {
	tagged := tagOf(key)
	e.entries[tagged] = code
	e.machine.Remember(tagged, code)
	e.redirect(e.calls[tagged], code)
}

func (e *Engine) redirect(links []host.Link, code int32) {
	for _, link := range links {
		e.machine.Redirect(link, code)
	}
}

// compile returns code of the first tier that goes on from a side exit, or 0 if there can be none.
func (e *Engine) compile(from *sideExit) int32 {
	code := e.first.compile(from)
	if code.Bytes != nil {
		e.machine.Load(code)
	}
	return code.Address
}

// countersInUse returns how many the counts or the profile have. No engine keeps both.
func (e *Engine) countersInUse() int { return len(e.tallies) + int(e.counters.Load()) }

func (e *Engine) isFull() bool { return e.machine.IsFull(e.countersInUse()) }

// run enters generated code, which gets the hart's fuel less the margin.
func (e *Engine) run(code int32) action {
	most := int64(longestRun)
	if e.tiered {
		most = e.after.period
	}
	for enter := e.machine.Run; ; enter = e.machine.Resume {
		fuel := min(e.hart.Fuel-fuelMargin, most)
		site, left := enter(code, fuel)
		e.hart.Fuel -= fuel - left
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
	e.lifter.Forget()
	if len(e.entries) > 0 {
		e.forget()
	}
}

func (e *Engine) forget() {
	if e.abandonPromotion(); e.second != nil {
		e.second.lifter.Forget()
	}
	e.currentCounts(func(in specialise.Counted, times uint64) { e.earlier[in] += times })
	e.machine.Reset(e.countersInUse())
	e.translations = translations{
		labels: map[specialise.Key]*label{}, copied: map[specialise.Key]bool{}, entries: map[uint64]int32{},
		wary: map[specialise.Key]bool{}, calls: map[uint64][]host.Link{},
	}
	e.profile, e.hotExits = profile{
		counts: e.machine, limits: &e.after,
		courses: map[specialise.Key]*course{}, starts: map[uint64]bool{}, branches: map[uint64]int32{},
	}, nil
}

// Close frees the generated code.
func (e *Engine) Close() error {
	e.abandonPromotion()
	return e.machine.Close()
}
