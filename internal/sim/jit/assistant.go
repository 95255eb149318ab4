package jit

import (
	"sync/atomic"
	"time"

	"rivet/internal/base/heap"
	"rivet/internal/base/parallel"
)

// assistant is a goroutine that translates while the program runs on. It has at most one task for each tier. The first
// tier's is urgent, since the program is interpreted meanwhile, and so is also done in the pauses of the second's.
//
// The engine takes up a result at the first exit after it is ready. Which exit that is cannot be seen: the
// interpreter and the tiers differ only in dead registers.
type assistant struct {
	tasks [secondTier + 1]task
	awake atomic.Bool
}

// task is a job on its way to the assistant and back.
type task struct {
	job func()
	// waiting says that nobody has begun the job. Whoever clears it does the job, and sends how that ended.
	waiting atomic.Bool
	ended   chan *parallel.Panic
}

// linger is how long the assistant looks out for more before it ends. Translations come in bursts, and to wake a
// processor takes about as long as one of the first tier. Much longer would cost a busy host more than it saves an idle one.
const linger = 200 * time.Microsecond

func (a *assistant) post(t tier, job func()) {
	task := &a.tasks[t]
	if task.job = job; task.ended == nil {
		task.ended = make(chan *parallel.Panic, 1)
	}
	if task.waiting.Store(true); a.awake.CompareAndSwap(false, true) {
		go a.work()
	}
}

func (a *assistant) work() {
	heap.ReserveStack()
	for {
		for last := time.Now(); time.Since(last) < linger; {
			if a.tasks[firstTier].try() || a.tasks[secondTier].try() {
				last = time.Now()
			} else {
				parallel.Yield() // the engine may be waiting for this very processor
			}
		}
		// A task that was posted just now has woken nobody.
		a.awake.Store(false)
		if isIdle := !a.tasks[firstTier].waiting.Load() && !a.tasks[secondTier].waiting.Load(); isIdle || !a.awake.CompareAndSwap(false, true) {
			return
		}
	}
}

// claim reports whether the job was still waiting. If so, nobody else will do it.
func (t *task) claim() bool { return t.waiting.Load() && t.waiting.CompareAndSwap(true, false) }

// try does the job if it is waiting.
func (t *task) try() (did bool) {
	if did = t.claim(); !did {
		return false
	}
	defer func() { t.ended <- parallel.AsPanic(recover()) }()
	t.job()
	return true
}

func (t *task) hasEnded() bool { return len(t.ended) > 0 }

// wait is for a job that the assistant has begun. Its panic continues in the caller, where it can be recovered.
func (t *task) wait() {
	if panicked := <-t.ended; panicked != nil {
		panic(panicked)
	}
}
