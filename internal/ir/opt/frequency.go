package opt

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Frequencies estimates how often each block runs for one call of its function, from the shape
// of the graph and the branches' conditions. The zero value is ready for Compute.
type Frequencies struct {
	// Of is indexed by block.
	Of []float32
	// Taken is the probability that a block with two successors goes to the first.
	Taken []float32

	cold  []bool
	loops []loopFlow
}

// loopFlow conserves flow: what enters a loop leaves it, in equal parts by each exit.
type loopFlow struct {
	entering float32
	exits    int32
	calls    int32 // in it, and in the loops within it
	// recurses says that it calls its own function. A tree of calls has one more node than edges, so
	// the average call goes round such a loop less than once.
	recurses bool
}

const (
	assumedTrips   = 10
	recursiveTrips = 2
	mostFrequent   = 1e12
	// Even blocks that should never run keep a frequency, so that they can be compared.
	leastFrequent = 1e-9

	coldProbability     = 1.0 / 1024
	unlikelyProbability = 1.0 / 256
	exitProbability     = 1.0 / 16
	skipProbability     = 0.25
	equalProbability    = 0.375
)

// Compute fills in the estimates.
func (q *Frequencies) Compute(f *ir.Func, cfg *ir.CFG, loops *ir.Loops) {
	q.Of, q.Taken = reuse.Zeroed(q.Of, len(f.Blocks)), reuse.Zeroed(q.Taken, len(f.Blocks))
	q.loops = reuse.Zeroed(q.loops, len(loops.All))
	q.findCold(f, cfg)
	for _, b := range loops.Blocks(ir.NoLoop)[len(loops.OwnBlocks(ir.NoLoop)):] {
		q.loops[loops.Of(b)].noteCalls(f, b)
		for _, succ := range f.Succs(b) {
			if left := outermostLeft(loops, b, succ); left != ir.NoLoop && !q.cold[succ] {
				q.loops[left].exits++
			}
		}
	}
	for loop := 1; loop < len(loops.All); loop++ { // inner ones come first
		q.loops[loops.All[loop].Parent].calls += q.loops[loop].calls
	}
	q.Of[ir.Entry] = 1
	for _, b := range cfg.Order {
		if loops.IsHeader(b) {
			loop := &q.loops[loops.Of(b)]
			if loop.entering = q.Of[b]; loop.recurses {
				q.Of[b] *= recursiveTrips
			} else {
				q.Of[b] *= assumedTrips
			}
		}
		q.Of[b] = min(max(q.Of[b], leastFrequent), mostFrequent)
		q.distribute(f, cfg, loops, b)
	}
}

// Calls returns how many calls stand in a loop.
func (q *Frequencies) Calls(loop ir.Loop) int { return int(q.loops[loop].calls) }

func (l *loopFlow) noteCalls(f *ir.Func, b ir.Block) {
	for v := range f.Values(b) {
		if f.Op(v) != ir.OpCall {
			continue
		}
		l.calls++
		if callee := f.Inst(f.Arg(v, 0)); callee.Op == ir.OpGlobal {
			sym, _ := callee.Symbol()
			l.recurses = l.recurses || sym == f.Sym
		}
	}
}

// distribute passes the frequency of b on to its later successors.
func (q *Frequencies) distribute(f *ir.Func, cfg *ir.CFG, loops *ir.Loops, b ir.Block) {
	succs := f.Succs(b)
	if len(succs) == 2 {
		q.Taken[b] = q.probability(f, loops, b)
	}
	for i, succ := range succs {
		if cfg.Index(succ) <= cfg.Index(b) {
			continue
		}
		flow := q.Of[b] / float32(len(succs))
		switch {
		case len(succs) == 2 && i == 0:
			flow = q.Of[b] * q.Taken[b]
		case len(succs) == 2:
			flow = q.Of[b] * (1 - q.Taken[b])
		case len(succs) > 2 && q.cold[succ]:
			flow *= coldProbability
		}
		if left := outermostLeft(loops, b, succ); left != ir.NoLoop && !q.cold[succ] {
			flow = q.loops[left].entering / float32(q.loops[left].exits)
		}
		q.Of[succ] += flow
	}
}

// outermostLeft returns the outermost loop that an edge leaves.
func outermostLeft(loops *ir.Loops, from, to ir.Block) ir.Loop {
	left := ir.NoLoop
	for loop := loops.Of(from); !loops.Contains(loop, to); loop = loops.All[loop].Parent {
		left = loop
	}
	return left
}

// findCold marks the blocks that handle failure, and those that can only lead to them.
func (q *Frequencies) findCold(f *ir.Func, cfg *ir.CFG) {
	q.cold = reuse.Zeroed(q.cold, len(f.Blocks))
	for _, b := range slices.Backward(cfg.Order) {
		end := f.Inst(f.Terminator(b))
		cold := end.Op != ir.OpRet
		for _, succ := range f.Succs(b) {
			cold = cold && q.cold[succ]
		}
		q.cold[b] = cold || f.Inst(end.Prev).Has(ir.Cold|ir.NoReturn)
	}
}

func (q *Frequencies) probability(f *ir.Func, loops *ir.Loops, b ir.Block) float32 {
	favour := func(second bool, first float32) float32 {
		if second {
			return first
		}
		return 1 - first
	}
	branch, succs := f.Terminator(b), f.Succs(b)
	in := f.Inst(branch)
	leaves := func(i int) bool { return !loops.Contains(loops.Of(b), succs[i]) }
	switch {
	case in.Op == ir.OpTry:
		return 1 - coldProbability
	case q.cold[succs[0]] != q.cold[succs[1]]:
		return favour(q.cold[succs[0]], coldProbability)
	case in.Op != ir.OpBrCmp:
		return 0.5
	case in.Has(ir.FirstLikely | ir.SecondLikely):
		return favour(in.Has(ir.SecondLikely), unlikelyProbability)
	case leaves(0) != leaves(1) && q.loops[loops.Of(b)].recurses && !isSearch(f, branch):
		return favour(leaves(0), 1.0/recursiveTrips)
	case leaves(0) != leaves(1):
		return favour(leaves(0), exitProbability)
	case entersLoop(f, loops, b, succs[0]) != entersLoop(f, loops, b, succs[1]):
		return favour(entersLoop(f, loops, b, succs[1]), skipProbability)
	case in.Has(ir.OnBoolean):
		return 0.5
	case in.Pred().IsEquality():
		return favour(in.Pred() == ir.EQ, equalProbability)
	case in.Pred().IsSigned() && f.IsConst(f.Arg(branch, 1), 0):
		return favour(in.Pred() == ir.SLT || in.Pred() == ir.SLE, equalProbability)
	}
	return 0.5
}

// isSearch reports whether a branch asks if two variables are equal. A recursion ends at its leaves more often than there.
func isSearch(f *ir.Func, branch ir.Value) bool {
	return f.Inst(branch).Pred().IsEquality() && f.Op(f.Arg(branch, 1)) != ir.OpConst
}

// entersLoop reports whether an edge leads straight into a loop. The test before a loop seldom skips it.
func entersLoop(f *ir.Func, loops *ir.Loops, from, to ir.Block) bool {
	if succs := f.Succs(to); len(succs) == 1 && !loops.IsHeader(to) {
		to = succs[0]
	}
	return loops.IsHeader(to) && !loops.Contains(loops.Of(to), from)
}
