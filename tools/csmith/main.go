// Csmith compares Rivet with stock tools on random C programs. Each is compiled from the same IR by
// llc and by Rivet, and the two builds must print the same checksum.
//
//	go run ./tools/csmith -march rv32imac -seeds 1-2000
//	go run ./tools/csmith -march rv64gc -ext testdata/cases/flags/xflags.isa -seeds 1-500
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"rivet/internal/testing/reference"
)

// Many csmith programs never end, so a reference build that takes longer than this is skipped.
const (
	referenceTimeout = time.Second
	rivetTimeout     = time.Minute
)

type campaign struct {
	march, base string
	ccFlags     []string
	first, last int
	jobs        int
	simulator   string
	rivet       string
	corpus      string
	existing    bool

	tools *reference.Toolchain
	dir   string
}

func main() {
	c := campaign{first: 1, last: 100}
	flag.StringVar(&c.march, "march", "rv64gc", "the instruction set that Rivet compiles for")
	flag.StringVar(&c.base, "base", "", "the instruction set of the IR and of llc's build (default: -march up to its first underscore)")
	flag.Func("ext", "a description to enable (repeatable)", func(path string) error {
		c.ccFlags = append(c.ccFlags, "--ext", path)
		return nil
	})
	flag.Func("flags", "more flags for rivet cc, such as --expand or -O0", func(flags string) error {
		c.ccFlags = append(c.ccFlags, strings.Fields(flags)...)
		return nil
	})
	flag.Func("seeds", "a seed, or FIRST-LAST (default 1-100)", func(text string) (err error) {
		first, last, _ := strings.Cut(text, "-")
		if c.first, err = strconv.Atoi(first); err == nil {
			c.last, err = strconv.Atoi(cmp.Or(last, first))
		}
		return err
	})
	flag.IntVar(&c.jobs, "jobs", runtime.NumCPU(), "programs to work on at once")
	flag.StringVar(&c.simulator, "run", "", "qemu, jit or interp (default: qemu, unless there are extensions)")
	flag.StringVar(&c.rivet, "rivet", "", "the rivet binary (default: build one)")
	flag.StringVar(&c.corpus, "corpus", "", "a directory in which to keep sources, IR and expected output between runs")
	flag.BoolVar(&c.existing, "existing", false, "skip the seeds that the corpus lacks")
	flag.Parse()
	if err := c.run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "csmith:", err)
		os.Exit(1)
	}
}

func (c *campaign) setUp() (err error) {
	standard, _, extended := strings.Cut(c.march, "_")
	if c.base = cmp.Or(c.base, standard); c.simulator == "" && !extended && !strings.Contains(strings.Join(c.ccFlags, " "), "--ext") {
		c.simulator = "qemu"
	}
	c.corpus = cmp.Or(c.corpus, c.dir)
	if c.tools, err = reference.New(c.base, c.dir); err == nil && c.rivet == "" {
		c.rivet, err = reference.BuildRivet(c.dir)
	}
	return cmp.Or(err, os.MkdirAll(filepath.Join(c.corpus, c.base), 0o777))
}

func (c *campaign) run(out io.Writer) (err error) {
	if c.dir, err = os.MkdirTemp("", "rivet-csmith"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(c.dir) }()
	if err := c.setUp(); err != nil {
		return err
	}
	var lock sync.Mutex
	var agreed, differed, skipped int
	var group errgroup.Group
	group.SetLimit(max(c.jobs, 1))
	for seed := c.first; seed <= c.last; seed++ {
		group.Go(func() error {
			want, err := c.reference(seed)
			if err != nil {
				return err
			}
			if want != "" {
				err = c.check(seed, want)
			}
			lock.Lock()
			defer lock.Unlock()
			switch {
			case want == "":
				skipped++
			case err == nil:
				agreed++
			default:
				differed++
				_, _ = fmt.Fprintf(out, "seed %d: %v\n", seed, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "%s: %d agree, %d differ, %d skipped\n", c.march, agreed, differed, skipped)
	if differed > 0 || agreed == 0 {
		return errors.New("not every program agrees; -corpus DIR keeps their files")
	}
	return nil
}

func (c *campaign) file(seed int, extension string) string {
	return filepath.Join(c.corpus, c.base, strconv.Itoa(seed)+extension)
}

// level varies clang's optimisation level, since each gives IR of another shape.
func level(seed int) string {
	switch {
	case seed%4 == 0:
		return "-O0"
	case seed%8 == 1:
		return "-Os"
	}
	return "-O2"
}

// reference makes the seed's IR, and returns what llc's build of it prints, or "" if that does not end.
func (c *campaign) reference(seed int) (string, error) {
	if known, err := os.ReadFile(c.file(seed, ".out")); err == nil || c.existing {
		return string(known), nil
	}
	source, program := filepath.Join(c.corpus, strconv.Itoa(seed)+".c"), filepath.Join(c.dir, "stock"+strconv.Itoa(seed))
	generate := exec.Command("csmith", "--seed", strconv.Itoa(seed), "--max-funcs", "4", "--max-block-depth", "4", "--max-array-dim", "2")
	// It writes platform.info, and fails if it finds one that another has only begun.
	generate.Dir = filepath.Join(c.dir, "csmith"+strconv.Itoa(seed))
	if err := os.MkdirAll(generate.Dir, 0o777); err != nil {
		return "", err
	}
	text, err := reference.Output(generate)
	for _, step := range []func() error{
		func() error { return os.WriteFile(source, []byte(text), 0o666) },
		func() error { return c.tools.IR(c.file(seed, ".ll"), source, level(seed), "-I/usr/include/csmith") },
		func() error { return reference.Run(c.tools.LLC(program+".o", c.file(seed, ".ll"), "-O0")) },
		func() error { return c.tools.Link(program, program+".o") },
	} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), referenceTimeout)
	defer cancel()
	want, err := reference.Output(c.tools.QEMU(ctx, program))
	if err != nil {
		want = ""
	}
	return want, errors.Join(os.WriteFile(c.file(seed, ".out"), []byte(want), 0o666), os.Remove(program), os.Remove(program+".o"))
}

func (c *campaign) check(seed int, want string) error {
	ctx, cancel := context.WithTimeout(context.Background(), rivetTimeout)
	defer cancel()
	program := filepath.Join(c.dir, "rivet"+strconv.Itoa(seed))
	args := append([]string{"cc", level(seed), "--verify", "-march=" + c.march, "-o", program, c.file(seed, ".ll")}, c.ccFlags...)
	if err := reference.Run(exec.CommandContext(ctx, c.rivet, args...)); err != nil {
		return err
	}
	run := exec.CommandContext(ctx, c.rivet, "run", program)
	if c.simulator == "qemu" {
		run = c.tools.QEMU(ctx, program)
	} else if c.simulator != "" {
		run = exec.CommandContext(ctx, c.rivet, "run", "--engine="+c.simulator, program)
	}
	got, err := reference.Output(run)
	if err == nil && got != want {
		err = fmt.Errorf("printed %q, but llc's build printed %q", got, want)
	}
	return errors.Join(err, os.Remove(program))
}
