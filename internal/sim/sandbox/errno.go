package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Errno is an error number as Linux has it, whatever the host is.
type Errno int

// The error numbers in use.
const (
	EPERM        Errno = 1
	ENOENT       Errno = 2
	ESRCH        Errno = 3
	EINTR        Errno = 4
	EIO          Errno = 5
	ENXIO        Errno = 6
	EBADF        Errno = 9
	ECHILD       Errno = 10
	EAGAIN       Errno = 11
	ENOMEM       Errno = 12
	EACCES       Errno = 13
	EFAULT       Errno = 14
	EBUSY        Errno = 16
	EEXIST       Errno = 17
	EXDEV        Errno = 18
	ENODEV       Errno = 19
	ENOTDIR      Errno = 20
	EISDIR       Errno = 21
	EINVAL       Errno = 22
	EMFILE       Errno = 24
	ENOTTY       Errno = 25
	EFBIG        Errno = 27
	ENOSPC       Errno = 28
	ESPIPE       Errno = 29
	EROFS        Errno = 30
	EPIPE        Errno = 32
	ERANGE       Errno = 34
	ENAMETOOLONG Errno = 36
	ENOLCK       Errno = 37
	ENOSYS       Errno = 38
	ENOTEMPTY    Errno = 39
	ELOOP        Errno = 40
	EOPNOTSUPP   Errno = 95
	ETIMEDOUT    Errno = 110
)

func (e Errno) Error() string { return fmt.Sprintf("error number %d", int(e)) }

// ErrnoOf translates an error of the host.
func ErrnoOf(err error) Errno {
	if errno, ok := errors.AsType[Errno](err); ok {
		return errno
	}
	for _, known := range [...]struct {
		host  error
		errno Errno
	}{
		// The first two would pass for fs.ErrExist and fs.ErrPermission.
		{syscall.ENOTEMPTY, ENOTEMPTY}, {syscall.EPERM, EPERM}, {fs.ErrNotExist, ENOENT}, {fs.ErrExist, EEXIST}, {fs.ErrPermission, EACCES},
		{syscall.EBADF, EBADF}, {syscall.EAGAIN, EAGAIN}, {syscall.EXDEV, EXDEV}, {syscall.ENOTDIR, ENOTDIR},
		{syscall.EISDIR, EISDIR}, {syscall.EINVAL, EINVAL}, {syscall.EMFILE, EMFILE}, {syscall.ENOSPC, ENOSPC},
		{syscall.ESPIPE, ESPIPE}, {syscall.EROFS, EROFS}, {syscall.EPIPE, EPIPE}, {syscall.ELOOP, ELOOP},
		{syscall.ENAMETOOLONG, ENAMETOOLONG}, {syscall.ENXIO, ENXIO}, {syscall.EBUSY, EBUSY}, {syscall.EFBIG, EFBIG},
		{syscall.ENOTTY, ENOTTY}, {syscall.ENODEV, ENODEV}, {syscall.ENOLCK, ENOLCK},
	} {
		if errors.Is(err, known.host) {
			return known.errno
		}
	}
	return EIO
}
