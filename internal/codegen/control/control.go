// Package control decides how a program's choices are made: by a branch, a jump table, a conditional move or
// arithmetic. It asks package isel what each way would cost, and knows no instruction itself.
//
// conditions.go splits a branch on && and || while the IR still has types. The other files work on register
// form, and leave only what some pattern matches.
package control

import (
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// Lowerer works on the function that its selector holds, one after another, reusing its memory.
type Lowerer struct {
	*isel.Selector

	renames  renames
	branchy  []ir.Value              // the selects of a block that become branches
	tests    [][2]regform.Comparison // conditions of selects, each with its form as a test of zero
	cases    []caseRange
	clusters [][]caseRange
	entries  []ir.Block
}

// New returns a lowerer that shares a selector with the pass that covers.
func New(selector *isel.Selector) *Lowerer { return &Lowerer{Selector: selector} }

// Lower rewrites switches, comparisons and selects into forms that are described, and estimates how often each of the
// resulting blocks runs.
func (s *Lowerer) Lower() {
	if s.lowerControl() {
		s.Analyse()
	}
	s.Freq.Compute(s.F, &s.CFG, &s.Loops)
}
