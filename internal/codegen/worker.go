package codegen

import (
	"errors"
	"slices"
	"sync"

	"rivet/internal/codegen/control"
	"rivet/internal/codegen/debuginfo"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/idiom"
	"rivet/internal/codegen/intfloat"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/ownfiles"
	"rivet/internal/codegen/regalloc"
	"rivet/internal/codegen/regform"
	"rivet/internal/codegen/riscv"
	"rivet/internal/codegen/validate"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/ir/opt"
)

// worker holds a function on its way through the passes, for one machine. It keeps its memory for the next function.
type worker struct {
	*compilation
	*tools
	target *riscv.Target

	job      *job
	global   *ir.Global
	optimize bool
	forSize  bool
	f        ir.Func
	code     mir.Func

	// These keep something of the function from one pass to another.
	validator validate.Validator
	ownFiles  *ownfiles.Worker
	loops     loopPasses
	form      *regform.Form
	control   *control.Lowerer
	selector  *isel.Selector
	backend   *riscv.Backend
	tracker   *debuginfo.Tracker
}

// tools holds the memory of the passes that keep nothing of a function, so the workers of a team can share it.
type tools struct {
	verifier     ir.Verifier
	intrinsics   *intrinsics.Lowerer
	simplifier   opt.Simplifier
	matcher      *idiom.Matcher
	intFloats    *intfloat.Table
	legaliser    *legal.Legalizer
	strength     opt.Strength
	overlay      opt.Overlay
	unspeculator opt.Unspeculator
	allocator    regalloc.Allocator
	output       *emit.Worker
}

func (c *compilation) newTools(m *machine) *tools {
	t := &tools{
		intrinsics: m.names.NewLowerer(), matcher: m.matches.NewMatcher(), intFloats: m.intFloats, legaliser: legal.New(m.target.Legal()),
		output: c.emitter.For(m.target.Patterns().Set).NewWorker(),
	}
	t.legaliser.FarAtomics = sync.OnceValue(m.target.FindFarAtomics)
	return t
}

func (c *compilation) newWorker(m *machine, shared *tools) *worker {
	w := &worker{compilation: c, tools: shared, target: m.target, selector: m.target.Patterns().NewSelector(), ownFiles: m.ownFiles.NewWorker()}
	w.f.RememberCFG()
	w.form, w.control = w.selector.Form, control.New(w.selector)
	w.loops.loopMeans = m.loops
	w.backend = m.target.NewBackend(c.module, &w.f, w.selector, &w.code, &shared.allocator)
	return w
}

func (w *worker) compileAlone(j *job) error {
	w.begin(j)
	return w.finish(w.runPasses(pipeline[:]))
}

// begin takes on a job, which is then to go through the pipeline.
func (w *worker) begin(j *job) {
	g := j.global
	w.job, w.global = j, g
	w.optimize = w.options.Optimize && g.Attrs&ir.FuncOptNone == 0
	w.forSize = w.options.Size || g.Attrs&(ir.FuncOptSize|ir.FuncMinSize) != 0
	w.loops.forget()
	w.backend.Begin(g, w.optimize, w.forSize, &j.messages)
}

// finish follows the pipeline, which may have stopped at an error. It repeats what has to be, and delivers the function.
func (w *worker) finish(err error) error {
	if err = w.regenerateIfAsked(err); err == nil && w.hasFailedLoops() {
		w.job.messages.Reset()
		w.backend.Begin(w.global, w.optimize, w.forSize, &w.job.messages)
		err = w.regenerateIfAsked(w.runPasses(pipeline[:]))
	}
	if err != nil {
		return err
	}
	if err := w.backend.RefuseAvoided(); err != nil {
		return err
	}
	w.reportUses()
	if w.options.StackUsage != nil {
		w.job.usage = w.backend.StackUsage()
	}
	return w.deliver()
}

func (w *worker) regenerateIfAsked(err error) error {
	if errors.Is(err, riscv.ErrRegenerate) {
		return w.runPasses(pipeline[position("generate"):])
	}
	return err
}

func (w *worker) runPasses(passes []pass) error {
	for n := range passes {
		if err := w.runPass(&passes[n]); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) runPass(p *pass) error {
	if p.need == optional && !w.optimize {
		return nil
	}
	if !slices.Contains(w.options.Skip, p.name) {
		if err := p.run(w); err != nil {
			return err
		}
	}
	if p.result == registerForm || p.result == covered {
		w.f.Settle()
	}
	w.followVariables(p)
	if err := w.inspect(p); err != nil {
		return err
	}
	return w.compareMeaning(p)
}

func (w *worker) reportUses() {
	if w.options.Report == nil {
		return
	}
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			if in := w.target.Instr(w.code.Insts[i].Op); in != nil {
				w.options.Report.Use(&w.f, in, int32(w.code.Insts[i].Line))
			}
		}
	}
}

// maxLoopDepth is there because each level keeps values alive through all the deeper ones.
const maxLoopDepth = 1024

func (w *worker) load() error {
	if err := w.module.Load(w.global, &w.f); err != nil || len(w.f.Blocks) <= maxLoopDepth {
		return err
	}
	cfg, loops := &w.form.CFG, &w.form.Loops
	cfg.Compute(&w.f)
	loops.Compute(&w.f, cfg)
	for _, loop := range loops.All {
		if loop.Depth > maxLoopDepth {
			return w.f.Errorf(w.f.Blocks[loop.Header].First, "loops are nested more than %d deep", maxLoopDepth)
		}
	}
	return nil
}

func (w *worker) markObjects() {
	if !w.forSize { // only the scheduler asks
		opt.MarkObjects(&w.f)
	}
}

func (w *worker) inlineRoots() {
	if w.forSize || w.global.Attrs&ir.FuncNoBuiltins != 0 {
		return
	}
	machine := w.target.Legal()
	opt.InlineRoots(&w.f, func(t ir.Type) bool {
		return machine.HasRegisters(t) && machine.Legal(legal.Operation{Op: ir.OpFSqrt, Type: t}) || w.intFloats.Has(ir.OpFSqrt, t)
	})
}

func (w *worker) unspeculate() {
	if !w.forSize {
		w.unspeculator.Run(&w.f, w.loopMachine())
	}
}

func (w *worker) protectStack() {
	if w.global.Attrs&ir.FuncStackProtect != 0 {
		opt.ProtectStack(&w.f)
	}
}

func (w *worker) formOptions() regform.Options {
	return regform.Options{
		Optimize: w.optimize, Size: w.forSize,
		NoJumpTables: w.global.Attrs&ir.FuncNoJumpTables != 0, RelativeTables: w.target.PCRelative(),
	}
}
