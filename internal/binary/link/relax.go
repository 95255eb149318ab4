package link

import (
	"debug/elf"
	"math/bits"
	"slices"

	"rivet/internal/binary/obj"
)

// relaxation is what the link knows about the code that it may shorten.
type relaxation struct {
	relaxable []*section
	accesses  []*access
	accessFor map[accessKey]*access

	gp      *global // nil if addresses may not be relaxed against it
	setsGP  bool    // the program has code that loads it into gp
	x3Taken bool    // an object says that it uses gp for something else
}

// site is a run of code that may be rewritten: a call, padding, or a step of an access.
type site struct {
	reloc      *obj.Reloc
	access     *access
	size, kept uint64
	rd         register // the link register of a call, or what a lui writes
}

func (l *linker) startRelaxation() {
	l.accessFor = map[accessKey]*access{}
	if g := l.globals[globalPointer]; g != nil && g.def != nil && !l.config.NoRelaxGP && !l.x3Taken {
		l.gp = g
	}
}

// findSites lists where a section can shrink. Padding must shrink even without relaxation, since the
// assembler left the most that could be needed.
func (l *linker) findSites(s *section) error {
	// Start-up code may form addresses before it sets gp, or before it calls the code that does.
	gpFrom := l.endOfSettingGP(s)
	if l.setsGP = l.setsGP || gpFrom > 0; gpFrom == 0 && s == l.entry.home {
		gpFrom = s.Size()
	}
	end := uint64(0)
	for i := range s.Relocs {
		r := &s.Relocs[i]
		marked := l.mayRelax(s.Relocs[i:])
		st := site{reloc: r}
		switch {
		case r.Type == obj.RelocAlign:
			st.size = uint64(r.Addend)
		case r.Type == obj.RelocRelax || l.config.NoRelax:
		case marked && (r.Type == obj.RelocCall || r.Type == obj.RelocCallPLT):
			st.size, st.rd = 8, destinationOf(s.insnAt(r.Offset+4))
		default:
			a := l.accessOf(s, r)
			if a == nil {
				continue
			}
			a.beforeGP = a.beforeGP || r.Offset < gpFrom
			if insn := s.insnAt(r.Offset); marked && isUsualStep(r.Type, insn) {
				st.access, st.size, st.rd = a, 4, destinationOf(insn)
			} else {
				a.pinned = true
			}
		}
		if st.size == 0 {
			continue
		}
		size := uint64(len(s.Data))
		if inside := r.Offset <= size && st.size <= size-r.Offset; !inside || r.Offset < end || st.size%2 != 0 || isFrames(s) {
			return s.errorf(r.Offset, "%v lies outside its section or overlaps another", r.Type)
		}
		if r.Type == obj.RelocAlign {
			s.Align = max(s.Align, paddingAlignment(st.size))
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
	for _, a := range l.accesses {
		if base := l.baseFor(a); base != a.base && (!onlyGrow || a.base != noRegister) {
			a.base, changed = base, true
		}
	}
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
	switch {
	case r.Type == obj.RelocAlign:
		return min(obj.AlignUp(newOffset, paddingAlignment(st.size))-newOffset, st.size)
	case st.access == nil:
		return l.shortestCall(s, st)
	case isLowStep(r.Type):
	case st.access.base != noRegister:
		return 0
	case r.Type == obj.RelocHi20 && s.file.Flags&obj.FlagRVC != 0 && st.rd != regZero && st.rd != regSP:
		target := s.file.target(r)
		if high := upper20(l.signed(target)); high != 0 && fitsSigned(high, 6) && int64(target) < farBase {
			return 2 // c.lui
		}
	}
	return st.size
}

func (l *linker) shortestCall(s *section, st *site) uint64 {
	home, sym := s.file.resolve(st.reloc.Symbol)
	target := address(home, sym, st.reloc.Addend)
	distance := l.signed(target - s.addressOf(st.reloc.Offset))
	// RV64 has no c.jal.
	hasShortForm := st.rd == regZero || st.rd == regRA && l.xlen == 32
	compressible := s.file.Flags&obj.FlagRVC != 0 && hasShortForm
	switch {
	case distance%2 != 0 || home != nil && !home.has(elf.SHF_ALLOC):
	case compressible && fitsSigned(distance, 12):
		return 2
	case fitsSigned(distance, 21), fitsSigned(l.signed(target), 12):
		return 4
	}
	return st.size
}

// The instructions that the linker itself reads and writes, with zero operands, and their fields.
const (
	insnLUI   = 0x37
	insnAUIPC = 0x17
	insnJAL   = 0x6f
	insnJALR  = 0x67
	insnADD   = 0x33
	insnADDI  = 0x13 // a nop as it stands
	insnADDIW = 0x1b
	insnCNOP  = 0x0001
	insnCJ    = 0xa001
	insnCJAL  = 0x2001
	insnCLUI  = 0x6001

	opcodeLoad       = 0x03
	opcodeLoadFloat  = 0x07
	opcodeStore      = 0x23
	opcodeStoreFloat = 0x27

	opcodeMask   = 0x7f
	registerMask = 31
	rdShift      = 7
	funct3Shift  = 12
	rs1Shift     = 15
)

// compressedLUIField is where c.lui holds its operand.
var compressedLUIField = []obj.BitRun{{From: 0, To: 2, Width: 5}, {From: 5, To: 12, Width: 1}}

// rewrite writes the shortened form of a site into out, which is as long as that form and lies at pc.
func (p *patcher) rewrite(st *site, out []byte, pc uint64) {
	target := p.section.file.target(st.reloc)
	rd, distance := uint32(st.rd)<<rdShift, p.signed(target-pc)
	switch {
	case st.kept == 0:
	case st.reloc.Type == obj.RelocAlign:
		for ; len(out) >= 4; out = out[4:] {
			le.PutUint32(out, insnADDI)
		}
		if len(out) >= 2 {
			le.PutUint16(out, insnCNOP)
		}
	case st.reloc.Type == obj.RelocHi20:
		le.PutUint16(out, insnCLUI|uint16(rd))
		p.field(out, compressedLUIField, upper20(p.signed(target)))
	case st.kept == 2:
		le.PutUint16(out, [...]uint16{regZero: insnCJ, regRA: insnCJAL}[st.rd])
		p.field(out, obj.RelocRVCJump.Field(), distance)
	case fitsSigned(distance, 21):
		le.PutUint32(out, insnJAL|rd)
		p.field(out, obj.RelocJAL.Field(), distance)
	default: // the target is near address zero
		le.PutUint32(out, insnJALR|rd)
		putLowI(out, int64(target))
	}
}
