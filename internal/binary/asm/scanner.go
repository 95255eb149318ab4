package asm

import (
	"math"
	"strings"
)

// scanner is the place in the current input.
type scanner struct {
	input *input
	text  string
	at    int
	start int // of the statement
	floor int // how many open conditions belong to outer inputs
	nest  int // of the expression being read
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isNameStart(c byte) bool {
	return (c|0x20)-'a' < 26 || c == '.' || c == '_' || c == '$' || c >= 0x80
}

func isNamePart(c byte) bool {
	const (
		below64 = 1<<'$' | 1<<'.' | (1<<10-1)<<'0'
		above64 = (1<<26-1)<<('A'-64) | 1<<('_'-64) | (1<<26-1)<<('a'-64)
	)
	return [4]uint64{below64, above64, math.MaxUint64, math.MaxUint64}[c>>6]>>(c&63)&1 != 0
}

// lower returns a word in lower case, which costs nothing if it is so already.
func lower(word string) string {
	for i := range len(word) {
		if word[i]-'A' < 26 {
			return strings.ToLower(word)
		}
	}
	return word
}

// peek returns the next byte. The end of the input reads as a line end.
func (s *scanner) peek() byte { return s.ahead(0) }

func (s *scanner) ahead(n int) byte {
	if s.at+n < len(s.text) {
		return s.text[s.at+n]
	}
	return '\n'
}

// skipSpace passes blanks and /* comments */. It stops at a comment that is never closed.
func (s *scanner) skipSpace() {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case c == ' ' || c == '\t':
			text, at := s.text, s.at+1
			for at < len(text) && text[at] == ' ' {
				at++
			}
			s.at = at
		case c > '/' && c != 0xc2:
			return
		case c == '\r' || c == '\f' || c == '\v':
			s.at++
		case c == 0xc2 && s.ahead(1) == 0xa0: // a no-break space, as pasted from a web page
			s.at += 2
		case c == '/' && s.ahead(1) == '*':
			length := strings.Index(s.text[s.at+2:], "*/")
			if length < 0 {
				return
			}
			s.at += length + 4
		default:
			return
		}
	}
}

// next passes space and returns the byte after it.
func (s *scanner) next() byte {
	s.skipSpace()
	return s.peek()
}

func (s *scanner) accept(c byte) bool {
	if s.next() != c {
		return false
	}
	s.at++
	return true
}

// atEnd reports whether the statement has no more words.
func (s *scanner) atEnd() bool {
	c := s.next()
	return c == '\n' || c == ';' || c == '#' || c == '/' && s.ahead(1) == '/'
}

// word reads a name, or nothing.
func (s *scanner) word() string {
	s.skipSpace()
	start := s.at
	if !isNameStart(s.peek()) {
		return ""
	}
	text, end := s.text, start+1
	for end < len(text) && isNamePart(text[end]) && (text[end] != 0xc2 || !strings.HasPrefix(text[end:], "\u00a0")) {
		end++
	}
	s.at = end
	return s.text[start:end]
}

// passTerminator moves from the end of a statement to the start of the next.
func (s *scanner) passTerminator() {
	if c := s.peek(); c == '\n' || c == ';' {
		s.at = min(s.at+1, len(s.text))
	} else if length := strings.IndexByte(s.text[s.at:], '\n'); length >= 0 {
		s.at += length + 1
	} else {
		s.at = len(s.text)
	}
}

// skipToken passes one byte, or a whole string or character constant.
func (s *scanner) skipToken() {
	switch s.peek() {
	case '"':
		for s.at++; s.peek() != '"' && s.peek() != '\n'; s.at++ {
			if s.peek() == '\\' && s.ahead(1) != '\n' {
				s.at++
			}
		}
		if s.peek() == '"' {
			s.at++
		}
		return
	case '\'':
		if s.ahead(1) == '\\' && s.ahead(3) == '\'' {
			s.at += 3
		} else if s.ahead(2) == '\'' && s.ahead(1) != '\n' {
			s.at += 2
		}
	case '/':
		if s.ahead(1) == '*' { // a comment that is never closed
			s.at = len(s.text) - 1
		}
	}
	s.at++
}

// restOfStatement returns the text up to the terminator.
func (s *scanner) restOfStatement() string {
	s.skipSpace()
	start, end := s.at, s.at
	for !s.atEnd() {
		s.skipToken()
		end = s.at
	}
	return s.text[start:end]
}

func (s *scanner) skipStatement() {
	s.restOfStatement()
	s.passTerminator()
}

func (a *Assembler) endStatement() {
	if !a.atEnd() {
		a.expected("the end of the statement")
	}
	a.passTerminator()
}

func (a *Assembler) expect(c byte) {
	if !a.accept(c) {
		a.expected(`"` + string(c) + `"`)
	}
}

// list calls item for each of the comma-separated items that end the statement, which may be none.
func (a *Assembler) list(item func()) {
	if a.atEnd() {
		return
	}
	for item(); a.accept(','); {
		item()
	}
}

// symbolName reads a name, which may be in quotes.
func (a *Assembler) symbolName(what string) string {
	if name := a.word(); name != "" {
		return name
	}
	switch {
	case a.peek() == '/' && a.ahead(1) == '*':
		a.fail("this comment is never closed")
	case a.peek() != '"':
		a.expected(what)
	}
	at := a.at
	name := a.quoted()
	if name == "" || strings.Contains(name, "\x00") {
		a.failAt(at, "a name cannot be empty or hold a zero byte")
	}
	return name
}

// quoted reads a string with C's escapes.
func (a *Assembler) quoted() string {
	if a.next() != '"' {
		a.expected("a string in double quotes")
	}
	open := a.at
	a.at++
	var decoded []byte
	for run := a.at; ; {
		switch a.peek() {
		case '"':
			a.at++
			if decoded == nil {
				return a.text[run : a.at-1]
			}
			return string(append(decoded, a.text[run:a.at-1]...))
		case '\n':
			a.failAt(open, "this string is not closed on its line")
		case '\\':
			decoded = append(decoded, a.text[run:a.at]...)
			decoded = append(decoded, a.escape())
			run = a.at
		default:
			a.at++
		}
	}
}

func (a *Assembler) escape() (value byte) {
	start := a.at
	a.at++
	c := a.peek()
	switch i := strings.IndexByte(`abfnrtv\"'`, c); {
	case i >= 0:
		a.at++
		return "\a\b\f\n\r\t\v\\\"'"[i]
	case c-'0' < 8:
		for ; a.at < start+4 && a.peek()-'0' < 8; a.at++ {
			value = value<<3 | (a.peek() - '0')
		}
	case c|0x20 == 'x' && digitValue(a.ahead(1)) < 16:
		for a.at++; digitValue(a.peek()) < 16; a.at++ {
			value = value<<4 | digitValue(a.peek())
		}
	default:
		a.failAt(start, "unknown escape sequence")
	}
	return value
}

func digitValue(c byte) byte {
	switch {
	case isDigit(c):
		return c - '0'
	case (c|0x20)-'a' < 26:
		return (c | 0x20) - 'a' + 10
	}
	return 0xff
}
