package opt

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/fold"
)

// WidenCounters replaces each variable of a byte or a half that only counts a loop's rounds, as in `while (n--)` on a
// uint16_t, by a word that falls to zero. The narrow one would be extended for its test in every round, and is no
// recurrence to the passes over loops.
func WidenCounters(f *ir.Func) {
	var uses []int32
	for phi := range ir.Value(len(f.Insts)) {
		in := f.Inst(phi)
		if in.Op != ir.OpPhi || in.Block == ir.NoBlock || in.Type != ir.I8 && in.Type != ir.I16 || in.NumArgs() != 2 {
			continue
		}
		for back := range 2 {
			c, ok := asNarrowCounter(f, phi, back)
			if ok && uses == nil {
				uses = f.CountUses(nil)
			}
			// Its step, its phi and its test are all that use it.
			if ok && uses[phi]+uses[c.next] == 3 && uses[c.test] == 1 {
				c.widen(f)
				break
			}
		}
	}
}

// narrowCounter goes up or down by one, on an edge that is taken only while it differs from a constant.
type narrowCounter struct {
	phi, next, test ir.Value
	back            int // which of the phi's operands comes by that edge
	step, limit     int64
}

func asNarrowCounter(f *ir.Func, phi ir.Value, back int) (c narrowCounter, ok bool) {
	c = narrowCounter{phi: phi, next: f.Arg(phi, back), back: back}
	latch := f.Incoming(phi)[back]
	branch := f.Terminator(latch)
	if f.Op(c.next) != ir.OpAdd || f.Arg(c.next, 0) != phi || f.Op(branch) != ir.OpBr || f.Op(f.Arg(branch, 0)) != ir.OpICmp {
		return c, false
	}
	c.test = f.Arg(branch, 0)
	step, isStepKnown := f.ConstValue(f.Arg(c.next, 1))
	limit, isLimitKnown := f.ConstValue(f.Arg(c.test, 1))
	c.step, c.limit = step, limit
	goesOn, succs, tested := f.Inst(c.test).Pred(), f.Succs(latch), f.Arg(c.test, 0)
	if succs[1] == f.Inst(phi).Block {
		goesOn = goesOn.Inverse()
	}
	entry := f.Op(f.Terminator(f.Incoming(phi)[1-back])) // other ends may define the start themselves
	return c, isStepKnown && isLimitKnown && (step == 1 || step == -1) && goesOn == ir.NE && succs[0] != succs[1] &&
		(tested == phi || tested == c.next) && (entry == ir.OpJump || entry == ir.OpBr)
}

func (c *narrowCounter) widen(f *ir.Func) {
	from := slices.Clone(f.Incoming(c.phi))
	b := fold.Before(f, f.Terminator(from[1-c.back]))
	// The distance is from the first value that is tested to the limit, and the loop runs once more than that.
	goal := c.limit
	if f.Arg(c.test, 0) == c.next {
		goal -= c.step
	}
	var distance ir.Value
	if start := f.Arg(c.phi, 1-c.back); c.step > 0 {
		distance = b.Binary(ir.OpSub, f.Const(f.Type(c.phi), goal), start)
	} else {
		distance = b.BinaryImm(ir.OpAdd, start, -goal)
	}
	rounds := b.BinaryImm(ir.OpAdd, b.Resize(ir.I32, distance, false), 1)
	left := b.Phi(f.Inst(c.phi).Block, ir.I32, []ir.Value{rounds, rounds}, from)
	b = f.Before(c.test)
	fewer := b.Emit(ir.Inst{Op: ir.OpAdd, Type: ir.I32, Flags: ir.NoSignedWrap}, left, f.Const(ir.I32, -1))
	f.SetArg(left, c.back, fewer)
	f.Replace(c.test, b.CmpImm(f.Inst(c.test).Pred(), fewer, 0))
	f.Remove(c.next)
	f.Remove(c.phi)
}
