package opt

import (
	"slices"

	"rivet/internal/ir"
)

func (s *Simplifier) truth(t ir.Type, holds bool) ir.Value {
	if holds {
		return s.f.Const(t, -1)
	}
	return s.f.Const(t, 0)
}

func (s *Simplifier) compare(v ir.Value, p ir.Pred, x, y ir.Value) ir.Value {
	f := s.f
	if c, ok := f.ConstValue(y); ok {
		return s.compareWithConstant(f.Type(v), p, x, c)
	}
	if op := f.Op(x); (op == ir.OpZExt || op == ir.OpSExt) && f.Op(y) == op && s.private(x) && s.private(y) {
		if a, b := f.Arg(x, 0), f.Arg(y, 0); f.Type(a) == f.Type(b) {
			if op == ir.OpZExt {
				p = p.Unsigned()
			}
			return s.emitCompare(p, a, b)
		}
	}
	return ir.None
}

func (s *Simplifier) compareWithConstant(result ir.Type, p ir.Pred, x ir.Value, c int64) ir.Value {
	f, t := s.f, s.f.Type(x)
	if op := f.Op(x); (op == ir.OpZExt || op == ir.OpSExt) && s.private(x) {
		narrow := f.Arg(x, 0)
		width := min(f.Type(narrow).Bits(), 64)
		if op == ir.OpSExt && c == ir.SignExtend(c, width) {
			return s.emitCompare(p, narrow, f.Const(f.Type(narrow), c))
		}
		if op == ir.OpZExt && c >= 0 && uint64(c) <= ir.LowMask(width) {
			return s.emitCompare(p.Unsigned(), narrow, f.Const(f.Type(narrow), c))
		}
	}
	if t.Bits() > 64 {
		return ir.None
	}
	if p.IsEquality() {
		switch {
		case t.Bits() == 1 && t == result && (p == ir.EQ) == (c != 0):
			return x
		case t.Bits() == 1 && t == result:
			return s.emitImm(ir.OpXor, x, -1)
		case c == 0 && (f.Op(x) == ir.OpSub || f.Op(x) == ir.OpXor) && s.private(x):
			return s.emitCompare(p, f.Arg(x, 0), f.Arg(x, 1))
		}
		return ir.None
	}
	least, greatest := int64(0), int64(-1)
	if p.IsSigned() {
		least = -1 << (t.Bits() - 1)
		greatest = ^least
	}
	switch atLeast := p.Holds(least, c); {
	case atLeast == p.Holds(greatest, c):
		return s.truth(result, atLeast)
	case p == ir.SLE || p == ir.ULE:
		return s.emitCompare(p.Inverse().Swapped(), x, f.Const(t, c+1))
	case p == ir.SGE || p == ir.UGE:
		return s.emitCompare(p.Inverse().Swapped(), x, f.Const(t, c-1))
	case p == ir.ULT && c == 1:
		return s.emitCompare(ir.EQ, x, f.Const(t, 0))
	case p == ir.UGT && c == 0:
		return s.emitCompare(ir.NE, x, f.Const(t, 0))
	}
	return ir.None
}

func (s *Simplifier) choice(t ir.Type, condition, then, otherwise ir.Value) ir.Value {
	f := s.f
	switch {
	case f.Op(then) == ir.OpUndef:
		return otherwise
	case f.Op(otherwise) == ir.OpUndef:
		return then
	case s.negated(condition) != ir.None:
		return s.emit(ir.OpSelect, t, s.negated(condition), otherwise, then)
	case t.Kind() != ir.KindInt || f.Type(condition) != t.WithElem(ir.I1):
		return ir.None
	case t == ir.I1 && (!isDefined(f, then, 3) || !isDefined(f, otherwise, 3)):
		return ir.None // the side that is not chosen may be poison, which "and" and "or" would pass on
	case t.Bits() == 1 && f.IsConst(otherwise, 0):
		return s.emit(ir.OpAnd, t, condition, then)
	case t.Bits() == 1 && f.IsConst(then, -1):
		return s.emit(ir.OpOr, t, condition, otherwise)
	case t.Bits() == 1 && f.IsConst(then, 0):
		return s.emit(ir.OpAnd, t, s.emitImm(ir.OpXor, condition, -1), otherwise)
	case t.Bits() == 1 && f.IsConst(otherwise, -1):
		return s.emit(ir.OpOr, t, s.emitImm(ir.OpXor, condition, -1), then)
	case f.IsConst(then, 1) && f.IsConst(otherwise, 0):
		return s.emit(ir.OpZExt, t, condition)
	case f.IsConst(then, -1) && f.IsConst(otherwise, 0):
		return s.emit(ir.OpSExt, t, condition)
	case f.IsConst(then, 0) && f.IsConst(otherwise, 1):
		return s.emit(ir.OpZExt, t, s.emitImm(ir.OpXor, condition, -1))
	case f.Op(condition) == ir.OpICmp:
		p, x, y := f.Inst(condition).Pred(), f.Arg(condition, 0), f.Arg(condition, 1)
		if result := s.extremum(t, p, x, y, then, otherwise); result != ir.None {
			return result
		}
		return s.extremum(t, p.Inverse(), x, y, otherwise, then)
	}
	return ir.None
}

// isDefined reports whether v is plainly no poison that a later pass could exploit.
func isDefined(f *ir.Func, v ir.Value, depth int) bool {
	switch in := f.Inst(v); in.Op {
	case ir.OpConst, ir.OpGlobal, ir.OpLoad, ir.OpGet, ir.OpFreeze, ir.OpFCmp, ir.OpParam, ir.OpCall:
		return true
	case ir.OpICmp, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpAdd, ir.OpSub, ir.OpZExt, ir.OpSExt, ir.OpTrunc:
		return depth > 0 && in.Flags == 0 && !slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return !isDefined(f, arg, depth-1) })
	}
	return false
}

// extremum recognises a minimum, a maximum or an absolute value in "x p y ? x : otherwise".
func (s *Simplifier) extremum(t ir.Type, p ir.Pred, x, y, then, otherwise ir.Value) ir.Value {
	f := s.f
	if then != x {
		return ir.None
	}
	if s.isNegation(otherwise) && f.Arg(otherwise, 1) == x &&
		((p == ir.SGE || p == ir.SGT) && f.IsConst(y, 0) || p == ir.SGT && f.IsConst(y, -1)) {
		return s.emit(ir.OpAbs, t, x)
	}
	if otherwise != y {
		return ir.None
	}
	switch p {
	case ir.EQ:
		return y
	case ir.NE:
		return x
	case ir.SLT, ir.SLE:
		return s.emit(ir.OpSMin, t, x, y)
	case ir.SGT, ir.SGE:
		return s.emit(ir.OpSMax, t, x, y)
	case ir.ULT, ir.ULE:
		return s.emit(ir.OpUMin, t, x, y)
	}
	return s.emit(ir.OpUMax, t, x, y)
}
