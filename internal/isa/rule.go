package isa

import (
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/isa/syntax"
)

// Rule is a `where` rule. One that is joined by && is split into several.
type Rule struct {
	Text     string // as written, such as "rd != rs1"
	Operands uint8  // a bit for each operand that it mentions
	Distinct bool   // it says only that its two register operands differ
	term     *term
}

// Holds reports whether operand values obey the rule.
func (r *Rule) Holds(values *Values) bool { return r.term.eval(values) != 0 }

// term is an expression on operand values, in 64-bit arithmetic. Declarations use terms for their
// constants too, which spares start-up the cost of lowering.
type term struct {
	op      string // "" for a constant, "operand", "?" or a binary operator
	value   int64  // the constant, or the operand's index
	x, y, z *term
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (t *term) eval(values *Values) int64 {
	switch t.op {
	case "":
		return t.value
	case "operand":
		return values[t.value]
	case "?":
		if t.x.eval(values) != 0 {
			return t.y.eval(values)
		}
		return t.z.eval(values)
	}
	x, y := t.x.eval(values), t.y.eval(values)
	switch t.op {
	case "!=":
		return truth(x != y)
	case "==":
		return truth(x == y)
	case "||":
		return truth(x != 0 || y != 0)
	case "&&":
		return truth(x != 0 && y != 0)
	case "<":
		return truth(x < y)
	case "<=":
		return truth(x <= y)
	case ">":
		return truth(x > y)
	case ">=":
		return truth(x >= y)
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

// termBuilder resolves the names in an expression.
type termBuilder struct {
	scope      *scope
	row        *row
	form       *Form // whose operands may be named, or nil
	extensions bool  // any other name asks whether that extension is enabled
	used       uint8
	varies     bool // it has met a parameter of a family
	depth      int
	size       int
}

const largestTerm = 10000

// constant evaluates an expression that names no operand.
func (s *scope) constant(e *syntax.Expr, r *row) int64 {
	b := termBuilder{scope: s, row: r}
	return b.build(e).eval(nil)
}

// constantIn is constant for a value that must lie from least to most.
func (s *scope) constantIn(e *syntax.Expr, r *row, what string, least, most int) int {
	n := s.constant(e, r)
	if n < int64(least) || n > int64(most) {
		panic(e.Start().Errorf("%s must be from %d to %d, not %d", what, least, most, n))
	}
	return int(n)
}

// branch returns the declarations that a condition selects.
func (s *scope) branch(d *syntax.If, r *row) []syntax.Decl {
	b := termBuilder{scope: s, row: r, extensions: true}
	if b.build(d.Cond).eval(nil) != 0 {
		return d.Then
	}
	return d.Else
}

// rules compiles `where` lines. It drops those that always hold, which families make use of.
func (s *scope) rules(exprs []*syntax.Expr, form *Form, r *row) (list []*Rule) {
	const most = 256
	work := append(make([]*syntax.Expr, 0, 8), exprs...)
	for i := 0; i < len(work); i++ {
		e := work[i]
		if len(work) > most {
			panic(e.Errorf("there are more than the limit of %d rules", most))
		}
		for depth := 0; e.Kind == syntax.Name && depth < maxDepth; depth++ {
			if arg, _ := r.lookup(e.Text); arg.cell != nil {
				e = must(arg.cell.Expr())
			}
		}
		if e.Kind == syntax.Binary && e.Text == "&&" {
			work = slices.Insert(work, i+1, e.X, e.Y)
			continue
		}
		if rule := s.rule(e, form, r); rule.Operands != 0 || !rule.Holds(nil) {
			list = append(list, rule)
		}
	}
	return list
}

// compiledRule is a rule that holds no parameter of a family, so that any form with the same
// operands can use it.
type compiledRule struct {
	rule     *Rule
	operands []*Operand
}

func (s *scope) rule(e *syntax.Expr, form *Form, r *row) *Rule {
	if old, ok := s.recent.rules[e]; ok && slices.Equal(old.operands, form.Operands) {
		return old.rule
	}
	b := termBuilder{scope: s, row: r, form: form}
	t := b.build(e)
	isRegister := func(t *term) bool { return t.op == "operand" && form.Operands[t.value].Kind.IsRegister() }
	distinct := t.op == "!=" && isRegister(t.x) && isRegister(t.y) && t.x.value != t.y.value &&
		form.Operands[t.x.value].File == form.Operands[t.y.value].File
	rule := &Rule{Text: e.String(), Operands: b.used, Distinct: distinct, term: t}
	if r != nil && !b.varies {
		if s.recent.rules == nil {
			s.recent.rules = map[*syntax.Expr]compiledRule{}
		}
		s.recent.rules[e] = compiledRule{rule, form.Operands}
	}
	return rule
}

func (b *termBuilder) build(e *syntax.Expr) *term {
	if b.size++; b.size > largestTerm {
		panic(e.Errorf("the expression has more than the limit of %d parts", largestTerm))
	}
	switch e.Kind {
	case syntax.Int:
		n := parseInt(e)
		if !n.IsInt64() {
			panic(e.Errorf("a constant here must fit in s64"))
		}
		return &term{value: n.Int64()}
	case syntax.Name:
		return b.name(e)
	case syntax.Binary:
		return &term{op: e.Text, x: b.build(e.X), y: b.build(e.Y)}
	case syntax.Choice:
		return &term{op: "?", x: b.build(e.X), y: b.build(e.Args[0]), z: b.build(e.Args[1])}
	case syntax.Unary:
		switch e.Text {
		case "!":
			return &term{op: "==", x: new(term), y: b.build(e.X)}
		case "~":
			return &term{op: "^", x: &term{value: -1}, y: b.build(e.X)}
		}
		return &term{op: e.Text, x: new(term), y: b.build(e.X)}
	case syntax.Index, syntax.Slice:
		if b.form != nil && b.form.operandIndex(e.Args[0].Text) >= 0 {
			break
		}
		high := b.inner(e.Args[0], 63)
		low := b.inner(e.Args[len(e.Args)-1], high)
		shifted := &term{op: ">>", x: b.build(e.X), y: &term{value: low}}
		return &term{op: "&", x: shifted, y: &term{value: 1<<(high-low+1) - 1}}
	case syntax.Call:
		if len(e.Args) == 1 && e.X.Text == "log2" {
			return &term{value: int64(bits.Len64(uint64(b.inner(e.Args[0], 1<<62)|1)) - 1)}
		}
		if len(e.Args) == 1 && e.X.Text == "has" {
			return &term{value: truth(b.scope.has(e.Args[0]))}
		}
	}
	if b.form != nil {
		panic(e.Start().Errorf("a rule may use operands, constants and operators, and nothing else").
			Notef("in a rule, a register operand stands for the register's number"))
	}
	panic(e.Start().Errorf("expected a constant"))
}

// inner evaluates a part that must be a constant from 0 to most.
func (b *termBuilder) inner(e *syntax.Expr, most int64) int64 {
	form := b.form
	b.form = nil
	n := b.build(e).eval(nil)
	if b.form = form; n < 0 || n > most {
		panic(e.Start().Errorf("expected a constant from 0 to %d, not %d", most, n))
	}
	return n
}

func (b *termBuilder) name(e *syntax.Expr) *term {
	var meaning *syntax.Expr
	arg, ok := b.row.lookup(e.Text)
	if b.varies = b.varies || ok; ok && arg.cell == nil {
		return &term{value: arg.number}
	} else if ok {
		meaning = must(arg.cell.Expr())
	} else if sym := b.scope.names[e.Text]; sym != nil {
		if c, ok := sym.decl.(*syntax.Constant); ok {
			meaning = c.Value
		}
	}
	if meaning != nil {
		if b.depth++; b.depth > maxDepth {
			panic(e.Errorf("%s is defined in terms of itself", e.Text))
		}
		defer func() { b.depth-- }()
		return b.build(meaning)
	}
	if b.form != nil {
		if i := b.form.operandIndex(e.Text); i >= 0 {
			b.used |= 1 << i
			return &term{op: "operand", value: int64(i)}
		}
	}
	if n, ok := b.scope.set.parameter(e.Text); ok {
		return &term{value: int64(n)}
	}
	if b.extensions {
		return &term{value: truth(b.scope.has(e))}
	}
	if b.form == nil {
		panic(suggest(e.Errorf("%s is not a constant", e.Text), e.Text, b.scope.knownNames(b.row)))
	}
	if r, ok := b.scope.set.ParseRegister(e.Text); ok && b.scope.operand(e.Text) == nil {
		return &term{value: int64(r.Number)}
	}
	panic(b.form.notAnOperand(e.Pos, e.Text))
}

// parameter returns one of the built-in constants that describe the machine.
func (s *Set) parameter(name string) (int, bool) {
	switch name {
	case "xlen":
		return s.XLEN, true
	case "flen":
		return s.FLEN(), true
	case "elen":
		return s.ELEN(), true
	}
	return 0, false
}

// has reports whether e names an enabled extension or the register width.
func (s *scope) has(e *syntax.Expr) bool {
	if e.Kind != syntax.Name {
		panic(e.Start().Errorf("expected an extension, rv32 or rv64"))
	}
	name := strings.ToLower(e.Text)
	if width := widthNamed(name); width != 0 {
		return width == s.set.XLEN
	}
	if s.ext.User && !s.set.Has(name) && name[0] != 'x' && !IsBundled(name) {
		panic(suggest(e.Errorf("%s is not a known extension", e.Text), name, append(Bundled(), "rv32", "rv64")))
	}
	return s.set.Has(name)
}

// parseInt reads a decimal, 0x, 0o or 0b literal, which may hold underscores.
func parseInt(e *syntax.Expr) *big.Int {
	text := e.Text
	if n, rest := leadingNumber(text); rest == "" && len(text) < 8 && (text[0] != '0' || len(text) == 1) {
		return big.NewInt(int64(n))
	}
	if text[0] == '0' && (syntax.IsDigit(text[1]) || text[1] == '_') {
		panic(e.Errorf("%s has a leading zero; write binary with 0b, and decimal without the zero", text))
	}
	if len(text) > 2*maxConstantBits {
		panic(e.Errorf("the constant has more than the limit of %d bits", maxConstantBits))
	}
	n, ok := new(big.Int).SetString(text, 0)
	if !ok {
		panic(foreignNumber(e.Errorf("%s is not a number", text)))
	}
	return n
}
