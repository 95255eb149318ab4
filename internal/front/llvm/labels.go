package llvm

import (
	"fmt"
	"strings"

	"rivet/internal/ir"
)

// labelKey names a block whose address is taken.
type labelKey struct {
	function string
	block    string
	numbered bool
}

type labelUse struct {
	key labelKey
	at  int
}

// findLabels gives a symbol to every block that a blockaddress names. It searches the whole text first, since one
// function may name a block of another that is being compiled at the same time.
func (t *topLevel) findLabels() {
	const keyword = "blockaddress"
	for from := 0; ; {
		at := t.findRare(keyword, strings.IndexByte(keyword, 'k'), from)
		if at < 0 {
			return
		}
		if end := t.endOfQuoted(from+strings.LastIndexByte(t.text[from:at], '\n')+1, at); end > at {
			from = end
			continue
		}
		from = at + len(keyword)
		withinName := at > 0 && (isNameByte(t.text[at-1]) || t.text[at-1] == '@' || t.text[at-1] == '%')
		if t.seek(from); t.peek() == '(' && !withinName {
			t.addLabel(t.labelOperands(), at)
		}
	}
}

// findRare returns the next offset of a word, or -1. It is quick if the byte at index rare of the word is rare in the text.
func (s *scanner) findRare(word string, rare, from int) int {
	for at := from + rare; at < len(s.text); at++ {
		if at = s.find(word[rare], at); strings.HasPrefix(s.text[at-rare:], word) {
			return at - rare
		}
	}
	return -1
}

// endOfQuoted returns the end of the comment or string that holds an offset, or 0. Nothing is open at from.
func (s *scanner) endOfQuoted(from, at int) int {
	for ; from < at; from++ {
		switch s.text[from] {
		case ';':
			return s.lineEnd(from)
		case '"':
			if from = s.find('"', from+1); from > at {
				return min(from+1, len(s.text))
			}
		}
	}
	return 0
}

func (p *parser) labelOperands() (key labelKey) {
	p.expect('(')
	key.function = p.globalName()
	p.expect(',')
	key.numbered = isDigit(p.byteAt(p.pos + 1))
	key.block = p.name('%')
	p.expect(')')
	return key
}

func (t *topLevel) addLabel(key labelKey, at int) {
	if t.labels[key] != ir.NoSym {
		return
	}
	function := t.mustLookup(key.function, at)
	if function.Kind != ir.GlobalFunc || !function.Defined {
		t.failAt(at, "@%s is not a function that this file defines", key.function)
	}
	name := fmt.Sprintf("blockaddress.%d", len(t.labels))
	for t.lookup(name) != nil {
		name += "_"
	}
	label := &ir.Global{Name: name, Kind: ir.GlobalLabel, Linkage: ir.Private, Defined: true, Target: function.Sym}
	t.add(label, symbol{}, at)
	t.labels[key] = label.Sym
	s := &t.symbols[function.Sym]
	s.labels = append(s.labels, labelUse{key, at})
}

func (p *parser) blockAddress(t ir.Type) ir.Value {
	at := p.pos
	p.expectWord("blockaddress")
	sym := p.labels[p.labelOperands()]
	if sym == ir.NoSym {
		p.failAt(at, "a blockaddress cannot follow a string of several lines on its last line")
	}
	return p.f.Address(t, sym, 0)
}

func (p *parser) placeLabels(s *symbol) {
	for _, use := range s.labels {
		index := p.localNamed(use.key.block)
		if n, ok := decimal(use.key.block); ok && use.key.numbered {
			index = p.localNumbered(n, false)
		}
		l := p.locals[index]
		if l.kind != blockLocal || l.block == ir.Entry {
			p.failAt(use.at, "@%s has no block %%%s whose address can be taken", use.key.function, use.key.block)
		}
		p.f.Blocks[l.block].Label = p.labels[use.key]
	}
}
