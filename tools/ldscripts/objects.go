package main

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"rivet/internal/binary/obj"
)

// trial is one link: a script, flags, and the sections of a few objects.
type trial struct {
	xlen     int
	script   []string // each line can be left out by itself, or with the block that it opens
	flags    []string
	sections []inputSection
}

// inputSection has a global symbol at its start, and bytes that depend on its id.
type inputSection struct {
	family      *family
	id, file    int
	name        string
	size, align uint64
	pointsTo    string // a symbol whose address its first word holds, if any
}

func (s inputSection) symbol() string { return fmt.Sprint("in", s.id) }

// family is the input sections whose names start alike.
type family struct {
	name  string
	kind  elf.SectionType
	flags elf.SectionFlag
}

const (
	constant = elf.SHF_ALLOC
	code     = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	variable = elf.SHF_ALLOC | elf.SHF_WRITE
)

// families are in the order of a usual script.
var families = [...]family{
	{".vectors", elf.SHT_PROGBITS, constant},
	{".text", elf.SHT_PROGBITS, code},
	{".rodata", elf.SHT_PROGBITS, constant},
	{".table", elf.SHT_PROGBITS, constant},
	{".fast", elf.SHT_PROGBITS, code},
	{".data", elf.SHT_PROGBITS, variable},
	{".sdata", elf.SHT_PROGBITS, variable},
	{".tdata", elf.SHT_PROGBITS, variable | elf.SHF_TLS},
	{".tbss", elf.SHT_NOBITS, variable | elf.SHF_TLS},
	{".trailer", elf.SHT_PROGBITS, constant},
	{".bss", elf.SHT_NOBITS, variable},
	{".noinit", elf.SHT_NOBITS, variable},
	{".info", elf.SHT_PROGBITS, 0},
}

func (f *family) isThreadLocal() bool { return f.flags&elf.SHF_TLS != 0 }

var fileNames = [...]string{"main.o", "boot.o", "util.o"}

// objects returns the contents of each of fileNames.
func (t *trial) objects() (encoded [len(fileNames)][]byte) {
	for i := range encoded {
		f := obj.New(t.xlen, 0)
		for _, s := range t.sections {
			if s.file == i {
				s.addTo(f)
			}
		}
		encoded[i] = f.Encode()
	}
	return encoded
}

func (s inputSection) addTo(f *obj.File) {
	section := obj.Section{Name: s.name, Type: s.family.kind, Flags: s.family.flags, Align: s.align, Zeros: s.size}
	if section.Type != elf.SHT_NOBITS {
		random := rand.New(rand.NewPCG(uint64(s.id), 0))
		for uint64(len(section.Data)) < s.size {
			section.Data = binary.LittleEndian.AppendUint64(section.Data, random.Uint64())
		}
		section.Data = section.Data[:s.size]
	}
	if s.pointsTo != "" {
		target := f.AddSymbol(obj.Symbol{Name: s.pointsTo, Bind: elf.STB_GLOBAL})
		section.Relocs = []obj.Reloc{{Symbol: target, Type: obj.Reloc32}}
		clear(section.Data[:4])
	}
	symbol := obj.Symbol{Name: s.symbol(), Section: f.AddSection(section), Bind: elf.STB_GLOBAL}
	if s.family.isThreadLocal() {
		symbol.Type = elf.STT_TLS
	}
	if s.family.flags != 0 { // Rivet lists no symbols of what is not loaded
		f.AddSymbol(symbol)
	}
}

func (t *trial) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "RV%d %s\n", t.xlen, strings.Join(t.flags, " "))
	for _, s := range t.sections {
		fmt.Fprintf(&out, "%s(%s) %s: %d bytes, aligned to %d %s\n", fileNames[s.file], s.name, s.symbol(), s.size, s.align, s.pointsTo)
	}
	return out.String() + strings.Join(t.script, "\n") + "\n"
}
