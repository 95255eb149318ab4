package validate

import (
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// This file evaluates the pure instructions of the original, and tracks which results a compiler may change.

// datum is a value in a run.
type datum struct {
	bitvec.Vec
	// unknown has the bits that are poison, undefined or the compiler's choice. It may be empty if there are none.
	unknown bitvec.Vec
}

func (d datum) isUnknown() bool { return !d.unknown.IsZero() }

func (d datum) mask() bitvec.Vec { return d.unknown.ZExt(d.Width()) }

func (d datum) allUnknown() datum { return datum{d.Vec, bitvec.Ones(d.Width())} }

// concat puts d above low.
func (d datum) concat(low datum) datum {
	if !d.isUnknown() && !low.isUnknown() {
		return datum{Vec: d.Concat(low.Vec)}
	}
	return datum{d.Concat(low.Vec), d.mask().Concat(low.mask())}
}

func (d datum) extract(start, width int) datum {
	if !d.isUnknown() {
		return datum{Vec: d.Extract(start, width)}
	}
	return datum{d.Extract(start, width), d.unknown.Extract(start, width)}
}

// allows reports whether bits agree with all that is known of d.
func (d datum) allows(bits bitvec.Vec) bool { return d.Xor(bits).And(d.mask().Not()).IsZero() }

// inLanes makes each lane of d unknown as a whole if any of its bits is, as poison would.
func (d datum) inLanes(t ir.Type) datum {
	if !d.isUnknown() || t.IsAggregate() {
		return d
	}
	var whole datum
	for i := range max(t.Lanes(), 1) {
		lane := d.extract(i*t.Bits(), t.Bits())
		whole = choose(lane.isUnknown(), lane.allUnknown(), lane).concat(whole)
	}
	return whole
}

func (r *run) exactly(in *ir.Inst) (datum, error) {
	f := r.f
	switch {
	case in.Op.Class() == ir.ClassStructure && in.Op != ir.OpReduce, in.Op == ir.OpBitcast, in.Op == ir.OpFreeze:
		// What a freeze picks is the compiler's choice, so it stays unknown.
		return r.moveBits(in)
	case in.Op == ir.OpReduce:
		return r.reduce(in)
	case in.Op == ir.OpSelect && !f.Type(f.Arg(r.at, 0)).IsVector():
		return r.exactLane(in, ir.I1, r.args)
	case !f.Type(f.Arg(r.at, 0)).IsVector():
		return r.exactLane(in, f.Type(f.Arg(r.at, 0)), r.args)
	case in.Type.IsAggregate(), in.Op == ir.OpJoin, in.Op == ir.OpHalf:
		return datum{}, errOpaque
	}
	scalar, from := *in, f.Type(f.Arg(r.at, 0))
	scalar.Type = in.Type.Elem()
	var whole datum
	lanes := make([]datum, len(r.args))
	for i := range from.Lanes() {
		for n, arg := range f.Args(r.at) {
			if lanes[n] = r.args[n]; f.Type(arg).IsVector() {
				lanes[n] = r.args[n].extract(i*f.Type(arg).Bits(), f.Type(arg).Bits())
			}
		}
		lane, err := r.exactLane(&scalar, from.Elem(), lanes)
		if err != nil {
			return whole, err
		}
		whole = lane.concat(whole)
	}
	return whole, nil
}

// moveBits evaluates an operation that only rearranges bits, which it then does to their unknown ones too.
func (r *run) moveBits(in *ir.Inst) (datum, error) {
	values, masks := make([]bitvec.Vec, len(r.args)), make([]bitvec.Vec, len(r.args))
	for i, arg := range r.args {
		values[i], masks[i] = arg.Vec, arg.mask()
	}
	result, ok := eval.Inst(r.f, r.at, values...)
	if !ok {
		return datum{}, errOpaque
	}
	d, last := datum{Vec: result.Value}, len(r.args)-1
	if in.Op == ir.OpExtractLane || in.Op == ir.OpInsertLane {
		if result.Undefined || r.args[last].isUnknown() {
			return d.allUnknown(), nil
		}
		masks[last] = values[last] // the index
	}
	if in.Op != ir.OpStepVector {
		moved, _ := eval.Inst(r.f, r.at, masks...)
		d.unknown = moved.Value
	}
	if in.Op == ir.OpShuffle {
		for i, source := range r.f.Masks[in.Aux].List {
			if source < 0 {
				d.unknown = d.unknown.Insert(i*in.Type.Bits(), bitvec.Ones(in.Type.Bits()))
			}
		}
	}
	return d.inLanes(in.Type), nil
}

func (r *run) reduce(in *ir.Inst) (total datum, err error) {
	last := len(r.args) - 1
	t := r.f.Type(r.f.Arg(r.at, last))
	combine := ir.Inst{Op: ir.Op(in.Sub), Type: in.Type, Flags: in.Flags}
	total = r.args[0].extract(0, t.Bits()) // the start, or else the first lane
	for i := 1 - last; i < t.Lanes() && err == nil; i++ {
		total, err = r.exactLane(&combine, in.Type, []datum{total, r.args[last].extract(i*t.Bits(), t.Bits())})
	}
	return total, err
}

func (r *run) exactLane(in *ir.Inst, from ir.Type, args []datum) (datum, error) {
	if in.Op == ir.OpSelect {
		chosen := choose(args[0].IsZero(), args[2], args[1])
		return choose(args[0].isUnknown() || in.Has(ir.Fast), chosen.allUnknown(), chosen), nil
	}
	r.bits = r.bits[:0]
	for _, arg := range args {
		r.bits = append(r.bits, arg.Vec)
	}
	settleRounding(in, r.bits)
	result, ok := eval.Scalar(in, from, r.bits...)
	unknown := slices.ContainsFunc(args, datum.isUnknown)
	if !ok || in.Op.IsDivision() && (unknown || result.Undefined) {
		return datum{}, errOpaque
	}
	d := datum{Vec: result.Value}
	if unknown || result.Undefined || eval.BreaksPromise(in, r.bits...) || r.isLeftOpen(in, from, result.Value) {
		return d.allUnknown(), nil
	}
	return d, nil
}

// isLeftOpen reports whether the IR allows another result than the one that eval gives for the operands in r.bits.
func (r *run) isLeftOpen(in *ir.Inst, from ir.Type, result bitvec.Vec) bool {
	args := r.bits
	if in.Op == ir.OpPtrAdd {
		return in.Has(ir.InBounds) && r.leavesObject(args[0].Uint64(), result.Uint64())
	}
	if !in.Op.UsesFloats() {
		return false
	}
	if in.Has(ir.Fast) || in.Type.IsFloat() && isOfClass(in.Type, result, nanClasses) {
		return true // the bits of a NaN are not fixed
	}
	switch in.Op {
	case ir.OpFMulAdd:
		product, _ := eval.Scalar(&ir.Inst{Op: ir.OpFMul, Type: from}, from, args[0], args[1])
		apart, _ := eval.Scalar(&ir.Inst{Op: ir.OpFAdd, Type: from}, from, product.Value, args[2])
		return !apart.Value.Equal(result)
	case ir.OpFMin, ir.OpFMax:
		// LLVM's minnum may pass on a signalling NaN, and either zero.
		return isOfClass(from, args[0], nanClasses) || isOfClass(from, args[1], nanClasses) || isOfClass(from, result, zeroClasses)
	}
	return false
}

// Masks of OpFClass.
const (
	nanClasses  = 0x003
	zeroClasses = 0x060
)

// isOfClass errs towards yes, for a format that is not evaluated.
func isOfClass(t ir.Type, bits bitvec.Vec, classes int64) bool {
	result, ok := eval.Scalar(&ir.Inst{Op: ir.OpFClass, Type: ir.I1, Aux: classes}, t, bits)
	return !ok || !result.Value.IsZero()
}
