package link

import (
	"debug/elf"
	"slices"

	"rivet/internal/binary/obj"
)

// joiner makes one object of many, for -r. It resolves symbols and joins sections of one name, but applies
// no relocation: they move to the new object, for the final link to relax and apply.
type joiner struct {
	*linker
	file           *obj.File
	open           map[sectionKind]obj.SectionIndex // the section that the next input of each kind is appended to
	homes          map[*section]obj.SectionIndex    // the input's offset there is its addr
	sectionSymbols map[obj.SectionIndex]obj.SymbolIndex
	globalSymbols  map[*global]obj.SymbolIndex
}

// sectionKind is what two sections must share to be joined.
type sectionKind struct {
	name    string
	kind    elf.SectionType
	flags   elf.SectionFlag
	entSize uint64
}

// joinObjects ends a partial link.
func (l *linker) joinObjects() error {
	if err := l.checkPartial(); err != nil {
		return err
	}
	for _, g := range l.globalList {
		if g.def != nil && g.def.Section == obj.Common && (l.config.AllocateCommons || l.script.AllocateCommons) {
			if l.allocateCommon(g); g.home.Name == "COMMON" {
				g.home.Name = ".bss"
			}
		}
	}
	for s := range l.allSections {
		s.live = !s.followsDiscarded()
	}
	if err := l.pruneFrames(); err != nil || len(l.errors) > 0 {
		return err
	}
	j := joiner{linker: l, file: obj.New(l.xlen, l.flags), open: map[sectionKind]obj.SectionIndex{}, homes: map[*section]obj.SectionIndex{},
		sectionSymbols: map[obj.SectionIndex]obj.SymbolIndex{}, globalSymbols: map[*global]obj.SymbolIndex{}}
	var total uint64
	for s := range l.allSections {
		if total += uint64(len(s.Data)) + s.Align; total > l.maxOutput {
			return l.tooLarge()
		}
		if s.live {
			j.addSection(s)
		}
	}
	j.markStack()
	j.addGlobals()
	for _, o := range l.objects {
		if err := j.addObject(o); err != nil {
			return err
		}
	}
	l.result.Image = j.file.Encode()
	return nil
}

// checkPartial refuses what has a meaning only once there are addresses.
func (l *linker) checkPartial() error {
	c := l.config
	for _, option := range [...]struct {
		name  string
		given bool
	}{
		{"a script that places sections or assigns symbols, or --defsym", len(l.script.Commands) > 0},
		{"--gc-sections", c.GCSections}, {"-s", c.StripAll}, {"-Map", c.MapFile != ""}, {"--oformat", c.Format > FormatELF},
		{"the address of a section", len(c.SectionStarts) > 0 || c.ImageBase != nil},
	} {
		if option.given {
			return errorf("-r cannot be used with %s", option.name).Notef("give it to the final link")
		}
	}
	return nil
}

// canAppend reports whether s stays right when it is put at the end of another section.
func (j *joiner) canAppend(s *section) bool {
	// Relaxation may later take any number of instructions out of what comes before.
	insnAlign := uint64(4)
	if j.flags&obj.FlagRVC != 0 {
		insnAlign = 2
	}
	return !s.has(elf.SHF_EXECINSTR) || s.Align <= insnAlign
}

func (j *joiner) addSection(s *section) {
	kind := sectionKind{s.Name, s.Type, s.Flags, s.EntSize}
	mergedLater := s.has(elf.SHF_MERGE) && s.has(elf.SHF_ALLOC)
	standsAlone := s.has(elf.SHF_GROUP|elf.SHF_LINK_ORDER) || mergedLater || isOldInitList(s.Name)
	index := j.open[kind]
	if index == 0 || standsAlone || !j.canAppend(s) {
		index = j.file.AddSection(obj.Section{Name: s.Name, Type: s.Type, Flags: s.Flags, EntSize: s.EntSize})
		j.open[kind] = index
	}
	out := &j.file.Sections[index]
	s.addr, j.homes[s], out.Align = obj.AlignUp(out.Size(), s.Align), index, max(out.Align, s.Align)
	if s.Type == elf.SHT_NOBITS {
		out.Zeros = s.addr + s.Zeros
		return
	}
	out.Data = append(out.Data, make([]byte, s.addr+s.size()-out.Size())...)
	s.copyTo(out.Data[s.addr:])
}

// markStack passes on the note that the code needs no executable stack, which other linkers look for.
func (j *joiner) markStack() {
	const name = ".note.GNU-stack"
	note := obj.Section{Name: name, Type: elf.SHT_PROGBITS}
	for _, o := range j.objects {
		s := o.Section(name)
		if s == nil {
			return
		}
		note.Flags |= s.Flags
	}
	j.file.AddSection(note)
}

// moved returns a symbol as the new object has it. home is nil if it lies in no section.
func (j *joiner) moved(home *section, sym obj.Symbol) obj.Symbol {
	if home != nil {
		sym.Section, sym.Value = j.homes[home], home.addressOf(sym.Value)
	}
	return sym
}

func (j *joiner) addGlobals() {
	for _, g := range j.globalList {
		switch {
		case g.def != nil:
			j.globalSymbols[g] = j.file.AddSymbol(j.moved(g.home, *g.def))
		case g.needed:
			j.globalSymbols[g] = j.file.AddSymbol(obj.Symbol{Name: g.name, Bind: elf.STB_GLOBAL})
		case g.mentioned:
			j.globalSymbols[g] = j.file.AddSymbol(obj.Symbol{Name: g.name, Bind: elf.STB_WEAK})
		}
	}
}

// addObject adds the local symbols, groups and relocations of an input.
func (j *joiner) addObject(o *object) error {
	symbols := make([]obj.SymbolIndex, len(o.Symbols))
	for i := 1; i < len(o.Symbols); i++ {
		sym := &o.Symbols[i]
		switch home := o.home(sym); {
		case o.globals[i] != nil:
			symbols[i] = j.globalSymbols[o.globals[i]]
			if out := &j.file.Symbols[symbols[i]]; out.Section == obj.Undefined {
				out.Type, out.Other = max(out.Type, sym.Type), max(out.Other, sym.Other)
			}
		case home != nil && !home.live:
		case home != nil && sym.Type == elf.STT_SECTION:
			symbols[i] = j.sectionSymbol(j.homes[home])
		default:
			symbols[i] = j.file.AddSymbol(j.moved(home, *sym))
		}
	}
	for _, group := range o.Groups {
		joined := obj.Group{Signature: symbols[group.Signature], Comdat: group.Comdat}
		for _, member := range group.Sections {
			if s := &o.sections[member]; s.live {
				joined.Sections = append(joined.Sections, j.homes[s])
			}
		}
		if len(joined.Sections) > 0 {
			j.file.Groups = append(j.file.Groups, joined)
		}
	}
	for i := range o.sections {
		if s := &o.sections[i]; s.live {
			if err := j.addRelocs(s, symbols); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *joiner) sectionSymbol(index obj.SectionIndex) obj.SymbolIndex {
	if j.sectionSymbols[index] == 0 {
		j.sectionSymbols[index] = j.file.AddSymbol(obj.Symbol{Section: index, Type: elf.STT_SECTION})
	}
	return j.sectionSymbols[index]
}

func (j *joiner) addRelocs(s *section, symbols []obj.SymbolIndex) error {
	o, out := s.file, &j.file.Sections[j.homes[s]]
	if s.has(elf.SHF_LINK_ORDER) && s.Link > 0 {
		out.Link = j.homes[&o.sections[s.Link]]
	}
	out.Relocs = slices.Grow(out.Relocs, len(s.Relocs))
	for _, r := range s.Relocs {
		moved := obj.Reloc{Offset: s.addressOf(r.Offset), Addend: r.Addend, Symbol: symbols[r.Symbol], Type: r.Type}
		switch home, sym := o.resolve(r.Symbol); {
		case home == nil:
		case !home.live && s.has(elf.SHF_ALLOC) && !mayNameDiscarded(s):
			return s.namesDiscarded(&r, home, sym)
		case !home.live:
			moved.Symbol, moved.Addend = 0, 0 // what was dropped counts as zero
		case sym.Type == elf.STT_SECTION && home.has(elf.SHF_EXECINSTR):
			// GNU ld moves labels when it relaxes, but not addends.
			label := obj.Symbol{Name: ".L0", Section: j.homes[home], Value: home.addr + uint64(r.Addend)}
			moved.Symbol, moved.Addend = j.file.AddSymbol(label), 0
		case sym.Type == elf.STT_SECTION:
			moved.Addend = int64(home.addressOf(uint64(r.Addend)))
		}
		out.Relocs = append(out.Relocs, moved)
	}
	return nil
}
