package idiom

import (
	"iter"
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// A sum may have its terms in any order, and only some orders leave the terms that one instruction could add next to
// each other. So the terms are grouped by what they are computed from, each group is looked up as "something plus
// these", and the sum is rebuilt if that saves more than its present order does. The same goes for the other
// associative operations. An instruction that adds to no running total is looked for among the groups by themselves.

const maxTerms = 48

type summand struct {
	node     id
	negative bool
}

// group is some terms that one instruction adds to a running total.
type group struct {
	terms uint64 // a bit for each
	total cost
	alone bool // the instruction gives just their sum, or its negation if the first is negative
}

type sum struct {
	op      ir.Op
	root    id
	terms   []summand
	groups  []group
	tried   []cut
	scratch []summand
	inner   []id // the additions of all the sums so far, which are marked as absorbed
}

func (m *Matcher) associative(v id) ir.Op {
	if v >= m.values || m.nodes[v].arity == 0 {
		return ir.OpInvalid
	}
	return sumKind(m.f.Op(v))
}

// sumKind returns the associative operation that op is or undoes, or OpInvalid.
func sumKind(op ir.Op) ir.Op {
	switch {
	case op == ir.OpAdd, op == ir.OpSub:
		return ir.OpAdd
	case op.IsBitwise(), op.IsExtremum():
		return op
	}
	return ir.OpInvalid
}

// regroup reports whether it changed the function.
func (m *Matcher) regroup() (changed bool) {
	if !m.custom {
		return false
	}
	s := &m.sum
	for _, v := range slices.Backward(m.ops) {
		if s.op = m.associative(v); s.op == ir.OpInvalid || !m.isValue(v) || m.nodes[v].state&absorbed != 0 {
			continue
		}
		s.root = v
		if hasOneOrder := !slices.ContainsFunc(m.nodes[v].operands(), m.isInnerSum); hasOneOrder || !m.mayMatch(v) {
			continue
		}
		s.terms, s.groups, s.tried = s.terms[:0], s.groups[:0], s.tried[:0]
		m.survey(v)
		m.flatten(summand{node: v}, maxTerms)
		if m.findGroups(); m.wholeSums[s.op] {
			m.findWholeGroups()
		}
		if rest, total := m.pickGroups(); len(s.groups) > 0 && total > m.nodes[v].total {
			m.rebuild(rest)
			changed = true
		}
	}
	for _, v := range s.inner {
		m.nodes[v].state = 0
	}
	s.inner = s.inner[:0]
	return changed
}

// isInnerSum reports whether a node only adds up terms for the sum at hand.
func (m *Matcher) isInnerSum(v id) bool {
	n := &m.nodes[v]
	return m.associative(v) == m.sum.op && n.uses == 1 && n.block == m.nodes[m.sum.root].block
}

// flatten adds at most room terms.
func (m *Matcher) flatten(t summand, room int) {
	s, n := &m.sum, &m.nodes[t.node]
	if room < 2 || t.node != s.root && !m.isInnerSum(t.node) {
		s.terms = append(s.terms, t)
		return
	}
	n.state, s.inner = n.state|absorbed, append(s.inner, t.node)
	before := len(s.terms)
	m.flatten(summand{n.args[0], t.negative}, room-1)
	m.flatten(summand{n.args[1], t.negative != (n.op == ir.OpSub)}, room-(len(s.terms)-before))
}

func (m *Matcher) findGroups() {
	s := &m.sum
	withTotal := &m.sieves[resultRole]
	if s.op == ir.OpAdd && m.nodes[s.root].width > wordBits { // the upper word of a running total is part of the result
		withTotal = &m.upperSieves[resultRole]
	}
	for i, t := range s.terms {
		if m.nodes[t.node].uses != 1 {
			continue
		}
		for _, c := range m.cutsOf(t.node) {
			if int(c.count) >= m.leaves || c.count == 0 {
				continue
			}
			if m.inStage(&c) && withTotal.exact[c.kinds|m.nodes[s.root].kinds][c.count+1] > 0 {
				m.tryGroup(group{terms: 1 << i}, &c)
			}
			if slices.ContainsFunc(c.leaves[:c.count], func(leaf id) bool { return m.nodes[leaf].uses == 1 }) ||
				slices.ContainsFunc(s.tried, func(d cut) bool { return d.leaves == c.leaves }) {
				continue
			}
			s.tried = append(s.tried, c)
			if all := m.termsWithin(&c); all != 1<<i && m.inStage(&c) {
				if withTotal.including[c.kinds|m.nodes[s.root].kinds] {
					m.tryGroup(group{terms: all}, &c)
				}
				if m.subtractsAll(all) { // an instruction that adds them up can still give what is subtracted
					m.tryGroup(group{terms: all, alone: true}, &c)
				}
			}
		}
	}
}

func (m *Matcher) subtractsAll(terms uint64) bool {
	for i, t := range m.sum.terms {
		if terms>>i&1 != 0 && !t.negative {
			return false
		}
	}
	return terms != 0 && bits.OnesCount64(terms) < len(m.sum.terms)
}

// The search for groups that stand alone tries so many terms together, and makes so many lookups for one sum.
const (
	maxTermsAlone  = 3
	maxGroupsAlone = 96
)

// findWholeGroups tries the small sets of terms that have few leaves between them, and all that share their leaves.
func (m *Matcher) findWholeGroups() {
	s, room := &m.sum, maxGroupsAlone
	try := func(terms uint64, c *cut) {
		if count := bits.OnesCount64(terms); count > 1 && count < len(s.terms) && room > 0 && m.inStage(c) {
			room--
			m.tryGroup(group{terms: terms, alone: true}, c)
		}
	}
	for _, c := range s.tried {
		if terms := m.termsWithin(&c); bits.OnesCount64(terms) > maxTermsAlone {
			try(terms, &c)
		}
	}
	var grow func(terms uint64, sofar cut, leaves uint8)
	grow = func(terms uint64, sofar cut, leaves uint8) {
		if sofar.count == leaves {
			try(terms, &sofar)
		}
		for i := bits.Len64(terms); i < len(s.terms) && room > 0 && bits.OnesCount64(terms) < maxTermsAlone; i++ {
			for c := range m.waysTo(s.terms[i].node) {
				if wider := sofar; wider.join(&c, leaves) {
					grow(terms|1<<i, wider, leaves)
				}
			}
		}
	}
	// An instruction takes in more the fewer leaves it has, so those come first.
	for leaves := uint8(1); int(leaves) <= m.leavesOf[resultRole] && len(s.terms) <= maxTerms/4; leaves++ {
		grow(0, cut{}, leaves)
	}
}

// waysTo yields the cuts of a term, the term itself among them.
func (m *Matcher) waysTo(v id) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		if m.nodes[v].op == ir.OpConst {
			yield(cut{})
			return
		}
		for _, c := range slices.Backward(m.cutsOf(v)) {
			if !yield(c) {
				return
			}
		}
		yield(m.leafCut(v))
	}
}

// termsWithin returns the terms that are computed from the leaves of a cut alone.
func (m *Matcher) termsWithin(c *cut) (terms uint64) {
	for i, t := range m.sum.terms {
		if m.nodes[t.node].uses == 1 && slices.ContainsFunc(m.cutsOf(t.node), func(d cut) bool {
			both := *c
			return d.bloom&^c.bloom == 0 && both.join(&d, c.count)
		}) {
			terms |= 1 << i
		}
	}
	return terms
}

// tryGroup looks up some terms, alone or added to a running total. The root of the sum stands for that total.
func (m *Matcher) tryGroup(g group, c *cut) {
	s := &m.sum
	leaves := append(make([]id, 0, maxLeaves), c.leaves[:c.count]...)
	if !g.alone {
		leaves = append(leaves, s.root)
		root := &m.nodes[s.root]
		defer func(narrow uint8) { root.narrow = narrow }(root.narrow)
		root.narrow = 0 // the running total is not yet masked
	}
	m.beginCone(leaves, m.largest[resultRole][len(leaves)])
	terms := s.members(g)
	result := m.coneRef(terms[0].node)
	for _, t := range terms[1:] {
		result = m.cone.term.Add(term.Node{Op: s.opFor(t), Width: m.nodes[s.root].width, Args: [3]term.Ref{result, m.coneRef(t.node)}})
	}
	if m.cone.room < 0 || m.cone.count == 0 {
		return
	}
	found := m.cone.leaves
	for _, b := range m.looker.lookup(resultRole, m.cone.term, m.cone.widths, everyBinding) {
		for _, o := range b.form.outputs {
			if ch := (choice{pattern: o.pattern, at: s.root}); o.pattern.isSimple() && ch.add(site{s.root, found, b, o}) {
				if total := m.weighGroup(&ch, g); total > g.total && ch.proved() {
					g.total = total
				}
			}
		}
	}
	if g.total > 0 {
		s.groups = append(s.groups, g)
	}
}

// members returns what the instruction for a group would add up. The first is never negative.
func (s *sum) members(g group) []summand {
	s.scratch = s.scratch[:0]
	if !g.alone {
		s.scratch = append(s.scratch, summand{node: s.root})
	}
	for i, t := range s.terms {
		if g.terms>>i&1 != 0 {
			s.scratch = append(s.scratch, summand{t.node, t.negative != s.negates(g)})
		}
	}
	return s.scratch
}

func (s *sum) negates(g group) bool {
	return g.alone && s.terms[bits.TrailingZeros64(g.terms)].negative
}

func (s *sum) opFor(t summand) ir.Op {
	if t.negative {
		return ir.OpSub
	}
	return s.op
}

func (m *Matcher) weighGroup(c *choice, g group) cost {
	s, inputs := &m.sum, c.inputs[:len(c.pattern.Inputs)]
	m.openLedger(s.root)
	for _, input := range inputs {
		m.keep(input.node)
	}
	total := -c.pattern.cost - m.resultCost(c.sites[0])
	if g.alone {
		total -= instruction // for adding it to the others
	}
	for i, t := range s.terms {
		if g.terms>>i&1 != 0 {
			m.release(t.node)
			total += instruction
		}
	}
	for i, input := range inputs {
		if input.node == s.root {
			continue
		}
		if total -= m.operandCost(c, i); m.nodes[input.node].uses == 0 && !slices.Contains(inputs[:i], input) {
			total += m.nodes[input.node].total
		}
	}
	m.closeLedger()
	return total + m.saved
}

// pickGroups keeps the best groups that have no term in common, and returns the other terms and what all would save.
func (m *Matcher) pickGroups() (rest uint64, total cost) {
	s := &m.sum
	slices.SortStableFunc(s.groups, func(a, b group) int { return int(b.total - a.total) })
	rest = 1<<len(s.terms) - 1
	s.groups = slices.DeleteFunc(s.groups, func(g group) bool {
		if g.terms&rest != g.terms || g.terms == rest && g.terms&(g.terms-1) == 0 { // a last single term starts the total
			return true
		}
		rest, total = rest&^g.terms, total+g.total
		return false
	})
	for i, t := range s.terms {
		if n := &m.nodes[t.node]; rest>>i&1 != 0 && n.uses == 1 {
			total += n.total
		}
	}
	if rest == 0 && !slices.ContainsFunc(s.groups, func(g group) bool { return g.alone }) {
		total -= 2 * instruction // one addition fewer is saved, and the total starts as a zero
	}
	return rest, total
}

// rebuild computes the sum anew: first the terms in no group, then group after group. The root keeps its number, since
// other sums refer to it.
func (m *Matcher) rebuild(rest uint64) {
	s, f := &m.sum, m.f
	b, total := f.Before(s.root), ir.None
	add := func(total id, t summand) id {
		switch {
		case total != ir.None && f.Op(total) == ir.OpConst && !t.negative:
			return b.Binary(s.op, t.node, total)
		case total != ir.None:
			return b.Binary(s.opFor(t), total, t.node)
		case t.negative:
			return b.Binary(ir.OpSub, f.Const(f.Type(s.root), 0), t.node)
		}
		return t.node
	}
	addTerms := func(terms uint64) {
		for _, negative := range [...]bool{false, true} {
			for i, t := range s.terms {
				if terms>>i&1 != 0 && t.negative == negative {
					total = add(total, t)
				}
			}
		}
	}
	addTerms(rest)
	for _, g := range s.groups {
		if g.alone {
			subtotal := ir.None
			for _, t := range s.members(g) {
				subtotal = add(subtotal, t)
			}
			total = add(total, summand{subtotal, s.negates(g)})
		}
	}
	for _, g := range s.groups {
		if !g.alone {
			addTerms(g.terms)
		}
	}
	f.Rewrite(s.root, f.Op(total), f.Args(total)...)
	f.Remove(total)
}
