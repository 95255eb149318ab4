// Package shader turns a shader into a module that the back end can compile.
//
// Package spirv gives a function that runs one invocation. This package optimises it, wraps it in the function
// that C calls, which runs a quad or a workgroup and interleaves its invocations where they must meet
// (schedule.go), and later lowers its texture samples to an instruction or to software (sampling.go).
package shader

import (
	_ "embed"
	"path/filepath"
	"slices"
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
	CheckBounds       bool              // see spirv.Options
	Unoptimised       bool              // leave to the caller whatever need not be optimised in order to be scheduled
}

// Load reads a shader and compiles all its entry points. Its samples are still calls; see LowerSampling.
func Load(path string, o Options) (*ir.Module, error) {
	source, err := Read(path, o)
	if err != nil {
		return nil, err
	}
	m, _, err := compile(source, source.EntryPoints, o)
	return m, err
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
	_, kernels, err := compile(source, []*spirv.EntryPoint{e}, o)
	if err != nil {
		return Kernel{}, err
	}
	return kernels[0], nil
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

// compile returns a module that defines the Symbol of each of the entry points.
func compile(source *spirv.Module, entries []*spirv.EntryPoint, o Options) (m *ir.Module, kernels []Kernel, err error) {
	m, target := newModule(source.File, o.Set.XLEN), targetOf(o.Set)
	tidier := opt.Tidier{Numbering: opt.Numbering{Pure: spirv.IsPure}}
	for _, e := range entries {
		if m.Lookup(Symbol(source, e)) != nil {
			return nil, nil, diag.Errorf(diag.Pos{File: source.File}, "two entry points would both be called %s", Symbol(source, e))
		}
		invocation, err := source.Translate(e, m, spirv.Options{Target: target, BaseLevel: o.BaseLevel, CheckBounds: o.CheckBounds})
		if err != nil {
			return nil, nil, err
		}
		// All places where invocations meet must be in one function. The library comes later, so that equal calls
		// to it are merged before they are inlined.
		if usesMeetings(m) || !o.Unoptimised {
			opt.Inline(m, opt.Everything, tidier.Run)
		}
		if err := schedule(m, Symbol(source, e), e, invocation); err != nil {
			return nil, nil, err
		}
		if opt.RemoveUnused(m); usesMeetings(m) {
			return nil, nil, diag.Errorf(diag.Pos{File: source.File},
				"the shader is too large to be inlined whole, which its barriers or derivatives need")
		}
		kernels = append(kernels, Kernel{Module: m, Symbol: Symbol(source, e), Batch: invocationsPerCall(e), Checks: invocation.Checks})
	}
	if err := spirv.LinkLibrary(m, target); err != nil {
		return nil, nil, err
	}
	if !o.Unoptimised {
		opt.Inline(m, opt.Everything, tidier.Run)
		opt.RemoveUnused(m)
		if accessesFar(m) && !reachesFar(o.Set) {
			return nil, nil, diag.Errorf(diag.Pos{File: source.File},
				"the shader needs the capability PhysicalStorageBufferAddresses, but no enabled instruction reaches address space 1").
				Notef("add _xfar to -march, or give --ext a description of instructions that use far")
		}
	}
	return m, kernels, nil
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

func reachesFar(set *isa.Set) bool {
	return slices.ContainsFunc(set.Instrs, func(in *isa.Instr) bool {
		return in.Ext.Custom() && in.Expands == nil && !in.IsVector() && in.Behaviour().Far
	})
}
