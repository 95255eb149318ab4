package rvv

import (
	"slices"

	"rivet/internal/ir"
)

// Structures and arrays with vectors in them are taken apart here, since no later pass could cut a member in halves
// or put a constant one in registers.

// holdsVectorMembers reports whether t is an aggregate, but no tuple, with a vector somewhere in it.
func (r *Lowerer) holdsVectorMembers(t ir.Type) bool {
	return t.IsAggregate() && !IsTuple(t) && r.hasVectors(t)
}

// splitAggregates gives each member of such a phi, select or freeze one of its own.
func (r *Lowerer) splitAggregates() {
	f := r.f
	splits := func(v ir.Value) bool {
		op := f.Op(v)
		return (op == ir.OpPhi || op == ir.OpSelect || op == ir.OpFreeze) && r.holdsVectorMembers(r.typeOf(v))
	}
	for queue := r.collect(nil, splits); len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		members := make([]ir.Value, r.typeOf(v).Aggregate().Len)
		for i := range members {
			if members[i] = r.splitMember(v, i); splits(members[i]) {
				queue = append(queue, members[i])
			}
		}
		r.b = f.After(v)
		f.Replace(v, r.b.Op(ir.OpBuild, r.typeOf(v), members...))
	}
}

// splitMember repeats v for member i of its operands.
func (r *Lowerer) splitMember(v ir.Value, i int) ir.Value {
	f, in, args := r.f, *r.f.Inst(v), slices.Clone(r.f.Args(v))
	for n, arg := range args {
		if r.b = f.Before(v); in.Op == ir.OpPhi {
			r.b = f.Before(f.Terminator(f.Incoming(v)[n]))
		}
		if r.typeOf(arg) == in.Type {
			args[n] = r.member(arg, i)
		}
	}
	if in.Type = in.Type.Aggregate().Field(i); in.Op == ir.OpPhi {
		return r.b.Phi(in.Block, in.Type, args, f.Incoming(v))
	}
	return r.b.Emit(in, args...)
}

// member and withMember read and replace a member of an aggregate or a field of a tuple.
func (r *Lowerer) member(v ir.Value, i int) ir.Value {
	for r.f.Op(v) == ir.OpInsert && r.f.Inst(v).Aux != int64(i) {
		v = r.f.Arg(v, 0)
	}
	switch t := r.typeOf(v); {
	case IsTuple(t):
		return r.field(t.Aggregate().Field(0), v, i)
	case r.f.Op(v) == ir.OpBuild:
		return r.f.Arg(v, i)
	case r.f.Op(v) == ir.OpUndef:
		return r.f.Undef(t.Aggregate().Field(i))
	case r.f.Op(v) == ir.OpConst:
		return r.f.Const(t.Aggregate().Field(i), 0)
	case r.f.Op(v) == ir.OpInsert:
		return r.f.Arg(v, 1)
	}
	return r.b.Extract(v, i)
}

func (r *Lowerer) withMember(v, member ir.Value, i int) ir.Value {
	if IsTuple(r.typeOf(v)) {
		return r.pseudo(Insert, r.typeOf(v), v, member, r.number(i*r.groupSize(r.typeOf(v))))
	}
	return r.b.Emit(ir.Inst{Op: ir.OpInsert, Type: r.typeOf(v), Aux: int64(i)}, v, member)
}

func (r *Lowerer) field(t ir.Type, tuple ir.Value, i int) ir.Value {
	return r.pseudo(Extract, t, tuple, r.number(i*r.groupSize(t)))
}
