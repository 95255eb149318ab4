package legal

import (
	"math/bits"

	"rivet/internal/ir"
)

// A product with a constant can be a few shifts and additions. Whether that pays depends on the core: a multiplier may
// take one cycle or forty.

// shiftSum is a constant as a sum and a difference of powers of two, a bit for each.
type shiftSum struct{ added, subtracted uint64 }

// shiftPlan multiplies by one sum, then by another, and then shifts left.
type shiftPlan struct {
	first, second shiftSum
	shift         int
	cost          Cost
}

var timesOne = shiftSum{added: 1}

// sumFor returns the cheaper of the binary form of c and its non-adjacent form, which has the fewest terms.
func (t *Target) sumFor(c int64) shiftSum {
	magnitude := uint64(max(c, -c))
	half := magnitude >> 1
	changed := half ^ (magnitude + half)
	s := shiftSum{added: (magnitude + half) & changed, subtracted: half & changed}
	if c < 0 {
		return shiftSum{added: s.subtracted, subtracted: s.added}
	}
	if binary := (shiftSum{added: magnitude}); t.sumCost(binary) <= t.sumCost(s) {
		return binary
	}
	return s
}

func (t *Target) sumCost(s shiftSum) Cost {
	all, scaled := s.added|s.subtracted, s.added&t.ScaledSums
	if scaled == s.added {
		scaled &= scaled - 1 // one term must be there to add the others to
	}
	count := bits.OnesCount64(all&^1&^scaled) + bits.OnesCount64(all)
	if s.added != 0 {
		count-- // otherwise the first term is subtracted from zero
	}
	return Cost(count) * Instruction
}

// planFor tries c by itself, and with each factor that is next to a power of two.
func (t *Target) planFor(c int64) shiftPlan {
	shift := bits.TrailingZeros64(uint64(c)) % 64
	odd := c >> shift
	plan := func(first, second shiftSum) shiftPlan {
		return shiftPlan{first, second, shift, t.sumCost(first) + t.sumCost(second) + Cost(min(shift, 1))*Instruction}
	}
	best := plan(t.sumFor(odd), timesOne)
	for power := int64(2); best.cost > 2*Instruction && power < max(odd, -odd)/2 && power < 1<<32; power *= 2 {
		for _, factor := range [...]int64{power - 1, power + 1} {
			if factor == 1 || odd%factor != 0 {
				continue
			}
			if p := plan(t.sumFor(factor), t.sumFor(odd/factor)); p.cost < best.cost {
				best = p
			}
		}
	}
	return best
}

// ShiftsCost returns what a product with a constant takes as shifts and additions.
func (t *Target) ShiftsCost(c int64) Cost { return t.planFor(c).cost }

// costOf returns what an operation on registers takes.
func (l *Legalizer) costOf(op ir.Op, t ir.Type) Cost {
	if l.target.Cost == nil {
		return Instruction
	}
	return l.target.Cost(Operation{Op: op, Type: t})
}

// The most that shifts and additions may take in place of a call to the library: in any case, and where speed counts.
const (
	shortShifts = 7 * Instruction
	longShifts  = 23 * Instruction
)

// multipliesByShifts reports whether a multiplication by y is better made of shifts and additions.
func (l *Legalizer) multipliesByShifts(y ir.Value) bool {
	c, ok := l.f.ConstValue(y)
	if !ok || bits.OnesCount64(uint64(max(c, -c))) <= 1 {
		return ok
	}
	fits, shifts := l.holds(l.typeOf(y)), l.target.ShiftsCost(c)
	switch {
	case !l.multiply:
		return shifts <= shortShifts || fits && !l.target.Size && shifts <= longShifts
	case l.target.Size:
		return fits && shifts <= 2*Instruction
	}
	// The constant needs an instruction too, except in a loop.
	return fits && shifts <= l.costOf(ir.OpMul, l.typeOf(y))+Perhaps
}

func (l *Legalizer) productByShifts(x ir.Value, c int64) ir.Value {
	plan := l.target.planFor(c)
	if c == 0 || plan.shift >= l.typeOf(x).Bits() {
		return l.like(x, 0)
	}
	return l.shl(l.sumOfShifts(l.sumOfShifts(x, plan.first), plan.second), plan.shift)
}

func (l *Legalizer) sumOfShifts(x ir.Value, s shiftSum) ir.Value {
	sum := l.like(x, 0)
	for i, terms := range [2]uint64{s.added, s.subtracted} {
		for ; terms != 0; terms &= terms - 1 {
			if n := bits.TrailingZeros64(terms); n < l.typeOf(x).Bits() {
				sum = l.binary([2]ir.Op{ir.OpAdd, ir.OpSub}[i], sum, l.shl(x, n))
			}
		}
	}
	return sum
}
