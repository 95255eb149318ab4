//go:build unix

package fileio

import (
	"os"
	"syscall"
)

// mapFrom is the size above which mapping a file is cheaper than reading it.
const mapFrom = 128 << 10

// Map is Read for a large file of which little may be used, such as a library. The bytes must not be
// changed, nor used after release is called.
func Map(path string) (data []byte, release func(), err error) {
	NoteInputs(path)
	if info, err := os.Stat(path); path != "-" && err == nil && info.Mode().IsRegular() && info.Size() >= mapFrom && info.Size() <= MaxInput {
		file, err := open(path)
		if err != nil {
			return nil, nil, failure("read", path, err)
		}
		defer func() { _ = file.Close() }()
		if data, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE); err == nil {
			return data, func() { _ = syscall.Munmap(data) }, nil
		}
	}
	data, err = Read(path)
	return data, func() {}, err
}

// open is os.Open without the attempt to poll the file, for which the runtime would first set up its poller.
func open(path string) (*os.File, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return os.Open(path) // which tries again after a signal, and words the error
	}
	return os.NewFile(uintptr(fd), path), nil
}
