package idiom

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// cut is a set of values through which every path from a node to the rest of the program passes. Constants are
// never leaves.
type cut struct {
	leaves [maxLeaves]id // rising, then None
	// bloom has a bit for each leaf, by its number modulo 64. It shows at once that most unions are too large.
	bloom uint64
	count uint8
	odd   bool   // some node of the cone is
	kinds kinds  // of the cone
	size  uint16 // of the cone, if it were a tree
	cost  cost   // likewise
}

func leafCut(v id) cut { return cut{leaves: [maxLeaves]id{v}, bloom: 1 << (v & 63), count: 1} }

// union merges two cuts, unless that makes too many leaves.
func (c *cut) union(d *cut, limit uint8) (u cut, ok bool) {
	for i, j := uint8(0), uint8(0); i < c.count || j < d.count; u.count++ {
		switch {
		case u.count == limit:
			return u, false
		case j == d.count || i < c.count && c.leaves[i] < d.leaves[j]:
			u.leaves[u.count] = c.leaves[i]
			i++
		default:
			if u.leaves[u.count] = d.leaves[j]; i < c.count && c.leaves[i] == d.leaves[j] {
				i++
			}
			j++
		}
	}
	u.odd, u.size, u.cost = c.odd || d.odd, min(c.size+d.size, 1<<14), min(c.cost+d.cost, 1<<14)
	u.kinds, u.bloom = c.kinds|d.kinds, c.bloom|d.bloom
	return u, true
}

// cutsOf returns the cuts of a node other than the node itself. Most nodes are never asked.
func (m *Matcher) cutsOf(v id) []cut {
	n := &m.nodes[v]
	if n.arity > 0 && !n.hasCuts {
		m.findCuts(v)
	}
	return m.cuts[n.firstCut : n.firstCut+n.numCuts]
}

// findCuts combines the cuts of a node's operands.
func (m *Matcher) findCuts(v id) {
	n := &m.nodes[v]
	n.hasCuts = true
	for _, arg := range n.operands() {
		m.cutsOf(arg)
	}
	sofar, next := append(m.merged[0][:0], cut{odd: n.odd, kinds: n.kinds, size: 1, cost: n.cost}), m.merged[1]
	for _, arg := range n.operands() {
		if m.nodes[arg].op == ir.OpConst {
			continue
		}
		next = next[:0]
		itself, below := leafCut(arg), m.cutsOf(arg)
		for i := range sofar {
			if m.isValue(arg) {
				next = m.addUnion(next, &sofar[i], &itself)
			}
			for j := range below {
				next = m.addUnion(next, &sofar[i], &below[j])
			}
		}
		sofar, next = m.prune(next), sofar
	}
	n.firstCut, n.numCuts = int32(len(m.cuts)), int32(len(sofar))
	m.cuts, m.merged = append(m.cuts, sofar...), [2][]cut{sofar, next}
}

func (m *Matcher) addUnion(cuts []cut, c, d *cut) []cut {
	if bits.OnesCount64(c.bloom|d.bloom) > m.leaves {
		return cuts
	}
	u, ok := c.union(d, uint8(m.leaves))
	if !ok {
		return cuts
	}
	for i := range cuts {
		if cuts[i].bloom == u.bloom && cuts[i].leaves == u.leaves {
			return cuts
		}
	}
	return append(cuts, u)
}

// A node keeps its smallest cuts, and those most likely to take in a whole idiom: an idiom's inputs are few, and
// each is used several times or comes from outside arithmetic.
const (
	nearCuts = 8
	farCuts  = 10
)

func (m *Matcher) prune(cuts []cut) []cut {
	if len(cuts) <= nearCuts+farCuts {
		return cuts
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
	var kept [nearCuts + farCuts]cut
	for k := range kept {
		kept[k] = cuts[uint16(keys[k])]
	}
	m.cutKeys = keys
	return append(cuts[:0], kept[:]...)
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
	op := term.Node{Op: n.op, Width: n.width, Flags: n.flags}
	if n.op == ir.OpICmp {
		op.Pred = n.pred
	}
	for k, arg := range n.operands() {
		op.Args[k] = m.coneRef(arg)
	}
	// Legalisation counts on the hardware's taking an amount modulo the width.
	byVariable := n.op.IsShift() && n.flags&ir.Total == 0 && m.nodes[n.args[1]].op != ir.OpConst
	if wraps := n.width == 32 || n.width == 64; m.stage == Late && byVariable && wraps && c.room >= 0 {
		op.Args[1] = c.term.Binary(ir.OpAnd, op.Args[1], c.term.Const(int(n.width), int64(n.width-1)))
	}
	return c.term.Add(op)
}

// buildCone makes m.cone the cone of a node, and reports whether it is worth looking up and within a limit of operations.
func (m *Matcher) buildCone(r role, v id, c *cut, limit int) bool {
	largest := int(m.sieves[r].exact[c.kinds][c.count])
	if largest == 0 && c.size > 0 {
		return false
	}
	m.beginCone(c.leaves[:c.count], min(limit, largest))
	m.coneRef(v)
	return m.cone.room >= 0 && m.cone.count > 0
}

func (m *Matcher) bindingsOf(r role, v id, c *cut, limit int) []*binding {
	if !m.buildCone(r, v, c, limit) {
		return nil
	}
	return m.looker.lookup(r, m.cone.term, m.cone.widths)
}
