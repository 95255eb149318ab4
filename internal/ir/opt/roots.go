package opt

import "rivet/internal/ir"

// InlineRoots computes the C library's sqrt and sqrtf by an instruction, for the types that have one. The call
// stays for the arguments that give no number, since it sets errno.
func InlineRoots(f *ir.Func, hasRoot func(ir.Type) bool) {
	// Going backwards, each split moves only the instructions up to the one before.
	for v := ir.Value(len(f.Insts)) - 1; v > ir.None; v-- {
		if in := f.Inst(v); in.Op == ir.OpCall && in.Type.IsFloat() && isRoot(f, v) && hasRoot(in.Type) {
			inlineRoot(f, v)
		}
	}
}

func isRoot(f *ir.Func, call ir.Value) bool {
	in, callee := f.Inst(call), f.Callee(call)
	return in.Block != ir.NoBlock && callee != nil && !callee.Defined && !in.Has(ir.MustTail|ir.Unwinds) &&
		in.NumArgs() == 2 && f.Type(f.Arg(call, 1)) == in.Type &&
		(callee.Name == "sqrt" && in.Type == ir.F64 || callee.Name == "sqrtf" && in.Type == ir.F32)
}

func inlineRoot(f *ir.Func, call ir.Value) {
	in, args := *f.Inst(call), [2]ir.Value(f.Args(call))
	b := f.Before(call)
	root := b.Unary(ir.OpFSqrt, args[1])
	isNumber := b.Cmp(ir.FOEQ, root, root)
	rest, slow := f.SplitBefore(call), f.NewBlock()
	b.MoveTo(in.Block)
	b.Br(isNumber, rest, slow)
	b.MoveTo(slow)
	cold := in
	cold.Flags |= ir.Cold
	called := b.Emit(cold, args[:]...)
	b.Jump(rest)
	f.Replace(call, b.Phi(rest, in.Type, []ir.Value{root, called}, []ir.Block{in.Block, slow}))
}
