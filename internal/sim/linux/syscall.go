package linux

import (
	"context"
	"errors"
	"slices"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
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
	t := p.current
	if !t.retries {
		t.blockedCall = blockedCall{firstArgument: m.X(hart.A0), restartable: true}
	}
	result, err := p.serve(number, (*arguments)(m.Slots[hart.A0:]))
	if t.retries = errors.Is(err, errWouldWait); t.retries {
		t.state, t.deadline = sleeping, p.now(clockMonotonic)+retryInterval
		return p.carryOn()
	}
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
	return p.carryOn()
}

// carryOn goes on after a system call, with another thread if this one is blocked.
func (p *Process) carryOn() error {
	if p.current.state != running {
		if err := p.reschedule(); err != nil {
			return err
		}
	}
	return p.deliverSignals()
}

// RV32 has the calls with 64-bit time under numbers of their own, and statx in place of fstatat and fstat.
const firstWideTime, lastWideTime = 403, 423

var onlyOnRV64 = []uint64{79, 80}

// serve makes a system call. It does what Linux does, or fails.
func (p *Process) serve(number uint64, a *arguments) (uint64, error) {
	if p.is32() && slices.Contains(onlyOnRV64, number) || !p.is32() && number >= firstWideTime && number <= lastWideTime {
		return 0, sandbox.ENOSYS
	}
	switch number {
	case 17:
		return p.getcwd(a)
	case 23:
		return p.dup(a.fd(0), 0, false)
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
	case 48:
		return 0, p.faccessat(a, 0)
	case 439:
		return 0, p.faccessat(a, a[3])
	case 49:
		return 0, p.chdir(a[0])
	case 50:
		return 0, p.fchdir(a.fd(0))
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
	case 67:
		return p.positioned(p.read, a)
	case 68:
		return p.positioned(p.write, a)
	case 78:
		return p.readlinkat(a)
	case 79:
		return 0, p.stat(a.fd(0), a[1], a[3], a[2], encodeStat)
	case 80:
		return 0, p.stat(a.fd(0), 0, atEmptyPath, a[1], encodeStat)
	case 32:
		return 0, p.flock(a)
	case 82, 83: // and fdatasync
		return 0, p.fsync(a.fd(0))
	case 166: // umask
		old := p.umask
		p.umask = hostMode(a[0]).Perm()
		return uint64(old), nil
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
		return 0, p.sleep(clockMonotonic, false, a[0], a[1], false)
	case 102:
		return 0, p.getitimer(a[0], a[1])
	case 103:
		return 0, p.setitimer(a)
	case 113, 403:
		return 0, p.clockGettime(a[0], a[1], number == 403)
	case 114, 406:
		return 0, p.clockGetres(a[0], a[1], number == 406)
	case 115, 407:
		return 0, p.sleep(a[0], a[1]&1 != 0, a[2], a[3], number == 407)
	case 153:
		return p.times(a)
	case 165:
		return 0, p.getrusage(a)
	case 169:
		return 0, p.gettimeofday(a)

	case 129:
		return 0, p.kill(a.fd(0), a[1])
	case 130: // tkill
		return 0, p.tgkill(processID, a[0], a[1])
	case 131:
		return 0, p.tgkill(a.fd(0), a[1], a[2])
	case 133:
		return 0, p.sigsuspend(a[0])
	case 136: // rt_sigpending
		return 0, p.put(a[0], encode64((p.pending.set()|p.current.pending.set())&p.current.blocked))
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
		return 0, p.mprotect(a[0], a[1], a[2])
	case 227:
		return 0, p.msync(a[0], a[1], a[2])
	case 233:
		return 0, p.madvise(a[0], a[1], a[2])
	case 259: // riscv_flush_icache
		p.m.Mem.Fence()
		return 0, nil

	case 122:
		return 0, p.setAffinity(a)
	case 123:
		return p.getAffinity(a)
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
		return 0, p.prlimit(0, a[0], 0, a[1], p.wordSize())
	case 164: // setrlimit
		return 0, p.prlimit(0, a[0], a[1], 0, p.wordSize())
	case 261:
		return 0, p.prlimit(a.fd(0), a[1], a[2], a[3], 8)
	case 278:
		return p.getrandom(a)

	case 198, 199, 221, 281: // socket, socketpair, execve, execveat
		return 0, sandbox.EACCES
	case 95, 260: // waitid, wait4
		return 0, sandbox.ECHILD
	}
	return 0, sandbox.ENOSYS
}
