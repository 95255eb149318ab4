package idiom

import (
	"slices"

	"rivet/internal/ir"
)

// An instruction that updates memory loads a cell, and stores to it what it computes from that. It stands where the
// program's store does, so the program's load must be able to wait until then.

// loadBefore returns the load that a store updates, or None: one from the same address, with no write in between.
func (m *Matcher) loadBefore(store id) id {
	f := m.f
	if f.Op(store) != ir.OpStore || f.Inst(store).Has(ir.Volatile) {
		return ir.None
	}
	v := f.Inst(store).Prev
	for room := maxLoadDelay; v != ir.None && room > 0 && !f.Inst(v).MayWrite(); v, room = f.Inst(v).Prev, room-1 {
		in := f.Inst(v)
		sameCell := in.Op == ir.OpLoad && f.Arg(v, 0) == f.Arg(store, 0) && in.Type == f.Type(f.Arg(store, 1))
		if sameCell && !in.Has(ir.Volatile) && in.Order == ir.NotAtomic && m.nodes[v].arity == 0 {
			return v
		}
	}
	return ir.None
}

// chooseUpdates goes before the other accesses, which would otherwise take the loads.
func (m *Matcher) chooseUpdates() {
	for _, store := range m.accesses {
		if load := m.loadBefore(store); load != ir.None && m.nodes[load].taker == 0 {
			m.chooseAt(store, load, addressRole)
		}
	}
}

// delay adds a user of an update's load to what moves below the instruction, if it only converts that, and is not
// needed before.
func (m *Matcher) delay(c *choice, user id) bool {
	if !isConversion(m.f.Op(user)) || !m.isFree(user) || !m.canDelay(c, user) {
		return false
	}
	c.delayed = append(slices.Clip(c.delayed), user)
	return true
}

// loadCanWait reports, while the ledger is open, whether all that still needs the load of an update comes after it.
func (m *Matcher) loadCanWait(c *choice) bool {
	c.delayed = nil
	uses := m.usesOf(c.load)
	if len(uses) > maxPartners || m.nodes[c.load].state&pinned != 0 {
		return false
	}
	for _, u := range uses {
		if u.order <= m.nodes[c.at].order && u.user != c.access && !m.isDying(u.user) && !m.delay(c, u.user) {
			return false
		}
	}
	return true
}
