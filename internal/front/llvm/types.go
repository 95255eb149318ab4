package llvm

import (
	"strings"

	"rivet/internal/ir"
)

// namedType is a %name = type definition, which is read when first needed since it may refer to later ones.
type namedType struct {
	at       int
	resolved ir.Type
	state    uint8
}

const (
	typeUnread = iota
	typeBeingRead
	typeRead
)

func (t *topLevel) typeDefinition() {
	at := t.pos
	name := t.name('%')
	t.expect('=')
	if !t.acceptWord("type") {
		t.failAt(at, "an instruction cannot stand outside a function")
	}
	named := t.types[name]
	if named == nil {
		named = &namedType{at: t.pos}
		t.types[name] = named
	} else if named.at != t.pos {
		t.failAt(at, "type %%%s is defined twice", name)
	}
	t.typeOrder = append(t.typeOrder, named)
	switch {
	case t.acceptWord("opaque"):
	case t.peek() == '{' || t.peek() == '<' || t.peek() == '[':
		t.skipGroup()
	default:
		t.typ()
	}
}

// findLaterTypes looks ahead for definitions, for the rare file that uses a type before it defines it.
func (p *parser) findLaterTypes() {
	p.typesClosed = true
	s := p.scanner
	for line := range strings.Lines(p.text[p.pos:]) {
		start := s.pos
		if strings.HasPrefix(strings.TrimLeft(line, " \t"), "%") && strings.Contains(line, "type") {
			s.seek(start)
			if name := s.name('%'); s.accept('=') && s.acceptWord("type") && p.types[name] == nil {
				p.types[name] = &namedType{at: s.pos}
			}
		}
		s.pos = start + len(line)
	}
}

func (p *parser) typeByName() ir.Type {
	at := p.pos
	name := p.name('%')
	if p.peek() == '*' {
		return ir.Void // typ reports the typed pointer
	}
	if p.types[name] == nil && !p.typesClosed {
		p.findLaterTypes()
	}
	named := p.types[name]
	switch {
	case named == nil:
		p.failAt(at, "expected a type, but no type %%%s is defined", name)
	case named.state == typeBeingRead:
		p.failAt(at, "type %%%s contains itself", name)
	}
	return p.resolve(named)
}

func (p *parser) resolve(named *namedType) ir.Type {
	if named.state == typeUnread {
		resume := p.pos
		p.nest()
		named.state, p.pos = typeBeingRead, named.at
		if p.acceptWord("opaque") {
			named.resolved = p.module.Layout.Struct(false)
		} else {
			named.resolved = p.sizedType()
		}
		named.state, p.pos = typeRead, resume
		p.depth--
	}
	return named.resolved
}

// typ reads a type. The parameter list of a function type is left to the caller.
func (p *parser) typ() ir.Type {
	at := p.pos
	k := p.keyword()
	t := k.typ
	if k.role == pointerRole {
		t = p.pointer
	}
	if k.startsType() {
		p.take(k)
	} else {
		t = p.otherType()
	}
	if p.peek() == 'a' && k.role == pointerRole {
		t = p.module.Layout.Ptr(p.addressSpace())
	}
	if p.peek() == '*' {
		p.failTypedPointer(at)
	}
	return t
}

// otherType reads a type that is not a keyword.
func (p *parser) otherType() ir.Type {
	switch p.peek() {
	case '%':
		return p.typeByName()
	case '[', '{', '<':
		return p.compositeType()
	}
	return p.wordType()
}

func (p *parser) failTypedPointer(at int) {
	panic(p.errorAt(at, "typed pointers belong to LLVM 14 and earlier; Rivet reads the IR of LLVM 22").
		Notef("write ptr, compile with clang-22, or upgrade the file with: opt-22 -S FILE"))
}

// sizedType reads the type of something that lies in memory or in an aggregate.
func (p *parser) sizedType() ir.Type {
	at := p.pos
	t := p.typ()
	if p.peek() == '(' {
		if p.skipGroup(); p.peek() == '*' {
			p.failTypedPointer(at)
		}
		p.failAt(at, "a function type cannot stand here")
	}
	if t == ir.Void || t == ir.Token {
		p.failAt(at, "type %s has no size", t)
	}
	return t
}

// storedType is sizedType where the size counts.
func (p *parser) storedType() ir.Type {
	at := p.pos
	t := p.sizedType()
	if t.Kind() == ir.KindPtr && len(p.oddPointers) > 0 && p.oddPointers[t.Space()] != 0 {
		p.failOddPointer(at, t.Space())
	}
	return t
}

func (p *parser) failOddPointer(at, space int) {
	p.failAt(at, "pointers must have 32 or 64 bits, but those into address space %d have %d", space, p.oddPointers[space])
}

func (p *parser) wordType() ir.Type {
	at, word := p.pos, p.peekWord()
	if len(word) > 1 && word[0] == 'i' {
		if bits, ok := decimal(word[1:]); ok {
			if bits == 0 || bits > ir.MaxIntBits {
				p.failAt(at, "an integer has from 1 to %d bits, not %d", ir.MaxIntBits, bits)
			}
			p.skip(word)
			return ir.Int(int(bits))
		}
	}
	p.skip(word)
	switch word {
	case "token", "metadata":
		return ir.Token
	case "target":
		return p.targetType(at)
	case "x86_fp80", "ppc_fp128", "x86_amx", "x86_mmx":
		p.failAt(at, "RISC-V has no type %s", word)
	}
	p.pos = at
	panic(p.unexpected("a type"))
}

// startsType reports whether a word is the first of a type.
func startsType(word string) bool {
	switch word {
	case "token", "metadata", "target", "x86_fp80", "ppc_fp128", "x86_amx", "x86_mmx":
		return true
	}
	return len(word) > 1 && word[0] == 'i' && isDigit(word[1]) || keywordNamed(word).startsType()
}

func (p *parser) addressSpace() int {
	if p.peek() != 'a' || !p.acceptWord("addrspace") {
		return 0
	}
	p.expect('(')
	at := p.pos
	space := p.count("an address space", ir.MaxSpace)
	if p.oddPointers[int(space)] != 0 && !p.foreign {
		p.failOddPointer(at, int(space))
	}
	p.expect(')')
	return int(space)
}

func (p *parser) targetType(at int) ir.Type {
	p.nest()
	p.expect('(')
	if name := p.string(); name != "riscv.vector.tuple" {
		p.failAt(at, "the target type %q is not supported", name)
	}
	p.expect(',')
	part := p.typ()
	p.expect(',')
	count := p.count("the size of a tuple", 8)
	p.expect(')')
	if !part.IsScalable() || count < 2 {
		p.failAt(at, "a vector tuple holds from 2 to 8 scalable vectors")
	}
	p.depth--
	return ir.VectorTuple("riscv.vector.tuple", part, int(count))
}

func (p *parser) compositeType() ir.Type {
	start := p.pos
	if p.peek() == '<' && p.byteAt(start+1) != '{' {
		return p.vectorType()
	}
	// Interning an aggregate takes a lock, so a spelling is read once by each parser.
	p.skipGroup()
	spelling := p.text[start:p.pos]
	if t, ok := p.typeCache[spelling]; ok {
		return t
	}
	p.pos = start
	p.nest()
	var t ir.Type
	if p.accept('[') {
		t = p.arrayType(start)
	} else {
		t = p.structType(start)
	}
	p.depth--
	p.typeCache[spelling] = t
	return t
}

func (p *parser) vectorType() ir.Type {
	at := p.pos
	p.nest()
	p.expect('<')
	scalable := p.acceptWord("vscale")
	if scalable {
		p.expectWord("x")
	}
	lanes := p.count("a number of lanes", ir.MaxLanes)
	p.expectWord("x")
	elem := p.sizedType()
	p.expect('>')
	if lanes == 0 || elem.IsVector() || elem.IsAggregate() {
		p.failAt(at, "a vector holds one or more integers, floats or pointers")
	}
	p.depth--
	return ir.Vector(elem, int(lanes), scalable)
}

func (p *parser) arrayType(at int) ir.Type {
	count := p.count("the length of an array", MaxTypeSize)
	p.expectWord("x")
	elem := p.storedType()
	p.expect(']')
	if size := p.module.Layout.Size(elem); size != 0 && count > MaxTypeSize/size {
		p.failAt(at, "this type is too large for any address space")
	}
	return p.module.Layout.Array(elem, count)
}

func (p *parser) structType(at int) ir.Type {
	packed := p.accept('<')
	p.expect('{')
	var fields []ir.Type
	for room := int64(MaxTypeSize); p.more(len(fields), '}'); {
		field := p.storedType()
		if room -= p.module.Layout.Size(field); room < 0 {
			p.failAt(at, "this type is too large for any address space")
		}
		fields = append(fields, field)
	}
	if packed {
		p.expect('>')
	}
	return p.module.Layout.Struct(packed, fields...)
}

// growsWithVScale reports whether the size of t is a multiple of vscale.
func growsWithVScale(t ir.Type) bool {
	for t.IsAggregate() && t.Aggregate().Len > 0 {
		t = t.Aggregate().Field(0)
	}
	return t.IsScalable()
}
