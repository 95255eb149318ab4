package riscv

import (
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// The mapping of orderings to fences and suffixes is the psABI's "RISC-V Atomics ABI".

// The sets that a fence orders.
const (
	writes = 1 << iota
	reads
)

func (g *generator) fence(before, after int64) {
	g.b.EmitWith(g.named("fence"), mir.SideEffects, mir.Imm(before), mir.Imm(after))
}

func (g *generator) fenceBefore(access *ir.Inst) {
	switch {
	case access.Order < ir.Release:
	case access.Op == ir.OpLoad:
		g.fence(reads|writes, reads|writes)
	case access.Op == ir.OpStore:
		g.fence(reads|writes, writes)
	}
}

func (g *generator) fenceAfter(access *ir.Inst) {
	switch {
	case access.Op == ir.OpLoad && access.Order >= ir.Acquire:
		g.fence(reads, reads|writes)
	case access.Op == ir.OpStore && access.Order == ir.SeqCst:
		g.fence(reads|writes, reads|writes)
	}
}

func (g *generator) fenceInstruction(in *ir.Inst) {
	switch {
	case in.Sub != 0:
	case in.Order == ir.Acquire:
		g.fence(reads, reads|writes)
	case in.Order == ir.Release:
		g.fence(reads|writes, writes)
	case in.Order == ir.AcqRel:
		g.b.EmitWith(g.named("fence.tso"), mir.SideEffects)
	default:
		g.fence(reads|writes, reads|writes)
	}
}

// reservation generates a load-reserved or a store-conditional. What those do depends on other harts,
// which a behaviour cannot say, so they are taken by name.
func (g *generator) reservation(v ir.Value) {
	in := *g.f.Inst(v)
	suffix := g.sizeSuffix(int(in.Aux)) + [...]string{ir.Acquire: ".aq", ir.Release: ".rl", ir.AcqRel: ".aqrl", ir.SeqCst: ".aqrl"}[in.Order]
	const flags = mir.SideEffects | mir.Loads | mir.Stores
	result, address := mir.Def(g.result(v)), mir.Use(g.reg(g.f.Arg(v, 0)))
	if in.Op == ir.OpLoadReserved {
		g.b.EmitWith(g.named("lr."+suffix), flags, result, address)
	} else {
		g.b.EmitWith(g.named("sc."+suffix), flags, result, mir.Use(g.reg(g.f.Arg(v, 1))), address)
	}
}
