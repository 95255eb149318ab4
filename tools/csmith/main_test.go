package main

import (
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

func TestSeededRun(t *testing.T) {
	harness.Need(t, append(reference.Needs(), "csmith", "/usr/include/csmith")...)
	rivet, err := reference.BuildRivet(t.TempDir(), "-pgo=off") // with the profile, nothing in the build cache would serve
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
