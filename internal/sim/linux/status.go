package linux

import (
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rivet/internal/sim/sandbox"
)

// status is what stat and statx tell of a file.
type status struct {
	sandbox.Details
	mode, size uint64
	modified   time.Time
}

// The kinds of file in a mode, and its bits above the permissions.
const (
	modePipe      = 0o010000
	modeCharacter = 0o020000
	modeDirectory = 0o040000
	modeBlock     = 0o060000
	modeRegular   = 0o100000
	modeLink      = 0o120000
	modeSocket    = 0o140000

	modeSticky, modeSetGroup, modeSetUser = 0o1000, 0o2000, 0o4000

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
	case mode&fs.ModeDevice != 0:
		return modeBlock
	case mode&fs.ModeSocket != 0:
		return modeSocket
	}
	return modePipe
}

func guestMode(mode fs.FileMode) uint64 {
	bits := kindOf(mode) | uint64(mode.Perm())
	for guest, host := range map[uint64]fs.FileMode{modeSticky: fs.ModeSticky, modeSetGroup: fs.ModeSetgid, modeSetUser: fs.ModeSetuid} {
		if mode&host != 0 {
			bits |= guest
		}
	}
	return bits
}

// hostMode leaves out the bits that set an identity, which a program must not hand out.
func hostMode(bits uint64) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	if bits&modeSticky != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

func statusOf(path string, info fs.FileInfo) status {
	return status{sandbox.DetailsOf(path, info), guestMode(info.Mode()), uint64(info.Size()), info.ModTime()}
}

// statusAt describes what a name leads to or, if it may be empty and is, the descriptor's own file.
func (p *Process) statusAt(dir int, name, flags uint64) (status, error) {
	if first, _ := p.m.Mem.Load(name, 1); flags&atEmptyPath == 0 || first != 0 {
		path, err := p.find(dir, name, lastFor(flags))
		if err != nil {
			return status{}, err
		}
		return statusOf(path.Abs, path.Info), nil
	}
	if dir == atWorkingDirectory {
		info, err := p.box.Lstat(p.box.Cwd)
		if err != nil {
			return status{}, err
		}
		return statusOf(p.box.Cwd, info), nil
	}
	d, err := p.descriptor(dir)
	if err != nil {
		return status{}, err
	}
	if d.file == nil {
		details := sandbox.Details{Links: 1, Accessed: p.start, Changed: p.start}
		return status{Details: details, mode: modeCharacter | 0o666, modified: p.start}, nil
	}
	info, err := d.file.Stat()
	if err != nil {
		return status{}, err
	}
	return statusOf(d.path, info), nil
}

func (p *Process) stat(dir int, name, flags, address uint64, encode func(status) []byte) error {
	s, err := p.statusAt(dir, name, flags)
	if err != nil {
		return err
	}
	return p.put(address, encode(s))
}

func encode64(words ...uint64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}

func appendTimes(data []byte, times ...time.Time) []byte {
	for _, t := range times {
		data = append(data, encode64(uint64(t.Unix()), uint64(t.Nanosecond()))...)
	}
	return data
}

// encodeStat lays out RV64's struct stat. RV32 has only statx.
func encodeStat(s status) []byte {
	data := encode64(s.Device, s.Inode, s.mode|s.Links<<32, userID|userID<<32, 0, 0, s.size, blockSize, s.Blocks)
	return append(appendTimes(data, s.Accessed, s.modified, s.Changed), encode64(0)...)
}

func encodeStatx(s status) []byte {
	const basicStats, size = 0x7ff, 256
	major, minor := s.Device>>8&0xfff, s.Device&0xff|s.Device>>12&^0xff
	data := encode64(basicStats|blockSize<<32, 0, s.Links|userID<<32, userID|s.mode<<32, s.Inode, s.size, s.Blocks, 0)
	data = append(appendTimes(data, s.Accessed, time.Unix(0, 0), s.Changed, s.modified), encode64(0, major|minor<<32)...)
	return append(data, make([]byte, size-len(data))...)
}

// change applies a change of status to the file that a name leads to or, without one, to that of the descriptor.
func (p *Process) change(dir int, name, flags uint64, apply func(root *os.Root, names ...string) error) error {
	if name != 0 {
		path, err := p.find(dir, name, lastFor(flags))
		if err != nil {
			return err
		}
		if path.Info.Mode()&fs.ModeSymlink != 0 {
			return sandbox.EOPNOTSUPP // Go can change only what a link leads to
		}
		return p.box.Within(apply, path.Abs)
	}
	d, err := p.descriptor(dir)
	if err != nil {
		return err
	}
	path, err := p.pathOf(d)
	if err != nil {
		return err
	}
	return p.box.Within(apply, path)
}

func (p *Process) chmod(dir int, name, mode uint64) error {
	if mode&(modeSetUser|modeSetGroup) != 0 {
		return sandbox.EPERM
	}
	return p.change(dir, name, 0, func(root *os.Root, names ...string) error { return root.Chmod(names[0], hostMode(mode)) })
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
		switch nanoseconds := p.m.Word(parts[2*i+1]); {
		case nanoseconds == omit:
		case nanoseconds == now:
			times[i] = time.Now()
		case nanoseconds >= uint64(time.Second):
			return sandbox.EINVAL
		default:
			times[i] = time.Unix(int64(parts[2*i]), int64(nanoseconds))
		}
	}
	return p.change(a.fd(0), a[1], a[3], func(root *os.Root, names ...string) error { return root.Chtimes(names[0], times[0], times[1]) })
}

// dotEntry is "." or "..", which Go leaves out of a listing.
type dotEntry struct {
	fs.DirEntry
	name string
}

func (e dotEntry) Name() string      { return e.name }
func (e dotEntry) Type() fs.FileMode { return fs.ModeDir }

// seekEntry moves within a directory. Going back to the start lists it afresh.
func (d *descriptor) seekEntry(offset int64, whence int) (int64, error) {
	if whence == io.SeekCurrent {
		offset += int64(d.listed)
	}
	if offset < 0 || offset > int64(len(d.entries)) || whence == io.SeekEnd {
		return 0, sandbox.EINVAL
	}
	if d.listed = int(offset); offset != 0 {
		return offset, nil
	}
	d.entries = nil
	return d.file.Seek(0, io.SeekStart)
}

func (p *Process) getdents(a *arguments) (uint64, error) {
	d, err := p.descriptor(a.fd(0))
	if err != nil {
		return 0, err
	}
	if !d.directory {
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
		inode := uint64(1) // for what has gone or is out of reach; a C library would skip 0
		path := filepath.Join(d.path, entry.Name())
		if info, err := p.box.Lstat(path); err == nil {
			inode = sandbox.DetailsOf(path, info).Inode
		}
		record := encode64(inode, uint64(d.listed+1), uint64(size)|kindOf(entry.Type())>>12<<16)
		record = append(record[:headerSize], entry.Name()...)
		data = append(append(data, record...), make([]byte, size-len(record))...)
	}
	return uint64(len(data)), p.put(a[1], data)
}
