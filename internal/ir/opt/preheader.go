package opt

import (
	"slices"

	"rivet/internal/ir"
)

// AddPreheaders gives each loop one block that enters it and goes nowhere else, where its edges
// can be redirected. It reports whether it added any; if so, cfg and loops are out of date.
func AddPreheaders(f *ir.Func, cfg *ir.CFG, loops *ir.Loops) bool {
	added := false
	for loop := ir.Loop(1); int(loop) < len(loops.All); loop++ {
		header := loops.All[loop].Header
		if Preheader(f, cfg, loops, loop) != ir.NoBlock || slices.ContainsFunc(cfg.Preds(header), func(pred ir.Block) bool {
			return !loops.Contains(loop, pred) && !canRedirect(f, pred)
		}) {
			continue
		}
		preheader := f.NewBlock()
		for _, pred := range cfg.Preds(header) {
			if loops.Contains(loop, pred) {
				continue
			}
			succs := f.Succs(pred)
			for i := range succs {
				if succs[i] == header {
					succs[i] = preheader
				}
			}
		}
		b := f.AtEnd(preheader)
		b.Jump(header)
		for phi := range f.Phis(header) {
			mergeEntries(f, loops, loop, phi, preheader)
		}
		added = true
	}
	return added
}

// mergeEntries makes all that a header's phi takes from outside its loop come through the preheader.
func mergeEntries(f *ir.Func, loops *ir.Loops, loop ir.Loop, phi ir.Value, preheader ir.Block) {
	var valueSpace [4]ir.Value
	var blockSpace [4]ir.Block
	values, blocks := valueSpace[:0], blockSpace[:0]
	for i, from := range slices.Backward(f.Incoming(phi)) {
		if !loops.Contains(loop, from) {
			values, blocks = append(values, f.Arg(phi, i)), append(blocks, from)
			f.RemoveIncoming(phi, i)
		}
	}
	entering := values[0]
	if slices.ContainsFunc(values, func(v ir.Value) bool { return v != entering }) {
		b := f.Before(phi)
		entering = b.Phi(preheader, f.Type(phi), values, blocks)
	}
	f.AddIncoming(phi, entering, preheader)
}

// Preheader returns the one block that enters a loop and goes nowhere else, or NoBlock.
func Preheader(f *ir.Func, cfg *ir.CFG, loops *ir.Loops, loop ir.Loop) ir.Block {
	// Predecessors come in reverse postorder, so those outside the loop are first.
	preds := cfg.Preds(loops.All[loop].Header)
	if !loops.Contains(loop, preds[1]) || f.Op(f.Terminator(preds[0])) != ir.OpJump {
		return ir.NoBlock
	}
	return preds[0]
}
