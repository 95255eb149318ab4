package codegen

import (
	"cmp"
	"errors"
	"slices"

	"rivet/internal/base/parallel"
	"rivet/internal/codegen/riscv"
)

// The code of the passes is larger than a core's cache, so a short function spends a good part of its time fetching that.
// Short functions therefore go through the pipeline in batches, one pass at a time.

// The limits on a batch, tuned on the workloads. Its functions must stay in the cache too.
const (
	mostInBatch    = 8
	batchBytes     = 120 << 10 // of text
	batchesPerCore = 4         // at least, so that the cores finish together
)

// batchesOf starts with the largest functions, so that no core is left with one at the end.
func (c *compilation) batchesOf(jobs []*job) (batches [][]*job) {
	queue, total := slices.Clone(jobs), 0
	slices.SortStableFunc(queue, func(a, b *job) int { return cmp.Compare(b.global.BodySize, a.global.BodySize) })
	for _, j := range jobs {
		total += j.global.BodySize
	}
	most, room := mostInBatch, min(batchBytes, total/(batchesPerCore*parallel.Workers(len(jobs))))
	if c.module.Debug != nil { // the legaliser reports to one function's tracker
		most = 1
	}
	for len(queue) > 0 {
		n := 1
		for n < min(most, len(queue)) && (n+1)*queue[0].global.BodySize <= room && queue[n].machine == queue[0].machine {
			n++
		}
		batches, queue = append(batches, queue[:n]), queue[n:]
	}
	return batches
}

// team is the workers of one goroutine, for one machine.
type team struct {
	*compilation
	machine *machine
	workers []*worker
}

// compile leaves the outcome of each function in its job.
func (t *team) compile(batch []*job) {
	t.grow(len(batch))
	workers := t.workers[:len(batch)]
	for i, w := range workers {
		w.begin(batch[i])
	}
	for n := range pipeline {
		for i, w := range workers {
			if w.job.err != nil { // it waits to be generated anew
				continue
			}
			if w.job.err = w.runPass(&pipeline[n]); w.job.err != nil && !errors.Is(w.job.err, riscv.ErrRegenerate) {
				t.startAfresh(slices.Concat(batch[:i], batch[i+1:]))
				return
			}
		}
	}
	for i, w := range workers {
		if w.job.err = w.finish(w.job.err); w.job.err != nil {
			t.startAfresh(batch[i+1:])
			return
		}
	}
}

// startAfresh follows a pass that failed, and so may have left its memory in any state. It compiles the jobs that were under way.
func (t *team) startAfresh(unfinished []*job) {
	t.workers = nil
	for _, j := range unfinished {
		j.err = nil
		j.messages.Reset()
		t.compile([]*job{j})
	}
}

func (t *team) grow(size int) {
	if t.workers == nil {
		t.workers = []*worker{t.newWorker(t.machine, t.newTools(t.machine))}
	}
	for len(t.workers) < size {
		t.workers = append(t.workers, t.newWorker(t.machine, t.workers[0].tools))
	}
}
