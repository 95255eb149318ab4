package riscv

import (
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// The frame may need up to four registers of its own: the frame pointer, a base and two for long
// offsets. The ABI fixes only the first, so the others step aside for any that the code demands.
var (
	scratchOrder = [...]mir.Reg{t6, t5, t4, t3, t2, t0, t1, a0 + 5, a0 + 4, a0 + 3}
	baseOrder    = [...]mir.Reg{s1, s2, s2 + 1, s2 + 2, s2 + 3, s2 + 4, s2 + 5, s2 + 6, s2 + 7, s2 + 8, s11}
)

// mayReserve returns the registers that the frame would rather have, and those that are never allocated.
func (t *Target) mayReserve() mir.RegSet {
	if t.set.NumX() < 32 {
		return mir.SetOf(fp, s1, t2, t0).Union(t.reserved)
	}
	return mir.SetOf(fp, s1, t6, t5).Union(t.reserved)
}

func (w *Backend) scratchRegisters() (first, second mir.Reg) { return w.frame.scratch, w.frame.second }

// reserveRegisters keeps from the allocator the registers that the frame needs.
func (w *Backend) reserveRegisters() error {
	fr := &w.frame
	// A handler gets the slots for an extension's own registers after its frame has been measured.
	fr.wantsScratch = fr.wantsScratch || w.outgrowsOffsets() || w.global.Interrupt != "" && len(w.ownFiles) > 0
	hasVectors := fr.wantsScratch && w.usesVectorRegisters()
	overaligned := slices.ContainsFunc(w.code.Slots, func(slot mir.SlotData) bool { return int64(slot.Align) > w.abi.stackAlign() })
	asked := w.options.FramePointer || w.global.Attrs&ir.FuncFramePointer != 0
	fr.pointer = fr.pointer || fr.dynamic || overaligned || hasVectors || asked
	w.code.Reserved = w.reserved
	movesOwn := w.movesOwnRegisters()
	if !fr.pointer && !fr.wantsScratch && w.options.Fixed.Empty() && !movesOwn {
		return nil
	}

	byABI, byAssembly, clobbered := w.demandedRegisters()
	for r := range byABI.Intersect(w.options.Fixed).All() {
		return w.f.Errorf(ir.None, "the calling convention or an instruction needs %s, which -ffixed-x%d reserves", registerName(r), r)
	}
	if fr.pointer && w.global.Attrs&ir.FuncNaked == 0 {
		if byAssembly.Union(clobbered).Union(w.options.Fixed).Has(fp) {
			return w.f.Errorf(ir.None, "s0 is this function's frame pointer, so neither inline assembly nor -ffixed-x8 can have it")
		}
		if byABI.Has(fp) {
			return w.f.Errorf(ir.None, "s0 is this function's frame pointer, and an instruction that it uses needs s0 too")
		}
		w.code.Reserved.Add(fp)
	}
	taken, enough := byABI.Union(byAssembly).Union(w.options.Fixed), true
	reserve := func(order []mir.Reg) mir.Reg {
		n := slices.IndexFunc(order, func(r mir.Reg) bool { return int(r) < w.set.NumX() && !taken.Has(r) })
		if enough = enough && n >= 0; n < 0 {
			return zero
		}
		taken.Add(order[n])
		w.code.Reserved.Add(order[n])
		return order[n]
	}
	if movesOwn {
		w.reserveOwnScratch(&taken)
	}
	if fr.wantsScratch {
		fr.scratch = reserve(scratchOrder[:])
	}
	if hasVectors {
		fr.second = reserve(scratchOrder[:])
	}
	if fr.dynamic {
		// Unlike a scratch register, the base holds its value across inline assembly.
		taken = taken.Union(clobbered)
		fr.base = reserve(baseOrder[:])
	}
	if !enough {
		return w.f.Errorf(ir.None, "inline assembly and -ffixed leave no register with which to reach the stack frame")
	}
	return nil
}

// demandedRegisters returns the registers that operands must be in, those of inline assembly apart,
// and those that inline assembly destroys.
func (w *Backend) demandedRegisters() (byABI, byAssembly, clobbered mir.RegSet) {
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			set, d := &byABI, &w.code.Insts[i]
			if d.Op == emit.InlineAsm && d.Aux != 0 {
				set, clobbered = &byAssembly, clobbered.Union(w.code.Clobbers(i))
			}
			for _, o := range w.code.Operands(i) {
				if r, fixed := o.FixedReg(); fixed {
					set.Add(r)
				}
			}
		}
	}
	return byABI, byAssembly, clobbered
}
