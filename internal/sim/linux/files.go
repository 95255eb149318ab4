package linux

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"rivet/internal/sim"
	"rivet/internal/sim/sandbox"
)

const mostFiles = 1024

// The flags of openat.
const (
	openAccess    = 0o3
	openWriteOnly = 0o1
	openReadWrite = 0o2
	openCreate    = 0o100
	openExclusive = 0o200
	openTruncate  = 0o1000
	openAppend    = 0o2000
	openDirectory = 0o200000
	openTemporary = 0o20000000
)

// descriptor is an open file, which several numbers may name.
type descriptor struct {
	reader io.Reader // nil if it is not open for reading
	writer io.Writer
	file   *os.File // nil for a stream that is no file of the host
	path   string   // absolute; empty for a device, and for the three streams, which belong to the caller
	stream bool     // a read may wait for ever
	flags  uint64
	users  int

	entries []fs.DirEntry // of a directory, once it has been listed
	listed  int
}

func (p *Process) openStreams() {
	p.files = []*descriptor{
		{reader: p.box.Stdin, stream: true, users: 1},
		{writer: p.box.Stdout, flags: openWriteOnly, users: 1},
		{writer: p.box.Stderr, flags: openWriteOnly, users: 1},
	}
	p.files[0].file, _ = p.box.Stdin.(*os.File)
	p.files[1].file, _ = p.box.Stdout.(*os.File)
	p.files[2].file, _ = p.box.Stderr.(*os.File)
}

func (p *Process) descriptor(fd int) (*descriptor, error) {
	if fd < 0 || fd >= len(p.files) || p.files[fd] == nil {
		return nil, sandbox.EBADF
	}
	return p.files[fd], nil
}

// hostFile returns the file behind a descriptor that must be able to seek.
func (p *Process) hostFile(fd int) (*os.File, error) {
	d, err := p.descriptor(fd)
	if err != nil {
		return nil, err
	}
	if d.file == nil {
		return nil, sandbox.ESPIPE
	}
	return d.file, nil
}

// install gives a descriptor the first free number from lowest on.
func (p *Process) install(d *descriptor, lowest int) (uint64, error) {
	for fd := lowest; fd >= 0 && fd < mostFiles; fd++ {
		for len(p.files) <= fd {
			p.files = append(p.files, nil)
		}
		if p.files[fd] == nil {
			p.files[fd] = d
			d.users++
			return uint64(fd), nil
		}
	}
	return 0, sandbox.EMFILE
}

func (p *Process) closeFile(fd int) error {
	d, err := p.descriptor(fd)
	if err != nil {
		return err
	}
	p.files[fd] = nil
	if d.users--; d.users == 0 && d.path != "" {
		return d.file.Close()
	}
	return nil
}

func (p *Process) openat(a *arguments) (uint64, error) {
	path, err := p.path(a.fd(0), a[1])
	if err != nil {
		return 0, err
	}
	if fd, ok := map[string]int{"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}[path]; ok {
		return p.dup(fd, 0)
	}
	if device := p.device(path); device != nil {
		return p.install(&descriptor{reader: device, writer: io.Discard, flags: a[2] & openAccess}, 0)
	}
	flags, hostFlags := a[2], 0
	if flags&openTemporary != 0 {
		return 0, sandbox.EISDIR // as on a kernel without O_TMPFILE
	}
	for guest, host := range map[uint64]int{
		openWriteOnly: os.O_WRONLY, openReadWrite: os.O_RDWR, openCreate: os.O_CREATE,
		openExclusive: os.O_EXCL, openTruncate: os.O_TRUNC, openAppend: os.O_APPEND,
	} {
		if flags&guest != 0 {
			hostFlags |= host
		}
	}
	file, err := p.box.Open(path, hostFlags, fs.FileMode(a[3]))
	if err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil || flags&openDirectory != 0 && !info.IsDir() {
		return 0, errors.Join(sandbox.ENOTDIR, file.Close())
	}
	d := &descriptor{file: file, path: path, stream: !info.Mode().IsRegular(), flags: flags & (openAccess | openAppend)}
	if flags&openAccess != openWriteOnly {
		d.reader = file
	}
	if flags&openAccess != 0 {
		d.writer = file
	}
	fd, err := p.install(d, 0)
	if err != nil {
		return 0, errors.Join(err, file.Close())
	}
	return fd, nil
}

type zeros struct{}

func (zeros) Read(data []byte) (int, error) {
	clear(data)
	return len(data), nil
}

// device returns what the program reads from one of the devices that the simulator stands in for, or nil.
func (p *Process) device(path string) io.Reader {
	switch filepath.ToSlash(path) {
	case "/dev/zero":
		return zeros{}
	case "/dev/random", "/dev/urandom":
		return p.random
	}
	return nil
}

func (p *Process) dup(fd, lowest int) (uint64, error) {
	d, err := p.descriptor(fd)
	if err != nil {
		return 0, err
	}
	return p.install(d, lowest)
}

func (p *Process) dup3(a *arguments) (uint64, error) {
	if _, err := p.descriptor(a.fd(0)); err != nil {
		return 0, err
	}
	if a.fd(0) == a.fd(1) {
		return 0, sandbox.EINVAL
	}
	_ = p.closeFile(a.fd(1)) // it need not have been open
	return p.dup(a.fd(0), a.fd(1))
}

func (p *Process) fcntl(a *arguments) (uint64, error) {
	const duplicate, getFD, setFD, getFlags, setFlags, setLock, waitForLock, duplicateCloseOnExec = 0, 1, 2, 3, 4, 6, 7, 1030
	d, err := p.descriptor(a.fd(0))
	if err != nil {
		return 0, err
	}
	switch a[1] {
	case duplicate, duplicateCloseOnExec:
		return p.install(d, a.fd(2))
	case getFlags:
		return d.flags, nil
	case getFD, setFD, setFlags, setLock, waitForLock:
		return 0, nil
	}
	return 0, sandbox.EINVAL
}

// ioctl says just enough about a terminal for isatty, and changes nothing.
func (p *Process) ioctl(a *arguments) error {
	const getAttributes, termiosSize = 0x5401, 36
	d, err := p.descriptor(a.fd(0))
	if err != nil {
		return err
	}
	if a[1] != getAttributes || d.file == nil || !term.IsTerminal(int(d.file.Fd())) {
		return sandbox.ENOTTY
	}
	return p.put(a[2], make([]byte, termiosSize))
}

func (p *Process) read(fd int, address, size uint64) (uint64, error) {
	d, err := p.descriptor(fd)
	if err != nil || d.reader == nil {
		return 0, sandbox.EBADF
	}
	data, ok := p.m.Mem.Writable(address, size)
	if !ok {
		return 0, sandbox.EFAULT
	}
	if d.stream {
		return transferred(sandbox.Read(p.ctx, d.reader, data))
	}
	return transferred(d.reader.Read(data))
}

func (p *Process) write(fd int, address, size uint64) (uint64, error) {
	d, err := p.descriptor(fd)
	if err != nil || d.writer == nil {
		return 0, sandbox.EBADF
	}
	data, ok := p.m.Mem.Readable(address, size)
	if !ok {
		return 0, sandbox.EFAULT
	}
	n, err := transferred(d.writer.Write(data))
	if err != nil && sandbox.ErrnoOf(err) == sandbox.EPIPE {
		p.current.pending |= signalBit(sim.SIGPIPE)
	}
	return n, err
}

func transferred(n int, err error) (uint64, error) {
	if n > 0 || errors.Is(err, io.EOF) {
		err = nil
	}
	return uint64(n), err
}

// vectored is readv or writev.
func (p *Process) vectored(transfer func(fd int, address, size uint64) (uint64, error), a *arguments) (total uint64, err error) {
	const mostPieces = 1024
	if a[2] > mostPieces {
		return 0, sandbox.EINVAL
	}
	pieces, err := p.numbers(a[1], p.wordSize(), 2*int(a[2]))
	for ; err == nil && len(pieces) > 0; pieces = pieces[2:] {
		var n uint64
		n, err = transfer(a.fd(0), pieces[0], pieces[1])
		if total += n; n < pieces[1] {
			break
		}
	}
	if total > 0 {
		err = nil
	}
	return total, err
}

// offset reads a 64-bit argument, which on RV32 takes two registers.
func (p *Process) offset(a *arguments, i int) int64 {
	if p.is32() {
		return int64(a[i] | a[i+1]<<32)
	}
	return int64(a[i])
}

// positioned is pread64 or pwrite64.
func (p *Process) positioned(a *arguments, write bool) (uint64, error) {
	file, err := p.hostFile(a.fd(0))
	if err != nil {
		return 0, err
	}
	view, transfer := p.m.Mem.Writable, file.ReadAt
	if write {
		view, transfer = p.m.Mem.Readable, file.WriteAt
	}
	data, ok := view(a[1], a[2])
	if !ok {
		return 0, sandbox.EFAULT
	}
	return transferred(transfer(data, p.offset(a, 3)))
}

// lseek is llseek on RV32, which gives the position through a pointer.
func (p *Process) lseek(a *arguments) (uint64, error) {
	file, err := p.hostFile(a.fd(0))
	if err != nil {
		return 0, err
	}
	offset, whence := int64(a[1]), a[2]
	if p.is32() {
		offset, whence = int64(a[1]<<32|a[2]), a[4]
	}
	if whence > io.SeekEnd {
		return 0, sandbox.EINVAL
	}
	if d := p.files[a.fd(0)]; d.entries != nil && whence == io.SeekStart {
		d.listed = int(min(uint64(offset), uint64(len(d.entries))))
	} else if offset, err = file.Seek(offset, int(whence)); err != nil {
		return 0, err
	}
	if p.is32() {
		return 0, p.put(a[3], encode64(uint64(offset)))
	}
	return uint64(offset), nil
}

func (p *Process) truncate(a *arguments) error {
	path, err := p.path(atWorkingDirectory, a[0])
	if err != nil {
		return err
	}
	file, err := p.box.Open(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(p.offset(a, 1)), file.Close())
}

func (p *Process) ftruncate(a *arguments) error {
	file, err := p.hostFile(a.fd(0))
	if err != nil {
		return err
	}
	return file.Truncate(p.offset(a, 1))
}
