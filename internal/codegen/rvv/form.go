package rvv

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// form is what the behaviour of an instruction says about its operands at one element width.
type form struct {
	*isa.Vector
	dest    slot   // with an operand of -1 for a store
	sources []slot // in the order of the header, without the mask

	accumulates   bool // the old value of dest is an input of active lanes
	loads, stores bool
	shortens      bool // it may lower vl
	usesVXRM      bool
	accrues       bool // it is a custom instruction that sets flags in a CSR, which a program that names it may read
	hasState      bool // it depends on or changes something beyond its operands, memory and the vector CSRs
	needs         Needs
	unkept        string // a rule on registers that the allocator cannot keep, or ""
}

// slot is one operand of a form.
type slot struct {
	*isa.Operand
	index  int
	bits   int // of an element or a float
	float  bool
	layout isa.Layout
}

type formKey struct{ id, sew int }

// form returns nil if the instruction does not work at that element width.
func (m *Machine) form(in *isa.Instr, sew int) *form {
	key := formKey{in.ID, sew}
	known, ok := m.forms.Load(key)
	if !ok {
		known, _ = m.forms.LoadOrStore(key, m.readForm(in, sew))
	}
	return known.(*form)
}

func (m *Machine) readForm(in *isa.Instr, sew int) *form {
	if sew < 8 || sew > m.elen || in.Vector(sew) == nil {
		return nil
	}
	vector := in.Vector(sew)
	fm := &form{Vector: vector, dest: slot{index: -1}, loads: vector.Full.Loads, stores: vector.Full.Stores}
	for i, operand := range in.Operands {
		s := slot{Operand: operand, index: i}
		if at := slices.IndexFunc(vector.Full.Ports, func(p isa.Port) bool { return p.Operand == i && p.Kind <= isa.VPort }); at >= 0 {
			port := vector.Full.Ports[at]
			s.bits, s.float, s.layout = max(port.Type.Bits()/vector.GroupSize, 1), port.Type.IsFloat(), port.Layout
		}
		switch read, written := vector.Full.Access(i); {
		case i == vector.Mask:
		case written && fm.dest.index >= 0:
			return nil
		case written:
			fm.dest, fm.accumulates = s, read && s.layout != isa.First
		default:
			fm.sources = append(fm.sources, s)
		}
	}
	if vector.Lane != nil && fm.dest.index >= 0 {
		fm.accumulates, _ = vector.Lane.Access(fm.dest.index)
	}
	if fm.readEnvironment(); isOwn(in) {
		fm.unkept = fm.unkeptRule()
	}
	return fm
}

// readEnvironment finds which CSRs a form depends on or changes.
func (fm *form) readEnvironment() {
	s := fm.Summary()
	named := func(csrs []*isa.CSR, name string) bool {
		return slices.ContainsFunc(csrs, func(csr *isa.CSR) bool { return csr.Name == name })
	}
	fm.shortens, fm.usesVXRM = named(s.CSRsWritten, "vl"), named(s.CSRsRead, "vxrm")
	if fm.shortens || named(s.CSRsRead, "vl") {
		fm.needs |= NeedLength | NeedRatio
	}
	// The standard instructions trap only on what no valid program does.
	fm.hasState = s.ReadsState || s.WritesState || s.ReadsFlags || s.WritesFlags || s.Pinned || s.Ordered ||
		len(s.CSRsWritten) > btoi(fm.shortens) || s.Traps && isOwn(fm.Instr)
	fm.accrues = len(s.CSRsAccrued) > 0 && isOwn(fm.Instr)
	if s.Machine && isOwn(fm.Instr) {
		fm.needs |= NeedRatio // it may read vlmax
	}
	scales, grouped := false, false
	for _, s := range append([]slot{fm.dest}, fm.sources...) {
		if s.index >= 0 && s.Kind == isa.VReg && s.layout != isa.Whole && s.bits > 1 {
			scales, grouped = true, grouped || s.layout == isa.Group
		}
	}
	// A load or store has its element width in its encoding, unless its offsets have.
	if indexed := slices.ContainsFunc(fm.sources[min(1, len(fm.sources)):], isVectorSlot); scales && (!fm.loads && !fm.stores || indexed) {
		fm.needs |= NeedSEW
	}
	// One that touches only first elements, such as a move from a scalar, asks only whether vl is zero.
	if !grouped && fm.needs&NeedSEW != 0 && fm.needs&NeedLength != 0 {
		fm.needs = NeedSEW | NeedAnyLength
	}
}

func isVectorSlot(s slot) bool { return s.Kind == isa.VReg }

// isPlain reports whether the form makes one vector of single elements and does nothing else, so that the compiler
// may put it wherever that vector is wanted.
func (fm *form) isPlain() bool {
	oneVector := fm.dest.index == 0 && fm.dest.Kind == isa.VReg && fm.Registers == 0 && fm.GroupSize == 1 && fm.Fields == 1
	hasEffect := fm.loads || fm.stores || fm.Full.Traps || fm.hasState || fm.shortens
	return oneVector && !hasEffect && fm.unkept == ""
}

// laneWise reports whether each lane of the result depends on that lane of the vector sources alone.
func (fm *form) laneWise() bool {
	return fm.Shape == isa.LaneWise && fm.Registers == 0 && fm.GroupSize == 1
}

// reduces reports whether it is a standard reduction, which reads its first source only up to vl.
func (fm *form) reduces() bool {
	return !fm.Instr.Ext.Custom() && fm.dest.layout == isa.First && len(fm.sources) == 2 &&
		fm.sources[0].layout == isa.Group && fm.sources[1].layout == isa.First
}

// mustDiffer reports whether the result may share no register with the vector sources. The manual
// allows some overlaps between groups of different sizes; they are not worth modelling.
func (fm *form) mustDiffer(sourceGroup int) bool {
	if fm.dest.index < 0 || fm.dest.Kind != isa.VReg || fm.dest.layout == isa.First {
		return false
	}
	if fm.rulesKeepApart() {
		return true
	}
	return slices.ContainsFunc(fm.sources, func(s slot) bool {
		switch {
		case !isVectorSlot(s) || s.layout == isa.First || s.Min == s.Max:
			return false
		case s.bits > fm.dest.bits && fm.Fields == 1:
			return sourceGroup > 1
		}
		return s.bits != fm.dest.bits || fm.Fields > 1
	})
}

// accepts reports whether a value of type t can be this vector operand.
func (s slot) accepts(t ir.Type) bool {
	return t.IsVector() && (s.layout == isa.Whole || t.Bits() == s.bits)
}

// csrName returns the name of the CSR that a port reaches, or "".
func csrName(set *isa.Set, port isa.Port) string {
	if csr := set.CSRAt(port.Number); port.Kind == isa.CSRPort && port.Operand < 0 && csr != nil {
		return csr.Name
	}
	return ""
}
