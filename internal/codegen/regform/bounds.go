package regform

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// Bounds says how few bits hold a register's value, as an unsigned and as a signed number.
// The zero value is that of a value not reached yet, which is where loops start from.
type Bounds struct {
	unsigned, signed uint8
	// promised says that they rest on the flags of a truncation, which poison does not keep.
	promised bool
}

// within reports whether the value is already extended from a width.
func (b Bounds) within(width int, signed bool) bool {
	if signed {
		return int(b.signed) <= width
	}
	return int(b.unsigned) <= width
}

func (b Bounds) union(c Bounds) Bounds {
	return Bounds{max(b.unsigned, c.unsigned), max(b.signed, c.signed), b.promised || c.promised}
}

func (r *Form) makeBounds(unsigned, signed int) Bounds {
	unsigned = min(max(unsigned, 0), r.XLEN)
	return Bounds{unsigned: uint8(unsigned), signed: uint8(min(max(signed, 1), unsigned+1, r.XLEN))}
}

// Unbounded is the bounds of a value of which nothing is known.
func (r *Form) Unbounded() Bounds { return Bounds{unsigned: uint8(r.XLEN), signed: uint8(r.XLEN)} }

// ExtendedFrom is the bounds of a value that is extended from a width.
func (r *Form) ExtendedFrom(width int, signed bool) Bounds {
	if signed {
		return r.makeBounds(r.XLEN, width)
	}
	return r.makeBounds(width, r.XLEN)
}

// BoundsOf returns what FindBounds found for v.
func (r *Form) BoundsOf(v ir.Value) Bounds {
	in := r.F.Inst(v)
	switch {
	case in.Op == ir.OpConst:
		return r.makeBounds(bits.Len64(uint64(in.Aux)), bits.Len64(uint64(in.Aux^in.Aux>>63))+1)
	case in.Op == ir.OpParam:
		return r.passedBounds(r.F.Sig.Params[in.Aux])
	case in.Block == ir.NoBlock || int(v) >= len(r.bounds):
		return r.Unbounded()
	}
	return r.bounds[v]
}

func (r *Form) passedBounds(p ir.Param) Bounds {
	if !p.Type.IsInt() || p.Attr&(ir.AttrSExt|ir.AttrZExt) == 0 {
		return r.Unbounded()
	}
	return r.ExtendedFrom(p.Type.Bits(), p.Attr&ir.AttrSExt != 0)
}

// optimisticRounds is how often loops may widen their phis before all of those are given up on.
const optimisticRounds = 6

// FindBounds bounds every integer. It assumes the best of a loop and repeats until that holds.
func (r *Form) FindBounds() {
	f := r.F
	r.bounds = ir.Sized(r.bounds, len(f.Insts))
	r.carried = r.carried[:0]
	order := r.CFG.Order
	for round := 0; len(order) > 0; round++ {
		for _, b := range order {
			for v := range f.Values(b) {
				if in := f.Inst(v); in.Type != r.X {
					continue
				} else if in.Op != ir.OpPhi {
					r.bounds[v] = r.deduce(v)
					r.bounds[v].promised = r.restsOnPromise(v)
					continue
				}
				r.bounds[v] = r.bounds[v].union(r.mergedBounds(v))
				if preds := r.CFG.Preds(b); round == 0 && r.CFG.Index(preds[len(preds)-1]) >= r.CFG.Index(b) {
					r.carried = append(r.carried, v)
				}
			}
		}
		first := len(r.CFG.Order)
		for _, phi := range r.carried {
			merged := r.bounds[phi].union(r.mergedBounds(phi))
			if round >= optimisticRounds {
				merged = r.Unbounded()
				merged.promised = true
			}
			if merged != r.bounds[phi] {
				r.bounds[phi] = r.widened(phi, merged)
				r.bounds[phi].promised = merged.promised
				first = min(first, r.CFG.Index(f.Inst(phi).Block))
			}
		}
		order = r.CFG.Order[first:]
	}
}

// widened rounds the bounds of a phi up to its own width, or else to none, so that a counter
// does not take a round for each bit.
func (r *Form) widened(phi ir.Value, b Bounds) Bounds {
	width := r.widthOf(phi)
	if b.within(width, false) && width < WordBits {
		return r.makeBounds(width, max(width, int(b.signed)))
	}
	if b.within(width, true) {
		return r.ExtendedFrom(width, true)
	}
	if b.within(width, false) {
		return r.ExtendedFrom(width, false)
	}
	return r.Unbounded()
}

func (r *Form) mergedBounds(phi ir.Value) Bounds {
	var merged Bounds
	for _, arg := range r.F.Args(phi) {
		// An undefined operand is given no value at all, so the register may hold anything.
		merged = merged.union(r.BoundsOf(arg))
	}
	return merged
}

func (r *Form) deduce(v ir.Value) Bounds {
	f := r.F
	in := f.Inst(v)
	switch in.Op {
	case ir.OpLoad:
		return r.ExtendedFrom(int(in.Aux), !ZeroExtends(in))
	case ir.OpAtomicRMW, ir.OpLoadReserved:
		return r.ExtendedFrom(int(in.Aux), true)
	case ir.OpICmp, ir.OpFCmp:
		return r.ExtendedFrom(1, false)
	case ir.OpClz, ir.OpCtz, ir.OpPopcount:
		return r.ExtendedFrom(7, false)
	case ir.OpCall:
		return r.passedBounds(f.Calls[in.Aux].Result)
	case ir.OpInstr:
		if r.IsJump(v) {
			return r.ExtendedFrom(1, false)
		}
		return r.resultBounds(int(in.Aux), 0)
	case ir.OpExtract:
		if tuple := f.Inst(f.Arg(v, 0)); tuple.Op == ir.OpInstr {
			return r.resultBounds(int(tuple.Aux), int(in.Aux))
		}
	case ir.OpGet:
		return r.PortBounds[in.Aux]
	case ir.OpFreeze:
		return r.frozenBounds(v)
	case ir.OpSExtIn:
		if b := r.BoundsOf(f.Arg(v, 0)); b.within(int(in.Aux), true) {
			return b
		}
		return r.ExtendedFrom(int(in.Aux), true)
	case ir.OpSelectCmp:
		return r.BoundsOf(f.Arg(v, 2)).union(r.BoundsOf(f.Arg(v, 3)))
	case ir.OpFPToSI, ir.OpFPToUI, ir.OpBitcast:
		if in.Sub != 0 {
			return r.ExtendedFrom(int(in.Sub), true)
		}
	default:
		if in.Op.Class() == ir.ClassInteger && in.Op != ir.OpSExtIn {
			return r.arithmeticBounds(v)
		}
	}
	return r.Unbounded()
}

// resultBounds bounds the nth register that a described instruction writes.
func (r *Form) resultBounds(id, n int) Bounds {
	if results := r.Machine.BitFlow(id).Results; n < len(results) {
		return results[n]
	}
	return r.Unbounded()
}

// restsOnPromise errs towards yes: a mask may be dropped on a promise, and a test of a boolean become the boolean.
func (r *Form) restsOnPromise(v ir.Value) bool {
	switch in := r.F.Inst(v); in.Op {
	case ir.OpFreeze:
		return in.Has(ir.NoSignedWrap | ir.NoUnsignedWrap)
	case ir.OpLoad, ir.OpCall, ir.OpInstr:
		return false
	case ir.OpICmp:
		return slices.ContainsFunc(r.F.Args(v), func(x ir.Value) bool { b := r.BoundsOf(x); return b.promised && b.unsigned <= 1 })
	}
	return slices.ContainsFunc(r.F.Args(v), func(x ir.Value) bool { return r.BoundsOf(x).promised })
}

// frozenBounds handles the two uses of OpFreeze in register form. With flags it is a truncation to
// Aux from Sub bits that promises to lose nothing. Without, it withdraws such promises, which
// poison does not keep.
func (r *Form) frozenBounds(v ir.Value) Bounds {
	in, arg := r.F.Inst(v), r.F.Arg(v, 0)
	b := r.BoundsOf(arg)
	if !in.Has(ir.NoSignedWrap | ir.NoUnsignedWrap) {
		if !b.promised {
			return b
		}
		return r.Unbounded()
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
	return r.makeBounds(unsigned, signed)
}

func (r *Form) arithmeticBounds(v ir.Value) Bounds {
	in := r.F.Inst(v)
	if in.Sub == 0 {
		return r.fullBounds(v)
	}
	if r.agreesWithFullWidth(v) {
		return r.fullBounds(v)
	}
	if amount, ok := r.F.ConstValue(r.F.Arg(v, in.NumArgs()-1)); ok && amount > 0 && amount < int64(in.Sub) {
		if in.Op == ir.OpLShr || in.Op == ir.OpAShr {
			return r.ExtendedFrom(int(in.Sub)-int(amount), in.Op == ir.OpAShr)
		}
	}
	return r.ExtendedFrom(int(in.Sub), true)
}

// agreesWithFullWidth reports whether a word operation gives what the one on whole registers would.
func (r *Form) agreesWithFullWidth(v ir.Value) bool {
	in := r.F.Inst(v)
	width := int(in.Sub)
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return r.fullBounds(v).within(width, true)
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		if amount, ok := r.F.ConstValue(r.F.Arg(v, 1)); !ok || uint64(amount) >= uint64(width) {
			return false
		}
		return (in.Op == ir.OpShl || r.BoundsOf(r.F.Arg(v, 0)).within(width, in.Op == ir.OpAShr)) && r.fullBounds(v).within(width, true)
	}
	return false
}

// fullBounds bounds an operation as if it worked on whole registers.
func (r *Form) fullBounds(v ir.Value) Bounds {
	f := r.F
	in := f.Inst(v)
	if in.NumArgs() != 2 || in.Has(ir.Total) {
		return r.Unbounded()
	}
	a, b := r.BoundsOf(f.Arg(v, 0)), r.BoundsOf(f.Arg(v, 1))
	both := a.union(b)
	amount, constant := f.ConstValue(f.Arg(v, 1))
	shift := 0
	if constant {
		shift = int(amount) & (r.XLEN - 1)
	}
	switch in.Op {
	case ir.OpAnd, ir.OpUMin:
		return r.makeBounds(int(min(a.unsigned, b.unsigned)), int(both.signed))
	case ir.OpOr, ir.OpXor, ir.OpSMin, ir.OpSMax, ir.OpUMax:
		return both
	case ir.OpAdd:
		return r.makeBounds(int(both.unsigned)+1, int(both.signed)+1)
	case ir.OpSub:
		return r.makeBounds(r.XLEN, int(both.signed)+1)
	case ir.OpMul:
		return r.makeBounds(int(a.unsigned+b.unsigned), int(a.signed+b.signed))
	case ir.OpShl:
		if constant {
			return r.makeBounds(int(a.unsigned)+shift, int(a.signed)+shift)
		}
	case ir.OpLShr:
		return r.makeBounds(int(a.unsigned)-shift, r.XLEN)
	case ir.OpAShr:
		if int(a.unsigned) < r.XLEN {
			return r.makeBounds(int(a.unsigned)-shift, r.XLEN)
		}
		return r.makeBounds(r.XLEN, int(a.signed)-shift)
	case ir.OpUDiv, ir.OpURem:
		return r.makeBounds(int(a.unsigned), r.XLEN)
	case ir.OpSRem:
		return a
	}
	return r.Unbounded()
}
