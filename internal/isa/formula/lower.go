package formula

import "rivet/internal/ir"

var (
	plainOps = map[string]ir.Op{
		"+": ir.OpAdd, "-": ir.OpSub, "*": ir.OpMul, "&": ir.OpAnd, "|": ir.OpOr, "^": ir.OpXor, Min: ir.OpSMin, Max: ir.OpSMax,
		Clz: ir.OpClz, Ctz: ir.OpCtz, Popcount: ir.OpPopcount,
	}
	predicates = map[string]ir.Pred{"==": ir.EQ, "!=": ir.NE, "<": ir.SLT, "<=": ir.SLE, ">": ir.SGT, ">=": ir.SGE}
)

// Comparison returns the signed predicate of a comparison operator.
func Comparison(op string) (ir.Pred, bool) {
	p, ok := predicates[op]
	return p, ok
}

// Lower adds IR that computes what Eval does, for every input. The variables and the result are i64.
func (f *Formula) Lower(b *ir.Builder, variables []ir.Value) ir.Value {
	number := func(n int64) ir.Value { return b.F.Const(ir.I64, n) }
	switch f.Op {
	case Constant:
		return number(f.Value)
	case Variable:
		return variables[f.Value]
	}
	x := f.X.Lower(b, variables)
	if f.Y == nil {
		return b.Unary(plainOps[f.Op], x)
	}
	y := f.Y.Lower(b, variables)
	if op, ok := plainOps[f.Op]; ok {
		return b.Binary(op, x, y)
	}
	widen := func(condition ir.Value) ir.Value { return b.Convert(ir.OpZExt, ir.I64, condition) }
	if p, ok := predicates[f.Op]; ok {
		return widen(b.Cmp(p, x, y))
	}
	holds := func(v ir.Value) ir.Value { return b.CmpImm(ir.NE, v, 0) }
	switch f.Op {
	case Choice:
		return b.Select(holds(x), y, f.Z.Lower(b, variables))
	case "&&":
		return widen(b.Binary(ir.OpAnd, holds(x), holds(y)))
	case "||":
		return widen(b.Binary(ir.OpOr, holds(x), holds(y)))
	case "<<":
		return b.Select(b.CmpImm(ir.ULT, y, 64), b.Binary(ir.OpShl, x, b.BinaryImm(ir.OpAnd, y, 63)), number(0))
	case ">>":
		return b.Binary(ir.OpAShr, x, b.BinaryImm(ir.OpUMin, y, 63))
	}
	// The IR leaves a division by 0 undefined, and that of the least number by -1.
	special := b.CmpImm(ir.ULT, b.BinaryImm(ir.OpAdd, y, 1), 2)
	divisor := b.Select(special, number(1), y)
	if f.Op == "/" {
		return b.Select(special, b.Select(holds(y), b.Binary(ir.OpSub, number(0), x), number(-1)), b.Binary(ir.OpSDiv, x, divisor))
	}
	return b.Select(holds(y), b.Binary(ir.OpSRem, x, divisor), x)
}
