package main

import (
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

func TestSeededRun(t *testing.T) {
	harness.Need(t, append(reference.Needs(), "cc")...)
	rivet, err := reference.BuildRivet(t.TempDir(), "-pgo=off") // with the profile, nothing in the build cache would serve
	if err != nil {
		t.Fatal(err)
	}
	// These lie across two batches, so both widths of register come up.
	c := campaign{first: batchSize - 39, last: batchSize + 40, rivet: rivet}
	if err := c.run(t.Output()); err != nil {
		t.Error(err)
	}
}
