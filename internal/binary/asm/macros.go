package asm

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

type macro struct {
	name       string
	parameters []parameter
	body       string
	uses       int // for \+
}

type parameter struct {
	name, fallback   string
	required, vararg bool
}

// maxParameters bounds the parameters of a macro.
const maxParameters = 1000

// blockDirective reads a directive that governs other statements, with its terminator, and reports
// whether the name is that of one.
func (a *Assembler) blockDirective(name string) bool {
	switch name {
	case ".macro":
		a.defineMacro()
	case ".rept", ".rep":
		a.repeat()
	case ".irp", ".irpc":
		a.iterate(name)
	case ".exitm":
		if a.input.expansion == "" {
			a.failAt(a.start, ".exitm stands outside any macro")
		}
		a.exiting = true
	case ".endm", ".endmacro", ".endr":
		a.failAt(a.start, "this %s closes nothing", name)
	case ".else", ".elsec", ".elseif", ".endif", ".endc":
		a.nextArm(name)
	case ".include":
		a.include()
	default:
		if !strings.HasPrefix(name, ".if") {
			return false
		}
		a.openCondition(name)
	}
	return true
}

// body passes the statements up to the directive that closes the current one, and returns their extent.
func (a *Assembler) body(closers []string, openers ...string) (from, to int) {
	a.endStatement()
	opening, from := a.start, a.at
	for depth := 1; a.at < len(a.text); a.skipStatement() {
		if name := a.leadingDirective(); slices.Contains(openers, name) {
			depth++
		} else if slices.Contains(closers, name) {
			if depth--; depth == 0 {
				to, a.start = a.start, opening
				a.skipStatement()
				return from, to
			}
		}
	}
	a.stopped = true
	a.failAt(opening, "this lacks its %s", closers[0])
	return 0, 0
}

func (a *Assembler) repeatedBody() (from, to int) {
	return a.body([]string{".endr"}, ".rept", ".rep", ".irp", ".irpc")
}

func (a *Assembler) defineMacro() {
	m := &macro{name: a.symbolName("the macro's name")}
	for a.accept(','); !a.atEnd(); a.accept(',') {
		if len(m.parameters) == maxParameters {
			a.fail("a macro has at most %d parameters", maxParameters)
		}
		p := parameter{name: a.symbolName("a parameter")}
		if a.accept(':') {
			qualifier := a.word()
			if p.required, p.vararg = qualifier == "req", qualifier == "vararg"; !p.required && !p.vararg {
				a.failAt(a.at-len(qualifier), "expected req or vararg")
			}
		}
		if a.accept('=') {
			p.fallback = a.argument()
		}
		m.parameters = append(m.parameters, p)
	}
	from, to := a.body([]string{".endm", ".endmacro"}, ".macro")
	if a.macros[lower(m.name)] != nil {
		a.report(a.errorAt(a.start, "macro %s is already defined", m.name).Notef("remove the first with .purgem"))
	}
	m.body = a.text[from:to]
	a.macros[lower(m.name)] = m
}

func (a *Assembler) purgeMacro() {
	name := a.symbolName("the macro's name")
	if a.macros[lower(name)] == nil {
		a.failAt(a.start, "macro %s is not defined", name)
	}
	delete(a.macros, lower(name))
}

// argument reads an argument of a macro. A comma ends it, and so does a blank that is neither in
// parentheses nor beside an operator. Quotes round all of it are dropped.
func (a *Assembler) argument() string {
	const operators = "+-*/%<>=&|^!~"
	if a.skipSpace(); a.alternate {
		if text, ok := a.alternateArgument(); ok {
			return text
		}
	}
	start, end := a.at, a.at
	for depth := 0; !a.atEnd(); end = a.at {
		c := a.peek()
		if depth == 0 && c == ',' {
			break
		}
		// A space ends an argument too, unless an operator stands on either side of it. The % of %lo is no operator.
		spaceAfterOperand := a.at > end && strings.IndexByte(operators, a.text[end-1]) < 0
		startsOperand := strings.IndexByte(operators, c) < 0 || c == '%' && isNameStart(a.ahead(1))
		if depth == 0 && spaceAfterOperand && startsOperand {
			break
		}
		if c == '(' {
			depth++
		} else if c == ')' && depth > 0 {
			depth--
		}
		a.skipToken()
	}
	text := a.text[start:end]
	if whole := (scanner{text: text}); len(text) >= 2 && text[0] == '"' {
		if whole.skipToken(); whole.at == len(text) && text[len(text)-1] == '"' {
			return text[1 : len(text)-1]
		}
	}
	return text
}

func (a *Assembler) invoke(m *macro) {
	values := make([]string, len(m.parameters))
	for next := 0; !a.atEnd(); a.accept(',') {
		i, start := next, a.at
		if name := a.word(); name != "" && a.next() == '=' && a.ahead(1) != '=' {
			a.at++
			if i = slices.IndexFunc(m.parameters, func(p parameter) bool { return p.name == name }); i < 0 {
				a.failAt(start, "macro %s has no parameter %s", m.name, name)
			}
		} else {
			a.at = start
			next++
		}
		switch {
		case i >= len(values):
			a.failAt(start, "too many arguments: macro %s takes %d", m.name, len(values))
		case m.parameters[i].vararg:
			values[i] = a.restOfStatement()
		default:
			values[i] = a.argument()
		}
	}
	for i, p := range m.parameters {
		if values[i] == "" && p.required {
			a.failAt(a.start, "macro %s needs a value for %s", m.name, p.name)
		} else if values[i] == "" {
			values[i] = p.fallback
		}
	}
	a.endStatement()
	a.expand("macro "+m.name, m, values)
	a.exiting = false
}

// expand reads the body of a macro with values in place of its parameters.
func (a *Assembler) expand(what string, m *macro, values []string) {
	const expansionCost = 32 // so that empty macros cannot call one another for hours
	a.spend(1, len(m.body)+expansionCost)
	var text strings.Builder
	text.Grow(len(m.body) + 32)
	rest := m.body
	if a.alternate {
		a.spend(int64(len(m.parameters)), expansionCost)
		rest = a.alternateBody(m)
		a.spend(1, len(rest))
	}
	for rest != "" {
		plain, after, escaped := strings.Cut(rest, `\`)
		text.WriteString(plain)
		if rest = after; !escaped {
			break
		}
		length := 0
		for length < len(rest) && isNamePart(rest[length]) {
			length++
		}
		switch i := slices.IndexFunc(m.parameters, func(p parameter) bool { return p.name == rest[:length] }); {
		case i >= 0:
			a.spend(1, len(values[i]))
			text.WriteString(values[i])
			rest = rest[length:]
		case strings.HasPrefix(rest, "()"):
			rest = rest[2:]
		case strings.HasPrefix(rest, "@"):
			text.WriteString(strconv.Itoa(a.expansions))
			rest = rest[1:]
		case strings.HasPrefix(rest, "+"):
			text.WriteString(strconv.Itoa(m.uses))
			rest = rest[1:]
		default:
			text.WriteByte('\\')
		}
	}
	if m.uses++; m.name != "" {
		a.expansions++
	}
	a.run(&input{text: text.String(), expansion: what, site: a.origin(a.start)})
}

func (a *Assembler) repeat() {
	count := a.constantIn("the count", 0, math.MaxInt64)
	from, to := a.repeatedBody()
	a.spend(count, to-from)
	in := *a.input
	in.text, in.from = a.text[:to], from
	numbered := &macro{body: a.text[from:to]}
	counts := strings.Contains(numbered.body, `\+`)
	for errors := a.errors; count > 0 && a.errors == errors && !a.stopped && !a.exiting; count-- {
		if counts {
			a.expand(".rept", numbered, nil)
		} else {
			a.run(&in)
		}
	}
}

// iterate reads .irp or .irpc.
func (a *Assembler) iterate(name string) {
	m := &macro{parameters: []parameter{{name: a.symbolName("a parameter")}}}
	var values []string
	for a.accept(','); !a.atEnd(); a.accept(',') {
		if name == ".irp" {
			values = append(values, a.argument())
		} else {
			values = append(values, strings.Split(a.argument(), "")...)
		}
	}
	if values == nil {
		values = []string{""}
	}
	from, to := a.repeatedBody()
	m.body = a.text[from:to]
	for i := 0; i < len(values) && !a.stopped && !a.exiting; i++ {
		a.expand(name, m, values[i:i+1])
	}
}
