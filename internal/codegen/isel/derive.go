package isel

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/operands"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// largestPattern bounds the nodes of a pattern. Programs do not repeat larger trees exactly;
// package idiom finds those by their meaning.
const largestPattern = 16

// deriver reads behaviours as patterns. It puts each through the passes that programs go through,
// so that the two come out in one form.
type deriver struct {
	*regform.Form
	Table      *Table
	numbering  opt.Numbering
	work       ir.Func
	simplifier opt.Simplifier

	instr     *isa.Instr
	behaviour *isa.Behaviour
	slots     []int8 // by port: the slot that it reads, or NoSlot
	pattern   *Pattern
	nodes     [largestPattern]node // those of pattern, until it is whole
	kept      *ir.Func             // a copy of work for the immediates of pattern
}

func (t *Table) newDeriver() *deriver {
	return &deriver{Form: regform.New(t.xlen, nil), Table: t}
}

// asWritten is the expansion that leaves every operand of an instruction open. The offset of a far
// access is the exception: programs add to far pointers in halves, so it is zero.
func asWritten(in *isa.Instr) isa.Expansion {
	args := make([]isa.Arg, len(in.Operands))
	for i, o := range in.Operands {
		if args[i].Operand = i; o.Kind == isa.Imm && in.Behaviour().Far && o.Fits(0) {
			args[i].Operand = -1
		}
	}
	return isa.Expansion{Instr: in, Args: args}
}

// instantiate puts the behaviour of an expansion in d.F, in canonical form. It reports whether the
// behaviour is one block that reaches nothing but what a pattern can stand for.
func (d *deriver) instantiate(e isa.Expansion) bool {
	d.instr, d.behaviour = e.Instr, e.Instr.Behaviour()
	if d.behaviour == nil || len(d.behaviour.Func.Blocks) != 1 {
		return false
	}
	d.F = &d.work
	d.F.CopyFrom(d.behaviour.Func)
	if !d.bindPorts(e) {
		return false
	}
	d.numbering.Run(d.F)
	d.simplifier.Run(d.F)
	return true
}

// lower is instantiate, and then brings the behaviour into register form.
func (d *deriver) lower(e isa.Expansion) bool {
	if !d.instantiate(e) {
		return false
	}
	d.findIdioms()
	d.Promote(d.F, regform.Options{})
	d.DropExtensions()
	return true
}

// bindPorts gives each port its slot, and replaces reads of the operands that e fixes or repeats.
func (d *deriver) bindPorts(e isa.Expansion) bool {
	f, ports := d.F, d.behaviour.Ports
	d.slots, d.PortBounds = reuse.Zeroed(d.slots, len(ports)), reuse.Zeroed(d.PortBounds, len(ports))
	for i, port := range ports {
		d.slots[i], d.PortBounds[i] = NoSlot, d.Unbounded()
		switch port.Kind {
		case isa.XPort, isa.FPort, isa.OperandPort:
			if port.Operand < 0 || port.Number != 0 || e.Args[port.Operand].Operand >= 0 && e.Args[port.Operand].Const != 0 {
				return false
			}
			d.slots[i] = int8(e.Args[port.Operand].Operand)
			if port.Kind == isa.OperandPort && port.Type.Bits() <= d.XLEN {
				d.PortBounds[i] = d.ExtendedFrom(port.Type.Bits(), d.instr.Operands[port.Operand].Signed)
			}
		case isa.PCPort, isa.NextPort:
		case isa.StatePort:
			if !port.State.Flag {
				return false
			}
		default:
			return false
		}
	}
	var first [isa.MaxOperands]ir.Value
	for v := range f.Values(ir.Entry) {
		get := *f.Inst(v)
		if get.Op != ir.OpGet || ports[get.Aux].Operand < 0 {
			continue
		}
		port := ports[get.Aux]
		switch arg := e.Args[port.Operand]; {
		case arg.Operand < 0 && (port.Kind == isa.OperandPort || port.Kind == isa.XPort && arg.Const == 0):
			f.Replace(v, f.Const(get.Type, arg.Const))
		case arg.Operand < 0, port.Kind == isa.OperandPort && d.instr.Operands[port.Operand].Kind.IsRegister():
			return false
		case first[arg.Operand] == ir.None:
			first[arg.Operand] = v
		case f.Type(first[arg.Operand]) == get.Type:
			f.Replace(v, first[arg.Operand])
		}
	}
	return true
}

// outcome returns the one thing that the lowered behaviour does besides writing flags: a Set, or
// else a store. It returns None if there is no such thing or there are several.
func (d *deriver) outcome() ir.Value {
	f, found := d.F, ir.None
	for v := range f.Values(ir.Entry) {
		switch in := f.Inst(v); {
		case in.Op == ir.OpSet && d.behaviour.Ports[in.Aux].Kind == isa.StatePort:
		case in.Op == ir.OpSet, in.Op == ir.OpStore:
			if found != ir.None {
				return ir.None
			}
			found = v
		case in.Op == ir.OpRet, in.Op == ir.OpLoad, in.Op == ir.OpAtomicRMW, in.Op.IsPure(), in.Op == ir.OpGet:
		default:
			return ir.None
		}
	}
	return found
}

// derive returns the pattern of an instruction with some operands fixed, or nil if it has none.
func (d *deriver) derive(e isa.Expansion) *Pattern {
	if !d.lower(e) {
		return nil
	}
	f, outcome := d.F, d.outcome()
	if outcome == ir.None {
		return nil
	}
	root, result := outcome, -1
	if set := f.Inst(outcome); set.Op == ir.OpSet {
		root, result = f.Arg(outcome, 0), d.behaviour.Ports[set.Aux].Operand
	}
	if d.behaviour.Jumps {
		if root = d.asBranch(root); root == ir.None {
			return nil
		}
	}
	// An access that is not the root would be moved past others, or lost.
	op := f.Op(root)
	losesLoad, losesStore := d.behaviour.Loads && op != ir.OpLoad, d.behaviour.Stores && op != ir.OpStore
	if op != ir.OpAtomicRMW && (losesLoad || losesStore) {
		return nil
	}
	p := &Pattern{Base: NoSlot, Offset: NoSlot, cost: d.Table.costOf(e.Instr), custom: e.Instr.Ext.Custom()}
	p.nodes, d.pattern, d.kept = d.nodes[:0], p, nil
	if !p.custom && !d.readsRegister(root) || !d.addNode(root, true) || p.root().kind == registerNode {
		return nil
	}
	step, ok := d.step(e, result, p.boundSlots())
	if !ok {
		return nil
	}
	p.Steps, p.nodes = []Step{step}, slices.Clone(p.nodes)
	p.findDisplacement()
	return p
}

func (p *Pattern) boundSlots() (slots uint32) {
	for _, n := range p.nodes {
		if n.kind == registerNode || n.kind == immediateNode {
			slots |= 1 << n.slot
		}
	}
	return slots
}

// step says where each operand of e comes from, given the slots that matching binds. It fails if no values for the
// others keep the rules.
func (d *deriver) step(e isa.Expansion, result int, bound uint32) (Step, bool) {
	sources := make([]Source, len(e.Args))
	var values isa.Values
	var open, later uint8
	for i, arg := range e.Args {
		o := e.Instr.Operands[i]
		sources[i] = Source{Slot: NoSlot, Result: i == result, Target: o.Kind == isa.PCRel && d.behaviour.Jumps}
		switch {
		case arg.Operand < 0:
			values[i] = arg.Const
		case bound>>arg.Operand&1 != 0:
			sources[i].Slot, later = int8(arg.Operand), later|1<<i
		case sources[i].Target:
			later |= 1 << i
		case !o.Kind.IsRegister():
			open |= 1 << i
		case e.Instr.Ext.Custom() && e.Instr.Summary().Written>>i&1 == 0:
			values[i] = d.Table.Registers(e.Instr).Numbers[i]
		default:
			values[i] = o.Min
		}
	}
	ok := operands.Complete(e.Instr, &values, open, later)
	for i := range sources {
		sources[i].Const = values[i]
	}
	return Step{Instr: e.Instr, Operands: sources}, ok
}

// asBranch turns the new pc, if it is a choice between the next instruction and a label, into a
// branch. It returns None for any other jump.
func (d *deriver) asBranch(pc ir.Value) ir.Value {
	f := d.F
	if f.Op(pc) != ir.OpSelectCmp {
		return ir.None
	}
	pred, taken, other := f.Inst(pc).Pred(), f.Arg(pc, 2), f.Arg(pc, 3)
	if d.reads(taken, isa.NextPort) {
		pred, taken, other = pred.Inverse(), other, taken
	}
	if !d.reads(other, isa.NextPort) || !d.isLabel(taken) {
		return ir.None
	}
	return f.NewValue(ir.Inst{Op: ir.OpBrCmp, Sub: uint8(pred)}, f.Arg(pc, 0), f.Arg(pc, 1))
}

// isLabel reports whether v is pc plus an operand that is a label.
func (d *deriver) isLabel(v ir.Value) bool {
	f := d.F
	if !d.IsFullAdd(v) {
		return false
	}
	here, distance := f.Arg(v, 0), f.Arg(v, 1)
	if !d.reads(here, isa.PCPort) {
		here, distance = distance, here
	}
	if f.Op(distance) == ir.OpSExt {
		distance = f.Arg(distance, 0)
	}
	return d.reads(here, isa.PCPort) && d.reads(distance, isa.OperandPort) && d.instr.Operands[d.port(distance).Operand].Kind == isa.PCRel
}

func (d *deriver) port(get ir.Value) isa.Port { return d.behaviour.Ports[d.F.Inst(get).Aux] }

func (d *deriver) reads(v ir.Value, kind isa.PortKind) bool {
	return d.F.Op(v) == ir.OpGet && d.port(v).Kind == kind
}

// readsRegister reports whether a tree depends on more than immediates. A tree too large for a
// pattern is said to.
func (d *deriver) readsRegister(root ir.Value) bool {
	_, ok := d.immediatesOf(root, new(largestPattern))
	return !ok
}

// immediatesOf returns the operands that a tree reads, a bit for each, if they are all immediates
// and all it reads.
func (d *deriver) immediatesOf(v ir.Value, budget *int) (operands uint8, ok bool) {
	in := d.F.Inst(v)
	if *budget--; *budget < 0 {
		return 0, false
	}
	switch {
	case in.Op == ir.OpConst:
		return 0, true
	case in.Op == ir.OpGet:
		port := d.port(v)
		if port.Kind != isa.OperandPort || d.instr.Operands[port.Operand].Kind == isa.PCRel {
			return 0, false
		}
		return 1 << port.Operand, true
	case !in.Op.IsPure():
		return 0, false
	}
	for _, arg := range d.F.Args(v) {
		more, ok := d.immediatesOf(arg, budget)
		if !ok {
			return 0, false
		}
		operands |= more
	}
	return operands, true
}

// addNode appends the tree under v to the pattern, and reports whether a pattern can express it.
func (d *deriver) addNode(v ir.Value, isRoot bool) bool {
	p, in := d.pattern, *d.F.Inst(v)
	if len(p.nodes) == largestPattern {
		return false
	}
	index := len(p.nodes)
	n := node{signature: signatureOf(&in), slot: NoSlot, order: in.Order, flags: in.Flags & semanticFlags}
	if in.Op == ir.OpConst {
		n.kind = literalNode
	} else if immediates, ok := d.immediatesOf(v, new(largestPattern)); ok {
		n.kind = immediateNode
		if n.imm, n.slot = d.newImmediate(v, immediates); n.imm == nil {
			return false
		}
	} else if in.Op == ir.OpGet {
		port := d.port(v)
		if port.Kind != isa.XPort && port.Kind != isa.FPort {
			return false
		}
		n.kind, n.slot = registerNode, d.slots[in.Aux]
		n.zero, n.tied = operands.TakesZero(d.instr, port.Operand), d.instr.Summary().Written>>port.Operand&1 != 0
	} else if !isRoot && !in.Op.IsPure() || in.NumArgs() > len(n.args) || in.Type.Bits() > d.XLEN && in.Type.IsInt() {
		return false
	}
	p.nodes = append(p.nodes, n)
	if n.kind != operationNode {
		return true
	}
	for i := range in.NumArgs() {
		p.nodes[index].args[i] = uint8(len(p.nodes))
		p.nodes[index].count++
		if !d.addNode(d.F.Arg(v, i), false) {
			return false
		}
	}
	return true
}

// findDisplacement sets Base and Offset if the pattern is an access at a register plus twelve bits
// that lie where relocations expect them.
func (p *Pattern) findDisplacement() {
	root, step := p.root(), p.Steps[0]
	if root.op != ir.OpLoad && root.op != ir.OpStore || root.kind != operationNode || p.custom {
		return
	}
	sum := p.arg(root, 0)
	if sum.kind != operationNode || sum.op != ir.OpAdd {
		return
	}
	base, offset := p.arg(sum, 0), p.arg(sum, 1)
	if base.kind == immediateNode {
		base, offset = offset, base
	}
	holdsLowPart := offset.kind == immediateNode && offset.imm.isDirect() && offset.imm.operand.Bits == 12
	if base.kind == registerNode && holdsLowPart && step.Instr.Length == 4 {
		p.Base, p.Offset = base.slot, offset.slot
	}
}
