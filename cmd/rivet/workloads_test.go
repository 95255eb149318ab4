package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

var checksums = map[string]string{
	"hash": "ba0b56c6", "image": "89448e8d", "js": "8395b1c3", "resize": "673ed765",
	"bignum": "19035a18", "diff": "c5d9160a", "format": "df811602", "json": "726acaf0",
}

func rivet(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "rivet", args...)
	cmd.Env = append(os.Environ(), "RIVET_CACHE=off", "RIVET_TRACE=1", "RIVET_VERIFY=1")
	return cmd
}

func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := reference.Output(cmd)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// TestWorkloads takes real programs from C to a checksum, under QEMU and under Rivet's simulator.
// clang takes most of the time, so by default each program gets one or two targets; RIVET_EXHAUSTIVE=1 tries all.
func TestWorkloads(t *testing.T) {
	harness.Need(t, append(reference.Needs(), "/usr/share/duktape", "/usr/include/stb", "/usr/include/xxhash.h", "/usr/share/gnulib", "/usr/include/jsmn.h", "/usr/include/uthash.h")...)
	usual := []string{
		"bignum rv32imac -O2", "diff rv64gc -O2", "format rv32i -Os", "json rv64gc -O2",
		"js rv64gc -O2", "js rv32imac -O0", "image rv32gc -Os", "image rv64gc -O0", "hash rv32imac -O2", "hash rv64gc -Os", "resize rv32gc -O2", "resize rv64gc -O2",
	}
	for name, checksum := range checksums {
		for _, march := range []string{"rv32i", "rv32imac", "rv32gc", "rv64gc"} {
			for _, level := range []string{"-O0", "-O2", "-Os"} {
				if build := name + " " + march + " " + level; slices.Contains(usual, build) || os.Getenv("RIVET_EXHAUSTIVE") == "1" {
					t.Run(build, func(t *testing.T) { testWorkload(t, name, march, level, name+" "+checksum+"\n") })
				}
			}
		}
	}
}

func testWorkload(t *testing.T, name, march, level, want string) {
	t.Parallel()
	dir := t.TempDir()
	tools, err := reference.New(march, dir)
	if err != nil {
		t.Fatal(err)
	}
	program, source := filepath.Join(dir, name), harness.Path(t, "testdata/workloads/"+name+".c")
	mustRun(t, rivet(t, append([]string{"cc", "-march=" + march, level, "-o", program, source}, reference.WorkloadFlags()...)...))
	for _, run := range []*exec.Cmd{tools.QEMU(t.Context(), program), rivet(t, "run", program)} {
		if got := mustRun(t, run); got != want {
			t.Errorf("%s printed %q, want %q", run.Args[0], got, want)
		}
	}
}

func TestOutputDoesNotDependOnCores(t *testing.T) {
	harness.Need(t, append(reference.Needs(), "/usr/include/stb")...)
	ir := filepath.Join(t.TempDir(), "resize.ll")
	mustRun(t, rivet(t, append([]string{"cc", "-O2", "-g", "-S", "-emit-llvm", "-o", ir, harness.Path(t, "testdata/workloads/resize.c")}, reference.WorkloadFlags()...)...))
	var programs [][]byte
	for _, cores := range []string{"1", "2", "8"} {
		cmd := rivet(t, "cc", "-O2", "-g", "-o", "-", ir)
		cmd.Env = append(cmd.Env, "GOMAXPROCS="+cores)
		if programs = append(programs, []byte(mustRun(t, cmd))); !bytes.Equal(programs[0], programs[len(programs)-1]) {
			t.Errorf("the program built on %s cores differs from that built on one", cores)
		}
	}
}
