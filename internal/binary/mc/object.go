package mc

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"slices"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// Finish lays the unit out and returns its object, or else what is wrong with it.
func (u *Unit) Finish() (*obj.File, []Problem) {
	for _, s := range u.sections {
		s.joinSubsections()
	}
	u.resolveAliases()
	u.layOut()

	// These tables hold distances in the code, so they come after its layout. They add no fragments.
	u.writeFrames()
	u.writeLineTable()
	for _, s := range u.sections {
		s.place()
	}
	if u.checkSizes(); len(u.problems) > 0 {
		return nil, u.problems
	}

	w := sectionWriter{unit: u, file: obj.New(u.XLEN, u.Flags), pcrelShapes: map[*isa.Instr][]obj.Reloc{}}
	w.addSymbols()
	u.epoch++
	for _, s := range u.sections {
		w.addSection(s)
	}
	w.addGroups()
	if len(u.Attributes) > 0 {
		w.file.AddSection(u.Attributes.Section())
	}
	if len(u.problems) > 0 {
		return nil, u.problems
	}
	return w.file, nil
}

func (u *Unit) checkSizes() {
	var inFile int64
	for _, s := range u.sections {
		size, limit := s.address(s.here()), int64(MaxZeroSize)
		if s.Type != elf.SHT_NOBITS {
			inFile += size
			size, limit = inFile, MaxSectionSize
		} else if u.XLEN == 32 {
			limit = 1<<32 - 1
		}
		if size > limit {
			u.problem(s.Origin, "section %s makes the object larger than the limit of %d bytes", s.Name, limit)
			return
		}
	}
}

// sectionWriter builds the object, one section at a time.
type sectionWriter struct {
	unit        *Unit
	file        *obj.File
	pcrelShapes map[*isa.Instr][]obj.Reloc

	stream *Stream
	data   []byte
	relocs []obj.Reloc
}

func (w *sectionWriter) addSection(s *Section) {
	out := obj.Section{Name: s.Name, Type: s.Type, Flags: s.Flags, EntSize: s.EntSize, Align: uint64(max(s.align, 1))}
	if linked := w.unit.symbols[s.Link].stream; linked != nil {
		out.Link = linked.section.index
	}
	w.stream = &s.Stream
	if s.Type == elf.SHT_NOBITS {
		w.checkZeros(s)
		out.Zeros = uint64(s.address(s.here()))
	} else {
		w.writeContent(s)
		out.Data, out.Relocs = w.data, w.relocs
	}
	w.file.AddSection(out)
}

func (w *sectionWriter) checkZeros(s *Section) {
	zeros := len(s.fixups) == 0 && !slices.ContainsFunc(s.data, func(b byte) bool { return b != 0 })
	for _, f := range s.fragments {
		switch f.kind {
		case repeatFragment, orgFragment:
			w.checkPadding(f)
		case branchFragment, ulebFragment, slebFragment:
			zeros = false
		}
	}
	if !zeros {
		w.unit.problem(s.Origin, "section %s can hold only zeros", s.Name)
	}
}

// writeContent interleaves the fixed bytes with the fragments, and relocates both in order of address.
func (w *sectionWriter) writeContent(s *Section) {
	w.data = make([]byte, 0, s.address(s.here())+8)
	w.relocs = make([]obj.Reloc, 0, 2*len(s.fixups)+len(s.fragments))
	fixups, copied := s.fixups, int64(0)
	writeUpTo := func(offset int64, fragment int) {
		w.data, copied = append(w.data, s.data[copied:offset]...), offset
		for ; len(fixups) > 0 && int(fixups[0].at.fragment) <= fragment; fixups = fixups[1:] {
			w.writeFixup(fixups[0])
		}
	}
	for i, f := range s.fragments {
		writeUpTo(f.at.offset, i)
		w.writeFragment(f)
	}
	writeUpTo(int64(len(s.data)), len(s.fragments))
	for i := range s.placed {
		w.writePlaced(&s.placed[i])
	}
	if len(s.placed) > 0 {
		slices.SortStableFunc(w.relocs, func(a, b obj.Reloc) int { return cmp.Compare(a.Offset, b.Offset) })
	}
}

// addSymbols enters the symbols that belong in the object whether or not anything refers to them.
func (w *sectionWriter) addSymbols() {
	u := w.unit
	w.file.Symbols = slices.Grow(w.file.Symbols, len(u.symbols))
	if u.SourceName != "" {
		w.file.AddSymbol(obj.Symbol{Name: u.SourceName, Type: elf.STT_FILE, Section: obj.Absolute})
	}
	u.epoch++
	for i := range u.symbols {
		s := &u.symbols[i]
		if s.temporary() || !u.Defined(Symbol(i)) && !s.Declared {
			continue
		}
		out := w.describeSymbol(s)
		if s.formula != 0 && !w.placeAssigned(Symbol(i), &out) {
			continue
		}
		if size, err := u.evaluate(s.Size, inObject, 0); err != nil || !size.IsConst() {
			u.problem(s.Origin, "the size of %s is not a constant", s.Name)
		} else {
			out.Size = uint64(size.Const)
		}
		s.index = w.file.AddSymbol(out)
	}
}

// placeAssigned sets the place of a symbol that was given a value, if ELF can express it.
func (w *sectionWriter) placeAssigned(sym Symbol, out *obj.Symbol) bool {
	u := w.unit
	s := &u.symbols[sym]
	v, err := u.evaluate(Address(sym), inObject, 0)
	switch base := &u.symbols[v.Add]; {
	case err != nil && err != errNotConstant:
		u.problem(s.Origin, "%v", err)
	case err == nil && v.IsConst():
		out.Section, out.Value, out.Bind = obj.Absolute, uint64(v.Const), s.Bind
		return true
	case err == nil && v.Sub == 0 && base.stream != nil:
		out.Section, out.Value, out.Bind = base.stream.section.index, uint64(base.stream.address(base.at)+v.Const), s.Bind
		return true
	case s.Bind != elf.STB_LOCAL:
		u.problem(s.Origin, "%s is global, so its value must be a constant or a place in this file", s.Name)
	}
	return false
}

func (w *sectionWriter) describeSymbol(s *symbol) obj.Symbol {
	out := obj.Symbol{Name: s.Name, Bind: s.Bind, Type: s.Type, Other: s.Other}
	switch {
	case s.stream != nil:
		out.Section, out.Value = s.stream.section.index, uint64(s.stream.address(s.at))
		if s.stream.section.Flags&elf.SHF_TLS != 0 {
			out.Type = elf.STT_TLS
		}
	case s.Common != 0:
		out.Section, out.Value = obj.Common, uint64(s.Common)
	case s.Bind == elf.STB_LOCAL:
		out.Bind = elf.STB_GLOBAL
	}
	return out
}

// unnamedLabel is what GNU's and LLVM's tools call a label that only relocations need, and hide.
const unnamedLabel = ".L0 "

// symbolIndex returns the object's symbol for a relocation. A relocation names a label and never a
// section plus an offset, because the linker moves labels as it shortens code.
func (w *sectionWriter) symbolIndex(sym Symbol, origin Origin) obj.SymbolIndex {
	s := &w.unit.symbols[sym]
	if sym == 0 || s.index != 0 {
		return s.index
	}
	if s.stream == nil && s.temporary() {
		w.unit.problem(origin, "the local label %s is not defined", s.Name)
	}
	out := w.describeSymbol(s)
	if s.Name == "" {
		out.Name = unnamedLabel
	}
	s.index = w.file.AddSymbol(out)
	return s.index
}

func (w *sectionWriter) addGroups() {
	groups := map[string]int{}
	for _, s := range w.unit.sections {
		if s.Group == "" {
			continue
		}
		i, ok := groups[s.Group]
		if !ok {
			signature := w.unit.symbols[w.unit.Lookup(s.Group)].index
			if signature == 0 {
				signature = w.file.AddSymbol(obj.Symbol{Name: s.Group, Section: s.index})
			}
			i, groups[s.Group] = len(w.file.Groups), len(w.file.Groups)
			w.file.Groups = append(w.file.Groups, obj.Group{Signature: signature, Comdat: s.Comdat})
		}
		w.file.Groups[i].Sections = append(w.file.Groups[i].Sections, s.index)
	}
}

// Descriptions returns the user's descriptions in a set, as objects embed them.
func Descriptions(set *isa.Set) []obj.Description {
	var all []obj.Description
	for _, e := range set.UserExtensions() {
		all = append(all, obj.Description{Name: e.Name, File: filepath.Base(e.Source.Name), Text: e.Source.Text})
	}
	return all
}
