package mir

import (
	"iter"
	"slices"
)

// FirstTerminator returns the first of the terminators that end b, or NoInst.
func (f *Func) FirstTerminator(b Block) Inst {
	first := NoInst
	for i := f.Blocks[b].Last; i != NoInst && f.Insts[i].Is(Terminator); i = f.Insts[i].Prev {
		first = i
	}
	return first
}

// TargetRefs yields the places where the terminators of b name a block. Assigning to one does not change phis.
func (f *Func) TargetRefs(b Block) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i := f.FirstTerminator(b); i != NoInst; i = f.Insts[i].Next {
			operands := f.Operands(i)
			for n := range operands {
				switch o := &operands[n]; o.Kind {
				case KindBlock:
					if !yield((*Block)(&o.Ref)) {
						return
					}
				case KindTable:
					for k := range f.Tables[o.Ref] {
						if !yield(&f.Tables[o.Ref][k]) {
							return
						}
					}
				}
			}
		}
	}
}

// Targets yields the blocks that the terminators of b name, with repeats.
func (f *Func) Targets(b Block) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for target := range f.TargetRefs(b) {
			if !yield(*target) {
				return
			}
		}
	}
}

// Retarget replaces each successor s of b by replace(s). It does not change phis.
func (f *Func) Retarget(b Block, replace func(Block) Block) {
	for target := range f.TargetRefs(b) {
		*target = replace(*target)
	}
}

// Redirect has b lead to one block in place of another, and reports whether it led to that. It does not change phis.
func (f *Func) Redirect(b, from, to Block) (changed bool) {
	f.Retarget(b, func(succ Block) Block {
		if succ != from {
			return succ
		}
		changed = true
		return to
	})
	return changed
}

// SplitBlock moves i and all after it to a new block at the end of the layout,
// and returns that block. It adds no jump, and does not change phis.
func (f *Func) SplitBlock(i Inst) Block {
	tail := f.NewBlock(f.Blocks[f.Insts[i].Block].Freq)
	for i != NoInst {
		next := f.Insts[i].Next
		f.Move(i, tail, NoInst)
		i = next
	}
	return tail
}

// Graph is a snapshot of a function's edges, without repeats. The zero value
// is ready for [Graph.Build], which reuses its memory.
type Graph struct {
	succs, preds []Block
	nodes        []node
}

type node struct {
	succ, succEnd, pred, predEnd int32
	lastSeenFrom                 Block
}

// Build reads the edges from the terminators of the blocks in f's layout.
func (g *Graph) Build(f *Func) {
	g.nodes = slices.Grow(g.nodes[:0], len(f.Blocks))[:len(f.Blocks)]
	for b := range g.nodes {
		g.nodes[b] = node{lastSeenFrom: NoBlock}
	}
	g.succs = slices.Grow(g.succs[:0], len(f.Blocks)*3/2)
	for _, b := range f.Layout {
		g.nodes[b].succ = int32(len(g.succs))
		for to := range f.TargetRefs(b) {
			if n := &g.nodes[*to]; n.lastSeenFrom != b {
				n.lastSeenFrom = b
				n.predEnd++
				g.succs = append(g.succs, *to)
			}
		}
		g.nodes[b].succEnd = int32(len(g.succs))
	}
	total := int32(0)
	for b := range g.nodes {
		n := &g.nodes[b]
		n.pred, n.predEnd, total = total, total, total+n.predEnd
	}
	g.preds = slices.Grow(g.preds[:0], int(total))[:total]
	for _, b := range f.Layout {
		for _, to := range g.Succs(b) {
			g.preds[g.nodes[to].predEnd] = b
			g.nodes[to].predEnd++
		}
	}
}

// Succs returns the successors of b, in the order of its terminators' operands.
func (g *Graph) Succs(b Block) []Block { return g.succs[g.nodes[b].succ:g.nodes[b].succEnd] }

// Preds returns the predecessors of b, in layout order.
func (g *Graph) Preds(b Block) []Block { return g.preds[g.nodes[b].pred:g.nodes[b].predEnd] }
