// Package costs turns a core's timing into the estimates by which the compiler chooses between ways to compute
// something, before it knows the order of instructions or their registers. It adds no figure of its own to the core's.
package costs

import (
	"math"

	"rivet/internal/hardware"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Cost is time, in quarters of a plain instruction. The legaliser defines it, as the lowest package to weigh choices.
type Cost = legal.Cost

// The landmarks.
const (
	Instruction = legal.Instruction
	Perhaps     = legal.Perhaps
	Impossible  = legal.Impossible
)

// Model gives the costs on one core. It is safe for concurrent use.
type Model struct {
	core  *core.Model
	plain float64 // the cycles of a plain instruction
}

// New returns the costs of a core.
func New(m *core.Model) *Model {
	return &Model{m, float64(max(m.ClassTiming(isa.ALUClass).Usual, 1))}
}

// Default returns the costs of a set's instructions on the default core.
func Default(set *isa.Set) *Model { return New(hardware.Bind(core.Default(), set)) }

func (m *Model) ofCycles(cycles float64) Cost {
	return Cost(math.Round(cycles / m.plain * float64(Instruction)))
}

// ofTiming counts half of the wait for a late result, since the scheduler often finds other work to do meanwhile.
func (m *Model) ofTiming(t *core.Timing) Cost {
	return m.ofCycles(float64(t.Usual) + float64(max(t.Latency-t.Cycles, 0))/2)
}

// Of returns the cost of an instruction. A branch counts as not taken, without what the way that it goes may add.
func (m *Model) Of(in *isa.Instr) Cost {
	t := m.core.Timing(in)
	if !in.IsVector() && in.Summary().Written == 0 { // nothing waits for it
		return m.ofCycles(float64(t.Usual))
	}
	return m.ofTiming(t)
}

// OfClass returns the cost of a standard instruction of a class.
func (m *Model) OfClass(class isa.Class) Cost { return m.ofTiming(m.core.ClassTiming(class)) }

// Branch returns the cost of a forward branch that may go either way, as that of a select does.
func (m *Model) Branch() Cost { return m.ofCycles(m.core.Control.Forward.Erratic) }

// Select returns the cost of choosing between two values without an instruction for that: a branch and half a move, or
// the two instructions or so that may do without the branch.
func (m *Model) Select() Cost { return min(m.Branch()+Perhaps, 2*Instruction) }

// Expansion estimates an operation on integers of a width for a machine that has no instruction for it. The figures
// are the lengths of what package legal makes, and of libgcc's loops on usual operands.
func (m *Model) Expansion(op ir.Op, width int) Cost {
	switch {
	case op.IsExtremum():
		return m.Select()
	case op.IsRotation():
		return 2*m.OfClass(isa.ShiftClass) + Instruction
	case op == ir.OpMul:
		return 30 * Instruction
	case op.IsDivision():
		return 100 * Instruction
	case op == ir.OpBswap:
		return Cost(min(width, 64)/3) * Instruction
	case op.CountsOrReverses():
		return Cost(min(width, 32)/2) * Instruction
	case op == ir.OpUAddOverflow, op == ir.OpUSubOverflow:
		return Instruction
	case op == ir.OpSAddSat, op == ir.OpSSubSat:
		return 5 * Instruction
	}
	return 3 * Instruction
}
