// Package compare builds a program with and without its extensions, runs both, and reports what they saved.
package compare

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/sim/linux"
	"rivet/internal/sim/sandbox"
	"rivet/internal/tool/driver"
)

// Options say how the two programs are built and run.
type Options struct {
	Baseline string // the -march of the build without extensions; by default the other's, less them
	Args     []string
	Stdin    []byte
	Machine  sim.Options
}

// maxOutput is how much of a program's output is kept for comparison.
const maxOutput = 256 << 20

// run is one of the two programs, and what it did.
type run struct {
	program        *sim.Program
	counts         []sim.Count
	stdout, stderr capture
	status         int
}

type capture struct {
	bytes.Buffer
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	if c.overflowed = c.overflowed || c.Len()+len(data) > maxOutput; c.overflowed {
		return 0, io.ErrShortWrite
	}
	return c.Buffer.Write(data)
}

// Run compares the program of a job with the same program built without the job's extensions. It is an error if they behave differently.
func Run(ctx context.Context, job *driver.Job, o Options) (*Report, error) {
	plain := *job
	with, err := job.Build()
	if err != nil {
		return nil, err
	}
	report := &Report{Version: ReportVersion, Arch: job.Target().Set.Arch()}
	without, err := buildBaseline(&plain, job.Target(), o.Baseline, report)
	if err != nil {
		return nil, err
	}
	before, err := execute(ctx, "the program without extensions", without, o)
	if err != nil {
		return nil, err
	}
	after, err := execute(ctx, "the program with extensions", with, o)
	if err != nil {
		return nil, err
	}
	if err := sameBehaviour(before, after); err != nil {
		return nil, err
	}
	for _, in := range job.Inputs {
		report.Sources = append(report.Sources, in.Path)
	}
	report.fill(before, after)
	return report, nil
}

// baselineArch leaves out the custom and experimental extensions or, if there are none, those that -march names after its letters.
func baselineArch(march string, target *driver.Target) string {
	if target.Extended() {
		return target.Set.StockArch()
	}
	if letters, _, named := strings.Cut(march, "_"); named {
		return letters
	}
	return ""
}

// buildBaseline builds without the extensions, and notes in the report what they are.
func buildBaseline(job *driver.Job, target *driver.Target, march string, report *Report) ([]byte, error) {
	if march = cmp.Or(march, baselineArch(job.March, target)); march == "" {
		return nil, diag.Usagef("there is nothing to compare: give --ext, name an extension in -march, or give --baseline")
	}
	job.Messages = io.Discard // the other build has said it all
	plain := *job
	plain.March, plain.Exts = march, nil
	if job.ABI == "" && strings.HasSuffix(target.ABI, "e") {
		plain.ABI = target.ABI
	}
	stock, err := plain.DefaultTarget()
	if err != nil {
		return nil, err
	}
	report.BaselineArch, report.Extensions = stock.Set.Arch(), []Extension{}
	for _, e := range target.Set.Extensions {
		if e.User || !stock.Set.Has(e.Name) {
			report.Extensions, report.compared = append(report.Extensions, Extension{e.Name, e.Title}), append(report.compared, e.Name)
		}
	}
	program, err := plain.Build()
	if err == nil {
		return program, nil
	}
	// The source may name the instructions, which then have to be replaced by their behaviour.
	job.Expand, job.KeepAssembly, report.Expanded = true, true, true
	if program, err = job.Build(); err != nil {
		return nil, errors.Join(diag.Errorf(diag.Pos{}, "the program cannot be built without its extensions, even with --expand"), err)
	}
	return program, nil
}

func execute(ctx context.Context, name string, image []byte, o Options) (r *run, err error) {
	r = &run{}
	if r.program, err = sim.Load(name, image, isa.Config{}); err != nil {
		return nil, err
	}
	o.Machine.Counting = true
	m, err := sim.New(r.program, o.Machine)
	if err != nil {
		return nil, err
	}
	defer func() { _ = m.Close() }()
	outcome := linux.Run(ctx, m, sandbox.Config{Args: append([]string{"program"}, o.Args...), Dirs: []string{"."},
		Stdin: bytes.NewReader(o.Stdin), Stdout: &r.stdout, Stderr: &r.stderr})
	exit, exited := outcome.(sim.Exit)
	if r.stdout.overflowed || r.stderr.overflowed {
		return nil, fmt.Errorf("%s prints more than the limit of %d MiB", name, maxOutput>>20)
	}
	if !exited {
		return nil, outcome
	}
	r.status, r.counts = int(exit), m.Counts()
	return r, nil
}

func sameBehaviour(without, with *run) error {
	for _, stream := range [...]struct{ name, without, with string }{
		{"outputs", without.stdout.String(), with.stdout.String()},
		{"outputs to standard error", without.stderr.String(), with.stderr.String()},
	} {
		if stream.without == stream.with {
			continue
		}
		a, b, line := strings.SplitAfter(stream.without, "\n"), strings.SplitAfter(stream.with, "\n"), 0
		for a[line] == b[line] { // only the last line lacks a newline, so they differ before either ends
			line++
		}
		return diag.Errorf(diag.Pos{}, "the %s differ at line %d", stream.name, line+1).
			Notef("without the extensions: %.200q", a[line]).Notef("with the extensions:    %.200q", b[line])
	}
	if without.status != with.status {
		return diag.Errorf(diag.Pos{}, "the exit statuses differ: %d without the extensions, and %d with them", without.status, with.status)
	}
	return nil
}
