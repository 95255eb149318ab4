package main

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"rivet/internal/testing/harness"
)

// TestCyclesMatchRTL holds both engines to cycles that were counted on the cores themselves.
func TestCyclesMatchRTL(t *testing.T) {
	dir := harness.Path(t, "testdata/cores")
	file, err := os.Open(filepath.Join(dir, "cycles.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatal("there are no recorded cycles: ", err)
	}
	for column, core := range rows[0][1:] {
		t.Run(core, func(t *testing.T) {
			t.Parallel()
			tolerance := 0.001
			if core == "vexriscv" {
				tolerance = 0.015 // what it loses to a miss or a reload varies by a cycle
			}
			for _, row := range rows[1:] {
				program := filepath.Join(dir, row[0]+".elf")
				want, err := strconv.ParseFloat(row[column+1], 64)
				got, interpreted := cyclesOn(t, core, "auto", program), cyclesOn(t, core, "interp", program)
				if err != nil || math.Abs(got/want-1) > tolerance || interpreted != got {
					t.Errorf("%s takes %s cycles, but Rivet counts %.0f, and %.0f in the interpreter", row[0], row[column+1], got, interpreted)
				}
			}
		})
	}
}

func cyclesOn(t *testing.T, core, engine, program string) float64 {
	var stats struct{ Cycles float64 }
	output := mustRun(t, rivet(t, "run", "--bare", "--memory", "0:16M", "--memory", "0x80000000:4K", "--engine", engine, "--core", core, "--stats=-", program))
	if err := json.Unmarshal([]byte(output), &stats); err != nil {
		t.Fatal(err)
	}
	return stats.Cycles
}
