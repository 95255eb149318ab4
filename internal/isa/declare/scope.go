package declare

import (
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"rivet/internal/isa/model"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// Scope holds the names that one extension's file declares, in one Set.
type Scope struct {
	Set    *model.Set
	Ext    *model.Extension
	decls  []syntax.Decl
	Names  map[string]*Symbol
	Order  []*Symbol
	Audit  *Audit
	Instrs []*Instr

	predeclared map[string]*model.Operand
}

// Symbol is a declared name. Which other field is set depends on the declaration.
type Symbol struct {
	Decl    syntax.Decl
	Operand *model.Operand
	States  []*model.State // one, or the elements of an array
	table   atomic.Pointer[model.Table]
}

// Declaration returns nil for a nil symbol.
func (sym *Symbol) Declaration() syntax.Decl {
	if sym == nil {
		return nil
	}
	return sym.Decl
}

// IsConstant reports whether it is declared by `let`.
func (sym *Symbol) IsConstant() bool {
	_, ok := sym.Decl.(*syntax.Constant)
	return ok
}

// Fn returns the helper that it names, or nil.
func (sym *Symbol) Fn() *syntax.Fn {
	fn, _ := sym.Decl.(*syntax.Fn)
	return fn
}

func (s *Scope) define(name syntax.Word, decl syntax.Decl) {
	if old := s.Names[name.Text]; old != nil {
		panic(name.Errorf("%s is already declared, %s", name.Text, old.Decl.Place().SeenFrom(name.Pos)))
	}
	if s.Names == nil {
		s.Names = map[string]*Symbol{}
	}
	sym := &Symbol{Decl: decl}
	s.Names[name.Text], s.Order = sym, append(s.Order, sym)
}

// Operand returns a declared or predeclared operand, or nil.
func (s *Scope) Operand(name string) *model.Operand {
	if sym := s.Names[name]; sym != nil {
		return sym.Operand
	}
	return s.predeclared[name]
}

// row binds the parameters of a family, and through outer those of the families around it.
type row struct {
	outer  *row
	params []syntax.Word
	cells  []syntax.Cell // nil for a number from a range
	number int64
}

// argument is what a family's parameter stands for: a cell, or else a number.
type argument struct {
	Cell   *syntax.Cell
	Number int64
}

func (r *row) Lookup(name string) (argument, bool) {
	for ; r != nil; r = r.outer {
		for i := range r.params {
			// Names are short and alike in length, so a look at the last byte spares most comparisons.
			if param := r.params[i].Text; len(param) != len(name) || param[len(param)-1] != name[len(param)-1] || param != name {
				continue
			}
			if r.cells == nil {
				return argument{Number: r.number}, true
			}
			return argument{Cell: &r.cells[i]}, true
		}
	}
	return argument{}, false
}

func (a argument) text() string {
	if a.Cell == nil {
		return strconv.FormatInt(a.Number, 10)
	}
	return a.Cell.Text
}

// rowUse is a row with the arguments that something has used.
type rowUse struct {
	*row
	used []usedArgument
}

type usedArgument struct {
	param string
	argument
}

// use is Lookup, and notes what it finds.
func (r *rowUse) use(name string) (argument, bool) {
	arg, ok := r.Lookup(name)
	if ok {
		r.note(name, arg)
	}
	return arg, ok
}

func (r *rowUse) note(param string, arg argument) {
	if found := (usedArgument{param, arg}); !slices.Contains(r.used, found) {
		r.used = append(r.used, found)
	}
}

// agrees reports whether the row has arguments that read as those of another row of the same families did.
func (r *row) agrees(used []usedArgument) bool {
	for _, u := range used {
		arg, ok := r.Lookup(u.param)
		if !ok || arg != u.argument && (arg.Cell == nil || u.Cell == nil || arg.Cell.Text != u.Cell.Text) {
			return false
		}
	}
	return true
}

// MaxDepth bounds how deeply cells, constants and helpers may stand for one another.
const MaxDepth = 64

// fill is fillExact for mnemonics and the names of CSRs, whose case does not matter.
func (r *row) fill(w syntax.Word) string { return strings.ToLower(r.fillExact(w)) }

// fillExact returns a name with each "{parameter}" replaced.
func (r *row) fillExact(w syntax.Word) string {
	const longest = 200
	var buffer [32]byte
	out, text := buffer[:0], w.Text
	if strings.IndexByte(text, '{') < 0 && len(text) <= longest {
		return text
	}
	for {
		before, rest, found := cutAt(text, '{')
		if out = append(out, before...); !found {
			break
		}
		name, after, _ := cutAt(rest, '}')
		arg, ok := r.Lookup(name)
		if !ok {
			panic(w.Errorf("%s is not a parameter of a family around this declaration", name))
		}
		if text = after; arg.Cell == nil {
			out = strconv.AppendInt(out, arg.Number, 10)
		} else {
			out = append(out, arg.Cell.Text...)
		}
	}
	if len(out) > longest {
		panic(w.Errorf("the name is longer than the limit of %d characters", longest))
	}
	name := string(out)
	if !isDotted(name) {
		panic(w.Errorf("%q is not a valid name; it may hold letters, digits, dots and underscores", name))
	}
	return name
}

// cutAt is strings.Cut for a few bytes, where a plain loop is quicker.
func cutAt(text string, c byte) (before, after string, found bool) {
	for i := range len(text) {
		if text[i] == c {
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// isDotted reports whether text is a name that may also hold dots.
func isDotted(text string) bool {
	for i := range len(text) {
		if c := text[i]; !syntax.IsLetter(c) && !syntax.IsDigit(c) && c != '.' {
			return false
		}
	}
	return text != "" && syntax.IsLetter(text[0])
}

// KnownNames returns the names that a file and the families around a place declare.
func (s *Scope) KnownNames(r *row) []string {
	names := slices.Collect(maps.Keys(s.Names))
	for ; r != nil; r = r.outer {
		for _, p := range r.params {
			names = append(names, p.Text)
		}
	}
	return names
}

// MaxFileSteps bounds the work of checking one file, over all of its behaviours and tests.
const MaxFileSteps = 1 << 22

// Audit is what checking a file keeps track of. A scope has one only while Load runs.
type Audit struct {
	Steps   int
	Inlined map[*syntax.Fn]bool
	Report  func(*diag.Diagnostic) // takes a warning, or nil
}

// Table returns the entries of a declared table, which are read when first needed.
func (s *Scope) Table(sym *Symbol) (*model.Table, Type) {
	d := sym.Decl.(*syntax.Table)
	t := s.declaredInt(d.Type, "an entry", 64)
	if table := sym.table.Load(); table != nil {
		return table, t
	}
	list := syntax.Must(d.Entries.Expr())
	if list.Kind != syntax.List || len(list.Args) == 0 || len(list.Args) > maxTableLength {
		panic(list.Start().Errorf("a table is a list of 1 to %d constants", maxTableLength))
	}
	table := &model.Table{Name: d.Text, Bits: t.Bits}
	for _, entry := range list.Args {
		var n *big.Int
		if entry.Kind == syntax.Int {
			n = ParseInt(entry)
		} else {
			n = big.NewInt(s.constant(entry, nil))
		}
		if !Fits(n, t.Bits) {
			panic(entry.Start().Errorf("the constant %s does not fit in %s", n, t))
		}
		table.Values = append(table.Values, bitvec.FromBig(t.Bits, n).Uint64())
	}
	sym.table.CompareAndSwap(nil, table)
	return sym.table.Load(), t
}
