package asm

import (
	"math/bits"
	"strings"

	"rivet/internal/binary/mc"
)

// maxExpressionDepth bounds the nesting of parentheses and unary operators.
const maxExpressionDepth = 1000

// expression reads an expression with the GNU assembler's precedence, which is not C's.
func (a *Assembler) expression() mc.Value {
	a.nest = 0
	return a.binary(1)
}

// constant reads an expression whose value must be known here.
func (a *Assembler) constant() int64 {
	a.skipSpace()
	at := a.at
	n, ok := a.Unit.Fold(a.expression())
	if !ok {
		a.failAt(at, "the value of this expression must be known here")
	}
	return n
}

// constantIn reads a constant, which the error calls what if it lies outside a range.
func (a *Assembler) constantIn(what string, least, most int64) int64 {
	a.skipSpace()
	at := a.at
	n := a.constant()
	if n < least || n > most {
		a.failAt(at, "%d is out of range: %s must be from %d to %d", n, what, least, most)
	}
	return n
}

// operator returns the binary operator that comes next, its length and its precedence, which is 0 for none.
func (a *Assembler) operator() (op mc.Op, length, precedence int) {
	c := a.next()
	switch second := a.ahead(1); {
	case c == ',' || c == '\n':
	case c == '+':
		return mc.OpAdd, 1, 4
	case c == '-':
		return mc.OpSub, 1, 4
	case c == '*':
		return mc.OpMul, 1, 6
	case c == '/' && second != '/' && second != '*':
		return mc.OpDiv, 1, 6
	case c == '%':
		return mc.OpRem, 1, 6
	case c == '<' && second == '<':
		return mc.OpShl, 2, 6
	case c == '>' && second == '>':
		return mc.OpShr, 2, 6
	case c == '&' && second == '&':
		return mc.OpLogicalAnd, 2, 2
	case c == '|' && second == '|':
		return mc.OpLogicalOr, 2, 1
	case c == '=' && second == '=':
		return mc.OpEq, 2, 3
	case c == '!' && second == '=', c == '<' && second == '>':
		return mc.OpNe, 2, 3
	case c == '<' && second == '=':
		return mc.OpLe, 2, 3
	case c == '>' && second == '=':
		return mc.OpGe, 2, 3
	case c == '<':
		return mc.OpLt, 1, 3
	case c == '>':
		return mc.OpGt, 1, 3
	case c == '&':
		return mc.OpAnd, 1, 5
	case c == '|':
		return mc.OpOr, 1, 5
	case c == '^':
		return mc.OpXor, 1, 5
	case c == '!':
		return mc.OpOrNot, 1, 5
	}
	return 0, 0, 0
}

func (a *Assembler) binary(least int) mc.Value {
	left := a.unary()
	for {
		op, length, precedence := a.operator()
		if precedence < least {
			return left
		}
		at := a.at
		a.at += length
		left = a.apply(at, op, left, a.binary(precedence+1))
	}
}

func (a *Assembler) apply(at int, op mc.Op, left, right mc.Value) mc.Value {
	v, err := a.Unit.Apply(op, left, right)
	if err != nil {
		a.failAt(at, "%v", err)
	}
	return v
}

// atExpression reports whether an expression can start here.
func (a *Assembler) atExpression() bool {
	c := a.next()
	return isNamePart(c) || strings.IndexByte(`-+~!('"`, c) >= 0
}

func (a *Assembler) unary() mc.Value {
	c := a.next()
	switch {
	case isDigit(c):
		return a.number()
	case c == '\'':
		return a.character()
	case isNameStart(c) || c == '"':
		return a.reference()
	case !a.atExpression():
		a.expected("an expression")
	}
	at := a.at
	a.at++
	if a.nest++; a.nest > maxExpressionDepth {
		a.failAt(at, "the expression nests more than %d deep", maxExpressionDepth)
	}
	var v mc.Value
	switch c {
	case '(':
		v = a.binary(1)
		a.expect(')')
	case '+':
		v = a.unary()
	case '-':
		v = a.apply(at, mc.OpSub, mc.Const(0), a.unary())
	case '~':
		v = a.apply(at, mc.OpXor, a.unary(), mc.Const(-1))
	case '!':
		v = a.apply(at, mc.OpAnd, a.apply(at, mc.OpEq, a.unary(), mc.Const(0)), mc.Const(1))
	}
	a.nest--
	return v
}

func (a *Assembler) reference() mc.Value {
	name := a.symbolName("a symbol")
	if name == "." {
		return mc.Address(a.out.Mark())
	}
	if a.peek() == '@' {
		a.at++
		if at := a.at; lower(a.word()) != "plt" {
			a.failAt(at, "only @plt may follow a symbol")
		}
	}
	if text := a.equations[name]; text != "" {
		return a.reevaluate(name, text)
	}
	return a.Unit.Value(a.symbol(name))
}

func (a *Assembler) character() mc.Value {
	a.at++
	c := a.peek()
	switch c {
	case '\n':
		a.expected("a character")
	case '\\':
		c = a.escape()
	default:
		a.at++
	}
	if a.peek() == '\'' {
		a.at++
	}
	return mc.Const(int64(c))
}

// digits reads a number of up to 128 bits in C's notation, or in binary.
func (a *Assembler) digits() (high, low uint64) {
	start, base := a.at, uint64(10)
	if a.peek() == '0' {
		switch prefix, first := a.ahead(1)|0x20, digitValue(a.ahead(2)); {
		case prefix == 'x' && first < 16:
			base, a.at = 16, a.at+2
		case prefix == 'b' && first < 2:
			base, a.at = 2, a.at+2
		default:
			base = 8
		}
	}
	for ; uint64(digitValue(a.peek())) < base; a.at++ {
		var over, carry, add uint64
		over, high = bits.Mul64(high, base)
		carry, low = bits.Mul64(low, base)
		low, add = bits.Add64(low, uint64(digitValue(a.peek())), 0)
		if high, add = bits.Add64(high, carry, add); over|add != 0 {
			a.failAt(start, "this number has more than 128 bits")
		}
	}
	return high, low
}

// number reads a number, or a reference such as 1b or 1f to a numbered label.
func (a *Assembler) number() mc.Value {
	start := a.at
	high, low := a.digits()
	if high != 0 {
		a.failAt(start, "this number has more than 64 bits")
	}
	if !isNamePart(a.peek()) || a.peek() >= 0x80 {
		return mc.Const(int64(low))
	}
	end := a.at
	for isNamePart(a.peek()) {
		a.at++
	}
	switch suffix := a.text[end:a.at]; {
	case suffix == "b" || suffix == "f":
		return mc.Address(a.numberedReference(start, int64(low), suffix == "f"))
	case strings.Trim(suffix, "uUlL") != "": // C's suffixes come with constants from headers
		a.failAt(start, "%q is not a number", a.text[start:min(a.at, start+40)])
	}
	return mc.Const(int64(low))
}
