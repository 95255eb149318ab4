// Package parallel spreads independent jobs over the cores, with a result that does not depend on how many there are.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"rivet/internal/base/heap"
)

// Panic is what Each panics with when a job did.
type Panic struct {
	Message string
	Stack   []byte // of the job
}

func (p *Panic) Error() string { return p.Message + "\n" + string(p.Stack) }

// AsPanic is for a deferred function, and what recover has returned there. It keeps the first stack, and gives nil for nil.
func AsPanic(recovered any) *Panic {
	if p, nested := recovered.(*Panic); nested || recovered == nil {
		return p
	}
	return &Panic{fmt.Sprint(recovered), debug.Stack()}
}

// Workers returns how many workers Each uses for n jobs.
func Workers(n int) int { return max(min(n, runtime.GOMAXPROCS(0)), 1) }

// Each calls job for every i below n, starting them in order. No two calls with the same worker, which
// is below Workers(n), run at once. It returns the error of the lowest i that failed, and starts no job
// after a failure. A job's panic continues in the caller, where it can be recovered.
func Each(n int, job func(worker, i int) error) error {
	var (
		next     atomic.Int64
		wait     sync.WaitGroup
		lock     sync.Mutex
		failedAt = n
		failure  error
		panicked atomic.Pointer[Panic]
	)
	work := func(worker int) {
		defer func() {
			if value := recover(); value != nil {
				next.Store(int64(n))
				panicked.CompareAndSwap(nil, AsPanic(value))
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := job(worker, i); err != nil {
				next.Store(int64(n))
				lock.Lock()
				if i < failedAt {
					failedAt, failure = i, err
				}
				lock.Unlock()
			}
		}
	}
	for worker := 1; worker < Workers(n); worker++ {
		wait.Go(func() {
			heap.ReserveStack()
			work(worker)
		})
	}
	if Workers(n) > 1 {
		// The runtime saves the newest goroutine for this thread: another takes it only after a sleep, which Linux stretches
		// to 50 microseconds. So the newest is one that nobody waits for.
		go func() {}()
	}
	work(0)
	wait.Wait()
	if p := panicked.Load(); p != nil {
		panic(p)
	}
	return failure
}
