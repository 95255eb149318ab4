package analysis_test

import (
	"math/rand/v2"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/fold"
)

// addition is of a constant, with promises.
type addition struct {
	by    int64
	flags ir.Flags
}

func (a addition) emit(b *ir.Builder, x ir.Value) ir.Value {
	return b.Emit(ir.Inst{Op: ir.OpAdd, Type: ir.I32, Flags: a.flags}, x, b.F.Const(ir.I32, a.by))
}

func (a addition) apply(x bitvec.Vec) (sum bitvec.Vec, broken bool) {
	by := bitvec.FromInt(32, a.by)
	return x.Add(by), eval.BreaksPromise(&ir.Inst{Op: ir.OpAdd, Flags: a.flags}, x, by)
}

// countingLoop returns a function of a start and a limit that counts its rounds. It tests its counter plus an offset.
func countingLoop(step, offset addition, goesOn ir.Pred, testsNext bool) *ir.Func {
	f := ir.NewFunc(nil, ir.NoSym)
	start, limit := f.AddParam(ir.Param{Type: ir.I32}), f.AddParam(ir.Param{Type: ir.I32})
	b, loop, exit := f.AtEnd(ir.Entry), f.NewBlock(), f.NewBlock()
	b.Jump(loop)
	b.MoveTo(loop)
	from := []ir.Block{ir.Entry, loop}
	i, rounds := b.Phi(loop, ir.I32, []ir.Value{start, start}, from), b.Phi(loop, ir.I32, []ir.Value{f.Const(ir.I32, 0), start}, from)
	next, counted := step.emit(&b, i), b.BinaryImm(ir.OpAdd, rounds, 1)
	f.SetArg(i, 1, next)
	f.SetArg(rounds, 1, counted)
	if testsNext {
		i = next
	}
	if offset.by != 0 {
		i = offset.emit(&b, i)
	}
	b.Br(b.Cmp(goesOn, i, limit), loop, exit)
	b.MoveTo(exit)
	b.Ret(counted)
	return f
}

func TestTripsAgreeWithEval(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var cfg ir.CFG
	var loops ir.Loops
	var found analysis.Recurrences
	checked := 0
	draw := func(constants ...int64) addition {
		return addition{constants[random.IntN(len(constants))], []ir.Flags{0, ir.NoSignedWrap, ir.NoUnsignedWrap}[random.IntN(3)]}
	}
	for range 20000 {
		step, offset, testsNext := draw(1, -1, 2, -4, 3, 12, -7), draw(0, 0, 3, 9, -5), random.IntN(2) == 0
		f := countingLoop(step, offset, ir.EQ+ir.Pred(random.IntN(int(ir.NumPreds-ir.EQ))), testsNext)
		near := []int64{0, 1 << 31, 1000}[random.IntN(3)] // where a counter wraps, and where it does not
		start, limit := bitvec.FromInt(32, near+random.Int64N(41)-20), bitvec.FromInt(32, near+random.Int64N(41)-20)
		if random.IntN(2) == 0 {
			const loop = 1
			f.SetArg(f.Arg(f.Terminator(loop), 0), 1, f.Const(ir.I32, limit.Int64()))
		}
		cfg.Compute(f)
		loops.Compute(f, &cfg)
		loop, _ := analysis.AsSimple(f, &cfg, &loops, 1)
		found.Find(loop, 32)
		exit, ok := found.Exit()
		if !ok || !exit.Only {
			t.Fatalf("the exit is not found in\n%s", f)
		}
		if !exit.NoWrap {
			continue
		}
		b, ret := fold.Before(f, f.Terminator(ir.Entry)), f.Terminator(exit.To)
		trips := exit.Trips(&b)
		f.SetArgs(ret, f.Arg(ret, 0), trips)

		machine := eval.Machine{MaxSteps: 400}
		results, err := machine.Run(f, start, limit)
		if err != nil || breaksPromise(start, step, offset, testsNext, results[0].Uint64()) {
			continue
		}
		if checked++; !results[0].Equal(results[1]) {
			t.Fatalf("from %v to %v it runs %v times, not %v:\n%s", start, limit, results[0], results[1], f)
		}
	}
	if checked < 500 {
		t.Errorf("only %d loops had a count", checked)
	}
}

func breaksPromise(i bitvec.Vec, step, offset addition, testsNext bool, rounds uint64) bool {
	for range rounds {
		next, broken := step.apply(i)
		if testsNext {
			i = next
		}
		if _, offsetBroken := offset.apply(i); broken || offsetBroken {
			return true
		}
		i = next
	}
	return false
}
