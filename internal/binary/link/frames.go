package link

import (
	"cmp"
	"debug/elf"
	"slices"

	"rivet/internal/binary/obj"
)

// record is a CIE or an FDE of an .eh_frame section.
type record struct {
	start, end uint64
	relocs     []obj.Reloc
	cie        int      // the index of an FDE's CIE; -1 in a CIE
	code       *section // what an FDE describes
	live       bool
}

type frameRef struct {
	section *section
	index   int
}

// frameHeader is .eh_frame_hdr: a table of FDEs, sorted by address.
type frameHeader struct {
	section *section // nil if none is wanted
	entries []frameRef
}

// The fields of a record, and of the header.
const (
	recordCIEPointer = 4
	recordCodeStart  = 8
	frameHeaderSize  = 12
)

func isFrames(s *section) bool { return s.Name == ".eh_frame" && s.has(elf.SHF_ALLOC) }

// splitFrames divides each .eh_frame into records, and ties each FDE to its code.
func (l *linker) splitFrames() error {
	for s := range l.allSections {
		if isFrames(s) && !s.splitRecords() {
			return s.file.errorf(".eh_frame is malformed")
		}
	}
	return nil
}

func (s *section) splitRecords() bool {
	// Padding between two inputs would read as the terminator.
	s.Align = min(s.Align, 4)
	relocs, size := s.Relocs, uint64(len(s.Data))
	for at := uint64(0); at < size; {
		if size-at < 4 {
			return false
		}
		length := uint64(le.Uint32(s.Data[at:]))
		if length == 0 {
			break
		}
		r := record{start: at, end: at + 4 + length, cie: -1}
		if length < 4 || r.end > size {
			return false
		}
		n := 0
		for n < len(relocs) && relocs[n].Offset < r.end {
			n++
		}
		r.relocs, relocs = relocs[:n], relocs[n:]
		if back := uint64(le.Uint32(s.Data[at+recordCIEPointer:])); back != 0 {
			var found bool
			r.cie, found = slices.BinarySearchFunc(s.records, at+recordCIEPointer-back, func(r record, start uint64) int { return cmp.Compare(r.start, start) })
			if !found {
				return false
			}
			// The object's own symbol counts, not the one that won: the FDE describes this copy of the code.
			if n > 0 && r.relocs[0].Offset == at+recordCodeStart {
				r.code = s.file.home(&s.file.Symbols[r.relocs[0].Symbol])
			}
			if r.code != nil {
				r.code.frames = append(r.code.frames, frameRef{s, len(s.records)})
			}
		}
		s.records, at = append(s.records, r), r.end
	}
	return true
}

// pruneFrames cuts out the FDEs of dropped code, and the CIEs that are left without any.
func (l *linker) pruneFrames() error {
	for s := range l.allSections {
		if len(s.records) == 0 {
			continue
		}
		for i := range s.records {
			if r := &s.records[i]; r.code != nil && r.code.live {
				r.live, s.records[r.cie].live = true, true
				l.frames.entries = append(l.frames.entries, frameRef{s, i})
			}
		}
		kept := make([]obj.Reloc, 0, len(s.Relocs))
		for _, r := range s.records {
			if r.live {
				kept = append(kept, r.relocs...)
			} else {
				s.addCut(r.start, r.end)
			}
		}
		s.Relocs = kept
	}
	if header := l.frames.section; header != nil && len(l.frames.entries) > 0 {
		header.Data = make([]byte, frameHeaderSize+8*len(l.frames.entries))
	}
	return nil
}

// writeCIEPointers corrects the distance from each FDE to its CIE, which cuts have changed.
func (s *section) writeCIEPointers(out []byte) {
	for _, r := range s.records {
		if r.live && r.cie >= 0 {
			at := s.shrunk(r.start) + recordCIEPointer
			le.PutUint32(out[at:], uint32(at-s.shrunk(s.records[r.cie].start)))
		}
	}
}

func (h *frameHeader) fill() {
	if h.section == nil || len(h.entries) == 0 {
		return
	}
	base := h.section.addr
	table := make([][2]int32, len(h.entries))
	for i, ref := range h.entries {
		fde, file := &ref.section.records[ref.index], ref.section.file
		code := address(fde.code, &file.Symbols[fde.relocs[0].Symbol], fde.relocs[0].Addend)
		table[i] = [2]int32{int32(code - base), int32(ref.section.addressOf(fde.start) - base)}
	}
	slices.SortStableFunc(table, func(a, b [2]int32) int { return cmp.Compare(a[0], b[0]) })
	const version, pcRelative32, unsigned32, dataRelative32 = 1, 0x1b, 0x03, 0x3b
	data := append(h.section.Data[:0], version, pcRelative32, unsigned32, dataRelative32)
	data = le.AppendUint32(data, uint32(h.entries[0].section.output.addr-base-4))
	data = le.AppendUint32(data, uint32(len(table)))
	for _, entry := range table {
		data = le.AppendUint32(le.AppendUint32(data, uint32(entry[0])), uint32(entry[1]))
	}
	h.section.Data = data
}
