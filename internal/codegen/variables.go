package codegen

import (
	"rivet/internal/codegen/debuginfo"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/riscv"
	"rivet/internal/ir"
)

// followVariables shows the tracker of -g what a pass has done.
func (w *worker) followVariables(after *pass) {
	if w.f.Debug == nil {
		w.legaliser.Divided = nil
		return
	}
	if w.tracker == nil {
		w.tracker = debuginfo.NewTracker(riscv.Whereabouts{Backend: w.backend}, w.options.Set.XLEN)
	}
	switch t := w.tracker; after.name {
	case "parse":
		t.Begin(&w.f, &w.code)
		w.legaliser.Divided = t.Divided
	case "intrinsics", "simplify", "counters", "match", "roots", "protect", "vectors", "legalise", "strength", "rematch", "tailcalls", "overlay",
		"conditions", "promote":
		t.Mark()
	case "extensions":
		if w.optimize {
			t.Narrowed(func(v ir.Value) int { return int(w.form.Demanded(v)) })
		}
	case pipeline[position("allocate")-1].name:
		t.Generated()
	case "allocate":
		t.Allocated()
	default:
		// A pass that is not named above may have copied blocks.
		if after.result == typedIR {
			t.Copied()
			t.Mark()
		}
	}
}

// frame returns what the emitter must know of the final code.
func (w *worker) frame() emit.Frame {
	frame := w.backend.Frame()
	if w.f.Debug != nil {
		frame.Debug = w.tracker.Finish()
	}
	return frame
}
