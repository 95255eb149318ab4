package idiom

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// search is the state of Select.
type search struct {
	stage  Stage
	values id // how many nodes are values of the function
	stamp  int32
	graph
	ledger
	users  users
	looker looker

	cuts          []cut
	cutKeys       []uint64
	merged        []cut
	cone          cone
	partials      []partial
	simple        []choice // the best at each node that has one
	chosen        []choice
	sum           sum
	branchesFreed bool // some choice takes the place of a phi

	floatUses []int32
}

// site is a place where the program computes one output of an instruction.
type site struct {
	root    id
	leaves  [maxLeaves]id
	binding *binding
	output  *output
}

// operand is what an input of an instruction is given.
type operand struct {
	value  int64
	node   id // None for a constant
	extend extension
	bound  bool
}

// choice is an instruction with its operands, and the sites that it would serve.
type choice struct {
	pattern *pattern
	inputs  [maxInputs + 1]operand
	sites   [maxResults + 2]site
	count   int
	access  id // the load, store or branch that it replaces, if any
	load    id // the load that it replaces: the access itself, or the one that it updates
	at      id // it is placed before this

	saved   cost      // by not computing the sites
	spent   cost      // on the instruction and on getting its operands ready
	total   cost      // with what is saved in the code that only its operands need
	delayed []id      // conversions of what an update loads, which must follow it
	rebase  []rebased // accesses that must start from the pointer's new value
}

// Select places the instructions that it finds by their meaning.
func (m *Matcher) Select(f *ir.Func, stage Stage) {
	if m.options.Report != nil && stage == Early {
		m.options.Report.noteLoops(f)
	}
	if len(m.searched) == 0 {
		return
	}
	m.once.Do(m.derive)
	if m.f, m.stage = f, stage; stage == Early && len(m.floats) > 0 {
		m.selectFloats()
	}
	if len(m.patterns) == 0 {
		return
	}
	if m.looker.catalogue == nil {
		m.looker = newLooker(m.catalogue, m.xlen)
	}
	if stage == Early && !m.mayHaveOdd() {
		return
	}
	if m.begin(); m.shiftPointers() {
		m.beginAgain()
	}
	if m.priceGraph(); stage == Early && !m.anyOdd {
		return
	}
	if m.regroup() {
		m.beginAgain()
		m.priceGraph()
	}
	for _, v := range m.ops {
		if n := &m.nodes[v]; !n.surveyed {
			n.surveyed = true
			m.findBest(v)
		}
	}
	m.chooseSeveral()
	for _, v := range slices.Backward(m.ops) {
		if n := &m.nodes[v]; n.best != 0 && n.uses > 0 && m.isFree(v) {
			m.commitSimple(v)
		}
	}
	if m.reported != nil && len(m.reported.patterns) > 0 {
		m.explain()
	}
	m.rewrite()
}

// begin reads the function as it now is, and forgets all matches.
func (m *Matcher) begin() {
	m.values, m.stamp, m.branchesFreed = id(len(m.f.Insts)), 0, false
	m.cuts, m.partials, m.simple, m.chosen = m.cuts[:0], m.partials[:0], m.simple[:0], m.chosen[:0]
	m.readFunction()
	m.cuts = slices.Grow(m.cuts, usualCuts*len(m.ops))
}

// beginAgain is begin for a function that has been reshaped.
func (m *Matcher) beginAgain() {
	m.dead.Run(m.f)
	m.begin()
}

// usualCuts is about how many cuts the workloads have for each operation.
const usualCuts = 2

// survey finds the best simple match of a node and of all below it, unless that is done.
func (m *Matcher) survey(v id) {
	n := &m.nodes[v]
	if n.surveyed || n.arity == 0 || !m.isInStage(n) {
		return
	}
	n.surveyed = true
	for _, arg := range n.operands() {
		m.survey(arg)
	}
	m.findBest(v)
}

// findBest weighs every simple match at a node, given the best at its operands.
func (m *Matcher) findBest(v id) {
	n := &m.nodes[v]
	n.best, n.total = 0, 0
	for _, arg := range n.operands() {
		if m.nodes[arg].uses == 1 {
			n.total += m.nodes[arg].total
		}
	}
	if m.sieveFor(resultRole, n.upperBelow).admits(n) && m.isRoot(v) && m.mayMatch(v) && m.mayGain(v) {
		cuts := m.cutsOf(v)
		for i := range cuts {
			m.consider(v, &cuts[i])
		}
	}
}

// mayMatch reports whether some cone of a node could be worth looking up, without finding its cuts.
func (m *Matcher) mayMatch(v id) bool {
	n := &m.nodes[v]
	switch {
	case !m.isInStage(n), !m.sieves[resultRole].within[n.kindsBelow]:
		return false
	case n.width == 1 && !m.givesBooleans: // unless it is a comparison that was merged with a result
		return n.op == ir.OpICmp && len(m.endings) > 0 && m.nodes[n.args[1]].op == ir.OpConst && m.nodes[n.args[0]].share > 2*instruction
	case !m.fixesLowBit && m.endsInShift(v):
		return false
	}
	return n.share > instruction || m.rivals[n.op] || m.partners.pure.within[n.kindsBelow] || m.partners.accessing.within[n.kindsBelow]
}

// mayGain reports whether consider could go on with any cut of a node. Most nodes are one instruction whose operands
// are needed anyway.
func (m *Matcher) mayGain(v id) bool {
	n := &m.nodes[v]
	if n.cost > instruction || m.rivals[n.op] {
		return true
	}
	nearAccess := n.accessBelow || n.addresses > 0
	if m.partners.pure.admitsWithLeaves(n) || nearAccess && m.partners.accessing.admitsWithLeaves(n) {
		return true
	}
	if n.share <= instruction {
		return false
	}
	m.tally(v, [maxLeaves]id{})
	return m.saved > instruction || len(m.dying) > m.mostDying
}

// endsInShift reports whether a value is another shifted left by a constant, and so is even.
func (m *Matcher) endsInShift(v id) bool {
	n := &m.nodes[v]
	if isConversion(n.op) {
		n = &m.nodes[n.args[0]]
	}
	return n.op == ir.OpShl && m.nodes[n.args[1]].op == ir.OpConst
}

// commitSimple takes the best match at a node. That was weighed before anything was chosen, and the choices since may
// have taken its operands away, moved them, or done part of its work.
func (m *Matcher) commitSimple(v id) {
	n := &m.nodes[v]
	if c := &m.simple[n.best-1]; len(m.chosen) > 0 && !m.isStillGood(c) {
		m.findBest(v)
	}
	if n.best != 0 {
		m.commit(&m.simple[n.best-1])
	}
}

func (m *Matcher) isStillGood(c *choice) bool {
	if !m.canStandAt(c) {
		return false
	}
	gain := c.saved - c.spent
	m.weigh(c)
	return c.saved-c.spent >= gain
}

// isRoot reports whether an instruction might usefully replace a node. One that costs nothing is left to its operand,
// unless it narrows that or tests it.
func (m *Matcher) isRoot(v id) bool {
	n := &m.nodes[v]
	return m.isValue(v) && (n.cost > 0 || n.op == ir.OpTrunc || n.op == ir.OpSelect || n.op == ir.OpICmp)
}

func (m *Matcher) inStage(c *cut) bool { return m.stage == Late || c.odd }

// mayHavePartner reports whether a cut that is too cheap to replace by itself could be one of several sites.
func (m *Matcher) mayHavePartner(v id, c *cut) bool {
	if !m.several || c.cost == 0 {
		return false
	}
	pure, accessing := m.partners.pure.exact[c.kinds][c.count] > 0, m.partners.accessing.exact[c.kinds][c.count] > 0
	return slices.ContainsFunc(c.leaves[:c.count], func(leaf id) bool {
		n := &m.nodes[leaf]
		nearAccess := n.nearAccess || m.nodes[v].addresses > 0 || m.loadsOperand && m.f.Op(leaf) == ir.OpLoad
		return pure && n.uses > 1 || accessing && nearAccess
	})
}

// hasRival reports whether a cut is one narrow operation that a custom instruction may do at another width. Package
// isel sees only those of the same width.
func (m *Matcher) hasRival(v id, c *cut) bool {
	return c.size == 1 && m.rivals[m.nodes[v].op] && int(m.nodes[v].width) < m.xlen
}

func (m *Matcher) consider(v id, c *cut) {
	if !m.inStage(c) || m.sieveFor(resultRole, c.upper).exact[c.kinds][c.count] == 0 {
		return
	}
	// The cost of the cut as a tree bounds what it saves, and most that are cheap have no other reason to be looked up.
	hasPartner := m.mayHavePartner(v, c)
	if c.cost <= instruction && !hasPartner && !m.hasRival(v, c) {
		return
	}
	saved, dying := c.cost, 1
	if c.size > 1 {
		m.tally(v, c.leaves)
		saved, dying = m.saved, len(m.dying)
	}
	// A cone that is mostly needed anyway is not worth a look, unless other results of the instruction take in the rest.
	limit, wanted := 2*dying+2, everyBinding
	switch {
	case hasPartner:
		limit += m.sharedOperations
	case saved <= instruction && !m.hasRival(v, c):
		return
	case saved <= m.cheapest+instruction && !m.hoists(m.nodes[v].block):
		wanted = unaided
	}
	bindings := m.bindingsOf(resultRole, v, c, limit, wanted)
	leaves := m.cone.leaves
	for _, b := range bindings {
		for _, o := range b.form.outputs {
			s := site{v, leaves, b, o}
			switch {
			case o.pattern.isSimple() && m.mayPay(s, saved):
				m.considerSimple(s)
			case !o.pattern.isSimple() && !b.isDegenerate() && len(m.chosen) == 0:
				m.addPartial(s)
			}
		}
	}
}

// mayPay is a quick test of what choice.pays decides, given the most that a simple match could save.
func (m *Matcher) mayPay(s site, saved cost) bool {
	p := s.output.pattern
	if saved == p.cost {
		return !s.binding.isDegenerate()
	}
	return saved > p.cost && saved > p.cost+m.resultCost(s)
}

func (m *Matcher) considerSimple(s site) {
	n := &m.nodes[s.root]
	c := choice{pattern: s.output.pattern, at: s.root}
	if !c.add(s) || !m.canStandAt(&c) {
		return
	}
	m.weigh(&c)
	// Of two that gain as much, the one that takes in more leaves fewer values alive. The proof is the dear part, so it is last.
	winsTie := n.best == 0 || c.saved > m.simple[n.best-1].saved
	if better := c.total > n.total || c.total == n.total && winsTie; !better || !c.pays() || !c.proved() {
		return
	}
	if n.total = c.total; n.best == 0 {
		m.simple = append(reuse.Room(m.simple, 1), c)
		n.best = int32(len(m.simple))
	}
	m.simple[n.best-1] = c
}

// add gives the instruction a site to serve, if that agrees with the operands it has so far.
func (c *choice) add(s site) bool {
	inputs := c.inputs
	for i, slot := range s.output.slots {
		from := s.binding.sources[i]
		given, held := operand{value: from.value, extend: from.extend, bound: true}, inputs[slot]
		if from.leaf != noLeaf {
			given.node = s.leaves[from.leaf]
		}
		if held.bound && (held.node != given.node || held.value != given.value || held.extend|given.extend == signBits|zeroBits) {
			return false
		}
		given.extend |= held.extend
		inputs[slot] = given
	}
	c.inputs, c.sites[c.count] = inputs, s
	c.count++
	return true
}

func (c *choice) proved() bool {
	return !slices.ContainsFunc(c.sites[:c.count], func(s site) bool { return !s.binding.proved() })
}

// pays reports whether the choice beats the standard instructions. A custom instruction wins a tie, unless it needs
// other instructions to help it or is only a plainer one in disguise.
func (c *choice) pays() bool {
	if c.saved != c.spent || !c.pattern.instr.Ext.Custom() || !c.pattern.isSimple() {
		return c.saved > c.spent && c.saved > instruction
	}
	b := c.sites[0].binding
	return c.spent == c.pattern.cost && !b.isDegenerate() && (c.saved > instruction || b.form.size == 1)
}

// canStandAt reports whether the operands are ready at c.at, and obey the rules. It gives the immediates that no site
// needs a value.
func (m *Matcher) canStandAt(c *choice) bool {
	var values isa.Values
	var open uint8
	for i, slot := range c.pattern.Inputs {
		input := c.inputs[i]
		if input.node != ir.None && !m.isReady(input.node, c) {
			return false
		}
		if values[slot.Index] = input.value; !input.bound && !slot.Kind.IsRegister() {
			open |= 1 << slot.Index
		}
	}
	if open == 0 {
		return c.pattern.BrokenByImmediates(&values) == nil
	}
	if !operands.Complete(c.pattern.instr, &values, open, 0) {
		return false
	}
	for i, slot := range c.pattern.Inputs {
		if open>>slot.Index&1 != 0 {
			c.inputs[i].value = values[slot.Index]
		}
	}
	return true
}

// isReady reports whether a value will be in a register where a choice stands. One that an earlier choice absorbed
// will not, and nor will what the instruction itself loads or computes.
func (m *Matcher) isReady(v id, c *choice) bool {
	return !m.isGone(v) && v != c.load && !c.serves(v) && m.precedes(v, c.at)
}

// commit takes a choice, and leaves the counts of uses as they will be once it is placed.
func (m *Matcher) commit(c *choice) {
	m.chosen = append(reuse.Room(m.chosen, 1), *c)
	taker := int32(len(m.chosen))
	m.openLedgerFor(c)
	if c.access != ir.None {
		m.releaseAccess(c)
		m.nodes[c.access].taker, m.nodes[c.load].taker = taker, taker
		m.nodes[m.f.Arg(c.access, 0)].addresses -= c.accesses()
	}
	if c.pattern.absorbsLoad() {
		m.nodes[c.load].state |= absorbed
	}
	for _, v := range m.dying {
		m.nodes[v].state, m.nodes[v].taker = m.nodes[v].state|absorbed, taker
		m.branchesFreed = m.branchesFreed || v < m.values && m.f.Op(v) == ir.OpPhi
	}
	for _, v := range c.roots() {
		m.nodes[v].state |= replaced
	}
	for _, input := range c.inputs[:len(c.pattern.Inputs)] {
		m.nodes[input.node].uses++
	}
}
