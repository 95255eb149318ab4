package idiom

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// An instruction with a memory access, a branch or several results serves several sites at once. One of them is the
// anchor. The others are found among the sites that share a leaf with it.

// partial is a site of such an instruction, in the list of one of its leaves.
type partial struct {
	site
	next  int32
	first bool // of the entries for this site
}

func (m *Matcher) addPartial(s site) {
	for i, leaf := range s.leaves[:s.binding.leaves.count()] {
		m.partials = append(m.partials, partial{s, m.nodes[leaf].partial, i == 0})
		m.nodes[leaf].partial = int32(len(m.partials))
	}
}

// maxPartners bounds the search among the sites of a leaf that is used all over a function.
const maxPartners = 256

func (m *Matcher) chooseSeveral() {
	if m.stage == Late && m.updates {
		m.chooseUpdates()
	}
	if m.stage == Late && len(m.forms[addressRole]) > 0 {
		for _, v := range m.accesses {
			if m.nodes[v].taker == 0 && len(m.accessorsFor(v)) > 0 {
				m.chooseAt(v, m.asLoad(v), addressRole)
			}
		}
	}
	if m.stage == Early && m.storesResult {
		m.reserveStored()
	}
	if len(m.forms[conditionRole]) > 0 {
		for _, v := range m.branches {
			// The test of a loop's own counter must stay as the pass that hands loops to the machine knows it.
			if n := &m.nodes[m.f.Arg(v, 0)]; n.share > 0 && m.isInStage(n) && !m.f.Inst(v).Has(ir.CountsDown) {
				m.chooseAt(v, ir.None, conditionRole)
			}
		}
	}
	// Those that gain most go first, and the others are then weighed again.
	type candidate struct {
		partial int
		total   cost
	}
	var candidates []candidate
	for i := range m.partials {
		if c := m.completePartial(&m.partials[i]); c.total > 0 {
			candidates = append(candidates, candidate{i, c.total})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return int(b.total - a.total) })
	for _, c := range candidates {
		m.commitBest(m.completePartial(&m.partials[c.partial]))
	}
}

func (m *Matcher) completePartial(p *partial) choice {
	if c := (choice{pattern: p.output.pattern}); p.first && c.pattern.access == ir.OpInvalid && m.isFree(p.root) && c.add(p.site) {
		return m.complete(c)
	}
	return choice{}
}

// reserveStored keeps early matches from taking a value that a store could compute itself once its address is settled.
func (m *Matcher) reserveStored() {
	for _, v := range m.accesses {
		if m.f.Op(v) != ir.OpStore {
			continue
		}
		m.eachSite(storedRole, m.f.Arg(v, 1), func(c cut) bool { return c.odd }, func(s site) {
			m.tally(s.root, s.leaves)
			for _, part := range m.dying {
				m.nodes[part].state |= absorbed
			}
		})
	}
}

func (m *Matcher) isFree(v id) bool { return m.nodes[v].state&(replaced|absorbed) == 0 }

// isGone reports whether an earlier choice has made a node needless.
func (m *Matcher) isGone(v id) bool { return m.nodes[v].state&(replaced|absorbed) == absorbed }

// eachSite calls visit for every output of a role that a value is, be it just a register.
func (m *Matcher) eachSite(r role, v id, worthwhile func(cut) bool, visit func(site)) {
	try := func(c cut) {
		if !worthwhile(c) {
			return
		}
		bindings := m.bindingsOf(r, v, &c, term.MaxNodes, everyBinding)
		leaves := m.cone.leaves
		for _, b := range bindings {
			for _, o := range b.form.outputs {
				visit(site{v, leaves, b, o})
			}
		}
	}
	if !m.isValue(v) || m.nodes[v].width == 0 {
		return
	}
	if try(m.leafCut(v)); !m.sieveFor(r, m.nodes[v].upperBelow).admitsWithLeaves(&m.nodes[v]) {
		return
	}
	for _, c := range m.cutsOf(v) {
		try(c)
	}
}

// fits reports whether an instruction could replace an access or a branch.
func (m *Matcher) fits(p *pattern, v id) bool {
	data := v
	switch m.f.Op(v) {
	case ir.OpBr:
		return true
	case ir.OpStore:
		data = m.f.Arg(v, 1)
	}
	return p.access == m.f.Op(v) && p.accessWidth == int(m.nodes[data].width)
}

// accessorsFor returns the patterns that fit a load or a store.
func (m *Matcher) accessorsFor(v id) []*pattern {
	data, byBytes := v, &m.loaders
	if m.f.Op(v) == ir.OpStore {
		data, byBytes = m.f.Arg(v, 1), &m.storers
	}
	if width := int(m.nodes[data].width); width%8 == 0 && width/8 < len(byBytes) {
		return byBytes[width/8]
	}
	return nil
}

// asLoad returns an access if it is a load, and else None.
func (m *Matcher) asLoad(v id) id {
	if m.f.Op(v) == ir.OpLoad {
		return v
	}
	return ir.None
}

// accesses counts the loads, stores and branches that a choice with an access replaces.
func (c *choice) accesses() int32 {
	if c.pattern.updates {
		return 2
	}
	return 1
}

// chooseAt takes the best instruction for an access or a branch, and for the load if there is one.
func (m *Matcher) chooseAt(v, load id, r role) {
	var best choice
	worthwhile := func(c cut) bool {
		if r == conditionRole { // a single comparison is left to package isel, which can also invert the branch
			return m.inStage(&c) && c.size > 1 && c.cost > 0
		}
		// An address that costs nothing is worth a look only if the instruction could do more than the access.
		hasPartner := func(v id) bool { return m.nodes[v].partial != 0 }
		computesStored := (m.storesResult || m.updates) && m.f.Op(v) == ir.OpStore
		return c.cost > 0 || computesStored || hasPartner(v) || slices.ContainsFunc(c.leaves[:c.count], hasPartner)
	}
	m.eachSite(r, m.f.Arg(v, 0), worthwhile, func(s site) {
		if !m.fits(s.output.pattern, v) || s.output.pattern.Loads != (load != ir.None) {
			return
		}
		c := choice{pattern: s.output.pattern, access: v, load: load}
		c.inputs[loadedSlot] = operand{node: load, bound: true}
		c.add(s)
		finish := func(c choice) {
			if c = m.complete(c); c.total > best.total && c.pays() && c.proved() {
				best = c
			}
		}
		if c.pattern.access != ir.OpStore {
			finish(c)
			return
		}
		m.eachSite(storedRole, m.f.Arg(v, 1), func(c cut) bool { return c.size == 0 || m.storesResult }, func(s site) {
			if stored := c; s.output.pattern == c.pattern && stored.add(s) {
				finish(stored)
			}
		})
	})
	m.commitBest(best)
}

// complete gives each further result the site that gains most, if any does. The total of what it returns is the gain
// over the simple matches that it displaces.
func (m *Matcher) complete(c choice) choice {
	best := m.settled(c)
	for _, o := range c.pattern.outputs {
		if o.role != resultRole || o == c.sites[0].output {
			continue
		}
		extended := c
		for _, input := range c.inputs {
			room := maxPartners
			for i := m.nodes[input.node].partial; i != 0 && room > 0; i, room = m.partials[i-1].next, room-1 {
				s, trial := &m.partials[i-1].site, c
				if s.output != o || !m.isFree(s.root) || c.serves(s.root) || !trial.add(*s) {
					continue
				}
				if trial = m.settled(trial); trial.total > best.total {
					best, extended = trial, trial
				}
			}
		}
		c = extended
	}
	return best
}

func (c *choice) serves(v id) bool {
	return slices.ContainsFunc(c.sites[:c.count], func(s site) bool { return s.root == v && s.output.role == resultRole })
}

const impossible cost = -1 << 20

// settled finds a place for a choice and weighs it.
func (m *Matcher) settled(c choice) choice {
	if !m.place(&c) {
		c.total = impossible
		return c
	}
	m.weigh(&c)
	for i, s := range c.sites[:c.count] {
		n, counted := &m.nodes[s.root], slices.ContainsFunc(c.sites[:i], func(t site) bool { return t.root == s.root })
		if !counted && (n.uses == 1 || slices.Contains(m.dying, s.root)) {
			c.total -= n.total / cost(max(n.addresses, 1))
		}
	}
	return c
}

func (m *Matcher) commitBest(c choice) {
	if c.total <= 0 || !c.pays() || !c.proved() {
		return
	}
	m.commit(&c)
	at := m.nodes[c.at]
	for _, input := range c.inputs[:len(c.pattern.Inputs)] {
		m.nodes[input.node].state |= pinned
	}
	for _, r := range c.rebase { // its address is spoken for
		m.nodes[r.access].taker = int32(len(m.chosen))
	}
	for _, v := range slices.Concat([]id{c.access, c.load}, c.roots(), c.delayed) {
		if n := &m.nodes[v]; v != ir.None && n.order < at.order {
			n.order = at.order
		}
	}
}

func (c *choice) roots() (roots []id) {
	for _, s := range c.sites[:c.count] {
		if s.output.role == resultRole {
			roots = append(roots, s.root)
		}
	}
	return roots
}

// place puts a choice at its access if it can stand there, or else at one of its results.
func (m *Matcher) place(c *choice) bool {
	if c.at = c.access; c.at != ir.None && m.worksAt(c) {
		return true
	}
	for _, s := range c.sites[:c.count] {
		if c.at = s.root; s.output.role == resultRole && m.worksAt(c) {
			return true
		}
	}
	return false
}

func (m *Matcher) worksAt(c *choice) bool {
	if !m.canStandAt(c) || c.access != ir.None && c.access != c.at && !m.canDelayLoad(c) {
		return false
	}
	for _, s := range c.sites[:c.count] {
		switch {
		case s.output.role != resultRole || s.root == c.at:
		case m.precedes(c.at, s.root) && m.sameLoop(c.at, s.root):
		case !m.canDelay(c, s.root):
			return false
		}
	}
	return true
}

// canDelay reports whether a value may be computed later in its block, at the place of a choice.
func (m *Matcher) canDelay(c *choice, v id) bool {
	n, at := &m.nodes[v], &m.nodes[c.at]
	if n.block != at.block || n.state&pinned != 0 {
		return false
	}
	uses := m.usesOf(v)
	return len(uses) <= maxPartners && !slices.ContainsFunc(uses, func(u use) bool {
		// The access is replaced too, and computes its address and what it stores anew.
		return u.order <= at.order && u.user != c.access
	})
}

// maxLoadDelay is how many instructions a load may move past.
const maxLoadDelay = 32

// canDelayLoad holds for a load that only the instruction's own arithmetic needs, with no write to memory in between.
func (m *Matcher) canDelayLoad(c *choice) bool {
	if c.pattern.access != ir.OpLoad || c.pattern.plainLoad >= 0 || m.f.Inst(c.access).Has(ir.Volatile) {
		return false
	}
	for v, room := c.access, maxLoadDelay; v != c.at; v, room = m.f.Inst(v).Next, room-1 {
		if v == ir.None || room == 0 || m.f.Inst(v).MayWrite() {
			return false
		}
	}
	return true
}
