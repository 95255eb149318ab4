package present

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
)

//go:embed frame.html
var frame string

// Page fills a template, to give one page that needs no other file and runs no script. The template can
// call "head" with a title, "plot" with a Plot, and the functions grouped, change and percent.
func Page[Data any](text string, functions template.FuncMap, data *Data) ([]byte, error) {
	t, err := template.New("page").Funcs(functions).Funcs(template.FuncMap{
		"grouped": Grouped,
		"change":  Change,
		"percent": func(n, scale uint64) string { return fmt.Sprintf("%.2f", 100*float64(n)/float64(max(scale, 1))) },
	}).Parse(frame + text)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, data)
	return out.Bytes(), err
}

// Point is a labelled place in a chart.
type Point struct {
	Label string
	X, Y  float64
}

// Plot is a chart of points, in the coordinates of its picture.
type Plot struct {
	X, Y   string // what the axes show
	Joined bool   // a line goes through the points

	Width, Height, Left, Right, Top, Bottom int
	XTicks, YTicks                          []tick
	Marks                                   []mark
}

type tick struct {
	At   int
	Text string
}

type mark struct {
	Label        string
	X, Y, LabelY int
}

// NewPlot lays out some points. The x axis starts at 0, and the y axis at floor unless a point lies below.
func NewPlot(x, y string, floor float64, points []Point) *Plot {
	// The margin on the right is for labels.
	p := &Plot{X: x, Y: y, Width: 720, Height: 360, Left: 56, Right: 560, Top: 28, Bottom: 320}
	mostX, leastY, mostY := 0.0, floor, floor
	for _, point := range points {
		mostX, leastY, mostY = max(mostX, point.X), min(leastY, point.Y), max(mostY, point.Y)
	}
	var placeX, placeY func(float64) int
	p.XTicks, placeX = axis(0, mostX, p.Left, p.Right)
	p.YTicks, placeY = axis(leastY, mostY, p.Bottom, p.Top)
	for _, point := range points {
		p.Marks = append(p.Marks, mark{Label: point.Label, X: placeX(point.X), Y: placeY(point.Y)})
	}
	p.spreadLabels()
	return p
}

// axis returns ticks at round numbers, and the place of any value.
func axis(least, most float64, from, to int) (ticks []tick, place func(float64) int) {
	const mostTicks = 6
	span := cmp.Or(most-least, 1)
	step := math.Pow(10, math.Floor(math.Log10(span/mostTicks)))
	for _, factor := range [...]float64{2, 2.5, 2} {
		if span/step > mostTicks {
			step *= factor
		}
	}
	first, last := math.Floor(least/step), math.Ceil((least+span)/step)
	place = func(value float64) int {
		return from + int(math.Round((value/step-first)/(last-first)*float64(to-from)))
	}
	for n := first; n <= last; n++ {
		ticks = append(ticks, tick{place(n * step), fmt.Sprintf("%.6g", n*step)})
	}
	return ticks, place
}

// spreadLabels moves each label down until it is clear of those above it.
func (p *Plot) spreadLabels() {
	const lineHeight, letterWidth, baseline = 14, 8, 4
	order := make([]*mark, len(p.Marks))
	for i := range p.Marks {
		order[i] = &p.Marks[i]
	}
	slices.SortStableFunc(order, func(a, b *mark) int { return cmp.Compare(a.Y, b.Y) })
	for i, m := range order {
		m.LabelY = m.Y + baseline
		for _, above := range order[:i] {
			if above.X < m.X+letterWidth*len(m.Label) && m.X < above.X+letterWidth*len(above.Label) {
				m.LabelY = max(m.LabelY, above.LabelY+lineHeight)
			}
		}
	}
}
