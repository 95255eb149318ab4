package llvm

import (
	"math/big"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// operand reads a type and a value of it.
func (p *parser) operand() ir.Value { return p.value(p.typ()) }

// operandOf is operand where only one type will do.
func (p *parser) operandOf(want ir.Type) ir.Value {
	at := p.pos
	if t := p.typ(); t != want {
		p.failAt(at, "expected type %s, found %s", want, t)
	}
	return p.value(want)
}

// value reads a name or a constant of type t. Constant expressions that do not fold become instructions.
func (p *parser) value(t ir.Type) ir.Value {
	if t == ir.Void {
		p.failAt(p.pos, "a value cannot have type void")
	}
	switch c := p.peek(); {
	case c == '%':
		return p.localValue(t)
	case isDigit(c) || c == '-' || c == '+':
		return p.number(t)
	case c == '@':
		return p.globalAddress(t)
	case c == '<' && t.IsVector():
		return p.vectorConstant(t)
	case (c == '[' || c == '{' || c == '<') && t.IsAggregate():
		base := len(p.args)
		p.members(t, func(_ int, member ir.Type) {
			v := p.value(member)
			p.args = append(p.args, v)
		})
		return p.build(t, base)
	case c == 'c' && p.byteAt(p.pos+1) == '"':
		base := len(p.args)
		for _, b := range p.byteString(t) {
			p.args = append(p.args, p.f.Const(ir.I8, int64(b)))
		}
		return p.build(t, base)
	}
	return p.keywordValue(t)
}

func (p *parser) keywordValue(t ir.Type) ir.Value {
	if k := p.keyword(); k.role == nullRole && t.IsPtr() {
		p.take(k)
		return p.f.Const(t, 0)
	}
	word := p.peekWord()
	switch {
	case word == "zeroinitializer", word == "false" && t == ir.I1, word == "none" && t == ir.Token:
		p.skip(word)
		return p.f.Const(t, 0)
	case word == "true" && t == ir.I1:
		p.skip(word)
		return p.f.Bool(true)
	case word == "undef", word == "poison":
		p.skip(word)
		return p.f.Undef(t)
	case word == "splat" && t.IsVector():
		p.skip(word)
		p.expect('(')
		lane := p.operandOf(t.Elem())
		p.expect(')')
		return p.splat(t, lane)
	case word == "dso_local_equivalent", word == "no_cfi":
		p.skip(word)
		return p.globalAddress(t)
	case word == "blockaddress" && t.IsPtr():
		return p.blockAddress(t)
	case strings.HasPrefix(word, "u0x"), strings.HasPrefix(word, "s0x"):
		return p.number(t)
	}
	return p.constantExpression(word, t)
}

func (p *parser) constantExpression(word string, t ir.Type) ir.Value {
	at := p.pos
	p.nest()
	p.skip(word)
	flags := p.flags()
	if p.acceptWord("inrange") {
		p.skipGroup()
	}
	if word == "" || !p.accept('(') {
		p.pos = at
		panic(p.unexpected("a value of type " + t.String()))
	}
	var v ir.Value
	switch op := opNamed(word); {
	case op == ir.OpPtrAdd:
		v = p.getElementPtr(flags)
	case isCast(op):
		v = p.cast(op, flags)
	case op == ir.OpAdd || op == ir.OpSub || op == ir.OpXor || op == ir.OpMul || op == ir.OpShl:
		x := p.operand()
		p.expect(',')
		v = p.emit(op, t, flags, x, p.operandOf(p.f.Type(x)))
	case op == ir.OpExtractLane || op == ir.OpInsertLane:
		v = p.laneAccess(op)
	case op == ir.OpShuffle:
		v = p.shuffle()
	default:
		p.failAt(at, "%s is not a constant expression in LLVM 22", word)
	}
	p.expect(')')
	if p.f.Type(v) != t {
		p.failAt(at, "this expression has type %s, but %s is expected", p.f.Type(v), t)
	}
	p.depth--
	return v
}

func (p *parser) globalAddress(t ir.Type) ir.Value {
	at := p.pos
	return p.addressOf(p.mustLookup(p.globalName(), at), t, at)
}

func (p *parser) addressOf(g *ir.Global, t ir.Type, at int) ir.Value {
	if !t.IsPtr() || t.Space() != g.Space && g.Kind != ir.GlobalAlias {
		p.failAt(at, "@%s has type %s, but %s is expected", g.Name, p.module.Layout.Ptr(g.Space), t)
	}
	return p.f.Address(t, g.Sym, 0)
}

func (p *parser) mustLookup(name string, at int) *ir.Global {
	if g := p.lookup(name); g != nil {
		return g
	}
	d := p.errorAt(at, "@%s is not declared", name)
	near := diag.Nearest(name, func(yield func(string) bool) {
		for sym := 1; sym < len(p.symbols) && yield(p.module.Global(ir.Sym(sym)).Name); sym++ {
		}
	})
	if near != "" {
		d.Notef("did you mean @%s?", near)
	}
	panic(d)
}

// literal consumes a word, or a number with the sign of its exponent.
func (s *scanner) literal() string {
	start := s.pos
	end := s.nameEnd(start)
	for s.byteAt(end) == '+' {
		end = s.nameEnd(end + 1)
	}
	s.seek(end)
	return s.text[start:end]
}

func (p *parser) number(t ir.Type) ir.Value {
	at := p.pos
	first, sign := at, int64(1)
	if p.peek() == '-' {
		first, sign = at+1, -1
	}
	if n, end := p.shortNumber(first); end != 0 && t.IsInt() && p.text[end] != '+' {
		p.seek(end)
		return p.f.Const(t, sign*n)
	}
	word := p.literal()
	if t.IsFloat() {
		return p.floatConstant(t, word, at)
	}
	if t.IsInt() {
		digits, negative := strings.CutPrefix(word, "-")
		if n, ok := decimal(digits); ok {
			if negative {
				n = -n
			}
			return p.f.Const(t, n)
		}
		if n, ok := bigInteger(word); ok {
			return p.f.BigConst(t, n)
		}
	}
	p.pos = at
	panic(p.unexpected("a value of type " + t.String()))
}

func bigInteger(word string) (*big.Int, bool) {
	if len(word) > ir.MaxIntBits {
		return nil, false
	}
	hex, isHex := strings.CutPrefix(word[1:], "0x")
	if !isHex || !isLetter(word[0]) {
		return new(big.Int).SetString(word, 10)
	}
	n, ok := new(big.Int).SetString(hex, 16)
	if ok && word[0] == 's' && n.Sign() > 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(n.BitLen())))
	}
	return n, ok
}

// byteString reads c"...", of an array type. The result is valid until the next call.
func (p *parser) byteString(t ir.Type) []byte {
	at := p.pos
	p.pos++
	p.bytes = appendUnescaped(p.bytes[:0], p.rawString())
	if !t.IsAggregate() || t.Aggregate().Shape != ir.ShapeArray || t.Aggregate().Field(0) != ir.I8 || t.Aggregate().Len != int64(len(p.bytes)) {
		p.failAt(at, "this string has type [%d x i8], but %s is expected", len(p.bytes), t)
	}
	return p.bytes
}

// members reads the brackets and member types of an aggregate constant, and calls read for each value.
func (p *parser) members(t ir.Type, read func(i int, member ir.Type)) {
	at, a := p.pos, t.Aggregate()
	p.nest()
	opener, closer := byte('{'), byte('}')
	switch a.Shape {
	case ir.ShapeArray:
		opener, closer = '[', ']'
	case ir.ShapePacked:
		p.expect('<')
	}
	p.expect(opener)
	i := 0
	for ; p.more(i, closer); i++ {
		if int64(i) == a.Len {
			p.failAt(p.pos, "type %s has only %d members", t, a.Len)
		}
		memberAt := p.pos
		if member := p.sizedType(); member != a.Field(i) {
			p.failAt(memberAt, "expected type %s, found %s", a.Field(i), member)
		}
		read(i, a.Field(i))
	}
	if int64(i) != a.Len {
		p.failAt(at, "this constant has %d members, but its type has %d", i, a.Len)
	}
	if a.Shape == ir.ShapePacked {
		p.expect('>')
	}
	p.depth--
}

func (p *parser) vectorConstant(t ir.Type) ir.Value {
	at, base := p.pos, len(p.args)
	p.expect('<')
	for p.more(len(p.args)-base, '>') {
		lane := p.operandOf(t.Elem())
		p.args = append(p.args, lane)
	}
	lanes := p.args[base:]
	if len(lanes) != t.Lanes() || t.IsScalable() {
		p.failAt(at, "a list of %d lanes does not have type %s", len(lanes), t)
	}
	if first := lanes[0]; p.f.Op(first) == ir.OpConst && !slices.ContainsFunc(lanes, func(v ir.Value) bool { return v != first }) {
		p.args = p.args[:base]
		return p.splat(t, first)
	}
	return p.build(t, base)
}

// build pops p.args down to base, and returns a vector or aggregate of what it took.
func (p *parser) build(t ir.Type, base int) ir.Value {
	members := p.args[base:]
	p.args = p.args[:base]
	for _, member := range members {
		if in := p.f.Inst(member); !in.Op.IsConstant() && (in.Op != ir.OpBuild || in.Block != ir.NoBlock) {
			return p.b.Op(ir.OpBuild, t, members...)
		}
	}
	return p.f.NewValue(ir.Inst{Op: ir.OpBuild, Type: t}, members...)
}

func (p *parser) splat(t ir.Type, lane ir.Value) ir.Value {
	switch in := p.f.Inst(lane); {
	case in.Op == ir.OpConst:
		return p.f.Const(t, in.Aux)
	case in.Op == ir.OpUndef:
		return p.f.Undef(t)
	case !in.Op.IsConstant() || t.IsScalable():
		return p.b.Op(ir.OpSplat, t, lane)
	}
	base := len(p.args)
	for range t.Lanes() {
		p.args = append(p.args, lane)
	}
	return p.build(t, base)
}
