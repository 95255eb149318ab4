package debuginfo

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"rivet/internal/base/graph"
	"rivet/internal/ir"
)

// variable is a variable of the source in one scope of the function.
type variable struct {
	entry   *ir.DebugEntry
	scope   int32
	address *ir.Binding // if it lies in memory, whole, for good
	pieces  []*piece    // by rising offset

	locations []Location // so far; one without code is for where it has none
	changes   int        // of the holders, when the last was made
}

// piece is a part of a variable that is bound by itself, or all of it.
type piece struct {
	owner        *variable
	offset, size int64
	address      *ir.Binding
	spans        []span // by rising line
	current      span
}

// span is a run of lines of input in which a piece has one binding, which may be nil.
type span struct {
	first, last int32
	binding     *ir.Binding
}

func (p *piece) overlaps(q *piece) bool {
	return p.size == 0 || q.size == 0 || p.offset < q.offset+q.size && q.offset < p.offset+p.size
}

// moveTo makes current the span of a line, and reports whether it has another binding.
func (p *piece) moveTo(line int32) (changed bool) {
	if p.address != nil || line >= p.current.first && line <= p.current.last {
		return false
	}
	was := p.current.binding
	i := sort.Search(len(p.spans), func(i int) bool { return p.spans[i].last >= line })
	if i < len(p.spans) && p.spans[i].first <= line {
		p.current = p.spans[i]
	} else {
		p.current = span{first: line, last: line}
	}
	return p.current.binding != was
}

// gatherVariables returns the variables by scope, and the piece that each binding binds.
func gatherVariables(d *ir.FuncDebug) (byScope [][]*variable, pieces []*piece) {
	type key struct {
		entry *ir.DebugEntry
		scope int32
	}
	known, byScope := map[key]*variable{}, make([][]*variable, len(d.Scopes))
	for i := range d.Bindings {
		b := &d.Bindings[i]
		v := known[key{b.Variable, b.Scope}]
		if v == nil {
			v = &variable{entry: b.Variable, scope: b.Scope, changes: -1}
			known[key{b.Variable, b.Scope}], byScope[b.Scope] = v, append(byScope[b.Scope], v)
		}
		at, found := slices.BinarySearchFunc(v.pieces, b.Expr, func(p *piece, e ir.DebugExpr) int {
			return cmp.Or(cmp.Compare(p.offset, e.Offset), cmp.Compare(p.size, e.Size))
		})
		if !found {
			v.pieces = slices.Insert(v.pieces, at, &piece{owner: v, offset: b.Expr.Offset, size: b.Expr.Size})
		}
		p := v.pieces[at]
		if pieces = append(pieces, p); b.Address && b.Operands != nil && p.address == nil {
			if p.address, p.current.binding = b, b; p.size == 0 {
				v.address = b
			}
		}
	}
	return byScope, pieces
}

type bindingState map[*piece]*ir.Binding

// bindingFlow finds which binding each piece has on entering each block: the one that reaches it on all paths.
type bindingFlow struct {
	f      *ir.Func
	pieces []*piece // by binding
	cfg    graph.Graph[ir.Block]

	entering, leaving []bindingState // nil for a block that has not been reached
	revisions         map[entrance]int
	merged            map[mergeKey]*ir.Binding
}

type entrance struct {
	block ir.Block
	piece *piece
}

type mergeKey struct {
	phi   ir.Value
	piece *piece
}

// maxRevisions ends the search: a binding that changes more often at the start of one block is given up.
const maxRevisions = 4

func (w *bindingFlow) bindingsOf(b ir.Block) (first, end int) {
	d := w.f.Debug
	from := func(line int32) int {
		return sort.Search(len(d.Bindings), func(i int) bool { return d.Bindings[i].Line >= line })
	}
	return from(d.Blocks[b].First), from(d.Blocks[b].Last + 1)
}

// bind applies binding i, and tells of each piece that it ends or starts.
func (w *bindingFlow) bind(state bindingState, i int, changing func(*piece)) {
	b, p := &w.f.Debug.Bindings[i], w.pieces[i]
	if p.address != nil || p.owner.address != nil {
		return
	}
	for _, other := range p.owner.pieces {
		if p.overlaps(other) {
			changing(other)
			delete(state, other)
		}
	}
	if b.Operands != nil {
		state[p] = b
	}
}

func (w *bindingFlow) solve() {
	d := w.f.Debug
	lastUse := lastUses(d, w.f.Module.Debug, w.cfg.Order)
	stale := make([]bool, len(d.Blocks))
	stale[ir.Entry] = true
	for again := true; again; {
		again = false
		for n, b := range w.cfg.Order {
			if !stale[b] {
				continue
			}
			stale[b] = false
			state := w.join(b)
			// What no later block is in the scope of is dropped, which keeps the states small.
			maps.DeleteFunc(state, func(p *piece, _ *ir.Binding) bool { return lastUse[p.owner.scope] < n })
			w.entering[b] = maps.Clone(state)
			for i, end := w.bindingsOf(b); i < end; i++ {
				w.bind(state, i, func(*piece) {})
			}
			if w.leaving[b] == nil || !maps.Equal(state, w.leaving[b]) {
				w.leaving[b], again = state, true
				for _, succ := range d.Blocks[b].Succs {
					stale[succ] = true
				}
			}
		}
	}
}

// join returns what holds on entering a block, as far as its predecessors have been reached.
func (w *bindingFlow) join(b ir.Block) bindingState {
	state := bindingState{}
	reached := slices.DeleteFunc(slices.Clone(w.cfg.Preds(b)), func(pred ir.Block) bool { return w.leaving[pred] == nil })
	if len(reached) == 0 {
		return state
	}
	for p, binding := range w.leaving[reached[0]] {
		if slices.ContainsFunc(reached[1:], func(pred ir.Block) bool { return !sameValue(w.leaving[pred][p], binding) }) {
			binding = w.throughPhi(b, p, binding)
		}
		if earlier := w.entering[b]; earlier != nil && earlier[p] != binding {
			if w.revisions[entrance{b, p}]++; earlier[p] == nil || w.revisions[entrance{b, p}] > maxRevisions {
				continue
			}
		}
		if binding != nil {
			state[p] = binding
		}
	}
	return state
}

// throughPhi returns a binding to a phi that merges just what a piece was bound to. LLVM leaves those implicit.
func (w *bindingFlow) throughPhi(b ir.Block, p *piece, one *ir.Binding) *ir.Binding {
	merges := func(phi ir.Value) bool {
		for i, pred := range w.f.Incoming(phi) {
			if w.leaving[pred] == nil {
				continue
			}
			other := w.leaving[pred][p]
			if other == nil || len(other.Operands) != 1 || !slices.Equal(other.Expr.Steps, one.Expr.Steps) || !w.is(other.Operands[0], w.f.Args(phi)[i]) {
				return false
			}
		}
		return true
	}
	for phi := range w.f.Phis(b) {
		if !merges(phi) {
			continue
		}
		key := mergeKey{phi, p}
		if known := w.merged[key]; known == nil || !slices.Equal(known.Expr.Steps, one.Expr.Steps) {
			merged := *one
			merged.Operands = []ir.DebugValue{{Value: phi, Type: w.f.Type(phi)}}
			w.merged[key] = &merged
		}
		return w.merged[key]
	}
	return nil
}

func (w *bindingFlow) is(operand ir.DebugValue, v ir.Value) bool {
	if operand.Value != ir.None {
		return operand.Value == v
	}
	in := w.f.Inst(v)
	return in.Op == ir.OpConst && in.Type == operand.Type && operand.Sym == ir.NoSym && in.Aux == operand.Bits
}

// findSpans finds which binding each piece has at each line. It returns the phis that it has bound by itself.
func findSpans(f *ir.Func, pieces []*piece) (phis []ir.Value) {
	d := f.Debug
	w := bindingFlow{
		f: f, pieces: pieces, entering: make([]bindingState, len(d.Blocks)), leaving: make([]bindingState, len(d.Blocks)),
		revisions: map[entrance]int{}, merged: map[mergeKey]*ir.Binding{},
	}
	w.cfg.Search(len(d.Blocks), ir.Entry, func(b ir.Block) []ir.Block { return d.Blocks[b].Succs })
	w.solve()
	inText := slices.SortedFunc(slices.Values(w.cfg.Order), func(a, b ir.Block) int { return cmp.Compare(d.Blocks[a].First, d.Blocks[b].First) })
	for _, b := range inText {
		lines, state, since := d.Blocks[b], w.entering[b], map[*piece]int32{}
		if lines.First == 0 {
			continue
		}
		end := func(p *piece, last int32) {
			if state[p] != nil {
				p.addSpan(span{max(since[p], lines.First), last, state[p]})
			}
			since[p] = last + 1
		}
		for i, stop := w.bindingsOf(b); i < stop; i++ {
			w.bind(state, i, func(p *piece) { end(p, d.Bindings[i].Line-1) })
		}
		for p := range state {
			end(p, lines.Last)
		}
	}
	for key := range w.merged {
		phis = append(phis, key.phi)
	}
	slices.Sort(phis)
	return phis
}

func (p *piece) addSpan(s span) {
	const gap = 3 // a blank line and a label
	if n := len(p.spans); n > 0 && p.spans[n-1].binding == s.binding && s.first-p.spans[n-1].last <= gap {
		p.spans[n-1].last = s.last
	} else if s.first <= s.last {
		p.spans = append(p.spans, s)
	}
}

// lastUses returns, by scope, the last place in an order of blocks at which some instruction is within it.
func lastUses(d *ir.FuncDebug, locs *ir.Debug, order []ir.Block) []int {
	last := make([]int, len(d.Scopes))
	for n, b := range order {
		for line := d.Blocks[b].First; line != 0 && line <= d.Blocks[b].Last; line++ {
			last[locs.Loc(line).Scope] = n
		}
	}
	last[0] = len(order)
	for i, scope := range slices.Backward(d.Scopes[1:]) {
		last[scope.Parent] = max(last[scope.Parent], last[i+1])
	}
	return last
}

func sameValue(a, b *ir.Binding) bool {
	return a == b || a != nil && slices.Equal(a.Operands, b.Operands) && slices.Equal(a.Expr.Steps, b.Expr.Steps)
}
