package opt

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Scalars is scalar replacement of aggregates. A stack object that is only loaded and stored, at constant offsets
// and in pieces that coincide or do not meet, becomes one object for each piece, which Promotion can then take.
// Its zero value is ready to use, and keeps its memory from one function to the next.
type Scalars struct {
	cfg      ir.CFG
	places   []place // by value
	whole    []bool  // by alloca: it cannot be split
	accesses []access
}

// A place is a constant offset from an alloca.
type place struct {
	object ir.Value
	offset int64
}

type access struct {
	place
	size int64
	inst ir.Value
}

// Run splits the stack objects of f and reports whether there were any to split.
func (s *Scalars) Run(f *ir.Func) bool {
	if !hasFixedAlloca(f) {
		return false
	}
	s.cfg.ComputeEdges(f)
	s.cfg.RemoveUnreachable(f)
	s.findPlaces(f)
	s.findAccesses(f)
	changed := false
	var piece ir.Value
	for i, a := range s.accesses {
		object := *f.Inst(a.object)
		if s.whole[a.object] {
			continue
		}
		if i == 0 || s.accesses[i-1].place != a.place {
			b := f.Before(a.object)
			piece = b.Alloca(object.Type, a.size, uint8(bits.TrailingZeros64(uint64(a.offset)|1<<object.Align)))
		}
		f.Args(a.inst)[0] = piece
		changed = true
	}
	s.removeOld(f)
	return changed
}

func isFixedAlloca(in *ir.Inst) bool {
	return in.Op == ir.OpAlloca && in.Block == ir.Entry && in.NumArgs() == 0 && !in.Has(ir.Volatile)
}

func hasFixedAlloca(f *ir.Func) bool {
	for v := range f.Values(ir.Entry) {
		if isFixedAlloca(f.Inst(v)) {
			return true
		}
	}
	return false
}

func (s *Scalars) findPlaces(f *ir.Func) {
	s.places, s.whole = reuse.Zeroed(s.places, len(f.Insts)), reuse.Zeroed(s.whole, len(f.Insts))
	for _, b := range s.cfg.Order {
		for v := range f.Values(b) {
			if in := f.Inst(v); isFixedAlloca(in) {
				s.places[v].object = v
			} else if in.Op == ir.OpPtrAdd && s.places[f.Arg(v, 0)].object != ir.None && in.Type.IsPtr() {
				if offset, ok := f.ConstValue(f.Arg(v, 1)); ok && offset == int64(int32(offset)) {
					base := s.places[f.Arg(v, 0)]
					s.places[v] = place{base.object, base.offset + offset}
				}
			}
		}
	}
}

// accessedType returns what a plain load or store moves, and Void for any other instruction.
func accessedType(f *ir.Func, v ir.Value) ir.Type {
	switch in := f.Inst(v); {
	case in.Has(ir.Volatile) || in.Order != ir.NotAtomic:
	case in.Op == ir.OpLoad:
		return in.Type
	case in.Op == ir.OpStore:
		return f.Type(f.Arg(v, 1))
	}
	return ir.Void
}

func isLifetime(op ir.Op) bool { return op == ir.OpLifetimeStart || op == ir.OpLifetimeEnd }

// findAccesses lists the loads and stores by place, and marks the objects that are used in any other way.
func (s *Scalars) findAccesses(f *ir.Func) {
	s.accesses = s.accesses[:0]
	for _, b := range s.cfg.Order {
		for v := range f.Values(b) {
			for i, arg := range f.Args(v) {
				at := s.places[arg]
				if at.object == ir.None || s.places[v].object != ir.None || isLifetime(f.Op(v)) {
					continue
				}
				t := accessedType(f, v)
				size := ir.StoreSize(t)
				if i != 0 || size == 0 || t.IsScalable() || at.offset < 0 || at.offset+size > f.Inst(at.object).Aux {
					s.whole[at.object] = true
					continue
				}
				s.accesses = append(s.accesses, access{at, size, v})
			}
		}
	}
	slices.SortFunc(s.accesses, func(a, b access) int {
		return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.offset, b.offset))
	})
	for i := 1; i < len(s.accesses); i++ {
		a, b := s.accesses[i-1], s.accesses[i]
		if a.object == b.object && a.offset+a.size > b.offset && (a.offset != b.offset || a.size != b.size) {
			s.whole[a.object] = true
		}
	}
}

// removeOld deletes the objects that were split, with their addresses and lifetime markers.
func (s *Scalars) removeOld(f *ir.Func) {
	for _, b := range s.cfg.Order {
		for v := range f.Values(b) {
			pointer := v
			if isLifetime(f.Op(v)) {
				pointer = f.Arg(v, 0)
			}
			if int(pointer) < len(s.places) && s.places[pointer].object != ir.None && !s.whole[s.places[pointer].object] {
				f.Remove(v)
			}
		}
	}
}
