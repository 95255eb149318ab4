package rvv

import (
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/ir/legal"
)

// Vectors are passed whole in registers, or else by reference; an oversized one is passed as its
// halves. A result that does not fit is returned through memory. What remains for the back end always finds registers in a Convention.

// leaves visits the parts of v that are passed on their own.
func (r *Lowerer) leaves(v ir.Value, visit func(ir.Value)) {
	switch t := r.typeOf(v); {
	case r.oversized(t):
		low, high := r.cut(v)
		r.leaves(low, visit)
		r.leaves(high, visit)
	case r.holdsVectorMembers(t):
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
	case r.holdsVectorMembers(t):
		members := make([]ir.Value, t.Aggregate().Len)
		for i := range members {
			members[i] = r.fromLeaves(t.Aggregate().Field(i), leaf)
		}
		return r.b.Op(ir.OpBuild, t, members...)
	}
	return leaf(t)
}

// flatResult returns the type that stands for a result: a tuple of its leaves, if any is cut, or else Void
// if the caller must pass memory for it.
func (r *Lowerer) flatResult(t ir.Type) (flat ir.Type, inMemory bool) {
	if !r.hasVectors(t) {
		return t, false
	}
	var types []ir.Type
	var convention Convention
	r.leaves(r.f.Undef(t), func(leaf ir.Value) {
		if types = append(types, r.typeOf(leaf)); r.Holds(r.typeOf(leaf)) {
			_, fits := convention.Take(r.Machine, r.typeOf(leaf))
			inMemory = inMemory || !fits
		}
	})
	if flat = t; r.contains(t, r.oversized) {
		flat = ir.Tuple(types...)
	}
	if inMemory || flat.IsAggregate() && legal.New(r.options.Target).ReturnsInMemory(flat) {
		return ir.Void, true
	}
	return flat, false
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
	var inMemory bool
	f.Sig.Result.Type, inMemory = r.flatResult(f.Sig.Result.Type)
	params, old := f.Sig.Params, slices.Clone(f.Params)
	if r.resultMemory = ir.None; !inMemory && !slices.ContainsFunc(params, func(p ir.Param) bool { return r.hasVectors(p.Type) }) {
		return
	}
	f.Params, f.Sig.Params = f.Params[:0], nil
	if inMemory {
		r.resultMemory = f.AddParam(ir.Param{Type: r.pointer(), Attr: ir.AttrSRet})
	}
	var convention Convention
	for i, p := range params {
		f.Replace(old[i], r.fromLeaves(p.Type, func(t ir.Type) ir.Value {
			passed, byReference := r.passed(&convention, p, t)
			if byReference {
				return r.b.Load(t, f.AddParam(passed), slotAlign)
			}
			return f.AddParam(passed)
		}))
	}
}

func (r *Lowerer) passResults(ret ir.Value) ir.Value {
	result := r.f.Arg(ret, 0)
	if r.resultMemory != ir.None {
		r.lowerNewAccess(r.b.Store(r.resultMemory, result, slotAlign))
		return r.b.Ret()
	}
	if !r.contains(r.typeOf(result), r.oversized) {
		return ret
	}
	var parts []ir.Value
	r.leaves(result, func(leaf ir.Value) { parts = append(parts, leaf) })
	return r.b.Ret(r.b.Op(ir.OpBuild, r.f.Sig.Result.Type, parts...))
}

func (r *Lowerer) lowerCall(v ir.Value) ir.Value {
	if p := r.prototypeNamed(r.calleeName(v)); p != nil && r.touches(v, r.hasVectors) {
		return r.ownIntrinsic(p, v)
	}
	name := r.f.Intrinsic(v)
	if !strings.HasPrefix(name, "riscv.") {
		if bound, placed := r.boundCall(v, r.calleeName(v), r.f.Args(v)[1:]); placed {
			return bound
		}
	}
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
	sig, args := f.Calls[in.Aux].Signature, slices.Clone(f.Args(v))
	flat := ir.Signature{Result: sig.Result, Variadic: sig.Variadic, Conv: sig.Conv}
	operands, inMemory := []ir.Value{args[0]}, false
	if flat.Result.Type, inMemory = r.flatResult(in.Type); inMemory {
		operands, in.Flags = append(operands, r.slotFor(in.Type)), in.Flags&^ir.Tail
		flat.Params, flat.Fixed = []ir.Param{{Type: r.pointer(), Attr: ir.AttrSRet}}, 1
	}
	var convention Convention
	for i, p := range sig.Params {
		if sig.Variadic && i >= sig.Fixed && r.hasVectors(p.Type) {
			// No register could be found again by va_arg.
			flat.Params, operands = append(flat.Params, ir.Param{Type: r.pointer()}), append(operands, r.copyOut(args[i+1]))
			in.Flags &^= ir.Tail
			continue
		}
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
	switch {
	case inMemory:
		return r.copyIn(t, operands[1])
	case t == in.Type:
		return call
	}
	return r.fromLeaves(t, func(ir.Type) ir.Value {
		next++
		return r.b.Extract(call, next)
	})
}
