// Package riscv is the compiler's back end. It holds what no description says: the ABI, frames,
// calls, constants, the addresses of symbols and inline assembly. Everything else it gets from
// packages isel and idiom, which read the descriptions.
//
// The way of a function through the compiler is the table of passes below.
package riscv

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/idiom"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/legal"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/regalloc"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// Options say what to compile for, and how.
type Options struct {
	Set *isa.Set
	ABI string // "" for the widest float ABI that Set allows

	Optimize     bool
	Size         bool // prefer short code to quick code
	Assembly     bool // write text rather than an object
	PIC          bool
	CodeModel    string // "medlow" (the default) or "medany"
	FramePointer bool
	NoRelax      bool
	Expand       bool // inline the behaviours of custom instructions, for stock hardware

	FunctionSections, DataSections bool
	IncludeDirs                    []string // for inline assembly

	// Report, if not nil, is told where its instruction is used and where it nearly was.
	Report *idiom.Report
	// Verify checks the IR after each pass, and proves each register allocation.
	Verify bool
	// Dump names the passes, or "all", after which each function is written to DumpTo. Warnings go there too.
	Dump   []string
	DumpTo io.Writer
}

// form is what a function is held as between two passes.
type form uint8

const (
	typedIR form = iota
	registerForm
	machineIR
)

type pass struct {
	name     string
	optional bool // left out at -O0
	result   form
	run      func(*worker) error
}

func infallible(run func(*worker)) func(*worker) error {
	return func(w *worker) error { run(w); return nil }
}

func passes() []pass {
	return []pass{
		{"parse", false, typedIR, (*worker).load},
		{"intrinsics", false, typedIR, func(w *worker) error { return w.matcher.Intrinsics(&w.f) }},
		{"simplify", true, typedIR, infallible(func(w *worker) { w.simplifier.Run(&w.f) })},
		{"match", true, typedIR, infallible(func(w *worker) { w.matcher.Select(&w.f, idiom.Early) })},
		{"roots", true, typedIR, infallible((*worker).inlineRoots)},
		{"protect", false, typedIR, infallible((*worker).protectStack)},
		{"vectors", false, typedIR, (*worker).lowerVectors},
		{"legalise", false, typedIR, func(w *worker) error { return w.legaliser.Run(&w.f) }},
		{"strength", true, typedIR, infallible(func(w *worker) { w.strength.Run(&w.f, w.xlen, w.forSize()) })},
		{"rematch", true, typedIR, infallible(func(w *worker) { w.matcher.Select(&w.f, idiom.Late) })},
		{"tailcalls", true, typedIR, infallible(func(w *worker) { opt.ExposeTailCalls(&w.f) })},
		{"overlay", true, typedIR, infallible(func(w *worker) { w.overlay.Run(&w.f) })},
		{"select", false, registerForm, (*worker).selectInstructions},
		{"generate", false, machineIR, (*worker).generate},
		{"allocate", false, machineIR, (*worker).allocate},
		{"frame", false, machineIR, (*worker).buildFrame},
		{"diamonds", true, machineIR, infallible((*worker).flattenDiamonds)},
		{"compares", true, machineIR, infallible((*worker).dropRepeatedCompares)},
		{"layout", false, machineIR, infallible((*worker).layOut)},
	}
}

// Passes returns the names that Options.Dump takes.
func Passes() []string {
	var names []string
	for _, p := range passes() {
		if p.result == registerForm {
			names = append(names, isel.Stages()...)
		}
		names = append(names, p.name)
	}
	return names
}

// Compile turns a module into an object file or assembly text.
func Compile(m *ir.Module, o Options) ([]byte, error) {
	if err := o.check(m); err != nil {
		return nil, err
	}
	t, err := newTarget(o)
	if err != nil {
		return nil, err
	}
	c := &compilation{target: t, module: m, passes: passes()}
	c.matches = idiom.NewTable(o.Set, idiom.Options{Legal: t.isLegal, Expand: o.Expand, Report: o.Report})
	c.emitter = emit.New(m, emit.Options{
		Set: o.Set, ABI: o.ABI, Assembly: o.Assembly, PIC: o.PIC, RelativeTables: t.pcRelative(), NoRelax: o.NoRelax,
		FunctionSections: o.FunctionSections, DataSections: o.DataSections, IncludeDirs: o.IncludeDirs,
	})
	if err := c.compileFunctions(); err != nil {
		return nil, err
	}
	return c.emitter.Finish()
}

func (o *Options) check(m *ir.Module) error {
	for _, name := range o.Dump {
		if name != "all" && !slices.Contains(Passes(), name) {
			return diag.Usagef("no pass is named %q; the passes are %s", name, strings.Join(Passes(), ", "))
		}
	}
	at := diag.Pos{}
	if m.Source != nil {
		at.File = m.Source.Name
	}
	if m.Layout.PointerBits != o.Set.XLEN {
		return diag.Errorf(at, "the IR has pointers of %d bits, and cannot be compiled for RV%d", m.Layout.PointerBits, o.Set.XLEN)
	}
	if !slices.Contains([]string{"", "medlow", "medany"}, o.CodeModel) {
		return diag.Errorf(at, "the code model %s is not supported; medlow and medany are", o.CodeModel)
	}
	return nil
}

func (t *target) pcRelative() bool { return t.options.PIC || t.options.CodeModel == "medany" }

// compilation is what the workers of one module share.
type compilation struct {
	*target
	module  *ir.Module
	matches *idiom.Table
	emitter *emit.Emitter
	passes  []pass
}

// compileFunctions starts with the largest, so that no core is left with one at the end. Dumps
// and errors come in the order of the input all the same.
func (c *compilation) compileFunctions() error {
	type job struct {
		global *ir.Global
		dump   strings.Builder
		err    error
	}
	var jobs []*job
	for g := range c.module.Globals() {
		if g.Kind == ir.GlobalFunc && g.Defined && g.Linkage != ir.AvailableExternally {
			jobs = append(jobs, &job{global: g})
		}
	}
	queue := slices.Clone(jobs)
	slices.SortStableFunc(queue, func(a, b *job) int { return cmp.Compare(b.global.BodySize, a.global.BodySize) })
	workers := make([]*worker, parallel.Workers(len(queue)))
	err := parallel.Each(len(queue), func(n, i int) error {
		if workers[n] == nil {
			workers[n] = c.newWorker()
		}
		j := queue[i]
		if j.err = workers[n].compile(j.global, &j.dump); j.err != nil {
			workers[n] = nil
		}
		return nil
	})
	for _, j := range jobs {
		if err == nil && j.dump.Len() > 0 {
			_, err = io.WriteString(c.options.DumpTo, j.dump.String())
		}
		err = cmp.Or(err, j.err)
	}
	return err
}

// worker compiles one function after another, reusing its memory.
type worker struct {
	*compilation
	global   *ir.Global
	optimize bool
	dump     *strings.Builder

	f     ir.Func
	code  mir.Func
	frame frame

	verifier   ir.Verifier
	simplifier opt.Simplifier
	matcher    *idiom.Matcher
	legaliser  *legal.Legalizer
	strength   opt.Strength
	overlay    opt.Overlay
	selector   *isel.Selector
	generator  generator
	allocator  regalloc.Allocator
	framer     framer
	arranger   arranger
	output     *emit.Worker
	vectorWorker
}

func (c *compilation) newWorker() *worker {
	w := &worker{
		compilation: c, matcher: c.matches.NewMatcher(), legaliser: legal.New(&c.legal),
		selector: c.table.NewSelector(), output: c.emitter.NewWorker(),
	}
	w.generator.worker, w.framer.worker, w.arranger.worker = w, w, w
	w.allocator.Verify = c.options.Verify
	return w
}

func (w *worker) compile(g *ir.Global, dump *strings.Builder) error {
	w.global, w.dump = g, dump
	w.optimize = w.options.Optimize && g.Attrs&ir.FuncOptNone == 0
	w.frame.wantsScratch = false
	for _, p := range w.passes {
		if p.optional && !w.optimize {
			continue
		}
		if err := p.run(w); err != nil {
			return err
		}
		if err := w.inspect(p.name, p.result); err != nil {
			return err
		}
	}
	if err := w.fillInAssembly(); err != nil {
		return err
	}
	if err := w.refuseAvoided(); err != nil {
		return err
	}
	w.reportUses()
	return w.output.Function(&w.f, &w.code, emit.Frame{Scratch: w.frame.scratch})
}

// refuseAvoided fails if the ABI's own sequences took a scalar instruction that a description avoids.
func (w *worker) refuseAvoided() error {
	if !slices.ContainsFunc(w.set.Extensions, func(e *isa.Extension) bool { return len(e.Avoids) > 0 }) {
		return nil
	}
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			if in := w.instr(w.code.Insts[i].Op); in != nil && !w.table.Offers(in) && !in.Ext.Custom() && !in.IsVector() {
				return w.f.Errorf(ir.None, "the code needs %s, which a description avoids", in.Mnemonic)
			}
		}
	}
	return nil
}

func (w *worker) reportUses() {
	if w.options.Report == nil {
		return
	}
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			if in := w.instr(w.code.Insts[i].Op); in != nil {
				w.options.Report.Use(&w.f, in, int32(w.code.Insts[i].Line))
			}
		}
	}
}

// inspect dumps and verifies the function after a pass, as the options ask.
func (w *worker) inspect(name string, result form) error {
	if slices.Contains(w.options.Dump, name) || slices.Contains(w.options.Dump, "all") {
		var listing fmt.Stringer = &w.f
		if result == machineIR {
			listing = &w.code
		}
		fmt.Fprintf(w.dump, "; after %s\n%s\n", name, listing)
	}
	if !w.options.Verify || result == machineIR {
		return nil
	}
	check := w.verifier.Check
	if result == registerForm {
		check = isel.Verify
	}
	if err := check(&w.f); err != nil {
		return fmt.Errorf("%w\n  found after the pass %s", err, name)
	}
	return nil
}

// maxLoopDepth is there because each level keeps values alive through all the deeper ones.
const maxLoopDepth = 1024

func (w *worker) load() error {
	if err := w.module.Load(w.global, &w.f); err != nil || len(w.f.Blocks) <= maxLoopDepth {
		return err
	}
	cfg, loops := &w.selector.CFG, &w.selector.Loops
	cfg.Compute(&w.f)
	loops.Compute(&w.f, cfg)
	for _, loop := range loops.All {
		if loop.Depth > maxLoopDepth {
			return w.f.Errorf(w.f.Blocks[loop.Header].First, "loops are nested more than %d deep", maxLoopDepth)
		}
	}
	return nil
}

func (w *worker) forSize() bool {
	return w.options.Size || w.global.Attrs&(ir.FuncOptSize|ir.FuncMinSize) != 0
}

func (w *worker) inlineRoots() {
	if !w.forSize() && w.global.Attrs&ir.FuncNoBuiltins == 0 {
		opt.InlineRoots(&w.f, func(t ir.Type) bool {
			return w.hasRegisters(t) && w.isLegal(legal.Operation{Op: ir.OpFSqrt, Type: t})
		})
	}
}

func (w *worker) protectStack() {
	if w.global.Attrs&ir.FuncStackProtect != 0 {
		opt.ProtectStack(&w.f)
	}
}

func (w *worker) selectInstructions() error {
	options := isel.Options{
		Optimize: w.optimize, Size: w.forSize(),
		NoJumpTables: w.global.Attrs&ir.FuncNoJumpTables != 0, RelativeTables: w.pcRelative(),
	}
	if w.options.Verify || len(w.options.Dump) > 0 {
		options.After = func(stage string) error { return w.inspect(stage, registerForm) }
	}
	return w.selector.Run(&w.f, options)
}

// allocate assigns registers. If spills make the frame so large that reaching it takes a scratch
// register, and none was set aside, it does so again with one.
func (w *worker) allocate() error {
	for {
		if err := w.vectorsBeforeAllocation(); err != nil {
			return err
		}
		if err := w.allocator.Run(&w.code); err != nil {
			return w.f.Errorf(ir.None, "%v", err)
		}
		if w.frame.wantsScratch || !w.outgrowsOffsets() {
			return nil
		}
		w.frame.wantsScratch = true
		if err := w.generate(); err != nil {
			return err
		}
	}
}
