package opt

import (
	"slices"

	"rivet/internal/ir"
)

// recurrence is a value that is start in a loop's first round, and grows by step in each.
type recurrence struct {
	value       ir.Value
	start, step linear

	// The rest is for strength reduction.
	weight      float32 // how often it is computed in a round
	inner       int32   // uses by other recurrences and by the loop's phis
	addresses   int32   // uses as an address
	others      int32   // other uses in the loop, bar the exit test
	family      int     // or noFamily
	serves      uint32  // the families that need it, a bit for each
	isIncrement bool
}

// recurrences finds those of one loop, which has a preheader and one latch.
type recurrences struct {
	f     *ir.Func
	cfg   ir.CFG
	loops ir.Loops

	loop             ir.Loop
	preheader, latch ir.Block
	width            int // of a register
	found            []recurrence
	index            []int32 // by value, plus one: its place in found
}

func (r *recurrences) of(v ir.Value) *recurrence {
	if int(v) >= len(r.index) || r.index[v] == 0 {
		return nil
	}
	return &r.found[r.index[v]-1]
}

func (r *recurrences) isInvariant(v ir.Value) bool {
	return !r.loops.Contains(r.loop, r.f.Inst(v).Block)
}

func (r *recurrences) isScalar(t ir.Type) bool {
	return (t.IsInt() || t.IsPtr()) && t.Bits() <= r.width && t.Bits() >= 32
}

func isSum(in *ir.Inst) bool {
	return in.Op == ir.OpAdd || in.Op == ir.OpPtrAdd || in.Op == ir.OpOr && in.Has(ir.Disjoint)
}

// invariant returns a value from outside the loop as a sum. It takes off constants, so that
// neighbouring addresses are seen to be such.
func (r *recurrences) invariant(v ir.Value) (sum linear) {
	f := r.f
	for n := 0; n < maxTerms && isSum(f.Inst(v)) && f.Op(f.Arg(v, 1)) == ir.OpConst; n++ {
		v, sum.constant = f.Arg(v, 0), sum.constant+f.Inst(f.Arg(v, 1)).Aux
	}
	switch in := *f.Inst(v); in.Op {
	case ir.OpConst:
		sum.constant += in.Aux
		return sum
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		v, sum.constant = f.Address(in.Type, sym, 0), sum.constant+offset
	}
	sum.terms[0] = multiple{value: v, factor: 1}
	return sum
}

// find lists the recurrences, each after those that it is made from.
func (r *recurrences) find() {
	f := r.f
	for _, known := range r.found {
		r.index[known.value] = 0
	}
	r.found = r.found[:0]
	r.index = append(r.index, make([]int32, len(f.Insts)-len(r.index))...)
	for phi := range f.Phis(r.loops.All[r.loop].Header) {
		if step, ok := r.stepOf(phi); ok && r.isScalar(f.Type(phi)) {
			r.add(recurrence{value: phi, start: r.invariant(f.PhiValue(phi, r.preheader)), step: step, weight: 1})
		}
	}
	for _, b := range r.loops.OwnBlocks(r.loop) {
		weight := float32(1)
		if !r.cfg.Dominates(b, r.latch) {
			weight = 0.4
		}
		for v := range f.Values(b) {
			if in := f.Inst(v); in.Op.IsPure() && r.isScalar(in.Type) && slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return r.of(arg) != nil }) {
				if start, step, ok := r.derive(v); ok && step != (linear{}) {
					r.add(recurrence{value: v, start: start, step: step, weight: weight})
				}
			}
		}
	}
}

func (r *recurrences) add(found recurrence) {
	found.family = noFamily
	r.found = append(r.found, found)
	r.index[found.value] = int32(len(r.found))
}

// longestStep bounds the additions between a phi and its next value.
const longestStep = 16

// stepOf returns what each round adds to a phi, if that is always the same.
func (r *recurrences) stepOf(phi ir.Value) (step linear, ok bool) {
	f, v := r.f, r.f.PhiValue(phi, r.latch)
	for range longestStep {
		in, sign := f.Inst(v), int64(1)
		if in.Op == ir.OpSub {
			sign = -1
		} else if !isSum(in) {
			break
		}
		rest, added := f.Arg(v, 0), f.Arg(v, 1)
		if sign > 0 && !r.isInvariant(added) {
			rest, added = added, rest
		}
		if !r.isInvariant(added) {
			break
		}
		term := r.invariant(added)
		if step, ok = step.plus(&term, sign); !ok {
			break
		}
		v = rest
	}
	return step, ok && v == phi && step != linear{}
}

// operand returns v as a start and a step, if it is a recurrence or an invariant.
func (r *recurrences) operand(v ir.Value) (start, step linear, ok bool) {
	if known := r.of(v); known != nil {
		return known.start, known.step, true
	}
	if !r.makeInvariant(v, hoistedDepth) {
		return start, step, false
	}
	return r.invariant(v), step, true
}

const hoistedDepth = 3

// makeInvariant moves arithmetic on invariants before the loop, and reports whether v is then outside it. Taking
// an address apart leaves such arithmetic wherever the address was.
func (r *recurrences) makeInvariant(v ir.Value, depth int) bool {
	if r.isInvariant(v) {
		return true
	}
	in := r.f.Inst(v)
	cheap := isSum(in) || in.Op == ir.OpMul || in.Op == ir.OpShl || in.Op == ir.OpSExt || in.Op == ir.OpZExt
	if depth == 0 || !cheap || slices.ContainsFunc(r.f.Args(v), func(arg ir.Value) bool { return !r.makeInvariant(arg, depth-1) }) {
		return false
	}
	r.f.MoveBefore(v, r.f.Terminator(r.preheader))
	return true
}

func (r *recurrences) derive(v ir.Value) (start, step linear, ok bool) {
	f := r.f
	in := *f.Inst(v)
	if in.Op == ir.OpPtrToInt || in.Op == ir.OpIntToPtr {
		start, step, _ = r.operand(f.Arg(v, 0))
		return start, step, f.Type(f.Arg(v, 0)).Bits() == in.Type.Bits()
	}
	if in.Op == ir.OpXor && f.IsConst(f.Arg(v, 1), -1) {
		x := r.of(f.Arg(v, 0))
		start, _ = (&linear{constant: -1}).plus(&x.start, -1)
		step, _ = step.plus(&x.step, -1)
		return start, step, true
	}
	if !isSum(&in) && in.Op != ir.OpSub && in.Op != ir.OpMul && in.Op != ir.OpShl {
		return start, step, false
	}
	x, y := f.Arg(v, 0), f.Arg(v, 1)
	if in.Op == ir.OpMul && r.of(x) == nil {
		x, y = y, x
	}
	xStart, xStep, xOK := r.operand(x)
	yStart, yStep, yOK := r.operand(y)
	factor, constant := f.ConstValue(y)
	var stepOK bool
	switch {
	case !xOK || !yOK:
	case in.Op == ir.OpShl && (!constant || uint64(factor) >= uint64(in.Type.Bits())):
	case in.Op == ir.OpShl, in.Op == ir.OpMul && constant:
		if in.Op == ir.OpShl {
			factor = 1 << factor
		}
		start, ok = start.plus(&xStart, factor)
		step, stepOK = step.plus(&xStep, factor)
	case in.Op == ir.OpMul:
		start, ok = xStart.times(y)
		step, stepOK = xStep.times(y)
		ok = ok && r.isInvariant(y)
	default:
		if factor = 1; in.Op == ir.OpSub {
			factor = -1
		}
		start, ok = xStart.plus(&yStart, factor)
		step, stepOK = xStep.plus(&yStep, factor)
	}
	return start, step, ok && stepOK
}
