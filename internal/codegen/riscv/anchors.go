package riscv

import (
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// The address of an anchor takes two instructions to load, and then saves one on each variable that is reached from it.
// This file decides where that pays.

// anchorUses says how a function uses one anchor.
type anchorUses struct {
	common ir.Block // dominates them all
	weight float32  // how often a variable is reached, in all
	within map[ir.Block]int
}

// leastUses is how many uses an anchor must have for each time that it is loaded.
const leastUses = 3

// findAnchorUses counts each address once for each block, since that shares its upper part anyway.
func (g *generator) findAnchorUses() {
	cfg, frequency := &g.selector.CFG, g.selector.Freq.Of
	g.anchors = map[ir.Sym]*anchorUses{}
	seenIn := map[ir.Value]ir.Block{}
	for _, b := range cfg.Order {
		for v := range g.f.Values(b) {
			for _, arg := range g.f.Args(v) {
				if g.f.Op(arg) != ir.OpGlobal {
					continue
				}
				sym, offset := g.f.Inst(arg).Symbol()
				if last, seen := seenIn[arg]; seen && last == b || !fitsOffset(offset) || !opt.IsAnchor(g.module.Global(sym)) {
					continue
				}
				if seenIn[arg] = b; g.anchors[sym] == nil {
					g.anchors[sym] = &anchorUses{common: b, within: map[ir.Block]int{}}
				}
				uses := g.anchors[sym]
				uses.common = cfg.CommonDominator(uses.common, b)
				uses.within[b]++
				if g.forSize {
					uses.weight += frequency[uses.common]
				} else {
					uses.weight += frequency[b]
				}
			}
		}
	}
}

// anchorRegister returns a register that holds the address of a symbol, if that is an anchor and is worth it here.
func (g *generator) anchorRegister(sym ir.Sym, offset int64) (mir.Reg, bool) {
	if !fitsOffset(offset) || !opt.IsAnchor(g.module.Global(sym)) {
		return 0, false
	}
	if g.anchors == nil {
		g.findAnchorUses()
	}
	start, uses := g.f.Address(g.x, sym, 0), g.anchors[sym]
	code := *g.codeOf(start)
	switch {
	case code.reg != 0 && g.reaches(code.home, g.homeFor(g.block), 2):
		return code.reg, true
	case uses == nil:
		return 0, false
	}
	home := g.homeFor(uses.common)
	serves := g.selector.CFG.Dominates(home, g.block) && uses.weight >= leastUses*g.selector.Freq.Of[home]
	if !serves {
		if home = g.homeFor(g.block); uses.within[g.block] < leastUses {
			return 0, false
		}
	}
	here := g.b
	if home != g.block {
		g.b = g.code.BeforeTerminators(g.blocks[home].tail)
	}
	r := g.loadAddress(mir.Sym(sym, 0))
	g.b = here
	g.codeOf(start).reg, g.codeOf(start).home = r, home
	return r, true
}
