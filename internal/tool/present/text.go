// Package present is what the reports of compare, suggest and area share: numbers and tables for a
// terminal, and the frame of a page.
package present

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// JSON returns a report for scripts.
func JSON[Report any](report *Report) ([]byte, error) {
	data, err := json.MarshalIndent(report, "", "  ")
	return append(data, '\n'), err
}

// Grouped writes a number with commas between its thousands.
func Grouped(n uint64) string {
	text := strconv.FormatUint(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Change says by how much a figure grew, in per cent.
func Change(without, with uint64) string {
	switch {
	case with == without:
		return "0%"
	case without == 0:
		return "new"
	}
	return fmt.Sprintf("%+.1f%%", 100*(float64(with)/float64(without)-1))
}

// Printable keeps a symbol's name from acting on the terminal or on the columns.
func Printable(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, name)
}

// Table aligns rows whose cells are separated by tabs: the first cell to the left, the others to the right.
func Table(out *bytes.Buffer, rows []string) {
	width := 0
	for _, row := range rows {
		width = max(width, strings.IndexByte(row, '\t'))
	}
	var aligned bytes.Buffer
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		name, rest, _ := strings.Cut(row, "\t")
		_, _ = fmt.Fprintf(w, "%-*s\t%s\n", width, name, rest)
	}
	_ = w.Flush() // a buffer takes everything
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimPrefix(line, "  "))
	}
	out.WriteByte('\n')
}
