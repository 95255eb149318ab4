// Package obj holds RISC-V ELF files in memory, and reads and writes them: relocatable objects,
// static executables and archives, with their attributes and embedded descriptions.
//
// A File keeps only what has meaning. Symbol tables, string tables, relocation sections and group
// sections are made by Encode and dissolved by Parse. docs/formats.md describes Rivet's additions to ELF.
package obj

import "debug/elf"

// File is a little-endian RISC-V ELF file.
type File struct {
	XLEN  int      // 32 or 64: the ELF class
	Type  elf.Type // ET_REL or ET_EXEC
	Flags Flags

	Sections []Section // Sections[0] is the null section
	Symbols  []Symbol  // Symbols[0] is the null symbol; Encode moves the local ones to the front
	Groups   []Group

	// Executables only.
	Entry         uint64
	Segments      []Segment
	SegmentsStart uint64 // the file offset of the program headers; set by Parse
}

// New returns an empty relocatable object.
func New(xlen int, flags Flags) *File {
	return &File{XLEN: xlen, Type: elf.ET_REL, Flags: flags, Sections: make([]Section, 1), Symbols: make([]Symbol, 1)}
}

// AddSection appends a section and returns its index.
func (f *File) AddSection(s Section) SectionIndex {
	f.Sections = append(f.Sections, s)
	return SectionIndex(len(f.Sections) - 1)
}

// AddSymbol appends a symbol and returns its index.
func (f *File) AddSymbol(s Symbol) SymbolIndex {
	f.Symbols = append(f.Symbols, s)
	return SymbolIndex(len(f.Symbols) - 1)
}

// Section returns the first section of that name, or nil.
func (f *File) Section(name string) *Section {
	for i := range f.Sections {
		if f.Sections[i].Name == name {
			return &f.Sections[i]
		}
	}
	return nil
}

// Symbol returns the defined symbol of that name, a global one for choice, or nil.
func (f *File) Symbol(name string) *Symbol {
	for i := len(f.Symbols) - 1; i > 0; i-- {
		if s := &f.Symbols[i]; s.Name == name && s.Section != Undefined {
			return s
		}
	}
	return nil
}

// Flags is the e_flags field.
type Flags uint32

// The flags of the psABI.
const (
	FlagRVC         Flags = 0x1
	FlagFloatSingle Flags = 0x2
	FlagFloatDouble Flags = 0x4
	FlagFloatQuad   Flags = 0x6
	FlagFloatMask   Flags = 0x6
	FlagRVE         Flags = 0x8
	FlagTSO         Flags = 0x10
)

// ABIFlags returns the flags that record an ABI such as "lp64d".
func ABIFlags(abi string) Flags {
	switch abi {
	case "ilp32e", "lp64e":
		return FlagRVE
	case "ilp32f", "lp64f":
		return FlagFloatSingle
	case "ilp32d", "lp64d":
		return FlagFloatDouble
	case "lp64q":
		return FlagFloatQuad
	}
	return 0
}

// ABI returns the name of the file's calling convention, such as "lp64d".
func (f *File) ABI() string {
	name := "ilp32"
	if f.XLEN == 64 {
		name = "lp64"
	}
	if f.Flags&FlagRVE != 0 {
		return name + "e"
	}
	return name + [...]string{"", "f", "d", "q"}[f.Flags&FlagFloatMask>>1]
}

// SectionIndex indexes File.Sections, or is one of the values below.
type SectionIndex int32

// The homes of symbols that lie in no section.
const (
	Undefined SectionIndex = 0
	Absolute  SectionIndex = -1
	Common    SectionIndex = -2 // the symbol's Value is its alignment
)

// Section types, section flags, segment types and symbol bindings that debug/elf lacks.
const (
	SectionAttributes elf.SectionType = 0x70000003
	SectionRetain     elf.SectionFlag = 0x200000 // kept by --gc-sections
	SectionExclude    elf.SectionFlag = 0x80000000
	SegmentAttributes elf.ProgType    = 0x70000003
	// SegmentFar is loaded like PT_LOAD, but into the far address space. Its Addr has all 64 bits.
	SegmentFar elf.ProgType = 0x6f524656
	BindUnique elf.SymBind  = 10
)

// Section is a run of code or data.
type Section struct {
	Name    string
	Type    elf.SectionType
	Flags   elf.SectionFlag
	Align   uint64
	EntSize uint64
	Data    []byte       // nil for SHT_NOBITS
	Zeros   uint64       // the size of an SHT_NOBITS section
	Link    SectionIndex // for SHF_LINK_ORDER
	Relocs  []Reloc

	// Executables only. Encode chooses the Offset of a section that is not SHF_ALLOC.
	Addr, Offset uint64
}

// Size returns the section's size in memory.
func (s *Section) Size() uint64 {
	if s.Type == elf.SHT_NOBITS {
		return s.Zeros
	}
	return uint64(len(s.Data))
}

// IsFar reports whether a section of this name lies in address space 1:
// .far, and every name that starts with ".far.", such as .far.data and .far.bss.
func IsFar(name string) bool {
	return name == ".far" || len(name) > 5 && name[:5] == ".far."
}

// CompilerMark is the string in .comment of an object in which Rivet's compiler chose what is small data.
const CompilerMark = "Rivet: small data"

// SymbolIndex indexes File.Symbols.
type SymbolIndex uint32

// VariantCC is the bit of Symbol.Other for a function with the vector calling convention.
const VariantCC = 0x80

// Symbol names a place. In an object Value is an offset in the section; in an executable, an address.
type Symbol struct {
	Name        string
	Value, Size uint64
	Section     SectionIndex
	Bind        elf.SymBind
	Type        elf.SymType
	Other       uint8 // the elf.SymVis, and VariantCC
}

// Group is a set of sections that are linked or dropped together. Encode sets their SHF_GROUP.
type Group struct {
	Signature SymbolIndex
	Comdat    bool
	Sections  []SectionIndex
}

// Segment is a program header.
type Segment struct {
	Type              elf.ProgType
	Flags             elf.ProgFlag
	Addr, LoadAddr    uint64 // p_vaddr and p_paddr
	Offset            uint64
	FileSize, MemSize uint64
	Align             uint64
	Data              []byte // the FileSize bytes at Offset; set by Parse
}

// sizes are the lengths of the ELF structures of one class.
type sizes struct{ header, segment, section, symbol, rela, word uint64 }

func sizesOf(xlen int) sizes {
	if xlen == 32 {
		return sizes{52, 32, 40, 16, 12, 4}
	}
	return sizes{64, 56, 64, 24, 24, 8}
}

// HeaderSize returns the length of the ELF header and the program headers that follow it.
func HeaderSize(xlen, segments int) uint64 {
	size := sizesOf(xlen)
	return size.header + uint64(segments)*size.segment
}

// AlignUp rounds n up to a multiple of align, which is zero or a power of two.
func AlignUp(n, align uint64) uint64 {
	if align == 0 {
		return n
	}
	return (n + align - 1) &^ (align - 1)
}
