package opt

import (
	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// DeadCode removes the instructions that no effect depends on, cycles of phis included. The zero value is ready,
// and reuses its memory.
type DeadCode struct {
	live []bool
	work []ir.Value
}

// Run cleans f.
func (d *DeadCode) Run(f *ir.Func) {
	f.Settle()
	d.live = reuse.Zeroed(d.live, len(f.Insts))
	live, work := d.live, d.work
	// Most operands come before their users, so one sweep backwards finds nearly all. The work list has the others.
	for v := ir.Value(len(live) - 1); v > ir.None; v-- {
		if in := f.Inst(v); !live[v] && (in.Block == ir.NoBlock || !in.HasEffect()) {
			continue
		}
		live[v] = true
		for user := v; ; user, work = work[len(work)-1], work[:len(work)-1] {
			for _, arg := range f.SettledArgs(user) {
				if arg > v && !live[arg] {
					work = append(work, arg)
				}
				live[arg] = true
			}
			if len(work) == 0 {
				break
			}
		}
	}
	d.work = work
	for v, isLive := range live {
		if !isLive && f.Insts[v].Block != ir.NoBlock {
			f.Remove(ir.Value(v))
		}
	}
}
