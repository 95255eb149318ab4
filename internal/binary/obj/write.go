package obj

import "debug/elf"

// Encode returns the bytes of the file, which it leaves unchanged.
func (f *File) Encode() []byte {
	w := writer{file: f, size: sizesOf(f.XLEN)}
	w.numberSymbols()
	w.planSections()
	w.out = make([]byte, w.end+uint64(len(w.headers))*w.size.section)
	w.writeHeader()
	w.writeSections()
	w.writeSymbols()
	return w.out
}

// writer plans every offset first, so that the output is allocated once. Sections are written in the
// order: groups (which ELF wants before their members), the File's own, relocations, tables.
type writer struct {
	file *File
	size sizes
	out  []byte
	end  uint64 // of the contents planned so far

	symbolNumber []uint32
	symbols      uint32 // how many there are, with the vendor's
	firstGlobal  uint32
	vendorSymbol uint32 // 0 if no relocation is Rivet's own
	namesSize    uint64

	headers      []sectionHeader
	sectionNames []byte
	relaNumber   []uint32 // for each of the File's sections; 0 if it has no relocations
	symtab       int
	extended     int // SHT_SYMTAB_SHNDX; 0 if it is not needed
}

func (w *writer) number(s SectionIndex) uint32 { return uint32(s) + uint32(len(w.file.Groups)) }

func vendorRelocs(s *Section) (count uint64) {
	for i := range s.Relocs {
		if s.Relocs[i].Type&rivetRelocs != 0 {
			count++
		}
	}
	return count
}

func (w *writer) numberSymbols() {
	w.symbolNumber = make([]uint32, len(w.file.Symbols))
	w.symbols, w.namesSize = 1, 1
	for i := range w.file.Sections {
		if vendorRelocs(&w.file.Sections[i]) > 0 {
			w.vendorSymbol, w.symbols = 1, 2
			w.namesSize += uint64(len(vendorName)) + 1
			break
		}
	}
	for _, local := range [...]bool{true, false} {
		w.firstGlobal = w.symbols
		for i := 1; i < len(w.file.Symbols); i++ {
			if s := &w.file.Symbols[i]; (s.Bind == elf.STB_LOCAL) == local {
				w.symbolNumber[i] = w.symbols
				w.symbols++
				if named(s) {
					w.namesSize += uint64(len(s.Name)) + 1
				}
			}
		}
	}
}

func named(s *Symbol) bool { return s.Name != "" && s.Type != elf.STT_SECTION }

func (w *writer) name(prefix, name string) uint32 {
	at := len(w.sectionNames)
	w.sectionNames = append(append(append(w.sectionNames, prefix...), name...), 0)
	return uint32(at)
}

// place gives a section the next free bytes of the file, and returns its number.
func (w *writer) place(h sectionHeader) int {
	h.offset = AlignUp(w.end, min(h.align, 4096))
	if h.kind != uint32(elf.SHT_NOBITS) {
		w.end = h.offset + h.size
	}
	w.headers = append(w.headers, h)
	return len(w.headers) - 1
}

func (w *writer) placedByLinker(s *Section) bool {
	return w.file.Type != elf.ET_REL && s.Flags&elf.SHF_ALLOC != 0
}

func (w *writer) planSections() {
	f := w.file
	w.end = HeaderSize(f.XLEN, len(f.Segments))
	w.relaNumber = make([]uint32, len(f.Sections))
	next := uint32(len(f.Groups) + len(f.Sections))
	for i := range f.Sections {
		s := &f.Sections[i]
		if len(s.Relocs) > 0 {
			w.relaNumber[i] = next
			next++
		}
		if w.placedByLinker(s) {
			w.end = max(w.end, s.Offset+uint64(len(s.Data)))
		}
	}
	w.symtab = int(next)
	w.headers, w.sectionNames = make([]sectionHeader, 1, next+4), []byte{0}

	groupFlag := make([]uint64, len(f.Sections))
	for _, g := range f.Groups {
		words := uint64(1)
		for _, member := range g.Sections {
			groupFlag[member] = uint64(elf.SHF_GROUP)
			words += 1 + uint64(min(w.relaNumber[member], 1))
		}
		w.place(sectionHeader{name: w.name("", ".group"), kind: uint32(elf.SHT_GROUP), link: next,
			info: w.symbolNumber[g.Signature], size: 4 * words, align: 4, entSize: 4})
	}
	for i := 1; i < len(f.Sections); i++ {
		w.planSection(&f.Sections[i], groupFlag[i])
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; len(s.Relocs) > 0 {
			w.place(sectionHeader{name: w.name(".rela", s.Name), kind: uint32(elf.SHT_RELA),
				flags: uint64(elf.SHF_INFO_LINK) | groupFlag[i], link: next, info: w.number(SectionIndex(i)),
				size: (uint64(len(s.Relocs)) + vendorRelocs(s)) * w.size.rela, align: w.size.word, entSize: w.size.rela})
		}
	}
	w.planTables()
}

func (w *writer) planSection(s *Section, groupFlag uint64) {
	h := sectionHeader{name: w.name("", s.Name), kind: uint32(s.Type), flags: uint64(s.Flags&^elf.SHF_GROUP) | groupFlag,
		addr: s.Addr, offset: s.Offset, size: s.Size(), align: max(s.Align, 1), entSize: s.EntSize}
	if s.Link > 0 {
		h.link = w.number(s.Link)
	}
	if w.file.XLEN == 32 && IsFar(s.Name) {
		h.info = uint32(s.Addr >> 32)
	}
	if w.placedByLinker(s) {
		w.headers = append(w.headers, h)
	} else {
		w.place(h)
	}
}

func (w *writer) planTables() {
	w.place(sectionHeader{name: w.name("", ".symtab"), kind: uint32(elf.SHT_SYMTAB), link: uint32(w.symtab + 1),
		info: w.firstGlobal, size: uint64(w.symbols) * w.size.symbol, align: w.size.word, entSize: w.size.symbol})
	w.place(sectionHeader{name: w.name("", ".strtab"), kind: uint32(elf.SHT_STRTAB), size: w.namesSize, align: 1})
	if w.symtab >= int(elf.SHN_LORESERVE) {
		w.extended = w.place(sectionHeader{name: w.name("", ".symtab_shndx"), kind: uint32(elf.SHT_SYMTAB_SHNDX),
			link: uint32(w.symtab), size: uint64(w.symbols) * 4, align: 4, entSize: 4})
	}
	name := w.name("", ".shstrtab")
	w.place(sectionHeader{name: name, kind: uint32(elf.SHT_STRTAB), size: uint64(len(w.sectionNames)), align: 1})
	w.end = AlignUp(w.end, w.size.word)
}

// pen writes consecutive fields into the output.
type pen cursor

func (w *writer) pen(offset uint64) pen { return pen{w.out[offset:], w.file.XLEN == 64} }

func (p *pen) u16(v uint16) { le.PutUint16(p.rest, v); p.rest = p.rest[2:] }
func (p *pen) u32(v uint32) { le.PutUint32(p.rest, v); p.rest = p.rest[4:] }

func (p *pen) word(v uint64) {
	if !p.wide {
		p.u32(uint32(v))
		return
	}
	le.PutUint64(p.rest, v)
	p.rest = p.rest[8:]
}

func (w *writer) writeHeader() {
	f := w.file
	copy(w.out, elf.ELFMAG)
	w.out[elf.EI_CLASS], w.out[elf.EI_DATA], w.out[elf.EI_VERSION] = byte(f.XLEN/32), byte(elf.ELFDATA2LSB), 1
	var segmentsStart, segmentSize uint64
	if len(f.Segments) > 0 {
		segmentsStart, segmentSize = w.size.header, w.size.segment
	}
	count, names := uint64(len(w.headers)), uint64(len(w.headers)-1)
	if count >= uint64(elf.SHN_LORESERVE) {
		w.headers[0].size, w.headers[0].link = count, uint32(names)
		count, names = 0, uint64(elf.SHN_XINDEX)
	}
	p := w.pen(elf.EI_NIDENT)
	p.u16(uint16(f.Type))
	p.u16(uint16(elf.EM_RISCV))
	p.u32(uint32(elf.EV_CURRENT))
	p.word(f.Entry)
	p.word(segmentsStart)
	p.word(w.end)
	p.u32(uint32(f.Flags))
	for _, field := range [...]uint64{w.size.header, segmentSize, uint64(len(f.Segments)), w.size.section, count, names} {
		p.u16(uint16(field))
	}
	for _, s := range f.Segments {
		if s.Type == SegmentFar && !p.wide {
			s.LoadAddr = s.Addr >> 32
		}
		p.u32(uint32(s.Type))
		if p.wide {
			p.u32(uint32(s.Flags))
		}
		for _, field := range [...]uint64{s.Offset, s.Addr, s.LoadAddr, s.FileSize, s.MemSize} {
			p.word(field)
		}
		if !p.wide {
			p.u32(uint32(s.Flags))
		}
		p.word(s.Align)
	}
}

func (w *writer) writeSections() {
	for i, g := range w.file.Groups {
		p := w.pen(w.headers[1+i].offset)
		var flags uint32
		if g.Comdat {
			flags = 1
		}
		p.u32(flags)
		for _, member := range g.Sections {
			p.u32(w.number(member))
			if rela := w.relaNumber[member]; rela != 0 {
				p.u32(rela)
			}
		}
	}
	for i := 1; i < len(w.file.Sections); i++ {
		s := &w.file.Sections[i]
		if s.Type != elf.SHT_NOBITS {
			copy(w.out[w.headers[w.number(SectionIndex(i))].offset:], s.Data)
		}
		p := w.pen(w.headers[w.relaNumber[i]].offset)
		for _, r := range s.Relocs {
			if r.Type&rivetRelocs != 0 {
				p.reloc(r.Offset, w.vendorSymbol, RelocVendor, 0)
			}
			p.reloc(r.Offset, w.symbolNumber[r.Symbol], r.Type&^rivetRelocs, r.Addend)
		}
	}
	copy(w.out[w.headers[len(w.headers)-1].offset:], w.sectionNames)
	p := w.pen(w.end)
	for i := range w.headers {
		h := &w.headers[i]
		p.u32(h.name)
		p.u32(h.kind)
		p.word(h.flags)
		p.word(h.addr)
		p.word(h.offset)
		p.word(h.size)
		p.u32(h.link)
		p.u32(h.info)
		p.word(h.align)
		p.word(h.entSize)
	}
}

func (p *pen) reloc(offset uint64, symbol uint32, kind RelocType, addend int64) {
	p.word(offset)
	if p.wide {
		p.word(uint64(symbol)<<32 | uint64(kind))
	} else {
		p.word(uint64(symbol)<<8 | uint64(kind))
	}
	p.word(uint64(addend))
}

func (w *writer) writeSymbols() {
	names, used := w.out[w.headers[w.symtab+1].offset:], 1
	write := func(number uint32, s *Symbol) {
		p := w.pen(w.headers[w.symtab].offset + uint64(number)*w.size.symbol)
		name := 0
		if named(s) {
			name = used
			used += copy(names[used:], s.Name) + 1
		}
		p.u32(uint32(name))
		if !p.wide {
			p.word(s.Value)
			p.word(s.Size)
		}
		p.u16(uint16(elf.ST_INFO(s.Bind, s.Type)) | uint16(s.Other)<<8)
		p.u16(uint16(w.homeOf(number, s.Section)))
		if p.wide {
			p.word(s.Value)
			p.word(s.Size)
		}
	}
	if w.vendorSymbol != 0 {
		write(w.vendorSymbol, &Symbol{Name: vendorName, Section: Absolute})
	}
	for i := 1; i < len(w.file.Symbols); i++ {
		write(w.symbolNumber[i], &w.file.Symbols[i])
	}
}

// homeOf returns a symbol's st_shndx, and records a section number that does not fit there.
func (w *writer) homeOf(symbol uint32, section SectionIndex) elf.SectionIndex {
	switch section {
	case Undefined:
		return elf.SHN_UNDEF
	case Absolute:
		return elf.SHN_ABS
	case Common:
		return elf.SHN_COMMON
	}
	number := w.number(section)
	if number < uint32(elf.SHN_LORESERVE) {
		return elf.SectionIndex(number)
	}
	le.PutUint32(w.out[w.headers[w.extended].offset+4*uint64(symbol):], number)
	return elf.SHN_XINDEX
}
