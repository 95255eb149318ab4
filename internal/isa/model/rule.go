package model

import "rivet/internal/isa/formula"

// Rule is a `where` rule. One that is joined by && is split into several.
type Rule struct {
	Text     string           // as written, such as "rd != rs1"
	Operands uint8            // a bit for each operand that it mentions
	Distinct bool             // it says only that its two register operands differ
	Formula  *formula.Formula // its variables are the operands
}

// Holds reports whether operand values obey the rule.
func (r *Rule) Holds(values *Values) bool { return r.Formula.Eval(values[:]) != 0 }
