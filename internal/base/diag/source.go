package diag

import (
	"sort"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source is a text file that diagnostics can quote. It is safe for concurrent use.
type Source struct {
	Name string
	Text string

	parts  []part // if it was spliced
	once   sync.Once
	starts []int // the offset of each line, found when the first diagnostic needs it
}

// NewSource turns the bytes of a file into text, as every text input is. A byte-order mark says that the file is
// UTF-8 or UTF-16, and is dropped; without one the bytes stay as they are.
func NewSource(name, content string) *Source {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // bad UTF-16 becomes U+FFFD, not an error
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // the line endings of classic Mac OS
	}
	return &Source{Name: name, Text: text}
}

func (s *Source) lineStarts() []int {
	s.once.Do(func() {
		for at := 0; ; {
			s.starts = append(s.starts, at)
			length := strings.IndexByte(s.Text[at:], '\n')
			if length < 0 {
				return
			}
			at += length + 1
		}
	})
	return s.starts
}

// Pos returns the place of a byte offset.
func (s *Source) Pos(offset int) Pos {
	s, offset = s.origin(offset)
	starts := s.lineStarts()
	offset = min(max(offset, 0), len(s.Text))
	line := sort.SearchInts(starts, offset+1)
	return Pos{File: s.Name, Line: line, Column: offset - starts[line-1] + 1}
}

// Line returns line number n without its ending, or "" if there is none.
func (s *Source) Line(n int) string {
	starts := s.lineStarts()
	if n < 1 || n > len(starts) {
		return ""
	}
	line, _, _ := strings.Cut(s.Text[starts[n-1]:], "\n")
	return strings.TrimSuffix(line, "\r")
}

// Errorf returns an error at a byte offset, with the line quoted.
func (s *Source) Errorf(offset int, format string, args ...any) *Diagnostic {
	s, offset = s.origin(offset)
	d := Errorf(s.Pos(offset), format, args...)
	d.Excerpt = s.Line(d.Pos.Line)
	return d
}

// Warningf is Errorf for a warning.
func (s *Source) Warningf(offset int, format string, args ...any) *Diagnostic {
	d := s.Errorf(offset, format, args...)
	d.Severity = Warning
	return d
}

// LineErrorf returns an error at the first word of a line.
func (s *Source) LineErrorf(line int, format string, args ...any) *Diagnostic {
	d := Errorf(Pos{File: s.Name, Line: line}, format, args...)
	if d.Excerpt = s.Line(line); d.Excerpt != "" {
		d.Pos.Column = len(d.Excerpt) - len(strings.TrimLeft(d.Excerpt, " \t")) + 1
	}
	return d
}
