package term

import "rivet/internal/ir"

// Of returns the function that a value of a behaviour computes, if it is one of integers and not too large. Get gives
// the node for each ir.OpGet, or refuses it.
func Of(f *ir.Func, v ir.Value, get func(t *Term, v ir.Value) (Ref, bool)) (t Term, ok bool) {
	refs := map[ir.Value]Ref{}
	ok = true
	var add func(ir.Value) Ref
	add = func(v ir.Value) Ref {
		ref, known := refs[v]
		if known || !ok {
			return ref
		}
		switch in := f.Inst(v); {
		case !in.Type.IsInt() || len(t) >= MaxNodes/4:
			ok = false
		case in.Op == ir.OpConst:
			ref = t.Const(in.Type.Bits(), in.Aux)
		case in.Op == ir.OpGet && in.Type.Bits() <= 64:
			ref, ok = get(&t, v)
		case !in.Op.IsPure() || Arity(in.Op) != in.NumArgs():
			ok = false
		default:
			n := Node{Op: in.Op, Pred: in.Pred(), Flags: in.Flags & ir.Total, Width: int16(in.Type.Bits())}
			for i, arg := range f.Args(v) {
				n.Args[i] = add(arg)
			}
			ref = t.Add(n)
		}
		refs[v] = ref
		return ref
	}
	if root := add(v); ok {
		t.Finish(root)
	}
	return t, ok
}
