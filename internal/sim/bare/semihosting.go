package bare

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/sandbox"
)

// The operations of Arm's semihosting, which RISC-V's takes over.
const (
	sysOpen, sysClose, sysWriteC, sysWrite0 = 0x01, 0x02, 0x03, 0x04
	sysWrite, sysRead, sysReadC, sysIsError = 0x05, 0x06, 0x07, 0x08
	sysIsTTY, sysSeek, sysLength            = 0x09, 0x0a, 0x0c
	sysRemove, sysRename, sysClock, sysTime = 0x0e, 0x0f, 0x10, 0x11
	sysErrno, sysCommandLine, sysHeapInfo   = 0x13, 0x15, 0x16
	sysExit, sysExitExtended                = 0x18, 0x20
	sysElapsed, sysTickFrequency            = 0x30, 0x31
)

const (
	// nominalFrequency is the rate of cycles, which are the only clock, on a hart without devices.
	nominalFrequency = 1_000_000_000
	mostHandles      = 1024
	// features offers the extended exit, and standard error.
	features = "SHFB\x03"
)

type semihost struct {
	handles   []*handle // numbered from 1
	errno     sandbox.Errno
	frequency uint64
}

// handle is a stream of the console, or something that can seek.
type handle struct {
	io.Reader
	io.Writer
	seeker io.Seeker
	file   *os.File
}

func (b *Board) serveSemihosting() error {
	defer b.watch()
	result, err := b.semihostingCall(b.m.X(hart.A0), b.m.X(hart.A0+1))
	if exit, ok := errors.AsType[sim.Exit](err); ok {
		b.m.Complete()
		return exit
	}
	if b.ctx.Err() != nil {
		return b.m.Interrupted()
	}
	if err != nil {
		result, b.errno = ^uint64(0), sandbox.ErrnoOf(err)
	}
	b.m.SetX(hart.A0, result)
	b.m.Complete()
	return nil
}

func (b *Board) semihostingCall(operation, block uint64) (uint64, error) {
	m, size := b.m, b.m.Set.XLEN/8
	var a [4]uint64
	for i := range a {
		a[i], _ = m.Mem.Load(block+uint64(i*size), size)
	}
	text := func(address, length uint64) string {
		data, _ := m.Mem.Readable(address, length)
		return string(data)
	}
	path := func(address, length uint64) string { return sandbox.Abs(b.box.Cwd, text(address, length)) }

	switch operation {
	case sysOpen:
		return b.open(text(a[0], a[2]), a[1])
	case sysClose:
		return 0, b.closeHandle(a[0])
	case sysWriteC, sysWrite0:
		length := uint64(1)
		if operation == sysWrite0 {
			for length = 0; text(block+length, 1) > "\x00"; {
				length++
			}
		}
		_, err := io.WriteString(b.box.Stdout, text(block, length))
		return 0, err
	case sysReadC:
		var c [1]byte
		if n, err := sandbox.Read(b.ctx, b.box.Stdin, c[:]); n == 0 {
			return ^uint64(0), err
		}
		return uint64(c[0]), nil
	case sysWrite, sysRead, sysIsTTY, sysSeek, sysLength:
		return b.useHandle(operation, a)
	case sysIsError:
		return a[0] >> (m.Set.XLEN - 1), nil
	case sysRemove:
		return 0, b.box.Remove(path(a[0], a[1]))
	case sysRename:
		return 0, b.box.Rename(path(a[0], a[1]), path(a[2], a[3]))
	case sysClock:
		cycles, err := m.Cycles()
		return scale(cycles, 100, b.frequency, false), err
	case sysTime:
		return uint64(time.Now().Unix()), nil
	case sysElapsed:
		cycles, err := m.Cycles()
		return 0, cmp.Or(err, faultUnless(b.put(block, 8, cycles)))
	case sysTickFrequency:
		return b.frequency, nil
	case sysErrno:
		return uint64(b.errno), nil
	case sysCommandLine:
		line := strings.Join(b.box.Args, " ") + "\x00"
		buffer, _ := m.Mem.Writable(a[0], a[1])
		return 0, faultUnless(copy(buffer, line) == len(line) && b.put(block+uint64(size), size, uint64(len(line)-1)))
	case sysHeapInfo:
		return 0, faultUnless(b.put(a[0], size, 0, 0, 0, 0)) // the program's linker script knows best
	case sysExit, sysExitExtended:
		const applicationExit = 0x20026
		if operation == sysExit && size == 4 {
			a = [4]uint64{block}
		}
		if a[0] != applicationExit {
			return 0, sim.Exit(1)
		}
		return 0, exitStatus(a[1])
	}
	return 0, sandbox.ENOSYS
}

func faultUnless(ok bool) error {
	if !ok {
		return sandbox.EFAULT
	}
	return nil
}

// open takes fopen's modes, numbered r, rb, r+, r+b, w, ..., a+b.
func (b *Board) open(name string, mode uint64) (uint64, error) {
	at := slices.Index(b.handles, nil)
	if at < 0 {
		at = len(b.handles)
	}
	var h handle
	switch {
	case mode > 11:
		return 0, sandbox.EINVAL
	case at == mostHandles:
		return 0, sandbox.EMFILE
	case name == ":tt":
		h = [...]handle{{Reader: b.box.Stdin}, {Writer: b.box.Stdout}, {Writer: b.box.Stderr}}[mode/4]
	case name == ":semihosting-features":
		reader := strings.NewReader(features)
		h = handle{Reader: reader, seeker: reader}
	default:
		flags := [...]int{os.O_RDONLY, os.O_WRONLY | os.O_CREATE | os.O_TRUNC, os.O_WRONLY | os.O_CREATE | os.O_APPEND}[mode/4]
		if mode&2 != 0 {
			flags = flags&^os.O_WRONLY | os.O_RDWR
		}
		file, err := b.box.Open(sandbox.Abs(b.box.Cwd, name), flags, 0o666)
		if err != nil {
			return 0, err
		}
		h = handle{file, file, file, file}
	}
	if at == len(b.handles) {
		b.handles = append(b.handles, nil)
	}
	b.handles[at] = &h
	return uint64(at + 1), nil
}

func (b *Board) handle(number uint64) *handle {
	if number-1 >= uint64(len(b.handles)) {
		return nil
	}
	return b.handles[number-1]
}

func (b *Board) closeHandle(number uint64) error {
	h := b.handle(number)
	if h == nil {
		return sandbox.EBADF
	}
	if b.handles[number-1] = nil; h.file != nil {
		return h.file.Close()
	}
	return nil
}

// useHandle serves an operation on an open handle. A transfer gives the bytes that it left undone.
func (b *Board) useHandle(operation uint64, a [4]uint64) (uint64, error) {
	var n int
	var err error
	switch h := b.handle(a[0]); {
	case h == nil:
		return 0, sandbox.EBADF
	case operation == sysWrite && h.Writer != nil:
		data, _ := b.m.Mem.Readable(a[1], a[2])
		n, err = h.Write(data)
	case operation == sysRead && h.Reader != nil:
		data, _ := b.m.Mem.Writable(a[1], a[2])
		if h.seeker == nil {
			n, err = sandbox.Read(b.ctx, h, data)
		} else {
			n, err = h.Read(data)
		}
	case operation == sysIsTTY && h.seeker == nil:
		return 1, nil
	case operation == sysIsTTY:
		return 0, nil
	case operation == sysSeek && h.seeker != nil:
		_, err := h.seeker.Seek(int64(a[1]), io.SeekStart)
		return 0, err
	case operation == sysLength && h.file != nil:
		info, err := h.file.Stat()
		if err != nil {
			return 0, err
		}
		return uint64(info.Size()), nil
	case operation == sysLength && h.seeker != nil:
		return uint64(len(features)), nil
	default:
		return 0, sandbox.EBADF
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.errno = sandbox.ErrnoOf(err)
	}
	return a[2] - uint64(n), nil
}
