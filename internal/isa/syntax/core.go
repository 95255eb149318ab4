package syntax

import "rivet/internal/base/diag"

// Core is a parsed description of a core's timing: `core NAME "title"`, and the lines after it.
type Core struct {
	Word
	Title string
	Lines []*CoreLine
}

// CoreLine is `KEYWORD [ROLE of] SUBJECT, ... [= VALUE | : NAME VALUE, ...]`. All lines of a core
// have this one shape; package core knows which parts each keyword takes.
type CoreLine struct {
	Word
	Role       Word
	Subjects   []Subject
	Value      *Expr
	Properties []Property
}

// Subject is a name, or text in quotes.
type Subject struct {
	Word
	Quoted bool
}

// Property is one `NAME VALUE` after a colon.
type Property struct {
	Word
	Value *Expr
}

// IsCore reports whether a file describes a core rather than instructions.
func IsCore(source *diag.Source) (found bool) {
	// A file that cannot be scanned is no core, and whoever parses it reports why.
	_ = parseSpan(Pos{source, 0}, len(source.Text), func(p *parser) {
		p.next()
		p.skipLines()
		found = p.is("core")
	})
	return found
}

// ParseCore reads the description of a core, and stops at the first error.
func ParseCore(source *diag.Source) (*Core, error) {
	if len(source.Text) > MaxFileSize {
		return nil, diag.Errorf(diag.Pos{File: source.Name}, "the core is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	c := new(Core)
	err := parseSpan(Pos{source, 0}, len(source.Text), func(p *parser) {
		p.next()
		p.skipLines()
		if !p.accept("core") {
			p.expected(`a first line such as core mine "My core"`)
		}
		c.Word = p.name("the core's name")
		c.Title = p.quoted("a title in quotes").Text
		if !p.atEnd() {
			p.expected("the end of the line")
		}
		p.items(func() { c.Lines = append(c.Lines, p.coreLine()) })
		if p.kind != endOfFile {
			p.fail("this brace closes nothing")
		}
	})
	return c, err
}

func (p *parser) coreLine() *CoreLine {
	line := &CoreLine{Word: p.name("a keyword")}
	if p.kind == nameToken || p.kind == stringToken {
		first := p.subject()
		if !first.Quoted && p.accept("of") {
			line.Role, first = first.Word, p.subject()
		}
		for line.Subjects = []Subject{first}; p.comma(); {
			line.Subjects = append(line.Subjects, p.subject())
		}
	}
	switch {
	case p.accept("="):
		p.skipLines()
		line.Value = p.expr()
	case p.accept(":"):
		for more := true; more; more = p.comma() {
			line.Properties = append(line.Properties, Property{p.name("a property"), p.expr()})
		}
	case !p.atEnd():
		p.expected(`"=", ":" or the end of the line`)
	}
	return line
}

func (p *parser) subject() Subject {
	if p.kind == stringToken {
		return Subject{p.quoted(""), true}
	}
	w := p.name("a name")
	if p.is(".") {
		panic(w.Errorf("a mnemonic goes in quotes here"))
	}
	return Subject{Word: w}
}
