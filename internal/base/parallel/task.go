package parallel

import (
	"fmt"
	"runtime/debug"
)

// Task is a job that runs while its caller goes on.
type Task struct {
	done     chan struct{}
	panicked *Panic
}

// Start begins a job on another goroutine.
func Start(job func()) *Task {
	t := &Task{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		defer func() {
			if value := recover(); value != nil {
				t.panicked = &Panic{fmt.Sprint(value), debug.Stack()}
			}
		}()
		job()
	}()
	return t
}

// IsDone reports whether Wait would return at once.
func (t *Task) IsDone() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// Wait returns when the job has ended. Its panic continues in the caller, where it can be recovered.
func (t *Task) Wait() {
	if <-t.done; t.panicked != nil {
		panic(t.panicked)
	}
}
