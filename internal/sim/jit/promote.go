package jit

import (
	"math/bits"

	"rivet/internal/sim/jit/fuse"
	"rivet/internal/sim/specialise"
)

// translateHot returns the code of the region that gatherHot has left.
func (c *compiler) translateHot() piece {
	c.prepare()
	c.reshape()
	if c.search(); c.versionLoops() {
		c.search()
	}
	c.findDead()
	c.fuseBlocks()
	if c.findTurns(); c.unroll() {
		c.search()
		c.findTurns()
	}
	c.findFrequencies()
	c.layOut()
	c.measure()
	return c.emitRehearsed()
}

// emitRehearsed emits the region, and starts again if that shows that its loops should keep other registers.
func (c *compiler) emitRehearsed() piece {
	const mostRehearsals = 2
	for rehearsals := 0; !c.pause(); rehearsals++ {
		c.begin(&c.convention)
		if c.emitRegion(); !c.learned || rehearsals == mostRehearsals {
			return c.finishCode()
		}
		for b := range c.nodes {
			n := &c.nodes[b]
			n.label, n.arrivals, n.reloaded = nil, n.arrivals[:0], 0
		}
	}
	return piece{}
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
		if c.isWhole(b) && u.Blocks[b].End == specialise.JumpIndirect {
			c.noteUnpredicted(u.Guests[u.Blocks[b].Guest].Key)
		}
		warm := c.weighHot(b)
		for k, t := range u.Blocks[b].Exits() {
			if t.Block != specialise.Outside {
				continue
			}
			to, known := c.heads[head{t.Key, in}]
			// A cold edge leaves even if its block is here, so that it will be noticed if it gets busy.
			if !warm[k] || !known && (c.isRegionFull() || c.pause()) {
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
	first := c.lift(at, 1, c.isTranslated)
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
		if c.leaveTargetOdd(int32(b)); c.isWhole(int32(b)) && !c.pause() {
			s := c.settingOf(int32(b))
			s.Dead = c.deadAfter(int32(b))
			ops = c.fuser.Block(ops, u, block, s)
		} else {
			ops = append(ops, u.Ops[block.FirstOp:block.EndOp]...)
		}
		block.FirstOp, block.EndOp = first, int32(len(ops))
	}
	u.Ops, c.spareOps = ops, u.Ops
}

func (c *compiler) settingOf(b int32) fuse.Setting {
	return fuse.Setting{XLEN: c.hart.Set.XLEN, Registers: bits.OnesCount32(c.regs.General), Assumes: c.nodes[b].assumes}
}
