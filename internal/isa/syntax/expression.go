package syntax

// precedence gives C's order of binary operators, loosest first, or 0.
func precedence(op string) int {
	switch op {
	case "||":
		return 1
	case "&&":
		return 2
	case "|":
		return 3
	case "^":
		return 4
	case "&":
		return 5
	case "==", "!=":
		return 6
	case "<", "<=", ">", ">=":
		return 7
	case "<<", ">>":
		return 8
	case "+", "-":
		return 9
	case "*", "/", "%":
		return 10
	}
	return 0
}

// finish records that e runs from start to the last token taken.
func (p *parser) finish(e *Expr, start int) *Expr {
	e.start, e.end = start, p.previous
	return e
}

func (p *parser) expr() *Expr {
	start := p.at
	x := p.binary(1)
	if !p.is("?") {
		return x
	}
	p.enter()
	defer p.leave()
	e := &Expr{Pos: p.pos(), Kind: Choice, X: x}
	p.next()
	p.skipLines()
	yes := p.expr()
	p.expect(":")
	p.skipLines()
	e.Args = []*Expr{yes, p.expr()}
	return p.finish(e, start)
}

// rangeOrExpr parses an expression, or two joined by "..".
func (p *parser) rangeOrExpr() *Expr {
	x := p.expr()
	if !p.accept("..") {
		return x
	}
	return p.finish(&Expr{Pos: x.Start(), Kind: Range, X: x, Y: p.expr()}, x.start)
}

func (p *parser) link(count *int) {
	if *count++; *count > MaxChain {
		p.fail("the expression has more than the limit of %d operators in a row", MaxChain)
	}
}

func (p *parser) binary(loosest int) *Expr {
	start := p.at
	x := p.unary()
	for count := 0; p.kind == punctuation && precedence(p.token) >= loosest; p.link(&count) {
		e := &Expr{Pos: p.pos(), Kind: Binary, Text: p.token, X: x}
		p.next()
		p.skipLines()
		e.Y = p.binary(precedence(e.Text) + 1)
		x = p.finish(e, start)
	}
	return x
}

func (p *parser) unary() *Expr {
	if !p.is("-") && !p.is("~") && !p.is("!") && !p.is("+") {
		return p.postfix()
	}
	p.enter()
	defer p.leave()
	e := &Expr{Pos: p.pos(), Kind: Unary, Text: p.token}
	p.next()
	e.X = p.unary()
	return p.finish(e, e.Offset)
}

func (p *parser) postfix() *Expr {
	start := p.pos()
	x := p.primary()
	for count := 0; p.is("(") || p.is("[") || p.is("."); p.link(&count) {
		e := &Expr{Pos: start, X: x}
		switch {
		case p.is("("):
			e.Kind, e.Args = Call, p.list("(", ")")
		case p.accept("."):
			if p.kind != nameToken {
				p.expected("a type")
			}
			e.Kind, e.Y = Member, p.primary()
		default:
			p.open("[")
			e.Kind, e.Args = Index, []*Expr{p.expr()}
			if p.accept(":") {
				e.Kind, e.Args = Slice, append(e.Args, p.expr())
			} else if p.accept(",") {
				e.Args = append(e.Args, p.expr())
			}
			p.close("]")
		}
		x = p.finish(e, start.Offset)
	}
	return x
}

func (p *parser) list(open, close string) []*Expr {
	var items []*Expr
	for p.open(open); !p.is(close); {
		items = append(items, p.rangeOrExpr())
		if !p.accept(",") {
			break
		}
	}
	p.close(close)
	return items
}

func (p *parser) primary() *Expr {
	if p.is("(") {
		start := p.at
		p.open("(")
		e := p.expr()
		p.close(")")
		return p.finish(e, start)
	}
	e := &Expr{Pos: p.pos(), Text: p.token}
	switch {
	case p.kind == nameToken:
		e.Kind = Name
	case p.kind == intToken:
		e.Kind = Int
	case p.kind == floatToken:
		e.Kind = Float
	case p.kind == stringToken:
		e.Kind, e.Text = String, unquote(p.token)
	case p.is("["):
		e.Kind, e.Args = List, p.list("[", "]")
		return p.finish(e, e.Offset)
	default:
		p.expected("an expression")
	}
	p.next()
	return p.finish(e, e.Offset)
}
