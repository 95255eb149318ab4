// Package graph finds the orders, dominators and loops of directed graphs. It serves the IR, machine IR and the JIT
// alike, and knows none of them: a node is a small number, and the caller says what its successors are.
//
// Every type's zero value is ready to use, and keeps its memory from one graph to the next.
package graph

import (
	"slices"

	"rivet/internal/base/reuse"
)

// Node is the type of a graph's nodes, which are numbered from 0.
type Node interface{ ~int32 }

// None is the absence of a node. Among successors it stands for an edge that leaves the graph.
const None = -1

// Graph holds the edges, the order and the dominators of the nodes that an entry leads to.
type Graph[N Node] struct {
	// Order lists the nodes in reverse postorder, so each comes after its dominators.
	Order []N

	nodes        []node[N]
	succs, preds []N
	stack        []frame[N]
	dfs          []dfsNode[N] // by preorder number, from 1
	path         []int32
}

type node[N Node] struct {
	firstSucc, endSucc  int32
	firstPred, numPreds int32
	preorder            int32 // 0 if unreachable
	index               int32 // in Order
	idom                N
	depth               int32
	enter, size         int32 // the node's span in a preorder walk of the dominator tree
}

// frame is a node whose successors from first up to next are still to be searched.
type frame[N Node] struct {
	node                  N
	preorder, first, next int32
}

// Search is Walk and FindPreds.
func (g *Graph[N]) Search(count int, entry N, succs func(N) []N) {
	g.Walk(count, entry, succs)
	g.FindPreds()
}

// Walk finds the order in a graph of count nodes. It calls succs once for each node that it reaches, and copies the
// answer, which may name a node several times. It goes depth first, last successor first, so the first successor comes
// first in Order wherever it can.
func (g *Graph[N]) Walk(count int, entry N, succs func(N) []N) {
	g.nodes, g.stack, g.dfs = reuse.Zeroed(g.nodes, count), reuse.Resized(g.stack, count), reuse.Resized(g.dfs, count+1)
	nodes, stack, dfs, edges := g.nodes, g.stack, g.dfs, g.succs[:0]
	order := reuse.Resized(g.Order, count)
	var top frame[N]
	depth, reached, finished := 0, int32(0), 0
	for n := entry; n != None; {
		reached++
		dfs[reached].node, dfs[reached].parent = n, top.preorder
		stack[depth], depth = top, depth+1
		first := int32(len(edges))
		edges = append(edges, succs(n)...)
		top = frame[N]{n, reached, first, int32(len(edges))}
		data := &nodes[n]
		data.preorder, data.firstSucc, data.endSucc = reached, first, top.next

		// Back up to a node with a successor that has not been reached.
		for n = None; n == None && depth > 0; {
			if top.next == top.first {
				order[finished], finished = top.node, finished+1
				depth--
				top = stack[depth]
				continue
			}
			top.next--
			if succ := edges[top.next]; succ != None && nodes[succ].preorder == 0 {
				n = succ
			}
		}
	}
	g.Order, g.dfs, g.succs = order[:finished], dfs[:reached+1], edges
	slices.Reverse(g.Order)
	for i, n := range g.Order {
		nodes[n].index = int32(i)
	}
}

// FindPreds follows Walk, and makes Preds valid.
func (g *Graph[N]) FindPreds() {
	nodes := g.nodes
	for _, succ := range g.succs {
		if succ != None {
			nodes[succ].numPreds++
		}
	}
	total := int32(0)
	for n := range nodes {
		data := &nodes[n]
		data.firstPred, total, data.numPreds = total, total+data.numPreds, 0
	}
	g.preds = reuse.Resized(g.preds, int(total))
	preds := g.preds
	for _, n := range g.Order {
		for _, succ := range g.Succs(n) {
			if succ == None {
				continue
			}
			data := &nodes[succ]
			if end := data.firstPred + data.numPreds; data.numPreds == 0 || preds[end-1] != n {
				preds[end] = n
				data.numPreds++
			}
		}
	}
}

// Succs returns the successors that Walk was given for n.
func (g *Graph[N]) Succs(n N) []N {
	data := &g.nodes[n]
	return g.succs[data.firstSucc:data.endSucc]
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
