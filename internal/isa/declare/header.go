package declare

import (
	"maps"
	"slices"
	"strings"

	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// punctuation is what a header may hold beside operands.
const punctuation = ",()[]{}!+-*<>:@&|^~%/?$"

const (
	longestSyntax = 64
	longestLine   = 4096
	deepestCell   = 4 // how often a cell in a header or an encoding may name another
)

// header collects the syntax of a form.
type header struct {
	operands [model.MaxOperands]*model.Operand
	tokens   [longestSyntax]byte
	count    int
	length   int
	read     int
}

// countText adds w to the text of a header or an encoding that has been read, cells included.
func countText(total *int, w syntax.Word) {
	if *total += len(w.Text) + 1; *total > longestLine {
		panic(w.Errorf("the line is longer than the limit of %d characters", longestLine))
	}
}

// recent holds parts of the latest declaration, which the next row of a family mostly repeats.
type recent struct {
	operands []*model.Operand
	syntax   []byte
	fields   []model.Field
	rules    map[*syntax.Expr]compiledRule
}

// share returns a lasting copy of items, which is the last one if they are equal.
func share[T comparable](last *[]T, items []T) []T {
	if !slices.Equal(*last, items) {
		*last = slices.Clip(slices.Clone(items))
	}
	return *last
}

func (s *Scope) declareForm(f *model.Form, mnemonic, text syntax.Word, where []*syntax.Expr, r *row) {
	var h header
	s.readHeader(&h, text, r, 0)
	*f = model.Form{
		Mnemonic: r.fill(mnemonic), Operands: share(&s.recent.operands, h.operands[:h.count]), Syntax: share(&s.recent.syntax, h.tokens[:h.length]),
		Ext: s.Ext, Source: mnemonic.Source, Offset: mnemonic.Offset,
	}
	// Only a trailing ", operand" can be left out. Elsewhere an optional operand must be written.
	tail := f.Syntax
	for i := len(f.Operands) - 1; i >= 0; i-- {
		n := len(tail)
		if o := f.Operands[i]; !o.Optional {
			tail = nil
		} else if n > 0 && int(tail[n-1]) == i && (n == 1 || tail[n-2] == ',') {
			tail = tail[:max(n-2, 0)]
		} else {
			panic(text.Errorf("%s has a default, so it comes last, after a comma", o.Name))
		}
	}
	f.Where = s.rules(where, f, r)
}

func (s *Scope) readHeader(h *header, w syntax.Word, r *row, depth int) {
	countText(&h.read, w)
	for i := 0; i < len(w.Text); {
		c, at := w.Text[i], w.Plus(i)
		if syntax.IsSpace(c) {
			i++
			continue
		}
		if h.length == longestSyntax {
			panic(at.Errorf("the header has more than the limit of %d parts", longestSyntax))
		}
		name := w.Text[i : i+syntax.NameLength(w.Text[i:])]
		if i += max(len(name), 1); name == "" {
			if strings.IndexByte(punctuation, c) < 0 {
				panic(at.Errorf("a header holds operands and the punctuation %s", punctuation))
			}
			h.tokens[h.length] = c
			h.length++
			continue
		}
		if arg, _ := r.Lookup(name); arg.Cell != nil && depth < deepestCell {
			s.readHeader(h, arg.Cell.Word, r, depth+1)
			continue
		}
		o := s.Operand(name)
		switch {
		case o == nil:
			known := append(s.KnownNames(r), slices.Collect(maps.Keys(s.predeclared))...)
			panic(syntax.Suggest(at.Errorf("%s is not a declared operand", name), name, known).
				Notef("declare it with a line such as: operand %s: u5", name))
		case slices.Contains(h.operands[:h.count], o):
			panic(at.Errorf("%s stands twice in the header", name))
		case h.count == model.MaxOperands:
			panic(at.Errorf("an instruction has at most %d operands", model.MaxOperands))
		}
		h.operands[h.count], h.tokens[h.length] = o, byte(h.count)
		h.count++
		h.length++
	}
}
