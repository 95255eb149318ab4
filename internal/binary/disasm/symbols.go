package disasm

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// mark is a symbol that a listing shows or heeds.
type mark struct {
	address uint64
	name    string
	kind    elf.SymType
	rank    int // of several at one address, the highest names it
	section obj.SectionIndex
}

// isMapping reports whether the mark is one of the psABI's mapping symbols, $d and $x.
func (m *mark) isMapping() bool {
	name, _, _ := strings.Cut(m.name, ".")
	return name == "$d" || name == "$x" || strings.HasPrefix(name, "$xrv")
}

type symbolTable struct {
	file  *obj.File
	marks map[obj.SectionIndex][]mark // by address
	// names leaves out mapping symbols. A program has one list, under index 0, for all of its sections.
	names map[obj.SectionIndex][]mark
}

func newSymbolTable(file *obj.File) *symbolTable {
	t := &symbolTable{file, map[obj.SectionIndex][]mark{}, map[obj.SectionIndex][]mark{}}
	var all []mark
	for _, s := range file.Symbols {
		if s.Section <= 0 || s.Name == "" || s.Type == elf.STT_SECTION || s.Type == elf.STT_TLS || strings.HasPrefix(s.Name, ".L") ||
			file.Sections[s.Section].Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		m := mark{address: s.Value, name: s.Name, kind: s.Type, section: s.Section}
		if s.Type != elf.STT_NOTYPE {
			m.rank += 4
		}
		m.rank += map[elf.SymBind]int{elf.STB_GLOBAL: 2, elf.STB_WEAK: 1}[s.Bind]
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b mark) int { return cmp.Or(cmp.Compare(a.address, b.address), a.rank-b.rank) })
	for _, m := range all {
		if t.marks[m.section] = append(t.marks[m.section], m); !m.isMapping() {
			t.names[t.scope(m.section)] = append(t.names[t.scope(m.section)], m)
		}
	}
	return t
}

func (t *symbolTable) scope(section obj.SectionIndex) obj.SectionIndex {
	if t.file.Type == elf.ET_REL {
		return section
	}
	return 0
}

// nearest returns the symbol that an address, seen from a section, lies in or after, or nil.
func (t *symbolTable) nearest(address uint64, from obj.SectionIndex) *mark {
	names := t.names[t.scope(from)]
	i := sort.Search(len(names), func(i int) bool { return names[i].address > address })
	if i == 0 {
		return nil
	}
	m := &names[i-1]
	if s := &t.file.Sections[m.section]; address-s.Addr > s.Size() {
		return nil
	}
	return m
}

// upperParts remembers what the latest auipc instructions left in registers, so that the instructions
// that complete an address can show it.
type upperParts struct {
	known  uint32
	values [32]uint64
}

// follow returns the address that an instruction at pc refers to, if that is known.
func (u *upperParts) follow(in *isa.Instr, values *isa.Values, pc uint64) (address uint64, ok bool) {
	in, long := in.Uncompress(values)
	if i := AddressIndex(&in.Form); i >= 0 && in.Operands[i].Kind == isa.PCRel {
		*u = upperParts{}
		return pc + uint64(long[i]), true
	}
	base, offset := int64(0), int64(0)
	isAccess := len(in.Operands) == 3 && in.Operands[1].Kind == isa.Imm && in.Syntax[len(in.Syntax)-1] == ')' // reg, offset(base)
	switch standard := !in.Ext.Custom(); {
	case standard && in.Mnemonic == "auipc":
		u.known, u.values[long[0]] = u.known|1<<long[0], pc+uint64(int32(long[1]<<12))
		return 0, false
	case standard && in.Mnemonic == "addi":
		base, offset = long[1], long[2]
	case standard && isAccess:
		base, offset = long[2], long[1]
	}
	address, ok = u.values[base]+uint64(offset), base != 0 && u.known>>base&1 != 0
	if len(in.Operands) > 0 && in.Operands[0].Kind == isa.XReg {
		u.known &^= 1 << long[0]
	}
	if in.Mnemonic == "jalr" || in.Ext.Custom() {
		u.known = 0
	}
	return address, ok
}
