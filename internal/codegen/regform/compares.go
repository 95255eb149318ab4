package regform

import "rivet/internal/ir"

// promoteCompare notes in Aux how many bits count. Which extension they get is settled when it is
// known which the operands have already; see settleCompare.
func (r *Form) promoteCompare(v ir.Value) {
	in := r.F.Inst(v)
	if width := r.widthOf(r.F.Arg(v, 0)); width < r.XLEN {
		in.Aux = int64(width)
	}
	r.extendArgs(v, anyBits)
}

// promoteFloatCompare builds any predicate from equal, less, and less or equal.
func (r *Form) promoteFloatCompare(v ir.Value) {
	f := r.F
	pred, flags := f.Inst(v).Pred(), f.Inst(v).Flags
	if pred == ir.FOEQ || pred == ir.FOLT || pred == ir.FOLE {
		return
	}
	b, x, y := f.Before(v), f.Arg(v, 0), f.Arg(v, 1)
	compare := func(pred ir.Pred, x, y ir.Value) ir.Value {
		return b.Emit(ir.Inst{Op: ir.OpFCmp, Type: r.X, Flags: flags, Sub: uint8(pred)}, x, y)
	}
	inverted := pred >= ir.FUNO
	if inverted {
		pred = pred.Inverse()
	}
	var result ir.Value
	switch pred {
	case ir.FFalse:
		result = r.Constant(0)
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
		f.Rewrite(v, ir.OpXor, result, r.Constant(1))
	} else {
		f.Rewrite(v, ir.OpFreeze, result)
		r.casts = append(r.casts, v)
	}
}

// isInfinity reports whether in is the positive infinity of single or double precision.
func isInfinity(in *ir.Inst) bool {
	return in.Op == ir.OpConst && (in.Type == ir.F32 && in.Aux == 0xff<<23 || in.Type == ir.F64 && in.Aux == 0x7ff<<52)
}

// Comparison is a predicate with its operands in register form, of which width bits count (0 for all).
type Comparison struct {
	Pred        ir.Pred
	Left, Right ir.Value
	width       int64
}

// comparisonOf returns what an i1, which is already promoted, tests.
func (r *Form) comparisonOf(user, condition ir.Value) Comparison {
	f := r.F
	switch in := f.Inst(condition); {
	case in.Op == ir.OpICmp:
		return Comparison{in.Pred(), f.Arg(condition, 0), f.Arg(condition, 1), in.Aux}
	case in.Op == ir.OpXor && f.IsConst(f.Arg(condition, 1), 1) && f.Op(f.Arg(condition, 0)) != ir.OpXor:
		c := r.comparisonOf(user, f.Arg(condition, 0))
		c.Pred = c.Pred.Inverse()
		return c
	}
	return Comparison{ir.NE, r.extended(user, condition, zeroBits), r.Constant(0), 0}
}

// A branch's Aux holds its successors, so its comparison's width waits in Align.
func (r *Form) promoteBranch(v ir.Value) {
	c := r.comparisonOf(v, r.F.Arg(v, 0))
	r.F.SetArgs(v, c.Left, c.Right)
	in := r.F.Inst(v)
	switch in.Sub {
	case ir.Likely:
		in.Flags |= ir.FirstLikely
	case ir.Unlikely:
		in.Flags |= ir.SecondLikely
	}
	in.Op, in.Sub, in.Align = ir.OpBrCmp, uint8(c.Pred), uint8(c.width)
}

func (r *Form) promoteSelect(v ir.Value) {
	f := r.F
	condition := f.Arg(v, 0)
	then, otherwise := r.extended(v, f.Arg(v, 1), cheapBits), r.extended(v, f.Arg(v, 2), cheapBits)
	if r.widthOf(v) == 1 && (f.Op(then) == ir.OpConst || f.Op(otherwise) == ir.OpConst) {
		r.promoteLogicalSelect(v, r.extended(v, condition, cheapBits), then, otherwise)
		return
	}
	c, expected := r.comparisonOf(v, condition), f.Inst(v).Flags&ir.SecondLikely
	f.Rewrite(v, ir.OpSelectCmp, c.Left, c.Right, then, otherwise)
	in := f.Inst(v)
	in.Sub, in.Aux, in.Flags = uint8(c.Pred), c.width, expected
}

// promoteLogicalSelect turns && and || into bit operations. The side that was not evaluated may be
// poison, which now reaches the result, so it is frozen.
func (r *Form) promoteLogicalSelect(v, condition, then, otherwise ir.Value) {
	f := r.F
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
func (r *Form) settleCompare(v ir.Value) {
	f := r.F
	in := f.Inst(v)
	width := int(in.Align)
	if in.Align = 0; in.Op != ir.OpBrCmp {
		width, in.Aux = int(in.Aux), 0
	}
	c := Comparison{Pred: in.Pred(), Left: f.Arg(v, 0), Right: f.Arg(v, 1)}
	if f.Op(c.Left) == ir.OpConst {
		c.Pred, c.Left, c.Right = c.Pred.Swapped(), c.Right, c.Left
	}
	if width != 0 {
		signed := c.Pred.IsSigned() ||
			r.extensionCost(c.Left, width, true)+r.extensionCost(c.Right, width, true) <=
				r.extensionCost(c.Left, width, false)+r.extensionCost(c.Right, width, false)
		c.Left, c.Right = r.ensureExtended(v, c.Left, width, signed), r.ensureExtended(v, c.Right, width, signed)
	}
	c = r.TowardsZero(c)
	boolean := c.Pred.IsEquality() && r.BoundsOf(c.Left).Unsigned() <= 1 && (f.IsConst(c.Right, 0) || f.IsConst(c.Right, 1))
	if boolean && f.IsConst(c.Right, 1) {
		c.Pred, c.Right = c.Pred.Inverse(), r.Constant(0)
	}
	args, in := f.Args(v), f.Inst(v)
	args[0], args[1], in.Sub = c.Left, c.Right, uint8(c.Pred)
	switch {
	case !boolean:
	case in.Op != ir.OpICmp:
		in.Flags |= ir.OnBoolean
	case c.Pred == ir.NE:
		f.Replace(v, c.Left)
	default:
		f.Rewrite(v, ir.OpXor, c.Left, r.Constant(1))
	}
}

// extensionCost estimates the half instructions needed to have v extended from a width.
func (r *Form) extensionCost(v ir.Value, width int, signed bool) int {
	if value, ok := r.F.ConstValue(v); ok {
		if FitsShort(extendConstant(value, width, signed)) {
			return 0
		}
		return 1
	}
	switch {
	case r.BoundsOf(v).Fits(width, signed):
		return 0
	case signed && width == WordBits, !signed && width < 12:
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

func (r *Form) ensureExtended(user, v ir.Value, width int, signed bool) ir.Value {
	if value, ok := r.F.ConstValue(v); ok {
		return r.Constant(extendConstant(value, width, signed))
	}
	if r.BoundsOf(v).Fits(width, signed) {
		return v
	}
	extension := r.extend(user, v, width, signed)
	r.simplifyValue(extension)
	return r.F.Resolve(extension)
}

// TowardsZero rewrites a comparison with 1 or -1 into one with zero, which needs no register.
func (r *Form) TowardsZero(c Comparison) Comparison {
	value, ok := r.F.ConstValue(c.Right)
	if !ok {
		return c
	}
	if near, ok := r.Neighbour(c); ok && (value == 1 || value == -1) && r.F.IsConst(near.Right, 0) {
		c, value = near, 0
	}
	switch {
	case value == 0 && c.Pred == ir.ULE:
		c.Pred = ir.EQ
	case value == 0 && c.Pred == ir.UGT:
		c.Pred = ir.NE
	}
	return c
}

// Neighbour returns the same comparison with a constant that differs by one: x < 5 for x <= 4.
func (r *Form) Neighbour(c Comparison) (Comparison, bool) {
	value, ok := r.F.ConstValue(c.Right)
	if !ok || c.Pred.IsEquality() {
		return c, false
	}
	step, order := int64(1), ir.SLT
	if unsigned := c.Pred.Unsigned(); unsigned == ir.ULT || unsigned == ir.UGE {
		step, order = -1, ir.SGT
	}
	if c.Pred.IsUnsigned() {
		order = order.Unsigned()
	}
	next := ir.SignExtend(value+step, r.XLEN)
	if !order.Holds(value, next) {
		return c, false
	}
	c.Pred, c.Right = c.Pred.Swapped().Inverse(), r.Constant(next)
	return c, true
}

// ComparisonAt returns what a comparison, a branch or a select tests.
func (r *Form) ComparisonAt(v ir.Value) Comparison {
	return Comparison{Pred: r.F.Inst(v).Pred(), Left: r.F.Arg(v, 0), Right: r.F.Arg(v, 1)}
}

// TestsZero reports whether c asks if its left side is zero, or is not.
func (r *Form) TestsZero(c Comparison) bool { return c.Pred.IsEquality() && r.F.IsConst(c.Right, 0) }

// Inverse returns the comparison that holds when c does not.
func (c Comparison) Inverse() Comparison {
	c.Pred = c.Pred.Inverse()
	return c
}

// SetComparison makes a comparison, a branch or a select test c.
func (r *Form) SetComparison(v ir.Value, c Comparison) {
	args := r.F.Args(v)
	args[0], args[1], r.F.Inst(v).Sub = c.Left, c.Right, uint8(c.Pred)
}

// EmitComparison adds c as a value, 0 or 1.
func (r *Form) EmitComparison(b *ir.Builder, c Comparison) ir.Value {
	return b.Emit(ir.Inst{Op: ir.OpICmp, Type: r.X, Sub: uint8(c.Pred)}, c.Left, c.Right)
}
