package riscv

import (
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// FlattenDiamonds removes the jump from a choice whose sides both set one register, by setting it
// for the likelier side before the branch.
func (w *Backend) FlattenDiamonds() {
	a, code, changed := &w.arranger, w.code, false
	for _, b := range code.Layout {
		branch, jump := a.branchAndJump(b)
		if branch == mir.NoInst {
			continue
		}
		sides := [2]mir.Inst{a.soleMove(a.targetOf(branch).Block()), a.soleMove(a.targetOf(jump).Block())}
		if code.Insts[branch].Aux < certain/2 {
			slices.Reverse(sides[:])
		}
		if sides[0] == mir.NoInst || sides[1] == mir.NoInst || !w.alike(code.Insts[sides[0]].Next, code.Insts[sides[1]].Next) {
			continue
		}
		for n, move := range sides {
			r, other := code.Operands(move)[0].Reg(), sides[1-n]
			if code.Operands(other)[0].Reg() == r && !mentions(code.Operands(other)[1:], r) && !w.terminatorsMention(b, r) {
				code.Move(move, b, code.FirstTerminator(b))
				changed = true
				break
			}
		}
	}
	if changed {
		a.tidy()
	}
}

// soleMove returns the move or short constant that is all that a block with one way in does, or NoInst.
func (a *arranger) soleMove(b mir.Block) mir.Inst {
	code := a.code
	first := code.Blocks[b].First
	if d := &code.Insts[first]; first == mir.NoInst || !a.isPlainMove(d.Op) || code.Insts[d.Next].Op != mir.Jump ||
		len(a.order.Preds(b)) != 1 || a.framer.isPinned(b) || code.Operands(first)[0].Reg() == sp {
		return mir.NoInst
	}
	return first
}

func (a *arranger) isPlainMove(op mir.Op) bool {
	return op == a.ops.addi || a.forSize && (op == a.ops.lui || op == emit.LoadImmediate || op == emit.Address)
}

func mentions(operands []mir.Operand, r mir.Reg) bool {
	return slices.ContainsFunc(operands, func(o mir.Operand) bool { return o.Kind == mir.KindReg && o.Reg() == r })
}

// terminatorsMention also holds for a block with several branches, one of which may lead elsewhere.
func (w *Backend) terminatorsMention(b mir.Block, r mir.Reg) bool {
	code := w.code
	for i := code.FirstTerminator(b); i != mir.NoInst; i = code.Insts[i].Next {
		if mentions(code.Operands(i), r) {
			return true
		}
	}
	return len(w.arranger.order.Succs(b)) != 2
}
