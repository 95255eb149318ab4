// Package mc is the machine code layer under both the assembler and the compiler: sections, symbols,
// expressions, branch relaxation, relocations, call frames and line tables. It reads no text.
//
// Code and data are appended to a Stream. Bytes whose number is known go straight into its buffer;
// what may change size (a branch, padding, an LEB128 number) is a fragment between them, and what
// must be patched later is a fixup. The compiler fills detached streams in parallel and appends them
// to sections. Unit.Finish lays the fragments out and makes the object.
package mc

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// MaxSectionSize bounds a section that takes space in the file, and all of them together.
const MaxSectionSize = 1 << 30

// MaxZeroSize bounds a section that holds only zeros and takes no space in the file.
const MaxZeroSize = 1 << 48

// Origin is the client's handle for a place in its input.
type Origin int32

// Problem is an error that shows only when everything has been read.
type Problem struct {
	Origin  Origin
	Message string
}

// Unit is an object file in the making.
type Unit struct {
	XLEN       int
	Flags      obj.Flags
	Attributes obj.Attributes
	SourceName string // for the STT_FILE symbol
	Lines      LineTable
	// EHFrame and DebugFrame say which sections describe call frames.
	EHFrame, DebugFrame bool

	symbols  []symbol
	bare     SymbolInfo
	infos    arena[SymbolInfo]
	formulas []formula
	epoch    uint32
	byName   map[string]Symbol
	sections []*Section
	byKey    map[sectionKey]*Section
	problems []Problem

	opposites map[*isa.Instr]*isa.Instr
}

// NewUnit returns an empty unit.
func NewUnit(xlen int, flags obj.Flags) *Unit {
	u := &Unit{
		XLEN: xlen, Flags: flags, Attributes: obj.Attributes{}, EHFrame: true,
		formulas: make([]formula, 1), epoch: 1,
		byName: map[string]Symbol{}, byKey: map[sectionKey]*Section{}, opposites: map[*isa.Instr]*isa.Instr{},
	}
	u.NewLabel() // symbol zero
	return u
}

// maxProblems is how many errors are worth showing.
const maxProblems = 20

func (u *Unit) problem(at Origin, format string, args ...any) {
	if len(u.problems) < maxProblems {
		u.problems = append(u.problems, Problem{at, fmt.Sprintf(format, args...)})
	}
}

// SectionSpec is what a .section directive says.
type SectionSpec struct {
	Name    string
	Type    elf.SectionType
	Flags   elf.SectionFlag
	EntSize uint64
	Group   string // the signature of its group, if any
	Comdat  bool
	Link    Symbol // lies in the section that SHF_LINK_ORDER refers to
	Unique  int64  // tells apart sections of one name, if not zero
}

type sectionKey struct {
	name, group string
	link        Symbol
	unique      int64
}

// Section is a section of the unit. Its own stream is subsection 0.
type Section struct {
	SectionSpec
	Stream
	subsections map[int64]*Stream
	placed      []placedReloc
	index       obj.SectionIndex
}

// Section returns the section that spec names, and makes it from spec if it is new.
func (u *Unit) Section(spec SectionSpec) *Section {
	key := sectionKey{spec.Name, spec.Group, spec.Link, spec.Unique}
	if s := u.byKey[key]; s != nil {
		return s
	}
	s := &Section{SectionSpec: spec, index: obj.SectionIndex(len(u.sections) + 1)}
	s.Stream = Stream{unit: u, section: s, anchored: true, Virtual: spec.Type == elf.SHT_NOBITS}
	u.sections, u.byKey[key] = append(u.sections, s), s
	return s
}

// Subsection returns the stream for a numbered part of the section. The parts are joined in order.
func (s *Section) Subsection(number int64) *Stream {
	if number == 0 {
		return &s.Stream
	}
	if s.subsections == nil {
		s.subsections = map[int64]*Stream{}
	}
	if s.subsections[number] == nil {
		s.subsections[number] = &Stream{unit: s.unit, section: s, Virtual: s.Virtual}
	}
	return s.subsections[number]
}

func (s *Section) joinSubsections() {
	for _, number := range slices.Sorted(maps.Keys(s.subsections)) {
		s.Append(s.subsections[number], func(sym Symbol) Symbol { return sym })
	}
}

// The flags of the usual kinds of section.
const (
	ReadOnly    = elf.SHF_ALLOC
	Writable    = elf.SHF_ALLOC | elf.SHF_WRITE
	Executable  = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	ThreadLocal = Writable | elf.SHF_TLS
)

var conventionalSections = [...]struct {
	name  string
	kind  elf.SectionType
	flags elf.SectionFlag
}{
	{".text", elf.SHT_PROGBITS, Executable},
	{".init", elf.SHT_PROGBITS, Executable},
	{".fini", elf.SHT_PROGBITS, Executable},
	{".data", elf.SHT_PROGBITS, Writable},
	{".sdata", elf.SHT_PROGBITS, Writable},
	{".rodata", elf.SHT_PROGBITS, ReadOnly},
	{".srodata", elf.SHT_PROGBITS, ReadOnly},
	{".bss", elf.SHT_NOBITS, Writable},
	{".sbss", elf.SHT_NOBITS, Writable},
	{".tdata", elf.SHT_PROGBITS, ThreadLocal},
	{".tbss", elf.SHT_NOBITS, ThreadLocal},
	{".far.data", elf.SHT_PROGBITS, Writable},
	{".far.rodata", elf.SHT_PROGBITS, ReadOnly},
	{".far.bss", elf.SHT_NOBITS, Writable},
	{".init_array", elf.SHT_INIT_ARRAY, Writable},
	{".fini_array", elf.SHT_FINI_ARRAY, Writable},
	{".preinit_array", elf.SHT_PREINIT_ARRAY, Writable},
	{".eh_frame", elf.SHT_PROGBITS, ReadOnly},
	{".gcc_except_table", elf.SHT_PROGBITS, ReadOnly},
	{".note.GNU-stack", elf.SHT_PROGBITS, 0},
	{".note", elf.SHT_NOTE, 0},
}

// Conventional returns the type and flags that a section's name implies.
func Conventional(name string) SectionSpec {
	for _, c := range conventionalSections {
		if rest, ok := strings.CutPrefix(name, c.name); ok && (rest == "" || rest[0] == '.') {
			return SectionSpec{Name: name, Type: c.kind, Flags: c.flags}
		}
	}
	return SectionSpec{Name: name, Type: elf.SHT_PROGBITS}
}

// Strings returns a section of zero-terminated strings that the linker may merge.
func Strings(name string, flags elf.SectionFlag) SectionSpec {
	return SectionSpec{Name: name, Type: elf.SHT_PROGBITS, Flags: flags | elf.SHF_MERGE | elf.SHF_STRINGS, EntSize: 1}
}

// Start returns a new label at the start of the section.
func (s *Section) Start() Symbol { return s.labelAt(position{}) }
