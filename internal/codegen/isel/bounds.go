package isel

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// bounds says how few bits hold a register's value, as an unsigned and as a signed number.
// The zero value is that of a value not reached yet, which is where loops start from.
type bounds struct {
	unsigned, signed uint8
	// promised says that they rest on the flags of a truncation, which poison does not keep.
	promised bool
}

// within reports whether the value is already extended from a width.
func (b bounds) within(width int, signed bool) bool {
	if signed {
		return int(b.signed) <= width
	}
	return int(b.unsigned) <= width
}

func (b bounds) union(c bounds) bounds {
	return bounds{max(b.unsigned, c.unsigned), max(b.signed, c.signed), b.promised || c.promised}
}

func (s *Selector) makeBounds(unsigned, signed int) bounds {
	unsigned = min(max(unsigned, 0), s.xlen)
	return bounds{unsigned: uint8(unsigned), signed: uint8(min(max(signed, 1), unsigned+1, s.xlen))}
}

func (s *Selector) unbounded() bounds { return bounds{unsigned: uint8(s.xlen), signed: uint8(s.xlen)} }

func (s *Selector) extendedFrom(width int, signed bool) bounds {
	if signed {
		return s.makeBounds(s.xlen, width)
	}
	return s.makeBounds(width, s.xlen)
}

func (s *Selector) boundsOf(v ir.Value) bounds {
	in := s.f.Inst(v)
	switch {
	case in.Op == ir.OpConst:
		return s.makeBounds(bits.Len64(uint64(in.Aux)), bits.Len64(uint64(in.Aux^in.Aux>>63))+1)
	case in.Op == ir.OpParam:
		return s.passedBounds(s.f.Sig.Params[in.Aux])
	case in.Block == ir.NoBlock || int(v) >= len(s.bounds):
		return s.unbounded()
	}
	return s.bounds[v]
}

func (s *Selector) passedBounds(p ir.Param) bounds {
	if !p.Type.IsInt() || p.Attr&(ir.AttrSExt|ir.AttrZExt) == 0 {
		return s.unbounded()
	}
	return s.extendedFrom(p.Type.Bits(), p.Attr&ir.AttrSExt != 0)
}

// optimisticRounds is how often loops may widen their phis before all of those are given up on.
const optimisticRounds = 6

// findBounds bounds every integer. It assumes the best of a loop and repeats until that holds.
func (s *Selector) findBounds() {
	f := s.f
	s.bounds = ir.Sized(s.bounds, len(f.Insts))
	s.carried = s.carried[:0]
	order := s.CFG.Order
	for round := 0; len(order) > 0; round++ {
		for _, b := range order {
			for v := range f.Values(b) {
				if in := f.Inst(v); in.Type != s.x {
					continue
				} else if in.Op != ir.OpPhi {
					s.bounds[v] = s.deduce(v)
					s.bounds[v].promised = s.restsOnPromise(v)
					continue
				}
				s.bounds[v] = s.bounds[v].union(s.mergedBounds(v))
				if preds := s.CFG.Preds(b); round == 0 && s.CFG.Index(preds[len(preds)-1]) >= s.CFG.Index(b) {
					s.carried = append(s.carried, v)
				}
			}
		}
		first := len(s.CFG.Order)
		for _, phi := range s.carried {
			merged := s.bounds[phi].union(s.mergedBounds(phi))
			if round >= optimisticRounds {
				merged = s.unbounded()
				merged.promised = true
			}
			if merged != s.bounds[phi] {
				s.bounds[phi] = s.widened(phi, merged)
				s.bounds[phi].promised = merged.promised
				first = min(first, s.CFG.Index(f.Inst(phi).Block))
			}
		}
		order = s.CFG.Order[first:]
	}
}

// widened rounds the bounds of a phi up to its own width, or else to none, so that a counter
// does not take a round for each bit.
func (s *Selector) widened(phi ir.Value, b bounds) bounds {
	width := s.widthOf(phi)
	if b.within(width, false) && width < wordBits {
		return s.makeBounds(width, max(width, int(b.signed)))
	}
	if b.within(width, true) {
		return s.extendedFrom(width, true)
	}
	if b.within(width, false) {
		return s.extendedFrom(width, false)
	}
	return s.unbounded()
}

func (s *Selector) mergedBounds(phi ir.Value) bounds {
	var merged bounds
	for _, arg := range s.f.Args(phi) {
		// An undefined operand is given no value at all, so the register may hold anything.
		merged = merged.union(s.boundsOf(arg))
	}
	return merged
}

func (s *Selector) deduce(v ir.Value) bounds {
	f := s.f
	in := f.Inst(v)
	switch in.Op {
	case ir.OpLoad:
		return s.extendedFrom(int(in.Aux), !ZeroExtends(in))
	case ir.OpAtomicRMW, ir.OpLoadReserved:
		return s.extendedFrom(int(in.Aux), true)
	case ir.OpICmp, ir.OpFCmp:
		return s.extendedFrom(1, false)
	case ir.OpClz, ir.OpCtz, ir.OpPopcount:
		return s.extendedFrom(7, false)
	case ir.OpCall:
		return s.passedBounds(f.Calls[in.Aux].Result)
	case ir.OpInstr:
		if s.IsJump(v) {
			return s.extendedFrom(1, false)
		}
		return s.table.resultBounds(int(in.Aux), 0)
	case ir.OpExtract:
		if tuple := f.Inst(f.Arg(v, 0)); tuple.Op == ir.OpInstr {
			return s.table.resultBounds(int(tuple.Aux), int(in.Aux))
		}
	case ir.OpGet:
		return s.portBounds[in.Aux]
	case ir.OpFreeze:
		return s.frozenBounds(v)
	case ir.OpSExtIn:
		if b := s.boundsOf(f.Arg(v, 0)); b.within(int(in.Aux), true) {
			return b
		}
		return s.extendedFrom(int(in.Aux), true)
	case ir.OpSelectCmp:
		return s.boundsOf(f.Arg(v, 2)).union(s.boundsOf(f.Arg(v, 3)))
	case ir.OpFPToSI, ir.OpFPToUI, ir.OpBitcast:
		if in.Sub != 0 {
			return s.extendedFrom(int(in.Sub), true)
		}
	default:
		if in.Op.Class() == ir.ClassInteger && in.Op != ir.OpSExtIn {
			return s.arithmeticBounds(v)
		}
	}
	return s.unbounded()
}

// restsOnPromise errs towards yes: a mask may be dropped on a promise, and a test of a boolean become the boolean.
func (s *Selector) restsOnPromise(v ir.Value) bool {
	switch in := s.f.Inst(v); in.Op {
	case ir.OpFreeze:
		return in.Has(ir.NoSignedWrap | ir.NoUnsignedWrap)
	case ir.OpLoad, ir.OpCall, ir.OpInstr:
		return false
	case ir.OpICmp:
		return slices.ContainsFunc(s.f.Args(v), func(x ir.Value) bool { b := s.boundsOf(x); return b.promised && b.unsigned <= 1 })
	}
	return slices.ContainsFunc(s.f.Args(v), func(x ir.Value) bool { return s.boundsOf(x).promised })
}

// frozenBounds handles the two uses of OpFreeze in register form. With flags it is a truncation to
// Aux from Sub bits that promises to lose nothing. Without, it withdraws such promises, which
// poison does not keep.
func (s *Selector) frozenBounds(v ir.Value) bounds {
	in, arg := s.f.Inst(v), s.f.Arg(v, 0)
	b := s.boundsOf(arg)
	if !in.Has(ir.NoSignedWrap | ir.NoUnsignedWrap) {
		if !b.promised {
			return b
		}
		return s.unbounded()
	}
	to, from := int(in.Aux), int(in.Sub)
	unsigned, signed := int(b.unsigned), int(b.signed)
	if in.Has(ir.NoSignedWrap) && b.within(from, true) {
		signed = min(signed, to)
	}
	if in.Has(ir.NoUnsignedWrap) && (b.within(from, true) || b.within(from, false)) {
		unsigned = min(unsigned, to)
		if in.Has(ir.NoSignedWrap) {
			unsigned = min(unsigned, to-1)
		}
	}
	return s.makeBounds(unsigned, signed)
}

func (s *Selector) arithmeticBounds(v ir.Value) bounds {
	in := s.f.Inst(v)
	if in.Sub == 0 {
		return s.fullBounds(v)
	}
	if s.agreesWithFullWidth(v) {
		return s.fullBounds(v)
	}
	if amount, ok := s.f.ConstValue(s.f.Arg(v, in.NumArgs()-1)); ok && amount > 0 && amount < int64(in.Sub) {
		if in.Op == ir.OpLShr || in.Op == ir.OpAShr {
			return s.extendedFrom(int(in.Sub)-int(amount), in.Op == ir.OpAShr)
		}
	}
	return s.extendedFrom(int(in.Sub), true)
}

// agreesWithFullWidth reports whether a word operation gives what the one on whole registers would.
func (s *Selector) agreesWithFullWidth(v ir.Value) bool {
	in := s.f.Inst(v)
	width := int(in.Sub)
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return s.fullBounds(v).within(width, true)
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		if amount, ok := s.f.ConstValue(s.f.Arg(v, 1)); !ok || uint64(amount) >= uint64(width) {
			return false
		}
		return (in.Op == ir.OpShl || s.boundsOf(s.f.Arg(v, 0)).within(width, in.Op == ir.OpAShr)) && s.fullBounds(v).within(width, true)
	}
	return false
}

// fullBounds bounds an operation as if it worked on whole registers.
func (s *Selector) fullBounds(v ir.Value) bounds {
	f := s.f
	in := f.Inst(v)
	if in.NumArgs() != 2 || in.Has(ir.Total) {
		return s.unbounded()
	}
	a, b := s.boundsOf(f.Arg(v, 0)), s.boundsOf(f.Arg(v, 1))
	both := a.union(b)
	amount, constant := f.ConstValue(f.Arg(v, 1))
	shift := 0
	if constant {
		shift = int(amount) & (s.xlen - 1)
	}
	switch in.Op {
	case ir.OpAnd, ir.OpUMin:
		return s.makeBounds(int(min(a.unsigned, b.unsigned)), int(both.signed))
	case ir.OpOr, ir.OpXor, ir.OpSMin, ir.OpSMax, ir.OpUMax:
		return both
	case ir.OpAdd:
		return s.makeBounds(int(both.unsigned)+1, int(both.signed)+1)
	case ir.OpSub:
		return s.makeBounds(s.xlen, int(both.signed)+1)
	case ir.OpMul:
		return s.makeBounds(int(a.unsigned+b.unsigned), int(a.signed+b.signed))
	case ir.OpShl:
		if constant {
			return s.makeBounds(int(a.unsigned)+shift, int(a.signed)+shift)
		}
	case ir.OpLShr:
		return s.makeBounds(int(a.unsigned)-shift, s.xlen)
	case ir.OpAShr:
		if int(a.unsigned) < s.xlen {
			return s.makeBounds(int(a.unsigned)-shift, s.xlen)
		}
		return s.makeBounds(s.xlen, int(a.signed)-shift)
	case ir.OpUDiv, ir.OpURem:
		return s.makeBounds(int(a.unsigned), s.xlen)
	case ir.OpSRem:
		return a
	}
	return s.unbounded()
}
