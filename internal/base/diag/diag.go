// Package diag holds the diagnostics that every tool reports, and prints them in one form:
//
//	file:line:column: error: cause
//	    the source line
//	    ^
//	  a note
package diag

import (
	"fmt"
	"strings"
)

// Severity says whether a diagnostic refuses the input.
type Severity uint8

// The severities, gravest first.
const (
	Error Severity = iota
	Warning
	Note
)

func (s Severity) String() string { return [...]string{"error", "warning", "note"}[s] }

// Pos is a place in a file. Lines and columns count from 1; zero means unknown.
type Pos struct {
	File         string
	Line, Column int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is one message about the user's input. It is an error value.
type Diagnostic struct {
	Pos      Pos
	Severity Severity
	Message  string
	Excerpt  string   // the source line, if known
	Notes    []string // further facts and the fix, a line each
}

// Errorf returns an error at pos, without a source line.
func Errorf(pos Pos, format string, args ...any) *Diagnostic {
	return &Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// Notef adds a line below the excerpt and returns d.
func (d *Diagnostic) Notef(format string, args ...any) *Diagnostic {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
	return d
}

// Error returns the whole diagnostic, without a final newline.
func (d *Diagnostic) Error() string {
	var out strings.Builder
	if d.Pos.File != "" {
		out.WriteString(d.Pos.String() + ": ")
	}
	out.WriteString(d.Severity.String() + ": " + printable(d.Message))
	if d.Excerpt != "" {
		writeExcerpt(&out, d.Excerpt, d.Pos.Column)
	}
	for _, note := range d.Notes {
		out.WriteString("\n  " + printable(note))
	}
	return out.String()
}

// excerptReach is how much of a long line is shown on each side of the caret.
const excerptReach = 100

func writeExcerpt(out *strings.Builder, line string, column int) {
	at := min(max(column-1, 0), len(line))
	before, after := line[:at], line[at:]
	if len(before) > excerptReach {
		before = "..." + before[len(before)-excerptReach:]
	}
	if len(after) > excerptReach {
		after = after[:excerptReach] + "..."
	}
	before = printable(before)
	out.WriteString("\n" + before + printable(after))
	if column == 0 {
		return
	}
	out.WriteByte('\n')
	for _, r := range before {
		if r != '\t' {
			r = ' '
		}
		out.WriteRune(r)
	}
	out.WriteByte('^')
}

// printable keeps text from a user's file from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' || r >= 0x7f && r < 0xa0 {
			return '?'
		}
		return r
	}, text)
}

// List is several diagnostics, in the order found. It is an error value.
type List []*Diagnostic

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets errors.As reach the members.
func (l List) Unwrap() []error {
	members := make([]error, len(l))
	for i, d := range l {
		members[i] = d
	}
	return members
}

// Err returns l if it holds an error, and nil if it holds only warnings and notes.
func (l List) Err() error {
	for _, d := range l {
		if d.Severity == Error {
			return l
		}
	}
	return nil
}
