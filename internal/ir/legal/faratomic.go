package legal

import (
	"math/bits"
	"strings"

	"rivet/internal/ir"
)

// FarAtomic is an instruction that carries out one atomic operation through a far pointer.
type FarAtomic struct {
	Op    ir.Op // OpAtomicRMW or OpCmpXchg
	RMW   ir.RMW
	Type  ir.Type
	Order ir.Ordering
	// Place adds the instruction. It takes the operation's arguments and gives the old value, each as a
	// register, or as two with the low half first.
	Place func(b *ir.Builder, args [3][2]ir.Value) [2]ir.Value
}

// barriers is the part of an ordering that holds other accesses back.
type barriers uint8

const (
	acquires barriers = 1 << iota
	releases
)

func barriersOf(order ir.Ordering) barriers {
	return [...]barriers{ir.Acquire: acquires, ir.Release: releases, ir.AcqRel: acquires | releases, ir.SeqCst: acquires | releases}[order]
}

// farAtomic returns the instruction for an operation that needs the fewest fences, and then orders the least; or nil.
func (l *Legalizer) farAtomic(op ir.Op, rmw ir.RMW, t ir.Type, order ir.Ordering) (best *FarAtomic) {
	if l.FarAtomics == nil {
		return nil
	}
	price := func(a *FarAtomic) int {
		const fence = 3 // dearer than both barriers on the instruction itself
		has := barriersOf(a.Order)
		return fence*bits.OnesCount8(uint8(barriersOf(order)&^has)) + bits.OnesCount8(uint8(has))
	}
	all := l.FarAtomics()
	for i := range all {
		if a := &all[i]; a.Op == op && a.RMW == rmw && a.Type == t && (best == nil || price(a) < price(best)) {
			best = a
		}
	}
	return best
}

// fenced surrounds an access with fences for the barriers that it lacks.
func (l *Legalizer) fenced(lacks barriers, access func() ir.Value) ir.Value {
	if lacks&releases != 0 {
		l.b.Emit(ir.Inst{Op: ir.OpFence, Order: ir.SeqCst})
	}
	v := access()
	if lacks&acquires != 0 {
		l.b.Emit(ir.Inst{Op: ir.OpFence, Order: ir.SeqCst})
	}
	return v
}

// placeFarAtomic returns the old value.
func (l *Legalizer) placeFarAtomic(a *FarAtomic, order ir.Ordering, args ...ir.Value) ir.Value {
	var halves [3][2]ir.Value
	for i, arg := range args {
		if arg = l.bitsOf(arg); l.isWide(l.typeOf(arg)) {
			halves[i][0], halves[i][1] = l.halves(arg)
		} else {
			halves[i][0] = l.zext(l.word, arg)
		}
	}
	return l.fenced(barriersOf(order)&^barriersOf(a.Order), func() ir.Value {
		old := a.Place(&l.b, halves)
		if l.isWide(a.Type) {
			return l.join(old[0], old[1])
		}
		return l.zext(a.Type, old[0])
	})
}

// farUnitOf returns the narrowest type that holds a t and has an instruction for an operation, or Void.
func (l *Legalizer) farUnitOf(op ir.Op, rmw ir.RMW, t ir.Type) ir.Type {
	for width := t.Bits(); width <= 64; width *= 2 {
		if l.farAtomic(op, rmw, ir.Int(width), ir.Monotonic) != nil {
			return ir.Int(width)
		}
	}
	return ir.Void
}

// checkFarAtomic fails for an access that no instruction could make in one piece.
func (l *Legalizer) checkFarAtomic(in ir.Inst, t ir.Type) bool {
	whole := ir.IsPowerOfTwo(t.Bits()) && t.Bits() >= 8 && 8<<in.Align >= t.Bits()
	if !whole {
		l.fail(t, "an atomic %s in the far space must be aligned to its size", t)
	}
	return whole
}

// farUpdate uses an instruction for the operation if there is one, and otherwise a loop around compare-and-swap.
func (l *Legalizer) farUpdate(in ir.Inst, pointer, x ir.Value) ir.Value {
	t := in.Type
	if !l.checkFarAtomic(in, t) {
		return l.f.Undef(t)
	}
	if in.Sub == ir.RMWSub && l.farAtomic(in.Op, ir.RMWAdd, t, in.Order) != nil {
		in.Sub, x = ir.RMWAdd, l.neg(x)
	}
	// A bitwise operation on a wider unit can leave the neighbours as they are.
	unit := l.farUnitOf(in.Op, in.Sub, t)
	if unit != t && (unit == ir.Void || !ir.RMWOp(in.Sub).IsBitwise()) {
		return l.updateByExchange(in, pointer, x)
	}
	at := l.fieldOf(t, unit, pointer, in.Align)
	placed := l.position(at, x)
	if in.Sub == ir.RMWAnd {
		placed = l.or(placed, l.not(at.mask))
	}
	return l.extractField(at, t, l.placeFarAtomic(l.farAtomic(in.Op, in.Sub, unit, in.Order), in.Order, at.pointer, placed))
}

// farSwapUnit returns the type at which a t is compared and swapped, or fails and returns Void.
func (l *Legalizer) farSwapUnit(in ir.Inst, t ir.Type) ir.Type {
	if !l.checkFarAtomic(in, t) {
		return ir.Void
	}
	unit := l.farUnitOf(ir.OpCmpXchg, 0, t)
	if unit == ir.Void && l.err == nil {
		l.err = l.f.Errorf(l.current, "no enabled instruction can do this atomic operation on %s in address space %d", t, ir.FarSpace).
			Notef("describe one, or one with compare_swap(far.u%d[...], ...), from which the compiler builds them all", max(t.Bits(), 32))
	}
	return unit
}

// farAtomicLoad is a plain load, if one instruction can make that. Otherwise it swaps zero for zero.
func (l *Legalizer) farAtomicLoad(in ir.Inst, pointer ir.Value) ir.Value {
	t, order := in.Type, in.Order
	if !l.checkFarAtomic(in, t) {
		return l.f.Undef(t)
	}
	unit := l.farUnit(ir.OpLoad, t, pointer)
	if unit.Bits() < t.Bits() {
		in.Op, in.Type = ir.OpCmpXchg, ir.Tuple(t, ir.I1)
		return l.member(l.emit(in, pointer, l.f.Const(t, 0), l.f.Const(t, 0)), 0)
	}
	in.Order, in.Flags = ir.NotAtomic, in.Flags|ir.Volatile
	return l.fenced(barriersOf(order), func() ir.Value {
		if unit == t {
			return l.emit(in, pointer)
		}
		return l.farLoadAround(in, unit, pointer)
	})
}

// farAtomicStore is a plain store, if one instruction can make that. Otherwise it exchanges.
func (l *Legalizer) farAtomicStore(in ir.Inst, pointer, value ir.Value) {
	t, order := l.typeOf(value), in.Order
	if !l.checkFarAtomic(in, t) {
		return
	}
	if l.farUnit(ir.OpStore, t, pointer) != t {
		in.Op, in.Type, in.Sub = ir.OpAtomicRMW, t, ir.RMWXchg
		l.emit(in, pointer, value)
		return
	}
	in.Order, in.Flags = ir.NotAtomic, in.Flags|ir.Volatile
	l.fenced(barriersOf(order), func() ir.Value { return l.emit(in, pointer, value) })
}

// farUpdates are the names that <rivet_far.h> has for the operations.
var farUpdates = map[string]ir.RMW{
	"exchange": ir.RMWXchg, "add": ir.RMWAdd, "sub": ir.RMWSub, "and": ir.RMWAnd, "or": ir.RMWOr, "xor": ir.RMWXor,
	"min": ir.RMWMin, "max": ir.RMWMax, "umin": ir.RMWUMin, "umax": ir.RMWUMax,
}

// farAtomicIntrinsic knows the header's atomic functions, by what follows "atomic_" in their names.
func farAtomicIntrinsic(name string) intrinsic {
	operation, _, _ := strings.Cut(name, "_")
	operands := map[string]string{"load": "i", "store": "ii", "cas": "iii"}[operation]
	if _, updates := farUpdates[operation]; updates {
		operands = "ii"
	}
	if operands == "" {
		return intrinsic{}
	}
	return intrinsic{"atomic_" + operation, farAccess, operands}
}

func (l *Legalizer) expandFarAtomicIntrinsic(operation string, t ir.Type, pointer ir.Value, args []ir.Value) ir.Value {
	if len(args) > 0 {
		t = l.typeOf(args[0])
	}
	if !t.IsInt() {
		return ir.None
	}
	in := ir.Inst{Op: ir.OpAtomicRMW, Type: t, Sub: farUpdates[operation], Align: l.alignOf(t), Order: ir.SeqCst}
	switch operation {
	case "load":
		in.Op = ir.OpLoad
		return l.emit(in, pointer)
	case "store":
		in.Op, in.Type = ir.OpStore, ir.Void
		l.emit(in, pointer, args[0])
		return ir.None
	case "cas":
		in.Op, in.Type = ir.OpCmpXchg, ir.Tuple(t, ir.I1)
		return l.member(l.emit(in, pointer, args[0], args[1]), 0)
	}
	return l.emit(in, pointer, args[0])
}
