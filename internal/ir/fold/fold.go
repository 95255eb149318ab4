// Package fold finds that an operation needs no instruction: that its result is a constant, or a value at hand.
// Whoever builds IR can so write the general case, and leave the work on zeros and constants to vanish here.
//
// It never adds an instruction. Rewriting one into others is for opt.Simplify. It knows nothing of RISC-V.
package fold

import (
	"math/bits"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/eval"
)

// Folding returns a builder at the same place as b that folds what it is given.
func Folding(b ir.Builder) ir.Builder {
	b.Fold = Value
	return b
}

// Before returns a folding builder that inserts before v.
func Before(f *ir.Func, v ir.Value) ir.Builder { return Folding(f.Before(v)) }

// Value is Inst for an instruction that exists, and may change the order of its operands.
func Value(f *ir.Func, v ir.Value) ir.Value {
	if f.Op(v).Class() == ir.ClassStructure || f.Type(v).IsVector() || hasVector(f, f.Args(v)) {
		if folded := evaluate(f, v); folded != ir.None {
			return folded
		}
	}
	in := *f.Inst(v)
	folded := Inst(f, &in, f.Args(v))
	f.Inst(v).Sub = in.Sub
	return folded
}

func hasVector(f *ir.Func, args []ir.Value) bool { return len(args) > 0 && f.Type(args[0]).IsVector() }

// evaluate folds an operation on constant vectors or aggregates.
func evaluate(f *ir.Func, v ir.Value) ir.Value {
	if op := f.Op(v); !op.IsPure() || op == ir.OpBuild || op.Arity() == 0 || dependsOnMode(f.Inst(v)) {
		return ir.None
	}
	args := make([]bitvec.Vec, 0, 4)
	for _, arg := range f.Args(v) {
		if f.Inst(arg).Block != ir.NoBlock {
			return ir.None
		}
		value, ok := eval.Const(f, arg)
		if !ok {
			return ir.None
		}
		args = append(args, value)
	}
	result, ok := eval.Inst(f, v, args...)
	return literal(f, f.Type(v), result, ok)
}

func dependsOnMode(in *ir.Inst) bool { return in.Op == ir.OpFRound && in.Sub == ir.RoundDynamic }

// literal returns a result as a constant, unless computing it raises an exception. Outside its domain an operation may
// give anything, so also what eval gives.
func literal(f *ir.Func, t ir.Type, result eval.Result, ok bool) ir.Value {
	if !ok || result.Raised != 0 {
		return ir.None
	}
	return eval.Literal(f, t, result.Value)
}

// Inst returns the value of an operation that need not be in any function yet, or None if it has to be computed. Then
// it has moved a constant to the right, if the operation allows that, by changing args and the predicate of in.
func Inst(f *ir.Func, in *ir.Inst, args []ir.Value) ir.Value {
	op := in.Op
	switch {
	case !op.IsLaneWise():
		return ir.None
	case op == ir.OpSelect:
		return choice(f, args[0], args[1], args[2])
	case f.Op(args[0]).IsLiteral():
		if folded := onLiterals(f, in, args); folded != ir.None {
			return folded
		}
		moveConstantRight(f, in, args)
	}
	switch {
	case op == ir.OpICmp:
		return comparison(f, in, args[0], args[1])
	case op.Class() == ir.ClassConversion:
		return conversion(f, in, args[0])
	case op.Class() != ir.ClassInteger && op != ir.OpPtrAdd, len(args) != 2, op.ChecksOverflow():
		return ir.None
	case f.Op(args[1]) == ir.OpConst:
		return withConstant(f, in, args[0], args[1])
	case args[0] == args[1] && (op == ir.OpSub || op == ir.OpXor):
		return f.Const(in.Type, 0)
	case args[0] == args[1] && (op == ir.OpAnd || op == ir.OpOr || op.IsExtremum()), op.IsShiftOrRotation() && f.IsConst(args[0], 0):
		return args[0]
	}
	return ir.None
}

func onLiterals(f *ir.Func, in *ir.Inst, args []ir.Value) ir.Value {
	var values [4]bitvec.Vec
	if in.Type.IsVector() || dependsOnMode(in) {
		return ir.None
	}
	for i, arg := range args {
		if !f.Op(arg).IsLiteral() || f.Type(arg).IsVector() {
			return ir.None
		}
		values[i], _ = eval.Const(f, arg)
	}
	result, ok := eval.Scalar(in, f.Type(args[0]), values[:len(args)]...)
	return literal(f, in.Type, result, ok)
}

func moveConstantRight(f *ir.Func, in *ir.Inst, args []ir.Value) {
	compares := in.Op == ir.OpICmp || in.Op == ir.OpFCmp
	if !compares && !in.Op.IsCommutative() || f.Op(args[1]).IsLiteral() {
		return
	}
	if args[0], args[1] = args[1], args[0]; compares {
		in.Sub = uint8(in.Pred().Swapped())
	}
}

// withConstant has the rules for integer arithmetic whose second operand is an OpConst.
func withConstant(f *ir.Func, in *ir.Inst, x, y ir.Value) ir.Value {
	c, isX, isY, isZero := f.Inst(y).Aux, false, false, false
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpXor, ir.OpPtrAdd, ir.OpShl, ir.OpRotl, ir.OpRotr:
		isX = c == 0
	case ir.OpMul:
		isX, isY = c == 1, c == 0
	case ir.OpSDiv, ir.OpUDiv:
		isX = c == 1
	case ir.OpSRem:
		isZero = c == 1 || c == -1
	case ir.OpURem:
		isZero = c == 1
	case ir.OpMulHiU:
		isZero = c == 0 || c == 1
	case ir.OpMulHiS, ir.OpMulHiSU:
		isZero = c == 0
	case ir.OpOr, ir.OpUMax:
		isX, isY = c == 0, c == -1
	case ir.OpAnd, ir.OpUMin:
		known := analysis.KnownOf(f, x)
		isX = c == -1 || bits.TrailingZeros64(^uint64(c)) >= known.Unsigned()
		isZero = c == 0 || in.Op == ir.OpAnd && c > 0 && uint64(c)&known.Possible() == 0
	case ir.OpLShr:
		isX, isZero = c == 0, c >= int64(analysis.KnownOf(f, x).Unsigned())
	case ir.OpAShr:
		isX = c == 0 || c > 0 && analysis.KnownOf(f, x).Signed() == 1
	}
	switch {
	case isY:
		return y
	case isX:
		return x
	case isZero:
		return f.Const(in.Type, 0)
	}
	return ir.None
}

func comparison(f *ir.Func, in *ir.Inst, x, y ir.Value) ir.Value {
	p := in.Pred()
	holds := p.Holds(0, 0)
	switch {
	case x == y && f.Op(x) != ir.OpUndef:
	case (p == ir.ULT || p == ir.UGE) && f.IsConst(y, 0), (p == ir.UGT || p == ir.ULE) && f.IsConst(y, -1):
	default:
		return ir.None
	}
	if holds {
		return f.Const(in.Type, -1)
	}
	return f.Const(in.Type, 0)
}

// conversion finds one that undoes another.
func conversion(f *ir.Func, in *ir.Inst, x ir.Value) ir.Value {
	op, inner := in.Op, f.Op(x)
	undoes := false
	switch op {
	case ir.OpTrunc:
		undoes = inner == ir.OpZExt || inner == ir.OpSExt
	case ir.OpPtrToInt, ir.OpIntToPtr:
		undoes = (inner == ir.OpPtrToInt || inner == ir.OpIntToPtr) && f.Type(x).Bits() >= in.Type.Bits()
	case ir.OpBitcast:
		if f.Type(x) == in.Type {
			return x
		}
		undoes = inner == op
	}
	if undoes && f.Type(f.Arg(x, 0)) == in.Type {
		return f.Arg(x, 0)
	}
	return ir.None
}

func choice(f *ir.Func, condition, then, otherwise ir.Value) ir.Value {
	switch {
	case f.IsConst(condition, 0):
		return otherwise
	case f.Op(condition) == ir.OpConst, then == otherwise:
		return then
	}
	return ir.None
}
