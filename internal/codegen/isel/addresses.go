package isel

import (
	"math"

	"rivet/internal/ir"
)

// gatherOffsets moves the constants in each address to its root, where a load or a store adds
// them for nothing, and folds constants into the addresses of symbols.
func (s *Selector) gatherOffsets() {
	f := s.f
	s.uses = f.CountUses(s.uses)
	for _, b := range s.CFG.Order {
		for v := range f.Values(b) {
			switch in := f.Inst(v); in.Op {
			case ir.OpAdd:
				s.mergeOffsets(v)
			case ir.OpLoad, ir.OpStore:
				if address := f.Arg(v, 0); s.isFullAdd(address) {
					s.raiseOffset(address)
					s.splitOffset(f.Arg(v, 0))
				}
			}
		}
	}
}

func (s *Selector) isFullAdd(v ir.Value) bool {
	in := s.f.Inst(v)
	return in.Op == ir.OpAdd && in.Sub == 0 && in.Type == s.x
}

// offsetOf takes v apart if it adds a constant to something.
func (s *Selector) offsetOf(v ir.Value) (base ir.Value, offset int64, ok bool) {
	if !s.isFullAdd(v) {
		return v, 0, false
	}
	if offset, ok = s.f.ConstValue(s.f.Arg(v, 1)); !ok {
		return v, 0, false
	}
	return s.f.Arg(v, 0), offset, true
}

// usedOnce treats the values made since uses were counted as used once, which they are when made.
func (s *Selector) usedOnce(v ir.Value) bool { return int(v) >= len(s.uses) || s.uses[v] == 1 }

// symbolReach bounds the offsets that go into a symbol's relocation, which must not overflow.
const symbolReach = 1 << 24

func (s *Selector) mergeOffsets(v ir.Value) {
	f := s.f
	base, offset, ok := s.offsetOf(v)
	if !ok {
		return
	}
	if root, inner, ok := s.offsetOf(base); ok && !s.isIncrement(base) &&
		(fitsShort(inner+offset) || s.usedOnce(base) || f.Op(root) == ir.OpAlloca) {
		base, offset = root, inner+offset
		f.SetArgs(v, base, s.constant(offset))
	}
	if in := f.Inst(base); in.Op == ir.OpGlobal {
		if sym, known := in.Symbol(); offset > -symbolReach && offset < symbolReach && known+offset == int64(int32(known+offset)) {
			f.Replace(v, f.Address(s.x, sym, int32(known+offset)))
		}
	} else if offset == 0 {
		f.Replace(v, base)
	}
}

// raiseOffset rewrites (a + c) + b into (a + b) + c, and so for a constant under a shift.
func (s *Selector) raiseOffset(address ir.Value) {
	f := s.f
	sum, offset, _ := s.offsetOf(address)
	if !s.isFullAdd(sum) || sum != address && !s.usedOnce(sum) || s.isIncrement(sum) {
		return
	}
	b := f.Before(address)
	left, inLeft := s.withoutOffset(&b, f.Arg(sum, 0), offset)
	right, inRight := s.withoutOffset(&b, f.Arg(sum, 1), offset+inLeft)
	if inLeft != 0 || inRight != 0 {
		f.SetArgs(address, b.Binary(ir.OpAdd, left, right), s.constant(offset+inLeft+inRight))
	}
}

// withoutOffset returns a term of an address less its constant part, if that can join the offset so far.
func (s *Selector) withoutOffset(b *ir.Builder, term ir.Value, sofar int64) (ir.Value, int64) {
	f := s.f
	inner, shift := term, int64(0)
	if in := f.Inst(term); in.Op == ir.OpShl && in.Sub == 0 && s.usedOnce(term) {
		if amount, ok := f.ConstValue(f.Arg(term, 1)); ok {
			inner, shift = f.Arg(term, 0), amount
		}
	}
	if in := f.Inst(term); in.Op == ir.OpGlobal {
		if sym, offset := in.Symbol(); fitsShort(sofar + offset) {
			return f.Address(s.x, sym, 0), offset
		}
	}
	base, offset, ok := s.offsetOf(inner)
	if !ok || !fitsShort(offset) || !fitsShort(sofar+offset<<shift) || s.isIncrement(inner) || !s.usedOnce(inner) && shift != 0 {
		return term, 0
	}
	if shift != 0 {
		base = b.BinaryImm(ir.OpShl, base, shift)
	}
	return base, offset << shift
}

// splitOffset parts an offset that is too long into a short one and a round one, which
// neighbouring accesses share.
func (s *Selector) splitOffset(address ir.Value) {
	f := s.f
	base, offset, ok := s.offsetOf(address)
	if !ok || fitsShort(offset) || offset > math.MaxInt32-4096 || offset < math.MinInt32 || f.Op(base) == ir.OpAlloca || s.isIncrement(address) {
		return
	}
	round := offset - ir.SignExtend(offset, 12)
	if step := max(min(offset, 2032), -2048); fitsShort(offset - step) {
		round = step
	}
	if round != offset {
		b := f.Before(address)
		f.SetArgs(address, b.BinaryImm(ir.OpAdd, base, round), s.constant(offset-round))
	}
}
