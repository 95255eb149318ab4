package idiom

import "slices"

// ledger finds what would no longer be computed if some nodes were replaced. It takes uses away from the graph, and
// closeLedger gives them back.
type ledger struct {
	released []id // each has lost a use
	dying    []id
	saved    cost
	loop     id // what lies in the loop of this node counts
}

func (m *Matcher) openLedger(at id) {
	m.released, m.dying, m.saved, m.loop = m.released[:0], m.dying[:0], 0, at
	m.stamp += 2
}

// keep marks an operand of the new instruction, which stays whatever else goes.
func (m *Matcher) keep(v id) { m.nodes[v].stamp = m.stamp }

func (m *Matcher) release(v id) {
	n := &m.nodes[v]
	m.released = append(m.released, v)
	if n.uses--; n.uses == 0 {
		m.kill(v)
	}
}

func (m *Matcher) kill(v id) {
	n := &m.nodes[v]
	stays := n.stamp == m.stamp || n.arity == 0 || !m.isFree(v)
	// What lies outside the loop runs too seldom to count.
	if stays || len(m.dying) > m.mostDying || !m.sameLoop(v, m.loop) {
		return
	}
	n.stamp, m.dying = m.stamp, append(m.dying, v)
	if here := m.nodes[m.loop].block; n.block == here || m.cfg.Dominates(n.block, here) || m.cfg.Dominates(here, n.block) {
		m.saved += n.cost
	} else { // it lies on one side of a branch
		m.saved += n.cost / 2
	}
	operands := n.operands()
	if n.branchStays { // and the condition with it
		operands = operands[1:]
	}
	for _, arg := range operands {
		m.release(arg)
	}
}

func (m *Matcher) isDying(v id) bool { return slices.Contains(m.dying, v) }

// tally leaves in the ledger what replacing the cone of a node would save.
func (m *Matcher) tally(v id, leaves [maxLeaves]id) {
	m.openLedger(v)
	for _, leaf := range leaves {
		m.keep(leaf)
	}
	m.kill(v)
	m.closeLedger()
}

func (m *Matcher) closeLedger() {
	for _, v := range m.released {
		m.nodes[v].uses++
	}
}
