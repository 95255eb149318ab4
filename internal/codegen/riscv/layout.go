package riscv

import (
	"cmp"
	"slices"

	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// arranger puts blocks in their final order, so that as few jumps as possible are executed. It
// joins blocks into chains along the edges that gain most by falling through, after Pettis and
// Hansen. A loop becomes a ring that its cheapest edge is left out of, which also rotates it.
type arranger struct {
	*Backend
	graph mir.Graph

	// By block.
	index      []int32 // in reverse postorder, from 1; 0 if unreachable
	forward    []mir.Block
	next, prev []mir.Block
	otherEnd   []mir.Block // for the first and last of a chain
	standing   []mir.Inst  // see DropCompares

	edges     []fallThrough
	stack     []visit
	postorder []mir.Block
}

type fallThrough struct {
	from, to mir.Block
	gain     float32
}

type visit struct {
	block mir.Block
	next  int
}

// tidy leads edges past blocks that only jump, and lists the blocks that remain in reverse postorder.
func (a *arranger) tidy() {
	code := a.code
	a.forward = ir.Sized(a.forward, len(code.Blocks))
	for _, b := range code.Layout {
		a.forward[b] = b
	}
	for _, b := range code.Layout[1:] {
		if first := code.Blocks[b].First; first != mir.NoInst && code.Insts[first].Op == mir.Jump && !a.framer.isPinned(b) {
			a.forward[b] = a.destination(code.Operands(first)[0].Block())
		}
	}
	for _, b := range code.Layout {
		code.Retarget(b, a.destination)
		if branch, jump := a.branchAndJump(b); branch != mir.NoInst && *a.targetOf(branch) == *a.targetOf(jump) && !a.hasEffects(branch) {
			code.Remove(branch)
		}
	}
	a.graph.Build(code)
	a.sortBlocks()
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

func (a *arranger) sortBlocks() {
	code := a.code
	a.index, a.postorder = ir.Sized(a.index, len(code.Blocks)), slices.Grow(a.postorder[:0], len(code.Blocks))
	a.stack = slices.Grow(a.stack, len(code.Blocks))
	search := func(root mir.Block) {
		a.index[root], a.stack = 1, append(a.stack, visit{root, len(a.graph.Succs(root))})
		for len(a.stack) > 0 {
			top := &a.stack[len(a.stack)-1]
			if top.next--; top.next < 0 {
				a.postorder, a.stack = append(a.postorder, top.block), a.stack[:len(a.stack)-1]
			} else if succ := a.graph.Succs(top.block)[top.next]; a.index[succ] == 0 {
				a.index[succ], a.stack = 1, append(a.stack, visit{succ, len(a.graph.Succs(succ))})
			}
		}
	}
	search(code.Layout[0])
	code.Layout = code.Layout[:0]
	for _, b := range slices.Backward(a.postorder) {
		code.Layout = append(code.Layout, b)
		a.index[b] = int32(len(code.Layout))
	}
}

// LayOut puts the blocks in their final order, and drops the jumps that then lead to the next.
func (w *Backend) LayOut() {
	a, code := &w.arranger, w.code
	a.index = append(a.index, make([]int32, len(code.Blocks)-len(a.index))...)
	for n, b := range code.Layout {
		a.index[b] = int32(n + 1)
	}
	a.formChains()
	a.orderChains()
	if w.optimize && !w.forSize {
		a.copyShortTests()
	}
	next := mir.NoBlock
	for _, b := range slices.Backward(code.Layout) {
		a.fallInto(b, next)
		next = b
	}
	a.describeFrames()
	for _, label := range w.frame.orphans {
		b := code.NewBlock(0)
		code.Blocks[b].Flags, code.Blocks[b].Label = mir.AddressTaken, int32(label)
	}
}

// takenCost is what a taken branch costs beside a jump, which is a whole further instruction.
const takenCost = 0.05

func (a *arranger) formChains() {
	code := a.code
	a.edges = slices.Grow(a.edges[:0], len(code.Layout)*3/2)
	for _, b := range code.Layout {
		branch, jump := a.branchAndJump(b)
		if jump == mir.NoInst {
			continue
		}
		freq, to := code.Blocks[b].Freq, a.targetOf(jump).Block()
		if branch == mir.NoInst {
			a.edges = append(a.edges, fallThrough{b, to, freq * (1 + takenCost)})
			continue
		}
		// With neither side next, the rarer one takes a jump.
		taken := freq * float32(code.Insts[branch].Aux) / certain
		if _, ok := a.inverse(branch); !ok {
			a.edges = append(a.edges, fallThrough{b, to, freq - taken})
			continue
		}
		saved := min(taken, freq-taken)
		a.edges = append(a.edges, fallThrough{b, to, saved + (freq-taken)*takenCost}, fallThrough{b, a.targetOf(branch).Block(), saved + taken*takenCost})
	}
	slices.SortFunc(a.edges, func(x, y fallThrough) int {
		if x.gain != y.gain {
			return cmp.Compare(y.gain, x.gain)
		}
		return cmp.Or(cmp.Compare(a.index[x.from], a.index[y.from]), cmp.Compare(a.index[x.to], a.index[y.to]))
	})
	a.next, a.prev, a.otherEnd = ir.Sized(a.next, len(code.Blocks)), ir.Sized(a.prev, len(code.Blocks)), ir.Sized(a.otherEnd, len(code.Blocks))
	for _, b := range code.Layout {
		a.next[b], a.prev[b], a.otherEnd[b] = mir.NoBlock, mir.NoBlock, b
	}
	for _, e := range a.edges {
		if a.next[e.from] == mir.NoBlock && a.prev[e.to] == mir.NoBlock && a.otherEnd[e.from] != e.to {
			first, last := a.otherEnd[e.from], a.otherEnd[e.to]
			a.next[e.from], a.prev[e.to], a.otherEnd[first], a.otherEnd[last] = e.to, e.from, last, first
		}
	}
}

// coldFrequency parts the blocks that hardly ever run from the rest.
const coldFrequency = 1.0 / 200

// orderChains keeps chains near where their first blocks were, which keeps branches short, but
// puts the cold ones last.
func (a *arranger) orderChains() {
	code := a.code
	a.postorder = append(a.postorder[:0], code.Layout...)
	code.Layout = code.Layout[:0]
	for _, cold := range [...]bool{false, true} {
		for n, first := range a.postorder {
			if a.prev[first] != mir.NoBlock || (n > 0 && code.Blocks[first].Freq < coldFrequency && a.framer.isFramed(first)) != cold {
				continue
			}
			for b := first; b != mir.NoBlock; b = a.next[b] {
				code.Layout = append(code.Layout, b)
			}
		}
	}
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

// fallInto drops the jump from one block to the next, inverting a branch if that allows it. If it
// keeps the jump, that is on the rarer side.
func (a *arranger) fallInto(b, next mir.Block) {
	code := a.code
	branch, jump := a.branchAndJump(b)
	if jump == mir.NoInst {
		return
	}
	to := a.targetOf(jump)
	if branch != mir.NoInst && to.Block() != next && (a.targetOf(branch).Block() == next || code.Insts[branch].Aux < certain/2) {
		a.invert(branch, jump)
	}
	if to.Block() == next {
		code.Remove(jump)
	} else if branch == mir.NoInst && a.optimize {
		a.copyShortExit(jump)
	}
}

// describeFrames tells the unwinder wherever the layout steps between framed and frameless code.
func (a *arranger) describeFrames() {
	present := false
	for _, b := range a.code.Layout {
		framed := a.framer.isFramed(b)
		if onEntry := framed && b != a.framer.start; onEntry != present {
			a.describeFrame(a.code.AtStart(b), onEntry)
		}
		present = framed
	}
}
