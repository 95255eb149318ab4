package unit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/hardware/netlist"
)

// placed is one instruction's logic within the unit.
type placed struct {
	*Plan
	chosen  netlist.Bit      // the word is this instruction
	outputs []netlist.Signal // of each of the plan's cells
	held    []netlist.Signal // the same, after the register at the end of its stage
}

// direct returns the unit's copy of a signal, without registers.
func (p *placed) direct(s netlist.Signal) netlist.Signal {
	out := slices.Clone(s)
	for i, bit := range s {
		if !bit.IsConstant() {
			out[i] = p.outputs[bit.Cell][bit.Index]
		}
	}
	return out
}

// at returns the unit's copy of a signal of the plan, for use in a stage.
func (b *builder) at(p *placed, stage int, s netlist.Signal) netlist.Signal {
	out := make(netlist.Signal, len(s))
	for i, bit := range s {
		slot := p.slots[bit.Cell]
		switch {
		case bit.IsConstant():
			out[i] = bit
		case slot.steady || slot.last == stage:
			out[i] = p.outputs[bit.Cell][bit.Index]
		default:
			out[i] = b.hold(p, bit.Cell)[bit.Index]
		}
	}
	return out
}

// result returns a signal as it is when the instruction ends. Cycles after its last stage only wait, so what does not
// last needs a register then.
func (b *builder) result(p *placed, s netlist.Signal) netlist.Signal {
	stage := p.stages - 1
	netlist.Sources([]netlist.Signal{s}, func(id netlist.ID) {
		if p.slots[id].fleeting {
			stage = p.Cycles - 1
		}
	})
	return b.at(p, stage, s)
}

func (b *builder) resultCase(p *placed, c netlist.Case) (when netlist.Bit, value netlist.Case) {
	return b.All(p.chosen, b.result(p, netlist.Signal{c.When})[0]), netlist.Case{When: p.chosen, Value: b.result(p, c.Value)}
}

func (b *builder) hold(p *placed, id netlist.ID) netlist.Signal {
	if p.held[id] == nil {
		enable, slot := netlist.One, p.slots[id]
		if slot.fleeting {
			enable = b.inStage(slot.last)
		}
		value := p.outputs[id]
		register := netlist.Cell{Op: netlist.Register, Width: len(value), Args: []netlist.Signal{value, {enable}, {netlist.Zero}}}
		p.held[id] = b.Named(fmt.Sprintf("%s_after_%d", cmp.Or(p.Cells[id].Name, "value"), slot.last+1), b.Intern(register))
	}
	return p.held[id]
}

func (b *builder) inStage(stage int) netlist.Bit { return b.Is(b.step, int64(stage)) }

func section(p *Plan) *netlist.Section {
	in := p.Instr
	s := &netlist.Section{Title: in.Header(), Prefix: in.Mnemonic}
	if p.Cycles > 1 {
		s.Title += fmt.Sprintf(" (%d cycles)", p.Cycles)
	}
	for id, slot := range p.slots {
		if slot.last > slot.first && p.Cells[id].Op != netlist.Divide {
			s.Title += fmt.Sprintf("; one operator has from cycle %d to %d: retime it, or declare a multicycle path", slot.first+1, slot.last+1)
		}
	}
	for _, text := range slices.Concat([]string{in.Doc()}, in.Parameters(), in.Statements()) {
		if text != "" {
			s.Quote = append(s.Quote, strings.Split(text, "\n")...)
		}
	}
	return s
}

// place copies an instruction's cells into the unit, with registers between its stages.
func (b *builder) place(p *placed) {
	p.outputs, p.held = make([]netlist.Signal, len(p.Cells)), make([]netlist.Signal, len(p.Cells))
	for id := range netlist.ID(len(p.Cells)) {
		c, stage := p.Cells[id], p.slots[id].first
		if c.Width == 0 && c.Op != netlist.Access {
			continue
		}
		args := make([]netlist.Signal, len(c.Args))
		for i, arg := range c.Args {
			args[i] = b.at(p, stage, arg)
		}
		c.Args = args
		shared := b.operatorOf[member{p.Plan, id}]
		switch {
		case shared != nil:
			p.outputs[id] = b.use(shared, p, &c, stage)
		case c.Op == netlist.Input:
			p.outputs[id] = b.Port(c.Name)
		case c.Op == netlist.State:
			p.outputs[id] = b.stateValue(c.State)
		case c.Op == netlist.Wire:
			p.outputs[id] = args[0]
		case c.Op == netlist.Access:
			when := b.All(p.chosen, b.inStage(stage), args[0][0])
			b.accesses = append(b.accesses, access{when, c})
			p.outputs[id] = b.Port(memoryDataPort)[:c.Width]
		case c.Op == netlist.Divide:
			p.outputs[id] = b.divider(args[0], args[1], b.inStage(stage), p.steps)
		default:
			p.outputs[id] = b.Intern(c)
		}
	}
}

// divider builds a loop that does some steps of a long division in each cycle. It starts from its arguments where first
// is set, and gives the quotient and the remainder in its last cycle.
func (b *builder) divider(dividend, divisor netlist.Signal, first netlist.Bit, steps int) netlist.Signal {
	width, zero := len(dividend), netlist.Repeat(netlist.Zero, len(divisor))
	if steps >= width {
		return netlist.Join(b.DivisionSteps(dividend, zero, divisor, width))
	}
	dividend = dividend.Resize(ceilDiv(width, steps)*steps, false)
	quotient := b.Declare(netlist.Register, "quotient", len(dividend))
	remainder := b.Declare(netlist.Register, "remainder", len(divisor))
	nextQuotient, nextRemainder := b.DivisionSteps(b.Mux(first, dividend, quotient), b.Mux(first, zero, remainder), divisor, steps)
	b.Connect(quotient, nextQuotient, b.advance, netlist.Signal{netlist.Zero})
	b.Connect(remainder, nextRemainder, b.advance, netlist.Signal{netlist.Zero})
	return netlist.Join(nextQuotient[:width], nextRemainder)
}

var operatorNames = map[netlist.Op]string{
	netlist.Mul: "multiplier", netlist.Divide: "divider", netlist.Shl: "left_shifter", netlist.Shr: "right_shifter",
}

// declareOperator builds a shared operator, with inputs that connectOperator completes.
func (b *builder) declareOperator(o *operator, number int) {
	var users []string
	for _, m := range o.members {
		users = append(users, m.plan.Instr.Mnemonic)
	}
	name := operatorNames[o.op]
	b.Section = &netlist.Section{Title: "Shared by " + strings.Join(users, ", "), Prefix: fmt.Sprint(name, number)}
	x, y := b.Declare(netlist.Wire, "a", o.args[0]), b.Declare(netlist.Wire, "b", o.args[1])
	o.inputs = []netlist.Signal{x, y}
	if o.op == netlist.Divide {
		first := b.Declare(netlist.Wire, "first", 1)
		o.inputs, o.output = append(o.inputs, first), b.divider(x, y, first[0], o.steps)
	} else {
		o.output = b.Append(netlist.Cell{Op: o.op, Signed: o.signed, Width: o.width, Args: []netlist.Signal{x, y}, Name: "out"})
	}
	o.cases = make([][]netlist.Case, len(o.inputs))
}

func (b *builder) use(o *operator, p *placed, c *netlist.Cell, stage int) netlist.Signal {
	for i, input := range o.inputs {
		var arg netlist.Signal
		if i < len(c.Args) {
			isAmount := i == 1 && c.Op != netlist.Mul
			arg = c.Args[i].Resize(len(input), c.Signed && !isAmount)
		} else {
			arg = netlist.Signal{b.inStage(stage)}
		}
		o.cases[i] = append(o.cases[i], netlist.Case{When: p.chosen, Value: arg})
	}
	return o.output[:c.Width]
}

func (b *builder) connectOperator(o *operator) {
	for i, input := range o.inputs {
		b.Connect(input, b.OneOf(len(input), o.cases[i]))
	}
}
