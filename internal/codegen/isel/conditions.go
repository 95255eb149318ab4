package isel

import (
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// A condition has five uses: a branch on a comparison or on a boolean, a comparison that gives a
// boolean, and a select on a comparison or on a boolean. Promotion makes a boolean a comparison
// with zero, which leaves three. Each is legal where a pattern matches it, perhaps with its
// operands swapped, its sense inverted or its constant moved by one. Otherwise a comparison becomes
// a select of 1 and 0, a select becomes a branch (package control), and a branch tests a comparison's
// result. So all that a core needs is some way to branch on each predicate.

// checkConditions fails if some comparison of two registers cannot decide a branch.
func (t *Table) checkConditions() error {
	for _, c := range []struct {
		pred ir.Pred
		name string
	}{{ir.EQ, "equal (a == b)"}, {ir.SLT, "signed less than (a < b)"}, {ir.ULT, "unsigned less than (a < b)"}} {
		if t.branchesOn(c.pred) || t.setsOn[c.pred] && t.branchesOn(ir.EQ) {
			continue
		}
		d := diag.Errorf(diag.Pos{}, "no instructions that the compiler may use can branch on %s", c.name)
		for _, e := range t.Set.Extensions {
			if len(e.Avoids) > 0 {
				d = e.Source.Errorf(e.Offset, "%s", d.Message)
			}
		}
		return d.Notef("describe a branch on it, or a compare and a jump on its flags; or avoid less")
	}
	return nil
}

// SetsOn reports whether a comparison can be had as a value without a branch.
func (t *Table) SetsOn(pred ir.Pred) bool { return t.setsOn[pred] }

// SetsOnAll reports whether every comparison of integers can.
func (t *Table) SetsOnAll() bool { return !slices.Contains(t.setsOn[ir.EQ:], false) }

// Selects reports whether some pattern chooses between two values of a type.
func (t *Table) Selects(typ ir.Type) bool {
	return len(t.familyFor(ir.OpSelectCmp, typ, typ).byRoot[ir.OpSelectCmp]) > 0
}

func (t *Table) branchesOn(pred ir.Pred) bool {
	return t.tests(ir.OpBrCmp, pred) || t.tests(ir.OpBrCmp, pred.Inverse())
}

// Cheapest returns the best of the ways to write c, given what each costs.
func (s *Selector) Cheapest(c regform.Comparison, cost func(c regform.Comparison, inverted bool) costs.Cost) (best regform.Comparison, inverted bool, least costs.Cost) {
	best, least = c, cost(c, false)
	if least <= costs.Instruction {
		return best, false, least
	}
	if price := cost(c.Inverse(), true); price < least {
		best, inverted, least = c.Inverse(), true, price
	}
	near, ok := s.Neighbour(c)
	if !ok || least <= costs.Instruction {
		return best, inverted, least
	}
	// Of two constants that both need a register, the one that is quicker to load is better.
	bias := costs.Cost(0)
	if here, there := loadsAtOnce(s.F.Inst(c.Right).Aux), loadsAtOnce(s.F.Inst(near.Right).Aux); here && !there {
		bias = costs.Instruction
	} else if there && !here {
		bias = -1
	}
	if price := cost(near, false); price+bias < least {
		best, inverted, least = near, false, price
	}
	if price := cost(near.Inverse(), true); price+bias < least {
		best, inverted, least = near.Inverse(), true, price
	}
	return best, inverted, least
}

// shapeBranch rewrites a branch into the form that is cheapest to match.
func (s *Selector) shapeBranch(v ir.Value) {
	c := s.testByShift(v, s.ComparisonAt(v))
	cost := func(c regform.Comparison, _ bool) costs.Cost {
		return s.CostOf(ir.OpBrCmp, ir.Void, uint8(c.Pred), c.Left, c.Right)
	}
	best, inverted, least := s.Cheapest(c, cost)
	if least == costs.Impossible {
		best, inverted, _ = s.Cheapest(s.AsTestOfZero(v, c), cost)
	}
	s.SetComparison(v, best)
	if inverted {
		succs := s.F.Succs(s.Block)
		succs[0], succs[1] = succs[1], succs[0]
		s.Freq.Taken[s.Block] = 1 - s.Freq.Taken[s.Block]
	}
}

// testByShift tests a run of bits by shifting the others out, where the mask would need a register.
func (s *Selector) testByShift(user ir.Value, c regform.Comparison) regform.Comparison {
	f := s.F
	if !s.TestsZero(c) || f.Op(c.Left) != ir.OpAnd || !s.isPrivate(c.Left) {
		return c
	}
	mask, ok := f.ConstValue(f.Arg(c.Left, 1))
	low, length := s.run(mask)
	if !ok || length == 0 || regform.FitsShort(mask) {
		return c
	}
	b, x := f.Before(user), f.Arg(c.Left, 0)
	switch {
	case length == 1:
		if c.Left = x; low < s.XLEN-1 {
			c.Left = b.BinaryImm(ir.OpShl, x, int64(s.XLEN-1-low))
		}
		if c.Pred == ir.EQ {
			c.Pred = ir.SGE
		} else {
			c.Pred = ir.SLT
		}
	case low == 0:
		c.Left = b.BinaryImm(ir.OpShl, x, int64(s.XLEN-length))
	case low+length == s.XLEN:
		c.Left = b.BinaryImm(ir.OpLShr, x, int64(low))
	case low+length == regform.WordBits && s.HasWordForm(ir.OpLShr):
		c.Left = b.Emit(ir.Inst{Op: ir.OpLShr, Type: s.X, Sub: regform.WordBits}, x, s.Constant(int64(low)))
	}
	return c
}

// AsTestOfZero returns c as a test of whether some value, computed before user, is zero.
func (s *Selector) AsTestOfZero(user ir.Value, c regform.Comparison) regform.Comparison {
	b := s.F.Before(user)
	zero := s.Constant(0)
	if !c.Pred.IsEquality() {
		test := ir.NE
		if s.SetCost(c.Inverse()) < s.SetCost(c) {
			c, test = c.Inverse(), ir.EQ
		}
		return regform.Comparison{Pred: test, Left: s.EmitComparison(&b, c), Right: zero}
	}
	switch value, constant := s.F.ConstValue(c.Right); {
	case constant && value == 0:
	case constant && regform.FitsShort(-value):
		c.Left = b.BinaryImm(ir.OpAdd, c.Left, -value)
	default:
		c.Left = b.Binary(ir.OpXor, c.Left, c.Right)
	}
	c.Right = zero
	return c
}

func (s *Selector) directSetCost(c regform.Comparison, inverted bool) costs.Cost {
	cost := s.CostOf(ir.OpICmp, s.X, uint8(c.Pred), c.Left, c.Right)
	if inverted && cost != costs.Impossible {
		cost += costs.Instruction
	}
	return cost
}

// SetCost estimates what it takes to have c as 0 or 1 without a branch.
func (s *Selector) SetCost(c regform.Comparison) costs.Cost {
	switch {
	case !s.Table.setsOn[c.Pred]:
		return costs.Impossible
	case c.Pred.IsEquality() && s.F.IsConst(c.Right, 0):
		return costs.Instruction
	case c.Pred.IsEquality():
		return 2 * costs.Instruction
	}
	_, _, cost := s.Cheapest(c, s.directSetCost)
	return cost
}

// shapeComparison rewrites a comparison whose result is needed into the form that is cheapest to match.
func (s *Selector) shapeComparison(v ir.Value) {
	f := s.F
	c := s.testByShift(v, s.ComparisonAt(v))
	best, inverted, least := s.Cheapest(c, s.directSetCost)
	if c.Pred.IsEquality() && least > costs.Instruction && s.Table.tests(ir.OpICmp, ir.ULT) {
		best, inverted = s.AsTestOfZero(v, c), false
		if best.Pred == ir.NE {
			best.Pred = ir.UGT
		} else {
			best.Pred, best.Right = ir.ULT, s.Constant(1)
		}
	}
	if inverted {
		b := f.Before(v)
		f.Rewrite(v, ir.OpXor, s.EmitComparison(&b, best), s.Constant(1))
	} else {
		s.SetComparison(v, best)
	}
}
