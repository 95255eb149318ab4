package main

import (
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

func TestSeededRun(t *testing.T) {
	harness.Need(t, "clang-22", "gcc", reference.Picolibc)
	rivet, err := reference.BuildRivet(t.TempDir(), "-pgo=off") // with the profile, nothing in the build cache would serve
	if err != nil {
		t.Fatal(err)
	}
	c := campaign{first: 0, last: 2*batchSize - 1, jobs: 2, slower: true, rivet: rivet, dir: t.TempDir(), out: t.Output()}
	if err := c.run(); err != nil {
		t.Error(err)
	}
	// These have lanes at -O3 in arrays that start anywhere, and a loop that the hardware refuses in the end. The last
	// four have accumulators that would need copies or meet a call of libgcc, and a branch that names sp without reading it.
	for _, seed := range []int{42, 118, 253, 70655, 71229, 80874, 70932} {
		c.first, c.last = seed, seed
		if err := c.run(); err != nil {
			t.Error(err)
		}
	}
	if 10*c.slightlySlower > c.quicker {
		t.Errorf("extensions made %d functions quicker, and as many as %d slower", c.quicker, c.slightlySlower)
	}
	if 2*c.selected < c.agreed {
		t.Errorf("only %d of %d programs ran an instruction of their extension", c.selected, c.agreed)
	}
}
