package linux

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"rivet/internal/sim/sandbox"
)

const mostFiles = 1024

// The flags of openat.
const (
	openAccess      = 0o3
	openReadOnly    = 0o0
	openWriteOnly   = 0o1
	openReadWrite   = 0o2
	openCreate      = 0o100
	openExclusive   = 0o200
	openTruncate    = 0o1000
	openAppend      = 0o2000
	openNonblocking = 0o4000
	openSync        = 0o10000
	openAsync       = 0o20000
	openDirectory   = 0o200000
	openNoFollow    = 0o400000
	openCloseOnExec = 0o2000000
	openPathOnly    = 0o10000000
	openTemporary   = 0o20000000
)

// descriptor is an open file, which several numbers and mappings may use.
type descriptor struct {
	reader io.Reader // nil if it is not open for reading
	writer io.Writer
	file   *os.File // nil for a stream that is no file of the host
	path   string   // absolute; empty for a device, and for the three streams, which belong to the caller
	stream bool     // a read may wait for ever
	flags  uint64
	users  int

	directory bool
	entries   []fs.DirEntry // once it has been listed
	listed    int
}

// number is an entry of the table of descriptors. It is free if it has none.
type number struct {
	*descriptor
	closeOnExec bool
}

func (p *Process) openStreams() {
	streams := [...]descriptor{
		{reader: p.box.Stdin, stream: true},
		{writer: p.box.Stdout, flags: openWriteOnly},
		{writer: p.box.Stderr, flags: openWriteOnly},
	}
	streams[0].file, _ = p.box.Stdin.(*os.File)
	streams[1].file, _ = p.box.Stdout.(*os.File)
	streams[2].file, _ = p.box.Stderr.(*os.File)
	for fd := range streams {
		p.install(fd, number{descriptor: &streams[fd]})
	}
}

func (p *Process) descriptor(fd int) (*descriptor, error) {
	if fd < 0 || fd >= len(p.files) || p.files[fd].descriptor == nil {
		return nil, sandbox.EBADF
	}
	return p.files[fd].descriptor, nil
}

// hostFile returns the file behind a descriptor, or the given error if it has none.
func (p *Process) hostFile(fd int, otherwise sandbox.Errno) (*os.File, error) {
	d, err := p.descriptor(fd)
	if err != nil {
		return nil, err
	}
	if d.file == nil {
		return nil, otherwise
	}
	return d.file, nil
}

func (p *Process) allowsNumber(fd int) bool {
	return fd >= 0 && uint64(fd) < p.limits[limitOpenFiles].soft
}

// freeNumber returns the first from lowest on.
func (p *Process) freeNumber(lowest int) (int, error) {
	for fd := lowest; p.allowsNumber(fd); fd++ {
		if _, err := p.descriptor(fd); err != nil {
			return fd, nil
		}
	}
	return 0, sandbox.EMFILE
}

func (p *Process) install(fd int, n number) {
	for len(p.files) <= fd {
		p.files = append(p.files, number{})
	}
	p.files[fd] = n
	n.users++
}

func (d *descriptor) release() error {
	if d.users--; d.users == 0 && d.path != "" {
		return d.file.Close()
	}
	return nil
}

func (p *Process) closeFile(fd int) error {
	d, err := p.descriptor(fd)
	if err != nil {
		return err
	}
	p.files[fd] = number{}
	return d.release()
}

func (p *Process) openat(a *arguments) (uint64, error) {
	flags := a[2]
	if flags&(openTemporary|openPathOnly) != 0 {
		return 0, sandbox.EOPNOTSUPP
	}
	if flags&openAccess == openAccess {
		return 0, sandbox.EINVAL
	}
	base, name, err := p.name(a.fd(0), a[1])
	if err != nil {
		return 0, err
	}
	fd, err := p.freeNumber(0)
	if err != nil {
		return 0, err
	}
	d, err := p.openDevice(sandbox.Abs(base, name), flags)
	if d == nil && err == nil {
		d, err = p.openFile(base, name, flags, hostMode(a[3])&^p.umask)
	}
	if err != nil {
		return 0, err
	}
	p.install(fd, number{d, flags&openCloseOnExec != 0})
	if flags&openTruncate != 0 {
		return uint64(fd), p.resized(d)
	}
	return uint64(fd), nil
}

func newDescriptor(reader io.Reader, writer io.Writer, flags uint64) *descriptor {
	d := &descriptor{flags: flags & (openAccess | openAppend | openNonblocking | openSync)}
	if flags&openAccess != openWriteOnly {
		d.reader = reader
	}
	if flags&openAccess != openReadOnly {
		d.writer = writer
	}
	return d
}

type zeros struct{}

func (zeros) Read(data []byte) (int, error) {
	clear(data)
	return len(data), nil
}

// openDevice gives nil unless the path is one of the devices that every program has.
func (p *Process) openDevice(path string, flags uint64) (*descriptor, error) {
	switch filepath.ToSlash(path) {
	case "/dev/stdin":
		return p.descriptor(0)
	case "/dev/stdout":
		return p.descriptor(1)
	case "/dev/stderr":
		return p.descriptor(2)
	case "/dev/zero":
		return newDescriptor(zeros{}, io.Discard, flags), nil
	case "/dev/random", "/dev/urandom":
		return newDescriptor(p.random, io.Discard, flags), nil
	case "/dev/null":
		return p.openPath(path, flags&^openCreate, 0)
	}
	return nil, nil
}

func (p *Process) openFile(base, name string, flags uint64, mode fs.FileMode) (*descriptor, error) {
	const exclusively = openCreate | openExclusive
	last := sandbox.Follow
	if flags&openNoFollow != 0 || flags&exclusively == exclusively {
		last = sandbox.NoFollow
	}
	path, err := p.box.Resolve(base, name, last)
	switch exists := path.Info != nil; {
	case err != nil:
		return nil, err
	case !exists && flags&openCreate == 0:
		return nil, sandbox.ENOENT
	case flags&openCreate != 0 && flags&openDirectory != 0:
		return nil, sandbox.EINVAL
	case !exists && path.Slashed:
		return nil, sandbox.EISDIR
	case !exists:
	case flags&exclusively == exclusively:
		return nil, sandbox.EEXIST
	case flags&openDirectory != 0 && !path.Info.IsDir():
		return nil, sandbox.ENOTDIR
	case path.Info.Mode()&fs.ModeSymlink != 0:
		return nil, sandbox.ELOOP
	}
	d, err := p.openPath(path.Abs, flags, mode)
	if err == nil && path.Info == nil && needsChmod(mode) {
		if err := d.file.Chmod(mode); err != nil {
			return nil, errors.Join(err, d.file.Close())
		}
	}
	return d, err
}

func (p *Process) openPath(path string, flags uint64, mode fs.FileMode) (*descriptor, error) {
	hostFlags := 0
	for guest, host := range map[uint64]int{
		openWriteOnly: os.O_WRONLY, openReadWrite: os.O_RDWR, openCreate: os.O_CREATE, openExclusive: os.O_EXCL,
		openTruncate: os.O_TRUNC, openAppend: os.O_APPEND, openSync: os.O_SYNC, openNonblocking: syscall.O_NONBLOCK,
	} {
		if flags&guest != 0 {
			hostFlags |= host
		}
	}
	file, err := p.box.Open(path, hostFlags, mode)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	d := newDescriptor(file, file, flags)
	d.file, d.path, d.directory, d.stream = file, path, info.IsDir(), !info.Mode().IsRegular()
	return d, nil
}

func (p *Process) dup(fd, lowest int, closeOnExec bool) (uint64, error) {
	d, err := p.descriptor(fd)
	if err != nil {
		return 0, err
	}
	to, err := p.freeNumber(lowest)
	if err == nil {
		p.install(to, number{d, closeOnExec})
	}
	return uint64(to), err
}

func (p *Process) dup3(a *arguments) (uint64, error) {
	from, to := a.fd(0), a.fd(1)
	if from == to || a[2]&^openCloseOnExec != 0 {
		return 0, sandbox.EINVAL
	}
	if _, err := p.descriptor(from); err != nil || !p.allowsNumber(to) {
		return 0, sandbox.EBADF
	}
	_ = p.closeFile(to) // it need not have been open
	return p.dup(from, to, a[2] != 0)
}

// The commands of fcntl. RV32 has those for locks under other numbers, with RV64's structure.
const (
	fcntlDuplicate, fcntlGetFD, fcntlSetFD    = 0, 1, 2
	fcntlGetFlags, fcntlSetFlags              = 3, 4
	fcntlGetLock, fcntlSetLock, fcntlWaitLock = 5, 6, 7
	fcntlDuplicateCloseOnExec                 = 1030

	lockCommands32 = 7 // added to those numbers
)

func (p *Process) fcntl(a *arguments) (uint64, error) {
	fd, command := a.fd(0), a.fd(1)
	d, err := p.descriptor(fd)
	if err != nil {
		return 0, err
	}
	switch command {
	case fcntlDuplicate, fcntlDuplicateCloseOnExec:
		if !p.allowsNumber(a.fd(2)) {
			return 0, sandbox.EINVAL
		}
		return p.dup(fd, a.fd(2), command == fcntlDuplicateCloseOnExec)
	case fcntlGetFD:
		if p.files[fd].closeOnExec {
			return 1, nil
		}
		return 0, nil
	case fcntlSetFD:
		p.files[fd].closeOnExec = a[2]&1 != 0
		return 0, nil
	case fcntlGetFlags:
		return d.flags, nil
	case fcntlSetFlags:
		return 0, d.setFlags(a[2])
	}
	if p.is32() {
		command -= lockCommands32
	}
	if command < fcntlGetLock || command > fcntlWaitLock || d.file == nil {
		return 0, sandbox.EINVAL
	}
	return 0, p.lockRange(d.file, command, a[2])
}

func (d *descriptor) setFlags(flags uint64) error {
	const changeable = openAppend | openNonblocking
	if flags&openAsync != 0 {
		return sandbox.EINVAL
	}
	if (flags^d.flags)&openAppend != 0 && d.file != nil {
		if err := sandbox.SetAppend(d.file, flags&openAppend != 0); err != nil {
			return err
		}
	}
	d.flags = d.flags&^changeable | flags&changeable
	return nil
}

func (p *Process) lockRange(file *os.File, command int, address uint64) error {
	words, err := p.numbers(address, 8, 3)
	if err != nil {
		return err
	}
	kind, whence := uint16(words[0]), uint16(words[0]>>16)
	if kind > uint16(sandbox.Unlocked) {
		return sandbox.EINVAL
	}
	lock := sandbox.Lock{Kind: sandbox.LockKind(kind), Whence: int(whence), Start: int64(words[1]), Length: int64(words[2])}
	if command != fcntlGetLock {
		return waitIf(command == fcntlWaitLock, sandbox.LockRange(file, lock))
	}
	if lock, err = sandbox.Blocker(file, lock); err != nil {
		return err
	}
	data := encode64(uint64(lock.Kind)|uint64(lock.Whence)<<16, uint64(lock.Start), uint64(lock.Length))
	return p.put(address, append(data, encodeID(uint64(lock.Process))...))
}

func (p *Process) flock(a *arguments) error {
	const shared, exclusive, nonblocking, unlock = 1, 2, 4, 8
	file, err := p.hostFile(a.fd(0), sandbox.EINVAL)
	if err != nil {
		return err
	}
	kind, ok := map[uint64]sandbox.LockKind{shared: sandbox.Shared, exclusive: sandbox.Exclusive, unlock: sandbox.Unlocked}[a[1]&^nonblocking]
	if !ok {
		return sandbox.EINVAL
	}
	return waitIf(a[1]&nonblocking == 0, sandbox.LockFile(file, kind))
}

// ioctl tells the modes of a terminal, which is how isatty knows one, and changes nothing.
func (p *Process) ioctl(a *arguments) error {
	const getAttributes, termiosSize = 0x5401, 36
	file, err := p.hostFile(a.fd(0), sandbox.ENOTTY)
	if err != nil {
		return err
	}
	modes, characters, err := sandbox.TerminalModes(file)
	if a[1] != getAttributes || err != nil {
		return sandbox.ENOTTY
	}
	var data [termiosSize]byte
	n, _ := binary.Encode(data[:], binary.LittleEndian, modes) // they fit
	copy(data[n+1:], characters)                               // after the line discipline
	return p.put(a[2], data[:])
}
