package disasm

import (
	"bufio"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// Options say what a listing shows.
type Options struct {
	Colour    bool
	NoAliases bool // every instruction as it is encoded, compressed ones too
	NoBytes   bool
	All       bool     // sections of data too
	Sections  []string // only these, if any
	Symbols   []string // only these, if any
}

// Lister writes listings in the layout of objdump.
type Lister struct {
	Options
	// Shown counts the instructions and data listed so far.
	Shown int

	out  *bufio.Writer
	line []byte

	file    *obj.File
	symbols *symbolTable
	base    *isa.Set
	sets    map[mappedSet]*isa.Set

	// The section at hand.
	index   obj.SectionIndex
	section *obj.Section
	relocs  []obj.Reloc // those not shown yet
	width   int         // of an address
	printer Printer
	uppers  upperParts
}

// NewLister returns a lister, which must be flushed in the end.
func NewLister(w io.Writer, o Options) *Lister {
	return &Lister{Options: o, out: bufio.NewWriterSize(w, 1<<16), sets: map[mappedSet]*isa.Set{}}
}

// Flush writes what is buffered, and returns the first error in writing.
func (l *Lister) Flush() error { return l.out.Flush() }

func (l *Lister) endLine() {
	_, _ = l.out.Write(append(l.line, '\n')) // Flush reports errors
	l.line = l.line[:0]
}

// Heading writes a line of its own.
func (l *Lister) Heading(format string, args ...any) {
	l.line = fmt.Appendf(l.line, format, args...)
	l.endLine()
}

// Raw lists bytes that start at an address.
func (l *Lister) Raw(name string, data []byte, address uint64, set *isa.Set) {
	file := obj.New(set.XLEN, 0)
	file.Type = elf.ET_EXEC
	file.AddSection(obj.Section{Name: ".data", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: address, Data: data})
	l.list(name, "binary", file, set)
}

// File lists an object or a program. The set holds wherever no mapping symbol names another.
func (l *Lister) File(name string, file *obj.File, set *isa.Set) {
	l.list(name, fmt.Sprintf("elf%d-littleriscv", file.XLEN), file, set)
}

func (l *Lister) list(name, format string, file *obj.File, set *isa.Set) {
	l.Heading("\n%s:     file format %s\n", printable(name), format)
	l.file, l.symbols, l.base = file, newSymbolTable(file), set
	for i := range file.Sections {
		s := &file.Sections[i]
		wanted := s.Flags&elf.SHF_EXECINSTR != 0 || l.All && s.Flags&elf.SHF_ALLOC != 0
		if len(l.Sections) > 0 {
			wanted = slices.Contains(l.Sections, s.Name)
		}
		if wanted && len(s.Data) > 0 {
			l.index, l.section = obj.SectionIndex(i), s
			l.listSection()
		}
	}
}

func (l *Lister) listSection() {
	s := l.section
	l.relocs = slices.SortedStableFunc(slices.Values(s.Relocs), func(a, b obj.Reloc) int { return cmp.Compare(a.Offset, b.Offset) })
	l.width = len(appendHex(nil, s.Addr+uint64(len(s.Data)), 0, 0))/4*4 + 4
	l.printer = Printer{Set: l.base, Gap: '\t', Colour: l.Colour}
	marks := l.symbols.marks[l.index]
	headed, isData, shown := false, false, len(l.Symbols) == 0
	for at := 0; at < len(s.Data); {
		var name string
		if at == 0 {
			name = s.Name
		}
		mapped := false
		for ; len(marks) > 0 && marks[0].address <= s.Addr+uint64(at); marks = marks[1:] {
			m := marks[0]
			switch {
			case m.isMapping():
				mapped, isData = true, m.name[1] == 'd'
				l.printer.Set = l.setNamed(m.name[2:])
				continue
			case m.kind == elf.STT_FUNC && !mapped: // a compiler's code may come without mapping symbols
				isData = false
			case m.kind == elf.STT_OBJECT && !mapped:
				isData = true
			}
			if len(l.Symbols) > 0 && (name == "" || name == s.Name || !shown) {
				shown = slices.Contains(l.Symbols, m.name)
			}
			name = m.name
		}
		end := len(s.Data)
		if len(marks) > 0 {
			end = int(min(marks[0].address-s.Addr, uint64(end)))
		}
		if shown {
			if !headed {
				l.Heading("\nDisassembly of section %s:", printable(s.Name))
			}
			if headed = true; name != "" {
				l.line = appendHex(append(l.line, '\n'), s.Addr+uint64(at), l.file.XLEN/4, '0')
				l.line = append(l.appendSymbol(append(l.line, ' '), name, 0), ':')
				l.endLine()
			}
			l.listRun(at, end, isData && !l.All)
		}
		at = end
	}
}

// mappedSet is an architecture that a mapping symbol names, in files that have a base set.
type mappedSet struct {
	base *isa.Set
	arch string
}

// maxSets bounds the instruction sets that mapping symbols can have loaded.
const maxSets = 1000

// setNamed returns the set that a mapping symbol names after its "$x". Where that cannot be had,
// no instruction is safe to show, and it returns nil.
func (l *Lister) setNamed(arch string) *isa.Set {
	arch, _, _ = strings.Cut(arch, ".")
	if arch == "" {
		return l.base
	}
	key := mappedSet{l.base, arch}
	set, ok := l.sets[key]
	if !ok && len(l.sets) < maxSets {
		config := l.base.Config()
		if config.Lenient { // else the user chose the set
			config.March = arch
			set, _ = isa.Load(config)
		} else {
			set = l.base
		}
		l.sets[key] = set
	}
	return set
}

// listRun lists the bytes between two symbols.
func (l *Lister) listRun(at, end int, isData bool) {
	data := l.section.Data
	l.uppers = upperParts{}
	for len(l.relocs) > 0 && l.relocs[0].Offset < uint64(at) {
		l.relocs = l.relocs[1:]
	}
	for at < end {
		l.Shown++
		if zeros := l.longZeros(at, end); zeros > 0 {
			l.Heading("\t...")
			at += zeros
			continue
		}
		var bytes [8]byte
		copy(bytes[:], data[at:end])
		word := binary.LittleEndian.Uint64(bytes[:])
		length := isa.Size(uint16(word))
		if isData || length == 0 || length > end-at || l.printer.Set == nil {
			length = l.listData(at, end, word, isData)
		} else {
			l.listInstr(at, word, length)
		}
		l.endLine()
		at += length
		l.listRelocs(at)
	}
}

// longZeros returns the length of the padding that starts at an offset, if it is worth leaving out.
func (l *Lister) longZeros(at, end int) int {
	const shortest = 16
	if len(l.relocs) > 0 {
		end = int(min(uint64(end), l.relocs[0].Offset))
	}
	n := 0
	for at+n < end && l.section.Data[at+n] == 0 {
		n++
	}
	if n < shortest || len(l.file.Symbols) == 1 { // raw bytes are listed in full
		return 0
	}
	return n &^ 3
}

func (l *Lister) startLine(at int, word uint64, length int) {
	const bytesWidth = 18
	l.line = append(appendHex(l.line, l.section.Addr+uint64(at), l.width, ' '), ":\t"...)
	if l.NoBytes {
		return
	}
	start := len(l.line)
	if length == 4 || length == 1 {
		l.line = appendHex(l.line, word&(1<<(8*length)-1), 2*length, '0')
	} else {
		for i := range length / 2 {
			l.line = append(appendHex(l.line, word>>(16*i)&0xffff, 4, '0'), ' ')
		}
	}
	for len(l.line) < start+bytesWidth {
		l.line = append(l.line, ' ')
	}
	l.line = append(l.line, '\t')
}

func (l *Lister) listData(at, end int, word uint64, isData bool) (length int) {
	directive := ".byte"
	if length = 1; isData && end-at >= 4 {
		directive, length = ".word", 4
	} else if end-at >= 2 {
		directive, length = ".half", 2
	}
	l.startLine(at, word, length)
	l.line = appendHex(append(append(l.line, directive...), "\t0x"...), word&(1<<(8*length)-1), 2*length, '0')
	return length
}

func (l *Lister) listInstr(at int, word uint64, length int) {
	l.startLine(at, word, length)
	word &= 1<<(8*length) - 1
	in, values := l.printer.Set.Decode(word)
	if in == nil {
		l.line, l.uppers = appendUnknown(l.line, word, length, '\t'), upperParts{}
		return
	}
	form, shown := &in.Form, values
	relocated := len(l.relocs) > 0 && l.relocs[0].Offset == uint64(at)
	// An alias such as mv would hide the immediate that a relocation fills.
	if i := AddressIndex(form); !l.NoAliases && (!relocated || i < 0 || in.Operands[i].Kind == isa.PCRel) {
		form, shown = Readable(in, &values)
	}
	l.line = l.printer.Append(l.line, form, &shown)
	target, ok := l.uppers.follow(in, &values, l.section.Addr+uint64(at))
	if target &= 1<<l.file.XLEN - 1; relocated {
		target, ok = l.relocatedTarget(l.relocs[0])
		l.uppers = upperParts{}
	}
	if ok {
		l.line = appendHex(append(l.printer.paint(l.line, commentColour), " # "...), target, 0, 0)
		l.line = l.printer.paint(l.line, noColour)
		if m := l.symbols.nearest(target, l.index); m != nil {
			l.line = l.appendSymbol(append(l.line, ' '), m.name, target-m.address)
		}
	}
}

// relocatedTarget returns where a branch in an object goes, if that is in its own section.
func (l *Lister) relocatedTarget(r obj.Reloc) (uint64, bool) {
	symbol := &l.file.Symbols[r.Symbol]
	return symbol.Value + uint64(r.Addend), r.Type.Field() != nil && symbol.Section == l.index
}

func (l *Lister) appendSymbol(text []byte, name string, offset uint64) []byte {
	text = append(append(l.printer.paint(text, symbolColour), '<'), printable(name)...)
	if offset != 0 {
		text = appendHex(append(text, "+0x"...), offset, 0, 0)
	}
	return l.printer.paint(append(text, '>'), noColour)
}

func (l *Lister) listRelocs(before int) {
	for ; len(l.relocs) > 0 && l.relocs[0].Offset < uint64(before); l.relocs = l.relocs[1:] {
		r := l.relocs[0]
		symbol := &l.file.Symbols[r.Symbol]
		name := symbol.Name
		if symbol.Type == elf.STT_SECTION && symbol.Section > 0 {
			name = l.file.Sections[symbol.Section].Name
		}
		l.line = fmt.Appendf(l.printer.paint(l.line, commentColour), "\t\t\t%x: %s\t%s", r.Offset, r.Type, cmp.Or(printable(name), "*ABS*"))
		if r.Addend != 0 {
			l.line = fmt.Appendf(l.line, "%+#x", r.Addend)
		}
		l.line = l.printer.paint(l.line, noColour)
		l.endLine()
	}
}

// printable keeps a name from acting on the terminal or starting a line.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return '?'
		}
		return r
	}, name)
}
