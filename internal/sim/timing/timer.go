// Package timing lets the engines count a core's cycles at nearly their full speed. What the cycles
// are is defined by core.Clock, which package exact runs for each instruction that it executes.
//
// Most stalls follow from the path through the code. So code is translated once for each state of the
// pipeline that it is entered in, and the stalls of each of its instructions are constants, which the
// counts of blocks multiply. For the rest, translated code has Meters to add to: for the less likely
// way out of a branch, a division, or a miss. It works on the Clock's own caches and predictor.
package timing

import (
	"encoding/binary"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim/hart"
)

// State numbers a state of the pipeline. The slot hart.Pipeline holds the present one.
// Zero is the usual state after a return, since the JIT is quickest in that one.
type State uint32

// pipeline is what a State stands for.
type pipeline struct {
	core.Pipeline
	// jumped is kept only if some memory is slow, where the first word at a target costs more.
	jumped bool
}

// SlowMemory is a range of addresses with wait states of its own, for each fetched word and each access.
type SlowMemory struct {
	Base, Size uint64
	Wait       int
}

// Timer times one hart.
type Timer struct {
	*core.Model
	// Clock has the caches and the predictor. Its own totals mean nothing.
	Clock *core.Clock
	// Slow is what SetSlow was given.
	Slow []SlowMemory

	hart      *hart.Hart
	pipelines []pipeline
	states    map[pipeline]State
	steps     map[stepKey]Step
	interned  map[core.Stalls]*core.Stalls
	meters    map[meterKey]*Meter
	// direct holds the stalls that were not counted by translated code.
	direct map[Site]*core.Stalls
}

// Site is an instruction in the program.
type Site struct {
	PC      uint64
	Fetched *isa.Instr
}

// Step is what an instruction costs on one path.
type Step struct {
	After State
	// Stalls is shared by all steps with equal stalls, so pointers can be compared. Nobody may change it.
	Stalls *core.Stalls
	Cycles int64
	Reload core.Reload
}

// stepKey is all that decides the Step of an instruction that does not jump.
type stepKey struct {
	word   uint64
	before State
	// offset is the address within a fetched word, and wait the wait states there.
	offset, wait uint16
}

// New returns the timer of a hart that has just been reset.
func New(h *hart.Hart, model *core.Model) *Timer {
	t := &Timer{
		Model: model, Clock: model.NewClock(), hart: h, steps: map[stepKey]Step{},
		interned: map[core.Stalls]*core.Stalls{}, meters: map[meterKey]*Meter{}, direct: map[Site]*core.Stalls{},
	}
	t.SetSlow(nil)
	return t
}

// SetSlow says which memory has wait states, in ranges that do not overlap. Nothing may have run yet.
func (t *Timer) SetSlow(slow []SlowMemory) {
	t.Slow, t.pipelines, t.states = slow, nil, map[pipeline]State{}
	ret := core.Site{Instr: t.Set.Instr("jalr"), WordAt: t.wordAt}
	afterReturn, _ := t.Model.Step(core.Pipeline{}, &ret, core.Outcome{Taken: true}, new(core.Stalls))
	t.after(afterReturn, true)
	t.Drain()
}

// Drain empties the pipeline.
func (t *Timer) Drain() { t.hart.Slots[hart.Pipeline] = uint64(t.stateOf(pipeline{})) }

func (t *Timer) stateOf(p pipeline) State {
	state, ok := t.states[p]
	if !ok {
		state = State(len(t.pipelines))
		t.states[p], t.pipelines = state, append(t.pipelines, p)
	}
	return state
}

// Intern returns the one copy of some stalls.
func (t *Timer) Intern(stalls core.Stalls) *core.Stalls {
	p := t.interned[stalls]
	if p == nil {
		p = new(stalls)
		t.interned[stalls] = p
	}
	return p
}

// Unseen reports whether the predictor is blind to the next instruction.
func (t *Timer) Unseen(state State) bool { return t.pipelines[state].Unseen() }

func (t *Timer) wordAt(pc uint64) uint64 {
	var word [8]byte
	copy(word[:], t.hart.Mem.Fetch(pc&^1))
	return binary.LittleEndian.Uint64(word[:])
}

// SiteOf returns an instruction as the model takes it.
func (t *Timer) SiteOf(in *hart.Instruction) core.Site {
	site := core.Site{Instr: in.Fetched, Values: in.Values, PC: in.PC, WordAt: t.wordAt}
	if in.Fetched != in.Base {
		site.Values = in.Fetched.Extract(in.Word)
	}
	return site
}

// Taken says whether an instruction counts as having jumped, once it has gone on at target.
func Taken(in *hart.Instruction, target uint64) bool {
	if in.Base.IsVector() {
		return false
	}
	s := in.Base.Summary()
	return s.Jumps && (s.Class != isa.BranchClass || target != in.PC+uint64(in.Length))
}

const fetchWord = 4

// waitAt returns the wait states that an address has beyond the core's.
func (t *Timer) waitAt(address uint64) int {
	for _, slow := range t.Slow {
		if address-slow.Base < slow.Size {
			return slow.Wait
		}
	}
	return 0
}

// fetchWait returns the cycles that fetching an instruction from slow memory loses.
func (t *Timer) fetchWait(in *hart.Instruction, before pipeline) int64 {
	offset := int(in.PC % fetchWord)
	words := (offset + in.Length + fetchWord - 1) / fetchWord
	if offset != 0 && !before.jumped {
		words-- // the instruction before brought the first
	}
	return int64(words * t.waitAt(in.PC))
}

func (t *Timer) after(p core.Pipeline, taken bool) State {
	return t.stateOf(pipeline{p, taken && len(t.Slow) > 0})
}

// Step returns what an instruction costs in a state, apart from what depends on data.
func (t *Timer) Step(in *hart.Instruction, before State, outcome core.Outcome) Step {
	// The penalty of a jump may depend on the code around it, so only other steps are remembered.
	key := stepKey{in.Word, before, uint16(in.PC % fetchWord), uint16(t.waitAt(in.PC))}
	if step, ok := t.steps[key]; ok && outcome == (core.Outcome{}) {
		return step
	}
	var stalls core.Stalls
	p, site := t.pipelines[before], t.SiteOf(in)
	stalls[core.WaitStates] = t.fetchWait(in, p)
	next, reload := t.Model.Step(p.Pipeline, &site, outcome, &stalls)
	step := Step{t.after(next, outcome.Taken), t.Intern(stalls), 1 + stalls.Total(), reload}
	if in.Base.IsVector() || !in.Base.Summary().Jumps {
		t.steps[key] = step
	}
	return step
}

// Sources returns the registers on which an instruction's time depends. It is called before the instruction runs.
func (t *Timer) Sources(in *hart.Instruction) (values [2]int64) {
	timing, spare := t.Timing(in.Fetched), 64-t.Set.XLEN
	for n, operand := range timing.Sources {
		if timing.Varies != nil && operand >= 0 {
			values[n] = int64(t.hart.Slots[in.Values[operand]]) << spare >> spare
		}
	}
	return values
}

// Retire counts an instruction that has run outside translated code, and gone on at target.
func (t *Timer) Retire(in *hart.Instruction, target uint64, sources [2]int64, accesses []core.Access) {
	slots, c := &t.hart.Slots, t.Clock
	before := t.pipelines[slots[hart.Pipeline]]
	event := core.Event{Site: t.SiteOf(in), Taken: Taken(in, target), Sources: sources, Accesses: accesses}
	c.Pipeline, c.Stalls = before.Pipeline, core.Stalls{core.WaitStates: t.fetchWait(in, before)}
	c.Retire(&event)
	for _, access := range accesses {
		c.Stalls[core.WaitStates] += int64(t.waitAt(access.Address))
	}
	slots[hart.Pipeline] = uint64(t.after(c.Pipeline, event.Taken))
	slots[hart.Cycles]++
	t.Charge(Site{in.PC, in.Fetched}, &c.Stalls)
}

// Charge adds stalls to an instruction, and to the time.
func (t *Timer) Charge(site Site, stalls *core.Stalls) {
	if *stalls == (core.Stalls{}) {
		return
	}
	sum := t.direct[site]
	if sum == nil {
		sum = new(core.Stalls)
		t.direct[site] = sum
	}
	sum.Add(stalls, 1)
	t.hart.Slots[hart.Cycles] += uint64(stalls.Total())
}

// Meter counts how often an instruction has lost some cycles. Translated code adds to Count.
type Meter struct{ Count uint64 }

type meterKey struct {
	Site
	each *core.Stalls
}

// Meter returns the meter for losses of one kind at a site. It lives as long as the Timer.
func (t *Timer) Meter(site Site, each core.Stalls) *Meter {
	key := meterKey{site, t.Intern(each)}
	m := t.meters[key]
	if m == nil {
		m = new(Meter)
		t.meters[key] = m
	}
	return m
}

// Losses reports the stalls that the counts of blocks do not tell. It may visit a site several times.
func (t *Timer) Losses(visit func(site Site, each *core.Stalls, times uint64)) {
	for key, m := range t.meters {
		visit(key.Site, key.each, m.Count)
	}
	for site, stalls := range t.direct {
		visit(site, stalls, 1)
	}
}
