package llvm

import (
	"slices"
	"strings"

	"rivet/internal/ir"
)

const constrainedPrefix = "llvm.experimental.constrained."

// constrainedNamed maps the intrinsics of #pragma STDC FENV_ACCESS to strict operations. The others are library
// functions, and calls keep their order anyway.
func constrainedNamed(base string) intrinsic {
	switch op := opNamed(base); {
	case base == "fcmp" || base == "fcmps":
		return intrinsic{form: special, op: ir.OpFCmp, arity: 3, strict: true}
	case op.IsFloatOperator():
		return intrinsic{form: plainOp, op: op, arity: 2, strict: true}
	case op.ConvertsFloat():
		return intrinsic{form: plainOp, op: op, arity: 1, strict: true}
	case base == "fmuladd":
		base = "fma"
	}
	if plain := intrinsicNamed("llvm." + base); plain.form == plainOp {
		plain.strict = true
		return plain
	}
	return intrinsic{form: special, strict: true}
}

// constrainedCompare builds any comparison from the three that machines have: equality, which is quiet about NaNs,
// and less and less-or-equal, which signal.
func (p *parser) constrainedCompare(c *callSite, args []ir.Value) ir.Value {
	text, _ := MetadataString(p.f, args[2])
	index := slices.Index(predicateWords[:ir.FTrue], text)
	if index <= int(ir.FFalse) {
		p.failAt(c.at, "%q is not a predicate", text)
	}
	b, x, y, t := &p.b, args[0], args[1], c.sig.Result.Type
	compare := func(pred ir.Pred, x, y ir.Value) ir.Value {
		in := ir.Inst{Op: ir.OpFCmp, Type: t, Flags: ir.Strict, Sub: uint8(pred)}
		if pred != ir.FOEQ {
			in.Flags |= ir.Signaling
		}
		return b.Emit(in, x, y)
	}
	pred, signals := ir.Pred(index), strings.HasPrefix(c.name, constrainedPrefix+"fcmps")
	inverted := pred >= ir.FUNO
	if inverted {
		pred = pred.Inverse()
	}
	ordered := ir.None
	if !signals && pred != ir.FOEQ {
		// A NaN is replaced before a comparison that would signal can see it.
		ordered = b.Binary(ir.OpAnd, compare(ir.FOEQ, x, x), compare(ir.FOEQ, y, y))
		zero := p.f.Const(p.f.Type(x), 0)
		x, y = b.Select(ordered, x, zero), b.Select(ordered, y, zero)
	}
	var result ir.Value
	switch {
	case !signals && pred == ir.FOEQ:
		result = compare(pred, x, y)
	case !signals && pred == ir.FORD:
		result = ordered
	case pred == ir.FOEQ:
		result = b.Binary(ir.OpAnd, compare(ir.FOLE, x, y), compare(ir.FOLE, y, x))
	case pred == ir.FORD:
		result = b.Binary(ir.OpOr, compare(ir.FOLE, x, y), compare(ir.FOLE, y, x))
	case pred == ir.FONE:
		result = b.Binary(ir.OpOr, compare(ir.FOLT, x, y), compare(ir.FOLT, y, x))
	case pred == ir.FOGT || pred == ir.FOGE:
		result = compare(pred.Swapped(), y, x)
	default:
		result = compare(pred, x, y)
	}
	if ordered != ir.None && result != ordered {
		result = b.Binary(ir.OpAnd, result, ordered)
	}
	if inverted {
		return b.BinaryImm(ir.OpXor, result, -1)
	}
	return result
}
