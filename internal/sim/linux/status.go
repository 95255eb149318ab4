package linux

import (
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rivet/internal/sim/sandbox"
)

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

// change applies a change of status to the file that a name leads to or, without one, to that of the descriptor.
func (p *Process) change(dir int, name uint64, apply func(root *os.Root, names ...string) error) error {
	path, err := p.pathOf(dir)
	if name != 0 {
		path, err = p.path(dir, name)
	}
	if err != nil {
		return err
	}
	return p.box.Within(apply, path)
}

func (p *Process) chmod(dir int, name, mode uint64) error {
	return p.change(dir, name, func(root *os.Root, names ...string) error { return root.Chmod(names[0], fs.FileMode(mode)&fs.ModePerm) })
}

func (p *Process) utimensat(a *arguments, wide bool) error {
	const now, omit = 1<<30 - 1, 1<<30 - 2
	parts := []uint64{0, now, 0, now}
	if a[2] != 0 {
		var err error
		if parts, err = p.numbers(a[2], p.timeSize(wide), len(parts)); err != nil {
			return err
		}
	}
	var times [2]time.Time // the zero time leaves it as it is
	for i := range times {
		if nanoseconds := p.m.Word(parts[2*i+1]); nanoseconds == now {
			times[i] = time.Now()
		} else if nanoseconds != omit {
			times[i] = time.Unix(int64(parts[2*i]), int64(nanoseconds))
		}
	}
	return p.change(a.fd(0), a[1], func(root *os.Root, names ...string) error { return root.Chtimes(names[0], times[0], times[1]) })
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
