package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

// TestReadme runs the README's commands in a folder that has only the examples, as a package's user would.
func TestReadme(t *testing.T) {
	t.Parallel()
	harness.Need(t, append(reference.Needs(), "sh", "glslangValidator")...)
	page, err := os.ReadFile(harness.Path(t, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(harness.Path(t, "examples"))); err != nil {
		t.Fatal(err)
	}
	run := func(command string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
		cmd.Dir, cmd.Env = dir, rivet(t).Env
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\nended with %v:\n%s", command, err, output)
		}
		return string(output)
	}

	cases := regexp.MustCompile("\\| `(rivet [^`]* examples/[^`]*)` \\|").FindAllStringSubmatch(string(page), -1)
	// AES gives the ciphertext of FIPS 197, appendix C.1.
	wanted := []string{"69c4e0d86a7b0430d8cdb78070b4c55a", "r: 5 at 0x200000014", "instructions per pixel", "zip_low     aAbB", "-5000000000 -1 0 7 4294967296"}
	if len(cases) != len(wanted) {
		t.Fatalf("the README has %d of the five cases", len(cases))
	}
	for i, c := range cases {
		if output := run(c[1]); !strings.Contains(output, wanted[i]) {
			t.Errorf("%s\ndid not print %q, but:\n%s", c[1], wanted[i], output)
		}
	}

	steps := regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`].*\n)*)").FindAllStringSubmatch(string(page), -1)
	if len(steps) < 3 {
		t.Fatalf("the README has only %d steps from a program to Verilog", len(steps))
	}
	for _, step := range steps {
		output := withoutFigures(run(step[1]))
		if shown := withoutFigures(step[2]); !strings.Contains(output, shown) {
			t.Errorf("%s\ndid not print %q, but:\n%s", step[1], shown, output)
		}
	}
}
