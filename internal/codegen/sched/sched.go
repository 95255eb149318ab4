// Package sched reorders the instructions of each block so that a single-issue, in-order core waits
// less for results. It works on machine IR before and after allocation, and knows a target only
// through [Target].
//
// Such a core gains nothing from any order but the filling of its stalls, and every instruction that
// moves keeps some value alive for longer. So there is no graph of dependences and no list of ready
// instructions. The scheduler walks a block in its given order and keeps time; only where an instruction
// would wait does it look, within a small window, for one to put into the gap:
//
//   - a later one that depends on nothing in between is pulled up (pull), or else
//   - an earlier one that nothing in between depends on is pushed down (push).
//
// That costs a few operations on bit masks for each instruction, and nothing for a block without a late result.
package sched

import "rivet/internal/codegen/mir"

// Timing is what the scheduler knows of an opcode. Sets of operands have a bit for each.
type Timing struct {
	// Cycles is when the next instruction can start, and Latency when the Late results can be read.
	Cycles, Latency int16
	Late            uint8
	// These operands are read a cycle before the instruction starts, and a cycle after.
	ReadEarly, ReadLate uint8
	// Bytes is the size of a plain load or store, whose operands are the value, an offset and a base.
	Bytes uint8
	Kind  Kind
}

// Kind says how an instruction may move.
type Kind uint8

const (
	// Barrier stays where it is, and nothing crosses it.
	Barrier Kind = iota + 1
	// Anchored stays where it is, or may yet disappear, but others may cross it.
	Anchored
	// Movable goes wherever its operands allow.
	Movable
	// Step is Movable, and adds its third operand to its second. It may cross an access through its
	// register, whose offset then makes up for that.
	Step
)

// Target describes a machine's timing.
type Target struct {
	// Timing is asked once for each opcode.
	Timing func(mir.Op) Timing
	// Zero always reads as zero. Nothing crosses a change of Stack, since memory beyond that is not the program's.
	Zero, Stack mir.Reg
	// WaitsToOverwrite says that an instruction, unless it loads, waits for a late result that it replaces.
	WaitsToOverwrite bool
	// MaxOffset bounds the offset of a plain access on either side.
	MaxOffset int64
	// Distinct reports whether two different symbols are sure to name different memory.
	Distinct func(a, b int32) bool
	// Excludes reports the same of two plain accesses, by their Aux. That holds only before allocation, after which
	// blocks may share an access.
	Excludes func(a, b uint32) bool
}

// Scheduler holds the memory that scheduling needs, for reuse. It serves one goroutine.
type Scheduler struct {
	target  Target
	timings []Timing // by opcode; the zero Kind is not yet known
	longest int32    // the longest wait that has been met

	f       *mir.Func
	virtual bool
	// alias gives each virtual register that flows into a phi the phi's own. The two should come to
	// share a register, which they cannot if they are made to overlap.
	alias []mir.Reg
	// symbols has, for each virtual register that holds the address of a symbol, the instruction that puts it there.
	symbols []mir.Inst
	nodes   []node
}

// New returns a scheduler for a target.
func New(t Target) *Scheduler { return &Scheduler{target: t} }

// window is how many instructions are searched for one that fills a gap. It bounds the time for each gap.
const window = 12

// cold is the frequency below which a block is not worth the time.
const cold = 1.0 / 512

// Run schedules f, which is over virtual registers or has none.
func (s *Scheduler) Run(f *mir.Func, virtual bool) {
	if s.f, s.virtual = f, virtual; virtual {
		s.findAliases()
		s.findSymbols()
	}
	for _, b := range f.Layout {
		if f.Blocks[b].Freq >= cold && s.hasLateResult(b) {
			s.readBlock(b)
			s.fillGaps(b)
		}
	}
}

func (s *Scheduler) timing(op mir.Op) *Timing {
	if int(op) < len(s.timings) && s.timings[op].Kind != 0 {
		return &s.timings[op]
	}
	return s.askTiming(op)
}

func (s *Scheduler) askTiming(op mir.Op) *Timing {
	if int(op) >= len(s.timings) {
		s.timings = append(s.timings, make([]Timing, int(op)+1-len(s.timings))...)
	}
	t := &s.timings[op]
	*t = s.target.Timing(op)
	s.longest = max(s.longest, int32(t.Latency-t.Cycles)+1)
	return t
}

// hasLateResult reports whether some instruction might wait, in a block with a third that could fill the gap.
func (s *Scheduler) hasLateResult(b mir.Block) bool {
	insts, count, late := s.f.Insts, 0, false
	for i := s.f.Blocks[b].First; i != mir.NoInst; i = insts[i].Next {
		if op := insts[i].Op; op != mir.Phi && op != mir.Jump {
			t := s.timing(op)
			late = late || t.ReadEarly != 0 && count > 0 || t.Latency > t.Cycles+1 || t.Latency > t.Cycles && s.feedsNext(i)
			if count++; late && count >= 3 {
				return true
			}
		}
	}
	return false
}

// feedsNext reports whether the first result of an instruction may be wanted in the very next cycle.
func (s *Scheduler) feedsNext(i mir.Inst) bool {
	next, result := s.f.Insts[i].Next, s.f.Operands(i)
	if next == mir.NoInst || len(result) == 0 {
		return false
	}
	if s.timing(s.f.Insts[next].Op).Cycles == 0 {
		return true
	}
	for _, o := range s.f.Operands(next) {
		if o.Kind == mir.KindReg && o.Ref == result[0].Ref {
			return true
		}
	}
	return false
}

func (s *Scheduler) findAliases() {
	f := s.f
	s.alias = append(s.alias[:0], make([]mir.Reg, f.NumVirtual())...)
	for _, b := range f.Layout {
		for i := f.Blocks[b].First; i != mir.NoInst && f.Insts[i].Op == mir.Phi; i = f.Insts[i].Next {
			operands := f.Operands(i)
			for n := 1; n < len(operands); n += 2 {
				if input := operands[n]; input.IsVirtual() {
					s.alias[input.Reg().Index()] = operands[0].Reg()
				}
			}
		}
	}
}

func (s *Scheduler) findSymbols() {
	f := s.f
	s.symbols = append(s.symbols[:0], make([]mir.Inst, f.NumVirtual())...)
	for i := range f.Insts {
		if f.Insts[i].Is(mir.Remat) {
			if operands := f.Operands(mir.Inst(i)); len(operands) > 1 && operands[1].Kind == mir.KindSym {
				s.symbols[operands[0].Reg().Index()] = mir.Inst(i)
			}
		}
	}
}

func (s *Scheduler) fillGaps(b mir.Block) {
	nodes := s.nodes
	for k := 0; k < len(nodes); k++ {
		if s.keepTime(k) == 0 {
			continue
		}
		// After a pull, the instruction that waited is the next to be looked at. Each push shortens its wait.
		if s.pull(b, k) {
			s.keepTime(k)
			continue
		}
		for s.push(b, k) && s.keepTime(k) > 0 {
		}
	}
}
