// Descriptions tests selection on random extensions. For each seed it draws a few instructions, and C that does what
// they do or nearly. Rivet must compile that C with the extension, and the program must print what the host's gcc makes
// it print.
//
//	go run ./tools/descriptions -seeds 1-5000
//	go run ./tools/descriptions -seeds 77 -keep /tmp/77
//	go run ./tools/descriptions -seeds 1-500 -slower
package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"rivet/internal/testing/reference"
)

var (
	//go:embed c/prelude.h
	prelude string
	//go:embed c/harness.c
	harnessSource string
)

// A batch is so many seeds in a row. They share a target, one run of clang and one of gcc.
const batchSize = 20

// targets go round by batch. A set without M or with Zbb changes which operations only the extension can do.
var targets = [...]struct{ march, level string }{
	{"rv32imc", "-O2"}, {"rv64imac", "-O2"}, {"rv32imac_zba_zbb_zicond", "-O2"}, {"rv64imc", "-Os"}, {"rv32ic", "-O2"},
	{"rv64gc_zba_zbb_zbs", "-O3"}, {"rv32emc", "-O2"},
}

const rivetTimeout = 5 * time.Minute

type campaign struct {
	first, last int
	jobs        int
	rivet       string
	dir         string // where files go
	keep        bool   // and stay
	slower      bool

	out  io.Writer
	lock sync.Mutex
	// These count descriptions.
	agreed, differed, selected int
	// These count functions, with -slower.
	quicker, slightlySlower int
}

func main() {
	c := campaign{first: 1, last: 100, out: os.Stdout}
	flag.Func("seeds", "a seed, or FIRST-LAST (default 1-100)", func(text string) (err error) {
		c.first, c.last, err = reference.ParseSeeds(text)
		return err
	})
	flag.IntVar(&c.jobs, "jobs", runtime.NumCPU(), "batches to work on at once")
	flag.StringVar(&c.rivet, "rivet", "", "the rivet binary (default: build one)")
	flag.StringVar(&c.dir, "keep", "", "a directory in which to keep the files of each seed that fails, or of the only seed")
	flag.BoolVar(&c.slower, "slower", false, "also fail if a function is clearly slower with the extension than without")
	flag.Parse()
	if err := c.run(); err != nil {
		fmt.Fprintln(os.Stderr, "descriptions:", err)
		os.Exit(1)
	}
}

func (c *campaign) run() (err error) {
	if c.keep = c.dir != ""; !c.keep {
		if c.dir, err = os.MkdirTemp("", "rivet-descriptions"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(c.dir) }()
	}
	if c.rivet == "" {
		if c.rivet, err = reference.BuildRivet(c.dir); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(max(c.jobs, 1))
	for batch := c.first / batchSize; batch <= c.last/batchSize; batch++ {
		group.Go(func() error { return c.runBatch(batch) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(c.out, "%d agree, %d differ; %d ran an instruction of their own\n", c.agreed, c.differed, c.selected)
	if c.slower {
		_, _ = fmt.Fprintf(c.out, "%d functions are quicker, and %d slightly slower\n", c.quicker, c.slightlySlower)
	}
	if c.differed > 0 || c.agreed == 0 {
		return errors.New("not every description passes; -keep DIR keeps their files")
	}
	return nil
}

// sample is what one seed drew.
type sample struct {
	seed                 int
	description, program string
}

// Every test is named for its seed, so that one C file can hold a batch.
func testName(seed, n int) string { return fmt.Sprintf("seed%d_test%d", seed, n) }

func draw(seed, xlen int) sample {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 1)), xlen}
	description, instructions := d.description()
	s := sample{seed: seed, description: description}
	for n := range testsEach {
		s.program += d.function(testName(seed, n), instructions)
	}
	return s
}

// batch is the files that some samples share.
type batch struct {
	dir, march, level string
	header            string // of every C file
	ir                string // of all the tests
	want              []string
}

func (b *batch) path(name string) string { return filepath.Join(b.dir, name) }

func (b *batch) write(name, text string) error {
	return os.WriteFile(b.path(name), []byte(text), 0o666)
}

func (c *campaign) runBatch(number int) error {
	target := targets[number%len(targets)]
	xlen, _ := strconv.Atoi(target.march[2:4])
	var samples []sample
	for seed := max(number*batchSize, c.first); seed < (number+1)*batchSize && seed <= c.last; seed++ {
		samples = append(samples, draw(seed, xlen))
	}
	b := batch{dir: filepath.Join(c.dir, strconv.Itoa(number)), march: target.march, level: target.level, header: fmt.Sprintf("#define XLEN %d\n%s", xlen, prelude)}
	if err := c.prepare(&b, samples); err != nil {
		return err
	}
	failed := false
	for i, s := range samples {
		selected, err := c.check(&b, s, b.want[i*testsEach:][:testsEach])
		c.record(s, selected, err)
		failed = failed || err != nil
	}
	if c.keep && (failed || c.first == c.last) {
		return nil
	}
	return os.RemoveAll(b.dir)
}

func (c *campaign) record(s sample, selected bool, err error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if selected {
		c.selected++
	}
	if err == nil {
		c.agreed++
		return
	}
	c.differed++
	_, _ = fmt.Fprintf(c.out, "seed %d: %v\n", s.seed, err)
}

// table declares some tests, and lists them for the harness.
func table(names []string) string {
	list := strings.Join(names, ", ")
	return fmt.Sprintf("test %s;\ntest *const tests[] = {%[1]s, 0};\n", list)
}

// prepare asks gcc for the answers, clang for the IR of the tests, and Rivet for an object of the harness.
func (c *campaign) prepare(b *batch, samples []sample) error {
	tests := b.header
	var all, own []string
	for _, s := range samples {
		tests += s.program
		for n := range testsEach {
			all = append(all, testName(s.seed, n))
		}
	}
	for n := range testsEach {
		own = append(own, fmt.Sprint("test", n))
	}
	err := cmp.Or(os.MkdirAll(b.dir, 0o777), b.write("tests.c", tests), b.write("host.c", tests+harnessSource+table(all)),
		b.write("harness.c", b.header+harnessSource+table(own)))
	flags := []string{"-w", "-fno-strict-aliasing", "-march=" + b.march, b.level}
	for _, command := range [][]string{
		{"gcc", "-w", "-O0", "-o", b.path("host"), b.path("host.c")},
		slices.Concat([]string{"clang-22", "--target=riscv" + b.march[2:4] + "-unknown-elf"}, flags, []string{"-S", "-emit-llvm", "-o", b.path("tests.ll"), b.path("tests.c")}),
		slices.Concat([]string{c.rivet, "cc"}, flags, []string{"-march=" + b.march + "_zicntr", "-c", "-o", b.path("harness.o"), b.path("harness.c")}),
	} {
		if err == nil {
			err = reference.Run(exec.Command(command[0], command[1:]...))
		}
	}
	if err != nil {
		return err
	}
	answers, err := reference.Output(exec.Command(b.path("host")))
	ir, readErr := os.ReadFile(b.path("tests.ll"))
	b.want, b.ir = parseOutcome(answers).checksums, string(ir)
	return cmp.Or(err, readErr)
}

var testDefinition = regexp.MustCompile(`(?ms)^define [^\n]*@(seed\d+_)test\d+\(.*?^}\n`)

// irOf returns the batch's IR with the tests of one seed alone, under the names that the harness knows.
func (b *batch) irOf(seed int) string {
	prefix := fmt.Sprintf("@seed%d_", seed)
	return testDefinition.ReplaceAllStringFunc(b.ir, func(definition string) string {
		if !strings.Contains(definition, prefix) {
			return ""
		}
		return strings.Replace(definition, prefix, "@", 1)
	})
}

// outcome is what the harness printed for each test, and a part of what `rivet run --stats` wrote.
type outcome struct {
	checksums []string
	cycles    []int
	Mnemonics map[string]int
	Functions map[string]struct{ Cycles int }
}

// outlined returns the cycles in functions that -Os made of repeated code.
func (o *outcome) outlined() (cycles int) {
	for name, f := range o.Functions {
		if strings.HasPrefix(name, "OUTLINED_FUNCTION") {
			cycles += f.Cycles
		}
	}
	return cycles
}

func parseOutcome(printed string) (o outcome) {
	for line := range strings.FieldsSeq(printed) {
		checksum, count, _ := strings.Cut(line, ":")
		cycles, _ := strconv.Atoi(count)
		o.checksums, o.cycles = append(o.checksums, checksum), append(o.cycles, cycles)
	}
	return o
}

// simulate builds and runs the tests in an IR file.
func (c *campaign) simulate(b *batch, ir string, flags ...string) (o outcome, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), rivetTimeout)
	defer cancel()
	args := append([]string{"cc", "--verify", b.level, "-march=" + b.march, b.path(ir), b.path("harness.o"), "-o", b.path("program")}, flags...)
	if err := reference.Run(exec.CommandContext(ctx, c.rivet, args...)); err != nil {
		return o, err
	}
	printed, err := reference.Output(exec.CommandContext(ctx, c.rivet, "run", "--stats="+b.path("stats.json"), b.path("program")))
	if err != nil {
		return o, err
	}
	text, err := os.ReadFile(b.path("stats.json"))
	o = parseOutcome(printed)
	return o, cmp.Or(err, json.Unmarshal(text, &o))
}

// The compiler cannot know which way the data will send a branch, nor what allocation will make of a choice. So a
// function may lose a little: a tenth of its time, or two cycles in each of the harness's calls.
const slackPercent, slackCycles = 10, 2 * 96

func (c *campaign) compareCycles(name string, with, without int) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	switch {
	case with-without > max(without*slackPercent/100, slackCycles):
		return fmt.Errorf("on %s takes %d cycles with the extension, and %d without", name, with, without)
	case with > without:
		c.slightlySlower++
	case with < without:
		c.quicker++
	}
	return nil
}

func (c *campaign) check(b *batch, s sample, want []string) (selected bool, err error) {
	name := strconv.Itoa(s.seed)
	if err := cmp.Or(b.write(name+".isa", s.description), b.write(name+".ll", b.irOf(s.seed))); err != nil {
		return false, err
	}
	with, err := c.simulate(b, name+".ll", "--ext", b.path(name+".isa"))
	if err != nil {
		return false, err
	}
	for mnemonic := range with.Mnemonics {
		selected = selected || strings.HasPrefix(mnemonic, "random")
	}
	if !slices.Equal(with.checksums, want) {
		return selected, fmt.Errorf("on %s the tests give %s, and with gcc %s", b.march, with.checksums, want)
	}
	if !c.slower {
		return selected, nil
	}
	without, err := c.simulate(b, name+".ll")
	if with.outlined() > without.outlined() { // -Os was asked to spend cycles on that
		return selected, err
	}
	for n := range testsEach {
		if err == nil {
			err = c.compareCycles(fmt.Sprint(b.march, " test", n), with.cycles[n], without.cycles[n])
		}
	}
	return selected, err
}
