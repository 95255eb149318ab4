package idiom

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// cut is a set of values through which every path from a node to the rest of the program passes. Constants are
// never leaves.
type cut struct {
	leaves [maxLeaves]id // rising, then None
	// bloom has a bit for each leaf, by its number modulo 32. It shows at once that most unions are too large.
	bloom uint32
	count uint8
	upper upperBits
	odd   bool   // some node of the cone is
	kinds kinds  // of the cone
	size  uint16 // of the cone, if it were a tree
	cost  cost   // likewise
}

func bloomOf(leaf id) uint32 { return 1 << (leaf & 31) }

func (m *Matcher) leafCut(v id) cut {
	return cut{leaves: [maxLeaves]id{v}, bloom: bloomOf(v), count: 1, upper: m.nodes[v].upperBitsAsLeaf()}
}

// join makes a cut the union of itself and another, or spoils it if that has too many leaves.
func (c *cut) join(d *cut, limit uint8) bool {
	for _, leaf := range d.leaves[:d.count] {
		if c.bloom>>(leaf&31)&1 != 0 && slices.Contains(c.leaves[:c.count], leaf) {
			continue
		}
		if c.count >= limit {
			return false
		}
		i := c.count
		for ; i > 0 && c.leaves[i-1] > leaf; i-- {
			c.leaves[i] = c.leaves[i-1]
		}
		c.leaves[i] = leaf
		c.count++
	}
	c.bloom |= d.bloom
	c.takeWorkOf(d)
	return true
}

func (c *cut) takeWorkOf(d *cut) {
	const most = 1 << 14
	c.odd, c.kinds, c.size, c.cost = c.odd || d.odd, c.kinds|d.kinds, min(c.size+d.size, most), min(c.cost+d.cost, most)
	c.upper = max(c.upper, d.upper)
}

// cutsOf returns the cuts of a node other than the node itself. Most nodes are never asked.
func (m *Matcher) cutsOf(v id) []cut {
	n := &m.nodes[v]
	if n.arity > 0 && !n.hasCuts {
		m.findCuts(v)
	}
	return m.cuts[n.firstCut:][:n.numCuts]
}

// findCuts combines the cuts of a node's operands.
func (m *Matcher) findCuts(v id) {
	n := &m.nodes[v]
	n.hasCuts = true
	for _, arg := range n.operands() {
		if below := &m.nodes[arg]; below.arity > 0 && !below.hasCuts {
			m.findCuts(arg)
		}
	}
	own, first := cut{odd: n.odd, kinds: n.kinds, size: 1, cost: n.cost}, len(m.cuts)
	// A cut only gains leaves on its way up, so it needs no more than some form has that could be found there.
	limit := m.mostLeaves[n.kindsAround]
	// The cuts so far are at the end of m.cuts. Most nodes have only one operand that is no constant.
	begun := false
	for _, arg := range n.operands() {
		switch {
		case m.nodes[arg].op == ir.OpConst:
		case begun:
			m.joinCuts(first, arg, limit)
		default:
			m.copyCuts(&own, arg, limit)
			begun = true
		}
	}
	if !begun {
		m.cuts = append(m.cuts, own)
	}
	before, after := upperBits(0), upperBits(0)
	for i := first; i < len(m.cuts); i++ {
		c := &m.cuts[i]
		if c.upper != before {
			before, after = c.upper, m.upperBitsAfter(n, c.upper)
		}
		c.upper = after
	}
	n.firstCut, n.numCuts = int32(first), uint8(len(m.cuts)-first)
}

// copyCuts appends the cuts of a node's first operand, with the node's own work added.
func (m *Matcher) copyCuts(own *cut, arg id, limit uint8) {
	below, first := &m.nodes[arg], len(m.cuts)
	m.cuts = reuse.Room(m.cuts, int(below.numCuts)+1)
	if m.isValue(arg) && limit > 0 {
		m.cuts = append(m.cuts, *own)
		c := &m.cuts[first]
		c.leaves[0], c.bloom, c.count, c.upper = arg, bloomOf(arg), 1, below.upperBitsAsLeaf()
	}
	ways := m.cuts[below.firstCut:][:below.numCuts]
	for i := range ways {
		if ways[i].count <= limit {
			m.cuts = append(m.cuts, ways[i])
			m.cuts[len(m.cuts)-1].takeWorkOf(own)
		}
	}
	if len(m.cuts)-first > nearCuts+farCuts {
		m.merged = append(m.merged[:0], m.cuts[first:]...)
		m.cuts = m.appendBest(m.cuts[:first], m.merged)
	}
}

// joinCuts replaces the cuts from first on by their unions with those of a further operand.
func (m *Matcher) joinCuts(first int, arg id, limit uint8) {
	below, sofar, next := &m.nodes[arg], m.cuts[first:], m.merged[:0]
	itself, mayBeLeaf, ways := m.leafCut(arg), m.isValue(arg), m.cuts[below.firstCut:][:below.numCuts]
	for i := range sofar {
		if mayBeLeaf {
			next = addUnion(next, &sofar[i], &itself, limit)
		}
		for j, bloom := 0, sofar[i].bloom; j < len(ways); j++ {
			if bits.OnesCount32(bloom|ways[j].bloom) <= int(limit) {
				next = addUnion(next, &sofar[i], &ways[j], limit)
			}
		}
	}
	m.cuts, m.merged = m.appendBest(m.cuts[:first], next), next
}

func addUnion(cuts []cut, c, d *cut, limit uint8) []cut {
	cuts = append(cuts, *c)
	last := len(cuts) - 1
	u := &cuts[last]
	if !u.join(d, limit) {
		return cuts[:last]
	}
	for i := range cuts[:last] {
		if cuts[i].bloom == u.bloom && cuts[i].leaves == u.leaves {
			return cuts[:last]
		}
	}
	return cuts
}

// A node keeps its smallest cuts, and those most likely to take in a whole idiom: an idiom's inputs are few, and
// each is used several times or comes from outside arithmetic.
const (
	nearCuts = 8
	farCuts  = 10
)

// appendBest appends the cuts that a node keeps.
func (m *Matcher) appendBest(kept, cuts []cut) []cut {
	if len(cuts) <= nearCuts+farCuts {
		return append(kept, cuts...)
	}
	// The cuts are sorted as numbers, with their index in the low bits.
	const indexBits = 16
	keys := m.cutKeys[:0]
	for i := range cuts {
		keys = append(keys, uint64(cuts[i].size)<<indexBits|uint64(i))
	}
	slices.Sort(keys)
	for k := nearCuts; k < len(keys); k++ {
		c := &cuts[uint16(keys[k])]
		looseness := uint64(c.count)
		for _, leaf := range c.leaves[:c.count] {
			if m.nodes[leaf].isIntermediate() {
				looseness++
			}
		}
		keys[k] = (looseness<<24|uint64(c.count)<<16|uint64(^c.size))<<indexBits | uint64(uint16(keys[k]))
	}
	slices.Sort(keys[nearCuts:])
	for _, key := range keys[:nearCuts+farCuts] {
		kept = append(kept, cuts[uint16(key)])
	}
	m.cutKeys = keys
	return kept
}

// isIntermediate reports whether a node is more likely the middle of an idiom than an input. An extension is where a
// narrow input comes in.
func (n *node) isIntermediate() bool {
	return n.arity > 0 && n.uses == 1 && n.narrow == 0 && n.op != ir.OpSExt && n.op != ir.OpZExt
}

// cone is the part of the graph above a cut, as a term. Its leaves are numbered as they are met, so that equal shapes
// give equal terms.
type cone struct {
	term   term.Term
	leaves [maxLeaves]id
	widths widths
	count  int
	room   int // how many more operations it may have
}

// beginCone starts a cone that ends at the given leaves.
func (m *Matcher) beginCone(leaves []id, room int) {
	m.cone = cone{term: m.cone.term[:0], room: room}
	m.stamp += 2
	for _, leaf := range leaves {
		m.nodes[leaf].stamp = m.stamp - 1
	}
}

// coneRef adds a node to the cone, with all that it needs.
func (m *Matcher) coneRef(v id) term.Ref {
	n, c := &m.nodes[v], &m.cone
	switch {
	case n.stamp == m.stamp:
		return n.ref
	case n.stamp == m.stamp-1:
		n.ref = c.term.Resize(c.term.Input(c.count, n.leafWidth()), int(n.width), n.extend == signBits)
		c.leaves[c.count], c.widths[c.count] = v, uint8(n.leafWidth())
		c.count++
	case n.op == ir.OpConst:
		n.ref = c.term.Const(int(n.width), m.f.Inst(v).Aux)
	case c.room < 0 || len(c.term) > term.MaxNodes/2:
		c.room = -1
		return 0
	case n.op == copyOp:
		n.ref = m.coneRef(n.args[0])
	case n.op == tableOp:
		n.ref = m.tableRef(v)
	default:
		n.ref = m.coneOperation(n)
	}
	n.stamp = m.stamp
	return n.ref
}

func (m *Matcher) coneOperation(n *node) term.Ref {
	c := &m.cone
	if !isConversion(n.op) {
		c.room--
	}
	x, y, z := m.coneRef(n.args[0]), term.Ref(0), term.Ref(0)
	if n.arity > 1 {
		y = m.coneRef(n.args[1])
	}
	if n.arity > 2 {
		z = m.coneRef(n.args[2])
	}
	// Legalisation counts on the hardware's taking an amount modulo the width.
	byVariable := n.op.IsShift() && n.flags&ir.Total == 0 && m.nodes[n.args[1]].op != ir.OpConst
	if wraps := n.width == 32 || n.width == 64; m.stage == Late && byVariable && wraps && c.room >= 0 {
		y = c.term.Binary(ir.OpAnd, y, c.term.Const(int(n.width), int64(n.width-1)))
	}
	op := c.term.Begin(n.op, int(n.width))
	op.Flags, op.Args[0], op.Args[1], op.Args[2] = n.flags, x, y, z
	if n.op == ir.OpICmp {
		op.Pred = n.pred
	}
	return c.term.Root()
}

// buildCone makes m.cone the cone of a node, and reports whether it is worth looking up and within a limit of operations.
func (m *Matcher) buildCone(s *sieve, v id, c *cut, limit int) bool {
	largest := int(s.exact[c.kinds][c.count])
	if largest == 0 && c.size > 0 {
		return false
	}
	m.beginCone(c.leaves[:c.count], min(limit, largest))
	m.coneRef(v)
	return m.cone.room >= 0 && m.cone.count > 0
}

func (m *Matcher) bindingsOf(r role, v id, c *cut, limit int, e effort) []*binding {
	if !m.buildCone(m.sieveFor(r, c.upper), v, c, limit) {
		return nil
	}
	return m.looker.lookup(r, m.cone.term, m.cone.widths, e)
}
