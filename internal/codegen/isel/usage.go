package isel

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Usage is what the compiler must respect when it picks operands for an instruction.
type Usage struct {
	// Read and Written have a bit for each operand that names such a register.
	Read, Written uint8
	// Registers has, for each register operand, a bit for each register that it may be.
	Registers [isa.MaxOperands]uint32
	// Differs has, for each operand, a bit for each that must be another register.
	Differs [isa.MaxOperands]uint8
	// Entangled says that some rule on several registers is more than that they differ.
	Entangled bool
	// Mixed says that some rule ties registers to immediates.
	Mixed bool
	// WritesFlags says that the instruction overwrites a `flag`.
	WritesFlags bool

	immediateRules []*isa.Rule
}

type lazyUsage struct {
	once  sync.Once
	usage Usage

	bitsOnce sync.Once
	bits     bitFlow
}

// bitFlow is what a behaviour shows of the bits of an instruction's registers. It is empty if that is nothing.
type bitFlow struct {
	results []bounds
	demands []uint8 // for each argument, how many of its low bits are read
}

// Usage returns the constraints of an instruction.
func (t *Table) Usage(in *isa.Instr) *Usage {
	lazy := &t.usages[in.ID]
	lazy.once.Do(func() { lazy.usage.find(in) })
	return &lazy.usage
}

func (u *Usage) find(in *isa.Instr) {
	var registers uint8
	for i, o := range in.Operands {
		if o.Kind.IsRegister() {
			registers |= 1 << i
			u.Registers[i] = in.Registers(i)
		}
	}
	for _, rule := range in.Rules() {
		switch {
		case rule.Operands&registers == 0:
			u.immediateRules = append(u.immediateRules, rule)
		case rule.Operands&^registers != 0:
			u.Entangled, u.Mixed = true, true
		case rule.Distinct:
			u.Differs[bits.TrailingZeros8(rule.Operands)] |= rule.Operands & (rule.Operands - 1)
		case bits.OnesCount8(rule.Operands) > 1:
			u.Entangled = true
		}
	}
	if in.IsVector() {
		return
	}
	for _, port := range in.Behaviour().Ports {
		switch {
		case port.Kind == isa.StatePort:
			u.WritesFlags = u.WritesFlags || port.Written && port.State.Flag
		case port.Kind > isa.VPort || port.Operand < 0:
		default:
			if port.Read {
				u.Read |= 1 << port.Operand
			}
			if port.Written {
				u.Written |= 1 << port.Operand
			}
		}
	}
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
	read := d.table.Usage(in).Read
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
