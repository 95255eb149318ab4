package compare

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"strings"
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
	Totals         []measured
	Shown          []Function
	MostCycles     uint64 // of a function
	MostExecuted   uint64 // of an instruction
	Loops          []loop
}

// HTML returns one page that needs no other file, and runs no script.
func (r *Report) HTML() ([]byte, error) {
	p := page{Report: r, Title: strings.Join(r.Sources, ", "), Verdict: r.verdict(), Loops: r.loops,
		Shown: r.Functions[:min(len(r.Functions), shownFunctions)]}
	a, b := r.Total.Without, r.Total.With
	for _, m := range []measured{{"Instructions", a.Instructions, b.Instructions, 0}, {"Cycles", a.Cycles, b.Cycles, 0}, {"Code bytes", a.CodeBytes, b.CodeBytes, 0}} {
		m.Scale = max(m.Without, m.With)
		p.Totals = append(p.Totals, m)
	}
	for _, f := range p.Shown {
		p.MostCycles = max(p.MostCycles, f.mostCycles())
	}
	for _, in := range r.Instructions {
		p.MostExecuted = max(p.MostExecuted, in.Instructions)
	}
	t, err := template.New("page").Funcs(template.FuncMap{
		"grouped": grouped,
		"change":  change,
		"percent": func(n, scale uint64) string { return fmt.Sprintf("%.2f", 100*float64(n)/float64(max(scale, 1))) },
		"pair":    func(without, with, scale uint64) measured { return measured{"", without, with, scale} },
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}
