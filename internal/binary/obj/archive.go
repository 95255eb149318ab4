package obj

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
)

const (
	archiveMagic     = "!<arch>\n"
	thinArchiveMagic = "!<thin>\n"
	memberHeaderSize = 60
)

// IsArchive reports whether data starts as an ar archive does.
func IsArchive(data []byte) bool {
	return bytes.HasPrefix(data, []byte(archiveMagic)) || bytes.HasPrefix(data, []byte(thinArchiveMagic))
}

// Archive is an ar archive in the GNU or BSD format. Members are read when asked for.
type Archive struct {
	Name string
	// Thin says that members have no Data: their names are paths, relative to the archive.
	Thin bool

	data      []byte
	first     int64 // the offset of the first ordinary member
	longNames []byte
	index     []byte
	indexWord int // 4 or 8; 0 if there is no index
}

// Member is one file of an archive.
type Member struct {
	Name   string
	Data   []byte
	Offset int64 // of its header: what Index yields
	next   int64
}

// ParseArchive reads an archive's index and name table. The result shares data's bytes.
func ParseArchive(name string, data []byte) (*Archive, error) {
	a := &Archive{Name: name, data: data, first: int64(len(archiveMagic)), Thin: bytes.HasPrefix(data, []byte(thinArchiveMagic))}
	if !IsArchive(data) {
		return nil, diag.Errorf(diag.Pos{File: name}, "not an archive")
	}
	for a.first < int64(len(data)) {
		m, err := a.MemberAt(a.first)
		if err != nil {
			return nil, err
		}
		switch {
		case m.Name == "/":
			a.index, a.indexWord = m.Data, 4
		case m.Name == "/SYM64/":
			a.index, a.indexWord = m.Data, 8
		case m.Name == "//":
			a.longNames = m.Data
		case !strings.HasPrefix(m.Name, "__.SYMDEF"):
			return a, nil
		}
		a.first = m.next
	}
	return a, nil
}

// MemberAt returns the member whose header is at offset.
func (a *Archive) MemberAt(offset int64) (Member, error) {
	malformed := func() (Member, error) {
		return Member{}, diag.Errorf(diag.Pos{File: a.Name}, "the archive is truncated or malformed at byte %d", offset)
	}
	if offset < 0 || offset > int64(len(a.data))-memberHeaderSize {
		return malformed()
	}
	header, body := a.data[offset:offset+memberHeaderSize], a.data[offset+memberHeaderSize:]
	m := Member{Name: string(bytes.TrimRight(header[:16], " ")), Offset: offset}
	special := m.Name == "/" || m.Name == "//" || m.Name == "/SYM64/"
	size, err := strconv.ParseUint(string(bytes.TrimSpace(header[48:58])), 10, 63)
	if a.Thin && !special {
		size = 0
	}
	if err != nil || string(header[58:]) != "`\n" || size > uint64(len(body)) {
		return malformed()
	}
	m.Data, m.next = body[:size:size], offset+memberHeaderSize+int64(size+size&1)
	switch {
	case special:
	case strings.HasPrefix(m.Name, "#1/"):
		length, err := strconv.ParseUint(m.Name[3:], 10, 31)
		if err != nil || length > size {
			return malformed()
		}
		m.Name, m.Data = string(bytes.TrimRight(m.Data[:length], "\x00")), m.Data[length:]
	case strings.HasPrefix(m.Name, "/"):
		start, err := strconv.ParseUint(m.Name[1:], 10, 31)
		if err != nil || start >= uint64(len(a.longNames)) {
			return malformed()
		}
		name, _, _ := bytes.Cut(a.longNames[start:], []byte("\n"))
		m.Name = strings.TrimSuffix(string(name), "/")
	default:
		m.Name = strings.TrimSuffix(m.Name, "/")
	}
	return m, nil
}

// Members returns every member, in order.
func (a *Archive) Members() ([]Member, error) {
	var members []Member
	for offset := a.first; offset < int64(len(a.data)); {
		m, err := a.MemberAt(offset)
		if err != nil {
			return nil, err
		}
		members, offset = append(members, m), m.next
	}
	return members, nil
}

// HasIndex reports whether the archive has a symbol index in the GNU format.
func (a *Archive) HasIndex() bool { return a.indexWord != 0 && len(a.index) >= a.indexWord }

// Index yields each symbol in the index, with the offset of the member that defines it.
func (a *Archive) Index() iter.Seq2[string, int64] {
	number := func(i int) uint64 {
		if a.indexWord == 8 {
			return binary.BigEndian.Uint64(a.index[8*i:])
		}
		return uint64(binary.BigEndian.Uint32(a.index[4*i:]))
	}
	return func(yield func(string, int64) bool) {
		if !a.HasIndex() {
			return
		}
		count := int(min(number(0), uint64(len(a.index)/a.indexWord-1)))
		names := string(a.index[(count+1)*a.indexWord:])
		for i := 1; i <= count && names != ""; i++ {
			var name string
			name, names, _ = strings.Cut(names, "\x00")
			if !yield(name, int64(number(i))) {
				return
			}
		}
	}
}
