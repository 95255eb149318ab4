package isel

import (
	"math/bits"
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

	boundsOnce sync.Once
	results    []bounds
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

// resultBounds bounds the nth register that an instruction writes, from its behaviour.
func (t *Table) resultBounds(id, n int) bounds {
	lazy := &t.usages[id]
	lazy.boundsOnce.Do(func() { lazy.results = t.newDeriver().resultBounds(t.Set.Instrs[id]) })
	if n < len(lazy.results) {
		return lazy.results[n]
	}
	return bounds{uint8(t.xlen), uint8(t.xlen)}
}

func (d *deriver) resultBounds(in *isa.Instr) []bounds {
	if in.IsVector() || !d.lower(asWritten(in)) {
		return nil
	}
	d.findBounds()
	var results []bounds
	for operand := range in.Operands {
		for v := range d.f.Values(ir.Entry) {
			if d.f.Op(v) == ir.OpSet && d.port(v).Operand == operand {
				results = append(results, d.boundsOf(d.f.Arg(v, 0)))
			}
		}
	}
	return results
}
