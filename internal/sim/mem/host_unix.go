//go:build unix

package mem

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Guarded reports whether the host faults on every load that Readable would refuse and every
// store that Storable would. Elsewhere the whole reservation is open, and only the table protects it.
func Guarded() bool { return runtime.GOOS == "linux" && os.Getpagesize() == PageSize }

// reserve returns addresses from a hint on, if that is not zero and they are free.
func reserve(hint, size uint64) ([]byte, error) {
	protection := unix.PROT_READ | unix.PROT_WRITE
	if Guarded() {
		protection = unix.PROT_NONE
	}
	start, err := unix.MmapPtr(-1, 0, unsafe.Add(nil, hint), uintptr(size), protection, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

func release(host []byte) error { return unix.MunmapPtr(unsafe.Pointer(&host[0]), uintptr(len(host))) }

func protect(pages []byte, entry Perm) error {
	switch {
	case !Guarded():
		return nil
	case entry&storable != 0:
		return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE)
	case entry&Read != 0:
		return unix.Mprotect(pages, unix.PROT_READ)
	}
	return unix.Mprotect(pages, unix.PROT_NONE)
}

// discard makes pages read as zero when they are next mapped.
func discard(pages []byte) error {
	if Guarded() {
		// A new mapping, rather than MADV_DONTNEED, since the pages may be a file's.
		return replace(pages, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE, -1, 0)
	}
	// Reading first spares the host from backing the pages that the guest never touched.
	for ; len(pages) > 0; pages = pages[PageSize:] {
		if page := (*[PageSize]byte)(pages); *page != [PageSize]byte{} {
			clear(page[:])
		}
	}
	return nil
}

func replace(pages []byte, flags, fd int, offset int64) error {
	_, err := unix.MmapPtr(fd, offset, unsafe.Pointer(&pages[0]), uintptr(len(pages)), unix.PROT_NONE, flags|unix.MAP_FIXED)
	return err
}

func share(pages []byte, file *os.File, offset int64) error {
	if !Guarded() {
		return errors.ErrUnsupported
	}
	return replace(pages, unix.MAP_SHARED, int(file.Fd()), offset)
}
