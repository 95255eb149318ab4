package opt

import "rivet/internal/ir"

// DeadCode removes the instructions that no effect depends on, cycles of phis included. The zero value is ready,
// and reuses its memory.
type DeadCode struct {
	live []bool
	work []ir.Value
}

// Run cleans f.
func (d *DeadCode) Run(f *ir.Func) {
	f.Settle()
	d.live = ir.Sized(d.live, len(f.Insts))
	for v := range f.Insts {
		if in := &f.Insts[v]; in.Block != ir.NoBlock && in.HasEffect() {
			d.mark(f, ir.Value(v))
		}
	}
	for v, live := range d.live {
		if !live && f.Insts[v].Block != ir.NoBlock {
			f.Remove(ir.Value(v))
		}
	}
}

func (d *DeadCode) mark(f *ir.Func, root ir.Value) {
	if d.live[root] {
		return
	}
	d.live[root] = true
	for d.work = append(d.work, root); len(d.work) > 0; {
		v := d.work[len(d.work)-1]
		d.work = d.work[:len(d.work)-1]
		for _, arg := range f.Args(v) {
			if !d.live[arg] {
				d.live[arg] = true
				d.work = append(d.work, arg)
			}
		}
	}
}
