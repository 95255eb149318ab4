package legal

import (
	"math/bits"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// fold returns a simpler value for an instruction, or None after putting it in canonical form.
// Expansions are general, and rely on this to drop their work on halves that are zero or constant.
func (l *Legalizer) fold(in *ir.Inst, args []ir.Value) ir.Value {
	f := l.f
	if !in.Op.IsLaneWise() || f.Type(args[0]).IsVector() {
		return ir.None
	}
	if in.Op == ir.OpSelect {
		return l.foldSelect(args[0], args[1], args[2])
	}
	if l.isLiteral(args[0]) {
		if v := l.foldLiterals(in, args); v != ir.None {
			return v
		}
		switch {
		case in.Op.IsCommutative():
			args[0], args[1] = args[1], args[0]
		case in.Op == ir.OpICmp:
			args[0], args[1], in.Sub = args[1], args[0], uint8(in.Pred().Swapped())
		case in.Op.IsShift() && f.IsConst(args[0], 0):
			return args[0]
		}
	}
	switch {
	case in.Op == ir.OpICmp:
		return l.foldCompare(in.Pred(), args[0], args[1])
	case in.Op.IsResize():
		return l.foldResize(in, args[0])
	case len(args) == 2 && f.Op(args[1]) == ir.OpConst:
		return l.foldImmediate(in, args[0], f.Inst(args[1]).Aux)
	}
	return ir.None
}

func (l *Legalizer) isLiteral(v ir.Value) bool {
	return l.f.Op(v) == ir.OpConst || l.f.Op(v) == ir.OpWideConst
}

func (l *Legalizer) foldLiterals(in *ir.Inst, args []ir.Value) ir.Value {
	var values [4]bitvec.Vec
	for i, arg := range args {
		if !l.isLiteral(arg) {
			return ir.None
		}
		values[i], _ = eval.Const(l.f, arg)
	}
	if in.Has(ir.Strict) || in.Op == ir.OpFRound && in.Sub == ir.RoundDynamic {
		return ir.None
	}
	if result, ok := eval.Scalar(in, l.typeOf(args[0]), values[:len(args)]...); ok {
		return eval.Literal(l.f, in.Type, result.Value)
	}
	return ir.None
}

func (l *Legalizer) foldImmediate(in *ir.Inst, x ir.Value, y int64) ir.Value {
	f := l.f
	switch op := in.Op; {
	case y == 0 && (op == ir.OpAdd || op == ir.OpSub || op == ir.OpOr || op == ir.OpXor || op == ir.OpPtrAdd || op.IsShift()),
		y == -1 && op == ir.OpAnd, y == 1 && op == ir.OpMul:
		return x
	case y == 0 && (op == ir.OpAnd || op == ir.OpMul || op.IsHighProduct()), y == -1 && op == ir.OpOr:
		return f.Const(in.Type, y)
	case y == 1 && op == ir.OpMulHiU:
		return f.Const(in.Type, 0)
	case !l.holds(in.Type):
	case op == ir.OpSub:
		return l.imm(ir.OpAdd, x, int(-y))
	case op == ir.OpLShr && y >= int64(l.significantBits(x)):
		return f.Const(in.Type, 0)
	case op == ir.OpAnd && bits.TrailingZeros64(^uint64(y)) >= l.significantBits(x):
		return x
	case op == ir.OpAShr && y > 0 && l.isSignWord(x, ir.None):
		return x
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

func (l *Legalizer) foldCompare(p ir.Pred, x, y ir.Value) ir.Value {
	switch f := l.f; {
	case x == y:
		return f.Bool(p.Holds(0, 0))
	case (p == ir.ULT || p == ir.UGE) && f.IsConst(y, 0), (p == ir.UGT || p == ir.ULE) && f.IsConst(y, -1):
		return f.Bool(p.Holds(0, 0))
	}
	return ir.None
}

func (l *Legalizer) foldSelect(condition, then, otherwise ir.Value) ir.Value {
	f := l.f
	switch {
	case then == otherwise, f.IsConst(condition, -1):
		return then
	case f.IsConst(condition, 0):
		return otherwise
	case f.Type(then) != ir.I1:
	case f.IsConst(otherwise, 0):
		return l.and(condition, l.unary(ir.OpFreeze, then)) // it may be poison where it is not chosen
	case f.IsConst(otherwise, -1):
		return l.or(l.not(condition), l.unary(ir.OpFreeze, then))
	}
	return ir.None
}

// significantBits returns a bound on the bit length of an unsigned integer, from a short look back.
func (l *Legalizer) significantBits(v ir.Value) int { return l.boundBits(v, 3) }

func (l *Legalizer) boundBits(v ir.Value, depth int) int {
	f, in := l.f, l.f.Inst(v)
	width := in.Type.Bits()
	if in.Op == ir.OpConst && (in.Aux >= 0 || width <= 64) {
		return bits.Len64(ir.ZeroExtend(in.Aux, min(width, 64)))
	}
	if depth == 0 {
		return width
	}
	bound := func(i int) int { return l.boundBits(f.Arg(v, i), depth-1) }
	switch in.Op {
	case ir.OpZExt, ir.OpTrunc:
		return min(bound(0), width)
	case ir.OpAnd:
		return min(bound(0), bound(1))
	case ir.OpOr, ir.OpXor:
		return max(bound(0), bound(1))
	case ir.OpJoin:
		if bound(1) == 0 {
			return bound(0)
		}
		return f.Type(f.Arg(v, 0)).Bits() + bound(1)
	case ir.OpLShr:
		if n, ok := f.ConstValue(f.Arg(v, 1)); ok && n >= 0 {
			return max(bound(0)-int(n), 0)
		}
	}
	return width
}

// isSignWord reports whether every bit of v is the sign of another value, or of any if that is None.
func (l *Legalizer) isSignWord(v, of ir.Value) bool {
	f := l.f
	if low, ok := f.ConstValue(of); ok {
		return f.IsConst(v, low>>63)
	}
	if f.Op(v) != ir.OpAShr || !f.IsConst(f.Arg(v, 1), int64(f.Type(v).Bits()-1)) {
		return false
	}
	return of == ir.None || f.Arg(v, 0) == of
}
