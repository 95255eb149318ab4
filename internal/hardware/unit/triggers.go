package unit

import (
	"rivet/internal/hardware/netlist"
	"rivet/internal/isa"
)

// An `at` declaration takes no time, so its logic follows the instruction's within one cycle: it sees the state as
// that leaves it. The core says when any instruction, its own or the unit's, ends without jumping.

// update is when a state changes at the next edge of the clock, and to what.
type update = netlist.Case

// addTriggers adds the triggers' writes to those of the instructions. They act in order until one jumps.
func (b *builder) addTriggers(updates map[*isa.State]update) {
	if b.Triggers == nil {
		return
	}
	due := b.Input("passed", 1, "some instruction ends in this cycle without jumping or trapping")[0]
	next := b.Input("passed_next", b.XLEN, "the address after it")
	var jumps []netlist.Case
	for _, t := range b.Triggers {
		b.Section = section(&Plan{Logic: t})
		p := &placed{outputs: make([]netlist.Signal, len(t.Cells))}
		current := func(s *isa.State) netlist.Signal { return b.Mux(updates[s].When, updates[s].Value, b.stateValue(s)) }
		for id, c := range t.Cells {
			args := make([]netlist.Signal, len(c.Args))
			for i, arg := range c.Args {
				args[i] = p.direct(arg)
			}
			switch c.Args = args; {
			case c.Width == 0:
			case c.Op == netlist.Input: // it has no length, so its pc is the next address
				p.outputs[id] = next
			case c.Op == netlist.State:
				p.outputs[id] = current(c.State)
			case c.Op == netlist.Wire:
				p.outputs[id] = args[0]
			case c.Op == netlist.Divide:
				p.outputs[id] = b.divider(args[0], args[1], netlist.One, len(args[0]))
			default:
				p.outputs[id] = b.Intern(c)
			}
		}
		for _, w := range t.States {
			updates[w.State] = update{When: netlist.One, Value: b.Mux(due, p.direct(w.Value), current(w.State))}
		}
		if t.Target != nil {
			jump := b.All(due, p.direct(netlist.Signal{t.Jump})[0])
			jumps, due = append(jumps, netlist.Case{When: jump, Value: p.direct(t.Target)}), b.All(due, b.Invert(jump))
		}
	}
	b.Drive("loop_jump", netlist.Signal{b.Any(netlist.Whens(jumps)...)}, "go on at loop_target, not at passed_next")
	b.Drive("loop_target", b.OneOf(b.XLEN, jumps), "")
}
