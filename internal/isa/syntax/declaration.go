package syntax

import (
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
)

// Parse reads a whole description, and stops at the first error.
func Parse(source *diag.Source) (*File, error) { return parseFile(source, false) }

// Skim is Parse, except that statements and tests are parsed when Body.Block first asks for them.
func Skim(source *diag.Source) (*File, error) { return parseFile(source, true) }

func parseFile(source *diag.Source, skim bool) (*File, error) {
	if len(source.Text) > MaxFileSize {
		return nil, diag.Errorf(diag.Pos{File: source.Name}, "the description is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	file := new(File)
	err := parseSpan(Pos{source, 0}, len(source.Text), func(p *parser) {
		p.skim = skim
		p.next()
		var current *Extension
		p.items(func() {
			switch {
			case p.is("extension"):
				current = p.extension()
				file.Extensions = append(file.Extensions, current)
			case current == nil:
				file.Decls = append(file.Decls, p.declaration())
			case p.accept("experimental"):
				if current.Experimental = true; current.Decls == nil {
					current.End = p.previous
				}
			default:
				current.Decls = append(current.Decls, p.declaration())
			}
		})
		if p.kind != endOfFile {
			p.fail("this brace closes nothing")
		}
	})
	return file, err
}

func (p *parser) extension() *Extension {
	p.next()
	e := &Extension{Word: p.name("the extension's name")}
	major, minor, _ := strings.Cut(p.token, ".")
	first, majorErr := strconv.ParseUint(major, 10, 16)
	second, minorErr := strconv.ParseUint(minor, 10, 16)
	if majorErr != nil || minorErr != nil {
		p.expected("a version such as 1.0")
	}
	e.Major, e.Minor = int(first), int(second)
	p.next()
	e.Title = p.quoted("a title in quotes").Text
	e.End = p.previous
	return e
}

func (p *parser) quoted(what string) Word {
	if p.kind != stringToken {
		p.expected(what)
	}
	w := Word{p.pos(), unquote(p.token)}
	p.next()
	return w
}

func (p *parser) declarations() []Decl {
	var list []Decl
	p.braces(func() { list = append(list, p.declaration()) })
	return list
}

func (p *parser) declaration() Decl {
	keyword := p.name("a declaration")
	switch keyword.Text {
	case "requires":
		return &Requires{keyword.Pos, p.dottedList("an extension, rv32 or rv64")}
	case "avoids":
		return &Avoids{keyword.Pos, p.dottedList("a mnemonic")}
	case "primitive":
		return &Primitive{keyword.Pos}
	case "include":
		name := p.quoted("a file's name in quotes")
		return &Include{name, keyword.Offset, p.previous}
	case "excludes":
		return &Excludes{keyword.Pos, p.dottedList("an extension")}
	case "operand":
		return p.operand()
	case "state", "flag":
		return p.state(keyword.Text == "flag")
	case "registers":
		return p.registers()
	case "csr":
		return p.csr()
	case "table":
		t := p.table()
		t.Definition = p.text[keyword.Offset : t.Entries.Offset+len(t.Entries.Text)]
		return t
	case "let":
		c := &Constant{Word: p.name("a name")}
		p.expect("=")
		c.Value = p.expr()
		c.Definition = p.text[keyword.Offset:p.previous]
		return c
	case "fn":
		f := p.fn()
		f.Definition = p.text[keyword.Offset:p.previous]
		return f
	case "instr":
		in := &Instr{Word: p.dotted("a mnemonic")}
		in.Header = p.textUntil(p.at, "{")
		p.body(&in.Body, in)
		return in
	case "at":
		return p.trigger(keyword)
	case "alias", "pseudo":
		return p.alias(keyword.Text == "pseudo")
	case "family":
		return p.family(keyword.Pos)
	case "rows":
		r := &Rows{Word: p.name("a name")}
		p.expect("=")
		r.Rows = p.rows()
		return r
	case "if":
		return p.conditional(keyword.Pos)
	case "extension", "experimental":
		panic(keyword.Errorf("%q cannot stand here; a file opens with `extension`, and `experimental` follows it", keyword.Text))
	}
	panic(unknownWord(keyword.Pos, "declaration", keyword.Text,
		"extension experimental primitive requires excludes avoids include operand registers state flag csr table let fn instr at alias pseudo family rows if"))
}

func unknownWord(at Pos, what, word, known string) *diag.Diagnostic {
	d := at.Errorf("%q does not start a %s", word, what)
	if near := diag.Nearest(word, strings.FieldsSeq(known)); near != "" && near != word {
		d = d.Notef("did you mean %q?", near)
	}
	return d
}

func (p *parser) operand() *Operand {
	o := &Operand{Word: p.name("the operand's name")}
	p.expect(":")
	o.Kind = p.postfix()
	if p.accept("align") {
		o.Align = p.postfix()
	}
	if p.accept("as") {
		o.As = p.postfix()
	}
	if p.accept("default") {
		w := p.textUntil(p.at, ";}")
		o.Default = &w
	}
	return o
}

func (p *parser) state(flag bool) *State {
	s := &State{Word: p.name("a name"), Flag: flag}
	if p.accept("[") {
		s.Count = p.expr()
		p.expect("]")
	}
	p.expect(":")
	s.Type = p.postfix()
	return s
}

func (p *parser) registers() *Registers {
	r := &Registers{Word: p.name("the register file's name")}
	p.expect("[")
	r.Count = p.expr()
	p.expect("]")
	p.expect(":")
	r.Type = p.postfix()
	if p.accept("named") {
		p.skipLines()
		for more := true; more; more = p.comma() {
			r.Names = append(r.Names, p.name("a register's name"))
		}
	}
	return r
}

func (p *parser) csr() *CSR {
	c := &CSR{Word: p.dotted("the CSR's name")}
	if p.accept(":") {
		c.Type = p.postfix()
	}
	p.expect("=")
	c.Number = p.expr()
	return c
}

func (p *parser) table() *Table {
	t := &Table{Word: p.name("the table's name")}
	p.expect(":")
	t.Type = p.postfix()
	p.expect("=")
	if !p.is("[") {
		p.expected("the entries in square brackets")
	}
	t.Entries = &Cell{Word: p.textTo(p.at, p.balancedEnd(p.at, ";\n"))}
	return t
}

func (p *parser) fn() *Fn {
	f := &Fn{Word: p.name("the helper's name")}
	for p.open("("); !p.is(")"); {
		param := Param{Word: p.name("a parameter")}
		if p.accept(":") {
			param.Type = p.postfix()
		}
		f.Params = append(f.Params, param)
		if !p.accept(",") {
			break
		}
	}
	p.close(")")
	if p.accept("->") {
		f.Result = p.postfix()
	}
	p.body(&f.Body, nil)
	return f
}

func (p *parser) alias(pseudo bool) *Alias {
	a := &Alias{Word: p.dotted("a mnemonic"), Pseudo: pseudo}
	a.Header = p.textUntil(p.at, "=")
	if !p.is("=") {
		p.expected(`"="`)
	}
	for p.is("=") || p.is(";") {
		start := p.end
		if at := p.skipSpace(start); p.byteAt(at) == '\n' {
			start = at + 1
		}
		line := p.textUntil(start, ";}")
		if at := strings.Index(line.Text, " where "); at >= 0 {
			p.textTo(line.Offset, line.Offset+at+len(" where"))
			line.Text, a.Where = line.Text[:at], append(a.Where, p.exprs()...)
		}
		a.Body = append(a.Body, line)
	}
	return a
}

func (p *parser) family(at Pos) *Family {
	f := &Family{Pos: at}
	if p.is("(") {
		p.open("(")
		params := make([]Word, 0, 8)
		for more := true; more; more = p.accept(",") {
			params = append(params, p.name("a parameter"))
		}
		f.Params = params
		p.close(")")
	} else {
		f.Params = []Word{p.name("the family's parameters")}
	}
	p.expect("in")
	f.Rows = p.rows()
	f.Decls = p.declarations()
	return f
}

func (p *parser) rows() []Row {
	rows := make([]Row, 0, 32) // on the stack
	p.skipLines()
	for more := true; more; more = p.comma() && !p.is("{") {
		row := Row{Pos: p.pos()}
		if p.is("(") {
			row.Cells = p.cells()
		} else if e := p.rangeOrExpr(); e.Kind == Range {
			row.Range = e
		} else if e.Kind == Name {
			row.Name = e.Text
		} else {
			panic(row.Errorf("expected a row in parentheses, a range, or the name of some rows"))
		}
		rows = append(rows, row)
	}
	return slices.Clone(rows)
}

// cells parses "(cell, ...)". Quotes let a cell be empty or hold a comma.
func (p *parser) cells() []Cell {
	words := make([]Word, 0, 8)
	p.brackets++
	for more := true; more; more = p.is(",") {
		start := p.skipSpace(p.end)
		w := p.textTo(start, p.balancedEnd(start, ","))
		if n := len(w.Text); n >= 2 && w.Text[0] == '"' && w.Text[n-1] == '"' {
			w = Word{w.Plus(1), w.Text[1 : n-1]}
		} else if n == 0 {
			p.expected(`a cell; an empty one is written ""`)
		}
		words = append(words, w)
	}
	p.brackets--
	p.expect(")")
	cells := make([]Cell, len(words))
	for i, w := range words {
		cells[i].Word = w
	}
	return cells
}

func (p *parser) conditional(at Pos) *If {
	c := &If{Pos: at, Cond: p.expr(), Then: p.declarations()}
	switch {
	case !p.acceptElse():
	case p.is("if"):
		p.enter()
		c.Else = []Decl{p.declaration()}
		p.leave()
	default:
		c.Else = p.declarations()
	}
	return c
}
