package sat

import "slices"

// A solver is poor at long chains of exclusive ors, of which CRCs and ciphers are made. So a circuit knows of each such
// gate which other gates it is the parity of, and makes only one gate for each set of them.

// maxParity bounds such a set. A larger gate counts as a member of further sets.
const maxParity = 256

// parityOf returns the members of a literal, rising and not negated. Any other gate is its own only member.
func (c *Circuit) parityOf(l Lit) []Lit {
	v := l.variable()
	return c.members[c.membersEnd[v]:c.membersEnd[v+1]]
}

// difference returns the members of the exclusive or of two literals, valid until it is called again.
func (c *Circuit) difference(a, b Lit) []Lit {
	x, y := c.parityOf(a), c.parityOf(b)
	c.Spend((len(x) + len(y)) / 8)
	members := c.scratch[:0]
	for len(x) > 0 && len(y) > 0 {
		switch {
		case x[0] < y[0]:
			members, x = append(members, x[0]), x[1:]
		case x[0] > y[0]:
			members, y = append(members, y[0]), y[1:]
		default:
			x, y = x[1:], y[1:]
		}
	}
	c.scratch = append(append(members, x...), y...)
	return c.scratch
}

// parity returns the exclusive or of two different gates.
func (c *Circuit) parity(a, b Lit) Lit {
	members, g := c.difference(a, b), gate{kind: xorGate, a: a, b: b}
	switch {
	case len(members) == 0:
		return False
	case len(members) == 1:
		return members[0]
	case len(members) > maxParity:
		return c.intern(g)
	}
	slot := c.known.find(hashOf(members...), func(l Lit) bool { return slices.Equal(c.parityOf(l), members) })
	if *slot == False {
		*slot = c.add(g, c.simulate(g), members)
	}
	return *slot
}
