package regform

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Sink moves each computation down to the blocks that use it, if those run less often, and each
// step of a loop's variable down to its first use, after which the old value is no longer needed.
func (r *Form) Sink() {
	f := r.F
	// By value, plus one: the nearest block that dominates all its uses so far.
	r.wanted = reuse.Zeroed(r.wanted, len(f.Insts))
	for _, b := range r.CFG.Order {
		for phi := range f.Phis(b) {
			for i, arg := range f.Args(phi) {
				r.wantIn(arg, f.Incoming(phi)[i])
			}
		}
	}
	for _, b := range slices.Backward(r.CFG.Order) {
		for v := range f.Backward(b) {
			in := f.Inst(v)
			if in.Op == ir.OpPhi {
				break
			}
			if to := r.wanted[v] - 1; to != b && to != ir.NoBlock && r.gainsBySinking(v, to) {
				f.MoveBefore(v, f.AfterPhis(to))
			}
			if r.isUpdate(v) {
				r.delay(v)
			}
			for _, arg := range f.Args(v) {
				r.wantIn(arg, in.Block)
			}
		}
	}
}

// nearDominators bounds the search for a common dominator; beyond it a value stays where it is.
const nearDominators = 8

func (r *Form) wantIn(v ir.Value, b ir.Block) {
	home, common := r.F.Inst(v).Block, r.wanted[v]-1
	switch {
	case home == ir.NoBlock || common == home:
		return
	case common == ir.NoBlock || b == home:
		common = b
	}
	for n := 0; !r.CFG.Dominates(common, b); n++ {
		if common = r.CFG.Idom(common); n == nearDominators {
			common = home
		}
	}
	r.wanted[v] = common + 1
}

// rarer is how often a block may run, beside the one that has a value now, for sinking to be worth it.
const rarer = 0.9

// mayMove leaves out an extract, which is only a name for a result of the instruction before it.
func mayMove(in *ir.Inst) bool { return in.Op.IsPure() && !in.HasEffect() && in.Op != ir.OpExtract }

func (r *Form) gainsBySinking(v ir.Value, to ir.Block) bool {
	in := r.F.Inst(v)
	if !mayMove(in) || r.Loops.Of(to) != r.Loops.Of(in.Block) || r.F.Op(r.F.Terminator(in.Block)) == ir.OpTry {
		return false
	}
	if r.Freq.Of[to] > rarer*r.Freq.Of[in.Block] && !r.IsIncrement(v) {
		return false
	}
	// Going far with two operands would keep both in registers in place of one result.
	registers := 0
	for _, arg := range r.F.Args(v) {
		if !r.F.Op(arg).IsConstant() {
			registers++
		}
	}
	return registers <= 1 || r.IsIncrement(v) || r.CFG.Depth(to) <= r.CFG.Depth(in.Block)+3
}

// isUpdate reports whether v computes the next value of a loop's variable from the present one.
func (r *Form) isUpdate(v ir.Value) bool {
	f := r.F
	if in := f.Inst(v); !mayMove(in) || in.NumArgs() > 2 {
		return false
	}
	return slices.ContainsFunc(f.Args(v), func(phi ir.Value) bool {
		return r.feeds(v, phi) && (r.IsIncrement(v) || r.isReadSoon(phi, v))
	})
}

// isReadSoon reports whether an instruction shortly after v, in its block, reads x.
func (r *Form) isReadSoon(x, v ir.Value) bool {
	for range longestDelay {
		if v = r.F.Inst(v).Next; v == ir.None {
			break
		}
		if slices.Contains(r.F.Args(v), x) {
			return true
		}
	}
	return false
}

const longestDelay = 64

func (r *Form) delay(v ir.Value) {
	f := r.F
	before := f.Inst(v).Next
	for n := 0; n < longestDelay; n++ {
		if in := f.Inst(before); in.Op.IsTerminator() || in.Op == ir.OpAsm || in.Op == ir.OpInstr && r.IsJump(before) {
			break
		}
		if slices.Contains(f.Args(before), v) && !r.addressFromOld(before, v) {
			break
		}
		before = f.Inst(before).Next
	}
	f.MoveBefore(v, before)
}

// addressFromOld gives an access at a pointer's next value an offset from the present one, if that is read later anyway.
func (r *Form) addressFromOld(access, next ir.Value) bool {
	f := r.F
	op, pointer := f.Op(access), f.Arg(next, 0)
	onlyAsAddress := op == ir.OpLoad || op == ir.OpStore && f.Arg(access, 1) != next
	if !onlyAsAddress || !r.IsIncrement(next) || !r.isReadSoon(pointer, access) {
		return false
	}
	step, ok := f.ConstValue(f.Arg(next, 1))
	if !ok || !FitsShort(step) || f.Inst(next).Sub != 0 {
		return false
	}
	b := f.Before(access)
	address := b.BinaryImm(ir.OpAdd, pointer, step)
	f.Args(access)[0] = address
	return true
}
