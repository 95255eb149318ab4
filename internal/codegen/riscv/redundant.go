package riscv

import (
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// The allocator places each move and each rematerialised constant without looking at what the register
// holds already. This pass follows the values in the integer registers, from a block into those that
// only it leads to, and drops what would change nothing.

// contents numbers the values in some of the integer registers. Equal numbers mean equal values.
type contents struct {
	known  uint32
	values [f0]valueNumber
}

// valueNumber is a small constant shifted left by one, or an odd number for a value that is only known to be itself.
type valueNumber int32

// valueTracker holds the memory of DropRedundantMoves.
type valueTracker struct {
	atEnd    []contents // by block
	beq, bne mir.Op
	last     valueNumber // of the odd numbers
}

// valueIn returns the number of what a register holds, and makes one up if there is none.
func (t *valueTracker) valueIn(held *contents, r mir.Reg) valueNumber {
	if r == zero {
		return 0
	}
	if held.known>>r&1 == 0 {
		t.last += 2
		held.set(r, t.last)
	}
	return held.values[r]
}

func (c *contents) set(r mir.Reg, v valueNumber) { c.known, c.values[r] = c.known|1<<r, v }

// DropRedundantMoves removes moves and constants whose register has that value already.
func (w *Backend) DropRedundantMoves() {
	code, a, t := w.code, &w.arranger, &w.arranger.values
	t.atEnd, t.last = slices.Grow(t.atEnd[:0], len(code.Blocks))[:len(code.Blocks)], -1
	if t.beq == 0 {
		t.beq, t.bne = w.named("beq"), w.named("bne")
	}
	emptied := false
	for _, b := range code.Layout {
		held := &t.atEnd[b]
		// Blocks are in reverse postorder, so an only predecessor has been seen.
		if preds := a.order.Preds(b); len(preds) == 1 && code.Blocks[b].Flags == 0 {
			*held = t.atEnd[preds[0]]
			w.learnFromBranch(preds[0], b, held)
		} else {
			held.known = 0
		}
		for i := range code.In(b) {
			if w.follow(i, held) {
				code.Remove(i)
				emptied = emptied || code.Insts[code.Blocks[b].First].Op == mir.Jump
			}
		}
	}
	if emptied {
		a.tidy()
	}
}

// learnFromBranch notes that two registers are equal on the way from one block to another.
func (w *Backend) learnFromBranch(from, to mir.Block, held *contents) {
	branch, _ := w.arranger.branchAndJump(from)
	if branch == mir.NoInst || len(w.arranger.order.Succs(from)) != 2 {
		return
	}
	op, taken := w.code.Insts[branch].Op, w.arranger.targetOf(branch).Block() == to
	if op == w.arranger.values.beq && taken || op == w.arranger.values.bne && !taken {
		x, y := w.code.Operands(branch)[0].Reg(), w.code.Operands(branch)[1].Reg()
		t := &w.arranger.values
		if t.valueIn(held, x)&1 == 0 {
			x, y = y, x // a constant says more
		}
		held.set(x, t.valueIn(held, y))
	}
}

// follow applies an instruction to what registers hold, and reports whether it is needless.
func (w *Backend) follow(i mir.Inst, held *contents) bool {
	t, d, operands := &w.arranger.values, &w.code.Insts[i], w.code.Operands(i)
	if d.Op == w.ops.addi && operands[2].Kind == mir.KindImm && !d.Is(mir.SideEffects) {
		to, from, amount := operands[0].Reg(), operands[1].Reg(), operands[2].Imm
		// Anything may change a register that is not allocated, and the prologue is yet to move sp.
		if (from == zero || amount == 0 && !w.isShared(from)) && !w.isShared(to) {
			result := t.valueIn(held, from) + valueNumber(amount<<1)
			needless := held.known>>to&1 != 0 && held.values[to] == result
			held.set(to, result)
			return needless
		}
	}
	if held.known == 0 {
		return false
	}
	in := w.instr(d.Op)
	switch {
	case d.Op == emit.InlineAsm, d.Is(mir.ReturnsTwice), in != nil && in.Ext.Custom() && len(in.Summary().FixedWritten) > 0:
		held.known = 0
	case d.Is(mir.Call):
		held.known &^= uint32(w.code.Clobbers(i)[0])
	}
	for n := range operands {
		if o := &operands[n]; o.IsDef() && o.Reg() < f0 {
			held.known &^= (1<<w.machine.Classes[o.Class].Units() - 1) << o.Ref
		}
	}
	return false
}

func (w *Backend) isShared(r mir.Reg) bool { return r <= tp && r != ra || w.code.Reserved.Has(r) }
