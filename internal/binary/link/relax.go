package link

import (
	"debug/elf"
	"math/bits"
	"slices"

	"rivet/internal/binary/obj"
)

// site is a run of code that may be shortened: a call, padding, or a step of a thread-local access.
type site struct {
	reloc      *obj.Reloc
	size, kept uint64
	rd         uint32 // the link register of a call
}

// findSites lists where a section can shrink. Padding must shrink even without relaxation, since the
// assembler left the most that could be needed.
func (l *linker) findSites(s *section) error {
	end := uint64(0)
	for i := range s.Relocs {
		r := &s.Relocs[i]
		marked := l.mayRelax(s.Relocs[i:])
		st := site{reloc: r}
		switch {
		case r.Type == obj.RelocAlign:
			st.size = uint64(r.Addend)
		case marked && (r.Type == obj.RelocCall || r.Type == obj.RelocCallPLT):
			st.size = 8
		case marked && (r.Type == obj.RelocTPRelHi20 || r.Type == obj.RelocTPRelAdd):
			st.size = 4
		}
		if st.size == 0 {
			continue
		}
		if size := uint64(len(s.Data)); r.Offset < end || r.Offset > size || st.size > size-r.Offset || st.size%2 != 0 || isFrames(s) {
			return s.errorf(r.Offset, "%v lies outside its section or overlaps another", r.Type)
		}
		if r.Type == obj.RelocAlign {
			s.Align = max(s.Align, paddingAlignment(st.size))
		} else if st.size == 8 {
			st.rd = le.Uint32(s.Data[r.Offset+4:]) >> 7 & 31
		}
		st.kept, end = st.size, r.Offset+st.size
		s.sites = append(s.sites, st)
	}
	if len(s.sites) > 0 {
		l.relaxable = append(l.relaxable, s)
	}
	return nil
}

// mayRelax reports whether the first of some relocations is marked as one that the linker may rewrite.
func (l *linker) mayRelax(relocs []obj.Reloc) bool {
	return !l.config.NoRelax && len(relocs) > 1 && relocs[1].Type == obj.RelocRelax && relocs[1].Offset == relocs[0].Offset
}

// paddingAlignment returns the alignment that so many bytes of padding were left for.
func paddingAlignment(size uint64) uint64 { return 1 << bits.Len64(size) }

// relax chooses the length of every site from the present addresses, and reports whether any changed.
// Padding can make a distance grow, so a site may have to grow back; with onlyGrow none shrinks, which
// ends any oscillation.
func (l *linker) relax(onlyGrow bool) (changed bool) {
	for _, s := range l.relaxable {
		removed := uint64(0)
		for i := range s.sites {
			st := &s.sites[i]
			kept := l.shortest(s, st, st.reloc.Offset-removed)
			if onlyGrow && st.reloc.Type != obj.RelocAlign {
				kept = max(kept, st.kept)
			}
			changed = changed || kept != st.kept
			st.kept, removed = kept, removed+st.size-kept
		}
	}
	// The cuts change only now, so that every decision above saw one consistent layout.
	for _, s := range l.relaxable {
		s.cuts = slices.Grow(s.cuts[:0], len(s.sites))
		for _, st := range s.sites {
			if st.kept < st.size {
				s.addCut(st.reloc.Offset+st.kept, st.reloc.Offset+st.size)
			}
		}
		s.indexCuts()
	}
	return changed
}

// shortest returns the fewest bytes that do a site's job. newOffset is its place after this round's earlier cuts.
func (l *linker) shortest(s *section, st *site, newOffset uint64) uint64 {
	r := st.reloc
	home, sym := s.file.resolve(r.Symbol)
	switch r.Type {
	case obj.RelocAlign:
		return min(obj.AlignUp(newOffset, paddingAlignment(st.size))-newOffset, st.size)
	case obj.RelocTPRelHi20, obj.RelocTPRelAdd:
		if fitsSigned(int64(l.tpOffset(sym, address(home, sym, r.Addend))), 12) {
			return 0
		}
		return st.size
	}
	distance := l.signed(address(home, sym, r.Addend) - s.addressOf(r.Offset))
	compressed := s.file.Flags&obj.FlagRVC != 0 && (st.rd == 0 || st.rd == 1 && l.xlen == 32)
	switch {
	case sym == nil || distance%2 != 0 || home != nil && !home.has(elf.SHF_ALLOC):
	case compressed && fitsSigned(distance, 12):
		return 2
	case fitsSigned(distance, 21):
		return 4
	}
	return st.size
}

// The instructions that the linker itself writes, with zero operands.
const (
	opcodeMask = 0x7f
	insnLUI    = 0x37
	insnJAL    = 0x6f
	insnADDI   = 0x13 // a nop as it stands
	insnCNOP   = 0x0001
	insnCJ     = 0xa001
	insnCJAL   = 0x2001
	regTP      = 4
	regA0      = 10
)

// rewrite writes the shortened form of a site into out, which is as long as that form.
func (p *patcher) rewrite(st *site, out []byte, distance int64) {
	switch {
	case st.reloc.Type == obj.RelocAlign:
		for ; len(out) >= 4; out = out[4:] {
			le.PutUint32(out, insnADDI)
		}
		if len(out) >= 2 {
			le.PutUint16(out, insnCNOP)
		}
	case st.kept == 4:
		le.PutUint32(out, insnJAL|st.rd<<7)
		p.field(out, obj.RelocJAL.Field(), distance)
	case st.kept == 2:
		le.PutUint16(out, [...]uint16{insnCJ, insnCJAL}[st.rd])
		p.field(out, obj.RelocRVCJump.Field(), distance)
	}
}
