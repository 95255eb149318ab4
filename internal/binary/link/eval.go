package link

import (
	"cmp"
	"math/bits"

	"rivet/internal/binary/link/script"
)

// value is the result of an expression: a plain number, or an address that may belong to a section.
type value struct {
	n         uint64
	output    *output
	isAddress bool // even without a section
}

func truth(b bool) value {
	if b {
		return value{n: 1}
	}
	return value{}
}

func roundUp(n, multiple uint64) uint64 {
	if multiple <= 1 {
		return n
	}
	return (n + multiple - 1) / multiple * multiple
}

func (l *linker) dotValue() value { return value{l.dot, cmp.Or(l.current, l.previous), true} }

// eval computes an expression. What lies later in the script has the value of the previous pass.
func (l *linker) eval(e *script.Expr) value {
	switch e.Op {
	case script.OpNumber:
		return value{n: e.Number}
	case script.OpSymbol:
		return l.symbolValue(e)
	case script.OpNegate:
		return value{n: -l.eval(e.Args[0]).n}
	case "~":
		return value{n: ^l.eval(e.Args[0]).n}
	case "!":
		return truth(l.eval(e.Args[0]).n == 0)
	case "&&":
		return truth(l.eval(e.Args[0]).n != 0 && l.eval(e.Args[1]).n != 0)
	case "||":
		return truth(l.eval(e.Args[0]).n != 0 || l.eval(e.Args[1]).n != 0)
	case "?":
		if l.eval(e.Args[0]).n != 0 {
			return l.eval(e.Args[1])
		}
		return l.eval(e.Args[2])
	}
	if e.Op[0] >= 'A' && e.Op[0] <= 'Z' {
		return l.call(e)
	}
	return l.binary(e, l.eval(e.Args[0]), l.eval(e.Args[1]))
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
		return l.dotValue()
	}
	g := l.globals[e.Name]
	if g == nil || g.def == nil {
		l.complain(e.Errorf("undefined symbol: %s", e.Name))
		return value{}
	}
	d := g.definition
	if a := g.assigned; a != nil {
		if a.pass == l.pass || a.original.def == nil {
			return a.value
		}
		d = a.original
	}
	if d.home == nil {
		return value{n: d.def.Value}
	}
	return value{address(d.home, d.def, 0), d.home.output, true}
}

func (l *linker) binary(e *script.Expr, a, b value) value {
	result := value{output: cmp.Or(a.output, b.output), isAddress: a.isAddress || b.isAddress}
	switch e.Op {
	case "+":
		result.n = a.n + b.n
	case "-":
		if result.n = a.n - b.n; b.isAddress {
			return value{n: result.n}
		}
	case "&":
		result.n = a.n & b.n
	case "|":
		result.n = a.n | b.n
	case "^":
		result.n = a.n ^ b.n
	case "*":
		result.n = a.n * b.n
	case "<<":
		result.n = a.n << b.n
	case ">>":
		result.n = a.n >> b.n
	case "/", "%":
		if b.n == 0 {
			l.complain(e.Errorf("division by zero"))
		} else if result.n = uint64(int64(a.n) / int64(b.n)); e.Op == "%" {
			result.n = a.n - result.n*b.n
		}
	default:
		order := cmp.Compare(a.n, b.n)
		return truth(e.Op == "==" && order == 0 || e.Op == "!=" && order != 0 || e.Op == "<" && order < 0 ||
			e.Op == "<=" && order <= 0 || e.Op == ">" && order > 0 || e.Op == ">=" && order >= 0)
	}
	return result
}

func (l *linker) call(e *script.Expr) value {
	var args [2]value
	for i, arg := range e.Args {
		args[i] = l.eval(arg)
	}
	result := args[0]
	switch e.Op {
	case "ABSOLUTE":
		return value{n: result.n, isAddress: true}
	case "ALIGN", "NEXT", "BLOCK":
		if len(e.Args) == 1 {
			result, args[1] = l.dotValue(), result
		}
		result.n = roundUp(result.n, args[1].n)
	case "MAX", "MIN":
		if result.n < args[1].n == (e.Op == "MAX") {
			return args[1]
		}
	case "LOG2CEIL":
		return value{n: uint64(bits.Len64(max(result.n, 1) - 1))}
	case "DATA_SEGMENT_ALIGN":
		// The next page at the same offset, so that the file needs no padding.
		return value{n: roundUp(l.dot, result.n) + l.dot&(result.n-1), isAddress: true}
	case "DATA_SEGMENT_RELRO_END":
		return args[1]
	case "SEGMENT_START":
		if e.Name == "text-segment" && l.config.ImageBase != nil {
			result.n = *l.config.ImageBase
		}
	case "SIZEOF_HEADERS":
		return value{n: l.headerSize()}
	case "CONSTANT":
		if e.Name != "MAXPAGESIZE" && e.Name != "COMMONPAGESIZE" {
			l.complain(e.Errorf("expected MAXPAGESIZE or COMMONPAGESIZE"))
		}
		return value{n: pageSize}
	case "DEFINED":
		g := l.globals[e.Name]
		return truth(g != nil && g.def != nil && (g.assigned == nil || g.assigned.pass == l.pass || g.assigned.original.def != nil))
	case "ORIGIN", "LENGTH":
		return l.regionValue(e)
	case "ADDR", "LOADADDR", "SIZEOF", "ALIGNOF":
		return l.sectionValue(e)
	}
	return result
}

func (l *linker) regionValue(e *script.Expr) value {
	switch r := l.region(e.Name); {
	case r == nil:
		l.complain(e.Errorf("MEMORY declares no region %s", e.Name))
		return value{}
	case e.Op == "ORIGIN":
		return value{n: r.origin, isAddress: true}
	default:
		return value{n: r.length}
	}
}

func (l *linker) sectionValue(e *script.Expr) value {
	switch o := l.byName[e.Name]; {
	case o == nil && e.Op == "SIZEOF":
		return value{}
	case o == nil:
		l.complain(e.Errorf("there is no output section %s", e.Name))
		return value{}
	case e.Op == "ADDR":
		return value{o.addr, o, true}
	case e.Op == "LOADADDR":
		return value{n: o.loadAddr, isAddress: true}
	case e.Op == "SIZEOF":
		return value{n: o.size}
	default:
		return value{n: o.align}
	}
}
