package isa

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// scope holds the names that one extension's file declares, in one Set.
type scope struct {
	set    *Set
	ext    *Extension
	decls  []syntax.Decl
	names  map[string]*symbol
	order  []*symbol
	audit  *audit
	recent recent
}

// symbol is a declared name. Which other field is set depends on the declaration.
type symbol struct {
	decl    syntax.Decl
	operand *Operand
	states  []*State // one, or the elements of an array
	table   atomic.Pointer[Table]
}

// declaration returns nil for a nil symbol.
func (sym *symbol) declaration() syntax.Decl {
	if sym == nil {
		return nil
	}
	return sym.decl
}

func (sym *symbol) isConstant() bool {
	_, ok := sym.decl.(*syntax.Constant)
	return ok
}

func (sym *symbol) fn() *syntax.Fn {
	fn, _ := sym.decl.(*syntax.Fn)
	return fn
}

func (s *scope) define(name syntax.Word, decl syntax.Decl) {
	if old := s.names[name.Text]; old != nil {
		panic(name.Errorf("%s is already declared, %s", name.Text, old.decl.Place().SeenFrom(name.Pos)))
	}
	if s.names == nil {
		s.names = map[string]*symbol{}
	}
	sym := &symbol{decl: decl}
	s.names[name.Text], s.order = sym, append(s.order, sym)
}

// operand returns a declared or predeclared operand, or nil.
func (s *scope) operand(name string) *Operand {
	if sym := s.names[name]; sym != nil {
		return sym.operand
	}
	return s.set.predeclared[name]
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
	cell   *syntax.Cell
	number int64
}

func (r *row) lookup(name string) (argument, bool) {
	for ; r != nil; r = r.outer {
		for i := range r.params {
			if r.params[i].Text != name {
				continue
			}
			if r.cells == nil {
				return argument{number: r.number}, true
			}
			return argument{cell: &r.cells[i]}, true
		}
	}
	return argument{}, false
}

func (a argument) text() string {
	if a.cell == nil {
		return strconv.FormatInt(a.number, 10)
	}
	return a.cell.Text
}

// maxDepth bounds how deeply cells, constants and helpers may stand for one another.
const maxDepth = 64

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
		before, rest, found := strings.Cut(text, "{")
		if out = append(out, before...); !found {
			break
		}
		name, after, _ := strings.Cut(rest, "}")
		arg, ok := r.lookup(name)
		if !ok {
			panic(w.Errorf("%s is not a parameter of a family around this declaration", name))
		}
		out, text = append(out, arg.text()...), after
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

// isDotted reports whether text is a name that may also hold dots.
func isDotted(text string) bool {
	for _, c := range []byte(text) {
		if !syntax.IsLetter(c) && !syntax.IsDigit(c) && c != '.' {
			return false
		}
	}
	return text != "" && syntax.IsLetter(text[0])
}

// knownNames returns the names that a file and the families around a place declare.
func (s *scope) knownNames(r *row) []string {
	names := slices.Collect(maps.Keys(s.names))
	for ; r != nil; r = r.outer {
		for _, p := range r.params {
			names = append(names, p.Text)
		}
	}
	return names
}

// suggest adds the nearest of the known names to an error about an unknown one.
func suggest(d *diag.Diagnostic, name string, known []string) *diag.Diagnostic {
	if near := diag.Nearest(name, slices.Values(known)); near != "" && near != name {
		d = d.Notef("did you mean %q?", near)
	}
	return d
}
