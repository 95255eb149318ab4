package isa

import "slices"

// ReachesFar reports whether some described instruction reads or writes the far space.
func ReachesFar(set *Set) bool {
	return slices.ContainsFunc(set.Instrs, func(in *Instr) bool { return in.Ext.Custom() && in.Summary().Far })
}
