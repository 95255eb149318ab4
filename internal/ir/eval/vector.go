package eval

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

func laneOf(t ir.Type, vector bitvec.Vec, i int) bitvec.Vec {
	return vector.Extract(i*t.Bits(), t.Bits())
}

// laneWise applies a scalar operation to each lane of the operands that are vectors.
func laneWise(f *ir.Func, v ir.Value, from ir.Type, args []bitvec.Vec) (Result, bool) {
	in := *f.Inst(v)
	in.Type = in.Type.Elem()
	var whole Result
	var overflows bitvec.Vec
	lanes := make([]bitvec.Vec, len(args))
	for i := range from.Lanes() {
		for n, arg := range args {
			if lanes[n] = arg; f.Type(f.Arg(v, n)).IsVector() {
				lanes[n] = laneOf(f.Type(f.Arg(v, n)), arg, i)
			}
		}
		lane, ok := Scalar(&in, from.Elem(), lanes...)
		if !ok {
			return whole, false
		}
		if in.Op.ChecksOverflow() {
			overflows = lane.Value.Extract(from.Bits(), 1).Concat(overflows)
			lane.Value = lane.Value.Trunc(from.Bits())
		}
		whole = Result{lane.Value.Concat(whole.Value), whole.Raised | lane.Raised, whole.Undefined || lane.Undefined}
	}
	whole.Value = overflows.Concat(whole.Value)
	return whole, true
}

// structural evaluates the operations that move members and lanes.
func structural(f *ir.Func, v ir.Value, from ir.Type, args []bitvec.Vec) (Result, bool) {
	in := f.Inst(v)
	var result Result
	switch in.Op {
	case ir.OpExtract:
		result.Value = Member(from, args[0], int(in.Aux))
	case ir.OpInsert:
		result.Value = args[0].Insert(memberStart(from, int(in.Aux)), args[1])
	case ir.OpBuild:
		for _, arg := range args {
			result.Value = arg.Concat(result.Value)
		}
	case ir.OpExtractLane:
		i := args[1].Amount(from.Lanes())
		result = Result{Value: laneOf(from, args[0], i), Undefined: i == from.Lanes()}
	case ir.OpInsertLane:
		i := args[2].Amount(from.Lanes())
		result = Result{Value: args[0].Insert(i*from.Bits(), args[1]), Undefined: i == from.Lanes()}
	case ir.OpShuffle:
		both := args[1].Concat(args[0])
		for i := range in.Type.Lanes() {
			source := max(f.Masks[in.Aux].Source(i, from.Lanes()), 0)
			result.Value = laneOf(from, both, source).Concat(result.Value)
		}
	case ir.OpSplat:
		result.Value = splat(args[0], in.Type.Lanes())
	case ir.OpStepVector:
		for i := range in.Type.Lanes() {
			result.Value = bitvec.New(in.Type.Bits(), uint64(i)).Concat(result.Value)
		}
	case ir.OpReduce:
		return reduce(in, f.Type(f.Arg(v, len(args)-1)), args)
	default:
		return result, false
	}
	return result, true
}

func reduce(in *ir.Inst, t ir.Type, args []bitvec.Vec) (result Result, ok bool) {
	if t.IsScalable() {
		return result, false
	}
	vector, first := args[len(args)-1], 2-len(args)
	result.Value, ok = laneOf(t, args[0], 0), true
	for i := first; ok && i < t.Lanes(); i++ {
		result, ok = Scalar(&ir.Inst{Op: ir.Op(in.Sub), Type: in.Type}, in.Type, result.Value, laneOf(t, vector, i))
	}
	return result, ok
}
