package riscv

import (
	"rivet/internal/base/reuse"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// wordAlign is the logarithm of the bytes that a core fetches at once.
const wordAlign = 2

// worthAligning is how often, for each call of its function, a block must be jumped to for it to be
// aligned. Each alignment costs a byte on average.
const worthAligning = 0.3

// AlignTargets starts busy targets of jumps at a word, on a core that needs two fetches for an
// instruction that lies across two. Half the time that takes a nop, which whatever falls into the
// block must run through.
func (w *Backend) AlignTargets() {
	straddle := float32(w.core.Control.Straddle)
	if straddle <= 0 || w.forSize || !w.compresses {
		return
	}
	code := w.code
	w.jumpedTo = reuse.Zeroed(w.jumpedTo, 2*len(code.Blocks))
	jumpedTo, fallenInto := w.jumpedTo[:len(code.Blocks)], w.jumpedTo[len(code.Blocks):]
	for n, b := range code.Layout {
		if onwards := w.spreadFlow(b, jumpedTo); n+1 < len(code.Layout) {
			fallenInto[code.Layout[n+1]] = onwards
		}
	}
	jumpedTo[code.Layout[0]] = 1
	perNop := float32(w.core.Cost(w.instr(w.ops.addi)))
	for _, b := range code.Layout {
		if jumpedTo[b] >= worthAligning && jumpedTo[b]*straddle > fallenInto[b]*perNop && w.startsLong(b) {
			code.Blocks[b].Align = wordAlign
		}
	}
}

// spreadFlow adds to each block how often b jumps to it, and returns how often b falls through.
func (w *Backend) spreadFlow(b mir.Block, jumpedTo []float32) float32 {
	code, left := w.code, w.code.Blocks[b].Freq
	for i := range code.In(b) {
		d := &code.Insts[i]
		if !d.Is(mir.Terminator) || d.Is(mir.Call|mir.Compare) || d.Op == emit.InlineAsm {
			continue
		}
		share := left
		if target := w.arranger.targetOf(i); target != nil {
			if d.Op != mir.Jump {
				share *= float32(d.Aux) / certain
			}
			jumpedTo[target.Block()] += share
		}
		for _, o := range code.Operands(i) {
			if o.Kind == mir.KindTable {
				for _, to := range code.Tables[o.Ref] {
					jumpedTo[to] += share / float32(len(code.Tables[o.Ref]))
				}
			}
		}
		left -= share
	}
	return left
}

// startsLong reports whether the first instruction of a block may be uncompressed.
func (w *Backend) startsLong(b mir.Block) bool {
	for i := range w.code.In(b) {
		if size := w.sizeOf(w.code, i); size != 0 {
			// A short branch is long if its target turns out to be far.
			return size > shortBytes || w.code.Insts[i].Is(mir.Terminator) && !w.code.Insts[i].Is(leaves)
		}
	}
	return false
}
