package isel

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// An extension can go for two reasons: its operand is extended already, which bounds show, or
// nothing reads the bits that it sets, which demands show. Removing one for the second reason
// changes upper bits, so all use of bounds comes first.

// simplify removes what bounds show to be needless, and folds what promotion left side by side.
func (s *Selector) simplify() {
	s.findBounds()
	for _, b := range s.CFG.Order {
		for v := range s.f.Values(b) {
			s.simplifyValue(v)
		}
	}
}

func (s *Selector) simplifyValue(v ir.Value) {
	f := s.f
	in := f.Inst(v)
	switch {
	case in.Op == ir.OpICmp, in.Op == ir.OpBrCmp, in.Op == ir.OpSelectCmp:
		s.settleCompare(v) // whose operands are scalars, even where it chooses between vectors
	case in.Type.IsVector():
	case in.Op == ir.OpSExtIn:
		s.simplifySignExtension(v)
	case in.Op.IsOperator() || in.Op.IsRotation():
		s.simplifyArithmetic(v)
	}
}

func (s *Selector) simplifySignExtension(v ir.Value) {
	f := s.f
	width, arg := f.Inst(v).Aux, f.Arg(v, 0)
	if s.boundsOf(arg).within(int(width), true) {
		f.Replace(v, arg)
		return
	}
	arg = s.lowBits(arg, int(width))
	f.Args(v)[0] = arg
	inner := *f.Inst(arg)
	switch inner.Op {
	case ir.OpConst:
		f.Replace(v, s.constant(ir.SignExtend(inner.Aux, int(width))))
	case ir.OpLShr:
		if inner.Sub == 0 && f.IsConst(f.Arg(arg, 1), int64(s.xlen)-width) {
			f.Rewrite(v, ir.OpAShr, f.Arg(arg, 0), f.Arg(arg, 1))
		}
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl:
		if width == wordBits && s.hasWordForm(inner.Op) && s.wrapsAlike(arg) && inner.Block == f.Inst(v).Block && !s.isIncrement(arg) {
			f.Rewrite(v, inner.Op, f.Arg(arg, 0), f.Arg(arg, 1))
			f.Inst(v).Sub = wordBits
		}
	}
}

// wrapsAlike reports whether the word and the full form of an operation agree in their low word.
func (s *Selector) wrapsAlike(v ir.Value) bool {
	switch s.f.Op(v) {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return true
	case ir.OpShl:
		amount, ok := s.f.ConstValue(s.f.Arg(v, 1))
		return ok && uint64(amount) < wordBits
	}
	return false
}

// lowBits returns the operand of v if v only changes bits above a width, and else v.
func (s *Selector) lowBits(v ir.Value, width int) ir.Value {
	switch in := s.f.Inst(v); in.Op {
	case ir.OpSExtIn:
		if int(in.Aux) >= width {
			return s.f.Arg(v, 0)
		}
	case ir.OpAnd:
		if mask, ok := s.f.ConstValue(s.f.Arg(v, 1)); ok && bits.TrailingZeros64(^uint64(mask)) >= width {
			return s.f.Arg(v, 0)
		}
	}
	return v
}

func (s *Selector) simplifyArithmetic(v ir.Value) {
	f := s.f
	in, args := f.Inst(v), f.Args(v)
	if in.Op.IsCommutative() && f.Op(args[0]) == ir.OpConst {
		args[0], args[1] = args[1], args[0]
	}
	if width := s.operationWidth(in); in.Op.IsShift() && s.boundsOf(args[1]).within(bits.Len(uint(width-1)), false) {
		in.Flags &^= ir.Total
	}
	if in.Sub != 0 && !s.deriving && s.agreesWithFullWidth(v) {
		in.Sub = 0
	}
	left := args[0]
	value, constant := f.ConstValue(args[1])
	if !constant {
		s.subtractNegated(v)
		return
	}
	if first, ok := f.ConstValue(left); ok {
		if result, ok := s.table.fold(in, first, value); ok {
			f.Replace(v, s.constant(result))
		}
		return
	}
	switch in.Op {
	case ir.OpSub:
		in.Op = ir.OpAdd
		f.SetArgs(v, left, s.constant(-value))
	case ir.OpRotl:
		in.Op = ir.OpRotr
		f.SetArgs(v, left, s.constant(-value&int64(s.operationWidth(in)-1)))
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		if !in.Has(ir.Total) {
			f.SetArgs(v, left, s.constant(value&int64(s.operationWidth(in)-1)))
		}
	case ir.OpAnd:
		s.simplifyMask(v, left, value)
	}
}

// subtractNegated rewrites x + -y, which is how a negative index comes out.
func (s *Selector) subtractNegated(v ir.Value) {
	f := s.f
	for i := 0; i < 2 && f.Op(v) == ir.OpAdd && f.Inst(v).Sub == 0; i++ {
		if y := f.Arg(v, i); f.Op(y) == ir.OpSub && f.Inst(y).Sub == 0 && f.IsConst(f.Arg(y, 0), 0) {
			f.Rewrite(v, ir.OpSub, f.Arg(v, 1-i), f.Arg(y, 1))
		}
	}
}

func (s *Selector) operationWidth(in *ir.Inst) int {
	if in.Sub != 0 {
		return int(in.Sub)
	}
	return s.xlen
}

func (s *Selector) simplifyMask(v, operand ir.Value, mask int64) {
	f := s.f
	possible := int64(ir.LowMask(int(s.boundsOf(operand).unsigned)))
	if possible&^mask == 0 {
		f.Replace(v, operand)
		return
	}
	// Bits that the operand cannot have may be kept or cleared, whichever is easier to encode.
	if !fitsShort(mask) && fitsShort(mask|^possible) {
		f.SetArgs(v, operand, s.constant(mask|^possible))
		return
	}
	if !fitsShort(mask) && fitsShort(mask&possible) {
		mask &= possible
	}
	f.SetArgs(v, s.lowBits(operand, bits.Len64(uint64(mask))), s.constant(mask))
}

// isIncrement reports whether v steps a variable of a loop. Its users should not be rewritten in
// terms of the old value, which would keep both in registers.
func (s *Selector) isIncrement(v ir.Value) bool {
	f := s.f
	if f.Op(v) != ir.OpAdd {
		return false
	}
	phi := f.Arg(v, 0)
	return f.Op(phi) == ir.OpPhi && f.Inst(phi).NumArgs() <= 4 && slices.Contains(f.Args(phi), v)
}

// trim finds how many low bits of each value are read. It removes the values of which none are
// and the extensions beyond them, and prefers full forms, which compress better, to word forms.
func (s *Selector) trim() {
	f := s.f
	s.demands = ir.Sized(s.demands, len(f.Insts))
	for _, b := range s.CFG.Order {
		for v := range f.Values(b) {
			if f.Inst(v).HasEffect() {
				s.demand(v, s.xlen)
			}
		}
	}
	for len(s.work) > 0 {
		v := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		s.passDemand(v)
	}
	for _, b := range s.CFG.Order {
		for v := range f.Values(b) {
			s.trimValue(v)
		}
	}
}

func (s *Selector) demand(v ir.Value, width int) {
	if width = min(max(width, 1), s.xlen); width > int(s.demands[v]) {
		s.demands[v] = uint8(width)
		if s.f.Inst(v).Block != ir.NoBlock {
			s.work = append(s.work, v)
		}
	}
}

// passDemand demands of the operands of v what it needs for the bits that are demanded of it.
func (s *Selector) passDemand(v ir.Value) {
	f := s.f
	in, args := f.Inst(v), f.Args(v)
	wanted := int(s.demands[v])
	first, rest := s.xlen, s.xlen
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		first = min(wanted, s.operationWidth(in))
		rest = first
	case ir.OpAnd:
		first, rest = wanted, wanted
		if mask, ok := f.ConstValue(args[1]); ok {
			first = min(wanted, bits.Len64(uint64(mask)))
		}
	case ir.OpOr, ir.OpXor, ir.OpPhi, ir.OpFreeze:
		first, rest = wanted, wanted
	case ir.OpSExtIn:
		first = min(wanted, int(in.Aux))
	case ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpRotl, ir.OpRotr:
		first, rest = s.shiftDemands(v, wanted)
	case ir.OpSelectCmp:
		s.demand(args[0], s.xlen)
		s.demand(args[1], s.xlen)
		args, first, rest = args[2:], wanted, wanted
	case ir.OpInstr:
		if demands := s.table.bitFlow(int(in.Aux)).demands; len(demands) == len(args) {
			for i, arg := range args {
				s.demand(arg, int(demands[i]))
			}
			return
		}
	case ir.OpStore, ir.OpStoreCond, ir.OpAtomicRMW:
		if in.Aux != 0 {
			rest = int(in.Aux)
		}
	case ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem, ir.OpClz, ir.OpCtz, ir.OpPopcount, ir.OpSIToFP, ir.OpUIToFP, ir.OpBitcast:
		if f.Type(args[0]) == s.x {
			first = s.operationWidth(in)
			rest = first
		}
	}
	for _, arg := range args {
		s.demand(arg, first)
		first = rest
	}
}

func (s *Selector) shiftDemands(v ir.Value, wanted int) (ofValue, ofAmount int) {
	in := s.f.Inst(v)
	width := s.operationWidth(in)
	if in.Has(ir.Total) {
		return width, s.xlen
	}
	amount, constant := s.f.ConstValue(s.f.Arg(v, 1))
	switch {
	case in.Op == ir.OpShl && constant:
		ofValue = min(wanted, width) - int(amount)&(width-1)
	case in.Op == ir.OpShl:
		ofValue = min(wanted, width)
	case in.Op.IsShift() && constant:
		ofValue = min(wanted+int(amount)&(width-1), width)
	default:
		ofValue = width
	}
	return ofValue, bits.Len(uint(width - 1))
}

func (s *Selector) trimValue(v ir.Value) {
	f := s.f
	in, wanted := f.Inst(v), int(s.demands[v])
	switch {
	case wanted == 0:
		f.Remove(v)
	case in.Op == ir.OpFreeze:
		f.Replace(v, f.Arg(v, 0))
	case in.Type.IsVector():
	case in.Op == ir.OpSExtIn, in.Op == ir.OpAnd:
		if operand := s.lowBits(v, wanted); operand != v {
			f.Replace(v, operand)
		} else if in.Op == ir.OpAnd {
			s.shorten(v, 1, wanted)
		}
	case in.Op == ir.OpAdd && in.Sub == 0, in.Op == ir.OpOr, in.Op == ir.OpXor:
		s.shorten(v, 1, wanted)
	case in.Op == ir.OpStore && in.Aux != 0:
		s.shorten(v, 1, int(in.Aux))
	case in.Sub != wordBits || wanted > wordBits || in.Has(ir.Total):
	case s.wrapsAlike(v):
		in.Sub = 0
	case in.Op == ir.OpLShr || in.Op == ir.OpAShr:
		if amount, ok := f.ConstValue(f.Arg(v, 1)); ok && wanted+int(amount) <= wordBits {
			in.Op, in.Sub = ir.OpLShr, 0
		}
	}
}

// shorten changes the bits of a constant operand above a width, if that makes it a short one.
func (s *Selector) shorten(v ir.Value, operand, width int) {
	if value, ok := s.f.ConstValue(s.f.Arg(v, operand)); ok && !fitsShort(value) && fitsShort(ir.SignExtend(value, width)) {
		short := s.constant(ir.SignExtend(value, width))
		s.f.Args(v)[operand] = short
	}
}
