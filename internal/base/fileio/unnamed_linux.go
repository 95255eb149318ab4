package fileio

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// writeUnnamed writes a file that has no name until it is whole, so that no signal can leave a part of it behind.
// That spares catching signals, which starts three threads, and renaming over a file, for which ext4 starts to write
// to the disk. It reports whether it succeeded; not every file system has such files.
func writeUnnamed(path string, data []byte, mode fs.FileMode) bool {
	fd, err := unix.Open(filepath.Dir(path), unix.O_WRONLY|unix.O_TMPFILE|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return false
	}
	file := os.NewFile(uintptr(fd), path)
	if _, err = file.Write(data); err == nil {
		// A link does not replace a file.
		if err = link(fd, path); err == unix.EEXIST && unix.Unlink(path) == nil {
			err = link(fd, path)
		}
	}
	return file.Close() == nil && err == nil
}

func link(fd int, path string) error {
	err := unix.Linkat(fd, "", unix.AT_FDCWD, path, unix.AT_EMPTY_PATH)
	if err == unix.ENOENT { // before Linux 6.10, only root may do that
		err = unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}
	return err
}
