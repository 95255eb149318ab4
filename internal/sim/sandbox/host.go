package sandbox

import "time"

// Details is what stat tells of a file beyond fs.FileInfo.
type Details struct {
	Device, Inode, Links uint64
	Blocks               uint64 // of 512 bytes
	Accessed, Changed    time.Time
}

// LockKind is a kind of advisory lock, numbered as Linux's l_type.
type LockKind uint8

// The kinds of lock.
const (
	Shared LockKind = iota
	Exclusive
	Unlocked
)

// Lock is a lock on some bytes of a file, as in struct flock.
type Lock struct {
	Kind          LockKind
	Whence        int
	Start, Length int64
	Process       int
}
