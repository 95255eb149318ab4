package opt

import (
	"slices"

	"rivet/internal/ir"
)

// FoldShuffles removes named shuffles that undo others, also where lane-wise arithmetic lies between them, reads
// extracted lanes from before a shuffle, and removes the instructions that are then unused.
func FoldShuffles(f *ir.Func) {
	var cfg ir.CFG
	cfg.ComputeEdges(f)
	s := shuffleFolder{f: f, uses: f.CountUses(nil)}
	for _, block := range cfg.Order {
		for v := range f.Values(block) {
			s.b = f.Before(v)
			if simpler := s.fold(v); simpler != ir.None {
				s.inheritUses(simpler, v)
				f.Replace(v, simpler)
			}
		}
	}
	new(DeadCode).Run(f)
}

type shuffleFolder struct {
	f    *ir.Func
	b    ir.Builder
	uses []int32 // an upper bound; what is added here has one use unless it says more
}

// maxFoldDepth bounds how much arithmetic a shuffle or an extraction is moved through.
const maxFoldDepth = 6

func (s *shuffleFolder) usesOf(v ir.Value) int32 {
	if int(v) >= len(s.uses) {
		return 1
	}
	return s.uses[v]
}

func (s *shuffleFolder) inheritUses(v, old ir.Value) {
	s.uses = append(s.uses, make([]int32, len(s.f.Insts)-len(s.uses))...)
	s.uses[v] += s.uses[old]
}

func (s *shuffleFolder) fold(v ir.Value) ir.Value {
	f := s.f
	switch in := *f.Inst(v); {
	case in.Op == ir.OpShuffle:
		mask, x, y := f.Masks[in.Aux], f.Arg(v, 0), f.Arg(v, 1)
		if folded := FoldShuffle(f, mask, x, y); folded != ir.None {
			return folded
		}
		// Moving it to the leaves of the arithmetic pays if it undoes a shuffle there, and stays on at most one other.
		if undone, left := s.survey(mask, x, y, 0); mask.Name > ir.MaskSplat && undone > 0 && left <= 1 {
			return s.push(mask, x, y, 0)
		}
	case in.Op == ir.OpExtract && f.Op(f.Arg(v, 0)) == ir.OpBuild:
		return f.Arg(f.Arg(v, 0), int(in.Aux))
	case in.Op == ir.OpExtractLane:
		if lane, ok := f.ConstValue(f.Arg(v, 1)); ok && lane >= 0 && lane < int64(f.Type(f.Arg(v, 0)).Lanes()) {
			return s.extract(f.Arg(v, 0), int(lane), 0)
		}
	case isArithmetic(f, v):
		return s.mergeReversals(v)
	}
	return ir.None
}

// isArithmetic reports whether v makes each lane from that lane of its operands, which are all vectors.
func isArithmetic(f *ir.Func, v ir.Value) bool {
	in := f.Inst(v)
	return in.Type.IsVector() && in.Op.IsLaneWise() && !in.HasEffect() &&
		!slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return f.Type(arg).Lanes() != in.Type.Lanes() })
}

// isUniform reports whether all lanes of v are plainly the same.
func isUniform(f *ir.Func, v ir.Value) bool {
	op := f.Op(v)
	return op == ir.OpConst || op == ir.OpUndef || op == ir.OpSplat || ShuffleName(f, v) == ir.MaskSplat
}

func readsOnlyFirst(name ir.MaskName) bool {
	return name == ir.MaskSplat || name == ir.MaskReverse || name == ir.MaskSplitLow || name == ir.MaskSplitHigh
}

// passes reports whether a shuffle of x and y may move to their operands without doubling any work.
func (s *shuffleFolder) passes(mask ir.Mask, x, y ir.Value, depth int) bool {
	f, most := s.f, int32(1)
	if depth == 0 && mask.Name != ir.MaskReverse && mask.Name != ir.MaskConcat && mask.Name != ir.MaskExt {
		most = 2 // it takes half of the lanes, and its partner the rest
	}
	alike := func(v ir.Value) bool {
		a, b := f.Inst(x), f.Inst(v)
		return isArithmetic(f, v) && s.usesOf(v) <= most && a.Op == b.Op && a.Sub == b.Sub && a.Aux == b.Aux && a.Flags == b.Flags &&
			f.Type(f.Arg(x, 0)) == f.Type(f.Arg(v, 0))
	}
	return depth < maxFoldDepth && isArithmetic(f, x) && alike(x) && (readsOnlyFirst(mask.Name) || alike(y))
}

// operandPair returns operand i of x, and of y if the shuffle reads that.
func (s *shuffleFolder) operandPair(mask ir.Mask, x, y ir.Value, i int) (first, second ir.Value) {
	if first = s.f.Arg(x, i); readsOnlyFirst(mask.Name) {
		return first, s.f.Undef(s.f.Type(first))
	}
	return first, s.f.Arg(y, i)
}

// survey counts the leaves at which push would undo a shuffle, and those at which it would leave one.
func (s *shuffleFolder) survey(mask ir.Mask, x, y ir.Value, depth int) (undone, left int) {
	switch {
	case isUniform(s.f, x) && (x == y || readsOnlyFirst(mask.Name)):
		return 0, 0
	case FoldShuffle(s.f, mask, x, y) != ir.None:
		return 1, 0
	case !s.passes(mask, x, y, depth):
		return 0, 1
	}
	for i := range s.f.Inst(x).NumArgs() {
		first, second := s.operandPair(mask, x, y, i)
		moreUndone, moreLeft := s.survey(mask, first, second, depth+1)
		undone, left = undone+moreUndone, left+moreLeft
	}
	if undone == 0 && left > 0 {
		return 0, 1 // push stops here
	}
	return undone, left
}

// push returns a shuffle of x and y, done at the leaves of the arithmetic that makes them.
func (s *shuffleFolder) push(mask ir.Mask, x, y ir.Value, depth int) ir.Value {
	f, lanes := s.f, mask.Lanes(s.f.Type(x).Lanes())
	if folded := FoldShuffle(f, mask, x, y); folded != ir.None {
		return folded
	}
	if isUniform(f, x) && (x == y || readsOnlyFirst(mask.Name)) {
		return s.b.Op(ir.OpSplat, f.Type(x).WithLanes(lanes), s.laneOf(x, 0, 0))
	}
	if undone, left := s.survey(mask, x, y, depth); undone == 0 && left > 0 {
		return s.b.Shuffle(x, y, mask)
	}
	in, args := *f.Inst(x), slices.Clone(f.Args(x))
	for i := range args {
		first, second := s.operandPair(mask, x, y, i)
		args[i] = s.push(mask, first, second, depth+1)
	}
	in.Type = in.Type.WithLanes(lanes)
	return s.b.Emit(in, args...)
}

// mergeReversals reverses the result of v, rather than two or more of its operands.
func (s *shuffleFolder) mergeReversals(v ir.Value) ir.Value {
	f, in, args, reversed := s.f, *s.f.Inst(v), slices.Clone(s.f.Args(v)), 0
	for i, arg := range args {
		switch {
		case ShuffleName(f, arg) == ir.MaskReverse && s.usesOf(arg) == 1:
			args[i], reversed = f.Arg(arg, 0), reversed+1
		case !isUniform(f, arg):
			return ir.None
		}
	}
	if reversed < 2 {
		return ir.None
	}
	return named(&s.b, ir.MaskReverse, s.b.Emit(in, args...), ir.None)
}

// laneOf returns a lane of v, which has more than so many at any length.
func (s *shuffleFolder) laneOf(v ir.Value, lane, depth int) ir.Value {
	if simpler := s.extract(v, lane, depth); simpler != ir.None {
		return simpler
	}
	return s.b.Op(ir.OpExtractLane, s.f.Type(v).Elem(), v, s.f.Const(ir.I32, int64(lane)))
}

// extract is laneOf, but returns None if it can do no better than to read the lane from v itself.
func (s *shuffleFolder) extract(v ir.Value, lane, depth int) ir.Value {
	f, in := s.f, *s.f.Inst(v)
	switch {
	case in.Op == ir.OpConst:
		return f.Const(in.Type.Elem(), in.Aux)
	case in.Op == ir.OpUndef:
		return f.Undef(in.Type.Elem())
	case in.Op == ir.OpSplat:
		return f.Arg(v, 0)
	case in.Op == ir.OpBuild:
		return f.Arg(v, lane)
	case depth == maxFoldDepth:
	case in.Op == ir.OpInsertLane && f.IsConst(f.Arg(v, 2), int64(lane)):
		return f.Arg(v, 1)
	case in.Op == ir.OpShuffle:
		return s.extractShuffled(v, lane, depth)
	case s.leadsToShuffle(v, depth):
		args := slices.Clone(f.Args(v))
		for i, arg := range args {
			args[i] = s.laneOf(arg, lane, depth+1)
		}
		in.Type = in.Type.Elem()
		return s.b.Emit(in, args...)
	}
	return ir.None
}

// leadsToShuffle reports whether v is a chain of arithmetic on one shuffle and on uniform vectors, with no other use.
func (s *shuffleFolder) leadsToShuffle(v ir.Value, depth int) bool {
	f := s.f
	if depth == maxFoldDepth || s.usesOf(v) > 1 || !isArithmetic(f, v) {
		return false
	}
	varying := slices.DeleteFunc(slices.Clone(f.Args(v)), func(arg ir.Value) bool { return isUniform(f, arg) })
	return len(varying) == 1 && (f.Op(varying[0]) == ir.OpShuffle || s.leadsToShuffle(varying[0], depth+1))
}

// greatestScale is the vscale of the longest vectors that there are.
const greatestScale = 1024

func (s *shuffleFolder) extractShuffled(v ir.Value, lane, depth int) ir.Value {
	f, t := s.f, s.f.Type(s.f.Arg(v, 0))
	mask, n := f.Masks[f.Inst(v).Aux], t.Lanes()
	source := mask.Source(lane, n)
	if source < 0 || source >= 2*n {
		return f.Undef(t.Elem())
	}
	operand, growth := source/n, 0
	if t.IsScalable() {
		// The lane must lie in one operand at every length, and move evenly as the length grows.
		growth = mask.Source(lane, 2*n) - operand*2*n - source%n
		for scale := 2; scale <= greatestScale; scale *= 2 {
			at := mask.Source(lane, scale*n)
			if at/(scale*n) != operand || at%(scale*n) != source%n+(scale-1)*growth {
				return ir.None
			}
		}
	}
	if growth == 0 {
		return s.laneOf(f.Arg(v, operand), source%n, depth+1)
	}
	index := s.b.BinaryImm(ir.OpAdd, s.b.BinaryImm(ir.OpMul, s.b.Op(ir.OpVScale, ir.I32), int64(growth)), int64(source%n-growth))
	return s.b.Op(ir.OpExtractLane, t.Elem(), f.Arg(v, operand), index)
}

// ShuffleName returns the name of the shuffle v, or MaskList if it has none or is no shuffle.
func ShuffleName(f *ir.Func, v ir.Value) ir.MaskName {
	if f.Op(v) != ir.OpShuffle {
		return ir.MaskList
	}
	return f.Masks[f.Inst(v).Aux].Name
}

// ShufflePair reports whether x and y are the shuffles first and first+1 of the same operands.
func ShufflePair(f *ir.Func, first ir.MaskName, x, y ir.Value) bool {
	return ShuffleName(f, x) == first && ShuffleName(f, y) == first+1 && f.Arg(x, 0) == f.Arg(y, 0) &&
		(first == ir.MaskSplitLow || f.Arg(x, 1) == f.Arg(y, 1))
}

// FoldShuffle returns an existing value or a constant that equals a shuffle of x and y, or None.
func FoldShuffle(f *ir.Func, mask ir.Mask, x, y ir.Value) ir.Value {
	t, name := f.Type(x), mask.Name
	result := t.WithLanes(mask.Lanes(t.Lanes()))
	switch uniform := x == y || readsOnlyFirst(name); {
	case uniform && f.Op(x) == ir.OpUndef:
		return f.Undef(result)
	case uniform && f.Op(x) == ir.OpConst:
		return f.Const(result, f.Inst(x).Aux)
	case uniform && result == t && (f.Op(x) == ir.OpSplat || ShuffleName(f, x) == ir.MaskSplat):
		return x
	}
	switch name {
	case ir.MaskExt:
		if mask.K == 0 {
			return x
		}
	case ir.MaskReverse:
		if ShuffleName(f, x) == ir.MaskReverse {
			return f.Arg(x, 0)
		}
	case ir.MaskSplitLow, ir.MaskSplitHigh:
		if ShuffleName(f, x) == ir.MaskConcat {
			return f.Arg(x, int(name-ir.MaskSplitLow))
		}
	case ir.MaskConcat:
		if ShufflePair(f, ir.MaskSplitLow, x, y) {
			return f.Arg(x, 0)
		}
	case ir.MaskUnzipEven, ir.MaskUnzipOdd:
		if ShufflePair(f, ir.MaskZipLow, x, y) {
			return f.Arg(x, int(name-ir.MaskUnzipEven))
		}
	case ir.MaskZipLow, ir.MaskZipHigh:
		if ShufflePair(f, ir.MaskUnzipEven, x, y) {
			return f.Arg(x, int(name-ir.MaskZipLow))
		}
	case ir.MaskTrnEven, ir.MaskTrnOdd:
		if ShufflePair(f, ir.MaskTrnEven, x, y) {
			return f.Arg(x, int(name-ir.MaskTrnEven))
		}
	}
	return ir.None
}
