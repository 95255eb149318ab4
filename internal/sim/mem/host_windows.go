package mem

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Guarded reports whether the host's page protections mirror the table. Here they do not.
func Guarded() bool { return false }

func addressOf(pages []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(pages))) }

func reserve(_, size uint64) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
}

func release(host []byte) error { return windows.VirtualFree(addressOf(host), 0, windows.MEM_RELEASE) }

func protect(pages []byte, entry Perm) error {
	if entry&Read == 0 {
		return nil
	}
	_, err := windows.VirtualAlloc(addressOf(pages), uintptr(len(pages)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

// discard makes pages read as zero when they are next mapped.
func discard(pages []byte) error {
	return windows.VirtualFree(addressOf(pages), uintptr(len(pages)), windows.MEM_DECOMMIT)
}

func share([]byte, *os.File, int64) error { return errors.ErrUnsupported }
