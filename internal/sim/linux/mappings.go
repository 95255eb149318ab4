package linux

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

// mapping is a run of pages that are a file's, or shared. Private anonymous memory needs no record.
// A private mapping of a file is a copy; a shared one is the host's own mapping.
type mapping struct {
	start, end uint64
	perm       mem.Perm
	shared     bool
	file       *descriptor // nil if it is anonymous
	offset     int64
	// backed is where the pages that lie within the file end. The rest have no permissions.
	backed uint64
}

// mappingsIn cuts the mappings at both ends of some pages, and returns those that lie between.
func (p *Process) mappingsIn(address, size uint64) (inside []*mapping) {
	end := mem.PageUp(address + size)
	for _, cut := range [...]uint64{address, end} {
		if m := p.mappingAt(cut); m != nil && m.start != cut {
			rest := *m
			rest.start, rest.offset, rest.backed = cut, m.offset+int64(cut-m.start), max(m.backed, cut)
			m.end, m.backed = cut, min(m.backed, cut)
			p.addMapping(&rest)
		}
	}
	for _, m := range p.mappings {
		if m.start >= address && m.end <= end {
			inside = append(inside, m)
		}
	}
	return inside
}

func (p *Process) mappingAt(address uint64) *mapping {
	for _, m := range p.mappings {
		if address >= m.start && address < m.end {
			return m
		}
	}
	return nil
}

func (p *Process) addMapping(m *mapping) {
	if p.mappings = append(p.mappings, m); m.file != nil {
		m.file.users++
	}
}

func (p *Process) dropMappings(address, size uint64) {
	for _, m := range p.mappingsIn(address, size) {
		if p.mappings = slices.DeleteFunc(p.mappings, func(other *mapping) bool { return other == m }); m.file != nil {
			_ = m.file.release() // munmap has no way to tell
		}
	}
}

// allows refuses to let stores reach a file that is not open for writing.
func (m *mapping) allows(perm mem.Perm) error {
	if m.file != nil && (m.file.reader == nil || m.shared && perm&mem.Write != 0 && m.file.writer == nil) {
		return sandbox.EACCES
	}
	return nil
}

// load gives a mapping of a file its first contents, whatever its pages held.
func (p *Process) load(m *mapping) error {
	size := m.end - m.start
	if err := cmp.Or(p.m.Mem.Unmap(m.start, size), p.mapPages(m.start, size, 0)); err != nil {
		return err
	}
	if m.backed = m.start; m.shared {
		if err := p.m.Mem.Share(m.start, size, m.file.file, m.offset); errors.Is(err, errors.ErrUnsupported) {
			return sandbox.ENODEV
		} else if err != nil {
			return err
		}
	}
	return p.fitToFile(m)
}

// fitToFile opens the pages that the file has grown into, and closes those that it has left.
func (p *Process) fitToFile(m *mapping) error {
	info, err := m.file.file.Stat()
	if err != nil {
		return err
	}
	was := m.backed
	m.backed = m.start + min(mem.PageUp(uint64(max(info.Size()-m.offset, 0))), m.end-m.start)
	if m.backed <= was {
		return p.mapPages(m.backed, was-m.backed, 0)
	}
	if !m.shared {
		if err := p.mapPages(was, m.backed-was, mem.Write); err != nil {
			return err
		}
		data, _ := p.m.Mem.Writable(was, m.backed-was)
		if _, err := transferred(m.file.file.ReadAt(data, m.offset+int64(was-m.start))); err != nil {
			return err
		}
	}
	return p.mapPages(was, m.backed-was, m.perm)
}

// resized is called when the size of a descriptor's file may have changed.
func (p *Process) resized(d *descriptor) error {
	if len(p.mappings) == 0 || d.file == nil {
		return nil
	}
	changed, _ := d.file.Stat() // a failure matches no file
	for _, m := range p.mappings {
		if m.file == nil {
			continue
		}
		if mapped, _ := m.file.file.Stat(); os.SameFile(changed, mapped) {
			if err := p.fitToFile(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// isPastFile reports whether an address is mapped, but lies beyond the end of the file.
func (p *Process) isPastFile(address uint64) bool {
	m := p.mappingAt(address)
	return m != nil && m.file != nil && m.perm != 0 && address >= m.backed
}
