package ir

import (
	"fmt"
	"strings"
)

// The back end treats a pointer as an integer of its width, so the rules here do not tell the two apart.
func alike(a, b Type) bool {
	return a == b || integral(a) && integral(b) && a.AsInt() == b.AsInt()
}

func integral(t Type) bool  { return t.Kind() == KindInt || t.Kind() == KindPtr }
func floating(t Type) bool  { return t.Kind() == KindFloat || t.Kind() == KindBFloat }
func scalarInt(t Type) bool { return t.IsInt() || t.IsPtr() }

func sameShape(a, b Type) bool { return a.Lanes() == b.Lanes() && a.IsScalable() == b.IsScalable() }

// checkTypes says what is wrong with the types of an instruction that is neither a phi nor a terminator, or "".
func checkTypes(f *Func, in *Inst, args []Value) string {
	if in.Has(Strict) && in.Op.Rounds() && len(args) > 0 {
		args = args[:len(args)-1]
	}
	var first [4]Type
	for i, arg := range args {
		if f.Type(arg) == Void {
			return "an operand of this instruction has no value"
		}
		if i < len(first) {
			first[i] = f.Type(arg)
		}
	}
	var ok bool
	switch in.Op.Class() {
	case ClassInteger, ClassFloat:
		ok = arithmeticFits(in, len(args), &first)
	case ClassConversion:
		ok = conversionFits(in, len(args), first[0], first[1])
	case ClassChoice, ClassAddress, ClassStructure:
		ok = structuralFits(f, in, args, &first)
	default:
		ok = effectFits(f, in, args, &first)
	}
	if ok {
		return ""
	}
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = f.Type(arg).String()
	}
	return fmt.Sprintf("%s cannot take (%s) and give %s", in.Op, strings.Join(names, ", "), in.Type)
}

func arithmeticFits(in *Inst, n int, types *[4]Type) bool {
	op, t, x := in.Op, in.Type, types[0]
	if n != op.Arity() || n > 1 && !alike(x, types[1]) || n > 2 && !alike(x, types[2]) {
		return false
	}
	switch {
	case op == OpFClass:
		return floating(x) && t.Kind() == KindInt && sameShape(t, x)
	case op.Class() == ClassFloat:
		return floating(x) && t == x
	case !integral(x):
		return false
	case op == OpSCmp || op == OpUCmp:
		return t.Kind() == KindInt && t.Bits() > 1 && sameShape(t, x)
	case op.ChecksOverflow():
		return isPair(t, x, x.WithElem(I1))
	case op == OpBswap:
		return t == x && t.Bits()%8 == 0
	}
	return alike(t, x)
}

func isPair(t, first, second Type) bool {
	return t.IsAggregate() && t.Aggregate().Len == 2 && alike(t.Aggregate().Field(0), first) && t.Aggregate().Field(1) == second
}

func conversionFits(in *Inst, n int, from, second Type) bool {
	to := in.Type
	switch in.Op {
	case OpJoin:
		return n == 2 && alike(from, second) && to.TotalBits() == 2*from.TotalBits()
	case OpHalf:
		return n == 1 && from.TotalBits() == 2*to.TotalBits()
	case OpFreeze:
		return n == 1 && alike(from, to)
	case OpBitcast:
		return n == 1 && to.TotalBits() > 0 && to.TotalBits() == from.TotalBits() && to.IsScalable() == from.IsScalable()
	}
	if n != 1 || !sameShape(from, to) {
		return false
	}
	switch in.Op {
	case OpTrunc:
		return integral(from) && integral(to) && to.Bits() < from.Bits()
	case OpZExt, OpSExt:
		return integral(from) && integral(to) && to.Bits() > from.Bits()
	case OpFPTrunc:
		return floating(from) && floating(to) && to.Bits() < from.Bits()
	case OpFPExt:
		return floating(from) && floating(to) && to.Bits() > from.Bits()
	case OpSIToFP, OpUIToFP:
		return integral(from) && floating(to)
	case OpPtrToInt, OpIntToPtr, OpAddrSpaceCast:
		return integral(from) && integral(to)
	}
	return floating(from) && integral(to)
}

func structuralFits(f *Func, in *Inst, args []Value, types *[4]Type) bool {
	t, x, y, n := in.Type, types[0], types[1], len(args)
	switch in.Op {
	case OpICmp:
		return n == 2 && integral(x) && alike(x, y) && t.Kind() == KindInt && sameShape(t, x) && !in.Pred().IsFloat()
	case OpFCmp:
		return n == 2 && floating(x) && x == y && t.Kind() == KindInt && sameShape(t, x) && in.Pred().IsFloat()
	case OpSelect:
		return n == 3 && (x == I1 || x.Elem() == I1 && sameShape(x, t)) && alike(y, t) && alike(types[2], t)
	case OpSelectCmp:
		return n == 4 && alike(x, y) && alike(types[2], t) && alike(types[3], t)
	case OpPtrAdd:
		return n == 2 && integral(t) && alike(x, t) && alike(y, t)
	case OpExtract:
		return n == 1 && hasMember(x, in.Aux, t)
	case OpInsert:
		return n == 2 && x == t && hasMember(t, in.Aux, y)
	case OpBuild:
		for i, member := range args {
			if t.IsVector() && !alike(f.Type(member), t.Elem()) || !t.IsVector() && !hasMember(t, int64(i), f.Type(member)) {
				return false
			}
		}
		return t.IsAggregate() && int64(n) == t.Aggregate().Len || t.IsVector() && !t.IsScalable() && n == t.Lanes()
	case OpExtractLane:
		return n == 2 && x.IsVector() && alike(x.Elem(), t) && y.IsInt()
	case OpInsertLane:
		return n == 3 && t.IsVector() && alike(x, t) && alike(y, t.Elem()) && types[2].IsInt()
	case OpShuffle:
		return n == 2 && x.IsVector() && alike(x, y) && in.Aux < int64(len(f.Masks)) && alike(t, x.WithLanes(f.Masks[in.Aux].Lanes(x.Lanes())))
	case OpSplat:
		return n == 1 && t.IsVector() && alike(x, t.Elem())
	case OpStepVector:
		return n == 0 && t.IsVector() && t.Kind() == KindInt
	case OpVScale:
		return n == 0 && t.IsInt()
	}
	combine := Op(in.Sub)
	if combine == OpFAdd || combine == OpFMul {
		return n == 2 && x == t && t.IsFloat() && y.IsVector() && y.Elem() == t
	}
	return n == 1 && x.IsVector() && x.Elem() == t && t.IsFloat() == (combine.Class() == ClassFloat)
}

func hasMember(t Type, i int64, member Type) bool {
	return t.IsAggregate() && i >= 0 && i < t.Aggregate().Len && alike(t.Aggregate().Field(int(i)), member)
}

func effectFits(f *Func, in *Inst, args []Value, types *[4]Type) bool {
	t, x, y, n := in.Type, types[0], types[1], len(args)
	switch in.Op {
	case OpAlloca:
		return scalarInt(t) && in.Aux >= 0 && (n == 0 || n == 1 && x.IsInt())
	case OpLoad, OpLoadReserved, OpVAArg:
		return n == 1 && scalarInt(x) && t != Void && (in.Order == NotAtomic || canBeAtomic(t))
	case OpStore, OpStoreCond:
		return n == 2 && scalarInt(x) && (in.Order == NotAtomic || canBeAtomic(y))
	case OpAtomicRMW:
		wantsFloat := in.Sub >= RMWFAdd && in.Sub <= RMWFMin
		return n == 2 && scalarInt(x) && alike(y, t) && canBeAtomic(t) && (in.Sub == RMWXchg || wantsFloat == floating(t))
	case OpCmpXchg:
		return n == 3 && scalarInt(x) && scalarInt(y) && canBeAtomic(y) && alike(y, types[2]) && isPair(t, y, I1)
	case OpMemCopy, OpMemMove, OpMemSet:
		return n == 3 && scalarInt(x) && scalarInt(y) && types[2].IsInt()
	case OpLifetimeStart, OpLifetimeEnd, OpStackRestore, OpVAStart:
		return n == 1 && scalarInt(x) && t == Void
	case OpStackSave:
		return n == 0 && scalarInt(t)
	case OpCall:
		return n > 0 && scalarInt(x) && in.Aux < int64(len(f.Calls)) && len(f.Calls[in.Aux].Params) == n-1
	case OpAsm:
		return in.Aux < int64(len(f.Calls)) && f.Calls[in.Aux].Asm != nil && len(f.Calls[in.Aux].Params) == n
	case OpLandingPad:
		return in.Aux < int64(len(f.Pads)) && t.IsAggregate() && t.Aggregate().Len == 2
	}
	return true
}

func canBeAtomic(t Type) bool {
	bits := t.TotalBits()
	return bits >= 8 && bits&(bits-1) == 0 && !t.IsScalable()
}
