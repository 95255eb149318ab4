package isel

import (
	"slices"

	"rivet/internal/ir"
)

// lowerControl settles each select and switch, and reports whether it changed the graph.
func (s *Selector) lowerControl() bool {
	f := s.f
	s.uses = f.CountUses(s.uses)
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
		s.block, s.branchy, s.tests = b, s.branchy[:0], s.tests[:0]
		for v := range f.Values(b) {
			if in := f.Inst(v); in.Op == ir.OpICmp && !s.table.setsOn[in.Sub] {
				s.selectOn(v, v, s.constant(1), s.constant(0))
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
func (s *Selector) selectOn(v, compare, then, otherwise ir.Value) {
	c := s.comparisonAt(compare)
	s.f.Rewrite(v, ir.OpSelectCmp, c.left, c.right, then, otherwise)
	s.f.Inst(v).Sub = uint8(c.pred)
}

// absorbBooleans rewrites x + (a < b) into a < b ? x + 1 : x where a comparison has no value
// without a branch. That is how the carries of wide arithmetic stay cheap.
func (s *Selector) absorbBooleans() {
	f := s.f
	if !slices.Contains(s.table.setsOn[ir.EQ:], false) {
		return
	}
	for _, block := range s.CFG.Order {
		for v := range f.Values(block) {
			in := *f.Inst(v)
			if in.Op != ir.OpAdd && in.Op != ir.OpSub && in.Op != ir.OpOr && in.Op != ir.OpXor || in.Sub != 0 {
				continue
			}
			x, boolean := f.Arg(v, 0), f.Arg(v, 1)
			if in.Op != ir.OpSub && f.Op(boolean) != ir.OpICmp {
				x, boolean = boolean, x
			}
			if test := f.Inst(boolean); test.Op != ir.OpICmp || s.table.setsOn[test.Sub] || !s.usedOnce(boolean) || f.Op(x) == ir.OpConst {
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
	s.uses = f.CountUses(s.uses)
}

// selectWithoutBranch rewrites a select for the instructions described, if that beats a branch.
func (s *Selector) selectWithoutBranch(v ir.Value) bool {
	f := s.f
	c, then, otherwise := s.comparisonAt(v), f.Arg(v, 2), f.Arg(v, 3)
	if s.moveConditionally(v, c, then, otherwise, 3*instruction) {
		return true
	}
	if f.Type(v) != s.x {
		return s.moveOnTestOfZero(v, c, then, otherwise)
	}
	if s.selectConstants(v, c, then, otherwise) || s.moveOnTestOfZero(v, c, then, otherwise) {
		return true
	}
	if f.IsConst(then, 0) || f.IsConst(otherwise, -1) {
		c, then, otherwise = c.inverse(), otherwise, then
	}
	// A mask pays only if the condition is all but there already.
	if f.IsConst(otherwise, 0) || f.IsConst(then, -1) {
		if mask := s.maskOf(v, c); mask != ir.None && f.IsConst(otherwise, 0) {
			f.Rewrite(v, ir.OpAnd, mask, then)
			return true
		} else if mask != ir.None {
			f.Rewrite(v, ir.OpOr, mask, otherwise)
			return true
		}
	}
	return false
}

// moveConditionally makes v a select that a pattern matches at no more than a cost, if one does.
func (s *Selector) moveConditionally(v ir.Value, c comparison, then, otherwise ir.Value, most int32) bool {
	t := s.f.Type(v)
	if len(s.table.familyFor(ir.OpSelectCmp, t, t).byRoot[ir.OpSelectCmp]) == 0 {
		return false
	}
	best, inverted, least := s.cheapest(c, func(c comparison, inverted bool) int32 {
		if inverted {
			return s.costOf(ir.OpSelectCmp, t, uint8(c.pred), c.left, c.right, otherwise, then)
		}
		return s.costOf(ir.OpSelectCmp, t, uint8(c.pred), c.left, c.right, then, otherwise)
	})
	for _, arg := range [...]ir.Value{c.right, then, otherwise} {
		if s.f.Op(arg) == ir.OpConst {
			most += instruction
		}
	}
	if least > most {
		return false
	}
	if inverted {
		then, otherwise = otherwise, then
	}
	s.f.SetArgs(v, best.left, best.right, then, otherwise)
	s.f.Inst(v).Sub = uint8(best.pred)
	return true
}

// moveOnTestOfZero uses instructions that move, or that clear a register, if another is zero.
func (s *Selector) moveOnTestOfZero(v ir.Value, c comparison, then, otherwise ir.Value) bool {
	f := s.f
	t := f.Type(v)
	if len(s.table.familyFor(ir.OpSelectCmp, t, t).byRoot[ir.OpSelectCmp]) == 0 || !c.pred.IsEquality() && !s.table.setsOn[c.pred] {
		return false
	}
	// In these questions c.left stands for the value that will be tested, and v for any register.
	zero := s.constant(0)
	offered := func(pred ir.Pred, then, otherwise ir.Value) bool {
		return min(s.costOf(ir.OpSelectCmp, t, uint8(pred), c.left, zero, then, otherwise),
			s.costOf(ir.OpSelectCmp, t, uint8(pred.Inverse()), c.left, zero, otherwise, then)) != impossible
	}
	direct := offered(ir.NE, then, otherwise) && offered(ir.EQ, then, otherwise)
	if !direct && (t != s.x || !offered(ir.NE, v, zero) || !offered(ir.EQ, v, zero)) {
		return false
	}
	// A branch compares for nothing. So it beats a comparison with three more instructions, or with a side that it can skip.
	skippable := func(x ir.Value) bool { return f.Inst(x).Block == s.block && f.Op(x).IsPure() && s.usedOnce(x) }
	if (!c.pred.IsEquality() || !f.IsConst(c.right, 0)) && (!direct || skippable(then) || skippable(otherwise)) {
		return false
	}
	c = s.sharedTestOfZero(v, c)
	if direct {
		return s.moveConditionally(v, c, then, otherwise, impossible/2)
	}
	b := f.Before(v)
	// keepIf returns None if the instructions that were offered turn out not to take these operands.
	keepIf := func(c comparison, x ir.Value) ir.Value {
		if x == c.left && c.pred == ir.NE {
			return x
		}
		kept := b.Op(ir.OpSelectCmp, t, c.left, zero, x, zero)
		if !s.moveConditionally(kept, c, x, zero, impossible/2) {
			f.Remove(kept)
			return ir.None
		}
		return kept
	}
	for range 2 {
		// c ? y + z : y is y + (c ? z : 0).
		in := *f.Inst(then)
		if s.usedOnce(then) && ignoresZero(&in) && f.Arg(then, 0) == otherwise {
			if term := keepIf(c, f.Arg(then, 1)); term != ir.None {
				f.Rewrite(v, in.Op, otherwise, term)
				return true
			}
		}
		c, then, otherwise = c.inverse(), otherwise, then
	}
	first, second := keepIf(c, then), keepIf(c.inverse(), otherwise)
	if first == ir.None || second == ir.None {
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
func (s *Selector) sharedTestOfZero(v ir.Value, c comparison) comparison {
	for _, known := range s.tests[max(len(s.tests)-sharingReach, 0):] {
		if known[0] == c {
			return known[1]
		} else if known[0] == c.inverse() {
			return known[1].inverse()
		}
	}
	test := s.asTestOfZero(v, c)
	s.tests = append(s.tests, [2]comparison{c, test})
	return test
}

// boolean returns c as 0 or 1, computed before the select v, whose condition it is or inverts.
func (s *Selector) boolean(v ir.Value, c comparison) ir.Value {
	b := s.f.Before(v)
	switch {
	case !s.f.Inst(v).Has(ir.OnBoolean):
		return s.emitComparison(&b, c)
	case c.pred == ir.EQ:
		return b.BinaryImm(ir.OpXor, c.left, 1)
	}
	return c.left
}

func (s *Selector) booleanCost(v ir.Value, c comparison) int32 {
	switch {
	case !s.f.Inst(v).Has(ir.OnBoolean):
		return s.setCost(c)
	case c.pred == ir.EQ:
		return instruction
	}
	return 0
}

// selectConstants computes a choice of two constants that differ by a power of two.
func (s *Selector) selectConstants(v ir.Value, c comparison, then, otherwise ir.Value) bool {
	f := s.f
	high, isConst := f.ConstValue(then)
	low, bothConst := f.ConstValue(otherwise)
	if !isConst || !bothConst {
		return false
	}
	if high < low {
		c, high, low = c.inverse(), low, high
	}
	shift := powerOfTwo(high - low)
	if shift < 0 || shift >= s.xlen || !fitsShort(low) || s.booleanCost(v, c) > 2*instruction ||
		shift > 0 && low != 0 && s.booleanCost(v, c) > instruction {
		return false
	}
	b, result := f.Before(v), s.boolean(v, c)
	if shift > 0 {
		result = b.BinaryImm(ir.OpShl, result, int64(shift))
	}
	if low != 0 {
		result = b.BinaryImm(ir.OpAdd, result, low)
	}
	if f.Replace(v, result); int(result) < len(s.uses) {
		s.uses[result] += s.uses[v]
	}
	return true
}

// maskOf returns a value that is all ones if c holds and else zero, or None if that takes more than one instruction.
func (s *Selector) maskOf(v ir.Value, c comparison) ir.Value {
	b := s.f.Before(v)
	switch exact := s.f.Inst(v).Has(ir.OnBoolean); {
	case c.pred == ir.SLT && s.f.IsConst(c.right, 0):
		return b.BinaryImm(ir.OpAShr, c.left, int64(s.xlen-1))
	case exact && c.pred == ir.NE:
		return b.Binary(ir.OpSub, s.constant(0), c.left)
	case exact:
		return b.BinaryImm(ir.OpAdd, c.left, -1)
	}
	return ir.None
}

// sharingReach is how many instructions apart two selects may be and still share a branch.
const sharingReach = 12

// branchOnSelects turns the selects in s.branchy into branches, from the end of their block.
func (s *Selector) branchOnSelects() {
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
func (s *Selector) gather(v ir.Value, run []ir.Value) bool {
	f := s.f
	mine, theirs := s.comparisonAt(v), s.comparisonAt(run[0])
	if mine != theirs && mine != theirs.inverse() {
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
func (s *Selector) branchRound(run []ir.Value) {
	f := s.f
	head, c := f.Inst(run[0]).Block, s.comparisonAt(run[0])
	b, exact := f.Before(run[0]), f.Inst(run[0]).Flags&ir.OnBoolean
	join := s.splitBefore(run[0])
	sides := [2]ir.Block{f.NewBlock(), f.NewBlock()}
	b.MoveTo(head)
	branch := f.Inst(b.Terminate(ir.OpBrCmp, []ir.Value{c.left, c.right}, sides[:]...))
	branch.Sub, branch.Flags = uint8(c.pred), exact
	for _, side := range sides {
		b.MoveTo(side)
		b.Jump(join)
	}
	for _, v := range run {
		values := [2]ir.Value{f.Arg(v, 2), f.Arg(v, 3)}
		if f.Inst(v).Pred() != c.pred {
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
