package ir

import "testing"

func TestEveryOpIsInTheTable(t *testing.T) {
	named := map[string]Op{}
	for op := range NumOps {
		if other, taken := named[op.String()]; taken || op.String() == "" {
			t.Errorf("operation %d has the name %q, as %d has", op, op, other)
		}
		named[op.String()] = op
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
