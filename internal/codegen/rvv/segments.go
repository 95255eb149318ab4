package rvv

import (
	"strconv"
	"strings"

	"rivet/internal/ir"
)

// segmentTuple returns the type of so many fields of type t, or false if they take too many registers.
func (r *Lowerer) segmentTuple(t ir.Type, fields int) (ir.Type, bool) {
	part := ir.Vector(ir.I8, r.containerLanes(t)*t.Bits()/8, true)
	return ir.VectorTuple("riscv.vector.tuple", part, fields), r.Holds(t) && fields*r.groupSize(t) <= maxGroup
}

// loadSegments returns vectors of type t whose lanes alternate in memory.
func (r *Lowerer) loadSegments(t ir.Type, count int, at place, c control) []ir.Value {
	tuple, ok := r.segmentTuple(t, count)
	if !ok {
		lowType, highType := halfTypes(t)
		lowPlace, highPlace := r.cutPlace(t, at, count)
		low, high := r.cutControl(t, c)
		fields := r.loadSegments(lowType, count, lowPlace, low)
		for i, second := range r.loadSegments(highType, count, highPlace, high) {
			fields[i] = r.join(t, fields[i], second)
		}
		return fields
	}
	c.field = t
	all, fields := r.instr("vlseg"+strconv.Itoa(count), tuple, c, at.base), make([]ir.Value, count)
	for i := range fields {
		fields[i] = r.field(t, all, i)
	}
	return fields
}

func (r *Lowerer) storeSegments(fields []ir.Value, at place, c control) {
	t := r.typeOf(fields[0])
	tuple, ok := r.segmentTuple(t, len(fields))
	if !ok {
		lows, highs := make([]ir.Value, len(fields)), make([]ir.Value, len(fields))
		for i, field := range fields {
			lows[i], highs[i] = r.cut(field)
		}
		lowPlace, highPlace := r.cutPlace(t, at, len(fields))
		low, high := r.cutControl(t, c)
		r.storeSegments(lows, lowPlace, low)
		r.storeSegments(highs, highPlace, high)
		return
	}
	all := r.f.Undef(tuple)
	for i, field := range fields {
		all = r.withMember(all, field, i)
	}
	c.field = t
	r.instr("vsseg"+strconv.Itoa(len(fields)), ir.Void, c, all, at.base)
}

// interleaving returns the factor of vector.interleaveN or vector.deinterleaveN, or 0 for another name.
func interleaving(name, kind string) int {
	if digit, ok := strings.CutPrefix(name, kind); ok && len(digit) == 1 && digit >= "2" && digit <= "8" {
		return int(digit[0] - '0')
	}
	return 0
}

// fuseSegments makes one instruction of a load that is only deinterleaved, and of a store of what
// is interleaved.
func (r *Lowerer) fuseSegments() {
	f := r.f
	r.uses = f.CountUses(r.uses)
	for _, v := range r.collect(nil, func(v ir.Value) bool { return f.Op(v) == ir.OpCall || f.Op(v) == ir.OpStore }) {
		if f.Inst(v).Block == ir.NoBlock || !r.touches(v, r.hasLanes) {
			continue
		}
		if count := interleaving(f.Intrinsic(v), "vector.deinterleave"); count > 0 && r.splitsEvenly(v, count) {
			r.fuseLoad(v, f.Arg(v, 1), count)
		} else if data, _, _ := r.contiguous(v); data != ir.None && data != v {
			r.fuseStore(v, data)
		}
	}
}

// contiguous returns the value, the address and the control of a load or store of adjacent lanes.
func (r *Lowerer) contiguous(v ir.Value) (data, address ir.Value, c control) {
	f, args := r.f, r.f.Args(v)
	switch in, name := f.Inst(v), f.Intrinsic(v); {
	case in.Op == ir.OpLoad && !in.HasEffect():
		data, address = v, args[0]
	case in.Op == ir.OpStore && !in.Has(ir.Volatile) && in.Order == ir.NotAtomic:
		data, address = args[1], args[0]
	case name == "vp.load" && len(args) == 4:
		data, address, c = v, args[1], control{mask: args[2], length: args[3]}
	case name == "vp.store" && len(args) == 5:
		data, address, c = args[1], args[2], control{mask: args[3], length: args[4]}
	case name == "masked.load" && len(args) == 4 && f.Op(args[3]) == ir.OpUndef:
		data, address, c = v, args[1], control{mask: args[2]}
	case name == "masked.store" && len(args) == 4:
		data, address, c = args[1], args[2], control{mask: args[3]}
	}
	t := r.typeOf(data)
	misaligned := f.Op(v) != ir.OpCall && 8<<f.Inst(v).Align < t.Bits()
	if !r.hasLanes(t) || IsMask(t) || r.typeOf(address) != r.pointer() || misaligned {
		return ir.None, ir.None, c
	}
	return data, address, c
}

// perSegment turns the control of all lanes into that of one field, if all fields share it.
func (r *Lowerer) perSegment(c control, count int) (control, bool) {
	f := r.f
	switch {
	case c.mask == ir.None || f.IsConst(c.mask, -1):
		c.mask = ir.None
	case interleaving(f.Intrinsic(c.mask), "vector.interleave") != count:
		return c, false
	default:
		for _, mask := range f.Args(c.mask)[2:] {
			if mask != f.Arg(c.mask, 1) {
				return c, false
			}
		}
		c.mask = f.Arg(c.mask, 1)
	}
	if c.length == ir.None {
		return c, true
	}
	switch in := *f.Inst(c.length); {
	case in.Op == ir.OpConst && in.Aux%int64(count) == 0:
		c.length = r.number(int(in.Aux) / count)
	case !in.Has(ir.NoUnsignedWrap):
		return c, false
	case in.Op == ir.OpMul && f.IsConst(f.Arg(c.length, 1), int64(count)),
		in.Op == ir.OpShl && ir.IsPowerOfTwo(count) && f.IsConst(f.Arg(c.length, 1), int64(ir.Log2(count))):
		c.length = r.explicitLength(f.Arg(c.length, 0))
	default:
		return c, false
	}
	return c, true
}

func (r *Lowerer) fuseLoad(split, load ir.Value, count int) {
	data, address, c := r.contiguous(load)
	if data != load || int(load) >= len(r.uses) || r.uses[load] != 1 {
		return
	}
	r.current, r.b = split, r.f.Before(load)
	if c, ok := r.perSegment(c, count); ok {
		t := r.typeOf(split)
		r.f.Replace(split, r.b.Op(ir.OpBuild, t, r.loadSegments(t.Aggregate().Field(0), count, place{base: address}, c)...))
		r.f.Remove(load)
	}
}

func (r *Lowerer) fuseStore(store, data ir.Value) {
	count := interleaving(r.f.Intrinsic(data), "vector.interleave")
	if count == 0 || !r.joinsEvenly(data, count) {
		return
	}
	r.rewrite(store, func() ir.Value {
		_, address, c := r.contiguous(store)
		c, ok := r.perSegment(c, count)
		if !ok {
			return store
		}
		r.storeSegments(r.f.Args(data)[1:], place{base: address}, c)
		return ir.None
	})
}

// splitsEvenly and joinsEvenly check the types of a call that deinterleaves or interleaves.
func (r *Lowerer) splitsEvenly(call ir.Value, count int) bool {
	t, args := r.typeOf(call), r.f.Args(call)
	if len(args) != 2 || !t.IsAggregate() || t.Aggregate().Len != int64(count) {
		return false
	}
	for i := range count {
		if part := t.Aggregate().Field(i); !part.IsVector() || part.WithLanes(count*part.Lanes()) != r.typeOf(args[1]) {
			return false
		}
	}
	return true
}

func (r *Lowerer) joinsEvenly(call ir.Value, count int) bool {
	for _, arg := range r.f.Args(call)[1:] {
		if part := r.typeOf(arg); !part.IsVector() || part.WithLanes(count*part.Lanes()) != r.typeOf(call) {
			return false
		}
	}
	return r.f.Inst(call).NumArgs() == count+1
}
