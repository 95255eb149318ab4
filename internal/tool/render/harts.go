package render

import (
	"context"
	"errors"
	"sync/atomic"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/front/shader"
	"rivet/internal/sim"
)

// A workload is all the calls of a shader, in batches that any hart can take.
type workload interface {
	launchSize() int // the bytes that the shader's second argument points to
	batches() int
	run(h *hart, batch int) error
}

// A hart calls the shader, one quad or workgroup at a time.
type hart struct {
	ctx     context.Context
	machine *sim.Machine
	limit   uint64
	launch  []byte

	entry, stack, resources, launchAddress uint64
	instructions, invocations              uint64
}

// call runs the shader on what launch holds. Where describes that, for an error.
func (h *hart) call(invocations int, where func() string) error {
	count, err := h.machine.Call(h.ctx, h.entry, h.stack, h.limit, h.resources, h.launchAddress)
	h.instructions, h.invocations = h.instructions+count, h.invocations+uint64(invocations)
	if limit, ok := errors.AsType[*sim.Limit](err); ok && h.limit != 0 && count >= h.limit {
		limit.Diagnostic = diag.Errorf(limit.Pos, "%s has not ended at the limit of %d instructions", where(), h.limit).
			Notef("--max-instructions sets the limit")
	} else if fault, ok := errors.AsType[*sim.Fault](err); ok {
		fault.Diagnostic = fault.Notef("while running %s", where())
	}
	return err
}

func (r *Run) runAll(ctx context.Context, machine *sim.Machine, stackSize int, work workload) (err error) {
	g := &guest{machine: machine, wordSize: r.Set.XLEN / 8, next: dataStart}
	resources, err := g.placeResources(r.bindings)
	if err != nil {
		return err
	}
	total := work.batches()
	harts := make([]*hart, parallel.Workers(total))
	if !shader.IsParallel(r.Set) && r.module.UsesAtomics() {
		harts = harts[:1]
	}
	for i := range harts {
		h := &hart{ctx: ctx, machine: machine, limit: r.Limit, entry: machine.Program.File.Entry, resources: resources}
		if h.launchAddress, h.launch, err = g.allocate("the invocations", work.launchSize()); err != nil {
			return err
		}
		if h.stack, _, err = g.allocate("the stack", stackSize); err != nil {
			return err
		}
		harts[i], h.stack = h, h.stack+uint64(stackSize)
	}
	for _, h := range harts[1:] {
		if h.machine, err = machine.Sibling(); err != nil {
			return err
		}
		defer func() {
			if failure := h.machine.Close(); err == nil {
				err = failure
			}
		}()
	}

	var done atomic.Int64
	job := func(worker, batch int) error {
		if err := work.run(harts[worker], batch); err != nil {
			return err
		}
		if r.Progress != nil {
			r.Progress(int(done.Add(1)), total)
		}
		return nil
	}
	if len(harts) > 1 {
		err = parallel.Each(total, job)
	}
	for batch := 0; len(harts) == 1 && batch < total && err == nil; batch++ {
		err = job(0, batch)
	}
	for _, h := range harts {
		r.Instructions, r.Invocations = r.Instructions+h.instructions, r.Invocations+h.invocations
	}
	g.explain(err)
	return err
}
