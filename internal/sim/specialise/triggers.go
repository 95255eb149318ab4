package specialise

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// The end of a hardware loop is lifted as part of the instruction before it, once package exact has seen the loop go
// round. Until then, and in every odd case, that instruction is left to package exact.

// canEndLoop reports whether the instruction at hand can be lifted with whatever waits for the address after it.
func (l *Lifter) canEndLoop() bool {
	end := l.hart.LoopEndAt(l.next())
	if end == nil {
		return true
	}
	if !end.Repeats || len(end.Triggers) > 1 || l.in.Base.IsVector() || l.in.Base.Summary().Jumps || l.in.Base.Summary().WritesFlags {
		return false
	}
	// The trigger comes when the instruction has changed things for good, so it must not be able to fail or to leave.
	u, open, before := l.u, l.open, l.u.Blocks[l.open]
	l.walkTrigger(end.Triggers[0])
	ok := !l.failed && !l.leaves && l.jumps && l.isStraight() && l.temps < NumVars-edgeTemps
	u.Ops, u.Blocks, l.open = u.Ops[:l.firstOp], u.Blocks[:l.firstBlock], open
	u.Blocks[open] = before
	return ok
}

func (l *Lifter) walkTrigger(t *isa.Trigger) {
	l.instruction = instruction{firstOp: int32(len(l.u.Ops)), firstBlock: int32(len(l.u.Blocks)), temps: FirstLocal, triggered: true}
	l.vec, l.writes, l.pokes = nil, l.writes[:0], l.pokes[:0]
	l.walk(l.planFor(t.Action.Behaviour()))
}

// endLoop closes the guest block with a trigger. It nearly always goes back to where it did before, or else on.
func (l *Lifter) endLoop(end *hart.LoopEnd) {
	const usually = Certain * 7 / 8
	l.walkTrigger(end.Triggers[0])
	l.pokes = append(l.pokes, l.slotPoke(hart.LoopTarget, l.jump, l.xlen))
	l.flush()
	goesTo := func(target value, pc uint64, odds uint8) Block {
		c := l.condition(l.compare(ir.EQ, target, constant(int64(pc)), l.xlen))
		return Block{End: Branch, Pred: c.pred, Size: c.size, A: c.a, B: c.b, Succs: [2]Target{l.target(pc, l.context, odds)}}
	}
	// Temporaries do not outlive their block, so each later one reads the target again.
	last, back := l.open, goesTo(l.jump, end.Start, usually)
	l.tidy(&back)
	l.closeGuest(back)
	l.u.Blocks[last].Succs[1] = l.startEdge(Target{Odds: Certain - usually})
	second, onwards := l.open, goesTo(l.slot(hart.LoopTarget, l.xlen), l.next(), Certain-1)
	l.closeEdge(onwards)
	l.u.Blocks[second].Succs[1] = l.startEdge(Target{Odds: 1})
	elsewhere := l.slot(hart.LoopTarget, l.xlen)
	if l.Timer != nil {
		elsewhere = l.binary(Xor, elsewhere, constant(int64(Tagged(0, l.pipeline))), 64)
	}
	l.closeEdge(Block{End: JumpIndirect, A: elsewhere.v, Succs: [2]Target{{Key: Key{Pipeline: l.pipeline}}}})
	l.open = last
}

// guardLoopEnd leaves to package exact an instruction that gives a trigger an address that translations do not know of.
func (l *Lifter) guardLoopEnd(port *isa.Port, x value) {
	state := port.StateAt(&l.in.Values)
	if !l.hart.IsTriggerAddress(state) {
		return
	}
	op := l.definition(x)
	unchanged := op != nil && op.Code == Peek && op.Args[0] == None && op.Imm == 8*int32(l.hart.StateSlot(state))
	if !l.failed && !unchanged {
		l.failed = !x.known || !l.hart.IsAwaited(state, l.hart.Word(uint64(x.k)))
	}
}
