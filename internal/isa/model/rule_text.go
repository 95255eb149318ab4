package model

import (
	"fmt"

	"rivet/internal/isa/formula"
)

// Expression returns the rule as an expression on signed 64-bit integers that is 1 or 0. Each
// operand is spelt as name says, and each constant has the suffix: "LL" for C, or "".
//
// It means the same to C and to assemblers, although these give -1 for a true comparison, shift in
// zeros and have no `?:`, and it is defined wherever the rule is.
func (r *Rule) Expression(name func(operand int) string, suffix string) string {
	p := termPrinter{name, suffix}
	return p.truth(r.Formula)
}

type termPrinter struct {
	name   func(operand int) string
	suffix string
}

func (p termPrinter) truth(t *formula.Formula) string {
	if _, compares := formula.Comparison(t.Op); compares || t.Op == "&&" || t.Op == "||" {
		return p.text(t)
	}
	return p.compare(p.text(t), "!=", "0")
}

func (p termPrinter) compare(x, op, y string) string {
	return fmt.Sprintf("((%s %s %s) & 1%s)", x, op, y, p.suffix)
}

func choose(condition, yes, no string) string {
	return fmt.Sprintf("((%s & -%s) | (%s & (%[2]s - 1)))", yes, condition, no)
}

func (p termPrinter) text(t *formula.Formula) string {
	switch t.Op {
	case formula.Constant:
		return fmt.Sprintf("(%d%s)", t.Value, p.suffix)
	case formula.Variable:
		return p.name(int(t.Value))
	case formula.Choice:
		return choose(p.truth(t.X), p.text(t.Y), p.text(t.Z))
	case "&&", "||":
		return fmt.Sprintf("(%s %c %s)", p.truth(t.X), t.Op[0], p.truth(t.Y))
	}
	x, y := p.text(t.X), p.text(t.Y)
	if _, compares := formula.Comparison(t.Op); compares {
		return p.compare(x, t.Op, y)
	}
	switch t.Op {
	case "/", "%":
		byZero := p.compare(y, "==", "0")
		return choose(byZero, map[string]string{"/": "-1", "%": x}[t.Op], fmt.Sprintf("(%s %s (%s + %s))", x, t.Op, y, byZero))
	case "<<":
		return choose(p.compare("("+y+" & ~63)", "==", "0"), fmt.Sprintf("(%s * (1%s << (%s & 63)))", x, p.suffix, y), "0")
	case ">>":
		sign := "(-" + p.compare(x, "<", "0") + ")"
		return choose(p.compare("("+y+" & ~63)", "==", "0"), fmt.Sprintf("(((%s ^ %s) >> (%s & 63)) ^ %[2]s)", x, sign, y), sign)
	}
	return fmt.Sprintf("(%s %s %s)", x, t.Op, y)
}
