package script

import (
	"strings"

	"rivet/internal/base/diag"
)

// The limits of a script.
const (
	MaxNesting  = 1000 // of expressions, counting each operator of a chain
	MaxIncludes = 200
)

// parser reads the text directly, since what forms a token depends on the place: "a-b" is one file
// name, or a difference. After an error it acts as if the text had ended, so loops need only more.
type parser struct {
	script   *Script
	include  Includer
	source   *diag.Source
	at       int
	depth    int
	includes int
	err      error
}

func (p *parser) place() Place {
	p.skip()
	return Place{p.source, p.at}
}

func (p *parser) failAt(place Place, format string, args ...any) {
	if p.err == nil {
		p.err = place.Errorf(format, args...)
	}
}

func (p *parser) fail(format string, args ...any) { p.failAt(p.place(), format, args...) }

// skip passes white space and comments, and returns the text that follows.
func (p *parser) skip() string {
	for p.err == nil {
		rest := strings.TrimLeft(p.source.Text[p.at:], " \t\r\n\f\v")
		p.at = len(p.source.Text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				p.failAt(Place{p.source, p.at}, "this comment never ends")
			}
			p.at += end + 4
		case strings.HasPrefix(rest, "#"):
			line, _, _ := strings.Cut(rest, "\n")
			p.at += len(line)
		default:
			return rest
		}
	}
	return ""
}

func (p *parser) sees(text string) bool { return strings.HasPrefix(p.skip(), text) }

func (p *parser) accept(text string) bool {
	if !p.sees(text) {
		return false
	}
	p.at += len(text)
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail("expected %q", text)
	}
}

// more reports whether a list goes on, and otherwise consumes what closes it. The end of the file closes "".
func (p *parser) more(closing string) bool {
	for p.accept(";") || p.accept(",") {
	}
	if p.skip() == "" {
		p.expect(closing)
		return false
	}
	return closing == "" || !p.accept(closing)
}

func isSymbolByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '.' || c == '$' || c >= 0x80
}

func isSectionByte(c byte) bool { return isSymbolByte(c) || strings.IndexByte(`/\-+~@`, c) >= 0 }
func isPatternByte(c byte) bool { return isSectionByte(c) || strings.IndexByte(`*?[]!^:=`, c) >= 0 }

// scan consumes a quoted string or a run of bytes of one class, which may be empty.
func (p *parser) scan(class func(byte) bool) string {
	rest := p.skip()
	if strings.HasPrefix(rest, `"`) {
		text, _, closed := strings.Cut(rest[1:], `"`)
		if !closed {
			p.fail("this string never ends")
		}
		p.at += len(text) + 2
		return text
	}
	n := 0
	for n < len(rest) && class(rest[n]) && !strings.HasPrefix(rest[n:], "/*") {
		n++
	}
	// In a path, "/*" is a slash and a wildcard.
	for n < len(rest) && class('*') && class(rest[n]) && !strings.HasPrefix(rest[n:], "/* ") {
		n++
	}
	p.at += n
	return rest[:n]
}

// name is scan for something that must be there.
func (p *parser) name(what string, class func(byte) bool) string {
	place := p.place()
	text := p.scan(class)
	if p.at == place.offset {
		p.fail("expected %s", what)
	}
	return text
}

// keyword consumes the next word if it is one of those given, and returns it.
func (p *parser) keyword(words ...string) string {
	rest := p.skip()
	for _, word := range words {
		if strings.HasPrefix(rest, word) && (len(rest) == len(word) || !isSymbolByte(rest[len(word)])) {
			p.at += len(word)
			return word
		}
	}
	return ""
}

func (p *parser) nameInParentheses(what string, class func(byte) bool) string {
	p.expect("(")
	text := p.name(what, class)
	p.expect(")")
	return text
}

// names reads a list in parentheses.
func (p *parser) names(what string) (list []string) {
	for p.expect("("); p.more(")"); {
		if p.keyword("AS_NEEDED") != "" && p.deepen() {
			list = append(list, p.names(what)...)
			p.depth--
		} else {
			list = append(list, p.name(what, isPatternByte))
		}
	}
	return list
}

// deepen enters one more level of nesting, unless that passes the limit.
func (p *parser) deepen() bool {
	if p.depth++; p.depth > MaxNesting {
		p.fail("nested more deeply than the limit of %d", MaxNesting)
	}
	return p.err == nil
}
