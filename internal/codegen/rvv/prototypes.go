package rvv

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// A described vector instruction has an intrinsic for each type and policy, named and typed by the rules of the
// RISC-V Vector C Intrinsic Specification. One list of prototypes gives the header, and checks the calls.

// A prototype is one intrinsic.
type prototype struct {
	*form
	name   string
	result cType
	params []parameter
	policy policy
}

// A policy is the end of a name, and what it asks for.
type policy struct {
	suffix string
	masked bool
	kept   isa.VType // the agnostic bits of what must be left undisturbed
}

var policies = [...]policy{
	{"", false, 0}, {"_tu", false, isa.TailAgnostic},
	{"_m", true, 0}, {"_tum", true, isa.TailAgnostic}, {"_tumu", true, agnostic}, {"_mu", true, isa.MaskAgnostic},
}

// role says what a parameter is for.
type role uint8

const (
	asSource role = iota
	asMask
	asOld
	asRounding
	asLength
)

type parameter struct {
	cType
	name   string
	role   role
	source int // an index into form.sources
}

// A cType is a type of C.
type cType struct {
	ir.Type
	spelling string
	suffix   string // how it shows in a name
}

// A flavour is the kind of number that the elements of an intrinsic are, where the behaviour leaves that open.
type flavour uint8

const (
	undecided flavour = iota
	unsigned
	signed
	floating
)

func elementType(bits int, as flavour) cType {
	switch as {
	case floating:
		return cType{ir.Float(bits), map[int]string{16: "_Float16", 32: "float", 64: "double"}[bits], fmt.Sprint("f", bits)}
	case signed:
		return cType{ir.Int(bits), fmt.Sprintf("int%d_t", bits), fmt.Sprint("i", bits)}
	}
	return cType{ir.Int(bits), fmt.Sprintf("uint%d_t", bits), fmt.Sprint("u", bits)}
}

// vectorType returns the type with so many lanes for each unit of vscale.
func vectorType(bits, lanes int, as flavour) cType {
	if bits == 1 {
		return cType{ir.Vector(ir.I1, lanes, true), fmt.Sprintf("vbool%d_t", blockBits/lanes), fmt.Sprint("b", blockBits/lanes)}
	}
	element, group := elementType(bits, as), fmt.Sprint("m", lanes*bits/blockBits)
	if lanes*bits < blockBits {
		group = fmt.Sprint("mf", blockBits/(lanes*bits))
	}
	kind := [...]string{unsigned: "uint", signed: "int", floating: "float"}[as]
	return cType{ir.Vector(element.Type, lanes, true), fmt.Sprintf("v%s%d%s_t", kind, bits, group), element.suffix + group}
}

// hasPrototypes reports whether C has types for the operands of a form.
func (fm *form) hasPrototypes() bool {
	return fm.Registers == 0 && fm.Fields == 1 && !fm.shortens && !fm.Full.Far && !fm.Full.Jumps && fm.dest.index <= 0 &&
		!slices.ContainsFunc(fm.sources, func(s slot) bool { return s.Kind == isa.OwnReg || s.Pair })
}

// prototypesOf returns the intrinsics of an instruction.
func (m *Machine) prototypesOf(in *isa.Instr) []*prototype {
	if known, ok := m.prototypes.Load(in.ID); ok {
		return known.([]*prototype)
	}
	var all []*prototype
	taken := map[string]bool{}
	for sew := 8; sew <= m.elen; sew *= 2 {
		fm := m.form(in, sew)
		if fm == nil || !fm.hasPrototypes() {
			continue
		}
		for lanes := blockBits / m.elen; lanes*sew <= maxGroup*blockBits; lanes *= 2 {
			for _, typing := range m.typings(fm, lanes) {
				for _, p := range typing.prototypes() {
					// An instruction whose widths are fixed has the same names at each SEW.
					if !taken[p.name] {
						taken[p.name], all = true, append(all, p)
					}
				}
			}
		}
	}
	m.prototypes.Store(in.ID, all)
	return all
}

// A typing gives each operand of a form a type.
type typing struct {
	*form
	word    ir.Type
	lanes   int
	result  cType
	sources []cType
}

// typings returns one for each flavour that suits the form. Signed and unsigned both do, unless it has both.
func (m *Machine) typings(fm *form, lanes int) (found []typing) {
	flavours, own := []flavour{unsigned, signed}, make([]flavour, len(fm.sources))
	for i, s := range fm.sources {
		own[i] = fm.signOf(s)
	}
	switch {
	case slices.Contains(own, signed) && (slices.Contains(own, unsigned) || fm.dest.float):
		flavours = []flavour{signed}
	case onlyMoves(fm) && fm.SEW >= 32 && fm.SEW <= m.set.FLEN() && m.set.Has(map[int]string{32: "zve32f", 64: "zve64d"}[fm.SEW]):
		flavours = append(flavours, floating)
		fallthrough
	default:
		clear(own)
	}
	for _, as := range flavours {
		t := typing{form: fm, word: m.word, lanes: lanes, result: cType{spelling: "void"}}
		if fm.dest.index >= 0 {
			t.result = t.typeOf(fm.dest, as)
		}
		for i, s := range fm.sources {
			t.sources = append(t.sources, t.typeOf(s, cmp.Or(own[i], as)))
		}
		if slices.ContainsFunc(append(slices.Clip(t.sources), t.result), func(c cType) bool { return c.IsVector() && !m.Holds(c.Type) }) {
			continue
		}
		found = append(found, t)
		// The one element group of a .vs form may also lie at the start of a group as large as the result.
		if i := slices.IndexFunc(fm.sources, func(s slot) bool { return s.Kind == isa.VReg && s.layout == isa.First }); i >= 0 && fm.GroupSize > 1 {
			t.sources = slices.Clone(t.sources)
			t.sources[i] = vectorType(fm.sources[i].bits, lanes, as)
			found = append(found, t)
		}
	}
	return found
}

// usersOf yields the operations of the whole behaviour that read an operand's value directly.
func (fm *form) usersOf(s slot) iter.Seq[*ir.Inst] {
	return func(yield func(*ir.Inst) bool) {
		f := fm.Full.Func
		reads := func(arg ir.Value) bool {
			return f.Op(arg) == ir.OpGet && fm.Full.Ports[f.Inst(arg).Aux].Operand == s.index
		}
		for v := range ir.Value(len(f.Insts)) {
			if f.Inst(v).Block != ir.NoBlock && slices.ContainsFunc(f.Args(v), reads) && !yield(f.Inst(v)) {
				return
			}
		}
	}
}

// signOf says how the behaviour extends or converts the elements of a source.
func (fm *form) signOf(s slot) flavour {
	for user := range fm.usersOf(s) {
		switch {
		case s.Kind != isa.VReg:
		case user.Op == ir.OpSExt, user.Op == ir.OpSIToFP:
			return signed
		case user.Op == ir.OpZExt, user.Op == ir.OpUIToFP:
			return unsigned
		}
	}
	return undecided
}

// takesElement reports whether the behaviour reads no more of a scalar register than an element holds.
func (t *typing) takesElement(s slot) bool {
	for user := range t.usersOf(s) {
		if t.SEW < t.word.Bits() && (user.Op != ir.OpTrunc || user.Type.Bits() > t.SEW) {
			return false
		}
	}
	return t.SEW <= t.word.Bits() && s.index != t.dest.index
}

func (t *typing) typeOf(s slot, as flavour) cType {
	if s.float {
		as = floating
	}
	switch {
	case s.Kind == isa.VReg && s.layout == isa.First:
		return vectorType(max(s.bits, 1), max(blockBits/max(s.bits, 1), 1), as)
	case s.Kind == isa.VReg:
		return vectorType(cmp.Or(s.bits, t.SEW), t.lanes, as)
	case s.Kind == isa.FReg:
		return elementType(s.bits, floating)
	case t.isAddress(s):
		return t.pointerType(as)
	case s.Kind == isa.XReg && as != floating && t.takesElement(s):
		return elementType(t.SEW, as)
	case s.Kind == isa.XReg && as == signed, s.Kind != isa.XReg && s.Signed:
		return cType{t.word, "long", elementType(t.SEW, as).suffix}
	}
	return cType{t.word, "unsigned long", elementType(t.SEW, as).suffix}
}

func (t *typing) isAddress(s slot) bool {
	return s.Kind == isa.XReg && (t.loads || t.stores) && strings.Contains(t.Instr.Header(), "("+s.Name+")")
}

// pointerType points to elements like those of the first vector operand.
func (t *typing) pointerType(as flavour) cType {
	operands := append([]slot{t.dest}, t.form.sources...)
	data := operands[slices.IndexFunc(operands, func(s slot) bool { return s.index >= 0 && s.Kind == isa.VReg })]
	if data.float {
		as = floating
	}
	spelling := elementType(max(data.bits, 8), as).spelling + " *"
	if !t.stores {
		spelling = "const " + spelling
	}
	return cType{Type: ir.Ptr(0, t.word.Bits()), spelling: spelling}
}

// suffixes returns the types as they end the names, before the policy. Most have the result's alone. Where that
// leaves open the type of the first vector source, that comes first.
func (t *typing) suffixes() []string {
	first := slices.IndexFunc(t.sources, func(c cType) bool { return c.IsVector() })
	scalarGroup := slices.IndexFunc(t.form.sources, func(s slot) bool { return s.Kind == isa.VReg && s.layout == isa.First })
	switch {
	case first < 0:
		return []string{t.result.suffix}
	case t.result.Type == ir.Void, IsMask(t.sources[first].Type) && !t.result.IsVector():
		return []string{t.sources[first].suffix}
	case t.GroupSize > 1 && scalarGroup >= 0:
		return []string{t.sources[scalarGroup].suffix + "_" + t.result.suffix, t.result.suffix}
	case !t.result.IsVector(), t.dest.layout == isa.First, IsMask(t.result.Type) && !IsMask(t.sources[first].Type):
		return []string{t.sources[first].suffix + "_" + t.result.suffix}
	}
	return []string{t.result.suffix}
}

// allows reports whether a policy means anything for the form. The tail of a mask is never kept.
func (t *typing) allows(p policy) bool {
	switch {
	case p.masked && t.Mask < 0:
		return false
	case !t.result.IsVector():
		return p.kept == 0
	case IsMask(t.result.Type):
		return p.kept&isa.TailAgnostic == 0
	}
	return t.dest.layout != isa.First || p.kept&isa.MaskAgnostic == 0
}

func (t *typing) prototypes() (all []*prototype) {
	for _, suffix := range t.suffixes() {
		for _, policy := range policies {
			if t.allows(policy) {
				name := intrinsics.Prefix + t.Instr.CName() + "_" + suffix + policy.suffix
				all = append(all, &prototype{t.form, name, t.result, t.parameters(policy), policy})
			}
		}
	}
	return all
}

// parameters are the mask, the old value, an address, the other sources, a rounding mode and the length.
func (t *typing) parameters(p policy) (params []parameter) {
	if p.masked {
		params = append(params, parameter{cType: vectorType(1, t.lanes, undecided), name: "vm", role: asMask})
	}
	if p.kept != 0 || t.accumulates {
		params = append(params, parameter{cType: t.result, name: t.dest.Name, role: asOld})
	}
	for _, address := range [...]bool{true, false} {
		for i, s := range t.form.sources {
			if !s.Optional && t.isAddress(s) == address {
				params = append(params, parameter{cType: t.sources[i], name: s.Name, source: i})
			}
		}
	}
	if t.usesVXRM {
		params = append(params, parameter{cType: cType{Type: ir.I32, spelling: "unsigned int"}, name: "vxrm", role: asRounding})
	}
	return append(params, parameter{cType: cType{Type: t.word, spelling: "size_t"}, name: "vl", role: asLength})
}

func (p *prototype) String() string {
	var params []string
	for _, param := range p.params {
		params = append(params, param.spelling+" __"+param.name)
	}
	return fmt.Sprintf("%s %s(%s)", p.result.spelling, p.name, strings.Join(params, ", "))
}

// Declarations returns the C declarations of the intrinsics of a vector instruction, or "" if it has none.
func (m *Machine) Declarations(in *isa.Instr) string {
	if m == nil {
		return ""
	}
	var out strings.Builder
	for _, p := range m.prototypesOf(in) {
		attributes := "__nothrow__"
		if effects := p.effects(); effects == 0 && p.result.Type != ir.Void && !p.Full.Traps && !p.accrues {
			attributes += ", __const__"
		}
		fmt.Fprintf(&out, "%s __attribute__((%s));\n", p, attributes)
	}
	return out.String()
}

// Example returns the name of a typical intrinsic of a vector instruction, or "" if it has none.
func (m *Machine) Example(in *isa.Instr) (name string) {
	for _, p := range m.prototypesOf(in) {
		if strings.HasSuffix(p.name, "32m1") {
			return p.name
		}
		name = cmp.Or(name, p.name)
	}
	return name
}
