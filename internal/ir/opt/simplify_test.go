package opt_test

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/opt"
	"rivet/internal/testing/irtest"
)

func TestSimplifyKeepsMeaning(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	types := []ir.Type{ir.I1, ir.Int(2), ir.Int(5), ir.I8, ir.I16, ir.I32, ir.I64, ir.Int(65), ir.I128}
	var simplifier opt.Simplifier
	before, after := new(ir.Func), new(ir.Func)
	for range 30000 {
		before.Reset(nil, ir.NoSym)
		g := irtest.Generator{Random: random, B: before.AtEnd(ir.Entry)}
		for range 2 {
			g.Types = append(g.Types, types[random.IntN(len(types))])
			g.Values = append(g.Values, before.AddParam(ir.Param{Type: g.Types[0]}))
		}
		g.B.Ret(g.Expression(g.Types[random.IntN(2)], 4))
		after.CopyFrom(before)
		simplifier.Run(after)
		if err := ir.Verify(after); err != nil {
			t.Fatalf("%v\n%s\n%s", err, before, after)
		}
		for range 6 {
			args := []bitvec.Vec{irtest.Awkward(random, g.Types[0].Bits()), irtest.Awkward(random, g.Types[0].Bits())}
			want, err := new(eval.Machine).Run(before, args...)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := new(eval.Machine).Run(after, args...); err != nil || !got[0].Equal(want[0]) {
				t.Fatalf("on %v: got %v (%v), want %v\n%s\n%s", args, got, err, want, before, after)
			}
		}
	}
}
