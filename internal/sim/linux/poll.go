package linux

import (
	"math/bits"

	"rivet/internal/sim/sandbox"
)

// An open descriptor is always ready, so polling waits only if it asks about none.

// ppoll is also how glibc makes pause.
func (p *Process) ppoll(a *arguments, wideTime bool) (ready uint64, err error) {
	const entrySize, readable, writable, invalid = 8, 0x1, 0x4, 0x20
	if a[1] > mostFiles {
		return 0, sandbox.EINVAL
	}
	entries, err := p.numbers(a[0], entrySize, int(a[1]))
	if err != nil {
		return 0, err
	}
	for i, entry := range entries {
		fd, events := int(int32(entry)), entry>>32&(readable|writable)
		if _, closed := p.descriptor(fd); fd < 0 {
			events = 0
		} else if closed != nil {
			events = invalid
		}
		entries[i], ready = entry&(1<<48-1)|events<<48, ready+min(events, 1)
	}
	if len(entries) > 0 && p.put(a[0], encode64(entries...)) != nil {
		return 0, sandbox.EFAULT
	}
	return ready, p.waitUnless(ready, a[2], wideTime)
}

func (p *Process) pselect(a *arguments, wideTime bool) (ready uint64, err error) {
	if a[0] > mostFiles {
		return 0, sandbox.EINVAL
	}
	size := (a[0] + 7) / 8
	for _, address := range a[1:3] {
		set, _ := p.m.Mem.Readable(address, size)
		for _, b := range set {
			ready += uint64(bits.OnesCount8(b))
		}
	}
	if err := p.putOptional(a[3], make([]byte, size)); err != nil {
		return 0, err
	}
	return ready, p.waitUnless(ready, a[4], wideTime)
}

func (p *Process) waitUnless(ready, timeout uint64, wideTime bool) error {
	switch {
	case ready > 0:
	case timeout != 0:
		return p.sleep(clockMonotonic, false, timeout, wideTime)
	default:
		p.current.state = sleeping
	}
	return nil
}
