package riscv

import (
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// InsertPrologue builds the frame where it starts, and takes it down before each return.
func (w *Backend) InsertPrologue() {
	fr, code := &w.framer, w.code
	fr.foldAddresses()
	if fr.start != mir.NoBlock {
		fr.prologue(code.AtStart(fr.start))
	}
	for _, b := range code.Layout {
		last := code.Blocks[b].Last
		if last == mir.NoInst || !code.Insts[last].Is(leaves) {
			continue
		}
		if fr.global.Interrupt != "" {
			code.Insts[last].Op = w.named(trapReturns[w.global.Interrupt])
			code.SetOperands(last)
		}
		if fr.isFramed(b) {
			if w.frame.bulk.method == byRoutine && !w.isReturn(last) {
				last = w.callInstead(last)
			}
			fr.epilogue(last)
			fr.unwindInfo(code.After(last), emit.CFIRestoreState)
		}
	}
}

// unwindInfo adds a description of the frame, if anything will read it.
func (w *Backend) unwindInfo(b mir.Builder, op mir.Op, operands ...mir.Operand) {
	if attrs := w.global.Attrs; attrs&ir.FuncNoUnwind == 0 || attrs&ir.FuncUnwindTable != 0 || w.module.Debug != nil || len(w.f.Pads) > 0 {
		b.EmitWith(op, mir.SideEffects, operands...)
	}
}

func (fr *framer) prologue(b mir.Builder) {
	frame := &fr.frame
	fr.saveInBulk(b)
	fr.addConstant(b, sp, sp, frame.bulk.bytes-frame.top, zero)
	fr.unwindInfo(b, emit.CFIDefCFAOffset, mir.Imm(frame.top))
	for r, offset := range fr.earlySaves {
		if !fr.isSavedInBulk(r) {
			b.EmitWith(fr.ops.store[fr.saveClass(r)], mir.Stores|framing, mir.Use(r), mir.Imm(frame.top+offset), mir.Use(sp))
		}
	}
	for r, offset := range fr.earlySaves {
		fr.unwindInfo(b, emit.CFIOffset, mir.Use(r), mir.Imm(offset))
	}
	if frame.pointer {
		fr.addConstant(b, fp, sp, frame.top-frame.varargs, zero)
		fr.unwindInfo(b, emit.CFIDefCFA, mir.Use(fp), mir.Imm(frame.varargs))
	}
	if frame.scalable > 0 {
		fr.timesVLENB(b, ir.AlignUp(frame.scalable, max(128/int64(fr.set.MinVLEN()), 1)))
		fr.subtract(b, sp, sp, frame.scratch, func() mir.Reg { return frame.scratch })
	}
	if fr.addConstant(b, sp, sp, frame.top-frame.size, frame.scratch); frame.top != frame.size && !frame.pointer {
		fr.unwindInfo(b, emit.CFIDefCFAOffset, mir.Imm(frame.size))
	}
	switch {
	case frame.align <= fr.abi.stackAlign():
	case fitsOffset(-frame.align):
		b.Emit(fr.ops.andi, mir.Def(sp), mir.Use(sp), mir.Imm(-frame.align))
	default:
		b.Emit(emit.LoadImmediate, mir.Def(frame.scratch), mir.Imm(-frame.align))
		b.Emit(fr.ops.and, mir.Def(sp), mir.Use(sp), mir.Use(frame.scratch))
	}
	if frame.dynamic {
		fr.addConstant(b, frame.base, sp, 0, zero)
	}
}

func (w *Backend) isSavedInBulk(r mir.Reg) bool { return r < f0 && w.frame.bulk.method != oneByOne }

func (fr *framer) epilogue(leaving mir.Inst) {
	frame, b := &fr.frame, fr.code.Before(leaving)
	fr.unwindInfo(b, emit.CFIRememberState)
	if frame.dynamic || frame.scalable > 0 || frame.align > fr.abi.stackAlign() {
		fr.addConstant(b, sp, fp, frame.varargs-frame.top, zero)
	} else {
		fr.addConstant(b, sp, sp, frame.size-frame.top, frame.scratch)
	}
	if frame.pointer || frame.size != frame.top {
		fr.unwindInfo(b, emit.CFIDefCFA, mir.Use(sp), mir.Imm(frame.top))
	}
	for r, offset := range fr.earlySaves {
		if !fr.isSavedInBulk(r) {
			b.EmitWith(fr.ops.load[fr.saveClass(r)], mir.Loads|framing, mir.Def(r), mir.Imm(frame.top+offset), mir.Use(sp))
		}
	}
	if fr.addConstant(b, sp, sp, frame.top-frame.bulk.bytes, zero); frame.bulk.method != oneByOne && frame.top != frame.bulk.bytes {
		fr.unwindInfo(b, emit.CFIDefCFAOffset, mir.Imm(frame.bulk.bytes))
	}
	if !fr.restoreInBulk(leaving) {
		fr.describeFrame(b, false)
	}
}

// describeFrame says in full that the frame is there, or that it is not.
func (w *Backend) describeFrame(b mir.Builder, present bool) {
	base, distance := sp, int64(0)
	switch {
	case present && w.frame.pointer:
		base, distance = fp, w.frame.varargs
	case present:
		distance = w.frame.size
	}
	w.unwindInfo(b, emit.CFIDefCFA, mir.Use(base), mir.Imm(distance))
	for r, offset := range w.earlySaves {
		if present {
			w.unwindInfo(b, emit.CFIOffset, mir.Use(r), mir.Imm(offset))
		} else {
			w.unwindInfo(b, emit.CFIRestore, mir.Use(r))
		}
	}
}
