// Package unit puts the logic of some instructions together as one circuit: it cuts each into cycles (plan.go), shares
// their large operators (share.go), and adds the decoder, the state and the ports (unit.go).
//
// A unit works on one instruction at a time, as the cores of package core do, and its inputs stay as they are until it
// is done. So a value needs one register where it leaves its stage, however much later it is used.
package unit

import (
	"rivet/internal/hardware/area"
	"rivet/internal/hardware/netlist"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Plan is an instruction's logic, cut into cycles for one core. Nobody may change it.
type Plan struct {
	*netlist.Logic
	// Depth is the gates on the longest path through all of it, with fast adders, as if it had no registers.
	Depth int
	// Needs is the cycles that the logic needs at the core's depth.
	Needs int
	// Cycles is how many the unit takes: what the core's model counts, less what its interface adds.
	// It is more only if the instruction has more accesses than that.
	Cycles int
	// Meets says that no cycle of those is deeper than the core allows.
	Meets bool

	limit int   // the core's depth, or 0
	delay []int // the depth that each cell adds to its latest argument
	schedule
}

// schedule says when each cell works.
type schedule struct {
	slots   []slot
	stages  int
	steps   int // of a long division, in each cycle
	deepest int // stage
}

// slot is a cell's place in time.
type slot struct {
	first, last int // its stages; it has several if it loops, or is deeper than a cycle by itself
	ready       int // the depth within the last at which it is done
	// steady says that it depends only on the unit's inputs, by wires alone, and so never needs a register.
	steady bool
	// fleeting says that its value lasts only for its last stage, since it comes from memory or from a loop.
	fleeting bool
}

// Analyse finds the depth of an instruction and the cycles that it needs. It leaves the rest of the plan to Fit.
func Analyse(in *isa.Instr, c *core.Core) (*Plan, error) {
	logic, err := netlist.Lower(in)
	if err != nil {
		return nil, err
	}
	estimate, err := area.Measure(logic.Netlist, logic.Roots(), area.Fast)
	if err != nil {
		return nil, in.Errorf("Rivet cannot build the hardware of %s: %v", in.Mnemonic, err)
	}
	p := &Plan{Logic: logic, limit: c.Depth}
	p.findDelays(estimate.Arrival)
	p.Needs = 1
	if p.limit > 0 {
		p.schedule = p.cut(p.limit, p.usualSteps())
		p.Needs = p.stages
	}
	return p, nil
}

// usualRounds is the cycles in which cores' own dividers find a quotient: a bit in each on RV32, and two on RV64.
const usualRounds = 32

// usualSteps returns the bits of a quotient to find in each cycle, so that a division is no slower than the core's
// own, as far as a cycle has room for them.
func (p *Plan) usualSteps() int {
	longest := p.longestDividend()
	return min(ceilDiv(longest, usualRounds), max(p.limit/area.StepDepth(longest), 1))
}

// longestDividend returns its bits, or 1 if nothing divides.
func (p *Plan) longestDividend() int {
	longest := 1
	for _, c := range p.Cells {
		if c.Op == netlist.Divide {
			longest = max(longest, len(c.Args[0]))
		}
	}
	return longest
}

func (p *Plan) findDelays(arrival []int) {
	p.delay = make([]int, len(p.Cells))
	ready, whole := make([]int, len(p.Cells)), make([]int, len(p.Cells))
	for id := range p.Cells {
		c := &p.Cells[id]
		netlist.Sources(c.Args, func(source netlist.ID) {
			ready[id], whole[id] = max(ready[id], ready[source]), max(whole[id], whole[source])
		})
		// A sum that is merged into a later one has no arrival of its own, and so no delay.
		p.delay[id] = max(arrival[id]-ready[id], 0)
		switch c.Op {
		case netlist.Access:
			p.delay[id] = area.MemoryDepth
		case netlist.Divide:
			p.delay[id] = area.StepDepth(len(c.Args[1]))
			whole[id] += (len(c.Args[0]) - 1) * p.delay[id]
		}
		ready[id] += p.delay[id]
		whole[id] += p.delay[id]
		p.Depth = max(p.Depth, whole[id])
	}
}

// cut puts each cell in the earliest stage in which it is done within a depth.
func (p *Plan) cut(depth, steps int) schedule {
	s := schedule{slots: make([]slot, len(p.Cells)), stages: 1, steps: steps}
	freeForAccess := 0
	for id := range p.Cells {
		c, at := &p.Cells[id], &s.slots[id]
		at.steady = c.Op == netlist.Input || c.Op == netlist.State
		if c.Op == netlist.Access {
			at.first = freeForAccess
		}
		netlist.Sources(c.Args, func(source netlist.ID) { at.first = max(at.first, s.slots[source].last) })
		netlist.Sources(c.Args, func(source netlist.ID) {
			if from := s.slots[source]; from.last == at.first {
				at.ready, at.fleeting = max(at.ready, from.ready), at.fleeting || from.fleeting
			}
		})
		delay, span := p.delay[id], 1
		if c.Op == netlist.Divide {
			delay, span = delay*min(steps, len(c.Args[0])), ceilDiv(len(c.Args[0]), steps)
		} else if longest := max(depth, p.limit); delay > longest && c.Op != netlist.Access {
			span = ceilDiv(delay, longest)
			delay = ceilDiv(delay, span)
		}
		// What takes several cycles needs arguments that last.
		if at.ready > 0 && at.ready+delay > depth || span > 1 && at.fleeting {
			*at = slot{first: at.first + 1}
		}
		at.last, at.ready = at.first+span-1, at.ready+delay
		at.fleeting = at.fleeting || c.Op == netlist.Access || c.Op == netlist.Divide && span > 1
		if c.Op == netlist.Access {
			freeForAccess = at.last + 1
		}
		s.stages, s.deepest = max(s.stages, at.last+1), max(s.deepest, at.ready)
	}
	return s
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Fit cuts the logic into so many cycles. With spread it uses them all, and otherwise as few registers as it can.
func (p *Plan) Fit(cycles int, spread bool) {
	p.Cycles = max(cycles, len(p.Accesses), 1)
	depth := p.limit
	if even := ceilDiv(p.Depth+1, p.Cycles); depth == 0 || spread && even < depth {
		depth = even
	}
	longest := p.longestDividend()
	// Allow ever deeper stages, and as many steps of a division as fit one, until the cycles are enough.
	for ; ; depth = p.deeper(depth) {
		most := min(max(depth/area.StepDepth(longest), 1), longest)
		if p.cut(depth, most).stages > p.Cycles {
			continue
		}
		for steps := 1; ; steps++ {
			if p.schedule = p.cut(depth, steps); p.stages <= p.Cycles {
				p.Meets = p.limit == 0 || p.Cycles >= p.Needs || p.deepest <= p.limit
				return
			}
		}
	}
}

// deeper returns the next depth to try. It does not pass over the core's own.
func (p *Plan) deeper(depth int) int {
	next := depth + depth/8 + 1
	if depth < p.limit {
		return min(next, p.limit)
	}
	return next
}
