package jit

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// An indirect jump has to put the registers where the convention has them, and look its target up. So where the second
// tier knows the likely targets it compares the register with those first, and has ordinary edges to them.

// A site has two counters for each bucket of addresses: how often it went to one, and the last of them.
// A switch may have many cases, but a call is worth predicting only if it has few callees.
const jumpBuckets, callBuckets = 256, 8

func bucketsOf(end specialise.End) int32 {
	switch end {
	case specialise.JumpIndirect:
		return jumpBuckets
	case specialise.CallIndirect:
		return callBuckets
	}
	return 0
}

// Tests add blocks but no instructions, so they need a limit of their own. It keeps a region's code well within
// the room that the machine has left when it is not yet full.
const mostBlocks = 8000

type target struct{ pc, times uint64 }

// targetsOf appends the warm targets of a site to a list.
func (p *profile) targetsOf(list []target, site int32, end specialise.End) []target {
	for n := range bucketsOf(end) {
		if times := p.counts.Counter(site + 2*n); times >= p.limits.edge {
			list = append(list, target{p.counts.Counter(site + 2*n + 1), times})
		}
	}
	return list
}

func totalTimes(targets []target) (total uint64) {
	for _, t := range targets {
		total += t.times
	}
	return total
}

// predictJump has the indirect jump or call that ends b test for the targets that it has had.
func (c *compiler) predictJump(b int32) {
	block := &c.unit.Blocks[b]
	site, end := c.siteOf(block), block.End
	targets := c.targetsOf(nil, site, end)
	if total := totalTimes(targets); end == specialise.CallIndirect {
		const leastShare = 4
		targets = slices.DeleteFunc(targets, func(t target) bool { return t.times*leastShare < total })
	}
	if c.nodes[b].site = site; isScattered(targets) {
		return
	}
	slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(a.pc, b.pc) })
	c.predict(b, targets)
}

// isScattered reports whether the busiest few targets have under half of the jumps. The host would then mispredict
// several of the tests, where it mispredicts the one jump once.
func isScattered(targets []target) bool {
	const few = 16
	slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(b.times, a.times) })
	return 2*totalTimes(targets[:min(len(targets), few)]) < totalTimes(targets)
}

// prediction is an indirect jump that is being turned into tests.
type prediction struct {
	// original is the block as it was, and astray the one that makes the jump as usual.
	original specialise.Block
	astray   int32
	register specialise.Var
	frame    int32
}

// predict replaces the indirect end of b by tests for some targets, which are in order. It reports whether it could.
func (c *compiler) predict(b int32, targets []target) bool {
	u, ops := &c.unit, c.opsOf(b)
	p := prediction{original: u.Blocks[b], frame: c.nodes[b].frame}
	at := len(ops) - 1
	for at >= 0 && ops[at].Dst != p.original.A {
		at--
	}
	if at < 0 || len(targets) == 0 || !c.isWhole(b) {
		return false
	}
	// The target must be a register that is still there, with at most some bits cleared that no target has.
	find := ops[at]
	mask, isMasked := u.Constant(find.Args[1])
	if find.Code == specialise.Move && find.Size == 8 {
		mask, isMasked = -1, true
	} else if find.Code != specialise.And || find.Size == 4 && c.hart.Set.XLEN == 64 {
		return false
	}
	p.register = find.Args[0]
	if !isMasked || !p.register.IsGuest() || slices.ContainsFunc(ops[at:], func(op specialise.Op) bool { return op.Dst == p.register }) ||
		slices.ContainsFunc(targets, func(t target) bool { return t.pc&uint64(mask) != t.pc }) {
		return false
	}
	u.Ops = append(u.Ops, find)
	p.astray = c.addInner(&p, specialise.Block{FirstOp: int32(len(u.Ops) - 1), EndOp: int32(len(u.Ops)), End: p.original.End, A: p.original.A, Succs: p.original.Succs})
	c.nodes[p.astray].site, c.nodes[b].site = c.nodes[b].site, noCounter
	c.test(&p, b, targets)
	return true
}

// addInner adds a block that is part of the jump.
func (c *compiler) addInner(p *prediction, block specialise.Block) int32 {
	b := int32(len(c.unit.Blocks))
	block.Guest = p.original.Guest
	c.unit.Blocks = append(c.unit.Blocks, block)
	c.addNodes(b, 0)
	c.nodes[b].head, c.nodes[b].frame = false, p.frame
	return b
}

// test ends b with a test for the busiest of some targets if that stands out, or else one that halves their runs.
func (c *compiler) test(p *prediction, b int32, targets []target) {
	const standsOut = 3 // times its share reaches the whole
	among := func(targets []target) specialise.Target {
		if len(targets) == 0 {
			return specialise.Target{Block: p.astray}
		}
		next := c.addInner(p, specialise.Block{})
		c.test(p, next, targets)
		return specialise.Target{Block: next}
	}
	total, pred := totalTimes(targets), ir.EQ
	pivot := slices.MaxFunc(targets, func(a, b target) int { return cmp.Compare(a.times, b.times) })
	var succs [2]specialise.Target
	first := pivot.times
	if pivot.times*standsOut >= total {
		if succs[0] = (specialise.Target{Key: specialise.Key{PC: pivot.pc}, Block: specialise.Outside}); p.original.End == specialise.CallIndirect {
			succs[0] = specialise.Target{Block: c.addInner(p, specialise.Block{End: specialise.Call, Succs: [2]specialise.Target{succs[0], p.original.Succs[1]}})}
		}
		succs[1] = among(slices.DeleteFunc(slices.Clone(targets), func(t target) bool { return t == pivot }))
	} else {
		half := 1
		for first = targets[0].times; 2*first+targets[half].times < total; half++ {
			first += targets[half].times
		}
		pivot, pred, succs = targets[half], ir.ULT, [2]specialise.Target{among(targets[:half]), among(targets[half:])}
	}
	block := &c.unit.Blocks[b]
	block.End, block.Pred, block.Size, block.Succs = specialise.Branch, pred, 8, succs
	block.A, block.B = p.register, c.unit.NewConstant(int64(pivot.pc))
	c.nodes[b].flows, c.nodes[b].weighed = odds([2]uint64{first, total - first}), true
}

// leaveTargetOdd spares a return the clearing of its target's lowest bit. No odd address is ever expected or found, so
// such a return ends up in Go, and that clears the bit.
func (c *compiler) leaveTargetOdd(b int32) {
	block, ops := &c.unit.Blocks[b], c.opsOf(b)
	if len(ops) == 0 || block.End != specialise.Return || !c.oddTargets {
		return
	}
	op := &ops[len(ops)-1]
	mask, _ := c.unit.Constant(op.Args[1])
	clearsLowestBit := op.Code == specialise.And && mask == -2 && 8*int(op.Size) == c.hart.Set.XLEN
	if clearsLowestBit && op.Dst == block.A && op.Args[0].IsGuest() {
		op.Code, op.Size, op.Args[1] = specialise.Move, 8, specialise.None
	}
}
