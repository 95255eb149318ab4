// Package compare builds a program with and without its extensions, runs both on one core, and reports what they saved.
package compare

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/tool/driver"
)

// Options say how the two programs are built and run.
type Options struct {
	Setup
	Baseline string // the -march of the build without extensions; by default the other's, less them
	// Cores are those to compare on. Without any, the job's own is taken.
	Cores []*core.Core
}

// Sources compares the program of a job with the same program built without the job's extensions.
// It is an error if they behave differently.
func Sources(ctx context.Context, job *driver.Job, o Options) (*Report, error) {
	return onEachCore(o.Cores, func(on *core.Core) (*Report, error) {
		// Each core gets builds of its own, since the compiler works for the core's cycles.
		tuned := job.Clone()
		tuned.Core = cmp.Or(on, job.Core)
		job.Messages = io.Discard // one build says it all
		return compareBuilds(ctx, tuned, o)
	})
}

// Program is a linked program.
type Program struct {
	Name  string
	Image []byte
}

// Programs compares two programs that are built already. Without a core, both run on the one that the second records.
func Programs(ctx context.Context, without, with Program, o Options) (*Report, error) {
	return onEachCore(o.Cores, func(on *core.Core) (report *Report, err error) {
		if on == nil {
			if on, err = recordedCore(with); err != nil {
				return nil, err
			}
		}
		before, after, err := runBoth(ctx, without, with, on, o.Setup)
		if err != nil {
			return nil, err
		}
		report = &Report{Sources: []string{without.Name, with.Name}}
		report.noteTargets(before.Program.Set, after.Program.Set, on)
		report.fill(before, after)
		return report, nil
	})
}

func recordedCore(p Program) (*core.Core, error) {
	file, err := obj.Parse(p.Name, p.Image)
	if err != nil {
		return nil, err
	}
	recorded, err := driver.RecordedCore(p.Name, file)
	return cmp.Or(recorded, core.Default()), err
}

// onEachCore returns the report for the first core, with the figures of all of them.
func onEachCore(cores []*core.Core, compare func(*core.Core) (*Report, error)) (first *Report, err error) {
	if len(cores) == 0 {
		cores = []*core.Core{nil}
	}
	for _, on := range cores {
		report, err := compare(on)
		if err != nil {
			return nil, err
		}
		first = cmp.Or(first, report)
		first.Cores = append(first.Cores, OnCore{report.Core, report.Total, report.Instructions})
	}
	return first, nil
}

func runBoth(ctx context.Context, without, with Program, on *core.Core, setup Setup) (before, after *Run, err error) {
	if before, err = Execute(ctx, without.Name, without.Image, on, setup); err != nil {
		return nil, nil, err
	}
	if after, err = Execute(ctx, with.Name, with.Image, on, setup); err != nil {
		return nil, nil, err
	}
	return before, after, SameBehaviour(before, after)
}

func compareBuilds(ctx context.Context, job *driver.Job, o Options) (*Report, error) {
	built := job.Clone()
	with, err := built.Build()
	if err != nil {
		return nil, err
	}
	job.Messages = io.Discard
	target, report := built.Target(), new(Report)
	without, err := buildBaseline(job.Clone(), target, o.Baseline, report)
	if err != nil {
		return nil, err
	}
	before, after, err := runBoth(ctx, Program{"the program without extensions", without}, Program{"the program with extensions", with}, target.Core.Core, o.Setup)
	if err != nil {
		return nil, err
	}
	for _, in := range job.Inputs {
		report.Sources = append(report.Sources, in.Path)
	}
	report.fill(before, after)
	return report, report.leaveEachOut(job, after, func(less *driver.Job) (*Run, error) {
		image, err := less.Build()
		if err != nil {
			return nil, nil // the program cannot do without it, so its saving is unknown
		}
		return Execute(ctx, "the program without "+less.LeaveOut, image, target.Core.Core, o.Setup)
	})
}

// mostLeftOut bounds the further builds and runs of one comparison.
const mostLeftOut = 32

// leaveEachOut finds each instruction's own saving: what a build without it alone loses.
func (r *Report) leaveEachOut(job *driver.Job, with *Run, measure func(*driver.Job) (*Run, error)) error {
	return parallel.Each(len(r.Instructions), func(_, i int) error {
		use := &r.Instructions[i]
		if use.Instructions == 0 {
			use.Saved = new(int64)
		}
		if use.Instructions == 0 || i >= mostLeftOut {
			return nil
		}
		less := job.Clone()
		less.LeaveOut = use.Mnemonic
		run, err := measure(less)
		if run == nil {
			return err
		}
		// Assembly keeps what it names. If that is all its uses, the build says nothing.
		if run.executed(use.Mnemonic) < use.Instructions {
			use.Saved = new(int64(run.cycles) - int64(with.cycles))
		}
		return SameBehaviour(run, with)
	})
}

func (r *Run) executed(mnemonic string) (times uint64) {
	for _, c := range r.Counts {
		if c.Instr.Mnemonic == mnemonic {
			times += c.Times
		}
	}
	return times
}

// baselineArch leaves out the custom and experimental extensions or, if there are none, those that -march names after its letters.
func baselineArch(march string, target *driver.Target, kept []*diag.Source) string {
	isCompared := func(e *isa.Extension) bool { return (e.Custom() || e.Experimental) && !slices.Contains(kept, e.Source) }
	if slices.ContainsFunc(target.Set.Extensions, isCompared) {
		return target.Set.StockArch()
	}
	if letters, _, named := strings.Cut(march, "_"); named {
		return letters
	}
	return ""
}

// ownStandard returns the user's files that stand in for extensions which an arch has anyway, such as a
// copy of Zmmul with other costs. They describe the machine under both builds, not what is being tried on it.
func ownStandard(target *driver.Target, march string) (files []*diag.Source) {
	plain, err := isa.Load(isa.Config{March: march, Lenient: true})
	for _, e := range target.Set.UserExtensions() {
		if err == nil && plain.Has(e.Name) && !plain.Extension(e.Name).Custom() {
			files = append(files, e.Source)
		}
	}
	return files
}

// baselineJob returns the job without its extensions, and notes in the report what they are.
func baselineJob(job *driver.Job, target *driver.Target, march string, report *Report) (*driver.Job, error) {
	plain := job.Clone()
	plain.Exts, plain.Descriptions = nil, ownStandard(target, cmp.Or(march, target.Set.Config().March))
	if plain.March = cmp.Or(march, baselineArch(job.March, target, plain.Descriptions)); plain.March == "" {
		return nil, diag.Usagef("there is nothing to compare: give --ext, name an extension in -march, or give --baseline")
	}
	if job.ABI == "" && strings.HasSuffix(target.ABI, "e") {
		plain.ABI = target.ABI
	}
	stock, err := plain.DefaultTarget()
	if err != nil {
		return nil, err
	}
	report.noteTargets(stock.Set, target.Set, target.Core.Core)
	return plain, nil
}

// buildBaseline builds without the extensions.
func buildBaseline(job *driver.Job, target *driver.Target, march string, report *Report) ([]byte, error) {
	plain, err := baselineJob(job, target, march, report)
	if err != nil {
		return nil, err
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
