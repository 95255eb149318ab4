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

// knownForm is the operands, syntax and rules of a member of a family. They hold for each row that has the same
// arguments where they used any.
type knownForm struct {
	form     *model.Form
	used     []usedArgument
	encoding knownEncoding // of the last instruction that had this form
}

// mostKnownForms bounds the search among those of one declaration.
const mostKnownForms = 8

// readForm returns what later rows can use again, or nil outside a family.
func (rd *reader) readForm(f *model.Form, m *member, mnemonic, text *syntax.Word, where []*syntax.Expr) *knownForm {
	f.Ext, f.Source, f.Offset = m.scope.Ext, mnemonic.Source, mnemonic.Offset
	r := rowUse{row: m.row}
	if m.row == nil {
		m.scope.declareForm(f, *mnemonic, *text, where, &r)
		return nil
	}
	known := rd.forms[text]
	for _, k := range known {
		if k.form.Ext == f.Ext && m.row.agrees(k.used) { // two extensions may include one file
			f.Mnemonic, f.Operands, f.Syntax, f.Where = m.row.fill(*mnemonic), k.form.Operands, k.form.Syntax, k.form.Where
			return k
		}
	}
	m.scope.declareForm(f, *mnemonic, *text, where, &r)
	if rd.forms == nil {
		rd.forms = map[*syntax.Word][]*knownForm{}
	}
	k := &knownForm{form: f, used: r.used}
	rd.forms[text] = append(known[max(len(known)+1-mostKnownForms, 0):], k)
	return k
}

func (s *Scope) declareForm(f *model.Form, mnemonic, text syntax.Word, where []*syntax.Expr, r *rowUse) {
	var h header
	s.readHeader(&h, text, r, 0)
	f.Mnemonic, f.Operands, f.Syntax = r.fill(mnemonic), exactCopy(h.operands[:h.count]), exactCopy(h.tokens[:h.length])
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
	f.Where = slices.Clip(s.rules(where, f, r))
}

// exactCopy returns a copy that can be shared, since to append to it moves it.
func exactCopy[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	kept := make([]T, len(items))
	copy(kept, items)
	return kept
}

func (s *Scope) readHeader(h *header, w syntax.Word, r *rowUse, depth int) {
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
		if arg, _ := r.use(name); arg.Cell != nil && depth < deepestCell {
			s.readHeader(h, arg.Cell.Word, r, depth+1)
			continue
		}
		o := s.Operand(name)
		switch {
		case o == nil:
			known := append(s.KnownNames(r.row), slices.Collect(maps.Keys(s.predeclared))...)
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
