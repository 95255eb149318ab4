package unit

import (
	"cmp"
	"slices"

	"rivet/internal/hardware/netlist"
)

// One instruction runs at a time, so several can use one multiplier, divider or shifter, behind multiplexers. Cells
// share only if they have the same rank, which counts such cells on the way to them. So sharing closes no loop.

// operator is a cell that serves several instructions.
type operator struct {
	op      netlist.Op
	rank    int
	steps   int // of a Divide
	signed  bool
	width   int
	args    [2]int // their widths
	members []member
	// before is the greatest depth at which a member is done, and after the greatest that follows one in its stage.
	// Timing analysis sees a path through both.
	before, after int

	output netlist.Signal
	inputs []netlist.Signal // the Wires that take the members' arguments
	cases  [][]netlist.Case // for each of those
}

type member struct {
	plan *Plan
	id   netlist.ID
}

// Rough sizes in gates, which only decide what is worth sharing.
const (
	productBitGates  = 10
	divisionBitGates = 30
	shiftBitGates    = 3
	choiceBitGates   = 4
)

func (o *operator) gates() int {
	switch o.op {
	case netlist.Mul:
		bits := 0
		for row := range min(o.args[1], o.width) {
			if o.signed {
				bits += o.width - row
			} else {
				bits += min(o.args[0], o.width-row)
			}
		}
		return bits * productBitGates
	case netlist.Divide:
		return o.args[1] * o.steps * divisionBitGates
	}
	return o.width * o.args[1] * shiftBitGates
}

// merged returns the operator that serves the members of two, or nil if there can be none.
func merged(a, b *operator, limit int) *operator {
	if a.op != b.op || a.rank != b.rank || a.steps != b.steps {
		return nil
	}
	if slices.ContainsFunc(a.members, func(m member) bool { return m.plan == b.members[0].plan }) {
		return nil
	}
	if a.op == netlist.Divide && a.args != b.args {
		return nil
	}
	both := *a
	both.signed, both.width = a.signed || b.signed, max(a.width, b.width)
	both.before, both.after = max(a.before, b.before), max(a.after, b.after)
	if limit > 0 && both.before+both.after > max(limit, a.before+a.after, b.before+b.after) {
		return nil
	}
	for i := range both.args {
		both.args[i] = max(a.argWidth(i, both.signed), b.argWidth(i, both.signed))
	}
	both.members = slices.Concat(a.members, b.members)
	return &both
}

// argWidth returns the bits that an argument takes in an operator that may be signed.
func (o *operator) argWidth(i int, signed bool) int {
	needsZero := signed && !o.signed
	switch {
	case o.op == netlist.Mul && needsZero && o.args[i] < o.width, o.op == netlist.Shr && needsZero && i == 0:
		return o.args[i] + 1
	}
	return o.args[i]
}

// candidates returns an operator for each cell of a plan that could be shared.
func candidates(p *Plan) (found []*operator) {
	after, feedsMemory := make([]int, len(p.Cells)), make([]bool, len(p.Cells))
	for id, c := range slices.Backward(p.Cells) {
		netlist.Sources(c.Args, func(source netlist.ID) {
			if p.slots[source].last == p.slots[id].first {
				after[source] = max(after[source], after[id]+p.delay[id])
				feedsMemory[source] = feedsMemory[source] || feedsMemory[id] || c.Op == netlist.Access
			}
		})
	}
	rank := make([]int, len(p.Cells))
	for id, c := range p.Cells {
		netlist.Sources(c.Args, func(source netlist.ID) { rank[id] = max(rank[id], rank[source]) })
		isLarge := c.Op == netlist.Mul || c.Op == netlist.Divide || c.Op == netlist.Shl || c.Op == netlist.Shr
		// If one member led to memory and another came from it, there would be a loop through the core.
		if !isLarge || c.Width == 0 || feedsMemory[id] {
			continue
		}
		if _, isConstant := c.Args[0].Value(); isConstant {
			continue
		}
		rank[id]++
		o := &operator{
			op: c.Op, rank: rank[id], signed: c.Signed, width: c.Width, args: [2]int{len(c.Args[0]), len(c.Args[1])},
			members: []member{{p, netlist.ID(id)}}, before: p.slots[id].ready, after: after[id],
		}
		if c.Op == netlist.Divide {
			o.steps = p.steps
		}
		found = append(found, o)
	}
	return found
}

// share returns the operator of each cell that shares one. The largest choose first, each the partner that saves most.
func share(plans []*Plan) (operators []*operator, of map[member]*operator) {
	if len(plans) == 1 {
		return nil, nil
	}
	var all []*operator
	for _, p := range plans {
		all = append(all, candidates(p)...)
	}
	slices.SortStableFunc(all, func(a, b *operator) int { return cmp.Compare(b.gates(), a.gates()) })
	for _, o := range all {
		best, bestAt, bestSaving := o, len(operators), 0
		for i, other := range operators {
			if both := merged(other, o, plans[0].limit); both != nil {
				saving := other.gates() + o.gates() - both.gates() - (o.args[0]+o.args[1])*choiceBitGates
				if saving > bestSaving {
					best, bestAt, bestSaving = both, i, saving
				}
			}
		}
		if bestAt == len(operators) {
			operators = append(operators, nil)
		}
		operators[bestAt] = best
	}
	operators = slices.DeleteFunc(operators, func(o *operator) bool { return len(o.members) == 1 })
	of = map[member]*operator{}
	for _, o := range operators {
		for _, m := range o.members {
			of[m] = o
		}
	}
	return operators, of
}
