package check

import (
	"rivet/internal/ir"
	"rivet/internal/isa/model"
	formula "rivet/internal/prove/term"
)

// wordFormula states, for the prover, what an instruction asks of a word beyond its fixed bits.
type wordFormula struct {
	formula.Term
	word     formula.Ref
	operands [model.MaxOperands]formula.Ref
}

// proveCommonWord decides whether two instructions allow a word that has the fixed bits of both.
func proveCommonWord(a, b *model.Instr, free uint64, steps int) (word uint64, verdict formula.Verdict) {
	var f wordFormula
	f.word = f.with(ir.OpOr, f.with(ir.OpAnd, f.Input(0, 64), int64(free)), int64(a.Match|b.Match))
	both := f.Binary(ir.OpAnd, f.allowed(a), f.allowed(b))
	if len(f.Term) >= formula.MaxNodes {
		return 0, formula.Unproved
	}
	f.Finish(both)
	var never formula.Term
	never.Const(1, 0)
	verdict, example := formula.Prove(never, f.Term, steps)
	if verdict == formula.Refuted {
		word = a.Match | b.Match | example[0]&free
	}
	return word, verdict
}

func (f *wordFormula) with(op ir.Op, x formula.Ref, n int64) formula.Ref {
	return f.Binary(op, x, f.Const(64, n))
}

func (f *wordFormula) compare(p ir.Pred, x, y formula.Ref) formula.Ref {
	return f.Add(formula.Node{Op: ir.OpICmp, Pred: p, Width: 1, Args: [3]formula.Ref{x, y}})
}

func (f *wordFormula) is(x formula.Ref, p ir.Pred, n int64) formula.Ref {
	return f.compare(p, x, f.Const(64, n))
}

// allowed follows Instr.Extract and Form.Allows.
func (f *wordFormula) allowed(in *model.Instr) formula.Ref {
	all := f.Const(1, -1)
	require := func(condition formula.Ref) { all = f.Binary(ir.OpAnd, all, condition) }
	for i, o := range in.Operands {
		v := f.Const(64, 0)
		for _, field := range in.Fields {
			if int(field.Operand) == i {
				bits := f.with(ir.OpAnd, f.with(ir.OpLShr, f.word, int64(field.At)), 1<<field.Len-1)
				v = f.Binary(ir.OpOr, v, f.with(ir.OpShl, bits, int64(field.From)))
			}
		}
		if o.Signed {
			v = f.Resize(f.Resize(v, o.Bits, false), 64, true)
		}
		if o.Bias != 0 {
			v = f.with(ir.OpAdd, v, o.Bias)
		}
		require(f.is(v, ir.SGE, o.Min))
		require(f.is(v, ir.SLE, o.Max))
		if o.Kind == model.Enum {
			for n := range int64(len(o.Names)) {
				if !o.Fits(n) && len(f.Term) < formula.MaxNodes {
					require(f.is(v, ir.NE, n))
				}
			}
		}
		if o.Wrap != 0 {
			v = f.with(ir.OpAnd, v, 1<<o.Wrap-1)
		}
		f.operands[i] = v
	}
	for _, r := range in.Rules() {
		require(f.is(f.value(r.Term), ir.NE, 0))
	}
	return all
}

// value follows term.eval.
func (f *wordFormula) value(t *model.Term) formula.Ref {
	switch {
	case len(f.Term) >= formula.MaxNodes:
		return f.word // the formula is given up
	case t.Op == "":
		return f.Const(64, t.Value)
	case t.Op == "operand":
		return f.operands[t.Value]
	}
	x, y := f.value(t.X), f.value(t.Y)
	if p, compares := model.Comparison(t.Op); compares {
		return f.Resize(f.compare(p, x, y), 64, false)
	}
	switch t.Op {
	case "?":
		return f.Add(formula.Node{Op: ir.OpSelect, Width: 64, Args: [3]formula.Ref{f.is(x, ir.NE, 0), y, f.value(t.Z)}})
	case "&&":
		return f.Resize(f.Binary(ir.OpAnd, f.is(x, ir.NE, 0), f.is(y, ir.NE, 0)), 64, false)
	case "||":
		return f.Resize(f.is(f.Binary(ir.OpOr, x, y), ir.NE, 0), 64, false)
	}
	n := formula.Node{Width: 64, Args: [3]formula.Ref{x, y}, Op: map[string]ir.Op{
		"+": ir.OpAdd, "-": ir.OpSub, "*": ir.OpMul, "/": ir.OpSDiv, "%": ir.OpSRem,
		"&": ir.OpAnd, "|": ir.OpOr, "^": ir.OpXor, "<<": ir.OpShl, ">>": ir.OpAShr,
	}[t.Op]}
	if n.Op.IsShift() || n.Op.IsDivision() {
		n.Flags = ir.Total
	}
	return f.Add(n)
}
