package model

import (
	"fmt"
	"slices"
)

// Trigger is an `at` declaration: what happens when an instruction ends without jumping, and the address after it is
// the one that a state holds. It takes no time, and is no instruction. That is how a hardware loop goes round.
//
// If several are due, they act in the order of Set.Triggers until one jumps.
type Trigger struct {
	// Action has the behaviour, which includes the test of the address. It reaches nothing but states and next, and
	// may set pc. It has no ID, operands or encoding.
	Action  *Instr
	Address *State
	LoopRules
}

// LoopRules say what the code that a trigger repeats must be like.
type LoopRules struct {
	Align int // of its start and its end, in bytes
	Least int // instructions
	// Gap is how many instructions at least follow the end of a loop within it.
	Gap int

	NoCompressed bool
	NoClasses    []Class
	NoMnemonics  []string
}

// Excludes returns why an instruction, as it is encoded, may not be in a loop, or "".
func (r *LoopRules) Excludes(in *Instr) string {
	full := in
	if in.Expands != nil {
		full = in.Expands.Instr
	}
	switch {
	case r.NoCompressed && in.Length < 4:
		return "a compressed instruction"
	case slices.Contains(r.NoMnemonics, full.Mnemonic):
		return full.Mnemonic
	case slices.Contains(r.NoClasses, full.Class()):
		return fmt.Sprintf("an instruction of the class %s", full.Class())
	}
	return ""
}

// AddTrigger lists a trigger.
func (s *Set) AddTrigger(t *Trigger) {
	t.Action.ID, t.Action.set = -1, s
	s.Triggers = append(s.Triggers, t)
}
