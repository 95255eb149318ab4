package isel

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// HasPatternFor reports whether some pattern uses an instruction.
func (t *Table) HasPatternFor(in *isa.Instr) bool {
	uses := func(p *Pattern) bool {
		return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Instr == in })
	}
	for which := range numFamilies {
		for _, patterns := range t.family(which).byRoot {
			if slices.ContainsFunc(patterns, uses) {
				return true
			}
		}
	}
	return slices.ContainsFunc(t.constants, uses)
}

// BranchTest returns the relation of its first operand to its second on which a branch jumps, if it only compares
// those two registers.
func (t *Table) BranchTest(in *isa.Instr) (ir.Pred, bool) {
	for _, p := range t.families[integerFamily].byRoot[ir.OpBrCmp] {
		if len(p.Steps) != 1 || p.Steps[0].Instr != in || !p.isPlain() || len(in.Operands) != 3 || !p.Steps[0].Operands[2].Target {
			continue
		}
		pred := ir.Pred(p.root().sub)
		if p.arg(p.root(), 0).slot != p.Steps[0].Operands[0].Slot {
			pred = pred.Swapped()
		}
		return pred, true
	}
	return 0, false
}
