package core

import (
	"rivet/internal/isa"
	"rivet/internal/isa/formula"
)

// Control is what the compiler expects branches and jumps to take, their own cycles included. It assumes
// aligned code, and that a dynamic predictor has learnt whatever it can of a branch that mostly goes one way.
type Control struct {
	Forward, Backward  BranchCosts
	Jump, IndirectJump int
	// Straddle is lost when a jump or a taken branch goes to an instruction that lies across two words,
	// beyond what is lost when execution just runs into it.
	Straddle int
}

// BranchCosts are the cycles of a conditional branch.
type BranchCosts struct {
	Taken, NotTaken int
	// Erratic is the mean for a branch that goes either way at random.
	Erratic float64
}

func (m *Model) control() Control {
	cycles := func(class isa.Class, backward bool, o Outcome) int {
		t := m.ClassTiming(class)
		if t.penalty == nil {
			return t.Usual
		}
		v := o.variables(backward)
		for n := range lookAhead + 1 {
			v[varLength+n] = fetchWord
		}
		return t.Usual + clamp(t.penalty.Eval(v[:]))
	}
	branch := func(backward bool) (c BranchCosts) {
		likely := func(taken bool) int {
			return cycles(isa.BranchClass, backward, Outcome{taken, m.Prediction.settlesOn(backward, taken)})
		}
		c.Taken, c.NotTaken = likely(true), likely(false)
		// At random, what the predictor has learnt from one run is no guide to the next.
		for _, learnt := range []bool{false, true} {
			for _, taken := range []bool{false, true} {
				c.Erratic += float64(cycles(isa.BranchClass, backward, Outcome{taken, m.Prediction.settlesOn(backward, learnt)})) / 4
			}
		}
		return c
	}
	c := Control{
		Forward: branch(false), Backward: branch(true),
		Jump: cycles(isa.JumpClass, false, Outcome{Taken: true}), IndirectJump: cycles(isa.IndirectJumpClass, false, Outcome{Taken: true}),
	}
	c.Straddle = m.straddleCycles(&Pipeline{jumped: true, redirected: true}) - m.straddleCycles(&Pipeline{})
	return c
}

func (o Outcome) variables(backward bool) variables {
	return variables{
		varTaken: formula.Truth(o.Taken), varBackward: formula.Truth(backward),
		varPredicted: formula.Truth(o.Predicted), varMispredicted: formula.Truth(o.Predicted != o.Taken),
	}
}
