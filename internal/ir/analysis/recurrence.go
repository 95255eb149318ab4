package analysis

import (
	"slices"

	"rivet/internal/ir"
)

// Recurrence is a value that is Start in a loop's first round, and grows by Step in each, modulo its width.
type Recurrence struct {
	Value       ir.Value
	Start, Step Linear
}

// Recurrences finds those of one loop after another. Its zero value is ready for Find, which reuses its memory.
type Recurrences struct {
	// All lists them, each after those that it is made from. The header's phis are first.
	All []Recurrence
	// Hoist, if set, is called for cheap arithmetic on invariants that stands inside the loop, operands first. It must
	// move that to before the loop. Taking an address apart leaves such arithmetic wherever the address was.
	Hoist func(ir.Value)

	SimpleLoop
	widest int
	index  []int32 // by value, plus one: its place in All
}

// SimpleLoop is a loop with one way in and one way back.
type SimpleLoop struct {
	F     *ir.Func
	Loops *ir.Loops
	Loop  ir.Loop
	// Preheader goes nowhere but to Header, and Latch is the only other block that goes there.
	Preheader, Header, Latch ir.Block
}

// Preheader returns the one block that enters a loop and goes nowhere else, or NoBlock.
func Preheader(f *ir.Func, cfg *ir.CFG, loops *ir.Loops, loop ir.Loop) ir.Block {
	// Predecessors come in reverse postorder, so those outside the loop are first.
	preds := cfg.Preds(loops.All[loop].Header)
	if !loops.Contains(loop, preds[1]) || f.Op(f.Terminator(preds[0])) != ir.OpJump {
		return ir.NoBlock
	}
	return preds[0]
}

// AsSimple describes a loop, if it is simple.
func AsSimple(f *ir.Func, cfg *ir.CFG, loops *ir.Loops, loop ir.Loop) (SimpleLoop, bool) {
	header := loops.All[loop].Header
	preds := cfg.Preds(header)
	s := SimpleLoop{F: f, Loops: loops, Loop: loop, Preheader: Preheader(f, cfg, loops, loop), Header: header, Latch: preds[len(preds)-1]}
	return s, s.Preheader != ir.NoBlock && len(preds) == 2
}

// Contains reports whether a block is in the loop.
func (s *SimpleLoop) Contains(b ir.Block) bool { return s.Loops.Contains(s.Loop, b) }

// IsInnermost reports whether the loop holds no other.
func (s *SimpleLoop) IsInnermost() bool { return s.Loops.All[s.Loop].Innermost }

// IsInvariant reports whether v is computed outside the loop.
func (s *SimpleLoop) IsInvariant(v ir.Value) bool { return !s.Contains(s.F.Inst(v).Block) }

// IsSum reports whether an instruction adds its two operands.
func IsSum(in *ir.Inst) bool {
	return in.Op == ir.OpAdd || in.Op == ir.OpPtrAdd || in.Op == ir.OpOr && in.Has(ir.Disjoint)
}

// Find lists the recurrences of a loop that are at most so wide, outside its inner loops.
func (r *Recurrences) Find(loop SimpleLoop, widest int) {
	for _, old := range r.All {
		r.index[old.Value] = 0
	}
	f := loop.F
	r.SimpleLoop, r.widest, r.All = loop, widest, r.All[:0]
	r.index = append(r.index, make([]int32, max(len(f.Insts)-len(r.index), 0))...)
	for phi := range f.Phis(r.Header) {
		if step, ok := r.stepOf(phi); ok && r.admits(f.Type(phi)) {
			r.add(Recurrence{phi, AsLinear(f, f.PhiValue(phi, r.Preheader)), step})
		}
	}
	isFound := func(v ir.Value) bool { return r.Index(v) >= 0 }
	for _, b := range r.Loops.OwnBlocks(r.Loop) {
		for v := range f.Values(b) {
			if in := f.Inst(v); !in.Op.IsPure() || !r.admits(in.Type) || !slices.ContainsFunc(f.Args(v), isFound) {
				continue
			}
			if start, step, ok := r.derive(v); ok && step != (Linear{}) {
				r.add(Recurrence{v, start, step})
			}
		}
	}
}

// narrowestRecurrence leaves out variables that would have to be extended before each use.
const narrowestRecurrence = 32

func (r *Recurrences) admits(t ir.Type) bool {
	return isInteger(t) && t.Bits() <= r.widest && t.Bits() >= narrowestRecurrence
}

func (r *Recurrences) add(found Recurrence) {
	r.All = append(r.All, found)
	r.index[found.Value] = int32(len(r.All))
}

// Index returns the place of v in All, or -1.
func (r *Recurrences) Index(v ir.Value) int {
	if int(v) >= len(r.index) {
		return -1
	}
	return int(r.index[v]) - 1
}

// Of returns the recurrence that v is, or nil.
func (r *Recurrences) Of(v ir.Value) *Recurrence {
	if i := r.Index(v); i >= 0 {
		return &r.All[i]
	}
	return nil
}

// longestStep bounds the additions between a phi and its next value.
const longestStep = 16

// stepOf returns what each round adds to a phi, if that is always the same.
func (r *Recurrences) stepOf(phi ir.Value) (step Linear, ok bool) {
	f, v := r.F, r.F.PhiValue(phi, r.Latch)
	for range longestStep {
		in, sign := f.Inst(v), int64(1)
		if in.Op == ir.OpSub {
			sign = -1
		} else if !IsSum(in) {
			break
		}
		rest, added := f.Arg(v, 0), f.Arg(v, 1)
		if sign > 0 && !r.IsInvariant(added) {
			rest, added = added, rest
		}
		if !r.IsInvariant(added) {
			break
		}
		term := AsLinear(f, added)
		if step, ok = step.Plus(&term, sign); !ok {
			break
		}
		v = rest
	}
	return step, ok && v == phi && step != Linear{}
}

// operand returns v as a start and a step, if it is a recurrence or an invariant.
func (r *Recurrences) operand(v ir.Value) (start, step Linear, ok bool) {
	if found := r.Of(v); found != nil {
		return found.Start, found.Step, true
	}
	if !r.makeInvariant(v, hoistedDepth) {
		return start, step, false
	}
	return AsLinear(r.F, v), step, true
}

const hoistedDepth = 3

// makeInvariant reports whether v is outside the loop, after offering it to Hoist.
func (r *Recurrences) makeInvariant(v ir.Value, depth int) bool {
	if r.IsInvariant(v) {
		return true
	}
	in := r.F.Inst(v)
	cheap := IsSum(in) || in.Op == ir.OpMul || in.Op == ir.OpShl || in.Op == ir.OpSExt || in.Op == ir.OpZExt
	if r.Hoist == nil || depth == 0 || !cheap {
		return false
	}
	if slices.ContainsFunc(r.F.Args(v), func(arg ir.Value) bool { return !r.makeInvariant(arg, depth-1) }) {
		return false
	}
	r.Hoist(v)
	return true
}

// derive works out a value of which some operand is a recurrence.
func (r *Recurrences) derive(v ir.Value) (start, step Linear, ok bool) {
	f := r.F
	in := *f.Inst(v)
	switch {
	case in.Op == ir.OpPtrToInt, in.Op == ir.OpIntToPtr:
		start, step, _ = r.operand(f.Arg(v, 0))
		return start, step, f.Type(f.Arg(v, 0)).Bits() == in.Type.Bits()
	case in.Op == ir.OpXor && f.IsConst(f.Arg(v, 1), -1):
		return scaled(Linear{Constant: -1}, Linear{}, r.Of(f.Arg(v, 0)).Start, r.Of(f.Arg(v, 0)).Step, -1)
	case !IsSum(&in) && !in.Op.IsRing() && in.Op != ir.OpShl:
		return start, step, false
	}
	x, y := f.Arg(v, 0), f.Arg(v, 1)
	if in.Op == ir.OpMul && r.Of(x) == nil {
		x, y = y, x
	}
	xStart, xStep, xOK := r.operand(x)
	yStart, yStep, yOK := r.operand(y)
	factor, constant := f.ConstValue(y)
	switch {
	case !xOK || !yOK:
		return start, step, false
	case in.Op == ir.OpShl:
		if !constant || uint64(factor) >= uint64(in.Type.Bits()) {
			return start, step, false
		}
		return scaled(Linear{}, Linear{}, xStart, xStep, 1<<factor)
	case in.Op == ir.OpMul && constant:
		return scaled(Linear{}, Linear{}, xStart, xStep, factor)
	case in.Op == ir.OpMul:
		start, startOK := xStart.times(y)
		step, stepOK := xStep.times(y)
		return start, step, startOK && stepOK && r.IsInvariant(y)
	case in.Op == ir.OpSub:
		return scaled(xStart, xStep, yStart, yStep, -1)
	}
	return scaled(xStart, xStep, yStart, yStep, 1)
}

// scaled returns the recurrence a + factor * b.
func scaled(aStart, aStep, bStart, bStep Linear, factor int64) (start, step Linear, ok bool) {
	start, startOK := aStart.Plus(&bStart, factor)
	step, stepOK := aStep.Plus(&bStep, factor)
	return start, step, startOK && stepOK
}
