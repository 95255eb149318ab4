package isa

import "fmt"

// Expression returns the rule as an expression on signed 64-bit integers that is 1 or 0. Each
// operand is spelt as name says, and each constant has the suffix: "LL" for C, or "".
//
// It means the same to C and to assemblers, although these give -1 for a true comparison, shift in
// zeros and have no `?:`, and it is defined wherever the rule is.
func (r *Rule) Expression(name func(operand int) string, suffix string) string {
	p := termPrinter{name, suffix}
	return p.truth(r.term)
}

type termPrinter struct {
	name   func(operand int) string
	suffix string
}

func (p termPrinter) truth(t *term) string {
	if _, compares := comparison(t.op); compares || t.op == "&&" || t.op == "||" {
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

func (p termPrinter) text(t *term) string {
	switch t.op {
	case "":
		return fmt.Sprintf("(%d%s)", t.value, p.suffix)
	case "operand":
		return p.name(int(t.value))
	case "?":
		return choose(p.truth(t.x), p.text(t.y), p.text(t.z))
	case "&&", "||":
		return fmt.Sprintf("(%s %c %s)", p.truth(t.x), t.op[0], p.truth(t.y))
	}
	x, y := p.text(t.x), p.text(t.y)
	if _, compares := comparison(t.op); compares {
		return p.compare(x, t.op, y)
	}
	switch t.op {
	case "/", "%":
		byZero := p.compare(y, "==", "0")
		return choose(byZero, map[string]string{"/": "-1", "%": x}[t.op], fmt.Sprintf("(%s %s (%s + %s))", x, t.op, y, byZero))
	case "<<":
		return choose(p.compare("("+y+" & ~63)", "==", "0"), fmt.Sprintf("(%s * (1%s << (%s & 63)))", x, p.suffix, y), "0")
	case ">>":
		sign := "(-" + p.compare(x, "<", "0") + ")"
		return choose(p.compare("("+y+" & ~63)", "==", "0"), fmt.Sprintf("(((%s ^ %s) >> (%s & 63)) ^ %[2]s)", x, sign, y), sign)
	}
	return fmt.Sprintf("(%s %s %s)", x, t.op, y)
}
