package jit

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/ir"
	"rivet/internal/sim/jit/fuse"
	"rivet/internal/sim/specialise"
)

// Every register is live where a loop may end, so a turn has to leave all its temporaries in place. But the end of a
// counted loop can be told at the top of the turn, and a test of what the loop does not change can be made before it.
// So a loop may get a faster version, which is one block that never ends the loop. Guards lead to that, and a turn
// that fails one runs the original blocks:
//
//	top:      the guards that hold for all turns, else to original
//	again:    the guards for this turn, else to original
//	fast:     one turn without its branches, or several at once (strings.go), then to again
//	partial:  for a search, the turns before the one that ends it, then to original
//	original: the loop as it was, then to top

// These were tuned on the workloads.
const (
	// A branch is worth a guard if it goes one way so often, and its operands take at most so many operations.
	leastGuardedOdds = 0.8
	mostGuardOps     = 2
)

// almostAlways is the odds of a guard that is not expected to fail.
const almostAlways = 1 - 1.0/mostTurns

// version is the blocks that some guards lead to. Either may be zero, for none.
type version struct {
	guards []test
	// fast runs if finer pass too. Otherwise partial takes what turns it can before the original.
	finer         []test
	fast, partial int32
	// leftOver is the share of the turns that the original still runs.
	leftOver float32
}

// versionLoops reports whether it changed the graph. The flows must still be odds.
func (c *compiler) versionLoops() (changed bool) {
	if !c.hasLoops || !c.hart.Secluded() {
		return false
	}
	c.findTurns()
	for loop := 1; loop < len(c.loops.All); loop++ {
		if !c.loops.All[loop].Innermost {
			continue
		}
		t, ok := c.usualTurn(graph.Loop(loop))
		if !ok {
			continue
		}
		turns := c.nodes[t.legs[0].block].turns
		v, ok := c.widen(&t, turns)
		if !ok && turns >= c.after.rounds {
			v, ok = c.straighten(&t)
		}
		if ok {
			c.addVersion(&t, v)
			changed = true
		}
	}
	return changed
}

// straighten makes a version without the turn's branches, if the fuser can make much of that.
func (c *compiler) straighten(t *turn) (v version, ok bool) {
	for _, x := range t.tests {
		ops := t.excerpt(x.a, x.b)
		if x.odds < leastGuardedOdds || len(ops) > mostGuardOps || slices.ContainsFunc(ops, func(op specialise.Op) bool { return !t.canLead(op) }) {
			return v, false
		}
		v.leftOver += 1 - x.odds
	}
	v.fast, v.leftOver = c.copyStraight(t.legs), max(v.leftOver, 1-almostAlways)
	wishes, spares := c.fuser.Wishes(&c.unit, c.unit.Blocks[v.fast], c.settingOf(v.fast), ^t.written)
	if !spares || len(t.tests) == 0 {
		c.discard(v.fast)
		return v, false
	}
	c.nodes[v.fast].assumes, v.guards = wishes, append(c.guardsFor(t, wishes), t.tests...)
	return v, true
}

// guardsFor returns the tests of some assumptions.
func (c *compiler) guardsFor(t *turn, a fuse.Assumptions) (guards []test) {
	unit := int64(1) << (c.hart.Set.XLEN / 2)
	add := func(registers uint32, pred ir.Pred, k int64) {
		for ; registers != 0; registers &= registers - 1 {
			guards = append(guards, test{pred, 8, specialise.Var(bits.TrailingZeros32(registers)), c.unit.NewConstant(k), almostAlways})
		}
	}
	add(a.Masks, ir.EQ, unit-1)
	add(a.Units, ir.EQ, unit)
	add(a.Halves, ir.ULT, unit)
	for _, loaded := range a.Loaded {
		// The spans overlap if the last byte of one lies less than both their lengths beyond the first of the other.
		size, stored := uint8(c.hart.Set.XLEN/8), a.Stored
		beyond := t.compute(specialise.Add, size, t.compute(specialise.Sub, size, loaded.Base, stored.Base), c.unit.NewConstant(int64(loaded.End-1-stored.Start)))
		guards = append(guards, test{ir.UGE, size, beyond, c.unit.NewConstant(int64(loaded.End - loaded.Start + stored.End - stored.Start - 1)), almostAlways})
	}
	return guards
}

// copyStraight makes one block of a turn, without its branches.
func (c *compiler) copyStraight(legs []leg) int32 {
	first := int32(len(c.nodes))
	for _, l := range legs {
		b := c.copyBlock(l.block)
		block, n := &c.unit.Blocks[b], &c.nodes[b]
		block.End, block.A, block.B, block.Succs[0] = specialise.Goto, specialise.None, specialise.None, specialise.Target{Block: b + 1}
		n.preds, n.flows, n.branch = 1, [2]float32{1}, noCounter
	}
	for b := int32(len(c.nodes)) - 2; b >= first; b-- {
		c.absorbNext(b)
	}
	return first
}

// rewrite gives a block other operations, which are of no instruction but may leave as its first.
func (c *compiler) rewrite(b int32, ops []specialise.Op) {
	u, n := &c.unit, &c.nodes[b]
	u.Blocks[b] = specialise.Block{FirstOp: int32(len(u.Ops)), EndOp: int32(len(u.Ops) + len(ops)), Guest: u.Blocks[b].Guest}
	for _, op := range ops {
		op.Dead = ^n.needs
		u.Ops = append(u.Ops, op)
	}
	n.flows, n.branch, n.sometimes = [2]float32{1}, noCounter, 0
}

// addVersion puts the guards in the place of the turn's first block.
func (c *compiler) addVersion(t *turn, v version) {
	u, header := &c.unit, t.legs[0].block
	top, original := u.Guests[u.Blocks[header].Guest].Key, c.copyBlock(header)
	at := func(b int32) specialise.Target { return specialise.Target{Key: top, Block: b} }
	var lasting, passing []test
	for _, x := range v.guards {
		if t.lasts(x.a) && t.lasts(x.b) {
			x.odds, lasting = almostAlways, append(lasting, x)
		} else {
			passing = append(passing, x)
		}
	}
	next, again := cmp.Or(v.fast, v.partial), v.fast
	for k, x := range slices.Backward(slices.Concat(lasting, passing, v.finer)) {
		b, otherwise := header, original
		if k > 0 {
			b = c.copyBlock(header)
		}
		if k >= len(v.guards) {
			otherwise = v.partial
		}
		c.rewrite(b, t.excerpt(x.a, x.b))
		guard := &u.Blocks[b]
		guard.End, guard.Pred, guard.Size, guard.A, guard.B = specialise.Branch, x.pred, x.size, x.a, x.b
		guard.Succs, c.nodes[b].flows = [2]specialise.Target{at(next), at(otherwise)}, [2]float32{x.odds, 1 - x.odds}
		if next = b; k >= len(lasting) {
			again = b
		}
	}
	if v.fast != 0 {
		u.Blocks[v.fast].Succs[0] = at(again)
	}
	if v.partial != 0 {
		u.Blocks[v.partial].Succs[0] = at(original)
	}
	// The rare ways are taken as often as before, in fewer turns.
	t.legs[0].block = original
	for _, l := range t.legs {
		if n := &c.nodes[l.block]; u.Blocks[l.block].End == specialise.Branch {
			n.flows[1-l.way] = min(n.flows[1-l.way]/v.leftOver, almostAlways)
			n.flows[l.way] = 1 - n.flows[1-l.way]
		}
	}
}
