package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"rivet/internal/testing/reference"
)

func (b *bench) source(workload string) string { return filepath.Join(b.sources, workload+".c") }

// isInteger leaves out the one workload that is mostly floats, which flatters a simulator and says
// little about a core that has no float unit.
func isInteger(workload string) bool { return workload != "resize" }

func (b *bench) testCase(name string) string { return filepath.Join(b.repo, "testdata", "cases", name) }
func (b *bench) file(name string) string     { return filepath.Join(b.dir, name) }

func (b *bench) command(args ...string) *exec.Cmd { return exec.Command(b.rivet, args...) }

func (b *bench) toolchain(march string) *reference.Toolchain {
	if b.tools[march] == nil {
		b.tools[march] = must(reference.New(march, b.dir))
	}
	return b.tools[march]
}

// once makes a file unless an earlier step or run has.
func once(path string, build func() error) string {
	if _, err := os.Stat(path); err != nil {
		check(build())
	}
	return path
}

// stockBuild returns the program that stock tools make of a workload. Its IR and its object lie beside it.
func (b *bench) stockBuild(march, workload string, scale int) string {
	path := b.file(fmt.Sprintf("%s-%s-%d", workload, march, scale))
	return once(path, func() error { return b.toolchain(march).Build(path, b.source(workload), fmt.Sprint("-DSCALE=", scale)) })
}

// rivetBuild compiles the IR of a stock build with Rivet, and links it as that build was linked, so
// that the two differ only in the compiler. The object lies beside the program.
func (b *bench) rivetBuild(march, workload string, flags ...string) string {
	path := b.file("rivet-build")
	args := append([]string{"cc", "-O2", "-march=" + march, "-c", "-o", path + ".o", b.stockBuild(march, workload, 1) + ".ll"}, flags...)
	check(reference.Run(b.command(args...)))
	check(b.toolchain(march).Link(path, path+".o"))
	return path
}

// execution is what a program printed, and what that took.
type execution struct {
	Instructions float64 `json:"instructions"`
	Cycles       float64 `json:"cycles"`
	output       string
}

func (b *bench) execute(program string, flags ...string) (e execution) {
	stats := b.file("stats.json")
	e.output = must(reference.Output(b.command(slices.Concat([]string{"run", "--stats=" + stats}, flags, []string{program})...)))
	check(json.Unmarshal(must(os.ReadFile(stats)), &e))
	return e
}

// executeLike is execute for a program that must print what another did.
func (b *bench) executeLike(reference execution, program string, flags ...string) execution {
	e := b.execute(program, flags...)
	sameOutput(reference.output, e.output)
	return e
}

func sameOutput(want, got string) {
	if got != want {
		check(fmt.Errorf("a program printed %q, but its reference printed %q", got, want))
	}
}

// codeSize returns the bytes of a program's own functions, whose object lies beside it.
func codeSize(program string) float64 {
	return float64(must(reference.CodeSize(program, program+".o")))
}
