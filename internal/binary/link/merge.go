package link

import (
	"bytes"
	"debug/elf"
	"slices"
	"sort"

	"rivet/internal/base/parallel"
	"rivet/internal/binary/obj"
)

// piece maps a string or constant of an input section to its one copy in the pool.
type piece struct{ from, to uint32 }

func (s *section) pooled(offset uint64) uint64 {
	i := sort.Search(len(s.pieces), func(i int) bool { return int64(s.pieces[i].from) > int64(offset) })
	p := s.pieces[max(i-1, 0)]
	return uint64(p.to) + offset - uint64(p.from)
}

func mergeable(s *section) bool {
	size := uint64(len(s.Data))
	if !s.has(elf.SHF_MERGE) || s.has(elf.SHF_WRITE) || len(s.Relocs)+len(s.records) > 0 || s.EntSize == 0 || size == 0 || size%s.EntSize != 0 {
		return false
	}
	return !s.has(elf.SHF_STRINGS) || s.EntSize == 1 && s.Data[size-1] == 0
}

// mergeConstants keeps one copy of each string and constant that the SHF_MERGE sections of an input
// command hold. Their pool takes the place of the first of them.
func (l *linker) mergeConstants() error {
	type pool struct {
		section *section
		offsets map[string]uint32
	}
	type kind struct {
		entSize uint64
		flags   elf.SectionFlag
	}
	return parallel.Each(len(l.outputs), func(_, i int) error {
		o := l.outputs[i]
		for i := range o.steps {
			st := &o.steps[i]
			pools := map[kind]pool{}
			for j, s := range st.sections {
				if !mergeable(s) || s.Align > defaultPageSize {
					continue
				}
				st.sections[j] = nil
				key := kind{s.EntSize, s.Flags &^ elf.SHF_GROUP}
				p, ok := pools[key]
				if !ok {
					p = pool{newSection(l.own, obj.Section{Name: s.Name, Type: s.Type, Flags: s.Flags, EntSize: s.EntSize}), map[string]uint32{}}
					p.section.output, p.section.live = o, true
					pools[key], st.sections[j] = p, p.section
				}
				if s.pour(p.section, p.offsets); uint64(len(p.section.Data)) > l.maxOutput {
					return l.tooLarge()
				}
			}
			st.sections = slices.DeleteFunc(st.sections, func(s *section) bool { return s == nil })
		}
		return nil
	})
}

// pour moves the pieces of s into a pool.
func (s *section) pour(pool *section, offsets map[string]uint32) {
	s.pool, pool.Align = pool, max(pool.Align, s.Align)
	text := string(s.Data)
	if s.has(elf.SHF_STRINGS) {
		s.pieces = make([]piece, 0, bytes.Count(s.Data, []byte{0}))
	}
	for at := 0; at < len(text); {
		length := int(s.EntSize)
		if s.has(elf.SHF_STRINGS) {
			length = bytes.IndexByte(s.Data[at:], 0) + 1
		}
		// A piece stays as aligned as it was.
		align := uint64(at) | max(s.Align, 1)
		align &= -align
		content := text[at : at+length]
		to, known := offsets[content]
		if !known || uint64(to)%align != 0 {
			to = uint32(obj.AlignUp(uint64(len(pool.Data)), align))
			pool.Data = append(append(pool.Data, make([]byte, int(to)-len(pool.Data))...), content...)
			offsets[content] = to
		}
		s.pieces = append(s.pieces, piece{uint32(at), to})
		at += length
	}
}
