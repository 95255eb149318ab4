package opt

import (
	"slices"

	"rivet/internal/ir"
)

func isExtension(op ir.Op) bool { return op == ir.OpZExt || op == ir.OpSExt }

// resize converts x to t with an extension or a truncation.
func (s *Simplifier) resize(extend ir.Op, t ir.Type, x ir.Value) ir.Value {
	switch from := s.f.Type(x); {
	case from == t:
		return x
	case from.Bits() == t.Bits():
		return ir.None // an integer and a pointer
	case from.Bits() > t.Bits():
		return s.emit(ir.OpTrunc, t, x)
	}
	return s.emit(extend, t, x)
}

func (s *Simplifier) extension(op ir.Op, t ir.Type, x ir.Value) ir.Value {
	f := s.f
	switch inner := f.Op(x); {
	case inner == op || inner == ir.OpZExt:
		return s.emit(inner, t, f.Arg(x, 0))
	case inner == ir.OpAbs && op == ir.OpZExt && t.IsInt() && t.Bits() <= 32 && s.private(x):
		return s.emit(inner, t, s.emit(ir.OpSExt, t, f.Arg(x, 0))) // one extension, which a load may do, in place of two
	case inner == ir.OpTrunc && op == ir.OpZExt && f.Type(f.Arg(x, 0)) == t && f.Type(x).Bits() < 64 && s.private(x):
		return s.emitImm(ir.OpAnd, f.Arg(x, 0), int64(ir.LowMask(f.Type(x).Bits())))
	}
	return ir.None
}

func (s *Simplifier) truncation(t ir.Type, x ir.Value) ir.Value {
	f, op := s.f, s.f.Op(x)
	switch {
	case op == ir.OpTrunc || isExtension(op):
		return s.resize(op, t, f.Arg(x, 0))
	case !s.private(x):
		return ir.None
	case op.IsRightShift():
		return s.truncatedShift(t, x)
	case !s.narrows(t, x, 0):
		return ir.None
	case op == ir.OpSelect:
		return s.emit(op, t, f.Arg(x, 0), s.emit(ir.OpTrunc, t, f.Arg(x, 1)), s.emit(ir.OpTrunc, t, f.Arg(x, 2)))
	}
	return s.emit(op, t, s.emit(ir.OpTrunc, t, f.Arg(x, 0)), s.emit(ir.OpTrunc, t, f.Arg(x, 1)))
}

// narrows reports whether the low bits of v can be computed at type t with no more instructions.
func (s *Simplifier) narrows(t ir.Type, v ir.Value, depth int) bool {
	f := s.f
	free := func(arg ir.Value) bool {
		return f.Op(arg).IsLiteral() || isExtension(f.Op(arg)) && (f.Type(f.Arg(arg, 0)) == t || s.private(arg)) ||
			depth < 4 && s.private(arg) && s.narrows(t, arg, depth+1)
	}
	switch args := f.Args(v); f.Op(v) {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor:
		return free(args[0]) && free(args[1])
	case ir.OpSelect:
		return free(args[1]) && free(args[2])
	case ir.OpShl:
		c, ok := f.ConstValue(args[1])
		return ok && c >= 0 && c < int64(t.Bits()) && free(args[0])
	}
	return false
}

func (s *Simplifier) truncatedShift(t ir.Type, shift ir.Value) ir.Value {
	f, width := s.f, int64(t.Bits())
	x, c, ok := s.withConstant(shift, f.Op(shift))
	if !ok || c <= 0 || c > width || c+width > int64(f.Type(x).Bits()) {
		return ir.None
	}
	if op := f.Op(x); isExtension(op) && f.Type(f.Arg(x, 0)) == t && c < width {
		if op == ir.OpZExt {
			return s.emitImm(ir.OpLShr, f.Arg(x, 0), c)
		}
		return s.emitImm(ir.OpAShr, f.Arg(x, 0), c)
	}
	if f.Op(x) != ir.OpMul || c != width || !s.private(x) {
		return ir.None
	}
	a, b := f.Arg(x, 0), f.Arg(x, 1)
	if !isExtension(f.Op(a)) || !isExtension(f.Op(b)) || f.Type(f.Arg(a, 0)) != t || f.Type(f.Arg(b, 0)) != t {
		return ir.None
	}
	op := ir.OpMulHiSU
	switch {
	case f.Op(a) == ir.OpSExt && f.Op(b) == ir.OpSExt:
		op = ir.OpMulHiS
	case f.Op(a) == ir.OpZExt && f.Op(b) == ir.OpZExt:
		op = ir.OpMulHiU
	case f.Op(a) == ir.OpZExt:
		a, b = b, a
	}
	return s.emit(op, t, f.Arg(a, 0), f.Arg(b, 0))
}

// reinterpretation has the rules for the conversions that compute nothing.
func (s *Simplifier) reinterpretation(in *ir.Inst, args []ir.Value) ir.Value {
	f, t, x := s.f, in.Type, args[0]
	switch op, inner := in.Op, f.Op(x); {
	case op == ir.OpBitcast && inner == op:
		return s.emit(op, t, f.Arg(x, 0))
	case op == ir.OpFreeze && inner == ir.OpUndef:
		return f.Const(t, 0)
	case op == ir.OpFreeze && (inner == ir.OpFreeze || inner == ir.OpLoad || inner == ir.OpParam || inner.IsConstant()):
		return x
	case op == ir.OpHalf && inner == ir.OpJoin && f.Type(f.Arg(x, 0)) == t:
		return f.Arg(x, int(in.Aux))
	case op == ir.OpJoin && inner == ir.OpHalf && f.Op(args[1]) == ir.OpHalf:
		if whole := f.Arg(x, 0); whole == f.Arg(args[1], 0) && f.Type(whole) == t && f.Inst(x).Aux == 0 && f.Inst(args[1]).Aux == 1 {
			return whole
		}
	}
	return ir.None
}

// maxInsertChain bounds the search for a member through the insertions that built an aggregate or a vector.
const maxInsertChain = 64

// member has the rules for aggregates and vectors.
func (s *Simplifier) member(in *ir.Inst, args []ir.Value) ir.Value {
	f := s.f
	switch in.Op {
	case ir.OpExtract:
		return s.memberOf(in.Type, args[0], in.Aux)
	case ir.OpExtractLane:
		if f.Op(args[0]) == ir.OpSplat {
			return f.Arg(args[0], 0)
		}
		if lane, ok := f.ConstValue(args[1]); ok && lane >= 0 && lane < int64(f.Type(args[0]).Lanes()) {
			return s.memberOf(in.Type, args[0], lane)
		}
	case ir.OpSplat:
		if c, ok := f.ConstValue(args[0]); ok {
			return f.Const(in.Type, c)
		}
	case ir.OpShuffle:
		mask := f.Masks[in.Aux]
		if mask.Name == ir.MaskSplat || mask.Name == ir.MaskList && slices.Max(mask.List) == 0 {
			if lane := s.memberOf(in.Type.Elem(), args[0], 0); lane != ir.None {
				return s.emit(ir.OpSplat, in.Type, lane)
			}
		}
	}
	return ir.None
}

// memberOf returns member or lane i of a value, which has type t, if it is at hand.
func (s *Simplifier) memberOf(t ir.Type, whole ir.Value, i int64) ir.Value {
	f := s.f
	for range maxInsertChain {
		in := f.Inst(whole)
		place, known := in.Aux, in.Op == ir.OpInsert
		switch in.Op {
		case ir.OpBuild:
			return f.Arg(whole, int(i))
		case ir.OpConst:
			return f.Const(t, in.Aux)
		case ir.OpUndef:
			return f.Undef(t)
		case ir.OpInsertLane:
			place, known = f.ConstValue(f.Arg(whole, 2))
		}
		if !known || place < 0 {
			break
		}
		if place == i {
			return f.Arg(whole, 1)
		}
		whole = f.Arg(whole, 0)
	}
	return ir.None
}
