package legal

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// part returns the access to a piece of what another accesses, and its address.
func (l *Legalizer) part(in ir.Inst, pointer ir.Value, offset int64) (ir.Inst, ir.Value) {
	in.Align = uint8(min(int(in.Align), bits.TrailingZeros64(uint64(offset))))
	return in, l.offset(pointer, offset)
}

func (l *Legalizer) loadPart(whole ir.Inst, t ir.Type, pointer ir.Value, offset int64) ir.Value {
	in, at := l.part(whole, pointer, offset)
	in.Op, in.Type = ir.OpLoad, t
	return l.emit(in, at)
}

func (l *Legalizer) storePart(whole ir.Inst, pointer ir.Value, offset int64, value ir.Value) {
	in, at := l.part(whole, pointer, offset)
	in.Op, in.Type = ir.OpStore, ir.Void
	l.emit(in, at, value)
}

// hasMembersInMemory reports whether each member or lane of a t has an address.
func hasMembersInMemory(t ir.Type) bool { return t.IsAggregate() || t.IsVector() && t.Bits()%8 == 0 }

func memberOffset(t ir.Type, i int) int64 {
	if t.IsAggregate() {
		return t.Aggregate().Offset(i)
	}
	return int64(i * t.Bits() / 8)
}

// pieceBytes returns the size of the widest single access to at most size bytes.
func (l *Legalizer) pieceBytes(pointer ir.Value, align uint8, size int64) int64 {
	piece := int64(1) << ir.Log2(int(min(size, int64(l.word.Bits()/8))))
	if l.target.Misaligned && !l.isFar(l.typeOf(pointer)) {
		return piece
	}
	return min(piece, 1<<min(align, 8))
}

// knownAlign improves on the alignment of a pointer into a stack object or a global variable.
// It raises that of a stack object to a word's, which costs at most some padding.
func (l *Legalizer) knownAlign(pointer ir.Value, align uint8) uint8 {
	if base, _ := analysis.Address(l.f, pointer); l.f.Op(base) == ir.OpAlloca {
		l.f.Inst(base).Align = max(l.f.Inst(base).Align, l.alignOf(l.word))
	}
	return max(align, analysis.Alignment(l.f, pointer))
}

func (l *Legalizer) expandLoad(in ir.Inst, pointer ir.Value) ir.Value {
	t, size := in.Type, ir.StoreSize(in.Type)
	if known := l.knownAlign(pointer, in.Align); known > in.Align {
		in.Align = known
		return l.emit(in, pointer)
	}
	switch {
	case hasMembersInMemory(t) && in.Order == ir.NotAtomic:
		return l.build(t, func(i int) ir.Value { return l.loadPart(in, memberType(t, i), pointer, memberOffset(t, i)) })
	case !t.IsInt():
		return l.bitcast(t, l.loadPart(in, ir.Int(t.TotalBits()), pointer, 0))
	case t.Bits()%8 != 0 && !l.isWide(t):
		return l.zext(t, l.loadPart(in, ir.Int(8*int(size)), pointer, 0))
	case in.Order != ir.NotAtomic:
		return l.atomicLoad(in, pointer)
	case l.isWide(t):
		low, high := halfTypes(t)
		return l.join(l.loadPart(in, low, pointer, 0), l.loadPart(in, high, pointer, ir.StoreSize(low)))
	}
	piece := l.pieceBytes(pointer, in.Align, size)
	if piece == size {
		staysWithin := in.Has(ir.Volatile) && l.hasFarAccess(ir.OpLoad, t, pointer)
		if unit := l.farUnit(ir.OpLoad, t, pointer); unit == t || unit.Bits() > t.Bits() && !staysWithin {
			return l.farLoad(in, unit, pointer)
		}
		piece /= 2
	}
	value := l.f.Const(t, 0)
	for at := int64(0); at < size; at += piece {
		piece = min(piece, size-at)
		value = l.or(value, l.shl(l.zext(t, l.loadPart(in, ir.Int(8*int(piece)), pointer, at)), 8*int(at)))
	}
	return value
}

func (l *Legalizer) expandStore(in ir.Inst, pointer, value ir.Value) {
	t := l.typeOf(value)
	size := ir.StoreSize(t)
	switch known := l.knownAlign(pointer, in.Align); {
	case l.f.Op(value) == ir.OpUndef && !in.Has(ir.Volatile) && in.Order == ir.NotAtomic:
	case known > in.Align:
		in.Align = known
		l.emit(in, pointer, value)
	case hasMembersInMemory(t) && in.Order == ir.NotAtomic:
		for i := 0; i < memberCount(t) && l.fewMembers(t); i++ {
			l.storePart(in, pointer, memberOffset(t, i), l.member(value, i))
		}
	case !t.IsInt():
		l.emit(in, pointer, l.bitcast(ir.Int(t.TotalBits()), value))
	case t.Bits()%8 != 0 && !l.isWide(t):
		l.emit(in, pointer, l.zext(ir.Int(8*int(size)), value))
	case in.Order != ir.NotAtomic:
		l.atomicStore(in, pointer, value)
	case l.isWide(t):
		low, high := l.halves(value)
		l.storePart(in, pointer, 0, low)
		l.storePart(in, pointer, ir.StoreSize(l.typeOf(low)), high)
	default:
		l.storePieces(in, pointer, value)
	}
}

func (l *Legalizer) storePieces(in ir.Inst, pointer, value ir.Value) {
	t := l.typeOf(value)
	size := ir.StoreSize(t)
	piece := l.pieceBytes(pointer, in.Align, size)
	if piece == size {
		if unit := l.farUnit(ir.OpStore, t, pointer); unit == t || !l.hasFarAccess(ir.OpStore, t, pointer) {
			l.farStore(in, unit, pointer, value)
			return
		}
		piece /= 2
	}
	for at := int64(0); at < size; at += piece {
		piece = min(piece, size-at)
		l.storePart(in, pointer, at, l.pieceOf(value, ir.Int(8*int(piece)), 8*at))
	}
}

// pieceOf returns the t at a bit position in a value. If that was loaded in pieces, it may be one of them.
func (l *Legalizer) pieceOf(value ir.Value, t ir.Type, position int64) ir.Value {
	f, found := l.f, ir.None
	for rest, room := value, 8; rest != ir.None; room-- {
		term, shift := rest, int64(0)
		if rest = ir.None; f.Op(term) == ir.OpOr {
			rest, term = f.Arg(term, 0), f.Arg(term, 1)
		}
		if f.Op(term) == ir.OpShl && f.Op(f.Arg(term, 1)) == ir.OpConst {
			term, shift = f.Arg(term, 0), f.Inst(f.Arg(term, 1)).Aux
		}
		if f.Op(term) != ir.OpZExt || l.typeOf(f.Arg(term, 0)) != t || shift%int64(t.Bits()) != 0 || room == 0 || shift == position && found != ir.None {
			found = ir.None
			break
		}
		if shift == position {
			found = f.Arg(term, 0)
		}
	}
	if found != ir.None {
		return found
	}
	return l.zext(t, l.lshr(value, int(position)))
}

// field locates a narrow value in the aligned unit of memory that holds it.
type field struct {
	unit    ir.Type
	pointer ir.Value // to the unit
	shift   ir.Value
	mask    ir.Value // of the value's bits, in place
}

func (l *Legalizer) fieldOf(t, unit ir.Type, pointer ir.Value, align uint8) field {
	at := field{unit: unit, pointer: pointer, shift: l.f.Const(unit, 0)}
	if bytes := unit.Bits() / 8; 1<<align < bytes {
		address := l.bitsOf(pointer)
		at.pointer = l.fromBits(l.typeOf(pointer), l.imm(ir.OpAnd, address, -bytes))
		at.shift = l.lowBits(l.shl(l.zext(unit, address), 3), ir.Log2(unit.Bits()))
	}
	at.mask = l.position(at, l.f.Const(t, -1))
	return at
}

// position moves a value to the place of the field, with zeros around it.
func (l *Legalizer) position(at field, value ir.Value) ir.Value {
	return l.binary(ir.OpShl, l.zext(at.unit, value), at.shift)
}

func (l *Legalizer) extractField(at field, t ir.Type, unit ir.Value) ir.Value {
	return l.zext(t, l.binary(ir.OpLShr, unit, at.shift))
}

// mergeField returns a unit with the field taken from another.
func (l *Legalizer) mergeField(at field, unit, from ir.Value) ir.Value {
	if l.f.IsConst(at.mask, -1) {
		return from
	}
	return l.xor(unit, l.and(l.xor(unit, from), at.mask))
}
