package idiom

import (
	"rivet/internal/codegen/legal"
	"rivet/internal/ir"
)

// cost estimates executed instructions, in quarters.
type cost int32

const (
	instruction cost = 4
	// perhaps is for an instruction that is needed about half the time, such as the move of a select.
	perhaps = instruction / 2
	// hoisted is for a constant in a loop, which only takes a register.
	hoisted     cost = 1
	libraryCall      = 30 * instruction
)

// price sets what a node costs in standard instructions.
func (m *Matcher) price(v id) {
	n := &m.nodes[v]
	if n.forks {
		n.cost = perhaps
		return
	}
	first := &m.nodes[n.args[0]]
	width := int(max(n.width, first.width))
	switch n.op {
	case copyOp, ir.OpTrunc:
	case tableOp:
		n.cost = tableCost
	case ir.OpSExt:
		n.cost = m.extensionCost(n.args[0], signBits)
	case ir.OpZExt:
		if n.cost = m.extensionCost(n.args[0], zeroBits); n.flags&ir.NonNeg != 0 {
			n.cost = min(n.cost, m.extensionCost(n.args[0], signBits))
		}
	case ir.OpICmp:
		if n.tests < n.uses {
			n.cost = instruction
		}
	case ir.OpSelect:
		if n.flags&ir.Volatile == 0 { // else it is a phi whose branches stay
			n.cost = instruction + perhaps
		}
	case ir.OpAdd, ir.OpSub, ir.OpAnd, ir.OpOr, ir.OpXor:
		n.cost = instruction
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		n.cost, n.odd = instruction, m.nodes[n.args[1]].op != ir.OpConst
	default:
		n.cost = instruction
		if !m.options.Legal(legal.Operation{Op: n.op, Type: ir.Int(min(width, m.xlen))}) {
			n.cost, n.odd = expansionCost(n.op, width), true
		} else if n.op.IsDivision() && m.nodes[n.args[1]].op == ir.OpConst { // it would become a product and a shift
			n.cost, n.odd = 2*instruction, true
		}
	}
	for k, arg := range n.operands() {
		if value, ok := m.f.ConstValue(min(arg, m.values-1)); ok && arg < m.values && (k != 1 || !n.takesImmediate(value)) {
			n.cost += m.constantCost(value, n.block)
		} else if ok && k == 1 && n.op == ir.OpAdd && n.addresses == n.uses {
			n.cost = 0
		}
	}
	if parts := cost((width + m.xlen - 1) / m.xlen); parts > 1 {
		n.cost, n.odd = n.cost*parts*3/2, true
	}
	m.anyOdd = m.anyOdd || n.odd
}

func (n *node) takesImmediate(value int64) bool {
	switch n.op {
	case ir.OpAdd, ir.OpAnd, ir.OpOr, ir.OpXor:
		return value == ir.SignExtend(value, 12)
	case ir.OpICmp:
		return value == ir.SignExtend(value, 12) && n.tests < n.uses
	}
	return n.op.IsShiftOrRotation()
}

func expansionCost(op ir.Op, width int) cost {
	switch op {
	case ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax:
		return instruction + perhaps
	case ir.OpMul, ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem:
		return libraryCall
	case ir.OpClz, ir.OpCtz, ir.OpPopcount, ir.OpBitReverse:
		return 16 * instruction
	case ir.OpBswap:
		return cost(min(width, 64)/3) * instruction
	case ir.OpUAddOverflow, ir.OpUSubOverflow:
		return instruction
	case ir.OpSAddSat, ir.OpSSubSat:
		return 5 * instruction
	}
	return 3 * instruction
}

func (m *Matcher) constantCost(value int64, b ir.Block) cost {
	switch {
	case value == 0:
		return 0
	case m.loops.Of(b) != ir.NoLoop:
		return hoisted
	case value == ir.SignExtend(value, 12), value&0xfff == 0:
		return instruction
	case value == ir.SignExtend(value, 32):
		return 2 * instruction
	}
	return 3 * instruction
}

// extensionCost guesses what it takes to have a value extended to a whole register.
func (m *Matcher) extensionCost(v id, extend extension) cost {
	n := &m.nodes[v]
	if extend == anyBits || int(n.width) >= m.xlen || v >= m.values {
		return 0
	}
	in, attr := m.f.Inst(v), ir.Attr(0)
	switch in.Op {
	case ir.OpParam:
		attr = m.f.Sig.Params[in.Aux].Attr
	case ir.OpCall:
		attr = m.f.Calls[in.Aux].Result.Attr
	case ir.OpZExt, ir.OpICmp, ir.OpFCmp:
		attr = ir.AttrZExt
	case ir.OpSExt:
		attr = ir.AttrSExt
	case ir.OpLoad:
		if attr = ir.AttrZExt; n.signs == 0 {
			return 0
		} else if n.signs > 0 {
			attr = ir.AttrSExt
		}
	}
	switch {
	case extend == signBits && attr&ir.AttrSExt != 0, extend == zeroBits && attr&ir.AttrZExt != 0:
		return 0
	case extend == signBits && n.width == wordBits && in.Op != ir.OpTrunc && in.Op != ir.OpLoad:
		return 0 // word instructions keep their results so
	case extend == signBits && n.width == wordBits, extend == zeroBits && n.width < 12, n.width == 1:
		return instruction
	}
	return 2 * instruction
}

// ledger finds what would no longer be computed if some nodes were replaced. It takes uses away from the graph, and
// closeLedger gives them back.
type ledger struct {
	released []id // each has lost a use
	dying    []id
	saved    cost
	loop     id // what lies in the loop of this node counts
}

func (m *Matcher) openLedger(at id) {
	m.ledger = ledger{released: m.released[:0], dying: m.dying[:0], loop: at}
	m.stamp += 2
}

// keep marks an operand of the new instruction, which stays whatever else goes.
func (m *Matcher) keep(v id) { m.nodes[v].stamp = m.stamp }

func (m *Matcher) release(v id) {
	n := &m.nodes[v]
	m.released = append(m.released, v)
	if n.uses--; n.uses == 0 {
		m.kill(v)
	}
}

func (m *Matcher) kill(v id) {
	n := &m.nodes[v]
	if n.stamp == m.stamp || n.arity == 0 || !m.isFree(v) || len(m.dying) > m.mostDying || !m.sameLoop(v, m.loop) {
		return
	}
	n.stamp, m.saved, m.dying = m.stamp, m.saved+n.cost, append(m.dying, v)
	operands := n.operands()
	if n.op == ir.OpSelect && n.flags&ir.Volatile != 0 { // its branch stays, and the condition with it
		operands = operands[1:]
	}
	for _, arg := range operands {
		m.release(arg)
	}
}

// tally leaves in the ledger what replacing the cone of a node would save.
func (m *Matcher) tally(v id, leaves [maxLeaves]id) {
	m.openLedger(v)
	for _, leaf := range leaves {
		m.keep(leaf)
	}
	m.kill(v)
	m.closeLedger()
}

func (m *Matcher) closeLedger() {
	for _, v := range m.released {
		m.nodes[v].uses++
	}
}
