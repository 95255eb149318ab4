package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// DropCompares removes a compare if the flags before it will do, or are still those of an equal one.
// Every use of flags was given a compare of its own, so that flags never have to be spilled.
func (w *Backend) DropCompares() {
	if !w.generator.compares {
		return
	}
	a, code := &w.arranger, w.code
	if a.proofs == nil {
		a.proofs = map[string]bool{}
	}
	// This comes first, while each compare still has only the users that follow it directly.
	for _, b := range code.Layout {
		for i := range code.In(b) {
			if code.Insts[i].Is(mir.Compare) && w.isNeedless(i) {
				code.Remove(i)
			}
		}
	}
	// By block: the compare whose flags, and whose operands, stand at its end.
	w.standing = reuse.Zeroed(w.standing, len(code.Blocks))
	for _, b := range code.Layout {
		standing := mir.NoInst
		if preds := a.order.Preds(b); len(preds) > 0 && code.Blocks[b].Flags == 0 {
			standing = w.standing[preds[0]]
			if slices.ContainsFunc(preds, func(pred mir.Block) bool { return !w.sameCompare(w.standing[pred], standing) }) {
				standing = mir.NoInst
			}
		}
		for i := range code.In(b) {
			switch {
			case w.sameCompare(i, standing):
				code.Remove(i)
			case code.Insts[i].Is(mir.Compare):
				standing = i
			case standing != mir.NoInst && w.disturbs(i, standing):
				standing = mir.NoInst
			}
		}
		w.standing[b] = standing
	}
}

func (w *Backend) sameCompare(a, b mir.Inst) bool {
	code := w.code
	return a != mir.NoInst && b != mir.NoInst && code.Insts[a].Is(mir.Compare) && w.alike(a, b)
}

// disturbs reports whether an instruction may overwrite flags, or a register that a compare read.
func (w *Backend) disturbs(i, compare mir.Inst) bool {
	if w.code.Insts[i].Is(mir.WritesFlags) {
		return true
	}
	return slices.ContainsFunc(w.code.Operands(i), func(def mir.Operand) bool {
		return def.IsDef() && def.Reg() != zero && slices.ContainsFunc(w.code.Operands(compare), func(use mir.Operand) bool { return use.IsUse() && use.Reg() == def.Reg() })
	})
}
