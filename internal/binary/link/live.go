package link

import (
	"debug/elf"
	"fmt"
	"strings"

	"rivet/internal/binary/obj"
)

// markLive finds the sections that the program keeps: all, or with --gc-sections those reachable from the roots.
func (l *linker) markLive() error {
	if !l.config.GCSections && !l.config.GCSystem {
		for s := range l.allSections {
			s.live = !s.followsDiscarded()
		}
		return nil
	}
	m := marker{linker: l, bounds: map[*global]string{}}
	for _, b := range l.builtins {
		m.bounds[b.global] = b.section
	}
	for s := range l.allSections {
		if s.has(elf.SHF_LINK_ORDER) && s.Link > 0 {
			leader := &s.file.sections[s.Link]
			leader.dependents = append(leader.dependents, s)
		} else if s.file == l.own || s.has(elf.SHF_ALLOC) && (isRoot(s) || !l.mayCollect(s.file)) {
			m.mark(s)
		}
	}
	for _, g := range l.globalList {
		if g.root {
			m.markGlobal(g)
		}
	}
	if l.entry.def == nil {
		m.mark(l.firstCode())
	}
	m.run()
	l.keepUnloaded()
	if l.config.PrintGCSections {
		var report strings.Builder
		for s := range l.allSections {
			if !s.live && s.has(elf.SHF_ALLOC) && s.Size() > 0 {
				fmt.Fprintf(&report, "removing unused section %s:(%s)\n", s.file.name, s.Name)
			}
		}
		l.result.Report += report.String()
	}
	return nil
}

func (l *linker) mayCollect(o *object) bool { return l.config.GCSections || o.system }

// followsDiscarded reports whether s describes another section, which is discarded.
func (s *section) followsDiscarded() bool {
	return s.has(elf.SHF_LINK_ORDER) && s.Link > 0 && s.file.sections[s.Link].discarded
}

// firstCode returns the section where a program without an entry symbol starts.
func (l *linker) firstCode() *section {
	for _, st := range l.steps {
		if st.output == nil {
			continue
		}
		for s := range st.output.inputs {
			if s.has(elf.SHF_EXECINSTR) && s.Size() > 0 {
				return s
			}
		}
	}
	return nil
}

func isRoot(s *section) bool {
	switch s.Type {
	case elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY, elf.SHT_NOTE:
		return true
	}
	return s.keep || s.has(obj.SectionRetain) || isFrames(s) || s.Name == ".init" || s.Name == ".fini" || s.Name == ".tohost" ||
		strings.HasPrefix(s.Name, ".init_array") || isOldInitList(s.Name)
}

// keepUnloaded keeps debug information and the like, except of archive members that add nothing to the program.
func (l *linker) keepUnloaded() {
	for _, o := range l.objects {
		used := o.archive == "" || !l.mayCollect(o)
		for i := range o.sections {
			s := &o.sections[i]
			used = used || s.live && !isFrames(s)
		}
		for i := range o.sections {
			if s := &o.sections[i]; used && !s.discarded && !s.has(elf.SHF_ALLOC|elf.SHF_LINK_ORDER) {
				s.live = true
			}
		}
	}
}

type marker struct {
	*linker
	work   []*section
	bounds map[*global]string // __start_NAME and __stop_NAME keep the sections called NAME
}

func (m *marker) mark(s *section) {
	if s != nil && !s.live && !s.discarded {
		s.live, m.work = true, append(m.work, s)
	}
}

func (m *marker) markGlobal(g *global) {
	m.mark(g.home)
	if g.assigned == nil {
		return
	}
	m.mark(g.assigned.original.home)
	if name, ok := m.bounds[g]; ok {
		delete(m.bounds, g)
		for _, s := range m.sectionsNamed(name) {
			m.mark(s)
		}
	}
}

func (m *marker) markTargets(o *object, relocs []obj.Reloc) {
	for i := range relocs {
		if g := o.globals[relocs[i].Symbol]; g != nil {
			m.markGlobal(g)
		} else {
			m.mark(o.home(&o.Symbols[relocs[i].Symbol]))
		}
	}
}

func (m *marker) run() {
	for len(m.work) > 0 {
		s := m.work[len(m.work)-1]
		m.work = m.work[:len(m.work)-1]
		// Call frames keep nothing by themselves; code keeps what its own frames refer to.
		if s.has(elf.SHF_ALLOC) && !isFrames(s) {
			m.markTargets(s.file, s.Relocs)
		}
		for _, ref := range s.frames {
			fde := &ref.section.records[ref.index]
			m.markTargets(ref.section.file, fde.relocs)
			m.markTargets(ref.section.file, ref.section.records[fde.cie].relocs)
		}
		for _, dependent := range s.dependents {
			m.mark(dependent)
		}
	}
}

// isOldInitList reports whether a section lists constructors or destructors in the way that came before .init_array.
func isOldInitList(name string) bool {
	return strings.HasPrefix(name, ".ctors") || strings.HasPrefix(name, ".dtors")
}
