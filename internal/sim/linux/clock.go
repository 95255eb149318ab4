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
	clockRealtimeCoarse = 5

	ticksPerSecond = 100

	never = time.Duration(math.MaxInt64)
)

// clock is the host's.
type clock struct {
	start           time.Time
	alarm, interval time.Duration // of the timer that raises SIGALRM; alarm is by the monotonic clock, or zero
}

func startClock() clock { return clock{start: time.Now()} }

func (c clock) now(id uint64) time.Duration {
	if id == clockRealtime || id == clockRealtimeCoarse {
		return time.Duration(time.Now().UnixNano())
	}
	return time.Since(c.start)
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
		t -= p.now(id)
	}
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
	if p.alarm, p.interval = 0, interval; delay != 0 {
		p.alarm = p.now(clockMonotonic) + delay
		p.m.TickOften()
	}
	return nil
}

// ringAlarm raises SIGALRM if it is due, and returns when it next is. No thread may be on the hart.
func (p *Process) ringAlarm(now time.Duration) time.Duration {
	if p.alarm != 0 && p.alarm <= now {
		p.raise(p.receiverOf(sigAlarm), sigAlarm)
		if p.alarm = 0; p.interval != 0 {
			p.alarm = now + p.interval
		}
	}
	return cmp.Or(p.alarm, never)
}

func (p *Process) sleep(id uint64, absolute bool, address uint64, wide bool) error {
	deadline, err := p.deadline(id, absolute, address, wide)
	if err == nil {
		p.current.state, p.current.deadline = sleeping, deadline
	}
	return err
}

func (p *Process) times(a *arguments) (uint64, error) {
	ticks := uint64(p.now(clockMonotonic) / (time.Second / ticksPerSecond))
	return ticks, p.putOptional(a[0], p.encodeWords(ticks, 0, 0, 0))
}

func (p *Process) getrusage(a *arguments) error {
	const otherWords = 16
	return p.put(a[1], append(p.encodeTime(p.now(clockMonotonic), 1000, false), make([]byte, otherWords*p.wordSize())...))
}
