package term

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// randomChain returns a term of one input that is mostly fields, at every width.
func randomChain(random *rand.Rand) (t Term) {
	anyWidth := func() int { return []int{1, 8, 32, 64, 1 + random.IntN(64)}[random.IntN(5)] }
	if t.Input(0, anyWidth()); random.IntN(4) == 0 {
		t.Const(anyWidth(), int64(random.Uint64()))
	}
	for range 1 + random.IntN(8) {
		x, width := t.Root(), t.Width(t.Root())
		switch op := []ir.Op{ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpAnd, ir.OpAdd, ir.OpRotl, ir.OpRotr, ir.OpAbs, ir.OpSExt, ir.OpZExt}[random.IntN(10)]; {
		case op.IsResize():
			t.Resize(x, anyWidth(), op == ir.OpSExt)
		case op == ir.OpAbs:
			t.Add(Node{Op: op, Width: int16(width), Args: [3]Ref{x}})
		case op.IsShift():
			t.Binary(op, x, t.Const(width, random.Int64N(int64(width))))
		default:
			t.Binary(op, x, t.Const(width, int64(random.Uint64()|random.Uint64())))
		}
	}
	return t
}

func TestFieldsAgreeWithOneOperationAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var e Evaluator
	for range 50000 {
		chain, input := randomChain(random), random.Uint64()
		values := make([]bitvec.Vec, len(chain))
		for r, n := range chain {
			switch width := int(n.Width); n.Op {
			case ir.OpParam:
				values[r] = bitvec.New(width, input)
			case ir.OpConst:
				values[r] = bitvec.FromInt(width, n.Aux)
			default:
				args := []bitvec.Vec{values[n.Args[0]], values[n.Args[1]]}
				result, _ := eval.Scalar(&ir.Inst{Op: n.Op, Type: ir.Int(width)}, ir.Int(args[0].Width()), args[:Arity(n.Op)]...)
				values[r] = result.Value
			}
		}
		if got, want := e.Values(chain, [][]uint64{{input}}, 1)[0], values[chain.Root()].Uint64(); got != want {
			t.Fatalf("%+v gives %#x on %#x, want %#x", chain, got, input, want)
		}
	}
}
