package opt

import "rivet/internal/ir"

// Unspeculator turns a select back into a branch where one of its sides is slow to compute. LLVM's optimiser takes float
// arithmetic to be cheap, and computes both sides even where each operation is a call. Its zero value is ready to use.
type Unspeculator struct {
	f       *ir.Func
	machine *Machine
	uses    []int32
	counted bool
}

// sideDepth is how far up from a select its side is followed.
const sideDepth = 6

// Run rewrites the selects of f that have a side as slow as a call.
func (u *Unspeculator) Run(f *ir.Func, machine *Machine) {
	u.f, u.machine, u.counted = f, machine, false
	for b := range ir.Block(len(f.Blocks)) {
		// Going backwards, each split moves only the instructions up to the one before.
		for v := f.Blocks[b].Last; v != ir.None; v = f.Inst(v).Prev {
			if f.Op(v) != ir.OpSelect || f.Type(f.Arg(v, 0)).IsVector() {
				continue
			}
			if u.isSlow(f.Arg(v, 1), b, sideDepth) || u.isSlow(f.Arg(v, 2), b, sideDepth) {
				u.branch(v)
				v = f.Terminator(b)
			}
		}
	}
}

// isSlow reports whether a side, or something that only it needs, takes as long as a call.
func (u *Unspeculator) isSlow(v ir.Value, b ir.Block, depth int) bool {
	if !u.mayMove(v, b, depth) {
		return false
	}
	slow := false
	if op := u.f.Op(v); op.UsesFloats() || op.IsDivision() {
		_, cycles := u.machine.Cost(u.f, v)
		slow = cycles >= CallCycles
	}
	for _, arg := range u.f.Args(v) {
		slow = slow || u.isSlow(arg, b, depth-1)
	}
	return slow && u.isUsedOnce(v)
}

func (u *Unspeculator) mayMove(v ir.Value, b ir.Block, depth int) bool {
	in := u.f.Inst(v)
	// A rounding mode may have been changed on the way to the select.
	readsMode := in.Op == ir.OpFRound && in.Sub == ir.RoundDynamic
	return depth > 0 && in.Block == b && in.Op.IsPure() && !in.HasEffect() && in.Op != ir.OpExtract && !readsMode
}

// isUsedOnce counts uses only when it is first asked, which in most functions is never.
func (u *Unspeculator) isUsedOnce(v ir.Value) bool {
	if !u.counted {
		u.uses, u.counted = u.f.CountUses(u.uses), true
	}
	return int(v) < len(u.uses) && u.uses[v] == 1
}

func (u *Unspeculator) branch(choice ir.Value) {
	f := u.f
	head, args, b := f.Inst(choice).Block, [3]ir.Value(f.Args(choice)), f.Before(choice)
	join, sides := f.SplitBefore(choice), []ir.Block{f.NewBlock(), f.NewBlock()}
	b.MoveTo(head)
	b.Br(args[0], sides[0], sides[1])
	for i, side := range sides {
		b.MoveTo(side)
		u.sink(args[1+i], head, b.Jump(join), sideDepth)
	}
	f.Rewrite(choice, ir.OpPhi, args[1:]...)
	f.SetTargets(choice, sides...)
}

func (u *Unspeculator) sink(v ir.Value, from ir.Block, before ir.Value, depth int) {
	if !u.mayMove(v, from, depth) || !u.isUsedOnce(v) {
		return
	}
	u.f.MoveBefore(v, before)
	for _, arg := range u.f.Args(v) {
		u.sink(arg, from, v, depth-1)
	}
}
