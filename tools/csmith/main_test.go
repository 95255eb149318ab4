package main

import (
	"testing"

	"rivet/internal/oracle"
	"rivet/internal/stock"
)

func TestSeededRun(t *testing.T) {
	oracle.Need(t, append(stock.Needs(), "csmith", "/usr/include/csmith")...)
	rivet, err := stock.BuildRivet(t.TempDir(), "-pgo=off") // with the profile, nothing in the build cache would serve
	if err != nil {
		t.Fatal(err)
	}
	for i, march := range []string{"rv32imac", "rv64gc"} {
		c := campaign{march: march, first: 1 + 8*i, last: 8 + 8*i, jobs: 2, rivet: rivet}
		if err := c.run(t.Output()); err != nil {
			t.Error(err)
		}
	}
}
