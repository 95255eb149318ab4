package isel

import (
	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// candidate is a pattern matched at some operation.
type candidate struct {
	pattern *Pattern
	progress
	slots [maxSlots]Binding
}

// progress is the part of a match that is undone when a choice fails.
type progress struct {
	// cost is that of the pattern and of the constants that it needs in registers, less that of
	// the operations under the root that it makes needless.
	cost      costs.Cost
	bound     uint16
	constants uint8
}

// best returns the cheapest match for an operation, which need not be in the function. The result
// is valid until the next call; its cost is impossible if nothing matches.
func (s *Selector) best(in *ir.Inst, args []ir.Value) *candidate {
	operand := args[0]
	if in.Op == ir.OpStore {
		operand = args[1]
	}
	s.searches++
	best, try := &s.candidates[0], &s.candidates[1]
	best.pattern, best.progress = nil, progress{cost: costs.Impossible}
	sig, swapped := signatureOf(in), in.Sub
	if hasPredicate(in.Op) {
		swapped = uint8(in.Pred().Swapped())
	}
	for _, p := range s.Table.familyFor(in.Op, in.Type, s.F.Type(operand)).byRoot[in.Op] {
		root := p.root()
		if root.sub != sig.sub && root.sub != swapped || root.typ != sig.typ || root.aux != sig.aux {
			continue
		}
		try.pattern, try.progress = p, progress{cost: p.cost}
		if s.matchOperation(try, root, in, args) && try.cost < best.cost && (!p.custom || s.obeysRules(try)) {
			best, try = try, best
		}
	}
	return best
}

// CostOf returns what the best match for an operation would cost.
func (s *Selector) CostOf(op ir.Op, t ir.Type, sub uint8, args ...ir.Value) costs.Cost {
	s.probe, s.probeArgs = ir.Inst{Op: op, Type: t, Sub: sub, Block: s.Block}, append(s.probeArgs[:0], args...)
	return s.best(&s.probe, s.probeArgs).cost
}

// refines reports whether a node computes what an operation with these flags does, wherever that is defined.
func refines(n *node, flags ir.Flags) bool {
	switch {
	case n.op.IsShift():
		return n.flags&ir.Total == flags&ir.Total
	case flags&ir.Strict != 0:
		return n.flags == flags&semanticFlags
	}
	return flags&ir.Total&^n.flags == 0
}

func (s *Selector) matchOperation(c *candidate, n *node, in *ir.Inst, args []ir.Value) bool {
	if n.flags != in.Flags&semanticFlags && !refines(n, in.Flags) || n.op == ir.OpAtomicRMW && !s.matchOrdering(c, n.order, in.Order) {
		return false
	}
	count := n.valueArgs()
	if count < int(n.count) && !s.matchRounding(c, c.pattern.arg(n, count), in, args) {
		return false
	}
	before := c.progress
	if n.sub == in.Sub && s.matchArgs(c, n, args[0], args[min(1, count-1)], args[:count]) {
		return true
	}
	c.progress = before
	if hasPredicate(in.Op) {
		return ir.Pred(n.sub) == in.Pred().Swapped() && s.matchArgs(c, n, args[1], args[0], args[:count])
	}
	return n.sub == in.Sub && in.Op.IsCommutative() && s.matchArgs(c, n, args[1], args[0], args[:count])
}

func hasPredicate(op ir.Op) bool {
	return op == ir.OpICmp || op == ir.OpFCmp || op == ir.OpBrCmp || op == ir.OpSelectCmp
}

// matchArgs matches the operands of a node, with the first two as given.
func (s *Selector) matchArgs(c *candidate, n *node, first, second ir.Value, args []ir.Value) bool {
	p := c.pattern
	if len(args) > 1 && !s.matchNode(c, p.arg(n, 1), second) || !s.matchNode(c, p.arg(n, 0), first) {
		return false
	}
	for i := 2; i < len(args); i++ {
		if !s.matchNode(c, p.arg(n, i), args[i]) {
			return false
		}
	}
	return true
}

// matchOrdering accepts an ordering at least as strong as the one wanted, and prefers the weakest.
func (s *Selector) matchOrdering(c *candidate, offered, wanted ir.Ordering) bool {
	strength := func(o ir.Ordering) costs.Cost {
		return [...]costs.Cost{ir.Acquire: 1, ir.Release: 2, ir.AcqRel: 3, ir.SeqCst: 3}[o]
	}
	c.cost += strength(offered)
	return strength(wanted)&^strength(offered) == 0
}

func (s *Selector) matchRounding(c *candidate, n *node, in *ir.Inst, args []ir.Value) bool {
	wanted := usualRounding(in.Op)
	switch {
	case in.Has(ir.Strict):
		mode, ok := s.F.ConstValue(args[len(args)-1])
		if !ok {
			return false
		}
		wanted = mode
	case wanted == int64(ir.RoundDynamic) && n.kind == immediateNode && n.imm.isDirect() && n.imm.operand.Optional:
		// An exact conversion has a default of its own, and older tools take no other.
		wanted = n.imm.operand.Default
	}
	if n.kind == literalNode {
		return n.aux == wanted
	}
	return n.kind == immediateNode && s.matchImmediate(c, n, wanted)
}

func (s *Selector) matchNode(c *candidate, n *node, v ir.Value) bool {
	in := s.F.Inst(v)
	if in.Type != n.typ {
		return false
	}
	switch n.kind {
	case literalNode:
		return in.Op == ir.OpConst && in.Aux == n.aux
	case immediateNode:
		return in.Op == ir.OpConst && s.matchImmediate(c, n, in.Aux)
	case registerNode:
		return s.matchRegister(c, n, v, in)
	}
	before := c.progress
	if in.Op == n.op && in.Aux == n.aux && s.foldable(v, in) && s.matchOperation(c, n, in, s.F.Args(v)) {
		switch {
		case s.UsedOnce(v):
			c.cost -= s.costAlone(in)
		case c.pattern.custom && c.pattern.stores(n): // it is computed anyway, and a plain store may have a short form
			c.cost++
		default: // it goes if all its users take it in
			c.cost--
		}
		return true
	}
	c.progress = before
	// Anything is a sum with zero.
	if n.op != ir.OpAdd || n.sub != 0 {
		return false
	}
	if c.pattern.custom && !c.pattern.accesses(n) {
		c.cost++ // the instruction is then a plainer one in disguise, and must not win a tie
	}
	for i := range 2 {
		if zero := c.pattern.arg(n, i); zero.kind == immediateNode {
			return s.matchImmediate(c, zero, 0) && s.matchNode(c, c.pattern.arg(n, 1-i), v)
		}
	}
	return false
}

// accesses reports whether a node is the address of the pattern's load or store.
func (p *Pattern) accesses(n *node) bool {
	root := p.root()
	return (root.op == ir.OpLoad || root.op == ir.OpStore) && p.arg(root, 0) == n
}

// stores reports whether a node is what the pattern writes to memory.
func (p *Pattern) stores(n *node) bool { return p.root().op == ir.OpStore && p.arg(p.root(), 1) == n }

// costAlone estimates an operation that is not taken into a pattern.
func (s *Selector) costAlone(in *ir.Inst) costs.Cost {
	if !in.Type.IsFloat() && in.Op != ir.OpMul && !in.Op.IsDivision() && !in.Op.IsHighProduct() {
		return costs.Instruction
	}
	cost := s.Table.plainCost(s.Table.familyFor(in.Op, in.Type, ir.Void), signatureOf(in), ir.Void, 0)
	if cost == costs.Impossible {
		return costs.Instruction
	}
	return cost
}

func (s *Selector) matchRegister(c *candidate, n *node, v ir.Value, in *ir.Inst) bool {
	if c.bound>>n.slot&1 != 0 {
		return c.slots[n.slot].Value == v
	}
	c.bound |= 1 << n.slot
	c.slots[n.slot] = Binding{Value: v}
	if n.tied && c.pattern.root().op != ir.OpSelectCmp { // a branch would need that copy too
		c.cost += s.copyCost(v, in)
	}
	switch {
	case in.Op != ir.OpConst || !in.Type.IsInt():
	case in.Aux == 0 && n.zero:
		if c.pattern.root().op == ir.OpBrCmp {
			c.cost-- // a branch on zero has a short form
		}
	default:
		c.cost += costs.Instruction
		c.constants++
	}
	return true
}

// copyCost is for keeping a value that an instruction overwrites. Where the copy is certain, it also loses a tie.
func (s *Selector) copyCost(v ir.Value, in *ir.Inst) costs.Cost {
	switch inLoop := s.Loops.Of(s.Block); {
	case inLoop != ir.NoLoop && !s.Loops.Contains(inLoop, in.Block): // the next round needs it
		return costs.Instruction + 1
	case !in.Op.IsConstant() && !s.UsedOnce(v):
		return costs.Perhaps
	}
	return 0
}

func (s *Selector) matchImmediate(c *candidate, n *node, constant int64) bool {
	if c.bound>>n.slot&1 != 0 {
		return n.imm.gives(s.Table, c.slots[n.slot].Imm, constant)
	}
	value, ok := n.imm.solve(s.Table, constant)
	c.bound |= 1 << n.slot
	c.slots[n.slot] = Binding{Imm: value}
	return ok
}

// foldable reports whether an operation may be done again as part of its user. That is always
// right for a pure one, and a loss if it is slow and is needed anyway or lies outside the user's loop.
func (s *Selector) foldable(v ir.Value, in *ir.Inst) bool {
	switch {
	case in.Has(ir.Strict), in.Op == ir.OpSelectCmp: // a select may yet become a branch
		return false
	case s.insists:
		return true
	case in.Op == ir.OpAdd:
		return !s.IsIncrement(v)
	case in.Op == ir.OpJoin, in.Op == ir.OpSExtIn, in.Op == ir.OpFNeg:
		return true
	case (in.Op.IsBitwise() || in.Op.IsShift()) && s.F.Op(s.F.Arg(v, 1)) == ir.OpConst:
		return true
	}
	return s.isPrivate(v)
}

// isPrivate reports whether v serves only the operation at hand, and lies in its block.
func (s *Selector) isPrivate(v ir.Value) bool { return s.F.Inst(v).Block == s.Block && s.UsedOnce(v) }

// obeysRules checks the `where` rules on immediates. Those on registers are left to allocation.
func (s *Selector) obeysRules(c *candidate) bool {
	for _, step := range c.pattern.Steps {
		var values isa.Values
		for i, source := range step.Operands {
			if values[i] = source.Const; source.Slot != NoSlot {
				values[i] = c.slots[source.Slot].Imm
			}
		}
		if step.Instr.Constraints().BrokenByImmediates(&values) != nil {
			return false
		}
	}
	return true
}
