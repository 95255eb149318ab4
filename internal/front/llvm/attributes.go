package llvm

import (
	"math"
	"math/bits"
	"strings"

	"rivet/internal/ir"
)

// funcAttrs are the attributes of a function or a call that code generation heeds.
type funcAttrs struct {
	set                 ir.FuncAttr
	features, interrupt string
}

func (t *topLevel) attributeGroup() {
	number := t.groupNumber()
	t.expect('=')
	t.expect('{')
	var attrs funcAttrs
	for !t.accept('}') {
		if !t.funcAttr(&attrs) && !t.skipAttr() {
			panic(t.unexpected(`an attribute or "}"`))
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
		group := p.groups[p.groupNumber()]
		attrs.set |= group.set
		if group.features != "" {
			attrs.features = group.features
		}
		if group.interrupt != "" {
			attrs.interrupt = group.interrupt
		}
		return true
	case c == '"' && !p.atLabel():
		p.stringAttr(attrs)
		return true
	case !isLetter(c):
		return false
	}
	word := p.peekWord()
	attr, known := funcAttrNamed(word)
	if !known || p.byteAt(p.pos+len(word)) == ':' {
		return false
	}
	attrs.set |= attr
	return p.skipAttr()
}

func funcAttrNamed(word string) (attr ir.FuncAttr, known bool) {
	for _, entry := range funcAttrWords {
		if entry.word == word {
			return entry.attr, true
		}
	}
	switch word {
	case "sspstrong", "sspreq":
		return ir.FuncStackProtect, true
	case "alignstack", "allockind", "allocsize", "argmemonly", "builtin", "convergent", "hot", "inlinehint", "memory",
		"mustprogress", "nobuiltin", "nocallback", "nocf_check", "nocreateundeforpoison", "noduplicate", "nofree",
		"noimplicitfloat", "nomerge", "nonlazybind", "noprofile", "norecurse", "noredzone", "nosync",
		"null_pointer_is_valid", "optdebug", "readnone", "readonly", "speculatable", "strictfp", "vscale_range",
		"willreturn", "writeonly":
		return 0, true
	}
	return 0, false
}

var funcAttrWords = [...]struct {
	word string
	attr ir.FuncAttr
}{
	{"nounwind", ir.FuncNoUnwind}, {"uwtable", ir.FuncUnwindTable}, {"noreturn", ir.FuncNoReturn},
	{"returns_twice", ir.FuncReturnsTwice}, {"noinline", ir.FuncNoInline}, {"alwaysinline", ir.FuncAlwaysInline},
	{"optnone", ir.FuncOptNone}, {"optsize", ir.FuncOptSize}, {"minsize", ir.FuncMinSize}, {"cold", ir.FuncCold},
	{"naked", ir.FuncNaked}, {"ssp", ir.FuncStackProtect},
}

func (p *parser) stringAttr(attrs *funcAttrs) {
	key, value := p.string(), ""
	if p.accept('=') {
		value = p.string()
	}
	switch {
	case key == "target-features":
		attrs.features = value
	case key == "interrupt":
		attrs.interrupt = value
	case key == "frame-pointer" && value != "none" && value != "reserved":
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
	if p.peek() == '(' {
		p.skipGroup()
	} else if p.accept('=') {
		p.word()
	}
	return true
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
		switch word := p.peekWord(); word {
		case "signext":
			param.Attr |= ir.AttrSExt
		case "zeroext":
			param.Attr |= ir.AttrZExt
		case "noalias":
			param.Attr |= ir.AttrNoAlias
		case "nest":
			param.Attr |= ir.AttrNest
		case "align":
			p.skip(word)
			param.Align, aligned = p.alignment(), true
			continue
		case "byval", "sret", "elementtype":
			p.pointeeAttr(word, param, aligned)
			continue
		case "inalloca", "preallocated", "swiftself", "swifterror", "swiftasync":
			p.failAt(p.pos, "the attribute %s is not supported on RISC-V", word)
		case "noundef", "nonnull", "captures", "nocapture", "dereferenceable", "dereferenceable_or_null", "readonly",
			"readnone", "writeonly", "writable", "range", "returned", "immarg", "inreg", "initializes", "nofree",
			"dead_on_unwind", "dead_on_return", "nofpclass", "allocalign", "allocptr", "alignstack", "byref", "noext":
		default:
			return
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
	word := p.peekWord()
	conv := ir.ConvC
	switch word {
	case "fastcc":
		conv = ir.ConvFast
	case "riscv_vector_cc":
		conv = ir.ConvVector
	case "ccc", "coldcc":
	case "preserve_mostcc":
		// Rust marks its cold functions so. Caller and callee agree if both treat it as C.
	default:
		if strings.HasSuffix(word, "cc") {
			p.failAt(p.pos, "the calling convention %s is not supported", word)
		}
		return conv
	}
	p.skip(word)
	return conv
}
