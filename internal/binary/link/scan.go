package link

import (
	"debug/elf"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
)

// table is the global offset table, which a static program fills at link time.
type table struct {
	section *section
	slots   []slot
	offsets map[slot]uint64
}

type slot struct {
	home *section
	sym  *obj.Symbol
	kind obj.RelocType
}

func slotOf(o *object, r *obj.Reloc) slot {
	home, sym := o.resolve(r.Symbol)
	if r.Type == obj.RelocGOT32PCRel {
		return slot{home, sym, obj.RelocGOTHi20}
	}
	return slot{home, sym, r.Type}
}

func (t *table) add(s slot, word int) {
	if _, ok := t.offsets[s]; ok {
		return
	}
	if s.kind == obj.RelocTLSGDHi20 {
		word *= 2
	}
	t.slots, t.offsets[s] = append(t.slots, s), uint64(len(t.section.Data))
	t.section.Data = append(t.section.Data, make([]byte, word)...)
}

// dtpBias is what __tls_get_addr adds to an offset.
const dtpBias = 0x800

func (l *linker) fillGOT() {
	word := l.xlen / 8
	for _, s := range l.got.slots {
		out, value := l.got.section.Data[l.got.offsets[s]:], address(s.home, s.sym, 0)
		switch s.kind {
		case obj.RelocTLSGOTHi20:
			value = l.tpOffset(s.sym, value)
		case obj.RelocTLSGDHi20:
			const programModule = 1
			put(out[:word], programModule)
			out, value = out[word:], l.tpOffset(s.sym, value)-dtpBias
		}
		put(out[:word], value)
	}
}

func (l *linker) tpOffset(sym *obj.Symbol, address uint64) uint64 {
	if sym == nil {
		return 0
	}
	return address - l.tls.Addr
}

// reference is a place that uses a symbol.
type reference struct {
	section *section
	offset  uint64
}

// missing gathers the uses of a symbol that nothing defines.
type missing struct {
	global *global
	uses   []reference
}

// scanRelocations goes over the program's relocations once, to find undefined symbols, GOT slots and
// what can be relaxed.
func (l *linker) scanRelocations() error {
	l.got.offsets = map[slot]uint64{}
	l.startRelaxation()
	var undefined []*missing
	byGlobal := map[*global]*missing{}
	for s := range l.allSections {
		if !s.live || !s.has(elf.SHF_ALLOC) {
			continue
		}
		isWritten := s.output == nil || !s.output.NoLoad
		for i := 0; isWritten && i < len(s.Relocs); i++ {
			r := &s.Relocs[i]
			home, sym := s.file.resolve(r.Symbol)
			if sym == nil && s.file.Symbols[r.Symbol].Bind != elf.STB_WEAK {
				g := s.file.globals[r.Symbol]
				if byGlobal[g] == nil {
					byGlobal[g] = &missing{global: g}
					undefined = append(undefined, byGlobal[g])
				}
				byGlobal[g].uses = append(byGlobal[g].uses, reference{s, r.Offset})
			} else if err := l.checkTarget(s, r, home, sym); err != nil {
				return err
			}
			switch r.Type {
			case obj.RelocGOTHi20, obj.RelocGOT32PCRel, obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20:
				l.got.add(slotOf(s.file, r), l.xlen/8)
			}
		}
		if err := l.findSites(s); err != nil {
			return err
		}
	}
	if l.globals["_GLOBAL_OFFSET_TABLE_"] == nil && len(l.got.slots) == 0 {
		l.got.section.live = false // so that its alignment moves nothing
	}
	for _, m := range undefined[:min(len(undefined), maxErrors+1)] {
		l.report(l.explainUndefined(m))
	}
	return nil
}

func (l *linker) checkTarget(s *section, r *obj.Reloc, home *section, sym *obj.Symbol) error {
	switch {
	case home == nil:
	case home.discarded && !mayNameDiscarded(s):
		return s.namesDiscarded(r, home, sym)
	case sym.Type == elf.STT_GNU_IFUNC:
		return s.errorf(r.Offset, "%s is an indirect function (ifunc), which is not supported", sym.Name)
	case home.has(elf.SHF_TLS) != usesTLS(r.Type) && sym.Bind != elf.STB_LOCAL && r.Type != obj.RelocNone && r.Type != obj.RelocRelax:
		return s.errorf(r.Offset, "%s is thread-local in only one of this file and %s, which defines it", sym.Name, home.file.name)
	}
	return nil
}

// mayNameDiscarded reports whether s is a table that compilers share between functions, some of which COMDAT may drop.
func mayNameDiscarded(s *section) bool { return strings.HasPrefix(s.Name, ".gcc_except_table") }

func (s *section) namesDiscarded(r *obj.Reloc, home *section, sym *obj.Symbol) error {
	return s.errorf(r.Offset, "%s lies in the discarded section %s of %s", sym.Name, home.Name, home.file.name)
}

func usesTLS(t obj.RelocType) bool {
	switch t {
	case obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20, obj.RelocTPRelHi20, obj.RelocTPRelLo12I, obj.RelocTPRelLo12S, obj.RelocTPRelAdd,
		obj.RelocTLSDescHi20, obj.RelocDTPRel32, obj.RelocDTPRel64:
		return true
	}
	return false
}

func (l *linker) explainUndefined(m *missing) *diag.Diagnostic {
	const shown = 3
	name := m.global.name
	d := errorf("undefined symbol: %s", name)
	for _, use := range m.uses[:min(len(m.uses), shown)] {
		place := use.section.place(use.offset)
		if line := l.sourceLine(use.section, use.offset); line.Line > 0 {
			place += ", at " + line.String()
		}
		d = d.Notef("referenced by %s", place)
	}
	if len(m.uses) > shown {
		d = d.Notef("and %d more times", len(m.uses)-shown)
	}
	for _, o := range l.objects {
		if o.archive == "" && o.Symbol(name) != nil {
			return d.Notef("%s defines it, but as a static symbol or in a discarded section", o.name)
		}
	}
	near := diag.Nearest(name, func(yield func(string) bool) {
		for _, g := range l.globalList {
			if (g.def != nil || g.offer != nil) && g.name != name && !yield(g.name) {
				return
			}
		}
	})
	// A short name is near many others by chance.
	const short, veryShort = 6, 3
	if near != "" && (len(name) > short || len(name) > veryShort && near[0] == name[0]) {
		d = d.Notef("did you mean %s?", near)
	}
	if l.config.UndefinedHint != "" {
		d = d.Notef("%s", l.config.UndefinedHint)
	}
	return d
}
