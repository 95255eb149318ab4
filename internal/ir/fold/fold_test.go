package fold_test

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/fold"
	"rivet/internal/testing/irtest"
)

func TestFoldingKeepsMeaning(t *testing.T) {
	types := []ir.Type{ir.I1, ir.I8, ir.I32, ir.I64, ir.Int(100)}
	random := rand.New(rand.NewPCG(1, 2))
	plainSize, foldedSize := 0, 0
	for range 4000 {
		f := ir.NewFunc(nil, ir.NoSym)
		g := irtest.Generator{Random: random, B: f.AtEnd(ir.Entry), Types: types}
		for _, typ := range types[1:] {
			g.Values = append(g.Values, f.AddParam(ir.Param{Type: typ}))
		}
		g.B.Ret(g.Expression(types[random.IntN(len(types))], 4))
		folded := new(ir.Func)
		folded.CopyFrom(f)
		for v := range folded.Values(ir.Entry) {
			b, in := fold.Before(folded, v), *folded.Inst(v)
			if plainSize++; in.Op.IsPure() {
				folded.Replace(v, b.Emit(in, folded.Args(v)...))
			}
		}
		for range folded.Values(ir.Entry) {
			foldedSize++
		}
		var args []bitvec.Vec
		for _, typ := range types[1:] {
			args = append(args, irtest.Awkward(random, typ.Bits()))
		}
		want, err := new(eval.Machine).Run(f, args...)
		got, foldedErr := new(eval.Machine).Run(folded, args...)
		if err != nil || foldedErr != nil || ir.Verify(folded) != nil || !got[0].Equal(want[0]) {
			t.Fatalf("for %v: %v (%v) and not %v (%v)\n%s\n%s", args, got, foldedErr, want, err, f, folded)
		}
	}
	if foldedSize > plainSize*9/10 {
		t.Errorf("of %d instructions, %d are left", plainSize, foldedSize)
	}
}
