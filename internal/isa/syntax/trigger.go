package syntax

// Trigger is `at STATE { ... }`. It is parsed as an instruction without a header, whose only properties are `body` lines.
type Trigger struct {
	Address           *Expr
	Align, Least, Gap *Expr
	Excludes          []*Expr // names, and mnemonics as strings
}

func (p *parser) trigger(keyword Word) *Instr {
	in := &Instr{Word: keyword, Trigger: &Trigger{Address: p.postfix()}}
	in.ofTrigger = true
	p.body(&in.Body, in)
	return in
}

// bodyRule parses a `body` line, if one stands here.
func (p *parser) bodyRule(t *Trigger) bool {
	if !p.keyword("body") {
		return false
	}
	p.next()
	rule := p.name("align, least, gap or excludes")
	if rule.Text == "excludes" {
		t.Excludes = append(t.Excludes, p.exprs()...)
		return true
	}
	number := map[string]**Expr{"align": &t.Align, "least": &t.Least, "gap": &t.Gap}[rule.Text]
	switch {
	case number == nil:
		panic(unknownWord(rule.Pos, "rule for a loop's body", rule.Text, "align least gap excludes"))
	case *number != nil:
		panic(rule.Errorf("there is a second `body %s` line", rule.Text))
	}
	*number = p.expr()
	return true
}
