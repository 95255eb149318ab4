package obj

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
)

// The sections that say which core code was built for. Each is a series of JSON objects, so that any linker may
// join such sections end to end. A user's description has a section of its own, which stripping removes.
const (
	CoreSection       = ".rivet.core"
	CoreSourceSection = ".rivet.core.source"
	coreVersion       = 1
)

// Core is the record of a core. File is empty for a bundled one, and Text also if the program was stripped.
type Core struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	File    string `json:"file,omitempty"`
	Text    string `json:"text,omitempty"`
}

// AddCore records a core in the file.
func (f *File) AddCore(c Core) {
	add := func(section string, c Core) {
		c.Version = coreVersion
		data, _ := json.Marshal(c) // strings and numbers cannot fail
		f.AddSection(Section{Name: section, Type: elf.SHT_PROGBITS, Align: 1, Data: append(data, '\n')})
	}
	if add(CoreSection, Core{Name: c.Name, File: c.File}); c.File != "" {
		add(CoreSourceSection, c)
	}
}

// Core returns the last core that the file records, which is the link's own if it named one. Its Name is empty if there is none.
func (f *File) Core() (Core, error) {
	c, err := f.lastCore(CoreSection)
	if err != nil || c.File == "" {
		return c, err
	}
	source, err := f.lastCore(CoreSourceSection)
	c.Text = source.Text
	return c, err
}

func (f *File) lastCore(name string) (c Core, err error) {
	section := f.Section(name)
	if section == nil {
		return c, nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(section.Data)); decoder.More(); {
		if c = (Core{}); decoder.Decode(&c) != nil || c.Version != coreVersion {
			return Core{}, fmt.Errorf("%s is malformed, or from a later release", name)
		}
	}
	return c, nil
}
