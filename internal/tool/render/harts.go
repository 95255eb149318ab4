package render

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/binary/obj"
	"rivet/internal/front/shader"
	"rivet/internal/sim"
)

// A workload is all the calls of a shader, in jobs that any hart can take.
type workload interface {
	// begin starts afresh, for a shader that takes so many vertices or fragments in a call.
	begin(batch int) plan
	run(h *hart, job int) error
}

// A plan says what the harts of a workload need.
type plan struct {
	launchSize int // the bytes that the shader's second argument points to
	jobs       int
}

// A hart calls the shader, one batch or workgroup at a time.
type hart struct {
	Count
	ctx     context.Context
	guest   *guest
	machine *sim.Machine
	limit   uint64
	launch  []byte

	entry, stack, launchAddress uint64
}

// call runs the shader on the first count invocations in launch, or on its workgroup. Where describes that, for an error.
func (h *hart) call(count int, where func() string) error {
	retired, err := h.machine.Call(h.ctx, h.entry, h.stack, h.limit, h.guest.resources, h.launchAddress, uint64(count))
	h.Instructions += retired
	if limit, ok := errors.AsType[*sim.Limit](err); ok && h.limit != 0 && retired >= h.limit {
		limit.Diagnostic = diag.Errorf(limit.Pos, "%s has not ended at the limit of %d instructions", where(), h.limit).
			Notef("--max-instructions sets the limit")
	} else if fault, ok := errors.AsType[*sim.Fault](err); ok {
		h.guest.explain(fault)
		fault.Diagnostic = fault.Notef("while running %s", where())
	}
	return err
}

// newHarts returns a hart for each core that can be kept busy. The first is the guest's own machine.
func (r *Run) newHarts(ctx context.Context, s *stage, k shader.Kernel, g *guest, p plan) (harts []*hart, err error) {
	count, stackSize := max(parallel.Workers(p.jobs), 1), stackSize(k.Module)
	// Cycles depend on what a hart ran before, so they are counted on one.
	if r.Machine.Counting || !shader.IsParallel(r.target.Set) && s.module.UsesAtomics() {
		count = 1
	}
	symbols := g.machine.Program.File.Symbols
	entry := slices.IndexFunc(symbols, func(symbol obj.Symbol) bool { return symbol.Name == k.Symbol })
	if entry < 0 {
		return nil, s.errorf("the linked shader has lost its symbol %s", k.Symbol)
	}
	for range count {
		h := &hart{ctx: ctx, guest: g, machine: g.machine, limit: r.Limit, entry: symbols[entry].Value}
		if h.launchAddress, h.launch, err = g.allocate("the invocations", p.launchSize); err != nil {
			return nil, err
		}
		if h.stack, _, err = g.allocate("the stack", stackSize); err != nil {
			return nil, err
		}
		h.stack += uint64(stackSize)
		harts = append(harts, h)
	}
	return harts, nil
}

// runAll shares the jobs among the harts.
func (r *Run) runAll(harts []*hart, work workload, jobs int) (count Count, err error) {
	for _, h := range harts[1:] {
		if h.machine, err = harts[0].machine.Sibling(); err != nil {
			return count, err
		}
		defer func() { err = cmp.Or(err, h.machine.Close()) }()
	}
	var done atomic.Int64
	run := func(worker, job int) error {
		if err := work.run(harts[worker], job); err != nil {
			return err
		}
		if r.Progress != nil {
			r.Progress(int(done.Add(1)), jobs)
		}
		return nil
	}
	if len(harts) > 1 {
		err = parallel.Each(jobs, run)
	}
	for job := 0; len(harts) == 1 && job < jobs && err == nil; job++ {
		err = run(0, job)
	}
	for _, h := range harts {
		count.Instructions, count.Invocations = count.Instructions+h.Instructions, count.Invocations+h.Invocations
	}
	return count, err
}
