package ir

import (
	"math/rand/v2"
	"testing"
)

func randomGraph(r *rand.Rand) *Func {
	f := NewFunc(nil, NoSym)
	n := 2 + r.IntN(14)
	for range n - 1 {
		f.NewBlock()
	}
	for block := range Block(n) {
		succs := make([]Block, 1+r.IntN(3))
		for i := range succs {
			succs[i] = Block(1 + r.IntN(n-1))
		}
		b := f.AtEnd(block)
		b.Terminate(OpIndirectBr, nil, succs...)
	}
	return f
}

// reaches reports whether a path leads from one block to another without entering a third.
func reaches(f *Func, from, to, avoided Block) bool {
	seen := map[Block]bool{avoided: true}
	var walk func(Block)
	walk = func(b Block) {
		if !seen[b] {
			seen[b] = true
			for _, succ := range f.Succs(b) {
				walk(succ)
			}
		}
	}
	walk(from)
	return to != avoided && seen[to]
}

func TestDominatorsAndLoopsMeetTheirDefinitions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var cfg CFG
	var loops Loops
	for range 1000 {
		f := randomGraph(r)
		cfg.Compute(f)
		loops.Compute(f, &cfg)
		for _, a := range cfg.Order {
			for _, b := range cfg.Order {
				if want := !reaches(f, Entry, b, a); cfg.Dominates(a, b) != want {
					t.Fatalf("b%d dominates b%d: want %v in\n%s", a, b, want, f)
				}
				inLoop := false
				for _, latch := range cfg.Preds(a) {
					inLoop = inLoop || cfg.Dominates(a, latch) && (a == b || reaches(f, b, latch, a))
				}
				if got := loops.IsHeader(a) && loops.Contains(loops.Of(a), b); got != inLoop {
					t.Fatalf("b%d is in the loop of b%d: want %v in\n%s", b, a, inLoop, f)
				}
			}
		}
	}
}

func TestConstantsAreInterned(t *testing.T) {
	f := NewFunc(nil, NoSym)
	first := make([]Value, 5000)
	for i := range first {
		first[i] = f.Const(I32, int64(i)<<9)
	}
	for i, v := range first {
		if again := f.Const(I32, int64(i)<<9); again != v || !f.IsConst(v, int64(i)<<9) {
			t.Fatalf("constant %d is v%d, then v%d", i, v, again)
		}
	}
}

func TestPredicateAlgebra(t *testing.T) {
	values := []int64{-2, -1, 0, 1, 5}
	for p := EQ; p < NumPreds; p++ {
		for _, a := range values {
			for _, b := range values {
				if p.Holds(a, b) == p.Inverse().Holds(a, b) || p.Holds(a, b) != p.Swapped().Holds(b, a) {
					t.Errorf("%s on %d and %d", p, a, b)
				}
			}
		}
	}
}
