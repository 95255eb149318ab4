package jit

import (
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// tally says how to tell the number of times that a guest block began. It is the value of counter, unless the block
// is derived: then it is the number of times that the block at index after ended, less that value.
type tally struct {
	firstInstr, endInstr int32
	counter, after       int32
	derived              bool
}

const noCounter = -1

// addTallies gives each guest block of the region a counter.
func (c *compiler) addTallies() {
	c.firstTally = int32(len(c.tallies))
	first := int32(len(c.instrs))
	for _, g := range c.unit.Guests {
		c.tallies = append(c.tallies, tally{firstInstr: first + g.FirstInstr, endInstr: first + g.EndInstr, counter: int32(len(c.tallies))})
	}
}

func (c *compiler) tallyOf(b int32) int32 { return c.firstTally + c.unit.Blocks[b].Guest }

func (c *compiler) increment(counter int32) {
	if counter != noCounter {
		c.machine.Count(counter)
	}
}

// countEntry counts the guest block that starts here, unless its count follows from others.
func (c *compiler) countEntry() {
	if t := c.tallies[c.tallyOf(c.index)]; !t.derived {
		c.increment(t.counter)
	}
}

// deriveCount spares the likelier successor of the block at hand its counter, if it can.
// It returns the counter that each edge must increment for that.
func (c *compiler) deriveCount() [2]int32 {
	onEdge := [2]int32{noCounter, noCounter}
	b, n := c.block, &c.nodes[c.index]
	likely := 0
	if b.End == specialise.Branch && n.flows[1] > n.flows[0] {
		likely = 1
	}
	if !c.counting || b.Retires == 0 || !c.beginsOnlyBy(b.Succs[likely]) {
		return onEdge
	}
	t := &c.tallies[c.tallyOf(b.Succs[likely].Block)]
	switch other := b.Succs[1-likely]; {
	case b.End == specialise.Goto:
	case c.beginsOnlyBy(other):
		t.counter = c.tallyOf(other.Block)
	case n.flows[likely] >= 3*n.flows[1-likely]:
		onEdge[1-likely] = t.counter
	default:
		return onEdge
	}
	t.derived, t.after = true, c.tallyOf(c.index)
	return onEdge
}

// beginsOnlyBy reports whether a guest block begins exactly when the edge t is taken from the present state.
func (c *compiler) beginsOnlyBy(t specialise.Target) bool {
	return t.Block != specialise.Outside && c.nodes[t.Block].head && !c.nodes[t.Block].joins && c.since <= uncheckedRun
}

// Counts reports how often each instruction has completed. It may visit one several times.
func (e *Engine) Counts(visit func(in specialise.Counted, times uint64)) {
	e.interp.Counts(visit)
	for in, count := range e.earlier {
		visit(in, count)
	}
	e.currentCounts(visit)
}

func (e *Engine) currentCounts(visit func(in specialise.Counted, times uint64)) {
	if !e.counting {
		return
	}
	// An instruction ran as often as its block began, less the exits at or before it.
	left := make([]uint64, len(e.instrs)+1)
	for _, p := range e.pieces[host.MainArea] {
		for n := range p.exits {
			left[p.exits[n].instr] += p.exits[n].interrupted
		}
	}
	// A block is lifted after its only predecessor, so one pass will do.
	ended := make([]uint64, len(e.tallies))
	for n, t := range e.tallies {
		count := e.machine.Counter(t.counter)
		if t.derived {
			count = ended[t.after] - count
		}
		for k := t.firstInstr; k < t.endInstr; k++ {
			if count -= left[k]; count != 0 {
				visit(e.instrs[k].Counted, count)
			}
		}
		ended[n] = count
	}
}
