package idiom

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// On RV64 most custom instructions read only the low words of their registers, while much of a program is arithmetic
// on pointers and sizes. A cone whose value hangs on the upper word of a leaf can be none of those instructions. Like
// the rules on kinds, this only spares lookups, and an operation that leaves any doubt is taken to drop the upper word.

// upperBits says from where on a value hangs on the upper word of some leaf: it counts the bits from there up to bit 63.
// Zero says that the value does not.
type upperBits uint8

const registerBits = 2 * wordBits

// upperBitsAsLeaf is for a node that is a leaf itself.
func (n *node) upperBitsAsLeaf() upperBits {
	if n.width > wordBits && n.narrow == 0 && n.op != ir.OpConst {
		return wordBits
	}
	return 0
}

// upperBitsAfter follows them through an operation, given the most that its operands have.
func (m *Matcher) upperBitsAfter(n *node, before upperBits) upperBits {
	if before == 0 {
		return 0
	}
	lowest := registerBits - int64(before)
	var constant int64
	byConstant := m.nodes[n.args[1]].op == ir.OpConst
	if byConstant {
		constant = m.f.Inst(n.args[1]).Aux
	}
	switch op := n.op; {
	case op == ir.OpAdd, op == ir.OpSub, op == ir.OpXor, op == ir.OpOr && !byConstant, op == ir.OpSelect, op == copyOp, isConversion(op):
	case op == ir.OpICmp:
		lowest = 0
	case !byConstant:
		return 0
	case op == ir.OpAnd:
		lowest += int64(bits.TrailingZeros64(uint64(constant >> lowest)))
	case op == ir.OpOr:
		lowest += int64(bits.TrailingZeros64(uint64(^constant >> lowest)))
	case op == ir.OpShl && constant >= 0:
		lowest += min(constant, registerBits)
	case op.IsRightShift() && constant >= 0:
		lowest = max(lowest-constant, 0)
	default:
		return 0
	}
	if lowest >= min(int64(n.width), registerBits) {
		return 0
	}
	return upperBits(registerBits - lowest)
}

func (f *form) readsUpperWord() bool {
	return slices.ContainsFunc(f.registers, func(i int) bool { return f.inputs[i].read > wordBits })
}

// sieveFor returns the sieve of the forms that a cone with some upper bits could be.
func (c *catalogue) sieveFor(r role, upper upperBits) *sieve {
	if upper == 0 {
		return &c.sieves[r]
	}
	return &c.upperSieves[r]
}
