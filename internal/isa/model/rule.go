package model

import "rivet/internal/ir"

// Rule is a `where` rule. One that is joined by && is split into several.
type Rule struct {
	Text     string // as written, such as "rd != rs1"
	Operands uint8  // a bit for each operand that it mentions
	Distinct bool   // it says only that its two register operands differ
	Term     *Term
}

// Holds reports whether operand values obey the rule.
func (r *Rule) Holds(values *Values) bool { return r.Term.Eval(values) != 0 }

// Term is an expression on operand values, in 64-bit arithmetic. Declarations use terms for their
// constants too, which spares start-up the cost of lowering.
type Term struct {
	Op      string // "" for a constant, "operand", "?" or a binary operator
	Value   int64  // the constant, or the operand's index
	X, Y, Z *Term
}

// Truth returns the language's value for a condition.
func Truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// Eval returns the term's value. The values may be nil if it names no operand.
func (t *Term) Eval(values *Values) int64 {
	switch t.Op {
	case "":
		return t.Value
	case "operand":
		return values[t.Value]
	case "?":
		if t.X.Eval(values) != 0 {
			return t.Y.Eval(values)
		}
		return t.Z.Eval(values)
	}
	x, y := t.X.Eval(values), t.Y.Eval(values)
	switch t.Op {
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

// Comparison returns the signed predicate of a comparison operator.
func Comparison(op string) (ir.Pred, bool) {
	for i, name := range [...]string{"==", "!=", "<", ">=", ">", "<="} {
		if name == op {
			return ir.EQ + ir.Pred(i), true
		}
	}
	return 0, false
}
