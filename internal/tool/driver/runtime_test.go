package driver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

// build compiles and links, and returns a run of the program under QEMU, in a directory of its own.
func build(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	harness.Need(t, reference.Needs()...)
	job, dir := NewJob(), t.TempDir()
	job.Verify, job.Messages = true, t.Output()
	if err := job.Parse(append(args, "-o", filepath.Join(dir, "program"))); err != nil {
		t.Fatal(err)
	}
	if err := job.Run(t.Output()); err != nil {
		t.Fatal(err)
	}
	cmd := (&reference.Toolchain{XLEN: job.Target().Set.XLEN, VLEN: 128}).QEMU(t.Context(), job.Output)
	cmd.Dir = dir
	return cmd
}

func TestMain(m *testing.M) {
	if err := os.Setenv("RIVET_CACHE", "off"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestRuntimeOnEveryABI(t *testing.T) {
	for _, target := range []string{"rv32e ilp32e", "rv32i ilp32", "rv32imafc ilp32f", "rv32gc ilp32d", "rv64im lp64", "rv64gc lp64f", "rv64gc lp64d"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			march, abi, _ := strings.Cut(target, " ")
			cmd := build(t, "-O1", "-w", "-march="+march, "-mabi="+abi, harness.Path(t, "testdata/programs/runtime.c"))
			cmd.Args, cmd.Env, cmd.Stdin = append(cmd.Args, "one", "two"), []string{"GREETING=hello"}, strings.NewReader("41 text")
			if got, err := cmd.CombinedOutput(); string(got) != "to stderr\nruntime ok\n" || cmd.ProcessState.ExitCode() != 3 {
				t.Errorf("printed %q, and ended with %v", got, err)
			}
			if got, err := os.ReadFile(filepath.Join(cmd.Dir, "unclosed.txt")); string(got) != "kept" {
				t.Errorf("the file that was left open holds %q; %v", got, err)
			}
		})
	}
}

func TestHalfConversionsAgreeWithTheHost(t *testing.T) {
	source, native := harness.Path(t, "testdata/programs/halves.c"), filepath.Join(t.TempDir(), "native")
	harness.Run(t, "", "gcc", "-O1", "-o", native, source)
	want := harness.Run(t, "", native)
	for _, march := range []string{"rv32imac", "rv64gc"} {
		if got, err := reference.Output(build(t, "-O1", "-march="+march, source)); err != nil || got != want {
			t.Errorf("%s: printed %q, want %q; %v", march, got, want, err)
		}
	}
}
