package link

import (
	"crypto/md5"
	"crypto/sha1"
	"debug/elf"
	"encoding/hex"
	"hash"
	"strings"

	"rivet/internal/binary/obj"
)

// buildID returns the identifier of a program in a style of --build-id, or nil if there is no such style.
func buildID(style string, outputs []*output) []byte {
	var sum hash.Hash
	switch digits, given := strings.CutPrefix(style, "0x"); {
	case style == "sha1":
		sum = sha1.New()
	case style == "md5":
		sum = md5.New()
	case given && digits != "":
		if id, err := hex.DecodeString(digits); err == nil {
			return id
		}
		return nil
	default:
		return nil
	}
	for _, o := range outputs {
		sum.Write(le.AppendUint64(le.AppendUint64(nil, o.addr), o.size))
		sum.Write(o.data)
	}
	return sum.Sum(nil)
}

// buildIDOffset is where the identifier starts in its note: after three words and the owner's name.
const buildIDOffset = 16

// makeBuildID adds the note, with zeros for the identifier.
func (l *linker) makeBuildID() {
	const owner, noteType = "GNU\x00", 3
	size := len(buildID(l.config.BuildID, nil))
	note := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, uint32(len(owner))), uint32(size)), noteType)
	note = append(append(note, owner...), make([]byte, obj.AlignUp(uint64(size), 4))...)
	l.buildID = l.makeSection(l.own, obj.Section{Name: ".note.gnu.build-id", Type: elf.SHT_NOTE, Flags: elf.SHF_ALLOC, Align: 4, Data: note})
}

func (l *linker) fillBuildID() {
	if s := l.buildID; s != nil && s.live && s.output.data != nil {
		copy(s.output.data[s.addr-s.output.addr+buildIDOffset:], buildID(l.config.BuildID, l.outputs))
	}
}
