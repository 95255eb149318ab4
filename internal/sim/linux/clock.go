package linux

import (
	"cmp"
	"math"
	"time"

	"rivet/internal/sim/sandbox"
)

// The clocks. All but the real-time ones count from the start of the program.
const (
	clockRealtime       = 0
	clockMonotonic      = 1
	clockProcess        = 2
	clockThread         = 3
	clockRealtimeCoarse = 5
	clockBoot           = 7

	ticksPerSecond = 100

	never = time.Duration(math.MaxInt64)
)

// clock is the host's.
type clock struct {
	start           time.Time
	alarm, interval time.Duration // of the timer that raises SIGALRM; alarm is by the monotonic clock, or zero
	// busy is how long all threads have run, up to the moment charged.
	busy, charged time.Duration
	waited        time.Duration // the sum of the waits that the program has asked for
}

func startClock() clock { return clock{start: time.Now()} }

func (p *Process) now(id uint64) time.Duration {
	switch id {
	case clockRealtime, clockRealtimeCoarse:
		return time.Duration(time.Now().UnixNano())
	case clockProcess:
		p.chargeTime()
		return p.busy
	case clockThread:
		p.chargeTime()
		return p.current.busy
	}
	return time.Since(p.start)
}

// shown is the time that the program is told. A repeatable one ticks coarsely, so that two builds of a program that
// takes a seed from the clock at its start get the same seed.
func (p *Process) shown(id uint64) time.Duration {
	const instruction, tick, date = 10 * time.Nanosecond, 10 * time.Millisecond, 1e9 * time.Second
	if !p.box.Repeatable {
		return p.now(id)
	}
	busy := (time.Duration(p.m.Retired()) * instruction).Truncate(tick)
	switch id {
	case clockRealtime, clockRealtimeCoarse:
		return date + busy + p.waited
	case clockProcess, clockThread:
		return busy
	}
	return busy + p.waited
}

// chargeTime gives the current thread the time since it was last called, or since skipIdleTime was.
func (p *Process) chargeTime() {
	now := time.Since(p.start)
	p.busy += now - p.charged
	p.current.busy += now - p.charged
	p.charged = now
}

func (p *Process) skipIdleTime() { p.charged = time.Since(p.start) }

func (p *Process) clockGettime(id, address uint64, wide bool) error {
	if id > clockBoot {
		return sandbox.EINVAL
	}
	return p.put(address, p.encodeTime(p.shown(id), 1, wide))
}

func (p *Process) clockGetres(id, address uint64, wide bool) error {
	if id > clockBoot {
		return sandbox.EINVAL
	}
	return p.putOptional(address, p.encodeTime(1, 1, wide))
}

func (p *Process) gettimeofday(a *arguments) error {
	universalTime := encode64(0)
	return cmp.Or(p.putOptional(a[0], p.encodeTime(p.shown(clockRealtime), time.Microsecond, false)), p.putOptional(a[1], universalTime))
}

// encodeTime lays out a timespec or, with a unit of 1000, a timeval. Its two members are words,
// or have 64 bits if it is wide.
func (p *Process) encodeTime(t, unit time.Duration, wide bool) []byte {
	seconds, rest := uint64(t/time.Second), uint64(t%time.Second/unit)
	if wide {
		return encode64(seconds, rest)
	}
	return p.encodeWords(seconds, rest)
}

func (p *Process) timeSize(wide bool) uint64 {
	if wide {
		return 8
	}
	return p.wordSize()
}

// readTime undoes encodeTime.
func (p *Process) readTime(address uint64, unit time.Duration, wide bool) (time.Duration, error) {
	parts, err := p.numbers(address, p.timeSize(wide), 2)
	if err != nil {
		return 0, err
	}
	if parts[1] = p.m.Word(parts[1]); int64(parts[0]) < 0 || parts[1] >= uint64(time.Second/unit) {
		return 0, sandbox.EINVAL
	}
	return time.Duration(min(parts[0], math.MaxUint32))*time.Second + time.Duration(parts[1])*unit, nil
}

// deadline reads a timespec, and returns when it ends by the monotonic clock.
func (p *Process) deadline(id uint64, absolute bool, address uint64, wide bool) (time.Duration, error) {
	t, err := p.readTime(address, 1, wide)
	if absolute {
		t -= p.shown(id)
	}
	p.waited += max(t, 0)
	return max(p.now(clockMonotonic)+t, 1), err
}

const realTimer = 0

func (p *Process) getitimer(timer, address uint64) error {
	if timer != realTimer {
		return sandbox.EINVAL
	}
	var left time.Duration
	if p.alarm != 0 {
		left = max(p.alarm-p.now(clockMonotonic), time.Microsecond)
	}
	return p.putOptional(address, append(p.encodeTime(p.interval, time.Microsecond, false), p.encodeTime(left, time.Microsecond, false)...))
}

func (p *Process) setitimer(a *arguments) error {
	interval, first := p.readTime(a[1], time.Microsecond, false)
	delay, second := p.readTime(a[1]+2*p.wordSize(), time.Microsecond, false)
	if err := cmp.Or(first, second, p.getitimer(a[0], a[2])); err != nil {
		return err
	}
	if p.alarm, p.interval = 0, 0; delay != 0 {
		p.alarm, p.interval = p.now(clockMonotonic)+delay, interval
		p.m.TickOften()
	}
	return nil
}

// ringAlarm raises SIGALRM if it is due, and returns when it next is. No thread may be on the hart.
func (p *Process) ringAlarm(now time.Duration) time.Duration {
	if p.alarm != 0 && p.alarm <= now {
		p.raiseInProcess(signalInfo{signal: sigAlarm, code: sentByKernel})
		if p.alarm = 0; p.interval != 0 {
			p.alarm = now + p.interval
		}
	}
	return cmp.Or(p.alarm, never)
}

// sleep leaves at remainder, unless that is null, how much of a relative time a signal cut off.
func (p *Process) sleep(id uint64, absolute bool, address, remainder uint64, wide bool) error {
	if id != clockRealtime && id != clockMonotonic && id != clockBoot {
		return sandbox.EINVAL
	}
	deadline, err := p.deadline(id, absolute, address, wide)
	if err != nil {
		return err
	}
	t := p.current
	if t.state, t.deadline, t.restartable = sleeping, deadline, false; !absolute {
		t.onSignal = func() { p.tellTimeLeft(deadline, remainder, wide) }
	}
	return nil
}

func (p *Process) tellTimeLeft(deadline time.Duration, address uint64, wide bool) {
	left := max(deadline-p.now(clockMonotonic), 0)
	_ = p.putOptional(address, p.encodeTime(left, 1, wide)) // the call has its result already
}

func (p *Process) times(a *arguments) (uint64, error) {
	const tick = time.Second / ticksPerSecond
	return uint64(p.shown(clockMonotonic) / tick), p.putOptional(a[0], p.encodeWords(uint64(p.shown(clockProcess)/tick), 0, 0, 0))
}

func (p *Process) getrusage(a *arguments) error {
	const children, self, thread, otherWords = -1, 0, 1, 16
	used, ok := map[int]time.Duration{children: 0, self: p.shown(clockProcess), thread: p.shown(clockThread)}[a.fd(0)]
	if !ok {
		return sandbox.EINVAL
	}
	return p.put(a[1], append(p.encodeTime(used, time.Microsecond, false), make([]byte, otherWords*p.wordSize())...))
}
