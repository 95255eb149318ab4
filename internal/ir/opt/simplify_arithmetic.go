package opt

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// arithmetic has the rules for sums, products, divisions, bitwise operations, minimum and maximum.
func (s *Simplifier) arithmetic(in *ir.Inst, x, y ir.Value) ir.Value {
	f, op, t := s.f, in.Op, in.Type
	if c, ok := f.ConstValue(y); ok {
		if result := s.identity(in, x, y, c); result != ir.None {
			return result
		}
		if inner, _, ok := s.withConstant(x, op); ok && op.IsCommutative() && s.private(x) {
			return s.emit(op, t, inner, s.emit(op, t, f.Arg(x, 1), y))
		}
		return ir.None
	}
	switch {
	case op == ir.OpAdd && s.isNegation(y):
		return s.emit(ir.OpSub, t, x, f.Arg(y, 1))
	case op == ir.OpAdd && s.isNegation(x):
		return s.emit(ir.OpSub, t, y, f.Arg(x, 1))
	case op == ir.OpSub && s.isNegation(y):
		return s.emit(ir.OpAdd, t, x, f.Arg(y, 1))
	case op == ir.OpSub && f.Op(x) == ir.OpAdd && f.Arg(x, 1) == y:
		return f.Arg(x, 0)
	case op == ir.OpSub && f.Op(x) == ir.OpAdd && f.Arg(x, 0) == y:
		return f.Arg(x, 1)
	case op == ir.OpOr:
		if rotated := s.rotation(x, y); rotated != ir.None {
			return rotated
		}
		return s.rotation(y, x)
	}
	return ir.None
}

func (s *Simplifier) isNegation(v ir.Value) bool {
	return s.f.Op(v) == ir.OpSub && s.f.IsConst(s.f.Arg(v, 0), 0)
}

// log2 returns the exponent of a constant of type t that is a power of two when read as unsigned, or -1.
func log2(c int64, t ir.Type) int {
	if t.Bits() > 64 && c < 0 {
		return -1
	}
	return ir.ExactLog2(ir.ZeroExtend(c, min(t.Bits(), 64)))
}

// identity has the rules for x op y, where y is the constant c, beyond those that fold has.
func (s *Simplifier) identity(in *ir.Inst, x, y ir.Value, c int64) ir.Value {
	f, t := s.f, in.Type
	switch power := log2(c, t); in.Op {
	case ir.OpSub:
		sum := s.b.Binary(ir.OpAdd, x, s.emit(ir.OpSub, t, f.Const(t, 0), y))
		if power != t.Bits()-1 {
			f.Inst(sum).Flags = in.Flags & ir.NoSignedWrap
		}
		return s.simplify(sum)
	case ir.OpMul:
		switch {
		case power >= 0:
			shifted := s.b.BinaryImm(ir.OpShl, x, int64(power))
			if power < t.Bits()-1 {
				f.Inst(shifted).Flags = in.Flags & (ir.NoSignedWrap | ir.NoUnsignedWrap)
			}
			return s.simplify(shifted)
		case c == -1:
			return s.emit(ir.OpSub, t, f.Const(t, 0), x)
		}
	case ir.OpUDiv:
		if power >= 0 {
			return s.emitImm(ir.OpLShr, x, int64(power))
		}
	case ir.OpURem:
		if power >= 0 {
			return s.emitImm(ir.OpAnd, x, int64(ir.LowMask(power)))
		}
	case ir.OpSDiv:
		if c > 0 && power >= 0 && in.Has(ir.Exact) {
			return s.emitImm(ir.OpAShr, x, int64(power))
		}
	case ir.OpXor:
		if compare := f.Inst(x); c == -1 && compare.Op == ir.OpICmp && s.private(x) {
			return s.emitCompare(compare.Pred().Inverse(), f.Arg(x, 0), f.Arg(x, 1))
		}
	}
	return ir.None
}

func (s *Simplifier) shift(v ir.Value, in *ir.Inst, x, amount ir.Value) ir.Value {
	f, op, width := s.f, in.Op, int64(in.Type.Bits())
	c, isConst := f.ConstValue(amount)
	switch {
	case !isConst:
		if in.Has(ir.Total) && analysis.KnownOf(f, amount).Unsigned() < bits.Len64(uint64(width)) {
			f.Inst(v).Flags &^= ir.Total
		}
		return ir.None
	case op == ir.OpRotl && c > 0 && c < width:
		return s.emitImm(ir.OpRotr, x, width-c)
	case !op.IsShift():
		return ir.None
	case (c < 0 || c >= width) && op == ir.OpAShr:
		return s.emitImm(op, x, width-1)
	case c < 0 || c >= width:
		return f.Const(in.Type, 0)
	case op == ir.OpAShr && analysis.KnownOf(f, x).IsNonNegative():
		return s.emitImm(ir.OpLShr, x, c)
	}
	f.Inst(v).Flags &^= ir.Total
	if inner, first, ok := s.withConstant(x, op); ok && first > 0 && first < width && s.private(x) {
		return s.emitImm(op, inner, min(first+c, width))
	}
	return ir.None
}

// rotation recognises x << (width - c) | x >> c.
func (s *Simplifier) rotation(left, right ir.Value) ir.Value {
	x, up, isLeft := s.withConstant(left, ir.OpShl)
	y, down, isRight := s.withConstant(right, ir.OpLShr)
	if isLeft && isRight && x == y && up > 0 && down > 0 && up+down == int64(s.f.Type(x).Bits()) {
		return s.emitImm(ir.OpRotr, x, down)
	}
	return ir.None
}

func (s *Simplifier) pointerSum(v, base, offset ir.Value) ir.Value {
	f, t := s.f, s.f.Type(v)
	c, isConst := f.ConstValue(offset)
	if !isConst {
		return ir.None
	}
	if f.Op(base) == ir.OpGlobal {
		if sym, first := f.Inst(base).Symbol(); first+c == int64(int32(first+c)) {
			return f.Address(t, sym, int32(first+c))
		}
	}
	if inner, first, ok := s.withConstant(base, ir.OpPtrAdd); ok && (s.private(base) || f.Op(inner) == ir.OpAlloca) {
		sum := s.b.Op(ir.OpPtrAdd, t, inner, f.Const(f.Type(offset), first+c))
		f.Inst(sum).Flags = f.Inst(v).Flags & f.Inst(base).Flags
		return s.simplify(sum)
	}
	return ir.None
}
