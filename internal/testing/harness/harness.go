// Package harness is what tests share: it finds and runs the outside tools that Rivet is compared with,
// and locates files in the repository. Only tests import it.
package harness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Need ends the test unless every tool (a command, or an absolute path) is installed:
// with a skip on a developer's machine, and with a failure in CI.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		var err error
		if filepath.IsAbs(tool) {
			_, err = os.Stat(tool)
		} else {
			_, err = exec.LookPath(tool)
		}
		switch {
		case err == nil:
		case os.Getenv("CI") != "":
			t.Fatalf("%s is not installed", tool)
		default:
			t.Skipf("%s is not installed; scripts/test installs it", tool)
		}
	}
}

// Run returns what a tool prints when given input, and fails the test if the tool fails.
func Run(t testing.TB, input, tool string, args ...string) string {
	t.Helper()
	Need(t, tool)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tool, args...)
	// Tests read what tools print, which must be neither translated nor wrapped.
	cmd.Env = append(os.Environ(), "LC_ALL=C", "COLUMNS=1000")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s %s: %v\n%s", tool, strings.Join(args, " "), err, &stderr)
	}
	return stdout.String()
}

// Path returns the absolute path of a file given relative to the root of the repository.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, filepath.FromSlash(name))
		}
	}
	t.Fatal("the test does not run inside the repository")
	return ""
}

// Updating reports whether RIVET_UPDATE=1 asks tests to rewrite their expected files.
func Updating() bool { return os.Getenv("RIVET_UPDATE") == "1" }
