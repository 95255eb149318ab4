package linux

import (
	"slices"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/sandbox"
)

// Signals come from the program itself, its timer and its faults.

const (
	signalCount   = 64
	sigAlarm      = 14
	firstRealtime = 32
	mostPending   = 4096

	defaultAction, ignoreAction = 0, 1

	// The flags of an action.
	onAltStack, restartCalls = 0x08000000, 0x10000000
	noDefer, resetHandler    = 0x40000000, 0x80000000

	unblockable      = 1<<(9-1) | 1<<(19-1)                          // SIGKILL and SIGSTOP
	ignoredByDefault = 1<<(17-1) | 1<<(18-1) | 1<<(23-1) | 1<<(28-1) // SIGCHLD, SIGCONT, SIGURG and SIGWINCH
)

// The values of si_code.
const (
	sentByUser, sentToThread, sentByKernel = 0, -6, 0x80

	firstFaultCode           = 1    // SEGV_MAPERR, ILL_ILLOPC, BUS_ADRALN and TRAP_BRKPT
	forbidden, beyondTheFile = 2, 2 // SEGV_ACCERR and BUS_ADRERR
)

type signalAction struct{ handler, flags, mask uint64 }

// signalInfo is a signal on its way.
type signalInfo struct {
	signal  sim.Signal
	code    int32
	address uint64 // of a fault
}

type signalQueue []signalInfo

func signalBit(signal sim.Signal) uint64 { return 1 << (signal - 1) }

func (q signalQueue) set() (set uint64) {
	for _, info := range q {
		set |= signalBit(info.signal)
	}
	return set
}

// add merges a signal with one of its kind that is waiting, unless it is a real-time one.
func (q *signalQueue) add(info signalInfo) {
	if info.signal >= firstRealtime || q.set()&signalBit(info.signal) == 0 {
		*q = append(*q, info)
		slices.SortStableFunc(*q, func(a, b signalInfo) int { return int(a.signal - b.signal) })
	}
}

// take removes the lowest signal that is not blocked.
func (q *signalQueue) take(blocked uint64) (info signalInfo, ok bool) {
	at := slices.IndexFunc(*q, func(info signalInfo) bool { return signalBit(info.signal)&blocked == 0 })
	if at >= 0 {
		info = (*q)[at]
		*q = slices.Delete(*q, at, at+1)
	}
	return info, at >= 0
}

func (q *signalQueue) discard(signal sim.Signal) {
	*q = slices.DeleteFunc(*q, func(info signalInfo) bool { return info.signal == signal })
}

type signalState struct {
	blocked uint64
	// usualMask is set while a call waits with another one in blocked.
	usualMask *uint64
	pending   signalQueue
	frames    []signalFrame // innermost last
	altStack  stack
}

func (s *signalState) restoreMask() {
	if s.usualMask != nil {
		s.blocked, s.usualMask = *s.usualMask, nil
	}
}

// blockMeanwhile blocks the signals at an address until the call at hand has ended.
func (p *Process) blockMeanwhile(address uint64) error {
	set, ok := p.m.Mem.Load(address, 8)
	if !ok {
		return sandbox.EFAULT
	}
	t := p.current
	t.usualMask, t.blocked = new(t.blocked), set&^unblockable
	return nil
}

// hasSignal reports whether a signal that will not be ignored waits for the current thread.
func (p *Process) hasSignal() bool {
	return slices.ContainsFunc(slices.Concat(p.current.pending, p.pending), func(info signalInfo) bool {
		return p.current.blocked&signalBit(info.signal) == 0 && !p.ignores(info.signal)
	})
}

func (p *Process) sigsuspend(mask uint64) error {
	if err := p.blockMeanwhile(mask); err != nil {
		return err
	}
	if !p.hasSignal() {
		p.current.state, p.current.restartable = sleeping, false
	}
	return sandbox.EINTR
}

func (p *Process) sigaction(a *arguments) error {
	signal := sim.Signal(a.fd(0))
	if signal < 1 || signal > signalCount || a[1] != 0 && signalBit(signal)&unblockable != 0 {
		return sandbox.EINVAL
	}
	old := p.actions[signal]
	if a[1] != 0 {
		words, err := p.numbers(a[1], p.wordSize(), 2)
		mask, ok := p.m.Mem.Load(a[1]+2*p.wordSize(), 8)
		if err != nil || !ok {
			return sandbox.EFAULT
		}
		if words[0] > ignoreAction {
			p.m.SetSecluded(false)
		}
		if p.actions[signal] = (signalAction{words[0], words[1], mask}); p.ignores(signal) {
			p.pending.discard(signal)
			for _, t := range p.threads {
				t.pending.discard(signal)
			}
		}
	}
	return p.putOptional(a[2], append(p.encodeWords(old.handler, old.flags), encode64(old.mask)...))
}

func (p *Process) sigprocmask(a *arguments) error {
	t := p.current
	old := t.blocked
	if a[1] != 0 {
		set, ok := p.m.Mem.Load(a[1], 8)
		switch {
		case !ok:
			return sandbox.EFAULT
		case a[0] > 2:
			return sandbox.EINVAL
		}
		t.blocked = [...]uint64{old | set, old &^ set, set}[a[0]] &^ unblockable
	}
	return p.putOptional(a[2], encode64(old))
}

func (p *Process) threadOf(id uint64) *thread {
	if at := slices.IndexFunc(p.threads, func(t *thread) bool { return t.id == id }); at >= 0 {
		return p.threads[at]
	}
	return nil
}

func (p *Process) kill(process int, signal uint64) error {
	switch {
	case process != processID && process != 0:
		return sandbox.ESRCH
	case signal > signalCount:
		return sandbox.EINVAL
	case len(p.pending) >= mostPending:
		return sandbox.EAGAIN
	case signal != 0:
		p.raiseInProcess(signalInfo{signal: sim.Signal(signal), code: sentByUser})
	}
	return nil
}

func (p *Process) tgkill(process int, id, signal uint64) error {
	switch t := p.threadOf(id); {
	case t == nil || process != processID:
		return sandbox.ESRCH
	case signal > signalCount:
		return sandbox.EINVAL
	case len(t.pending) >= mostPending:
		return sandbox.EAGAIN
	case signal != 0:
		t.pending.add(signalInfo{signal: sim.Signal(signal), code: sentToThread})
		p.alert(t, sim.Signal(signal))
	}
	return nil
}

// raiseInProcess gives a signal to the first thread that does not block it, or keeps it for one that stops.
func (p *Process) raiseInProcess(info signalInfo) {
	for _, t := range p.threads {
		if t.blocked&signalBit(info.signal) == 0 {
			t.pending.add(info)
			p.alert(t, info.signal)
			return
		}
	}
	p.pending.add(info)
}

func (p *Process) ignores(signal sim.Signal) bool {
	handler := p.actions[signal].handler
	return handler == ignoreAction || handler == defaultAction && signalBit(signal)&ignoredByDefault != 0
}

func (p *Process) alert(t *thread, signal sim.Signal) {
	if t.blocked&signalBit(signal) == 0 && !p.ignores(signal) {
		p.interrupt(t, p.actions[signal].flags&restartCalls != 0)
	}
}

func (p *Process) deliverSignals() error {
	t := p.current
	if t.retries {
		return nil // it has only woken to try its call again
	}
	defer t.restoreMask()
	for {
		info, ok := t.pending.take(t.blocked)
		if !ok {
			info, ok = p.pending.take(t.blocked)
		}
		switch {
		case !ok:
			return nil
		case p.ignores(info.signal):
		case p.actions[info.signal].handler == defaultAction || !p.enterHandler(info):
			return p.m.Killed(info.signal)
		}
	}
}

// exception deals with a trap that is no system call.
func (p *Process) exception(trap hart.Stop) error {
	if trap.Cause == hart.FetchFault && p.m.PC == handlerReturn && p.leaveHandler() {
		return p.deliverSignals()
	}
	info := signalInfo{sim.SignalFor(trap.Cause), firstFaultCode, p.m.PC}
	if info.signal == sim.SIGSEGV {
		if info.address = trap.Value; p.isPastFile(trap.Value) {
			info.signal, info.code = sim.SIGBUS, beyondTheFile
		} else if p.m.Mem.Allows(trap.Value, 1, 0) {
			info.code = forbidden
		}
	}
	handled := p.actions[info.signal].handler > ignoreAction && p.current.blocked&signalBit(info.signal) == 0
	switch {
	case handled && p.enterHandler(info):
		return nil
	case info.signal != sim.SignalFor(trap.Cause):
		fault := p.m.Killed(info.signal)
		fault.Notef("%#x lies beyond the end of the file that is mapped there", trap.Value)
		return fault
	}
	return p.m.Fault(trap)
}
