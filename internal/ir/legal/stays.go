package legal

import (
	"rivet/internal/ir"
)

// holds reports whether a register holds values of type t.
func (l *Legalizer) holds(t ir.Type) bool {
	return t == l.pointer || t == ir.I32 || t == ir.Void || l.holdsOther(t)
}

func (l *Legalizer) holdsOther(t ir.Type) bool {
	switch {
	case t.IsInt() || t.IsPtr():
		return t.Bits() <= l.target.RegisterBits
	case t.IsAggregate():
		return t.Aggregate().Shape == ir.ShapeVectorTuple && l.target.HasRegisters(t)
	case t.IsFloat() || t.IsVector():
		return l.target.HasRegisters(t)
	}
	return true
}

func (l *Legalizer) isWide(t ir.Type) bool { return t.IsInt() && t.Bits() > l.target.RegisterBits }

func (l *Legalizer) isFar(t ir.Type) bool { return t.IsPtr() && t.Bits() > l.target.RegisterBits }

func (l *Legalizer) offers(op ir.Op, t ir.Type) bool {
	return l.holds(t) && l.target.Legal(Operation{Op: op, Type: t})
}

func (l *Legalizer) holdsMembers(t ir.Type) bool {
	a := t.Aggregate()
	for i := range int(a.Len) {
		if !l.holds(a.Field(i)) {
			return false
		}
	}
	return true
}

// stays reports whether the back end takes an instruction as it is.
func (l *Legalizer) stays(in *ir.Inst, args []ir.Value) bool {
	f := l.f
	if in.Op == ir.OpExtract {
		return f.Inst(args[0]).Block != ir.NoBlock || l.holds(f.Type(args[0]))
	}
	if !l.holds(in.Type) && (!givesTuple(in.Op) || !in.Type.IsAggregate() || !l.holdsMembers(in.Type)) {
		return false
	}
	for _, arg := range args {
		if !l.holds(f.Type(arg)) {
			return false
		}
	}
	switch {
	case l.plain[in.Op]:
		return true
	case in.Op == ir.OpCall:
		return l.callStays(in, args[0])
	case len(args) == 0:
		return in.Op == ir.OpAlloca || in.Type.IsVector() || l.offers(in.Op, in.Type)
	case in.Type.IsVector() || f.Type(args[len(args)-1]).IsVector() || f.Type(args[0]).IsVector():
		return true
	}
	return l.scalarStays(in, args)
}

func givesTuple(op ir.Op) bool {
	return op == ir.OpInstr || op == ir.OpAsm || op == ir.OpLandingPad || op.ChecksOverflow()
}

func (l *Legalizer) scalarStays(in *ir.Inst, args []ir.Value) bool {
	first, last := l.typeOf(args[0]), l.typeOf(args[len(args)-1])
	asked := Operation{Op: in.Op, Type: in.Type, Flags: in.Flags & (ir.Strict | ir.Total)}
	switch op := in.Op; {
	case op == ir.OpLoad:
		return l.accessStays(in, in.Type)
	case op == ir.OpStore:
		return l.accessStays(in, last)
	case op.IsShift() && !in.Has(ir.Total):
		return true
	case op == ir.OpMul:
		return l.multiply && !l.multipliesByShifts(args[1])
	case op.IsDivision() && !in.Has(ir.Total):
		return l.offers(op, l.word) && !l.avoidsDivision(op, args[1])
	case op == ir.OpPtrToInt || op == ir.OpIntToPtr || op == ir.OpAddrSpaceCast:
		return first.Bits() == in.Type.Bits()
	case op == ir.OpAlloca:
		return first == l.word
	case op == ir.OpFreeze:
		// The back end trusts the flags of a truncation, except through a freeze.
		return in.Type.IsInt() && !l.f.Op(args[0]).IsConstant()
	case op == ir.OpFMulAdd, op == ir.OpVAArg, op.IsBlockAccess():
		return false
	case op == ir.OpFCmp, op == ir.OpFClass, op.ChecksOverflow():
		asked.Type = first
	case op == ir.OpCmpXchg:
		return false // where it is legal, it becomes CompareAndSwap
	case op == ir.OpAtomicRMW:
		if asked.Type = last; !l.isLockFree(in.Align, last) {
			return false
		}
	case op.Class() == ir.ClassConversion && !op.IsResize():
		asked.From = first
	}
	if in.Op == ir.OpAtomicRMW || in.Op == ir.OpFRound {
		asked.Sub = in.Sub
	}
	return l.target.Legal(asked)
}

func (l *Legalizer) accessStays(in *ir.Inst, t ir.Type) bool {
	width := t.Bits()
	if width < 8 || !ir.IsPowerOfTwo(width) {
		return false
	}
	if in.Order != ir.NotAtomic {
		return l.isLockFree(in.Align, t)
	}
	return l.target.Misaligned || 8<<in.Align >= width
}

// isLockFree reports whether instructions, rather than the library, serve an atomic access to a t.
func (l *Legalizer) isLockFree(align uint8, t ir.Type) bool {
	return l.atomics && t.Bits() <= l.target.RegisterBits && 8<<align >= t.Bits()
}

func (l *Legalizer) refusesScalable(t ir.Type, args []ir.Value) bool {
	refuses := func(t ir.Type) bool {
		return (t.IsScalable() || t.IsAggregate() && t.Aggregate().Shape == ir.ShapeVectorTuple) && !l.holds(t)
	}
	for _, arg := range args {
		if refuses(l.typeOf(arg)) {
			return true
		}
	}
	return refuses(t)
}
