package fileio

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// writeUnnamed writes a file that has no name until it is whole, so that no signal can leave a part of it behind.
// For a new output that spares catching signals, which starts three threads.
// It reports whether it succeeded; not every file system has such files. If not, the path is as it was.
func writeUnnamed(path string, data []byte, mode fs.FileMode) bool {
	fd, err := unix.Open(filepath.Dir(path), unix.O_WRONLY|unix.O_TMPFILE|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return false
	}
	file := os.NewFile(uintptr(fd), path)
	if _, err = file.Write(data); err == nil {
		if err = link(fd, path); err == unix.EEXIST {
			err = replace(fd, path)
		}
	}
	return file.Close() == nil && err == nil
}

// replace puts an unnamed file in the place of another in one step. Only a file with a name can do that, so it gets a
// temporary one. The two are exchanged, because ext4 starts to write to the disk when one is renamed over the other.
func replace(fd int, path string) error {
	temporary := temporaryBeside(path)
	discard := func() { _ = unix.Unlink(temporary) }
	release, err := undoOnInterrupt(func() error { return link(fd, temporary) }, discard)
	if err != nil {
		return err
	}
	defer release()
	defer discard()
	if unix.Renameat2(unix.AT_FDCWD, temporary, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return unix.Rename(temporary, path) // not every file system can exchange
}

func link(fd int, path string) error {
	err := unix.Linkat(fd, "", unix.AT_FDCWD, path, unix.AT_EMPTY_PATH)
	if err == unix.ENOENT { // before Linux 6.10, only root may do that
		err = unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}
	return err
}
