// Package hardware says what custom instructions cost as circuits. It is the door to the packages below it:
//
//	netlist  turns a behaviour into adders, multipliers and multiplexers
//	area     estimates the gates and the depth of those
//	unit     cuts them into cycles, and puts several instructions together
//	verilog  writes a unit, a wrapper for a core's interface, and a bench
package hardware

import (
	"rivet/internal/hardware/area"
	"rivet/internal/hardware/unit"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Bind returns a core's model for a set, in which a user's instruction without a `cost` takes the cycles that its logic
// needs. Whatever counts cycles gets its model here, so that all count the same. It builds no logic until asked.
func Bind(c *core.Core, set *isa.Set) *core.Model {
	return c.Bind(set, func(in *isa.Instr) int {
		p, err := unit.Analyse(in, c)
		if err != nil {
			return 0 // nothing is known of floats and vectors
		}
		return p.Needs * c.Depth
	})
}

// Instruction is the hardware of one instruction on one core. It is safe for concurrent use.
type Instruction struct {
	*unit.Plan
	// Timing is what the core's model counts for it, with what its interface adds.
	Timing *core.Timing
}

// Plan returns the hardware of an instruction. The error says why it has none.
func Plan(c *core.Core, in *isa.Instr) (Instruction, error) {
	p, err := unit.Analyse(in, c)
	if err != nil {
		return Instruction{}, err
	}
	timing := c.Bind(in.Set(), func(*isa.Instr) int { return p.Needs * c.Depth }).Timing(in)
	p.Fit(timing.Work, in.CostDeclared)
	return Instruction{p, timing}, nil
}

// Plans returns the plan of each instruction.
func Plans(instrs []Instruction) []*unit.Plan {
	plans := make([]*unit.Plan, len(instrs))
	for i, in := range instrs {
		plans[i] = in.Plan
	}
	return plans
}

// Gates returns the size of the unit that has some instructions: their logic with operators shared, the decoder, the
// registers and the state. They may come from different sets of one XLEN.
func Gates(instrs ...Instruction) (int, error) {
	if len(instrs) == 0 {
		return 0, nil
	}
	return measure(unit.Build(Plans(instrs), unit.Options{}))
}

// GatesAmong returns the size of a unit that has only one instruction, with the state that it shares with others.
func (in Instruction) GatesAmong(others []Instruction) (int, error) {
	return measure(unit.Build([]*unit.Plan{in.Plan}, unit.Options{Others: Plans(others)}))
}

func measure(u *unit.Unit) (int, error) {
	estimate, err := area.Measure(u.Netlist, u.Roots())
	return estimate.Gates, err
}
