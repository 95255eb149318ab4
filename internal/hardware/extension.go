package hardware

import (
	"errors"

	"rivet/internal/base/diag"
	"rivet/internal/hardware/netlist"
	"rivet/internal/hardware/unit"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Extension is the hardware of a whole extension on one core.
type Extension struct {
	Instrs   []Instruction
	Triggers []*netlist.Logic
	Warnings diag.List // of costs that cannot be met
}

// PlanExtension returns the hardware of an extension, and an error for each part of it that has none.
func PlanExtension(c *core.Core, set *isa.Set, e *isa.Extension) (*Extension, diag.List) {
	planned, problems := PlanAll(c, e.Instrs)
	whole := &Extension{Instrs: planned}
	for _, in := range planned {
		if warning := in.Warning(c); warning != nil {
			whole.Warnings = append(whole.Warnings, warning)
		}
	}
	for _, t := range set.Triggers {
		if t.Action.Ext != e {
			continue
		}
		logic, err := netlist.Lower(t.Action)
		if problem, refused := errors.AsType[*diag.Diagnostic](err); refused {
			problems = append(problems, problem)
		} else {
			whole.Triggers = append(whole.Triggers, logic)
		}
	}
	if len(e.Instrs) == 0 {
		problems = append(problems, e.Source.Errorf(e.Offset, "%s has no instruction on RV%d, and so no hardware", e.Name, set.XLEN))
	}
	return whole, problems
}

// Unit returns the circuit, for an interface that hides some bits of each instruction.
func (e *Extension) Unit(hidden uint64) *unit.Unit {
	return unit.Build(Plans(e.Instrs), unit.Options{Hidden: hidden, Triggers: e.Triggers})
}

// Gates returns the size of the circuit.
func (e *Extension) Gates() (int, error) {
	estimate, err := measure(e.Unit(0))
	return estimate.Gates, err
}
