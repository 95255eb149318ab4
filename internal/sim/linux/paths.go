package linux

import (
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"

	"rivet/internal/sim/sandbox"
)

// The descriptor and the flags of the calls whose names end in "at".
const (
	atWorkingDirectory = -100
	atNoFollow         = 0x100
	atRemoveDirectory  = 0x200
	atEmptyPath        = 0x1000
)

// path reads a name that is relative to the directory of a descriptor, and makes it absolute.
func (p *Process) path(dir int, address uint64) (string, error) {
	name, err := p.cString(address)
	switch {
	case err != nil:
		return "", err
	case name == "":
		return "", sandbox.ENOENT
	case dir == atWorkingDirectory || name[0] == '/':
		return sandbox.Abs(p.box.Cwd, name), nil
	}
	d, err := p.descriptor(dir)
	if err != nil {
		return "", err
	}
	if d.path == "" {
		return "", sandbox.ENOTDIR
	}
	return sandbox.Abs(d.path, name), nil
}

// lookUp returns the absolute path of a name, and what is there.
func (p *Process) lookUp(dir int, address uint64, follow bool) (path string, info fs.FileInfo, err error) {
	if path, err = p.path(dir, address); err != nil {
		return "", nil, err
	}
	err = p.box.Within(func(root *os.Root, names ...string) (err error) {
		if follow {
			info, err = root.Stat(names[0])
		} else {
			info, err = root.Lstat(names[0])
		}
		return err
	}, path)
	return path, info, err
}

func (p *Process) getcwd(a *arguments) (uint64, error) {
	name := append([]byte(filepath.ToSlash(p.box.Cwd)), 0)
	if uint64(len(name)) > a[1] {
		return 0, sandbox.ERANGE
	}
	return uint64(len(name)), p.put(a[0], name)
}

func (p *Process) chdir(a *arguments) error {
	path, info, err := p.lookUp(atWorkingDirectory, a[0], true)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return sandbox.ENOTDIR
	}
	p.box.Cwd = path
	return nil
}

func (p *Process) faccessat(a *arguments) error {
	_, info, err := p.lookUp(a.fd(0), a[1], true)
	if err == nil && a[2]&^uint64(info.Mode().Perm()>>6) != 0 {
		return sandbox.EACCES
	}
	return err
}

func (p *Process) mkdirat(a *arguments) error {
	path, err := p.path(a.fd(0), a[1])
	if err != nil {
		return err
	}
	return p.box.Within(func(root *os.Root, names ...string) error {
		return root.Mkdir(names[0], fs.FileMode(a[2])&fs.ModePerm)
	}, path)
}

func (p *Process) unlinkat(a *arguments) error {
	path, info, err := p.lookUp(a.fd(0), a[1], false)
	switch wantsDirectory := a[2]&atRemoveDirectory != 0; {
	case err != nil:
		return err
	case info.IsDir() && !wantsDirectory:
		return sandbox.EISDIR
	case !info.IsDir() && wantsDirectory:
		return sandbox.ENOTDIR
	}
	return p.box.Remove(path)
}

func (p *Process) renameat(a *arguments) error {
	from, err := p.path(a.fd(0), a[1])
	if err != nil {
		return err
	}
	to, err := p.path(a.fd(2), a[3])
	if err != nil {
		return err
	}
	if a[4] != 0 {
		return sandbox.EINVAL
	}
	return p.box.Rename(from, to)
}

func (p *Process) readlinkat(a *arguments) (uint64, error) {
	path, err := p.path(a.fd(0), a[1])
	if err != nil {
		return 0, err
	}
	target := sandbox.Abs(p.box.Cwd, p.m.Program.Name)
	if path != "/proc/self/exe" {
		err = p.box.Within(func(root *os.Root, names ...string) (err error) {
			target, err = root.Readlink(names[0])
			return err
		}, path)
	}
	if err != nil {
		return 0, err
	}
	target = target[:min(uint64(len(target)), a[3])]
	return uint64(len(target)), p.put(a[2], []byte(target))
}

// status is what stat and statx tell of a file.
type status struct {
	inode, mode, size    uint64
	seconds, nanoseconds uint64
}

// The kinds of file in a mode.
const (
	modePipe      = 0o010000
	modeCharacter = 0o020000
	modeDirectory = 0o040000
	modeRegular   = 0o100000
	modeLink      = 0o120000

	blockSize = 4096
)

func kindOf(mode fs.FileMode) uint64 {
	switch {
	case mode.IsDir():
		return modeDirectory
	case mode.IsRegular():
		return modeRegular
	case mode&fs.ModeSymlink != 0:
		return modeLink
	case mode&fs.ModeCharDevice != 0:
		return modeCharacter
	}
	return modePipe
}

// inodeOf makes up a number for a path, since not every host has one.
func inodeOf(path string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	return hash.Sum64()>>1 | 1
}

func (p *Process) stat(dir int, name, flags, address uint64, encode func(status) []byte) error {
	var path string
	var info fs.FileInfo
	var err error
	if first, _ := p.m.Mem.Load(name, 1); flags&atEmptyPath == 0 || first != 0 {
		path, info, err = p.lookUp(dir, name, flags&atNoFollow == 0)
	} else if d, missing := p.descriptor(dir); missing != nil {
		return missing
	} else if d.file == nil {
		return p.put(address, encode(status{mode: modePipe | 0o600}))
	} else {
		path = d.path
		info, err = d.file.Stat()
	}
	if err != nil {
		return err
	}
	return p.put(address, encode(status{
		inode: inodeOf(path), mode: kindOf(info.Mode()) | uint64(info.Mode().Perm()), size: uint64(info.Size()),
		seconds: uint64(info.ModTime().Unix()), nanoseconds: uint64(info.ModTime().Nanosecond()),
	}))
}

func encode64(words ...uint64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}

// encodeStat lays out RV64's struct stat. RV32 has only statx.
func encodeStat(s status) []byte {
	return encode64(1, s.inode, s.mode|1<<32, userID|userID<<32, 0, 0, s.size, blockSize, (s.size+511)/512,
		s.seconds, s.nanoseconds, s.seconds, s.nanoseconds, s.seconds, s.nanoseconds, 0)
}

func encodeStatx(s status) []byte {
	const basicStats, size = 0x7ff, 256
	data := encode64(basicStats|blockSize<<32, 0, 1|userID<<32, userID|s.mode<<32, s.inode, s.size, (s.size+511)/512, 0,
		s.seconds, s.nanoseconds, 0, 0, s.seconds, s.nanoseconds, s.seconds, s.nanoseconds)
	return append(data, make([]byte, size-len(data))...)
}

// dotEntry is "." or "..", which Go leaves out of a listing.
type dotEntry struct {
	fs.DirEntry
	name string
}

func (e dotEntry) Name() string      { return e.name }
func (e dotEntry) Type() fs.FileMode { return fs.ModeDir }

func (p *Process) getdents(a *arguments) (uint64, error) {
	d, err := p.descriptor(a.fd(0))
	if err != nil {
		return 0, err
	}
	if d.path == "" {
		return 0, sandbox.ENOTDIR
	}
	if d.entries == nil {
		entries, err := d.file.ReadDir(-1)
		if err != nil {
			return 0, err
		}
		d.entries = append([]fs.DirEntry{dotEntry{name: "."}, dotEntry{name: ".."}}, entries...)
	}
	var data []byte
	for ; d.listed < len(d.entries); d.listed++ {
		const headerSize = 19
		entry := d.entries[d.listed]
		size := (headerSize + len(entry.Name()) + 8) &^ 7
		if uint64(len(data)+size) > a[2] {
			if data == nil {
				return 0, sandbox.EINVAL
			}
			break
		}
		record := encode64(inodeOf(filepath.Join(d.path, entry.Name())), uint64(d.listed+1), uint64(size)|kindOf(entry.Type())>>12<<16)
		record = append(record[:headerSize], entry.Name()...)
		data = append(append(data, record...), make([]byte, size-len(record))...)
	}
	return uint64(len(data)), p.put(a[1], data)
}
