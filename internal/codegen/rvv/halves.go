package rvv

import "rivet/internal/ir"

// An oversized vector is its two halves, of which the low one has a power of two of lanes. An
// OpJoin stands for halves that exist; those of lane-wise operations and phis are made on demand.

func halfTypes(t ir.Type) (low, high ir.Type) {
	lanes := ir.NextPowerOfTwo(t.Lanes()) / 2
	return t.WithLanes(lanes), t.WithLanes(t.Lanes() - lanes)
}

// join returns the vector of type t that is one vector and then another.
func (r *Lowerer) join(t ir.Type, first, second ir.Value) ir.Value {
	if low, _ := halfTypes(t); r.oversized(t) && low.Lanes() == r.typeOf(first).Lanes() {
		return r.b.Op(ir.OpJoin, t, first, second)
	}
	return r.insert(r.insert(r.f.Undef(t), first, 0), second, r.typeOf(first).Lanes())
}

// cut returns the halves of a vector of any size.
func (r *Lowerer) cut(v ir.Value) (low, high ir.Value) {
	lowType, highType := halfTypes(r.typeOf(v))
	if !r.oversized(r.typeOf(v)) {
		return r.extract(lowType, v, 0), r.extract(highType, v, lowType.Lanes())
	}
	halves, known := r.halves[v]
	if !known {
		here := r.b
		if r.f.Inst(v).Block != ir.NoBlock {
			r.b = r.f.Before(v)
		}
		halves[0], halves[1] = r.makeHalves(v, lowType, highType)
		if r.b = here; r.f.Inst(v).Block != ir.NoBlock {
			r.halves[v] = halves
		}
	}
	return halves[0], halves[1]
}

func (r *Lowerer) makeHalves(v ir.Value, lowType, highType ir.Type) (low, high ir.Value) {
	f, in, args := r.f, *r.f.Inst(v), r.f.Args(v)
	switch {
	case in.Op == ir.OpJoin:
		return args[0], args[1]
	case in.Op == ir.OpUndef:
		return f.Undef(lowType), f.Undef(highType)
	case r.splatted(v) != ir.None:
		return r.splat(lowType, r.splatted(v)), r.splat(highType, r.splatted(v))
	case in.Op == ir.OpBuild:
		return r.build(lowType, args[:lowType.Lanes()]), r.build(highType, args[lowType.Lanes():])
	case in.Op == ir.OpPhi:
		r.phis = append(r.phis, v)
		return r.b.Phi(in.Block, lowType, nil, nil), r.b.Phi(in.Block, highType, nil, nil)
	case in.Op == ir.OpSelect || isLaneWise(f, v):
		return r.applyToHalves(in, args)
	}
	return r.fail(lowType, "%s is not supported on %s, which is larger than 8 registers", in.Op, in.Type), f.Undef(highType)
}

func (r *Lowerer) applyToHalves(in ir.Inst, args []ir.Value) (low, high ir.Value) {
	lowType, highType := halfTypes(in.Type)
	if in.Op == ir.OpStepVector {
		start := r.resize(in.Type.Elem(), r.laneCount(lowType), false)
		return r.steps(lowType), r.binary(ir.OpAdd, r.steps(highType), r.splat(highType, start))
	}
	lows, highs := make([]ir.Value, len(args)), make([]ir.Value, len(args))
	for i, arg := range args {
		if lows[i], highs[i] = arg, arg; r.typeOf(arg).IsVector() {
			lows[i], highs[i] = r.cut(arg)
		}
	}
	in.Type = lowType
	low = r.apply(in, lows...)
	in.Type = highType
	return low, r.apply(in, highs...)
}

func (r *Lowerer) fillPhis() {
	f := r.f
	// A half may be cut in turn, and needs its own operands by then.
	for n := 0; n < len(r.phis) && r.err == nil; n++ {
		phi := r.phis[n]
		r.current = phi
		for i, from := range f.Incoming(phi) {
			r.b = f.Before(f.Terminator(from))
			low, high := r.cut(f.Arg(phi, i))
			f.AddIncoming(r.halves[phi][0], low, from)
			f.AddIncoming(r.halves[phi][1], high, from)
		}
	}
}

// cutControl returns the mask, length and old value for each half of an operation on a t.
func (r *Lowerer) cutControl(t ir.Type, c control) (low, high control) {
	low, high = c, c
	if c.mask != ir.None {
		low.mask, high.mask = r.cut(c.mask)
	}
	if c.old != ir.None {
		low.old, high.old = r.cut(c.old)
	}
	if c.length != ir.None {
		lowType, _ := halfTypes(t)
		low.length = r.binary(ir.OpUMin, c.length, r.laneCount(lowType))
		high.length = r.binary(ir.OpSub, c.length, low.length)
	}
	return low, high
}

// extract returns the lanes of type t that start at a lane of v, which counts in vscale if t is scalable.
func (r *Lowerer) extract(t ir.Type, v ir.Value, at int) ir.Value {
	from := r.typeOf(v)
	switch {
	case t == from:
		return v
	case r.f.Op(v) == ir.OpUndef:
		return r.f.Undef(t)
	case r.splatted(v) != ir.None:
		return r.splat(t, r.splatted(v))
	case r.f.Op(v) == ir.OpBuild && !t.IsScalable():
		return r.build(t, r.f.Args(v)[at:at+t.Lanes()])
	case t.IsScalable() != from.IsScalable() && (r.oversized(from) || r.oversized(t)):
		slot := r.spill(v)
		return r.reload(t, r.advance(slot, r.number(at*storedBytes(t))))
	case r.oversized(from):
		return r.extractFromHalves(t, v, at)
	case at == 0:
		return r.view(t, v)
	case IsMask(t) && at%8 == 0:
		return r.view(t, r.slideDown(r.view(maskBytes, v), r.scaled(t, at/8), r.number(WholeLength)))
	case IsMask(t):
		return r.toMask(r.extract(t.WithElem(ir.I8), r.toBytes(v), at))
	}
	if size := max(r.groupSize(t), 1); t.IsScalable() && r.groupSize(from) > size {
		// The registers that hold the lanes are free to take.
		part := t.WithLanes(size * blockBits / t.Bits())
		if within := at % part.Lanes(); within+t.Lanes() <= part.Lanes() {
			return r.extract(t, r.pseudo(Extract, part, v, r.number(at/part.Lanes()*size)), within)
		}
	}
	length := r.lengthOf(from)
	if !t.IsScalable() {
		length = r.laneCount(t)
	}
	return r.view(t, r.slideDown(v, r.scaled(t, at), length))
}

// maskBytes is the register of a mask, as bytes.
var maskBytes = ir.Vector(ir.I8, blockBits/8, true)

func (r *Lowerer) slideDown(v, by, length ir.Value) ir.Value {
	if r.f.IsConst(by, 0) {
		return v
	}
	if !r.offers("vslidedown") {
		slot := r.temporary(r.typeOf(v), 2)
		r.spillTo(slot, v)
		return r.reload(r.typeOf(v), r.advance(slot, r.imm(ir.OpMul, by, storedBytes(r.typeOf(v)))))
	}
	return r.instr("vslidedown", r.typeOf(v), control{length: length}, v, by)
}

func (r *Lowerer) extractFromHalves(t ir.Type, v ir.Value, at int) ir.Value {
	low, high := r.cut(v)
	switch inLow := r.typeOf(low).Lanes() - at; {
	case inLow <= 0:
		return r.extract(t, high, -inLow)
	case inLow >= t.Lanes():
		return r.extract(t, low, at)
	default:
		return r.join(t, r.extract(t.WithLanes(inLow), low, at), r.extract(t.WithLanes(t.Lanes()-inLow), high, 0))
	}
}

// insert returns v with part in place of the lanes from one on, which counts in vscale if part is scalable.
func (r *Lowerer) insert(v, part ir.Value, at int) ir.Value {
	f, t, partType := r.f, r.typeOf(v), r.typeOf(part)
	switch {
	case t.Lanes() == partType.Lanes() && t.IsScalable() == partType.IsScalable():
		return part
	case f.Op(part) == ir.OpUndef:
		return v
	case t.IsScalable() != partType.IsScalable() && (r.oversized(t) || r.oversized(partType)):
		return r.insertInMemory(v, part, r.number(at))
	case r.oversized(t):
		return r.insertInHalves(v, part, at)
	case at == 0 && f.Op(v) == ir.OpUndef:
		return r.view(t, part)
	case IsMask(t):
		return r.toMask(r.insert(r.toBytes(v), r.toBytes(part), at))
	case r.fillsGroup(partType) && at%partType.Lanes() == 0:
		return r.pseudo(Insert, t, v, part, r.number(at/partType.Lanes()*r.groupSize(partType)))
	case at == 0:
		return r.instr("vmv.v", t, control{old: v, length: r.laneCount(partType)}, r.view(t, part))
	case !r.offers("vslideup"):
		return r.insertInMemory(v, part, r.scaled(partType, at))
	}
	c := control{old: v, agnostic: agnostic}
	if end := at + partType.Lanes(); end < t.Lanes() || t.IsScalable() != partType.IsScalable() {
		c = control{old: v, length: r.scaled(partType, end)}
	}
	return r.instr("vslideup", t, c, r.view(t, part), r.scaled(partType, at))
}

func (r *Lowerer) insertInMemory(v, part, at ir.Value) ir.Value {
	slot := r.spill(v)
	r.spillTo(r.advance(slot, r.imm(ir.OpMul, at, storedBytes(r.typeOf(v)))), part)
	return r.reload(r.typeOf(v), slot)
}

func (r *Lowerer) insertInHalves(v, part ir.Value, at int) ir.Value {
	t := r.typeOf(part)
	low, high := r.cut(v)
	switch inLow := r.typeOf(low).Lanes() - at; {
	case inLow <= 0:
		high = r.insert(high, part, -inLow)
	case inLow >= t.Lanes():
		low = r.insert(low, part, at)
	default:
		low = r.insert(low, r.extract(t.WithLanes(inLow), part, 0), at)
		high = r.insert(high, r.extract(t.WithLanes(t.Lanes()-inLow), part, inLow), 0)
	}
	return r.join(r.typeOf(v), low, high)
}
