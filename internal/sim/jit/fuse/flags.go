package fuse

import (
	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// A comparison need not be made if the host's flags still hold its result: from the same comparison, or
// from the operation whose carry or zero result it tests.

// flags is what they hold.
type flags struct {
	compared condition
	// result is the value that set them otherwise, and resultAt the index of its operation in out.
	result   Var
	resultAt int
}

func testsFlags(op *Op) bool {
	switch op.Code {
	case specialise.Select, specialise.RetireIf, specialise.Compare, specialise.AddCarry, specialise.SubBorrow:
		return true
	}
	return false
}

// testsCarryOf reports whether op asks if a sum is below one of its terms.
func (f *Fuser) testsCarryOf(op *Op, sum Var) bool {
	add, ok := f.definition(sum, specialise.Add)
	c := conditionOf(op)
	return ok && testsFlags(op) && (c.pred == ir.ULT || c.pred == ir.UGE) && c.a == sum && c.size == add.Size &&
		isValue(c.b) && (c.b == add.Args[0] || c.b == add.Args[1]) && isValue(add.Args[0]) && isValue(add.Args[1])
}

// asksIfZero reports whether a condition on the result of an operation is one that its flags answer.
func (f *Fuser) asksIfZero(c condition, bitwise *Op) bool {
	k, ok := f.unit.Constant(c.b)
	return ok && k == 0 && (c.pred == ir.EQ || c.pred == ir.NE) &&
		bitwise.Code >= specialise.And && bitwise.Code <= specialise.Xor && !bitwise.Float && bitwise.Size <= c.size
}

// reuseFlags spares the operation of v its comparison if it can, and notes what it leaves in the flags.
func (f *Fuser) reuseFlags(v Var, op *Op) {
	c := conditionOf(op)
	switch {
	case op.Code == specialise.Move, isFreeLoad(op):
		return
	case !testsFlags(op):
		f.flags = flags{result: v}
		return
	case f.testsCarryOf(op, f.flags.result) || c.a == f.flags.result && f.asksIfZero(c, &f.out[f.flags.resultAt]):
		f.out[f.flags.resultAt].Tested = true
		op.Args[0], op.Args[1] = specialise.None, specialise.None
	case op.Code != specialise.AddCarry && op.Code != specialise.SubBorrow && (c == f.flags.compared || c == f.flags.compared.inverse()):
		op.Args[0], op.Args[1] = specialise.None, specialise.None
	}
	if f.flags = (flags{}); op.Code != specialise.AddCarry && op.Code != specialise.SubBorrow {
		f.flags.compared = c
	}
}

// testLast has the last operation answer for the block's branch, if that asks whether a bitwise result is zero.
func (f *Fuser) testLast(ops []Op, end *specialise.Block) {
	if len(ops) == 0 || end.End != specialise.Branch {
		return
	}
	last := &ops[len(ops)-1]
	last.Tested = last.Dst == end.A && f.asksIfZero(condition{end.Pred, end.Size, end.A, end.B}, last)
}

// needWithCarry emits a value. If that is a sum whose carry is tested, the test follows at once, where it can.
func (f *Fuser) needWithCarry(v Var) {
	for u := f.value(v).firstUser; u != 0 && f.value(v).op.Code == specialise.Add; u = f.users[u-1].next {
		test := f.users[u-1].value
		op := f.value(test).op
		if !isPure(&op) || !f.testsCarryOf(&op, v) || f.pull(test, 2*mostPulled) < 0 {
			continue
		}
		f.need(op.Args[2])
		f.need(op.Args[3])
		f.need(test)
		return
	}
	f.need(v)
}
