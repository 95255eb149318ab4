package obj

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
)

// Tag names an attribute. Odd tags have text values and even ones have numbers.
type Tag uint64

// The attributes of the psABI.
const (
	TagStackAlign       Tag = 4
	TagArch             Tag = 5
	TagUnalignedAccess  Tag = 6
	TagPrivSpec         Tag = 8
	TagPrivSpecMinor    Tag = 10
	TagPrivSpecRevision Tag = 12
	TagAtomicABI        Tag = 14
	TagX3Usage          Tag = 16
)

// Attribute is the value of a tag.
type Attribute struct {
	Text   string
	Number uint64
}

// Attributes is the content of .riscv.attributes.
type Attributes map[Tag]Attribute

// Arch returns the architecture string, such as "rv32i2p1_m2p0", or "" if there is none.
func (a Attributes) Arch() string { return a[TagArch].Text }

const (
	attributesVendor = "riscv\x00"
	tagFile          = 1
)

// Section returns the .riscv.attributes section that holds a.
func (a Attributes) Section() Section {
	var body []byte
	for _, tag := range slices.Sorted(maps.Keys(a)) {
		if body = binary.AppendUvarint(body, uint64(tag)); tag%2 == 1 {
			body = append(append(body, a[tag].Text...), 0)
		} else {
			body = binary.AppendUvarint(body, a[tag].Number)
		}
	}
	data := le.AppendUint32([]byte{'A'}, uint32(4+len(attributesVendor)+5+len(body)))
	data = le.AppendUint32(append(append(data, attributesVendor...), tagFile), uint32(5+len(body)))
	return Section{Name: ".riscv.attributes", Type: SectionAttributes, Align: 1, Data: append(data, body...)}
}

// Attributes returns the file's attributes, which are empty if it has none.
func (f *File) Attributes() (Attributes, error) {
	a := Attributes{}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == SectionAttributes && len(s.Data) > 0 && !a.parse(s.Data) {
			return nil, errors.New(".riscv.attributes is malformed")
		}
	}
	return a, nil
}

// cutSized splits off a block whose length, which counts the whole block, stands at lengthAt.
func cutSized(data []byte, lengthAt int) (body, rest []byte, ok bool) {
	if len(data) < lengthAt+4 {
		return nil, nil, false
	}
	length := int64(le.Uint32(data[lengthAt:]))
	if length < int64(lengthAt+4) || length > int64(len(data)) {
		return nil, nil, false
	}
	return data[lengthAt+4 : length], data[length:], true
}

func (a Attributes) parse(data []byte) (ok bool) {
	if data[0] != 'A' {
		return false
	}
	for data = data[1:]; len(data) > 0; {
		var vendor, body []byte
		if vendor, data, ok = cutSized(data, 0); !ok {
			return false
		}
		vendor, ours := bytes.CutPrefix(vendor, []byte(attributesVendor))
		for ours && len(vendor) > 0 {
			scope := vendor[0]
			if body, vendor, ok = cutSized(vendor, 1); !ok || scope == tagFile && !a.parsePairs(body) {
				return false
			}
		}
	}
	return true
}

func (a Attributes) parsePairs(data []byte) bool {
	for len(data) > 0 {
		tag, n := binary.Uvarint(data)
		if n <= 0 {
			return false
		}
		var value Attribute
		if data = data[n:]; tag%2 == 1 {
			n = bytes.IndexByte(data, 0) + 1
			value.Text = string(data[:max(n-1, 0)])
		} else {
			value.Number, n = binary.Uvarint(data)
		}
		if n <= 0 {
			return false
		}
		a[Tag(tag)], data = value, data[n:]
	}
	return true
}
