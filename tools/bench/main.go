// Bench measures Rivet against stock tools, each figure as a ratio within one run, and prints Markdown.
//
//	go run ./tools/bench                       everything
//	go run ./tools/bench compile code          some sections
//	go run ./tools/bench -march rv64gcv code   for other targets
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rivet/internal/testing/reference"
)

type section struct {
	name, title string
	marches     string // unless -march is given
	run         func(*bench, []string)
}

var sections = [...]section{
	{"compile", "Compile time and memory, from IR to object, against llc -O2", "rv64gc,rv32imac", (*bench).compileTime},
	{"latency", "A one-function file, a loaded extension, and a rebuild after editing it", "rv64gc", (*bench).latency},
	{"growth", "Ten times the input", "rv64gc", (*bench).growth},
	{"code", "Executed instructions and code size, against llc -O2", "rv64gc,rv32imac,rv64gcv,rv32gcv", (*bench).codeQuality},
	{"cycles", "Cycles on real cores, against llc -O2", "rv32imac", (*bench).cycles},
	{"peers", "Cycles from C at -O3, against the best of gcc and clang", "rv32imac", (*bench).peers},
	{"size", "Bytes at -Os with -msave-restore, against gcc", "rv32imac", (*bench).size},
	{"suggest", "Eight suggested instructions within 15,000 gates, on cv32e40p", "rv32imac", (*bench).suggestions},
	{"vendor", "The share of executed instructions that extensions save", vendorMarches, (*bench).vendorSavings},
	{"flags", "Executed instructions on a core that branches on flags", "rv64gc,rv32imac", (*bench).flagsCost},
	{"tools", "Assembling and linking, against llvm-mc and lld", "rv64gc", (*bench).assembleAndLink},
	{"simulate", "Simulation of stock-built programs, against QEMU", "rv64gc,rv32imac,rv64gcv", (*bench).simulation},
	{"timing", "Simulation that counts cycles, against QEMU, which does not", "rv32imac", (*bench).timedSimulation},
	{"trace", "Tracing, and the interpreter", "rv32imac", (*bench).tracing},
	{"custom", "Simulation of described instructions, against their expansion", "rv64gc", (*bench).customLoop},
}

// bench is one run of the benchmark. A step that fails ends the section by panicking with a failure.
type bench struct {
	repo, dir string
	sources   string
	rivet     string
	workloads []string
	runs      int
	tools     map[string]*reference.Toolchain
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// attempt reports whether step ran to its end.
func attempt(step func()) (ok bool) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case failure:
			fmt.Fprintln(os.Stderr, "bench:", value.error)
		default:
			panic(value)
		}
	}()
	step()
	return true
}

func main() {
	if !run() {
		os.Exit(1)
	}
}

func run() (ok bool) {
	b := &bench{tools: map[string]*reference.Toolchain{}}
	marches := flag.String("march", "", "instruction sets, separated by commas (default: each section's own)")
	workloads := flag.String("workloads", "", "names of programs, separated by commas (default: all)")
	flag.StringVar(&b.sources, "sources", "", "a directory of programs, each one C file (default: testdata/workloads)")
	flag.IntVar(&b.runs, "runs", 3, "how many times to time each command; the fastest counts")
	flag.StringVar(&b.rivet, "rivet", "", "the rivet binary (default: build one)")
	flag.StringVar(&b.dir, "keep", "", "a directory in which to keep the stock builds between runs")
	flag.Usage = usage
	flag.Parse()
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(sections[:], func(s section) bool { return s.name == name }) {
			usage()
			return false
		}
	}
	if b.dir == "" {
		defer func() { _ = os.RemoveAll(b.dir) }()
	}
	if ok = attempt(func() { b.setUp(*workloads) }); !ok {
		return false
	}
	fmt.Printf("Measured on %s, %d cores. Each time is the best of %d.\n", processor(), runtime.NumCPU(), b.runs)
	for _, s := range sections {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		if *marches != "" {
			s.marches = *marches
		}
		fmt.Printf("\n## %s\n", s.title)
		ok = attempt(func() { s.run(b, strings.Split(s.marches, ",")) }) && ok
	}
	return ok
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./tools/bench [flags] [SECTION...]")
	flag.PrintDefaults()
	for _, s := range sections {
		fmt.Fprintf(os.Stderr, "%-9s %s\n", s.name, s.title)
	}
}

func (b *bench) setUp(workloads string) {
	b.repo = strings.TrimSpace(must(reference.Output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))))
	if b.sources == "" {
		b.sources = filepath.Join(b.repo, "testdata", "workloads")
	}
	if b.dir == "" {
		b.dir = must(os.MkdirTemp("", "rivet-bench"))
	}
	b.dir = must(filepath.Abs(b.dir))
	check(os.MkdirAll(b.dir, 0o777))
	if b.rivet == "" {
		b.rivet = must(reference.BuildRivet(b.dir))
	}
	if b.workloads = strings.Split(workloads, ","); workloads == "" {
		b.workloads = nil
		for _, path := range must(filepath.Glob(b.source("*"))) {
			b.workloads = append(b.workloads, strings.TrimSuffix(filepath.Base(path), ".c"))
		}
	}
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return runtime.GOARCH
}
