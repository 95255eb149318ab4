package isel

import (
	"cmp"
	"slices"
	"sync"

	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

type lazyUsage struct {
	once      sync.Once
	registers operands.Registers

	bitsOnce sync.Once
	bits     bitFlow
}

// bitFlow is what a behaviour shows of the bits of an instruction's registers. It is empty if that is nothing.
type bitFlow struct {
	results []bounds
	demands []uint8 // for each argument, how many of its low bits are read
}

// Registers returns registers that keep the rules of a scalar instruction.
func (t *Table) Registers(in *isa.Instr) *operands.Registers {
	lazy := &t.usages[in.ID]
	lazy.once.Do(func() { lazy.registers = operands.Search(in, nil) })
	return &lazy.registers
}

func (t *Table) bitFlow(id int) *bitFlow {
	lazy := &t.usages[id]
	lazy.bitsOnce.Do(func() { lazy.bits = t.newDeriver().bitFlow(t.Set.Instrs[id]) })
	return &lazy.bits
}

// resultBounds bounds the nth register that an instruction writes.
func (t *Table) resultBounds(id, n int) bounds {
	if results := t.bitFlow(id).results; n < len(results) {
		return results[n]
	}
	return bounds{unsigned: uint8(t.xlen), signed: uint8(t.xlen)}
}

func (d *deriver) bitFlow(in *isa.Instr) (flow bitFlow) {
	if in.IsVector() || !d.lower(asWritten(in)) {
		return flow
	}
	read := in.Summary().Read
	for operand, o := range in.Operands {
		if o.Kind.IsRegister() && read>>operand&1 == 0 {
			continue
		}
		var demand uint8
		for v := range d.f.Values(ir.Entry) {
			if o.Kind == isa.XReg && d.f.Op(v) == ir.OpGet && d.port(v).Operand == operand {
				demand = max(demand, d.demands[v])
			}
		}
		flow.demands = append(flow.demands, cmp.Or(demand, uint8(d.xlen)))
	}
	if d.behaviour.Far || slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Pair }) {
		flow.demands = nil
	}
	d.findBounds()
	for operand := range in.Operands {
		for v := range d.f.Values(ir.Entry) {
			if d.f.Op(v) == ir.OpSet && d.port(v).Operand == operand {
				flow.results = append(flow.results, d.boundsOf(d.f.Arg(v, 0)))
			}
		}
	}
	return flow
}
