package jit

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// stride is what a value gains from one turn to the next.
type stride struct {
	step int64
	// word says that this holds only for its low 32 bits, of 64.
	word bool
}

// strides finds them for the values of a turn.
type strides struct {
	*turn
	unit *specialise.Unit
	// size is that of a register, and steps has the strides of those that the turn carries round.
	size  uint8
	steps map[specialise.Var]stride
}

// These keep a stride far from overflow, and the search for one short.
const longestStride, deepestStride = 1 << 16, 6

// stridesOf reports whether the turn only steps registers, but for those that nothing sees from the top of a turn.
func (c *compiler) stridesOf(t *turn) (s strides, ok bool) {
	s = strides{t, &c.unit, uint8(c.hart.Set.XLEN / 8), map[specialise.Var]stride{}}
	for left := t.written &^ t.unseen(); left != 0; left &= left - 1 {
		r := specialise.Var(bits.TrailingZeros32(left))
		if s.steps[r], ok = s.stepOf(r); !ok {
			return s, false
		}
	}
	return s, true
}

// stepOf follows the last value of a register back to its first, through additions of constants.
func (s *strides) stepOf(r specialise.Var) (x stride, ok bool) {
	v := s.final[r]
	if op := s.definition(v); op != nil {
		x.word = op.Narrow
	}
	for op := s.definition(v); op != nil; op = s.definition(v) {
		k, isConstant := s.unit.Constant(op.Args[1])
		if op.Code != specialise.Add || !isConstant || max(k, -k) > specialise.MaxOffset || !x.word && op.Size != s.size {
			return x, false
		}
		x.step, v = x.step+k, op.Args[0]
	}
	return x, v == r
}

func (s *strides) of(v specialise.Var) (stride, bool) { return s.within(v, deepestStride) }

func (s *strides) within(v specialise.Var, depth int) (x stride, ok bool) {
	op := s.definition(v)
	if op == nil {
		return s.steps[v], true
	}
	if depth == 0 || !isSpeculable(*op) || op.Args[2] != specialise.None {
		return x, false
	}
	x, ok = s.within(op.Args[0], depth-1)
	y, isKnown := s.within(op.Args[1], depth-1)
	count, isConstant := s.unit.Constant(op.Args[1])
	switch x.word = x.word || y.word || op.Size < s.size; {
	case !ok || !isKnown:
		return x, false
	case op.Code == specialise.Add:
		x.step += y.step
	case op.Code == specialise.Sub:
		x.step -= y.step
	case op.Code == specialise.Shl && isConstant && count >= 0 && count < 8:
		x.step <<= count
	default:
		return stride{}, s.lasts(v)
	}
	return x, max(x.step, -x.step) <= longestStride
}

// count is a test that passes for as long as a distance has not been used up.
type count struct {
	// distance is a value of size bytes, which falls by step on each turn.
	distance specialise.Var
	size     uint8
	step     int64
	// test must pass on the first turn too, if isOrdered. Otherwise the distance could have wrapped.
	test      test
	isOrdered bool
}

// asCount returns a test as one, if it compares something that steps with something that lasts.
func (s *strides) asCount(x test) (c count, ok bool) {
	if s.lasts(x.a) {
		x.pred, x.a, x.b = x.pred.Swapped(), x.b, x.a
	}
	moving, ok := s.of(x.a)
	if !ok || moving.step == 0 || !s.lasts(x.b) {
		return c, false
	}
	from, to, pred := x.a, x.b, x.pred
	if c = (count{size: x.size, step: moving.step, test: x}); c.step < 0 {
		from, to, pred, c.step = to, from, pred.Swapped(), -c.step
	}
	c.isOrdered = pred == ir.SLT || pred == ir.SLE || pred == ir.ULT || pred == ir.ULE
	// The low halves tell of a sign-extended word too, unless it is compared as an unsigned number.
	if op := s.definition(x.a); moving.word && x.size == 8 {
		c.size, c.isOrdered = 4, op != nil && op.Narrow && (pred == ir.SLT || pred == ir.SLE)
	}
	c.distance = s.compute(specialise.Sub, c.size, to, from)
	return c, c.isOrdered || pred == ir.NE
}

// advance returns the operations that step the registers by so many turns, a constant or a value.
func (s *strides) advance(turns specialise.Var) (amounts []specialise.Var, ops []specialise.Op) {
	for r := range specialise.FirstFloat {
		x := s.steps[r]
		if x.step == 0 && !x.word {
			continue
		}
		op := specialise.Op{Code: specialise.Add, Size: s.size, Narrow: x.word, Dst: r, Args: [4]specialise.Var{r, s.times(turns, x.step)}}
		if x.word {
			op.Size = 4
		}
		amounts, ops = append(amounts, op.Args[1]), append(ops, op)
	}
	return amounts, ops
}

// times returns the product of a constant and a number of turns.
func (s *strides) times(turns specialise.Var, factor int64) specialise.Var {
	if k, ok := s.unit.Constant(turns); ok {
		return s.unit.NewConstant(k * factor)
	} else if factor == 1 {
		return turns
	}
	return s.compute(specialise.Mul, 8, turns, s.unit.NewConstant(factor))
}
