package rvv

import (
	"slices"
	"strings"
	"sync"

	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

// blockBits is the number of bits that each unit of vscale adds to a register.
const blockBits = 64

// maxGroup is the most registers that one operand covers.
const maxGroup = 8

// Machine is the vector unit of an instruction set. It reads descriptions only as they are needed,
// and is safe for concurrent use.
type Machine struct {
	set           *isa.Set
	word          ir.Type
	minVLEN, elen int
	binds         bool // some vector instruction stands for a function
	options       Options
	explainer     explainer

	indexing sync.Once
	stems    map[string][]*isa.Instr // the standard instructions; see stemOf
	ownStems map[string][]*isa.Instr // the others, whose names say nothing of what they do
	searched []*isa.Instr            // those that are looked for by their meaning

	own      []*isa.Instr            // those that have intrinsics; see prototypes.go
	bound    map[string][]*isa.Instr // by the functions that they stand for
	boundOps [ir.NumOps]bool         // the operations that some of those functions are read as

	floatRoots, otherRoots rootIndex // the other selectable ones

	forms        sync.Map // formKey to *form
	patterns     sync.Map // patternKey to []*pattern
	prototypes   sync.Map // Instr.ID to []*prototype
	meanings     sync.Map // a width to []*meaning
	findings     sync.Map // findingKey to finding
	permutations sync.Map // permutationKey to *permutation
}

// Options say what a Machine is part of, and what it may use.
type Options struct {
	Target *legal.Target // the scalar machine
	Costs  *costs.Model
	Expand bool // use no instruction that stock hardware lacks
}

// NewMachine returns the vector unit of a set, or nil if it has none that a vscale can describe.
func NewMachine(set *isa.Set, options Options) *Machine {
	if set.ELEN() == 0 || set.MinVLEN() < blockBits {
		return nil
	}
	binds := slices.ContainsFunc(set.Instrs, func(in *isa.Instr) bool { return len(in.Binds) > 0 && in.IsVector() })
	return &Machine{set: set, options: options, word: ir.Int(set.XLEN), minVLEN: set.MinVLEN(), elen: set.ELEN(), binds: binds}
}

// isOwn reports whether an instruction is a designer's own, which neither stock hardware nor <riscv_vector.h> has.
func isOwn(in *isa.Instr) bool { return intrinsics.IsOwn(in.Ext) }

// hasLanes reports whether t is a vector of elements that registers can hold.
func (m *Machine) hasLanes(t ir.Type) bool {
	width := t.Bits()
	if !t.IsVector() || t.Kind() == ir.KindPtr && width > m.word.Bits() {
		return false
	}
	return width == 1 || width >= 8 && width <= m.elen && ir.IsPowerOfTwo(width)
}

// containerLanes returns the lanes, for each unit of vscale, of the register group that holds a t.
// It does not depend on the element, so all operands of an instruction agree.
func (m *Machine) containerLanes(t ir.Type) int {
	lanes := ir.NextPowerOfTwo(t.Lanes())
	if !t.IsScalable() {
		lanes /= m.minVLEN / blockBits
	}
	return max(lanes, blockBits/m.elen)
}

// Holds reports whether one register or group holds a value of type t. A nil Machine holds nothing.
func (m *Machine) Holds(t ir.Type) bool {
	if m == nil {
		return false
	}
	return IsTuple(t) || m.hasLanes(t) && m.containerLanes(t)*max(t.Bits(), 8) <= maxGroup*blockBits
}

// oversized reports whether a t must be cut in halves to fit register groups.
func (m *Machine) oversized(t ir.Type) bool { return m.hasLanes(t) && !m.Holds(t) }

// IsTuple reports whether t is the operand of a segment load or store.
func IsTuple(t ir.Type) bool {
	return t.IsAggregate() && t.Aggregate().Shape == ir.ShapeVectorTuple
}

// IsMask reports whether t is a vector of single bits.
func IsMask(t ir.Type) bool { return t.IsVector() && t.Bits() == 1 }

// Registers returns the size of the register groups that hold a t, and how many adjacent ones it takes.
func (m *Machine) Registers(t ir.Type) (size, groups int) {
	if IsTuple(t) {
		size, _ = m.Registers(t.Aggregate().Field(0))
		return size, int(t.Aggregate().Len)
	}
	return max(m.containerLanes(t)*t.Bits()/blockBits, 1), 1
}

func (m *Machine) groupSize(t ir.Type) int {
	size, _ := m.Registers(t)
	return size
}

// fillsGroup reports whether a t is all of its registers, at any VLEN.
func (m *Machine) fillsGroup(t ir.Type) bool {
	return t.IsScalable() && t.TotalBits() == m.groupSize(t)*blockBits
}

// Convention hands out the registers of the psABI's vector calling convention: v0 for the first
// mask, and for the rest the lowest free group from v8 to v23. The zero value has all of them.
type Convention struct{ taken uint32 }

// Take returns the first register for the next argument or result, or false if none is left.
func (c *Convention) Take(m *Machine, t ir.Type) (register int, ok bool) {
	if IsMask(t) && c.taken&1 == 0 {
		c.taken |= 1
		return 0, true
	}
	size, groups := m.Registers(t)
	for first := 8; first+size*groups <= 24; first += size {
		if span := uint32(1<<(size*groups)-1) << first; c.taken&span == 0 {
			c.taken |= span
			return first, true
		}
	}
	return 0, false
}

// stemOf returns what the variants of an instruction share: its mnemonic without the last suffix,
// and for a load or a store without the element width. LLVM names its intrinsics so.
func stemOf(in *isa.Instr) string {
	stem := in.Mnemonic
	if dot := strings.LastIndexByte(stem, '.'); dot > 0 {
		stem = stem[:dot]
	}
	if !addressesMemory(in) {
		return stem
	}
	base, firstFault := strings.CutSuffix(stem, "ff")
	base = strings.TrimRight(base, "0123456789")
	if strings.Contains(base, "seg") {
		base = strings.TrimSuffix(strings.TrimSuffix(base, "i"), "e")
	}
	if firstFault {
		return base + "ff"
	}
	return base
}

func (m *Machine) index() {
	m.stems, m.ownStems, m.bound = map[string][]*isa.Instr{}, map[string][]*isa.Instr{}, map[string][]*isa.Instr{}
	for _, in := range m.set.Instrs {
		if !in.IsVector() {
			continue
		}
		stems, stem := m.stems, stemOf(in)
		if isOwn(in) {
			stems, m.own = m.ownStems, append(m.own, in)
		}
		m.indexBindings(in)
		// Forms with an immediate go first, so that they are preferred.
		if takesImmediate(in) {
			stems[stem] = append([]*isa.Instr{in}, stems[stem]...)
		} else {
			stems[stem] = append(stems[stem], in)
		}
		if in.Searched() && !m.expands(in) {
			m.searched = append(m.searched, in)
		}
	}
}

// expands reports whether an instruction must give way to its behaviour.
func (m *Machine) expands(in *isa.Instr) bool { return intrinsics.Expands(in, m.options.Expand) }

// addressesMemory reports whether the syntax of an instruction has an address in it.
func addressesMemory(in *isa.Instr) bool { return strings.Contains(string(in.Syntax), "(") }

func takesImmediate(in *isa.Instr) bool {
	for _, operand := range in.Operands {
		if operand.Kind == isa.Imm {
			return true
		}
	}
	return false
}

func (m *Machine) variants(stem string) []*isa.Instr {
	m.indexing.Do(m.index)
	return m.stems[stem]
}

// offers reports whether every variant of each stem is there to be used.
func (m *Machine) offers(stems ...string) bool {
	for _, stem := range stems {
		for _, in := range m.variants(stem) {
			if in.Avoided {
				return false
			}
		}
	}
	return true
}
