package opt

import (
	"slices"

	"rivet/internal/ir"
)

// RemoveUnused removes the local symbols and the declarations that nothing else in m leads to.
// Every defined function of m must have its Body.
func RemoveUnused(m *ir.Module) {
	var work []ir.Sym
	for g := range m.Globals() {
		// Module assembly may name anything, and a comdat stands or falls as a whole.
		if g.Defined && !g.Linkage.IsLocal() || g.Retain || g.Comdat != "" || g.Section != "" || m.Asm != "" {
			work = append(work, g.Sym)
		}
	}
	for _, entry := range slices.Concat(m.Ctors, m.Dtors) {
		work = append(work, entry.Func, entry.Data)
	}
	used := map[ir.Sym]bool{ir.NoSym: true}
	for i := 0; i < len(work); i++ {
		if !used[work[i]] {
			used[work[i]] = true
			work = append(work, references(m.Global(work[i]))...)
		}
	}
	for g := range m.Globals() {
		if !used[g.Sym] {
			m.Remove(g)
		}
	}
}

// RemoveDeclarations removes those of the candidates that are only declared and that nothing mentions.
func RemoveDeclarations(m *ir.Module, candidates []*ir.Global) {
	mentions := countMentions(m)
	for _, g := range candidates {
		if g != nil && !g.Defined && !g.Retain && mentions[g.Sym] == 0 {
			m.Remove(g)
		}
	}
}

// mentioned returns the symbols whose addresses the instructions of f use, once for each use.
func mentioned(f *ir.Func) []ir.Sym {
	var syms []ir.Sym
	for v, count := range f.CountUses(nil) {
		if in := f.Inst(ir.Value(v)); in.Op == ir.OpGlobal {
			sym, _ := in.Symbol()
			for range count {
				syms = append(syms, sym)
			}
		}
	}
	return syms
}

// references returns the symbols that the definition of g needs.
func references(g *ir.Global) []ir.Sym {
	syms := []ir.Sym{g.Target, g.Personality}
	for _, reloc := range g.Relocs {
		syms = append(syms, reloc.Sym, reloc.Minus)
	}
	if g.Body != nil {
		syms = append(syms, mentioned(g.Body)...)
		for _, pad := range g.Body.Pads {
			for _, clause := range pad.Clauses {
				syms = append(syms, clause.Types...)
			}
		}
		for _, block := range g.Body.Blocks {
			syms = append(syms, block.Label)
		}
	}
	return slices.DeleteFunc(syms, func(sym ir.Sym) bool { return sym == ir.NoSym })
}
