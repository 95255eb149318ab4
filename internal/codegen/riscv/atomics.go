package riscv

import (
	"slices"

	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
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

// orderedAccess generates a load-acquire or a store-release of Zalasr's for a pattern, if there is one that serves.
// A sequentially consistent access keeps its other fence, so the code still mixes with any that uses fences alone.
func (g *generator) orderedAccess(access *ir.Inst, pattern *isel.Pattern, operands []mir.Operand) bool {
	loads := access.Op == ir.OpLoad
	if access.Order < ir.Acquire || !loads && access.Op != ir.OpStore || len(pattern.Steps) != 1 || !g.set.Has("zalasr") {
		return false
	}
	plain := pattern.Steps[0].Instr
	mnemonic := plain.Mnemonic + ".rl"
	if loads {
		mnemonic = plain.Mnemonic + ".aq"
	}
	if plain.Ext.Custom() || !g.offers(mnemonic) {
		return false
	}
	data, offset, address := operands[0], operands[1], operands[2]
	if offset != mir.Imm(0) {
		sum := g.newInteger()
		g.b.Emit(g.ops.addi, mir.Def(sum), address, offset)
		address = mir.Use(sum)
	}
	if loads {
		g.fenceBefore(access)
	}
	g.b.EmitWith(g.named(mnemonic), atomicAccess, data, address)
	if !loads {
		g.fenceAfter(access)
	}
	return true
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

// What the instructions below do depends on other harts, which a behaviour cannot say. So they are taken by name.

func (t *Target) hasAtomic(stem string, bits int) bool {
	isSize := bits == 8 || bits == 16 || bits == 32 || bits == t.xlen
	return isSize && t.offers(stem+"."+t.sizeSuffix(bits))
}

func (t *Target) atomicOp(stem string, bits int, order ir.Ordering) mir.Op {
	suffix := [...]string{ir.Acquire: ".aq", ir.Release: ".rl", ir.AcqRel: ".aqrl", ir.SeqCst: ".aqrl"}[order]
	return t.named(stem + "." + t.sizeSuffix(bits) + suffix)
}

const atomicAccess = mir.SideEffects | mir.Loads | mir.Stores

// reservation generates a load-reserved or a store-conditional alone, for a core that avoids bne.
func (g *generator) reservation(v ir.Value) {
	in := *g.f.Inst(v)
	result, address := mir.Def(g.result(v)), mir.Use(g.reg(g.f.Arg(v, 0)))
	if in.Op == ir.OpLoadReserved {
		g.b.EmitWith(g.atomicOp("lr", int(in.Aux), in.Order), atomicAccess, result, address)
	} else {
		g.b.EmitWith(g.atomicOp("sc", int(in.Aux), in.Order), atomicAccess, result, mir.Use(g.reg(g.f.Arg(v, 1))), address)
	}
}

// compareAndSwap generates a call of legal.CompareAndSwap. Without Zacas it is a load-reserved that
// carries the operands of its whole loop, so that no pass can put anything into that.
func (g *generator) compareAndSwap(v ir.Value, bits int) {
	f := g.f
	address, expected, next := mir.Use(g.reg(f.Arg(v, 1))), mir.Use(g.reg(f.Arg(v, 2))), mir.Use(g.reg(f.Arg(v, 3)))
	order, old := ir.Ordering(f.Inst(f.Arg(v, 4)).Aux), mir.Def(g.result(v))
	if g.hasAtomic("amocas", bits) {
		if order == ir.SeqCst {
			g.fence(reads|writes, reads|writes) // one that fails writes nothing, and so does not release
		}
		g.b.EmitWith(g.atomicOp("amocas", bits, order), atomicAccess, old.Tied(3), next, address, expected)
		return
	}
	onLoad, onStore := legal.ReservationOrders(order)
	g.b.EmitWith(g.atomicOp("lr", bits, onLoad), atomicAccess|wholeLoop, old.Early(), address,
		expected, next, mir.Def(g.newInteger()).Early(), mir.Imm(int64(g.atomicOp("sc", bits, onStore))))
	g.hasLoops = true
}

// ExpandAtomics spells out each compare-and-swap. The ISA promises that a store-conditional succeeds
// in the end only in a loop of at most 16 base instructions with no other access to memory
// ("Eventual Success of Store-Conditional Instructions"), and these four are such a loop.
func (w *Backend) ExpandAtomics() {
	if !w.generator.hasLoops {
		return
	}
	code := w.code
	var layout []mir.Block
	for _, b := range slices.Clone(code.Layout) {
		layout = append(layout, b)
		for i := code.Blocks[b].First; i != mir.NoInst; {
			next := code.Insts[i].Next
			if code.Insts[i].Is(wholeLoop) {
				layout = append(layout, w.expandSwap(i)...)
			}
			i = next
		}
	}
	code.Layout = layout
}

// expandSwap returns the blocks that follow what came before the swap. The last holds what came after it.
func (w *Backend) expandSwap(swap mir.Inst) []mir.Block {
	code, bne := w.code, w.named("bne")
	o := slices.Clone(code.Operands(swap))
	old, address, expected, next, failed, storeOp := o[0].Reg(), o[1], o[2], o[3], o[4].Reg(), mir.Op(o[5].Imm)
	rest := code.SplitBlock(swap)
	load, store := code.NewBlock(code.Blocks[rest].Freq), code.NewBlock(code.Blocks[rest].Freq)
	code.Move(swap, load, mir.NoInst)
	code.SetOperands(swap, mir.Def(old), address)
	code.Insts[swap].Flags &^= wholeLoop
	b := code.After(swap)
	b.EmitWith(bne, mir.Terminator, mir.Use(old), expected, mir.To(rest))
	b.Block = store
	b.EmitWith(storeOp, atomicAccess, mir.Def(failed), next, address)
	b.EmitWith(bne, mir.Terminator, mir.Use(failed), mir.Use(zero), mir.To(load))
	return []mir.Block{load, store, rest}
}
