package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
)

// Blocks that end in the same instructions and go to the same place can share that ending. Going
// from the exits backwards, a block that is all ending disappears, which may make its predecessors
// equal in turn; so the copies that inlining made of one piece of code become one again.

// merger finds the endings that blocks share.
type merger struct {
	latest  map[uint64]mir.Block // by the hash of an ending: the last block with it
	earlier []mir.Block          // by block: the one before it with its hash, or NoBlock
}

const (
	// worthSharing is the shortest ending, its jump included, that pays for one more jump.
	worthSharing = 4
	// rarelyRun is the frequency below which a block's size matters more than a jump.
	rarelyRun = 0.05
	// candidateTails bounds how many blocks each is compared with.
	candidateTails = 12
)

// MergeTails has blocks share their equal endings.
func (w *Backend) MergeTails() {
	fr := &w.framer
	code, a := fr.code, &fr.arranger
	if len(code.Layout) < 3 {
		return
	}
	if w.forSize {
		fr.shareEpilogue()
	}
	if fr.latest == nil || len(fr.latest) > 1024 {
		fr.latest = map[uint64]mir.Block{}
	}
	clear(fr.latest)
	a.forward, fr.earlier = reuse.Zeroed(a.forward, len(code.Blocks)), reuse.Zeroed(fr.earlier, len(code.Blocks))
	fr.framed = append(fr.framed, make([]bool, len(code.Blocks)-len(fr.framed))...)
	for b := range a.forward {
		a.forward[b] = mir.Block(b)
	}
	merged := false
	for _, b := range slices.Backward(code.Layout) {
		if merged {
			code.Retarget(b, a.destination)
		}
		for fr.shareEnding(b) {
			merged = true
		}
	}
	if merged {
		a.tidy()
	}
}

// shareEpilogue sends all returns with a frame to one, since a jump is shorter than any epilogue but Zcmp's.
func (fr *framer) shareEpilogue() {
	code := fr.code
	var returns []mir.Inst
	for _, b := range code.Layout {
		last := code.Blocks[b].Last
		if !fr.isFramed(b) || !code.Insts[last].Is(leaves) || fr.frame.bulk.method == byPush {
			continue
		}
		if fr.frame.bulk.method == byRoutine && !fr.isReturn(last) {
			last = fr.callInstead(last)
		}
		if fr.isReturn(last) {
			returns = append(returns, last)
		}
	}
	if len(returns) < 2 {
		return
	}
	// It must name every register that holds a result. A call that was a tail call named none.
	fullest := slices.MaxFunc(returns, func(a, b mir.Inst) int { return len(code.Operands(a)) - len(code.Operands(b)) })
	shared := code.NewBlock(code.Blocks[fr.start].Freq)
	fr.framed = append(append(fr.framed, make([]bool, int(shared)-len(fr.framed))...), true)
	for _, ret := range returns {
		code.Before(ret).Jump(shared)
		code.Remove(ret)
	}
	code.Place(fullest, shared, mir.NoInst)
	fr.arranger.tidy()
}

// endingHash covers the last two instructions of a block. It is zero if there are no two.
func (fr *framer) endingHash(b mir.Block) uint64 {
	code := fr.code
	hash, i := uint64(1), code.Blocks[b].Last
	for range 2 {
		if i == mir.NoInst {
			return 0
		}
		hash = (hash ^ uint64(code.Insts[i].Op)) * 0x9e3779b97f4a7c15
		for _, o := range code.Operands(i) {
			hash = (hash>>29 ^ hash ^ uint64(o.Ref) ^ uint64(o.Imm)<<24) * 0x9e3779b97f4a7c15
		}
		i = code.Insts[i].Prev
	}
	return hash | 1
}

func (fr *framer) offerEnding(b mir.Block) {
	if hash := fr.endingHash(b); hash != 0 {
		previous, ok := fr.latest[hash]
		if !ok {
			previous = mir.NoBlock
		}
		fr.latest[hash], fr.earlier[b] = b, previous
	}
}

// shareEnding makes b jump into an earlier block that ends as it does, and reports whether it did.
// If not, it offers b to later blocks.
func (fr *framer) shareEnding(b mir.Block) bool {
	code := fr.code
	other, ok := fr.latest[fr.endingHash(b)]
	best, mine, theirs := 0, mir.NoInst, mir.NoInst
	for n := 0; ok && other != mir.NoBlock && n < candidateTails; n, other = n+1, fr.earlier[other] {
		if length, here, there := fr.commonEnding(b, other); length > best {
			best, mine, theirs = length, here, there
		}
	}
	whole := best > 0 && code.Insts[mine].Prev == mir.NoInst && !fr.isPinned(b)
	// Sharing puts a jump before the ending, which only an ending that jumps anyway may hope to lose.
	addsJump := !whole && !fr.forSize && best > 0 && fr.needsOwnEnding(b)
	if best < 2 || !whole && best < worthSharing && !fr.forSize || addsJump {
		fr.offerEnding(b)
		return false
	}
	shared := fr.startingAt(theirs)
	code.Blocks[shared].Freq += code.Blocks[b].Freq
	line := code.Insts[mine].Line
	for code.Blocks[b].Last != mine {
		code.Remove(code.Blocks[b].Last)
	}
	code.Remove(mine)
	mir.Builder{F: code, Block: b, Line: line}.Jump(shared)
	if whole {
		fr.arranger.forward[b] = shared
	}
	return true
}

// needsOwnEnding reports whether a jump to a shared ending would cost a block too much. The handlers of
// an interpreter are each rare, and together all that it runs; layout gives each its computed goto back.
func (fr *framer) needsOwnEnding(b mir.Block) bool {
	code := fr.code
	last := code.Blocks[b].Last
	if code.Insts[last].Op != mir.Jump {
		return code.Blocks[b].Freq >= rarelyRun
	}
	return code.Insts[code.Blocks[code.Operands(last)[0].Block()].Last].Is(mir.Indirect)
}

// isPinned reports whether a block must keep its own start, which no further edge may enter.
func (fr *framer) isPinned(b mir.Block) bool {
	return b == fr.start || b == fr.code.Layout[0] || fr.code.Blocks[b].Flags != 0
}

// commonEnding returns how many instructions two blocks end with alike, and the first of them in each.
func (fr *framer) commonEnding(a, b mir.Block) (length int, inA, inB mir.Inst) {
	code := fr.code
	i, j := code.Blocks[a].Last, code.Blocks[b].Last
	for ; i != mir.NoInst && j != mir.NoInst && fr.alike(i, j) && !fr.staysPut(i); i, j = code.Insts[i].Prev, code.Insts[j].Prev {
		length, inA, inB = length+1, i, j
	}
	// Terminators stay together, since a compare among them is of no use alone.
	if a == b || fr.framed[a] != fr.framed[b] || code.Insts[i].Is(mir.Terminator) || code.Insts[j].Is(mir.Terminator) {
		return 0, mir.NoInst, mir.NoInst
	}
	return length, inA, inB
}

// staysPut reports whether an instruction is declared `pinned`, so that it is neither copied nor shared.
func (w *Backend) staysPut(i mir.Inst) bool {
	in := w.instr(w.code.Insts[i].Op)
	return in != nil && in.Pinned
}

func (w *Backend) alike(i, j mir.Inst) bool {
	code := w.code
	d := &code.Insts[i]
	return d.Op == code.Insts[j].Op && (d.Flags^code.Insts[j].Flags)&(leaves|startsDoubleword|mir.Private|mir.SideEffects) == 0 && d.Op != emit.InlineAsm && !d.Is(mir.ReturnsTwice) &&
		slices.EqualFunc(code.Operands(i), code.Operands(j), func(x, y mir.Operand) bool {
			return x.Kind == y.Kind && x.Ref == y.Ref && (x.Kind == mir.KindReg || x.Imm == y.Imm && x.Mod == y.Mod)
		})
}

// startingAt returns a block that starts with an instruction, splitting its block if need be.
func (fr *framer) startingAt(i mir.Inst) mir.Block {
	code := fr.code
	head := code.Insts[i].Block
	if code.Insts[i].Prev == mir.NoInst && !fr.isPinned(head) {
		return head
	}
	hash := fr.endingHash(head)
	tail := code.SplitBlock(i)
	code.Blocks[tail].Freq = code.Blocks[head].Freq
	mir.Builder{F: code, Block: head, Line: code.Insts[i].Line}.Jump(tail)
	fr.framed, fr.arranger.forward = append(fr.framed, fr.framed[head]), append(fr.arranger.forward, tail)
	// The tail takes the head's place among the blocks with the old ending.
	fr.earlier = append(fr.earlier, fr.earlier[head])
	if fr.latest[hash] == head {
		fr.latest[hash] = tail
	} else {
		later := fr.latest[hash]
		for fr.earlier[later] != head {
			later = fr.earlier[later]
		}
		fr.earlier[later] = tail
	}
	fr.offerEnding(head)
	return tail
}
