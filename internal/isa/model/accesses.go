package model

import "rivet/internal/ir"

// MayFailAfterStore reports whether an access or a trap of a scalar behaviour may come after a store, which a failure must then undo.
func (b *Behaviour) MayFailAfterStore() bool {
	f := b.Func
	var cfg ir.CFG
	cfg.Compute(f)
	stored := make([]bool, len(f.Blocks))
	for _, block := range cfg.Order {
		for v := range f.Values(block) {
			in := f.Inst(v)
			accesses := in.Op.IsAccess()
			if traps := in.Op == ir.OpSet && b.Ports[in.Aux].Kind == TrapPort; stored[block] && (accesses || traps) {
				return true
			}
			stored[block] = stored[block] || accesses && in.Op != ir.OpLoad
		}
		for _, next := range f.Succs(block) {
			stored[next] = stored[next] || stored[block]
		}
	}
	return false
}
