package control

import (
	"slices"

	"rivet/internal/ir"
)

// This file turns the selects that are left into branches.

// testsAlike reports whether two comparisons or selects have one condition, or opposite ones.
func (s *Lowerer) testsAlike(v, other ir.Value) bool {
	mine, theirs := s.ComparisonAt(v), s.ComparisonAt(other)
	return mine == theirs || mine == theirs.Inverse()
}

// sharingReach is how many instructions apart two selects may be and still share a branch.
const sharingReach = 12

// branchOnSelects turns the selects in s.branchy into branches, from the end of their block.
func (s *Lowerer) branchOnSelects() {
	for rest := s.branchy; len(rest) > 0; {
		first := len(rest) - 1
		for first > 0 && s.gather(rest[first-1], rest[first:]) {
			first--
		}
		s.branchRound(rest[first:])
		rest = rest[:first]
	}
}

// gather moves a select down to a run of others, if it has their condition and nothing between needs it.
func (s *Lowerer) gather(v ir.Value, run []ir.Value) bool {
	f := s.F
	if !s.testsAlike(v, run[0]) {
		return false
	}
	between := f.Inst(v).Next
	for range sharingReach {
		if between == run[0] {
			f.MoveBefore(v, run[0])
			return true
		}
		if slices.Contains(f.Args(between), v) {
			break
		}
		between = f.Inst(between).Next
	}
	return false
}

// branchRound replaces adjacent selects on one condition by a diamond. Allocation empties at
// least one side as a rule, and layout then removes it.
func (s *Lowerer) branchRound(run []ir.Value) {
	f := s.F
	head, c := f.Inst(run[0]).Block, s.ComparisonAt(run[0])
	b, known := f.Before(run[0]), f.Inst(run[0]).Flags&(ir.OnBoolean|ir.SecondLikely)
	join := s.splitBefore(run[0])
	sides := [2]ir.Block{f.NewBlock(), f.NewBlock()}
	b.MoveTo(head)
	branch := f.Inst(b.Terminate(ir.OpBrCmp, []ir.Value{c.Left, c.Right}, sides[:]...))
	branch.Sub, branch.Flags = uint8(c.Pred), known
	for _, side := range sides {
		b.MoveTo(side)
		b.Jump(join)
	}
	for _, v := range run {
		values := [2]ir.Value{f.Arg(v, 2), f.Arg(v, 3)}
		if f.Inst(v).Pred() != c.Pred {
			values[0], values[1] = values[1], values[0]
		}
		for side, value := range values {
			if f.Inst(value).Block == join {
				values[side] = f.Arg(value, side)
			} else {
				s.sinkValue(value, f.Terminator(sides[side]), head, 0)
			}
		}
		f.Rewrite(v, ir.OpPhi, values[:]...)
		f.SetTargets(v, sides[:]...)
	}
}

// sinkReach bounds how deep a tree of operands follows its user into another block.
const sinkReach = 4

// sinkOperands moves what only v uses from block from to just before v, which runs less often.
func (s *Lowerer) sinkOperands(v ir.Value, from ir.Block, depth int) {
	for i := range s.F.Inst(v).NumArgs() {
		s.sinkValue(s.F.Arg(v, i), v, from, depth)
	}
}

func (s *Lowerer) sinkValue(v, before ir.Value, from ir.Block, depth int) {
	in := s.F.Inst(v)
	// Selects and comparisons have been settled where they stand, and an extract stays with its instruction.
	movable := in.Op.IsPure() && !in.HasEffect() && in.Op != ir.OpExtract && in.Op != ir.OpSelectCmp && in.Op != ir.OpICmp
	if usedOnce := int(v) < len(s.Uses) && s.Uses[v] == 1; depth < sinkReach && in.Block == from && movable && usedOnce {
		s.F.MoveBefore(v, before)
		s.sinkOperands(v, from, depth+1)
	}
}
