package linux

import (
	"slices"
	"time"

	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

func (p *Process) uname(address uint64) error {
	const fieldSize = 65
	machine := "riscv64"
	if p.is32() {
		machine = "riscv32"
	}
	var data [6 * fieldSize]byte
	for i, field := range [...]string{"Linux", "rivet", "6.1.0", "#1", machine} {
		copy(data[i*fieldSize:], field)
	}
	return p.put(address, data[:])
}

// sysinfo tells of the memory that the program may have, which glibc asks without checking for failure.
func (p *Process) sysinfo(address uint64) error {
	const processes = 1
	pages := min(p.m.Mem.Limit, p.m.Mem.Size()) / mem.PageSize
	uptime := uint64(p.shown(clockMonotonic) / time.Second)
	return p.put(address, p.encodeWords(uptime, 0, 0, 0, pages, pages, 0, 0, 0, 0, processes, 0, 0, mem.PageSize))
}

// limit is a struct rlimit.
type limit struct{ soft, hard uint64 }

// The resources that have limits.
const (
	limitTime, limitFileSize, limitData, limitStack          = 0, 1, 2, 3
	limitProcesses, limitOpenFiles, limitSpace, limitSignals = 6, 7, 9, 11

	limitCount = 16
	unlimited  = ^uint64(0)
)

// fixedLimits are those that the simulator could not hold a program to. Of the rest it enforces that on
// open files, and the others are about what it never does, such as dumping core.
var fixedLimits = []uint64{limitTime, limitFileSize, limitData, limitStack, limitProcesses, limitSpace, limitSignals}

func (p *Process) setDefaultLimits() {
	for resource := range p.limits {
		p.limits[resource] = limit{unlimited, unlimited}
	}
	p.limits[limitStack], p.limits[limitOpenFiles] = limit{p.stackSize, p.stackSize}, limit{mostFiles, mostFiles}
}

// prlimit takes the addresses of limits whose members have size bytes.
func (p *Process) prlimit(process int, resource, wanted, previous, size uint64) error {
	if process != 0 && process != processID {
		return sandbox.ESRCH
	}
	if resource >= limitCount {
		return sandbox.EINVAL
	}
	old := p.limits[resource]
	if wanted != 0 {
		words, err := p.numbers(wanted, size, 2)
		if err != nil {
			return err
		}
		switch l := (limit{words[0], words[1]}); {
		case l.soft > l.hard:
			return sandbox.EINVAL
		case l.hard > old.hard, l.soft != old.soft && slices.Contains(fixedLimits, resource):
			return sandbox.EPERM
		default:
			p.limits[resource] = l
		}
	}
	return p.putOptional(previous, append(encode64(old.soft)[:size], encode64(old.hard)[:size]...))
}

func (p *Process) checkThread(id uint64) error {
	if id != 0 && p.threadOf(id) == nil {
		return sandbox.ESRCH
	}
	return nil
}

// setAffinity accepts any set of processors that has the only one.
func (p *Process) setAffinity(a *arguments) error {
	first, ok := p.m.Mem.Load(a[2], 1)
	switch {
	case !ok:
		return sandbox.EFAULT
	case a[1] == 0 || first&1 == 0:
		return sandbox.EINVAL
	}
	return p.checkThread(a[0])
}

func (p *Process) getAffinity(a *arguments) (uint64, error) {
	if a[1] == 0 || a[1]%p.wordSize() != 0 {
		return 0, sandbox.EINVAL
	}
	if err := p.checkThread(a[0]); err != nil {
		return 0, err
	}
	return p.wordSize(), p.put(a[2], p.encodeWords(1))
}

func (p *Process) getrandom(a *arguments) (uint64, error) {
	const allFlags = 0b111
	if a[2]&^allFlags != 0 {
		return 0, sandbox.EINVAL
	}
	data, ok := p.m.Mem.Writable(a[0], a[1])
	if !ok {
		return 0, sandbox.EFAULT
	}
	return transferred(p.random.Read(data))
}
