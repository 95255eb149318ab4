package opt

import "rivet/internal/ir"

// Hoist moves arithmetic that a loop does not change to before the loop. Programs arrive with
// most of that done; what is left is mainly what lowering made. Only what worthwhile accepts is
// moved, so that the caller can keep in place what costs nothing there.
func Hoist(f *ir.Func, cfg *ir.CFG, loops *ir.Loops, freq []float32, worthwhile func(ir.Value) bool) {
	for _, b := range cfg.Order {
		if loops.Of(b) == ir.NoLoop {
			continue
		}
		for v := range f.Values(b) {
			in := f.Inst(v)
			if in.HasEffect() || in.MayRead() || in.Op.IsDivision() || !in.Op.IsPure() && (in.Op != ir.OpInstr || in.Type.IsVector()) {
				continue
			}
			if place := invariantPlace(f, cfg, loops, freq, v); place != b && worthwhile(v) {
				f.MoveBefore(v, f.Terminator(place))
			}
		}
	}
}

// invariantPlace returns the least frequent block that v can be computed in, among its own and
// those that lead into the loops around it.
func invariantPlace(f *ir.Func, cfg *ir.CFG, loops *ir.Loops, freq []float32, v ir.Value) ir.Block {
	best := f.Inst(v).Block
	for loop := loops.Of(best); loop != ir.NoLoop; loop = loops.All[loop].Parent {
		for _, arg := range f.Args(v) {
			if loops.Contains(loop, f.Inst(arg).Block) {
				return best
			}
		}
		before := cfg.Idom(loops.All[loop].Header)
		if f.Op(f.Terminator(before)) == ir.OpAsmGoto {
			break
		}
		if freq[before] < freq[best] {
			best = before
		}
	}
	return best
}
