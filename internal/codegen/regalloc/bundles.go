package regalloc

import "rivet/internal/codegen/mir"

// Moves can go between any two steps. So an instruction that is glued to the next leaves its block
// while registers are assigned, and the next stands for both, with the operands of both.

// bundle is an instruction whose operands follow the own ones of its host.
type bundle struct {
	guest, host mir.Inst
	own         int
}

func (a *Allocator) makeBundles() {
	f := a.f
	a.bundles = a.bundles[:0]
	if !f.HasGlue {
		return
	}
	for _, b := range f.Layout {
		for i := range f.In(b) {
			// Terminators are one step already.
			if d := &f.Insts[i]; d.Is(mir.Glued) && !d.Is(mir.Terminator) {
				host, own := d.Next, len(f.Operands(d.Next))
				for n := range f.Operands(i) {
					o := f.Operands(i)[n]
					if o.Kind == mir.KindReg {
						o.Imm <<= own // the operands that it differs from have moved too
					}
					f.AddOperands(host, o)
				}
				f.Remove(i)
				a.bundles = append(a.bundles, bundle{i, host, own})
			}
		}
	}
}

func (a *Allocator) undoBundles() {
	f := a.f
	for _, b := range a.bundles {
		if block := f.Insts[b.host].Block; block != mir.NoBlock {
			both := f.Operands(b.host)
			copy(f.Operands(b.guest), both[b.own:])
			f.SetOperands(b.host, both[:b.own]...)
			f.Place(b.guest, block, b.host)
		}
	}
}
