package regalloc

import (
	"slices"

	"rivet/internal/codegen/mir"
)

// sequencer orders simultaneous moves so that none overwrites what another has yet to read.
type sequencer struct {
	sorted, pending []move
	// redirect holds the predecessor of each block made for an edge.
	redirect []int32
	// Readers count the pending moves that read each unit and slot.
	unitReaders [mir.FirstVirtual]int32
	slotReaders []int32
	// spare slots hold values while a cycle is broken or a register borrowed.
	spare []spareSlot

	builder mir.Builder
	// after is the point that the moves lead to; keep holds more registers to preserve.
	after point
	keep  mir.RegSet
}

type spareSlot struct {
	class mir.Class
	slot  mir.Slot
	inUse bool
}

func (a *Allocator) unitsOf(p place, class mir.Class) mir.RegSet {
	var s mir.RegSet
	s[p.n>>6&1] = a.classes[class].cover(mir.Reg(p.n))
	return s
}

// sequence emits moves that take effect together.
func (a *Allocator) sequence(moves []move, builder mir.Builder, after point, keep mir.RegSet) {
	a.builder, a.after, a.keep = builder, after, keep
	pending := a.pending[:0]
	for _, m := range moves {
		c := &a.classes[m.class]
		if m.dst.kind == inRegister {
			units := a.unitsOf(m.dst, m.class)
			// A value may be moved to a register both as an operand and to stay there.
			if !units.Intersect(a.keep).Empty() && slices.Contains(pending, m) {
				continue
			}
			a.keep = a.keep.Union(units)
		}
		if m.src.kind != inRegister || m.dst.kind != inRegister || c.cover(mir.Reg(m.src.n))&c.cover(mir.Reg(m.dst.n)) == 0 {
			pending = append(pending, m)
			continue
		}
		for k := range int32(c.width) {
			unit := move{m.site, place{inRegister, m.src.n + k}, place{inRegister, m.dst.n + k}, c.Unit}
			if !slices.Contains(pending, unit) {
				pending = append(pending, unit)
			}
		}
	}
	for _, m := range pending {
		a.countReader(m, 1)
	}
	for len(pending) > 0 {
		blocked := pending[:0]
		for _, m := range pending {
			if a.isRead(m.dst, m.class) {
				blocked = append(blocked, m)
				continue
			}
			a.emitMove(m.dst, m.src, m.class)
			a.countReader(m, -1)
		}
		if len(blocked) == len(pending) {
			a.breakCycle(blocked)
		}
		pending = blocked
	}
	a.pending = pending
	for n := range a.spare {
		a.spare[n].inUse = false
	}
}

func (a *Allocator) countReader(m move, change int32) {
	switch m.src.kind {
	case inRegister:
		for k := range a.classes[m.class].width {
			a.unitReaders[int(m.src.n)+k] += change
		}
	case inSlot:
		for len(a.slotReaders) <= int(m.src.n) {
			a.slotReaders = append(a.slotReaders, 0)
		}
		a.slotReaders[m.src.n] += change
	}
}

func (a *Allocator) isRead(p place, class mir.Class) bool {
	if p.kind == inSlot {
		return int(p.n) < len(a.slotReaders) && a.slotReaders[p.n] > 0
	}
	for k := range a.classes[class].width {
		if a.unitReaders[int(p.n)+k] > 0 {
			return true
		}
	}
	return false
}

// breakCycle sets aside a source that keeps the first of the moves from being made.
func (a *Allocator) breakCycle(moves []move) {
	first := moves[0]
	n := slices.IndexFunc(moves, func(m move) bool {
		if m.src.kind == inRegister && first.dst.kind == inRegister {
			return !a.unitsOf(m.src, m.class).Intersect(a.unitsOf(first.dst, first.class)).Empty()
		}
		return m.src == first.dst
	})
	m := &moves[n]
	var aside place
	if r := a.scratch(m.class); r != mir.NoReg {
		aside = register(r)
	} else {
		aside = a.spareSlot(m.class)
	}
	a.emitMove(aside, m.src, m.class)
	a.countReader(*m, -1)
	m.src = aside
	a.countReader(*m, 1)
}

// scratch returns a register that holds nothing of value, or NoReg. Only in a loop is one worth saving for that.
func (a *Allocator) scratch(class mir.Class) mir.Reg {
	c := &a.classes[class]
	half := c.base >> 6
	free, unsaved := c.starts&^c.touching(a.busyAt(a.after)[half]|a.keep[half]), c.touching(a.f.Machine.CalleeSaved[half]&^a.opened[half])
	choices := [...]uint64{free &^ unsaved, 0}
	if !a.Size && a.f.Blocks[a.builder.Block].Freq > 2*a.f.Blocks[a.f.Layout[0]].Freq {
		choices[1] = free
	}
	for _, choice := range choices {
		for _, r := range c.Order {
			if choice>>(r&63)&1 != 0 && !a.isRead(register(r), class) {
				a.opened[half] |= c.cover(r)
				return r
			}
		}
	}
	return mir.NoReg
}

func (a *Allocator) spareSlot(class mir.Class) place {
	n := slices.IndexFunc(a.spare, func(s spareSlot) bool { return s.class == class && !s.inUse })
	if n < 0 {
		n = len(a.spare)
		a.spare = append(a.spare, spareSlot{class: class, slot: a.newSlot(&a.classes[class])})
	}
	a.spare[n].inUse = true
	return place{inSlot, int32(a.spare[n].slot)}
}

func (a *Allocator) emitMove(dst, src place, class mir.Class) {
	f, b := a.f, a.builder
	switch {
	case dst.kind == inSlot && src.kind == inRegister:
		b.Emit(mir.Spill, mir.Use(mir.Reg(src.n)).In(class), a.slotOperand(dst))
		return
	case dst.kind == inSlot:
		a.emitThroughRegister(dst, src, class)
		return
	}
	def := mir.Def(mir.Reg(dst.n)).In(class)
	a.noteWritten(def.Reg(), class)
	switch src.kind {
	case inRegister:
		b.Emit(mir.Copy, def, mir.Use(mir.Reg(src.n)).In(class))
	case inSlot:
		b.Emit(mir.Reload, def, a.slotOperand(src))
	case recomputed:
		i := f.Clone(mir.Inst(src.n))
		f.Operands(i)[0], f.Insts[i].Line = def, b.Line
		f.Place(i, b.Block, b.Before)
	}
}

func (a *Allocator) slotOperand(p place) mir.Operand {
	a.f.Slots[p.n].Weight += a.f.Blocks[a.builder.Block].Freq
	return mir.InSlot(mir.Slot(p.n), 0)
}

// emitThroughRegister fills a slot from another, or with a recomputed value.
// With no register free it borrows one, and puts its contents back.
func (a *Allocator) emitThroughRegister(dst, src place, class mir.Class) {
	c := &a.classes[class]
	r := a.scratch(class)
	var saved []place
	if r == mir.NoReg {
		r = firstOf(c, c.starts)
		for k := range mir.Reg(c.width) {
			saved = append(saved, a.spareSlot(c.Unit))
			a.emitMove(saved[k], register(r+k), c.Unit)
		}
	}
	a.emitMove(register(r), src, class)
	a.emitMove(dst, register(r), class)
	for k, slot := range saved {
		a.emitMove(register(r+mir.Reg(k)), slot, c.Unit)
		a.spare[slices.IndexFunc(a.spare, func(s spareSlot) bool { return int32(s.slot) == slot.n })].inUse = false
	}
}
