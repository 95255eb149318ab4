package regalloc

import (
	"math"

	"rivet/internal/base/graph"
	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// A point is a moment in the function. Each step, which is an instruction or
// all of a block's terminators, has three:
//
//	        moves from the step before: results out of fixed registers, spills
//	idle    phis are defined here, and the moves below read their sources
//	        moves for this step: operands into fixed or tied registers, reloads
//	reading operands are read, early definitions written
//	writing definitions and clobbers are written
//
// A value can change its place only where there are moves, or on an edge.
type point = int32

const (
	idle = iota
	reading
	writing
	pointsPerStep
)

func stepOf(p point) int32  { return int32(uint32(p) / pointsPerStep) }
func phaseOf(p point) int32 { return int32(uint32(p) % pointsPerStep) }

// nextIdle returns the first point of the step after that of p.
func nextIdle(p point) point { return (stepOf(p) + 1) * pointsPerStep }

const (
	// maxFreq keeps sums of frequencies finite and below the weights of
	// intervals that must have a register.
	maxFreq = 1e20
	// sizeFreq is added to every frequency, so that cold code still counts for its size.
	sizeFreq = 1.0 / 64
	// Where size matters most, the busiest block counts loopShare more than a cold one, and one
	// of frequency loopHalf gets half of that.
	loopShare, loopHalf = 0.25, 10
)

// program is the function as a line of steps. Blocks go by their position in the layout.
type program struct {
	blocks     []block
	steps      []step // with one more at the end
	edges      []edge
	predEdges  []int32
	predBlocks []int32 // beside predEdges: where each comes from
	order      []int32 // the position of each mir.Block
	funnelled  bool
	hasTies    bool // some instruction may have a tied operand

	copies, odd []mir.Inst
	work        []int32
}

type block struct {
	id       mir.Block
	from, to point
	freq     float32
	succs    span // of edges
	preds    span // of predEdges
	// loop is the shortest stretch of blocks around it that an edge goes back over, or
	// else empty. For a loop that is laid out in one piece, that is the loop.
	loop span
	// boost is what its frequency has been multiplied by.
	boost float32
}

type step struct {
	inst        mir.Inst // NoInst ends a block that has no terminator
	block       int32
	callsBefore int32
}

type edge struct {
	from, to int32
	// price is what a move on it costs, which is more than freq if that needs a jump too.
	freq, price float32
	// estimate is freq before it was weighed.
	estimate float32
	// rank falls as the price rises, by two for each doubling.
	rank uint8
}

const edgeRanks = 64

func (p *program) blockAt(at point) *block { return &p.blocks[p.steps[stepOf(at)].block] }

func (p *program) predsOf(b *block) []int32 { return p.predEdges[b.preds.first:b.preds.end] }

// hasCall reports whether a call's writing point lies in [from, to).
func (p *program) hasCall(from, to point) bool {
	return p.steps[stepOf(from)].callsBefore != p.steps[stepOf(to)].callsBefore
}

// mayReturnEarly reports whether the function branches before its first call.
func (p *program) mayReturnEarly() bool {
	entry, end := &p.blocks[0], p.blocks[len(p.blocks)-1].to
	return entry.succs.len() == 2 && !p.hasCall(0, entry.to) && p.hasCall(0, end)
}

// instsOf yields the instructions of a step.
func (a *Allocator) instsOf(s int32) func(func(mir.Inst) bool) {
	return func(yield func(mir.Inst) bool) {
		i := a.steps[s].inst
		for i != mir.NoInst && yield(i) && a.f.Insts[i].Is(mir.Terminator) {
			i = a.f.Insts[i].Next
		}
	}
}

func (a *Allocator) number() {
	f := a.f
	a.blocks = reuse.Resized(a.blocks, len(f.Layout))
	a.order = reuse.Resized(a.order, len(f.Blocks))
	for b := range a.order {
		a.order[b] = -1
	}
	entryFreq := f.Blocks[f.Layout[0]].Freq
	if entryFreq <= 0 {
		entryFreq = 1
	}
	steps, calls := emptied(a.steps, len(a.f.Insts)+2*len(a.f.Layout)), int32(0)
	for n, id := range f.Layout {
		a.order[id] = int32(n)
		from := point(len(steps)) * pointsPerStep
		for i := f.Blocks[id].First; ; i = f.Insts[i].Next {
			d := &f.Insts[i]
			if d.Op == mir.Phi {
				continue
			}
			steps = append(steps, step{i, int32(n), calls})
			if d.Is(mir.Call) {
				calls++
			}
			if i == mir.NoInst || d.Is(mir.Terminator) {
				break
			}
		}
		freq := f.Blocks[id].Freq / entryFreq
		if !(freq < maxFreq) {
			freq = maxFreq
		}
		b := &a.blocks[n]
		b.id, b.from, b.to, b.freq, b.loop, b.boost = id, from, point(len(steps))*pointsPerStep, freq, span{int32(n), int32(n)}, 1
	}
	a.steps = append(steps, step{callsBefore: calls})
	a.numberEdges()
	a.findLoops()
	a.weigh()
}

func (a *Allocator) numberEdges() {
	total := int32(0)
	for n := range a.blocks {
		b := &a.blocks[n]
		b.preds = span{total, total}
		total += int32(len(a.graph.Preds(b.id)))
	}
	a.edges = emptied(a.edges, len(a.blocks)*3/2)
	a.predEdges, a.predBlocks = reuse.Resized(a.predEdges, int(total)), reuse.Resized(a.predBlocks, int(total))
	for n := range a.blocks {
		b := &a.blocks[n]
		succs := a.graph.Succs(b.id)
		// Edges to blocks with no other way in are known; the rest share what remains.
		rest, sharing := b.freq, float32(0)
		for _, s := range succs {
			if len(a.graph.Preds(s)) == 1 {
				rest -= a.blocks[a.order[s]].freq
			} else {
				sharing += min(a.blocks[a.order[s]].freq, b.freq)
			}
		}
		share := min(1, max(rest, b.freq/1024)/max(sharing, 1e-20))
		b.succs.first = int32(len(a.edges))
		for _, s := range succs {
			to := &a.blocks[a.order[s]]
			freq := min(to.freq, b.freq)
			if len(a.graph.Preds(s)) > 1 {
				freq *= share
			}
			a.predEdges[to.preds.end], a.predBlocks[to.preds.end] = int32(len(a.edges)), int32(n)
			to.preds.end++
			a.edges = append(a.edges, edge{})
			e := &a.edges[len(a.edges)-1]
			e.from, e.to, e.freq, e.estimate = int32(n), a.order[s], freq, freq
		}
		b.succs.end = int32(len(a.edges))
	}
}

// findLoops finds each block's loop and boost. Guesses make much real work seem
// cold, so a loop counts as if it were entered as often as its way in counts.
func (a *Allocator) findLoops() {
	a.stretches.Reset(len(a.blocks))
	for _, e := range a.edges {
		a.stretches.AddEdge(e.from, e.to)
	}
	a.stretches.Nest()
	for n := range int32(len(a.blocks)) {
		b := &a.blocks[n]
		if outer := a.stretches.Around(n); outer != graph.None {
			b.loop, b.boost = a.blocks[outer].loop, a.blocks[outer].boost
		}
		own := a.stretches.From(n)
		if own.End == n {
			continue
		}
		b.loop = span{n, own.End}
		entry := b.freq / 32
		for _, k := range a.predsOf(b) {
			if e := &a.edges[k]; e.from < n {
				entry += e.freq
			}
		}
		if entry > 1e-7 {
			b.boost += sizeFreq / entry
		}
	}
}

// weigh turns frequencies into what the allocator counts with.
func (a *Allocator) weigh() {
	scale := func(freq float32) float32 {
		if a.Size {
			return 1 + loopShare*freq/(freq+loopHalf)
		}
		return min(freq, maxFreq) + sizeFreq
	}
	for n := range a.blocks {
		b := &a.blocks[n]
		b.freq = scale(b.freq * b.boost)
	}
	for n := range a.edges {
		e := &a.edges[n]
		from, to := &a.blocks[e.from], &a.blocks[e.to]
		e.freq = scale(e.freq * min(from.boost, to.boost))
		if e.price = e.freq; from.succs.len() > 1 && to.preds.len() > 1 {
			e.price *= 1.5
		}
		level := int(math.Float32bits(e.price)>>22) - int(math.Float32bits(sizeFreq)>>22)
		e.rank = uint8(edgeRanks - 1 - min(max(level, 0), edgeRanks-1))
	}
}
