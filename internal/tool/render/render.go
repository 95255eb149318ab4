// Package render is "rivet shade": it compiles a fragment or compute shader to RISC-V, binds textures and buffers
// from files, and runs it on one simulated hart for each core, through the calling convention that C uses too.
package render

import (
	"context"
	"encoding/binary"
	"image"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim"
)

// DefaultLimit is how many instructions one quad or workgroup may take unless told otherwise.
const DefaultLimit = 1_000_000_000

// Config says what to run. The lists hold the values of the flags of the same names.
type Config struct {
	Path              string
	Entry             string // "" for the only entry point, or main
	Defines, Includes []string
	Set               *isa.Set
	// Build compiles a module for Set and links it into a program that starts at a symbol.
	Build func(m *ir.Module, entry string) ([]byte, error)

	Width, Height int    // of a fragment shader's picture
	Groups        [3]int // of a compute shader

	Textures, Samplers, Buffers, Zeros, Uniforms, Constants, Inputs, Saves []Assignment

	Mipmaps  bool
	Limit    uint64 // instructions for one quad or workgroup; 0 for no limit
	Machine  sim.Options
	Progress func(done, total int) // if set, called from any goroutine
}

// A Run is a shader that has been read, and then what became of it.
type Run struct {
	Config
	Warnings diag.List

	// Execute fills in these.
	Instructions uint64
	Invocations  uint64       // not counting helpers outside the picture
	Picture      *image.NRGBA // of a fragment shader; opaque, and black where it discards
	Saved        [][]byte     // the contents of each file in Saves

	module   *spirv.Module
	entry    *spirv.EntryPoint
	bindings []*binding
}

// Open reads the shader and chooses its entry point.
func Open(c Config) (*Run, error) {
	r := &Run{Config: c}
	var err error
	if r.module, err = shader.Read(c.Path, r.options()); err != nil {
		return nil, err
	}
	var names []string
	for _, e := range r.module.EntryPoints {
		names = append(names, e.Name)
	}
	candidates := slices.DeleteFunc(slices.Clone(r.module.EntryPoints), func(e *spirv.EntryPoint) bool {
		return e.Stage == spirv.Vertex || c.Entry != "" && e.Name != c.Entry
	})
	main := slices.IndexFunc(candidates, func(e *spirv.EntryPoint) bool { return e.Name == "main" })
	switch {
	case len(candidates) == 0 && c.Entry != "" && !slices.Contains(names, c.Entry):
		return nil, r.errorf("there is no entry point %q", c.Entry).Notef("the module has %s", strings.Join(names, ", "))
	case len(candidates) == 0:
		return nil, r.errorf("this is a vertex shader, and only fragment and compute shaders can be run").
			Notef("compile it with rivet cc, and call it from C")
	case len(candidates) > 1 && main < 0:
		return nil, r.errorf("the module has several entry points").Notef("choose with --entry: %s", strings.Join(names, ", "))
	}
	r.entry = candidates[max(main, 0)]
	return r, nil
}

// IsCompute reports whether the shader runs in workgroups rather than over a picture.
func (r *Run) IsCompute() bool { return r.entry.Stage == spirv.Compute }

func (r *Run) options() shader.Options {
	o := shader.Options{
		Set: r.Set, Defines: r.Defines, Includes: r.Includes, Entry: r.Entry,
		BaseLevel: !r.Mipmaps, Constants: map[string]string{},
	}
	for _, a := range r.Constants {
		o.Constants[a.Name] = a.Value
	}
	return o
}

func (r *Run) errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: r.Path}, format, args...)
}

func (r *Run) warnf(format string, args ...any) {
	d := r.errorf(format, args...)
	d.Severity = diag.Warning
	r.Warnings = append(r.Warnings, d)
}

// Execute compiles the shader and runs all its invocations.
func (r *Run) Execute(ctx context.Context) (err error) {
	m, err := shader.Compile(r.module, []*spirv.EntryPoint{r.entry}, r.options())
	if err != nil {
		return err
	}
	if err := r.bind(); err != nil {
		return err
	}
	var work workload = &dispatch{r}
	if !r.IsCompute() {
		if work, err = r.newCanvas(); err != nil {
			return err
		}
	}
	stack := stackSize(m)
	program, err := r.build(m)
	if err != nil {
		return err
	}
	machine, err := sim.New(program, r.Machine)
	if err != nil {
		return err
	}
	defer func() {
		if failure := machine.Close(); err == nil {
			err = failure
		}
	}()
	if err := r.runAll(ctx, machine, stack, work); err != nil {
		return err
	}
	return r.save()
}

// stackSize bounds the stack that m needs. Shaders do not recurse, and an instruction spills at most one value.
func stackSize(m *ir.Module) int {
	const forLibraries, spill = 1 << 18, 16
	size := forLibraries
	for g := range m.Globals() {
		if g.Body == nil {
			continue
		}
		for _, in := range g.Body.Insts {
			if size += spill; in.Op == ir.OpAlloca {
				size += int(in.Aux)
			}
		}
	}
	return size &^ (spill - 1)
}

func (r *Run) build(m *ir.Module) (*sim.Program, error) {
	linked, err := r.Build(m, shader.Symbol(r.module, r.entry))
	if err != nil {
		return nil, err
	}
	file, err := obj.Parse(r.Path, linked)
	if err != nil {
		return nil, err
	}
	return sim.NewProgram(r.Path, file, r.Set)
}

// save copies out what the shader left in its buffers and images, while the machine's memory is still there.
func (r *Run) save() error {
	for _, a := range r.Saves {
		b := r.lookup(a.Name)
		data := slices.Concat(b.contents...)
		switch {
		case b.isBuffer():
		case len(b.contents) > 1:
			return r.errorf("cannot save %s, which is an array of images", b)
		case IsPicture(a.Value):
			picture, err := pictureOf(data, b.image().Elem)
			if err != nil {
				return err
			}
			if data, err = Encode(a.Value, picture); err != nil {
				return err
			}
		default:
			data = data[binary.Size(imageHeader{}):]
		}
		r.Saved = append(r.Saved, data)
	}
	return nil
}
