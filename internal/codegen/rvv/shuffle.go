package rvv

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

func (r *Lowerer) lowerShuffle(v ir.Value) ir.Value {
	f := r.f
	if !r.hasLanes(r.typeOf(v)) {
		return v
	}
	r.explainShuffle(v)
	return r.shuffle(f.Masks[f.Inst(v).Aux], f.Arg(v, 0), f.Arg(v, 1))
}

// shuffle takes one instruction if a description offers the permutation, else a short sequence,
// else a loop over the elements.
func (r *Lowerer) shuffle(mask ir.Mask, x, y ir.Value) ir.Value {
	t := r.typeOf(x)
	result := t.WithLanes(mask.Lanes(t.Lanes()))
	if v := opt.FoldShuffle(r.f, mask, x, y); v != ir.None {
		return v
	}
	if v := r.describedShuffle(mask, x, y); v != ir.None {
		return v
	}
	switch {
	case !r.offers("vrgather", "vrgatherei16", "vslideup", "vslidedown"):
		return r.shuffleByElements(mask, x, y)
	case mask.Name == ir.MaskSplat:
		return r.splat(t, r.extractLane(x, r.number(0)))
	case mask.Name == ir.MaskConcat:
		return r.join(result, x, y)
	case mask.Name == ir.MaskSplitLow || mask.Name == ir.MaskSplitHigh:
		return r.extract(result, x, mask.Source(0, t.Lanes()))
	case mask.Name == ir.MaskList:
		if v := r.moveRun(mask.List, x, y); v != ir.None {
			return v
		}
	}
	if IsMask(t) {
		return r.toMask(r.shuffle(mask, r.toBytes(x), r.toBytes(y)))
	}
	for _, way := range [...]func(ir.Mask, ir.Value, ir.Value) ir.Value{r.shuffleByWidth, r.shuffleByIndex, r.shuffleByHalves} {
		if v := way(mask, x, y); v != ir.None {
			return v
		}
	}
	return r.shuffleByElements(mask, x, y)
}

// moveRun handles the lists that take adjacent lanes of one operand, or keep each lane in its place.
func (r *Lowerer) moveRun(list []int32, x, y ir.Value) ir.Value {
	f, t := r.f, r.typeOf(x)
	n, result := t.Lanes(), t.WithLanes(len(list))
	known := slices.IndexFunc(list, func(lane int32) bool { return lane >= 0 })
	if known < 0 {
		return f.Undef(result)
	}
	// A run is adjacent lanes from start on, a uniform list repeats one lane, and a blend keeps each in its place.
	start, run, uniform, blend := int(list[known])-known, true, true, len(list) == n
	fromY := make([]ir.Value, len(list))
	for i, lane := range list {
		if fromY[i] = f.Bool(int(lane) >= n); lane >= 0 {
			run = run && int(lane) == start+i && int(lane)/n == start/n
			uniform, blend = uniform && lane == list[known], blend && int(lane)%n == i
		}
	}
	switch source := [...]ir.Value{x, y}[int(list[known])/n]; {
	case run && start >= 0 && start%n+len(list) <= n:
		return r.extract(result, source, start%n)
	case run && start >= 0 && start%n == 0:
		return r.insert(f.Undef(result), source, 0)
	case uniform:
		return r.splat(result, r.extractLane(source, r.number(int(list[known])%n)))
	case blend:
		return r.choose(r.build(t.WithElem(ir.I1), fromY), y, x)
	}
	return ir.None
}

// shuffleByWidth zips and unzips by taking two lanes as one of twice the width, and splices by sliding.
func (r *Lowerer) shuffleByWidth(mask ir.Mask, x, y ir.Value) ir.Value {
	t := r.typeOf(x)
	n, pair := t.Lanes(), ir.Int(2*t.Bits())
	switch name := mask.Name; {
	case name == ir.MaskExt:
		return r.splice(x, y, int(mask.K), r.laneCount(t), control{})
	case pair.Bits() > r.elen || !r.Holds(t) || !r.offers("vwaddu", "vwmaccu", "vnsrl"):
	case (name == ir.MaskZipLow || name == ir.MaskZipHigh) && n%2 == 0:
		half, at := t.WithLanes(n/2), mask.Source(0, n)
		low, high := r.extract(half, x, at), r.extract(half, y, at)
		if r.f.Op(high) == ir.OpUndef {
			high = low // which is read twice below, and an undefined value need not be the same each time
		}
		// low + high + high * (2^width - 1) is high above low.
		sum := r.instr("vwaddu", half.WithElem(pair), control{}, low, high)
		return r.view(t, r.instr("vwmaccu", half.WithElem(pair), control{old: sum, agnostic: agnostic}, r.number(-1), high))
	case (name == ir.MaskUnzipEven || name == ir.MaskUnzipOdd) && r.Holds(t.WithElem(pair)):
		pairs := r.view(t.WithElem(pair), r.join(t.WithLanes(2*n), x, y))
		return r.instr("vnsrl", t, control{}, pairs, r.number(mask.Source(0, n)*t.Bits()))
	}
	return ir.None
}

// splice returns the lanes of x, which has count of them, and then of y, from lane k on. A negative
// k counts from the end of x.
func (r *Lowerer) splice(x, y ir.Value, k int, count ir.Value, c control) ir.Value {
	t := r.typeOf(x)
	dropped, kept := r.number(k), r.imm(ir.OpAdd, count, -k)
	if k < 0 {
		dropped, kept = r.imm(ir.OpAdd, count, k), r.number(-k)
	}
	if r.oversized(t) || IsMask(t) || !r.offers("vslideup") {
		slot, size := r.temporary(storedType(t), 2), storedBytes(t)
		r.spillTo(slot, x)
		r.spillTo(r.advance(slot, r.imm(ir.OpMul, count, size)), y)
		return r.reload(t, r.advance(slot, r.imm(ir.OpMul, dropped, size)))
	}
	length := c.length
	if length == ir.None {
		length = r.lengthOf(t)
	}
	if x = r.slideDown(x, dropped, length); r.f.Op(y) == ir.OpUndef {
		return x
	}
	return r.instr("vslideup", t, control{old: x, length: length, agnostic: agnostic}, y, kept)
}

// source computes ir.Mask.Source on a scalar or a vector of lane numbers.
func (r *Lowerer) source(mask ir.Mask, i, count ir.Value) ir.Value {
	t := r.typeOf(i)
	spread := func(scalar ir.Value) ir.Value {
		if scalar = r.resize(t.Elem(), scalar, true); t.IsVector() {
			return r.splat(t, scalar)
		}
		return scalar
	}
	alternate := func(lane, of ir.Value) ir.Value {
		return r.binary(ir.OpAdd, lane, r.binary(ir.OpMul, r.imm(ir.OpAnd, of, 1), spread(count)))
	}
	switch mask.Name {
	case ir.MaskSplat:
		return r.like(i, 0)
	case ir.MaskReverse:
		return r.binary(ir.OpSub, spread(r.imm(ir.OpAdd, count, -1)), i)
	case ir.MaskSplitHigh:
		return r.binary(ir.OpAdd, i, spread(r.imm(ir.OpLShr, count, 1)))
	case ir.MaskZipHigh:
		i = r.binary(ir.OpAdd, i, spread(count))
		fallthrough
	case ir.MaskZipLow:
		return alternate(r.imm(ir.OpLShr, i, 1), i)
	case ir.MaskUnzipEven, ir.MaskUnzipOdd:
		return r.imm(ir.OpAdd, r.imm(ir.OpShl, i, 1), int(mask.Name-ir.MaskUnzipEven))
	case ir.MaskTrnEven:
		return alternate(r.imm(ir.OpAnd, i, -2), i)
	case ir.MaskTrnOdd:
		return alternate(r.imm(ir.OpOr, i, 1), i)
	case ir.MaskExt:
		if mask.K < 0 {
			i = r.binary(ir.OpAdd, i, spread(count))
		}
		return r.imm(ir.OpAdd, i, int(mask.K))
	}
	return i
}

// indexType returns the type of the lane numbers for gathering from two vectors of type t.
func indexType(t ir.Type) ir.Type {
	if t.Bits() == 8 && (t.IsScalable() || t.Lanes() > 64) {
		return t.WithElem(ir.I16)
	}
	return t.AsInt()
}

func (r *Lowerer) gather(x, indices ir.Value, c control) ir.Value {
	if t := r.typeOf(x); t.Bits() != r.typeOf(indices).Bits() {
		return r.instr("vrgatherei16", t, c, x, indices)
	}
	return r.instr("vrgather", r.typeOf(x), c, x, indices)
}

// shuffleByIndex gathers from one operand, and then under a mask from the other.
func (r *Lowerer) shuffleByIndex(mask ir.Mask, x, y ir.Value) ir.Value {
	f, from := r.f, r.typeOf(x)
	result := from.WithLanes(mask.Lanes(from.Lanes()))
	t := from.WithLanes(max(from.Lanes(), result.Lanes()))
	if !r.Holds(t) || !r.Holds(indexType(t)) {
		return ir.None
	}
	var inX, inY, fromY ir.Value
	if t.IsScalable() {
		count := r.laneCount(t)
		if t.Lanes() == r.containerLanes(t) {
			count = r.setLength(r.number(WholeLength), t.Lanes())
		}
		inX = r.source(mask, r.steps(indexType(t)), count)
		counts := r.splat(indexType(t), r.resize(indexType(t).Elem(), count, true))
		inY, fromY = r.binary(ir.OpSub, inX, counts), r.cmp(ir.UGE, inX, counts)
	} else {
		inX, fromY = r.listIndices(mask.Listed(from.Lanes()).List, from.Lanes(), t)
		inY = inX
	}
	v := r.gather(r.view(t, x), inX, control{})
	if mask.Name != ir.MaskReverse && f.Op(y) != ir.OpUndef && !f.IsConst(fromY, 0) {
		v = r.gather(r.view(t, y), inY, control{old: v, mask: fromY, agnostic: isa.TailAgnostic})
	}
	return r.view(result, v)
}

// listIndices returns, for each lane of a t, its number within its operand and whether that is the second.
func (r *Lowerer) listIndices(list []int32, n int, t ir.Type) (indices, fromY ir.Value) {
	numbers, flags := make([]ir.Value, t.Lanes()), make([]ir.Value, t.Lanes())
	for i := range numbers {
		lane := 0
		if i < len(list) {
			lane = max(int(list[i]), 0)
		}
		numbers[i], flags[i] = r.f.Const(indexType(t).Elem(), int64(lane%n)), r.f.Bool(lane >= n)
	}
	return r.build(indexType(t), numbers), r.build(t.WithElem(ir.I1), flags)
}

func (r *Lowerer) shuffleByHalves(mask ir.Mask, x, y ir.Value) ir.Value {
	t, name := r.typeOf(x), mask.Name
	if name == ir.MaskList || !ir.IsPowerOfTwo(t.Lanes()) || t.Lanes() < 4 {
		return ir.None
	}
	xLow, xHigh := r.cut(x)
	yLow, yHigh := r.cut(y)
	switch name {
	case ir.MaskReverse:
		return r.join(t, r.shuffle(mask, xHigh, yHigh), r.shuffle(mask, xLow, yLow))
	case ir.MaskZipHigh:
		xLow, yLow = xHigh, yHigh
		fallthrough
	case ir.MaskZipLow:
		return r.join(t, r.shuffle(ir.Mask{Name: ir.MaskZipLow}, xLow, yLow), r.shuffle(ir.Mask{Name: ir.MaskZipHigh}, xLow, yLow))
	case ir.MaskUnzipEven, ir.MaskUnzipOdd:
		return r.join(t, r.shuffle(mask, xLow, xHigh), r.shuffle(mask, yLow, yHigh))
	}
	return r.join(t, r.shuffle(mask, xLow, yLow), r.shuffle(mask, xHigh, yHigh))
}

// shuffleByElements needs no instruction that moves lanes: it stores both operands, and loads and
// stores one element after another.
func (r *Lowerer) shuffleByElements(mask ir.Mask, x, y ir.Value) ir.Value {
	t := r.typeOf(x)
	result, count := t.WithLanes(mask.Lanes(t.Lanes())), r.laneCount(t)
	both, out := r.temporary(storedType(t), 2), r.temporary(storedType(result), 1)
	r.spillTo(both, x)
	r.spillTo(r.advance(both, r.scaled(t, t.Lanes()*storedBytes(t))), y)
	bits := storedType(t).AsInt()
	move := func(to, from ir.Value) { r.storeLane(bits, out, to, r.loadLane(bits, both, from)) }
	if mask.Name == ir.MaskList {
		for i, lane := range mask.List {
			move(r.number(i), r.number(max(int(lane), 0)))
		}
	} else {
		r.forEach(r.laneCount(result), ir.None, func(i, _ ir.Value) ir.Value {
			move(i, r.source(mask, i, count))
			return ir.None
		})
	}
	return r.reload(result, out)
}

// interleave and deinterleave go through memory, where segment accesses do the work.
func (r *Lowerer) interleave(t ir.Type, fields []ir.Value) ir.Value {
	slot, stored := r.temporary(storedType(t), 1), slices.Clone(fields)
	for i := 0; i < len(fields) && IsMask(t); i++ {
		stored[i] = r.toBytes(fields[i])
	}
	r.storeSegments(stored, place{base: slot}, control{})
	return r.reload(t, slot)
}

func (r *Lowerer) deinterleave(t ir.Type, v ir.Value) ir.Value {
	part := t.Aggregate().Field(0)
	fields := r.loadSegments(storedType(part), int(t.Aggregate().Len), place{base: r.spill(v)}, control{})
	for i := 0; i < len(fields) && IsMask(part); i++ {
		fields[i] = r.toMask(fields[i])
	}
	return r.b.Op(ir.OpBuild, t, fields...)
}
