package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/testing/reference"
)

// suggestions has compare, check and export take the file of each search. The comparison finds clang's work in the cache.
func (b *bench) suggestions(marches []string) {
	var workloads []string
	for _, workload := range b.workloads {
		if isInteger(workload) {
			workloads = append(workloads, b.source(workload))
		}
	}
	kernels := must(filepath.Glob(filepath.Join(b.repo, "examples", "kernels", "*.c")))
	table("Program | Times the speed | Instructions | Gates | Search, s | Times compare's time")
	for _, march := range marches {
		for i, sources := range [][]string{workloads, kernels} {
			var speedUps, times []float64
			for _, source := range sources {
				speedUp, time := b.suggestion(march, source)
				speedUps, times = append(speedUps, speedUp), append(times, time)
			}
			if sources != nil {
				row("**Geometric mean of the %s** | %s | | | | %s", []string{"programs", "kernels"}[i], summary(speedUps), summary(times))
			}
		}
	}
}

func (b *bench) suggestion(march, source string) (speedUp, timesCompare float64) {
	name, description := strings.TrimSuffix(filepath.Base(source), ".c"), b.file("xfound.isa")
	flags := slices.Concat([]string{"-march=" + march, "--core", "cv32e40p", source}, reference.WorkloadFlags())
	check(os.RemoveAll(description))
	search := measure(1, b.command(slices.Concat([]string{"suggest", "--count", "8", "--gates", "15000", "--json", "-o", description}, flags)...))[0]
	var found struct {
		SpeedUp      float64 `json:"speed_up"`
		Gates        int
		Instructions []struct{}
		Programs     []struct {
			With float64 `json:"cycles_with"`
		}
	}
	check(json.Unmarshal([]byte(search.output), &found))
	if timesCompare = 1; len(found.Instructions) > 0 {
		compared := measure(1, b.command(slices.Concat([]string{"compare", "--json", "--ext", description}, flags)...))[0]
		var report struct{ Total struct{ With execution } }
		check(json.Unmarshal([]byte(compared.output), &report))
		if want, got := found.Programs[0].With, report.Total.With.Cycles; got != want {
			check(fmt.Errorf("%s: suggest counted %.0f cycles, but compare counts %.0f", name, want, got))
		}
		timesCompare = search.wall / compared.wall
		measure(1, b.command("check", description))
		measure(1, b.command("export", "verilog", "--core", "cv32e40p", description))
	}
	row("%s | %.2f | %d | %d | %.1f | %.1f", name, found.SpeedUp, len(found.Instructions), found.Gates, search.wall/1000, timesCompare)
	return found.SpeedUp, timesCompare
}
