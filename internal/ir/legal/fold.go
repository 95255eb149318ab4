package legal

import (
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/fold"
)

// fold returns a simpler value for an instruction, or None after putting it in canonical form.
// Expansions are general, and rely on this to drop their work on halves that are zero or constant.
func (l *Legalizer) fold(in *ir.Inst, args []ir.Value) ir.Value {
	f := l.f
	if !in.Op.IsLaneWise() || f.Type(args[0]).IsVector() {
		return ir.None
	}
	if v := fold.Inst(f, in, args); v != ir.None {
		return v
	}
	// What is left are rewrites into other instructions, which must go through emit.
	switch {
	case in.Op == ir.OpSelect && in.Type == ir.I1:
		return l.foldLogic(args[0], args[1], args[2])
	case in.Op.IsResize():
		return l.foldResize(in, args[0])
	case len(args) == 2 && f.Op(args[1]) == ir.OpConst && l.holds(in.Type):
		return l.foldImmediate(in.Op, args[0], f.Inst(args[1]).Aux)
	}
	return ir.None
}

func (l *Legalizer) foldImmediate(op ir.Op, x ir.Value, y int64) ir.Value {
	switch f := l.f; {
	case op == ir.OpSub:
		return l.imm(ir.OpAdd, x, int(-y))
	case op == ir.OpPtrAdd && f.Op(x) == ir.OpPtrAdd && f.Op(f.Arg(x, 1)) == ir.OpConst:
		return l.offset(f.Arg(x, 0), f.Inst(f.Arg(x, 1)).Aux+y)
	}
	return ir.None
}

func (l *Legalizer) foldResize(in *ir.Inst, x ir.Value) ir.Value {
	inner := l.f.Op(x)
	switch {
	case inner == ir.OpZExt, inner == ir.OpSExt && in.Op != ir.OpZExt:
		return l.resize(inner, in.Type, l.f.Arg(x, 0))
	case inner == ir.OpTrunc && in.Op == ir.OpTrunc:
		return l.zext(in.Type, l.f.Arg(x, 0))
	}
	return ir.None
}

// foldLogic turns a choice between a condition and a constant into arithmetic.
func (l *Legalizer) foldLogic(condition, then, otherwise ir.Value) ir.Value {
	switch f := l.f; {
	case f.IsConst(otherwise, 0):
		return l.and(condition, l.unary(ir.OpFreeze, then)) // it may be poison where it is not chosen
	case f.IsConst(otherwise, -1):
		return l.or(l.not(condition), l.unary(ir.OpFreeze, then))
	}
	return ir.None
}

// significantBits returns a bound on the bit length of an unsigned integer, from a short look back.
func (l *Legalizer) significantBits(v ir.Value) int { return analysis.KnownOf(l.f, v).Unsigned() }

// isSignWord reports whether every bit of v is the sign of another value.
func (l *Legalizer) isSignWord(v, of ir.Value) bool {
	f := l.f
	if low, ok := f.ConstValue(of); ok {
		return f.IsConst(v, low>>63)
	}
	if f.Op(v) != ir.OpAShr || !f.IsConst(f.Arg(v, 1), int64(f.Type(v).Bits()-1)) {
		return false
	}
	return f.Arg(v, 0) == of
}
