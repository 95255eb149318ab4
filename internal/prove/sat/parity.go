package sat

import (
	"encoding/binary"
	"slices"
)

// A solver is poor at long chains of exclusive ors, of which CRCs and ciphers are made. So a circuit knows of each such
// gate which other gates it is the parity of, and makes only one gate for each set of them.

// maxParity bounds such a set. A larger gate counts as a member of further sets.
const maxParity = 256

// parityOf returns the members of a literal, rising and not negated.
func (c *Circuit) parityOf(l Lit) []Lit {
	if members := c.members[l&^1]; members != nil {
		return members
	}
	return []Lit{l &^ 1}
}

// difference returns the members of the exclusive or of two literals.
func (c *Circuit) difference(a, b Lit) []Lit {
	x, y := c.parityOf(a), c.parityOf(b)
	c.Spend((len(x) + len(y)) / 8)
	members := make([]Lit, 0, len(x)+len(y))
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
	return append(append(members, x...), y...)
}

// parity returns the exclusive or of two different gates.
func (c *Circuit) parity(a, b Lit) Lit {
	members := c.difference(a, b)
	switch {
	case len(members) == 0:
		return False
	case len(members) == 1:
		return members[0]
	case len(members) > maxParity:
		return c.intern(gate{kind: xorGate, a: a, b: b})
	}
	key := make([]byte, 0, 4*len(members))
	for _, l := range members {
		key = binary.LittleEndian.AppendUint32(key, uint32(l))
	}
	l, known := c.parities[string(key)]
	if !known {
		g := gate{kind: xorGate, a: a, b: b}
		l = c.add(g, c.simulate(g))
		c.parities[string(key)], c.members[l] = l, slices.Clip(members)
	}
	return l
}
