package codegen

import (
	"rivet/internal/codegen/idiom"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/riscv"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// machine is what a function is compiled for. It does not change once made.
type machine struct {
	target  *riscv.Target
	names   *intrinsics.Table
	matches *idiom.Table
}

func (c *compilation) newMachine(set *isa.Set, features riscv.Features) (*machine, error) {
	o := &c.options
	target, err := riscv.NewTarget(riscv.Options{
		Set: set, ABI: o.ABI, Features: features, Size: o.Size, PIC: o.PIC, CodeModel: o.CodeModel,
		FramePointer: o.FramePointer, Expand: o.Expand, Verify: o.Verify,
	})
	if err != nil {
		return nil, err
	}
	matches := idiom.NewTable(set, idiom.Options{Legal: target.Legal().Legal, Expand: o.Expand, Report: o.Report})
	return &machine{target, intrinsics.NewTable(set, o.Expand), matches}, nil
}

// machineCache finds each function's machine from its "target-features".
type machineCache struct {
	*compilation
	byFeatures map[string]*machine
}

func (c *compilation) newMachineCache() *machineCache {
	return &machineCache{c, map[string]*machine{"": c.machine}}
}

func (c *machineCache) of(g *ir.Global) (*machine, error) {
	if m := c.byFeatures[g.Features]; m != nil {
		return m, nil
	}
	m, features := c.machine, riscv.ParseFeatures(g.Features)
	if features != (riscv.Features{}) {
		var err error
		if m, err = c.newMachine(c.options.Set, features); err != nil {
			return nil, err
		}
	}
	c.byFeatures[g.Features] = m
	return m, nil
}
