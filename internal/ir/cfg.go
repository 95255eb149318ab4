package ir

import "slices"

// CFG holds a function's edges, block order and dominators. Its zero value is ready for Compute,
// which reuses its memory. It describes reachable blocks only.
type CFG struct {
	// Order lists the blocks in reverse postorder, so each comes after its dominators.
	Order []Block

	nodes []cfgNode
	preds []Block
	stack []cfgFrame
	dfs   []dfsNode // by preorder number, from 1
	path  []int32
}

type cfgNode struct {
	firstPred, numPreds int32
	lastPred            Block // plus one: keeps a repeated edge from being listed twice
	preorder            int32 // 0 if unreachable
	index               int32 // in Order
	idom                Block
	depth               int32
	enter, size         int32 // the block's span in a preorder walk of the dominator tree
}

type cfgFrame struct {
	block Block
	next  int32
}

type dfsNode struct {
	block                               Block
	parent, ancestor, semi, label, idom int32
}

// Compute finds the edges, the order and the dominators of f.
func (c *CFG) Compute(f *Func) {
	c.ComputeEdges(f)
	c.findDominators()
}

// ComputeEdges is Compute without the dominators.
func (c *CFG) ComputeEdges(f *Func) {
	c.nodes = Sized(c.nodes, len(f.Blocks))
	c.search(f)
	total := int32(0)
	for _, b := range c.Order {
		node := &c.nodes[b]
		node.firstPred, total, node.numPreds = total, total+node.numPreds, 0
	}
	c.preds = Sized(c.preds, int(total))
	for _, b := range c.Order {
		for _, succ := range f.Succs(b) {
			if node := &c.nodes[succ]; node.lastPred != b+1 {
				c.preds[node.firstPred+node.numPreds] = b
				node.lastPred = b + 1
				node.numPreds++
			}
		}
	}
}

// search walks depth first, last successor first, which keeps Order close to that of the source.
func (c *CFG) search(f *Func) {
	c.Order, c.stack = slices.Grow(c.Order[:0], len(f.Blocks)), slices.Grow(c.stack[:0], len(f.Blocks))
	c.dfs = append(slices.Grow(c.dfs[:0], len(f.Blocks)+1), dfsNode{})
	visit := func(b Block, parent int32) {
		n := int32(len(c.dfs))
		c.nodes[b].preorder = n
		c.dfs = append(c.dfs, dfsNode{block: b, parent: parent, ancestor: parent, semi: n, label: n})
		c.stack = append(c.stack, cfgFrame{b, int32(len(f.Succs(b)))})
	}
	visit(Entry, 0)
	for len(c.stack) > 0 {
		top := &c.stack[len(c.stack)-1]
		if top.next == 0 {
			c.Order = append(c.Order, top.block)
			c.stack = c.stack[:len(c.stack)-1]
			continue
		}
		top.next--
		succ := f.Succs(top.block)[top.next]
		c.nodes[succ].numPreds++
		if c.nodes[succ].preorder == 0 {
			visit(succ, c.nodes[top.block].preorder)
		}
	}
	slices.Reverse(c.Order)
	for i, b := range c.Order {
		c.nodes[b].index = int32(i)
	}
}

// findDominators is Georgiadis's semi-NCA algorithm.
func (c *CFG) findDominators() {
	dfs := c.dfs
	for w := int32(len(dfs) - 1); w > 1; w-- {
		dfs[w].semi = dfs[w].parent
		for _, pred := range c.Preds(dfs[w].block) {
			dfs[w].semi = min(dfs[w].semi, dfs[c.leastSemi(c.nodes[pred].preorder, w)].semi)
		}
	}
	c.nodes[Entry].idom = NoBlock
	for w := int32(2); w < int32(len(dfs)); w++ {
		idom := dfs[w].parent
		for idom > dfs[w].semi {
			idom = dfs[idom].idom
		}
		dfs[w].idom = idom
		c.nodes[dfs[w].block].idom = dfs[idom].block
	}
	for _, b := range slices.Backward(c.Order) {
		node := &c.nodes[b]
		if node.size++; b != Entry {
			// Until the next loop, enter is relative to the parent's.
			node.enter = c.nodes[node.idom].size + 1
			c.nodes[node.idom].size += node.size
		}
	}
	for _, b := range c.Order[1:] {
		node, parent := &c.nodes[b], &c.nodes[c.nodes[b].idom]
		node.enter, node.depth = node.enter+parent.enter, parent.depth+1
	}
}

// leastSemi returns the node with the least semidominator among v and its ancestors numbered above done.
func (c *CFG) leastSemi(v, done int32) int32 {
	dfs := c.dfs
	if v <= done {
		return v
	}
	c.path = c.path[:0]
	for u := v; dfs[u].ancestor > done; u = dfs[u].ancestor {
		c.path = append(c.path, u)
	}
	for _, u := range slices.Backward(c.path) {
		above := &dfs[dfs[u].ancestor]
		if dfs[above.label].semi < dfs[dfs[u].label].semi {
			dfs[u].label = above.label
		}
		dfs[u].ancestor = above.ancestor
	}
	return dfs[v].label
}

// Reachable reports whether some path leads from the entry to b.
func (c *CFG) Reachable(b Block) bool { return int(b) < len(c.nodes) && c.nodes[b].preorder != 0 }

// Preds returns the distinct predecessors of b, as they come in Order.
func (c *CFG) Preds(b Block) []Block {
	node := &c.nodes[b]
	return c.preds[node.firstPred : node.firstPred+node.numPreds]
}

// Index returns the place of b in Order.
func (c *CFG) Index(b Block) int { return int(c.nodes[b].index) }

// Idom returns the immediate dominator of b, or NoBlock for the entry.
func (c *CFG) Idom(b Block) Block { return c.nodes[b].idom }

// Depth returns how many blocks strictly dominate b.
func (c *CFG) Depth(b Block) int { return int(c.nodes[b].depth) }

// TreeIndex returns the place of b in a preorder walk of the dominator tree.
func (c *CFG) TreeIndex(b Block) int { return int(c.nodes[b].enter) }

// Dominates reports whether every path from the entry to b passes through a, which may be b.
func (c *CFG) Dominates(a, b Block) bool {
	return uint32(c.nodes[b].enter-c.nodes[a].enter) < uint32(c.nodes[a].size)
}

// CommonDominator returns the nearest block that dominates both a and b.
func (c *CFG) CommonDominator(a, b Block) Block {
	if c.Depth(b) < c.Depth(a) {
		a, b = b, a
	}
	for !c.Dominates(a, b) {
		a = c.Idom(a)
	}
	return a
}

// RemoveUnreachable empties the blocks that the entry does not lead to, and drops their edges from phis.
func (c *CFG) RemoveUnreachable(f *Func) {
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
