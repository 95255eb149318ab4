// Package codegen takes a module from IR to an object file or to assembly text. It holds the order
// of the passes (pipeline.go) and runs them over the functions, on all cores. The passes themselves
// are in the packages below it; all that is particular to RISC-V is in package riscv.
package codegen

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/idiom"
	"rivet/internal/codegen/riscv"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Options say what to compile for, and how.
type Options struct {
	Set *isa.Set
	ABI string // "" for the widest float ABI that Set allows
	// Core is the timing that code is chosen and ordered by; nil is the default core.
	Core *core.Model

	Optimize     bool
	Size         bool // prefer short code to quick code
	Speed        bool // spend more code on speed, as -O3 asks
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
	// Observe, if not nil, sees each function after each pass on typed IR, from several goroutines. It may add to the function.
	Observe func(pass string, f *ir.Func)
	// Prepared, if not nil, is called when only the functions are left to do. They may not keep every core busy.
	Prepared func()
	// StackUsage, if not nil, gets a line for each function in the format of gcc's -fstack-usage.
	StackUsage io.Writer
	// Verify checks the function after each pass, and proves each register allocation.
	Verify bool
	// Skip names optional passes to leave out, so that a test can run one alone.
	Skip []string
	// Dump names the passes, or "all", after which each function is written to DumpTo. Warnings go there too.
	Dump   []string
	DumpTo io.Writer
}

// Compile turns a module into an object file or assembly text.
func Compile(m *ir.Module, o Options) ([]byte, error) {
	if err := o.check(m); err != nil {
		return nil, err
	}
	c := &compilation{options: o, module: m}
	// As a rule all functions have the features of the first, and so share one machine.
	for g := range m.Globals() {
		if isCompiled(g) {
			c.features, _ = riscv.ParseFeatures(g.Features)
			break
		}
	}
	var err error
	if c.machine, err = c.newMachine(o.Set, c.features); err != nil {
		return nil, err
	}
	if o.Prepared != nil {
		o.Prepared()
	}
	anchorVariables(m, &o)
	c.emitter = emit.New(m, emit.Options{
		Set: o.Set, ABI: o.ABI, Assembly: o.Assembly, PIC: o.PIC, RelativeTables: c.machine.target.PCRelative(), NoRelax: o.NoRelax,
		FunctionSections: o.FunctionSections, DataSections: o.DataSections, IncludeDirs: o.IncludeDirs,
	})
	if err := c.compileFunctions(); err != nil {
		return nil, err
	}
	return c.emitter.Finish()
}

func (o *Options) check(m *ir.Module) error {
	for _, name := range o.Dump {
		if name != "all" && position(name) < 0 {
			return diag.Usagef("no pass is named %q; the passes are %s", name, strings.Join(Passes(), ", "))
		}
	}
	for _, name := range o.Skip {
		if n := position(name); n < 0 || pipeline[n].need == required {
			return diag.Usagef("no optional pass is named %q", name)
		}
	}
	if o.Verify {
		if err := checkOrder(pipeline[:], orderRules[:]); err != nil {
			return err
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

// compilation is what the workers of one module share.
type compilation struct {
	options  Options
	module   *ir.Module
	machine  *machine       // for the functions that ask for no other
	features riscv.Features // of that machine
	emitter  *emit.Emitter
}

// job is one function to compile, with what came of it.
type job struct {
	global   *ir.Global
	machine  *machine
	messages strings.Builder // dumps and warnings
	usage    string          // its line for Options.StackUsage
	waiting  *waiting        // if it is yet to be emitted
	err      error
}

// compileFunctions works on all cores. Dumps and errors come in the order of the input all the same.
func (c *compilation) compileFunctions() error {
	jobs, err := c.listJobs()
	if err != nil {
		return err
	}
	batches := c.batchesOf(jobs)
	// Each thread keeps a team for every machine that it has met.
	teams := make([]map[*machine]*team, parallel.Workers(len(batches)))
	for n := range teams {
		teams[n] = map[*machine]*team{}
	}
	err = parallel.Each(len(batches), func(n, i int) error {
		m, mine := batches[i][0].machine, teams[n]
		if mine[m] == nil {
			mine[m] = &team{compilation: c, machine: m}
		}
		mine[m].compile(batches[i])
		return nil
	})
	for _, j := range jobs {
		if err == nil && j.messages.Len() > 0 {
			_, err = io.WriteString(c.options.DumpTo, j.messages.String())
		}
		if err = cmp.Or(err, j.err); err == nil && j.usage != "" {
			_, err = io.WriteString(c.options.StackUsage, j.usage)
		}
	}
	if err != nil {
		return err
	}
	return c.outline(jobs)
}

func isCompiled(g *ir.Global) bool {
	return g.Kind == ir.GlobalFunc && g.Defined && g.Linkage != ir.AvailableExternally
}

func (c *compilation) listJobs() ([]*job, error) {
	var jobs []*job
	machines := c.newMachineCache()
	for g := range c.module.Globals() {
		if !isCompiled(g) {
			continue
		}
		if g.Interrupt != "" {
			g.Align = max(g.Align, riscv.HandlerAlign)
		}
		m, err := machines.of(g)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, &job{global: g, machine: m})
	}
	return jobs, nil
}
