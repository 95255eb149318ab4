package linux

import (
	"math/bits"
	"slices"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/sandbox"
)

// Signals come from the program itself, its timer and its faults. The interrupted registers stay
// with the simulator, so a handler cannot change them.

const (
	signalCount = 64
	sigAlarm    = 14
	// handlerReturn is the return address of a handler. Nothing is mapped there.
	handlerReturn = 0xfe0

	defaultAction, ignoreAction = 0, 1
	noDefer, resetHandler       = 0x40000000, 0x80000000
	onAltStack                  = 0x08000000

	unblockable      = 1<<(9-1) | 1<<(19-1)                          // SIGKILL and SIGSTOP
	ignoredByDefault = 1<<(17-1) | 1<<(18-1) | 1<<(23-1) | 1<<(28-1) // SIGCHLD, SIGCONT, SIGURG and SIGWINCH
)

type signalAction struct{ handler, flags, mask uint64 }

type signalState struct {
	blocked, pending uint64
	frames           []signalFrame // innermost last
	altStack         stack
}

type stack struct{ base, size uint64 }

func (s stack) holds(sp uint64) bool { return sp-s.base < s.size }

// signalFrame is what a running handler interrupted.
type signalFrame struct {
	sp, blocked uint64
	context     hart.Context
}

func signalBit(signal sim.Signal) uint64 { return 1 << (signal - 1) }

func (p *Process) sigaction(a *arguments) error {
	if a[0] < 1 || a[0] > signalCount || a[1] != 0 && signalBit(sim.Signal(a[0]))&unblockable != 0 {
		return sandbox.EINVAL
	}
	old := p.actions[a[0]]
	if a[1] != 0 {
		words, err := p.numbers(a[1], p.wordSize(), 2)
		mask, ok := p.m.Mem.Load(a[1]+2*p.wordSize(), 8)
		if err != nil || !ok {
			return sandbox.EFAULT
		}
		p.actions[a[0]] = signalAction{words[0], words[1], mask}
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

func (p *Process) kill(threadID, process, signal uint64) error {
	at := slices.IndexFunc(p.threads, func(t *thread) bool { return t.id == threadID })
	switch {
	case at < 0 || process != processID && process != 0:
		return sandbox.ESRCH
	case signal > signalCount:
		return sandbox.EINVAL
	case signal != 0:
		p.raise(p.threads[at], sim.Signal(signal))
	}
	return nil
}

// receiverOf returns the thread that gets a signal for the whole process: the first that does not block it.
func (p *Process) receiverOf(signal uint64) *thread {
	return p.threads[max(slices.IndexFunc(p.threads, func(t *thread) bool { return t.blocked>>(signal-1)&1 == 0 }), 0)]
}

func (p *Process) ignores(signal sim.Signal) bool {
	handler := p.actions[signal].handler
	return handler == ignoreAction || handler == defaultAction && signalBit(signal)&ignoredByDefault != 0
}

func (p *Process) raise(t *thread, signal sim.Signal) {
	t.pending |= signalBit(signal)
	if t.blocked&signalBit(signal) == 0 && !p.ignores(signal) && (t.state == sleeping || t.state == waiting) {
		p.interrupt(t, sandbox.EINTR)
	}
}

func (p *Process) sigaltstack(a *arguments) error {
	const inUse, disabled = 1, 2
	t := p.current
	flags, old := uint64(0), t.altStack
	if old.size == 0 {
		flags = disabled
	} else if old.holds(p.m.X(hart.SP)) {
		flags = inUse
	}
	if a[0] != 0 {
		words, err := p.numbers(a[0], p.wordSize(), 3)
		switch {
		case err != nil:
			return err
		case flags == inUse:
			return sandbox.EPERM
		case words[1]&disabled != 0:
			t.altStack = stack{}
		default:
			t.altStack = stack{words[0], words[2]}
		}
	}
	return p.putOptional(a[1], p.encodeWords(old.base, flags, old.size))
}

func (p *Process) deliverSignals() error {
	for t := p.current; t.pending&^t.blocked != 0; {
		signal := sim.Signal(bits.TrailingZeros64(t.pending&^t.blocked) + 1)
		t.pending &^= signalBit(signal)
		if !p.ignores(signal) && (p.actions[signal].handler == defaultAction || !p.enterHandler(signal, 0)) {
			return p.m.Killed(signal)
		}
	}
	return nil
}

// exception deals with a trap that is no system call.
func (p *Process) exception(trap hart.Stop) error {
	t, signal := p.current, sim.SignalFor(trap.Cause)
	if trap.Cause == hart.FetchFault && p.m.PC == handlerReturn {
		if t.dropFramesBelow(p.m.X(hart.SP)); len(t.frames) > 0 {
			frame := &t.frames[len(t.frames)-1]
			t.blocked, t.frames = frame.blocked, t.frames[:len(t.frames)-1]
			p.m.Restore(&frame.context)
			return p.deliverSignals()
		}
	}
	if p.actions[signal].handler <= ignoreAction || t.blocked&signalBit(signal) != 0 || !p.enterHandler(signal, trap.Value) {
		return p.m.Fault(trap)
	}
	return nil
}

// dropFramesBelow forgets the handlers that were left by longjmp.
func (s *signalState) dropFramesBelow(sp uint64) {
	for len(s.frames) > 0 && s.frames[len(s.frames)-1].sp < sp {
		s.frames = s.frames[:len(s.frames)-1]
	}
}

// enterHandler reports false if the stack has no room.
func (p *Process) enterHandler(signal sim.Signal, address uint64) bool {
	const infoSize, contextSize = 128, 1024
	m, t, action := p.m, p.current, &p.actions[signal]
	top := m.X(hart.SP)
	if action.flags&onAltStack != 0 && t.altStack.size != 0 && !t.altStack.holds(top) {
		top = t.altStack.base + t.altStack.size
	}
	frame := signalFrame{sp: (top - infoSize - contextSize) &^ 15, blocked: t.blocked}
	data := make([]byte, infoSize+contextSize)
	data[0] = byte(signal)
	copy(data[8+p.wordSize():], p.encodeWords(address))
	if p.put(frame.sp, data) != nil {
		return false
	}
	m.Save(&frame.context)
	t.dropFramesBelow(m.X(hart.SP))
	t.frames = append(t.frames, frame)

	m.PC = action.handler
	m.SetX(hart.SP, frame.sp)
	m.SetX(hart.RA, handlerReturn)
	for i, arg := range [...]uint64{uint64(signal), frame.sp, frame.sp + infoSize} {
		m.SetX(hart.A0+hart.Slot(i), arg)
	}
	if t.blocked |= action.mask &^ unblockable; action.flags&noDefer == 0 {
		t.blocked |= signalBit(signal)
	}
	if action.flags&resetHandler != 0 {
		*action = signalAction{}
	}
	return true
}
