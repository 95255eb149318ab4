package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// A function that needs its frame early may need most of its saved registers only for one part, such as
// a loop that an early return skips. Each register is then saved at the block that dominates all its
// uses, and restored wherever control leaves what that block dominates.

// lateSaver holds the memory of SaveLate.
type lateSaver struct {
	regs    mir.RegSet    // those that the prologue leaves out
	home    [v0]mir.Block // for each saved register: the block that dominates its uses
	inCycle []bool        // by block
	saved   []mir.RegSet  // by block: which of regs are saved on entry
	exits   []mir.Block   // of the region at hand
	returns []mir.Inst
}

const (
	// mostExits bounds the places at which a register is restored, for the sake of size.
	mostExits = 4
	// leastSaving is the part of a cycle, for each call, that is worth a block of its own.
	leastSaving = 0.5
)

// SaveLate moves saves out of the prologue, to where their registers are first needed.
func (w *Backend) SaveLate() {
	fr, code, frame := &w.framer, w.code, &w.frame
	late := &fr.late
	plain := frame.bulk.method == oneByOne && !frame.pointer && w.global.Interrupt == "" && fitsOffset(frame.size)
	if !plain || w.forSize || len(frame.saved) == 0 || len(code.Layout) < 3 || fr.start == mir.NoBlock || !fr.findHomes() {
		return
	}
	order := &w.arranger.order
	// An outer region first, so that the edges out of an inner one lead to its restores.
	regs := slices.DeleteFunc(slices.Clone(frame.saved), func(r mir.Reg) bool { return late.home[r] == mir.NoBlock })
	slices.SortStableFunc(regs, func(a, b mir.Reg) int { return order.Index(late.home[a]) - order.Index(late.home[b]) })
	for len(regs) > 0 {
		home, n := late.home[regs[0]], 1
		for n < len(regs) && late.home[regs[n]] == home {
			n++
		}
		if home != fr.start && order.Dominates(fr.start, home) && fr.paysToSaveAt(home, n) {
			fr.saveAt(home, mir.SetOf(regs[:n]...))
		}
		regs = regs[n:]
	}
	if !late.regs.Empty() {
		w.arranger.tidy()
	}
}

// findHomes reports whether some register has a home that is not the start of the frame.
func (fr *framer) findHomes() bool {
	code, a, late := fr.code, &fr.arranger, &fr.late
	saved := mir.SetOf(fr.frame.saved...)
	// An edge that the unwinder or a computed jump takes has no room for a restore.
	if slices.ContainsFunc(code.Layout, func(b mir.Block) bool { return code.Blocks[b].Flags != 0 }) {
		return false
	}
	if saved = saved.Without(fr.touchedIn(fr.start)); saved.Empty() {
		return false
	}
	a.order.FindDominators()
	for r := range late.home {
		late.home[r] = mir.NoBlock
	}
	// Every cycle through a block has an edge that goes back over it, in reverse postorder.
	late.inCycle = reuse.Zeroed(late.inCycle, len(code.Blocks))
	lastLatch := -1
	for n, b := range a.order.Order {
		for _, pred := range a.order.Preds(b) {
			if a.order.Retreats(pred, b) {
				lastLatch = max(lastLatch, a.order.Index(pred))
			}
		}
		late.inCycle[b] = n <= lastLatch
		for r := range fr.touchedIn(b).Intersect(saved).All() {
			home := &late.home[r]
			if *home == mir.NoBlock {
				*home = b
			}
			for late.inCycle[*home] || !a.order.Dominates(*home, b) {
				*home = a.order.Idom(*home)
			}
			if *home == fr.start {
				saved.Remove(r)
			}
		}
		if saved.Empty() {
			return false
		}
	}
	return true
}

// touchedIn returns the registers that a block names or overwrites. A return's use of ra is the epilogue's matter.
func (fr *framer) touchedIn(b mir.Block) (regs mir.RegSet) {
	code := fr.code
	for i := code.Blocks[b].First; i != mir.NoInst; i = code.Insts[i].Next {
		if d := &code.Insts[i]; d.Is(leaves) {
			break
		} else if d.Is(mir.SideEffects) {
			regs = regs.Union(code.Clobbers(i))
		}
		operands := code.Operands(i)
		for n := range operands {
			if o := &operands[n]; o.Kind == mir.KindReg {
				regs.Add(o.Reg())
			}
		}
	}
	return regs
}

func (fr *framer) inRegion(home, b mir.Block) bool {
	return fr.arranger.order.Reachable(b) && fr.arranger.order.Dominates(home, b)
}

// paysToSaveAt lists the ways out of a region, and reports whether so many registers are better saved there.
func (fr *framer) paysToSaveAt(home mir.Block, count int) bool {
	code, late := fr.code, &fr.late
	skipped := code.Blocks[fr.start].Freq - code.Blocks[home].Freq
	saving := skipped * float32(count*(fr.core.Cost(fr.instr(fr.ops.load[classX]))+fr.core.Cost(fr.instr(fr.ops.store[classX]))))
	if saving < leastSaving {
		return false
	}
	late.exits, late.returns = late.exits[:0], late.returns[:0]
	for _, b := range fr.arranger.order.Order {
		if !fr.inRegion(home, b) {
			continue
		}
		if last := code.Blocks[b].Last; code.Insts[last].Is(leaves) {
			late.returns = append(late.returns, last)
		}
		for to := range code.Targets(b) {
			if !fr.inRegion(home, to) && !slices.Contains(late.exits, to) {
				late.exits = append(late.exits, to)
			}
		}
		if len(late.exits)+len(late.returns) > mostExits {
			return false
		}
	}
	// A block of restores may be one more that has to be jumped from.
	jumps := code.Blocks[home].Freq * float32(min(len(late.exits), 1)*fr.core.Control.Jump) / 2
	return saving-jumps >= leastSaving
}

func (fr *framer) saveAt(home mir.Block, regs mir.RegSet) {
	code, late := fr.code, &fr.late
	late.regs = late.regs.Union(regs)
	each := func(b mir.Builder, ops *[classF64 + 1]mir.Op, flags mir.Flags, operand func(mir.Reg) mir.Operand) {
		for r, offset := range fr.saves {
			if regs.Has(r) {
				b.EmitWith(ops[fr.saveClass(r)], flags|mir.Private|savedLate, operand(r), mir.Imm(fr.frame.size+offset), mir.Use(sp))
			}
		}
	}
	each(code.AtStart(home), &fr.ops.store, mir.Stores, mir.Use)
	for _, ret := range late.returns {
		each(code.Before(ret), &fr.ops.load, mir.Loads, mir.Def)
	}
	for _, exit := range late.exits {
		restoring := code.NewBlock(0)
		fr.framed = append(append(fr.framed, make([]bool, int(restoring)-len(fr.framed))...), true)
		for _, b := range fr.arranger.order.Order {
			if fr.inRegion(home, b) {
				if share := fr.arranger.probability(b, exit); code.Redirect(b, exit, restoring) {
					code.Blocks[restoring].Freq += share * code.Blocks[b].Freq
				}
			}
		}
		code.Blocks[restoring].Freq = min(code.Blocks[restoring].Freq, code.Blocks[home].Freq)
		b := code.AtEnd(restoring)
		each(b, &fr.ops.load, mir.Loads, mir.Def)
		b.Jump(exit)
	}
}

// findLateSaves works out which registers are saved on entry to each block. It needs the jumps between them.
func (fr *framer) findLateSaves() {
	code, late := fr.code, &fr.late
	late.saved = reuse.Zeroed(late.saved, len(code.Blocks))
	for _, b := range code.Layout {
		saved := late.saved[b]
		for i := range code.In(b) {
			fr.applyLateSave(i, &saved)
		}
		for to := range code.Targets(b) {
			late.saved[to] = saved
		}
	}
}

func (fr *framer) applyLateSave(i mir.Inst, saved *mir.RegSet) {
	if d := &fr.code.Insts[i]; d.Is(savedLate) && d.Is(mir.Stores) {
		saved.Add(fr.code.Operands(i)[0].Reg())
	} else if d.Is(savedLate) {
		saved.Remove(fr.code.Operands(i)[0].Reg())
	}
}

// describeLateSaves tells the unwinder of each change, along the final order of the blocks.
func (fr *framer) describeLateSaves() {
	code := fr.code
	var described mir.RegSet
	describe := func(b mir.Builder, saved mir.RegSet) {
		for r, offset := range fr.saves {
			if saved.Has(r) && !described.Has(r) {
				fr.unwindInfo(b, emit.CFIOffset, mir.Use(r), mir.Imm(offset))
			} else if !saved.Has(r) && described.Has(r) {
				fr.unwindInfo(b, emit.CFIRestore, mir.Use(r))
			}
		}
		described = saved
	}
	for _, b := range code.Layout {
		saved := fr.late.saved[b]
		if saved != described {
			describe(code.AtStart(b), saved)
		}
		for i := range code.In(b) {
			if fr.applyLateSave(i, &saved); saved != described {
				describe(code.After(i), saved)
			}
		}
	}
}
