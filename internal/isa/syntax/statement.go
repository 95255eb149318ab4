package syntax

import "strings"

// braces parses "{ item ... }". A line end, a semicolon or the closing brace ends an item.
func (p *parser) braces(item func()) {
	p.skipLines()
	opening := p.pos()
	p.enter()
	p.expect("{")
	p.items(item)
	if p.kind == endOfFile {
		panic(opening.Errorf("this brace is never closed"))
	}
	p.leave()
	p.next()
}

func (p *parser) items(item func()) {
	for {
		for p.kind == endOfLine || p.is(";") {
			p.next()
		}
		if p.kind == endOfFile || p.is("}") {
			return
		}
		item()
		if !p.atEnd() {
			p.expected("the end of the line")
		}
	}
}

// body parses the braces of a helper, or of an instruction if in is not nil.
func (p *parser) body(b *Body, in *Instr) {
	p.skipLines()
	if b.end == 0 {
		b.start = p.pos()
	}
	p.braces(func() {
		switch {
		case in != nil && p.property(in):
		case p.skim:
			p.skipStatement()
		case in != nil && p.keyword("test"):
			b.block.Tests = append(b.block.Tests, p.test())
		default:
			b.block.Stmts = append(b.block.Stmts, p.statement())
		}
	})
	if b.end == 0 {
		b.end = p.previous
		if !p.skim {
			b.once.Do(func() {})
		}
	}
}

// skipStatement passes over a statement or a test, which runs on after a comma or an operator.
func (p *parser) skipStatement() {
	for {
		text := p.textTo(p.at, p.balancedEnd(p.at, ";\n")).Text
		if p.kind != endOfLine || strings.IndexByte(",=>&|^+-*?:", text[len(text)-1]) < 0 {
			return
		}
		if p.skipLines(); p.atEnd() {
			return
		}
	}
}

// keyword reports whether the token is word in a keyword's place, and not a variable that is
// being assigned or a helper that is being called. No word is reserved.
func (p *parser) keyword(word string) bool {
	if !p.is(word) {
		return false
	}
	after := *p
	switch at := p.skipSpace(p.end); p.byteAt(at) {
	case '[', '.':
		return false
	case '(':
		if at > p.end || word == "return" {
			return true
		}
		// "if(a) {" and "where(a) != b" go on after the parenthesis, and a call does not.
		end := p.skipSpace(min(p.balancedEnd(at+1, "")+1, len(p.text)))
		return strings.IndexByte("\n;}\x00", p.byteAt(end)) < 0
	case '=', '+', '-', '*', '/', '%', '&', '|', '^', '<', '>':
		after.next()
		return !after.isAssignment()
	}
	return true
}

func (p *parser) isAssignment() bool {
	return p.kind == punctuation && p.token[len(p.token)-1] == '=' && precedence(p.token) == 0
}

// property parses a line of an instruction that is not behaviour, if one stands here.
func (p *parser) property(in *Instr) bool {
	if in.Trigger != nil {
		return p.bodyRule(in.Trigger)
	}
	word := p.token
	switch word {
	case "encoding", "expands", "replaces", "where", "hint", "cost", "binds", "intrinsic", "manual", "pinned", "sew", "whole", "rounding":
	default:
		return false
	}
	if !p.keyword(word) {
		return false
	}
	at, after := p.pos(), p.end
	once := func(given bool) {
		if given {
			panic(at.Errorf("the instruction has a second %q line", word))
		}
	}
	switch word {
	case "encoding":
		once(in.Encoding.Source != nil)
		in.Encoding = p.textUntil(after, ";}")
		return true
	case "expands":
		once(in.Expands.Source != nil)
		in.Expands = p.textUntil(after, ";}")
		return true
	case "replaces":
		in.Replaces = append(in.Replaces, p.textUntil(after, ";}"))
		return true
	}
	p.next()
	switch word {
	case "where":
		in.Where = append(in.Where, p.exprs()...)
	case "hint":
		in.Hints = append(in.Hints, p.expr())
	case "cost":
		once(in.Cost != nil)
		in.Cost = p.expr()
	case "binds":
		names := p.dottedList("the name of a function")
		var with Word
		if p.accept("with") {
			with = p.textUntil(p.at, ";}")
		}
		for _, name := range names {
			in.Binds = append(in.Binds, Bind{name, with})
		}
	case "intrinsic":
		once(in.Intrinsic.Source != nil)
		in.Intrinsic = p.dotted("a name for C")
	case "manual":
		in.Manual = true
	case "pinned":
		in.Pinned = true
	case "sew":
		in.SEW = append(in.SEW, p.exprs()...)
	case "whole":
		once(in.Whole != nil)
		in.Whole = p.expr()
	case "rounding":
		once(in.Rounding != nil)
		in.Rounding = p.expr()
	}
	return true
}

func (p *parser) exprs() []*Expr {
	list := []*Expr{p.expr()}
	for p.comma() {
		list = append(list, p.expr())
	}
	return list
}

func (p *parser) dottedList(what string) []Word {
	list := []Word{p.dotted(what)}
	for p.comma() {
		list = append(list, p.dotted(what))
	}
	return list
}

func (p *parser) test() *Test {
	t := &Test{Pos: p.pos()}
	p.next()
	if !p.is("=>") {
		t.Before = p.bindings()
	}
	p.expect("=>")
	p.skipLines()
	t.After = p.bindings()
	return t
}

func (p *parser) bindings() []Binding {
	var list []Binding
	for more := true; more; more = p.comma() {
		if p.kind != nameToken {
			p.expected("an operand, a state or memory, and its value")
		}
		place := p.postfix()
		p.expect("=")
		list = append(list, Binding{place, p.expr()})
	}
	return list
}

func (p *parser) block() []*Stmt {
	var list []*Stmt
	p.braces(func() { list = append(list, p.statement()) })
	return list
}

// acceptElse takes an `else`, which may stand on the line after the closing brace.
func (p *parser) acceptElse() bool {
	saved := *p
	if p.skipLines(); p.keyword("else") {
		p.next()
		return true
	}
	*p = saved
	return false
}

func (p *parser) statement() *Stmt {
	s := &Stmt{Pos: p.pos()}
	switch {
	case p.keyword("let"), p.keyword("var"):
		if p.is("var") {
			s.Kind = VarStmt
		}
		p.next()
		s.Name = p.name("a name").Text
		if p.accept(":") {
			s.Type = p.postfix()
		}
		p.expect("=")
		p.skipLines()
		s.Value = p.expr()
	case p.keyword("if"):
		p.next()
		s.Kind, s.Value, s.Body = IfStmt, p.expr(), p.block()
		switch {
		case !p.acceptElse():
		case p.is("if"):
			p.enter()
			s.Else = []*Stmt{p.statement()}
			p.leave()
		default:
			s.Else = p.block()
		}
	case p.keyword("for"):
		p.next()
		s.Kind, s.Name = ForStmt, p.name("the loop's variable").Text
		p.expect("in")
		s.Value, s.Body = p.rangeOrExpr(), p.block()
	case p.keyword("return"):
		p.next()
		if s.Kind = ReturnStmt; !p.atEnd() {
			s.Value = p.expr()
		}
	default:
		p.simpleStatement(s)
	}
	s.End = p.previous
	return s
}

func (p *parser) simpleStatement(s *Stmt) {
	if p.kind != nameToken {
		p.expected("a statement")
	}
	e := p.postfix()
	switch {
	case p.isAssignment():
		s.Kind, s.Target, s.Op = AssignStmt, e, strings.TrimSuffix(p.token, "=")
		p.next()
		p.skipLines()
		s.Value = p.expr()
	case e.Kind == Call:
		s.Kind, s.Value = CallStmt, e
	case e.Kind == Name && (p.kind != punctuation || p.atEnd()):
		panic(unknownWord(e.Pos, "statement", e.Text, "let var if else for return encoding where cost binds "+
			"intrinsic manual pinned test expands replaces hint sew whole rounding"))
	default:
		p.expected(`"="`)
	}
}
