package llvm

import (
	"encoding/binary"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (k *keyword) text() string {
	return string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(k.bytes[0])), uint64(k.bytes[1]))[:k.length])
}

// The parser does not ask the vocabulary about a keyword, so it must have nothing else to say.
func TestKeywordsAgreeWithVocabulary(t *testing.T) {
	for _, k := range keywords.entries[1 : keywords.count+1] {
		word := k.text()
		if keywordNamed(word).role != k.role {
			t.Errorf("%s has two roles", word)
		}
		for kind, listed := range map[wordKind]bool{attributeWord: false, parameterWord: k.role == attrRole, conventionWord: k.role == fastConventionRole} {
			if listed && kind.fateOf(word, "").refused || !listed && kind.knows(word) {
				t.Errorf("the keyword %s does not agree with the list of %s words", word, kind)
			}
		}
	}
	for _, list := range vocabulary() {
		if len(list.words) > len(list.slots)/2 {
			t.Errorf("the list that starts with %s needs more slots", list.words[0])
		}
	}
}

// Each quick way to read a token gives what reading it byte by byte does.
func TestWindowsAgreeWithBytes(t *testing.T) {
	pieces := []string{" ", "  ", "         ", "\n", "\t", ",", ":", "]", "*", "-", ".", "$", "_", "/", "; c\n", "/* c */", "\x00", "\x8a", "\xff", "0", "7", "99", "1234567", "x"}
	words := []string{"x"}
	for _, k := range keywords.entries[1 : keywords.count+1] {
		words = append(words, k.text(), k.text()[:k.length-1])
	}
	piece := rapid.OneOf(rapid.SampledFrom(pieces), rapid.SampledFrom(words))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 50, 200).Draw(t, "pieces"), "") + " */"
		for at := range len(text) {
			s := scanner{text: text, pos: at}
			word := s.peekWord()
			if k := s.keyword(); k != keywordNamed(word) || k.role != noRole && k.text() != word {
				t.Fatalf("%q is taken for the keyword %q", text[at:], k.text())
			}
			want, isNumber := decimal(word)
			short := isNumber && len(word) <= windowSize && at+windowSize < len(text)
			if n, end := s.shortNumber(at); short != (end != 0) || short && (n != want || end != at+len(word)) {
				t.Fatalf("%q is taken for the number %d, of %d bytes", text[at:], n, end-at)
			}
			next := len(text) - len(strings.TrimLeft(text[at:], " \n\t"))
			if c := s.byteAt(next); c != ';' && c != '/' {
				if s.seek(at); s.pos != next {
					t.Fatalf("the first token of %q is not at %d", text[at:], s.pos-at)
				}
			}
		}
	})
}
