package native

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"rivet/internal/sim/mem"
)

// All arenas lie in one reservation, each aligned to its size, so that the
// signal handler knows generated code and its arena by the address alone.
var (
	reservationStart, reservationSize uintptr //nolint:unused // the handler, in assembly, reads them
	// goHandler gets every fault that is not in generated code.
	goHandler uintptr //nolint:unused // likewise

	pool struct {
		sync.Mutex
		free [][]byte
	}
)

const mostArenas = 256

// Available reports whether this host can run generated code.
func Available() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasFMA }

// New returns an empty arena, which the caller must Close.
func New() (*Arena, error) {
	if !Available() {
		return nil, ErrUnavailable
	}
	pool.Lock()
	defer pool.Unlock()
	if reservationSize == 0 {
		if err := reserve(); err != nil {
			return nil, fmt.Errorf("cannot set up the JIT: %w", err)
		}
	}
	if len(pool.free) == 0 {
		return nil, errors.New("too many harts use the JIT at once")
	}
	bytes := pool.free[len(pool.free)-1]
	err := errors.Join(
		unix.Mprotect(bytes[:CodeSize], unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC),
		unix.Mprotect(bytes[CodeSize:], unix.PROT_READ|unix.PROT_WRITE))
	if err != nil {
		return nil, fmt.Errorf("cannot get executable memory for the JIT: %w", err)
	}
	pool.free = pool.free[:len(pool.free)-1]
	return &Arena{bytes}, nil
}

func reserve() error {
	var all []byte
	var err error
	// A limit on virtual memory may leave room for only a few.
	for count := mostArenas; all == nil; count /= 4 {
		all, err = unix.Mmap(-1, 0, (count+1)*ArenaSize, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		if err != nil && count == 1 {
			return err
		}
	}
	if err := installHandler(); err != nil {
		return errors.Join(err, unix.Munmap(all))
	}
	all = all[-mem.AddressOf(&all[0])%ArenaSize:]
	reservationStart, reservationSize = uintptr(mem.AddressOf(&all[0])), uintptr(len(all))
	for ; len(all) >= ArenaSize; all = all[ArenaSize:] {
		pool.free = append(pool.free, all[:ArenaSize:ArenaSize])
	}
	return nil
}

// installHandler puts faultHandler in front of Go's, with the same flags and mask.
func installHandler() error {
	var action struct{ handler, flags, restorer, mask uintptr }
	const maskSize = 8
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGSEGV), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0); errno != 0 {
		return errno
	}
	goHandler, action.handler = action.handler, faultHandlerAddress()
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGSEGV), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func faultHandlerAddress() uintptr

func call(code uint64)

// Run calls the code at an offset. It may change any register but RSP and RBP.
func (a *Arena) Run(offset int32) { call(a.Address(offset)) }

// Clear zeroes whole pages of the arena.
func (a *Arena) Clear(from, to int32) {
	if unix.Madvise(a.Bytes[from:to], unix.MADV_DONTNEED) != nil {
		clear(a.Bytes[from:to])
	}
}

// Close gives up the arena.
func (a *Arena) Close() error {
	if a.Bytes == nil {
		return nil
	}
	a.Clear(0, ArenaSize)
	pool.Lock()
	defer pool.Unlock()
	pool.free, a.Bytes = append(pool.free, a.Bytes), nil
	return nil
}
