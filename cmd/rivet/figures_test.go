package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"rivet/internal/testing/harness"
)

const (
	figuresFile   = "testdata/workloads/figures.txt"
	figuresHeader = "# The tests fail if a build gets worse in any figure. RIVET_UPDATE=1 rewrites them.\n" +
		"# program, target and level; executed instructions; cycles on the default core; bytes of its own functions\n"
)

// figures measure the code of one build.
type figures struct {
	Instructions uint64 `json:"instructions"`
	Cycles       uint64 `json:"cycles"`
	Bytes        uint64 `json:"-"`
}

// figureTable is the checked-in figures, by "program target level".
type figureTable struct {
	sync.Mutex
	rows map[string]figures
}

func readFigures(t *testing.T) *figureTable {
	path := harness.Path(t, figuresFile)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	table := &figureTable{rows: map[string]figures{}}
	for line := range strings.Lines(strings.TrimPrefix(string(text), figuresHeader)) {
		var name, march, level string
		var f figures
		if _, err := fmt.Sscan(line, &name, &march, &level, &f.Instructions, &f.Cycles, &f.Bytes); err != nil || checksums[name] == "" {
			t.Fatalf("%s: cannot read %q: %v", figuresFile, line, err)
		}
		table.rows[name+" "+march+" "+level] = f
	}
	if len(table.rows) < len(checksums) {
		t.Fatalf("%s has only %d builds", figuresFile, len(table.rows))
	}
	if harness.Updating() {
		t.Cleanup(func() { table.write(t, path) })
	}
	return table
}

func (table *figureTable) has(build string) bool {
	table.Lock()
	defer table.Unlock()
	_, ok := table.rows[build]
	return ok
}

func (table *figureTable) check(t *testing.T, build string, got figures) {
	table.Lock()
	defer table.Unlock()
	want, listed := table.rows[build]
	switch {
	case !listed:
	case harness.Updating():
		table.rows[build] = got
	case got.Instructions > want.Instructions || got.Cycles > want.Cycles || got.Bytes > want.Bytes:
		t.Errorf("the code has become worse: %+v, against %+v in %s", got, want, figuresFile)
	}
}

func (table *figureTable) write(t *testing.T, path string) {
	text := figuresHeader
	for _, build := range slices.Sorted(maps.Keys(table.rows)) {
		f := table.rows[build]
		text += fmt.Sprintf("%-24s %12d %12d %8d\n", build, f.Instructions, f.Cycles, f.Bytes)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Error(err)
	}
}
