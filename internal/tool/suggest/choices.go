package suggest

import (
	"slices"

	"rivet/internal/ir"
)

// The compiler reads a short `if` as an expression, so a proposal may hold one. This file gives a block's graph the
// selects that its phi stands for, with the branches and the arms that lead to it.

// mostBranches is how many the compiler looks through.
const mostBranches = 4

// choice returns the node of a phi that is all that some branches decide, or nil.
func (g *grapher) choice(phi ir.Value) *node {
	f := g.f
	isOnly := f.Blocks[g.at].First == phi && f.Op(f.Inst(phi).Next) != ir.OpPhi
	if !isOnly || g.width(f.Type(phi)) == 0 || g.loops.IsHeader(g.at) || len(g.cfg.Preds(g.at)) < 2 {
		return nil
	}
	start := g.cfg.Idom(g.at)
	if g.arms = nil; !g.findArms(start, new(int)) {
		g.arms = nil
		return nil
	}
	return g.chosenFrom(phi, start)
}

// findArms collects the blocks between one and the graph's own. It reports whether they form a small tree of pure operations.
func (g *grapher) findArms(b ir.Block, branches *int) bool {
	f := g.f
	switch f.Op(f.Terminator(b)) {
	case ir.OpBr:
		if *branches++; *branches > mostBranches || f.Succs(b)[0] == f.Succs(b)[1] {
			return false
		}
	case ir.OpJump:
	default:
		return false
	}
	for _, next := range f.Succs(b) {
		if next == g.at {
			continue
		}
		if len(g.cfg.Preds(next)) != 1 || len(g.arms) > 2*mostBranches {
			return false
		}
		for v := range f.Values(next) {
			if v != f.Terminator(next) && g.source(v) == v && !g.isPure(v) {
				return false
			}
		}
		if g.arms = append(g.arms, next); !g.findArms(next, branches) {
			return false
		}
	}
	return true
}

// chosenFrom returns what a phi will be once the end of a block is reached.
func (g *grapher) chosenFrom(phi ir.Value, b ir.Block) *node {
	f, end := g.f, g.f.Terminator(b)
	var args []*node
	if f.Op(end) == ir.OpBr {
		args = append(args, g.operand(f.Arg(end, 0)))
	}
	for _, next := range f.Succs(b) {
		if next == g.at {
			args = append(args, g.operand(f.PhiValue(phi, b)))
		} else {
			args = append(args, g.chosenFrom(phi, next))
		}
	}
	if len(args) == 1 {
		return args[0]
	}
	return g.add(&node{op: ir.OpSelect, bits: g.width(f.Type(phi)), line: f.Inst(end).Line, skipped: g.skipped(b)}, args...)
}

// skipped returns the share of the block's runs in which one of the arms is not run, and 0 for any other block.
func (g *grapher) skipped(b ir.Block) float64 {
	if !slices.Contains(g.arms, b) {
		return 0
	}
	return max(1-float64(g.counts[b])/float64(g.counts[g.at]), 0)
}
