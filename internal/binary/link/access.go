package link

import (
	"cmp"
	"debug/elf"
	"slices"

	"rivet/internal/binary/obj"
)

// An address is formed in two steps: a lui or auipc gives the high part, and loads, stores or an addi add
// the low part. If the address is within 2 KiB of what some register always holds (zero, gp or tp), the
// low steps can use that register, and the high step can go.

// globalPointer is the symbol whose value start-up code puts in gp.
const globalPointer = "__global_pointer$"

// access is the high and low steps that are relaxed together or not at all.
//
// A %pcrel_lo names its auipc, but nothing says which lui a %lo belongs to, and their addends may differ.
// So all the steps of one object that name one symbol count as one access.
type access struct {
	home        *section
	sym         *obj.Symbol
	least, most int64 // of the addends
	threadLocal bool
	hasLowStep  bool
	pinned      bool // some step may not be rewritten
	beforeGP    bool // some step may run before gp is set

	base register // what the low steps now add to
}

type accessKey struct {
	file   *object
	symbol obj.SymbolIndex
	auipc  *obj.Reloc
}

// register is the number of an integer register.
type register int8

const (
	noRegister register = -1
	regZero    register = 0
	regRA      register = 1
	regSP      register = 2
	regGP      register = 3
	regTP      register = 4
	regA0      register = 10
)

func destinationOf(insn uint32) register { return register(insn >> rdShift & registerMask) }

// insnAt returns the 32-bit instruction at an offset, or zero, which is none.
func (s *section) insnAt(offset uint64) uint32 {
	if size := uint64(len(s.Data)); offset > size || size-offset < 4 {
		return 0
	}
	return le.Uint32(s.Data[offset:])
}

// endOfSettingGP returns the offset after the last place where s starts to load the global pointer into gp, or zero.
func (l *linker) endOfSettingGP(s *section) (end uint64) {
	if l.gp == nil || !s.has(elf.SHF_EXECINSTR) {
		return 0
	}
	for i := range s.Relocs {
		if r := &s.Relocs[i]; s.file.globals[r.Symbol] == l.gp && destinationOf(s.insnAt(r.Offset)) == regGP {
			end = r.Offset + 4
		}
	}
	return end
}

// isLowStep reports whether a relocation is the low part of an address.
func isLowStep(t obj.RelocType) bool {
	return isStoreStep(t) || t == obj.RelocLo12I || t == obj.RelocPCRelLo12I || t == obj.RelocTPRelLo12I
}

func isStoreStep(t obj.RelocType) bool {
	return t == obj.RelocLo12S || t == obj.RelocPCRelLo12S || t == obj.RelocTPRelLo12S
}

// isUsualStep reports whether insn is what the psABI expects under a relocation. A described instruction
// may take %hi or %lo too, and the linker knows neither its meaning nor where its registers are.
func isUsualStep(t obj.RelocType, insn uint32) bool {
	opcode, funct3 := insn&opcodeMask, insn>>funct3Shift&7
	switch {
	case t == obj.RelocHi20 || t == obj.RelocTPRelHi20:
		return opcode == insnLUI
	case t == obj.RelocPCRelHi20:
		return opcode == insnAUIPC
	case t == obj.RelocTPRelAdd:
		return opcode == insnADD
	case isStoreStep(t):
		return opcode == opcodeStore || opcode == opcodeStoreFloat
	case opcode == insnADDI || opcode == insnADDIW || opcode == insnJALR:
		return funct3 == 0
	}
	return opcode == opcodeLoad || opcode == opcodeLoadFloat
}

// accessOf returns the access that r is a step of, or nil, and notes the step in it.
func (l *linker) accessOf(s *section, r *obj.Reloc) *access {
	key, named, addend := accessKey{file: s.file, symbol: r.Symbol}, r, r.Addend
	threadLocal := false
	switch r.Type {
	case obj.RelocHi20, obj.RelocLo12I, obj.RelocLo12S:
	case obj.RelocTPRelHi20, obj.RelocTPRelAdd, obj.RelocTPRelLo12I, obj.RelocTPRelLo12S:
		threadLocal = true
	case obj.RelocPCRelHi20:
		key = accessKey{auipc: r}
	case obj.RelocPCRelLo12I, obj.RelocPCRelLo12S:
		if _, named = s.file.auipcOf(r); named == nil || named.Type != obj.RelocPCRelHi20 {
			return nil
		}
		key, addend = accessKey{auipc: named}, addend+named.Addend
	default:
		return nil
	}
	home, sym := s.file.resolve(named.Symbol)
	if key.auipc != nil && home != nil && home.has(elf.SHF_EXECINSTR) {
		return nil // start-up code that runs before it is copied to its address counts on the pc
	}
	a := l.accessFor[key]
	if a == nil {
		a = &access{home: home, sym: sym, least: addend, most: addend, threadLocal: threadLocal, base: noRegister}
		a.pinned = home != nil && obj.IsFar(home.Name)
		a.beforeGP = l.gp != nil && sym == l.gp.def
		l.accessFor[key], l.accesses = a, append(l.accesses, a)
	}
	a.least, a.most, a.hasLowStep = min(a.least, addend), max(a.most, addend), a.hasLowStep || isLowStep(r.Type)
	a.pinned = a.pinned || threadLocal != a.threadLocal
	return a
}

// auipcOf returns the relocation of the auipc whose label r names, and its section; or nil.
func (o *object) auipcOf(r *obj.Reloc) (*section, *obj.Reloc) {
	label := &o.Symbols[r.Symbol]
	home := o.home(label)
	if home == nil || label.Type == elf.STT_SECTION {
		return nil, nil
	}
	i, _ := slices.BinarySearchFunc(home.Relocs, label.Value, func(r obj.Reloc, offset uint64) int { return cmp.Compare(r.Offset, offset) })
	for ; i < len(home.Relocs) && home.Relocs[i].Offset == label.Value; i++ {
		switch high := &home.Relocs[i]; high.Type {
		case obj.RelocPCRelHi20, obj.RelocGOTHi20, obj.RelocTLSGOTHi20, obj.RelocTLSGDHi20, obj.RelocTLSDescHi20:
			return home, high
		}
	}
	return nil, nil
}

// baseFor returns the register from which all of an access is in reach in the present layout.
func (l *linker) baseFor(a *access) register {
	reaches := func(base register) bool {
		return fitsSigned(l.offsetFrom(base, a, a.least), 12) && fitsSigned(l.offsetFrom(base, a, a.most), 12)
	}
	switch {
	case a.pinned || !a.hasLowStep:
	case a.threadLocal:
		if reaches(regTP) {
			return regTP
		}
	case reaches(regZero):
		return regZero
	case l.setsGP && !a.beforeGP && reaches(regGP):
		return regGP
	}
	return noRegister
}

// offsetFrom returns how far the symbol of an access, plus addend, is from what a register holds.
func (l *linker) offsetFrom(base register, a *access, addend int64) int64 {
	target := address(a.home, a.sym, addend)
	switch base {
	case regTP:
		return int64(l.tpOffset(a.sym, target))
	case regGP:
		target -= address(l.gp.home, l.gp.def, 0)
	}
	return l.signed(target)
}

// rebase makes a low step add to the base register of its access.
func (p *patcher) rebase(a *access, out []byte) {
	r, addend := p.reloc, p.reloc.Addend
	if r.Type == obj.RelocPCRelLo12I || r.Type == obj.RelocPCRelLo12S {
		_, high := p.section.file.auipcOf(r)
		addend += high.Addend
	}
	le.PutUint32(out, le.Uint32(out)&^(registerMask<<rs1Shift)|uint32(a.base)<<rs1Shift)
	putLow(out, p.offsetFrom(a.base, a, addend), isStoreStep(r.Type))
}
