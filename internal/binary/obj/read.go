package obj

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"rivet/internal/base/diag"
)

var le = binary.LittleEndian

// IsELF reports whether data starts as an ELF file does.
func IsELF(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// Parse reads an ELF file, whose name is used in errors. The result shares data's bytes. Every index
// in it is in range; a relocation's offset is not checked against its section.
func Parse(name string, data []byte) (*File, error) { return ParseForLink(name, data, true) }

// ParseForLink is Parse, but without debug it skips the relocations of debug sections, which are often most of a file.
func ParseForLink(name string, data []byte, debug bool) (*File, error) {
	r := reader{data: data, debug: debug}
	if err := r.read(); err != nil {
		return nil, diag.Errorf(diag.Pos{File: name}, "%v", err)
	}
	return &r.file, nil
}

type sectionHeader struct {
	name, kind, link, info                    uint32
	flags, addr, offset, size, align, entSize uint64
}

type reader struct {
	data    []byte
	debug   bool
	file    File
	size    sizes
	headers []sectionHeader
	index   []SectionIndex // from ELF's section numbers to the File's; 0 for a dissolved section
}

// cursor reads consecutive fields of a structure whose length has been checked.
type cursor struct {
	rest []byte
	wide bool
}

func (c *cursor) u16() uint16 { v := le.Uint16(c.rest); c.rest = c.rest[2:]; return v }
func (c *cursor) u32() uint32 { v := le.Uint32(c.rest); c.rest = c.rest[4:]; return v }

func (c *cursor) word() uint64 {
	if !c.wide {
		return uint64(c.u32())
	}
	v := le.Uint64(c.rest)
	c.rest = c.rest[8:]
	return v
}

func (r *reader) cursor(data []byte) cursor { return cursor{data, r.file.XLEN == 64} }

func (r *reader) slice(what string, offset, size uint64) ([]byte, error) {
	if n := uint64(len(r.data)); offset > n || size > n-offset {
		return nil, fmt.Errorf("truncated ELF file: %s lies past the end", what)
	}
	return r.data[offset : offset+size : offset+size], nil
}

func (r *reader) identify() error {
	switch d := r.data; {
	case !IsELF(d):
		return errors.New("not an ELF file")
	case len(d) < 20:
		return errors.New("truncated ELF file: the header lies past the end")
	case elf.Data(d[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return errors.New("not a little-endian ELF file")
	case elf.Machine(le.Uint16(d[18:])) != elf.EM_RISCV:
		return fmt.Errorf("not a RISC-V file: its machine is %v", elf.Machine(le.Uint16(d[18:])))
	case d[elf.EI_CLASS] != 1 && d[elf.EI_CLASS] != 2:
		return fmt.Errorf("invalid ELF class %d", d[elf.EI_CLASS])
	}
	r.file.XLEN = 32 * int(r.data[elf.EI_CLASS])
	r.size = sizesOf(r.file.XLEN)
	return nil
}

func (r *reader) read() error {
	if err := r.identify(); err != nil {
		return err
	}
	header, err := r.slice("the header", 0, r.size.header)
	if err != nil {
		return err
	}
	f := &r.file
	f.Type = elf.Type(le.Uint16(header[16:]))
	c := r.cursor(header[24:])
	f.Entry, f.SegmentsStart = c.word(), c.word()
	sectionsStart := c.word()
	f.Flags = Flags(c.u32())
	c.u16()
	segmentSize, segments, sectionSize, sections, names := c.u16(), c.u16(), c.u16(), c.u16(), c.u16()
	// The size of an entry means nothing in a file that lacks the table.
	badSegments := segments > 0 && uint64(segmentSize) != r.size.segment
	badSections := sectionsStart != 0 && uint64(sectionSize) != r.size.section
	if badSegments || badSections {
		return errors.New("invalid ELF file: its headers have the wrong size")
	}
	if err := r.readSegments(uint64(segments)); err != nil {
		return err
	}
	f.Sections, f.Symbols = make([]Section, 1), make([]Symbol, 1)
	if sectionsStart == 0 {
		return nil
	}
	if err := r.readHeaders(sectionsStart, uint64(sections)); err != nil {
		return err
	}
	namesIndex := uint32(names)
	if elf.SectionIndex(names) == elf.SHN_XINDEX {
		namesIndex = r.headers[0].link
	}
	if err := r.readSections(namesIndex); err != nil {
		return err
	}
	if err := r.readSymbols(); err != nil {
		return err
	}
	if err := r.readRelocs(); err != nil {
		return err
	}
	return r.readGroups()
}

func (r *reader) readSegments(count uint64) error {
	if count == 0 {
		return nil
	}
	table, err := r.slice("the program header table", r.file.SegmentsStart, count*r.size.segment)
	if err != nil {
		return err
	}
	c := r.cursor(table)
	r.file.Segments = make([]Segment, count)
	for i := range r.file.Segments {
		s := &r.file.Segments[i]
		s.Type = elf.ProgType(c.u32())
		if c.wide {
			s.Flags = elf.ProgFlag(c.u32())
		}
		s.Offset, s.Addr, s.LoadAddr, s.FileSize, s.MemSize = c.word(), c.word(), c.word(), c.word(), c.word()
		if !c.wide {
			s.Flags = elf.ProgFlag(c.u32())
		}
		s.Align = c.word()
		if s.Type == SegmentFar && !c.wide {
			s.Addr |= s.LoadAddr << 32
			s.LoadAddr = s.Addr
		}
		if s.FileSize > 0 {
			if s.Data, err = r.slice("a segment", s.Offset, s.FileSize); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cursor) sectionHeader() (h sectionHeader) {
	h.name, h.kind, h.flags, h.addr, h.offset, h.size = c.u32(), c.u32(), c.word(), c.word(), c.word(), c.word()
	h.link, h.info, h.align, h.entSize = c.u32(), c.u32(), c.word(), c.word()
	return h
}

func (r *reader) readHeaders(start, count uint64) error {
	table, err := r.slice("the section header table", start, r.size.section)
	if err != nil {
		return err
	}
	if c := r.cursor(table); count == 0 {
		count = min(max(c.sectionHeader().size, 1), uint64(len(r.data)))
	}
	if table, err = r.slice("the section header table", start, count*r.size.section); err != nil {
		return err
	}
	c := r.cursor(table)
	r.headers = make([]sectionHeader, count)
	total := uint64(0)
	for i := range r.headers {
		h := c.sectionHeader()
		if i > 0 && h.kind != uint32(elf.SHT_NOBITS) && h.kind != uint32(elf.SHT_NULL) {
			if _, err := r.slice("a section", h.offset, h.size); err != nil {
				return err
			}
			total += h.size
		}
		r.headers[i] = h
	}
	// Without this, a small file could name the same relocations a great many times.
	if total > uint64(len(r.data)) {
		return errors.New("invalid ELF file: its sections overlap")
	}
	return nil
}

func (r *reader) contents(h *sectionHeader) []byte {
	return r.data[h.offset : h.offset+h.size : h.offset+h.size]
}

// stringTable is copied from the file once, so that each name is a slice of it.
type stringTable string

func (r *reader) strings(index uint32) (stringTable, error) {
	if index == 0 {
		return "", nil
	}
	if int64(index) >= int64(len(r.headers)) || r.headers[index].kind != uint32(elf.SHT_STRTAB) {
		return "", fmt.Errorf("invalid ELF file: section %d is not a string table", index)
	}
	return stringTable(r.contents(&r.headers[index])), nil
}

func (t stringTable) at(offset uint32) string {
	if int64(offset) >= int64(len(t)) {
		return ""
	}
	name := string(t[offset:])
	if end := strings.IndexByte(name, 0); end >= 0 {
		return name[:end]
	}
	return name
}

func (r *reader) dissolved(h *sectionHeader) bool {
	switch elf.SectionType(h.kind) {
	case elf.SHT_NULL, elf.SHT_SYMTAB, elf.SHT_SYMTAB_SHNDX, elf.SHT_GROUP:
		return true
	case elf.SHT_STRTAB, elf.SHT_RELA:
		return r.file.Type == elf.ET_REL || h.flags&uint64(elf.SHF_ALLOC) == 0
	}
	return false
}

// section maps a section number of the file, giving Undefined for one that the File lacks.
func (r *reader) section(number uint32) SectionIndex {
	if int64(number) >= int64(len(r.index)) {
		return Undefined
	}
	return r.index[number]
}

func (r *reader) readSections(namesIndex uint32) error {
	names, err := r.strings(namesIndex)
	if err != nil {
		return err
	}
	r.index = make([]SectionIndex, len(r.headers))
	count := SectionIndex(1)
	for i := 1; i < len(r.headers); i++ {
		if !r.dissolved(&r.headers[i]) {
			r.index[i] = count
			count++
		}
	}
	r.file.Sections = make([]Section, count)
	for i, index := range r.index {
		if index == Undefined {
			continue
		}
		h, s := &r.headers[i], &r.file.Sections[index]
		s.Name, s.Type, s.Flags = names.at(h.name), elf.SectionType(h.kind), elf.SectionFlag(h.flags)
		s.Align, s.EntSize, s.Addr, s.Offset, s.Link = h.align, h.entSize, h.addr, h.offset, r.section(h.link)
		if s.Align&(s.Align-1) != 0 {
			return fmt.Errorf("invalid ELF file: the alignment of %s is not a power of two", s.Name)
		}
		if s.Type == elf.SHT_NOBITS {
			s.Zeros = h.size
		} else {
			s.Data = r.contents(h)
		}
		if r.file.XLEN == 32 && IsFar(s.Name) {
			s.Addr |= uint64(h.info) << 32
		}
	}
	return nil
}

func (r *reader) first(kind elf.SectionType) *sectionHeader {
	for i := 1; i < len(r.headers); i++ {
		if r.headers[i].kind == uint32(kind) {
			return &r.headers[i]
		}
	}
	return nil
}

func (r *reader) readSymbols() error {
	table := r.first(elf.SHT_SYMTAB)
	if table == nil || table.size < r.size.symbol {
		return nil
	}
	names, err := r.strings(table.link)
	if err != nil {
		return err
	}
	var extended []byte
	if h := r.first(elf.SHT_SYMTAB_SHNDX); h != nil {
		extended = r.contents(h)
	}
	data := r.contents(table)
	r.file.Symbols = make([]Symbol, table.size/r.size.symbol)
	for i := 1; i < len(r.file.Symbols); i++ {
		entry, s := data[uint64(i)*r.size.symbol:], &r.file.Symbols[i]
		s.Name = names.at(le.Uint32(entry))
		if r.file.XLEN == 64 {
			s.Value, s.Size, entry = le.Uint64(entry[8:]), le.Uint64(entry[16:]), entry[4:]
		} else {
			s.Value, s.Size, entry = uint64(le.Uint32(entry[4:])), uint64(le.Uint32(entry[8:])), entry[12:]
		}
		s.Bind, s.Type, s.Other = elf.ST_BIND(entry[0]), elf.ST_TYPE(entry[0]), entry[1]
		switch number := elf.SectionIndex(le.Uint16(entry[2:])); {
		case number == elf.SHN_UNDEF:
		case number == elf.SHN_COMMON:
			s.Section = Common
		case number == elf.SHN_XINDEX && len(extended) >= 4*i+4:
			s.Section = r.section(le.Uint32(extended[4*i:]))
		case number >= elf.SHN_LORESERVE:
			s.Section = Absolute
		case int(number) >= len(r.headers):
			return fmt.Errorf("invalid ELF file: symbol %s lies in section %d, which does not exist", s.Name, number)
		default:
			s.Section = r.index[number]
		}
		if s.Section > 0 {
			home := &r.file.Sections[s.Section]
			if s.Type == elf.STT_SECTION {
				s.Name = home.Name
			}
			if r.file.XLEN == 32 && home.Addr>>32 != 0 {
				s.Value = home.Addr + uint64(uint32(s.Value-home.Addr))
			}
		}
	}
	return nil
}

func (r *reader) readRelocs() error {
	total := uint64(0)
	for i := 1; i < len(r.headers); i++ {
		switch h := &r.headers[i]; elf.SectionType(h.kind) {
		case elf.SHT_RELA:
			if !r.debug && strings.HasPrefix(r.file.Sections[r.section(h.info)].Name, ".debug") {
				h.size = 0
			}
			total += h.size / r.size.rela
		case elf.SHT_REL:
			return errors.New("invalid ELF file: RISC-V does not use SHT_REL relocations")
		}
	}
	pool := make([]Reloc, 0, total)
	for i := 1; i < len(r.headers); i++ {
		h := &r.headers[i]
		target := r.section(h.info)
		if h.kind != uint32(elf.SHT_RELA) || !r.dissolved(h) || target == Undefined {
			continue
		}
		start, rivets := len(pool), false
		for data := r.contents(h); uint64(len(data)) >= r.size.rela; data = data[r.size.rela:] {
			var rel Reloc
			if r.file.XLEN == 64 {
				rel = Reloc{le.Uint64(data), int64(le.Uint64(data[16:])), SymbolIndex(le.Uint32(data[12:])), RelocType(data[8])}
			} else {
				rel = Reloc{uint64(le.Uint32(data)), int64(int32(le.Uint32(data[8:]))), SymbolIndex(le.Uint32(data[4:]) >> 8), RelocType(data[4])}
			}
			if int64(rel.Symbol) >= int64(len(r.file.Symbols)) {
				return fmt.Errorf("invalid ELF file: a relocation of %s names symbol %d, which does not exist", r.file.Sections[target].Name, rel.Symbol)
			}
			if rivets {
				rel.Type |= rivetRelocs
			}
			if rivets = rel.Type == RelocVendor && r.file.Symbols[rel.Symbol].Name == vendorName; !rivets {
				pool = append(pool, rel)
			}
		}
		r.file.Sections[target].Relocs = pool[start:len(pool):len(pool)]
	}
	return nil
}

func (r *reader) readGroups() error {
	for i := 1; i < len(r.headers); i++ {
		h := &r.headers[i]
		if h.kind != uint32(elf.SHT_GROUP) {
			continue
		}
		if h.size < 4 || int64(h.info) >= int64(len(r.file.Symbols)) {
			return fmt.Errorf("invalid ELF file: the group in section %d is malformed", i)
		}
		c := r.cursor(r.contents(h))
		group := Group{Signature: SymbolIndex(h.info), Comdat: c.u32()&1 != 0}
		for len(c.rest) >= 4 {
			if member := r.section(c.u32()); member != Undefined {
				group.Sections = append(group.Sections, member)
			}
		}
		r.file.Groups = append(r.file.Groups, group)
	}
	return nil
}
