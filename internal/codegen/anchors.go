package codegen

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// anchorVariables aligns variables, and lays out neighbouring ones for the pass anchors. With -fdata-sections the linker must be free
// to drop and to place each by itself, and small data is reached from gp.
func anchorVariables(m *ir.Module, o *Options) {
	if !o.Optimize || slices.Contains(o.Skip, "anchors") {
		return
	}
	cannotBeReplaced := func(g *ir.Global) bool { return !o.PIC || g.DSOLocal || g.Linkage.IsLocal() }
	if !o.Size {
		opt.AlignArrays(m, uint8(bits.TrailingZeros(uint(o.Set.XLEN/8))), cannotBeReplaced)
	}
	if o.DataSections {
		return
	}
	opt.AnchorVariables(m, immediateReach, func(g *ir.Global) bool { return cannotBeReplaced(g) && (o.PIC || g.Size > m.SmallData) })
}
