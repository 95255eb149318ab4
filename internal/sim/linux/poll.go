package linux

import (
	"rivet/internal/sim/sandbox"
)

// The events of ppoll.
const (
	pollIn, pollOut, pollHungUp, pollInvalid = 0x1, 0x4, 0x10, 0x20
	pollNormalIn, pollNormalOut              = 0x40, 0x100
)

// events tells what a descriptor is ready for. Output always is, since a write waits until it is done.
func (p *Process) events(fd int) (events uint64) {
	d, err := p.descriptor(fd)
	if err != nil {
		return pollInvalid
	}
	regular := d.isRegular()
	if d.writer != nil || regular {
		events |= pollOut | pollNormalOut
	}
	if d.reader == nil && !regular {
		return events
	}
	input, hungUp := d.input()
	if input {
		events |= pollIn | pollNormalIn
	}
	if hungUp {
		events |= pollHungUp
	}
	return events
}

// ppoll is also how glibc makes pause.
func (p *Process) ppoll(a *arguments, wideTime bool) (ready uint64, err error) {
	const entrySize, wantedShift, foundShift = 8, 32, 48
	if a[1] > mostFiles {
		return 0, sandbox.EINVAL
	}
	entries, err := p.numbers(a[0], entrySize, int(a[1]))
	if err != nil {
		return 0, err
	}
	for i, entry := range entries {
		var found uint64
		if fd := int(int32(entry)); fd >= 0 {
			found = p.events(fd) & (entry>>wantedShift | pollHungUp | pollInvalid)
		}
		entries[i], ready = entry&(1<<foundShift-1)|found<<foundShift, ready+min(found, 1)
	}
	if err := p.put(a[0], encode64(entries...)); err != nil {
		return 0, err
	}
	return ready, p.waitUnless(ready, len(entries) > 0, a[2], a[3], wideTime)
}

func (p *Process) pselect(a *arguments, wideTime bool) (ready uint64, err error) {
	if a[0] > mostFiles {
		return 0, sandbox.EINVAL
	}
	size, watches := (a[0]+7)/8, false
	var found [3][]byte
	for n, wanted := range [...]uint64{pollIn | pollHungUp, pollOut, 0} {
		if a[1+n] == 0 {
			continue
		}
		set, ok := p.m.Mem.Readable(a[1+n], size)
		if !ok {
			return 0, sandbox.EFAULT
		}
		found[n] = make([]byte, size)
		for fd := range int(a[0]) {
			if set[fd/8]>>(fd%8)&1 == 0 {
				continue
			}
			watches = true
			if events := p.events(fd); events == pollInvalid {
				return 0, sandbox.EBADF
			} else if events&wanted != 0 {
				found[n][fd/8] |= 1 << (fd % 8)
				ready++
			}
		}
	}
	var mask uint64
	if a[5] != 0 {
		words, err := p.numbers(a[5], p.wordSize(), 1)
		if err != nil {
			return 0, err
		}
		mask = words[0]
	}
	// The sets must stay as they are for as long as the call may be tried again.
	if err := p.waitUnless(ready, watches, a[4], mask, wideTime); err != nil {
		return 0, err
	}
	for n, set := range found {
		if err := p.putOptional(a[1+n], set); err != nil {
			return 0, err
		}
	}
	return ready, nil
}

// waitUnless ends a poll, or makes it wait. It takes the addresses of a timeout and of the signals to
// block meanwhile, and leaves in the former what remains of it.
func (p *Process) waitUnless(ready uint64, watches bool, timeout, mask uint64, wideTime bool) (err error) {
	t := p.current
	if t.restartable = false; !t.retries && timeout != 0 {
		if t.giveUp, err = p.deadline(clockMonotonic, false, timeout, wideTime); err != nil {
			return err
		}
		t.onSignal = func() { p.tellTimeLeft(t.giveUp, timeout, wideTime) }
	}
	if !t.retries && mask != 0 {
		if err := p.blockMeanwhile(mask); err != nil {
			return err
		}
	}
	switch expired := timeout != 0 && p.now(clockMonotonic) >= t.giveUp; {
	case ready == 0 && p.hasSignal():
		return sandbox.EINTR
	case ready > 0 || expired:
		p.tellTimeLeft(t.giveUp, timeout, wideTime)
		t.restoreMask()
		return nil
	case watches || timeout != 0:
		return errWouldWait
	}
	t.state = sleeping
	return nil
}
