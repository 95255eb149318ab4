package specialise

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/timing"
)

// LongestBlock bounds the instructions in a guest block.
const LongestBlock = 200

// edgeTemps are kept for what follows an instruction that ends a block.
const edgeTemps = 64

// Options say what code is lifted for.
type Options struct {
	// Soft is for an interpreter. It gives no operations on lanes, and Evaluate for all float arithmetic.
	Soft bool
	// Quick saves time in lifting, and may miss what one instruction could have known from those before it.
	Quick bool
	// Observed leaves writes to CSRs to package exact, which reports them.
	Observed bool
	// Timer, if set, has cycles counted.
	Timer *timing.Timer
	// Entries, if set, tells how often the block at an address has run.
	Entries func(pc uint64) int64
}

// Lifter lifts the code of one hart.
type Lifter struct {
	Options
	hart *hart.Hart
	u    *Unit
	xlen int
	*planner
	// avoided holds the addresses of instructions that are known to leave.
	avoided map[uint64]bool
	// vectorAhead caches needsContext.
	vectorAhead map[uint64]bool

	// known holds what the block so far has told of each integer register, and unknown what holds at its start.
	// They differ only in those that have a bit in learned.
	known, unknown [32]value
	learned        uint32
	// parameter stands for the instruction's immediate, if it has a variable.
	parameter value
	// boxed has a bit for each float register that is known to hold a single.
	boxed   uint32
	context Context
	pace
	blockGuards
	// open indexes the block that operations are added to.
	open int32

	in   hart.Instruction
	rank uint16
	instruction
	walker
	vectorState
	packer

	live []bool
	home []int32
}

// instruction is the state of the instruction being lifted.
type instruction struct {
	firstOp, firstBlock int32
	temps               Var
	failed              bool
	// committed is set once it has changed something for good; leaves, once it may leave.
	committed, leaves bool
	// jump is the new pc, if jumps is set.
	jump           value
	jumps, links   bool
	returns        bool
	triggered      bool // it is no instruction, but the action of a trigger
	vtype, vl      value
	setsVL, setsVT bool
	// step is its time. unbounded says that it may take far longer.
	step      timing.Step
	unbounded bool
}

// New returns a lifter for a hart.
func New(h *hart.Hart, o Options) *Lifter { return newLifter(h, o, newPlanner()) }

// With returns another lifter for the same hart, which shares what is known of behaviours.
func (l *Lifter) With(o Options) *Lifter { return newLifter(l.hart, o, l.planner) }

// For returns a lifter for a detached copy of the hart. It shares only the instructions that are avoided, so the two may lift at once.
func (l *Lifter) For(detached *hart.Hart) *Lifter {
	other := New(detached, Options{})
	other.avoided = l.avoided
	return other
}

func newLifter(h *hart.Hart, o Options, p *planner) *Lifter {
	l := &Lifter{Options: o, hart: h, xlen: h.Set.XLEN, planner: p, vectorAhead: map[uint64]bool{}, avoided: map[uint64]bool{}}
	for r := range l.unknown {
		l.unknown[r] = variable(Var(r), false).below(l.xlen)
	}
	l.unknown[0] = constant(0)
	l.known = l.unknown
	return l
}

// Avoid makes the instruction at an address a Step from now on.
func (l *Lifter) Avoid(pc uint64) { l.avoided[pc] = true }

// Forget drops what the lifter remembers of the guest's code.
func (l *Lifter) Forget() { clear(l.vectorAhead) }

// Lift adds the guest block of a key to u, and returns the index of its first
// block. It ends before any address for which isHead holds.
func (l *Lifter) Lift(u *Unit, key Key, isHead func(pc uint64) bool) int32 {
	head := l.begin(u, key)
	for pc := key.PC; ; l.rank++ {
		// The alarm is checked at the head of a block, for as long as the block can take.
		mustCheckAlarm := l.unbounded && l.hart.Devices != nil
		if l.rank > 0 && (l.rank == LongestBlock || mustCheckAlarm || isHead(pc)) {
			l.closeGuest(Block{End: Goto, Succs: [2]Target{l.target(pc, l.context, Certain)}})
			break
		}
		if in := l.instanceAt(pc); in != nil {
			if l.copyInstance(in, pc) {
				break
			}
			pc = l.hart.Word(pc + uint64(in.length))
			continue
		}
		worst := l.worst
		if end := l.lift(pc); end != Goto {
			l.closeGuest(Block{End: end, Succs: [2]Target{{Key: Key{PC: pc, Pipeline: l.pipeline}, Block: Outside}}})
			break
		}
		l.extendGuards(worst)
		site := timing.Site{PC: pc, Fetched: l.in.Fetched}
		u.Instrs = append(u.Instrs, Instr{Counted{Site: site}, l.pipeline, int32(l.elapsed)})
		if pc = l.next(); l.finish(pc) {
			break
		}
		if end := l.hart.LoopEndAt(pc); end != nil {
			l.endLoop(end)
			break
		}
	}
	guest := &u.Guests[len(u.Guests)-1]
	guest.EndInstr = int32(len(u.Instrs))
	u.Blocks[l.open].Retires = guest.EndInstr - guest.FirstInstr
	return head
}

func (l *Lifter) closeGuest(end Block) {
	l.addTime(constant(l.elapsed))
	l.close(end)
}

// isStraight reports whether the instruction at hand has had no control flow of its own.
func (l *Lifter) isStraight() bool { return len(l.u.Blocks) == int(l.firstBlock) }

func (l *Lifter) begin(u *Unit, key Key) int32 {
	l.u, l.context, l.rank = u, key.Context, 0
	l.boxed, l.pace, l.blockGuards = 0, pace{pipeline: key.Pipeline}, blockGuards{}
	head, first := int32(len(u.Blocks)), int32(len(u.Instrs))
	u.Guests = append(u.Guests, Guest{key, first, first})
	l.start(l.newBlock())
	for ; l.learned != 0; l.learned &= l.learned - 1 {
		r := bits.TrailingZeros32(l.learned)
		l.known[r] = l.unknown[r]
	}
	return head
}

// Guard adds to u a block that goes to a key's address if the vector unit is as it is now,
// and returns its index. Otherwise it ends in another Dispatch. It gives false
// if the vtype is illegal.
func (l *Lifter) Guard(u *Unit, key Key) (int32, bool) {
	vtype, vl := l.hart.Slots[hart.VType], l.hart.Slots[hart.VL]
	if vtype > 0xff {
		return 0, false
	}
	head := l.begin(u, key)
	l.instruction = instruction{temps: FirstLocal}
	most := uint64(isa.VType(vtype).VLMax(l.hart.VLEN))
	context, fullness := Context{true, uint8(vtype), uint16(most)}, ir.NE
	if vl != most {
		context.VL, fullness = UnknownVL, ir.EQ
	}
	wrong := l.binary(Or, l.binary(Xor, l.slot(hart.VType, 64), constant(int64(vtype)), 64),
		l.compare(fullness, l.slot(hart.VL, 64), constant(int64(most)), 64), 64)
	other := l.newBlock()
	l.close(Block{
		End: Branch, Pred: ir.EQ, Size: 8, A: wrong.v, B: u.NewConstant(0),
		Succs: [2]Target{{Key{key.PC, context, key.Pipeline}, Outside, Certain}, {Block: other, Odds: 1}},
	})
	l.start(other)
	l.close(Block{End: Dispatch, Succs: [2]Target{{Key: key, Block: Outside}}})
	return head, true
}

func (l *Lifter) next() uint64 { return l.hart.Word(l.in.PC + uint64(l.in.Length)) }

func (l *Lifter) newBlock() int32 {
	l.u.Blocks = append(l.u.Blocks, Block{Guest: int32(len(l.u.Guests) - 1)})
	return int32(len(l.u.Blocks) - 1)
}

func (l *Lifter) start(b int32) { l.open, l.u.Blocks[b].FirstOp = b, int32(len(l.u.Ops)) }

func (l *Lifter) close(end Block) {
	b := &l.u.Blocks[l.open]
	end.FirstOp, end.EndOp, end.Guest = b.FirstOp, int32(len(l.u.Ops)), b.Guest
	*b = end
}

func (l *Lifter) goTo(b int32) {
	l.close(Block{End: Goto, Succs: [2]Target{{Block: b, Odds: Certain}}})
}

// branch ends the open block, with so many odds for the first successor.
func (l *Lifter) branch(c condition, then, otherwise int32, odds uint8) {
	l.close(Block{
		End: Branch, Pred: c.pred, Size: c.size, A: c.a, B: c.b,
		Succs: [2]Target{{Block: then, Odds: odds}, {Block: otherwise, Odds: Certain - odds}},
	})
}

func (l *Lifter) target(pc uint64, context Context, odds uint8) Target {
	if context.Known && !l.needsContext(pc) {
		context = Context{}
	}
	return Target{Key{pc, context, l.pipeline}, Outside, odds}
}

// lift adds the operations of the instruction at pc and gives Goto, or adds nothing and says why it cannot.
func (l *Lifter) lift(pc uint64) End {
	u, h := l.u, l.hart
	if _, ok := h.Decode(pc, &l.in); !ok {
		return Step
	}
	if h.Mem.NoteCode(pc, uint64(l.in.Length)); !l.canEndLoop() {
		return Step
	}
	l.instruction = instruction{firstOp: int32(len(u.Ops)), firstBlock: int32(len(u.Blocks)), temps: FirstLocal}
	l.failed = h.Waits(&l.in) || l.avoided[pc]
	open, before, failure := l.open, u.Blocks[l.open], Step
	l.vec, l.writes, l.pokes, l.stores, l.accesses = nil, l.writes[:0], l.pokes[:0], l.stores[:0], l.accesses[:0]
	if l.rank == 0 {
		l.guardBlock()
	}
	if base := l.in.Base; !base.IsVector() {
		l.walk(l.planFor(base.Behaviour()))
	} else if !l.vector() {
		l.failed, failure = true, Dispatch
	}
	if !l.failed {
		l.retire()
	}
	if !l.failed && !l.isStraight() {
		l.carryTemporaries(open)
	}
	if l.failed || l.temps >= NumVars-edgeTemps || l.jumps && l.Timer != nil && !l.canTimeJump() {
		u.Ops, u.Blocks, l.open = u.Ops[:l.firstOp], u.Blocks[:l.firstBlock], open
		u.Blocks[open] = before
		return failure
	}
	for _, w := range l.writes {
		if w.to < FirstFloat {
			l.known[w.to], l.learned = w.fact, l.learned|1<<w.to
		} else if bit := uint32(1) << (w.to - FirstFloat); w.width == 32 {
			l.boxed |= bit
		} else {
			l.boxed &^= bit
		}
	}
	return Goto
}

// finish tidies the operations of an instruction, and ends the block after it if need be.
func (l *Lifter) finish(next uint64) (ended bool) {
	var end Block
	if l.Timer != nil && !l.jumps {
		l.advance(l.step)
	}
	if l.setsVT {
		l.context = Context{}
		if l.vtype.known && l.vtype.k>>8 == 0 {
			l.context = Context{true, uint8(l.vtype.k), UnknownVL}
		}
	}
	switch {
	case l.jumps:
		if end = l.jumpEnd(next); l.Timer != nil {
			l.timeJump(&end)
		}
	case !l.setsVL || !l.context.Known:
		l.tidy(&end)
		return false
	case l.vl.known:
		l.context.VL = uint16(l.vl.k)
		l.tidy(&end)
		return false
	default:
		// A strip-mined loop has whole vectors until its last turn.
		full, rest := l.context, l.context
		full.VL, rest.VL = uint16(isa.VType(full.VType).VLMax(l.hart.VLEN)), UnknownVL
		end = Block{End: Branch, Pred: ir.EQ, Size: 4, A: l.slot(hart.VL, 16).v, B: l.u.NewConstant(int64(full.VL))}
		end.Succs = [2]Target{l.target(next, full, Certain), l.target(next, rest, 1)}
	}
	l.tidy(&end)
	if l.closeGuest(end); l.Timer != nil && l.jumps && l.isConditional() {
		l.timeWays(l.open)
	}
	return true
}

func (l *Lifter) jumpEnd(next uint64) Block {
	var end Block
	if l.links {
		end.Succs[1] = Target{Key: Key{PC: next}, Block: Outside}
	}
	if l.jump.known {
		if end.Succs[0] = (Target{Key: Key{PC: uint64(l.jump.k)}, Block: Outside}); l.links {
			end.End = Call
		} else {
			end.Succs[0] = l.target(uint64(l.jump.k), l.context, Certain)
		}
		return end
	}
	if op := l.twoWays(); op != nil {
		end = Block{End: Branch, Pred: op.Pred, Size: op.From, A: op.Args[0], B: op.Args[1]}
		for n, v := range op.Args[2:] {
			pc, _ := l.u.Constant(v)
			end.Succs[n] = l.target(l.hart.Word(uint64(pc)), l.context, Measured)
		}
		return end
	}
	switch end.A = l.jump.v; {
	case l.links:
		end.End = CallIndirect
	case l.returns:
		end.End = Return
	default:
		end.End = JumpIndirect
	}
	return end
}

// twoWays returns the Select by which the instruction jumps to one of two known addresses, or nil.
// The block's end makes the comparison again, so the instruction must not have changed what is compared.
func (l *Lifter) twoWays() *Op {
	op := l.definition(l.jump)
	if op == nil || op.Code != Select || op.Args[2] >= 0 || op.Args[3] >= 0 {
		return nil
	}
	for _, w := range l.writes {
		if w.to == op.Args[0] || w.to == op.Args[1] {
			return nil
		}
	}
	return op
}
