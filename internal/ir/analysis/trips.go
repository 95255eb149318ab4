package analysis

import (
	"math/bits"

	"rivet/internal/ir"
)

// Exit is the test in a loop's latch that ends it when a recurrence with a constant step reaches a limit.
type Exit struct {
	Compare ir.Value
	Counter Recurrence
	Limit   ir.Value
	// GoesOn is the comparison of the counter with the limit under which the loop goes on.
	GoesOn ir.Pred
	To     ir.Block
	Only   bool // the loop has no other exit
	Shared bool // the branch tests something else too
	// NoWrap says that the counter cannot pass the limit by wrapping round. So the test is sure to end the loop, after
	// the rounds that Trips gives.
	NoWrap bool
}

// Exit returns the test in the latch, if it is of that kind.
func (r *Recurrences) Exit() (Exit, bool) {
	f := r.F
	branch, succs := f.Terminator(r.Latch), f.Succs(r.Latch)
	if f.Op(branch) != ir.OpBr || r.Contains(succs[0]) == r.Contains(succs[1]) {
		return Exit{}, false
	}
	// The loop may go on only if two things hold, or end if either does. Then each is an exit.
	condition, both := f.Arg(branch, 0), ir.OpOr
	if r.Contains(succs[0]) {
		both = ir.OpAnd
	}
	if f.Op(condition) != both {
		return r.exitOn(condition)
	}
	e, ok := r.exitOn(f.Arg(condition, 0))
	if !ok {
		e, ok = r.exitOn(f.Arg(condition, 1))
	}
	e.Only, e.Shared = false, true
	return e, ok
}

func (r *Recurrences) exitOn(compare ir.Value) (Exit, bool) {
	f, succs := r.F, r.F.Succs(r.Latch)
	if f.Op(compare) != ir.OpICmp {
		return Exit{}, false
	}
	counter, e := f.Arg(compare, 0), Exit{Compare: compare, Limit: f.Arg(compare, 1), GoesOn: f.Inst(compare).Pred(), To: succs[1], Only: true}
	if r.Contains(e.To) {
		e.GoesOn, e.To = e.GoesOn.Inverse(), succs[0]
	}
	if r.Of(counter) == nil {
		counter, e.Limit, e.GoesOn = e.Limit, counter, e.GoesOn.Swapped()
	}
	if r.Of(counter) == nil || !r.Of(counter).Step.IsConstant() || !r.IsInvariant(e.Limit) {
		return Exit{}, false
	}
	e.Counter = *r.Of(counter)
	e.Counter.Step.Constant = ir.SignExtend(e.Counter.Step.Constant, f.Type(counter).Bits())
	e.NoWrap = r.cannotWrap(&e)
	for _, b := range r.Loops.Blocks(r.Loop) {
		for _, succ := range f.Succs(b) {
			e.Only = e.Only && (b == r.Latch || r.Contains(succ))
		}
	}
	return e, true
}

// largestStep keeps the arithmetic on steps clear of overflow.
const largestStep = 1 << 24

func (r *Recurrences) cannotWrap(e *Exit) bool {
	f, step, order := r.F, e.Counter.Step.Constant, e.GoesOn.Unsigned()
	rises := order == ir.ULT || order == ir.ULE
	switch {
	case step == 0, Magnitude(step) > largestStep, order == ir.EQ, order != ir.NE && rises != (step > 0):
		return false
	case Magnitude(step) == 1 && order != ir.ULE && order != ir.UGE:
		return true
	case order == ir.NE && r.landsOnLimit(e):
		return true
	}
	// Otherwise it takes a promise on the step. If that were broken the test would be of poison, which is undefined.
	// A test such as i + 3 < n needs the same promise on its offset.
	next, signed, unsigned := e.Counter.Value, !e.GoesOn.IsUnsigned(), !e.GoesOn.IsSigned()
	promises := func(sum ir.Value) bool {
		in, added := f.Inst(sum), f.Inst(f.Arg(sum, 1)).Aux
		signed = signed && in.Has(ir.NoSignedWrap|ir.Disjoint)
		unsigned = unsigned && (in.Has(ir.InBounds|ir.Disjoint) || in.Has(ir.NoUnsignedWrap) && added > 0)
		return signed || unsigned
	}
	if IsSum(f.Inst(next)) && f.Op(f.Arg(next, 1)) == ir.OpConst && !r.stepsOnce(next, step) && promises(next) {
		next = f.Arg(next, 0)
	}
	if f.Op(next) == ir.OpPhi {
		next = f.PhiValue(next, r.Latch)
	}
	return r.stepsOnce(next, step) && (promises(next) || r.stopsShort(e))
}

// landsOnLimit reports whether the step is a power of two, of which the counter's start and its limit are multiples.
func (r *Recurrences) landsOnLimit(e *Exit) bool {
	f, size, phi := r.F, Magnitude(e.Counter.Step.Constant), e.Counter.Value
	if f.Op(phi) != ir.OpPhi && r.stepsOnce(phi, e.Counter.Step.Constant) {
		phi = f.Arg(phi, 0)
	}
	if size&(size-1) != 0 || f.Op(phi) != ir.OpPhi || f.Inst(phi).Block != r.Header || !f.Type(phi).IsInt() {
		return false
	}
	zeros := min(KnownOf(f, f.PhiValue(phi, r.Preheader)).TrailingZeros(), KnownOf(f, e.Limit).TrailingZeros())
	return zeros >= bits.TrailingZeros64(uint64(size))
}

// stepsOnce reports whether next is the next value of a variable, by one addition of a step.
func (r *Recurrences) stepsOnce(next ir.Value, step int64) bool {
	f := r.F
	if !IsSum(f.Inst(next)) || !f.IsConst(f.Arg(next, 1), step) {
		return false
	}
	phi := f.Arg(next, 0)
	return f.Op(phi) == ir.OpPhi && f.Inst(phi).Block == r.Header && f.PhiValue(phi, r.Latch) == next
}

// stopsShort reports whether an unsigned counter has room beyond its limit for one more step.
func (r *Recurrences) stopsShort(e *Exit) bool {
	step := e.Counter.Step.Constant
	if step > 0 {
		return e.GoesOn.IsUnsigned() && KnownOf(r.F, e.Limit).IsNonNegative()
	}
	limit, isConstant := r.F.ConstValue(e.Limit)
	return isConstant && (e.GoesOn == ir.UGT && limit+1 >= -step || e.GoesOn == ir.UGE && limit >= -step)
}

// StopsEarly reports whether a loop with a NoWrap exit is sure to end before its counter has had every value, so that
// Trips is not zero.
func (r *Recurrences) StopsEarly(cfg *ir.CFG, e *Exit) bool {
	f, next := r.F, e.Counter.Value
	if f.Op(next) == ir.OpPhi {
		next = f.PhiValue(next, r.Latch)
	}
	// To come round to its first value again, the counter would have to wrap.
	promised := f.Inst(next).Has(ir.NoSignedWrap|ir.NoUnsignedWrap|ir.InBounds) && r.stepsOnce(next, e.Counter.Step.Constant)
	if promised || Magnitude(e.Counter.Step.Constant) > 1 {
		return true
	}
	// An address that moves in each round would have been every address, null among them.
	for _, b := range r.Loops.OwnBlocks(r.Loop) {
		for v := range f.Values(b) {
			if !f.Op(v).IsAccess() || f.Inst(v).Has(ir.Volatile) || !cfg.Dominates(b, r.Latch) {
				continue
			}
			address := r.Of(f.Arg(v, 0))
			if address != nil && address.Step.IsConstant() && f.Type(address.Value).Bits() <= f.Type(next).Bits() {
				return true
			}
		}
	}
	return e.GoesOn == ir.NE && r.startsApart(cfg, e)
}

// farthestGuard bounds the dominators of a loop that are searched for a test of its count.
const farthestGuard = 8

// startsApart reports whether a test before the loop has shown that the counter, a step before its start, is not at its
// limit. That is the test by which a loop that may not run at all is skipped.
func (r *Recurrences) startsApart(cfg *ir.CFG, e *Exit) bool {
	f, limit := r.F, AsLinear(r.F, e.Limit)
	distance, ok := limit.Plus(&e.Counter.Start, -1)
	distance.Constant += e.Counter.Step.Constant
	for b, n := r.Preheader, 0; ok && b != ir.Entry && n < farthestGuard; b, n = cfg.Idom(b), n+1 {
		branch := f.Terminator(cfg.Idom(b))
		if len(cfg.Preds(b)) != 1 || f.Op(branch) != ir.OpBr || f.Op(f.Arg(branch, 0)) != ir.OpICmp {
			continue
		}
		test, succs := f.Arg(branch, 0), f.Succs(cfg.Idom(b))
		holds := f.Inst(test).Pred()
		if succs[1] == b {
			holds = holds.Inverse()
		}
		x, y := AsLinear(f, f.Arg(test, 0)), AsLinear(f, f.Arg(test, 1))
		forwards, _ := x.Plus(&y, -1)
		backwards, _ := y.Plus(&x, -1)
		if succs[0] != succs[1] && !holds.Holds(0, 0) && (forwards == distance || backwards == distance) {
			return true
		}
	}
	return false
}

// Magnitude returns the absolute value of n.
func Magnitude(n int64) uint64 { return uint64(max(n, -n)) }

// Trips computes before the loop how often its latch runs, if no other exit is taken. The exit must be NoWrap. The
// result has the width of the counter, so it is 0 for a loop that goes through all the counter's values.
//
// With a builder that folds, a count that is constant comes out as a constant. There is a division only for an order
// with a step that is no power of two.
func (e *Exit) Trips(b *ir.Builder) ir.Value {
	f, t := b.F, b.F.Type(e.Counter.Value).AsInt()
	step, limit := e.Counter.Step.Constant, AsLinear(f, e.Limit)
	size := int64(Magnitude(step))
	var distance ir.Value // that the counter has to go, which is best found before either end is computed
	difference, ok := limit.Plus(&e.Counter.Start, -1)
	if directed, _ := new(Linear).Plus(&difference, step/size); ok && size == 1 && e.GoesOn == ir.NE {
		directed.Constant++
		return directed.Emit(b, t)
	} else if ok {
		distance = directed.Emit(b, t)
	} else if from, to := e.Counter.Start.Emit(b, t), limit.Emit(b, t); step > 0 {
		distance = b.Binary(ir.OpSub, to, from)
	} else {
		distance = b.Binary(ir.OpSub, from, to)
	}
	if e.GoesOn == ir.NE {
		// The distance is a multiple of the step, so dividing is shifting and multiplying by an inverse.
		twos := bits.TrailingZeros64(uint64(size))
		return b.BinaryImm(ir.OpAdd, b.BinaryImm(ir.OpMul, b.BinaryImm(ir.OpLShr, distance, int64(twos)), inverse(size>>twos)), 1)
	}
	if order := e.GoesOn.Unsigned(); order == ir.ULT || order == ir.UGT {
		distance = b.BinaryImm(ir.OpSub, distance, 1)
	}
	// If it goes on at all, it does so from the start, and after each whole step that fits in the distance.
	var steps ir.Value
	if size&(size-1) == 0 {
		steps = b.BinaryImm(ir.OpLShr, distance, int64(bits.TrailingZeros64(uint64(size))))
	} else {
		steps = b.BinaryImm(ir.OpUDiv, distance, size)
	}
	goesOn := b.Cmp(e.GoesOn, e.Counter.Start.Emit(b, t), b.Convert(ir.OpPtrToInt, t, e.Limit))
	return b.Select(goesOn, b.BinaryImm(ir.OpAdd, steps, 2), f.Const(t, 1))
}

// inverse returns the inverse of an odd number modulo 2^64, by Newton's method: each round doubles the bits that are right.
func inverse(odd int64) int64 {
	x := odd // right in three bits
	for range 5 {
		x *= 2 - odd*x
	}
	return x
}
