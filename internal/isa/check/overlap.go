package check

import (
	"rivet/internal/ir"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/model"
	"rivet/internal/prove/term"
)

// wordFormula states, for the prover, what an instruction asks of a word beyond its fixed bits.
type wordFormula struct {
	term.Term
	word     term.Ref
	operands [model.MaxOperands]term.Ref
}

// proveCommonWord decides whether two instructions allow a word that has the fixed bits of both.
func proveCommonWord(a, b *model.Instr, free uint64, steps int) (word uint64, verdict term.Verdict) {
	var f wordFormula
	f.word = f.with(ir.OpOr, f.with(ir.OpAnd, f.Input(0, 64), int64(free)), int64(a.Match|b.Match))
	both := f.Binary(ir.OpAnd, f.allowed(a), f.allowed(b))
	if len(f.Term) >= term.MaxNodes {
		return 0, term.Unproved
	}
	f.Finish(both)
	var never term.Term
	never.Const(1, 0)
	verdict, example := term.Prove(never, f.Term, steps)
	if verdict == term.Refuted {
		word = a.Match | b.Match | example[0]&free
	}
	return word, verdict
}

func (f *wordFormula) with(op ir.Op, x term.Ref, n int64) term.Ref {
	return f.Binary(op, x, f.Const(64, n))
}

func (f *wordFormula) compare(p ir.Pred, x, y term.Ref) term.Ref {
	return f.Add(term.Node{Op: ir.OpICmp, Pred: p, Width: 1, Args: [3]term.Ref{x, y}})
}

func (f *wordFormula) is(x term.Ref, p ir.Pred, n int64) term.Ref {
	return f.compare(p, x, f.Const(64, n))
}

// allowed follows Instr.Extract and Form.Allows.
func (f *wordFormula) allowed(in *model.Instr) term.Ref {
	all := f.Const(1, -1)
	require := func(condition term.Ref) { all = f.Binary(ir.OpAnd, all, condition) }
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
				if !o.Fits(n) && len(f.Term) < term.MaxNodes {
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
		require(f.is(f.value(r.Formula), ir.NE, 0))
	}
	return all
}

// value follows Formula.Eval.
func (f *wordFormula) value(t *formula.Formula) term.Ref {
	switch {
	case len(f.Term) >= term.MaxNodes:
		return f.word // the formula is given up
	case t.Op == formula.Constant:
		return f.Const(64, t.Value)
	case t.Op == formula.Variable:
		return f.operands[t.Value]
	}
	x, y := f.value(t.X), f.value(t.Y)
	if p, compares := formula.Comparison(t.Op); compares {
		return f.Resize(f.compare(p, x, y), 64, false)
	}
	switch t.Op {
	case formula.Choice:
		return f.Add(term.Node{Op: ir.OpSelect, Width: 64, Args: [3]term.Ref{f.is(x, ir.NE, 0), y, f.value(t.Z)}})
	case "&&":
		return f.Resize(f.Binary(ir.OpAnd, f.is(x, ir.NE, 0), f.is(y, ir.NE, 0)), 64, false)
	case "||":
		return f.Resize(f.is(f.Binary(ir.OpOr, x, y), ir.NE, 0), 64, false)
	}
	n := term.Node{Width: 64, Args: [3]term.Ref{x, y}, Op: map[string]ir.Op{
		"+": ir.OpAdd, "-": ir.OpSub, "*": ir.OpMul, "/": ir.OpSDiv, "%": ir.OpSRem,
		"&": ir.OpAnd, "|": ir.OpOr, "^": ir.OpXor, "<<": ir.OpShl, ">>": ir.OpAShr,
	}[t.Op]}
	if n.Op.IsShift() || n.Op.IsDivision() {
		n.Flags = ir.Total
	}
	return f.Add(n)
}
