package rvv

import (
	"slices"
	"strings"

	"rivet/internal/ir"
)

// Vectors are passed whole in registers, or else by reference; an oversized one is passed as its
// halves. What remains for the back end always finds registers in a Convention.

// leaves visits the parts of v that are passed on their own.
func (r *Lowerer) leaves(v ir.Value, visit func(ir.Value)) {
	switch t := r.typeOf(v); {
	case r.oversized(t):
		low, high := r.cut(v)
		r.leaves(low, visit)
		r.leaves(high, visit)
	case t.IsAggregate() && !IsTuple(t) && r.hasVectors(t):
		for i := range int(t.Aggregate().Len) {
			r.leaves(r.member(v, i), visit)
		}
	default:
		visit(v)
	}
}

// fromLeaves is the inverse of leaves.
func (r *Lowerer) fromLeaves(t ir.Type, leaf func(ir.Type) ir.Value) ir.Value {
	switch {
	case r.oversized(t):
		low, high := halfTypes(t)
		return r.join(t, r.fromLeaves(low, leaf), r.fromLeaves(high, leaf))
	case t.IsAggregate() && !IsTuple(t) && r.hasVectors(t):
		members := make([]ir.Value, t.Aggregate().Len)
		for i := range members {
			members[i] = r.fromLeaves(t.Aggregate().Field(i), leaf)
		}
		return r.b.Op(ir.OpBuild, t, members...)
	}
	return leaf(t)
}

// flatResult returns the type that stands for a result: a tuple of its leaves, if any is cut.
func (r *Lowerer) flatResult(t ir.Type) ir.Type {
	var types []ir.Type
	var convention Convention
	r.leaves(r.f.Undef(t), func(leaf ir.Value) {
		if types = append(types, r.typeOf(leaf)); r.Holds(r.typeOf(leaf)) {
			if _, ok := convention.Take(r.Machine, r.typeOf(leaf)); !ok {
				r.fail(t, "a result of type %s does not fit in the vector registers", t)
			}
		}
	})
	if !r.contains(t, r.oversized) {
		return t
	}
	return ir.Tuple(types...)
}

// passed returns how a leaf of a parameter is passed, and whether that is by reference.
func (r *Lowerer) passed(convention *Convention, p ir.Param, leaf ir.Type) (ir.Param, bool) {
	if leaf != p.Type {
		p = ir.Param{Type: leaf}
	}
	if !r.Holds(leaf) {
		return p, false
	}
	if _, ok := convention.Take(r.Machine, leaf); ok {
		return p, false
	}
	return ir.Param{Type: r.pointer()}, true
}

func (r *Lowerer) passParameters() {
	f := r.f
	r.b = f.Before(f.Blocks[ir.Entry].First)
	f.Sig.Result.Type = r.flatResult(f.Sig.Result.Type)
	params, old := f.Sig.Params, slices.Clone(f.Params)
	if !slices.ContainsFunc(params, func(p ir.Param) bool { return r.hasVectors(p.Type) }) {
		return
	}
	f.Params, f.Sig.Params = f.Params[:0], nil
	var convention Convention
	for i, p := range params {
		f.Replace(old[i], r.fromLeaves(p.Type, func(t ir.Type) ir.Value {
			passed, byReference := r.passed(&convention, p, t)
			if byReference {
				return r.b.Load(t, f.AddParam(passed), 3)
			}
			return f.AddParam(passed)
		}))
	}
}

func (r *Lowerer) passResults(ret ir.Value) ir.Value {
	result := r.f.Arg(ret, 0)
	if !r.contains(r.typeOf(result), r.oversized) {
		return ret
	}
	var parts []ir.Value
	r.leaves(result, func(leaf ir.Value) { parts = append(parts, leaf) })
	return r.b.Ret(r.b.Op(ir.OpBuild, r.f.Sig.Result.Type, parts...))
}

func (r *Lowerer) lowerCall(v ir.Value) ir.Value {
	name := r.f.Intrinsic(v)
	switch rest, native := strings.CutPrefix(name, "riscv."); {
	case !measuresLength(name) && !r.touches(v, r.hasVectors):
		return v
	case native:
		return r.nativeIntrinsic(rest, v)
	case name != "":
		return r.genericIntrinsic(name, v)
	}
	return r.passArguments(v)
}

func (r *Lowerer) passArguments(v ir.Value) ir.Value {
	f, in := r.f, *r.f.Inst(v)
	sig, args := f.Calls[in.Aux].Signature, f.Args(v)
	flat := ir.Signature{Result: sig.Result, Variadic: sig.Variadic, Conv: sig.Conv}
	flat.Result.Type = r.flatResult(in.Type)
	operands := []ir.Value{args[0]}
	var convention Convention
	for i, p := range sig.Params {
		r.leaves(args[i+1], func(leaf ir.Value) {
			passed, byReference := r.passed(&convention, p, r.typeOf(leaf))
			if byReference {
				leaf, in.Flags = r.copyOut(leaf), in.Flags&^ir.Tail
			}
			flat.Params, operands = append(flat.Params, passed), append(operands, leaf)
		})
		if i < sig.Fixed {
			flat.Fixed = len(flat.Params)
		}
	}
	t, next := in.Type, -1
	in.Type, in.Aux = flat.Result.Type, f.AddCall(ir.Call{Signature: flat})
	call := r.b.Emit(in, operands...)
	if t == in.Type {
		return call
	}
	return r.fromLeaves(t, func(ir.Type) ir.Value {
		next++
		return r.b.Extract(call, next)
	})
}

// copyOut returns stack memory with a vector or a tuple in it, as a store of it leaves it.
func (r *Lowerer) copyOut(v ir.Value) ir.Value {
	t := r.typeOf(v)
	size, groups := r.Registers(t)
	slot := r.temporary(maskBytes, size*groups)
	store := r.b.Store(slot, v, 3)
	here := r.b
	r.rewrite(store, func() ir.Value { return r.lowerAccess(store) })
	r.b = here
	return slot
}
