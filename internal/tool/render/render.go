// Package render is "rivet shade": it compiles shaders to RISC-V, binds textures and buffers from files, and runs
// them on one simulated hart for each core, through the calling convention that C uses too. The host does what a
// graphics core has fixed hardware for: it fetches vertices, clips, rasterises, interpolates and tests depth.
package render

import (
	"context"
	"encoding/binary"
	"image"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
	"rivet/internal/sim"
	"rivet/internal/tool/driver"
)

// DefaultLimit is how many instructions one call of a shader may take unless told otherwise.
const DefaultLimit = 1_000_000_000

// Config says what to run. The lists hold the values of the flags of the same names.
type Config struct {
	Path  string // a fragment or compute shader
	Entry string // "" for the only entry point, or main
	// Job says how to compile. It gives the macros and the directories of included files too.
	Job *driver.Job

	Width, Height int    // of a fragment shader's picture
	Groups        [3]int // of a compute shader

	// With a vertex shader, the picture is made of triangles.
	VertexPath, VertexEntry string
	Vertices                int    // how many to draw; 0 for as many as there are indices
	Indices                 string // a file, or ""

	Textures, Samplers, Buffers, Zeros, Uniforms, Constants, Inputs, Attributes, Saves []Assignment

	Mipmaps  bool
	Scalar   bool   // leave the vector unit unused
	Limit    uint64 // instructions for one call; 0 for no limit
	Machine  sim.Options
	Progress func(done, total int) // if set, called from any goroutine
}

// A Run is a shader that has been read, and then what became of it.
type Run struct {
	Config
	Warnings diag.List

	// Execute fills in these.
	Count       // of the fragment or compute shader
	VertexCount Count
	Picture     *image.NRGBA // of a fragment shader; opaque, and black where nothing is drawn
	Program     *sim.Program // both shaders, linked
	Counts      []sim.Count  // by address, if Machine.Counting asks for them
	Saved       [][]byte     // the contents of each file in Saves

	target       *driver.Target
	main, vertex *stage // vertex may be nil
	bindings     []*binding
}

// A Count is the work of one shader.
type Count struct {
	Instructions uint64
	Invocations  uint64 // not counting helpers
}

// Open reads the shaders and chooses their entry points.
func Open(c Config) (r *Run, err error) {
	r = &Run{Config: c}
	if r.target, err = c.Job.DefaultTarget(); err != nil {
		return nil, err
	}
	if c.VertexPath != "" {
		if r.vertex, err = r.openStage(c.VertexPath, c.VertexEntry, spirv.Vertex); err != nil {
			return nil, err
		}
		r.main, err = r.openStage(c.Path, c.Entry, spirv.Fragment)
	} else {
		r.main, err = r.openStage(c.Path, c.Entry, spirv.Fragment, spirv.Compute)
	}
	if err == nil {
		err = r.checkConstants()
	}
	return r, err
}

// IsCompute reports whether the shader runs in workgroups rather than over a picture.
func (r *Run) IsCompute() bool { return r.main.entry.Stage == spirv.Compute }

func (r *Run) stages() []*stage {
	if r.vertex == nil {
		return []*stage{r.main}
	}
	return []*stage{r.vertex, r.main}
}

func (r *Run) options(entry string) shader.Options {
	o := shader.Options{
		Set: r.target.Set, Defines: r.Job.Defines, Includes: r.Job.IncludeDirs, Entry: entry,
		BaseLevel: !r.Mipmaps, Scalar: r.Scalar, Constants: map[string]string{},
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

// Execute compiles the shaders and runs all their invocations.
func (r *Run) Execute(ctx context.Context) (err error) {
	var kernels []shader.Kernel
	for _, s := range r.stages() {
		if s.kernel, err = shader.CompileKernel(s.module, s.entry, s.options); err != nil {
			return err
		}
		kernels = append(kernels, s.kernel)
	}
	if err := r.bind(); err != nil {
		return err
	}
	if r.Program, err = r.link(kernels...); err != nil {
		return err
	}
	var work workload
	switch {
	case r.IsCompute():
		work = &dispatch{r}
	case r.vertex == nil:
		work, err = r.newScreen()
	default:
		work, err = r.newTriangles(ctx)
	}
	if err != nil {
		return err
	}
	if r.Count, err = r.runStage(ctx, r.main, work); err != nil {
		return err
	}
	return r.save()
}

// save gathers what the shaders left in their buffers and images.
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

// Contents returns what all buffers and images hold.
func (r *Run) Contents() (all []byte) {
	for _, b := range r.bindings {
		all = append(all, slices.Concat(b.contents...)...)
	}
	return all
}
