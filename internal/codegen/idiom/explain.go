package idiom

import (
	"fmt"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// explain tells the report where its instruction nearly served, once the choices are made. Either the instruction
// computes the same there and lost for a reason given here, or it computes something close, which nearly.go finds.
func (m *Matcher) explain() {
	if m.explainer.catalogue == nil {
		m.explainer = explainer{looker: newLooker(m.reported, m.xlen), misses: map[string]miss{}}
	}
	for i := range m.chosen {
		if c := &m.chosen[i]; m.options.Report.isAbout(c.pattern.instr) && c.waste() != "" {
			m.options.Report.waste(m.f, c.at, c.waste())
		}
	}
	for _, p := range m.reported.patterns {
		switch {
		case p.access != ir.OpInvalid && m.stage == Late:
			for _, v := range m.accesses {
				m.explainAccess(p, v)
			}
		case p.access != ir.OpInvalid:
		case len(p.Results) == 0:
			for _, v := range m.branches {
				m.explainValue(conditionRole, m.f.Arg(v, 0), v)
			}
		default:
			for _, v := range m.ops {
				if m.isRoot(v) {
					m.explainValue(resultRole, v, ir.None)
				}
			}
		}
	}
}

// waste says what a choice leaves idle of its instruction, or returns "".
func (c *choice) waste() string {
	p, results := c.pattern, len(c.roots())
	if p.plainLoad >= 0 {
		results++
	}
	for _, s := range c.sites[:c.count] {
		f := s.binding.form
		for _, i := range f.registers {
			if s.output.slots[i] == loadedSlot {
				continue
			}
			from, slot := s.binding.sources[i], s.output.slots[i]
			switch name := p.Inputs[slot].Name; {
			case from.leaf == noLeaf && from.value == 0 && !p.isTied(slot): // a running total starts from zero
				return name + " is always zero"
			case from.leaf != noLeaf && int(s.binding.leaves[from.leaf]) <= f.lastLane(i):
				return fmt.Sprintf("only the low %d bits of %s hold data, so its other lanes are idle", s.binding.leaves[from.leaf], name)
			}
		}
	}
	if results < len(p.Results) {
		return fmt.Sprintf("only %d of its %d results is needed", results, len(p.Results))
	}
	return ""
}

// lastLane returns where the highest field starts that a form takes out of an input, or 0.
func (f *form) lastLane(input int) (start int) {
	for _, n := range f.term {
		if !n.Op.IsRightShift() || f.term[n.Args[1]].Op != ir.OpConst {
			continue
		}
		if x := f.term[n.Args[0]]; x.Op == ir.OpParam && int(x.Aux) == input {
			start = max(start, int(f.term[n.Args[1]].Aux))
		}
	}
	return start
}

// loadOf returns the load that an instruction would replace at an access.
func (m *Matcher) loadOf(p *pattern, access id) id {
	if p.updates {
		return m.loadBefore(access)
	}
	return m.asLoad(access)
}

func (m *Matcher) takerOf(v id) *pattern {
	if taker := m.nodes[v].taker; v != ir.None && taker != 0 {
		return m.chosen[taker-1].pattern
	}
	return nil
}

func (m *Matcher) isServed(v id) bool {
	return m.takerOf(v) != nil && m.options.Report.isAbout(m.takerOf(v).instr)
}

// explainValue looks at a value that would be an output of the instruction, for an access or a branch if there is one.
func (m *Matcher) explainValue(r role, v, access id) {
	at := access
	if access == ir.None || r == resultRole {
		at = v
	}
	if m.isServed(at) {
		return
	}
	for _, c := range m.cutsOf(v) {
		// No change to the program or to the description would make an instruction pay for so little.
		isFree, isOneInstruction := c.cost == 0 && r != conditionRole, c.size == 1 || c.cost <= instruction
		tooSmall := isFree || isOneInstruction && r == resultRole && access == ir.None
		if !m.inStage(&c) || tooSmall || !m.buildCone(&m.sieves[r], v, &c, term.MaxNodes) {
			continue
		}
		leaves := m.cone.leaves
		bindings := slices.DeleteFunc(slices.Clone(m.explainer.lookup(r, m.cone.term, m.cone.widths, everyBinding)), (*binding).isDegenerate)
		if len(bindings) == 0 {
			if why := m.explainer.nearly(r, m.cone.term, m.cone.widths); why.text != "" {
				m.options.Report.miss(m.f, at, why)
			}
			continue
		}
		if access != ir.None && r == resultRole || c.cost == 0 {
			continue // explainAccess weighs the whole, and a free cone leaves nothing to save
		}
		s := site{v, leaves, bindings[0], bindings[0].form.outputs[0]}
		if ch := (choice{pattern: s.output.pattern, access: access, load: m.loadOf(s.output.pattern, access)}); ch.add(s) {
			m.options.Report.miss(m.f, at, m.whyNot(&ch, c.cost))
		}
	}
}

func (m *Matcher) explainAccess(p *pattern, v id) {
	if m.f.Op(v) != p.access || m.isServed(v) || !m.fits(p, v) || p.updates && m.loadBefore(v) == ir.None {
		return
	}
	address := m.f.Arg(v, 0)
	if operations(p.outputs[0].form.term) > 0 {
		m.explainValue(addressRole, address, v)
	}
	// The other results are looked for among the users of the address, and of what is loaded.
	for _, u := range slices.Concat(m.usesOf(address), m.usesOf(v)) {
		if m.isRoot(u.user) && m.nodes[u.user].arity > 0 && m.sameLoop(u.user, v) {
			m.explainValue(resultRole, u.user, v)
		}
	}
	m.eachSite(addressRole, address, func(c cut) bool { return c.size == 0 }, func(s site) {
		whole := choice{pattern: s.output.pattern, access: v, load: m.loadOf(p, v)}
		if whole.pattern.instr != p.instr || s.binding.isDegenerate() || !whole.add(s) {
			return
		}
		for i := m.nodes[address].partial; i != 0; i = m.partials[i-1].next {
			if c, partner := whole, m.partials[i-1].site; partner.output.pattern == c.pattern && m.sameLoop(partner.root, v) && c.add(partner) {
				m.options.Report.miss(m.f, v, m.whyNot(&c, 0))
			}
		}
	})
}

// whyNot explains a choice that passed every test and was not taken. Its sites cost nominal if nothing is shared.
func (m *Matcher) whyNot(c *choice, nominal cost) miss {
	for _, s := range c.sites[:c.count] {
		switch b := s.binding; {
		case b.proved():
		case b.verdict == term.Refuted:
			return miss{disagrees, disagreement(b, b.counterexample)}
		default:
			return miss{outweighed, "they agree on every test, but proving them equal takes more steps than allowed"}
		}
	}
	if !m.place(c) {
		return miss{outweighed, "it computes the same, but no one place has all its operands ready, within its rules, before its results are needed"}
	}
	m.weigh(c)
	taker := m.takerOf(c.access)
	for _, s := range c.sites[:c.count] {
		if taker == nil && s.output.role == resultRole {
			taker = m.takerOf(s.root)
		}
	}
	costs := fmt.Sprintf("it would cost %s in place of %s", c.spent, c.saved)
	if c.spent <= c.saved {
		costs = "it would save nothing"
	}
	switch shared := m.sharedIntermediate(c); {
	case taker != nil:
		return miss{outweighed, fmt.Sprintf("%s is a cheaper alternative here", taker.instr.Mnemonic)}
	case c.spent >= -impossible:
		return miss{outweighed, "the loaded value is shared with other code, so the load would have to stay"}
	case shared != ir.None && c.saved < nominal:
		return miss{outweighed, fmt.Sprintf("an intermediate, the %s at line %d, is shared with other code, so %s",
			m.nodes[shared].op, m.f.SourcePos(m.f.Inst(shared).Line).Line, costs)}
	case c.pays() && c.saved > c.spent:
		return miss{outweighed, "other instructions for the code around it save more"}
	case c.saved <= instruction:
		return miss{} // no instruction is quicker than one
	case c.spent == c.saved && c.spent > c.pattern.cost:
		return miss{outweighed, fmt.Sprintf("nothing is gained: with the copies, constants and extensions that it needs, it costs %s, as standard instructions do", c.spent)}
	case c.spent == c.saved:
		return miss{outweighed, fmt.Sprintf("nothing is gained: it costs %s, as standard instructions do", c.spent)}
	case c.spent > c.pattern.cost:
		return miss{outweighed, "standard instructions are a cheaper alternative: with the copies, constants and extensions that it needs, " + costs}
	}
	return miss{outweighed, "standard instructions are a cheaper alternative: " + costs}
}

// sharedIntermediate returns an operation of a weighed choice that would have to stay, or None.
func (m *Matcher) sharedIntermediate(c *choice) id {
	for _, v := range m.released {
		n := &m.nodes[v]
		if v < m.values && n.cost > 0 && !slices.Contains(m.dying, v) && !slices.ContainsFunc(c.inputs[:], func(o operand) bool { return o.node == v }) {
			return v
		}
	}
	return ir.None
}
