package rvv

import (
	"fmt"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// agnostic is both policies that keep nothing.
const agnostic = isa.TailAgnostic | isa.MaskAgnostic

// place says where the lanes of a vector lie in memory.
type place struct {
	base    ir.Value
	stride  ir.Value // in bytes; None if lanes follow one another, or if there are offsets
	offsets ir.Value // a vector of unsigned byte offsets, or None
}

// cutPlace returns the places of the two halves of a t, whose lanes lie so many elements apart.
func (r *Lowerer) cutPlace(t ir.Type, at place, fields int) (low, high place) {
	lowType, _ := halfTypes(t)
	switch low, high = at, at; {
	case at.offsets != ir.None:
		low.offsets, high.offsets = r.cut(at.offsets)
	case at.stride != ir.None:
		high.base = r.advance(at.base, r.binary(ir.OpMul, r.laneCount(lowType), at.stride))
	default:
		high.base = r.advance(at.base, r.scaled(t, fields*lowType.TotalBits()/8))
	}
	return low, high
}

func (r *Lowerer) mustCut(t ir.Type, at place) bool {
	return r.oversized(t) || at.offsets != ir.None && r.oversized(r.typeOf(at.offsets))
}

// wholeRegisters reports whether an access moves all the registers of a t, and so needs no vsetvli.
func (r *Lowerer) wholeRegisters(t ir.Type, c control) bool {
	return r.fillsGroup(t) && c.length == ir.None && (c.mask == ir.None || r.f.IsConst(c.mask, -1))
}

func (r *Lowerer) load(t ir.Type, at place, c control) ir.Value {
	switch {
	case r.mustCut(t, at):
		lowType, highType := halfTypes(t)
		lowPlace, highPlace := r.cutPlace(t, at, 1)
		low, high := r.cutControl(t, c)
		return r.join(t, r.load(lowType, lowPlace, low), r.load(highType, highPlace, high))
	case at.offsets != ir.None:
		c.field = t
		return r.instr("vluxei", t, c, at.base, at.offsets)
	case at.stride != ir.None:
		return r.instr("vlse", t, c, at.base, at.stride)
	case IsMask(t):
		return r.instr("vlm", t, c, at.base)
	case r.wholeRegisters(t, c):
		in := r.set.Instr(fmt.Sprintf("vl%dre%d.v", r.groupSize(t), t.Bits()))
		return r.emitForm(r.form(in, t.Bits()), t, control{flags: c.flags}, []ir.Value{at.base})
	}
	return r.instr("vle", t, c, at.base)
}

func (r *Lowerer) store(v ir.Value, at place, c control) {
	switch t := r.typeOf(v); {
	case r.mustCut(t, at):
		lowValue, highValue := r.cut(v)
		lowPlace, highPlace := r.cutPlace(t, at, 1)
		low, high := r.cutControl(t, c)
		r.store(lowValue, lowPlace, low)
		r.store(highValue, highPlace, high)
	case at.offsets != ir.None:
		r.instr("vsoxei", ir.Void, c, v, at.base, at.offsets)
	case at.stride != ir.None:
		r.instr("vsse", ir.Void, c, v, at.base, at.stride)
	case IsMask(t):
		r.instr("vsm", ir.Void, c, v, at.base)
	case r.wholeRegisters(t, c):
		r.instr(fmt.Sprintf("vs%dr", r.groupSize(t)), ir.Void, control{flags: c.flags}, v, at.base)
	default:
		r.instr("vse", ir.Void, c, v, at.base)
	}
}

// lowerAccess rewrites a plain load or store.
func (r *Lowerer) lowerAccess(v ir.Value) ir.Value {
	in, args := *r.f.Inst(v), r.f.Args(v)
	t, value := in.Type, ir.None
	if in.Op == ir.OpStore {
		t, value = r.typeOf(args[1]), args[1]
	}
	far, partOfByte := r.typeOf(args[0]).Bits() > r.word.Bits(), IsMask(t) && !t.IsScalable() && t.Lanes()%8 != 0
	switch {
	case t.IsAggregate():
		return r.accessMembers(in, t, args[0], value)
	case in.Order != ir.NotAtomic, far, partOfByte:
		// Only scalar instructions are atomic, follow far pointers or clear the rest of a byte.
		if t.IsScalable() || t.TotalBits() > ir.MaxIntBits {
			return r.fail(in.Type, "%s cannot be accessed atomically or through a far pointer", t)
		}
		if value != ir.None {
			return r.b.Emit(in, args[0], r.bitcast(ir.Int(t.TotalBits()), value))
		}
		in.Type = ir.Int(t.TotalBits())
		return r.bitcast(t, r.b.Emit(in, args[0]))
	}
	moved, c := t, control{flags: in.Flags & ir.Volatile}
	// An element that is not aligned may trap, so such a vector moves as bytes.
	if 8<<in.Align < t.Bits() && t.TotalBits()/8 <= ir.MaxLanes {
		moved = t.WithElem(ir.I8).WithLanes(t.TotalBits() / 8)
	}
	if value == ir.None {
		return r.bitcast(t, r.load(moved, place{base: args[0]}, c))
	}
	r.store(r.bitcast(moved, value), place{base: args[0]}, c)
	return ir.None
}

// accessMembers loads an aggregate with vectors in it, or stores a value, member by member.
func (r *Lowerer) accessMembers(in ir.Inst, t ir.Type, pointer, value ir.Value) ir.Value {
	a, result := t.Aggregate(), r.f.Undef(t)
	for i := range int(a.Len) {
		member, offset := a.Field(i), r.number(int(a.Offset(i)))
		if member.IsScalable() {
			offset = r.scaled(member, int(a.Offset(i)))
		}
		part, args := in, []ir.Value{r.advance(pointer, offset)}
		if part.Align = min(in.Align, uint8(ir.Log2(int(a.Offset(i)&-a.Offset(i)|a.Align)))); value == ir.None {
			part.Type = member
		} else {
			args = append(args, r.member(value, i))
		}
		if access := r.lowerNewAccess(r.b.Emit(part, args...)); value == ir.None {
			result = r.withMember(result, access, i)
		}
	}
	return result
}

// lowerNewAccess rewrites a load or store of any type that was just added, and returns what it loads.
func (r *Lowerer) lowerNewAccess(access ir.Value) ir.Value {
	if here, current := r.b, r.current; r.touches(access, r.hasVectors) {
		r.rewrite(access, func() ir.Value { return r.lowerAccess(access) })
		r.b, r.current = here, current
	}
	return r.f.Resolve(access)
}

// slotAlign is the log2 of the alignment of stack memory, which is that of the widest element.
const slotAlign = 3

// slotFor returns stack memory for a value of any type, as a store of it leaves it.
func (r *Lowerer) slotFor(t ir.Type) ir.Value {
	switch {
	case IsTuple(t):
		size, groups := r.Registers(t)
		return r.temporary(maskBytes, size*groups)
	case t.IsScalable() && r.Holds(t):
		return r.temporary(maskBytes, r.groupSize(t))
	case t.IsScalable():
		return r.temporary(t, 1)
	case r.contains(t, ir.Type.IsScalable):
		return r.fail(r.pointer(), "a value of type %s does not fit in the vector registers", t)
	}
	return r.b.Alloca(r.pointer(), ir.StoreSize(t), slotAlign)
}

// copyOut returns stack memory with a value in it, and copyIn reads one back.
func (r *Lowerer) copyOut(v ir.Value) ir.Value {
	slot := r.slotFor(r.typeOf(v))
	r.lowerNewAccess(r.b.Store(slot, v, slotAlign))
	return slot
}

func (r *Lowerer) copyIn(t ir.Type, slot ir.Value) ir.Value {
	return r.lowerNewAccess(r.b.Load(t, slot, slotAlign))
}

// storedBytes returns the size of a lane of a t that is spilled. A mask takes a byte for each lane.
func storedBytes(t ir.Type) int { return max(t.Bits()/8, 1) }

func storedType(t ir.Type) ir.Type {
	if IsMask(t) {
		return t.WithElem(ir.I8)
	}
	return t
}

// spill puts a vector in stack memory, where each lane has an address.
func (r *Lowerer) spill(v ir.Value) ir.Value {
	slot := r.temporary(storedType(r.typeOf(v)), 1)
	r.spillTo(slot, v)
	return slot
}

func (r *Lowerer) spillTo(slot, v ir.Value) {
	switch {
	case r.f.Op(v) == ir.OpUndef:
	case IsMask(r.typeOf(v)):
		r.store(r.toBytes(v), place{base: slot}, control{})
	default:
		r.store(v, place{base: slot}, control{})
	}
}

func (r *Lowerer) reload(t ir.Type, slot ir.Value) ir.Value {
	v := r.load(storedType(t), place{base: slot}, control{})
	if IsMask(t) {
		return r.toMask(v)
	}
	return v
}

// laneAddress, loadLane and storeLane reach one lane of a spilled vector of type t.
func (r *Lowerer) laneAddress(t ir.Type, slot, i ir.Value) (ir.Value, uint8) {
	return r.advance(slot, r.imm(ir.OpMul, i, storedBytes(t))), uint8(ir.Log2(storedBytes(t)))
}

func (r *Lowerer) loadLane(t ir.Type, slot, i ir.Value) ir.Value {
	address, align := r.laneAddress(t, slot, i)
	return r.b.Load(t.Elem(), address, align)
}

func (r *Lowerer) storeLane(t ir.Type, slot, i, lane ir.Value) {
	address, align := r.laneAddress(t, slot, i)
	r.b.Store(address, lane, align)
}
