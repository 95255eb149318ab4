package legal

import (
	_ "embed"
	"strings"

	"rivet/internal/ir"
)

// A far pointer is wider than a register. Only described instructions can follow one, at whatever
// widths they have; the back end gets its halves as an OpJoin.

// farUnit returns the width that an access to a t is best built from: the narrowest one described
// that holds it, or else the widest.
func (l *Legalizer) farUnit(op ir.Op, t ir.Type, pointer ir.Value) ir.Type {
	best := ir.Void
	for width := 8; width <= l.word.Bits() && best.Bits() < t.Bits(); width *= 2 {
		if l.target.Legal(Operation{Op: op, Type: ir.Int(width), From: l.typeOf(pointer)}) {
			best = ir.Int(width)
		}
	}
	if best == ir.Void && l.err == nil {
		l.err = l.f.Errorf(l.current, "no enabled instruction can %s in address space %d", op, l.typeOf(pointer).Space()).
			Notef("add _xfar to -march, or give --ext a description of instructions that use far")
		return t
	}
	return best
}

func (l *Legalizer) farAddress(pointer ir.Value) ir.Value {
	low, high := l.halves(l.bitsOf(pointer))
	return l.b.Op(ir.OpJoin, l.typeOf(pointer), low, high)
}

func (l *Legalizer) farLoad(in ir.Inst, unit ir.Type, pointer ir.Value) ir.Value {
	if unit == in.Type {
		return l.b.Emit(in, l.farAddress(pointer))
	}
	if in.Has(ir.Volatile) {
		l.refuseWidening(in.Op, in.Type)
	}
	return l.farLoadAround(in, unit, pointer)
}

// farLoadAround takes a value from the wider unit that holds it.
func (l *Legalizer) farLoadAround(in ir.Inst, unit ir.Type, pointer ir.Value) ir.Value {
	at := l.fieldOf(in.Type, unit, pointer, in.Align)
	return l.extractField(at, in.Type, l.emit(ir.Inst{Op: ir.OpLoad, Type: unit, Flags: in.Flags, Align: l.alignOf(unit)}, at.pointer))
}

// refuseWidening is for a volatile access. The bytes around it may be a device's, which even a load can change.
func (l *Legalizer) refuseWidening(op ir.Op, t ir.Type) {
	if l.err == nil {
		l.err = l.f.Errorf(l.current, "no enabled instruction can do a volatile %s of %s in address space %d without touching the bytes around it", op, t, ir.FarSpace).
			Notef("describe a %s of far.u%d, or access the whole word", op, t.Bits())
	}
}

// hasFarAccess reports whether an access can be made of described ones that are no wider than a t.
func (l *Legalizer) hasFarAccess(op ir.Op, t ir.Type, pointer ir.Value) bool {
	return l.farUnit(op, ir.I8, pointer).Bits() <= t.Bits()
}

// farStore must leave the neighbours of a narrow value alone, even while another hart or a handler writes them.
func (l *Legalizer) farStore(in ir.Inst, unit ir.Type, pointer, value ir.Value) {
	t := l.typeOf(value)
	switch {
	case unit == t:
		l.b.Emit(in, l.farAddress(pointer), value)
	case in.Has(ir.Volatile):
		l.refuseWidening(in.Op, t)
	case l.farAtomic(ir.OpAtomicRMW, ir.RMWXchg, t, ir.Monotonic) != nil:
		l.farUpdate(ir.Inst{Op: ir.OpAtomicRMW, Type: t, Sub: ir.RMWXchg, Align: in.Align, Order: ir.Monotonic}, pointer, value)
	case l.farUnitOf(ir.OpCmpXchg, 0, t) != ir.Void:
		l.mergeBySwap(l.fieldOf(t, l.farUnitOf(ir.OpCmpXchg, 0, t), pointer, in.Align), value)
	default:
		l.mergeUnderLock(in, unit, pointer, value)
	}
}

func (l *Legalizer) mergeBySwap(at field, value ir.Value) {
	placed := l.position(at, value)
	seen := []ir.Value{l.load(at.unit, at.pointer, l.alignOf(at.unit))}
	l.loop(seen, func() ir.Value {
		old := seen[0]
		seen[0] = l.compareAndSwap(ir.Monotonic, at, old, l.mergeField(at, old, placed))
		return l.cmp(ir.NE, seen[0], old)
	})
}

// mergeUnderLock loads, merges and stores a unit. Whoever writes a neighbour in it makes a narrow store too, and so
// takes the same lock. That is not so of ordinary memory, which has narrow stores of its own.
func (l *Legalizer) mergeUnderLock(in ir.Inst, unit ir.Type, pointer, value ir.Value) {
	low, high := l.halves(l.bitsOf(pointer))
	ordinary := func() ir.Value {
		l.emit(in, l.fromBits(l.pointer, low), value)
		return ir.None
	}
	locked := func() ir.Value {
		at := l.fieldOf(l.typeOf(value), unit, pointer, in.Align)
		placed := l.position(at, value)
		token := l.libcall(l.word, farPrefix+"lock", 0)
		l.store(at.pointer, l.mergeField(at, l.load(unit, at.pointer, l.alignOf(unit)), placed), l.alignOf(unit))
		l.libcall(ir.Void, farPrefix+"unlock", 0, token)
		return ir.None
	}
	switch upper, known := l.f.ConstValue(high); {
	case !known:
		l.branch(l.cmpImm(ir.EQ, high, 0), ordinary, locked)
	case upper == 0:
		ordinary()
	default:
		locked()
	}
}

// farBlock copies or fills in loops: by words if both addresses are aligned, and the rest by bytes.
func (l *Legalizer) farBlock(in ir.Inst, to, from, size ir.Value) {
	if l.typeOf(size).Bits() < l.word.Bits() {
		size = l.zext(l.word, size)
	}
	below := l.word.Bits()/8 - 1
	// A loop over bytes that never runs would still need the means for narrow accesses.
	element := ir.I8
	if bytes, fixed := l.f.ConstValue(size); fixed && bytes&int64(below) == 0 && in.Align >= l.alignOf(l.word) {
		element = l.word
	}
	forward := func() ir.Value {
		words := size
		if in.Align < l.alignOf(l.word) {
			both := l.zext(l.word, l.bitsOf(to))
			if in.Op != ir.OpMemSet {
				both = l.or(both, l.zext(l.word, l.bitsOf(from)))
			}
			words = l.and(size, l.sext(l.typeOf(size), l.cmpImm(ir.EQ, l.imm(ir.OpAnd, both, below), 0)))
		}
		words = l.imm(ir.OpAnd, words, ^below)
		l.moveElements(in, l.word, to, from, l.like(size, 0), words, 1)
		if element == ir.I8 {
			l.moveElements(in, ir.I8, to, from, words, size, 1)
		}
		return ir.None
	}
	if in.Op != ir.OpMemMove {
		forward()
		return
	}
	l.branch(l.cmp(ir.ULE, l.zext(ir.I64, l.bitsOf(to)), l.zext(ir.I64, l.bitsOf(from))), forward, func() ir.Value {
		step := element.Bits() / 8
		l.moveElements(in, element, to, from, l.imm(ir.OpAdd, size, -step), l.like(size, -step), -1)
		return ir.None
	})
}

// moveElements copies or fills the elements of type t from one offset up or down to, but without, another.
func (l *Legalizer) moveElements(in ir.Inst, t ir.Type, to, from, first, end ir.Value, direction int) {
	in.Align = l.alignOf(t)
	l.branch(l.cmp(ir.NE, first, end), func() ir.Value {
		at := []ir.Value{first}
		l.loop(at, func() ir.Value {
			l.storePart(in, l.advance(to, at[0]), 0, l.blockElement(in, t, from, at[0]))
			at[0] = l.imm(ir.OpAdd, at[0], direction*t.Bits()/8)
			return l.cmp(ir.NE, at[0], end)
		})
		return ir.None
	}, func() ir.Value { return ir.None })
}

// FarHeader is the text of <rivet_far.h>, which gives C the far space.
//
//go:embed rivet_far.h
var FarHeader string

// farIntrinsic knows the functions behind <rivet_far.h>, which take far addresses as 64-bit integers.
func farIntrinsic(name string) intrinsic {
	switch kind, rest, _ := strings.Cut(name, "_"); kind {
	case "atomic":
		return farAtomicIntrinsic(rest)
	case "load", "vload":
		return intrinsic{kind, farAccess, "i"}
	case "store", "vstore":
		return intrinsic{kind, farAccess, "is"}
	case "move", "fill":
		return intrinsic{kind, farAccess, "iii"}
	}
	return intrinsic{}
}

func (l *Legalizer) expandFarIntrinsic(name string, t ir.Type, args []ir.Value) ir.Value {
	far := func(address ir.Value) ir.Value { return l.fromBits(ir.Ptr(ir.FarSpace, 64), l.zext(ir.I64, address)) }
	if operation, ok := strings.CutPrefix(name, "atomic_"); ok {
		return l.expandFarAtomicIntrinsic(operation, t, far(args[0]), args[1:])
	}
	var access ir.Inst
	if name == "vload" || name == "vstore" {
		access.Flags = ir.Volatile
	}
	switch name {
	case "load", "vload":
		if t.IsInt() || t.IsFloat() {
			access.Align = l.alignOf(t)
			return l.loadPart(access, t, far(args[0]), 0)
		}
	case "store", "vstore":
		access.Align = l.alignOf(l.typeOf(args[1]))
		l.storePart(access, far(args[0]), 0, args[1])
	case "move":
		l.blockOperation(ir.Inst{Op: ir.OpMemMove}, far(args[0]), far(args[1]), args[2])
	default:
		l.blockOperation(ir.Inst{Op: ir.OpMemSet}, far(args[0]), l.zext(ir.I8, args[1]), args[2])
	}
	return ir.None
}
