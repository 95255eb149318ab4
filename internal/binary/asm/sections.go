package asm

import (
	"debug/elf"
	"math"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
)

// place is where statements go.
type place struct {
	section    *mc.Section
	subsection int64
}

func (a *Assembler) enter(p place) {
	if a.out != nil {
		a.mappings[a.out] = a.mapping
	}
	a.place, a.out = p, p.section.Subsection(p.subsection)
	a.mapping = a.mappings[a.out]
}

func (a *Assembler) switchTo(p place) {
	a.previous = a.place
	a.enter(p)
	a.out.Origin = a.origin(a.start)
}

// The psABI's mapping symbols, which tell a disassembler what follows them.
const (
	codeMapping = "$x"
	dataMapping = "$d"
)

func (a *Assembler) markMapping(name string) {
	if a.mapping != name && a.place.section.Flags&elf.SHF_EXECINSTR != 0 {
		a.mapping = name
		a.Unit.Info(a.out.Mark()).Name = name
	}
}

func (a *Assembler) subsectionNumber() int64 {
	if a.atEnd() {
		return 0
	}
	return a.constantIn("a subsection's number", 0, math.MaxInt32)
}

// sectionName reads a name that, without quotes, may hold any byte but a blank or a comma.
func (a *Assembler) sectionName() string {
	if a.next() == '"' {
		return a.symbolName("a name")
	}
	start := a.at
	for a.peek() > ' ' && strings.IndexByte(",;#", a.peek()) < 0 {
		a.at++
	}
	if a.at == start {
		a.expected("a name")
	}
	return a.text[start:a.at]
}

// sectionLetters are the letters for sectionFlags.
const sectionLetters = "awxMSGToRe"

var sectionFlags = [len(sectionLetters)]elf.SectionFlag{
	elf.SHF_ALLOC, elf.SHF_WRITE, elf.SHF_EXECINSTR, elf.SHF_MERGE, elf.SHF_STRINGS, elf.SHF_GROUP,
	elf.SHF_TLS, elf.SHF_LINK_ORDER, obj.SectionRetain, obj.SectionExclude,
}

var sectionTypes = [...]struct {
	name string
	kind elf.SectionType
}{
	{"progbits", elf.SHT_PROGBITS}, {"nobits", elf.SHT_NOBITS}, {"note", elf.SHT_NOTE},
	{"init_array", elf.SHT_INIT_ARRAY}, {"fini_array", elf.SHT_FINI_ARRAY}, {"preinit_array", elf.SHT_PREINIT_ARRAY},
}

// SectionSyntax returns the flags and the type of a section as a .section directive gives them.
func SectionSyntax(spec mc.SectionSpec) (letters, typeName string) {
	if spec.Group != "" {
		spec.Flags |= elf.SHF_GROUP
	}
	for i, flag := range sectionFlags {
		if spec.Flags&flag != 0 {
			letters += sectionLetters[i : i+1]
		}
	}
	for _, t := range sectionTypes {
		if t.kind == spec.Type {
			typeName = t.name
		}
	}
	return letters, typeName
}

// section reads the arguments of .section or .pushsection:
// name [, subsection] [, "flags" [, @type [, entry size] [, linked symbol] [, group [, comdat]] [, unique, id]]].
func (a *Assembler) section() place {
	spec, subsection := mc.Conventional(a.sectionName()), int64(0)
	more := a.accept(',')
	if more && a.next() != '"' {
		subsection, more = a.subsectionNumber(), a.accept(',')
	}
	if more {
		a.sectionProperties(&spec)
	}
	s := a.Unit.Section(spec)
	if more && spec.Flags&^s.Flags&^obj.SectionRetain != 0 {
		a.warnAt(a.start, "section %s keeps the flags that it was first given", spec.Name)
	}
	s.Flags |= spec.Flags & obj.SectionRetain
	return place{s, subsection}
}

func (a *Assembler) sectionProperties(spec *mc.SectionSpec) {
	a.skipSpace()
	at := a.at
	for _, letter := range []byte(a.quoted()) {
		if i := strings.IndexByte(sectionLetters, letter); i >= 0 {
			spec.Flags |= sectionFlags[i]
		} else if letter == '?' {
			spec.Group, spec.Comdat = a.place.section.Group, a.place.section.Comdat
		} else {
			a.failAt(at, "unknown section flag %q; the flags are %s", letter, sectionLetters)
		}
	}
	if a.accept(',') {
		spec.Type = a.sectionType()
	}
	if spec.Flags&elf.SHF_MERGE != 0 {
		a.expect(',')
		spec.EntSize = uint64(a.constantIn("the size of an entry", 1, mc.MaxSectionSize))
	}
	if spec.Flags&elf.SHF_LINK_ORDER != 0 {
		if a.expect(','); !a.accept('0') {
			spec.Link = a.namedSymbol()
		}
	}
	if spec.Flags&elf.SHF_GROUP != 0 {
		a.expect(',')
		spec.Group = a.sectionName()
		spec.Flags &^= elf.SHF_GROUP
	}
	for a.accept(',') {
		a.skipSpace()
		switch at := a.at; a.word() {
		case "comdat":
			spec.Comdat = true
		case "unique":
			a.expect(',')
			spec.Unique = 1 + a.constantIn("the number", 0, math.MaxUint32)
		default:
			a.failAt(at, "expected comdat or unique")
		}
	}
}

func (a *Assembler) sectionType() elf.SectionType {
	a.skipSpace()
	at := a.at
	if isDigit(a.ahead(1)) {
		a.at++
		switch kind := elf.SectionType(a.constantIn("the type", 1, math.MaxUint32)); kind {
		case elf.SHT_SYMTAB, elf.SHT_STRTAB, elf.SHT_REL, elf.SHT_RELA, elf.SHT_GROUP, elf.SHT_SYMTAB_SHNDX:
			a.failAt(at, "only the assembler makes sections of type %s", kind)
		default:
			return kind
		}
	}
	name := a.typeName()
	for _, t := range sectionTypes {
		if t.name == name {
			return t.kind
		}
	}
	a.failAt(at, "unknown type of section; the usual ones are @progbits and @nobits")
	return 0
}

func (a *Assembler) popSection() {
	n := len(a.placeStack)
	if n == 0 {
		a.failAt(a.start, "no .pushsection comes before this")
	}
	a.enter(a.placeStack[n-1][0])
	a.previous, a.placeStack = a.placeStack[n-1][1], a.placeStack[:n-1]
}
