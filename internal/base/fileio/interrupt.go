package fileio

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// pending is what must be undone if a signal ends the process. Signals are caught only while there is
// something to undo, so at other times a command may handle them as it likes.
var pending struct {
	sync.Mutex
	undos   []*func()
	signals chan os.Signal
	handled chan struct{} // closed once signals is, unless a signal came first
}

// undoOnInterrupt calls start, and arranges for undo to run if the process is interrupted before release is called.
// No signal is acted on between the two.
func undoOnInterrupt(start func() error, undo func()) (release func(), err error) {
	pending.Lock()
	if len(pending.undos) == 0 {
		catchSignals()
	}
	pending.undos = append(pending.undos, &undo)
	if err = start(); err != nil {
		undo = func() {}
	}
	pending.Unlock()

	release = func() { forget(&undo) }
	if err != nil {
		release()
	}
	return release, err
}

// WillWrite is for a command that ends once it has written a file, and has work to do first. To replace a file, signals must
// be caught, which starts three threads. So that is done meanwhile, and never undone.
func WillWrite(path string) {
	go func() {
		if IsRegular(path) {
			_, _ = undoOnInterrupt(func() error { return nil }, func() {})
		}
	}()
}

func catchSignals() {
	signals, handled := make(chan os.Signal, 1), make(chan struct{})
	pending.signals, pending.handled = signals, handled
	for _, s := range [...]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		if s, caught := <-signals; caught {
			dieOf(s)
		}
		close(handled)
	}()
}

func forget(undo *func()) {
	pending.Lock()
	pending.undos = slices.DeleteFunc(pending.undos, func(other *func()) bool { return other == undo })
	if len(pending.undos) > 0 {
		pending.Unlock()
		return
	}
	signal.Stop(pending.signals)
	close(pending.signals)
	handled := pending.handled
	pending.Unlock()
	<-handled // a signal that has been caught must not be lost
}

// dieOf keeps the lock, so that nothing new is started, and ends by the signal itself, which is how a shell
// or make knows to stop too.
func dieOf(s os.Signal) {
	pending.Lock()
	for _, undo := range slices.Backward(pending.undos) {
		(*undo)()
	}
	signal.Reset(s)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s) == nil {
		time.Sleep(time.Second) // the signal may be on its way to another thread
	}
	const interrupted = 130 // Windows has no signals to send
	os.Exit(interrupted)
}
