package codegen

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// anchorVariables lays out neighbouring variables for the pass anchors. With -fdata-sections the linker must be free
// to drop and to place each by itself, and small data is reached from gp.
func anchorVariables(m *ir.Module, o *Options) {
	if !o.Optimize || o.DataSections || slices.Contains(o.Skip, "anchors") {
		return
	}
	opt.AnchorVariables(m, immediateReach, func(g *ir.Global) bool {
		if o.PIC {
			return g.DSOLocal || g.Linkage.IsLocal()
		}
		return g.Size > m.SmallData
	})
}
