package script

import (
	"strconv"
	"strings"
)

// operators has the longer of two spellings first.
var operators = [...]struct {
	text       string
	precedence int
}{
	{"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4}, {"&", 5}, {"==", 6}, {"!=", 6}, {"<<", 8}, {">>", 8},
	{"<=", 7}, {">=", 7}, {"<", 7}, {">", 7}, {"+", 9}, {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10},
}

func (p *parser) expr() *Expr {
	defer func(depth int) { p.depth = depth }(p.depth)
	e := p.binary(1)
	if place := p.place(); p.accept("?") && p.deepen() {
		then := p.expr()
		p.expect(":")
		e = &Expr{Place: place, Op: "?", Args: []*Expr{e, then, p.expr()}}
	}
	return e
}

func (p *parser) exprInParentheses() *Expr {
	p.expect("(")
	e := p.expr()
	p.expect(")")
	return e
}

func (p *parser) binary(least int) *Expr {
	e := p.operand()
	for {
		place, op, precedence := p.place(), "", 0
		for _, candidate := range operators {
			if p.sees(candidate.text) {
				op, precedence = candidate.text, candidate.precedence
				break
			}
		}
		// A fill expression has no terminator, so the next section may follow it directly.
		if precedence < least || p.sees(Discard) || !p.deepen() {
			return e
		}
		p.accept(op)
		e = &Expr{Place: place, Op: op, Args: []*Expr{e, p.binary(precedence + 1)}}
	}
}

func (p *parser) operand() *Expr {
	e := &Expr{Place: p.place()}
	if !p.deepen() {
		return e
	}
	defer func() { p.depth-- }()
	switch {
	case p.sees("("):
		return p.exprInParentheses()
	case p.accept("+"):
		return p.operand()
	case p.accept("-"):
		e.Op = OpNegate
	case p.accept("~"):
		e.Op = "~"
	case p.accept("!"):
		e.Op = "!"
	}
	if e.Op != "" {
		e.Args = []*Expr{p.operand()}
		return e
	}
	quoted := p.sees(`"`)
	switch word := p.name("an expression", isSymbolByte); {
	case quoted || word == "":
		e.Op, e.Name = OpSymbol, word
	case word[0] >= '0' && word[0] <= '9':
		p.number(e, word)
	case !p.function(e, word):
		e.Op, e.Name = OpSymbol, word
	}
	return e
}

func (p *parser) number(e *Expr, word string) {
	digits, base, shift := strings.ToLower(word), 10, 0
	if n := len(digits) - 1; digits[n] == 'k' || digits[n] == 'm' {
		digits, shift = digits[:n], 10+10*strings.IndexByte("km", digits[n])
	}
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base, e.Digits = hex, 16, len(hex)
	} else if suffix := strings.IndexByte("bodh", digits[len(digits)-1]); suffix >= 0 {
		digits, base = digits[:len(digits)-1], [...]int{2, 8, 10, 16}[suffix]
	} else if digits[0] == '0' {
		base = 8
	}
	n, err := strconv.ParseUint(digits, base, 64-shift)
	if err != nil {
		p.failAt(e.Place, "%s is not a number of at most 64 bits", word)
	}
	e.Op, e.Number = OpNumber, n<<shift
}

// function parses the arguments of the built-in function called word, if there is one.
func (p *parser) function(e *Expr, word string) bool {
	least, most := 1, 1
	switch e.Op = word; word {
	case "SIZEOF_HEADERS":
		return true
	case "ADDR", "LOADADDR", "SIZEOF", "ALIGNOF", "ORIGIN", "LENGTH", "DEFINED", "CONSTANT":
		e.Name = p.nameInParentheses("a name", isSectionByte)
		return true
	case "SEGMENT_START":
		p.expect("(")
		e.Name = p.name("a segment", isSectionByte)
		p.expect(",")
		e.Args = []*Expr{p.expr()}
		p.expect(")")
		return true
	case "ABSOLUTE", "LOG2CEIL", "DATA_SEGMENT_END", "NEXT", "BLOCK":
	case "ALIGN":
		most = 2
	case "MAX", "MIN", "DATA_SEGMENT_ALIGN", "DATA_SEGMENT_RELRO_END":
		least, most = 2, 2
	default:
		return false
	}
	p.expect("(")
	for e.Args = []*Expr{p.expr()}; len(e.Args) < least || len(e.Args) < most && p.sees(","); {
		p.expect(",")
		e.Args = append(e.Args, p.expr())
	}
	p.expect(")")
	return true
}
