package regalloc

import (
	"math"

	"rivet/internal/mir"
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

func stepOf(p point) int32  { return p / pointsPerStep }
func phaseOf(p point) int32 { return p % pointsPerStep }

// nextIdle returns the first point of the step after that of p.
func nextIdle(p point) point { return (stepOf(p) + 1) * pointsPerStep }

const (
	// maxFreq keeps sums of frequencies finite and below the weights of
	// intervals that must have a register.
	maxFreq = 1e20
	// sizeFreq is added to every frequency, so that cold code still counts for its size.
	sizeFreq = 1.0 / 64
)

// program is the function as a line of steps. Blocks go by their position in the layout.
type program struct {
	blocks    []block
	steps     []step // with one more at the end
	edges     []edge
	predEdges []int32
	order     []int32 // the position of each mir.Block
	funnelled bool

	copies, odd []mir.Inst
	work        []int32
}

type block struct {
	id       mir.Block
	from, to point
	freq     float32
	succs    span // of edges
	preds    span // of predEdges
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
	a.blocks = resized(a.blocks, len(f.Layout))
	a.order = resized(a.order, len(f.Blocks))
	for b := range a.order {
		a.order[b] = -1
	}
	entryFreq := f.Blocks[f.Layout[0]].Freq
	if entryFreq <= 0 {
		entryFreq = 1
	}
	steps, calls := a.steps[:0], int32(0)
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
		a.blocks[n] = block{id: id, from: from, to: point(len(steps)) * pointsPerStep, freq: freq}
	}
	a.steps = append(steps, step{callsBefore: calls})
	a.numberEdges()
	for n := range a.blocks {
		a.blocks[n].freq += sizeFreq
	}
}

func (a *Allocator) numberEdges() {
	total := int32(0)
	for n := range a.blocks {
		b := &a.blocks[n]
		b.preds = span{total, total}
		total += int32(len(a.graph.Preds(b.id)))
	}
	a.edges = a.edges[:0]
	a.predEdges = resized(a.predEdges, int(total))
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
			price := freq + sizeFreq
			if len(a.graph.Preds(s)) > 1 {
				freq *= share
				if price = freq + sizeFreq; len(succs) > 1 {
					price *= 1.5
				}
			}
			level := int(math.Float32bits(price)>>22) - int(math.Float32bits(sizeFreq)>>22)
			rank := uint8(edgeRanks - 1 - min(max(level, 0), edgeRanks-1))
			a.predEdges[to.preds.end] = int32(len(a.edges))
			to.preds.end++
			a.edges = append(a.edges, edge{int32(n), a.order[s], freq + sizeFreq, price, rank})
		}
		b.succs.end = int32(len(a.edges))
	}
}
