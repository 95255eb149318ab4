package isel

import (
	"cmp"
	"slices"
	"sync"

	"rivet/internal/codegen/operands"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

type lazyUsage struct {
	once      sync.Once
	registers operands.Registers

	bitsOnce sync.Once
	bits     regform.BitFlow
}

// Registers returns registers that keep the rules of a scalar instruction.
func (t *Table) Registers(in *isa.Instr) *operands.Registers {
	lazy := &t.usages[in.ID]
	lazy.once.Do(func() { lazy.registers = operands.Search(in, nil) })
	return &lazy.registers
}

// HasWordForm reports whether some pattern does an operation on the low words of any registers.
func (t *Table) HasWordForm(op ir.Op) bool { return t.wordForms[op] }

// Jumps reports whether the instruction with an ID is a branch.
func (t *Table) Jumps(id int) bool {
	in := t.Set.Instrs[id]
	return !in.IsVector() && in.Summary().Jumps
}

// BitFlow returns what the behaviour of the instruction with an ID shows of its registers' bits.
func (t *Table) BitFlow(id int) *regform.BitFlow {
	lazy := &t.usages[id]
	lazy.bitsOnce.Do(func() { lazy.bits = t.newDeriver().bitFlow(t.Set.Instrs[id]) })
	return &lazy.bits
}

func (d *deriver) bitFlow(in *isa.Instr) (flow regform.BitFlow) {
	if in.IsVector() || !d.lower(asWritten(in)) {
		return flow
	}
	read := in.Summary().Read
	for operand, o := range in.Operands {
		if o.Kind.IsRegister() && read>>operand&1 == 0 {
			continue
		}
		var demand uint8
		for v := range d.F.Values(ir.Entry) {
			if o.Kind == isa.XReg && d.F.Op(v) == ir.OpGet && d.port(v).Operand == operand {
				demand = max(demand, d.Demanded(v))
			}
		}
		flow.Demands = append(flow.Demands, cmp.Or(demand, uint8(d.XLEN)))
	}
	if d.behaviour.Far || slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Pair }) {
		flow.Demands = nil
	}
	d.FindBounds()
	for operand := range in.Operands {
		for v := range d.F.Values(ir.Entry) {
			if d.F.Op(v) == ir.OpSet && d.port(v).Operand == operand {
				flow.Results = append(flow.Results, d.BoundsOf(d.F.Arg(v, 0)))
			}
		}
	}
	return flow
}
