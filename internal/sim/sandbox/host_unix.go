//go:build unix

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Umask returns the simulator's own mask. It can be read only by setting it, so that is done once.
var Umask = sync.OnceValue(func() fs.FileMode {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return fs.FileMode(mask)
})

// DetailsOf returns what the host knows of a file.
func DetailsOf(_ string, info fs.FileInfo) Details {
	s := info.Sys().(*syscall.Stat_t)
	d := Details{Device: uint64(s.Dev), Inode: s.Ino, Links: uint64(s.Nlink), Blocks: uint64(s.Blocks)}
	d.Accessed, d.Changed = otherTimes(s)
	return d
}

// SetAppend says whether each write to a file goes to its end.
func SetAppend(file *os.File, on bool) error {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	if flags &^= unix.O_APPEND; on {
		flags |= unix.O_APPEND
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err
}

// HasInput reports whether a read would return at once, and whether the writer has gone.
func HasInput(file *os.File) (input, hungUp bool) {
	entry := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}}
	if _, err := unix.Poll(entry, 0); err != nil {
		return false, false
	}
	return entry[0].Revents&^unix.POLLHUP != 0, entry[0].Revents&unix.POLLHUP != 0
}

// LockFile takes or drops a lock on a whole file. It gives EAGAIN instead of waiting.
func LockFile(file *os.File, kind LockKind) error {
	how := [...]int{Shared: unix.LOCK_SH, Exclusive: unix.LOCK_EX, Unlocked: unix.LOCK_UN}[kind]
	return unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
}

var lockTypes = [...]int16{Shared: unix.F_RDLCK, Exclusive: unix.F_WRLCK, Unlocked: unix.F_UNLCK}

func (l Lock) host() unix.Flock_t {
	return unix.Flock_t{Type: lockTypes[l.Kind], Whence: int16(l.Whence), Start: l.Start, Len: l.Length}
}

// LockRange takes or drops a lock on part of a file. It gives EAGAIN instead of waiting.
func LockRange(file *os.File, l Lock) error {
	err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, new(l.host()))
	if errors.Is(err, unix.EACCES) { // POSIX allows either
		return EAGAIN
	}
	return err
}

// Blocker returns a lock of another process that stands in the way of l, or one that is Unlocked.
func Blocker(file *os.File, l Lock) (Lock, error) {
	found := l.host()
	err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &found)
	for kind, hostType := range lockTypes {
		if hostType == found.Type {
			l = Lock{LockKind(kind), int(found.Whence), found.Start, found.Len, int(found.Pid)}
		}
	}
	return l, err
}
