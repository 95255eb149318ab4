package obj

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
)

// Description is an .isa file embedded in an object or a program.
type Description struct {
	Name string // of the extension
	File string // the file's base name, for diagnostics
	Text string
}

// Same reports whether two copies have one text, however their editors end lines and mark encodings.
func (d Description) Same(other Description) bool {
	plain := func(text string) string { return strings.ReplaceAll(diag.NewSource("", text).Text, "\r\n", "\n") }
	return d.Text == other.Text || plain(d.Text) == plain(other.Text)
}

// DescriptionsSection is the name of the section that holds them. It is a series of records, so that
// any linker may join such sections end to end.
const DescriptionsSection = ".rivet.isa"

const (
	descriptionMagic   = "RISA"
	descriptionVersion = 1
)

// AddDescriptions embeds descriptions in the file. It adds no section if there are none.
func (f *File) AddDescriptions(descriptions []Description) {
	if len(descriptions) > 0 {
		f.AddSection(Section{Name: DescriptionsSection, Type: elf.SHT_PROGBITS, Align: 1, Data: EncodeDescriptions(descriptions)})
	}
}

// EncodeDescriptions returns the content of a DescriptionsSection.
func EncodeDescriptions(descriptions []Description) []byte {
	var data []byte
	for _, d := range descriptions {
		data = le.AppendUint32(append(data, descriptionMagic...), descriptionVersion)
		for _, field := range [...]string{d.Name, d.File, d.Text} {
			data = append(le.AppendUint32(data, uint32(len(field))), field...)
		}
	}
	return data
}

// Descriptions returns the embedded descriptions, each once. Differing copies of one extension, which
// only another linker can have joined, are an error.
func (f *File) Descriptions() ([]Description, error) {
	var all []Description
	for i := range f.Sections {
		if f.Sections[i].Name != DescriptionsSection {
			continue
		}
		for data := f.Sections[i].Data; len(data) > 0; {
			d, rest, err := cutDescription(data)
			if err != nil {
				return nil, err
			}
			data = rest
			switch same := slices.IndexFunc(all, func(other Description) bool { return other.Name == d.Name }); {
			case same < 0 && len(all) == maxDescriptions:
				return nil, fmt.Errorf("more than %d descriptions are embedded", maxDescriptions)
			case same < 0:
				all = append(all, d)
			case !d.Same(all[same]):
				return nil, fmt.Errorf("two differing descriptions of %s are embedded", d.Name)
			}
		}
	}
	return all, nil
}

const maxDescriptions = 1024

func cutDescription(data []byte) (d Description, rest []byte, err error) {
	malformed := errors.New(DescriptionsSection + " is malformed")
	if len(data) < 8 || string(data[:4]) != descriptionMagic {
		return d, nil, malformed
	}
	if version := le.Uint32(data[4:]); version != descriptionVersion {
		return d, nil, fmt.Errorf("an embedded description has format %d, which needs a later release of Rivet", version)
	}
	data = data[8:]
	for _, field := range [...]*string{&d.Name, &d.File, &d.Text} {
		if len(data) < 4 || int64(le.Uint32(data)) > int64(len(data)-4) {
			return d, nil, malformed
		}
		end := 4 + int(le.Uint32(data))
		*field, data = string(data[4:end]), data[end:]
	}
	return d, data, nil
}
