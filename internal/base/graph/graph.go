// Package graph finds the orders, dominators and loops of directed graphs. It serves the IR, machine IR and the JIT
// alike, and knows none of them: a node is a small number, and the caller says what its successors are.
//
// Every type's zero value is ready to use, and keeps its memory from one graph to the next.
package graph

import "slices"

// Node is the type of a graph's nodes, which are numbered from 0.
type Node interface{ ~int32 }

// None is the absence of a node. Among successors it stands for an edge that leaves the graph.
const None = -1

// Graph holds the edges, the order and the dominators of the nodes that an entry leads to.
type Graph[N Node] struct {
	// Order lists the nodes in reverse postorder, so each comes after its dominators.
	Order []N

	nodes []node[N]
	preds []N
	stack []frame[N]
	dfs   []dfsNode[N] // by preorder number, from 1
	path  []int32
}

type node[N Node] struct {
	firstPred, numPreds int32
	lastPred            N     // plus one: keeps a repeated edge from being listed twice
	preorder            int32 // 0 if unreachable
	index               int32 // in Order
	idom                N
	depth               int32
	enter, size         int32 // the node's span in a preorder walk of the dominator tree
}

type frame[N Node] struct {
	node N
	next int32 // how many of its successors are still to be searched
}

// Search finds the order and the predecessors in a graph of count nodes. It does not keep what succs returns,
// which may name a node several times.
func (g *Graph[N]) Search(count int, entry N, succs func(N) []N) {
	g.nodes = sized(g.nodes, count)
	g.walk(entry, succs)
	total := int32(0)
	for _, n := range g.Order {
		data := &g.nodes[n]
		data.firstPred, total, data.numPreds = total, total+data.numPreds, 0
	}
	g.preds = sized(g.preds, int(total))
	for _, n := range g.Order {
		for _, succ := range succs(n) {
			if succ == None || g.nodes[succ].lastPred == n+1 {
				continue
			}
			data := &g.nodes[succ]
			g.preds[data.firstPred+data.numPreds] = n
			data.lastPred = n + 1
			data.numPreds++
		}
	}
}

// walk goes depth first, last successor first. So the first successor comes first in Order wherever it can.
func (g *Graph[N]) walk(entry N, succs func(N) []N) {
	g.Order, g.stack = slices.Grow(g.Order[:0], len(g.nodes)), slices.Grow(g.stack[:0], len(g.nodes))
	g.dfs = append(slices.Grow(g.dfs[:0], len(g.nodes)+1), dfsNode[N]{})
	visit := func(n N, parent int32) {
		number := int32(len(g.dfs))
		g.nodes[n].preorder = number
		g.dfs = append(g.dfs, dfsNode[N]{node: n, parent: parent, ancestor: parent, semi: number, label: number})
		g.stack = append(g.stack, frame[N]{n, int32(len(succs(n)))})
	}
	visit(entry, 0)
	for len(g.stack) > 0 {
		top := &g.stack[len(g.stack)-1]
		if top.next == 0 {
			g.Order = append(g.Order, top.node)
			g.stack = g.stack[:len(g.stack)-1]
			continue
		}
		top.next--
		succ := succs(top.node)[top.next]
		if succ == None {
			continue
		}
		g.nodes[succ].numPreds++
		if g.nodes[succ].preorder == 0 {
			visit(succ, g.nodes[top.node].preorder)
		}
	}
	slices.Reverse(g.Order)
	for i, n := range g.Order {
		g.nodes[n].index = int32(i)
	}
}

// Reachable reports whether some path leads from the entry to n.
func (g *Graph[N]) Reachable(n N) bool { return int(n) < len(g.nodes) && g.nodes[n].preorder != 0 }

// Preds returns the distinct predecessors of n, as they come in Order.
func (g *Graph[N]) Preds(n N) []N {
	data := &g.nodes[n]
	return g.preds[data.firstPred : data.firstPred+data.numPreds]
}

// Index returns the place of n in Order.
func (g *Graph[N]) Index(n N) int { return int(g.nodes[n].index) }

// Retreats reports whether an edge goes back in Order. Every cycle has such an edge.
func (g *Graph[N]) Retreats(from, to N) bool { return g.nodes[to].index <= g.nodes[from].index }

// EndsCycle reports whether some edge into n retreats. Unlike Loops, it also sees cycles with several entries.
func (g *Graph[N]) EndsCycle(n N) bool {
	preds := g.Preds(n)
	return len(preds) > 0 && g.Retreats(preds[len(preds)-1], n)
}

// sized returns n zero elements, in the memory of s if that is large enough.
func sized[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
