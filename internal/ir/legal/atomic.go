package legal

import (
	"strconv"

	"rivet/internal/ir"
)

// updated returns what an OpAtomicRMW leaves in memory that held old.
func (l *Legalizer) updated(rmw ir.RMW, old, x ir.Value) ir.Value {
	switch rmw {
	case ir.RMWXchg:
		return x
	case ir.RMWNand:
		return l.not(l.and(old, x))
	case ir.RMWUIncWrap:
		return l.and(l.imm(ir.OpAdd, old, 1), l.sext(l.typeOf(x), l.cmp(ir.ULT, old, x)))
	case ir.RMWUDecWrap:
		return l.binary(ir.OpUMin, l.imm(ir.OpAdd, old, -1), x)
	}
	return l.binary(ir.RMWOp(rmw), old, x)
}

func (l *Legalizer) atomicUpdate(in ir.Inst, pointer, x ir.Value) ir.Value {
	t := in.Type
	offered := func(rmw ir.RMW, at ir.Type) bool {
		return l.target.Legal(Operation{Op: ir.OpAtomicRMW, Type: at, Sub: rmw})
	}
	switch {
	case !t.IsInt() && in.Sub == ir.RMWXchg:
		in.Type = ir.Int(t.TotalBits())
		return l.bitcast(t, l.emit(in, pointer, l.bitcast(in.Type, x)))
	case !t.IsInt():
		return l.updateByExchange(in, pointer, x)
	case l.isFar(l.typeOf(pointer)):
		return l.farUpdate(in, pointer, x)
	case !l.isLockFree(in.Align, t):
		return l.updateByLibrary(in, pointer, x)
	case in.Sub == ir.RMWSub && offered(ir.RMWAdd, t):
		in.Sub = ir.RMWAdd
		return l.emit(in, pointer, l.neg(x))
	}
	at := l.fieldOf(t, l.swapUnit(t), pointer, in.Align)
	placed := l.position(at, x)
	if (in.Sub == ir.RMWAnd || in.Sub == ir.RMWOr || in.Sub == ir.RMWXor) && offered(in.Sub, at.unit) {
		if in.Sub == ir.RMWAnd {
			placed = l.or(placed, l.not(at.mask))
		}
		in.Type, in.Align = at.unit, l.alignOf(at.unit)
		return l.extractField(at, t, l.emit(in, at.pointer, placed))
	}
	seen := []ir.Value{l.load(at.unit, at.pointer, l.alignOf(at.unit))}
	l.loop(seen, func() ir.Value {
		old := seen[0]
		var next ir.Value
		if in.Sub <= ir.RMWXor {
			next = l.updated(in.Sub, old, placed) // nothing carries into the field from below
		} else {
			next = l.position(at, l.updated(in.Sub, l.extractField(at, t, old), x))
		}
		seen[0] = l.compareAndSwap(in.Order, at, old, l.mergeField(at, old, next))
		return l.cmp(ir.NE, seen[0], old)
	})
	return l.extractField(at, t, seen[0])
}

// swapUnit returns the least unit of memory that holds a type and can be compared and swapped.
func (l *Legalizer) swapUnit(t ir.Type) ir.Type {
	if exact := ir.Int(t.Bits()); t.Bits() >= 32 || l.offers(ir.OpCmpXchg, exact) {
		return exact
	}
	return ir.I32
}

// CompareAndSwap, with the suffix of its type, is the intrinsic that is left to a target on which
// OpCmpXchg is legal. It takes a pointer, the expected value, the new value and an ir.Ordering, and
// returns what memory held. Narrower values travel in the low bits of an i32.
const CompareAndSwap = "llvm.compare.and.swap"

// compareAndSwap stores next in a whole unit if that holds expected, and returns what it held.
//
// Every other operation is a loop around this one. A reservation is sure to succeed in the end only
// if few and simple instructions stand in it, so the target makes those once registers are final.
func (l *Legalizer) compareAndSwap(order ir.Ordering, at field, expected, next ir.Value) ir.Value {
	if l.isFar(l.typeOf(at.pointer)) {
		return l.placeFarAtomic(l.farAtomic(ir.OpCmpXchg, 0, at.unit, order), order, at.pointer, expected, next)
	}
	if l.offers(ir.OpCmpXchg, at.unit) {
		carrier := ir.Int(max(at.unit.Bits(), 32))
		expected, next = l.zext(carrier, expected), l.zext(carrier, next)
		old := l.libcall(carrier, CompareAndSwap+ir.Mangled(at.unit), 0, at.pointer, expected, next, l.f.Const(l.word, int64(order)))
		return l.zext(at.unit, old)
	}
	// A core that lacks the base branches has no such guarantee to keep. Its loop takes the branches that it has.
	rest, head, equal := l.cut(), l.f.NewBlock(), l.f.NewBlock()
	l.b.Jump(head)
	l.enter(head)
	onLoad, onStore := ReservationOrders(order)
	old := l.b.Emit(ir.Inst{Op: ir.OpLoadReserved, Type: at.unit, Align: l.alignOf(at.unit), Order: onLoad}, at.pointer)
	l.b.Br(l.cmp(ir.EQ, old, expected), equal, rest)
	l.enter(equal)
	failed := l.b.Emit(ir.Inst{Op: ir.OpStoreCond, Type: l.word, Align: l.alignOf(at.unit), Order: onStore}, at.pointer, next)
	l.b.Br(l.cmpImm(ir.NE, failed, 0), head, rest)
	l.enter(rest)
	return old
}

// ReservationOrders shares an ordering between a load-reserved and a store-conditional, as the ISA
// manual's mapping of C's atomics does.
func ReservationOrders(order ir.Ordering) (load, store ir.Ordering) {
	switch order {
	case ir.Release:
		return ir.Monotonic, ir.Release
	case ir.AcqRel:
		return ir.Acquire, ir.Release
	case ir.SeqCst:
		return ir.SeqCst, ir.Release
	}
	return order, ir.Monotonic
}

// updateByExchange computes outside any reservation, since the computation may itself use memory.
func (l *Legalizer) updateByExchange(in ir.Inst, pointer, x ir.Value) ir.Value {
	t := in.Type
	bits := ir.Int(t.TotalBits())
	in.Op, in.Type = ir.OpCmpXchg, ir.Tuple(bits, ir.I1)
	seen := []ir.Value{l.load(bits, pointer, in.Align)}
	l.loop(seen, func() ir.Value {
		next := l.bitcast(bits, l.updated(in.Sub, l.bitcast(t, seen[0]), x))
		outcome := l.emit(in, pointer, seen[0], next)
		seen[0] = l.member(outcome, 0)
		return l.not(l.member(outcome, 1))
	})
	return l.bitcast(t, seen[0])
}

func (l *Legalizer) compareExchange(in ir.Inst, pointer, expected, next ir.Value) ir.Value {
	t := l.typeOf(expected)
	var old, exchanged ir.Value
	switch {
	case l.isFar(l.typeOf(pointer)):
		unit := l.farSwapUnit(in, t)
		if unit == ir.Void {
			return l.f.Undef(in.Type)
		}
		old, exchanged = l.exchangeWithin(unit, in, pointer, l.bitsOf(expected), l.bitsOf(next))
	case l.isLockFree(in.Align, t):
		old, exchanged = l.exchangeWithin(l.swapUnit(t), in, pointer, l.bitsOf(expected), l.bitsOf(next))
	default:
		old, exchanged = l.exchangeByLibrary(in, pointer, l.bitsOf(expected), l.bitsOf(next))
	}
	return l.bundle(ir.OpBuild, in.Type, l.fromBits(t, old), exchanged)
}

// exchangeWithin compares and swaps a value by doing so to the unit of memory that holds it.
func (l *Legalizer) exchangeWithin(unit ir.Type, in ir.Inst, pointer, expected, next ir.Value) (old, exchanged ir.Value) {
	t := l.typeOf(expected)
	at := l.fieldOf(t, unit, pointer, in.Align)
	expected, next = l.position(at, expected), l.position(at, next)
	if at.unit == t {
		old = l.compareAndSwap(in.Order, at, expected, next)
		return old, l.cmp(ir.EQ, old, expected)
	}
	// The neighbours in the unit are guessed. If only the guess was wrong, the swap is tried again.
	seen := []ir.Value{l.load(at.unit, at.pointer, l.alignOf(at.unit))}
	l.loop(seen, func() ir.Value {
		neighbours := l.and(seen[0], l.not(at.mask))
		guess := l.or(neighbours, expected)
		seen[0] = l.compareAndSwap(in.Order, at, guess, l.or(neighbours, next))
		return l.and(l.cmp(ir.NE, seen[0], guess), l.cmp(ir.EQ, l.and(seen[0], at.mask), expected))
	})
	return l.extractField(at, t, seen[0]), l.cmp(ir.EQ, l.and(seen[0], at.mask), expected)
}

// The rest calls libatomic: a function for the size if there is one, or else a general one that
// takes the size, and its values by reference.

func (l *Legalizer) sizedAtomic(in ir.Inst, t ir.Type) (suffix string, ok bool) {
	return "_" + strconv.Itoa(t.Bits()/8), ir.IsPowerOfTwo(t.Bits()) && 8<<in.Align >= t.Bits() && t.Bits() <= 2*l.word.Bits()
}

// memoryOrder returns C's number for an ordering.
func (l *Legalizer) memoryOrder(order ir.Ordering) ir.Value {
	return l.f.Const(ir.I32, [...]int64{ir.Acquire: 2, ir.Release: 3, ir.AcqRel: 4, ir.SeqCst: 5}[order])
}

func (l *Legalizer) sizeOf(t ir.Type) ir.Value { return l.f.Const(l.word, ir.StoreSize(t)) }

func (l *Legalizer) spill(value ir.Value) ir.Value {
	slot := l.temporary(l.typeOf(value))
	l.store(slot, value, l.alignOf(l.typeOf(value)))
	return slot
}

func (l *Legalizer) atomicLoad(in ir.Inst, pointer ir.Value) ir.Value {
	if l.isFar(l.typeOf(pointer)) {
		return l.farAtomicLoad(in, pointer)
	}
	if suffix, ok := l.sizedAtomic(in, in.Type); ok {
		return l.libcall(in.Type, "__atomic_load"+suffix, 0, pointer, l.memoryOrder(in.Order))
	}
	slot := l.temporary(in.Type)
	l.libcall(ir.Void, "__atomic_load", 0, l.sizeOf(in.Type), pointer, slot, l.memoryOrder(in.Order))
	return l.load(in.Type, slot, l.alignOf(in.Type))
}

func (l *Legalizer) atomicStore(in ir.Inst, pointer, value ir.Value) {
	if l.isFar(l.typeOf(pointer)) {
		l.farAtomicStore(in, pointer, value)
	} else if suffix, ok := l.sizedAtomic(in, l.typeOf(value)); ok {
		l.libcall(ir.Void, "__atomic_store"+suffix, 0, pointer, value, l.memoryOrder(in.Order))
	} else {
		l.libcall(ir.Void, "__atomic_store", 0, l.sizeOf(l.typeOf(value)), pointer, l.spill(value), l.memoryOrder(in.Order))
	}
}

func (l *Legalizer) updateByLibrary(in ir.Inst, pointer, x ir.Value) ir.Value {
	suffix, ok := l.sizedAtomic(in, in.Type)
	if !ok || in.Sub > ir.RMWXor {
		return l.updateByExchange(in, pointer, x)
	}
	name := [...]string{"exchange", "fetch_add", "fetch_sub", "fetch_and", "fetch_nand", "fetch_or", "fetch_xor"}[in.Sub]
	return l.libcall(in.Type, "__atomic_"+name+suffix, 0, pointer, x, l.memoryOrder(in.Order))
}

func (l *Legalizer) exchangeByLibrary(in ir.Inst, pointer, expected, next ir.Value) (old, exchanged ir.Value) {
	const name = "__atomic_compare_exchange"
	t, slot := l.typeOf(expected), l.spill(expected)
	success := l.memoryOrder(in.Order)
	failure := l.memoryOrder([...]ir.Ordering{ir.Acquire: ir.Acquire, ir.AcqRel: ir.Acquire, ir.SeqCst: ir.SeqCst}[in.Order])
	if suffix, ok := l.sizedAtomic(in, t); ok {
		exchanged = l.libcall(ir.I1, name+suffix, 0, pointer, slot, next, success, failure)
	} else {
		exchanged = l.libcall(ir.I1, name, 0, l.sizeOf(t), pointer, slot, l.spill(next), success, failure)
	}
	return l.load(t, slot, l.alignOf(t)), exchanged
}
