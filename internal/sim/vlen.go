package sim

import (
	"cmp"
	"encoding/binary"
	"strconv"

	"rivet/internal/base/lazy"
	"rivet/internal/sim/hart"
)

// The section in which code that was compiled for certain vector lengths says so: see docs/formats.md.
const (
	vlenSection = ".rivet.vlen"
	vlenVersion = 1
)

var zvl = lazy.Regexp(`_zvl(\d+)b`)

// vlenRange returns the least and the greatest vector length that the program's code is right for.
// The file's own attributes count even if -march has replaced them.
func (p *Program) vlenRange() (least, most int, err error) {
	least, most = p.Set.MinVLEN(), hart.MaxVLEN
	attributes, _ := p.File.Attributes() // Load has reported an error
	for _, match := range zvl().FindAllStringSubmatch(attributes.Arch(), -1) {
		bits, _ := strconv.Atoi(match[1]) // too large a number saturates
		least = max(least, bits)
	}
	section := p.File.Section(vlenSection)
	if section == nil {
		return least, most, nil
	}
	var record struct{ Version, Least, Most uint32 }
	for data := section.Data; len(data) > 0; {
		n, err := binary.Decode(data, binary.LittleEndian, &record)
		if err != nil || record.Version != vlenVersion {
			return 0, 0, p.Errorf("%s is malformed, or from a later release", vlenSection)
		}
		least, most, data = max(least, int(record.Least)), min(most, int(record.Most)), data[n:]
	}
	return least, most, nil
}

// chooseVLEN checks the vector length that was asked for or, given 0, returns the least that will do.
func (p *Program) chooseVLEN(asked int) (int, error) {
	least, most, err := p.vlenRange()
	vlen := cmp.Or(asked, max(least, hart.MinVLEN))
	switch {
	case err != nil:
		return 0, err
	case least > hart.MaxVLEN || most < hart.MinVLEN:
		return 0, p.Errorf("the program is built for a VLEN of %d, and only %d to %d can be simulated", least, hart.MinVLEN, hart.MaxVLEN)
	case least > most:
		return 0, p.Errorf("parts of the program are built for different vector lengths: at least %d, and at most %d", least, most)
	case least == most && vlen != least:
		return 0, p.Errorf("the program is built for a VLEN of exactly %d, not %d", least, vlen)
	case vlen < least:
		return 0, p.Errorf("the program needs a VLEN of at least %d, not %d", least, vlen)
	case vlen > most:
		return 0, p.Errorf("the program needs a VLEN of at most %d, not %d", most, vlen)
	}
	return vlen, nil
}
