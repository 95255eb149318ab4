package riscv

import (
	"slices"

	"rivet/internal/codegen/debuginfo"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// Whereabouts answers what a debuginfo.Tracker asks about the function at hand. It changes nothing.
type Whereabouts struct{ *Backend }

var _ debuginfo.Backend = Whereabouts{}

// RegisterOf implements debuginfo.Backend.
func (w Whereabouts) RegisterOf(v ir.Value) mir.Reg {
	if values := w.generator.values; int(v) < len(values) && values[v].reg != 0 {
		return values[v].reg
	}
	return mir.NoReg
}

// SlotOf implements debuginfo.Backend.
func (w Whereabouts) SlotOf(v ir.Value) (slot mir.Slot, offset int64, ok bool) {
	object, offset, ok := w.selector.FrameAddress(v)
	if values := w.generator.values; ok && int(object) < len(values) && values[object].index != 0 {
		return mir.Slot(values[object].index - 1), offset, true
	}
	return 0, 0, false
}

// Arguments implements debuginfo.Backend.
func (w Whereabouts) Arguments(yield func(ir.Value, debuginfo.Place) bool) {
	a := assigner{abi: w.abi}
	for i, p := range w.f.Sig.Params {
		at := w.generator.locate(&a, p, true)
		// A float that arrives in integer registers counts only once it has been moved, and a tail call may overwrite the stack.
		moves := at.split || p.Type.IsVector() || p.Type.IsFloat() && at.reg != mir.NoReg && at.reg < f0
		if !moves && (at.reg != mir.NoReg || !w.frame.mustJump) && !yield(w.f.Params[i], debuginfo.Place{Reg: at.reg, Offset: at.offset}) {
			return
		}
	}
}

// SlotPlace implements debuginfo.Backend.
func (w Whereabouts) SlotPlace(s mir.Slot) (at debuginfo.Place, fromTop int64, fixed bool) {
	slot, frame := &w.code.Slots[s], &w.frame
	if slot.Scalable {
		return debuginfo.Place{Reg: mir.NoReg}, 0, false
	}
	at.Reg, at.Offset = w.framer.slotAddress(mir.InSlot(s, 0))
	return at, slot.Offset - frame.size, frame.scalable == 0 && frame.align <= w.abi.stackAlign()
}

// IsFrameBase implements debuginfo.Backend.
func (w Whereabouts) IsFrameBase(r mir.Reg) bool {
	return r == sp || w.frame.dynamic && r == w.frame.base
}

// IsMove implements debuginfo.Backend.
func (w Whereabouts) IsMove(i mir.Inst) bool {
	op, operands := w.code.Insts[i].Op, w.code.Operands(i)
	if len(operands) != 3 || !operands[1].IsUse() {
		return false
	}
	if op == w.ops.addi {
		return operands[2].Kind == mir.KindImm && operands[2].Imm == 0
	}
	return operands[2].IsUse() && operands[2].Reg() == operands[1].Reg() && slices.Contains(w.ops.move[:], op)
}

// IsNote implements debuginfo.Backend.
func (w Whereabouts) IsNote(i mir.Inst) bool {
	op := w.code.Insts[i].Op
	return op >= emit.CFIDefCFA && op < emit.FirstDescribed
}

// FallsThrough implements debuginfo.Backend.
func (w Whereabouts) FallsThrough(b mir.Block) bool {
	for i := range w.code.Backward(b) {
		if d := &w.code.Insts[i]; !w.IsNote(i) {
			jumps := d.Op == mir.Jump || d.Op == w.ops.jalr && !d.Is(mir.Call)
			return !jumps && !d.Is(leaves)
		}
	}
	return true
}
