package control

import (
	"cmp"
	"slices"

	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// A switch becomes a binary search over clusters of cases. A cluster is a range with one target,
// a jump table, or a few bit tests. What remains of a jump table is an OpSwitch on (address,
// OpJumpTable), whose successors are the table's entries.

// caseRange sends the values from low to high to one block.
type caseRange struct {
	low, high int64
	to        ir.Block
}

func (r caseRange) span() uint64 { return uint64(r.high - r.low) }

const (
	leastTableRanges = 5
	widestTableGap   = 64
	leastDensity     = 10 // one entry in so many is a case
	leastDensitySize = 3  // when optimising for size
	mostBitTests     = 3
	longestChain     = 3 // clusters that are tested one after another
)

// switchLowering is the state for one switch.
type switchLowering struct {
	*Lowerer
	b         ir.Builder
	value     ir.Value
	otherwise ir.Block // NoBlock if the default cannot be reached
}

func (s *Lowerer) lowerSwitch(v ir.Value) {
	f := s.F
	block := f.Inst(v).Block
	l := switchLowering{Lowerer: s, b: f.Before(v), value: f.Arg(v, 0), otherwise: f.Succs(block)[0]}
	s.cases = s.cases[:0]
	for i := 1; i < f.Inst(v).NumArgs(); i++ {
		if value, to := f.Inst(f.Arg(v, i)).Aux, f.Succs(block)[i]; to != l.otherwise {
			s.cases = append(s.cases, caseRange{value, value, s.detour(block, to)})
		}
	}
	ranges := mergeCases(s.cases)
	if first := f.Inst(f.Blocks[l.otherwise].First); first.Op == ir.OpUnreachable && first.Sub == 0 && len(ranges) > 0 {
		l.otherwise = ir.NoBlock
	} else {
		l.otherwise = s.detour(block, l.otherwise)
	}
	f.Remove(v)
	l.b.MoveTo(block)
	if len(ranges) == 0 {
		l.b.Jump(l.otherwise)
		return
	}
	s.clusters = s.clusters[:0]
	l.cluster(ranges, widestTableGap)
	l.search(s.clusters, caseRange{low: -1 << (s.XLEN - 1), high: int64(ir.LowMask(s.XLEN - 1))})
}

// mergeCases sorts cases and joins neighbours with one target, in place.
func mergeCases(cases []caseRange) []caseRange {
	slices.SortFunc(cases, func(a, b caseRange) int { return cmp.Compare(a.low, b.low) })
	merged := cases[:0]
	for _, c := range cases {
		if last := len(merged) - 1; last >= 0 && merged[last].to == c.to && merged[last].high+1 == c.low {
			merged[last].high = c.high
		} else {
			merged = append(merged, c)
		}
	}
	return merged
}

func extent(ranges []caseRange) caseRange {
	return caseRange{low: ranges[0].low, high: ranges[len(ranges)-1].high}
}

// cluster cuts ranges at the gaps wider than gap, and cuts again at narrower ones what is too sparse.
func (l *switchLowering) cluster(ranges []caseRange, gap uint64) {
	for len(ranges) > 0 {
		n := 1
		for n < len(ranges) && uint64(ranges[n].low-ranges[n-1].high) <= gap {
			n++
		}
		if run := ranges[:n]; n == 1 || l.suitsBitTests(run) || l.suitsTable(run) {
			l.clusters = append(l.clusters, run)
		} else {
			l.cluster(run, gap/4)
		}
		ranges = ranges[n:]
	}
}

func (l *switchLowering) suitsTable(ranges []caseRange) bool {
	density := uint64(leastDensity)
	if l.Options.Size {
		density = leastDensitySize
	}
	cases := uint64(0)
	for _, r := range ranges {
		cases += r.span() + 1
	}
	return !l.Options.NoJumpTables && len(ranges) >= leastTableRanges && extent(ranges).span() < cases*density
}

// targets appends the distinct targets of ranges, but stops one past mostBitTests.
func targets(found []ir.Block, ranges []caseRange) []ir.Block {
	for _, r := range ranges {
		if len(found) <= mostBitTests && !slices.Contains(found, r.to) {
			found = append(found, r.to)
		}
	}
	return found
}

func (l *switchLowering) suitsBitTests(ranges []caseRange) bool {
	if extent(ranges).span() >= uint64(l.XLEN) {
		return false
	}
	var space [mostBitTests + 1]ir.Block
	tests := len(targets(space[:0], ranges))
	return tests <= mostBitTests && len(ranges) >= 2*tests+1
}

// search dispatches a value that is known to lie within known.
func (l *switchLowering) search(clusters [][]caseRange, known caseRange) {
	if len(clusters) > longestChain {
		half := len(clusters) / 2
		pivot := clusters[half][0].low
		below, above := l.F.NewBlock(), l.F.NewBlock()
		l.branch(ir.SLT, l.value, pivot, below, above)
		l.b.MoveTo(below)
		l.search(clusters[:half], caseRange{low: known.low, high: pivot - 1})
		l.b.MoveTo(above)
		l.search(clusters[half:], caseRange{low: pivot, high: known.high})
		return
	}
	for i, cluster := range clusters {
		miss := l.otherwise
		if i < len(clusters)-1 {
			miss = l.F.NewBlock()
		}
		all := extent(cluster)
		if all.low == known.low && all.high == known.high {
			miss = ir.NoBlock
		}
		if len(cluster) == 1 {
			l.testRange(cluster[0], known, miss)
		} else {
			l.dispatch(cluster, miss)
		}
		if all.low == known.low {
			known.low = all.high + 1
		}
		l.b.MoveTo(miss)
	}
}

func (l *switchLowering) branch(pred ir.Pred, left ir.Value, right int64, then, otherwise ir.Block) {
	c := l.TowardsZero(regform.Comparison{Pred: pred, Left: left, Right: l.Constant(right)})
	l.F.Inst(l.b.Terminate(ir.OpBrCmp, []ir.Value{c.Left, c.Right}, then, otherwise)).Sub = uint8(c.Pred)
}

func (l *switchLowering) above(low int64) ir.Value {
	if low == 0 {
		return l.value
	}
	return l.b.BinaryImm(ir.OpAdd, l.value, -low)
}

func (l *switchLowering) testRange(r, known caseRange, miss ir.Block) {
	switch {
	case miss == ir.NoBlock:
		l.b.Jump(r.to)
	case r.low == r.high:
		l.branch(ir.EQ, l.value, r.low, r.to, miss)
	case r.low == known.low:
		l.branch(ir.SLE, l.value, r.high, r.to, miss)
	case r.high == known.high:
		l.branch(ir.SGE, l.value, r.low, r.to, miss)
	default:
		l.branch(ir.ULE, l.above(r.low), r.high-r.low, r.to, miss)
	}
}

// dispatch handles a cluster of several ranges.
func (l *switchLowering) dispatch(ranges []caseRange, miss ir.Block) {
	all, bitTests := extent(ranges), l.suitsBitTests(ranges)
	// Starting at zero saves a subtraction. The clusters that this takes in lie below, and are ruled out by now.
	if all.low > 0 && (bitTests && all.high < regform.WordBits || !bitTests && all.low <= 2) {
		all.low = 0
	}
	index := l.above(all.low)
	hole := l.otherwise
	if miss != ir.NoBlock {
		inside := l.F.NewBlock()
		l.branch(ir.ULE, index, all.high-all.low, inside, miss)
		if !bitTests {
			l.F.Inst(l.F.Terminator(l.b.Block)).Flags |= ir.FirstLikely
		}
		l.b.MoveTo(inside)
	}
	if hole == ir.NoBlock {
		hole = ranges[0].to
	}
	if bitTests {
		l.testBits(ranges, index, all.low, hole)
	} else {
		l.jumpThroughTable(ranges, index, all.low, hole)
	}
}

func (l *switchLowering) testBits(ranges []caseRange, index ir.Value, low int64, hole ir.Block) {
	var space [mostBitTests + 1]ir.Block
	all := targets(space[:0], ranges)
	bit := l.b.Binary(ir.OpShl, l.Constant(1), index)
	for i, to := range all {
		mask := uint64(0)
		for _, r := range ranges {
			if r.to == to {
				mask |= ir.LowMask(int(r.span())+1) << (r.low - low)
			}
		}
		next := hole
		if i < len(all)-1 {
			next = l.F.NewBlock()
		}
		l.branch(ir.NE, l.b.BinaryImm(ir.OpAnd, bit, int64(mask)), 0, to, next)
		l.b.MoveTo(next)
	}
}

// The entries of a jump table are signed words.
func (l *switchLowering) jumpThroughTable(ranges []caseRange, index ir.Value, low int64, hole ir.Block) {
	entries := l.entries[:0]
	for _, r := range ranges {
		for int64(len(entries)) < r.low-low {
			entries = append(entries, hole)
		}
		for range r.span() + 1 {
			entries = append(entries, r.to)
		}
	}
	l.entries = entries
	table := l.F.NewValue(ir.Inst{Op: ir.OpJumpTable, Type: l.X})
	load := ir.Inst{Op: ir.OpLoad, Type: l.X, Aux: regform.WordBits, Align: 2}
	if l.XLEN > regform.WordBits {
		load.Sub = regform.SignedLoad
	}
	target := l.b.Emit(load, l.b.Binary(ir.OpAdd, l.b.BinaryImm(ir.OpShl, index, 2), table))
	if l.Options.RelativeTables {
		target = l.b.Binary(ir.OpAdd, target, table)
	}
	jump := l.b.Terminate(ir.OpSwitch, []ir.Value{target, table}, entries...)
	l.F.Inst(table).Aux = int64(jump)
}
