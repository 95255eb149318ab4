package opt

import (
	"errors"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// A Pass is a transformation of a whole module that users can ask for by name.
type Pass struct {
	Name, Summary string
	Run           func(m *ir.Module) error
}

// Apply runs the pass, and makes sure that it leaves every function well formed.
func (p Pass) Apply(m *ir.Module) error {
	if err := p.Run(m); err != nil {
		return err
	}
	var verifier ir.Verifier
	for g := range m.Globals() {
		if g.Body == nil {
			continue
		}
		if d, bad := errors.AsType[*diag.Diagnostic](verifier.Check(g.Body)); bad {
			return d.Notef("after the pass %s", p.Name)
		}
	}
	return nil
}

// Passes lists the named passes. Those that LLVM has too bear its names.
func Passes() []Pass {
	return []Pass{
		{"inline", "inline small functions, local ones that are called once, and alwaysinline ones", wholeModule(func(m *ir.Module) {
			var flow Flow
			Inline(m, Everything, func(f *ir.Func) { flow.Run(f) })
		})},
		{"sroa", "split stack objects into scalars, and promote them", EachFunc(func(f *ir.Func) {
			new(Scalars).Run(f)
			new(Promotion).Run(f)
		})},
		{"mem2reg", "promote stack objects that are loaded and stored whole to SSA values", EachFunc(func(f *ir.Func) {
			new(Promotion).Run(f)
		})},
		{"fold", "fold constants and identities", EachFunc(Simplify)},
		{"gvn", "reuse equal values, and values that were just loaded or stored", EachFunc(func(f *ir.Func) {
			new(Numbering).Run(f)
		})},
		{"dce", "remove instructions whose results are not needed", EachFunc(func(f *ir.Func) { new(DeadCode).Run(f) })},
		{"simplifycfg", "fold branches, join blocks and remove unreachable ones", EachFunc(func(f *ir.Func) {
			new(Flow).Run(f)
		})},
		{"globaldce", "remove unused local symbols and declarations", wholeModule(RemoveUnused)},
		{"optimise", "all of the above until little changes, as shaders get", wholeModule(func(m *ir.Module) {
			Inline(m, Everything, new(Tidier).Run)
			RemoveUnused(m)
		})},
		{"name-shuffles", "recognise the masks and intrinsics that are named shuffles", EachFunc(NameShuffles)},
		{"fold-shuffles", "name shuffles, and cancel those that undo each other", EachFunc(func(f *ir.Func) {
			NameShuffles(f)
			FoldShuffles(f)
		})},
		{"lower-shuffles", "spell named shuffles as LLVM's masks and intrinsics, so that llc takes them", EachFunc(LowerShuffles)},
	}
}

// Everything chooses all functions for Inline.
func Everything(*ir.Global) bool { return true }

func wholeModule(run func(*ir.Module)) func(*ir.Module) error {
	return func(m *ir.Module) error {
		err := m.LoadAll()
		if err == nil {
			run(m)
		}
		return err
	}
}

// EachFunc makes the Run of a Pass from a pass over one function.
func EachFunc(run func(*ir.Func)) func(*ir.Module) error {
	return wholeModule(func(m *ir.Module) {
		for g := range m.Globals() {
			if g.Body != nil {
				run(g.Body)
			}
		}
	})
}

// Tidier optimises a function that no front end has optimised. Its zero value is ready to use.
type Tidier struct {
	Numbering Numbering

	simplifier Simplifier
	flow       Flow
	scalars    Scalars
	promotion  Promotion
}

// tidyRounds is enough for the constants of a specialised routine to reach all its branches.
const tidyRounds = 8

// Run applies the passes over single functions in turn, for as long as they feed each other.
func (t *Tidier) Run(f *ir.Func) {
	for round, changed := 0, true; changed && round < tidyRounds; round++ {
		t.scalars.Run(f)
		changed = t.promotion.Run(f)
		t.simplifier.Run(f)
		changed = t.flow.Run(f) || changed
		changed = t.Numbering.Run(f) || changed
	}
	f.Settle()
}
