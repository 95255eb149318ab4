package idiom

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// A sum may have its terms in any order, and only some orders leave the terms that one instruction could add next to
// each other. So the terms are grouped by what they are computed from, each group is looked up as "something plus
// these", and the sum is rebuilt if that saves more than its present order does. The same goes for the other
// associative operations.

const maxTerms = 48

type summand struct {
	node     id
	negative bool
}

// group is some terms that one instruction adds to a running total.
type group struct {
	terms uint64 // a bit for each
	total cost
}

type sum struct {
	op     ir.Op
	root   id
	terms  []summand
	groups []group
	tried  []cut
}

func (m *Matcher) associative(v id) ir.Op {
	if v >= m.values || m.nodes[v].arity == 0 {
		return ir.OpInvalid
	}
	switch op := m.f.Op(v); op {
	case ir.OpAdd, ir.OpSub:
		return ir.OpAdd
	case ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax:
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
		s.root, s.terms, s.groups, s.tried = v, s.terms[:0], s.groups[:0], s.tried[:0]
		if m.flatten(summand{node: v}, maxTerms); len(s.terms) < 3 {
			continue
		}
		m.findGroups()
		if rest, total := m.pickGroups(); len(s.groups) > 0 && total > m.nodes[v].total {
			m.rebuild(rest)
			changed = true
		}
	}
	for _, v := range m.ops {
		m.nodes[v].state = 0
	}
	return changed
}

// flatten adds at most room terms.
func (m *Matcher) flatten(t summand, room int) {
	s, n := &m.sum, &m.nodes[t.node]
	if room < 2 || t.node != s.root && (m.associative(t.node) != s.op || n.uses != 1 || n.block != m.nodes[s.root].block) {
		s.terms = append(s.terms, t)
		return
	}
	n.state |= absorbed
	before := len(s.terms)
	m.flatten(summand{n.args[0], t.negative}, room-1)
	m.flatten(summand{n.args[1], t.negative != (n.op == ir.OpSub)}, room-(len(s.terms)-before))
}

func (m *Matcher) findGroups() {
	s := &m.sum
	for i, t := range s.terms {
		if m.nodes[t.node].uses != 1 {
			continue
		}
		for _, c := range m.cutsOf(t.node) {
			if int(c.count) >= m.leaves || c.count == 0 {
				continue
			}
			if m.inStage(&c) {
				m.tryGroup(1<<i, &c)
			}
			if slices.ContainsFunc(c.leaves[:c.count], func(leaf id) bool { return m.nodes[leaf].uses == 1 }) ||
				slices.ContainsFunc(s.tried, func(d cut) bool { return d.leaves == c.leaves }) {
				continue
			}
			s.tried = append(s.tried, c)
			if all := m.termsWithin(&c); all != 1<<i && m.inStage(&c) {
				m.tryGroup(all, &c)
			}
		}
	}
}

// termsWithin returns the terms that are computed from the leaves of a cut alone.
func (m *Matcher) termsWithin(c *cut) (terms uint64) {
	for i, t := range m.sum.terms {
		if m.nodes[t.node].uses == 1 && slices.ContainsFunc(m.cutsOf(t.node), func(d cut) bool {
			_, within := c.union(&d, c.count)
			return within
		}) {
			terms |= 1 << i
		}
	}
	return terms
}

// tryGroup looks up a running total plus some terms. The root of the sum stands for that total.
func (m *Matcher) tryGroup(terms uint64, c *cut) {
	s := &m.sum
	leaves := c.leaves
	leaves[c.count] = s.root
	m.beginCone(leaves[:c.count+1], m.largest[resultRole][c.count+1])
	m.nodes[s.root].narrow = 0 // the running total is not yet masked
	result := m.coneRef(s.root)
	for i, t := range s.terms {
		if terms>>i&1 != 0 {
			result = m.cone.term.Add(term.Node{Op: s.opFor(t), Width: m.nodes[s.root].width, Args: [3]term.Ref{result, m.coneRef(t.node)}})
		}
	}
	if m.cone.room < 0 {
		return
	}
	best := group{terms: terms}
	leaves = m.cone.leaves
	for _, b := range m.looker.lookup(resultRole, m.cone.term, m.cone.widths) {
		for _, o := range b.form.outputs {
			if ch := (choice{pattern: o.pattern, at: s.root}); o.pattern.isSimple() && ch.add(site{s.root, leaves, b, o}) {
				if total := m.weighGroup(&ch, terms); total > best.total && ch.proved() {
					best.total = total
				}
			}
		}
	}
	if best.total > 0 {
		s.groups = append(s.groups, best)
	}
}

func (s *sum) opFor(t summand) ir.Op {
	if t.negative {
		return ir.OpSub
	}
	return s.op
}

func (m *Matcher) weighGroup(c *choice, terms uint64) cost {
	s, inputs := &m.sum, c.inputs[:len(c.pattern.Inputs)]
	m.openLedger(s.root)
	for _, input := range inputs {
		m.keep(input.node)
	}
	total := -c.pattern.cost - m.resultCost(c.sites[0])
	for i, t := range s.terms {
		if terms>>i&1 != 0 {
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
	if rest == 0 {
		total -= 2 * instruction // one addition fewer is saved, and the total starts as a zero
	}
	return rest, total
}

// rebuild computes the sum anew: first the terms in no group, then group after group. The root keeps its number, since
// other sums refer to it.
func (m *Matcher) rebuild(rest uint64) {
	s, f := &m.sum, m.f
	b, total := f.Before(s.root), ir.None
	for _, g := range append([]group{{terms: rest}}, s.groups...) {
		for _, negative := range [...]bool{false, true} {
			for i, t := range s.terms {
				switch {
				case g.terms>>i&1 == 0 || t.negative != negative:
				case total != ir.None && f.Op(total) == ir.OpConst && !negative:
					total = b.Binary(s.op, t.node, total)
				case total != ir.None:
					total = b.Binary(s.opFor(t), total, t.node)
				case negative:
					total = b.Binary(ir.OpSub, f.Const(f.Type(s.root), 0), t.node)
				default:
					total = t.node
				}
			}
		}
	}
	f.Rewrite(s.root, f.Op(total), f.Args(total)...)
	f.Remove(total)
}
