package regform

import (
	"math"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// FoldOffsets moves the constants in each address to its root, where a load or a store adds
// them for nothing, and folds constants into the addresses of symbols.
func (r *Form) FoldOffsets() {
	f := r.F
	r.CountUses()
	r.scaled = reuse.Zeroed(r.scaled, len(f.Insts))
	for _, b := range r.CFG.Order {
		for v := range f.Values(b) {
			switch in := f.Inst(v); in.Op {
			case ir.OpAdd:
				r.mergeOffsets(v)
			case ir.OpShl:
				if x := f.Arg(v, 0); int(x) < len(r.scaled) {
					r.scaled[x] = v
				}
			case ir.OpLoad, ir.OpStore:
				if address := f.Arg(v, 0); r.IsFullAdd(address) {
					r.raiseOffset(address)
					r.splitOffset(f.Arg(v, 0))
				}
			}
		}
	}
}

// IsFullAdd reports whether v adds two whole registers.
func (r *Form) IsFullAdd(v ir.Value) bool {
	in := r.F.Inst(v)
	return in.Op == ir.OpAdd && in.Sub == 0 && in.Type == r.X
}

// OffsetOf takes v apart if it adds a constant to something.
func (r *Form) OffsetOf(v ir.Value) (base ir.Value, offset int64, ok bool) {
	if !r.IsFullAdd(v) {
		return v, 0, false
	}
	if offset, ok = r.F.ConstValue(r.F.Arg(v, 1)); !ok {
		return v, 0, false
	}
	return r.F.Arg(v, 0), offset, true
}

// UsedOnce treats the values made since uses were counted as used once, which they are when made.
func (r *Form) UsedOnce(v ir.Value) bool { return int(v) >= len(r.Uses) || r.Uses[v] == 1 }

// symbolReach bounds the offsets that go into a symbol's relocation, which must not overflow.
const symbolReach = 1 << 24

func (r *Form) mergeOffsets(v ir.Value) {
	f := r.F
	base, offset, ok := r.OffsetOf(v)
	if !ok {
		return
	}
	if root, inner, ok := r.OffsetOf(base); ok && !r.IsIncrement(base) &&
		(FitsShort(inner+offset) || r.UsedOnce(base) || f.Op(root) == ir.OpAlloca) {
		base, offset = root, inner+offset
		f.SetArgs(v, base, r.Constant(offset))
	}
	if in := f.Inst(base); in.Op == ir.OpGlobal {
		if sym, known := in.Symbol(); offset > -symbolReach && offset < symbolReach && known+offset == int64(int32(known+offset)) {
			f.Replace(v, f.Address(r.X, sym, int32(known+offset)))
		}
	} else if offset == 0 {
		f.Replace(v, base)
	}
}

// raiseOffset rewrites (a + c) + b into (a + b) + c, and so for a constant under a shift.
func (r *Form) raiseOffset(address ir.Value) {
	f := r.F
	sum, offset, _ := r.OffsetOf(address)
	if !r.IsFullAdd(sum) || sum != address && !r.UsedOnce(sum) || r.IsIncrement(sum) {
		return
	}
	b := f.Before(address)
	left, inLeft := r.withoutOffset(&b, f.Arg(sum, 0), offset)
	right, inRight := r.withoutOffset(&b, f.Arg(sum, 1), offset+inLeft)
	if inLeft != 0 || inRight != 0 {
		f.SetArgs(address, b.Binary(ir.OpAdd, left, right), r.Constant(offset+inLeft+inRight))
	}
}

// withoutOffset returns a term of an address less its constant part, if that can join the offset so far.
func (r *Form) withoutOffset(b *ir.Builder, term ir.Value, sofar int64) (ir.Value, int64) {
	f := r.F
	inner, shift := term, int64(0)
	if in := f.Inst(term); in.Op == ir.OpShl && in.Sub == 0 && r.UsedOnce(term) {
		if amount, ok := f.ConstValue(f.Arg(term, 1)); ok {
			inner, shift = f.Arg(term, 0), amount
		}
	}
	if in := f.Inst(term); in.Op == ir.OpGlobal {
		if sym, offset := in.Symbol(); FitsShort(sofar + offset) {
			return f.Address(r.X, sym, 0), offset
		}
	}
	base, offset, ok := r.OffsetOf(inner)
	if !ok || !FitsShort(offset) || !FitsShort(sofar+offset<<shift) || r.IsIncrement(inner) {
		return term, 0
	}
	// If the sum is needed anyway, shifting its operand would only keep one more value alive.
	if shift != 0 && !r.UsedOnce(inner) && !r.isScaledAlready(base, term) {
		return term, 0
	}
	if shift != 0 {
		base = b.BinaryImm(ir.OpShl, base, shift)
	}
	return base, offset << shift
}

// isScaledAlready reports whether x has been shifted as another shift does, on every path to that. Then a[i + 1] can
// share the address of a[i].
func (r *Form) isScaledAlready(x, shift ir.Value) bool {
	f := r.F
	if int(x) >= len(r.scaled) || f.Op(r.scaled[x]) != ir.OpShl {
		return false
	}
	earlier := r.scaled[x]
	return f.Inst(earlier).Sub == 0 && f.Arg(earlier, 1) == f.Arg(shift, 1) && r.CFG.Dominates(f.Inst(earlier).Block, f.Inst(shift).Block)
}

// splitOffset parts an offset that is too long into a short one and a round one, which
// neighbouring accesses share.
func (r *Form) splitOffset(address ir.Value) {
	f := r.F
	base, offset, ok := r.OffsetOf(address)
	// The frame has its own way with long offsets, and the step of a loop is needed whole.
	inReach := math.MinInt32 <= offset && offset <= math.MaxInt32-4096
	if !ok || FitsShort(offset) || !inReach || f.Op(base) == ir.OpAlloca || r.IsIncrement(address) {
		return
	}
	round := offset - ir.SignExtend(offset, 12)
	if step := max(min(offset, 2032), -2048); FitsShort(offset - step) {
		round = step
	}
	if round != offset {
		b := f.Before(address)
		f.SetArgs(address, b.BinaryImm(ir.OpAdd, base, round), r.Constant(offset-round))
	}
}

// FrameAddress takes v apart if it is a fixed place in a stack object of fixed size.
func (r *Form) FrameAddress(v ir.Value) (object ir.Value, offset int64, ok bool) {
	object, in := v, r.F.Inst(v)
	if in.Op == ir.OpAdd {
		object, offset, _ = r.OffsetOf(v)
		in = r.F.Inst(object)
	}
	return object, offset, in.Op == ir.OpAlloca && in.NumArgs() == 0 && in.Block == ir.Entry && offset == int64(int32(offset))
}
