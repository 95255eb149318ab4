package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// shownFunctions is how many functions the text and the page list. The JSON has all.
const shownFunctions = 20

// JSON returns the report for scripts.
func (r *Report) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

// grouped writes a number with commas between its thousands.
func grouped(n uint64) string {
	text := strconv.FormatUint(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func change(without, with uint64) string {
	switch {
	case with == without:
		return "0%"
	case without == 0:
		return "new"
	}
	return fmt.Sprintf("%+.1f%%", 100*(float64(with)/float64(without)-1))
}

// verdict is the report in a sentence.
func (r *Report) verdict() string {
	without, with := float64(r.Total.Without.Cycles), float64(r.Total.With.Cycles)
	switch {
	case with == without:
		return "The extensions change nothing in cycles."
	case with > without:
		return fmt.Sprintf("The extensions cost %.1f%% more cycles.", 100*(with/without-1))
	}
	return fmt.Sprintf("The extensions save %.1f%% of the cycles: %.2f times as fast.", 100*(1-with/without), without/with)
}

// printable keeps a symbol's name from acting on the terminal or on the columns.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, name)
}

// writeTable aligns rows whose cells are separated by tabs: the first cell to the left, the others to the right.
func writeTable(out *bytes.Buffer, rows []string) {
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

func cells(without, with uint64) string {
	return grouped(without) + "\t" + grouped(with) + "\t" + change(without, with) + "\t"
}

// Text returns the report for a terminal.
func (r *Report) Text() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "The outputs agree with and without %s.\n", strings.Join(r.compared, ", "))
	if r.Expanded {
		out.WriteString("The source names instructions, so the build without them inlines their behaviour.\n")
	}
	if r.Kept > 0 {
		fmt.Fprintf(&out, "Assembly is not expanded, so that build still runs %d of them, and the saving is understated.\n", r.Kept)
	}
	if r.Status != 0 {
		fmt.Fprintf(&out, "Both programs exit with status %d.\n", r.Status)
	}
	out.WriteByte('\n')
	a, b := r.Total.Without, r.Total.With
	writeTable(&out, []string{"total\twithout\twith\tchange\t", "instructions\t" + cells(a.Instructions, b.Instructions),
		"cycles\t" + cells(a.Cycles, b.Cycles), "code bytes\t" + cells(a.CodeBytes, b.CodeBytes)})

	rows := []string{"function\tinstructions\twith\tchange\tcycles\twith\tchange\tbytes\twith\tchange\t"}
	for _, f := range r.Functions {
		if a, b := f.Without, f.With; a != b {
			rows = append(rows, printable(f.Name)+"\t"+cells(a.Instructions, b.Instructions)+cells(a.Cycles, b.Cycles)+cells(a.CodeBytes, b.CodeBytes))
		}
	}
	if hidden := len(rows) - 1 - shownFunctions; hidden > 0 {
		rows = append(rows[:1+shownFunctions], fmt.Sprintf("(%d more in --json)\t", hidden))
	}
	if len(rows) > 1 {
		writeTable(&out, rows)
	}

	rows = []string{"instruction\texecuted\tcycles\tsites\tbytes\t"}
	for _, in := range r.Instructions {
		row := fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t", in.Mnemonic, grouped(in.Instructions), grouped(in.Cycles), in.Sites, in.CodeBytes)
		if in.Sites == 0 {
			row += "  unused"
		}
		rows = append(rows, row)
	}
	writeTable(&out, rows)
	out.WriteString(r.verdict() + "\n")
	return out.Bytes()
}
