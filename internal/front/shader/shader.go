// Package shader turns a shader into a module that the back end can compile.
//
// Package spirv gives a function that runs one invocation. This package optimises it, wraps it in the function
// that C calls, which runs a quad or a workgroup and interleaves its invocations where they must meet
// (schedule.go) or runs them in the lanes of vectors (lanes.go), and later lowers its texture samples to an instruction or to software (sampling.go).
package shader

import (
	"debug/dwarf"
	_ "embed"
	"path/filepath"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/front/spirv"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// Header is the text of <rivet_shader.h>, which tells C how to call a shader.
//
//go:embed rivet_shader.h
var Header string

// Options say how to read and compile a shader.
type Options struct {
	Set               *isa.Set
	Defines, Includes []string          // for GLSL and HLSL: NAME or NAME=VALUE, and directories
	Entry             string            // the function of an HLSL source to start from; "" is main
	Constants         map[string]string // specialisation constants, by name or constant_id
	BaseLevel         bool              // see spirv.Options
	Debug             bool              // keep the lines of the source
	Scalar            bool              // run invocations one after another, even with a vector unit
	CheckBounds       bool              // see spirv.Options
	Unoptimised       bool              // leave to the caller whatever need not be optimised in order to be scheduled
}

// Load reads a shader and compiles all its entry points. In scalar code samples are still calls; see LowerSampling.
func Load(path string, o Options) (*ir.Module, error) {
	source, err := Read(path, o)
	if err != nil {
		return nil, err
	}
	c := newCompiler(source, o)
	for _, e := range source.EntryPoints {
		if err := c.defineForC(e); err != nil {
			return nil, err
		}
	}
	return c.m, c.finish()
}

// A Kernel is one entry point, compiled for a caller that has many invocations to run.
type Kernel struct {
	Module *ir.Module
	// Symbol is a function of resources, invocations and their count, or of resources and a workgroup.
	Symbol string
	Batch  int // the most vertices or fragments for one call
	Checks int // how many accesses Options.CheckBounds has guarded
}

// CompileKernel compiles an entry point.
func CompileKernel(source *spirv.Module, e *spirv.EntryPoint, o Options) (Kernel, error) {
	c := newCompiler(source, o)
	k, err := c.defineFastest(e)
	if err != nil {
		return k, err
	}
	c.m.Lookup(k.Symbol).Linkage = ir.External
	return k, c.finish()
}

// Symbol returns the name by which C calls an entry point: swirl_frag_main for main in swirl.frag.spv.
func Symbol(m *spirv.Module, e *spirv.EntryPoint) string {
	stem := filepath.Base(m.File)
	for _, extension := range [...]string{".spv", ".glsl", ".hlsl"} {
		stem = strings.TrimSuffix(stem, extension)
	}
	name := stem + "_" + e.Name
	for _, other := range m.EntryPoints {
		if other.Name == e.Name && other.Stage != e.Stage {
			name += "_" + e.Stage.String()
			break
		}
	}
	name = strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name[0] <= '9' {
		return "_" + name
	}
	return name
}

func targetOf(set *isa.Set) spirv.Target {
	return spirv.Target{FloatBits: set.FLEN(), Atomics: set.Has("a") || set.Has("zaamo") && set.Has("zalrsc")}
}

// IsParallel reports whether shaders compiled for a set may run on several harts that share their buffers.
func IsParallel(set *isa.Set) bool { return targetOf(set).Atomics }

func newModule(file string, xlen int) *ir.Module {
	m := ir.NewModule(diag.NewSource(file, ""), ir.LayoutFor(xlen))
	m.SourceName = filepath.Base(file)
	m.Triple, m.DataLayout = "riscv64-unknown-elf", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
	if xlen == 32 {
		m.Triple, m.DataLayout = "riscv32-unknown-elf", "e-m:e-p:32:32-p1:64:32-i64:64-n32-S128"
	}
	return m
}

// A compiler puts entry points into one module.
type compiler struct {
	Options
	source *spirv.Module
	m      *ir.Module
	tidier opt.Tidier
}

func newCompiler(source *spirv.Module, o Options) *compiler {
	m := newModule(source.File, o.Set.XLEN)
	if o.Debug {
		const languageGLSL, dwarfVersion = 0x34, 5
		m.Debug = &ir.Debug{
			Producer: "rivet", Language: languageGLSL, Version: dwarfVersion,
			Files: []ir.SourceFile{{Name: source.File}}, Locs: make([]ir.SourceLoc, 1), Unit: &ir.DebugEntry{Tag: dwarf.TagCompileUnit},
		}
	}
	return &compiler{Options: o, source: source, m: m, tidier: opt.Tidier{Numbering: opt.Numbering{Pure: spirv.IsPure}}}
}

func (c *compiler) errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: c.source.File}, format, args...)
}

func (c *compiler) translate(e *spirv.EntryPoint, lockstep bool) (spirv.Invocation, error) {
	options := spirv.Options{Target: targetOf(c.Set), BaseLevel: c.BaseLevel, CheckBounds: c.CheckBounds, Lockstep: lockstep}
	invocation, err := c.source.Translate(e, c.m, options)
	// All places where invocations meet must be in one function. The library comes later, so that equal calls
	// to it are merged before they are inlined.
	if err == nil && (usesMeetings(c.m) || !c.Unoptimised) {
		opt.Inline(c.m, opt.Everything, c.tidier.Run)
	}
	return invocation, err
}

// defineScalar defines the Symbol of an entry point, in scalar code.
func (c *compiler) defineScalar(e *spirv.EntryPoint) (Kernel, error) {
	invocation, err := c.translate(e, false)
	if err != nil {
		return Kernel{}, err
	}
	k := Kernel{Module: c.m, Symbol: Symbol(c.source, e), Batch: invocationsPerCall(e), Checks: invocation.Checks}
	return k, schedule(c.m, k.Symbol, e.Stage, invocation, k.Batch)
}

// defineFastest defines the Symbol of an entry point or, for vertices and fragments in lanes, a local function.
func (c *compiler) defineFastest(e *spirv.EntryPoint) (Kernel, error) {
	lanes := c.waveSize(e)
	if lanes == 0 {
		return c.defineScalar(e)
	}
	switch wave, err := c.compileWave(e, lanes); {
	case err != nil:
		return Kernel{}, err
	case wave.Func == nil:
		opt.RemoveUnused(c.m)
		return c.defineScalar(e)
	case e.Stage == spirv.Compute:
		k := Kernel{Module: c.m, Symbol: Symbol(c.source, e)}
		return k, schedule(c.m, k.Symbol, e.Stage, wave, (invocationsPerCall(e)+lanes-1)/lanes)
	default:
		return Kernel{Module: c.m, Symbol: wave.Func.Name, Batch: lanes}, nil
	}
}

// manySuffix ends the name of the function that runs any number of vertices or fragments.
const manySuffix = "_many"

// defineForC defines the functions that <rivet_shader.h> describes.
func (c *compiler) defineForC(e *spirv.EntryPoint) error {
	symbol := Symbol(c.source, e)
	for _, name := range [...]string{symbol, symbol + manySuffix} {
		if c.m.Lookup(name) != nil {
			return c.errorf("two entry points would both be called %s", name)
		}
	}
	k, err := c.defineFastest(e)
	if err != nil {
		return err
	}
	if e.Stage != spirv.Compute {
		scheduleMany(c.m, symbol+manySuffix, c.m.Lookup(k.Symbol), k.Batch)
	}
	switch {
	case k.Symbol == symbol:
	case e.Stage == spirv.Fragment:
		scheduleQuad(c.m, symbol, c.m.Lookup(k.Symbol))
	default:
		_, err = c.defineScalar(e) // one vertex would leave all lanes but one idle
	}
	opt.RemoveUnused(c.m)
	return err
}

// finish links in the library, and optimises.
func (c *compiler) finish() error {
	if opt.RemoveUnused(c.m); usesMeetings(c.m) {
		return c.errorf("the shader is too large to be inlined whole, which its barriers or derivatives need")
	}
	if err := spirv.LinkLibrary(c.m, targetOf(c.Set)); err != nil || c.Unoptimised {
		return err
	}
	for g := range c.m.Globals() {
		if strings.HasPrefix(g.Name, spirv.IndivisiblePrefix) {
			g.Attrs = g.Attrs&^ir.FuncNoInline | ir.FuncAlwaysInline
		}
	}
	opt.Inline(c.m, opt.Everything, c.tidier.Run)
	if opt.RemoveUnused(c.m); accessesFar(c.m) && !isa.ReachesFar(c.Set) {
		return c.errorf("the shader needs the capability PhysicalStorageBufferAddresses, but no enabled instruction reaches address space 1").
			Notef("add _xfar to -march, or give --ext a description of instructions that use far")
	}
	return nil
}

func accessesFar(m *ir.Module) bool {
	for g := range m.Globals() {
		if g.Body == nil {
			continue
		}
		for v, in := range g.Body.Insts {
			if in.Op.IsAccess() && g.Body.Type(g.Body.Arg(ir.Value(v), 0)).Space() == ir.FarSpace {
				return true
			}
		}
	}
	return false
}
