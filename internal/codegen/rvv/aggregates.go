package rvv

import (
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// Structures and arrays with vectors in them are taken apart here, since no later pass could cut a member in halves
// or put a constant one in registers.

// holdsVectorMembers reports whether t is an aggregate, but no tuple, with a vector somewhere in it.
func (r *Lowerer) holdsVectorMembers(t ir.Type) bool {
	return t.IsAggregate() && !IsTuple(t) && r.hasVectors(t)
}

func (r *Lowerer) splitAggregates() { opt.SplitAggregates(r.f, r.holdsVectorMembers) }

// member and withMember read and replace a member of an aggregate or a field of a tuple.
func (r *Lowerer) member(v ir.Value, i int) ir.Value {
	if t := r.typeOf(v); IsTuple(t) {
		return r.field(t.Aggregate().Field(0), v, i)
	}
	return opt.Member(&r.b, v, i)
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
