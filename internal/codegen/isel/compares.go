package isel

import "rivet/internal/ir"

// promoteCompare notes in Aux how many bits count. Which extension they get is settled when it is
// known which the operands have already; see settleCompare.
func (s *Selector) promoteCompare(v ir.Value) {
	in := s.f.Inst(v)
	if width := s.widthOf(s.f.Arg(v, 0)); width < s.xlen {
		in.Aux = int64(width)
	}
	s.extendArgs(v, anyBits)
}

// promoteFloatCompare builds any predicate from equal, less, and less or equal.
func (s *Selector) promoteFloatCompare(v ir.Value) {
	f := s.f
	pred, flags := f.Inst(v).Pred(), f.Inst(v).Flags
	if pred == ir.FOEQ || pred == ir.FOLT || pred == ir.FOLE {
		return
	}
	b, x, y := f.Before(v), f.Arg(v, 0), f.Arg(v, 1)
	compare := func(pred ir.Pred, x, y ir.Value) ir.Value {
		return b.Emit(ir.Inst{Op: ir.OpFCmp, Type: s.x, Flags: flags, Sub: uint8(pred)}, x, y)
	}
	inverted := pred >= ir.FUNO
	if inverted {
		pred = pred.Inverse()
	}
	var result ir.Value
	switch pred {
	case ir.FFalse:
		result = s.constant(0)
	case ir.FOGT, ir.FOGE:
		result = compare(pred.Swapped(), y, x)
	case ir.FONE:
		if f.Op(x) == ir.OpFAbs && isInfinity(f.Inst(y)) {
			result = compare(ir.FOLT, x, y)
			break
		}
		result = b.Binary(ir.OpOr, compare(ir.FOLT, x, y), compare(ir.FOLT, y, x))
	case ir.FORD:
		if result = compare(ir.FOEQ, x, x); x != y && !f.IsConst(y, 0) {
			result = b.Binary(ir.OpAnd, result, compare(ir.FOEQ, y, y))
		}
	default:
		result = compare(pred, x, y)
	}
	if inverted {
		f.Rewrite(v, ir.OpXor, result, s.constant(1))
	} else {
		f.Rewrite(v, ir.OpFreeze, result)
		s.casts = append(s.casts, v)
	}
}

// isInfinity reports whether in is the positive infinity of single or double precision.
func isInfinity(in *ir.Inst) bool {
	return in.Op == ir.OpConst && (in.Type == ir.F32 && in.Aux == 0xff<<23 || in.Type == ir.F64 && in.Aux == 0x7ff<<52)
}

// comparison is a predicate with its operands in register form, of which width bits count (0 for all).
type comparison struct {
	pred        ir.Pred
	left, right ir.Value
	width       int64
}

// comparisonOf returns what an i1, which is already promoted, tests.
func (s *Selector) comparisonOf(user, condition ir.Value) comparison {
	f := s.f
	switch in := f.Inst(condition); {
	case in.Op == ir.OpICmp:
		return comparison{in.Pred(), f.Arg(condition, 0), f.Arg(condition, 1), in.Aux}
	case in.Op == ir.OpXor && f.IsConst(f.Arg(condition, 1), 1) && f.Op(f.Arg(condition, 0)) != ir.OpXor:
		c := s.comparisonOf(user, f.Arg(condition, 0))
		c.pred = c.pred.Inverse()
		return c
	}
	return comparison{ir.NE, s.extended(user, condition, zeroBits), s.constant(0), 0}
}

// A branch's Aux holds its successors, so its comparison's width waits in Align.
func (s *Selector) promoteBranch(v ir.Value) {
	c := s.comparisonOf(v, s.f.Arg(v, 0))
	s.f.SetArgs(v, c.left, c.right)
	in := s.f.Inst(v)
	switch in.Sub {
	case ir.Likely:
		in.Flags |= ir.FirstLikely
	case ir.Unlikely:
		in.Flags |= ir.SecondLikely
	}
	in.Op, in.Sub, in.Align = ir.OpBrCmp, uint8(c.pred), uint8(c.width)
}

func (s *Selector) promoteSelect(v ir.Value) {
	f := s.f
	condition := f.Arg(v, 0)
	then, otherwise := s.extended(v, f.Arg(v, 1), cheapBits), s.extended(v, f.Arg(v, 2), cheapBits)
	if s.widthOf(v) == 1 && (f.Op(then) == ir.OpConst || f.Op(otherwise) == ir.OpConst) {
		s.promoteLogicalSelect(v, s.extended(v, condition, cheapBits), then, otherwise)
		return
	}
	c := s.comparisonOf(v, condition)
	f.Rewrite(v, ir.OpSelectCmp, c.left, c.right, then, otherwise)
	f.Inst(v).Sub, f.Inst(v).Aux = uint8(c.pred), c.width
}

// promoteLogicalSelect turns && and || into bit operations. The side that was not evaluated may be
// poison, which now reaches the result, so it is frozen.
func (s *Selector) promoteLogicalSelect(v, condition, then, otherwise ir.Value) {
	f := s.f
	b := f.Before(v)
	fixed, other, whenTrue := then, otherwise, true
	if f.Op(then) != ir.OpConst {
		fixed, other, whenTrue = otherwise, then, false
	}
	op := ir.OpOr
	if f.IsConst(fixed, 0) {
		op = ir.OpAnd
	}
	if whenTrue != (op == ir.OpOr) {
		condition = b.BinaryImm(ir.OpXor, condition, 1)
	}
	f.Rewrite(v, op, condition, b.Unary(ir.OpFreeze, other))
}

// settleCompare gives the operands of a narrow comparison the cheaper of the extensions that suit
// its predicate, and puts it in canonical form.
func (s *Selector) settleCompare(v ir.Value) {
	f := s.f
	in := f.Inst(v)
	width := int(in.Align)
	if in.Align = 0; in.Op != ir.OpBrCmp {
		width, in.Aux = int(in.Aux), 0
	}
	c := comparison{pred: in.Pred(), left: f.Arg(v, 0), right: f.Arg(v, 1)}
	if f.Op(c.left) == ir.OpConst {
		c.pred, c.left, c.right = c.pred.Swapped(), c.right, c.left
	}
	if width != 0 {
		signed := c.pred.IsSigned() ||
			s.extensionCost(c.left, width, true)+s.extensionCost(c.right, width, true) <=
				s.extensionCost(c.left, width, false)+s.extensionCost(c.right, width, false)
		c.left, c.right = s.ensureExtended(v, c.left, width, signed), s.ensureExtended(v, c.right, width, signed)
	}
	c = s.towardsZero(c)
	boolean := c.pred.IsEquality() && s.boundsOf(c.left).unsigned <= 1 && (f.IsConst(c.right, 0) || f.IsConst(c.right, 1))
	if boolean && f.IsConst(c.right, 1) {
		c.pred, c.right = c.pred.Inverse(), s.constant(0)
	}
	args, in := f.Args(v), f.Inst(v)
	args[0], args[1], in.Sub = c.left, c.right, uint8(c.pred)
	switch {
	case !boolean:
	case in.Op != ir.OpICmp:
		in.Flags |= ir.OnBoolean
	case c.pred == ir.NE:
		f.Replace(v, c.left)
	default:
		f.Rewrite(v, ir.OpXor, c.left, s.constant(1))
	}
}

// extensionCost estimates the half instructions needed to have v extended from a width.
func (s *Selector) extensionCost(v ir.Value, width int, signed bool) int {
	if value, ok := s.f.ConstValue(v); ok {
		if fitsShort(extendConstant(value, width, signed)) {
			return 0
		}
		return 1
	}
	switch {
	case s.boundsOf(v).within(width, signed):
		return 0
	case signed && width == wordBits, !signed && width < 12:
		return 2
	}
	return 4
}

func extendConstant(value int64, width int, signed bool) int64 {
	if signed {
		return ir.SignExtend(value, width)
	}
	return int64(ir.ZeroExtend(value, width))
}

func (s *Selector) ensureExtended(user, v ir.Value, width int, signed bool) ir.Value {
	if value, ok := s.f.ConstValue(v); ok {
		return s.constant(extendConstant(value, width, signed))
	}
	if s.boundsOf(v).within(width, signed) {
		return v
	}
	extension := s.extend(user, v, width, signed)
	s.simplifyValue(extension)
	return s.f.Resolve(extension)
}

// towardsZero rewrites a comparison with 1 or -1 into one with zero, which needs no register.
func (s *Selector) towardsZero(c comparison) comparison {
	value, ok := s.f.ConstValue(c.right)
	if !ok {
		return c
	}
	if near, ok := s.neighbour(c); ok && (value == 1 || value == -1) && s.f.IsConst(near.right, 0) {
		c, value = near, 0
	}
	switch {
	case value == 0 && c.pred == ir.ULE:
		c.pred = ir.EQ
	case value == 0 && c.pred == ir.UGT:
		c.pred = ir.NE
	}
	return c
}

// neighbour returns the same comparison with a constant that differs by one: x < 5 for x <= 4.
func (s *Selector) neighbour(c comparison) (comparison, bool) {
	value, ok := s.f.ConstValue(c.right)
	if !ok || c.pred.IsEquality() {
		return c, false
	}
	step, order := int64(1), ir.SLT
	if unsigned := c.pred.Unsigned(); unsigned == ir.ULT || unsigned == ir.UGE {
		step, order = -1, ir.SGT
	}
	if c.pred.IsUnsigned() {
		order = order.Unsigned()
	}
	next := ir.SignExtend(value+step, s.xlen)
	if !order.Holds(value, next) {
		return c, false
	}
	c.pred, c.right = c.pred.Swapped().Inverse(), s.constant(next)
	return c, true
}
