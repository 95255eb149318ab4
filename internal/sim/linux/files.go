package linux

import (
	"cmp"
	"errors"
	"io"
	"os"

	"rivet/internal/sim"
	"rivet/internal/sim/sandbox"
)

// input reports whether a read would return at once, and whether the writer has gone.
func (d *descriptor) input() (ready, hungUp bool) {
	if !d.stream || d.file == nil {
		return true, false
	}
	return sandbox.HasInput(d.file)
}

func (d *descriptor) wouldBlock() bool {
	ready, hungUp := d.input()
	return !ready && !hungUp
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
	if !d.stream {
		return transferred(d.reader.Read(data))
	}
	// The whole simulator may wait for input only while nothing else can happen.
	blocking := d.flags&openNonblocking == 0
	if mayWait := blocking && p.isAlone(); size > 0 && !mayWait && d.wouldBlock() {
		return 0, waitIf(blocking, sandbox.EAGAIN)
	}
	p.chargeTime()
	defer p.skipIdleTime()
	return transferred(sandbox.Read(p.ctx, d.reader, data))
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
		p.current.pending.add(signalInfo{signal: sim.SIGPIPE, code: sentByUser})
	}
	return n, cmp.Or(err, p.resized(d))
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
	d, err := p.descriptor(a.fd(0))
	if err != nil {
		return 0, err
	}
	if a[2] > mostPieces {
		return 0, sandbox.EINVAL
	}
	pieces, err := p.numbers(a[1], p.wordSize(), 2*int(a[2]))
	for ; err == nil && len(pieces) > 0; pieces = pieces[2:] {
		var n uint64
		n, err = transfer(a.fd(0), pieces[0], pieces[1])
		// Once it has something, a read waits for no more.
		if total += n; n < pieces[1] || n > 0 && d.writer == nil && d.wouldBlock() {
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

// positioned is pread64 or pwrite64. It moves there and back, since Go's WriteAt refuses a file that
// was opened to append, where Linux appends.
func (p *Process) positioned(transfer func(fd int, address, size uint64) (uint64, error), a *arguments) (uint64, error) {
	file, err := p.hostFile(a.fd(0), sandbox.ESPIPE)
	if err != nil {
		return 0, err
	}
	position, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	if _, err := file.Seek(p.offset(a, 3), io.SeekStart); err != nil {
		return 0, err
	}
	n, err := transfer(a.fd(0), a[1], a[2])
	_, lost := file.Seek(position, io.SeekStart)
	return n, cmp.Or(err, lost)
}

// lseek is llseek on RV32, which gives the position through a pointer.
func (p *Process) lseek(a *arguments) (uint64, error) {
	file, err := p.hostFile(a.fd(0), sandbox.ESPIPE)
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
	if d := p.files[a.fd(0)]; d.directory {
		offset, err = d.seekEntry(offset, int(whence))
	} else {
		offset, err = file.Seek(offset, int(whence))
	}
	if err != nil {
		return 0, err
	}
	if p.is32() {
		return 0, p.put(a[3], encode64(uint64(offset)))
	}
	return uint64(offset), nil
}

func (p *Process) truncate(a *arguments) error {
	path, err := p.find(atWorkingDirectory, a[0], sandbox.Follow)
	if err != nil {
		return err
	}
	file, err := p.box.Open(path.Abs, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(file.Truncate(p.offset(a, 1)), p.resized(&descriptor{file: file}), file.Close())
}

func (p *Process) ftruncate(a *arguments) error {
	file, err := p.hostFile(a.fd(0), sandbox.EINVAL)
	if err != nil {
		return err
	}
	return cmp.Or(file.Truncate(p.offset(a, 1)), p.resized(p.files[a.fd(0)].descriptor))
}

func (p *Process) fsync(fd int) error {
	file, err := p.hostFile(fd, sandbox.EINVAL)
	if err != nil {
		return err
	}
	return file.Sync()
}
