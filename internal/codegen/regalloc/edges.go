package regalloc

import (
	"slices"

	"rivet/internal/codegen/mir"
)

// insertMoves turns the moves of each site into instructions.
func (a *Allocator) insertMoves() {
	f := a.f
	a.keys = a.keys[:0]
	for n, m := range a.moves {
		a.keys = append(a.keys, uint64(m.site)<<32|uint64(n))
	}
	slices.Sort(a.keys)
	a.sorted = a.sorted[:0]
	for _, key := range a.keys {
		a.sorted = append(a.sorted, a.moves[uint32(key)])
	}
	a.spare = a.spare[:0]
	moves := a.sorted
	for len(moves) > 0 && moves[0].site < a.edgeSite(0) {
		at := point(moves[0].site)
		b := a.blockAt(at)
		builder := f.AtEnd(b.id)
		if i := a.steps[stepOf(at)].inst; i != mir.NoInst {
			builder = f.Before(i)
		}
		n := countBefore(moves, moves[0].site+1)
		a.sequence(moves[:n], builder, at, mir.RegSet{})
		moves = moves[n:]
	}
	blocks := len(f.Layout)
	a.redirect = a.redirect[:0]
	for len(moves) > 0 {
		b := &a.blocks[a.edges[a.edgeOf(moves[0].site)].from]
		n := countBefore(moves, a.edgeSite(b.succs.end))
		a.leave(b, moves[:n])
		moves = moves[n:]
	}
	if len(f.Layout) > blocks {
		a.layOutNewBlocks(blocks)
	}
}

func (a *Allocator) edgeOf(s site) int32 { return int32(s-a.edgeSite(0)) / 2 }

func countBefore(moves []move, end site) int {
	n := 0
	for n < len(moves) && moves[n].site < end {
		n++
	}
	return n
}

// leave inserts the moves of all the edges out of b.
func (a *Allocator) leave(b *block, all []move) {
	f := a.f
	firstNew, hoisted := len(f.Layout), false
	for moves := all; len(moves) > 0; {
		k := a.edgeOf(moves[0].site)
		e := &a.edges[k]
		to := &a.blocks[e.to]
		n := countBefore(moves, a.edgeSite(k+1))
		var builder mir.Builder
		var live mir.RegSet
		switch {
		case b.succs.len() == 1 && f.Insts[a.steps[stepOf(b.to)-1].inst].Op == mir.Jump:
			builder = f.BeforeTerminators(b.id)
		case to.preds.len() == 1:
			builder = f.AtStart(to.id)
		case !hoisted && a.canHoist(b, k, all, moves[:n], &live):
			builder, hoisted = f.BeforeTerminators(b.id), true
		default:
			builder, live = a.splitEdge(e), mir.RegSet{}
		}
		early := countBefore(moves[:n], a.edgeSite(k)+1)
		a.sequence(moves[:early], builder, to.from, live)
		a.sequence(moves[early:n], builder, to.from, live)
		moves = moves[n:]
	}
	if len(f.Layout) > firstNew {
		f.Retarget(b.id, func(to mir.Block) mir.Block {
			if m := &a.marks[a.order[to]]; m.stamp == -int32(b.id)-1 {
				return mir.Block(m.exit)
			}
			return to
		})
	}
}

// canHoist reports whether the moves of edge k are better made before b's
// branch, which saves a jump, and harm nothing there. It sets live to the
// registers that the branch and the other edges need.
func (a *Allocator) canHoist(b *block, k int32, all, moves []move, live *mir.RegSet) bool {
	count := float32(len(moves))
	if b.succs.len() > 3 || count*b.freq > (count+1.7)*a.edges[k].freq {
		return false
	}
	if b.from == 0 {
		*live = a.spared
	}
	for i := range a.instsOf(stepOf(b.to) - 1) {
		if !a.f.Clobbers(i).Empty() {
			return false
		}
		for _, o := range a.f.Operands(i) {
			if o.IsDef() && !a.f.Reserved.Has(o.Reg()) && a.tracked.Has(o.Reg()) {
				return false
			}
			if o.IsUse() {
				*live = live.Union(mir.Span(o.Reg(), a.widthOf(o.Class)))
			}
		}
	}
	for other := b.succs.first; other < b.succs.end; other++ {
		if other != k {
			*live = live.Union(a.busyAt(a.blocks[a.edges[other].to].from))
		}
	}
	for _, m := range all {
		if a.edgeOf(m.site) != k && m.src.kind == inRegister {
			*live = live.Union(a.unitsOf(m.src, m.class))
		}
	}
	for _, m := range moves {
		if m.dst.kind != inRegister || !a.unitsOf(m.dst, m.class).Intersect(*live).Empty() {
			return false
		}
	}
	return true
}

// splitEdge makes a block for the moves of e. The caller points the branch at it.
func (a *Allocator) splitEdge(e *edge) mir.Builder {
	f := a.f
	from, to := a.blocks[e.from].id, a.blocks[e.to].id
	b := f.NewBlock(e.estimate * f.Blocks[f.Layout[0]].Freq)
	f.Blocks[b].Flags = f.Blocks[to].Flags & mir.LandingPad
	f.Blocks[b].Action = f.Blocks[to].Action
	a.marks[e.to].stamp, a.marks[e.to].exit = -int32(from)-1, int32(b)
	a.redirect = append(a.redirect, e.from)
	builder := f.AtEnd(b)
	builder.Line = f.Insts[f.Blocks[from].Last].Line
	builder.Before = builder.Jump(to)
	return builder
}

// layOutNewBlocks moves the blocks made for edges to just after their predecessors.
func (a *Allocator) layOutNewBlocks(old int) {
	f := a.f
	next, made := f.Layout[old], a.redirect
	f.Layout = f.Layout[:0]
	for n := range a.blocks {
		f.Layout = append(f.Layout, a.blocks[n].id)
		for ; len(made) > 0 && made[0] == int32(n); made = made[1:] {
			f.Layout = append(f.Layout, next)
			next++
		}
	}
}
