package regform

import (
	"math/bits"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// trim finds how many low bits of each value are read. It removes the values of which none are
// and the extensions beyond them, and prefers full forms, which compress better, to word forms.
func (r *Form) trim() {
	f := r.F
	r.demands = reuse.Zeroed(r.demands, len(f.Insts))
	for _, b := range r.CFG.Order {
		for v := range f.Values(b) {
			if f.Inst(v).HasEffect() {
				r.demand(v, r.XLEN)
			}
		}
	}
	for len(r.work) > 0 {
		v := r.work[len(r.work)-1]
		r.work = r.work[:len(r.work)-1]
		r.passDemand(v)
	}
	for _, b := range r.CFG.Order {
		for v := range f.Values(b) {
			r.trimValue(v)
		}
	}
}

// Demanded returns how many low bits of v are read, as DropExtensions found. It is 0 for a value made since.
func (r *Form) Demanded(v ir.Value) uint8 {
	if int(v) >= len(r.demands) {
		return 0
	}
	return r.demands[v]
}

func (r *Form) demand(v ir.Value, width int) {
	if width = min(max(width, 1), r.XLEN); width > int(r.demands[v]) {
		r.demands[v] = uint8(width)
		if r.F.Inst(v).Block != ir.NoBlock {
			r.work = append(r.work, v)
		}
	}
}

// passDemand demands of the operands of v what it needs for the bits that are demanded of it.
func (r *Form) passDemand(v ir.Value) {
	f := r.F
	in, args := f.Inst(v), f.Args(v)
	wanted := int(r.demands[v])
	first, rest := r.XLEN, r.XLEN
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpRotl, ir.OpRotr:
		first, rest = r.operatorDemands(v, wanted)
	case ir.OpPhi, ir.OpFreeze:
		first, rest = wanted, wanted
	case ir.OpSExtIn:
		first = min(wanted, int(in.Aux))
	case ir.OpSelectCmp:
		r.demand(args[0], r.XLEN)
		r.demand(args[1], r.XLEN)
		args, first, rest = args[2:], wanted, wanted
	case ir.OpInstr:
		if demands := r.Machine.BitFlow(int(in.Aux)).Demands; len(demands) == len(args) {
			for i, arg := range args {
				r.demand(arg, int(demands[i]))
			}
			return
		}
	case ir.OpStore, ir.OpStoreCond, ir.OpAtomicRMW:
		if in.Aux != 0 {
			rest = int(in.Aux)
		}
	case ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem, ir.OpClz, ir.OpCtz, ir.OpPopcount, ir.OpSIToFP, ir.OpUIToFP, ir.OpBitcast:
		if f.Type(args[0]) == r.X {
			first = r.OperationWidth(in)
			rest = first
		}
	}
	for _, arg := range args {
		r.demand(arg, first)
		first = rest
	}
}

// operatorDemands relies on nothing that is known of an operand unless that is a constant, since upper bits are about
// to change.
func (r *Form) operatorDemands(v ir.Value, wanted int) (first, second int) {
	in := r.F.Inst(v)
	width := r.OperationWidth(in)
	demand, other := analysis.Low(min(wanted, width)), analysis.Unknown(width)
	value, isConst := r.F.ConstValue(r.F.Arg(v, 1))
	switch {
	case !in.Op.IsShiftOrRotation():
		second = demand.Len()
	case in.Has(ir.Total) && in.Op.IsShift():
		return width, r.XLEN
	default:
		value, second = value&int64(width-1), bits.Len(uint(width-1))
	}
	if isConst && in.Op != ir.OpOr {
		other = analysis.Constant(width, value)
	}
	return demand.OfOperand(in.Op, 0, width, other).Len(), second
}

func (r *Form) trimValue(v ir.Value) {
	f := r.F
	in, wanted := f.Inst(v), int(r.demands[v])
	switch {
	case wanted == 0:
		f.Remove(v)
	case in.Op == ir.OpFreeze:
		f.Replace(v, f.Arg(v, 0))
	case in.Type.IsVector():
	case in.Op == ir.OpSExtIn, in.Op == ir.OpAnd:
		if operand := r.lowBits(v, wanted); operand != v {
			f.Replace(v, operand)
		} else if in.Op == ir.OpAnd {
			r.shorten(v, 1, wanted)
		}
	case in.Op == ir.OpAdd && in.Sub == 0, in.Op == ir.OpOr, in.Op == ir.OpXor:
		r.shorten(v, 1, wanted)
	case in.Op == ir.OpStore && in.Aux != 0:
		r.shorten(v, 1, int(in.Aux))
	case in.Sub != WordBits || wanted > WordBits || in.Has(ir.Total):
	case r.wrapsAlike(v):
		in.Sub = 0
	case in.Op.IsRightShift():
		if amount, ok := f.ConstValue(f.Arg(v, 1)); ok && wanted+int(amount) <= WordBits {
			in.Op, in.Sub = ir.OpLShr, 0
		}
	}
}

// shorten changes the bits of a constant operand above a width, if that makes it a short one.
func (r *Form) shorten(v ir.Value, operand, width int) {
	if value, ok := r.F.ConstValue(r.F.Arg(v, operand)); ok && !FitsShort(value) && FitsShort(ir.SignExtend(value, width)) {
		short := r.Constant(ir.SignExtend(value, width))
		r.F.Args(v)[operand] = short
	}
}
