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
	// After, if not nil, is called with the name of each stage once that has run.
	After func(stage string) error
}

// Selector selects for one function after another, reusing its memory.
type Selector struct {
	// These describe the function once Run has returned.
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
	searches   int // counts calls of best, each of which overwrites the candidates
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

// stages is the way of a function through selection.
var stages = [...]struct {
	name     string
	optional bool
	run      func(*Selector)
}{
	{"promote", false, func(s *Selector) { s.prepare(); s.promote() }},
	{"extensions", false, func(s *Selector) { s.simplify(); s.trim() }},
	{"addresses", false, (*Selector).gatherOffsets},
	{"share", true, (*Selector).share},
	{"control", false, (*Selector).settleControl},
	{"hoist", true, (*Selector).hoist},
	{"sink", true, (*Selector).sink},
	{"cover", false, (*Selector).cover},
}

// Stages returns the names that Options.After is called with.
func Stages() []string {
	names := make([]string, len(stages))
	for i, stage := range stages {
		names[i] = stage.name
	}
	return names
}

// Run rewrites the legal function f into register form and covers it. Needed and Match give the result.
func (s *Selector) Run(f *ir.Func, options Options) error {
	s.f, s.options = f, options
	for _, stage := range stages {
		if stage.optional && !options.Optimize {
			continue
		}
		stage.run(s)
		f.Settle()
		if options.After != nil {
			if err := options.After(stage.name); err != nil {
				return err
			}
		}
	}
	return nil
}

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

// share computes once what lowering computed several times.
func (s *Selector) share() { s.numbering.RunWith(s.f, &s.CFG) }

func (s *Selector) settleControl() {
	if s.lowerControl() {
		s.analyse()
	}
	s.Freq.Compute(s.f, &s.CFG, &s.Loops)
}

// hoist moves invariants out of loops. A far address stays, since it is only a part of its access.
func (s *Selector) hoist() {
	if len(s.Loops.All) == 1 {
		return
	}
	opt.Hoist(s.f, &s.CFG, &s.Loops, s.Freq.Of, func(v ir.Value) bool { return s.f.Op(v) != ir.OpJoin })
}
