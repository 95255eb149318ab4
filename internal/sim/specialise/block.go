package specialise

import (
	"rivet/internal/codegen/legal"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// LongestBlock bounds the instructions in a guest block.
const LongestBlock = 200

// Lifter lifts the code of one hart.
type Lifter struct {
	hart  *hart.Hart
	u     *Unit
	xlen  int
	plans map[*isa.Behaviour]*plan
	legal *legal.Legalizer
	// vectorAhead caches needsContext.
	vectorAhead map[uint64]bool

	// known holds what the block so far has told of each integer register.
	known [32]value
	// boxed has a bit for each float register that is known to hold a single.
	boxed   uint32
	context Context
	// open indexes the block that operations are added to.
	open int32

	in   hart.Instruction
	rank uint8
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
	vtype, vl      value
	setsVL, setsVT bool
}

// New returns a lifter for a hart.
func New(h *hart.Hart) *Lifter {
	return &Lifter{hart: h, xlen: h.Set.XLEN, plans: map[*isa.Behaviour]*plan{}, vectorAhead: map[uint64]bool{}}
}

// Forget drops what the lifter remembers of the guest's code.
func (l *Lifter) Forget() { clear(l.vectorAhead) }

// Lift adds the guest block of a key to u, and returns the index of its first
// block. It ends before any address for which isHead holds.
func (l *Lifter) Lift(u *Unit, key Key, isHead func(pc uint64) bool) int32 {
	head := l.begin(u, key)
	h, pc := l.hart, key.PC
	for l.rank = 0; ; l.rank++ {
		if l.rank > 0 && (l.rank == LongestBlock || isHead(pc)) {
			l.close(Block{End: Goto, Succs: [2]Target{l.target(pc, l.context, Certain)}})
			break
		}
		if _, ok := h.Decode(pc, &l.in); !ok {
			l.close(Block{End: Step, Succs: [2]Target{{Key: Key{PC: pc}, Block: Outside}}})
			break
		}
		h.Mem.NoteCode(pc, uint64(l.in.Length))
		if end := l.lift(); end != Goto {
			l.close(Block{End: end, Succs: [2]Target{{Key: Key{PC: pc}, Block: Outside}}})
			break
		}
		u.Instrs = append(u.Instrs, Instr{pc, l.in.Fetched})
		pc = l.next()
		if l.finish(pc) {
			break
		}
	}
	guest := &u.Guests[len(u.Guests)-1]
	guest.EndInstr = int32(len(u.Instrs))
	u.Blocks[l.open].Retires = guest.EndInstr - guest.FirstInstr
	return head
}

func (l *Lifter) begin(u *Unit, key Key) int32 {
	l.u, l.context, l.boxed = u, key.Context, 0
	head, first := int32(len(u.Blocks)), int32(len(u.Instrs))
	u.Guests = append(u.Guests, Guest{key, head, first, first})
	l.start(l.newBlock())
	for r := range l.known {
		l.known[r] = value{v: Var(r), zero: uint8(l.xlen), sign: uint8(min(l.xlen+1, 64)), def: -1}
	}
	l.known[0] = constant(0)
	return head
}

// Guard adds to u a block that goes to pc if the vector unit is as it is now,
// and returns its index. Otherwise it ends in another Dispatch. It gives false
// if the vtype is illegal.
func (l *Lifter) Guard(u *Unit, pc uint64) (int32, bool) {
	vtype, vl := l.hart.Slots[hart.VType], l.hart.Slots[hart.VL]
	if vtype > 0xff {
		return 0, false
	}
	head := l.begin(u, Key{PC: pc})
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
		Succs: [2]Target{{Key{pc, context}, Outside, Certain}, {Block: other, Odds: 1}},
	})
	l.start(other)
	l.close(Block{End: Dispatch, Succs: [2]Target{{Key: Key{PC: pc}, Block: Outside}}})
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
	return Target{Key{pc, context}, Outside, odds}
}

// lift adds the operations of l.in and gives Goto, or says why it cannot.
func (l *Lifter) lift() End {
	u, base := l.u, l.in.Base
	l.instruction = instruction{firstOp: int32(len(u.Ops)), firstBlock: int32(len(u.Blocks)), temps: FirstLocal}
	open, before := l.open, u.Blocks[l.open]
	l.vec, l.writes, l.pokes, l.stores = nil, l.writes[:0], l.pokes[:0], l.stores[:0]
	if !base.IsVector() {
		l.walk(l.planFor(base.Behaviour()))
	} else if !l.vector() {
		return Dispatch
	}
	if !l.failed {
		l.retire()
	}
	if !l.failed && len(u.Blocks) > int(l.firstBlock) {
		l.carryTemporaries(open)
	}
	if l.failed || l.temps >= NumVars {
		u.Ops, u.Blocks, l.open = u.Ops[:l.firstOp], u.Blocks[:l.firstBlock], open
		u.Blocks[open] = before
		return Step
	}
	for _, w := range l.writes {
		if w.to < FirstFloat {
			l.known[w.to] = w.fact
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
	if l.setsVT {
		l.context = Context{}
		if l.vtype.known && l.vtype.k>>8 == 0 {
			l.context = Context{true, uint8(l.vtype.k), UnknownVL}
		}
	}
	switch {
	case l.jumps:
		end = l.jumpEnd(next)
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
	l.close(end)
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
	if op := l.definition(l.jump); op != nil && op.Code == Select && op.Args[2] < 0 && op.Args[3] < 0 && !l.readsWritten(op) {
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

func (l *Lifter) readsWritten(op *Op) bool {
	for _, w := range l.writes {
		if w.to == op.Args[0] || w.to == op.Args[1] {
			return true
		}
	}
	return false
}

// needsContext reports whether a vector instruction may soon follow pc that
// depends on the present vtype. Other code is translated once for all contexts.
func (l *Lifter) needsContext(pc uint64) bool {
	needs, seen := l.vectorAhead[pc]
	if !seen {
		budget := 96
		needs = l.findVector(pc, &budget)
		l.vectorAhead[pc] = needs
	}
	return needs
}

func (l *Lifter) findVector(pc uint64, budget *int) bool {
	var in hart.Instruction
	for ; *budget > 0; pc += uint64(in.Length) {
		*budget--
		if _, ok := l.hart.Decode(pc, &in); !ok {
			return false
		}
		if in.Base.IsVector() {
			return true
		}
		b := in.Base.Behaviour()
		for _, port := range b.Ports {
			// Setting a new length needs no context, but keeping the old one does.
			if port.Kind == isa.CSRPort && port.Written && port.Operand < 0 && isSlot(port.Number, hart.VType) {
				return keepsLength(&in)
			}
		}
		if !b.Jumps {
			continue
		}
		for n, o := range in.Base.Operands {
			if o.Kind != isa.PCRel {
				continue
			}
			if _, links := b.Access(0); links && in.Values[0] != 0 {
				return false
			}
			half := *budget / 2
			if *budget -= half; l.findVector(pc+uint64(in.Values[n]), &half) {
				return true
			}
			if b.Port(isa.XPort, 1) >= 0 {
				return l.findVector(pc+uint64(in.Length), budget)
			}
		}
		return false
	}
	return false
}

func keepsLength(in *hart.Instruction) bool {
	for n, o := range in.Base.Operands {
		if o.Kind == isa.XReg && in.Values[n] != 0 {
			return false
		}
	}
	return true
}

func isSlot(csr int, want hart.Slot) bool {
	slot, ok := hart.CSRSlot(csr)
	return ok && slot == want
}
