package riscv

import (
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

const log2Doubleword = 3

// alignmentFlags returns startsDoubleword for an access that is known to, where that matters.
func (g *generator) alignmentFlags(access *ir.Inst) mir.Flags {
	if access.Align >= log2Doubleword && g.ops.loadPair != 0 {
		return startsDoubleword
	}
	return 0
}

// PairAccesses makes one instruction of Zilsd's from two that load or store the halves of an aligned doubleword,
// where they follow each other and their registers are a pair.
func (w *Backend) PairAccesses() {
	if w.ops.loadPair == 0 {
		return
	}
	for _, b := range w.code.Layout {
		for i := w.code.Blocks[b].First; i != mir.NoInst; i = w.code.Insts[i].Next {
			if next := w.code.Insts[i].Next; next != mir.NoInst {
				w.pairAccesses(i, next)
			}
		}
	}
}

// isPlainWordAccess reports whether i loads or stores an integer register at a constant offset, and may be merged.
func (w *Backend) isPlainWordAccess(i mir.Inst) bool {
	d := &w.code.Insts[i]
	isWord := d.Op == w.ops.load[classX] || d.Op == w.ops.store[classX]
	return isWord && !d.Is(mir.SideEffects) && w.code.Operands(i)[1].Kind == mir.KindImm
}

func (w *Backend) pairAccesses(first, second mir.Inst) {
	code := w.code
	if code.Insts[first].Op != code.Insts[second].Op || !w.isPlainWordAccess(first) || !w.isPlainWordAccess(second) {
		return
	}
	const data, offset, base = 0, 1, 2
	x, y := code.Operands(first), code.Operands(second)
	loads := x[data].IsDef()
	if x[base].Reg() != y[base].Reg() || loads && x[data].Reg() == x[base].Reg() {
		return
	}
	lower := first
	if y[offset].Imm < x[offset].Imm {
		x, y, lower = y, x, second
	}
	low, high := x[data].Reg(), y[data].Reg()
	isPair := low%2 == 0 && low != zero && high == low+1
	storesZeros := !loads && low == zero && high == zero
	// Zilsd lets a core trap on any other address.
	onStack := x[base].Reg() == sp && x[offset].Imm%8 == 0 && w.abi.stackAlign() >= 8
	aligned := onStack || code.Insts[lower].Is(startsDoubleword)
	if y[offset].Imm != x[offset].Imm+4 || !aligned || !isPair && !storesZeros {
		return
	}
	if code.Insts[first].Op = w.ops.storePair; loads {
		code.Insts[first].Op = w.ops.loadPair
	}
	code.SetOperands(first, x[data], x[offset], x[base], y[data])
	code.Remove(second)
}
