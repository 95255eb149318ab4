package spmd

import (
	"slices"

	"rivet/internal/ir"
)

// Nodes run in the order of the shape, and some are skipped. This is the partial linearisation of Moll and Hack
// (PLDI 2018): each node has a set of later ones at which lanes may be waiting, and goes on to the first of those and
// of its own successors, with the rest as that one's set. A uniform branch does so for each successor alone, so it
// stays a branch. A node that may get no lanes tests its mask, and skips all that it dominates.
//
// Masks and phis are kept in variables on the stack meanwhile, which tidy turns into values.

// A variable is a stack object that is only loaded and stored whole.
type variable struct {
	address ir.Value
	typ     ir.Type
}

// phiVariables stand for a phi. Only that of a header has a second, which gathers its values for the next round.
type phiVariables struct{ now, next variable }

// An escape is a value that is used after a loop that it is made in.
type escape struct {
	value ir.Value
	loop  ir.Loop // the outermost that is left
}

// state is what is known of a node as the function is built.
type state struct {
	start, round ir.Block // its first block, and for a header the one that its latch goes back to
	waiting      []node   // where other lanes may be by then
	doubtful     bool     // some way leads here with no lane
	weight       int      // of its subtree; see guardWeight

	gathered variable // the lanes that have taken an edge here
	looping  variable // of a header: the lanes in this round
	// arrived and mask differ only for a header: they are the lanes that enter its loop, and those in this round.
	arrived, mask ir.Value
	inhabited     bool       // whenever its code runs, mask has some lane
	escapes       []ir.Value // of a header: the values for which its loop is the outermost that is left
}

// guardWeight is the most instructions that are run for no lane rather than skipped. A test takes two or three, and
// the copies that the branch needs about as many again.
const guardWeight = 10

func (w *widener) newVariable(t ir.Type, varying bool) variable {
	if varying {
		t = w.vectorOf(t)
	}
	return variable{w.b.Alloca(w.pointer(), ir.StoreSize(t), 0), t}
}

func (w *widener) get(v variable) ir.Value { return w.b.Load(v.typ, v.address, 0) }

// set changes the lanes of a mask, or all if that is None.
func (w *widener) set(v variable, x, mask ir.Value) {
	if v.typ.IsVector() {
		x = w.splat(x)
	}
	if mask != ir.None {
		x = w.b.Select(mask, x, w.get(v))
	}
	w.b.Store(v.address, x, 0)
}

func (w *widener) forget(v variable) { w.set(v, w.to.Undef(v.typ), ir.None) }

func (w *widener) linearise(started ir.Value) {
	w.states = make([]state, len(w.succs))
	for _, n := range slices.Backward(w.order) {
		w.prepare(n)
	}
	w.b.Jump(w.states[ir.Entry].start)
	w.states[ir.Entry].arrived = started
	for _, n := range w.order {
		w.at = n
		w.b.MoveTo(w.states[n].start)
		if n == w.end() {
			w.b.Ret()
			break
		}
		w.arrive(n)
		if w.isLatch(n) {
			w.repeat(w.loopOf(n))
			continue
		}
		if w.isHeader(n) {
			w.enterLoop(n)
		}
		w.resetChildren(n, false)
		for v := range w.from.Values(ir.Block(n)) {
			w.widen(v)
		}
		w.depart(n)
	}
}

// prepare makes the variables of a node, and weighs it after its children.
func (w *widener) prepare(n node) {
	f, s := w.from, &w.states[n]
	s.start, s.gathered = w.to.NewBlock(), w.newVariable(ir.I1, true)
	for _, child := range w.children[n] {
		s.weight += w.states[child].weight
	}
	if !w.isBlock(n) || w.isHeader(n) || slices.ContainsFunc(w.succs[n], w.overwritesPhis) {
		s.weight += guardWeight + 1
	}
	if !w.isBlock(n) {
		return
	}
	for v := range f.Values(ir.Block(n)) {
		switch op := f.Op(v); {
		case op == ir.OpPhi:
			variables := phiVariables{now: w.newVariable(f.Type(v), w.varying[v])}
			if w.isHeader(n) {
				variables.next = w.newVariable(f.Type(v), w.varying[v])
			}
			w.phis[v] = variables
		case op.IsPure() && !f.Type(v).IsAggregate():
			s.weight++
		case !op.IsTerminator():
			s.weight += guardWeight + 1 // it must not run for no lane, or is slow
		}
		for i, arg := range f.Args(v) {
			w.noteEscape(arg, placeOfUse(f, v, i))
		}
	}
}

// escapeAt returns how a use reaches v. The loop is ir.NoLoop if it leaves none.
func (w *widener) escapeAt(v ir.Value, use node) escape {
	if home := w.from.Inst(v).Block; home != ir.NoBlock {
		return escape{v, w.leaves(node(home), use)}
	}
	return escape{value: v}
}

func (w *widener) noteEscape(v ir.Value, use node) {
	e := w.escapeAt(v, use)
	if _, known := w.kept[e]; e.loop != ir.NoLoop && !known {
		header := &w.states[w.header(e.loop)]
		w.kept[e], header.escapes = w.newVariable(w.from.Type(v), w.variesAt(v, use)), append(header.escapes, v)
	}
}

// keep saves v for its uses after loops. A lane that has left keeps what it saw last.
func (w *widener) keep(v ir.Value) {
	mask := ir.None
	for l := w.loopOf(w.at); l != ir.NoLoop; l = w.outer(l) {
		if w.straggly[l] {
			mask = w.states[w.at].mask
		}
		if kept, ok := w.kept[escape{v, l}]; ok {
			w.set(kept, w.values[v], mask)
		}
	}
}

// eachPhi visits the phis that an edge to n assigns, with the variable of each.
func (w *widener) eachPhi(n node, visit func(phi ir.Value, v variable)) {
	switch {
	case w.isLatch(n):
		for phi := range w.from.Phis(ir.Block(w.header(w.loopOf(n)))) {
			visit(phi, w.phis[phi].next)
		}
	case w.isBlock(n):
		for phi := range w.from.Phis(ir.Block(n)) {
			visit(phi, w.phis[phi].now)
		}
	}
}

// overwritesPhis reports whether an edge to n assigns phis in all lanes, as it may where no lanes join.
func (w *widener) overwritesPhis(n node) (overwrites bool) {
	w.eachPhi(n, func(ir.Value, variable) { overwrites = !w.joins[n] })
	return overwrites
}

// resetChildren clears the variables of the nodes that only n leads to: those after its loop, or the others.
func (w *widener) resetChildren(n node, afterLoop bool) {
	for _, child := range w.children[n] {
		if w.followsLoop(child) == afterLoop {
			gathered := w.states[child].gathered
			w.set(gathered, w.to.Const(gathered.typ, 0), ir.None)
			w.eachPhi(child, func(_ ir.Value, v variable) { w.forget(v) })
		}
	}
}

// arrive finds the mask of a node, and skips it where that is empty.
func (w *widener) arrive(n node) {
	s, parent := &w.states[n], &w.states[w.parent[n]]
	s.inhabited = !s.doubtful || len(s.waiting) == 0
	switch {
	case n == node(ir.Entry):
	case !w.reunites[n]:
		s.arrived = w.get(s.gathered)
	case w.followsLoop(n):
		s.arrived, s.inhabited = parent.arrived, true
	default:
		s.arrived, s.inhabited = parent.mask, s.inhabited || parent.inhabited
	}
	if s.mask = s.arrived; s.inhabited || s.weight <= guardWeight {
		return
	}
	run := w.to.NewBlock()
	some := w.b.Emit(ir.Inst{Op: ir.OpReduce, Type: ir.I1, Sub: uint8(ir.OpOr)}, s.mask)
	w.b.Br(some, run, w.next(s.waiting, noNode))
	w.b.MoveTo(run)
	s.inhabited = true
}

const noNode node = -1

// next returns the block of the first of some nodes, at which the others are then waiting. Certain is a node that is
// sure to get a lane.
func (w *widener) next(nodes []node, certain node) ir.Block {
	nodes = w.sorted(nodes)
	s := &w.states[nodes[0]]
	s.waiting, s.doubtful = w.sorted(slices.Concat(s.waiting, nodes[1:])), s.doubtful || nodes[0] != certain
	return s.start
}

func (w *widener) sorted(nodes []node) []node {
	return slices.Compact(slices.SortedFunc(slices.Values(nodes), func(a, b node) int { return w.position[a] - w.position[b] }))
}

func (w *widener) enterLoop(header node) {
	s, l := &w.states[header], w.loopOf(header)
	w.resetChildren(header, true)
	for _, v := range s.escapes {
		w.forget(w.kept[escape{v, l}])
	}
	if w.straggly[l] {
		// From the second round on, lanes may be waiting at any exit.
		s.waiting, s.looping = slices.Concat(s.waiting, w.exits[l]), w.newVariable(ir.I1, true)
		w.set(s.looping, s.arrived, ir.None)
	}
	s.round = w.to.NewBlock()
	w.b.Jump(s.round)
	if w.b.MoveTo(s.round); w.straggly[l] {
		s.mask = w.get(s.looping)
	}
}

// repeat ends the latch of a loop, which some lane has reached.
func (w *widener) repeat(l ir.Loop) {
	header := &w.states[w.header(l)]
	for phi := range w.from.Phis(ir.Block(w.header(l))) {
		w.set(w.phis[phi].now, w.get(w.phis[phi].next), ir.None)
	}
	if w.straggly[l] {
		w.set(header.looping, w.states[w.at].mask, ir.None)
	}
	w.b.Jump(header.round)
}

// depart stands for the terminator of a block.
func (w *widener) depart(n node) {
	s, last := &w.states[n], w.from.Terminator(ir.Block(n))
	var targets []node
	for _, succ := range w.succs[n] {
		if !slices.Contains(targets, succ) {
			targets = append(targets, succ)
		}
	}
	together := func(to node) {
		w.takeEdge(to, s.mask)
		certain := to
		if !s.inhabited {
			certain = noNode
		}
		w.b.Jump(w.next(append(slices.Clip(s.waiting), to), certain))
	}
	switch {
	case len(targets) == 1:
		together(targets[0])
	case w.varying[last]:
		for _, to := range targets {
			w.takeEdge(to, w.b.Binary(ir.OpAnd, s.mask, w.lanesThatGo(last, to)))
		}
		w.b.Jump(w.next(slices.Concat(s.waiting, targets), noNode))
	default:
		edges := map[node]ir.Block{}
		for _, to := range targets {
			edges[to] = w.to.NewBlock()
		}
		var blocks []ir.Block
		for _, succ := range w.succs[n] {
			blocks = append(blocks, edges[succ])
		}
		w.b.Terminate(w.from.Op(last), w.operands(last), blocks...)
		for _, to := range targets {
			w.b.MoveTo(edges[to])
			together(to)
		}
	}
}

// lanesThatGo returns where a branch or a switch leads to a node, for active lanes and others alike.
func (w *widener) lanesThatGo(branch ir.Value, to node) ir.Value {
	args, succs := w.operands(branch), w.succs[w.at]
	// All that are not listed go to the last successor of a branch, or the first of a switch.
	listed, otherwise := args[0], succs[1]
	if w.from.Op(branch) == ir.OpSwitch {
		listed, otherwise = w.to.Const(w.vectorOf(ir.I1), 0), succs[0]
		for i := 1; i < len(succs); i++ {
			if (succs[i] == to) != (to == otherwise) {
				listed = w.b.Binary(ir.OpOr, listed, w.b.Cmp(ir.EQ, args[0], w.splat(args[i])))
			}
		}
	}
	if to == otherwise {
		return w.b.BinaryImm(ir.OpXor, listed, -1)
	}
	return listed
}

// takeEdge sends the lanes of a mask from the block at hand to a node.
func (w *widener) takeEdge(to node, mask ir.Value) {
	if gathered := w.states[to].gathered; to != w.end() && !w.reunites[to] {
		w.set(gathered, w.b.Binary(ir.OpOr, mask, w.get(gathered)), ir.None)
	}
	if !w.joins[to] {
		mask = ir.None
	}
	w.eachPhi(to, func(phi ir.Value, v variable) {
		w.set(v, w.operand(w.from.PhiValue(phi, ir.Block(w.at))), mask)
	})
}
