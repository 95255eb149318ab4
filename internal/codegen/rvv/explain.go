package rvv

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// This file answers `rivet why` and `rivet check --legality`.

// An explainer is told where the instructions of one mnemonic are nearly used.
type explainer struct {
	instrs []*isa.Instr
	miss   func(f *ir.Func, v ir.Value, reason string)
}

// Explain has miss called for each place that does not use a vector instruction although it might seem to.
// It must come before any function is lowered.
func (m *Machine) Explain(mnemonic string, miss func(f *ir.Func, v ir.Value, reason string)) {
	instrs := slices.DeleteFunc(slices.Clone(m.set.Lookup(mnemonic)), func(in *isa.Instr) bool { return !in.IsVector() })
	m.explainer = explainer{instrs, miss}
}

func (r *Lowerer) explain(in *isa.Instr, v ir.Value, format string, args ...any) {
	if slices.Contains(r.explainer.instrs, in) {
		r.explainer.miss(r.f, v, fmt.Sprintf(format, args...))
	}
}

// likelyWidths lists the element widths, the most used first.
var likelyWidths = [...]int{32, 16, 8, 64}

// someForm returns a form of an instruction, at the width that is likeliest to be used, or nil.
func (m *Machine) someForm(in *isa.Instr) *form {
	for _, sew := range likelyWidths {
		if fm := m.form(in, sew); fm != nil {
			return fm
		}
	}
	return nil
}

func describeMask(mask ir.Mask) string {
	switch mask.Name {
	case ir.MaskList:
		return "the shuffle " + strings.ReplaceAll(fmt.Sprint(mask.List), "-1", "_")
	case ir.MaskExt:
		return fmt.Sprintf("ext(%d)", mask.K)
	}
	return mask.Name.String()
}

// explainShuffle says why a permutation does not serve the shuffle v.
func (r *Lowerer) explainShuffle(v ir.Value) {
	mask, t := r.f.Masks[r.f.Inst(v).Aux], r.typeOf(r.f.Arg(v, 0))
	for _, in := range r.explainer.instrs {
		if fm := r.someForm(in); fm == nil || !in.Searched() || !onlyMoves(fm) {
			continue
		}
		reason := r.permutation(in, mask, storedType(t)).fault
		// A splat is how programs spell a scalar operand, and no near miss.
		if reason == "" {
			reason = "another instruction serves it, or it has folded away"
		} else if mask.Name == ir.MaskSplat {
			continue
		}
		r.explain(in, v, "this is %s of %s: %s", describeMask(mask), t, reason)
	}
}

// namedMasks returns one mask of each name.
func namedMasks() (masks []ir.Mask) {
	for name := ir.MaskSplat; name < ir.NumMaskNames; name++ {
		if masks = append(masks, ir.Mask{Name: name}); name == ir.MaskExt {
			masks[len(masks)-1].K = 1
		}
	}
	return masks
}

// Purpose says where the compiler uses a vector instruction of its own accord, in words that follow the mnemonic.
// If it never does, they follow "it", and selected is false.
func (m *Machine) Purpose(in *isa.Instr) (text string, selected bool) {
	fm := m.someForm(in)
	switch {
	case fm == nil:
		return "has several results, or no width that this machine has", false
	case fm.unkept != "":
		return "needs registers chosen so that " + fm.unkept + ", which only inline assembly can do", false
	case laneResult(fm) != ir.None && fm.Shape == isa.LaneWise && !onlyMoves(fm):
		return "is selected where vector code computes what one of its lanes does", true
	case !onlyMoves(fm):
		return "neither works on single lanes alone nor only moves elements", false
	}
	var names []string
	for _, mask := range namedMasks() {
		fixed := ir.Vector(ir.Int(fm.SEW), 4, false)
		if m.permutation(in, mask, ir.Vector(fixed.Elem(), 4, true)).fault == "" {
			names = append(names, describeMask(mask))
		} else if m.permutation(in, mask, fixed).fault == "" {
			names = append(names, describeMask(mask)+" of some fixed lengths")
		}
	}
	if names == nil {
		return "is none of the named shuffles, and is selected only for a list of lanes that it gives", true
	}
	return "is selected for the shuffle " + strings.Join(names, " and "), true
}

// A ShuffleRow says how a named shuffle is compiled.
type ShuffleRow struct {
	Name   string
	Type   ir.Type
	Action string
}

// Shuffles compiles each named shuffle, on vectors of words. A nil Machine has only fixed ones.
func (m *Machine) Shuffles() (rows []ShuffleRow, err error) {
	for _, mask := range namedMasks() {
		row := ShuffleRow{describeMask(mask), ir.Vector(ir.I32, 4, m != nil), "expand: moves of scalars"}
		if m != nil {
			if row.Action, err = m.describeShuffle(mask, row.Type); err != nil {
				return nil, err
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (m *Machine) describeShuffle(mask ir.Mask, t ir.Type) (string, error) {
	f := ir.NewFunc(ir.NewModule(nil, ir.LayoutFor(m.set.XLEN)), ir.NoSym)
	b := f.AtEnd(ir.Entry)
	result := b.Shuffle(f.AddParam(ir.Param{Type: t}), f.AddParam(ir.Param{Type: t}), mask)
	f.Sig.Result.Type = f.Type(result)
	b.Ret(result)
	r := m.NewLowerer()
	if err := r.Run(f); err != nil {
		return "", err
	}
	var mnemonics []string
	for _, v := range r.collect(nil, func(v ir.Value) bool { return r.isKind(v, Described) }) {
		mnemonics = append(mnemonics, m.set.Instrs[f.Inst(v).Aux].Mnemonic)
	}
	switch list := strings.Join(mnemonics, ", "); {
	case len(f.Blocks) > 1:
		return "loop through memory: " + list, nil
	case len(mnemonics) == 0:
		return "free: a choice of registers", nil
	case len(mnemonics) == 1:
		return "instruction: " + list, nil
	default:
		return "sequence: " + list, nil
	}
}
