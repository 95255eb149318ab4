// Package ownfiles brings values into the register files that extensions declare. To C such a value is an integer, and
// so it is in the IR at first: an ir.OpInstr takes and gives it as one. Accumulate finds such instructions, and
// Assign then gives the values a type of their own (ir.Own), with described moves where they meet ordinary integers.
// From there on they are allocated as any others are. It works from IR to IR, and knows no instruction by name.
package ownfiles

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/isa/transfer"
	"rivet/internal/prove/term"
)

// Table is what is known of a target's files. All workers share it.
type Table struct {
	set   *isa.Set
	core  *core.Model
	ways  map[ir.Type]*transfer.Ways
	steps []*step

	takesLanes bool
}

// NewTable returns the table for a set, timed by a core. With stock, no instruction is selected.
func NewTable(set *isa.Set, model *core.Model, stock bool) *Table {
	t := &Table{set: set, core: model, ways: map[ir.Type]*transfer.Ways{}}
	for _, file := range set.OwnFiles() {
		t.ways[TypeOf(file)] = transfer.OfFile(set, file)
	}
	for _, in := range set.Instrs {
		if len(t.ways) > 0 && !stock && Uses(in) && in.Searched() {
			if s, _ := stepOf(in, t.ways); s != nil {
				t.steps = append(t.steps, s)
			}
		}
	}
	t.takesLanes = slices.ContainsFunc(t.steps, (*step).takesLanes)
	return t
}

// TypeOf returns the type of a value that is in a file.
func TypeOf(file *isa.RegisterFile) ir.Type { return ir.Own(file.Index, file.Bits) }

// Uses reports whether an operand of the instruction is in a file of an extension's own.
func Uses(in *isa.Instr) bool {
	return slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Kind == isa.OwnReg })
}

// Worker works on one function after another, reusing its memory.
type Worker struct {
	*Table
	f    *ir.Func
	dead opt.DeadCode

	cfg       ir.CFG
	loops     ir.Loops
	uses      []int32
	evaluator term.Evaluator

	resident map[ir.Value]ir.Type  // the integers that come from a file, on some path
	twins    map[ir.Value]ir.Value // for a phi among those, one that stays in the file
	unfilled []ir.Value            // phis whose twins have no operands yet
}

// NewWorker returns a worker for one goroutine.
func (t *Table) NewWorker() *Worker { return &Worker{Table: t} }

// hasIntrinsics reports whether the function has an instruction on a file already.
func (w *Worker) hasIntrinsics() bool {
	for v := range w.each(ir.OpInstr) {
		if Uses(w.set.Instrs[w.f.Inst(v).Aux]) {
			return true
		}
	}
	return false
}

// each yields the instructions that the function has now, and that are still there when their turn comes.
func (w *Worker) each(op ir.Op) func(yield func(ir.Value) bool) {
	return func(yield func(ir.Value) bool) {
		for v := range ir.Value(len(w.f.Insts)) {
			if in := w.f.Inst(v); in.Op == op && in.Block != ir.NoBlock && !yield(v) {
				return
			}
		}
	}
}
