package jit

import (
	"cmp"
	"slices"

	"rivet/internal/sim/specialise"
)

// reshape changes the second tier's graph: a branch that is hard to predict and skips little becomes
// conditional moves, and blocks that always follow one another become one.
func (c *compiler) reshape() {
	for b := range c.nodes {
		for _, t := range c.unit.Blocks[b].Exits() {
			if t.Block != specialise.Outside {
				c.nodes[t.Block].preds++
			}
		}
	}
	// A block is lifted after one that leads to it, so this order meets the inner of two nested branches first.
	for b := int32(len(c.nodes)) - 1; b >= 0; b-- {
		for c.isWhole(b) && (c.absorbNext(b) || c.convertBranch(b)) {
			continue
		}
	}
}

// longestMerged bounds the instructions of a block that is made of several. It holds a round of most hashes and ciphers.
const longestMerged = 2 * specialise.LongestBlock

// isWhole reports whether b is all of a guest block.
func (c *compiler) isWhole(b int32) bool { return c.nodes[b].head && c.unit.Blocks[b].Retires > 0 }

// isPrivate reports whether a target is a whole guest block that nothing else leads to.
func (c *compiler) isPrivate(t specialise.Target) bool {
	return t.Block != specialise.Outside && c.isWhole(t.Block) && c.nodes[t.Block].preds == 1 && !c.nodes[t.Block].joins
}

// length bounds the instructions that one run of b retires.
func (c *compiler) length(b int32) int32 { return c.unit.Blocks[b].Retires + c.nodes[b].sometimes }

func (c *compiler) opsOf(b int32) []specialise.Op {
	return c.unit.Ops[c.unit.Blocks[b].FirstOp:c.unit.Blocks[b].EndOp]
}

// reopen moves b's operations and instructions to the end of the unit's, where more can follow them.
func (c *compiler) reopen(b int32) {
	u, block := &c.unit, &c.unit.Blocks[b]
	if first := int32(len(u.Ops)); block.EndOp != first {
		u.Ops = append(u.Ops, c.opsOf(b)...)
		block.FirstOp, block.EndOp = first, int32(len(u.Ops))
	}
	if guest, first := &u.Guests[block.Guest], int32(len(u.Instrs)); guest.EndInstr != first {
		u.Instrs = append(u.Instrs, u.Instrs[guest.FirstInstr:guest.EndInstr]...)
		guest.FirstInstr, guest.EndInstr = first, int32(len(u.Instrs))
	}
}

// copyBlock adds a block that does what b does. Nothing leads to it yet.
func (c *compiler) copyBlock(b int32) int32 {
	u, block, n := &c.unit, c.unit.Blocks[b], c.nodes[b]
	u.Ops, u.Guests = append(u.Ops, c.opsOf(b)...), append(u.Guests, u.Guests[block.Guest])
	block.FirstOp, block.EndOp = int32(len(u.Ops))-(block.EndOp-block.FirstOp), int32(len(u.Ops))
	block.Guest, n.isCopy, n.joins, n.arrivals = int32(len(u.Guests)-1), true, false, nil
	u.Blocks, c.nodes = append(u.Blocks, block), append(c.nodes, n)
	return int32(len(c.nodes) - 1)
}

// discard empties a block that has become part of another.
func (c *compiler) discard(b int32) {
	c.unit.Blocks[b] = specialise.Block{End: specialise.Step}
}

// absorbNext appends to b the block that it always goes on to.
func (c *compiler) absorbNext(b int32) bool {
	u, block := &c.unit, &c.unit.Blocks[b]
	next := block.Succs[0].Block
	if block.End != specialise.Goto || !c.isPrivate(block.Succs[0]) || c.length(b)+c.length(next) > longestMerged {
		return false
	}
	c.inheritReads(b, next)
	c.reopen(b)
	for _, op := range c.opsOf(next) {
		op.Rank += uint16(block.Retires)
		u.Ops = append(u.Ops, op)
	}
	merged := u.Blocks[next]
	u.Instrs = append(u.Instrs, u.Instrs[u.Guests[merged.Guest].FirstInstr:u.Guests[merged.Guest].EndInstr]...)
	u.Guests[block.Guest].EndInstr = int32(len(u.Instrs))
	merged.FirstOp, merged.EndOp, merged.Guest, merged.Retires = block.FirstOp, int32(len(u.Ops)), block.Guest, block.Retires+merged.Retires
	*block = merged
	n, from := &c.nodes[b], &c.nodes[next]
	n.flows, n.branch, n.sometimes = from.flows, from.branch, n.sometimes+from.sometimes
	c.discard(next)
	return true
}

// The counts cannot tell a regular pattern from a random one. So a branch's arms may have only as many
// operations as cost little where the host would have predicted it.
const mostArmOps = 6

// isArm reports whether a target can be run whichever way its branch goes.
func (c *compiler) isArm(t specialise.Target) bool {
	return c.isPrivate(t) && c.unit.Blocks[t.Block].End == specialise.Goto &&
		!slices.ContainsFunc(c.opsOf(t.Block), func(op specialise.Op) bool { return !isSpeculable(op) })
}

// isSpeculable reports whether an operation is harmless and cheap where its result is not needed.
func isSpeculable(op specialise.Op) bool {
	return op.Code <= specialise.Select && !op.Float && op.Code != specialise.Div && op.Code != specialise.Rem
}

// convertBranch replaces the branch that ends b, and one or two arms that meet again, by choices between their results.
func (c *compiler) convertBranch(b int32) bool {
	u, block, n := &c.unit, &c.unit.Blocks[b], &c.nodes[b]
	if block.End != specialise.Branch || min(n.flows[0], n.flows[1]) < c.after.rareShare {
		return false
	}
	arms, join, ok := c.findArms(block.Succs)
	var retires [2]int32
	ops := 0
	for way, arm := range arms {
		if ok && arm != specialise.Outside {
			retires[way], ops = u.Blocks[arm].Retires, ops+len(c.opsOf(arm))
		}
	}
	if !ok || ops > mostArmOps || c.length(b)+max(retires[0], retires[1]) > longestMerged {
		return false
	}
	for _, arm := range arms {
		if arm != specialise.Outside {
			c.inheritReads(b, arm)
		}
	}
	c.reopen(b)
	c.emitChoices(b, arms, retires)
	block.End, block.A, block.B, block.Succs[0] = specialise.Goto, specialise.None, specialise.None, join
	n.flows, n.branch, n.sometimes = [2]float32{1}, noCounter, n.sometimes+max(retires[0], retires[1])
	c.nodes[join.Block].preds--
	for _, arm := range arms {
		if arm != specialise.Outside {
			c.discard(arm)
		}
	}
	return true
}

// findArms returns the block that each way passes through, or Outside for none, and where they meet.
func (c *compiler) findArms(succs [2]specialise.Target) (arms [2]int32, join specialise.Target, ok bool) {
	for _, through := range [...][2]bool{{true, false}, {false, true}, {true, true}} {
		ends := succs
		for way, t := range succs {
			if arms[way] = specialise.Outside; through[way] && c.isArm(t) {
				arms[way], ends[way] = t.Block, c.unit.Blocks[t.Block].Succs[0]
			}
		}
		if ends[0].Block == ends[1].Block && ends[0].Block != specialise.Outside {
			return arms, ends[0], true
		}
	}
	return arms, join, false
}

// emitChoices appends to b the operations of its arms, on temporaries, and then the choices.
func (c *compiler) emitChoices(b int32, arms, retires [2]int32) {
	u, block := &c.unit, &c.unit.Blocks[b]
	fresh := max(block.A, block.B, specialise.FirstLocal)
	add := func(op specialise.Op) specialise.Var {
		fresh++
		op.Dst = fresh
		u.Ops = append(u.Ops, op)
		return fresh
	}
	names := [2]map[specialise.Var]specialise.Var{{}, {}}
	var written []specialise.Var
	for way, arm := range arms {
		if arm == specialise.Outside {
			continue
		}
		for _, op := range c.opsOf(arm) {
			for k, v := range op.Args {
				op.Args[k] = cmp.Or(names[way][v], v)
			}
			if names[way][op.Dst] = add(op); op.Dst.IsGuest() && !slices.Contains(written, op.Dst) {
				written = append(written, op.Dst)
			}
		}
	}
	choice := specialise.Op{Code: specialise.RetireIf, From: block.Size, Pred: block.Pred, Args: [4]specialise.Var{block.A, block.B}}
	choice.Args[2], choice.Args[3] = u.NewConstant(int64(retires[0])), u.NewConstant(int64(retires[1]))
	u.Ops = append(u.Ops, choice)
	choice.Code, choice.Size = specialise.Select, 8
	for _, v := range written {
		choice.Args[2], choice.Args[3] = cmp.Or(names[0][v], v), cmp.Or(names[1][v], v)
		names[0][v] = add(choice)
	}
	for _, v := range written {
		u.Ops = append(u.Ops, specialise.Op{Code: specialise.Move, Size: 8, Dst: v, Args: [4]specialise.Var{names[0][v]}})
	}
	block.EndOp = int32(len(u.Ops))
}
