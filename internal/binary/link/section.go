package link

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
)

var le = binary.LittleEndian

// object is an input file that takes part in the link.
type object struct {
	*obj.File
	name            string // "libc.a(puts.o)" for a member
	archive, member string
	stripDebug      bool
	system          bool      // see Input.System
	byRivet         *bool     // see compiledByRivet
	sections        []section // parallel to File.Sections
	globals         []*global // parallel to File.Symbols; nil for a local
}

// section is an input section and what the link has decided about it.
type section struct {
	*obj.Section
	file      *object
	discarded bool // by COMDAT, /DISCARD/ or its kind
	live      bool
	keep      bool // by KEEP
	sortKey   sortKey

	output   *output
	addr     uint64
	cuts     []cut   // the bytes left out, in order
	cutIndex []int32 // how many cuts start before each block of cutBlock bytes

	sites      []site     // what relaxation may shorten
	records    []record   // of an .eh_frame
	frames     []frameRef // the FDEs that describe this code
	dependents []*section // by SHF_LINK_ORDER
	pool       *section   // that holds this section's constants, if they were merged
	pieces     []piece
}

// cut removes the bytes from start to end. total counts them and those of all earlier cuts.
type cut struct{ start, end, total uint64 }

func (s *section) addCut(start, end uint64) {
	total := end - start
	if n := len(s.cuts); n > 0 {
		total += s.cuts[n-1].total
	}
	s.cuts = append(s.cuts, cut{start, end, total})
}

const cutBlock = 64

// indexCuts spares shrunk, which every relocation calls, most of its search.
func (s *section) indexCuts() {
	s.cutIndex = s.cutIndex[:0]
	for i := 0; len(s.cuts) > 8 && len(s.cutIndex) <= len(s.Data)/cutBlock; s.cutIndex = append(s.cutIndex, int32(i)) {
		for i < len(s.cuts) && s.cuts[i].start < uint64(len(s.cutIndex))*cutBlock {
			i++
		}
	}
}

// shrunk maps an offset of the input to the output. One inside a cut goes to where the cut was.
func (s *section) shrunk(offset uint64) uint64 {
	low, high := 0, len(s.cuts)
	if block := offset / cutBlock; block+1 < uint64(len(s.cutIndex)) {
		low, high = int(s.cutIndex[block]), int(s.cutIndex[block+1])
	}
	for low < high {
		if middle := (low + high) / 2; int64(s.cuts[middle].start) < int64(offset) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == 0 {
		return offset
	}
	c := &s.cuts[low-1]
	return max(offset, c.end) - c.total
}

func (s *section) size() uint64 { return s.shrunk(s.Size()) }

// addressOf returns the final address of an offset of the input.
func (s *section) addressOf(offset uint64) uint64 {
	if s.pool != nil {
		return s.pool.addr + s.pooled(offset)
	}
	return s.addr + s.shrunk(offset)
}

func (s *section) has(flags elf.SectionFlag) bool { return s.Flags&flags != 0 }

// place describes an offset for a message: "main.o:(.text+0x1c) in main".
func (s *section) place(offset uint64) string {
	text := fmt.Sprintf("%s:(%s+%#x)", s.file.name, s.Name, offset)
	var nearest *obj.Symbol
	for i := range s.file.Symbols {
		sym := &s.file.Symbols[i]
		inside := sym.Value <= offset && (sym.Size == 0 || offset-sym.Value < sym.Size)
		if s.file.home(sym) == s && inside && isLabel(sym) && (nearest == nil || sym.Value > nearest.Value) {
			nearest = sym
		}
	}
	if nearest != nil {
		text += " in " + nearest.Name
	}
	return text
}

// isLabel reports whether a symbol is a name that the programmer chose.
func isLabel(sym *obj.Symbol) bool {
	return sym.Type != elf.STT_SECTION && !isTemporary(sym) && sym.Name[0] != '$'
}

func isTemporary(sym *obj.Symbol) bool {
	return sym.Name == "" || sym.Bind == elf.STB_LOCAL && strings.HasPrefix(sym.Name, ".L")
}

func (s *section) errorf(offset uint64, format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: s.place(offset)}, format, args...)
}

func (o *object) errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: o.name}, format, args...)
}

// compiledByRivet reports whether the object carries the compiler's mark.
func (o *object) compiledByRivet() bool {
	if o.byRivet == nil {
		o.byRivet = new(slices.ContainsFunc(o.Sections, func(s obj.Section) bool {
			return s.Name == ".comment" && bytes.Contains(s.Data, []byte(obj.CompilerMark+"\x00"))
		}))
	}
	return *o.byRivet
}

// home returns the section of one of the object's symbols, or nil.
func (o *object) home(sym *obj.Symbol) *section {
	if sym.Section <= 0 {
		return nil
	}
	return &o.sections[sym.Section]
}

// resolve returns the definition that a symbol of the object stands for. sym is nil if there is none,
// and home is nil if it is absolute.
func (o *object) resolve(index obj.SymbolIndex) (home *section, sym *obj.Symbol) {
	if g := o.globals[index]; g != nil {
		return g.home, g.def
	}
	sym = &o.Symbols[index]
	return o.home(sym), sym
}

// address returns the final value of sym plus addend. What is undefined or was dropped counts as zero.
func address(home *section, sym *obj.Symbol, addend int64) uint64 {
	switch {
	case sym == nil:
		return uint64(addend)
	case home == nil:
		return sym.Value + uint64(addend)
	case !home.live:
		return 0
	case sym.Type == elf.STT_SECTION:
		return home.addressOf(sym.Value + uint64(addend))
	}
	return home.addressOf(sym.Value) + uint64(addend)
}

func (o *object) target(r *obj.Reloc) uint64 {
	home, sym := o.resolve(r.Symbol)
	return address(home, sym, r.Addend)
}

// newSection returns a section of the linker's own making, as if it came from file.
func newSection(file *object, s obj.Section) *section { return &section{Section: &s, file: file} }

// allSections yields the input sections that are not discarded, in the order of the inputs.
func (l *linker) allSections(yield func(*section) bool) {
	for _, o := range l.objects {
		for i := 1; i < len(o.sections); i++ {
			if s := &o.sections[i]; !s.discarded && !yield(s) {
				return
			}
		}
	}
	for _, s := range l.made {
		if !s.discarded && !yield(s) {
			return
		}
	}
}

// makeSection adds an input section of the linker's own.
func (l *linker) makeSection(file *object, s obj.Section) *section {
	made := newSection(file, s)
	l.made = append(l.made, made)
	return made
}
