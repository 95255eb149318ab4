package regform

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// Bounds is what is known of the bits of a register. The zero value is that of a value not reached yet, which is
// where loops start from. The lattice and the rule for each operation are package analysis's; this file adds what
// register form does to them.
type Bounds struct {
	analysis.Known
	// promised says that they rest on the flags of a truncation, which poison does not keep.
	promised bool
}

func (b Bounds) union(c Bounds) Bounds { return Bounds{b.Join(c.Known), b.promised || c.promised} }

// Unbounded is the bounds of a value of which nothing is known.
func (r *Form) Unbounded() Bounds { return Bounds{Known: r.unknown} }

// ExtendedFrom is the bounds of a value that is extended from a width.
func (r *Form) ExtendedFrom(width int, signed bool) Bounds {
	return Bounds{Known: analysis.Extended(r.XLEN, width, signed)}
}

// BoundsOf returns what FindBounds found for v.
func (r *Form) BoundsOf(v ir.Value) Bounds {
	in := r.F.Inst(v)
	switch {
	case in.Type != r.X:
		return r.Unbounded()
	case in.Op == ir.OpConst:
		return Bounds{Known: analysis.Constant(r.XLEN, in.Aux)}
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
	r.bounds, r.changed = reuse.Zeroed(r.bounds, len(f.Insts)), reuse.Zeroed(r.changed, len(f.Insts))
	r.carried = r.carried[:0]
	order := r.CFG.Order
	for round := uint8(0); len(order) > 0; round++ {
		for _, b := range order {
			for v := range f.Values(b) {
				switch in := f.Inst(v); {
				case in.Type != r.X:
				case in.Op == ir.OpPhi:
					r.setBounds(v, r.bounds[v].union(r.mergedBounds(v)), round)
					if preds := r.CFG.Preds(b); round == 0 && r.CFG.Index(preds[len(preds)-1]) >= r.CFG.Index(b) {
						r.carried = append(r.carried, v)
					}
				case round == 0 || r.hasChangedOperand(v, round):
					r.setBounds(v, Bounds{r.deduce(v).Known, r.restsOnPromise(v)}, round)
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
				r.setBounds(phi, Bounds{r.widened(phi, merged).Known, merged.promised}, round+1)
				first = min(first, r.CFG.Index(f.Inst(phi).Block))
			}
		}
		order = r.CFG.Order[first:]
	}
}

// setBounds also notes the round in which the users of v must be looked at again.
func (r *Form) setBounds(v ir.Value, b Bounds, round uint8) {
	if round == 0 || b != r.bounds[v] {
		r.bounds[v], r.changed[v] = b, round
	}
}

func (r *Form) hasChangedOperand(v ir.Value, round uint8) bool {
	return slices.ContainsFunc(r.F.Args(v), func(x ir.Value) bool { return r.changed[x] == round })
}

// widened rounds the bounds of a phi up to its own width, or else to none, so that a counter
// does not take a round for each bit.
func (r *Form) widened(phi ir.Value, b Bounds) Bounds {
	width := r.widthOf(phi)
	if b.Fits(width, false) && width < WordBits {
		return Bounds{Known: analysis.Extended(r.XLEN, width, false).Meet(analysis.Extended(r.XLEN, max(width, b.Signed()), true))}
	}
	if b.Fits(width, true) {
		return r.ExtendedFrom(width, true)
	}
	if b.Fits(width, false) {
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
	merged.Known = merged.Lengths() // single bits of a counter would take a round each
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
		return Bounds{Known: r.BoundsOf(f.Arg(v, 0)).ExtendedFrom(int(in.Aux), true)}
	case ir.OpSelectCmp:
		return r.BoundsOf(f.Arg(v, 2)).union(r.BoundsOf(f.Arg(v, 3)))
	case ir.OpFPToSI, ir.OpFPToUI, ir.OpBitcast:
		if in.Sub != 0 {
			return r.ExtendedFrom(int(in.Sub), true)
		}
	default:
		if in.Op.Class() == ir.ClassInteger && in.Op != ir.OpSExtIn {
			return Bounds{Known: r.knownAt(v, r.OperationWidth(in))}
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
		return slices.ContainsFunc(r.F.Args(v), func(x ir.Value) bool { b := r.BoundsOf(x); return b.promised && b.Unsigned() <= 1 })
	}
	return slices.ContainsFunc(r.F.Args(v), func(x ir.Value) bool { return r.bounds[x].promised })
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
	known := b.Known
	if in.Has(ir.NoSignedWrap) && b.Fits(from, true) {
		known = known.Meet(analysis.Extended(r.XLEN, to, true))
	}
	if in.Has(ir.NoUnsignedWrap) && (b.Fits(from, true) || b.Fits(from, false)) {
		if in.Has(ir.NoSignedWrap) {
			to--
		}
		known = known.Meet(analysis.Extended(r.XLEN, to, false))
	}
	return Bounds{Known: known.Lengths()}
}

// agreesWithFullWidth reports whether a word operation gives what the one on whole registers would.
func (r *Form) agreesWithFullWidth(v ir.Value) bool {
	in := r.F.Inst(v)
	width := int(in.Sub)
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		return r.knownAt(v, r.XLEN).Fits(width, true)
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		if amount, ok := r.F.ConstValue(r.F.Arg(v, 1)); !ok || uint64(amount) >= uint64(width) {
			return false
		}
		return (in.Op == ir.OpShl || r.BoundsOf(r.F.Arg(v, 0)).Fits(width, in.Op == ir.OpAShr)) && r.knownAt(v, r.XLEN).Fits(width, true)
	}
	return false
}

// knownAt returns what is known of integer arithmetic if it works on so many low bits, and sign-extends its result.
func (r *Form) knownAt(v ir.Value, width int) analysis.Known {
	in, args := r.F.Inst(v), r.F.Args(v)
	a, result := r.BoundsOf(args[0]).Resize(width, false), analysis.Unknown(width)
	switch {
	case len(args) == 1:
		result = analysis.Unary(in.Op, a)
	case len(args) == 2 && !in.Has(ir.Total):
		b := r.BoundsOf(args[1]).Resize(width, false)
		if in.Op.IsShift() { // its amount is taken modulo the width
			b = b.ExtendedFrom(bits.Len(uint(width-1)), false)
		}
		result = analysis.Binary(in.Op, a, b)
	}
	return result.Resize(r.XLEN, true)
}
