package riscv

import (
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// A jump that layout has left can be replaced by a copy of the block that it leads to, if that ends in
// a return or a branch of its own. The limits keep the copies short, and to jumps that are often taken.
const (
	// longestCopiedExit is how many instructions of a returning block may be copied for a busy jump.
	longestCopiedExit = 12
	busyExit          = 0.2
	// longestCopiedTest is how many instructions may be copied with a branch.
	longestCopiedTest = 3
	busyTest          = 2
)

// copyLength returns how many instructions a block has, or more than most if it cannot be copied.
func (a *arranger) copyLength(b mir.Block, most int) (length int) {
	if a.framer.isPinned(b) {
		return most + 1
	}
	for i := a.code.Blocks[b].First; i != mir.NoInst && length <= most; i = a.code.Insts[i].Next {
		switch d := &a.code.Insts[i]; {
		case d.Is(mir.Call) || d.Is(mir.Loads) && d.Is(mir.Stores) || d.Op == emit.InlineAsm:
			return most + 1
		case d.Op == emit.Address || d.Op == emit.LoadImmediate || d.Op == emit.Tail:
			length += 2
		case !isNote(d.Op) && d.Op != mir.Jump:
			length++
		}
	}
	return length
}

// isNote reports whether an opcode only describes the frame.
func isNote(op mir.Op) bool { return op >= emit.CFIDefCFA && op < emit.FirstDescribed }

func (a *arranger) replaceByTarget(jump mir.Inst) {
	code := a.code
	for i := range code.In(a.targetOf(jump).Block()) {
		code.Place(code.Clone(i), code.Insts[jump].Block, jump)
	}
	code.Remove(jump)
}

// copyShortExit replaces a jump by the block that it leads to, if that soon returns or jumps to a computed address.
func (a *arranger) copyShortExit(jump mir.Inst) {
	code, exit := a.code, a.targetOf(jump).Block()
	if before := code.Insts[jump].Prev; before != mir.NoInst && code.Insts[before].Is(mir.Terminator) {
		return // nothing but a jump may follow an asm goto
	}
	last := code.Blocks[exit].Last
	for last != mir.NoInst && isNote(code.Insts[last].Op) {
		last = code.Insts[last].Prev
	}
	most := 2
	if a.forSize {
		most = 1
	} else if code.Blocks[code.Insts[jump].Block].Freq >= busyExit {
		most = longestCopiedExit
	}
	if code.Insts[last].Is(leaves|mir.Indirect) && a.copyLength(exit, most) <= most {
		a.replaceByTarget(jump)
	}
}

// copyShortTests replaces each busy jump by the block that it leads to, if that is a short test.
func (a *arranger) copyShortTests() {
	code := a.code
	for _, b := range code.Layout {
		branch, jump := a.branchAndJump(b)
		if jump == mir.NoInst || branch != mir.NoInst || code.Blocks[b].Freq < busyTest || code.Insts[code.Insts[jump].Prev].Is(mir.Terminator) {
			continue
		}
		if to := a.targetOf(jump).Block(); to != a.next[b] && to != b && a.paysToCopyTest(to) {
			a.replaceByTarget(jump)
		}
	}
}

// paysToCopyTest holds where the test seldom falls through, since the copy then needs no jump on its
// way; and where it mostly does, since one branch then does for a jump and a branch.
func (a *arranger) paysToCopyTest(b mir.Block) bool {
	most := longestCopiedTest + 1
	if branch, _ := a.branchAndJump(b); branch == mir.NoInst || a.copyLength(b, most) > most {
		return false
	}
	if a.next[b] == mir.NoBlock {
		return true
	}
	const mostly = 0.75
	fallsThrough := a.probability(b, a.next[b])
	return fallsThrough <= 0.5 || fallsThrough > mostly
}
