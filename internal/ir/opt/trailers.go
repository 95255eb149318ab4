package opt

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// findRecurrences finds those of a loop. It first gives a step of its own to each variable that holds a recurrence's value
// from the round before, and starts where that would have. LLVM leaves such a trailer for a test like i + 4 <= n.
// Stepped, if set, is told of each: its next value is then next, in the place of leader.
func findRecurrences(found *analysis.Recurrences, loop analysis.SimpleLoop, widest int, stepped func(phi, leader, next ir.Value)) {
	f, changed := loop.F, false
	found.Find(loop, widest)
	for phi := range f.Phis(loop.Header) {
		leader := found.Of(f.PhiValue(phi, loop.Latch))
		if leader == nil || found.Of(phi) != nil || !leader.Step.IsConstant() {
			continue
		}
		start := analysis.AsLinear(f, f.PhiValue(phi, loop.Preheader))
		if lead, fixed := leader.Start.HiddenDistance(f, &start); !fixed || lead != leader.Step.Constant {
			continue
		}
		b := f.Before(f.Terminator(loop.Latch))
		next := addTo(&b, phi, f.Const(f.Type(phi).AsInt(), leader.Step.Constant))
		f.SetArg(phi, slices.Index(f.Incoming(phi), loop.Latch), next)
		if changed = true; stepped != nil {
			stepped(phi, leader.Value, next)
		}
	}
	if changed {
		found.Find(loop, widest)
	}
}
