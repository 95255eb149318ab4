package opt

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// Merging makes words of what is loaded and stored. An instruction on lanes needs words in between too: for r = a + b + c
// one of the sums a + b, and for r = a + k one with k in every lane. This file computes the lanes of a merged store
// anew, with such words in between. They are frozen, so that nothing takes them apart again before they are matched.

// spreading is what must be known of a loop to put words in between.
type spreading struct {
	// isFixed reports whether a value is the same in every round, and repeat gives a word with it in every lane.
	isFixed func(ir.Value) bool
	repeat  func(v ir.Value, word ir.Type) ir.Value
}

// spreader remakes the lanes of one stored word.
type spreader struct {
	*spreading
	ir.Builder
	word, lane ir.Type
	made       map[[mostLanes]ir.Value][]ir.Value
}

// spread returns new values for the lanes of a word, computed where a builder stands.
func (s *spreading) spread(b ir.Builder, word ir.Type, lanes []ir.Value) []ir.Value {
	lane := b.F.Type(lanes[0])
	if lane.Bits()*len(lanes) != word.Bits() {
		return lanes
	}
	return (&spreader{s, b, word, lane, map[[mostLanes]ir.Value][]ir.Value{}}).remake(lanes, deepestSpread)
}

// maySpread reports whether a loop stores the result of an operation on a narrow value that is neither loaded nor
// constant, so that spreading would change something.
func maySpread(loop *analysis.Recurrences, accesses *packing) bool {
	f := loop.F
	var usesLane func(v ir.Value, lane ir.Type, depth int) bool
	usesLane = func(v ir.Value, lane ir.Type, depth int) bool {
		isOpen := isRemakable(f.Op(v)) && (!loop.IsInvariant(v) || f.Op(v).IsResize())
		return depth > 0 && isOpen && slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool {
			isLane := f.Type(arg) == lane && f.Op(arg) != ir.OpConst && (loop.IsInvariant(arg) || isRemakable(f.Op(arg)))
			return isLane || usesLane(arg, lane, depth-1)
		})
	}
	return slices.ContainsFunc(accesses.accesses, func(a streamAccess) bool {
		return a.store && a.part && usesLane(f.Arg(a.value, 1), f.Type(f.Arg(a.value, 1)), deepestSpread)
	})
}

func isRemakable(op ir.Op) bool {
	return op.Class() == ir.ClassInteger && !op.IsDivision() || op.IsResize() || op == ir.OpICmp || op == ir.OpSelect
}

// deepestSpread bounds the operations between a store and its loads that are looked at.
const deepestSpread = 8

// remake returns new values for some lanes, if they are computed alike, and else the same ones.
func (s *spreader) remake(lanes []ir.Value, depth int) []ir.Value {
	in := *s.F.Inst(lanes[0])
	differs := func(v ir.Value) bool {
		other := s.F.Inst(v)
		return other.Op != in.Op || other.Type != in.Type || other.Sub != in.Sub || other.Flags != in.Flags
	}
	if depth == 0 || !isRemakable(in.Op) || slices.ContainsFunc(lanes, differs) || s.isFixed(lanes[0]) && !in.Op.IsResize() {
		return lanes
	}
	operands := make([][]ir.Value, len(lanes))
	for k := range in.NumArgs() {
		column := make([]ir.Value, len(lanes))
		for i, v := range lanes {
			column[i] = s.F.Arg(v, k)
		}
		for i, operand := range s.operand(column, depth-1) {
			operands[i] = append(operands[i], operand)
		}
	}
	remade := make([]ir.Value, len(lanes))
	for i := range lanes {
		remade[i] = s.Emit(in, operands[i]...)
	}
	return remade
}

// operand is remake, and then passes the lanes through a word if they are as wide as those that are stored.
func (s *spreader) operand(lanes []ir.Value, depth int) []ir.Value {
	first := lanes[0]
	var key [mostLanes]ir.Value
	copy(key[:], lanes)
	if s.made[key] != nil {
		return s.made[key]
	}
	remade := lanes
	switch isLane := s.F.Type(first) == s.lane && s.F.Op(first) != ir.OpConst; {
	case isLane && s.isFixed(first) && slices.Min(lanes) == slices.Max(lanes):
		remade = s.takeApart(s.repeat(first, s.word))
	case isLane && !s.isComputed(first):
	case isLane:
		remade = s.takeApart(s.Unary(ir.OpFreeze, joinLanes(&s.Builder, s.word, s.remake(lanes, depth))))
	default:
		remade = s.remake(lanes, depth)
	}
	s.made[key] = remade
	return remade
}

// isComputed reports whether a lane is more than a part of what is loaded.
func (s *spreader) isComputed(v ir.Value) bool {
	for s.F.Op(v) == ir.OpTrunc || s.F.Op(v) == ir.OpLShr && s.F.Type(v) == s.word {
		v = s.F.Arg(v, 0)
	}
	return isRemakable(s.F.Op(v))
}

func (s *spreader) takeApart(word ir.Value) (lanes []ir.Value) {
	for at := 0; at < s.word.Bits(); at += s.lane.Bits() {
		lanes = append(lanes, s.Resize(s.lane, s.BinaryImm(ir.OpLShr, word, int64(at)), false))
	}
	return lanes
}

// joinLanes makes a word of lanes, the lowest first.
func joinLanes(b *ir.Builder, word ir.Type, lanes []ir.Value) ir.Value {
	whole, at := b.F.Const(word, 0), 0
	for _, lane := range lanes {
		whole = b.Emit(ir.Inst{Op: ir.OpOr, Type: word}, whole, b.BinaryImm(ir.OpShl, b.Resize(word, lane, false), int64(at)))
		at += b.F.Type(lane).Bits()
	}
	return whole
}

// repeatLane makes a word with one value in every lane.
func repeatLane(b *ir.Builder, v ir.Value, word ir.Type) ir.Value {
	whole := b.Resize(word, b.Unary(ir.OpFreeze, v), false)
	for filled := b.F.Type(v).Bits(); filled < word.Bits(); filled *= 2 {
		whole = b.Binary(ir.OpOr, whole, b.BinaryImm(ir.OpShl, whole, int64(filled)))
	}
	return b.Unary(ir.OpFreeze, whole)
}
