package link

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
)

// sourceLine returns the line that an object's debug information gives for a place, or the zero Pos.
// It lays the object out on its own, so it is only for a link that has already failed.
func (l *linker) sourceLine(s *section, offset uint64) diag.Pos {
	o := s.file
	if o.Section(".debug_line") == nil {
		return diag.Pos{}
	}
	next := l.pageSize
	for i := range o.sections {
		other := &o.sections[i]
		other.live, other.sites, other.cuts, other.addr = true, nil, nil, 0
		if other.has(elf.SHF_ALLOC) {
			other.addr, next = next, obj.AlignUp(next+other.Size()+1, 16)
		}
	}
	contents := func(name string) []byte {
		for i := range o.sections {
			if debug := &o.sections[i]; debug.Name == name {
				if out := bytes.Clone(debug.Data); l.relocate(debug, out) == nil {
					return out
				}
			}
		}
		return nil
	}
	data, err := dwarf.New(contents(".debug_abbrev"), nil, nil, contents(".debug_info"), contents(".debug_line"), nil, contents(".debug_ranges"), contents(".debug_str"))
	if err != nil {
		return diag.Pos{}
	}
	for _, name := range [...]string{".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists"} {
		_ = data.AddSection(name, contents(name)) // it never fails
	}
	unit, err := data.Reader().Next()
	if unit == nil || err != nil {
		return diag.Pos{}
	}
	lines, _ := data.LineReader(unit)
	var row, previous dwarf.LineEntry
	for pc := s.addr + offset; lines != nil && lines.Next(&row) == nil; previous = row {
		if previous.File != nil && !previous.EndSequence && previous.Address <= pc && pc < row.Address {
			return diag.Pos{File: previous.File.Name, Line: previous.Line}
		}
	}
	return diag.Pos{}
}
