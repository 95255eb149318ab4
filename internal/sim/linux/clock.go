package linux

import (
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
)

// clock is the host's.
type clock struct{ start time.Time }

func startClock() clock { return clock{time.Now()} }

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

// deadline reads a timespec, and returns when it ends by the monotonic clock.
func (p *Process) deadline(id uint64, absolute bool, address uint64, wide bool) (time.Duration, error) {
	size := p.wordSize()
	if wide {
		size = 8
	}
	parts, err := p.numbers(address, size, 2)
	if err != nil {
		return 0, err
	}
	if parts[1] = p.m.Word(parts[1]); int64(parts[0]) < 0 || parts[1] >= uint64(time.Second) {
		return 0, sandbox.EINVAL
	}
	t := time.Duration(min(parts[0], math.MaxUint32))*time.Second + time.Duration(parts[1])
	if absolute {
		t -= p.now(id)
	}
	return max(p.now(clockMonotonic)+t, 1), nil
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
