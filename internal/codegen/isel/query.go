package isel

import (
	"slices"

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
