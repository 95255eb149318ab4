package declare

import (
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// termBuilder resolves the names in an expression.
type termBuilder struct {
	scope      *Scope
	row        *rowUse
	form       *model.Form // whose operands may be named, or nil
	extensions bool        // any other name asks whether that extension is enabled
	used       uint8
	depth      int
	size       int
}

// constant evaluates an expression that names no operand.
func (s *Scope) constant(e *syntax.Expr, r *row) int64 {
	if n, ok := smallInt(e); ok {
		return n
	}
	b := termBuilder{scope: s, row: &rowUse{row: r}}
	return b.build(e).Eval(nil)
}

// ConstantIn is constant for a value that must lie from least to most.
func (s *Scope) ConstantIn(e *syntax.Expr, r *row, what string, least, most int) int {
	n := s.constant(e, r)
	if n < int64(least) || n > int64(most) {
		panic(e.Start().Errorf("%s must be from %d to %d, not %d", what, least, most, n))
	}
	return int(n)
}

// branch returns the declarations that a condition selects.
func (s *Scope) branch(d *syntax.If, r *row) []syntax.Decl {
	b := termBuilder{scope: s, row: &rowUse{row: r}, extensions: true}
	if b.build(d.Cond).Eval(nil) != 0 {
		return d.Then
	}
	return d.Else
}

// rules compiles `where` lines. It drops those that always hold, which families make use of.
func (s *Scope) rules(exprs []*syntax.Expr, form *model.Form, r *rowUse) (list []*model.Rule) {
	const most = 256
	work := append(make([]*syntax.Expr, 0, 8), exprs...)
	for i := 0; i < len(work); i++ {
		e := work[i]
		if len(work) > most {
			panic(e.Errorf("there are more than the limit of %d rules", most))
		}
		for depth := 0; e.Kind == syntax.Name && depth < MaxDepth; depth++ {
			if arg, _ := r.use(e.Text); arg.Cell != nil {
				e = syntax.Must(arg.Cell.Expr())
			}
		}
		if n, ok := smallInt(e); ok && n != 0 {
			continue
		}
		if e.Kind == syntax.Binary && e.Text == "&&" {
			work = slices.Insert(work, i+1, e.X, e.Y)
			continue
		}
		if rule := s.rule(e, form, r); rule.Operands != 0 || !rule.Holds(new(model.Values)) {
			list = append(list, rule)
		}
	}
	return list
}

func (s *Scope) rule(e *syntax.Expr, form *model.Form, r *rowUse) *model.Rule {
	b := termBuilder{scope: s, row: r, form: form}
	t := b.build(e)
	isRegister := func(t *formula.Formula) bool {
		return t.Op == formula.Variable && form.Operands[t.Value].Kind.IsRegister()
	}
	distinct := t.Op == "!=" && isRegister(t.X) && isRegister(t.Y) && t.X.Value != t.Y.Value &&
		form.Operands[t.X.Value].File == form.Operands[t.Y.Value].File
	return &model.Rule{Text: e.String(), Operands: b.used, Distinct: distinct, Formula: t}
}

func (b *termBuilder) build(e *syntax.Expr) *formula.Formula {
	if b.size++; b.size > formula.MaxSize {
		panic(e.Errorf("the expression has more than the limit of %d parts", formula.MaxSize))
	}
	if f := formula.Operator(e, b.build); f != nil {
		return f
	}
	switch e.Kind {
	case syntax.Int:
		if n, ok := smallInt(e); ok {
			return formula.Number(n)
		}
		n := ParseInt(e)
		if !n.IsInt64() {
			panic(e.Errorf("a constant here must fit in s64"))
		}
		return formula.Number(n.Int64())
	case syntax.Name:
		return b.name(e)
	case syntax.Index, syntax.Slice:
		if b.form != nil && b.form.OperandIndex(e.Args[0].Text) >= 0 {
			break
		}
		high := b.inner(e.Args[0], 63)
		low := b.inner(e.Args[len(e.Args)-1], high)
		shifted := &formula.Formula{Op: ">>", X: b.build(e.X), Y: &formula.Formula{Value: low}}
		return &formula.Formula{Op: "&", X: shifted, Y: &formula.Formula{Value: 1<<(high-low+1) - 1}}
	case syntax.Call:
		if len(e.Args) == 1 && e.X.Text == "log2" {
			return formula.Number(int64(bits.Len64(uint64(b.inner(e.Args[0], 1<<62)|1)) - 1))
		}
		if len(e.Args) == 1 && e.X.Text == "has" {
			return formula.Number(formula.Truth(b.scope.Has(e.Args[0])))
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
	n := b.build(e).Eval(nil)
	if b.form = form; n < 0 || n > most {
		panic(e.Start().Errorf("expected a constant from 0 to %d, not %d", most, n))
	}
	return n
}

func (b *termBuilder) name(e *syntax.Expr) *formula.Formula {
	var meaning *syntax.Expr
	arg, ok := b.row.use(e.Text)
	if ok && arg.Cell == nil {
		return formula.Number(arg.Number)
	} else if ok {
		meaning = syntax.Must(arg.Cell.Expr())
	} else if sym := b.scope.Names[e.Text]; sym != nil {
		if c, ok := sym.Decl.(*syntax.Constant); ok {
			meaning = c.Value
		}
	}
	if meaning != nil {
		if b.depth++; b.depth > MaxDepth {
			panic(e.Errorf("%s is defined in terms of itself", e.Text))
		}
		defer func() { b.depth-- }()
		return b.build(meaning)
	}
	if b.form != nil {
		if i := b.form.OperandIndex(e.Text); i >= 0 {
			b.used |= 1 << i
			return formula.Var(i)
		}
	}
	if n, ok := b.scope.Parameter(e.Text); ok {
		return formula.Number(int64(n))
	}
	if b.extensions {
		return formula.Number(formula.Truth(b.scope.Has(e)))
	}
	if b.form == nil {
		panic(syntax.Suggest(e.Errorf("%s is not a constant", e.Text), e.Text, b.scope.KnownNames(b.row.row)))
	}
	if r, ok := b.scope.Set.ParseRegister(e.Text); ok && b.scope.Operand(e.Text) == nil {
		return formula.Number(int64(r.Number))
	}
	panic(b.form.NotAnOperand(e.Pos, e.Text))
}

// Parameter returns one of the built-in constants that describe the machine.
func (s *Scope) Parameter(name string) (int, bool) {
	switch name {
	case "xlen":
		return s.Set.XLEN, true
	case "flen":
		return s.Set.FLEN(), true
	case "elen":
		return s.Set.ELEN(), true
	}
	return 0, false
}

// Has reports whether e names an enabled extension or the register width.
func (s *Scope) Has(e *syntax.Expr) bool {
	if e.Kind != syntax.Name {
		panic(e.Start().Errorf("expected an extension, rv32 or rv64"))
	}
	name := strings.ToLower(e.Text)
	if width := widthNamed(name); width != 0 {
		return width == s.Set.XLEN
	}
	if s.Ext.User && !s.Set.Has(name) && name[0] != 'x' && !bundled.Has(name) {
		panic(syntax.Suggest(e.Errorf("%s is not a known extension", e.Text), name, append(bundled.Names(), "rv32", "rv64")))
	}
	return s.Set.Has(name)
}

// smallInt reads the usual literals, which are decimal or hexadecimal and fit in s64, without package big.
func smallInt(e *syntax.Expr) (int64, bool) {
	if e.Kind != syntax.Int {
		return 0, false
	}
	digits, base := e.Text, 10
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = hex, 16
	} else if digits[0] == '0' && len(digits) > 1 {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, base, 63)
	return int64(n), err == nil
}

// ParseInt reads a decimal, 0x, 0o or 0b literal, which may hold underscores.
func ParseInt(e *syntax.Expr) *big.Int {
	if n, ok := smallInt(e); ok {
		return big.NewInt(n)
	}
	text := e.Text
	if text[0] == '0' && (syntax.IsDigit(text[1]) || text[1] == '_') {
		panic(e.Errorf("%s has a leading zero; write binary with 0b, and decimal without the zero", text))
	}
	if len(text) > 2*MaxConstantBits {
		panic(e.Errorf("the constant has more than the limit of %d bits", MaxConstantBits))
	}
	n, ok := new(big.Int).SetString(text, 0)
	if !ok {
		panic(foreignNumber(e.Errorf("%s is not a number", text)))
	}
	return n
}
