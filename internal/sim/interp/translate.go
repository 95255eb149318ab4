package interp

import (
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// plan is what is worked out once about a behaviour.
type plan struct {
	order []ir.Block // reverse postorder
	uses  []int32
	// undoable says that something may fault after a store.
	undoable bool
}

func newPlan(f *ir.Func) *plan {
	p := &plan{order: []ir.Block{ir.Entry}, uses: make([]int32, len(f.Insts))}
	if len(f.Blocks) > 1 {
		var cfg ir.CFG
		cfg.Compute(f)
		p.order = cfg.Order
	}
	stored := false
	for _, b := range p.order {
		for v := range f.Values(b) {
			for _, arg := range f.Args(v) {
				p.uses[arg]++
			}
			in := f.Inst(v)
			mayFault := in.Op >= ir.OpLoad && in.Op <= ir.OpCmpXchg || in.Has(ir.Strict) || in.Op.IsTerminator() && in.Op != ir.OpRet
			p.undoable = p.undoable || stored && mayFault || in.Op == ir.OpStore && f.Type(f.Arg(v, 1)).Bits() > 64
			stored = stored || in.Op == ir.OpStore
		}
	}
	return p
}

// translator specialises one instruction at a time. An IR value becomes a run of 64-bit limbs,
// least significant first, with zeros above its width; but a float is boxed as in a register.
type translator struct {
	draft
	packer packer
	plans  map[*isa.Behaviour]*plan

	in       *hart.Instruction
	chained  bool // its jumps may lead to other blocks
	straight bool
	targets  []uint64 // of its direct jumps

	// For a vector instruction.
	vec      *isa.Vector
	vtype    isa.VType
	snapshot bool
	resume   int

	behaviour *isa.Behaviour
	f         *ir.Func
	plan      *plan
	values    [][]ref
	arena     []ref
	reached   []bool
	labels    []ref // of each IR block
	gotos     []pendingGoto

	// What the Sets so far have asked for.
	writes   []assignment
	elements []node
	target   ref
	jumps    bool
	resync   bool
	endsRun  bool // the instruction is the last of its block
}

type pendingGoto struct {
	jump ref
	to   ir.Block
}

func (t *translator) begin(in *hart.Instruction, chained bool) {
	t.reset()
	t.in, t.chained, t.straight, t.targets, t.vec, t.snapshot = in, chained, true, t.targets[:0], nil, false
}

func (t *translator) finish(owner int32) {
	e := t.engine
	start := len(e.code)
	if !t.packer.pack(&t.draft, t.straight, owner) {
		e.append(microOp{op: opUnsupported}, owner)
	}
	e.addStubs(start, t.targets, owner)
}

// scalar translates an instruction that is no vector instruction, and reports whether it ends the block.
func (t *translator) scalar(in *hart.Instruction, owner int32, chained bool) bool {
	t.begin(in, chained)
	t.walk(in.Base.Behaviour())
	t.finish(owner)
	return t.endsRun
}

func (t *translator) walk(b *isa.Behaviour) {
	if t.plan = t.plans[b]; t.plan == nil {
		t.plan = newPlan(b.Func)
		t.plans[b] = t.plan
	}
	f := b.Func
	t.behaviour, t.f, t.straight, t.endsRun = b, f, len(t.plan.order) == 1, t.vec == nil && t.mustEndBlock(b)
	t.values, t.arena, t.gotos = ir.Sized(t.values, len(f.Insts)), t.arena[:0], t.gotos[:0]
	t.reached, t.labels = ir.Sized(t.reached, len(f.Blocks)+1), ir.Sized(t.labels, len(f.Blocks)+1)
	t.forgetSets()

	t.reached[ir.Entry] = true
	for _, block := range t.plan.order {
		if !t.reached[block] {
			continue
		}
		if block != ir.Entry {
			t.label(block)
		}
		for v := f.Blocks[block].First; v != ir.None; v = f.Insts[v].Next {
			t.translate(v)
		}
	}
	if !t.straight {
		t.label(t.end())
	}
	for _, g := range t.gotos {
		t.nodes[g.jump].imm = ^int64(t.labels[g.to])
	}
}

// end stands for the place after the instruction.
func (t *translator) end() ir.Block { return ir.Block(len(t.f.Blocks)) }

func (t *translator) label(block ir.Block) {
	if last := len(t.gotos) - 1; last >= 0 && t.gotos[last] == (pendingGoto{ref(len(t.nodes) - 1), block}) {
		t.nodes, t.gotos = t.nodes[:len(t.nodes)-1], t.gotos[:last]
	}
	t.labels[block] = t.add(node{op: opLabel})
}

func (t *translator) goTo(jump node, to ir.Block) {
	t.reached[to] = true
	t.gotos = append(t.gotos, pendingGoto{t.add(jump), to})
}

func limbsIn(width int) int { return (width + 63) / 64 }

// limbs returns room for a value.
func (t *translator) limbs(count int) []ref {
	start := len(t.arena)
	t.arena = append(t.arena, make([]ref, count)...)
	return t.arena[start:len(t.arena):len(t.arena)]
}

func (t *translator) one(x ref) []ref {
	value := t.limbs(1)
	value[0] = x
	return value
}

func (t *translator) width(v ir.Value) int { return eval.Width(t.f.Type(v)) }

// value returns an operand. Constants and phis are made when first needed.
func (t *translator) value(v ir.Value) []ref {
	if t.values[v] != nil {
		return t.values[v]
	}
	in, width := t.f.Inst(v), t.width(v)
	value := t.limbs(limbsIn(width))
	switch {
	case in.Op == ir.OpPhi:
		for i := range value {
			value[i] = t.add(node{op: opVariable})
		}
		if !in.Type.IsFloat() {
			t.nodes[value[len(value)-1]].knownZero = ^ir.LowMask(topWidth(width))
		}
	case in.Op == ir.OpConst && width <= 64:
		value[0] = t.constant(ir.ZeroExtend(in.Aux, width))
		value = t.fromBits(in.Type, value)
	default:
		if literal, ok := eval.Const(t.f, v); ok {
			for i := range value {
				value[i] = t.constant(literal.Word(i))
			}
		}
		value = t.fromBits(in.Type, value)
	}
	t.values[v] = value
	return value
}

func (t *translator) operand(v ir.Value, i int) []ref { return t.value(t.f.Arg(v, i)) }

// arg returns an operand of at most 64 bits.
func (t *translator) arg(v ir.Value, i int) ref { return t.operand(v, i)[0] }

func (t *translator) translate(v ir.Value) {
	switch in := t.f.Inst(v); in.Op {
	case ir.OpPhi:
		t.value(v)
	case ir.OpFence:
	case ir.OpGet:
		t.values[v] = t.get(v)
	case ir.OpSet:
		t.set(v)
	case ir.OpLoad:
		t.values[v] = t.load(v)
	case ir.OpStore:
		t.store(v)
	case ir.OpAtomicRMW, ir.OpCmpXchg:
		t.values[v] = t.atomic(v)
	case ir.OpJump:
		t.edge(in.Block, t.f.Succs(in.Block)[0])
	case ir.OpBr:
		t.branch(v)
	case ir.OpRet:
		t.retire()
	default:
		t.values[v] = t.pure(v)
	}
}

func (t *translator) pure(v ir.Value) []ref {
	if !t.f.Op(v).IsPure() {
		return t.unsupported(v)
	}
	if value := t.conversion(v); value != nil {
		return value
	}
	var value []ref
	switch args := t.f.Args(v); {
	case len(args) == 0:
	case t.f.Type(v).IsFloat() || t.f.Type(args[0]).IsFloat():
		value = t.floatOperation(v)
	case t.width(v) > 64 || t.width(args[0]) > 64:
		value = t.wideOperation(v)
	default:
		if x, ok := t.integerOperation(v); ok {
			value = t.one(x)
		}
	}
	if value == nil {
		return t.evaluated(v)
	}
	return value
}

func (t *translator) unsupported(v ir.Value) []ref {
	t.add(node{op: opUnsupported})
	return t.limbs(limbsIn(t.width(v)))
}

// evaluated leaves an operation to the reference evaluator.
func (t *translator) evaluated(v ir.Value) []ref {
	in, args := t.f.Inst(v), t.f.Args(v)
	slot := firstStaging
	for i, arg := range args {
		value := t.toBits(t.f.Type(arg), t.value(arg))
		if in.Has(ir.Strict) && in.Op.Rounds() && i == len(args)-1 {
			value = t.one(t.roundingOperand(value[0]))
		}
		if int(slot)+len(value) > int(firstConstant) {
			return t.unsupported(v)
		}
		for _, limb := range value {
			t.assign(t.slot(slot, 64), limb)
			slot++
		}
	}
	e := t.engine
	t.add(node{op: opEvaluate, imm: int64(len(e.evaluations))})
	e.evaluations = append(e.evaluations, evaluation{t.f, v})
	return t.fromBits(in.Type, t.copies(t.slots(firstStaging, t.width(v))))
}

// slots returns a value that lies in consecutive slots.
func (t *translator) slots(first hart.Slot, width int) []ref {
	value := t.limbs(limbsIn(width))
	for i := range value {
		value[i] = t.slot(first+hart.Slot(i), min(width-64*i, 64))
	}
	return value
}

// copies keeps a value whose slots will change before the instruction ends.
func (t *translator) copies(value []ref) []ref {
	for i, x := range value {
		value[i] = t.add(node{op: opCopy, a: x, knownZero: t.nodes[x].knownZero})
	}
	return value
}

func (t *translator) hasPhis(block ir.Block) bool { return t.f.Op(t.f.Blocks[block].First) == ir.OpPhi }

func (t *translator) edge(from, to ir.Block) {
	var moves []assignment
	for phi := range t.f.Phis(to) {
		source := t.value(t.f.PhiValue(phi, from))
		for i, into := range t.value(phi) {
			moves = append(moves, assignment{into, source[i]})
		}
	}
	t.assignAll(moves)
	t.goTo(node{op: opGoto}, to)
}

func (t *translator) branch(v ir.Value) {
	from, condition := t.f.Inst(v).Block, t.arg(v, 0)
	then, otherwise := t.f.Succs(from)[0], t.f.Succs(from)[1]
	if value, ok := t.constantOf(condition); ok {
		t.edge(from, t.f.Succs(from)[1-value])
		return
	}
	jump := t.comparison(condition)
	if jump.op > opLess {
		jump = node{op: opEqual, w: 1, a: condition}
	}
	jump.op += opGotoEqual - opEqual
	if !t.hasPhis(otherwise) {
		then, otherwise, jump.w = otherwise, then, jump.w^1
	}
	if !t.hasPhis(then) {
		t.goTo(jump, then)
		t.edge(from, otherwise)
		return
	}
	skip := t.add(jump)
	t.edge(from, otherwise)
	label := t.add(node{op: opLabel})
	t.nodes[skip].imm = ^int64(label)
	t.edge(from, then)
}
