package link

import (
	"debug/elf"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// step is a command of the script, with what the link has attached to it.
type step struct {
	command  script.Command
	output   *output    // for a *script.Output
	sections []*section // for a *script.Input
}

// output is a section of the program.
type output struct {
	*script.Output
	steps []step

	// What describe derives from the contents.
	kind       elf.SectionType
	flags      elf.SectionFlag
	traits     traits
	inputAlign uint64
	entSize    uint64
	hasInputs  bool
	marksPlace bool // it has an assignment or a kept input, so it keeps its place even if it is empty

	region, loadRegion *region
	suitedRegion       *region // by its attributes; it becomes the region once the section has contents
	hadSize            bool    // in some pass

	// What layOut decides.
	addr, loadAddr, size, offset uint64
	align, statedAlign, subAlign uint64  // in all; as ALIGN says; as SUBALIGN says
	loadRank                     int     // see rankForLoading
	patches                      []patch // data commands and fills

	data  []byte
	index obj.SectionIndex // in the program; 0 if left out
}

func (o *output) has(flags elf.SectionFlag) bool { return o.flags&flags != 0 }

// inputs yields the input sections, in order.
func (o *output) inputs(yield func(*section) bool) {
	for i := range o.steps {
		for _, s := range o.steps[i].sections {
			if !yield(s) {
				return
			}
		}
	}
}

func newOutput(command *script.Output) *output {
	o := &output{Output: command, steps: make([]step, len(command.Commands))}
	for i, inner := range command.Commands {
		o.steps[i].command = inner
	}
	return o
}

// traits are the properties by which GNU ld finds a place for an orphan, and a region for a section.
type traits uint8

const (
	allocated traits = 1 << iota
	stored           // it has bytes in the file
	readOnly
	executable
	threadLocal
	small     // presumed to be small data
	holdsData // it has bytes that are not code, even constant ones
)

func (t traits) has(any traits) bool { return t&any != 0 }

func traitsOf(s *section) (t traits) {
	set := func(trait traits, on bool) {
		if on {
			t |= trait
		}
	}
	set(allocated, s.has(elf.SHF_ALLOC))
	set(stored, s.Type != elf.SHT_NOBITS)
	set(readOnly, !s.has(elf.SHF_WRITE))
	set(executable, s.has(elf.SHF_EXECINSTR))
	set(threadLocal, s.has(elf.SHF_TLS))
	set(holdsData, t&(allocated|stored|executable) == allocated|stored)
	return t
}

// absorb widens the section's type, flags and alignment to suit one more input.
func (o *output) absorb(s *section) {
	const inherited = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_EXECINSTR | elf.SHF_TLS
	t := traitsOf(s)
	switch {
	case !o.hasInputs:
		o.kind, o.entSize, o.flags, o.traits = s.Type, s.EntSize, s.Flags&(elf.SHF_MERGE|elf.SHF_STRINGS), t
	case s.Type == o.kind || s.Type == elf.SHT_NOBITS:
	case isInitArray(o.kind) && isOldInitList(s.Name):
	default:
		o.kind = elf.SHT_PROGBITS
	}
	if s.EntSize != o.entSize || !s.has(elf.SHF_MERGE) {
		o.entSize, o.flags = 0, o.flags&inherited
	}
	o.flags |= s.Flags & inherited
	o.traits = (o.traits|t)&^readOnly | o.traits&t&readOnly
	o.marksPlace = o.marksPlace || s.keep
	o.inputAlign, o.hasInputs = max(o.inputAlign, s.Align), true
	o.applyType()
}

func isInitArray(kind elf.SectionType) bool {
	return kind == elf.SHT_INIT_ARRAY || kind == elf.SHT_FINI_ARRAY || kind == elf.SHT_PREINIT_ARRAY
}

// applyType lets (NOLOAD), (INFO) and (READONLY) override the contents.
func (o *output) applyType() {
	if o.NoLoad {
		o.kind, o.traits = elf.SHT_NOBITS, o.traits&^stored
	}
	if o.NoAlloc {
		o.flags, o.traits = o.flags&^elf.SHF_ALLOC, o.traits&^allocated
	}
	if o.ReadOnly {
		o.flags, o.traits = o.flags&^elf.SHF_WRITE, o.traits|readOnly
	}
}

// describe derives what the section is from its inputs and commands.
func (l *linker) describe(o *output) {
	// Without inputs or data it is room for zeros, as a stack is.
	o.kind, o.flags, o.traits, o.inputAlign, o.hasInputs = elf.SHT_NOBITS, elf.SHF_ALLOC|elf.SHF_WRITE, 0, 1, false
	for s := range o.inputs {
		o.absorb(s)
	}
	startsWithData := true // as in GNU ld, only then is a section of data commands read-only
	for _, command := range o.Commands {
		switch c := command.(type) {
		case *script.Assign:
			startsWithData = false
			o.marksPlace = o.marksPlace || l.isActive(c) && !alignsOnlyIfFilled(c)
		case *script.Fill:
			startsWithData = false
		case *script.Data:
			if !o.hasInputs {
				o.flags = 0
			}
			if o.traits == 0 && startsWithData {
				o.traits = readOnly
			}
			o.kind, o.entSize, o.traits = elf.SHT_PROGBITS, 0, o.traits|allocated|stored
			o.flags = o.flags&^(elf.SHF_MERGE|elf.SHF_STRINGS) | elf.SHF_ALLOC
		}
	}
	o.applyType()
}

// alignsOnlyIfFilled recognises ". = ALIGN(. != 0 ? N : 1)", the idiom for padding that lets an empty section be left out.
func alignsOnlyIfFilled(a *script.Assign) bool {
	if a.Name != script.Dot || a.Value.Op != "ALIGN" || a.Value.Args[0].Op != "?" {
		return false
	}
	condition := a.Value.Args[0].Args[0]
	return condition.Op == "!=" && condition.Args[0].Name == script.Dot
}
