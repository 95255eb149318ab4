package link

import (
	"math/bits"

	"rivet/internal/binary/link/script"
)

// value is the result of an expression. As in GNU ld, it is a plain number, an absolute address, or an
// offset in an output section. Operators work on the offset, so inside a section MAX(., 0x100) is 0x100
// bytes from its start.
type value struct {
	n        uint64
	base     *output // the section that n is an offset in, if any
	isNumber bool
}

func number(n uint64) value { return value{n: n, isNumber: true} }

func truth(b bool) value {
	if b {
		return number(1)
	}
	return number(0)
}

// address returns what the value comes to in the end.
func (v value) address() uint64 {
	if v.base == nil {
		return v.n
	}
	return v.base.addr + v.n
}

func (v value) absolute() value { return value{n: v.address()} }

// at returns an address as an offset in o, which is nil outside any section.
func (o *output) at(address uint64) value {
	if o == nil {
		return value{n: address}
	}
	return value{n: address - o.addr, base: o}
}

// constant is n as the script would write it: a number inside an output section, and an address outside.
func (l *linker) constant(n uint64) value { return value{n: n, isNumber: l.current != nil} }

// count returns the result of an operation that gives a number; but one on literals alone counts as a literal.
func (l *linker) count(e *script.Expr, n uint64) value {
	if isLiteral(e) {
		return l.constant(n)
	}
	return number(n)
}

func isLiteral(e *script.Expr) bool {
	for _, arg := range e.Args {
		if !isLiteral(arg) {
			return false
		}
	}
	return e.Op == script.OpNumber || len(e.Args) > 0 && e.Op != "ALIGN" && e.Op != "ABSOLUTE"
}

// evalAssigned computes the right side of an assignment, where a number counts from the start of the section.
func (l *linker) evalAssigned(e *script.Expr) value {
	v := l.eval(e)
	if v.isNumber {
		return value{n: v.n, base: l.current}
	}
	return v
}

// evalAbsolute computes an expression as if it stood outside any section.
func (l *linker) evalAbsolute(e *script.Expr) uint64 {
	current := l.current
	l.current = nil
	v := l.eval(e)
	l.current = current
	return v.address()
}

func roundUp(n, multiple uint64) uint64 {
	if multiple <= 1 {
		return n
	}
	return (n + multiple - 1) / multiple * multiple
}

// eval computes an expression. What lies later in the script has the value of the previous pass.
func (l *linker) eval(e *script.Expr) value {
	switch e.Op {
	case script.OpNumber:
		return l.constant(e.Number)
	case script.OpSymbol:
		return l.symbolValue(e)
	case script.OpNegate, "~", "!":
		return unary(e.Op, l.eval(e.Args[0]))
	case "?":
		if l.eval(e.Args[0]).n != 0 {
			return l.eval(e.Args[1])
		}
		return l.eval(e.Args[2])
	}
	if isFunction := e.Op[0] >= 'A' && e.Op[0] <= 'Z'; isFunction {
		return l.call(e)
	}
	return l.binary(e, l.eval(e.Args[0]), l.eval(e.Args[1]))
}

func unary(op string, v value) value {
	switch op {
	case script.OpNegate:
		v.n = -v.n
	case "~":
		v.n = ^v.n
	default:
		v.n = truth(v.n == 0).n
	}
	return v
}

// allDefined reports whether every symbol in an expression has a definition.
func (l *linker) allDefined(e *script.Expr) bool {
	defined := true
	e.Walk(func(part *script.Expr) {
		if g := l.globals[part.Name]; part.Op == script.OpSymbol && part.Name != script.Dot && (g == nil || g.def == nil) {
			defined = false
		}
	})
	return defined
}

func (l *linker) symbolValue(e *script.Expr) value {
	if e.Name == script.Dot {
		return l.current.at(l.dot)
	}
	g := l.globals[e.Name]
	if g == nil || g.def == nil {
		l.complain(e.Errorf("undefined symbol: %s", e.Name))
		return value{}
	}
	d := g.definition
	if a := g.assigned; a != nil {
		if a.pass == l.pass || a.original.def == nil {
			if a.value.base == nil {
				return l.constant(a.value.n)
			}
			return a.value
		}
		d = a.original
	}
	if d.home == nil {
		return l.constant(d.def.Value)
	}
	if d.home.discarded {
		l.complain(e.Errorf("%s lies in the discarded section %s of %s", e.Name, d.home.Name, d.file.name))
	}
	return d.home.output.at(address(d.home, d.def, 0))
}

// binary applies an operator, or MAX, MIN or ALIGN of two arguments.
func (l *linker) binary(e *script.Expr, a, b value) value {
	if !a.isNumber && !b.isNumber && a.base != b.base {
		a, b = a.absolute(), b.absolute()
	}
	// With a number on one side, the result is of the other side's kind.
	result := a
	if a.isNumber {
		result = b
	}
	switch x, y := a.n, b.n; e.Op {
	case "MAX":
		result.n = max(x, y)
	case "MIN":
		result.n = min(x, y)
	case "ALIGN":
		result.n = roundUp(x, y)
	case "==", "!=", "<", "<=", ">", ">=", "&&", "||":
		return l.count(e, truth(compare(e.Op, x, y)).n)
	default:
		if y == 0 && (e.Op == "/" || e.Op == "%") {
			l.complain(e.Errorf("division by zero"))
			return value{}
		}
		// Two places in one section give a distance.
		if result.n = arithmetic(e.Op, x, y); a.isNumber == b.isNumber {
			return l.constant(result.n)
		}
	}
	return result
}

func compare(op string, x, y uint64) bool {
	switch op {
	case "==":
		return x == y
	case "!=":
		return x != y
	case "<":
		return x < y
	case "<=":
		return x <= y
	case ">":
		return x > y
	case ">=":
		return x >= y
	case "&&":
		return x != 0 && y != 0
	}
	return x != 0 || y != 0
}

func arithmetic(op string, x, y uint64) uint64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "&":
		return x & y
	case "|":
		return x | y
	case "^":
		return x ^ y
	case "*":
		return x * y
	case "<<":
		return x << y
	case ">>":
		return x >> y
	case "/":
		return uint64(int64(x) / int64(y))
	}
	return uint64(int64(x) % int64(y))
}

func (l *linker) call(e *script.Expr) value {
	var args [2]value
	for i, arg := range e.Args {
		args[i] = l.eval(arg)
	}
	first := args[0]
	switch e.Op {
	case "ABSOLUTE", "DATA_SEGMENT_END":
		return first.absolute()
	case "ALIGN", "BLOCK", "MAX", "MIN":
		if len(e.Args) == 2 {
			return l.binary(e, first, args[1])
		}
		return l.current.at(roundUp(l.dot, first.n))
	case "NEXT":
		return value{n: roundUp(l.dot, first.address())}
	case "LOG2CEIL":
		return l.count(e, uint64(bits.Len64(max(first.n, 1)-1)))
	case "DATA_SEGMENT_ALIGN":
		// The next page at the same offset, so that the file needs no padding.
		return value{n: roundUp(l.dot, first.n) + l.dot&(first.n-1)}
	case "DATA_SEGMENT_RELRO_END":
		return args[1]
	case "SEGMENT_START":
		if start, given := l.config.SectionStarts["."+e.Name]; given {
			return value{n: start}
		}
		if e.Name == "text-segment" && l.config.ImageBase != nil {
			return value{n: *l.config.ImageBase}
		}
		return first
	case "SIZEOF_HEADERS":
		return number(l.headerSize())
	case "CONSTANT":
		if e.Name != "MAXPAGESIZE" && e.Name != "COMMONPAGESIZE" {
			l.complain(e.Errorf("expected MAXPAGESIZE or COMMONPAGESIZE"))
		}
		return number(l.pageSize)
	case "DEFINED":
		return truth(l.isDefinedYet(l.globals[e.Name]))
	case "ORIGIN", "LENGTH":
		return l.regionValue(e)
	}
	return l.sectionValue(e)
}

// isDefinedYet reports whether an object defines g, or the script has done so by this point.
func (l *linker) isDefinedYet(g *global) bool {
	if g == nil || g.def == nil {
		return false
	}
	return g.assigned == nil || g.assigned.pass == l.pass || g.assigned.original.def != nil
}

func (l *linker) regionValue(e *script.Expr) value {
	switch r := l.memory[e.Name]; {
	case r == nil:
		l.complain(e.Errorf("MEMORY declares no region %s", e.Name))
		return value{}
	case e.Op == "ORIGIN":
		return l.current.at(r.origin)
	default:
		return number(r.length)
	}
}

func (l *linker) sectionValue(e *script.Expr) value {
	switch o := l.byName[e.Name]; {
	case o == nil:
		l.complain(e.Errorf("there is no output section %s", e.Name))
		return value{}
	case e.Op == "ADDR":
		return value{base: o}
	case e.Op == "LOADADDR":
		return value{n: o.loadAddr}
	case e.Op == "SIZEOF":
		return number(o.size)
	default:
		return number(o.align)
	}
}
