package compare

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/isa/core"
	"rivet/internal/sim"
	"rivet/internal/tool/driver"
	"rivet/internal/tool/render"
)

// Shaders is Sources for a scene, whose job is what is compared. The outputs are the picture and the buffers.
func Shaders(ctx context.Context, scene render.Config, o Options) (*Report, error) {
	return onEachCore(o.Cores, func(on *core.Core) (*Report, error) {
		job := scene.Job.Clone()
		job.Core = cmp.Or(on, job.Core)
		target, err := job.DefaultTarget()
		if err != nil {
			return nil, err
		}
		report := &Report{Sources: slices.DeleteFunc([]string{scene.VertexPath, scene.Path}, func(path string) bool { return path == "" })}
		plain, err := baselineJob(job, target, o.Baseline, report)
		if err != nil {
			return nil, err
		}
		measure := func(job *driver.Job) (*Run, error) {
			c := scene
			c.Job, c.Machine = job, o.Machine
			c.Machine.Counting, c.Machine.Core = true, target.Core.Core
			return draw(ctx, c)
		}
		before, err := measure(plain)
		if err != nil {
			return nil, err
		}
		after, err := measure(job)
		if err != nil {
			return nil, err
		}
		if err := SameBehaviour(before, after); err != nil {
			return nil, err
		}
		report.fill(before, after)
		return report, report.leaveEachOut(job, after, func(less *driver.Job) (*Run, error) {
			run, err := measure(less)
			if err != nil && sim.Status(err) == sim.StatusFailure {
				return nil, nil // it does not compile without the instruction, whose saving is then unknown
			}
			return run, err
		})
	})
}

func draw(ctx context.Context, scene render.Config) (*Run, error) {
	drawing, err := render.Open(scene)
	if err == nil {
		err = drawing.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	r := &Run{Program: drawing.Program, Counts: drawing.Counts, drawing: drawing}
	for _, c := range r.Counts {
		r.cycles += c.Cycles()
	}
	return r, nil
}

// sameDrawing lets a colour differ by one step, since only one build may fuse a product with a sum.
func sameDrawing(without, with *render.Run) error {
	if !bytes.Equal(without.Contents(), with.Contents()) {
		return diag.Errorf(diag.Pos{}, "the buffers or images differ with and without the extensions")
	}
	if with.Picture == nil {
		return nil
	}
	for i, a := range without.Picture.Pix {
		if b := with.Picture.Pix[i]; max(a, b)-min(a, b) > 1 {
			x, y := i/4%with.Width, i/4/with.Width
			return diag.Errorf(diag.Pos{}, "the pictures differ at pixel %d,%d", x, y).
				Notef("without the extensions: %v", without.Picture.NRGBAAt(x, y)).Notef("with the extensions:    %v", with.Picture.NRGBAAt(x, y))
		}
	}
	return nil
}
