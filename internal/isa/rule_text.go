package isa

import "fmt"

// Expression returns the rule as a C expression on 64-bit integers, with every operation in
// parentheses. Each operand is spelt as name says.
func (r *Rule) Expression(name func(operand int) string) string { return r.term.text(name) }

func (t *term) text(name func(int) string) string {
	switch t.op {
	case "":
		return fmt.Sprintf("(%d)", t.value)
	case "operand":
		return name(int(t.value))
	case "?":
		return fmt.Sprintf("(%s ? %s : %s)", t.x.text(name), t.y.text(name), t.z.text(name))
	}
	return fmt.Sprintf("(%s %s %s)", t.x.text(name), t.op, t.y.text(name))
}
