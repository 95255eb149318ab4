package compare

import (
	_ "embed"
	"html/template"
	"strings"

	"rivet/internal/tool/present"
)

//go:embed page.html
var pageTemplate string

// measured is one figure of both builds, and the value that fills its chart.
type measured struct {
	Label                string
	Without, With, Scale uint64
}

// page is what the template shows.
type page struct {
	*Report
	Title, Verdict string
	Totals, Stalls []measured
	Shown          []Function
	Listed         []Instruction
	Unlisted       string // counts the instructions that Listed leaves out
	MostOfCore     uint64 // cycles
	MostCycles     uint64 // of a function
	MostExecuted   uint64 // of an instruction
	Plot           *present.Plot
	Loops          []loop
}

// HTML returns one page that needs no other file, and runs no script.
func (r *Report) HTML() ([]byte, error) {
	p := &page{Report: r, Title: strings.Join(r.Sources, ", "), Verdict: r.Cores[0].verdict(), Loops: r.loops,
		Stalls: r.Total.stalls(), Shown: r.Functions[:min(len(r.Functions), shownFunctions)]}
	p.Listed, p.Unlisted = r.listedInstructions()
	a, b := r.Total.Without, r.Total.With
	for _, m := range []measured{{"Cycles", a.Cycles, b.Cycles, 0}, {"Instructions", a.Instructions, b.Instructions, 0}, {"Code bytes", a.CodeBytes, b.CodeBytes, 0}} {
		m.Scale = max(m.Without, m.With)
		p.Totals = append(p.Totals, m)
	}
	for _, c := range r.Cores {
		p.MostOfCore = max(p.MostOfCore, c.Total.mostCycles())
	}
	for _, f := range p.Shown {
		p.MostCycles = max(p.MostCycles, f.mostCycles())
	}
	var points []present.Point
	for _, in := range r.Instructions {
		p.MostExecuted = max(p.MostExecuted, in.Instructions)
		if in.Saved != nil && in.Gates != nil {
			points = append(points, present.Point{Label: in.Mnemonic, X: float64(*in.Gates), Y: 100 * float64(*in.Saved) / float64(a.Cycles)})
		}
	}
	if points != nil {
		p.Plot = present.NewPlot("Gates", "Cycles saved, %", 0, points)
	}
	pair := func(without, with, scale uint64) measured { return measured{"", without, with, scale} }
	return present.Page(pageTemplate, template.FuncMap{"pair": pair, "stalls": stallText}, p)
}
