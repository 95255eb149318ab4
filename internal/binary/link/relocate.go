package link

import (
	"debug/elf"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
)

func fitsSigned(n int64, bits uint) bool { return n<<(64-bits)>>(64-bits) == n }

// signed reads an address or a distance as the machine does: on RV32 near addresses wrap around.
func (l *linker) signed(n uint64) int64 {
	if l.xlen == 32 {
		return int64(int32(n))
	}
	return int64(n)
}

func get(bytes []byte) (n uint64) {
	for i, b := range bytes {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func put(bytes []byte, n uint64) {
	for i := range bytes {
		bytes[i] = byte(n >> (8 * i))
	}
}

// width returns how many bytes a relocation needs at its offset, or -1 for a type that is not supported.
func width(t obj.RelocType) int {
	switch t {
	case obj.RelocNone, obj.RelocRelax, obj.RelocAlign, obj.RelocTPRelAdd, obj.RelocFieldBits, obj.RelocFieldPCRel:
		return 0
	case obj.RelocAdd8, obj.RelocSub8, obj.RelocSub6, obj.RelocSet6, obj.RelocSet8, obj.RelocSetULEB128, obj.RelocSubULEB128:
		return 1
	case obj.RelocAdd16, obj.RelocSub16, obj.RelocSet16, obj.RelocRVCBranch, obj.RelocRVCJump:
		return 2
	case obj.Reloc64, obj.RelocAdd64, obj.RelocSub64, obj.RelocDTPRel64, obj.RelocCall, obj.RelocCallPLT:
		return 8
	case obj.Reloc32, obj.RelocAdd32, obj.RelocSub32, obj.RelocSet32, obj.RelocDTPRel32, obj.Reloc32PCRel, obj.RelocPLT32,
		obj.RelocGOT32PCRel, obj.RelocBranch, obj.RelocJAL, obj.RelocGOTHi20, obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20,
		obj.RelocPCRelHi20, obj.RelocPCRelLo12I, obj.RelocPCRelLo12S, obj.RelocHi20, obj.RelocLo12I, obj.RelocLo12S,
		obj.RelocTPRelHi20, obj.RelocTPRelLo12I, obj.RelocTPRelLo12S,
		obj.RelocTLSDescHi20, obj.RelocTLSDescLoadLo12, obj.RelocTLSDescAddLo12, obj.RelocTLSDescCall,
		obj.RelocLowerHi20, obj.RelocLowerLo12I, obj.RelocUpperHi20, obj.RelocUpperLo12I:
		return 4
	}
	return -1
}

// patcher applies the relocations of one section.
type patcher struct {
	*linker
	section *section
	reloc   *obj.Reloc // the one being applied
	runs    []obj.BitRun
	uleb    uint64 // the value of a SET_ULEB128, which waits for its SUB_ULEB128
	err     *diag.Diagnostic
}

func (p *patcher) fail(format string, args ...any) {
	p.err = p.section.errorf(p.reloc.Offset, format, args...)
}

// relocate patches out, which holds the section's bytes without its cuts.
func (l *linker) relocate(s *section, out []byte) error {
	p := patcher{linker: l, section: s}
	sites := s.sites
	for i := 0; i < len(s.Relocs) && p.err == nil; i++ {
		r := &s.Relocs[i]
		if r.Type == obj.RelocRelax {
			continue
		}
		p.reloc = r
		at := s.shrunk(r.Offset)
		if len(sites) > 0 && sites[0].reloc == r {
			st := &sites[0]
			sites = sites[1:]
			if r.Type == obj.RelocAlign && (at+st.kept)%paddingAlignment(st.size) != 0 {
				return s.errorf(r.Offset, "%d bytes of padding are too few to align this code", st.size)
			}
			if st.kept < st.size {
				p.rewrite(st, out[at:at+st.kept], s.addr+at)
				continue
			}
			if st.access != nil && st.access.base != noRegister {
				p.rebase(st.access, out[at:])
				continue
			}
		}
		switch size := width(r.Type); {
		case size < 0:
			p.fail("the relocation %v is not supported", r.Type)
		case at > uint64(len(out)) || uint64(size) > uint64(len(out))-at:
			p.fail("%v lies outside its section", r.Type)
		default:
			p.apply(out[at:], size, s.addr+at)
		}
	}
	if p.err != nil {
		return p.err
	}
	return nil
}

// apply patches the bytes at the start of out, whose address is pc.
func (p *patcher) apply(out []byte, size int, pc uint64) {
	r, data := p.reloc, out[:size]
	home, sym := p.section.file.resolve(r.Symbol)
	target := address(home, sym, r.Addend)
	switch r.Type {
	case obj.Reloc32, obj.Reloc64:
		if home != nil && !home.live && (p.section.Name == ".debug_ranges" || p.section.Name == ".debug_loc") {
			target = 1 // zero would end the list
		}
		if size == 4 && p.section.has(elf.SHF_ALLOC) {
			p.check(int64(target), -1<<31, 1<<32-1)
		}
		put(data, target)
	case obj.RelocAdd8, obj.RelocAdd16, obj.RelocAdd32, obj.RelocAdd64:
		put(data, get(data)+target)
	case obj.RelocSub8, obj.RelocSub16, obj.RelocSub32, obj.RelocSub64:
		put(data, get(data)-target)
	case obj.RelocSet8, obj.RelocSet16, obj.RelocSet32:
		put(data, target)
	case obj.RelocSet6:
		out[0] = out[0]&0xc0 | byte(target)&0x3f
	case obj.RelocSub6:
		out[0] = out[0]&0xc0 | (out[0]-byte(target))&0x3f
	case obj.RelocSetULEB128:
		p.uleb = target
	case obj.RelocSubULEB128:
		p.putULEB(out, p.uleb-target)
	case obj.RelocDTPRel32, obj.RelocDTPRel64:
		put(data, p.tpOffset(sym, target)-dtpBias)
	case obj.Reloc32PCRel, obj.RelocPLT32:
		p.putRelative(data, target, pc)
	case obj.RelocGOT32PCRel:
		p.putRelative(data, p.slotAddress(r)+uint64(r.Addend), pc)
	default:
		if sym == nil && (r.Type.Field() != nil || r.Type == obj.RelocFieldPCRel) {
			target = pc // a jump to a missing weak symbol is never taken, but must be in range
		}
		p.applyToCode(out, sym, target, pc)
	}
}

func (p *patcher) applyToCode(out []byte, sym *obj.Symbol, target, pc uint64) {
	switch r := p.reloc; r.Type {
	case obj.RelocBranch, obj.RelocJAL, obj.RelocRVCBranch, obj.RelocRVCJump:
		p.field(out, r.Type.Field(), p.distance(target, pc))
	case obj.RelocFieldBits:
		p.runs = append(p.runs, r.BitRun())
	case obj.RelocFieldPCRel:
		p.field(out, p.runs, p.distance(target, pc))
		p.runs = p.runs[:0]
	case obj.RelocCall, obj.RelocCallPLT:
		putLowI(out[4:], p.putPCRelHigh(out, r, pc))
	case obj.RelocPCRelHi20, obj.RelocGOTHi20, obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20:
		p.putPCRelHigh(out, r, pc)
	case obj.RelocPCRelLo12I, obj.RelocPCRelLo12S:
		if high, highPC := p.partner(); high != nil {
			n, _ := p.pcRelative(high, highPC)
			if upper20(n+r.Addend) != upper20(n) {
				p.fail("%%pcrel_lo cannot add %d here, since the sum needs another %%pcrel_hi", r.Addend)
				p.err = p.err.Notef("put the addend in the %%pcrel_hi of an auipc of its own")
			}
			putLow(out, n+r.Addend, r.Type == obj.RelocPCRelLo12S)
		}
	case obj.RelocHi20:
		p.putHigh(out, p.distance(target, 0))
	case obj.RelocLo12I, obj.RelocLo12S:
		putLow(out, int64(target), r.Type == obj.RelocLo12S)
	case obj.RelocTPRelHi20:
		p.putHigh(out, int64(p.tpOffset(sym, target)))
	case obj.RelocTPRelLo12I, obj.RelocTPRelLo12S:
		putLow(out, int64(p.tpOffset(sym, target)), r.Type == obj.RelocTPRelLo12S)
	case obj.RelocTLSDescHi20, obj.RelocTLSDescLoadLo12:
		le.PutUint32(out, insnADDI)
	case obj.RelocTLSDescAddLo12, obj.RelocTLSDescCall:
		p.replaceDescriptorCall(out)
	case obj.RelocLowerHi20:
		putUpper20(out, int64(target))
	case obj.RelocLowerLo12I:
		putLowI(out, int64(target))
	case obj.RelocUpperHi20:
		putUpper20(out, int64(target>>32))
	case obj.RelocUpperLo12I:
		putLowI(out, int64(target>>32))
	}
}

// replaceDescriptorCall turns the last two steps of a TLS descriptor call into lui and addi of the offset.
func (p *patcher) replaceDescriptorCall(out []byte) {
	high, _ := p.partner()
	if high == nil {
		return
	}
	home, sym := p.section.file.resolve(high.Symbol)
	offset := int64(p.tpOffset(sym, address(home, sym, high.Addend)))
	if p.reloc.Type == obj.RelocTLSDescAddLo12 {
		le.PutUint32(out, insnLUI|uint32(regA0)<<rdShift)
		p.putHigh(out, offset)
	} else {
		le.PutUint32(out, insnADDI|uint32(regA0)<<rdShift|uint32(regA0)<<rs1Shift)
		putLowI(out, offset)
	}
}

// distance returns target minus base. A far address does not wrap, so that it is found out of range.
func (p *patcher) distance(target, base uint64) int64 {
	if int64(target) >= farBase {
		return int64(target - base)
	}
	return p.signed(target - base)
}

func (p *patcher) slotAddress(r *obj.Reloc) uint64 {
	return p.got.section.addr + p.got.offsets[slotOf(p.section.file, r)]
}

// pcRelative returns what an auipc and its partner must add up to. If the target is out of the pc's
// reach but near address zero, as a missing weak symbol is, the sum is absolute and the auipc becomes lui.
func (p *patcher) pcRelative(r *obj.Reloc, pc uint64) (n int64, absolute bool) {
	target := p.section.file.target(r)
	if r.Type == obj.RelocGOTHi20 || r.Type == obj.RelocTLSGOTHi20 || r.Type == obj.RelocTLSGDHi20 {
		target = p.slotAddress(r) + uint64(r.Addend)
	}
	if n = p.distance(target, pc); p.xlen == 64 && !fitsSigned(n+0x800, 32) && fitsSigned(int64(target)+0x800, 32) {
		return int64(target), true
	}
	return n, false
}

func (p *patcher) putPCRelHigh(out []byte, r *obj.Reloc, pc uint64) int64 {
	n, absolute := p.pcRelative(r, pc)
	if absolute {
		out[0] = out[0]&^opcodeMask | insnLUI
	}
	p.putHigh(out, n)
	return n
}

// partner returns the relocation of the auipc whose label the present relocation names, and its address.
func (p *patcher) partner() (*obj.Reloc, uint64) {
	file := p.section.file
	if home, high := file.auipcOf(p.reloc); high != nil {
		return high, home.addressOf(high.Offset)
	}
	p.fail("%v names %s, which is not the label of an auipc with %%pcrel_hi", p.reloc.Type, file.Symbols[p.reloc.Symbol].Name)
	return nil, 0
}

// check reports an overflow unless n lies in the range.
func (p *patcher) check(n, least, most int64) {
	if least <= n && n <= most {
		return
	}
	r, file := p.reloc, p.section.file
	p.fail("%v against %s is out of range: %d is not in [%d, %d]", r.Type, file.Symbols[r.Symbol].Name, n, least, most)
	home, sym := file.resolve(r.Symbol)
	if home != nil {
		p.err = p.err.Notef("%s is at %#x, defined in %s", sym.Name, address(home, sym, 0), home.file.name)
	}
	switch {
	case home != nil && obj.IsFar(home.Name):
		p.err = p.err.Notef("it lies in address space 1, and must be declared so where it is used")
	case r.Type == obj.RelocHi20:
		p.err = p.err.Notef("code above 2 GiB needs -mcmodel=medany")
	case r.Type == obj.RelocJAL:
		p.err = p.err.Notef("call and tail reach 2 GiB")
	}
}

func (p *patcher) putRelative(out []byte, target, pc uint64) {
	n := p.distance(target, pc)
	p.check(n, -1<<31, 1<<31-1)
	put(out, uint64(n))
}

func (p *patcher) putHigh(out []byte, n int64) {
	if p.xlen == 64 {
		p.check(n, -1<<31-0x800, 1<<31-0x801)
	} else {
		p.check(n, -1<<31, 1<<31-1)
	}
	putUpper20(out, n)
}

// upper20 returns the operand of a lui or auipc for n. It is rounded, since the low 12 bits are added with their sign.
func upper20(n int64) int64 { return (n + 0x800) >> 12 }

func putUpper20(out []byte, n int64) { le.PutUint32(out, le.Uint32(out)&0xfff|uint32(upper20(n))<<12) }
func putLowI(out []byte, n int64)    { le.PutUint32(out, le.Uint32(out)&0xfffff|uint32(n)<<20) }

func putLow(out []byte, n int64, store bool) {
	if !store {
		putLowI(out, n)
		return
	}
	le.PutUint32(out, le.Uint32(out)&0x01fff07f|uint32(n)&31<<7|uint32(n)>>5<<25)
}

// field scatters a signed distance over an instruction.
func (p *patcher) field(out []byte, runs []obj.BitRun, n int64) {
	low, high, end := 64, 0, 0
	var mask, bits uint64
	for _, run := range runs {
		low, high, end = min(low, int(run.From)), max(high, int(run.From)+int(run.Width)), max(end, int(run.To)+int(run.Width))
		ones := uint64(1)<<run.Width - 1
		mask, bits = mask|ones<<run.To, bits|uint64(n)>>run.From&ones<<run.To
	}
	size := (end + 7) / 8
	if low >= high || high > 64 || size > min(len(out), 8) {
		p.fail("%v is malformed", p.reloc.Type)
		return
	}
	if p.check(n, -1<<(high-1), 1<<(high-1)-1); n&(1<<low-1) != 0 {
		p.fail("%v against %s is misaligned: %d is not a multiple of %d", p.reloc.Type, p.section.file.Symbols[p.reloc.Symbol].Name, n, uint64(1)<<low)
	}
	put(out[:size], get(out[:size])&^mask|bits)
}

// putULEB rewrites a ULEB128 number without changing its length.
func (p *patcher) putULEB(out []byte, n uint64) {
	rest := n
	for i, b := range out {
		out[i], rest = b&0x80|byte(rest&0x7f), rest>>7
		if b&0x80 == 0 {
			break
		}
	}
	if home, _ := p.section.file.resolve(p.reloc.Symbol); rest != 0 && (home == nil || home.live) {
		p.fail("%v is out of range: %d needs more bytes than were left for it", p.reloc.Type, n)
	}
}
