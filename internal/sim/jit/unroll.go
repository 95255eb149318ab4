package jit

import (
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/sim/specialise"
)

// A short loop spends much of its time on the fuel and on its jump back, so it is given several turns in a row. It
// grows to at most so many instructions and copies.
const mostUnrolled, mostCopies = 32, 4

// unroll reports whether it changed the graph. The flows must still be odds.
func (c *compiler) unroll() (changed bool) {
	for loop := 1; c.hasLoops && loop < len(c.loops.All); loop++ {
		header, blocks := c.loops.All[loop].Header, c.loops.Blocks(graph.Loop(loop))
		size := int32(0)
		for _, b := range blocks {
			if size += c.length(b); !c.isWhole(b) || c.unit.Blocks[b].End.IsCall() {
				size = mostUnrolled
			}
		}
		copies := min(mostUnrolled/size, mostCopies, int32(c.nodes[header].turns/c.after.rounds))
		if copies > 1 && c.loops.All[loop].Innermost {
			c.repeat(header, blocks, copies)
			changed = true
		}
	}
	return changed
}

// repeat copies the blocks of a loop, and leads each copy's edges back on to the next.
func (c *compiler) repeat(header int32, blocks []int32, copies int32) {
	u, first := &c.unit, int32(len(c.nodes))
	for range copies - 1 {
		for _, b := range blocks {
			c.copyBlock(b)
		}
	}
	inCopy := func(turn, b int32) int32 {
		if turn%copies == 0 {
			return b
		}
		return first + (turn-1)*int32(len(blocks)) + int32(slices.Index(blocks, b))
	}
	for turn := range copies {
		for _, b := range blocks {
			exits := u.Blocks[inCopy(turn, b)].Exits()
			for k, t := range exits {
				if t.Block == header {
					exits[k].Block = inCopy(turn+1, header)
				} else if t.Block != specialise.Outside && slices.Contains(blocks, t.Block) {
					exits[k].Block = inCopy(turn, t.Block)
				}
			}
		}
	}
}
