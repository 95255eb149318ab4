// Package suggest finds the instructions that are worth adding to a core for some programs, and writes
// their description. Its code knows no instruction but the hint with which it counts blocks.
//
//   - profile.go runs each program, and graph.go and choices.go turn its hot blocks into graphs of operations with costs.
//   - cuts.go and lanes.go find the sites where one instruction could replace several, and shape.go says
//     which sites are alike. idle.go and modes.go let one shape serve the sites of others. proposals.go decides
//     what is an immediate, and counts spellings together. ready.go adds a hardware loop and soft float.
//   - choose.go picks proposals by estimates. price.go gives their cycles and gates. existing.go finds
//     those that an extension has already, and borrow.go takes a vendor's as it is.
//   - measure.go builds and runs the programs with a choice, and corrects the estimates. improve.go then goes on by runs
//     alone, which merit.go judges. Only what was measured goes into the report.
//   - description.go, behaviour.go and encoding.go write the file.
package suggest

import (
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/bundled"
	"rivet/internal/isa/core"
	"rivet/internal/tool/compare"
	"rivet/internal/tool/driver"
	"rivet/internal/tool/export/rtl"
)

// The number of instructions that is suggested unless another is asked for, and its limit.
const (
	DefaultCount = 8
	MaxCount     = 64
)

// Options say what to look for.
type Options struct {
	compare.Setup
	Count int // of instructions, at most
	Gates int // of all together, at most
	// Path is where the description will be saved, which gives the extension its name.
	Path string
	// Curve asks for the speed-up of each number of instructions, which takes a run for each.
	Curve bool
	// Progress, if not nil, is told what the search is doing.
	Progress func(text string)
}

// program is one of those that the instructions must serve.
type program struct {
	name     string
	job      *driver.Job
	baseline *compare.Run
	own      map[string]bool    // the functions that are compiled here
	routines map[string]routine // the functions of libraries, by name
}

// search is the state of one Run.
type search struct {
	Options
	ctx       context.Context
	programs  []*program
	extension string
	empty     *diag.Source // the extension without instructions

	set           *isa.Set // the target, without the extension
	core          *core.Model
	costs         *costs.Model
	xlen          int
	reads, writes int     // the most registers of a proposal
	hidden        uint64  // the bits of an instruction that the core's interface does not pass on
	immediateBits int     // the most of a proposal
	leastCycles   float64 // of any proposal
	library       func() map[outline][]*isa.Instr
	readyMade     func() []*readyMade
	loans         map[*isa.Instr]*loan

	nodeCount int32
	stamp     int
	scratch   []*node
	groups    map[string]*group
	proposals []*proposal
	sizes     map[string]int // in gates, by the proposals' prices
	trials    map[trial]bool
	measured  map[string]*measurement
}

// Run searches the programs of a job: one, or one for each source that defines main.
func Run(ctx context.Context, job *driver.Job, o Options) (*Report, error) {
	s := &search{Options: o, ctx: ctx, extension: extensionName(o.Path), sizes: map[string]int{}, trials: map[trial]bool{}}
	if err := s.prepare(job); err != nil {
		return nil, err
	}
	var err error
	if s.proposals, err = s.survey(nil); err != nil {
		return nil, err
	}
	estimated, err := s.refine()
	if err != nil {
		return nil, err
	}
	best, err := s.improve(estimated)
	if err != nil {
		return nil, err
	}
	return s.report(best)
}

func (s *search) progress(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

// prepare finds the target and the programs, and runs each as it is.
func (s *search) prepare(job *driver.Job) error {
	if job.Opt == "0" || job.Expand {
		return diag.Usagef("with -O0 or --expand the compiler would use no suggested instruction")
	}
	if len(job.Inputs) == 0 {
		return diag.Usagef("name the sources of a program")
	}
	target, err := targetOf(job)
	if err != nil {
		return err
	}
	s.set, s.core, s.xlen = target.Set, target.Core, target.Set.XLEN
	if s.set.Has(s.extension) || bundled.Has(s.extension) {
		return diag.Usagef("an extension is named %s already; give the output another name", s.extension)
	}
	s.fitCore()
	s.library, s.readyMade, s.loans = sync.OnceValue(s.catalogue), sync.OnceValue(s.allReadyMade), map[*isa.Instr]*loan{}
	// Even the plain builds have the extension, so that clang sees the same macros and its work is done once.
	if s.empty, err = s.describe(nil, "", nil); err != nil {
		return err
	}
	if err := s.findPrograms(job); err != nil {
		return err
	}
	none := &measurement{speedUp: 1}
	for _, p := range s.programs {
		s.progress("running %s", p.name)
		if p.baseline, err = s.run(p.jobWith(s.empty), p.name); err != nil {
			return err
		}
		p.job.Messages = io.Discard // the first build has said it all
		none.cycles = append(none.cycles, p.baseline.Cycles())
	}
	s.measured = map[string]*measurement{"": none}
	return nil
}

// targetOf returns the target of a job. IR may name its own, and is read to find out.
func targetOf(job *driver.Job) (*driver.Target, error) {
	job = job.Clone()
	job.Messages = io.Discard
	if job.Inputs = slices.DeleteFunc(job.Inputs, func(in driver.Input) bool { return in.Language != driver.IR }); len(job.Inputs) == 0 {
		return job.DefaultTarget()
	}
	_, err := job.Load()
	return job.Target(), err
}

// fitCore notes what the core allows a proposal, and what instructions cost there.
func (s *search) fitCore() {
	const mostResults = 2
	s.reads, s.writes = maxRegisters, mostResults
	ports := s.core.Attachment
	if ports.Reads > 0 {
		s.reads = min(s.reads, ports.Reads)
	}
	if ports.Writes > 0 {
		s.writes = min(s.writes, ports.Writes)
	}
	s.hidden = rtl.HiddenBits(ports.Interface)
	s.immediateBits = bits.OnesCount32(^uint32(s.hidden | fixedMask))
	s.costs = costs.New(s.core)
	s.leastCycles = float64(s.core.Estimate(isa.ALUClass, 1, 0, 1, 1).Usual)
}

// findPrograms makes a program of each source that defines main, with all the inputs that do not.
func (s *search) findPrograms(job *driver.Job) error {
	var mains []string
	if len(job.Inputs) > 1 {
		whole := (&program{job: job}).jobWith(s.empty)
		whole.Messages, whole.Together, whole.LTO = io.Discard, false, false
		units, err := whole.Load()
		if err != nil {
			return err
		}
		for _, u := range units {
			if u.Module != nil && definesMain(u.Module) && !slices.Contains(mains, u.Path) {
				mains = append(mains, u.Path)
			}
		}
	}
	if len(mains) == 0 {
		mains = []string{job.Inputs[0].Path}
	}
	for _, path := range mains {
		own := job.Clone()
		for _, other := range mains {
			if other != path {
				own.DropInput(other)
			}
		}
		s.programs = append(s.programs, &program{name: path, job: own, own: map[string]bool{}})
	}
	return nil
}

func definesMain(m *ir.Module) bool {
	g := m.Lookup("main")
	return g != nil && g.Defined
}
