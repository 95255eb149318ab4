package isel

import (
	"math/bits"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// A condition has five uses: a branch on a comparison or on a boolean, a comparison that gives a
// boolean, and a select on a comparison or on a boolean. Promotion makes a boolean a comparison
// with zero, which leaves three. Each is legal where a pattern matches it, perhaps with its
// operands swapped, its sense inverted or its constant moved by one. Otherwise a comparison becomes
// a select of 1 and 0, a select becomes a branch (selects.go), and a branch tests a comparison's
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

// Condition says what becomes of one use of a comparison of two registers.
type Condition struct {
	Form   string
	Pred   ir.Pred
	Action string
}

// Conditions lists what becomes of each use of equality and of the two orders.
func (t *Table) Conditions() []Condition {
	var list []Condition
	selects := len(t.families[integerFamily].byRoot[ir.OpSelectCmp]) > 0
	for _, pred := range [...]ir.Pred{ir.EQ, ir.SLT, ir.ULT} {
		branch, value, choice := "expanded: a comparison, then a branch", "expanded: a branch", "expanded: a branch"
		if t.branchesOn(pred) {
			branch = "legal"
		}
		switch {
		case t.tests(ir.OpICmp, pred):
			value = "legal"
		case t.setsOn[pred]:
			value = "expanded"
		case selects:
			value = "expanded: a conditional move"
		}
		if selects {
			choice = "expanded: a conditional move"
		}
		list = append(list, Condition{"branch", pred, branch}, Condition{"compare", pred, value}, Condition{"select", pred, choice})
	}
	return list
}

func (t *Table) branchesOn(pred ir.Pred) bool {
	return t.tests(ir.OpBrCmp, pred) || t.tests(ir.OpBrCmp, pred.Inverse())
}

func (s *Selector) comparisonAt(v ir.Value) comparison {
	return comparison{pred: s.f.Inst(v).Pred(), left: s.f.Arg(v, 0), right: s.f.Arg(v, 1)}
}

func (c comparison) inverse() comparison {
	c.pred = c.pred.Inverse()
	return c
}

func (s *Selector) setComparison(v ir.Value, c comparison) {
	args := s.f.Args(v)
	args[0], args[1], s.f.Inst(v).Sub = c.left, c.right, uint8(c.pred)
}

// cheapest returns the best of the ways to write c, given what each costs.
func (s *Selector) cheapest(c comparison, cost func(c comparison, inverted bool) int32) (best comparison, inverted bool, least int32) {
	best, least = c, cost(c, false)
	if least <= instruction {
		return best, false, least
	}
	if price := cost(c.inverse(), true); price < least {
		best, inverted, least = c.inverse(), true, price
	}
	near, ok := s.neighbour(c)
	if !ok || least <= instruction {
		return best, inverted, least
	}
	// Of two constants that both need a register, the one that is quicker to load is better.
	bias := int32(0)
	if here, there := loadsAtOnce(s.f.Inst(c.right).Aux), loadsAtOnce(s.f.Inst(near.right).Aux); here && !there {
		bias = instruction
	} else if there && !here {
		bias = -1
	}
	if price := cost(near, false); price+bias < least {
		best, inverted, least = near, false, price
	}
	if price := cost(near.inverse(), true); price+bias < least {
		best, inverted, least = near.inverse(), true, price
	}
	return best, inverted, least
}

// shapeBranch rewrites a branch into the form that is cheapest to match.
func (s *Selector) shapeBranch(v ir.Value) {
	c := s.testByShift(v, s.comparisonAt(v))
	cost := func(c comparison, _ bool) int32 { return s.costOf(ir.OpBrCmp, ir.Void, uint8(c.pred), c.left, c.right) }
	best, inverted, least := s.cheapest(c, cost)
	if least == impossible {
		best, inverted, _ = s.cheapest(s.asTestOfZero(v, c), cost)
	}
	s.setComparison(v, best)
	if inverted {
		succs := s.f.Succs(s.block)
		succs[0], succs[1] = succs[1], succs[0]
		s.Freq.Taken[s.block] = 1 - s.Freq.Taken[s.block]
	}
}

// testByShift tests a run of bits by shifting the others out, where the mask would need a register.
func (s *Selector) testByShift(user ir.Value, c comparison) comparison {
	f := s.f
	if !c.pred.IsEquality() || !f.IsConst(c.right, 0) || f.Op(c.left) != ir.OpAnd || !s.usedOnce(c.left) || f.Inst(c.left).Block != s.block {
		return c
	}
	mask, ok := f.ConstValue(f.Arg(c.left, 1))
	low, length := s.run(mask)
	if !ok || length == 0 || fitsShort(mask) {
		return c
	}
	b, x := f.Before(user), f.Arg(c.left, 0)
	switch {
	case length == 1:
		if c.left = x; low < s.xlen-1 {
			c.left = b.BinaryImm(ir.OpShl, x, int64(s.xlen-1-low))
		}
		c.pred = ir.SGE - (c.pred - ir.EQ)
	case low == 0:
		c.left = b.BinaryImm(ir.OpShl, x, int64(s.xlen-length))
	case low+length == s.xlen:
		c.left = b.BinaryImm(ir.OpLShr, x, int64(low))
	case low+length == wordBits && s.hasWordForm(ir.OpLShr):
		c.left = b.Emit(ir.Inst{Op: ir.OpLShr, Type: s.x, Sub: wordBits}, x, s.constant(int64(low)))
	}
	return c
}

// asTestOfZero returns c as a test of whether some value, computed before user, is zero.
func (s *Selector) asTestOfZero(user ir.Value, c comparison) comparison {
	b := s.f.Before(user)
	zero := s.constant(0)
	if !c.pred.IsEquality() {
		test := ir.NE
		if s.setCost(c.inverse()) < s.setCost(c) {
			c, test = c.inverse(), ir.EQ
		}
		return comparison{pred: test, left: s.emitComparison(&b, c), right: zero}
	}
	switch value, constant := s.f.ConstValue(c.right); {
	case constant && value == 0:
	case constant && fitsShort(-value):
		c.left = b.BinaryImm(ir.OpAdd, c.left, -value)
	default:
		c.left = b.Binary(ir.OpXor, c.left, c.right)
	}
	c.right = zero
	return c
}

func (s *Selector) emitComparison(b *ir.Builder, c comparison) ir.Value {
	return b.Emit(ir.Inst{Op: ir.OpICmp, Type: s.x, Sub: uint8(c.pred)}, c.left, c.right)
}

func (s *Selector) directSetCost(c comparison, inverted bool) int32 {
	cost := s.costOf(ir.OpICmp, s.x, uint8(c.pred), c.left, c.right)
	if inverted && cost != impossible {
		cost += instruction
	}
	return cost
}

// setCost estimates what it takes to have c as 0 or 1 without a branch.
func (s *Selector) setCost(c comparison) int32 {
	switch {
	case !s.table.setsOn[c.pred]:
		return impossible
	case c.pred.IsEquality() && s.f.IsConst(c.right, 0):
		return instruction
	case c.pred.IsEquality():
		return 2 * instruction
	}
	_, _, cost := s.cheapest(c, s.directSetCost)
	return cost
}

// shapeComparison rewrites a comparison whose result is needed into the form that is cheapest to match.
func (s *Selector) shapeComparison(v ir.Value) {
	f := s.f
	c := s.testByShift(v, s.comparisonAt(v))
	best, inverted, least := s.cheapest(c, s.directSetCost)
	if c.pred.IsEquality() && least > instruction && s.table.tests(ir.OpICmp, ir.ULT) {
		best, inverted = s.asTestOfZero(v, c), false
		if best.pred == ir.NE {
			best.pred = ir.UGT
		} else {
			best.pred, best.right = ir.ULT, s.constant(1)
		}
	}
	if inverted {
		b := f.Before(v)
		f.Rewrite(v, ir.OpXor, s.emitComparison(&b, best), s.constant(1))
	} else {
		s.setComparison(v, best)
	}
}

// powerOfTwo returns the logarithm of a value that is a power of two, and else -1.
func powerOfTwo(value int64) int {
	if bits.OnesCount64(uint64(value)) != 1 {
		return -1
	}
	return bits.TrailingZeros64(uint64(value))
}
