package sandbox

import (
	"hash/fnv"
	"io/fs"
	"os"
)

// Umask returns the usual mask, since Windows has none.
func Umask() fs.FileMode { return 0o022 }

// DetailsOf makes up an inode from the path, since a directory entry has none here.
func DetailsOf(path string, info fs.FileInfo) Details {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	blocks := uint64(info.Size()+511) / 512
	return Details{Device: 1, Inode: hash.Sum64()>>1 | 1, Links: 1, Blocks: blocks, Accessed: info.ModTime(), Changed: info.ModTime()}
}

// HasInput says that a read may be tried.
func HasInput(*os.File) (input, hungUp bool) { return true, false }

// SetAppend fails: Windows fixes that when a file is opened.
func SetAppend(*os.File, bool) error { return EINVAL }

// LockFile fails: the locks of Windows are not advisory.
func LockFile(*os.File, LockKind) error { return ENOLCK }

// LockRange fails likewise.
func LockRange(*os.File, Lock) error { return ENOLCK }

// Blocker fails likewise.
func Blocker(_ *os.File, l Lock) (Lock, error) { return l, ENOLCK }
