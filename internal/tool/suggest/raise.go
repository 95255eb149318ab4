package suggest

import (
	"slices"

	"rivet/internal/ir"
)

// The search sees functions after legalisation, which has spelt out what the machine lacks. This file
// puts such operations together again. A rotation then has one amount, not two that must agree, and a
// proposal says clz where it would have had thirty lines.

// raise replaces the cone of a node by one operation, if there is one for it.
func (s *search) raise(n *node) bool {
	if len(n.args) == 0 || n.isEffect() {
		return false
	}
	return s.raiseRotation(n) || s.raiseExtremum(n) || s.raiseUnary(n)
}

// replace makes a node one operation on the leaves of a cut, with the cost of all that then falls away.
func (s *search) replace(n *node, leaves []*node, op ir.Op, args ...*node) bool {
	var c cut
	c.count = copy(c.leaves[:], leaves)
	cone := s.cone(&c, n)
	if cone == nil || slices.ContainsFunc(cone, func(inner *node) bool { return inner != n && !s.isPrivate(inner) }) {
		return false
	}
	cost := 0.0
	for _, inner := range cone {
		for _, arg := range inner.args {
			arg.users = slices.DeleteFunc(arg.users, func(user *node) bool { return user == inner })
		}
		cost, inner.cost = cost+inner.cost, 0
	}
	n.op, n.args, n.cost = op, args, cost
	for _, arg := range args {
		arg.users = append(arg.users, n)
	}
	return true
}

func (s *search) raiseRotation(n *node) bool {
	if n.op != ir.OpOr {
		return false
	}
	left, right := n.args[0], n.args[1]
	if left.op != ir.OpShl {
		left, right = right, left
	}
	if left.op != ir.OpShl || right.op != ir.OpLShr {
		return false
	}
	high, low, amount, rest := left.args[0], right.args[0], left.args[1], right.args[1]
	if amount.op != ir.OpConst || rest.op != ir.OpConst || amount.value+rest.value != int64(n.bits) {
		return false
	}
	if high == low {
		return s.replace(n, []*node{high}, ir.OpRotl, high, amount)
	}
	return s.replace(n, []*node{high, low}, ir.OpFshl, high, low, amount)
}

// extrema gives the operation that `a PRED b ? a : b` is.
var extrema = map[ir.Pred]ir.Op{
	ir.SLT: ir.OpSMin, ir.SLE: ir.OpSMin, ir.SGT: ir.OpSMax, ir.SGE: ir.OpSMax,
	ir.ULT: ir.OpUMin, ir.ULE: ir.OpUMin, ir.UGT: ir.OpUMax, ir.UGE: ir.OpUMax,
}

func (s *search) raiseExtremum(n *node) bool {
	if n.op != ir.OpSelect || n.args[0].op != ir.OpICmp {
		return false
	}
	same := func(a, b *node) bool { return a == b || a.op == ir.OpConst && b.op == ir.OpConst && a.value == b.value }
	a, b, pred := n.args[0].args[0], n.args[0].args[1], n.args[0].pred
	then, otherwise := n.args[1], n.args[2]
	if same(a, otherwise) {
		then, otherwise, pred = otherwise, then, pred.Inverse()
	}
	op, ordered := extrema[pred]
	if !ordered || !same(a, then) || !same(b, otherwise) {
		return false
	}
	leaves := slices.DeleteFunc([]*node{a, b}, func(side *node) bool { return side.op == ir.OpConst })
	return s.replace(n, leaves, op, a, b)
}

// raiseUnary knows the rest by their values. That is no proof, but the compiler proves each use of a proposal.
func (s *search) raiseUnary(n *node) bool {
	const shortest = 4 // abs: a shift with its amount, an exclusive or and a difference
	for i := range n.cuts {
		c := &n.cuts[i]
		x := c.leaves[0]
		if c.count != 1 || c.size < shortest || x.bits != n.bits || n.bits%16 != 0 {
			continue
		}
		if slices.ContainsFunc(s.cone(c, n), (*node).isAccess) {
			continue
		}
		at := new(site)
		spelt := s.shapeOf(c, at, []*node{n})
		for _, op := range [...]ir.Op{ir.OpAbs, ir.OpBswap, ir.OpPopcount, ir.OpClz, ir.OpCtz, ir.OpBitReverse} {
			whole := shape{terms: []term{{op: register, bits: n.bits}, {op: op, bits: n.bits, args: []int{0}}}, results: []int{1}, effect: none}
			differs := func(input uint64) bool {
				return spelt.run([]uint64{input}, at.constants).results != whole.run([]uint64{input}, nil).results
			}
			if !slices.ContainsFunc(samples[:], differs) {
				return s.replace(n, []*node{x}, op, x)
			}
		}
	}
	return false
}
