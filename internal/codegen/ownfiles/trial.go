package ownfiles

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// TakesLanes reports whether some step takes a field out of a register, so that to pack lanes could uncover it.
func (t *Table) TakesLanes() bool { return t.takesLanes }

func (s *step) takesLanes() bool {
	return slices.ContainsFunc(s.meaning, func(n term.Node) bool {
		x := s.meaning[n.Args[0]]
		return n.Op.IsRightShift() && x.Op == ir.OpParam && s.Inputs[x.Aux].Kind == isa.XReg
	})
}

// AccumulateOnTrial is Accumulate and Assign for a copy of some rounds of a loop, which is only there to be priced. Its
// variables come in as parameters and are stored at the end. One that steps can carry does both in the file, with no move.
func (w *Worker) AccumulateOnTrial(f *ir.Func) {
	if w.f = f; len(w.steps) == 0 || w.hasIntrinsics() {
		return
	}
	w.uses = f.CountUses(w.uses)
	var matches []match
	for store := range w.each(ir.OpStore) {
		for _, file := range w.set.OwnFiles() {
			if steps := w.stepsFromParameter(f.Arg(store, 1), file); steps != nil {
				matches = append(matches, steps...)
				break
			}
		}
	}
	w.replace(matches)
	w.resident = map[ir.Value]ir.Type{}
	w.retype()
	for v := range w.each(ir.OpBitcast) {
		switch from := f.Arg(v, 0); {
		case f.Type(from).IsOwn():
			f.Replace(v, from)
		case f.Type(v).IsOwn() && f.Op(from) == ir.OpBitcast:
			f.Replace(v, f.Arg(from, 0))
		case f.Type(v).IsOwn():
			f.Replace(v, f.AddParam(ir.Param{Type: f.Type(v)}))
		}
	}
	w.dead.Run(f)
}

// stepsFromParameter returns the steps that make a value from the first of a chain, or nil.
func (w *Worker) stepsFromParameter(last ir.Value, file *isa.RegisterFile) (matches []match) {
	f, total := w.f, ir.Int(file.Bits)
	if f.Type(last) != total {
		return nil
	}
	// Those that may be the total so far have its type, and come from such a parameter.
	totals := map[ir.Value]bool{}
	for v := range ir.Value(len(f.Insts)) {
		totals[v] = f.Type(v) == total && f.Op(v) == ir.OpParam
	}
	for v := range f.Values(ir.Entry) {
		totals[v] = f.Type(v) == total && slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return totals[arg] })
	}
	for v := last; f.Op(v) != ir.OpParam; {
		if w.uses[v] != 1 {
			return nil
		}
		m, ok := w.searchStep(v, totals, func(ir.Value) bool { return true }).find(file)
		if !ok {
			return nil
		}
		matches, v = append(matches, m), m.inputs[m.carried].value
	}
	return matches
}
