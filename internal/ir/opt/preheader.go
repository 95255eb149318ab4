package opt

import (
	"iter"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// AddPreheaders gives each loop one block that enters it and goes nowhere else, where its edges
// can be redirected. It reports whether it added any; if so, cfg and loops are out of date.
func AddPreheaders(f *ir.Func, cfg *ir.CFG, loops *ir.Loops) bool {
	added := false
	for loop := ir.Loop(1); int(loop) < len(loops.All); loop++ {
		header := loops.All[loop].Header
		if analysis.Preheader(f, cfg, loops, loop) != ir.NoBlock || slices.ContainsFunc(cfg.Preds(header), func(pred ir.Block) bool {
			return !loops.Contains(loop, pred) && !canRedirect(f, pred)
		}) {
			continue
		}
		preheader := f.NewBlock()
		for _, pred := range cfg.Preds(header) {
			if loops.Contains(loop, pred) {
				continue
			}
			succs := f.Succs(pred)
			for i := range succs {
				if succs[i] == header {
					succs[i] = preheader
				}
			}
		}
		b := f.AtEnd(preheader)
		b.Jump(header)
		for phi := range f.Phis(header) {
			mergeEntries(f, loops, loop, phi, preheader)
		}
		added = true
	}
	return added
}

// Nest is the loops of a function, with preheaders. Its zero value is ready for Compute, which reuses its memory.
type Nest struct {
	CFG   ir.CFG
	Loops ir.Loops
}

// Compute removes the blocks that cannot be reached, and gives loops preheaders. It reports whether there may be a loop
// with a variable; if not, it has done nothing.
func (n *Nest) Compute(f *ir.Func) bool {
	if !mayLoop(f) {
		return false
	}
	if n.analyse(f); AddPreheaders(f, &n.CFG, &n.Loops) {
		n.analyse(f)
	}
	return len(n.Loops.All) > 1
}

func (n *Nest) analyse(f *ir.Func) {
	n.CFG.Compute(f)
	n.CFG.RemoveUnreachable(f)
	n.Loops.Compute(f, &n.CFG)
}

// mayLoop reports whether some edge to a phi does not lead to a later block, as one edge in each cycle must.
func mayLoop(f *ir.Func) bool {
	for b := range ir.Block(len(f.Blocks)) {
		if slices.ContainsFunc(f.Succs(b), func(succ ir.Block) bool { return succ <= b && f.Op(f.Blocks[succ].First) == ir.OpPhi }) {
			return true
		}
	}
	return false
}

// Innermost yields the simple loops that hold no others.
func (n *Nest) Innermost(f *ir.Func) iter.Seq[analysis.SimpleLoop] {
	return func(yield func(analysis.SimpleLoop) bool) {
		for loop := range n.Simple(f) {
			if loop.IsInnermost() && !yield(loop) {
				return
			}
		}
	}
}

// Simple yields the loops with one way in and one way back, the inner ones first.
func (n *Nest) Simple(f *ir.Func) iter.Seq[analysis.SimpleLoop] {
	return func(yield func(analysis.SimpleLoop) bool) {
		for loop := ir.Loop(1); int(loop) < len(n.Loops.All); loop++ {
			if simple, ok := analysis.AsSimple(f, &n.CFG, &n.Loops, loop); ok && !yield(simple) {
				return
			}
		}
	}
}

// mergeEntries makes all that a header's phi takes from outside its loop come through the preheader.
func mergeEntries(f *ir.Func, loops *ir.Loops, loop ir.Loop, phi ir.Value, preheader ir.Block) {
	var valueSpace [4]ir.Value
	var blockSpace [4]ir.Block
	values, blocks := valueSpace[:0], blockSpace[:0]
	for i, from := range slices.Backward(f.Incoming(phi)) {
		if !loops.Contains(loop, from) {
			values, blocks = append(values, f.Arg(phi, i)), append(blocks, from)
			f.RemoveIncoming(phi, i)
		}
	}
	entering := values[0]
	if slices.ContainsFunc(values, func(v ir.Value) bool { return v != entering }) {
		b := f.Before(phi)
		entering = b.Phi(preheader, f.Type(phi), values, blocks)
	}
	f.AddIncoming(phi, entering, preheader)
}
