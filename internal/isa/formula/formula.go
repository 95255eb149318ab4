// Package formula is arithmetic on 64-bit integers, for the parts of descriptions that are not
// behaviours: constants, `where` rules and the timing of cores. It spares start-up the cost of
// lowering them to IR. It gives no meaning to names; whoever builds a formula does.
package formula

import (
	"math/bits"

	"rivet/internal/isa/syntax"
)

// The operations that are not one of C's binary operators, which stand for themselves.
const (
	Constant = ""         // Value
	Variable = "variable" // the one with the index Value
	Choice   = "?"        // X ? Y : Z
	Min      = "min"      // of X and Y, signed
	Max      = "max"
	Clz      = "clz" // of X, as 64 bits
	Ctz      = "ctz"
	Popcount = "popcount"
)

// MaxSize bounds the parts of one formula, with all names replaced by what they stand for.
const MaxSize = 10000

// Formula is an expression tree. Nobody may change it.
type Formula struct {
	Op      string
	Value   int64
	X, Y, Z *Formula
}

// Number returns a constant.
func Number(n int64) *Formula { return &Formula{Value: n} }

// Var returns the variable with an index.
func Var(index int) *Formula { return &Formula{Op: Variable, Value: int64(index)} }

// Apply returns a binary operation.
func Apply(op string, x, y *Formula) *Formula { return &Formula{Op: op, X: x, Y: y} }

// Truth gives 1 for true and 0 for false, as comparisons do.
func Truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// Operator returns the formula of e if e is one of C's operators, with its operands made by build,
// and otherwise nil.
func Operator(e *syntax.Expr, build func(*syntax.Expr) *Formula) *Formula {
	switch {
	case e.Kind == syntax.Binary:
		return Apply(e.Text, build(e.X), build(e.Y))
	case e.Kind == syntax.Choice:
		return &Formula{Op: Choice, X: build(e.X), Y: build(e.Args[0]), Z: build(e.Args[1])}
	case e.Kind != syntax.Unary:
		return nil
	case e.Text == "!":
		return Apply("==", Number(0), build(e.X))
	case e.Text == "~":
		return Apply("^", Number(-1), build(e.X))
	}
	return Apply(e.Text, Number(0), build(e.X))
}

// Eval returns the value. Division by zero gives what RISC-V's does.
func (f *Formula) Eval(variables []int64) int64 {
	switch f.Op {
	case Constant:
		return f.Value
	case Variable:
		return variables[f.Value]
	}
	x := f.X.Eval(variables)
	switch f.Op {
	case Choice:
		if x != 0 {
			return f.Y.Eval(variables)
		}
		return f.Z.Eval(variables)
	case Clz:
		return int64(bits.LeadingZeros64(uint64(x)))
	case Ctz:
		return int64(bits.TrailingZeros64(uint64(x)))
	case Popcount:
		return int64(bits.OnesCount64(uint64(x)))
	}
	return binary(f.Op, x, f.Y.Eval(variables))
}

func binary(op string, x, y int64) int64 {
	switch op {
	case "!=":
		return Truth(x != y)
	case "==":
		return Truth(x == y)
	case "||":
		return Truth(x != 0 || y != 0)
	case "&&":
		return Truth(x != 0 && y != 0)
	case "<":
		return Truth(x < y)
	case "<=":
		return Truth(x <= y)
	case ">":
		return Truth(x > y)
	case ">=":
		return Truth(x >= y)
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "&":
		return x & y
	case "|":
		return x | y
	case "^":
		return x ^ y
	case "<<":
		return x << uint64(y)
	case ">>":
		return x >> uint64(y)
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	case "/":
		if y == 0 {
			return -1
		}
		return x / y
	}
	if y == 0 {
		return x
	}
	return x % y
}

// Uses returns a bit for each variable that the formula mentions. A nil formula mentions none.
func (f *Formula) Uses() uint64 {
	switch {
	case f == nil:
		return 0
	case f.Op == Variable:
		return 1 << f.Value
	}
	return f.X.Uses() | f.Y.Uses() | f.Z.Uses()
}

// Given returns the formula with the variables outside the set `unknown` replaced by their values,
// and with the parts that this decides worked out.
func (f *Formula) Given(variables []int64, unknown uint64) *Formula {
	switch {
	case f == nil:
		return nil
	case f.Op == Variable && unknown>>f.Value&1 == 0:
		return Number(variables[f.Value])
	case f.X == nil:
		return f
	}
	g := &Formula{Op: f.Op, X: f.X.Given(variables, unknown), Y: f.Y.Given(variables, unknown), Z: f.Z.Given(variables, unknown)}
	switch {
	case g.X.Op != Constant:
		return g
	case g.Op == Choice && g.X.Value != 0:
		return g.Y
	case g.Op == Choice:
		return g.Z
	case g.Y == nil || g.Y.Op == Constant:
		return Number(g.Eval(nil))
	}
	return g
}
