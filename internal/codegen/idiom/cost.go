package idiom

import (
	"math/bits"

	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/legal"
)

// The standard code is priced low where there is doubt, and what a custom instruction needs is priced high, so that an
// extension does not make code slower.

type cost = costs.Cost

const (
	instruction = costs.Instruction
	perhaps     = costs.Perhaps
	// hoisted is for a constant in a loop, which only takes a register.
	hoisted cost = 1
)

// price sets what a node costs in standard instructions.
func (m *Matcher) price(v id) {
	n := &m.nodes[v]
	if n.forks {
		n.cost = perhaps
		return
	}
	width := int(max(n.width, m.nodes[n.args[0]].width))
	n.cost = m.operationCost(v, width)
	for k, arg := range n.operands() {
		if m.nodes[arg].op != ir.OpConst {
			continue
		}
		constant, value := &m.nodes[arg], m.f.Inst(arg).Aux
		onlyTested := n.op == ir.OpICmp && n.tests >= n.uses
		hasImmediate := k == 1 && n.op != ir.OpSelect && n.op != ir.OpMul && !onlyTested
		isImmediate := hasImmediate && m.immediateCost(n.op, value, n.block) == 0
		loaded := constant.loadedIn == n.block+1 && n.op != ir.OpMul
		if !isImmediate {
			constant.loadedIn = n.block + 1
		}
		switch {
		case !isImmediate && loaded: // an earlier operation has paid for it
			n.cost++
		case n.op == ir.OpSelect: // it is loaded on one side only
			n.cost += m.constantCost(value, n.block) / 2
		case k != 1, onlyTested: // a branch has no immediate
			n.cost += m.constantCost(value, n.block)
		case n.op == ir.OpAdd && n.addresses == n.uses && fitsImmediate(value):
			n.cost = 0
		case n.op == ir.OpMul:
			n.cost = min(n.cost+m.constantCost(value, n.block), m.options.Machine.ShiftsCost(value))
		default:
			n.cost += m.immediateCost(n.op, value, n.block)
		}
	}
	if parts := cost((width + m.xlen - 1) / m.xlen); parts > 1 {
		n.cost, n.odd = m.wideCost(v, parts), true
	}
	m.anyOdd = m.anyOdd || n.odd
}

// operationCost leaves out constants, and takes the operation to fit a register. It sets whether the node is odd.
func (m *Matcher) operationCost(v id, width int) cost {
	n := &m.nodes[v]
	byConstant := m.nodes[n.args[1]].op == ir.OpConst
	switch n.op {
	case copyOp, ir.OpTrunc:
		return 0
	case tableOp:
		return tableCost
	case ir.OpSExt:
		return m.extensionCost(n.args[0], signBits)
	case ir.OpZExt:
		if n.flags&ir.NonNeg != 0 {
			return min(m.extensionCost(n.args[0], zeroBits), m.extensionCost(n.args[0], signBits))
		}
		return m.extensionCost(n.args[0], zeroBits)
	case ir.OpICmp:
		if n.tests < n.uses {
			return instruction
		}
		return 0
	case ir.OpSelect:
		if n.branchStays {
			return 0
		}
		if test := &m.nodes[n.args[0]]; test.op == ir.OpICmp && test.pred.IsEquality() && m.isNonZeroConstant(test.args[1]) {
			return instruction + 1 // it seldom holds, so its branch falls through
		}
		return m.options.Costs.Select()
	case ir.OpAdd, ir.OpSub, ir.OpAnd, ir.OpOr, ir.OpXor:
		return instruction
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		if amount := &m.nodes[n.args[1]]; amount.op == ir.OpAnd && amount.uses == 1 && m.f.IsConst(amount.args[1], int64(width-1)) && width >= wordBits {
			amount.share, amount.cost = amount.share-amount.cost, 0 // the shift masks its amount by itself
		}
		if n.odd = !byConstant; n.op == ir.OpShl && byConstant && m.isScaledTerm(v) {
			return 0
		}
		return instruction
	}
	operation := legal.Operation{Op: n.op, Type: ir.Int(min(width, m.xlen))}
	switch price := m.options.Machine.Cost(operation); {
	case n.op.IsDivision() && byConstant && bits.OnesCount64(analysis.Magnitude(m.f.Inst(n.args[1]).Aux)) == 1:
		if n.odd = true; n.op.IsSigned() { // a shift, after rounding towards zero
			return 3 * instruction
		}
		return instruction
	case price == costs.Impossible && n.op.IsDivision():
		// The library takes a round for each bit of the quotient.
		n.odd = true
		dividend := analysis.KnownOf(m.f, n.args[0])
		return m.options.Costs.Expansion(n.op, width) * cost(min(dividend.Unsigned(), wordBits)+1) / (wordBits + 1)
	case price == costs.Impossible:
		n.odd = true
		return m.options.Costs.Expansion(n.op, width)
	case n.op.IsDivision() && byConstant: // it would become a product and a shift
		n.odd, operation.Op = true, ir.OpMul
		return min(price, m.options.Machine.Cost(operation)+instruction)
	default:
		return price
	}
}

func (m *Matcher) isNonZeroConstant(v id) bool {
	return m.nodes[v].op == ir.OpConst && m.f.Inst(v).Aux != 0
}

// isScaledTerm reports whether a standard instruction would do a shift as part of the sum that uses it.
func (m *Matcher) isScaledTerm(v id) bool {
	n := &m.nodes[v]
	amount := uint64(m.f.Inst(n.args[1]).Aux)
	return n.uses == n.summed && m.options.Machine.ScaledSums>>amount&1 != 0
}

// wideCost is for an operation on several registers. One that only moves whole registers about is free.
func (m *Matcher) wideCost(v id, parts cost) cost {
	n := &m.nodes[v]
	byConstant := m.nodes[n.args[1]].op == ir.OpConst
	switch {
	case n.op == ir.OpZExt, n.op == ir.OpTrunc:
		return n.cost
	case n.op == ir.OpSExt:
		return n.cost + perhaps // the signs of a factor cost nothing
	case n.op.IsShift() && byConstant && m.f.Inst(n.args[1]).Aux%int64(m.xlen) == 0:
		return 0
	case n.op.IsBitwise():
		return n.cost * parts * 3 / 4
	}
	return n.cost * parts * 3 / 2
}

func fitsImmediate(value int64) bool { return value == ir.SignExtend(value, 12) }

// immediateCost is for a constant as the second operand of a standard operation.
func (m *Matcher) immediateCost(op ir.Op, value int64, b ir.Block) cost {
	hasImmediate := op == ir.OpAdd || op.IsBitwise() || op == ir.OpICmp
	switch isLowMask := value&(value+1) == 0; {
	case op.IsShiftOrRotation(), hasImmediate && fitsImmediate(value):
		return 0
	case op == ir.OpAnd && isLowMask:
		return min(m.widening(bits.Len64(uint64(value)), false)-instruction, m.constantCost(value, b))
	}
	return m.constantCost(value, b)
}

func (m *Matcher) constantCost(value int64, b ir.Block) cost {
	switch {
	case value == 0:
		return 0
	case m.hoists(b):
		return hoisted
	case fitsImmediate(value), value&0xfff == 0:
		return instruction
	case value == ir.SignExtend(value, 32):
		return 2 * instruction
	}
	return 3 * instruction
}

// hoists reports whether a block is in a loop that can keep a constant for nothing. Across a call that takes a register
// which must be saved and restored.
func (m *Matcher) hoists(b ir.Block) bool {
	loop := m.loops.Of(b)
	return loop != ir.NoLoop && !m.calls[loop]
}

// widening is what extending some low bits takes, when they are not extended already.
func (m *Matcher) widening(width int, signed bool) cost {
	if width == 1 || m.options.Machine.ExtendsAtOnce(width, signed) {
		return instruction
	}
	return 2 * instruction
}

// extensionCost guesses what it takes to have a value extended to a whole register.
func (m *Matcher) extensionCost(v id, extend extension) cost {
	n := &m.nodes[v]
	if extend == anyBits || int(n.width) >= m.xlen || v >= m.values || m.isExtended(v, extend, lookBack) {
		return 0
	}
	return m.widening(int(n.width), extend == signBits)
}

// demandAt is demandOf for the root of a match, which every instruction that matches there asks for.
func (m *Matcher) demandAt(v id) int {
	n := &m.nodes[v]
	if n.demand == 0 {
		n.demand = uint8(m.demandOf(v, lookBack)) + 1
	}
	return int(n.demand - 1)
}

// demandOf returns how many low bits of a value its users read, as far as the next few of them show.
func (m *Matcher) demandOf(v id, depth int) (width int) {
	f, all := m.f, int(m.nodes[v].width)
	uses := m.usesOf(v)
	if depth == 0 || len(uses) > maxDemandingUses {
		return all
	}
	for _, u := range uses {
		if m.nodes[u.user].width == 0 {
			return all
		}
		wanted := analysis.Low(m.demandOf(u.user, depth-1))
		for i, arg := range f.Args(u.user) {
			if arg == v {
				width = max(width, wanted.Operand(f, u.user, i, func(x ir.Value) analysis.Known { return analysis.KnownOf(f, x) }).Len())
			}
		}
	}
	return width
}

const maxDemandingUses = 8

// lookBack bounds how many operations isExtended and demandOf look through.
const lookBack = 3

// isExtended foresees whether register form will find a narrow value extended already.
func (m *Matcher) isExtended(v id, extend extension, depth int) bool {
	f, n := m.f, &m.nodes[v]
	in, signed := f.Inst(v), extend == signBits
	passed := func(attr ir.Attr) bool { return signed && attr&ir.AttrSExt != 0 || !signed && attr&ir.AttrZExt != 0 }
	both := func(first int) bool {
		return depth > 0 && m.isExtended(f.Arg(v, first), extend, depth-1) && m.isExtended(f.Arg(v, first+1), extend, depth-1)
	}
	switch op := in.Op; {
	case op == ir.OpConst:
		return true
	case op == ir.OpParam:
		return passed(f.Sig.Params[in.Aux].Attr)
	case op == ir.OpCall:
		return passed(f.Calls[in.Aux].Result.Attr)
	case op == ir.OpLoad:
		return n.signs == 0 || n.signs > 0 == signed
	case op == ir.OpICmp, op == ir.OpFCmp:
		return !signed
	case op == ir.OpTrunc:
		return analysis.KnownOf(f, f.Arg(v, 0)).Fits(int(n.width), signed) || in.Has(ir.NoSignedWrap) && signed || in.Has(ir.NoUnsignedWrap) && !signed
	case signed && n.width == wordBits: // word instructions keep their results so
		return true
	case op == ir.OpSExt, op == ir.OpAShr, op == ir.OpSDiv, op == ir.OpSRem, op == ir.OpSMin, op == ir.OpSMax:
		return signed || op != ir.OpSExt && analysis.KnownOf(f, v).IsNonNegative()
	case op == ir.OpZExt, op == ir.OpLShr, op == ir.OpAnd && f.Op(f.Arg(v, 1)) == ir.OpConst:
		return analysis.KnownOf(f, v).IsNonNegative()
	case op == ir.OpUDiv, op == ir.OpURem, op == ir.OpUMin, op == ir.OpUMax:
		return !signed && n.width < wordBits
	case op.IsBitwise():
		return both(0)
	case op == ir.OpSelect:
		return both(1)
	}
	return false
}
