package jit

import (
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/sim/jit/fuse"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// A region stops growing at either size.
const (
	mostInstrs = 3000
	mostOps    = 20000
)

// node is what the compiler knows of a block of the region.
type node struct {
	freq  float32
	flows [2]float32 // along each of its Exits
	// loop is the header of the innermost loop that it is in, or -1.
	loop int32
	// cyclic says that some edge comes back to it.
	cyclic bool
	cold   bool
	// succs lists its successors, the likelier first.
	succs [2]int32
	// joins says that it has a label. Otherwise it has one predecessor, and inherits its state.
	joins bool
	// head says that a guest block starts here.
	head bool
	// course is its part of the profile, and branch or site the first counter of its end.
	course       *course
	branch, site int32
	hotNode

	label *label
	outlook
	// arrivals are jumps to it that wait for its address.
	arrivals []host.Link
}

// hotNode is what only the second tier knows of a block.
type hotNode struct {
	// frame indexes frames, and returns says that the block ends that one.
	frame   int32
	returns bool
	preds   int32
	// needs has the integer registers that its instructions read before they write them, and dead those that are dead at its
	// start. None is dead in an opaque block.
	needs, dead uint32
	opaque      bool
	// isCopy says that another block stands for its key.
	isCopy bool
	// assumes is what the guards before it have made sure of.
	assumes fuse.Assumptions
	// weighed says that its flows were set when it was made.
	weighed bool
	// sometimes bounds the instructions that it retires by RetireIf.
	sometimes int32
	// turns is how often a loop's header runs for each entry to the loop.
	turns float32
	// At a loop's header, evicted has the registers that rehearsals found not to last a turn, and reloaded those that the
	// one at hand has had to load.
	evicted, reloaded uint64
	// A loop that makes many calls keepsConvention.
	keepsConvention bool
	// inflow is the busiest edge to it from a block that has been ordered.
	inflow  float32
	ordered bool
}

// head names a guest block of a region.
type head struct {
	specialise.Key
	frame int32
}

type region struct {
	unit  specialise.Unit
	nodes []node
	heads map[head]int32
	// frames has one for the region's own function, and one for each call that is in line.
	frames   []frame
	spareOps []specialise.Op
	graph    graph.Graph[int32]
	loops    graph.Loops[int32]
	// order is the layout.
	order    []int32
	hasLoops bool

	// mentioned lists the variables that have distances; carries says that some are temporaries.
	mentioned []specialise.Var
	carries   bool
	// localIndexes is for temporaries what an outlook's indexes is for registers.
	localIndexes []bool
	// nothing is the outlook where no use is known, and outside that at a way out of the region.
	nothing, outside outlook
}

// gather lifts the region that starts at an exit.
func (c *compiler) gather(from *sideExit) bool {
	u := &c.unit
	c.resetRegion()
	freq := float32(max(c.runs(from.key.PC), int64(from.uses), 1))
	if !from.dispatch {
		c.lift(head{Key: from.key}, freq, c.isStart)
	} else if _, ok := c.lifter.Guard(u, from.key); ok {
		c.addNodes(0, freq)
	} else {
		return false
	}
	c.nodes[0].joins = !from.dispatch
	for b := 0; b < len(u.Blocks); b++ {
		c.weigh(int32(b))
		for k, t := range u.Blocks[b].Exits() {
			if t.Block != specialise.Outside {
				continue
			}
			to, known := c.heads[head{Key: t.Key}]
			flow := c.nodes[b].flows[k]
			if !known {
				if flow == 0 || c.labels[t.Key] != nil || c.isRegionFull() {
					continue
				}
				to = c.lift(head{Key: t.Key}, max(flow, float32(c.runs(t.PC))), c.isStart)
				c.nodes[to].joins = c.copied[t.Key]
			}
			if u.Blocks[b].Exits()[k].Block = to; u.Blocks[b].End.IsCall() {
				c.nodes[to].joins = true
			}
		}
	}
	return true
}

func (c *compiler) resetRegion() {
	c.unit.Reset()
	c.nodes, c.heads = c.nodes[:0], emptied(c.heads)
}

// emptied returns m or another map, without entries. Clearing a map takes as long as the most that it has held.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	if len(m) > 64 || m == nil {
		return map[K]V{}
	}
	clear(m)
	return m
}

func (c *compiler) isRegionFull() bool {
	return len(c.unit.Instrs) > mostInstrs || len(c.unit.Ops) > mostOps
}

// lift adds a guest block to the region, up to the start of another, and returns its first block.
func (c *compiler) lift(at head, freq float32, isStart func(pc uint64) bool) int32 {
	c.lifter.Quick = c.tiered && c.tier == firstTier
	b := c.lifter.Lift(&c.unit, at.Key, isStart)
	c.heads[at] = b
	c.addNodes(b, freq)
	return b
}

// addNodes makes nodes for the blocks of the guest block at head.
func (c *compiler) addNodes(head int32, freq float32) {
	for b := head; int(b) < len(c.unit.Blocks); b++ {
		c.nodes = slices.Grow(c.nodes, 1)[:b+1]
		n := &c.nodes[b]
		*n = node{freq: freq, loop: -1, head: b == head, branch: noCounter, site: noCounter, arrivals: n.arrivals[:0]}
	}
}

// weigh estimates how often each edge out of b is taken, from the interpreter's counts.
func (c *compiler) weigh(b int32) {
	n, exits := &c.nodes[b], c.unit.Blocks[b].Exits()
	for k, t := range exits {
		switch {
		case t.Odds == specialise.Measured:
			n.flows[k] = min(float32(c.runs(t.PC)), n.freq)
		case t.Odds > 1 || t.Block != specialise.Outside:
			n.flows[k] = n.freq * float32(t.Odds) / specialise.Certain
		}
	}
	if len(exits) == 2 && n.flows[0]+n.flows[1] > n.freq {
		// One of the two has other ways in, most likely the one that ran more often.
		more := 0
		if c.runs(exits[1].PC) > c.runs(exits[0].PC) {
			more = 1
		}
		if n.flows[more] = n.freq - n.flows[1-more]; n.flows[more] < n.freq/16 {
			n.flows[more] = n.freq / 16
		}
	}
	for k, t := range exits {
		if t.Block != specialise.Outside && c.unit.Blocks[t.Block].OnEdge {
			c.nodes[t.Block].freq = n.flows[k]
		}
	}
}

// arrange finds the loops and orders the blocks, the likelier successor of each next and cold ones last.
func (c *compiler) arrange() {
	c.search()
	c.markJoins()
	g := &c.graph
	c.order = c.order[:0]
	for _, b := range g.Order {
		n, preds := &c.nodes[b], g.Preds(b)
		n.cold = b != 0 && !slices.ContainsFunc(preds, func(p int32) bool { return c.warms(p, b) })
		if !n.cold {
			c.order = append(c.order, b)
		}
	}
	for _, b := range g.Order {
		if c.nodes[b].cold {
			c.order = append(c.order, b)
		}
	}
}

func (c *compiler) markJoins() {
	for _, b := range c.graph.Order {
		c.nodes[b].joins = c.nodes[b].joins || len(c.graph.Preds(b)) > 1
	}
}

// warms reports whether the edge from p, if that has been arranged, keeps b among the hot blocks.
func (c *compiler) warms(p, b int32) bool {
	from := &c.nodes[p]
	if c.graph.Retreats(p, b) || from.cold {
		return false
	}
	for k, t := range c.unit.Blocks[p].Exits() {
		if t.Block == b && (from.flows[k]*4 >= from.flows[1-k] || from.loop >= 0 && c.nodes[b].loop != from.loop) {
			return true
		}
	}
	return false
}

func (c *compiler) search() {
	for b := range c.nodes {
		n := &c.nodes[b]
		n.succs = [2]int32{graph.None, graph.None}
		for k, t := range c.unit.Blocks[b].Exits() {
			n.succs[k] = t.Block
		}
		if n.succs[0] == n.succs[1] && n.succs[0] != graph.None {
			c.nodes[n.succs[0]].joins = true
		}
		if n.flows[0] <= n.flows[1] {
			n.succs[0], n.succs[1] = n.succs[1], n.succs[0]
		}
	}
	g := &c.graph
	g.Search(len(c.nodes), 0, func(b int32) []int32 { return c.nodes[b].succs[:] })
	c.hasLoops = false
	for _, b := range g.Order {
		c.nodes[b].cyclic, c.nodes[b].loop = g.EndsCycle(b), -1
		c.hasLoops = c.hasLoops || c.nodes[b].cyclic
	}
	if !c.hasLoops {
		return
	}
	g.FindDominators()
	c.loops.Find(g)
	for _, b := range g.Order {
		if loop := c.loops.Of(b); loop != graph.NoLoop {
			c.nodes[b].loop = c.loops.All[loop].Header
		}
	}
}

// loopAround returns the blocks of the innermost loop that holds b, or just b if a cycle with several entries is all there is.
func (c *compiler) loopAround(b int32) []int32 {
	if loop := c.loops.Of(b); loop != graph.NoLoop {
		return c.loops.Blocks(loop)
	}
	return []int32{b}
}
