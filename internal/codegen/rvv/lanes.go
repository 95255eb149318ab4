package rvv

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// This file moves values between scalars and lanes.

// needsBits reports whether the lanes of a t reach scalar registers only as integers.
func (r *Lowerer) needsBits(t ir.Type) bool {
	if !t.Elem().IsFloat() {
		return false
	}
	move := r.set.Instr("vfmv.v.f")
	return t.Kind() == ir.KindBFloat || move == nil || r.form(move, t.Bits()) == nil
}

func (r *Lowerer) scalarBits(x ir.Value) ir.Value {
	if t := r.typeOf(x); t.IsFloat() {
		return r.convert(ir.OpBitcast, t.AsInt(), x)
	}
	return x
}

func (r *Lowerer) extractLane(v, index ir.Value) ir.Value {
	f, t := r.f, r.typeOf(v)
	index = r.resize(r.word, index, false)
	at, fixed := f.ConstValue(index)
	switch {
	case r.splatted(v) != ir.None:
		return r.splatted(v)
	case f.Op(v) == ir.OpUndef, fixed && !t.IsScalable() && (at < 0 || at >= int64(t.Lanes())):
		return f.Undef(t.Elem())
	case f.Op(v) == ir.OpBuild && fixed:
		return f.Arg(v, int(at))
	case !r.hasLanes(t):
		return r.b.Op(ir.OpExtractLane, t.Elem(), v, index)
	case r.oversized(t):
		low, high := r.cut(v)
		if lanes := int64(r.typeOf(low).Lanes()); fixed && at < lanes {
			return r.extractLane(low, index)
		} else if fixed && !t.IsScalable() {
			return r.extractLane(high, r.number(int(at-lanes)))
		}
		return r.loadLane(t, r.spill(v), r.binary(ir.OpUMin, index, r.imm(ir.OpAdd, r.laneCount(t), -1)))
	case IsMask(t):
		return r.resize(ir.I1, r.extractLane(r.toBytes(v), index), false)
	case r.needsBits(t):
		return r.convert(ir.OpBitcast, t.Elem(), r.extractLane(r.view(t.AsInt(), v), index))
	}
	return r.firstLane(r.slideDown(v, index, r.number(1)))
}

func (r *Lowerer) firstLane(v ir.Value) ir.Value {
	t := r.typeOf(v)
	if t.Elem().IsFloat() {
		return r.instr("vfmv.f", t.Elem(), control{}, v)
	}
	word := r.instr("vmv.x", r.word, control{}, v)
	switch {
	case t.Kind() == ir.KindPtr:
		return r.convert(ir.OpIntToPtr, t.Elem(), word)
	case t.Bits() > r.word.Bits():
		upper := r.instr("vsrl", t, control{length: r.number(1)}, v, r.number(r.word.Bits()))
		return r.b.Op(ir.OpJoin, t.Elem(), word, r.instr("vmv.x", r.word, control{}, upper))
	}
	return r.resize(t.Elem(), word, false)
}

// lowerInsertLane builds a whole vector at once from a chain of insertions that fills it.
func (r *Lowerer) lowerInsertLane(v ir.Value) ir.Value {
	f, t := r.f, r.typeOf(v)
	if t.IsScalable() || t.Lanes() > maxChain {
		return r.insertLane(f.Arg(v, 0), f.Arg(v, 1), f.Arg(v, 2))
	}
	at, fixed := f.ConstValue(f.Arg(v, 2))
	base := f.Arg(v, 0)
	lanesKnown := f.Op(base) == ir.OpBuild || f.Op(base) == ir.OpUndef || r.splatted(base) != ir.None
	if !fixed || !lanesKnown || uint64(at) >= uint64(t.Lanes()) {
		return r.insertLane(base, f.Arg(v, 1), f.Arg(v, 2))
	}
	lanes := make([]ir.Value, t.Lanes())
	for i := range lanes {
		lanes[i] = r.extractLane(base, r.number(i))
	}
	lanes[at] = f.Arg(v, 1)
	return r.build(t, lanes)
}

// maxChain is the longest vector whose insertions are gathered, which takes quadratic time.
const maxChain = 64

func (r *Lowerer) insertLane(v, lane, index ir.Value) ir.Value {
	f, t := r.f, r.typeOf(v)
	index = r.resize(r.word, index, false)
	switch {
	case !r.hasLanes(t):
		return r.b.Op(ir.OpInsertLane, t, v, lane, index)
	case f.Op(v) == ir.OpUndef:
		return r.splat(t, lane)
	case IsMask(t):
		return r.toMask(r.insertLane(r.toBytes(v), r.resize(ir.I8, lane, false), index))
	case r.needsBits(t) && r.Holds(t):
		return r.view(t, r.insertLane(r.view(t.AsInt(), v), r.scalarBits(lane), index))
	case r.oversized(t) || !r.offers("vslideup"):
		slot := r.spill(v)
		r.storeLane(t, slot, r.binary(ir.OpUMin, index, r.imm(ir.OpAdd, r.laneCount(t), -1)), lane)
		return r.reload(t, slot)
	case f.IsConst(index, 0):
		return r.setFirstLane(t, v, lane, r.number(1))
	}
	return r.instr("vslideup", t, control{old: v, length: r.imm(ir.OpAdd, index, 1)}, r.setFirstLane(t, ir.None, lane, r.number(1)), index)
}

// setFirstLane returns old, or anything if that is None, with a scalar in lane 0 unless length is 0.
func (r *Lowerer) setFirstLane(t ir.Type, old, lane, length ir.Value) ir.Value {
	c := control{old: old, length: length}
	switch {
	case t.Elem().IsFloat():
		return r.instr("vfmv.s", t, c, lane)
	case r.fitsWord(lane):
		return r.instr("vmv.s", t, c, lane)
	}
	c.length = r.binary(ir.OpUMin, length, r.number(1))
	return r.instr("vmv.v", t, c, r.splat(t, lane))
}

// fill puts a scalar in the lanes of a vector that registers hold.
func (r *Lowerer) fill(t ir.Type, lane ir.Value, c control) ir.Value {
	f := r.f
	// Such a float is quicker to make in an integer register.
	shortConstant := f.Op(lane) == ir.OpConst && (t.Bits() <= 32 || f.IsConst(lane, 0))
	switch {
	case IsMask(t) && f.IsConst(lane, 0):
		return r.instr("vmxor", t, c, f.Undef(t), f.Undef(t))
	case IsMask(t) && f.Op(lane) == ir.OpConst:
		return r.instr("vmxnor", t, c, f.Undef(t), f.Undef(t))
	case IsMask(t):
		return r.toMask(r.splat(t.WithElem(ir.I8), r.resize(ir.I8, lane, false)))
	case r.needsBits(t) || t.Elem().IsFloat() && shortConstant:
		lane = r.scalarBits(lane)
	case t.Elem().IsFloat():
		return r.instr("vfmv.v", t, c, lane)
	}
	if r.fitsWord(lane) {
		return r.instr("vmv.v", t, c, lane)
	}
	// Two registers' worth goes through memory, and is loaded with a stride of zero.
	if value, ok := eval.Const(f, lane); ok {
		c.flags |= ir.Invariant
		return r.instr("vlse", t, c, r.constantData(value), r.number(0))
	}
	slot := r.b.Alloca(r.pointer(), 8, slotAlign)
	r.b.Store(slot, lane, slotAlign)
	return r.instr("vlse", t, c, slot, r.number(0))
}

// build returns the fixed vector with these lanes. It stays an OpBuild until selection.
func (r *Lowerer) build(t ir.Type, lanes []ir.Value) ir.Value {
	f := r.f
	defined := slices.DeleteFunc(slices.Clone(lanes), func(lane ir.Value) bool { return f.Op(lane) == ir.OpUndef })
	if len(defined) == 0 {
		return f.Undef(t)
	}
	uniform := !slices.ContainsFunc(defined, func(lane ir.Value) bool { return lane != defined[0] })
	constant := !slices.ContainsFunc(defined, func(lane ir.Value) bool { return f.Op(lane) != ir.OpConst })
	switch {
	case r.hasLanes(t) && uniform && (constant || len(defined) == len(lanes)):
		// A variable with undefined lanes beside it is not yet a splat: later insertions may fill those.
		return r.splat(t, defined[0])
	case constant:
		return f.NewValue(ir.Inst{Op: ir.OpBuild, Type: t}, lanes...)
	}
	v := r.b.Op(ir.OpBuild, t, lanes...)
	if r.Holds(t) {
		r.work = append(r.work, v)
	}
	return v
}

// assemble slides the lanes of a fixed vector in one after another.
func (r *Lowerer) assemble(t ir.Type, lanes []ir.Value) ir.Value {
	f := r.f
	lanes = slices.Clone(lanes)
	switch {
	case IsMask(t):
		for i, lane := range lanes {
			lanes[i] = r.resize(ir.I8, lane, false)
		}
		return r.toMask(r.assemble(t.WithElem(ir.I8), lanes))
	case r.needsBits(t):
		for i, lane := range lanes {
			lanes[i] = r.scalarBits(lane)
		}
		return r.view(t, r.assemble(t.AsInt(), lanes))
	case t.Bits() > r.word.Bits() && !t.Elem().IsFloat():
		var words []ir.Value
		for _, lane := range lanes {
			words = append(words, r.resize(r.word, lane, false), r.resize(r.word, r.imm(ir.OpLShr, lane, r.word.Bits()), false))
		}
		return r.view(t, r.assemble(ir.Vector(r.word, len(words), false), words))
	}
	for len(lanes) > 1 && f.Op(lanes[len(lanes)-1]) == ir.OpUndef {
		lanes = lanes[:len(lanes)-1]
	}
	slide, c := "vslide1down", control{length: r.number(len(lanes))}
	if t.Elem().IsFloat() {
		slide = "vfslide1down"
	}
	v := r.fill(t, lanes[0], c)
	for i, lane := range lanes[1:] {
		if t.Bits() > r.word.Bits() {
			// QEMU 7.2 slides in only one word of a double on RV32.
			v = r.insertLane(v, lane, r.number(i+1))
		} else {
			v = r.instr(slide, t, c, v, lane)
		}
	}
	return v
}

// constant puts a constant vector in registers.
func (r *Lowerer) constant(v ir.Value) ir.Value {
	f, t := r.f, r.typeOf(v)
	if IsTuple(t) {
		part, tuple := t.Aggregate().Field(0), f.Undef(t)
		for i := range int(t.Aggregate().Len) {
			tuple = r.withMember(tuple, r.fill(part, f.Const(ir.I8, 0), control{}), i)
		}
		return tuple
	}
	if lane := r.splatted(v); lane != ir.None {
		return r.fill(t, lane, control{})
	}
	var whole bitvec.Vec
	for _, lane := range f.Args(v) {
		value, ok := eval.Const(f, lane)
		if !ok && f.Op(lane) != ir.OpUndef {
			return r.assemble(t, f.Args(v))
		}
		whole = value.ZExt(t.Bits()).Concat(whole)
	}
	switch p := r.constantProgression(f.Args(v)); {
	case whole.Width() <= 32:
		word := ir.Vector(ir.I32, 1, false)
		return r.view(t, r.setFirstLane(word, ir.None, f.Const(ir.I32, int64(whole.Uint64())), r.number(1)))
	case f.IsConst(p.first, 0) && f.IsConst(p.step, 1):
		return r.instr("vid", t, control{})
	}
	return r.load(t, place{base: r.constantData(whole)}, control{flags: ir.Invariant})
}

// constantData returns the address of read-only memory that holds a value. Its name comes from its
// content, so it does not depend on which function asks first.
func (r *Lowerer) constantData(value bitvec.Vec) ir.Value {
	data := value.AppendBytes(nil)
	digest := sha256.Sum256(data)
	g := r.f.Module.Declare(ir.Global{
		Name: fmt.Sprintf("rivet.vector.%x", digest[:12]), Kind: ir.GlobalVar, Linkage: ir.Private,
		Defined: true, DSOLocal: true, Constant: true, Align: slotAlign, Size: int64(len(data)), Data: data,
	})
	return r.f.Address(r.pointer(), g.Sym, 0)
}

// materialise gives each constant vector that is still an operand an instruction.
func (r *Lowerer) materialise() {
	f := r.f
	var visit func(user ir.Value)
	visit = func(user ir.Value) {
		for i, arg := range f.Args(user) {
			switch in := f.Inst(arg); {
			case in.Block != ir.NoBlock || in.Op == ir.OpParam || in.Op == ir.OpUndef || !r.hasVectors(in.Type):
			case r.Holds(in.Type):
				if r.current, r.b = user, f.Before(user); f.Op(user) == ir.OpPhi {
					r.b = f.Before(f.Terminator(f.Incoming(user)[i]))
				}
				made := r.constant(arg)
				f.Args(user)[i] = made
			case in.Type.IsAggregate() && f.Op(user) != ir.OpPhi:
				r.b = f.Before(user)
				whole := r.spellOut(arg)
				f.Args(user)[i] = whole
				visit(whole)
			default:
				r.current = user
				r.fail(in.Type, "a constant of type %s is not supported here", in.Type)
			}
		}
	}
	for _, v := range r.collect(nil, func(v ir.Value) bool { return r.touches(v, r.hasVectors) }) {
		visit(v)
	}
}

// spellOut returns an instruction that builds a constant aggregate from its members.
func (r *Lowerer) spellOut(v ir.Value) ir.Value {
	t, members := r.typeOf(v), r.f.Args(v)
	for i := len(members); i < int(t.Aggregate().Len); i++ {
		members = append(members, r.f.Const(t.Aggregate().Field(i), 0))
	}
	return r.b.Op(ir.OpBuild, t, members...)
}

// bitcast reinterprets a value of which at least one side is a vector.
func (r *Lowerer) bitcast(to ir.Type, x ir.Value) ir.Value {
	from := r.typeOf(x)
	switch {
	case from == to:
		return x
	case r.Holds(from) && r.Holds(to):
		return r.view(to, x)
	case r.hasLanes(from) && r.hasLanes(to):
		if fromLow, _ := halfTypes(from); from.Lanes() > 1 && to.Lanes() > 1 && fromLow.TotalBits()%to.Bits() == 0 {
			low, high := r.cut(x)
			lowType := to.WithLanes(fromLow.TotalBits() / to.Bits())
			return r.join(to, r.bitcast(lowType, low), r.bitcast(to.WithLanes(to.Lanes()-lowType.Lanes()), high))
		}
	case !r.hasLanes(from) && !r.hasLanes(to):
		return r.b.Op(ir.OpBitcast, to, x)
	}
	if from.IsScalable() || from.TotalBits() > maxScalarBits {
		return r.fail(to, "a bitcast from %s to %s is not supported", from, to)
	}
	return r.fromInteger(to, r.toInteger(x))
}

// maxScalarBits bounds the vectors that are reinterpreted by way of an integer.
const maxScalarBits = 4096

// pieces returns the vector of words, or of one narrower integer, that covers the bits of a t.
func (r *Lowerer) pieces(t ir.Type) ir.Type {
	width := min(max(ir.NextPowerOfTwo(t.TotalBits()), 8), r.word.Bits(), r.elen)
	return ir.Vector(ir.Int(width), (t.TotalBits()+width-1)/width, false)
}

func (r *Lowerer) toInteger(x ir.Value) ir.Value {
	from := r.typeOf(x)
	t := ir.Int(from.TotalBits())
	whole := r.f.Const(t, 0)
	gather := func(bits ir.Value, at int) {
		whole = r.binary(ir.OpAdd, whole, r.imm(ir.OpShl, r.resize(t, bits, false), at))
	}
	switch {
	case !r.hasLanes(from):
		return r.b.Convert(ir.OpBitcast, t, x)
	case r.oversized(from):
		low, high := r.cut(x)
		gather(r.toInteger(low), 0)
		gather(r.toInteger(high), r.typeOf(low).TotalBits())
	default:
		pieces := r.pieces(from)
		x = r.view(pieces, x)
		for i := range pieces.Lanes() {
			gather(r.extractLane(x, r.number(i)), i*pieces.Bits())
		}
	}
	return whole
}

func (r *Lowerer) fromInteger(to ir.Type, bits ir.Value) ir.Value {
	part := func(width, at int) ir.Value { return r.resize(ir.Int(width), r.imm(ir.OpLShr, bits, at), false) }
	switch {
	case !r.hasLanes(to):
		return r.b.Convert(ir.OpBitcast, to, bits)
	case r.oversized(to):
		low, high := halfTypes(to)
		return r.join(to, r.fromInteger(low, part(low.TotalBits(), 0)), r.fromInteger(high, part(high.TotalBits(), low.TotalBits())))
	}
	pieces := r.pieces(to)
	lanes := make([]ir.Value, pieces.Lanes())
	for i := range lanes {
		lanes[i] = part(pieces.Bits(), i*pieces.Bits())
	}
	return r.view(to, r.build(pieces, lanes))
}

// unroll carries out a lane-wise operation on scalars, where some of its vectors have no registers.
func (r *Lowerer) unroll(in ir.Inst, args []ir.Value) ir.Value {
	t := in.Type
	if t.IsAggregate() {
		return r.fail(t, "%s is not supported on %s", in.Op, r.typeOf(args[0]))
	}
	results, lanes := make([]ir.Value, t.Lanes()), make([]ir.Value, len(args))
	in.Type = t.Elem()
	for i := range results {
		for n, arg := range args {
			if lanes[n] = arg; r.typeOf(arg).IsVector() {
				lanes[n] = r.extractLane(arg, r.number(i))
			}
		}
		results[i] = r.apply(in, lanes...)
	}
	return r.build(t, results)
}

// byElements loops over the lanes of vectors in memory, for what no instruction does.
func (r *Lowerer) byElements(t ir.Type, args []ir.Value, scalar func(lanes []ir.Value) ir.Value) ir.Value {
	slots, lanes := slices.Clone(args), slices.Clone(args)
	for n, arg := range args {
		if r.typeOf(arg).IsVector() {
			slots[n] = r.spill(arg)
		}
	}
	out := r.temporary(storedType(t), 1)
	r.forEach(r.laneCount(t), ir.None, func(i, _ ir.Value) ir.Value {
		for n, arg := range args {
			if r.typeOf(arg).IsVector() {
				lanes[n] = r.loadLane(r.typeOf(arg), slots[n], i)
			}
		}
		r.storeLane(t, out, i, scalar(lanes))
		return ir.None
	})
	return r.reload(t, out)
}
