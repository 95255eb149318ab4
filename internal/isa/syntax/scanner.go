package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"rivet/internal/base/diag"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	endOfLine
	nameToken
	intToken
	floatToken
	stringToken
	punctuation
)

// parser scans on demand and holds one token. The first error ends the parse, by a panic that
// parseSpan recovers.
type parser struct {
	source *diag.Source
	text   string // the source, up to the end of what is being parsed
	skim   bool

	kind     tokenKind
	token    string
	at, end  int // of the token
	previous int // the end of the token before

	brackets int // open parentheses and square brackets, inside which lines run on
	depth    int
}

func parseSpan(from Pos, end int, parse func(*parser)) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *diag.Diagnostic:
			err = withCure(r)
		default:
			panic(r)
		}
	}()
	parse(&parser{source: from.Source, text: from.Source.Text[:end], end: from.Offset})
	return nil
}

func (p *parser) pos() Pos { return Pos{p.source, p.at} }

func (p *parser) fail(format string, args ...any) { panic(p.pos().Errorf(format, args...)) }

func (p *parser) expected(what string) {
	found := fmt.Sprintf("%q", p.token)
	switch p.kind {
	case endOfFile:
		found = "the end of the text"
	case endOfLine:
		found = "the end of the line"
	}
	p.fail("expected %s, found %s", what, found)
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxNesting {
		p.fail("nesting is deeper than the limit of %d", MaxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

// The classes of bytes, as bits of an entry in classes.
const (
	letter = 1 << iota
	digit
	space
	prime
	structural // what balancedEnd has to look at
)

var classes = func() (table [256]uint8) {
	for class, members := range [...]string{
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", "0123456789", " \t\r\f", "'", "([{)]}\"/,;\n",
	} {
		for _, c := range []byte(members) {
			table[c] = 1 << class
		}
	}
	return table
}()

// skipClass returns the first place from i on whose byte is of none of some classes.
func skipClass(text string, i int, class uint8) int {
	for i < len(text) && classes[text[i]]&class != 0 {
		i++
	}
	return i
}

// IsLetter reports whether a name can start with c.
func IsLetter(c byte) bool { return classes[c] == letter }

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return classes[c] == digit }

// IsSpace reports whether c is white space within a line.
func IsSpace(c byte) bool { return classes[c] == space }

// NameLength returns the length of the name or number that opens text. A name may hold primes, as
// the manual's rd' does.
func NameLength(text string) int {
	if text == "" || text[0] == '\'' {
		return 0
	}
	return skipClass(text, 0, letter|digit|prime)
}

// byteAt returns the byte at i, or 0 past the end.
func (p *parser) byteAt(i int) byte {
	if i < len(p.text) {
		return p.text[i]
	}
	return 0
}

// commentEnd returns the end of the comment that starts at i, or i if none does.
func (p *parser) commentEnd(i int) int {
	if p.byteAt(i) != '/' {
		return i
	}
	switch p.byteAt(i + 1) {
	case '/':
		if n := strings.IndexByte(p.text[i:], '\n'); n >= 0 {
			return i + n
		}
		return len(p.text)
	case '*':
		p.at = i
		p.fail("comments start with // and run to the end of the line")
	}
	return i
}

// skipSpace returns the first place from i on that is not space or a comment.
func (p *parser) skipSpace(i int) int {
	for {
		if i = skipClass(p.text, i, space); p.byteAt(i) == '/' {
			i = p.commentEnd(i)
		}
		if p.brackets == 0 || p.byteAt(i) != '\n' {
			return i
		}
		i++
	}
}

func (p *parser) next() {
	p.previous = p.end
	i := p.skipSpace(p.end)
	p.at = i
	switch c := p.byteAt(i); {
	case i == len(p.text):
		p.kind = endOfFile
	case c == '\n':
		p.kind, i = endOfLine, i+1
	case IsLetter(c):
		p.kind, i = nameToken, i+NameLength(p.text[i:])
	case IsDigit(c):
		p.kind, i = p.number(i)
	case c == '"':
		p.kind, i = stringToken, p.stringEnd(i)
	default:
		p.kind, i = punctuation, i+p.operatorLength(i)
	}
	p.end, p.token = i, p.text[p.at:i]
}

func (p *parser) number(i int) (tokenKind, int) {
	i += NameLength(p.text[i:])
	if p.byteAt(i) != '.' || !IsDigit(p.byteAt(i+1)) {
		return intToken, i
	}
	i += 1 + NameLength(p.text[i+1:])
	if sign := p.byteAt(i); (sign == '-' || sign == '+') && strings.IndexByte("eEpP", p.text[i-1]) >= 0 {
		i += 1 + NameLength(p.text[i+1:])
	}
	return floatToken, i
}

func (p *parser) stringEnd(start int) int {
	for i := start + 1; i < len(p.text) && p.text[i] != '\n'; i++ {
		switch p.text[i] {
		case '"':
			return i + 1
		case '\\':
			if next := p.byteAt(i + 1); next == '"' || next == '\\' {
				i++
			}
		}
	}
	p.at = start
	p.fail("the string has no closing quote")
	return 0
}

func unquote(token string) string {
	text := token[1 : len(token)-1]
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(text)
}

func (p *parser) operatorLength(i int) int {
	c, second := p.text[i], p.byteAt(i+1)
	switch c {
	case '(', ')', '[', ']', '{', '}', ',', ':', ';', '?', '~':
		return 1
	case '<', '>':
		if second == c && p.byteAt(i+2) == '=' {
			return 3
		}
		fallthrough
	case '&', '|':
		if second == c || second == '=' {
			return 2
		}
		return 1
	case '.':
		if second == '.' {
			return 2
		}
		return 1
	case '-', '=':
		if second == '>' {
			return 2
		}
		fallthrough
	case '+', '*', '/', '%', '^', '!':
		if second == '=' {
			return 2
		}
		return 1
	}
	if r, size := utf8.DecodeRuneInString(p.text[i:]); r != utf8.RuneError || size > 1 {
		p.fail("unexpected character %q", r)
	}
	p.fail("unexpected byte %#02x; a description is UTF-8 text", c)
	return 0
}

func (p *parser) is(token string) bool { return p.token == token }

func (p *parser) accept(token string) bool {
	if !p.is(token) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.expected(`"` + token + `"`)
	}
}

// open takes an opening bracket; line ends are then space until close takes its partner.
func (p *parser) open(bracket string) {
	p.enter()
	p.brackets++
	p.expect(bracket)
}

func (p *parser) close(bracket string) {
	p.leave()
	p.brackets--
	p.expect(bracket)
}

func (p *parser) skipLines() {
	for p.kind == endOfLine {
		p.next()
	}
}

// comma takes a comma, after which the line may run on.
func (p *parser) comma() bool {
	if !p.accept(",") {
		return false
	}
	p.skipLines()
	return true
}

func (p *parser) atEnd() bool { return p.kind <= endOfLine || p.is(";") || p.is("}") }

func (p *parser) name(what string) Word {
	if p.kind != nameToken {
		p.expected(what)
	}
	w := Word{p.pos(), p.token}
	p.next()
	return w
}

// textTo takes the text from start to end, less trailing space, and moves on to the token after.
func (p *parser) textTo(start, end int) Word {
	p.end = end
	for end > start && (IsSpace(p.text[end-1]) || p.text[end-1] == '\n') {
		end--
	}
	p.next()
	return Word{Pos{p.source, start}, p.text[start:end]}
}

// holeEnd returns the end of the "{name}" that starts at i, or i if none does.
func (p *parser) holeEnd(i int) int {
	if p.byteAt(i) == '{' && IsLetter(p.byteAt(i+1)) {
		if end := i + 1 + NameLength(p.text[i+1:]); p.byteAt(end) == '}' {
			return end + 1
		}
	}
	return i
}

// dotted takes a mnemonic or a symbol from the current token on. It may hold dots and holes.
func (p *parser) dotted(what string) Word {
	if p.kind != nameToken && p.holeEnd(p.at) == p.at {
		p.expected(what)
	}
	i := p.at
	for {
		if i = skipClass(p.text, i, letter|digit); p.byteAt(i) == '.' {
			i++
		} else if end := p.holeEnd(i); end > i {
			i = end
		} else {
			return p.textTo(p.at, i)
		}
	}
}

// textUntil takes the text from start to the end of the line or to one of the stops.
func (p *parser) textUntil(start int, stops string) Word {
	start = p.skipSpace(start)
	i := start
	for {
		if i = skipClass(p.text, i, letter|digit|space); i == len(p.text) || p.text[i] == '\n' || p.commentEnd(i) > i {
			break
		}
		if end := p.holeEnd(i); end > i {
			i = end
		} else if c := p.text[i]; c > '9' && strings.IndexByte(stops, c) >= 0 {
			break
		} else {
			i++
		}
	}
	return p.textTo(start, i)
}

// balancedEnd returns where the text from i on ends: at a closing bracket that it did not open,
// or at one of the stops outside all brackets.
func (p *parser) balancedEnd(i int, stops string) int {
	for depth, text := 0, p.text; i < len(text); i++ {
		c := text[i]
		if classes[c] != structural {
			continue
		}
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth < 0 {
				return i
			}
		case '"':
			i = p.stringEnd(i) - 1
		case '/':
			i = max(p.commentEnd(i)-1, i)
		case ',', ';', '\n':
			if depth == 0 && strings.IndexByte(stops, c) >= 0 {
				return i
			}
		}
	}
	return i
}

// LeadingNumber splits off the decimal digits that open text. Huge numbers saturate.
func LeadingNumber(text string) (n int, rest string) {
	for text != "" && text[0] >= '0' && text[0] <= '9' {
		n = min(n*10+int(text[0]-'0'), 1<<24)
		text = text[1:]
	}
	return n, text
}
