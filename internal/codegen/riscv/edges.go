package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
)

// tidy leads edges past blocks that only jump, and lists the blocks that remain in reverse postorder.
// From the frame on, a pass that changes an edge ends with this; so every pass can rely on a.order for
// successors and predecessors.
func (a *arranger) tidy() {
	code := a.code
	a.forward, a.enteredFrom = reuse.Zeroed(a.forward, len(code.Blocks)), reuse.Zeroed(a.enteredFrom, len(code.Blocks))
	for b := range a.forward {
		a.forward[b] = mir.Block(b)
	}
	for _, b := range code.Layout[1:] {
		if first := code.Blocks[b].First; first != mir.NoInst && code.Insts[first].Op == mir.Jump && !a.framer.isPinned(b) {
			a.forward[b] = a.destination(code.Operands(first)[0].Block())
		}
	}
	a.order.Search(len(code.Blocks), code.Layout[0], a.tidyExits)
	code.Layout = append(code.Layout[:0], a.order.Order...)
}

// tidyExits leads the edges of one block to their destinations, and lists those without repeats.
func (a *arranger) tidyExits(b mir.Block) []mir.Block {
	succs, repeats := a.succs[:0], false
	for target := range a.code.TargetRefs(b) {
		to := a.destination(*target)
		if *target = to; a.enteredFrom[to] == b+1 {
			repeats = true
			continue
		}
		a.enteredFrom[to], succs = b+1, append(succs, to)
	}
	if repeats {
		if branch, jump := a.branchAndJump(b); branch != mir.NoInst && *a.targetOf(branch) == *a.targetOf(jump) && !a.hasEffects(branch) {
			a.code.Remove(branch)
		}
	}
	a.succs = succs
	return succs
}

// checkEdges holds the passes to that rule.
func (a *arranger) checkEdges() {
	var now mir.Graph
	now.Build(a.code)
	stale := func(b mir.Block) bool { return !slices.Equal(now.Succs(b), a.order.Succs(b)) }
	if !slices.Equal(a.code.Layout, a.order.Order) || slices.ContainsFunc(a.code.Layout, stale) {
		panic("a pass changed the edges of " + a.global.Name + " and did not tidy them")
	}
}

func (a *arranger) destination(b mir.Block) mir.Block {
	for a.forward[b] != b {
		a.forward[b] = a.forward[a.forward[b]]
		b = a.forward[b]
	}
	return b
}

func (a *arranger) hasEffects(i mir.Inst) bool { return a.code.Insts[i].Is(mir.SideEffects) }

// branchAndJump returns the jump that ends a block and the conditional branch before it, where there are such.
func (a *arranger) branchAndJump(b mir.Block) (branch, jump mir.Inst) {
	code := a.code
	if jump = code.Blocks[b].Last; jump == mir.NoInst || code.Insts[jump].Op != mir.Jump {
		return mir.NoInst, mir.NoInst
	}
	branch = code.Insts[jump].Prev
	if d := &code.Insts[branch]; branch == mir.NoInst || !d.Is(mir.Terminator) || d.Is(mir.Call) || a.instr(d.Op) == nil || a.targetOf(branch) == nil {
		return mir.NoInst, jump
	}
	return branch, jump
}

// targetOf returns the operand that says where a branch or jump goes, or nil.
func (a *arranger) targetOf(i mir.Inst) *mir.Operand {
	operands := a.code.Operands(i)
	for n := range operands {
		if operands[n].Kind == mir.KindBlock {
			return &operands[n]
		}
	}
	return nil
}

// inverse returns the opposite of a branch, if there is one.
func (a *arranger) inverse(branch mir.Inst) (isel.Variant, bool) {
	v := isel.Variant{Instr: a.instr(a.code.Insts[branch].Op)}
	if selector := a.table.ConditionOperand(v.Instr); selector >= 0 {
		v.Condition = a.code.Operands(branch)[selector].Imm
	}
	return a.table.Inverse(v)
}

// invert exchanges the targets of a branch and the jump after it, if it can.
func (a *arranger) invert(branch, jump mir.Inst) {
	inverse, ok := a.inverse(branch)
	if !ok {
		return
	}
	d, taken, other := &a.code.Insts[branch], a.targetOf(branch), a.targetOf(jump)
	d.Op, d.Aux, *taken, *other = opcode(inverse.Instr), certain-d.Aux, *other, *taken
	if selector := a.table.ConditionOperand(inverse.Instr); selector >= 0 {
		a.code.Operands(branch)[selector].Imm = inverse.Condition
	}
}

// probability estimates how often b leads to another block, for each time that it runs.
func (a *arranger) probability(b, to mir.Block) float32 {
	branch, jump := a.branchAndJump(b)
	switch {
	case jump == mir.NoInst:
		return 0.5 // of a table
	case branch == mir.NoInst:
		return 1
	case a.targetOf(branch).Block() == to:
		return float32(a.code.Insts[branch].Aux) / certain
	}
	return 1 - float32(a.code.Insts[branch].Aux)/certain
}
