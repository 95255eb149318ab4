package formula

import (
	"math"
	"math/rand/v2"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

var edges = []int64{0, 1, -1, 2, 63, 64, 1000, math.MinInt64, math.MaxInt64}

func draw(r *rand.Rand, depth int) *Formula {
	ops := []string{"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "&&", "||", Min, Max, Choice, Clz, Ctz, Popcount}
	if depth == 0 {
		return []*Formula{Var(0), Var(1), Number(edges[r.IntN(len(edges))])}[r.IntN(3)]
	}
	f := &Formula{Op: ops[r.IntN(len(ops))], X: draw(r, depth-1)}
	if f.Op != Clz && f.Op != Ctz && f.Op != Popcount {
		f.Y = draw(r, r.IntN(depth))
	}
	if f.Op == Choice {
		f.Z = draw(r, r.IntN(depth))
	}
	return f
}

func TestThreeReadingsAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 3000 {
		f, values := draw(r, 3), []int64{edges[r.IntN(len(edges))], edges[r.IntN(len(edges))]}
		want := f.Eval(values)
		if got := f.Given(values, 1).Eval(values[:1]); got != want {
			t.Fatalf("formula %d is %d, but %d once a variable is given", i, want, got)
		}
		fn := ir.NewFunc(nil, 0)
		b := &ir.Builder{F: fn, Block: ir.Entry}
		b.Ret(f.Lower(b, []ir.Value{fn.Const(ir.I64, values[0]), fn.Const(ir.I64, values[1])}))
		var machine eval.Machine
		if got, err := machine.Run(fn); err != nil || machine.Undefined || !got[0].Equal(bitvec.New(64, uint64(want))) {
			t.Fatalf("formula %d is %d, but its IR gives %v", i, want, got)
		}
	}
}
