package main

import (
	"testing"

	"rivet/internal/testing/harness"
)

func TestSeededRun(t *testing.T) {
	harness.Need(t, gnuLinker)
	c := campaign{first: 1, last: 120, shown: 1}
	if err := c.run(t.Output()); err != nil {
		t.Error(err)
	}
}
