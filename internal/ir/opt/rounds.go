package opt

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/fold"
)

// This file copies the rounds of an innermost loop, for unrolling and for lanes.

// canCopy reports whether a loop has no cycle but its own, and nothing that must not be copied.
func canCopy(loop *analysis.SimpleLoop, cfg *ir.CFG) bool {
	f := loop.F
	for _, b := range loop.Loops.Blocks(loop.Loop) {
		if b != loop.Header && cfg.EndsCycle(b) || f.Blocks[b].Label != ir.NoSym || !canRedirect(f, b) {
			return false
		}
		for v := range f.Values(b) {
			if !isCopyable(f.Inst(v)) && !isPlainCall(f, v) {
				return false
			}
		}
	}
	return true
}

// isPlainCall reports whether v is a call of a function that does not care where it is called from.
func isPlainCall(f *ir.Func, v ir.Value) bool {
	if f.Op(v) != ir.OpCall || f.Callee(v) == nil {
		return false
	}
	special := f.Inst(v).Has(ir.ReturnsTwice|ir.Unwinds|ir.MustTail|ir.Volatile) || f.Callee(v).Attrs&ir.FuncReturnsTwice != 0
	return !special && f.Intrinsic(v) == ""
}

func isCopyable(in *ir.Inst) bool {
	switch in.Op {
	case ir.OpLoad, ir.OpStore:
		return in.Order == ir.NotAtomic && !in.Type.IsVector()
	case ir.OpInstr:
		return !in.Has(ir.Volatile) // which a pinned one is
	case ir.OpPhi, ir.OpJump, ir.OpBr:
		return !in.Type.IsVector()
	}
	return in.Op.IsPure() && !in.Type.IsVector()
}

// mapping copies instructions, within their function or to another.
type mapping struct {
	from   *ir.Func
	values map[ir.Value]ir.Value // the latest copy of each
	// outside gives what stands for a value that has not been copied.
	outside func(ir.Value) ir.Value
}

func same(v ir.Value) ir.Value { return v }

func (m *mapping) value(v ir.Value) ir.Value {
	if copied, ok := m.values[v]; ok {
		return copied
	}
	return m.outside(v)
}

func (m *mapping) operands(v ir.Value) []ir.Value {
	args := slices.Clone(m.from.Args(v))
	for i, arg := range args {
		args[i] = m.value(arg)
	}
	return args
}

// copyTo copies an instruction that names no block.
func (m *mapping) copyTo(b *ir.Builder, v ir.Value) {
	in := *m.from.Inst(v)
	if b.Line = in.Line; in.Op == ir.OpCall {
		in.Aux = b.F.AddCall(m.from.Calls[in.Aux])
	}
	m.values[v] = b.Emit(in, m.operands(v)...)
}

// rounds makes copies of a loop's body, one after another.
type rounds struct {
	*analysis.Recurrences
	mapping
	b ir.Builder // where the next round goes

	blocks map[ir.Block]ir.Block
	phis   []ir.Value // the header's
	first  []ir.Value // what each of those is in the first round
	made   int
}

// begin starts on the rounds of a loop whose recurrences have been found. First gives the value of each phi in the first.
func (r *rounds) begin(loop *analysis.Recurrences, b ir.Builder, outside, first func(ir.Value) ir.Value) {
	if r.values == nil {
		r.values, r.blocks = map[ir.Value]ir.Value{}, map[ir.Block]ir.Block{}
	}
	clear(r.values)
	r.Recurrences, r.from, r.b, r.outside, r.made = loop, loop.F, fold.Folding(b), outside, 0
	r.phis, r.first = slices.AppendSeq(r.phis[:0], loop.F.Phis(loop.Header)), r.first[:0]
	for _, phi := range r.phis {
		r.first = append(r.first, first(phi))
	}
}

// constantStep returns what each round adds to v, if v is a recurrence and that is a constant.
func constantStep(loop *analysis.Recurrences, v ir.Value) (int64, bool) {
	if found := loop.Of(v); found != nil && found.Step.IsConstant() {
		return found.Step.Constant, true
	}
	return 0, false
}

// next returns the values of the header's phis in the round after those that were made.
func (r *rounds) next() []ir.Value {
	next := slices.Clone(r.first)
	for i, phi := range r.phis {
		switch step, counts := constantStep(r.Recurrences, phi); {
		case r.made == 0:
		case counts: // one addition, however many rounds there are
			next[i] = addTo(&r.b, r.first[i], r.b.F.Const(r.F.Type(phi).AsInt(), step*int64(r.made)))
		default:
			next[i] = r.value(r.F.PhiValue(phi, r.Latch))
		}
	}
	return next
}

// add makes one more round, up to but without the terminator of the latch. The header goes into the block at hand.
// Edges that leave the loop go where the original's do, whose phis must be all that uses its values.
func (r *rounds) add() {
	for i, value := range r.next() {
		r.values[r.phis[i]] = value
	}
	body := r.Loops.OwnBlocks(r.Loop)
	r.blocks[r.Header] = r.b.Block
	for _, block := range body[1:] {
		r.blocks[block] = r.b.F.NewBlock()
	}
	for _, block := range body {
		r.b.MoveTo(r.blocks[block])
		for v := range r.F.Values(block) {
			switch op := r.F.Op(v); {
			case op == ir.OpPhi && block == r.Header:
			case op == ir.OpPhi:
				r.copyPhi(v)
			case !op.IsTerminator():
				r.copyTo(&r.b, v)
			case block != r.Latch:
				r.branch(block, ir.NoBlock)
			}
		}
	}
	r.made++
}

func (r *rounds) copyPhi(v ir.Value) {
	from := slices.Clone(r.F.Incoming(v))
	for i, block := range from {
		from[i] = r.blocks[block]
	}
	r.values[v] = r.b.Phi(r.b.Block, r.F.Type(v), r.operands(v), from)
}

// branch ends the copy of a block as the block itself ends, except that the way back leads to onwards.
func (r *rounds) branch(block, onwards ir.Block) {
	f, last := r.F, r.F.Terminator(block)
	succs := slices.Clone(f.Succs(block))
	for i, succ := range succs {
		switch {
		case succ == r.Header:
			succs[i] = onwards
		case r.Contains(succ):
			succs[i] = r.blocks[succ]
		default:
			r.leaveTo(succ, block, r.value)
		}
	}
	r.b.Line = f.Inst(last).Line
	f.SetTargets(r.b.Emit(*f.Inst(last), r.operands(last)...), succs...)
}

// leaveTo gives the phis of an exit an operand from the block at hand, like that which they have from another.
func (r *rounds) leaveTo(exit, like ir.Block, value func(ir.Value) ir.Value) {
	for phi := range r.F.Phis(exit) {
		r.F.AddIncoming(phi, value(r.F.PhiValue(phi, like)), r.b.Block)
	}
}

// constantTrips returns how often a loop runs, or 0 if that is not a constant.
func constantTrips(loop *analysis.Recurrences, exit *analysis.Exit) int64 {
	limit := analysis.AsLinear(loop.F, exit.Limit)
	if _, fixed := limit.Distance(&exit.Counter.Start); !fixed || exit.GoesOn != ir.NE && !limit.IsConstant() {
		return 0
	}
	// Nothing is added to the function, since it all folds.
	b := fold.Before(loop.F, loop.F.Terminator(loop.Preheader))
	count, ok := loop.F.ConstValue(exit.Trips(&b))
	if !ok {
		return 0
	}
	return max(count, 0)
}

// rewriter is what a pass needs that plans changes to innermost loops, and then makes them.
type rewriter struct {
	nest       Nest
	loop       analysis.Recurrences
	rounds     rounds
	closer     closer
	flow       Flow
	simplifier Simplifier
}

// run calls plan for each loop that can be copied, with its recurrences in w.loop. What that returns, unless it is nil,
// is later called to change the loop, when that is closed and w.loop describes it again. It reports whether any was,
// and then leaves dead code behind.
func (w *rewriter) run(f *ir.Func, registerBits int, plan func() func()) bool {
	if !w.nest.Compute(f) {
		return false
	}
	w.loop.Hoist = func(v ir.Value) { f.MoveBefore(v, f.Terminator(w.loop.Preheader)) }
	changes, wanted := map[ir.Block]func(){}, map[ir.Loop]bool{}
	for loop := range w.nest.Innermost(f) {
		if !canCopy(&loop, &w.nest.CFG) {
			continue
		}
		findRecurrences(&w.loop, loop, registerBits, nil)
		if change := plan(); change != nil {
			changes[loop.Header], wanted[loop.Loop] = change, true
		}
	}
	if len(changes) == 0 {
		return false
	}
	w.closer.close(f, &w.nest, wanted)
	w.nest.Compute(f)
	for loop := range w.nest.Innermost(f) {
		if change := changes[loop.Header]; change != nil {
			w.loop.Find(loop, registerBits)
			change()
		}
	}
	w.closer.finish(f)
	w.flow.Run(f)
	return true
}

// countedExit returns the loop's test if it is the only way out, and tells beforehand how often the loop runs. A division
// for that at run time would cost more than a short loop gains.
func countedExit(loop *analysis.Recurrences) (analysis.Exit, bool) {
	exit, ok := loop.Exit()
	size := analysis.Magnitude(exit.Counter.Step.Constant)
	divides := exit.GoesOn != ir.NE && size&(size-1) != 0
	return exit, ok && exit.Only && exit.NoWrap && (!divides || constantTrips(loop, &exit) > 0)
}
