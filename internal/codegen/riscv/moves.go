package riscv

import (
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// LowerMoves turns the allocator's moves into instructions, and slots into offsets.
func (w *Backend) LowerMoves() {
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			w.framer.finishInstruction(i)
		}
	}
}

func (fr *framer) finishInstruction(i mir.Inst) {
	code := fr.code
	switch d := &code.Insts[i]; {
	case d.Op == mir.Copy || d.Op == mir.Spill || d.Op == mir.Reload:
		if code.Operands(i)[0].Reg() >= v0 {
			fr.vectorMove(i)
			return
		}
		fr.lowerMove(i)
	case d.Op == fr.ops.jalr:
		linkCalls(code.Operands(i))
	case d.Is(aboveOutgoing):
		b, operands := code.Before(i), code.Operands(i)
		fr.addConstant(b, operands[0].Reg(), operands[1].Reg(), operands[2].Imm*fr.frame.outgoing, fr.frame.scratch)
		code.Remove(i)
		return
	}
	if len(code.Slots) == 0 {
		return
	}
	if operands := code.Operands(i); len(operands) == 3 && (operands[1].Kind == mir.KindSlot || operands[2].Kind == mir.KindSlot) {
		fr.reachSlot(i)
	}
}

// linkCalls puts ra in a call or a return, which named it by an immediate during allocation.
func linkCalls(jalr []mir.Operand) {
	if jalr[0].Kind == mir.KindImm {
		jalr[0] = mir.Def(ra)
	}
	if jalr[2].Kind == mir.KindImm {
		jalr[2] = mir.Use(ra)
	}
}

// plainClass returns the unrestricted class of a scalar register operand.
func (t *Target) plainClass(o mir.Operand) mir.Class {
	if o.Reg() < f0 {
		return classX
	}
	return floatClass(8 * int(t.machine.Classes[o.Class].SpillSize))
}

func (fr *framer) lowerMove(i mir.Inst) {
	code := fr.code
	d, to, from := &code.Insts[i], code.Operands(i)[0], code.Operands(i)[1]
	switch class := fr.plainClass(to); {
	case d.Op == mir.Spill:
		d.Op, d.Flags = fr.ops.store[class], mir.Stores|mir.Private
		code.SetOperands(i, to, from, mir.Use(sp))
	case d.Op == mir.Reload:
		d.Op, d.Flags = fr.ops.load[class], mir.Loads|mir.Private
		code.SetOperands(i, to, from, mir.Use(sp))
	case class == classX:
		d.Op = fr.ops.addi
		code.SetOperands(i, to, from, mir.Imm(0))
	default:
		d.Op = fr.ops.move[class]
		code.SetOperands(i, to, from, from)
	}
}

// reachSlot fills in the base and offset of an addi, a load or a store that refers to a slot.
func (fr *framer) reachSlot(i mir.Inst) {
	code := fr.code
	b, operands := code.Before(i), code.Operands(i)
	first := operands[0]
	if slot := operands[2]; slot.Kind == mir.KindSlot {
		if code.Slots[slot.Slot()].Scalable {
			b.Emit(fr.ops.addi, first, mir.Use(fr.scalableAddress(b, slot)), mir.Imm(0))
		} else {
			base, offset := fr.slotAddress(slot)
			fr.addConstant(b, first.Reg(), base, offset, first.Reg())
		}
		code.Remove(i)
		return
	}
	base, offset := fr.slotAddress(operands[1])
	if !fitsOffset(offset) {
		spare, low := fr.frame.scratch, ir.SignExtend(offset, 12)
		if first.IsDef() && first.Reg() < f0 {
			spare = first.Reg()
		}
		if step := max(min(offset, 2047), -2048); fitsOffset(offset - step) {
			low = offset - step
		}
		fr.addConstant(b, spare, base, offset-low, spare)
		base, offset = spare, low
	}
	code.SetOperands(i, first, mir.Imm(offset), mir.Use(base))
}

// addConstant computes to = from + value, through spare if the value is long. Each step keeps
// the stack aligned, in case to is sp.
func (fr *framer) addConstant(b mir.Builder, to, from mir.Reg, value int64, spare mir.Reg) {
	switch step := max(min(value, 2032), -2048); {
	case value == 0 && to == from:
	case fitsOffset(value):
		b.Emit(fr.ops.addi, mir.Def(to), mir.Use(from), mir.Imm(value))
	case fitsOffset(value - step):
		b.Emit(fr.ops.addi, mir.Def(to), mir.Use(from), mir.Imm(step))
		b.Emit(fr.ops.addi, mir.Def(to), mir.Use(to), mir.Imm(value-step))
	case spare == zero:
		panic("no scratch register for a long offset in " + fr.global.Name)
	default:
		b.Emit(emit.LoadImmediate, mir.Def(spare), mir.Imm(value))
		b.Emit(fr.ops.add, mir.Def(to), mir.Use(spare), mir.Use(from))
	}
}
