package diag

import (
	"sort"
	"strings"
)

// Splicer joins stretches of files into one source, whose diagnostics point into those files.
type Splicer struct {
	text  strings.Builder
	parts []part
}

// part says that a spliced text, from start on, is that of another source from offset on.
type part struct {
	start, offset int
	from          *Source
}

// Add appends the text of a source from start to end.
func (s *Splicer) Add(from *Source, start, end int) {
	s.parts = append(s.parts, part{s.text.Len(), start, from})
	s.text.WriteString(from.Text[start:end])
}

// EndLine appends a line end that is in no file.
func (s *Splicer) EndLine() { s.text.WriteByte('\n') }

// Len returns the length of the text so far.
func (s *Splicer) Len() int { return s.text.Len() }

// Source returns the whole text under a name.
func (s *Splicer) Source(name string) *Source {
	return &Source{Name: name, Text: s.text.String(), parts: s.parts}
}

// origin returns the file and the offset in it from which a byte came.
func (s *Source) origin(offset int) (*Source, int) {
	if s.parts == nil {
		return s, offset
	}
	after := sort.Search(len(s.parts), func(i int) bool { return s.parts[i].start > offset })
	p := s.parts[max(after-1, 0)]
	return p.from, p.offset + offset - p.start
}
