// Vectorloops checks Rivet's vector code on random C: loops of mixed types that clang vectorises, and GNU vectors.
// The host's C compiler gives each function's answer, and QEMU runs Rivet's build, spoiling every lane that may be
// spoilt. Functions go a hundred to a file, so that each costs a few hundredths of a second.
//
//	go run ./tools/vectorloops -seeds 1-5000
//	go run ./tools/vectorloops -seeds 4711 -march rv32gcv -keep /tmp/loops
//	go run ./tools/vectorloops -march rv64gcv_zvbb -flags "-O2 --ext examples/permute/xpermute.isa" -simulate
package main

import (
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"rivet/internal/testing/reference"
)

//go:embed prelude.h
var prelude string

const batchSize = 100

// Batches take these in turn. The lengths have no common factor, so all combinations come up.
var (
	machines = []string{"rv64gcv", "rv32gcv", "rv64gcv_zba_zbb_zvl256b", "rv32gc_zve32f_zvl128b", "rv64gc_zve64x"}
	settings = []string{"-O2", "-O3", "-O2 -mllvm -scalable-vectorization=off"}
	vlens    = []int{256, 1024}
)

type campaign struct {
	first, last  int
	march, flags string
	rivet, dir   string
	simulate     bool
}

func main() {
	c := campaign{first: 1, last: batchSize}
	flag.Func("seeds", "a seed, or FIRST-LAST (default 1-100)", func(text string) (err error) {
		first, last, _ := strings.Cut(text, "-")
		if c.first, err = strconv.Atoi(first); err == nil {
			c.last, err = strconv.Atoi(cmp.Or(last, first))
		}
		return err
	})
	flag.StringVar(&c.march, "march", "", "the instruction set (default: several in turn)")
	flag.StringVar(&c.flags, "flags", "", "flags for rivet cc (default: several levels in turn)")
	flag.BoolVar(&c.simulate, "simulate", false, "run on Rivet's simulator, for extensions that QEMU lacks")
	flag.StringVar(&c.rivet, "rivet", "", "the rivet binary (default: build one)")
	flag.StringVar(&c.dir, "keep", "", "a directory in which to keep the last source and program")
	flag.Parse()
	if err := c.run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "vectorloops:", err)
		os.Exit(1)
	}
}

func (c *campaign) run(out io.Writer) (err error) {
	if c.dir == "" {
		if c.dir, err = os.MkdirTemp("", "rivet-vectorloops"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(c.dir) }()
	}
	if err = os.MkdirAll(c.dir, 0o777); err == nil && c.rivet == "" {
		c.rivet, err = reference.BuildRivet(c.dir)
	}
	if err != nil {
		return err
	}
	differ := 0
	for first, last := c.first, 0; first <= c.last; first = last + 1 {
		last = min(first-(first-1)%batchSize+batchSize-1, c.last)
		faults, err := c.check(first, last)
		if err != nil {
			return err
		}
		for _, fault := range faults {
			_, _ = fmt.Fprintln(out, fault)
		}
		differ += len(faults)
	}
	_, _ = fmt.Fprintf(out, "%d agree, %d differ\n", c.last-c.first+1-differ, differ)
	if differ > 0 {
		return errors.New("not every function agrees; -seeds N -keep DIR keeps the files of one")
	}
	return nil
}

// source returns a program that prints a line for each seed.
func source(first, last int) string {
	var functions, calls strings.Builder
	for seed := first; seed <= last; seed++ {
		text, outputs := draw(seed)
		functions.WriteString(text)
		fmt.Fprintf(&calls, "run(%d, kernel%[1]d, element_%s, element_%s);\n", seed, outputs[0].name, outputs[1].name)
	}
	return fmt.Sprintf("%s\n%sint main(void) {\nfill();\n%s}\n", prelude, &functions, &calls)
}

// check returns a line for each seed of one batch that goes wrong.
func (c *campaign) check(first, last int) (faults []string, err error) {
	path, program := filepath.Join(c.dir, "loops.c"), filepath.Join(c.dir, "loops")
	if err := os.WriteFile(path, []byte(source(first, last)), 0o666); err != nil {
		return nil, err
	}
	if err := reference.Run(exec.Command("cc", "-w", "-ffp-contract=off", "-o", program, path, "-lm")); err != nil {
		return nil, err
	}
	want, err := reference.Output(exec.Command(program))
	if err != nil {
		return nil, err
	}

	batch := (first - 1) / batchSize
	march := cmp.Or(c.march, machines[batch%len(machines)])
	flags := append(strings.Fields(cmp.Or(c.flags, settings[batch%len(settings)])), "-march="+march)
	got, err := c.compileAndRun(path, program, flags, march[2:4], vlens[batch%len(vlens)])
	if err != nil && first < last {
		// Halve the batch until the function that fails is alone.
		middle := (first + last) / 2
		low, lowErr := c.check(first, middle)
		high, highErr := c.check(middle+1, last)
		if len(low)+len(high) == 0 {
			low = []string{fmt.Sprintf("seeds %d-%d %v, only together: %v", first, last, flags, err)}
		}
		return append(low, high...), cmp.Or(lowErr, highErr)
	} else if err != nil {
		return []string{fmt.Sprintf("seed %d %v: %v", first, flags, err)}, nil
	}
	for line := range strings.Lines(want) {
		if seed, _, _ := strings.Cut(line, " "); !strings.Contains("\n"+got, "\n"+line) {
			faults = append(faults, fmt.Sprintf("seed %s %v: the checksum is not the host's", seed, flags))
		}
	}
	return faults, nil
}

func (c *campaign) compileAndRun(path, program string, flags []string, xlen string, vlen int) (string, error) {
	args := append([]string{"cc", "-w", "-ffp-contract=off", "-fno-math-errno", "--verify", "-o", program, path, "-lm"}, flags...)
	if err := reference.Run(exec.Command(c.rivet, args...)); err != nil {
		return "", err
	}
	if c.simulate {
		return reference.Output(exec.Command(c.rivet, "run", "--vlen", strconv.Itoa(vlen), program))
	}
	cpu := fmt.Sprintf("rv%s,v=true,vext_spec=v1.0,vlen=%d,rvv_ta_all_1s=true,rvv_ma_all_1s=true", xlen, vlen)
	return reference.Output(exec.Command("qemu-riscv"+xlen, "-cpu", cpu, program))
}
