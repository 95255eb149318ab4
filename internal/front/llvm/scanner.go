package llvm

import (
	"strconv"
	"strings"

	"rivet/internal/base/diag"
)

// scanner reads tokens straight from the text, as the grammar asks for them. Between calls, pos is at the first
// byte of a token or at the end. A syntax error panics with a *diag.Diagnostic, which catch turns into an error.
type scanner struct {
	source *diag.Source
	text   string
	pos    int
	depth  int // of the types and constants being read
}

// catch is deferred by every entry to the parser.
func catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case *diag.Diagnostic:
		*err = failure
	default:
		panic(failure)
	}
}

func (s *scanner) errorAt(at int, format string, args ...any) *diag.Diagnostic {
	return s.source.Errorf(at, format, args...)
}

func (s *scanner) failAt(at int, format string, args ...any) { panic(s.errorAt(at, format, args...)) }

// unexpected describes the next token as not being what the grammar wants.
func (s *scanner) unexpected(want string) *diag.Diagnostic {
	if s.pos >= len(s.text) {
		return s.errorAt(len(strings.TrimRight(s.text, " \t\r\n")), "expected %s, but the file ends here", want)
	}
	end := min(s.nameEnd(s.pos+1), s.pos+40)
	if c := s.peek(); !isNameByte(c) && !strings.ContainsRune("%@!#", rune(c)) {
		end = s.pos + 1
	}
	return s.errorAt(s.pos, "expected %s, found %q", want, s.text[s.pos:end])
}

// nest guards a recursive rule; the caller decrements depth when done.
func (s *scanner) nest() {
	if s.depth++; s.depth > MaxNesting {
		s.failAt(s.pos, "types and constants nest deeper than the limit of %d", MaxNesting)
	}
}

// nameBytes has a 1 for each byte that can be part of a name: letters, digits and $ - . _
const nameBytes = "0000000000000000" + "0000000000000000" + "0000100000000110" + "1111111111000000" +
	"0111111111111111" + "1111111111100001" + "0111111111111111" + "1111111111100000" +
	"0000000000000000" + "0000000000000000" + "0000000000000000" + "0000000000000000" +
	"0000000000000000" + "0000000000000000" + "0000000000000000" + "0000000000000000"

func isNameByte(c byte) bool { return nameBytes[c] == '1' }
func isDigit(c byte) bool    { return c-'0' < 10 }
func isLetter(c byte) bool   { return c|0x20-'a' < 26 }

// startsToken reports whether c is neither space nor the possible start of a comment.
func startsToken(c byte) bool { return c > ' ' && c != ';' && c != '/' }

// seek moves to the first token at or after an offset.
func (s *scanner) seek(at int) {
	if text := s.text; uint(at+1) < uint(len(text)) {
		c, next := text[at], text[at+1]
		if c == ' ' {
			c = next
			at++
		}
		if startsToken(c) {
			s.pos = at
			return
		}
	}
	s.seekFar(at)
}

// seekFar is seek for more than one space.
func (s *scanner) seekFar(at int) {
	text := s.text
	for at < len(text) {
		switch c := text[at]; {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			if at++; at+windowSize <= len(text) {
				at += wholeWindow(text[at:]).leadingSpaces()
			}
		case c == ';':
			at = s.lineEnd(at)
		case c == '/' && strings.HasPrefix(text[at:], "/*"):
			length := strings.Index(text[at+2:], "*/")
			if length < 0 {
				s.failAt(at, "this comment is never closed")
			}
			at += length + 4
		default:
			s.pos = at
			return
		}
	}
	s.pos = len(text)
}

func (s *scanner) lineEnd(at int) int { return s.find('\n', at) }

// find returns the offset of the next c, or the length of the text.
func (s *scanner) find(c byte, at int) int {
	if i := strings.IndexByte(s.text[at:], c); i >= 0 {
		return at + i
	}
	return len(s.text)
}

func (s *scanner) byteAt(at int) byte {
	if at < len(s.text) {
		return s.text[at]
	}
	return 0
}

func (s *scanner) peek() byte { return s.byteAt(s.pos) }

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.seek(s.pos + 1)
	return true
}

func (s *scanner) expect(c byte) {
	if rest := s.text[s.pos:]; len(rest) > 2 && rest[0] == c && rest[1] == ' ' && startsToken(rest[2]) {
		s.pos += 2
	} else if !s.accept(c) {
		s.failWithout(c)
	}
}

func (s *scanner) failWithout(c byte) { panic(s.unexpected(strconv.Quote(string(rune(c))))) }

// follows reports whether the text goes on in just this way. It is for what LLVM prints; others may space it otherwise.
func (s *scanner) follows(usual string) bool { return strings.HasPrefix(s.text[s.pos:], usual) }

// shortNumber reads the word at an offset if it is a number of a few digits. Otherwise end is 0.
func (s *scanner) shortNumber(at int) (n int64, end int) {
	if at+windowSize >= len(s.text) {
		return 0, 0
	}
	rest := s.text[at:]
	n, digits := wholeWindow(rest).leadingNumber()
	if digits == 0 || isNameByte(rest[digits]) {
		return 0, 0
	}
	return n, at + digits
}

// more drives a loop over a list with commas: it reports whether element i follows, or else consumes the closer.
func (s *scanner) more(i int, closer byte) bool {
	if s.accept(closer) {
		return false
	}
	if i > 0 && !s.accept(',') {
		panic(s.unexpected(`"," or "` + string(rune(closer)) + `"`))
	}
	return true
}

func (s *scanner) nameEnd(at int) int {
	text := s.text
	for at < len(text) && isNameByte(text[at]) {
		at++
	}
	return at
}

// peekWord returns the keyword or number that comes next, if any.
func (s *scanner) peekWord() string { return s.text[s.pos:s.nameEnd(s.pos)] }

// skip consumes what peekWord returned.
func (s *scanner) skip(word string) { s.seek(s.pos + len(word)) }

func (s *scanner) word() string {
	word := s.peekWord()
	s.skip(word)
	return word
}

func (s *scanner) acceptWord(word string) bool {
	end := s.pos + len(word)
	if end > len(s.text) || s.text[s.pos] != word[0] || s.text[s.pos:end] != word || isNameByte(s.byteAt(end)) {
		return false
	}
	s.seek(end)
	return true
}

func (s *scanner) expectWord(word string) {
	if !s.acceptWord(word) {
		panic(s.unexpected(strconv.Quote(word)))
	}
}

// decimal returns the number that a word spells, if it is all digits and fits.
func decimal(word string) (n int64, ok bool) {
	if word == "" || len(word) > 19 {
		return 0, false
	}
	for i := range len(word) {
		if !isDigit(word[i]) {
			return 0, false
		}
		n = n*10 + int64(word[i]-'0')
	}
	return n, n >= 0
}

// count reads a number from 0 to limit.
func (s *scanner) count(what string, limit int64) int64 {
	if n, end := s.shortNumber(s.pos); end != 0 && n <= limit {
		s.seek(end)
		return n
	}
	word := s.peekWord()
	n, ok := decimal(word)
	if !ok && (word == "" || strings.Trim(word, "0123456789") != "") {
		panic(s.unexpected(what))
	}
	if !ok || n > limit {
		s.failAt(s.pos, "%s is too large for %s; the limit is %d", word, what, limit)
	}
	s.skip(word)
	return n
}

// rawString reads a string and leaves its escapes alone.
func (s *scanner) rawString() string {
	if s.peek() != '"' {
		panic(s.unexpected("a string"))
	}
	start, end := s.pos+1, s.find('"', s.pos+1)
	if end == len(s.text) {
		s.failAt(s.pos, "this string is never closed")
	}
	s.seek(end + 1)
	return s.text[start:end]
}

func (s *scanner) string() string {
	raw := s.rawString()
	if strings.IndexByte(raw, '\\') < 0 {
		return raw
	}
	return string(appendUnescaped(make([]byte, 0, len(raw)), raw))
}

// appendUnescaped decodes \\ and \XX. As in LLVM, any other backslash stands for itself.
func appendUnescaped(out []byte, raw string) []byte {
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		switch {
		case c != '\\':
		case i+1 < len(raw) && raw[i+1] == '\\':
			i++
		case i+2 < len(raw) && hexDigit(raw[i+1])|hexDigit(raw[i+2]) >= 0:
			c = byte(hexDigit(raw[i+1])<<4 | hexDigit(raw[i+2]))
			i += 2
		}
		out = append(out, c)
	}
	return out
}

func hexDigit(c byte) int {
	switch {
	case isDigit(c):
		return int(c - '0')
	case c|0x20-'a' < 6:
		return int(c|0x20-'a') + 10
	}
	return -1
}

// name reads a sigil and the plain or quoted name after it.
func (s *scanner) name(sigil byte) string {
	if s.peek() != sigil {
		panic(s.unexpected("a name that starts with " + string(rune(sigil))))
	}
	s.pos++
	if s.peek() == '"' {
		return s.string()
	}
	name := s.peekWord()
	if name == "" {
		s.failAt(s.pos-1, "expected a name after %c", sigil)
	}
	s.skip(name)
	return name
}

// skipGroup skips from an opening bracket of any kind to just past its partner.
func (s *scanner) skipGroup() {
	start := s.pos
	for at, depth := start, 0; at < len(s.text); at++ {
		switch s.text[at] {
		case '(', '[', '{', '<':
			depth++
		case ')', ']', '}', '>':
			if depth--; depth == 0 {
				s.seek(at + 1)
				return
			}
		case '"':
			at = s.find('"', at+1)
		case ';':
			at = s.lineEnd(at)
		}
	}
	s.failAt(start, "this %q is never closed", s.text[start:start+1])
}

// braceFinder skips function bodies. Braces and quotes are rare in them, so it jumps from one to the next with the
// processor's byte search, and remembers where the next of each kind is so that no stretch is searched twice.
type braceFinder struct{ opener, closer, quote int }

// skipBody skips from the opening brace of a body to just past its partner.
func (b *braceFinder) skipBody(s *scanner) {
	start := s.pos
	for at, depth := start+1, 1; at < len(s.text); {
		if b.opener < at {
			b.opener = s.find('{', at)
		}
		if b.closer < at {
			b.closer = s.find('}', at)
		}
		if b.quote < at {
			b.quote = s.find('"', at)
		}
		next := min(b.opener, b.closer, b.quote)
		before := s.text[at:next]
		switch {
		case next == len(s.text):
		case strings.IndexByte(before[strings.LastIndexByte(before, '\n')+1:], ';') >= 0:
			next = s.lineEnd(next)
		case next == b.quote:
			next = s.find('"', next+1)
		case next == b.opener:
			depth++
		default:
			if depth--; depth == 0 {
				s.seek(next + 1)
				return
			}
		}
		at = next + 1
	}
	panic(s.errorAt(start, "the body of this function is never closed").Notef("is the file cut short?"))
}
