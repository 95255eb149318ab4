package rvv

import "rivet/internal/ir"

// hoistedRegisters is how many vector registers a loop may keep its invariants in.
const hoistedRegisters = 16

// invariant identifies an instruction before a loop by what it computes.
type invariant struct {
	block ir.Block
	t     ir.Type
	id    int64
	kind  uint8
	args  [8]ir.Value
}

// hoist moves before each loop the vector instructions that it does not change: mostly constants,
// which had no place until now. A call keeps no vector register, so loops with calls are left alone.
func (r *Lowerer) hoist() {
	f := r.f
	r.cfg.Compute(f)
	if r.loops.Compute(f, &r.cfg); len(r.loops.All) == 1 {
		return
	}
	spent, known := make([]int, len(r.loops.All)), map[invariant]ir.Value{}
	candidates := r.collect(r.work[:0], func(v ir.Value) bool {
		in := f.Inst(v)
		if in.Op == ir.OpCall {
			spent[r.loops.Of(in.Block)] = hoistedRegisters
		}
		return in.Op == ir.OpInstr && in.Type.IsVector() && !in.HasEffect() && !in.MayRead() && in.NumArgs() <= len(invariant{}.args)
	})
	for _, v := range candidates {
		loop := r.loops.Of(f.Inst(v).Block)
		if loop == ir.NoLoop || !r.isInvariant(v, loop) {
			continue
		}
		in, before := *f.Inst(v), r.cfg.Idom(r.loops.All[loop].Header)
		key := invariant{block: before, t: in.Type, id: in.Aux, kind: in.Sub}
		copy(key.args[:], f.Args(v))
		if same, ok := known[key]; ok {
			f.Replace(v, same)
		} else if size := r.groupSize(in.Type); spent[loop]+size <= hoistedRegisters && f.Op(f.Terminator(before)).IsRedirectable() {
			spent[loop], known[key] = spent[loop]+size, v
			f.MoveBefore(v, f.Terminator(before))
		}
	}
	r.work = candidates
}

func (r *Lowerer) isInvariant(v ir.Value, loop ir.Loop) bool {
	for _, arg := range r.f.Args(v) {
		if r.loops.Contains(loop, r.f.Inst(arg).Block) {
			return false
		}
	}
	return true
}
