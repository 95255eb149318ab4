package ir

import (
	"slices"

	"rivet/internal/base/graph"
)

// CFG holds a function's edges, block order and dominators. Its zero value is ready for Compute,
// which reuses its memory. It describes reachable blocks only.
type CFG struct{ graph.Graph[Block] }

// Compute finds the edges, the order and the dominators of f.
func (c *CFG) Compute(f *Func) { c.compute(f, true, true) }

// ComputeEdges is Compute without the dominators.
func (c *CFG) ComputeEdges(f *Func) { c.compute(f, true, false) }

// ComputeOrder is ComputeEdges without the predecessors.
func (c *CFG) ComputeOrder(f *Func) { c.compute(f, false, false) }

func (c *CFG) compute(f *Func, preds, dominators bool) {
	if f.lastCFG == nil {
		c.Walk(len(f.Blocks), Entry, f.Succs)
		if preds {
			c.FindPreds()
		}
		if dominators {
			c.FindDominators()
		}
		return
	}
	f.lastCFG.Walk(len(f.Blocks), Entry, f.Succs)
	if preds {
		f.lastCFG.FindPreds()
	}
	if dominators {
		f.lastCFG.FindDominators()
	}
	f.lastCFG.CopyTo(&c.Graph)
}

// RememberCFG has f keep what the last CFG of it found, for as long as its edges stay the same. Computing a CFG then
// writes to f, so this is for a function that one goroutine owns. It outlasts Reset.
func (f *Func) RememberCFG() { f.lastCFG = new(graph.Memo[Block]) }

// Loop indexes Loops.All.
type Loop = graph.Loop

// NoLoop stands for the function outside all loops.
const NoLoop = graph.NoLoop

// Loops is the tree of a function's natural loops. Its zero value is ready for Compute, which reuses its memory.
type Loops struct{ graph.Loops[Block] }

// Compute finds the loops of the function whose dominators cfg holds.
func (l *Loops) Compute(_ *Func, cfg *CFG) { l.Find(&cfg.Graph) }

// RemoveUnreachable empties the blocks that the entry does not lead to, and drops their edges from phis.
func (c *CFG) RemoveUnreachable(f *Func) {
	if len(c.Order) == len(f.Blocks) {
		return
	}
	found := false
	for b := range Block(len(f.Blocks)) {
		if c.Reachable(b) {
			continue
		}
		for v := range f.Values(b) {
			f.Remove(v)
			found = true
		}
	}
	if !found {
		return
	}
	for _, b := range c.Order {
		for phi := range f.Phis(b) {
			for i, from := range slices.Backward(f.Incoming(phi)) {
				if !c.Reachable(from) {
					f.RemoveIncoming(phi, i)
				}
			}
		}
	}
}
