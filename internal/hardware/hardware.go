// Package hardware says what custom instructions cost as circuits. It is the door to the packages below it:
//
//	netlist  turns a behaviour into adders, multipliers and multiplexers
//	area     estimates the gates and the depth of those
//	unit     cuts them into cycles, and puts several instructions together
//	verilog  writes a unit, a wrapper for a core's interface, and a bench
package hardware

import (
	"errors"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/hardware/area"
	"rivet/internal/hardware/netlist"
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
		return p.Needs * c.Depth // a cut between operators leaves some of each cycle unused
	})
}

// Instruction is the hardware of one instruction on one core. It is safe for concurrent use.
type Instruction struct {
	*unit.Plan
	// Timing is what the core's model counts for it, with what its interface adds.
	Timing *core.Timing
	// Triggers are the `at` declarations whose address it sets. They are no use without it, and so are part of its price.
	Triggers []*netlist.Logic
}

// Plan returns the hardware of an instruction. The error is a *diag.Diagnostic that says why it has none.
func Plan(c *core.Core, in *isa.Instr) (Instruction, error) {
	p, err := unit.Analyse(in, c)
	if err != nil {
		return Instruction{}, err
	}
	timing := c.Bind(in.Set(), func(*isa.Instr) int { return p.Needs * c.Depth }).Timing(in)
	p.Fit(timing.Work, in.CostDeclared)
	planned := Instruction{Plan: p, Timing: timing}
	for _, t := range in.Set().Triggers {
		if !slices.Contains(in.Summary().StatesWritten, t.Address) {
			continue
		}
		// PlanExtension reports one that has no hardware.
		if logic, err := netlist.Lower(t.Action); err == nil {
			planned.Triggers = append(planned.Triggers, logic)
		}
	}
	return planned, nil
}

// PlanAll returns the hardware of the instructions that have any, and an error for each of the others.
func PlanAll(c *core.Core, instrs []*isa.Instr) (planned []Instruction, problems diag.List) {
	for _, in := range instrs {
		one, err := Plan(c, in)
		if problem, refused := errors.AsType[*diag.Diagnostic](err); refused {
			problems = append(problems, problem)
		} else {
			planned = append(planned, one)
		}
	}
	return planned, problems
}

// Warning returns a warning if the instruction declares a cost that its logic cannot meet on a core, or else nil.
func (in Instruction) Warning(c *core.Core) *diag.Diagnostic {
	if !in.Instr.CostDeclared || in.Meets && in.Cycles <= in.Timing.Cycles {
		return nil
	}
	d := in.Instr.Errorf("%s has a cost of %d, but its logic needs %d cycles on %s", in.Instr.Mnemonic, in.Instr.Cost, max(in.Needs, in.Cycles), c.Name)
	if d.Severity = diag.Warning; in.Meets {
		return d.Notef("each of its %d accesses takes a cycle", len(in.Accesses))
	}
	return d.Notef("its fast depth is %d gates, and a cycle has room for %d; without the cost line it takes what it needs", in.Depth, c.Depth)
}

// Plans returns the plan of each instruction.
func Plans(instrs []Instruction) []*unit.Plan {
	plans := make([]*unit.Plan, len(instrs))
	for i, in := range instrs {
		plans[i] = in.Plan
	}
	return plans
}

// Alone estimates a unit that has only one instruction, with the state that it shares with some others.
func (in Instruction) Alone(others []Instruction) (area.Estimate, error) {
	return measure(unit.Build([]*unit.Plan{in.Plan}, unit.Options{Others: Plans(others), Triggers: in.Triggers}))
}

func measure(u *unit.Unit) (area.Estimate, error) {
	return area.Measure(u.Netlist, u.Roots(), area.Small)
}
