package model

import "rivet/internal/ir"

// MemoryAccess is a load, a store or an atomic operation of a behaviour.
type MemoryAccess struct {
	Value      ir.Value
	AfterStore bool // the same instruction may have written memory before it
}

// Accesses lists the accesses of a scalar behaviour in their order. It reports whether one of them, or a trap, may come
// after a store, which a failure must then undo.
func (b *Behaviour) Accesses() (list []MemoryAccess, mayFailAfterStore bool) {
	f := b.Func
	var cfg ir.CFG
	cfg.Compute(f)
	stored := make([]bool, len(f.Blocks))
	for _, block := range cfg.Order {
		for v := range f.Values(block) {
			switch in := f.Inst(v); in.Op {
			case ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpCmpXchg:
				list, mayFailAfterStore = append(list, MemoryAccess{v, stored[block]}), mayFailAfterStore || stored[block]
				stored[block] = stored[block] || in.Op != ir.OpLoad
			case ir.OpSet:
				mayFailAfterStore = mayFailAfterStore || stored[block] && b.Ports[in.Aux].Kind == TrapPort
			}
		}
		for _, next := range f.Succs(block) {
			stored[next] = stored[next] || stored[block]
		}
	}
	return list, mayFailAfterStore
}
