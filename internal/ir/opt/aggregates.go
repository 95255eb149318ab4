package opt

import (
	"slices"

	"rivet/internal/ir"
)

// SplitAggregates gives each member of a phi, select or freeze one of its own, for the aggregates that chosen accepts.
func SplitAggregates(f *ir.Func, chosen func(ir.Type) bool) {
	splits := func(v ir.Value) bool {
		in := f.Inst(v)
		return (in.Op == ir.OpPhi || in.Op == ir.OpSelect || in.Op == ir.OpFreeze) && in.Type.IsAggregate() && chosen(in.Type)
	}
	// Members that are aggregates in turn come up later, since new values are numbered last.
	for v := ir.Value(0); int(v) < len(f.Insts); v++ {
		if !splits(v) {
			continue
		}
		members := make([]ir.Value, f.Type(v).Aggregate().Len)
		for i := range members {
			members[i] = splitMember(f, v, i)
		}
		b := f.After(v)
		f.Replace(v, b.Op(ir.OpBuild, f.Type(v), members...))
	}
}

// splitMember repeats v for member i of its operands.
func splitMember(f *ir.Func, v ir.Value, i int) ir.Value {
	in, args, b := *f.Inst(v), slices.Clone(f.Args(v)), f.Before(v)
	for n, arg := range args {
		if in.Op == ir.OpPhi {
			b = f.Before(f.Terminator(f.Incoming(v)[n]))
		}
		if f.Type(arg) == in.Type {
			args[n] = Member(&b, arg, i)
		}
	}
	if in.Type = in.Type.Aggregate().Field(i); in.Op == ir.OpPhi {
		return b.Phi(in.Block, in.Type, args, f.Incoming(v))
	}
	return b.Emit(in, args...)
}

// Member returns member i of an aggregate: the value that was put there, if that is plain to see.
func Member(b *ir.Builder, v ir.Value, i int) ir.Value {
	f, t := b.F, b.F.Type(v).Aggregate().Field(i)
	for f.Op(v) == ir.OpInsert && f.Inst(v).Aux != int64(i) {
		v = f.Arg(v, 0)
	}
	switch f.Op(v) {
	case ir.OpBuild:
		return f.Arg(v, i)
	case ir.OpInsert:
		return f.Arg(v, 1)
	case ir.OpUndef:
		return f.Undef(t)
	case ir.OpConst:
		return f.Const(t, 0)
	}
	return b.Extract(v, i)
}
