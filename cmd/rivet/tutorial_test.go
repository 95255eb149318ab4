package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

// TestTutorial runs each sh block of the tutorial in one folder. A text block holds lines that the
// block before it must print; a block must succeed unless those lines report an error.
func TestTutorial(t *testing.T) {
	harness.Need(t, append(reference.Needs(), "sh", "iverilog", "vvp")...)
	page, err := os.ReadFile(harness.Path(t, "docs/tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		t.Fatal("the tutorial has no commands")
	}
	dir := t.TempDir()
	for i, block := range blocks {
		if block[1] != "sh" {
			continue
		}
		var shown string
		if i+1 < len(blocks) && blocks[i+1][1] == "text" {
			shown = blocks[i+1][2]
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-e", "-c", block[2])
		cmd.Dir, cmd.Env = dir, rivet(t).Env
		output, err := cmd.CombinedOutput()
		if (err != nil) != strings.Contains(shown, "error:") {
			t.Fatalf("%s\nended with %v:\n%s", block[2], err, output)
		}
		for line := range strings.Lines(shown) {
			if want := withoutFigures(line); want != "..." && !strings.Contains(withoutFigures(string(output)), want) {
				t.Errorf("%s\ndid not print %q, but:\n%s", block[2], line, output)
			}
		}
	}
}

// withoutFigures lets counts, addresses, registers and column widths change as the compiler does.
func withoutFigures(text string) string {
	text = regexp.MustCompile(`\b[\da-f]{8}\b|[-+]?\b\d[\da-f,.]*%?|\b[ast]\d+\b`).ReplaceAllString(text, "N")
	return strings.Join(strings.Fields(text), " ")
}
