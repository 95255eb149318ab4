package jit

import (
	"math/bits"

	"rivet/internal/sim/specialise"
)

// promote translates the hot code from root on, and leads the old code into it.
func (c *compiler) promote(root, hot *course, next specialise.Key) {
	c.begin(&c.convention, secondTier)
	c.gatherHot(root.key)
	// The old code is entered by its labels, and here it has gone round without meeting one that the new code has.
	if b, ok := c.heads[head{Key: next}]; ok && hot.promoted {
		c.nodes[b].joins = true
	}
	c.reshape()
	c.search()
	c.findDead()
	c.fuseBlocks()
	if c.findTurns(); c.unroll() {
		c.search()
		c.findTurns()
	}
	c.findFrequencies()
	c.layOut()
	c.measure()
	c.install(root.key, c.emitRehearsed())
}

// install makes the labels of the region at hand those of their keys, and its code the entry of its root.
func (c *compiler) install(root specialise.Key, code int32) {
	var superseded []*label
	for _, b := range c.order {
		n := &c.nodes[b]
		if n.frame != 0 || n.isCopy || !n.head {
			continue
		}
		key := n.label.key
		c.course(key).promoted = true
		// Each case of an interpreter's switch has a copy of the dispatch, and one of those will do for all.
		old := c.labels[key]
		if !n.joins || old != nil && old.tier == secondTier && b != 0 && n.loop < 0 {
			continue
		}
		if c.labels[key] = n.label; old != nil {
			superseded = append(superseded, old)
		}
	}
	if !root.Known {
		c.setEntry(root, code)
	}
	for _, old := range superseded {
		c.supersede(old, old.key != root)
	}
}

// emitRehearsed emits the region, and starts again if that shows that its loops should keep other registers.
func (c *compiler) emitRehearsed() int32 {
	const mostRehearsals = 2
	before := c.exitTable
	for rehearsals := 0; ; rehearsals++ {
		if c.emitRegion(); !c.learned || rehearsals == mostRehearsals {
			return c.finishCode()
		}
		c.exitTable = before
		for b := range c.nodes {
			n := &c.nodes[b]
			n.label, n.arrivals, n.reloaded = nil, n.arrivals[:0], 0
		}
		c.begin(&c.convention, secondTier)
	}
}

// supersede points the jumps to a label at the one that its key has now.
func (c *compiler) supersede(old *label, entryToo bool) {
	if len(old.links) > 0 {
		c.link(&sideExit{key: old.key, state: old.state}, old.links...)
	}
	if entryToo && !old.key.Known && c.entries[tagOf(old.key)] > 0 {
		c.setEntry(old.key, c.compile(&sideExit{key: old.key, state: c.convention}))
	}
}

// gatherHot lifts the blocks that warm edges lead to from root. It leaves the odds of each edge in its flow.
func (c *compiler) gatherHot(root specialise.Key) {
	u := &c.unit
	c.resetRegion()
	c.frames = append(c.frames[:0], frame{})
	c.hotBlock(head{Key: root})
	c.nodes[0].joins = true
	for b := int32(0); int(b) < len(u.Blocks); b++ {
		in := c.nodes[b].frame
		switch end := u.Blocks[b].End; {
		case end == specialise.Call && c.isWorthInlining(b):
			in = c.inline(b)
		case !c.isWhole(b):
		case end == specialise.Return && in != 0:
			in = c.returnInLine(b)
		case bucketsOf(end) > 0 && len(u.Blocks) < mostBlocks:
			c.predictJump(b)
		}
		warm := c.weighHot(b)
		for k, t := range u.Blocks[b].Exits() {
			if t.Block != specialise.Outside {
				continue
			}
			to, known := c.heads[head{t.Key, in}]
			// A cold edge leaves even if its block is here, so that it will be noticed if it gets busy.
			if !warm[k] || !known && c.isRegionFull() {
				continue
			}
			if !known {
				to = c.hotBlock(head{t.Key, in})
			}
			if u.Blocks[b].Exits()[k].Block = to; u.Blocks[b].End.IsCall() {
				c.nodes[to].joins = true
			}
		}
	}
	c.dropReturnChecks()
}

func (c *compiler) hotBlock(at head) int32 {
	first := c.lift(at, 1)
	for b := int(first); b < len(c.nodes); b++ {
		c.nodes[b].frame = at.frame
	}
	c.noteReads(first)
	return first
}

// weighHot sets the odds of the edges out of b, and reports which are worth following.
func (c *compiler) weighHot(b int32) (warm [2]bool) {
	n, block := &c.nodes[b], &c.unit.Blocks[b]
	if block.End != specialise.Branch {
		n.flows[0] = 1
		return [2]bool{true}
	}
	if n.weighed {
		return [2]bool{true, true}
	}
	var counts [2]uint64
	n.branch = c.branchOf(block)
	for way, t := range block.Succs {
		if counts[way], warm[way] = uint64(t.Odds), t.Odds > 1; n.branch != noCounter {
			counts[way] = c.timesTaken(n.branch, way)
			warm[way] = counts[way] >= c.after.edge
		}
	}
	n.flows = odds(counts)
	return warm
}

// odds turns the counts of two ways into their shares.
func odds(counts [2]uint64) (shares [2]float32) {
	// No way is out of the question, or a loop would seem endless.
	const doubt = 0.25
	for way, count := range counts {
		shares[way] = (float32(count) + doubt) / (float32(counts[0]+counts[1]) + 2*doubt)
	}
	return shares
}

// fuseBlocks optimises each block that is a whole guest block.
func (c *compiler) fuseBlocks() {
	u, ops := &c.unit, c.spareOps[:0]
	for b := range u.Blocks {
		block, first := &u.Blocks[b], int32(len(ops))
		if c.leaveTargetOdd(int32(b)); c.isWhole(int32(b)) {
			ops = c.fuser.Block(ops, u, block, c.deadAfter(int32(b)), bits.OnesCount32(c.regs.General))
		} else {
			ops = append(ops, u.Ops[block.FirstOp:block.EndOp]...)
		}
		block.FirstOp, block.EndOp = first, int32(len(ops))
	}
	u.Ops, c.spareOps = ops, u.Ops
}
