package linux

import (
	"context"
	"errors"
	"time"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

// arguments are a0 to a5.
type arguments [6]uint64

// fd reads an argument as a C int, which is how descriptors are passed.
func (a *arguments) fd(i int) int { return int(int32(a[i])) }

// Trap implements sim.System.
func (p *Process) Trap(ctx context.Context, trap hart.Stop) error {
	m := p.m
	p.ctx = ctx
	if trap.Cause != hart.UserCall {
		return p.exception(trap)
	}
	number := m.X(hart.A7)
	if m.Set.NumX() == 16 {
		number = m.X(5) // an E base has no a7, and uses t0
	}
	result, err := p.serve(number, (*arguments)(m.Slots[hart.A0:]))
	if err != nil {
		if ctx.Err() != nil {
			return m.Interrupted()
		}
		if sim.Status(err) != sim.StatusFailure || errors.Is(err, sim.Exit(sim.StatusFailure)) {
			m.Complete()
			return err
		}
		result = -uint64(sandbox.ErrnoOf(err))
	}
	m.SetX(hart.A0, result)
	m.Complete()
	if p.current.state != running {
		if err := p.reschedule(); err != nil {
			return err
		}
	}
	return p.deliverSignals()
}

// serve makes a system call. RV32 has the calls with 64-bit time under numbers from 403 on.
func (p *Process) serve(number uint64, a *arguments) (uint64, error) {
	switch number {
	case 17:
		return p.getcwd(a)
	case 23:
		return p.dup(a.fd(0), 0)
	case 24:
		return p.dup3(a)
	case 25:
		return p.fcntl(a)
	case 29:
		return 0, p.ioctl(a)
	case 34:
		return 0, p.mkdirat(a)
	case 35:
		return 0, p.unlinkat(a)
	case 36:
		return 0, p.symlinkat(a)
	case 37:
		return 0, p.linkat(a)
	case 45:
		return 0, p.truncate(a)
	case 46:
		return 0, p.ftruncate(a)
	case 48, 439:
		return 0, p.faccessat(a)
	case 49:
		return 0, p.chdir(p.path(atWorkingDirectory, a[0]))
	case 50:
		return 0, p.chdir(p.pathOf(a.fd(0)))
	case 52:
		return 0, p.chmod(a.fd(0), 0, a[1])
	case 53:
		return 0, p.chmod(a.fd(0), a[1], a[2])
	case 56:
		return p.openat(a)
	case 57:
		return 0, p.closeFile(a.fd(0))
	case 61:
		return p.getdents(a)
	case 62:
		return p.lseek(a)
	case 63:
		return p.read(a.fd(0), a[1], a[2])
	case 64:
		return p.write(a.fd(0), a[1], a[2])
	case 65:
		return p.vectored(p.read, a)
	case 66:
		return p.vectored(p.write, a)
	case 67, 68:
		return p.positioned(a, number == 68)
	case 78:
		return p.readlinkat(a)
	case 79:
		return 0, p.stat(a.fd(0), a[1], a[3], a[2], encodeStat)
	case 80:
		return 0, p.stat(a.fd(0), 0, atEmptyPath, a[1], encodeStat)
	case 32, 82, 83: // flock, fsync, fdatasync
		_, err := p.descriptor(a.fd(0))
		return 0, err
	case 72, 413:
		return p.pselect(a, number == 413)
	case 73, 414:
		return p.ppoll(a, number == 414)
	case 88, 412:
		return 0, p.utimensat(a, number == 412)
	case 276:
		return 0, p.renameat(a)
	case 291:
		return 0, p.stat(a.fd(0), a[1], a[2], a[4], encodeStatx)

	case 93:
		return 0, p.exitThread(a[0])
	case 94:
		return 0, sim.Exit(uint8(a[0]))
	case 96: // set_tid_address
		p.current.clearOnExit = a[0]
		return p.current.id, nil
	case 98, 422:
		return p.futex(a, number == 422)
	case 124: // sched_yield
		p.current.state = ready
		return 0, nil
	case 178: // gettid
		return p.current.id, nil
	case 220:
		return p.clone(a)

	case 101:
		return 0, p.sleep(clockMonotonic, false, a[0], false)
	case 102:
		return 0, p.getitimer(a[0], a[1])
	case 103:
		return 0, p.setitimer(a)
	case 113, 403:
		return 0, p.put(a[1], p.encodeTime(p.now(a[0]), 1, number == 403))
	case 114, 406: // clock_getres
		return 0, p.putOptional(a[1], p.encodeTime(1, 1, number == 406))
	case 115, 407:
		return 0, p.sleep(a[0], a[1]&1 != 0, a[2], number == 407)
	case 153:
		return p.times(a)
	case 165:
		return 0, p.getrusage(a)
	case 169: // gettimeofday
		return 0, p.putOptional(a[0], p.encodeTime(p.now(clockRealtime), 1000, false))

	case 129: // kill
		return 0, p.kill(p.receiverOf(a[1]).id, a[0], a[1])
	case 130: // tkill
		return 0, p.kill(a[0], processID, a[1])
	case 131: // tgkill
		return 0, p.kill(a[1], a[0], a[2])
	case 132:
		return 0, p.sigaltstack(a)
	case 134:
		return 0, p.sigaction(a)
	case 135:
		return 0, p.sigprocmask(a)

	case 214:
		return p.brk(a[0])
	case 215:
		return 0, p.munmap(a[0], a[1])
	case 216:
		return p.mremap(a)
	case 222:
		return p.mmap(a)
	case 226:
		return 0, p.mprotect(a)
	case 233:
		return 0, p.madvise(a)
	case 259: // riscv_flush_icache
		p.m.Mem.Fence()
		return 0, nil

	case 99, 122, 166, 227, 283: // set_robust_list, sched_setaffinity, umask, msync, membarrier
		return 0, nil
	case 123: // sched_getaffinity
		return p.wordSize(), p.put(a[2], p.encodeWords(1))
	case 160:
		return 0, p.uname(a[0])
	case 168: // getcpu
		return 0, errors.Join(p.putOptional(a[0], encodeID(0)), p.putOptional(a[1], encodeID(0)))
	case 179:
		return 0, p.sysinfo(a[0])
	case 172: // getpid
		return processID, nil
	case 173: // getppid
		return 1, nil
	case 174, 175, 176, 177: // getuid, geteuid, getgid, getegid
		return userID, nil
	case 163: // getrlimit
		return 0, p.put(a[1], p.encodeWords(p.resourceLimit(a[0]), p.resourceLimit(a[0])))
	case 261: // prlimit64
		return 0, p.putOptional(a[3], encode64(p.resourceLimit(a[1]), p.resourceLimit(a[1])))
	case 278:
		return p.getrandom(a)

	case 198, 199, 221, 281: // socket, socketpair, execve, execveat
		return 0, sandbox.EACCES
	case 95, 260: // waitid, wait4
		return 0, sandbox.ECHILD
	}
	return 0, sandbox.ENOSYS
}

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
	uptime := uint64(p.now(clockMonotonic) / time.Second)
	return p.put(address, p.encodeWords(uptime, 0, 0, 0, pages, pages, 0, 0, 0, 0, processes, 0, 0, mem.PageSize))
}

func (p *Process) resourceLimit(resource uint64) uint64 {
	const stack, openFiles = 3, 7
	switch resource {
	case stack:
		return p.stackSize
	case openFiles:
		return mostFiles
	}
	return ^uint64(0)
}

func (p *Process) getrandom(a *arguments) (uint64, error) {
	data, ok := p.m.Mem.Writable(a[0], a[1])
	if !ok {
		return 0, sandbox.EFAULT
	}
	return transferred(p.random.Read(data))
}
