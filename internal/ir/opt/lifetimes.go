package opt

import (
	"cmp"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Overlay makes stack objects whose lifetimes never meet into one, so that the frame is smaller.
// Nothing that reasons about aliases may run after it. Its zero value is ready to use.
type Overlay struct {
	cfg     ir.CFG
	objects []ir.Value // the largest first; a set of them is a word
	bit     []uint8    // by value, plus one: its place in objects
	live    []uint64   // by block, on entry
	meets   [mostObjects]uint64
}

const mostObjects = 64

// Run overlays the objects of f.
func (o *Overlay) Run(f *ir.Func) {
	if !o.findObjects(f) {
		return
	}
	o.cfg.ComputeEdges(f)
	o.live, o.meets = reuse.Zeroed(o.live, len(f.Blocks)), [mostObjects]uint64{}
	for changed := true; changed; {
		changed = false
		for _, b := range o.cfg.Order {
			live := o.through(f, b)
			for _, succ := range f.Succs(b) {
				changed = changed || live&^o.live[succ] != 0 && o.cfg.Index(succ) <= o.cfg.Index(b)
				o.live[succ] |= live
			}
		}
	}
	var members [mostObjects]uint64
	for i, object := range o.objects {
		host := 0
		for ; host < i && (members[host] == 0 || members[host]&o.meets[i] != 0 || o.meets[host]>>i&1 != 0); host++ {
		}
		members[host], o.meets[host] = members[host]|1<<i, o.meets[host]|o.meets[i]
		if host < i {
			kept := o.objects[host]
			f.Inst(kept).Align = max(f.Inst(kept).Align, f.Inst(object).Align)
			if first := f.Blocks[ir.Entry].First; first != kept {
				f.MoveBefore(kept, first)
			}
			f.Replace(object, kept)
		}
	}
}

// findObjects lists the largest objects that have lifetimes, and reports whether any could be overlaid.
func (o *Overlay) findObjects(f *ir.Func) bool {
	o.objects = o.objects[:0]
	for v := range ir.Value(len(f.Insts)) {
		switch in := f.Inst(v); in.Op {
		case ir.OpLifetimeStart:
			if object := f.Inst(f.Arg(v, 0)); object.Op == ir.OpAlloca && object.NumArgs() == 0 && object.Block == ir.Entry {
				o.objects = append(o.objects, f.Arg(v, 0))
			}
		case ir.OpCall:
			// After a second return, objects are alive that the graph shows as dead.
			if callee := f.Callee(v); in.Has(ir.ReturnsTwice) || callee != nil && callee.Attrs&ir.FuncReturnsTwice != 0 {
				return false
			}
		}
	}
	slices.SortFunc(o.objects, func(a, b ir.Value) int { return cmp.Or(cmp.Compare(f.Inst(b).Aux, f.Inst(a).Aux), cmp.Compare(a, b)) })
	o.objects = slices.Compact(o.objects)
	if o.objects = o.objects[:min(len(o.objects), mostObjects)]; len(o.objects) < 2 {
		return false
	}
	o.bit = reuse.Zeroed(o.bit, len(f.Insts))
	for i, object := range o.objects {
		o.bit[object] = uint8(i + 1)
	}
	return true
}

// through returns what may be alive at the end of a block, and notes what each start there meets.
func (o *Overlay) through(f *ir.Func, b ir.Block) uint64 {
	live := o.live[b]
	for v := range f.Values(b) {
		op := f.Op(v)
		if op != ir.OpLifetimeStart && op != ir.OpLifetimeEnd || o.bit[f.Arg(v, 0)] == 0 {
			continue
		}
		if i := o.bit[f.Arg(v, 0)] - 1; op == ir.OpLifetimeStart {
			live, o.meets[i] = live|1<<i, o.meets[i]|live
		} else {
			live &^= 1 << i
		}
	}
	return live
}
