package rvv

import (
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

func reductionStem(op ir.Op, flags ir.Flags) string {
	if op == ir.OpFAdd && flags&ir.AllowReassoc != 0 {
		return "vfredusum"
	}
	return [ir.NumOps]string{
		ir.OpAdd: "vredsum", ir.OpAnd: "vredand", ir.OpOr: "vredor", ir.OpXor: "vredxor",
		ir.OpSMin: "vredmin", ir.OpSMax: "vredmax", ir.OpUMin: "vredminu", ir.OpUMax: "vredmaxu",
		ir.OpFAdd: "vfredosum", ir.OpFMin: "vfredmin", ir.OpFMax: "vfredmax",
	}[op]
}

// reduce combines the active lanes of v, and start unless that is None.
func (r *Lowerer) reduce(op ir.Op, flags ir.Flags, start, v ir.Value, c control) ir.Value {
	t, stem := r.typeOf(v), reductionStem(op, flags)
	switch {
	case r.oversized(t):
		lowValue, highValue := r.cut(v)
		low, high := r.cutControl(t, c)
		return r.reduce(op, flags, r.reduce(op, flags, start, lowValue, low), highValue, high)
	case IsMask(t):
		return r.reduceMask(op, start, v, c)
	case stem == "" || r.needsBits(t):
		return r.reduceByElements(op, start, v, c)
	}
	one, first := ir.Vector(t.Elem(), 1, true), v
	if start == ir.None && (op == ir.OpAdd || op == ir.OpXor) {
		start = r.f.Const(t.Elem(), 0)
	}
	// Without a start, any lane will do for one: using it twice changes nothing.
	if start != ir.None {
		one = one.WithLanes(blockBits / t.Bits())
		first = r.setFirstLane(one, ir.None, start, r.number(1))
	}
	if c.length != ir.None {
		c.old = first // with no lanes at all, nothing is written
	}
	return r.firstLane(r.instr(stem, one, c, v, first))
}

func (r *Lowerer) reduceMask(op ir.Op, start, v ir.Value, c control) ir.Value {
	var result ir.Value
	count := func(mask ir.Value) ir.Value { return r.instr("vcpop", r.word, c, mask) }
	switch op {
	case ir.OpAdd, ir.OpXor:
		result = r.resize(ir.I1, count(v), false)
	case ir.OpOr, ir.OpUMax, ir.OpSMin:
		result = r.cmp(ir.NE, count(v), r.number(0))
	default:
		result = r.cmp(ir.EQ, count(r.imm(ir.OpXor, v, -1)), r.number(0))
	}
	if start == ir.None {
		return result
	}
	return r.binary(op, start, result)
}

func (r *Lowerer) reduceByElements(op ir.Op, start, v ir.Value, c control) ir.Value {
	t, active := r.typeOf(v), r.activeLanes(r.typeOf(v), c)
	if start == ir.None && op == ir.OpMul {
		start = eval.Literal(r.f, t.Elem(), bitvec.New(t.Bits(), 1))
	} else if start == ir.None {
		start = r.extractLane(v, r.number(0))
	}
	lanes, flags := r.spill(v), ir.None
	if !r.f.IsConst(active, -1) {
		flags = r.spill(active)
	}
	return r.forEach(r.laneCount(t), start, func(i, sum ir.Value) ir.Value {
		next := r.binary(op, sum, r.loadLane(t, lanes, i))
		if flags == ir.None {
			return next
		}
		return r.choose(r.loadLane(r.typeOf(active), flags, i), next, sum)
	})
}

// activeLanes returns the mask of the lanes of a t that are set in the control's mask and below its length.
func (r *Lowerer) activeLanes(t ir.Type, c control) ir.Value {
	active := r.f.Const(t.WithElem(ir.I1), -1)
	if c.length != ir.None {
		indices := t.WithElem(ir.I32)
		active = r.cmp(ir.ULT, r.steps(indices), r.splat(indices, r.resize(ir.I32, c.length, false)))
	}
	if c.mask == ir.None || r.f.IsConst(c.mask, -1) {
		return active
	}
	return r.binary(ir.OpAnd, active, c.mask)
}

// keepTotals leaves the running total of a loop's ordered float sums in its vector register from round to round.
func (r *Lowerer) keepTotals() {
	f := r.f
	is := func(v ir.Value, mnemonic string) bool {
		return r.isKind(v, Described) && r.set.Instrs[f.Inst(v).Aux].Mnemonic == mnemonic
	}
	r.work = r.collect(r.work[:0], func(v ir.Value) bool { return is(v, "vfmv.s.f") && PartsOf(f, v).Old == ir.None })
	r.uses = f.CountUses(r.uses)
	for _, v := range r.work {
		total, block, t := f.Arg(v, 0), f.Inst(v).Block, r.typeOf(v)
		comesFromVector := func(x ir.Value) bool {
			return is(x, "vfmv.f.s") && f.Inst(x).Block == block && r.typeOf(f.Arg(x, 0)) == t
		}
		carried := f.Op(total) == ir.OpPhi && f.Inst(total).Block == block && f.Inst(total).NumArgs() == 2
		if !carried || r.uses[total] != 1 || !f.IsConst(PartsOf(f, v).Length, 1) {
			continue
		}
		from := slices.Clone(f.Incoming(total))
		back := slices.Index(from, block)
		if back < 0 || !comesFromVector(f.Arg(total, back)) || !f.Op(f.Terminator(from[1-back])).IsRedirectable() || r.hasCall(block) {
			continue
		}
		var vectors [2]ir.Value
		r.b = f.Before(f.Terminator(from[1-back]))
		vectors[back], vectors[1-back] = f.Arg(f.Arg(total, back), 0), r.setFirstLane(t, ir.None, f.Arg(total, 1-back), r.number(1))
		f.Replace(v, r.b.Phi(block, t, vectors[:], from))
	}
}

func (r *Lowerer) hasCall(b ir.Block) bool {
	for v := range r.f.Values(b) {
		if op := r.f.Op(v); op == ir.OpCall || op == ir.OpAsm {
			return true
		}
	}
	return false
}
