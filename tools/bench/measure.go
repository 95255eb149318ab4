package main

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"rivet/internal/testing/reference"
)

// cost is what a command takes: milliseconds, and megabytes at its peak.
type cost struct {
	wall, cpu, memory float64
	output            string
}

// measure runs each command several times, taking turns so that all meet the same conditions, and
// returns the least of each figure.
func measure(runs int, commands ...*exec.Cmd) []cost {
	forgetOwnPeak()
	costs := make([]cost, len(commands))
	for run := range runs {
		for i, model := range commands {
			cmd := exec.Command(model.Path, model.Args[1:]...)
			cmd.Env = model.Env
			start := time.Now()
			output := must(reference.Output(cmd))
			state := cmd.ProcessState
			c := cost{milliseconds(time.Since(start)), milliseconds(state.UserTime() + state.SystemTime()), peakMemory(state), output}
			if old := costs[i]; run > 0 {
				c = cost{min(c.wall, old.wall), min(c.cpu, old.cpu), min(c.memory, old.memory), output}
			}
			costs[i] = c
		}
	}
	return costs
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func geometricMean(ratios []float64) float64 {
	sum := 0.0
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}

// summary gives the geometric mean of some ratios, with their range.
func summary(ratios []float64) string {
	return fmt.Sprintf("**%.3g** (%.3g to %.3g)", geometricMean(ratios), slices.Min(ratios), slices.Max(ratios))
}

// table opens a Markdown table, whose columns are separated by bars.
func table(columns string) {
	fmt.Printf("\n| %s |\n|---%s|\n", columns, strings.Repeat("|--:", strings.Count(columns, "|")))
}

func row(format string, args ...any) { fmt.Printf("| "+format+" |\n", args...) }

// columns collects rows of ratios, to end a table with the mean of each column.
type columns [][]float64

func (c *columns) row(name string, ratios ...float64) {
	if *c == nil {
		*c = make(columns, len(ratios))
	}
	for i, ratio := range ratios {
		name, (*c)[i] = name+fmt.Sprintf(" | %.3f", ratio), append((*c)[i], ratio)
	}
	row("%s", name)
}

func (c columns) close(march string) {
	line := "**Geometric mean, " + march + "**"
	for _, ratios := range c {
		line += " | " + summary(ratios)
	}
	row("%s", line)
}
