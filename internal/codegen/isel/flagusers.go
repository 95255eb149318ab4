package isel

import (
	"slices"

	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// mostConditions bounds the values of an operand that is taken to choose a condition.
const mostConditions = 64

// flagUsers finds the instructions that write flags from registers and those that act on flags.
// One with an operand that chooses its condition counts once for each value of that.
func (d *deriver) flagUsers() (writers []*flagWriter, readers []*flagReader) {
	for _, in := range d.Table.Set.Instrs {
		if !d.Table.selectable(in) || !in.Ext.Custom() {
			continue
		}
		b := in.Behaviour()
		reads := slices.ContainsFunc(b.Ports, func(p isa.Port) bool { return p.Kind == isa.StatePort && p.Read })
		if b.Loads || b.Stores || b.FloatEnv || !reads && !in.Summary().WritesFlags {
			continue
		}
		for e, selector := range variants(in, reads) {
			if !d.instantiate(e) {
				continue
			}
			if w := d.flagWriter(e); w != nil {
				writers = append(writers, w)
			}
			if r := d.flagReader(e); r != nil {
				r.selector = selector
				readers = append(readers, r)
			}
		}
	}
	return writers, readers
}

// variants yields the instruction with each value of the operand that chooses its condition, and
// that operand's index; or else as it is, and -1. Any narrow immediate of a reader is taken for
// such an operand, and the narrowest of a writer that has two more inputs.
func variants(in *isa.Instr, reader bool) func(func(isa.Expansion, int) bool) {
	selector, inputs := -1, 0
	for i, o := range in.Operands {
		if read, _ := in.Behaviour().Access(i); read {
			inputs++
		}
		if o.Kind == isa.Imm || o.Kind == isa.Enum {
			if inputs++; uint64(o.Max-o.Min) < mostConditions && (selector < 0 || o.Bits < in.Operands[selector].Bits) {
				selector = i
			}
		}
	}
	return func(yield func(isa.Expansion, int) bool) {
		if selector < 0 || !reader && inputs <= 2 {
			yield(asWritten(in), -1)
			return
		}
		o := in.Operands[selector]
		for value := o.Min; value <= o.Max; value++ {
			e := asWritten(in)
			e.Args[selector] = isa.Arg{Operand: -1, Const: value}
			if o.Fits(value) && !yield(e, selector) {
				return
			}
		}
	}
}

// termOf returns the function under v. Input numbers the ports that it may read, and gives -1 for the rest.
func (d *deriver) termOf(v ir.Value, input func(isa.Port) int) (term.Term, bool) {
	return term.Of(d.F, v, func(t *term.Term, get ir.Value) (term.Ref, bool) {
		n := input(d.port(get))
		if n < 0 {
			return 0, false
		}
		return t.Input(n, d.F.Type(get).Bits()), true
	})
}

// stepWith is the step of e in which the operands in slots are bound to the slots from first on.
func (d *deriver) stepWith(e isa.Expansion, result int, first int8, slots []int) (Step, bool) {
	var bound uint32
	for _, operand := range slots {
		if operand >= 0 {
			bound |= 1 << operand
		}
	}
	step, ok := d.step(e, result, bound)
	for i, operand := range slots {
		if operand >= 0 {
			step.Operands[operand].Slot = first + int8(i)
		}
	}
	return step, ok
}

func (d *deriver) registerLeaf(operand int, slot int8, t ir.Type) node {
	return node{
		signature: signature{op: ir.OpGet, typ: t}, kind: registerNode, slot: slot,
		zero: operands.TakesZero(d.instr, operand),
	}
}

// flagWriter reads the instantiated behaviour as a compare. A register that it writes as well must
// be free to be x0.
func (d *deriver) flagWriter(e isa.Expansion) *flagWriter {
	usage := d.instr.Summary()
	var registers, immediates []int
	for i, o := range d.instr.Operands {
		switch read, written := usage.Read>>i&1 != 0, usage.Written>>i&1 != 0; {
		case o.Kind == isa.XReg && read && !written:
			registers = append(registers, i)
		case o.Kind == isa.Imm && e.Args[i].Operand >= 0 && o.Wrap == 0 && o.Bits <= d.XLEN:
			immediates = append(immediates, i)
		case e.Args[i].Operand >= 0 && (o.Kind != isa.XReg || read || usage.Allowed[i]&1 == 0 || len(d.instr.Rules()) > 0):
			return nil
		}
	}
	inputs := append(registers, immediates...)
	if len(registers) == 0 || len(inputs) > 2 || d.behaviour.Jumps {
		return nil
	}
	step, ok := d.stepWith(e, -1, 0, inputs)
	if !ok {
		return nil
	}
	w := &flagWriter{step: step, left: d.registerLeaf(inputs[0], 0, d.X), flags: map[*isa.State]term.Term{}}
	switch {
	case len(registers) == 2:
		w.right = d.registerLeaf(inputs[1], 1, d.X)
	case len(immediates) == 1:
		w.right = node{signature: signature{op: ir.OpGet, typ: d.X}, kind: immediateNode, slot: 1, imm: &immediate{operand: d.instr.Operands[inputs[1]]}}
	default:
		w.right = node{signature: signature{op: ir.OpConst, typ: d.X}, kind: literalNode, slot: NoSlot}
	}
	for v := range d.F.Values(ir.Entry) {
		if d.F.Op(v) != ir.OpSet || d.port(v).Kind != isa.StatePort {
			continue
		}
		if flag, ok := d.termOf(d.F.Arg(v, 0), func(p isa.Port) int { return slices.Index(inputs, p.Operand) }); ok {
			w.flags[d.port(v).State] = flag
		}
	}
	if len(w.flags) == 0 {
		return nil
	}
	return w
}

// flagReader reads the instantiated behaviour as a jump, a conditional move or the setting of a
// register to 0 or 1, on a condition of flags alone.
func (d *deriver) flagReader(e isa.Expansion) *flagReader {
	f, set := d.F, d.outcome()
	if f.Op(set) != ir.OpSet {
		return nil
	}
	value, result := f.Arg(set, 0), d.port(set).Operand
	r, inverted, arms := &flagReader{}, false, []int(nil)
	switch {
	case f.Op(value) == ir.OpZExt && f.Type(f.Arg(value, 0)) == ir.I1 && !d.behaviour.Jumps:
		r.op = ir.OpICmp
	case f.Op(value) != ir.OpSelect:
		return nil
	case d.behaviour.Jumps:
		taken, other := f.Arg(value, 1), f.Arg(value, 2)
		if inverted = d.reads(taken, isa.NextPort); inverted {
			taken, other = other, taken
		}
		if r.op = ir.OpBrCmp; !d.reads(other, isa.NextPort) || !d.isLabel(taken) {
			return nil
		}
	default:
		r.op = ir.OpSelectCmp
		for i, arm := range f.Args(value)[1:] {
			leaf, operand := node{signature: signatureOf(f.Inst(arm)), kind: literalNode, slot: NoSlot}, -1
			if d.reads(arm, isa.XPort) || d.reads(arm, isa.FPort) {
				operand = d.port(arm).Operand
				leaf = d.registerLeaf(operand, int8(2+i), f.Type(arm))
			} else if f.Op(arm) != ir.OpConst {
				return nil
			}
			r.arms, arms = append(r.arms, leaf), append(arms, operand)
		}
	}
	var ok bool
	r.condition, ok = d.termOf(f.Arg(value, 0), func(p isa.Port) int {
		if p.Kind != isa.StatePort {
			return -1
		}
		return p.State.Index
	})
	if !ok {
		return nil
	}
	if root := r.condition.Root(); inverted {
		r.condition.Finish(r.condition.Binary(ir.OpXor, root, r.condition.Const(1, -1)))
	}
	if r.step, ok = d.stepWith(e, result, 2, arms); !ok {
		return nil
	}
	return r
}
