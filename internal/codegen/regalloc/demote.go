package regalloc

import (
	"cmp"
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// Liveness, splitting and resolution each visit every block that a value lives through. With thousands
// of values alive across thousands of blocks that is their product, and nearly all of them end up in
// memory anyway. So where far more are alive than there are registers, the least used go to memory
// before any of that starts: each is stored where it is defined, and loaded in each block that reads it.

// These are numbers of values alive in the average block. Real functions stay far below the first.
const (
	crowded = 256
	thinned = 64
)

// extent bounds where a value lives, by positions in the layout.
type extent struct {
	def         mir.Inst
	first, last int32
	uses        float32
	// stays says that it has several definitions, or one that nothing can follow.
	stays bool

	demoted  bool
	slot     mir.Slot
	loaded   mir.Reg // holds it in loadedIn
	loadedIn mir.Block
}

func (e *extent) blocks() int { return int(e.last - e.first) }

// demoteCrowd leaves about as many values alive across blocks as allocation can deal with in linear time.
func (a *Allocator) demoteCrowd() {
	f := a.f
	if f.NumVirtual() <= crowded || len(f.Layout) <= crowded {
		return
	}
	a.measureExtents()
	total, candidates := 0, a.work[:0]
	for v := range a.extents {
		if e := &a.extents[v]; e.def != mir.NoInst && e.blocks() > 0 && !e.stays {
			total, candidates = total+e.blocks(), append(candidates, int32(v))
		}
	}
	if a.work = candidates; total <= crowded*len(f.Layout) {
		return
	}
	density := func(v int32) float32 { return a.extents[v].uses / float32(a.extents[v].blocks()) }
	slices.SortFunc(candidates, func(x, y int32) int { return cmp.Or(cmp.Compare(density(x), density(y)), cmp.Compare(x, y)) })
	for _, v := range candidates {
		if total <= thinned*len(f.Layout) {
			break
		}
		e := &a.extents[v]
		e.demoted, e.loadedIn, total = true, mir.NoBlock, total-e.blocks()
		if !a.isRepeatable(e.def) {
			e.slot = a.newSlot(&a.classes[a.classOf(v)])
		}
	}
	a.loadDemoted()
	a.storeDemoted()
}

func (a *Allocator) isRepeatable(def mir.Inst) bool {
	d := &a.f.Insts[def]
	return (d.Is(mir.Remat) || d.Op == mir.Undef) && isPlain(a.f.Operands(def)[0])
}

// measureExtents takes a value to live from its definition to its last use, and on to the end of
// any loop around that use which does not hold the definition.
func (a *Allocator) measureExtents() {
	f := a.f
	a.order, a.extents = reuse.Resized(a.order, len(f.Blocks)), reuse.Zeroed(a.extents, f.NumVirtual())
	for n, b := range f.Layout {
		a.order[b] = int32(n)
	}
	a.stretches.Reset(len(f.Layout))
	for n, b := range f.Layout {
		for _, succ := range a.graph.Succs(b) {
			a.stretches.AddEdge(int32(n), a.order[succ])
		}
	}
	a.stretches.Nest()
	for n, b := range f.Layout {
		for i := range f.In(b) {
			operands := f.Operands(i)
			for k, o := range operands {
				if !o.IsVirtual() {
					continue
				}
				e, at := &a.extents[o.Reg().Index()], int32(n)
				if o.IsDef() {
					e.stays, e.def, e.first = e.def != mir.NoInst || f.Insts[i].Is(mir.Terminator), i, at
				} else if f.Insts[i].Op == mir.Phi && operands[k+1].Block() != mir.NoBlock {
					at = a.order[operands[k+1].Block()]
				}
				e.last, e.uses = max(e.last, at), e.uses+min(f.Blocks[b].Freq, maxFreq)
			}
		}
	}
	for v := range a.extents {
		e := &a.extents[v]
		for head := e.last; head != graph.None && head > e.first; head = a.stretches.Around(head) {
			e.last = max(e.last, a.stretches.From(head).End-1)
		}
	}
}

// loadDemoted rewrites the uses beyond the defining block. Phis come second, since they read at the ends of blocks.
func (a *Allocator) loadDemoted() {
	f := a.f
	for _, phis := range [...]bool{false, true} {
		for _, b := range f.Layout {
			for i := range f.In(b) {
				for k := 0; k < len(f.Operands(i)) && (f.Insts[i].Op == mir.Phi) == phis; k++ {
					if o := f.Operands(i)[k]; o.IsVirtual() && o.IsUse() && o.Reg().Index() < len(a.extents) && a.extents[o.Reg().Index()].demoted {
						a.loadFor(i, k)
					}
				}
			}
		}
	}
}

func (a *Allocator) loadFor(i mir.Inst, operand int) {
	f := a.f
	r, at := f.Operands(i)[operand].Reg(), f.Before(i)
	if f.Insts[i].Op == mir.Phi {
		from := f.Operands(i)[operand+1].Block()
		if from == mir.NoBlock {
			return
		}
		at = f.BeforeTerminators(from)
	} else if f.Insts[i].Is(mir.Terminator) {
		at = f.BeforeTerminators(at.Block)
	}
	e := &a.extents[r.Index()]
	if at.Block == f.Insts[e.def].Block {
		return
	}
	if e.loadedIn != at.Block {
		e.loaded, e.loadedIn = f.NewReg(f.ClassOf(r)), at.Block
		if a.isRepeatable(e.def) {
			again := f.Clone(e.def)
			f.Operands(again)[0].Ref = int32(e.loaded)
			f.Place(again, at.Block, at.Before)
		} else {
			at.Emit(mir.Reload, mir.Def(e.loaded), mir.InSlot(e.slot, 0))
		}
	}
	f.Operands(i)[operand].Ref = int32(e.loaded)
}

func (a *Allocator) storeDemoted() {
	f := a.f
	// Nothing may come among the phis of a block, or before what names its incoming registers.
	heads := reuse.Zeroed(a.order, len(f.Blocks))
	for _, b := range f.Layout {
		for i := f.Blocks[b].First; f.Insts[i].Op == mir.Phi || f.Insts[i].Op == mir.Incoming; i = f.Insts[i].Next {
			heads[b] = int32(i)
		}
	}
	for v := range a.extents {
		if e := &a.extents[v]; e.demoted && !a.isRepeatable(e.def) {
			after := e.def
			if d := &f.Insts[after]; d.Op == mir.Phi {
				after = mir.Inst(heads[d.Block])
			}
			f.After(after).Emit(mir.Spill, mir.Use(mir.FirstVirtual+mir.Reg(v)), mir.InSlot(e.slot, 0))
		}
	}
}
