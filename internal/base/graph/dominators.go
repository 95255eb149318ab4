package graph

import (
	"slices"

	"rivet/internal/base/reuse"
)

// dfsNode is a node in the depth-first tree. All but node are preorder numbers.
type dfsNode[N Node] struct {
	node                                N
	parent, ancestor, semi, label, idom int32
}

// FindDominators follows Search, and makes the methods in this file valid. It is Georgiadis's semi-NCA algorithm.
func (g *Graph[N]) FindDominators() {
	dfs, entry := g.dfs, g.Order[0]
	for w := int32(len(dfs) - 1); w > 1; w-- {
		d := &dfs[w]
		semi := d.parent
		for _, pred := range g.Preds(d.node) {
			if v := g.nodes[pred].preorder; v <= w {
				semi = min(semi, v)
			} else {
				semi = min(semi, dfs[g.leastSemi(v, w)].semi)
			}
		}
		d.semi, d.ancestor, d.label = semi, d.parent, w
	}
	g.nodes[entry].idom = None
	for w := int32(2); w < int32(len(dfs)); w++ {
		idom := dfs[w].parent
		for idom > dfs[w].semi {
			idom = dfs[idom].idom
		}
		dfs[w].idom = idom
		g.nodes[dfs[w].node].idom = dfs[idom].node
	}
	for _, b := range slices.Backward(g.Order) {
		node := &g.nodes[b]
		if node.size++; b != entry {
			// Until the next loop, enter is relative to the parent's.
			node.enter = g.nodes[node.idom].size + 1
			g.nodes[node.idom].size += node.size
		}
	}
	for _, b := range g.Order[1:] {
		node, parent := &g.nodes[b], &g.nodes[g.nodes[b].idom]
		node.enter, node.depth = node.enter+parent.enter, parent.depth+1
	}
}

// leastSemi returns the node with the least semidominator among v and its ancestors numbered above done, as v is.
func (g *Graph[N]) leastSemi(v, done int32) int32 {
	dfs := g.dfs
	g.path = g.path[:0]
	for u := v; dfs[u].ancestor > done; u = dfs[u].ancestor {
		g.path = append(g.path, u)
	}
	for _, u := range slices.Backward(g.path) {
		above := &dfs[dfs[u].ancestor]
		if dfs[above.label].semi < dfs[dfs[u].label].semi {
			dfs[u].label = above.label
		}
		dfs[u].ancestor = above.ancestor
	}
	return dfs[v].label
}

// Idom returns the immediate dominator of b, or None for the entry.
func (g *Graph[N]) Idom(b N) N { return g.nodes[b].idom }

// Depth returns how many nodes strictly dominate b.
func (g *Graph[N]) Depth(b N) int { return int(g.nodes[b].depth) }

// TreeIndex returns the place of b in a preorder walk of the dominator tree.
func (g *Graph[N]) TreeIndex(b N) int { return int(g.nodes[b].enter) }

// Dominates reports whether every path from the entry to b passes through a, which may be b.
func (g *Graph[N]) Dominates(a, b N) bool {
	return uint32(g.nodes[b].enter-g.nodes[a].enter) < uint32(g.nodes[a].size)
}

// CommonDominator returns the nearest node that dominates both a and b.
func (g *Graph[N]) CommonDominator(a, b N) N {
	if g.Depth(b) < g.Depth(a) {
		a, b = b, a
	}
	for !g.Dominates(a, b) {
		a = g.Idom(a)
	}
	return a
}

// TreeOrder lists the nodes in preorder of the dominator tree, in the memory of nodes.
func (g *Graph[N]) TreeOrder(nodes []N) []N {
	nodes = reuse.Zeroed(nodes, len(g.Order))
	for _, n := range g.Order {
		nodes[g.TreeIndex(n)] = n
	}
	return nodes
}
