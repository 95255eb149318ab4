// Package interp is the engine that runs everywhere. It knows no instruction by name: when it
// first meets a basic block it specialises each instruction's behaviour on its operands, which for
// most of the base ISA leaves a single micro-op, and links the blocks to one another.
//
// An instruction goes this way: translate.go walks its IR, with ports.go, integers.go, wide.go,
// floats.go and memory.go for the operations; draft.go simplifies what they emit; pack.go drops
// what is dead and assigns slots; loop.go runs the result, and settle.go does what is rare.
package interp

import (
	"math"

	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// Never is the HotAfter of an interpreter that runs by itself.
const Never = math.MaxInt64

const (
	longestBlock = 128     // instructions
	mostMicroOps = 1 << 24 // beyond this, all translations are dropped
	recentBlocks = 1 << 12
)

// Engine interprets one hart.
type Engine struct {
	// HotAfter makes Run stop with hart.Hot before a block that has been entered that many times,
	// unless it is the first block of that Run.
	HotAfter int64

	hart   *hart.Hart
	window mem.Window

	code   []microOp
	owners []int32 // for each micro-op, an index into placed
	placed []placed

	blocks  map[uint64]int // the header of the block at each address
	steps   map[uint64]int // the same for blocks of one instruction, which Step uses
	vectors map[vectorKey]int
	recent  [recentBlocks]recentBlock // the targets of indirect jumps
	earlier map[countKey]uint64       // the counts of dropped translations

	constants   map[uint64]hart.Slot
	tables      []*isa.Table
	evaluations []evaluation
	translator  translator

	breakpoints map[uint64]bool
	observer    func(Access)
	undo        undoLog
}

// placed is an instruction in a block.
type placed struct {
	pc, word uint64
	instr    *isa.Instr
	header   int32
	rank     int32  // how many instructions of the block precede it
	skipped  uint64 // entries to the block that stopped before it completed
}

type recentBlock struct {
	pc     uint64
	header int
}

type countKey struct {
	pc    uint64
	instr *isa.Instr
}

type vectorKey struct {
	owner int32
	vtype uint32
}

// Access is a load or store that an instruction made, or its write to the CSR numbered Address.
type Access struct {
	Address, Value uint64
	Size           int
	Store, CSR     bool
}

// New returns an interpreter. A hart can have only one, since it takes the hart's scratch slots.
func New(h *hart.Hart) *Engine {
	e := &Engine{
		HotAfter: Never, hart: h, window: h.Mem.Window(),
		blocks: map[uint64]int{}, steps: map[uint64]int{}, vectors: map[vectorKey]int{},
		earlier: map[countKey]uint64{}, constants: map[uint64]hart.Slot{},
	}
	e.translator = translator{draft: draft{engine: e}, plans: map[*isa.Behaviour]*plan{}}
	e.Invalidate()
	return e
}

// Run implements hart.Engine.
func (e *Engine) Run() hart.Stop {
	h := e.hart
	for first := true; h.Fuel > 0; first = false {
		if !first && e.breakpoints[h.PC] {
			return hart.Stop{Reason: hart.AtBreakpoint}
		}
		header, stop, ok := e.blockAt(h.PC, e.blocks, longestBlock)
		switch {
		case !ok:
			return stop
		case !first && e.code[header].imm >= e.HotAfter:
			return hart.Stop{Reason: hart.Hot}
		case h.Fuel < int64(e.code[header].a):
			stop = e.Step()
		default:
			if !e.breakpoints[h.PC] {
				*e.recentAt(h.PC) = recentBlock{h.PC, header}
			}
			stop = e.execute(header)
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

// Step executes the one instruction at PC, whatever Fuel is, and takes one from Fuel if it
// completes. If there is nothing else to report it gives hart.OutOfFuel.
func (e *Engine) Step() hart.Stop {
	header, stop, ok := e.blockAt(e.hart.PC, e.steps, 1)
	if !ok {
		return stop
	}
	return e.execute(header)
}

func (e *Engine) recentAt(pc uint64) *recentBlock { return &e.recent[pc/2%recentBlocks] }

func (e *Engine) blockAt(pc uint64, known map[uint64]int, longest int) (header int, trap hart.Stop, ok bool) {
	if header, ok = known[pc]; ok {
		return header, trap, true
	}
	if len(e.code) > mostMicroOps || len(e.constants) > mostConstants {
		e.Invalidate()
	}
	if header, trap, ok = e.translateBlock(pc, longest); ok {
		known[pc] = header
	}
	return header, trap, ok
}

// execute enters a block and goes on while blocks are linked. It gives hart.OutOfFuel whenever the
// caller is only to look up PC and carry on.
func (e *Engine) execute(header int) hart.Stop {
	e.hart.Fuel -= int64(e.code[header].a)
	e.code[header].imm++
	for ip := header + 1; ; {
		ip = e.loop(e.code, ip)
		switch u := &e.code[ip]; u.op {
		case opHeader:
			e.hart.PC = e.placed[e.owners[ip]].pc
			return hart.Stop{}
		case opStub:
			e.link(ip)
			return hart.Stop{}
		case opJumpTo:
			e.hart.PC = e.hart.Slots[u.a] & uint64(u.imm)
			return hart.Stop{}
		case opExit:
			e.hart.PC = e.hart.Slots[u.a]
			return hart.Stop{Reason: hart.Reason(u.w)}
		case opVector:
			e.specialise(ip)
		case opFloat:
			// This is settle's commonest work, so it is spared the detour.
			if !e.float(u) {
				return e.abandon(ip, illegal)
			}
			ip++
		default:
			if stop := e.settle(ip); stop.Reason != hart.OutOfFuel {
				return e.abandon(ip, stop)
			}
			ip++
		}
	}
}

// link points the jump that reached a stub at its block, if that has been translated by now.
func (e *Engine) link(stub int) {
	pc := uint64(e.code[stub+1].imm)
	e.hart.PC = pc
	header, ok := e.blocks[pc]
	if !ok || e.breakpoints[pc] {
		return
	}
	jump := &e.code[stub-int(e.code[stub].d)]
	taken, other := jump.target(true), jump.target(false)
	if taken == stub {
		taken = header
	} else {
		other = header
	}
	jump.imm = int64(other)<<32 | int64(taken)
}

// remaining returns the instruction that a micro-op belongs to, and those after it in its block.
func (e *Engine) remaining(ip int) []placed {
	rest := e.placed[e.owners[ip]:]
	return rest[:int32(e.code[rest[0].header].a)-rest[0].rank]
}

// abandon leaves a block at an instruction that cannot complete.
func (e *Engine) abandon(ip int, stop hart.Stop) hart.Stop {
	rest := e.remaining(ip)
	for i := range rest {
		rest[i].skipped++
	}
	e.hart.Fuel += int64(len(rest))
	e.hart.PC = rest[0].pc
	e.takeBackStores()
	if stop == illegal {
		stop.Value = rest[0].word
	}
	return stop
}

// Entries returns how often the block that starts at pc has been entered since the last Invalidate.
func (e *Engine) Entries(pc uint64) int64 {
	if header, ok := e.blocks[pc]; ok {
		return e.code[header].imm
	}
	return 0
}

// Counts implements hart.Engine.
func (e *Engine) Counts(visit func(pc uint64, in *isa.Instr, count uint64)) {
	for key, count := range e.earlier {
		visit(key.pc, key.instr, count)
	}
	e.currentCounts(visit)
}

func (e *Engine) currentCounts(visit func(pc uint64, in *isa.Instr, count uint64)) {
	for _, p := range e.placed {
		if count := uint64(e.code[p.header].imm) - p.skipped; count != 0 {
			visit(p.pc, p.instr, count)
		}
	}
}

// Invalidate implements hart.Engine.
func (e *Engine) Invalidate() {
	e.currentCounts(func(pc uint64, in *isa.Instr, count uint64) { e.earlier[countKey{pc, in}] += count })
	e.code, e.owners, e.placed, e.evaluations = e.code[:0], e.owners[:0], e.placed[:0], e.evaluations[:0]
	clear(e.blocks)
	clear(e.steps)
	clear(e.vectors)
	clear(e.constants)
	// No address that is looked up in an entry can equal its mark.
	clear(e.recent[:])
	e.recent[0].pc = 2
}

// Close implements hart.Engine.
func (e *Engine) Close() error { return nil }

// SetBreakpoints makes Run stop with hart.AtBreakpoint before the instructions at these addresses,
// unless it starts there.
func (e *Engine) SetBreakpoints(addresses map[uint64]bool) {
	e.breakpoints = addresses
	e.Invalidate()
}

// Observe has every access to memory reported, which makes them slower.
func (e *Engine) Observe(observer func(Access)) {
	e.observer = observer
	e.Invalidate()
}
