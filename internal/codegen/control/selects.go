package control

import (
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// lowerControl settles each select and switch, and reports whether it changed the graph.
func (s *Lowerer) lowerControl() bool {
	f := s.F
	s.CountUses()
	blocks, switches := len(f.Blocks), false
	for _, b := range s.CFG.Order {
		if end := f.Terminator(b); f.Op(end) == ir.OpSwitch {
			s.lowerSwitch(end)
			switches = true
		}
	}
	s.applyRenames(blocks)
	s.absorbBooleans()
	for _, b := range s.CFG.Order {
		s.Block, s.branchy, s.tests = b, s.branchy[:0], s.tests[:0]
		for v := range f.Values(b) {
			if in := f.Inst(v); in.Op == ir.OpICmp && !s.Table.SetsOn(in.Pred()) {
				s.selectOn(v, v, s.Constant(1), s.Constant(0))
			}
			if f.Op(v) == ir.OpSelectCmp && !s.selectWithoutBranch(v) {
				s.branchy = append(s.branchy, v)
			}
		}
		s.branchOnSelects()
	}
	s.applyRenames(len(f.Blocks))
	return switches || len(f.Blocks) > blocks
}

// selectOn makes v a select on the comparison of another instruction, or on its own.
func (s *Lowerer) selectOn(v, compare, then, otherwise ir.Value) {
	c := s.ComparisonAt(compare)
	s.F.Rewrite(v, ir.OpSelectCmp, c.Left, c.Right, then, otherwise)
	s.F.Inst(v).Sub = uint8(c.Pred)
}

// absorbBooleans rewrites x + (a < b) into a < b ? x + 1 : x where a comparison has no value
// without a branch. That is how the carries of wide arithmetic stay cheap.
func (s *Lowerer) absorbBooleans() {
	f := s.F
	if s.Table.SetsOnAll() {
		return
	}
	for _, block := range s.CFG.Order {
		for v := range f.Values(block) {
			in := *f.Inst(v)
			if !ignoresZero(&in) {
				continue
			}
			x, boolean := f.Arg(v, 0), f.Arg(v, 1)
			if in.Op != ir.OpSub && f.Op(boolean) != ir.OpICmp {
				x, boolean = boolean, x
			}
			if test := f.Inst(boolean); test.Op != ir.OpICmp || s.Table.SetsOn(test.Pred()) || !s.UsedOnce(boolean) || f.Op(x) == ir.OpConst {
				continue
			}
			b, step := f.Before(v), int64(1)
			if in.Op == ir.OpSub {
				in.Op, step = ir.OpAdd, -1
			}
			s.selectOn(v, boolean, b.BinaryImm(in.Op, x, step), x)
			f.Remove(boolean)
		}
	}
	s.CountUses()
}

// selectWithoutBranch rewrites a select for the instructions described, if that beats a branch.
func (s *Lowerer) selectWithoutBranch(v ir.Value) bool {
	f := s.F
	c, then, otherwise := s.ComparisonAt(v), f.Arg(v, 2), f.Arg(v, 3)
	if s.moveConditionally(v, c, then, otherwise, s.branchCost(v, c)) {
		return true
	}
	if f.Type(v) != s.X {
		return s.moveOnTestOfZero(v, c, then, otherwise)
	}
	if s.selectConstants(v, c, then, otherwise) || s.moveOnTestOfZero(v, c, then, otherwise) {
		return true
	}
	if f.IsConst(then, 0) || f.IsConst(otherwise, -1) {
		c, then, otherwise = c.Inverse(), otherwise, then
	}
	if f.IsConst(otherwise, 0) || f.IsConst(then, -1) {
		kept := otherwise
		if f.IsConst(otherwise, 0) {
			kept = then
		}
		if mask := s.maskOf(v, c, kept); mask != ir.None && f.IsConst(otherwise, 0) {
			f.Rewrite(v, ir.OpAnd, mask, then)
			return true
		} else if mask != ir.None {
			f.Rewrite(v, ir.OpOr, mask, otherwise)
			return true
		}
	}
	return false
}

// branchCost estimates a select as a branch and a move. What only one side needs is computed half the time, so the
// other half counts against the ways without a branch.
func (s *Lowerer) branchCost(v ir.Value, c regform.Comparison) costs.Cost {
	f := s.F
	cost := s.Table.Costs.Branch() + costs.Instruction
	if s.Options.Size {
		cost = 3 * costs.Instruction
	}
	// The branch needs a constant in a register. But an equality with one is seldom true, and layout makes up for that by
	// letting the branch fall through.
	if f.Op(c.Right) == ir.OpConst && !f.IsConst(c.Right, 0) && (!c.Pred.IsEquality() || s.Options.Size) {
		cost += costs.Instruction
	}
	if hasZero := f.IsConst(f.Arg(v, 2), 0) || f.IsConst(f.Arg(v, 3), 0); hasZero && f.Inst(v).Has(ir.OnBoolean) && f.Type(v) == s.X {
		cost = 2 * costs.Instruction // by a mask instead
	}
	for side, arm := range f.Args(v)[2:] {
		switch count, ifEqual := s.skippable(arm), c.Pred.IsEquality() && (c.Pred == ir.EQ) == (side == 0); {
		case f.Op(arm) == ir.OpConst:
			cost += costs.Perhaps
		case ifEqual && count > 2: // a long side that is seldom needed
			cost -= count * costs.Instruction
		default:
			cost -= count * costs.Perhaps
		}
	}
	return cost
}

// mostSkipped is more operations than any conditional move saves.
const mostSkipped = 8

// skippable counts the operations that only one side of a select needs, up to mostSkipped.
func (s *Lowerer) skippable(x ir.Value) (count costs.Cost) {
	if !s.isSkippable(x) {
		return 0
	}
	// Reached has a value once for each of its uses by what is skipped.
	reached := append(make([]ir.Value, 0, 4*mostSkipped), x)
	for i := 0; i < len(reached) && count < mostSkipped; i++ {
		v, uses := reached[i], int32(0)
		for _, earlier := range reached[:i+1] {
			if earlier == v {
				uses++
			}
		}
		if s.F.Inst(v).Block == s.Block && s.F.Op(v).IsPure() && (s.UsedOnce(v) || s.Uses[v] == uses) {
			reached = append(reached, s.F.Args(v)...)
			count++
		}
	}
	return count
}

// isSkippable reports whether a side of a select would be computed on its own side of a branch.
func (s *Lowerer) isSkippable(x ir.Value) bool {
	return s.F.Inst(x).Block == s.Block && s.F.Op(x).IsPure() && s.UsedOnce(x)
}

// moveConditionally makes v a select that a pattern matches at no more than a cost, if one does.
func (s *Lowerer) moveConditionally(v ir.Value, c regform.Comparison, then, otherwise ir.Value, most costs.Cost) bool {
	t := s.F.Type(v)
	if !s.Table.Selects(t) {
		return false
	}
	best, inverted, least := s.Cheapest(c, func(c regform.Comparison, inverted bool) costs.Cost {
		if inverted {
			return s.CostOf(ir.OpSelectCmp, t, uint8(c.Pred), c.Left, c.Right, otherwise, then)
		}
		return s.CostOf(ir.OpSelectCmp, t, uint8(c.Pred), c.Left, c.Right, then, otherwise)
	})
	if least > most {
		return false
	}
	if inverted {
		then, otherwise = otherwise, then
	}
	s.F.SetArgs(v, best.Left, best.Right, then, otherwise)
	s.F.Inst(v).Sub = uint8(best.Pred)
	return true
}

// dearestMove is the most that a move on a test of zero may cost, with a constant on each side, and still be worth
// computing a condition for.
const dearestMove = 4 * costs.Instruction

// moveOnTestOfZero uses instructions that move, or that clear a register, if another is zero.
func (s *Lowerer) moveOnTestOfZero(v ir.Value, c regform.Comparison, then, otherwise ir.Value) bool {
	f := s.F
	t := f.Type(v)
	if !s.Table.Selects(t) || !c.Pred.IsEquality() && !s.Table.SetsOn(c.Pred) {
		return false
	}
	// In these questions c.left stands for the value that will be tested, and v for any register.
	zero := s.Constant(0)
	offered := func(pred ir.Pred, then, otherwise ir.Value) bool {
		return min(s.CostOf(ir.OpSelectCmp, t, uint8(pred), c.Left, zero, then, otherwise),
			s.CostOf(ir.OpSelectCmp, t, uint8(pred.Inverse()), c.Left, zero, otherwise, then)) <= dearestMove
	}
	direct := offered(ir.NE, then, otherwise) && offered(ir.EQ, then, otherwise)
	if !direct && (t != s.X || !offered(ir.NE, v, zero) || !offered(ir.EQ, v, zero)) {
		return false
	}
	// A branch compares for nothing. So it beats a comparison with three more instructions, or with a side that it can skip.
	if skips := s.isSkippable(then) || s.isSkippable(otherwise); !s.TestsZero(c) && (!direct || skips) {
		return false
	}
	most := s.branchCost(v, c)
	if !s.TestsZero(c) {
		most -= costs.Instruction // for computing what is tested
	}
	if value, ok := f.ConstValue(c.Right); ok && !regform.FitsShort(value) {
		most -= costs.Instruction // and that needs the constant too
	}
	c = s.sharedTestOfZero(v, c)
	if direct {
		return s.moveConditionally(v, c, then, otherwise, most)
	}
	b := f.Before(v)
	// keepIf returns None if the instructions that were offered turn out not to take these operands, or to cost so much
	// with them that one on each side, and the operation that joins them, would lose to the branch.
	mostEach := max((most-costs.Instruction)/2, costs.Instruction)
	keepIf := func(c regform.Comparison, x ir.Value) ir.Value {
		if x == c.Left && c.Pred == ir.NE || x == zero {
			return x
		}
		kept := b.Op(ir.OpSelectCmp, t, c.Left, zero, x, zero)
		if !s.moveConditionally(kept, c, x, zero, mostEach) {
			f.Remove(kept)
			return ir.None
		}
		return kept
	}
	for range 2 {
		// c ? y + z : y is y + (c ? z : 0).
		in := *f.Inst(then)
		if s.UsedOnce(then) && ignoresZero(&in) && f.Arg(then, 0) == otherwise {
			if term := keepIf(c, f.Arg(then, 1)); term != ir.None {
				f.Rewrite(v, in.Op, otherwise, term)
				return true
			}
		}
		c, then, otherwise = c.Inverse(), otherwise, then
	}
	first := keepIf(c, then)
	if first == ir.None {
		return false
	}
	second := keepIf(c.Inverse(), otherwise)
	if second == ir.None {
		if first != then { // the branch may take its operand along
			f.Remove(first)
		}
		return false
	}
	f.Rewrite(v, ir.OpOr, first, second)
	return true
}

// ignoresZero reports whether an operation on whole registers gives its first operand if its second is zero.
func ignoresZero(in *ir.Inst) bool {
	return in.Sub == 0 && (in.Op == ir.OpAdd || in.Op == ir.OpSub || in.Op == ir.OpOr || in.Op == ir.OpXor)
}

// sharedTestOfZero lets the selects of a block on one condition share what computes it.
func (s *Lowerer) sharedTestOfZero(v ir.Value, c regform.Comparison) regform.Comparison {
	for _, known := range s.tests[max(len(s.tests)-sharingReach, 0):] {
		if known[0] == c {
			return known[1]
		} else if known[0] == c.Inverse() {
			return known[1].Inverse()
		}
	}
	test := s.AsTestOfZero(v, c)
	s.tests = append(s.tests, [2]regform.Comparison{c, test})
	return test
}
