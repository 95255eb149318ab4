package isel

import (
	"slices"

	"rivet/internal/ir"
)

// sink moves each computation down to the blocks that use it, if those run less often, and each
// step of a loop's variable down to its first use, after which the old value is no longer needed.
func (s *Selector) sink() {
	f := s.f
	// By value, plus one: the nearest block that dominates all its uses so far.
	s.wanted = ir.Sized(s.wanted, len(f.Insts))
	for _, b := range s.CFG.Order {
		for phi := range f.Phis(b) {
			for i, arg := range f.Args(phi) {
				s.wantIn(arg, f.Incoming(phi)[i])
			}
		}
	}
	for _, b := range slices.Backward(s.CFG.Order) {
		for v := range f.Backward(b) {
			in := f.Inst(v)
			if in.Op == ir.OpPhi {
				break
			}
			if to := s.wanted[v] - 1; to != b && to != ir.NoBlock && s.gainsBySinking(v, to) {
				f.MoveBefore(v, f.AfterPhis(to))
			}
			if s.isUpdate(v) {
				s.delay(v)
			}
			for _, arg := range f.Args(v) {
				s.wantIn(arg, in.Block)
			}
		}
	}
}

// nearDominators bounds the search for a common dominator; beyond it a value stays where it is.
const nearDominators = 8

func (s *Selector) wantIn(v ir.Value, b ir.Block) {
	home, common := s.f.Inst(v).Block, s.wanted[v]-1
	switch {
	case home == ir.NoBlock || common == home:
		return
	case common == ir.NoBlock || b == home:
		common = b
	}
	for n := 0; !s.CFG.Dominates(common, b); n++ {
		if common = s.CFG.Idom(common); n == nearDominators {
			common = home
		}
	}
	s.wanted[v] = common + 1
}

func (s *Selector) gainsBySinking(v ir.Value, to ir.Block) bool {
	in := s.f.Inst(v)
	if !in.Op.IsPure() || in.HasEffect() || in.Op == ir.OpExtract || s.Loops.Of(to) != s.Loops.Of(in.Block) ||
		s.Freq.Of[to] > 0.9*s.Freq.Of[in.Block] && !s.isIncrement(v) || s.f.Op(s.f.Terminator(in.Block)) == ir.OpTry {
		return false
	}
	// Going far with two operands would keep both in registers in place of one result.
	registers := 0
	for _, arg := range s.f.Args(v) {
		if !s.f.Op(arg).IsConstant() {
			registers++
		}
	}
	return registers <= 1 || s.isIncrement(v) || s.CFG.Depth(to) <= s.CFG.Depth(in.Block)+3
}

// isUpdate reports whether v computes the next value of a loop's variable from the present one.
func (s *Selector) isUpdate(v ir.Value) bool {
	f := s.f
	if in := f.Inst(v); !in.Op.IsPure() || in.HasEffect() || in.Op == ir.OpExtract || in.NumArgs() > 2 {
		return false
	}
	return slices.ContainsFunc(f.Args(v), func(phi ir.Value) bool {
		return f.Op(phi) == ir.OpPhi && f.Inst(phi).NumArgs() <= 4 && slices.Contains(f.Args(phi), v) && (s.isIncrement(v) || s.isReadSoon(phi, v))
	})
}

// isReadSoon reports whether an instruction shortly after v, in its block, reads x.
func (s *Selector) isReadSoon(x, v ir.Value) bool {
	for range longestDelay {
		if v = s.f.Inst(v).Next; v == ir.None {
			break
		}
		if slices.Contains(s.f.Args(v), x) {
			return true
		}
	}
	return false
}

const longestDelay = 64

func (s *Selector) delay(v ir.Value) {
	f := s.f
	before := f.Inst(v).Next
	for n := 0; n < longestDelay; n++ {
		if in := f.Inst(before); in.Op.IsTerminator() || in.Op == ir.OpAsm || in.Op == ir.OpInstr && s.IsJump(before) {
			break
		}
		if slices.Contains(f.Args(before), v) && !s.addressFromOld(before, v) {
			break
		}
		before = f.Inst(before).Next
	}
	f.MoveBefore(v, before)
}

// addressFromOld gives an access at a pointer's next value an offset from the present one, if that is read later anyway.
func (s *Selector) addressFromOld(access, next ir.Value) bool {
	f := s.f
	op, pointer := f.Op(access), f.Arg(next, 0)
	if op != ir.OpLoad && (op != ir.OpStore || f.Arg(access, 1) == next) || !s.isIncrement(next) || !s.isReadSoon(pointer, access) {
		return false
	}
	step, ok := f.ConstValue(f.Arg(next, 1))
	if !ok || !fitsShort(step) || f.Inst(next).Sub != 0 {
		return false
	}
	b := f.Before(access)
	address := b.BinaryImm(ir.OpAdd, pointer, step)
	f.Args(access)[0] = address
	return true
}
