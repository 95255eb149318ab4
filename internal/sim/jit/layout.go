package jit

import (
	"cmp"
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/sim/specialise"
)

// mostTurns bounds how often a loop is taken to run, which keeps nested ones within the range of a float.
const mostTurns = 1000

// leastTurns is how often a loop must run for each entry, to choose its own registers.
const leastTurns = 2

// The second tier's flows begin as odds. The counts would not do for frequencies, since some stopped when their loop
// was promoted. So those are found by Wu and Larus's method.

// findTurns takes inner loops first, each for one entry to its header, which gives the odds of another turn.
func (c *compiler) findTurns() {
	g := &c.graph
	for _, b := range g.Order {
		c.nodes[b].turns = 1
	}
	if c.hasLoops {
		for loop := 1; loop < len(c.loops.All); loop++ {
			blocks := append(c.order[:0], c.loops.Blocks(graph.Loop(loop))...)
			slices.SortFunc(blocks, func(a, b int32) int { return g.Index(a) - g.Index(b) })
			c.nodes[blocks[0]].turns = 1 / max(1-c.spread(blocks), 1.0/mostTurns)
			c.order = blocks
		}
	}
}

// findFrequencies finds how often each block and edge runs for one entry to the region.
func (c *compiler) findFrequencies() {
	g := &c.graph
	c.spread(g.Order)
	for _, b := range g.Order {
		n := &c.nodes[b]
		// A loop that seldom comes round is better taken as part of the one around it.
		for n.loop >= 0 && c.nodes[n.loop].turns < leastTurns {
			outer := c.loops.All[c.loops.Of(n.loop)].Parent
			if n.loop = -1; outer != graph.NoLoop {
				n.loop = c.loops.All[outer].Header
			}
		}
		n.joins, n.cyclic = n.joins || n.cyclic, n.loop == b
		n.flows[0], n.flows[1] = n.flows[0]*n.freq, n.flows[1]*n.freq
	}
}

// spread finds the frequencies of some blocks in order, for one entry to the first, and returns what flows back to that.
func (c *compiler) spread(blocks []int32) (back float32) {
	for _, b := range blocks {
		c.nodes[b].freq = 0
	}
	c.nodes[blocks[0]].freq = 1
	for _, b := range blocks {
		n := &c.nodes[b]
		n.freq *= n.turns
		for k, t := range c.unit.Blocks[b].Exits() {
			switch flow := n.freq * n.flows[k]; {
			case t.Block == blocks[0]:
				back += flow
			case t.Block != specialise.Outside && !c.graph.Retreats(b, t.Block):
				c.nodes[t.Block].freq += flow
			}
		}
	}
	return back
}

// layOut orders the second tier's blocks in traces, so that the busiest edges fall through.
func (c *compiler) layOut() {
	c.markJoins()
	c.order = c.order[:0]
	// frontier lists the blocks that a placed one leads to.
	var frontier []int32
	for b := int32(0); ; {
		n := &c.nodes[b]
		n.ordered, c.order = true, append(c.order, b)
		for k, t := range c.unit.Blocks[b].Exits() {
			if t.Block != specialise.Outside && !c.nodes[t.Block].ordered {
				to := &c.nodes[t.Block]
				to.inflow, frontier = max(to.inflow, n.flows[k]), append(frontier, t.Block)
			}
		}
		if b = c.bestSuccessor(b); b != specialise.Outside {
			continue
		}
		if frontier = slices.DeleteFunc(frontier, func(b int32) bool { return c.nodes[b].ordered }); len(frontier) == 0 {
			return
		}
		b = slices.MaxFunc(frontier, func(a, b int32) int { return cmp.Compare(c.nodes[a].inflow, c.nodes[b].inflow) })
	}
}

// flowBetween returns what flows from one block to another.
func (c *compiler) flowBetween(from, to int32) (flow float32) {
	for k, t := range c.unit.Blocks[from].Exits() {
		if t.Block == to {
			flow += c.nodes[from].flows[k]
		}
	}
	return flow
}

// bestSuccessor returns the block that should follow b, or Outside.
func (c *compiler) bestSuccessor(b int32) int32 {
	likely, other := int32(graph.None), int32(graph.None)
	switch exits, flows := c.unit.Blocks[b].Exits(), c.nodes[b].flows; {
	case len(exits) == 1:
		likely = exits[0].Block
	case len(exits) == 2 && flows[0] >= flows[1]:
		likely, other = exits[0].Block, exits[1].Block
	case len(exits) == 2:
		likely, other = exits[1].Block, exits[0].Block
	}
	isFree := func(s int32) bool {
		return s != graph.None && !c.nodes[s].ordered && !slices.ContainsFunc(c.graph.Preds(s), func(p int32) bool {
			return !c.nodes[p].ordered && !c.graph.Retreats(p, s) && c.flowBetween(p, s) > c.flowBetween(b, s)
		})
	}
	switch {
	case likely == graph.None || c.nodes[likely].ordered:
	// An arm that is out of line costs two jumps when it runs, and one that is in line costs one when it does not.
	case isFree(other) && 2*c.flowBetween(other, likely) > c.flowBetween(b, likely) && !c.graph.Retreats(other, likely):
		return other
	case isFree(likely):
		return likely
	case isFree(other) && 2*c.flowBetween(b, other) > c.flowBetween(b, likely):
		return other
	}
	return specialise.Outside
}
