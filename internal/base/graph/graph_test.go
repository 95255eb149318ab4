package graph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type edges [][]int32

func (e edges) succs(n int32) []int32 { return e[n] }

// randomEdges may lead back to the entry, and out of the graph.
func randomEdges(r *rand.Rand) edges {
	e := make(edges, 2+r.IntN(14))
	for n := range e {
		for range 1 + r.IntN(3) {
			e[n] = append(e[n], int32(r.IntN(len(e)+1)-1))
		}
	}
	return e
}

// reaches reports whether a path leads from one node to another without entering a third.
func (e edges) reaches(from, to, avoided int32) bool {
	seen := map[int32]bool{avoided: true, None: true}
	var walk func(int32)
	walk = func(n int32) {
		if !seen[n] {
			seen[n] = true
			for _, succ := range e[n] {
				walk(succ)
			}
		}
	}
	walk(from)
	return to != avoided && seen[to]
}

func TestDominatorsAndLoopsMeetTheirDefinitions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var g Graph[int32]
	var loops Loops[int32]
	for range 1000 {
		e := randomEdges(r)
		g.Search(len(e), 0, e.succs)
		g.FindDominators()
		loops.Find(&g)
		for n := range int32(len(e)) {
			if want := e.reaches(0, n, None); g.Reachable(n) != want {
				t.Fatalf("%d is reachable: want %v in %v", n, want, e)
			}
		}
		for _, a := range g.Order {
			for _, b := range g.Order {
				if want := !e.reaches(0, b, a); g.Dominates(a, b) != want {
					t.Fatalf("%d dominates %d: want %v in %v", a, b, want, e)
				}
				inLoop := slices.ContainsFunc(g.Preds(a), func(latch int32) bool {
					return g.Dominates(a, latch) && (a == b || e.reaches(b, latch, a))
				})
				if got := loops.IsHeader(a) && loops.Contains(loops.Of(a), b); got != inLoop {
					t.Fatalf("%d is in the loop of %d: want %v in %v", b, a, inLoop, e)
				}
			}
		}
	}
}

func TestMemoNoticesEveryChange(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var memo Memo[int32]
	var got, want Graph[int32]
	e := randomEdges(r)
	for range 5000 {
		switch n := r.IntN(len(e)); r.IntN(8) {
		case 0:
			e = randomEdges(r)
		case 1:
			e[n][0] = int32(r.IntN(len(e)))
		case 2:
			e[n] = append(e[n], int32(r.IntN(len(e))))
		case 3:
			e = append(e, []int32{0})
		}
		want.Search(len(e), 0, e.succs)
		want.FindDominators()
		memo.Walk(len(e), 0, e.succs)
		dominators := r.IntN(2) == 0
		if dominators {
			memo.FindPreds()
			memo.FindDominators()
		}
		memo.CopyTo(&got)
		differs := func(n int32) bool { return got.Idom(n) != want.Idom(n) || !slices.Equal(got.Preds(n), want.Preds(n)) }
		if !slices.Equal(got.Order, want.Order) || dominators && slices.ContainsFunc(want.Order, differs) {
			t.Fatalf("the memo is out of date for %v", e)
		}
	}
}

func TestStretches(t *testing.T) {
	var s Stretches
	s.Reset(8)
	for _, edge := range [][2]int32{{0, 7}, {6, 1}, {4, 1}, {3, 2}, {5, 5}} {
		s.AddEdge(edge[0], edge[1])
	}
	s.Nest()
	var lengths, around []int32
	for n := range int32(8) {
		lengths, around = append(lengths, s.From(n).Len()), append(around, s.Around(n))
	}
	if !slices.Equal(lengths, []int32{0, 6, 2, 0, 0, 1, 0, 0}) || !slices.Equal(around, []int32{None, None, 1, 2, 1, 1, 1, None}) {
		t.Errorf("the lengths are %v, and the stretches around are %v", lengths, around)
	}
}
