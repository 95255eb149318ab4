// Package isel chooses instructions. A Table reads the behaviours of an instruction set as tree
// patterns; a Selector brings a legal function into the same form and covers it with them.
//
// It knows no instruction by name, and treats standard and custom ones alike. What descriptions
// cannot say (calls, frames, constants, the addresses of symbols) it leaves to the target, which
// also turns the cover into machine code.
package isel

import (
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// Options are the choices for one function.
type Options struct {
	Optimize       bool
	Size           bool // prefer short code to quick code
	NoJumpTables   bool
	RelativeTables bool // a jump table holds distances from its start, not addresses
}

// Selector selects for one function after another, reusing its memory.
type Selector struct {
	// These describe the function once Cover has returned.
	CFG   ir.CFG
	Loops ir.Loops
	Freq  opt.Frequencies

	table   *Table
	options Options
	f       *ir.Func
	xlen    int
	x       ir.Type  // the type of a register
	block   ir.Block // the one being matched

	deriving   bool     // the function is a behaviour
	portBounds []bounds // of its ports

	// By value.
	width   []uint8
	votes   []int32
	bounds  []bounds
	demands []uint8
	uses    []int32
	wanted  []ir.Block
	choices []choice

	bindings   []Binding
	candidates [2]candidate
	insists    bool // a pattern may take in any operation, whatever that costs
	searches   int  // counts calls of best, each of which overwrites the candidates
	probe      ir.Inst
	probeArgs  []ir.Value

	numbering                     opt.Numbering
	renames                       renames
	casts, carried, work, branchy []ir.Value
	tests                         [][2]comparison // conditions of selects, each with its form as a test of zero
	cases                         []caseRange
	clusters                      [][]caseRange
	entries                       []ir.Block
}

// NewSelector returns a selector for the patterns of t.
func (t *Table) NewSelector() *Selector {
	s := &Selector{table: t, xlen: t.xlen, x: t.x}
	s.numbering.SkipMemory = true
	return s
}

// Promote starts on the legal function f, and widens its values to registers. The passes below go on
// with f in their order, and the caller settles it after each.
func (s *Selector) Promote(f *ir.Func, options Options) {
	s.f, s.options = f, options
	s.prepare()
	s.promote()
}

// DropExtensions removes the extensions that known and demanded bits make needless.
func (s *Selector) DropExtensions() { s.simplify(); s.trim() }

// FoldOffsets moves constant offsets into the accesses that can hold them.
func (s *Selector) FoldOffsets() { s.gatherOffsets() }

// Sink moves values down to their uses.
func (s *Selector) Sink() { s.sink() }

// Cover chooses the cheapest patterns. Needed and Match give the result.
func (s *Selector) Cover() { s.cover() }

func (s *Selector) analyse() {
	s.CFG.Compute(s.f)
	s.CFG.RemoveUnreachable(s.f)
	s.Loops.Compute(s.f, &s.CFG)
}

func (s *Selector) prepare() {
	if s.options.Optimize {
		s.splitConditions()
	}
	s.analyse()
	if s.options.Optimize && opt.AddPreheaders(s.f, &s.CFG, &s.Loops) {
		s.analyse()
	}
}

// Share computes once what lowering computed several times.
func (s *Selector) Share() { s.numbering.RunWith(s.f, &s.CFG) }

// LowerControl rewrites switches, comparisons, branches and selects into the forms that are described.
func (s *Selector) LowerControl() {
	if s.lowerControl() {
		s.analyse()
	}
	s.Freq.Compute(s.f, &s.CFG, &s.Loops)
}

// Hoist moves invariants out of loops. A far address stays, since it is only a part of its access.
func (s *Selector) Hoist() {
	if len(s.Loops.All) == 1 {
		return
	}
	opt.Hoist(s.f, &s.CFG, &s.Loops, s.Freq.Of, func(v ir.Value) bool { return s.f.Op(v) != ir.OpJoin })
}
