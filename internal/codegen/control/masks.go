package control

import (
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// This file computes selects by plain arithmetic.

// boolean returns c as 0 or 1, computed before the select v, whose condition it is or inverts.
func (s *Lowerer) boolean(v ir.Value, c regform.Comparison) ir.Value {
	b := s.F.Before(v)
	switch {
	case !s.F.Inst(v).Has(ir.OnBoolean):
		return s.EmitComparison(&b, c)
	case c.Pred == ir.EQ:
		return b.BinaryImm(ir.OpXor, c.Left, 1)
	}
	return c.Left
}

func (s *Lowerer) booleanCost(v ir.Value, c regform.Comparison) costs.Cost {
	switch {
	case !s.F.Inst(v).Has(ir.OnBoolean):
		return s.SetCost(c)
	case c.Pred == ir.EQ:
		return costs.Instruction
	}
	return 0
}

// selectConstants computes a choice of two constants that differ by a power of two.
func (s *Lowerer) selectConstants(v ir.Value, c regform.Comparison, then, otherwise ir.Value) bool {
	f := s.F
	high, isConst := f.ConstValue(then)
	low, bothConst := f.ConstValue(otherwise)
	if !isConst || !bothConst {
		return false
	}
	if high < low {
		c, high, low = c.Inverse(), low, high
	}
	shift := ir.ExactLog2(uint64(high - low))
	most := 2 * costs.Instruction
	if shift > 0 && low != 0 { // the boolean then needs both a shift and a sum
		most = costs.Instruction
	}
	if shift < 0 || shift >= s.XLEN || !regform.FitsShort(low) || s.booleanCost(v, c) > most {
		return false
	}
	b, result := f.Before(v), s.boolean(v, c)
	if shift > 0 {
		result = b.BinaryImm(ir.OpShl, result, int64(shift))
	}
	if low != 0 {
		result = b.BinaryImm(ir.OpAdd, result, low)
	}
	if f.Replace(v, result); int(result) < len(s.Uses) {
		s.Uses[result] += s.Uses[v]
	}
	return true
}

// maskOf returns a value that is all ones if c holds and else zero, or None if using that would cost more
// than a branch, which could skip the work for the side that is kept.
func (s *Lowerer) maskOf(v ir.Value, c regform.Comparison, kept ir.Value) ir.Value {
	b := s.F.Before(v)
	branch := s.Table.Costs.Branch() + costs.Perhaps + costs.Instruction // with the constant on one side, and the other half the time
	if s.F.Inst(v).Has(ir.SecondLikely) || s.sharesBranch(v) {
		branch = 0
	}
	branch -= s.skippable(kept) * costs.Perhaps
	known := s.nearby(v, func(other ir.Value) bool {
		return s.F.Op(other) == ir.OpICmp && s.Table.SetsOn(s.F.Inst(other).Pred()) && s.testsAlike(other, v)
	})
	switch exact := s.F.Inst(v).Has(ir.OnBoolean); {
	case c.Pred == ir.SLT && s.F.IsConst(c.Right, 0):
		return b.BinaryImm(ir.OpAShr, c.Left, int64(s.XLEN-1))
	case exact && c.Pred == ir.NE:
		return b.Binary(ir.OpSub, s.Constant(0), c.Left)
	case exact:
		return b.BinaryImm(ir.OpAdd, c.Left, -1)
	case s.Options.Size:
	case known != ir.None && 2*costs.Instruction < branch:
		if s.follows(known, v) {
			s.F.MoveBefore(known, v)
		}
		if int(known) < len(s.Uses) {
			s.Uses[known]++
		}
		if s.ComparisonAt(known) == c {
			return b.Binary(ir.OpSub, s.Constant(0), known)
		}
		return b.BinaryImm(ir.OpAdd, known, -1)
	case c.Pred == ir.NE && s.testedBit(c) >= 0 && 2*costs.Instruction < branch:
		top := b.BinaryImm(ir.OpShl, s.F.Arg(c.Left, 0), int64(s.XLEN-1-s.testedBit(c)))
		return b.BinaryImm(ir.OpAShr, top, int64(s.XLEN-1))
	case s.SetCost(c)+2*costs.Instruction < branch:
		return b.Binary(ir.OpSub, s.Constant(0), s.EmitComparison(&b, c))
	case s.SetCost(c.Inverse())+2*costs.Instruction < branch:
		return b.BinaryImm(ir.OpAdd, s.EmitComparison(&b, c.Inverse()), -1)
	}
	return ir.None
}

// sharesBranch reports whether a select nearby has the condition of v, and needs a branch for it anyway.
func (s *Lowerer) sharesBranch(v ir.Value) bool {
	f := s.F
	return s.nearby(v, func(other ir.Value) bool {
		return f.Op(other) == ir.OpSelectCmp && !f.IsConst(f.Arg(other, 2), 0) && !f.IsConst(f.Arg(other, 3), 0) && s.testsAlike(other, v)
	}) != ir.None
}

// nearby returns an instruction within sharingReach of v that is wanted, or None.
func (s *Lowerer) nearby(v ir.Value, wanted func(ir.Value) bool) ir.Value {
	before, after := v, v
	for range sharingReach {
		if before = s.F.Inst(before).Prev; wanted(before) {
			return before
		}
		if after = s.F.Inst(after).Next; wanted(after) {
			return after
		}
	}
	return ir.None
}

// follows reports whether an instruction near v comes after it.
func (s *Lowerer) follows(other, v ir.Value) bool {
	for n := 0; n < sharingReach && v != other; n++ {
		v = s.F.Inst(v).Next
	}
	return v == other
}

// testedBit returns the one bit of a value that c compares with zero, or -1.
func (s *Lowerer) testedBit(c regform.Comparison) int {
	f := s.F
	if !s.TestsZero(c) || f.Op(c.Left) != ir.OpAnd {
		return -1
	}
	mask, isConst := f.ConstValue(f.Arg(c.Left, 1))
	if !isConst {
		return -1
	}
	return ir.ExactLog2(ir.ZeroExtend(mask, s.XLEN))
}
