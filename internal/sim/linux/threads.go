package linux

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/sandbox"
)

const mostThreads = 4096

type threadState uint8

const (
	running threadState = iota
	ready
	sleeping
	waiting // on a futex
	ended
)

type thread struct {
	id      uint64
	state   threadState
	context hart.Context // unless it is the current one

	deadline time.Duration // of a sleep or a wait, by the monotonic clock; zero for none
	futex    uint64
	bitset   uint32
	ticket   uint64 // orders the waiters
	blockedCall

	busy time.Duration // how long it has run

	clearOnExit uint64 // the address of its ID, which a joiner waits on
	signalState
}

// blockedCall is what is kept of the system call that a thread sleeps or waits in.
type blockedCall struct {
	// retries says that the call has not completed, and is made again when the thread wakes.
	retries bool
	// restartable says that after a handler with SA_RESTART it is made again, with its first argument.
	restartable   bool
	firstArgument uint64
	onSignal      func()
	// giveUp is when a poll that is being retried times out; zero for never.
	giveUp time.Duration
}

// errWouldWait makes a system call be tried again shortly. Meanwhile other threads and the timer go on.
var errWouldWait = errors.New("the call must wait for the host")

const (
	retryInterval = time.Millisecond
	ecallLength   = 4
)

// waitIf turns EAGAIN into a wait.
func waitIf(blocking bool, err error) error {
	if blocking && err != nil && sandbox.ErrnoOf(err) == sandbox.EAGAIN {
		return errWouldWait
	}
	return err
}

// isAlone reports whether nothing happens but what the current thread does.
func (p *Process) isAlone() bool { return len(p.threads) == 1 && p.alarm == 0 }

// scheduler gives the threads the hart in turn.
type scheduler struct {
	threads    []*thread
	current    *thread
	lastID     uint64
	tickets    uint64
	exitStatus sim.Exit // of the first thread
}

// Tick implements sim.System.
func (p *Process) Tick(ctx context.Context) error {
	if p.isAlone() {
		return nil
	}
	p.ctx, p.current.state = ctx, ready
	if err := p.reschedule(); err != nil {
		return err
	}
	return p.deliverSignals()
}

// reschedule moves on to the next thread that can run, waiting for one if need be.
func (p *Process) reschedule() error {
	p.chargeTime()
	defer p.skipIdleTime()
	p.m.Save(&p.current.context)
	at := slices.Index(p.threads, p.current)
	if p.current.state == ended {
		p.threads = slices.Delete(p.threads, at, at+1)
	} else {
		at++
	}
	for {
		now := p.now(clockMonotonic)
		soonest := p.ringAlarm(now)
		for i := range p.threads {
			t := p.threads[(at+i)%len(p.threads)]
			if t.state != ready && t.deadline != 0 {
				if soonest = min(soonest, t.deadline); t.deadline <= now && t.state == waiting {
					p.fail(t, sandbox.ETIMEDOUT)
				} else if t.deadline <= now {
					t.state = ready
				}
			}
			if t.state == ready {
				p.switchTo(t)
				return nil
			}
		}
		if soonest == never {
			p.giveUpWaiting()
			return p.m.Stuck("deadlock: every thread waits for another")
		}
		select {
		case <-p.ctx.Done():
			p.giveUpWaiting()
			return p.m.Interrupted()
		case <-time.After(soonest - now):
		}
	}
}

func (p *Process) switchTo(t *thread) {
	if p.m.Restore(&t.context); t != p.current {
		p.m.DropReservation()
	}
	p.current, t.state, t.deadline = t, running, 0
}

// giveUpWaiting leaves the first thread on the hart, for a report to show and a debugger to resume.
func (p *Process) giveUpWaiting() {
	p.interrupt(p.threads[0], false)
	p.switchTo(p.threads[0])
}

// fail ends the system call that a thread is blocked in, with an error.
func (p *Process) fail(t *thread, errno sandbox.Errno) {
	if t.retries {
		t.context.PC += ecallLength
	}
	t.state, t.blockedCall, t.context.Slots[hart.A0] = ready, blockedCall{}, p.m.Word(-uint64(errno))
}

// interrupt wakes a thread for a signal, if it is blocked.
func (p *Process) interrupt(t *thread, restart bool) {
	blocked := t.state == sleeping || t.state == waiting || t.state == ready && t.retries
	switch {
	case !blocked:
	case restart && t.restartable:
		if !t.retries {
			t.context.PC -= ecallLength
		}
		t.state, t.context.Slots[hart.A0] = ready, t.firstArgument
		t.blockedCall = blockedCall{}
	default:
		if t.onSignal != nil {
			t.onSignal()
		}
		p.fail(t, sandbox.EINTR)
	}
}

func encodeID(id uint64) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(id)) }

func (p *Process) clone(a *arguments) (uint64, error) {
	const (
		isThread                = 0x10f00 // and shares memory, directory, descriptors and handlers
		setsTLS, tellsParent    = 0x80000, 0x100000
		clearsID, tellsNewChild = 0x200000, 0x1000000
	)
	flags, stack, parentID, tls, childID := a[0], a[1], a[2], a[3], a[4]
	switch {
	case flags&isThread != isThread:
		return 0, sandbox.ENOSYS
	case len(p.threads) == mostThreads:
		return 0, sandbox.EAGAIN
	}
	p.lastID++
	t := &thread{id: p.lastID, state: ready}
	t.blocked = p.current.blocked
	p.m.Save(&t.context)
	t.context.ClearStates()
	t.context.PC, t.context.Slots[hart.A0] = p.m.PC+ecallLength, 0
	if stack != 0 {
		t.context.Slots[hart.SP] = stack
	}
	if flags&setsTLS != 0 {
		t.context.Slots[hart.TP] = tls
	}
	if flags&clearsID != 0 {
		t.clearOnExit = childID
	}
	if flags&tellsParent != 0 && p.put(parentID, encodeID(t.id)) != nil || flags&tellsNewChild != 0 && p.put(childID, encodeID(t.id)) != nil {
		return 0, sandbox.EFAULT
	}
	p.threads = append(p.threads, t)
	p.m.TickOften()
	p.m.SetSecluded(false)
	return t.id, nil
}

func (p *Process) exitThread(status uint64) error {
	t := p.current
	if t.id == processID {
		p.exitStatus = sim.Exit(uint8(status))
	}
	if len(p.threads) == 1 {
		return p.exitStatus
	}
	if t.state = ended; t.clearOnExit != 0 && p.put(t.clearOnExit, encodeID(0)) == nil {
		p.wake(t.clearOnExit, 1, math.MaxUint32)
	}
	return nil
}

// waiters returns at most limit of the threads that wait on a futex, the earliest first.
func (p *Process) waiters(address uint64, limit, bitset uint32) []*thread {
	var found []*thread
	for _, t := range p.threads {
		if t.state == waiting && t.futex == address && t.bitset&bitset != 0 {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b *thread) int { return int(a.ticket - b.ticket) })
	return found[:min(len(found), int(limit))]
}

func (p *Process) wake(address uint64, limit, bitset uint32) uint64 {
	woken := p.waiters(address, limit, bitset)
	for _, t := range woken {
		t.state = ready
	}
	return uint64(len(woken))
}

func (p *Process) futex(a *arguments, wideTime bool) (uint64, error) {
	const (
		wait, wake, requeue, compareRequeue, waitBitset, wakeBitset = 0, 1, 3, 4, 9, 10
		private, realtime                                           = 128, 256
	)
	address, operation, value, bitset := a[0], uint32(a[1])&^(private|realtime), uint32(a[2]), uint32(math.MaxUint32)
	if operation == waitBitset || operation == wakeBitset {
		bitset = uint32(a[5])
	}
	held, readable := p.m.Mem.Load(address, 4)
	switch {
	case address%4 != 0 || bitset == 0:
		return 0, sandbox.EINVAL
	case operation == wake || operation == wakeBitset:
		return p.wake(address, value, bitset), nil
	case !readable:
		return 0, sandbox.EFAULT
	case operation == compareRequeue && uint32(held) != uint32(a[5]):
		return 0, sandbox.EAGAIN
	case operation == requeue || operation == compareRequeue:
		woken := p.wake(address, value, bitset)
		moved := p.waiters(address, uint32(a[3]), bitset)
		for _, t := range moved {
			t.futex = a[4]
		}
		return woken + uint64(len(moved)), nil
	case operation != wait && operation != waitBitset:
		return 0, sandbox.ENOSYS
	case uint32(held) != value:
		return 0, sandbox.EAGAIN
	}
	t := p.current
	if a[3] != 0 {
		id := uint64(clockMonotonic)
		if a[1]&realtime != 0 {
			id = clockRealtime
		}
		var err error
		if t.deadline, err = p.deadline(id, operation == waitBitset, a[3], wideTime); err != nil {
			return 0, err
		}
	}
	p.tickets++
	t.restartable = a[3] == 0
	t.state, t.futex, t.bitset, t.ticket = waiting, address, bitset, p.tickets
	return 0, nil
}
