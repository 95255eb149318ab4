package render

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link"
	"rivet/internal/binary/obj"
	"rivet/internal/front/shader"
	"rivet/internal/front/spirv"
	"rivet/internal/ir"
	"rivet/internal/sim"
)

// A stage is one shader of a run.
type stage struct {
	module  *spirv.Module
	entry   *spirv.EntryPoint
	options shader.Options
	kernel  shader.Kernel
}

func (s *stage) errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: s.module.File}, format, args...)
}

// openStage reads a file, and finds in it an entry point of one of the wanted stages.
func (r *Run) openStage(path, entry string, wanted ...spirv.Stage) (s *stage, err error) {
	s = &stage{options: r.options(entry)}
	if s.module, err = shader.Read(path, s.options); err != nil {
		return nil, err
	}
	var names []string
	for _, e := range s.module.EntryPoints {
		names = append(names, e.Name)
	}
	named := slices.DeleteFunc(slices.Clone(s.module.EntryPoints), func(e *spirv.EntryPoint) bool { return entry != "" && e.Name != entry })
	candidates := slices.DeleteFunc(slices.Clone(named), func(e *spirv.EntryPoint) bool { return !slices.Contains(wanted, e.Stage) })
	main := slices.IndexFunc(candidates, func(e *spirv.EntryPoint) bool { return e.Name == "main" })
	switch {
	case len(named) == 0:
		return nil, s.errorf("there is no entry point %q", entry).Notef("the module has %s", strings.Join(names, ", "))
	case len(candidates) == 0:
		return nil, s.errorf("this is a %s shader, where a %s shader is needed", named[0].Stage, wanted[0]).
			Notef("to draw triangles, give both in this order: rivet shade A.vert B.frag --vertices N")
	case len(candidates) > 1 && main < 0:
		return nil, s.errorf("the module has several entry points").Notef("choose with --entry: %s", strings.Join(names, ", "))
	}
	s.entry = candidates[max(main, 0)]
	return s, nil
}

// checkConstants refuses a value for a specialisation constant that no stage has.
func (r *Run) checkConstants() error {
	var names []string
	for _, s := range r.stages() {
		names = append(names, s.module.Specialisable...)
	}
	for _, a := range r.Constants {
		if slices.Contains(names, a.Name) {
			continue
		}
		if near := diag.Nearest(a.Name, slices.Values(names)); near != "" {
			return r.errorf("the shader has no specialisation constant %q; did you mean %q?", a.Name, near)
		}
		return r.errorf("the shader has no specialisation constant %q", a.Name)
	}
	return nil
}

// slots returns the scalars of the inputs or the outputs that the shader uses, less the built-in ones.
func (s *stage) slots(storage spirv.Storage) (variables []*spirv.Variable, slots [][]spirv.Slot) {
	for _, v := range s.entry.Uses {
		if v.Storage == storage && len(s.module.Slots(v)) > 0 {
			variables, slots = append(variables, v), append(slots, s.module.Slots(v))
		}
	}
	return variables, slots
}

// runStage runs a shader, and leaves its writes in the bindings.
//
// No layout of memory could make every index outside a buffer fault, and tests of the indices would spoil the count.
// So a shader with such indices is first run with tests, and what that run writes is thrown away.
func (r *Run) runStage(ctx context.Context, s *stage, work workload) (Count, error) {
	if slices.ContainsFunc(s.entry.Uses, func(v *spirv.Variable) bool { return v.IsResource() && v.Storage != spirv.UniformConstant }) {
		if err := r.checkBounds(ctx, s, work); err != nil {
			return Count{}, err
		}
	}
	return r.runKernel(ctx, s, s.kernel, r.Program, work)
}

func (r *Run) checkBounds(ctx context.Context, s *stage, work workload) error {
	options := s.options
	options.CheckBounds = true
	checked, err := shader.CompileKernel(s.module, s.entry, options)
	if err != nil || checked.Checks == 0 {
		return err
	}
	program, err := r.link(checked)
	if err == nil {
		_, err = r.runKernel(ctx, s, checked, program, work)
	}
	return err
}

// runKernel keeps the results unless the kernel is one that checks.
func (r *Run) runKernel(ctx context.Context, s *stage, k shader.Kernel, program *sim.Program, work workload) (count Count, err error) {
	machine, err := sim.New(program, r.Machine)
	if err != nil {
		return count, err
	}
	defer func() { err = cmp.Or(err, machine.Close()) }()
	g := &guest{machine: machine, wordSize: r.target.Set.XLEN / 8, next: dataStart}
	if err := g.placeResources(r.bindings); err != nil {
		return count, err
	}
	p := work.begin(k.Batch)
	harts, err := r.newHarts(ctx, s, k, g, p)
	if err != nil {
		return count, err
	}
	if count, err = r.runAll(harts, work, p.jobs); err == nil && k.Checks == 0 {
		g.copyBack()
		if r.Machine.Counting {
			r.Counts = append(r.Counts, machine.Counts()...)
			slices.SortStableFunc(r.Counts, func(a, b sim.Count) int { return cmp.Compare(a.PC, b.PC) })
		}
	}
	return count, err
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
			if size += max(spill, in.Type.TotalBits()/8); in.Op == ir.OpAlloca {
				size += int(in.Aux)
			}
		}
	}
	return size &^ (spill - 1)
}

// link makes one program of some kernels.
func (r *Run) link(kernels ...shader.Kernel) (*sim.Program, error) {
	job := r.Job.Clone()
	var objects []link.Input
	for _, k := range kernels {
		object, err := job.Compile(k.Module, r.target)
		if err != nil {
			return nil, err
		}
		objects = append(objects, link.Input{Name: k.Module.Source.Name, Data: object})
		job.Linker.Entry, job.Linker.Undefined = k.Symbol, append(slices.Clip(job.Linker.Undefined), k.Symbol)
	}
	linked, err := job.LinkObjects(r.target, objects...)
	if err != nil {
		return nil, err
	}
	file, err := obj.Parse(r.Path, linked)
	if err != nil {
		return nil, err
	}
	return sim.NewProgram(r.Path, file, r.target.Set)
}
