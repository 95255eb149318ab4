package graph

import "slices"

// Memo remembers all that was found out about the last graph that it was shown. The passes of a compiler each want the
// order or the dominators, and most leave the edges as they were; to see that is much quicker than to search again.
// It compares the edges every time, so nobody has to tell it of a change.
type Memo[N Node] struct {
	graph                   Graph[N]
	hasPreds, hasDominators bool
}

// Walk is Graph.Walk.
func (m *Memo[N]) Walk(count int, entry N, succs func(N) []N) {
	if !m.isOf(count, entry, succs) {
		m.graph.Walk(count, entry, succs)
		m.hasPreds, m.hasDominators = false, false
	}
}

func (m *Memo[N]) isOf(count int, entry N, succs func(N) []N) bool {
	g := &m.graph
	if len(g.Order) == 0 || g.Order[0] != entry || len(g.nodes) != count {
		return false
	}
	for _, n := range g.Order {
		if !slices.Equal(g.Succs(n), succs(n)) {
			return false
		}
	}
	return true
}

// FindPreds is Graph.FindPreds.
func (m *Memo[N]) FindPreds() {
	if !m.hasPreds {
		m.hasPreds = true
		m.graph.FindPreds()
	}
}

// FindDominators is Graph.FindDominators.
func (m *Memo[N]) FindDominators() {
	if !m.hasDominators {
		m.hasDominators = true
		m.graph.FindDominators()
	}
}

// CopyTo gives g all that has been found. It can answer questions, but finds no more until it has walked a graph itself.
func (m *Memo[N]) CopyTo(g *Graph[N]) {
	g.Order, g.nodes = append(g.Order[:0], m.graph.Order...), append(g.nodes[:0], m.graph.nodes...)
	g.succs, g.preds, g.dfs = append(g.succs[:0], m.graph.succs...), g.preds[:0], g.dfs[:0]
	if m.hasPreds {
		g.preds = append(g.preds, m.graph.preds...)
	}
}
