// Package isel chooses instructions. A Table reads the behaviours of an instruction set as tree
// patterns in register form, and a Selector covers a function in that form with them.
//
// It knows no instruction by name, and treats standard and custom ones alike. What descriptions
// cannot say (calls, frames, constants, the addresses of symbols) it leaves to the target, which
// also turns the cover into machine code.
package isel

import (
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// Selector selects for the function that its form holds, one after another, reusing its memory.
type Selector struct {
	*regform.Form
	Table *Table
	// Block is where the operation being matched stands.
	Block ir.Block

	choices    []choice // by value
	bindings   []Binding
	candidates [2]candidate
	insists    bool // a pattern may take in any operation, whatever that costs
	searches   int  // counts calls of best, each of which overwrites the candidates
	probe      ir.Inst
	probeArgs  []ir.Value
}

// NewSelector returns a selector for the patterns of t, with a form of its own.
func (t *Table) NewSelector() *Selector { return &Selector{Form: regform.New(t.xlen, t), Table: t} }
