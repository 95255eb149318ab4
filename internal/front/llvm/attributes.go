package llvm

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/ir"
)

// funcAttrs are the attributes of a function, a call or a variable that code generation heeds.
type funcAttrs struct {
	set     ir.FuncAttr
	strings map[string]string // those in keptStrings; shared with a group, so not to be changed
	vscale  [2]int64          // of vscale_range
}

// keptStrings are the string attributes whose values matter.
var keptStrings = [...]string{"target-features", "interrupt", "trap-func-name", "dontcall-error",
	"bss-section", "data-section", "rodata-section", "relro-section", "implicit-section-name"}

func (a *funcAttrs) merge(other funcAttrs) {
	a.set |= other.set
	if other.vscale[0] != 0 {
		a.vscale = other.vscale
	}
	if a.strings == nil {
		a.strings = other.strings
	} else if other.strings != nil {
		a.strings = maps.Clone(a.strings)
		maps.Copy(a.strings, other.strings)
	}
}

func (t *topLevel) attributeGroup() {
	number := t.groupNumber()
	t.expect('=')
	t.expect('{')
	var attrs funcAttrs
	for !t.accept('}') {
		if t.funcAttr(&attrs) {
			continue
		}
		at, word := t.pos, t.peekWord()
		if !t.skipAttr() {
			panic(t.unexpected(`an attribute or "}"`))
		}
		if word != "align" { // which only old files have here, and which asks for no more than speed
			t.admit(attributeWord, word, "", at)
		}
	}
	t.groups[number] = attrs
}

func (p *parser) groupNumber() int64 {
	p.expect('#')
	return p.count("the number of an attribute group", math.MaxInt32)
}

// funcAttr reads one attribute or group into attrs, if one comes next. Since an instruction or a keyword may follow
// without a mark, it takes only the words that it knows.
func (p *parser) funcAttr(attrs *funcAttrs) bool {
	switch c := p.peek(); {
	case c == '#' && isDigit(p.byteAt(p.pos+1)):
		attrs.merge(p.groups[p.groupNumber()])
		return true
	case c == '"' && !p.atLabel():
		p.stringAttr(attrs)
		return true
	case !isLetter(c), p.keyword().role != noRole:
		return false
	}
	word := p.peekWord()
	if !attributeWord.knows(word) || p.byteAt(p.pos+len(word)) == ':' {
		return false
	}
	p.admit(attributeWord, word, "", p.pos)
	for _, entry := range funcAttrWords {
		if entry.word == word {
			attrs.set |= entry.attr
		}
	}
	switch word {
	case "sspstrong":
		attrs.set |= ir.FuncStackProtect
	case "vscale_range":
		p.skip(word)
		attrs.vscale = p.vscaleRange()
		return true
	}
	return p.skipAttr()
}

func (p *parser) vscaleRange() (bounds [2]int64) {
	p.expect('(')
	bounds[0] = p.count("a bound on vscale", math.MaxInt32)
	if bounds[1] = bounds[0]; p.accept(',') {
		bounds[1] = p.count("a bound on vscale", math.MaxInt32)
	}
	p.expect(')')
	return bounds
}

var funcAttrWords = [...]struct {
	word string
	attr ir.FuncAttr
}{
	{"nounwind", ir.FuncNoUnwind}, {"uwtable", ir.FuncUnwindTable}, {"noreturn", ir.FuncNoReturn},
	{"returns_twice", ir.FuncReturnsTwice}, {"noinline", ir.FuncNoInline}, {"alwaysinline", ir.FuncAlwaysInline},
	{"optnone", ir.FuncOptNone}, {"optsize", ir.FuncOptSize}, {"minsize", ir.FuncMinSize}, {"cold", ir.FuncCold},
	{"naked", ir.FuncNaked}, {"sspreq", ir.FuncStackProtect | ir.FuncStackProtectAlways}, {"ssp", ir.FuncStackProtect},
}

func (p *parser) stringAttr(attrs *funcAttrs) {
	at := p.pos
	key, value := p.string(), ""
	if p.accept('=') {
		value = p.string()
	}
	p.admit(stringWord, key, value, at)
	switch {
	case slices.Contains(keptStrings[:], key):
		attrs.merge(funcAttrs{strings: map[string]string{key: value}})
	case key == "frame-pointer" && value != "none":
		attrs.set |= ir.FuncFramePointer
	case key == "no-jump-tables" && value == "true":
		attrs.set |= ir.FuncNoJumpTables
	case key == "disable-tail-calls" && value == "true":
		attrs.set |= ir.FuncNoTailCalls
	case key == "no-builtins" || key == "no-builtin-sqrt" || key == "no-builtin-sqrtf":
		attrs.set |= ir.FuncNoBuiltins
	}
}

// skipAttr skips a word and its argument.
func (p *parser) skipAttr() bool {
	if p.word() == "" {
		return false
	}
	p.skipArgument()
	return true
}

func (p *parser) skipArgument() {
	if p.peek() == '(' {
		p.skipGroup()
	} else if p.accept('=') {
		p.word()
	}
}

// attrWords are the attributes of parameters that are keywords. Those without a meaning are there for being common.
var attrWords = [...]struct {
	word string
	attr ir.Attr
}{
	{"noundef", 0}, {"nonnull", 0}, {"signext", ir.AttrSExt}, {"zeroext", ir.AttrZExt}, {"noalias", ir.AttrNoAlias},
	{"nest", ir.AttrNest}, {"inreg", ir.AttrInReg}, {"captures", 0}, {"dereferenceable", 0}, {"range", 0},
}

// paramAttrs reads the attributes of a parameter, an argument or a result.
func (p *parser) paramAttrs(param *ir.Param) {
	aligned := false
	for {
		if p.peek() == '"' {
			p.stringAttr(new(funcAttrs))
			continue
		}
		if !isLetter(p.peek()) {
			return
		}
		if k := p.keyword(); k.role == attrRole {
			param.Attr |= k.attr
			p.take(k)
			p.skipArgument()
			continue
		} else if k.role != noRole {
			return
		}
		switch word := p.peekWord(); word {
		case "align":
			p.skip(word)
			param.Align, aligned = p.alignment(), true
			continue
		case "byval", "sret", "elementtype":
			p.pointeeAttr(word, param, aligned)
			continue
		default:
			if !parameterWord.knows(word) {
				return
			}
			p.admit(parameterWord, word, "", p.pos)
		}
		p.skipAttr()
	}
}

func (p *parser) pointeeAttr(word string, param *ir.Param, aligned bool) {
	p.skip(word)
	p.expect('(')
	pointee := p.sizedType()
	p.expect(')')
	param.Size = p.module.Layout.Size(pointee)
	if !aligned {
		param.Align = p.naturalAlign(pointee)
	}
	switch word {
	case "byval":
		param.Attr |= ir.AttrByVal
	case "sret":
		param.Attr |= ir.AttrSRet
	}
}

// alignment reads what follows "align" and returns its log2.
func (p *parser) alignment() uint8 {
	parenthesised := p.accept('(')
	at := p.pos
	n := uint64(p.count("an alignment", 1<<32))
	if bits.OnesCount64(n) != 1 {
		p.failAt(at, "the alignment %d is not a power of two", n)
	}
	if parenthesised {
		p.expect(')')
	}
	return uint8(bits.TrailingZeros64(n))
}

func (p *parser) naturalAlign(t ir.Type) uint8 {
	return uint8(bits.TrailingZeros64(uint64(p.module.Layout.Align(t))))
}

// convention reads a calling convention, if one comes next.
func (p *parser) convention() ir.Conv {
	if k := p.keyword(); k.role == fastConventionRole {
		p.take(k)
		return ir.ConvFast
	} else if k.role != noRole {
		return ir.ConvC
	}
	at, word := p.pos, p.peekWord()
	if startsType(word) {
		return ir.ConvC
	}
	if _, numbered := decimal(strings.TrimPrefix(word, "cc")); word == "cc" || numbered && strings.HasPrefix(word, "cc") {
		p.failAt(at, "a calling convention given by its number is not supported")
	}
	if !conventionWord.knows(word) {
		if strings.HasSuffix(word, "cc") {
			p.failAt(at, "the calling convention %q is not supported: LLVM 22 has none of that name", word)
		}
		return ir.ConvC
	}
	p.admit(conventionWord, word, "", at)
	p.skip(word)
	switch {
	case word == "riscv_vector_cc":
		return ir.ConvVector
	case p.foreign:
		return ir.ConvForeign + ir.Conv(slices.Index(vocabulary()[conventionWord].words, word))
	}
	return ir.ConvC
}

// conventionText returns the word for a convention and a space, or nothing for C's.
func conventionText(conv ir.Conv) string {
	if conv >= ir.ConvForeign {
		return vocabulary()[conventionWord].words[conv-ir.ConvForeign] + " "
	}
	return [...]string{ir.ConvFast: "fastcc ", ir.ConvVector: "riscv_vector_cc "}[conv]
}
