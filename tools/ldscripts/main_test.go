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

// Each of these seeds meets a rule of GNU ld that one script in some thousands does.
func TestRareRules(t *testing.T) {
	harness.Need(t, gnuLinker)
	for rule, seed := range map[string]int{
		".text counts as read-only":                  100289,
		"a discarded orphan keeps what it refers to": 100764,
		"SUBALIGN without padding fills nothing":     200360,
		"an empty section's alignment sets no load":  203537,
		"an empty section's address is never read":   212869,
	} {
		if result, err := generate(seed).compare(t.TempDir()); err != nil || result.verdict != agree {
			t.Errorf("%s: %s (%v)", rule, result.detail, err)
		}
	}
}
