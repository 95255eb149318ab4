package regform

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// An extension can go for two reasons: its operand is extended already, which bounds show, or
// nothing reads the bits that it sets, which demands show. Removing one for the second reason
// changes upper bits, so all use of bounds comes first.

// DropExtensions removes the extensions that bounds and demands make needless.
func (r *Form) DropExtensions() {
	r.simplify()
	r.trim()
}

// simplify removes what bounds show to be needless, and folds what promotion left side by side.
func (r *Form) simplify() {
	r.FindBounds()
	for _, b := range r.CFG.Order {
		for v := range r.F.Values(b) {
			r.simplifyValue(v)
		}
	}
}

func (r *Form) simplifyValue(v ir.Value) {
	f := r.F
	in := f.Inst(v)
	switch {
	case in.Op == ir.OpICmp, in.Op == ir.OpBrCmp, in.Op == ir.OpSelectCmp:
		r.settleCompare(v) // whose operands are scalars, even where it chooses between vectors
	case in.Type.IsVector():
	case in.Op == ir.OpSExtIn:
		r.simplifySignExtension(v)
	case in.Op.IsOperator() || in.Op.IsRotation():
		r.simplifyArithmetic(v)
	}
}

func (r *Form) simplifySignExtension(v ir.Value) {
	f := r.F
	width, arg := f.Inst(v).Aux, f.Arg(v, 0)
	if r.BoundsOf(arg).Fits(int(width), true) {
		f.Replace(v, arg)
		return
	}
	arg = r.lowBits(arg, int(width))
	f.Args(v)[0] = arg
	if f.Op(arg) == ir.OpFreeze && f.Op(f.Arg(arg, 0)) == ir.OpLShr { // a truncation, whose promise is of no use here
		arg = f.Arg(arg, 0)
	}
	inner := *f.Inst(arg)
	switch inner.Op {
	case ir.OpConst:
		f.Replace(v, r.Constant(ir.SignExtend(inner.Aux, int(width))))
	case ir.OpLShr:
		if inner.Sub == 0 && f.IsConst(f.Arg(arg, 1), int64(r.XLEN)-width) {
			f.Rewrite(v, ir.OpAShr, f.Arg(arg, 0), f.Arg(arg, 1))
		}
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl:
		// A word operation extends for nothing. It is done again here, so it must be near, and no step of a loop.
		mayRepeat := inner.Block == f.Inst(v).Block && !r.IsIncrement(arg)
		if width == WordBits && r.HasWordForm(inner.Op) && r.wrapsAlike(arg) && mayRepeat {
			f.Rewrite(v, inner.Op, f.Arg(arg, 0), f.Arg(arg, 1))
			f.Inst(v).Sub = WordBits
		}
	}
}

// wrapsAlike reports whether the word and the full form of an operation agree in their low word.
func (r *Form) wrapsAlike(v ir.Value) bool {
	switch r.F.Op(v) {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return true
	case ir.OpShl:
		amount, ok := r.F.ConstValue(r.F.Arg(v, 1))
		return ok && uint64(amount) < WordBits
	}
	return false
}

// lowBits returns the operand of v if v only changes bits above a width, and else v.
func (r *Form) lowBits(v ir.Value, width int) ir.Value {
	switch in := r.F.Inst(v); in.Op {
	case ir.OpSExtIn:
		if int(in.Aux) >= width {
			return r.F.Arg(v, 0)
		}
	case ir.OpAnd:
		if mask, ok := r.F.ConstValue(r.F.Arg(v, 1)); ok && bits.TrailingZeros64(^uint64(mask)) >= width {
			return r.F.Arg(v, 0)
		}
	}
	return v
}

func (r *Form) simplifyArithmetic(v ir.Value) {
	f := r.F
	in, args := f.Inst(v), f.Args(v)
	if in.Op.IsCommutative() && f.Op(args[0]) == ir.OpConst {
		args[0], args[1] = args[1], args[0]
	}
	if width := r.OperationWidth(in); in.Op.IsShift() && r.BoundsOf(args[1]).Fits(bits.Len(uint(width-1)), false) {
		in.Flags &^= ir.Total
	}
	if in.Sub != 0 && r.Machine != nil && r.agreesWithFullWidth(v) {
		in.Sub = 0
	}
	left := args[0]
	value, constant := f.ConstValue(args[1])
	if !constant {
		r.subtractNegated(v)
		return
	}
	if first, ok := f.ConstValue(left); ok {
		if result, ok := Fold(r.XLEN, in, first, value); ok {
			f.Replace(v, r.Constant(result))
		}
		return
	}
	switch in.Op {
	case ir.OpSub:
		in.Op = ir.OpAdd
		f.SetArgs(v, left, r.Constant(-value))
	case ir.OpRotl:
		in.Op = ir.OpRotr
		f.SetArgs(v, left, r.Constant(-value&int64(r.OperationWidth(in)-1)))
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		if !in.Has(ir.Total) {
			f.SetArgs(v, left, r.Constant(value&int64(r.OperationWidth(in)-1)))
		}
	case ir.OpAnd:
		r.simplifyMask(v, left, value)
	}
}

// subtractNegated rewrites x + -y, which is how a negative index comes out.
func (r *Form) subtractNegated(v ir.Value) {
	f := r.F
	for i := 0; i < 2 && f.Op(v) == ir.OpAdd && f.Inst(v).Sub == 0; i++ {
		if y := f.Arg(v, i); f.Op(y) == ir.OpSub && f.Inst(y).Sub == 0 && f.IsConst(f.Arg(y, 0), 0) {
			f.Rewrite(v, ir.OpSub, f.Arg(v, 1-i), f.Arg(y, 1))
		}
	}
}

// OperationWidth returns how many low bits an operation works on.
func (r *Form) OperationWidth(in *ir.Inst) int {
	if in.Sub != 0 {
		return int(in.Sub)
	}
	return r.XLEN
}

func (r *Form) simplifyMask(v, operand ir.Value, mask int64) {
	f := r.F
	possible := ir.SignExtend(int64(r.BoundsOf(operand).Possible()), r.XLEN)
	if possible&^mask == 0 {
		f.Replace(v, operand)
		return
	}
	// Bits that the operand cannot have may be kept or cleared, whichever is easier to encode.
	possible = int64(ir.LowMask(r.BoundsOf(operand).Unsigned()))
	if !FitsShort(mask) && FitsShort(mask|^possible) {
		f.SetArgs(v, operand, r.Constant(mask|^possible))
		return
	}
	if !FitsShort(mask) && FitsShort(mask&possible) {
		mask &= possible
	}
	f.SetArgs(v, r.lowBits(operand, bits.Len64(uint64(mask))), r.Constant(mask))
}

// IsIncrement reports whether v steps a variable of a loop. Its users should not be rewritten in
// terms of the old value, which would keep both in registers.
func (r *Form) IsIncrement(v ir.Value) bool {
	return r.F.Op(v) == ir.OpAdd && (r.feeds(v, r.F.Arg(v, 0)) || r.feeds(v, r.F.Arg(v, 1)))
}

// widestVariable bounds the phis that are searched for a loop's next value, which keeps that search short.
const widestVariable = 4

// feeds reports whether v is an operand of a phi.
func (r *Form) feeds(v, phi ir.Value) bool {
	return r.F.Op(phi) == ir.OpPhi && r.F.Inst(phi).NumArgs() <= widestVariable && slices.Contains(r.F.Args(phi), v)
}

// Fold evaluates integer arithmetic in register form on constants.
func Fold(xlen int, in *ir.Inst, args ...int64) (int64, bool) {
	if in.Op.Class() != ir.ClassInteger || in.Op.ChecksOverflow() {
		return 0, false
	}
	width := cmp.Or(int(in.Sub), xlen)
	values := make([]bitvec.Vec, len(args))
	for i, arg := range args {
		if i == 1 && in.Op.IsShift() && !in.Has(ir.Total) {
			arg &= int64(width - 1)
		}
		values[i] = bitvec.FromInt(width, arg)
	}
	t := ir.Int(width)
	result, ok := eval.Scalar(&ir.Inst{Op: in.Op, Type: t, Aux: in.Aux, Flags: ir.Total}, t, values...)
	return ir.SignExtend(int64(result.Value.Uint64()), width), ok
}
