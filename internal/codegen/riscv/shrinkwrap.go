package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// Shrink-wrapping builds the frame only on the paths that need it. The framed blocks are those that
// need it and all that they lead to, grown backwards until one block is the only way in. A short
// returning block that both framed and frameless paths reach is copied for the frameless ones.

// wrapper holds which blocks run with the frame built.
type wrapper struct {
	start  mir.Block // the one that builds it, or NoBlock
	framed []bool
	shared []bool // returning blocks that may be copied
	work   []mir.Block
	// entering counts the edges from frameless blocks into framed ones.
	entering int
	earliest mir.Block // of the framed ones
}

func (w *wrapper) isFramed(b mir.Block) bool { return int(b) < len(w.framed) && w.framed[b] }

// shortExit is the most instructions of a returning block that is copied.
const shortExit = 4

// ShrinkWrap moves the start of the frame from the entry to where it is first needed.
func (w *Backend) ShrinkWrap() {
	fr, code := &w.framer, w.code
	// A handler saves registers that any block may write, and a frame pointer is wanted everywhere. The routine
	// that saves registers overwrites t0 and t1, which are sure to be free only on entry.
	if fr.start == mir.NoBlock || w.global.Interrupt != "" || w.frame.pointer || w.frame.bulk.method == byRoutine {
		return
	}
	if fr.sinkSavedCopies() {
		w.arranger.tidy()
		fr.framed = append(fr.framed, true)
	}
	if !fr.needsFrame(code.Layout[0]) {
		fr.findFramedBlocks()
	}
}

func (fr *framer) findFramedBlocks() {
	code, graph := fr.code, &fr.arranger.order
	fr.start, fr.earliest, fr.entering = mir.NoBlock, mir.NoBlock, 0
	fr.framed, fr.shared = reuse.Zeroed(fr.framed, len(code.Blocks)), reuse.Zeroed(fr.shared, len(code.Blocks))
	for _, b := range code.Layout {
		fr.shared[b] = fr.isShortExit(b) && !fr.needsFrame(b)
	}
	for _, b := range code.Layout {
		if !fr.framed[b] && fr.needsFrame(b) {
			fr.frameFrom(b)
		}
	}
	for _, b := range slices.Backward(code.Layout) {
		if fr.findStart() {
			break
		}
		if !fr.framed[b] && slices.ContainsFunc(graph.Succs(b), fr.isFramed) {
			fr.frameFrom(b)
		}
	}
	if !fr.findStart() {
		fr.frameFrom(code.Layout[0])
		fr.findStart()
	}
	fr.separateExits()
}

// sinkSavedCopies moves copies of arguments to saved registers past an early return, if only they need the frame
// in the entry block. It reports whether it did.
func (fr *framer) sinkSavedCopies() bool {
	code, a, entry := fr.code, &fr.arranger, fr.code.Layout[0]
	branch, jump := a.branchAndJump(entry)
	if branch == mir.NoInst || code.Blocks[entry].Flags != 0 {
		return false
	}
	returnsAtOnce := func(i mir.Inst) bool { return fr.returnsWithoutFrame(a.targetOf(i).Block()) }
	onwards := jump
	if !returnsAtOnce(branch) {
		onwards = branch
	}
	var source [v0]mir.Reg
	if returnsAtOnce(branch) == returnsAtOnce(jump) || !fr.findSavedCopies(entry, &source) {
		return false
	}
	edge := code.NewBlock(code.Blocks[entry].Freq / 2)
	for i := range code.In(entry) {
		operands := code.Operands(i)
		if code.Insts[i].Op == mir.Copy && fr.machine.CalleeSaved.Has(operands[0].Reg()) {
			code.Move(i, edge, mir.NoInst)
			continue
		}
		for n, o := range operands {
			if o.IsUse() && fr.machine.CalleeSaved.Has(o.Reg()) {
				operands[n].Ref = int32(source[o.Reg()])
			}
		}
	}
	mir.Builder{F: code, Block: edge, Line: code.Insts[jump].Line}.Jump(a.targetOf(onwards).Block())
	*a.targetOf(onwards) = mir.To(edge)
	return true
}

// returnsWithoutFrame reports whether a block soon returns, perhaps by way of another, and needs no frame for that.
func (fr *framer) returnsWithoutFrame(b mir.Block) bool {
	if succs := fr.arranger.order.Succs(b); len(succs) == 1 && fr.isShortExit(succs[0]) && !fr.needsFrame(b) {
		b = succs[0]
	}
	return fr.isShortExit(b) && !fr.needsFrame(b)
}

// findSavedCopies reports whether a block touches saved registers, but only as copies of others that keep their values.
func (fr *framer) findSavedCopies(b mir.Block, source *[v0]mir.Reg) (found bool) {
	code, saved := fr.code, fr.machine.CalleeSaved
	for i := range code.In(b) {
		d, operands := &code.Insts[i], code.Operands(i)
		if in := fr.instr(d.Op); d.Is(mir.Call|mir.Indirect) || d.Op == emit.InlineAsm || in != nil && len(in.Rules()) > 0 {
			return false
		}
		if d.Op == mir.Copy && saved.Has(operands[0].Reg()) {
			to, from := operands[0].Reg(), operands[1].Reg()
			if to >= v0 || source[to] != zero || saved.Has(from) || from == zero || from == sp {
				return false
			}
			source[to], found = from, true
			continue
		}
		for _, o := range operands {
			_, fixed := o.FixedReg()
			switch r := o.Reg(); {
			case o.Kind == mir.KindSlot:
				return false
			case o.Kind != mir.KindReg || r == zero:
			case r == sp, saved.Has(r) && (o.IsDef() || fixed || r >= v0 || source[r] == zero), o.IsDef() && slices.Contains(source[:], r):
				return false
			}
		}
	}
	return found
}

// needsFrame reports whether a block calls, reaches the stack or touches a saved register.
func (fr *framer) needsFrame(b mir.Block) bool {
	code := fr.code
	if code.Blocks[b].Flags != 0 {
		return true
	}
	for i := range code.In(b) {
		if d := &code.Insts[i]; d.Is(mir.Call|mir.Indirect) || d.Op == emit.InlineAsm {
			return true
		}
		for n, o := range code.Operands(i) {
			if o.Kind == mir.KindSlot || o.Kind == mir.KindReg && (o.Reg() == sp || fr.machine.CalleeSaved.Has(o.Reg())) && !fr.ignores(i, n) {
				return true
			}
		}
	}
	return false
}

// ignores reports whether an operand of a custom instruction names a register that its behaviour neither reads nor writes.
func (fr *framer) ignores(i mir.Inst, operand int) bool {
	in := fr.instr(fr.code.Insts[i].Op)
	if in == nil || !in.Ext.Custom() || operand >= len(in.Operands) {
		return false
	}
	read, written := in.Access(operand)
	return !read && !written
}

func (fr *framer) isShortExit(b mir.Block) bool {
	code, length := fr.code, 0
	for i := range code.In(b) {
		if length++; length > shortExit {
			return false
		}
		if code.Insts[i].Is(leaves) {
			return true
		}
	}
	return false
}

// frameFrom adds a block and all that it leads to.
func (fr *framer) frameFrom(first mir.Block) {
	graph := &fr.arranger.order
	add := func(b mir.Block) {
		for _, pred := range fr.arranger.order.Preds(b) {
			if !fr.framed[pred] {
				fr.entering++
			}
		}
		for _, succ := range graph.Succs(b) {
			if fr.framed[succ] || succ == b {
				fr.entering--
			}
		}
		if order := &fr.arranger.order; fr.earliest == mir.NoBlock || order.Index(b) < order.Index(fr.earliest) {
			fr.earliest = b
		}
		fr.framed[b], fr.work = true, append(fr.work, b)
	}
	for add(first); len(fr.work) > 0; {
		b := fr.work[len(fr.work)-1]
		fr.work = fr.work[:len(fr.work)-1]
		for _, succ := range graph.Succs(b) {
			if !fr.framed[succ] && !fr.shared[succ] {
				add(succ)
			}
		}
	}
}

// findStart reports whether one block is the only way into the framed ones and lies in no loop, and notes it.
func (fr *framer) findStart() bool {
	if fr.earliest == mir.NoBlock {
		return true
	}
	preds := fr.arranger.order.Preds(fr.earliest)
	if len(preds) != fr.entering || slices.ContainsFunc(preds, fr.isFramed) {
		return false
	}
	fr.start = fr.earliest
	return true
}

// separateExits decides for each short returning block which side it is on, and copies it if both.
func (fr *framer) separateExits() {
	code, blocks := fr.code, len(fr.code.Blocks)
	for _, exit := range code.Layout {
		preds := fr.arranger.order.Preds(exit)
		if !fr.shared[exit] || !slices.ContainsFunc(preds, fr.isFramed) {
			continue
		}
		fr.framed[exit] = true
		twin := mir.NoBlock
		for _, pred := range preds {
			if fr.framed[pred] {
				continue
			}
			if twin == mir.NoBlock {
				twin = code.NewBlock(code.Blocks[exit].Freq / 2)
				for i := range code.In(exit) {
					code.Place(code.Clone(i), twin, mir.NoInst)
				}
			}
			code.Redirect(pred, exit, twin)
		}
	}
	if len(code.Blocks) > blocks {
		fr.arranger.tidy()
	}
}
