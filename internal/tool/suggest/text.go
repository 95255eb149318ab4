package suggest

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"rivet/internal/tool/present"
)

// JSON returns the report for scripts.
func (r *Report) JSON() ([]byte, error) { return present.JSON(r) }

func (r *Report) verdict() string {
	if len(r.Instructions) == 0 {
		return fmt.Sprintf("There is nothing to gain from a new instruction on %s, so no description was written.", r.Core)
	}
	count := fmt.Sprintf("%d instructions give", len(r.Instructions))
	if len(r.Instructions) == 1 {
		count = "1 instruction gives"
	}
	return fmt.Sprintf("On %s, %s %.2f times the speed for %s gates.", r.Core, count, r.SpeedUp, present.Grouped(uint64(r.Gates)))
}

// remarks says what exists already, and what holds the gain down.
func (r *Report) remarks() (lines []string) {
	lines = slices.Clone(r.notes)
	for _, in := range r.Instructions {
		if in.BorrowedFrom != "" {
			lines = append(lines, fmt.Sprintf("%s is not new: the file borrows it from %s, with its name and encoding.", in.Mnemonic, in.BorrowedFrom))
		}
	}
	for _, e := range r.Existing {
		lines = append(lines, fmt.Sprintf("%s already has %s. Adding _%[1]s to -march gives %.2[3]f times the speed by itself.",
			e.Extension, strings.Join(e.Mnemonics, ", "), e.SpeedUp))
	}
	const notable = 0.25
	for _, p := range r.Programs {
		spends := func(share float64, where string) {
			if share >= notable {
				lines = append(lines, fmt.Sprintf("%s spends %.0f%% of its cycles %s.", present.Printable(p.Source), 100*share, where))
			}
		}
		spends(p.Library, "in library code ("+present.Printable(strings.Join(p.LibraryFunctions, ", "))+"), which is not compiled here; give its sources too")
		spends(p.Floats, "in float or vector instructions, for which nothing is suggested")
		spends(p.Division, "dividing")
	}
	switch {
	case r.tooLarge > 0:
		lines = append(lines, fmt.Sprintf("The smallest instruction that might pay has %s gates, which is over the limit.", present.Grouped(uint64(r.tooLarge))))
	case len(r.Instructions) == 0 && len(r.Programs) > 1:
		lines = append(lines, "No instruction that would pay is used by all the programs.")
	case len(r.Instructions) == 0 && len(lines) == 0:
		lines = append(lines, fmt.Sprintf("No instruction within the core's ports saves %.1f%% of the cycles: the hot code has no chain of operations to merge.", 100*leastSaving))
	}
	return lines
}

// Text returns the report for a terminal.
func (r *Report) Text() []byte {
	var out bytes.Buffer
	if len(r.Instructions) > 0 {
		rows := []string{"instruction\tcycles saved\tshare\tgates\texecuted\t  from"}
		for _, in := range r.Instructions {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%.1f%%\t%s\t%s\t  %s", in.Mnemonic, present.Grouped(uint64(in.Saved)), 100*in.Share,
				present.Grouped(uint64(in.Gates)), present.Grouped(in.Executed), present.Printable(in.Source)))
		}
		present.Table(&out, rows)
		rows = []string{"program\tcycles\twith\tchange\t"}
		for _, p := range r.Programs {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t", present.Printable(p.Source), present.Grouped(p.Without), present.Grouped(p.With), present.Change(p.Without, p.With)))
		}
		present.Table(&out, rows)
	}
	out.WriteString(strings.Join(append([]string{r.verdict()}, r.remarks()...), "\n") + "\n")
	return out.Bytes()
}

//go:embed page.html
var pageTemplate string

// page is what the template shows.
type page struct {
	*Report
	Title, Verdict string
	Remarks        []string
	Plot           *present.Plot
}

// HTML returns one page that needs no other file, and runs no script.
func (r *Report) HTML() ([]byte, error) {
	points := []present.Point{{Y: 1}}
	for _, p := range r.Curve {
		points = append(points, present.Point{Label: p.Added, X: float64(p.Gates), Y: p.SpeedUp})
	}
	p := &page{r, r.sources(), r.verdict(), r.remarks(), present.NewPlot("Gates", "Times the speed", 1, points)}
	p.Plot.Joined = true
	return present.Page(pageTemplate, template.FuncMap{
		"share": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"count": func(n int) string { return present.Grouped(uint64(n)) },
	}, p)
}
