package riscv

import (
	"cmp"
	"math"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// frame describes a function's stack frame. From the caller's stack pointer down:
//
//	unnamed argument registers        varargs
//	saved registers, ra first         <- fp points above these
//	vector slots                      scalable, in units of VLENB
//	locals, the largest on top
//	spill slots, the busiest lowest
//	outgoing arguments                <- sp, and the base register if the function moves sp further
type frame struct {
	// Generation finds these.
	outgoing    int64
	varargs     int64
	firstVararg int64    // from the caller's stack pointer
	transfer    mir.Slot // plus one; see transferSlot
	canary      mir.Slot // plus one; see opt.ProtectStack
	dynamic     bool     // sp moves within the function
	pointer     bool     // fp is set up
	mustJump    bool     // it has a musttail call
	strays      bool     // some access is beyond the end of its stack object
	orphans     []ir.Sym // labels of blocks that cannot be reached

	// wantsScratch asks for a register in which to form long offsets; scratch is it, or zero.
	wantsScratch bool
	scratch      mir.Reg
	second       mir.Reg // another, which only vector slots need
	base         mir.Reg // holds the bottom of the fixed frame, in a function that moves sp

	// Layout finds these.
	saved    []mir.Reg
	bulk     bulkSave // the first of those
	top      int64    // bytes that the first move of sp takes, which reach the saved registers
	size     int64    // all bytes of fixed size
	scalable int64
	align    int64
}

// hugeFunction is how many instructions may put a jump's target out of the reach of jal.
const hugeFunction = 1 << 15

// outgrowsOffsets reports whether some slot or block may be too far for the instructions that refer to it.
func (w *Backend) outgrowsOffsets() bool {
	size := w.frame.outgoing + w.frame.varargs + 4*w.abi.stackAlign()
	if w.code.Written.Empty() {
		size += 13 * w.abi.word
	}
	saved := w.savedRegisters()
	if w.bulkMethod() != oneByOne {
		saved = saved.Union(mir.SetOf(bulkOrder[:]...))
	}
	for r := range saved.All() {
		size += w.saveSize(r)
	}
	incoming := int64(0)
	for _, slot := range w.code.Slots {
		switch {
		case slot.Scalable:
			return true
		case slot.Kind == mir.IncomingSlot:
			incoming = max(incoming, slot.Offset+slot.Size)
		default:
			size += ir.AlignUp(slot.Size, max(int64(slot.Align), 1)) + max(int64(slot.Align)-w.abi.word, 0)
		}
	}
	return !fitsOffset(size+incoming) || len(w.code.Insts) > hugeFunction || w.frame.strays
}

func (w *Backend) usesVectorRegisters() bool {
	for i := range w.code.NumVirtual() {
		if w.machine.Classes[w.code.ClassOf(mir.FirstVirtual+mir.Reg(i))].Scalable {
			return true
		}
	}
	return slices.ContainsFunc(w.code.Slots, func(slot mir.SlotData) bool { return slot.Scalable })
}

// savedRegisters returns what the prologue must save.
func (w *Backend) savedRegisters() mir.RegSet {
	written := w.code.Written
	if w.frame.pointer {
		written = written.Union(mir.SetOf(ra, fp))
	}
	if w.frame.dynamic {
		written.Add(w.frame.base)
	}
	kept := w.machine.CalleeSaved
	if w.global.Interrupt != "" {
		written = written.Union(mir.SetOf(w.frame.scratch, w.frame.second)).Union(w.handler.alsoSaved)
		kept = kept.Union(w.clobbered)
	}
	return written.Intersect(kept).Intersect(mir.Span(ra, int(v0-ra))).Without(w.options.Fixed)
}

func (w *Backend) saveClass(r mir.Reg) mir.Class {
	switch {
	case r < f0:
		return classX
	case w.global.Interrupt != "":
		return floatClass(w.set.FLEN())
	}
	return floatClass(w.abi.floatBits)
}

func (w *Backend) saveSize(r mir.Reg) int64 {
	return int64(w.machine.Classes[w.saveClass(r)].SpillSize)
}

// saves yields each saved register with its distance from the caller's stack pointer.
func (w *Backend) saves(yield func(r mir.Reg, offset int64) bool) {
	offset, bulk := -w.frame.varargs, &w.frame.bulk
	for n := range bulk.count {
		if offset -= w.abi.word; bulk.method == byPush {
			n = bulk.count - 1 - n
		}
		if !yield(bulkOrder[n], offset) {
			return
		}
	}
	if bulk.method == byRoutine {
		offset = -bulk.bytes
	}
	for _, r := range w.frame.saved[bulk.count:] {
		offset = -ir.AlignUp(w.saveSize(r)-offset, w.saveSize(r))
		if !yield(r, offset) {
			return
		}
	}
}

// earlySaves is like saves, for the registers that the prologue looks after.
func (w *Backend) earlySaves(yield func(r mir.Reg, offset int64) bool) {
	for r, offset := range w.saves {
		if !w.framer.late.regs.Has(r) && !yield(r, offset) {
			return
		}
	}
}

// framer lays out frames and writes the code that builds and reaches them.
type framer struct {
	*Backend
	order []mir.Slot
	late  lateSaver
	wrapper
	merger
}

// LayOutFrame gives each slot and saved register its place, and has the entry block build the frame.
func (w *Backend) LayOutFrame() error {
	fr := &w.framer
	if err := fr.placeSlots(); err != nil {
		return err
	}
	w.fitBulkSave()
	fr.start, fr.late.regs = mir.NoBlock, mir.RegSet{}
	w.arranger.tidy()
	fr.framed = reuse.Zeroed(fr.framed, len(w.code.Blocks))
	if w.frame.size == 0 && w.frame.scalable == 0 {
		return nil
	}
	fr.start = w.code.Layout[0]
	for _, b := range w.code.Layout {
		fr.framed[b] = true
	}
	return nil
}

func (fr *framer) placeSlots() error {
	frame, slots := &fr.frame, fr.code.Slots
	if fr.global.Attrs&ir.FuncNaked == 0 {
		frame.saved = slices.AppendSeq(frame.saved, fr.chooseBulkSave(fr.savedRegisters()).All())
	}
	frame.top, frame.align = frame.varargs, fr.abi.stackAlign()
	for _, offset := range fr.saves {
		frame.top = -offset
	}
	if frame.bulk.method == byRoutine {
		frame.top = max(frame.top, frame.bulk.bytes)
	}
	fr.order = fr.order[:0]
	for i, slot := range slots {
		if slot.Kind != mir.IncomingSlot && mir.Slot(i+1) != frame.canary {
			fr.order = append(fr.order, mir.Slot(i))
		}
	}
	slices.SortStableFunc(fr.order, func(a, b mir.Slot) int {
		return cmp.Or(cmp.Compare(slots[b].Kind, slots[a].Kind), cmp.Compare(slots[a].Size, slots[b].Size), cmp.Compare(slots[b].Weight, slots[a].Weight))
	})
	if frame.canary != 0 {
		fr.order = append(fr.order, frame.canary-1)
	}
	frame.outgoing = ir.AlignUp(frame.outgoing, fr.abi.stackAlign())
	end := frame.outgoing
	for _, i := range fr.order {
		slot := &slots[i]
		if slot.Scalable {
			slot.Offset, frame.scalable = frame.scalable, frame.scalable+slot.Size
			continue
		}
		align := max(int64(slot.Align), 1)
		if slot.Kind == mir.SpillSlot {
			align = min(align, fr.abi.stackAlign())
		}
		slot.Offset, frame.align = ir.AlignUp(end, align), max(frame.align, align)
		if end = slot.Offset + slot.Size; slot.Size < 0 || end < 0 || end > math.MaxInt32/2 {
			return fr.f.Errorf(ir.None, "the stack frame is larger than 1 GiB")
		}
	}
	frame.size = ir.AlignUp(end+frame.top, fr.abi.stackAlign())
	if frame.scalable == 0 && fitsOffset(frame.size) && (frame.size <= compressedReach(fr.abi.word) || len(frame.saved) < 3) {
		frame.top = frame.size
		return nil
	}
	frame.top = ir.AlignUp(frame.top, fr.abi.stackAlign())
	frame.size = frame.top + ir.AlignUp(end, fr.abi.stackAlign())
	if frame.scalable == 0 && fitsOffset(frame.size-compressedReach(fr.abi.word)) {
		frame.top = max(frame.top, min(compressedReach(fr.abi.word)-16, frame.size))
	}
	return nil
}

// compressedReach is how far from sp a compressed load of a word reaches.
func compressedReach(word int64) int64 { return 64 * word }

// slotAddress returns a register and an offset that reach into a slot of fixed size.
func (fr *framer) slotAddress(o mir.Operand) (mir.Reg, int64) {
	frame, slot := &fr.frame, &fr.code.Slots[o.Slot()]
	offset := slot.Offset + o.Imm
	switch {
	case slot.Kind == mir.IncomingSlot && frame.pointer:
		return fp, offset + frame.varargs
	case slot.Kind == mir.IncomingSlot:
		return sp, offset + frame.size
	case frame.dynamic:
		return frame.base, offset
	}
	return sp, offset
}

// scalableAddress computes the address of a vector slot in the scratch register, and returns that.
func (fr *framer) scalableAddress(b mir.Builder, o mir.Operand) mir.Reg {
	frame := &fr.frame
	base := sp
	if frame.dynamic {
		base = frame.base
	}
	if registers := fr.code.Slots[o.Slot()].Offset; registers > 0 {
		fr.timesVLENB(b, registers)
		b.Emit(fr.ops.add, mir.Def(frame.scratch), mir.Use(frame.scratch), mir.Use(base))
		base = frame.scratch
	}
	_, second := fr.scratchRegisters()
	fr.addConstant(b, frame.scratch, base, frame.size-frame.top+o.Imm, second)
	return frame.scratch
}

// timesVLENB puts the size of so many vector registers in the scratch register.
func (fr *framer) timesVLENB(b mir.Builder, count int64) {
	product, term := fr.scratchRegisters()
	fr.readCSR(b, product, csrVLENB)
	for shift, first := int64(0), true; count != 0; count, shift = count>>1, shift+1 {
		if count&1 == 0 {
			continue
		}
		shifted := term
		if first {
			shifted = product
		}
		if shift > 0 {
			b.Emit(fr.ops.slli, mir.Def(shifted), mir.Use(shifted), mir.Imm(shift))
		}
		if !first {
			b.Emit(fr.ops.add, mir.Def(product), mir.Use(product), mir.Use(term))
		} else if count > 1 {
			b.Emit(fr.ops.addi, mir.Def(term), mir.Use(product), mir.Imm(0))
		}
		shift, first = 0, false
	}
}
