package riscv

import (
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// arranger puts blocks in their final order, so that the core loses few cycles to jumps and taken
// branches. It joins blocks into chains along the edges that gain most by falling through, after Pettis
// and Hansen. A loop becomes a ring that its cheapest edge is left out of, which also rotates it.
type arranger struct {
	*Backend
	order graph.Graph[mir.Block]

	// By block.
	index       []int32 // in reverse postorder
	forward     []mir.Block
	enteredFrom []mir.Block // plus one: the last block that tidy found to lead there
	next, prev  []mir.Block
	otherEnd    []mir.Block // for the first and last of a chain
	// soleWayIn is the gain of the best edge into the block from one that leads nowhere else.
	soleWayIn []float32

	succs     []mir.Block
	edges     []fallThrough
	values    valueTracker
	unordered []mir.Block
	proofs    map[string]bool // see isNeedless
}

type fallThrough struct {
	from, to mir.Block
	gain     float32
}

// LayOut puts the blocks in their final order, and drops the jumps that then lead to the next.
func (w *Backend) LayOut() {
	a, code := &w.arranger, w.code
	a.index = reuse.Zeroed(a.index, len(code.Blocks))
	for n, b := range code.Layout {
		a.index[b] = int32(n)
	}
	if w.options.Verify {
		a.checkEdges()
	}
	hasLateSaves := !w.framer.late.regs.Empty()
	if hasLateSaves {
		w.framer.findLateSaves()
	}
	a.weighEdges()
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
	if a.describeFrames(); hasLateSaves {
		w.framer.describeLateSaves()
	}
	for _, label := range w.frame.orphans {
		b := code.NewBlock(0)
		code.Blocks[b].Flags, code.Blocks[b].Label = mir.AddressTaken, int32(label)
	}
}

// tieBreak is added to the cycles of a jump and of a taken branch. Where a core charges the same for two
// layouts, the one with fewer instructions wins, and then the one with fewer taken branches.
const tieBreak = 0.05

// loopLike is the probability below which the rarer side of a branch is taken for the end of a loop.
const loopLike = 0.1

// prices returns what a jump costs, and what a branch costs more if it is taken.
func (a *arranger) prices(rarer float32) (jump, taken float32) {
	if a.forSize {
		return 1, tieBreak
	}
	control := &a.core.Control
	costs := control.Forward
	if rarer < loopLike {
		costs = control.Backward // if its usual side does not follow it, that is because the loop closes there
	}
	return float32(control.Jump) + 2*tieBreak, float32(costs.Taken-costs.NotTaken) + tieBreak
}

// weighEdges lists the edges that could fall through, each with the cycles that this would save.
func (a *arranger) weighEdges() {
	code := a.code
	a.edges, a.soleWayIn = slices.Grow(a.edges[:0], len(code.Layout)*3/2), reuse.Zeroed(a.soleWayIn, len(code.Blocks))
	for _, b := range code.Layout {
		// Estimates from several passes need not agree. Where a block has one way in, that decides.
		if preds := a.order.Preds(b); len(preds) == 1 && code.Insts[code.Blocks[preds[0]].Last].Op == mir.Jump && code.Blocks[b].Flags == 0 {
			if p := a.probability(preds[0], b); p > loopLike {
				code.Blocks[b].Freq = p * code.Blocks[preds[0]].Freq
			}
		}
		branch, jump := a.branchAndJump(b)
		if jump == mir.NoInst {
			continue
		}
		freq, to := code.Blocks[b].Freq, a.targetOf(jump).Block()
		if a.forSize {
			freq = 1 + tieBreak*freq/(1+freq) // every jump takes the same bytes
		}
		if branch == mir.NoInst {
			perJump, _ := a.prices(1)
			a.edges, a.soleWayIn[to] = append(a.edges, fallThrough{b, to, freq * perJump}), max(a.soleWayIn[to], freq*perJump)
			continue
		}
		if code.Insts[branch].Is(countedLoop) { // a hardware loop must end in its test, and then runs on
			if code.Insts[branch].Op != a.named("bne") {
				to = a.targetOf(branch).Block()
			}
			a.edges = append(a.edges, fallThrough{b, to, freq})
			continue
		}
		p := float32(code.Insts[branch].Aux) / certain
		perJump, perTaken := a.prices(min(p, 1-p))
		if a.forSize {
			p = 0.5 + tieBreak*(p-0.5)
		}
		taken, other := freq*p, freq*(1-p)
		if _, ok := a.inverse(branch); !ok {
			a.edges = append(a.edges, fallThrough{b, to, other * perJump})
			continue
		}
		// With neither side next, the branch goes to one and a jump to the other.
		neither := min(taken*perTaken+other*perJump, other*perTaken+taken*perJump)
		a.edges = append(a.edges, fallThrough{b, to, neither - taken*perTaken}, fallThrough{b, a.targetOf(branch).Block(), neither - other*perTaken})
	}
	a.keepSidesInLine()
}

// keepSidesInLine lowers the gain of an edge that skips a block, if falling into that block and out of
// another gains more in all. Taken greedily, the one edge would put every `if` without an `else` out of
// line, at the price of a taken branch there and a jump back.
func (a *arranger) keepSidesInLine() {
	for n := 1; n < len(a.edges); n++ {
		first, second := &a.edges[n-1], &a.edges[n]
		if first.from != second.from {
			continue
		}
		if first.gain < second.gain {
			first, second = second, first
		}
		if back := a.soleWayIn[first.to]; len(a.order.Preds(second.to)) == 1 && back > 0 && second.gain+back > first.gain {
			first.gain = min(second.gain, back) * (1 - tieBreak)
		}
	}
}

func (a *arranger) formChains() {
	code := a.code
	slices.SortFunc(a.edges, func(x, y fallThrough) int {
		switch {
		case x.gain > y.gain:
			return -1
		case x.gain < y.gain:
			return 1
		// Of two even sides the first follows the branch and the second runs into the join, so neither is out of line.
		case x.to != y.to:
			return int(a.index[x.to] - a.index[y.to])
		}
		return int(a.index[y.from] - a.index[x.from])
	})
	a.next, a.prev, a.otherEnd = reuse.Zeroed(a.next, len(code.Blocks)), reuse.Zeroed(a.prev, len(code.Blocks)), reuse.Zeroed(a.otherEnd, len(code.Blocks))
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
	a.unordered = append(a.unordered[:0], code.Layout...)
	code.Layout = code.Layout[:0]
	isCold := func(b mir.Block) bool {
		return b != a.unordered[0] && code.Blocks[b].Freq < coldFrequency && a.framer.isFramed(b) && !a.forSize
	}
	for _, cold := range [...]bool{false, true} {
		for _, first := range a.unordered {
			if a.prev[first] != mir.NoBlock || isCold(first) != cold {
				continue
			}
			for b := first; b != mir.NoBlock; b = a.next[b] {
				code.Layout = append(code.Layout, b)
			}
		}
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
