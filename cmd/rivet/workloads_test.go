package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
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
// clang takes most of the time, so by default only the builds in the table of figures are made; RIVET_EXHAUSTIVE=1 tries all.
func TestWorkloads(t *testing.T) {
	harness.Need(t, append(reference.Needs(), "/usr/share/duktape", "/usr/include/stb", "/usr/include/xxhash.h", "/usr/share/gnulib", "/usr/include/jsmn.h", "/usr/include/uthash.h")...)
	table := readFigures(t)
	for name, checksum := range checksums {
		for _, march := range []string{"rv32i", "rv32imac", "rv32gc", "rv64gc"} {
			for _, level := range []string{"-O0", "-O2", "-Os"} {
				if build := name + " " + march + " " + level; table.has(build) || os.Getenv("RIVET_EXHAUSTIVE") == "1" {
					t.Run(build, func(t *testing.T) {
						t.Parallel()
						table.check(t, build, testWorkload(t, name, march, level, name+" "+checksum+"\n"))
					})
				}
			}
		}
	}
}

// testWorkload links the object twice. The figures come from the stock link, whose start-up code and
// heap stay where they are whatever changes in Rivet.
func testWorkload(t *testing.T, name, march, level, want string) (f figures) {
	dir := t.TempDir()
	tools, err := reference.New(march, dir)
	if err != nil {
		t.Fatal(err)
	}
	object, ours, stock, stats := filepath.Join(dir, "o.o"), filepath.Join(dir, "ours"), filepath.Join(dir, "stock"), filepath.Join(dir, "stats")
	source := harness.Path(t, "testdata/workloads/"+name+".c")
	mustRun(t, rivet(t, append([]string{"cc", "-march=" + march, level, "-c", "-o", object, source}, reference.WorkloadFlags()...)...))
	mustRun(t, rivet(t, "cc", "-march="+march, "-o", ours, object))
	if err := tools.Link(stock, object); err != nil {
		t.Fatal(err)
	}
	for _, run := range []*exec.Cmd{tools.QEMU(t.Context(), ours), rivet(t, "run", ours), rivet(t, "run", "--stats="+stats, stock)} {
		if got := mustRun(t, run); got != want {
			t.Errorf("%s printed %q, want %q", run.Args, got, want)
		}
	}
	data, err := os.ReadFile(stats)
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err == nil {
		f.Bytes, err = reference.CodeSize(stock, object)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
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
