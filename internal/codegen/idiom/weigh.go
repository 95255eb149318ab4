package idiom

import (
	"slices"

	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// weigh sets the costs of a choice, and leaves in m.dying what it makes needless.
func (m *Matcher) weigh(c *choice) {
	p := c.pattern
	m.openLedgerFor(c)
	c.spent, c.total, c.rebase = p.cost, 0, nil
	for _, s := range c.sites[:c.count] {
		if s.output.role == resultRole {
			c.spent += m.resultCost(s)
		}
	}
	shared := m.weighAccess(c)
	for i, input := range c.inputs[:len(p.Inputs)] {
		c.spent += m.operandCost(c, i)
		if n := &m.nodes[input.node]; n.uses == 0 && !slices.Contains(c.inputs[:i], input) {
			c.total += n.total
		}
	}
	c.saved = m.saved - shared
	c.total += c.saved - c.spent
	m.closeLedger()
}

// openLedgerFor enters the results of a choice in a new ledger.
func (m *Matcher) openLedgerFor(c *choice) {
	m.openLedger(c.at)
	for _, input := range c.inputs[:len(c.pattern.Inputs)] {
		m.keep(input.node)
	}
	for _, s := range c.sites[:c.count] {
		if s.output.role == resultRole {
			m.kill(s.root)
		}
	}
}

// resultCost is for the extension that a result may need and that a standard instruction would have given it.
func (m *Matcher) resultCost(s site) cost {
	switch b := s.binding; {
	case b.rest.op != ir.OpInvalid:
		return instruction + m.immediateCost(b.rest.op, b.rest.value, m.nodes[s.root].block)
	case b.word.extend != anyBits && m.demandAt(s.root) > b.word.width:
		return m.widening(b.word.width, b.word.extend == signBits)
	case b.word.extend != anyBits:
		return 0
	case m.nodes[s.root].width == wordBits && !b.signed:
		return perhaps
	}
	return 0
}

// operandCost is for getting an input into a register, while the ledger is open.
func (m *Matcher) operandCost(c *choice, i int) (price cost) {
	input, tied := c.inputs[i], c.pattern.isTied(i)
	switch n := &m.nodes[input.node]; {
	case !c.pattern.Inputs[i].Kind.IsRegister() || !input.bound:
		return 0
	case input.node == ir.None && input.value == 0 && !tied && !operands.TakesZero(c.pattern.instr, c.pattern.Inputs[i].Index):
		return m.constantCost(1, m.nodes[c.at].block)
	case input.node == ir.None && tied && m.hoists(m.nodes[c.at].block):
		return hoisted + instruction
	case input.node == ir.None && tied:
		return max(m.constantCost(input.value, m.nodes[c.at].block), instruction)
	case input.node == ir.None:
		return m.constantCost(input.value, m.nodes[c.at].block)
	case n.op == ir.OpICmp && n.tests > 0, n.op == ir.OpAdd && n.cost == 0:
		price = instruction // it would have been folded into its user
	}
	if n := &m.nodes[input.node]; n.arity > 0 && n.side != 0 && m.isDying(n.side.choice()) && n.block == m.nodes[c.at].block {
		price += n.share / 2 // a branch would have skipped it half the time
	}
	if n := &m.nodes[input.node]; n.narrow == 0 {
		price += m.extensionCost(input.node, input.extend)
	} else if input.extend != anyBits && input.extend != n.extend {
		price += 2 * instruction
	}
	if tied {
		price += m.copyCost(c, input.node)
	}
	return price
}

// copyCost is for keeping a value that the instruction overwrites.
func (m *Matcher) copyCost(c *choice, v id) cost {
	switch loop := m.loops.Of(m.nodes[c.at].block); {
	case loop != ir.NoLoop && !m.loops.Contains(loop, m.nodes[v].block): // the next round needs it
		return instruction
	case c.pattern.isSimple() && m.nodes[v].uses > 0:
		return perhaps
	case !c.pattern.isSimple() && m.isNeededAfter(c, v):
		return instruction
	}
	return 0
}

// weighAccess enters the access or branch of a choice in the ledger. An address that several accesses share goes only
// if all of them take it in, so it returns the part of the saving that belongs to the others.
func (m *Matcher) weighAccess(c *choice) (shared cost) {
	if c.access == ir.None {
		return 0
	}
	p, load, pointer := c.pattern, &m.nodes[c.load], m.f.Arg(c.access, 0)
	m.saved += p.replaces
	address, before := &m.nodes[pointer], m.saved
	if others := address.addresses - c.accesses(); others > 0 && address.uses == address.addresses && !c.serves(pointer) {
		m.kill(pointer)
		shared = (m.saved - before) * cost(others) / cost(address.addresses)
	}
	m.releaseAccess(c)
	switch {
	case !p.Loads:
	case p.plainLoad < 0 && load.uses > 0, p.updates && !m.loadCanWait(c):
		c.spent -= impossible // the load would have to stay
	case p.plainLoad < 0 || p.accessWidth == m.xlen:
	case p.signedLoad != (load.signs > 0 || load.signs == 0 && p.accessWidth == wordBits):
		// The program would rather have the other extension.
		if c.spent++; load.signs != 0 {
			c.spent += m.widening(p.accessWidth, !p.signedLoad)
		}
	}
	return shared
}

// accessCost is for the standard loads, stores and branches that an instruction replaces.
func accessCost(p *pattern, model *costs.Model) (sum cost) {
	if p.Loads {
		sum += model.OfClass(isa.LoadClass)
	}
	if p.Stores {
		sum += model.OfClass(isa.StoreClass)
	}
	if p.Jumps {
		sum += model.OfClass(isa.BranchClass)
	}
	return sum
}

func (m *Matcher) releaseAccess(c *choice) {
	for _, arg := range m.f.Args(c.access) {
		m.release(arg)
	}
	if c.pattern.updates {
		m.release(m.f.Arg(c.load, 0))
	}
}

// isNeededAfter reports whether a value that the instruction overwrites must be copied first. If the instruction adds
// a constant to it, later addresses near it can start from the new value instead.
func (m *Matcher) isNeededAfter(c *choice, v id) bool {
	home := m.nodes[v].block
	isConstant := home == ir.NoBlock && m.f.Op(v) != ir.OpParam
	neededNextRound := m.loops.Of(max(home, ir.Entry)) != m.loops.Of(m.nodes[c.at].block)
	before := len(c.rebase)
	if isConstant || neededNextRound || !m.rebaseUses(c, v, v, 0) {
		c.rebase = c.rebase[:before]
		return true
	}
	return false
}

// rebased is an access at a fixed distance from a pointer that an instruction steps.
type rebased struct {
	access, pointer id
	offset          int64
}

// rebaseUses reports whether all that needs v, which is a pointer plus an offset, comes before a choice or can be rebased.
func (m *Matcher) rebaseUses(c *choice, v, pointer id, offset int64) bool {
	uses := m.usesOf(v)
	_, step, steps := m.stepOf(c, pointer)
	for _, u := range uses[:min(len(uses), maxPartners)] {
		storesIt := m.f.Op(u.user) == ir.OpStore && m.f.Arg(u.user, 1) == v
		more, isSum := m.offsetFrom(u.user, v)
		switch {
		case u.user == c.access && !storesIt, m.isDying(u.user), m.isGone(u.user):
		case isSum && m.nodes[u.user].cost == 0 && v == pointer: // it will join its accesses, wherever they are
			if !m.rebaseUses(c, u.user, pointer, more) {
				return false
			}
		case u.order < m.nodes[c.at].order:
		case steps && m.isAccessAt(u.user, v) && fitsImmediate(offset-step) && m.precedes(c.at, u.user):
			c.rebase = append(slices.Clip(c.rebase), rebased{u.user, pointer, offset})
		default:
			return false
		}
	}
	return len(uses) <= maxPartners
}

func (m *Matcher) isAccessAt(v, address id) bool {
	op := m.f.Op(v)
	return (op == ir.OpLoad || op == ir.OpStore && m.f.Arg(v, 1) != address) && m.f.Arg(v, 0) == address && m.nodes[v].taker == 0
}

func (m *Matcher) offsetFrom(v, base id) (offset int64, ok bool) {
	if m.f.Op(v) != ir.OpPtrAdd || m.f.Arg(v, 0) != base {
		return 0, false
	}
	return m.f.ConstValue(m.f.Arg(v, 1))
}

// stepOf returns the result of a choice that is a pointer plus a constant.
func (m *Matcher) stepOf(c *choice, pointer id) (root id, step int64, ok bool) {
	for _, s := range c.sites[:c.count] {
		if step, ok = m.offsetFrom(s.root, pointer); ok && s.output.role == resultRole {
			return s.root, step, true
		}
	}
	return ir.None, 0, false
}
