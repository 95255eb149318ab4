package isel

import (
	"slices"
	"sync"

	"rivet/internal/base/parallel"
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/operands"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

// Table holds the patterns of an instruction set, by the operation at their root. It is safe for
// concurrent use.
type Table struct {
	Set   *isa.Set
	Costs *costs.Model

	stock     bool
	xlen      int
	x         ir.Type
	families  [numFamilies]family
	usages    []lazyUsage
	constants []*Pattern // custom instructions that load a constant
	inverses  map[Variant]Variant
	selectors map[*isa.Instr]int // of a jump that has an inverse: the operand that chooses its condition, or -1
	wordForms [ir.NumOps]bool
	// setsOn says which comparisons can be had as a value without a branch.
	setsOn [ir.NumPreds]bool
}

// A family of patterns is derived when first needed, so a program without floats does not pay for them.
type family struct {
	once   sync.Once
	byRoot [ir.NumOps][]*Pattern
}

const (
	integerFamily = iota
	floatFamily
	atomicFamily
	numFamilies
)

// NewTable derives the patterns of a set. It fails if they cannot test every condition.
// With stock it leaves out custom instructions, and takes those that they avoid.
func NewTable(set *isa.Set, model *costs.Model, stock bool) (*Table, error) {
	t := &Table{
		Set: set, Costs: model, stock: stock, xlen: set.XLEN, x: ir.Int(set.XLEN),
		usages: make([]lazyUsage, len(set.Instrs)), inverses: map[Variant]Variant{}, selectors: map[*isa.Instr]int{},
	}
	t.studyCustom()
	integers := t.family(integerFamily)
	t.addFlagPatterns(integers)
	for op := range ir.NumOps {
		t.wordForms[op] = t.hasPlain(integers, signature{op: op, sub: regform.WordBits, typ: t.x}, ir.Void, 0)
	}
	t.findInverses(integers.byRoot[ir.OpBrCmp])
	for pred := ir.EQ; pred < ir.NumPreds; pred++ {
		t.setsOn[pred] = t.tests(ir.OpICmp, pred) || t.tests(ir.OpICmp, pred.Inverse()) ||
			pred.IsEquality() && t.tests(ir.OpICmp, ir.ULT)
	}
	return t, t.checkConditions()
}

// studyCustom lowers the custom instructions on all cores. Which family each is in, if any, depends on its behaviour.
func (t *Table) studyCustom() {
	custom := slices.DeleteFunc(slices.Clone(t.Set.Instrs), func(in *isa.Instr) bool { return !in.Ext.Custom() })
	_ = parallel.Each(len(custom), func(_, i int) error {
		t.selectable(custom[i])
		return nil
	})
}

func (t *Table) family(which int) *family {
	family := &t.families[which]
	family.once.Do(func() {
		instrs, aliases := t.membersOf(which)
		// Every function waits for this, so it runs on all cores.
		patterns := make([]*Pattern, len(instrs)+len(aliases))
		derivers := make([]*deriver, parallel.Workers(len(patterns)))
		for n := range derivers {
			derivers[n] = t.newDeriver()
		}
		_ = parallel.Each(len(patterns), func(n, i int) error {
			if i < len(instrs) {
				patterns[i] = derivers[n].derive(asWritten(instrs[i]))
			} else {
				patterns[i] = derivers[n].derive(aliases[i-len(instrs)])
			}
			return nil
		})
		for _, p := range patterns[:len(instrs)] {
			t.add(family, p)
		}
		for _, p := range patterns[len(instrs):] {
			t.addSpecialCase(family, p)
		}
	})
	return family
}

// membersOf returns the instructions of a family, and the aliases that may be special cases of them.
func (t *Table) membersOf(which int) (instrs []*isa.Instr, aliases []isa.Expansion) {
	// Custom instructions come first, and so win ties.
	for _, custom := range []bool{true, false} {
		for _, in := range t.Set.Instrs {
			if in.Ext.Custom() == custom && t.selectable(in) && familyOf(in) == which {
				instrs = append(instrs, in)
			}
		}
	}
	for _, alias := range t.Set.Aliases {
		isUnary := len(alias.Operands) == 2 && alias.Operands[0].Kind.IsRegister() && alias.Operands[1].Kind.IsRegister()
		if e := alias.Body[0]; len(alias.Body) == 1 && isUnary && t.selectable(e.Instr) && familyOf(e.Instr) == which {
			aliases = append(aliases, e)
		}
	}
	return instrs, aliases
}

// Offers reports whether compiled code may hold an instruction that the program did not ask for.
func (t *Table) Offers(in *isa.Instr) bool {
	return in != nil && (t.stock && !in.Ext.Custom() || !t.stock && !in.Avoided)
}

func (t *Table) selectable(in *isa.Instr) bool {
	if !t.Offers(in) || in.Manual || in.Expands != nil || in.IsVector() {
		return false
	}
	return !in.Ext.Custom() || t.Registers(in).Usable
}

// The standard's atomic instructions are known by their major opcode, which spares lowering their many behaviours.
const majorOpcode, atomicOpcode = 0b1111111, 0b0101111

func familyOf(in *isa.Instr) int {
	switch {
	case slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Kind == isa.FReg }):
		return floatFamily
	case in.Ext.Custom() && in.Class() == isa.AtomicClass:
		return atomicFamily
	case !in.Ext.Custom() && in.Length == 4 && in.Match&majorOpcode == atomicOpcode:
		return atomicFamily
	}
	return integerFamily
}

func (t *Table) add(family *family, p *Pattern) {
	switch {
	case p == nil || p.root().kind == literalNode:
	case p.root().kind == immediateNode:
		if family == &t.families[integerFamily] && !p.Steps[0].Instr.Summary().WritesFlags {
			t.constants = append(t.constants, p)
		}
	default:
		family.byRoot[p.root().op] = append(family.byRoot[p.root().op], p)
	}
}

// addSpecialCase adds the pattern of an alias if it is another operation than its instruction, as
// negation is of sign injection.
func (t *Table) addSpecialCase(family *family, p *Pattern) {
	if p != nil && !slices.ContainsFunc(family.byRoot[p.root().op], func(q *Pattern) bool { return q.Steps[0].Instr == p.Steps[0].Instr }) {
		t.add(family, p)
	}
}

// familyFor returns the patterns that may match an operation, given its type and that of an operand.
func (t *Table) familyFor(op ir.Op, result, operand ir.Type) *family {
	switch {
	case result.IsFloat() || operand.IsFloat():
		return t.family(floatFamily)
	case op == ir.OpAtomicRMW:
		return t.family(atomicFamily)
	}
	return &t.families[integerFamily]
}

func (t *Table) costOf(in *isa.Instr) costs.Cost { return t.Costs.Of(in) + operands.Copies(in) }

// plainCost returns the least cost of the patterns that compute an operation on any registers. If from is not
// Void, it is the type of the first.
func (t *Table) plainCost(family *family, sig signature, from ir.Type, flags ir.Flags) costs.Cost {
	least := costs.Impossible
	for _, p := range family.byRoot[sig.op] {
		root := p.root()
		if root.signature == sig && refines(root, flags) && p.isPlain() && p.roundsAsAsked() && (from == ir.Void || p.arg(root, 0).typ == from) {
			least = min(least, p.cost)
		}
	}
	return least
}

func (t *Table) hasPlain(family *family, sig signature, from ir.Type, flags ir.Flags) bool {
	return t.plainCost(family, sig, from, flags) != costs.Impossible
}

// tests reports whether op, a comparison or a branch, exists on two registers with a predicate.
func (t *Table) tests(op ir.Op, pred ir.Pred) bool {
	sig := signature{op: op, sub: uint8(pred)}
	if op == ir.OpICmp {
		sig.typ = t.x
	}
	swapped := sig
	swapped.sub = uint8(pred.Swapped())
	integers := &t.families[integerFamily]
	return t.hasPlain(integers, sig, ir.Void, 0) || t.hasPlain(integers, swapped, ir.Void, 0)
}

// Legal reports whether the patterns cover an operation on any operands.
func (t *Table) Legal(o legal.Operation) bool { return t.Cost(o) != costs.Impossible }

// Cost returns what the cheapest of those patterns costs, or costs.Impossible.
func (t *Table) Cost(o legal.Operation) costs.Cost {
	sig, from := signature{op: o.Op, sub: o.Sub, typ: o.Type}, ir.Void
	width := o.Type.Bits()
	if o.Type.IsInt() {
		if sig.typ = t.x; width > t.xlen {
			return costs.Impossible
		}
	}
	switch o.Op {
	case ir.OpLoad, ir.OpStore:
		if o.Type.IsInt() && t.reachesFar(o.Op, width) {
			return t.Costs.OfClass(isa.LoadClass)
		}
		return costs.Impossible
	case ir.OpAtomicRMW:
		sig.aux = int64(width)
	case ir.OpFCmp:
		sig, from = signature{op: ir.OpFCmp, sub: uint8(ir.FOLT), typ: t.x}, o.Type
	case ir.OpFPToSI, ir.OpFPToUI:
		// A wider conversion serves for any width, but would saturate at its own.
		if sig.sub, from = t.conversionWidth(width), o.From; o.Flags&ir.Strict != 0 && width != regform.WordBits && width != t.xlen {
			return costs.Impossible
		}
	case ir.OpSIToFP, ir.OpUIToFP:
		if sig.sub = t.conversionWidth(o.From.Bits()); o.From.Bits() > t.xlen {
			return costs.Impossible
		}
	case ir.OpFPExt, ir.OpFPTrunc:
		from = o.From
	case ir.OpSub, ir.OpMul, ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem, ir.OpAnd, ir.OpOr, ir.OpXor,
		ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax, ir.OpAbs, ir.OpShl, ir.OpLShr, ir.OpAShr:
	default:
		if o.Type.IsInt() && width < t.xlen {
			sig.sub = uint8(width)
		}
	}
	family := t.familyFor(o.Op, sig.typ, from)
	cost := t.plainCost(family, sig, from, o.Flags)
	// An instruction that is slower than doing without it is as good as missing.
	expands := o.Op.IsExtremum() || o.Op.IsRotation() || o.Op.CountsOrReverses() || o.Op == ir.OpAbs
	if expands && cost > t.Costs.Expansion(o.Op, width) {
		return costs.Impossible
	}
	if cost != costs.Impossible && o.Type == ir.I32 && t.wordForms[o.Op] {
		sig.sub = regform.WordBits // which is what register form will use, and a narrower division is quicker
		return t.plainCost(family, sig, from, 0)
	}
	return cost
}

// ScaledSums has bit n set if a standard instruction adds one register to another that it shifts left by n.
func (t *Table) ScaledSums() (amounts uint64) {
	for _, p := range t.families[integerFamily].byRoot[ir.OpAdd] {
		for i := range int(p.root().count) {
			if shift := p.arg(p.root(), i); !p.custom && shift.op == ir.OpShl && p.arg(shift, 1).kind == literalNode {
				amounts |= 1 << uint64(p.arg(shift, 1).aux)
			}
		}
	}
	return amounts
}

// ExtendsAtOnce reports whether one instruction extends the low bits of a register.
func (t *Table) ExtendsAtOnce(width int, signed bool) bool {
	integers := &t.families[integerFamily]
	if signed {
		return width == regform.WordBits && t.wordForms[ir.OpAdd] ||
			t.hasPlain(integers, signature{op: ir.OpSExtIn, typ: t.x, aux: int64(width)}, ir.Void, 0)
	}
	mask := int64(ir.LowMask(width))
	return regform.FitsShort(mask) || slices.ContainsFunc(integers.byRoot[ir.OpAnd], func(p *Pattern) bool {
		x, kept := p.arg(p.root(), 0), p.arg(p.root(), 1)
		return x.kind == registerNode && kept.kind == literalNode && kept.aux == mask
	})
}

func (t *Table) conversionWidth(width int) uint8 {
	if width <= regform.WordBits && t.xlen > regform.WordBits {
		return regform.WordBits
	}
	return 0
}

func (t *Table) reachesFar(op ir.Op, width int) bool {
	return slices.ContainsFunc(t.families[integerFamily].byRoot[op], func(p *Pattern) bool {
		root := p.root()
		return root.sub&regform.FarAccess != 0 && root.aux == int64(width) && p.arg(root, 0).op == ir.OpJoin
	})
}

// Variant is a branch, with the value of the operand that chooses its condition if it has one.
type Variant struct {
	Instr     *isa.Instr
	Condition int64
}

// ConditionOperand returns the operand that chooses the condition of a branch, or -1.
func (t *Table) ConditionOperand(in *isa.Instr) int {
	if selector, ok := t.selectors[in]; ok {
		return selector
	}
	return -1
}

// Inverse returns the branch that takes the same operands otherwise, and is taken when v is not.
func (t *Table) Inverse(v Variant) (Variant, bool) {
	inverse, ok := t.inverses[v]
	return inverse, ok
}

func (t *Table) findInverses(branches []*Pattern) {
	for _, p := range branches {
		for _, q := range branches {
			if len(p.Steps) == 1 && len(q.Steps) == 1 && ir.Pred(p.root().sub).Inverse() == ir.Pred(q.root().sub) && sameOperands(p, q) {
				t.inverses[Variant{Instr: p.Steps[0].Instr}] = Variant{Instr: q.Steps[0].Instr}
			}
		}
	}
}

// sameOperands reports whether two branches compare the same leaves, given the same operands.
func sameOperands(p, q *Pattern) bool {
	a, b := p.Steps[0].Instr, q.Steps[0].Instr
	return len(a.Rules()) == 0 && len(b.Rules()) == 0 && slices.Equal(a.Operands, b.Operands) &&
		slices.EqualFunc(p.nodes[1:], q.nodes[1:], func(m, n node) bool {
			return m.kind == n.kind && m.slot == n.slot &&
				(m.kind == registerNode || m.kind == immediateNode && m.imm.isDirect() && n.imm.isDirect())
		})
}

// Constant returns a custom instruction that loads a constant into a register and is better than
// so many standard ones, with its immediate.
func (t *Table) Constant(value int64, standard int) (*Pattern, int64) {
	for _, p := range t.constants {
		in := p.Steps[0].Instr
		usual := costs.Cost(standard) * costs.Instruction
		winsTie := standard > 1 && in.Length <= 4*standard
		if better := p.cost < usual || p.cost == usual && winsTie; !better || len(in.Rules()) > 0 {
			continue
		}
		if imm, ok := p.root().imm.solve(t, value); ok {
			return p, imm
		}
	}
	return nil, 0
}
