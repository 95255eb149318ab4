package compare

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/tool/present"
)

// shownFunctions is how many functions the text and the page list. The JSON has all.
const shownFunctions = 20

// mostUnusedListed is how many unused instructions of one bundled extension still get a row each.
const mostUnusedListed = 8

// JSON returns the report for scripts.
func (r *Report) JSON() ([]byte, error) { return present.JSON(r) }

// verdict is the figures of one core in a sentence.
func (c OnCore) verdict() string {
	without, with := float64(c.Total.Without.Cycles), float64(c.Total.With.Cycles)
	switch {
	case with == without:
		return fmt.Sprintf("The extensions change nothing in cycles on %s.", c.Core)
	case with > without:
		return fmt.Sprintf("The extensions cost %.1f%% more cycles on %s.", 100*(with/without-1), c.Core)
	}
	return fmt.Sprintf("The extensions save %.1f%% of the cycles on %s: %.2f times as fast.", 100*(1-with/without), c.Core, without/with)
}

// SavedText returns the instruction's own saving, or a dash.
func (in Instruction) SavedText() string {
	switch {
	case in.Saved == nil:
		return "-"
	case *in.Saved < 0:
		return "-" + present.Grouped(uint64(-*in.Saved))
	}
	return present.Grouped(uint64(*in.Saved))
}

// GatesText returns the instruction's gates, or a dash.
func (in Instruction) GatesText() string {
	if in.Gates == nil {
		return "-"
	}
	return present.Grouped(uint64(*in.Gates))
}

// stalls returns the causes of which either build has any.
func (p Pair) stalls() (rows []measured) {
	most := max(slices.Max(p.Without.Stalls[:]), slices.Max(p.With.Stalls[:]))
	for cause := range core.NumCauses {
		if without, with := max(p.Without.Stalls[cause], 0), max(p.With.Stalls[cause], 0); without+with > 0 {
			rows = append(rows, measured{cause.String(), uint64(without), uint64(with), uint64(most)})
		}
	}
	return rows
}

func cells(without, with uint64) string {
	return present.Grouped(without) + "\t" + present.Grouped(with) + "\t" + present.Change(without, with) + "\t"
}

// Text returns the report for a terminal.
func (r *Report) Text() []byte {
	var out bytes.Buffer
	if len(r.compared) > 0 {
		fmt.Fprintf(&out, "The outputs agree with and without %s.\n", strings.Join(r.compared, ", "))
	} else {
		out.WriteString("The outputs agree.\n")
	}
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
	r.writeTotal(&out)
	r.writeFunctions(&out)
	r.writeInstructions(&out)
	for _, c := range r.Cores {
		out.WriteString(c.verdict() + "\n")
	}
	return out.Bytes()
}

func (r *Report) writeTotal(out *bytes.Buffer) {
	a, b := r.Total.Without, r.Total.With
	rows := []string{"total\twithout\twith\tchange\t", "instructions\t" + cells(a.Instructions, b.Instructions), "cycles\t" + cells(a.Cycles, b.Cycles)}
	for _, stall := range r.Total.stalls() {
		rows = append(rows, "  "+stall.Label+" stalls\t"+cells(stall.Without, stall.With))
	}
	present.Table(out, append(rows, "code bytes\t"+cells(a.CodeBytes, b.CodeBytes)))
	if len(r.Cores) > 1 {
		rows = []string{"core\tcycles\twith\tchange\t"}
		for _, c := range r.Cores {
			rows = append(rows, c.Core+"\t"+cells(c.Total.Without.Cycles, c.Total.With.Cycles))
		}
		present.Table(out, rows)
	}
}

func (r *Report) writeFunctions(out *bytes.Buffer) {
	rows := []string{"function\tinstructions\twith\tchange\tcycles\twith\tchange\tbytes\twith\tchange\t"}
	for _, f := range r.Functions {
		if a, b := f.Without, f.With; a != b {
			rows = append(rows, present.Printable(f.Name)+"\t"+cells(a.Instructions, b.Instructions)+cells(a.Cycles, b.Cycles)+cells(a.CodeBytes, b.CodeBytes))
		}
	}
	if hidden := len(rows) - 1 - shownFunctions; hidden > 0 {
		rows = append(rows[:1+shownFunctions], fmt.Sprintf("(%d more in --json)\t", hidden))
	}
	if len(rows) > 1 {
		present.Table(out, rows)
	}
}

// listedInstructions returns the instructions that get a row, and a sentence that counts the others,
// if there are any. Those are the unused ones of large bundled extensions: V alone has hundreds.
// The user's own instructions always get a row.
func (r *Report) listedInstructions() (listed []Instruction, others string) {
	unused := map[string]int{}
	for _, in := range r.Instructions {
		if in.Sites == 0 && isa.IsBundled(strings.ToLower(in.Extension)) {
			unused[in.Extension]++
		}
	}
	maps.DeleteFunc(unused, func(_ string, count int) bool { return count <= mostUnusedListed })
	if len(unused) == 0 {
		return r.Instructions, ""
	}
	for _, in := range r.Instructions {
		if in.Sites > 0 || unused[in.Extension] == 0 {
			listed = append(listed, in)
		}
	}
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		counts = append(counts, fmt.Sprintf("%d of %s", unused[name], name))
	}
	return listed, "Unused instructions that only --json lists: " + strings.Join(counts, ", ") + "."
}

func (r *Report) writeInstructions(out *bytes.Buffer) {
	rows := []string{"instruction\texecuted\tcycles\tsites\tbytes\tcycles saved\tgates\t"}
	listed, others := r.listedInstructions()
	for _, in := range listed {
		row := fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%s\t%s\t", in.Mnemonic, present.Grouped(in.Instructions), present.Grouped(in.Cycles),
			in.Sites, in.CodeBytes, in.SavedText(), in.GatesText())
		if in.Sites == 0 {
			row += "  unused"
		}
		rows = append(rows, row)
	}
	if len(rows) > 1 {
		present.Table(out, rows)
	}
	if others != "" {
		out.WriteString(others + "\n\n")
	}
}
