package lower

import (
	"math/big"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa/syntax"
)

// Evaluator gives the meaning of the expressions in an instruction's `test` lines. They see what its
// behaviour sees: operands, a family's parameters, and the names of its file.
type Evaluator struct{ l *lowerer }

// NewEvaluator returns an evaluator for an instruction.
func NewEvaluator(in *declare.Instr) Evaluator { return Evaluator{newLowerer(in, 0)} }

// UseVector fixes the element width of a vector instruction.
func (ev Evaluator) UseVector(v *model.Vector) { ev.l.sew, ev.l.vector = v.SEW, v }

// Substitute returns the expression that a family's parameter stands for, or e itself.
func (ev Evaluator) Substitute(e *syntax.Expr) *syntax.Expr { return ev.l.substitute(e) }

// IsBuiltin reports whether e is a name that nothing hides.
func (ev Evaluator) IsBuiltin(e *syntax.Expr, name string) bool { return ev.l.isBuiltin(e, name) }

// Position returns a constant that must lie from 0 to most.
func (ev Evaluator) Position(e *syntax.Expr, what string, most int) int {
	return ev.l.position(e, what, most)
}

// Integer returns the value of an integer, if it is a constant.
func (ev Evaluator) Integer(e *syntax.Expr) (*big.Int, bool) { return ev.l.known(ev.l.integer(e)) }

// Memory returns the place that e names, if that is in memory.
func (ev Evaluator) Memory(e *syntax.Expr) (t declare.Type, space int, address uint64, ok bool) {
	a, ok := ev.l.memoryAccess(e)
	if !ok {
		return t, 0, 0, false
	}
	at, known := eval.Const(ev.l.f, a.address)
	if !known {
		panic(e.Args[0].Start().Errorf("an address in a test is a constant"))
	}
	return a.t, a.space, at.Uint64(), true
}

// Port returns the port that e reads, if it does nothing else.
func (ev Evaluator) Port(e *syntax.Expr) (t declare.Type, p model.Port, ok bool) {
	l := ev.l
	x := l.operand(e)
	if x.kind != typed || l.f.Op(x.v) != ir.OpGet {
		return t, p, false
	}
	return x.t, l.ports[l.f.Inst(x.v).Aux].Port, true
}

// Constant returns the value of e at a type.
func (ev Evaluator) Constant(e *syntax.Expr, as declare.Type) bitvec.Vec {
	x := ev.l.operand(e)
	if x.kind == exact && !as.Float() && !declare.Fits(x.n, as.Bits) && as.Bits == 32 && ev.l.set.XLEN == 32 {
		panic(e.Start().Errorf("the constant %s does not fit in 32 bits, and this test also runs on RV32", e).
			Notef("start the test with xlen=64, or add a line to the file: requires rv64"))
	}
	value, ok := eval.Const(ev.l.f, ev.l.coerce(x, as, e, false))
	if !ok {
		panic(e.Start().Errorf("the values in a test are constants"))
	}
	return value
}
