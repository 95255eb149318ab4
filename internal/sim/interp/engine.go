// Package interp is the engine that runs everywhere. When it first meets a block of the guest's code
// it has package specialise turn that into operations, as the JIT does, and links the blocks to one another.
//
// block.go and encode.go turn the operations into micro-ops, which for most of the base ISA is one for
// each instruction. loop.go runs them, and settle.go those that need a call. An instruction that
// cannot complete, or that the specialiser gave up on, goes to package exact.
package interp

import (
	"math"

	"rivet/internal/base/bitvec"
	"rivet/internal/sim/exact"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
	"rivet/internal/sim/timing"
)

// Never is the HotAfter of an interpreter that runs by itself.
const Never = math.MaxInt64

// mostMicroOps is where all translations are dropped.
const mostMicroOps = 1 << 24

// Engine interprets one hart.
type Engine struct {
	// HotAfter makes Run stop with hart.Hot before a block that has been entered that many times,
	// unless nothing has run yet.
	HotAfter int64

	hart    *hart.Hart
	window  mem.Window
	lifter  *specialise.Lifter
	exact   *exact.Stepper
	encoder encoder

	code []microOp
	// owners holds, for each micro-op, an index into placed or, for a header, into keys.
	owners      []int32
	placed      placedList
	keys        []specialise.Key
	constants   map[int64]hart.Slot
	evaluations []specialise.Evaluation
	operands    [4]bitvec.Vec // of the one at hand

	blocks, steps directory                     // the latter has blocks of one instruction, for Step
	earlier       map[specialise.Counted]uint64 // the counts of dropped translations

	breakpoints map[uint64]bool
	observer    func(Access)
	observed    []Access
}

// Access is a load, a store or a write to a CSR.
type Access = exact.Access

// New returns an interpreter that counts no cycles. A hart can have only one, since it takes the hart's scratch slots.
func New(h *hart.Hart) *Engine { return NewTimed(h, nil) }

// NewTimed is New for a hart that may have a timer.
func NewTimed(h *hart.Hart, timer *timing.Timer) *Engine {
	e := &Engine{
		HotAfter: Never, hart: h, window: h.Mem.Window(), exact: exact.New(h),
		lifter:  specialise.New(h, specialise.Options{Soft: true, Quick: true, Timer: timer}),
		earlier: map[specialise.Counted]uint64{}, constants: map[int64]hart.Slot{},
	}
	e.blocks.recent = new([recentBlocks]recentBlock)
	e.encoder.Engine, e.exact.Timer = e, timer
	e.Invalidate()
	return e
}

// HostLifter returns a lifter for a JIT that works with this interpreter.
func (e *Engine) HostLifter() *specialise.Lifter {
	return e.lifter.With(specialise.Options{Timer: e.lifter.Timer, Entries: e.Entries})
}

// Here returns the key of the instruction at PC, without a context.
func (e *Engine) Here() specialise.Key {
	return specialise.Key{PC: e.hart.PC, Pipeline: timing.State(e.hart.Slots[hart.Pipeline])}
}

// MoveTo makes a key's instruction the next.
func (e *Engine) MoveTo(key specialise.Key) {
	e.hart.PC, e.hart.Slots[hart.Pipeline] = key.PC, uint64(key.Pipeline)
}

// Run executes from PC until Fuel is zero or something else stops it.
func (e *Engine) Run() hart.Stop {
	h := e.hart
	key, fuel := e.Here(), h.Fuel
	ending := false // the fuel ends within a block, and none is to be translated from each of its instructions
	for h.Fuel > 0 {
		moved := h.Fuel != fuel
		if moved && e.breakpoints[h.PC] {
			break
		}
		var stop hart.Stop
		var header int
		if !ending {
			if header = e.blockAt(key, &e.blocks); moved && e.code[header].imm >= e.HotAfter {
				return hart.Stop{Reason: hart.Hot}
			}
			ending = h.Fuel < int64(e.code[header].a)
		}
		if ending || h.Slots[hart.VStart] != 0 || e.observer != nil {
			stop = e.Step()
			key = e.Here()
		} else {
			key, stop = e.execute(header)
		}
		if stop.Reason != hart.OutOfFuel {
			return stop
		}
	}
	if e.breakpoints[h.PC] {
		return hart.Stop{Reason: hart.AtBreakpoint}
	}
	return hart.Stop{}
}

// Step executes the one instruction at PC, and takes one from Fuel if it completes. There must be some.
// If there is nothing else to report it gives hart.OutOfFuel.
func (e *Engine) Step() (stop hart.Stop) {
	h := e.hart
	if h.Slots[hart.VStart] != 0 {
		return e.stepExactly()
	}
	e.observed = e.observed[:0]
	for key, fuel := e.Here(), h.Fuel; h.Fuel == fuel && stop.Reason == hart.OutOfFuel; {
		key, stop = e.execute(e.blockAt(key, &e.steps))
	}
	e.report(e.observed)
	return stop
}

func (e *Engine) stepExactly() hart.Stop {
	stop := e.exact.Step()
	e.observed = e.observed[:0]
	e.report(e.exact.Accesses)
	return stop
}

func (e *Engine) report(accesses []Access) {
	if e.observer != nil {
		for _, access := range accesses {
			e.observer(access)
		}
	}
}

func (e *Engine) find(key specialise.Key, in *directory) (header int, ok bool) {
	for v := range in.at(key.PC) {
		if e.keys[e.owners[v.header]] == key {
			return int(v.header), true
		}
	}
	return 0, false
}

func (e *Engine) blockAt(key specialise.Key, in *directory) int {
	// An address beyond the guest's memory could pass for a tagged one.
	tagged := specialise.Tagged(key.PC, key.Pipeline)
	recent, memorable := e.blocks.recentAt(tagged), in == &e.blocks && !key.Known && key.PC < e.hart.Mem.Size()
	if memorable && recent.tagged == tagged {
		return recent.header
	}
	header, ok := e.find(key, in)
	if !ok {
		if len(e.code) > mostMicroOps || len(e.constants) > mostConstants/2 {
			e.Invalidate()
		}
		header = e.encoder.translate(key, in == &e.blocks)
		in.add(key.PC, header, e.encoder.successors())
	}
	if memorable && !e.breakpoints[key.PC] {
		*recent = recentBlock{tagged, header}
	}
	return header
}

// execute enters a block and goes on while blocks are linked. It gives hart.OutOfFuel whenever the
// caller is only to carry on at the key.
func (e *Engine) execute(header int) (key specialise.Key, stop hart.Stop) {
	h := e.hart
	h.Fuel -= int64(e.code[header].a)
	e.code[header].imm++
	ip := e.loop(e.code, header+1)
	for e.settle(&e.code[ip]) {
		ip = e.loop(e.code, ip+1)
	}
	exactly := false
	switch u := &e.code[ip]; u.op {
	case opHeader:
		key = e.keys[e.owners[ip]]
	case opStub:
		key = e.link(ip)
	case opJumpTo, opExit:
		key = e.lifter.Untag(h.Slots[u.a])
	case opStep:
		key, exactly = e.keys[u.imm], true
	case opDispatch:
		vtype, valid := h.VType()
		key, exactly = e.keys[u.imm], !valid
		key.Context = specialise.Context{Known: true, VType: uint8(vtype), VL: specialise.UnknownVL}
	default:
		key, exactly = e.abandon(ip), true
	}
	if e.MoveTo(key); !exactly {
		return key, stop
	}
	if h.Fuel > 0 {
		stop = e.stepExactly()
	}
	return e.Here(), stop
}

// link returns the key of a stub, and points the jump that reached it at its block if that has been translated by now.
func (e *Engine) link(stub int) specialise.Key {
	details := &e.code[stub+1]
	key := e.keys[uint32(details.imm)]
	if e.code[stub].w != 0 || e.breakpoints[key.PC] {
		return key
	}
	if header, ok := e.find(key, &e.blocks); ok {
		jump := &e.code[details.extra()]
		taken, other := jump.target(true), jump.target(false)
		if taken == stub {
			taken = header
		} else {
			other = header
		}
		jump.imm = int64(other)<<32 | int64(taken)
	}
	return key
}

// abandon leaves a block before the instruction of a micro-op that cannot complete, and returns its key.
func (e *Engine) abandon(ip int) specialise.Key {
	rest := e.placed.from(e.owners[ip])
	first := &rest[0]
	rest = rest[:int32(e.code[first.header].a)-first.rank]
	for i := range rest {
		rest[i].skipped++
	}
	e.hart.Fuel += int64(len(rest))
	e.hart.Slots[hart.Cycles] += uint64(first.Elapsed)
	return specialise.Key{PC: first.PC, Pipeline: first.Pipeline}
}

// Entries returns how often a block that starts at pc has been entered since the last Invalidate.
func (e *Engine) Entries(pc uint64) (entries int64) {
	for v := range e.blocks.at(pc) {
		entries += e.code[v.header].imm
	}
	return entries
}

// Successors returns where the block at pc goes on within the same call, if it has been entered. Those that it lacks are 0.
func (e *Engine) Successors(pc uint64) [2]uint64 {
	for v := range e.blocks.at(pc) {
		return v.successors
	}
	return [2]uint64{}
}

// Counts reports how often each instruction has completed. It may visit one several times.
func (e *Engine) Counts(visit func(in specialise.Counted, times uint64)) {
	e.exact.Counts(func(site timing.Site, times uint64) { visit(specialise.Counted{Site: site}, times) })
	for in, times := range e.earlier {
		visit(in, times)
	}
	e.currentCounts(visit)
}

func (e *Engine) currentCounts(visit func(in specialise.Counted, times uint64)) {
	for _, chunk := range e.placed {
		for _, p := range chunk {
			if times := uint64(e.code[p.header].imm) - p.skipped; times != 0 {
				visit(p.Counted, times)
			}
		}
	}
}

// Invalidate forgets all translations. Counts are kept.
func (e *Engine) Invalidate() {
	e.currentCounts(func(in specialise.Counted, times uint64) { e.earlier[in] += times })
	e.code, e.owners, e.placed, e.keys, e.evaluations = e.code[:0], e.owners[:0], e.placed.emptied(), e.keys[:0], e.evaluations[:0]
	e.blocks.reset()
	e.steps.reset()
	clear(e.constants)
	e.lifter.Forget()
}

// Close does nothing.
func (e *Engine) Close() error { return nil }

// SetBreakpoints makes Run stop with hart.AtBreakpoint before the instructions at these addresses,
// unless it starts there.
func (e *Engine) SetBreakpoints(addresses map[uint64]bool) {
	e.breakpoints = addresses
	e.Invalidate()
}

// Observe has the accesses of each instruction that completes reported, which is slower. Nil ends that.
func (e *Engine) Observe(observer func(Access)) {
	e.observer, e.lifter.Observed = observer, observer != nil
	e.Invalidate()
}
