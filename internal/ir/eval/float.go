package eval

import (
	"math"
	"math/big"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
)

func formatOf(t ir.Type) (softfloat.Format, bool) {
	if t.Kind() == ir.KindBFloat {
		return softfloat.BFloat, true
	}
	return softfloat.FormatOf(t.Bits())
}

func float(in *ir.Inst, from ir.Type, args []bitvec.Vec) (Result, bool) {
	sign := bitvec.MinSigned(args[0].Width())
	switch in.Op {
	case ir.OpFNeg:
		return Result{Value: args[0].Xor(sign)}, true
	case ir.OpFAbs:
		return Result{Value: args[0].And(sign.Not())}, true
	case ir.OpCopySign:
		return Result{Value: args[0].Xor(args[0].Xor(args[1]).And(sign))}, true
	}
	mode := softfloat.NearestEven
	switch {
	case in.Has(ir.Strict) && in.Op.Rounds():
		mode = softfloat.Rounding(args[len(args)-1].Amount(255))
	case in.Op == ir.OpFRound && in.Sub != ir.RoundDynamic:
		mode = softfloat.Rounding(in.Sub)
	case in.Op.ConvertsFloat() && in.Type.Kind() == ir.KindInt:
		mode = softfloat.TowardZero
	}
	if mode == softfloat.Rounding(ir.RoundToOdd) {
		mode = softfloat.ToOdd
	} else if mode > softfloat.NearestAway {
		return Result{}, false
	}
	result, ok := rounded(in, from, args, mode)
	if !in.Has(ir.Strict) {
		result.Raised = 0
	}
	return result, ok
}

func rounded(in *ir.Inst, from ir.Type, args []bitvec.Vec, mode softfloat.Rounding) (Result, bool) {
	if in.Op == ir.OpSIToFP || in.Op == ir.OpUIToFP {
		from = in.Type
	}
	format, ok := formatOf(from)
	if !ok {
		return Result{}, false
	}
	a, b := args[0].Uint64(), args[min(1, len(args)-1)].Uint64()
	var bits uint64
	var raised softfloat.Flags
	switch in.Op {
	case ir.OpFAdd:
		bits, raised = format.Add(a, b, mode)
	case ir.OpFSub:
		bits, raised = format.Sub(a, b, mode)
	case ir.OpFMul:
		bits, raised = format.Mul(a, b, mode)
	case ir.OpFDiv:
		bits, raised = format.Div(a, b, mode)
	case ir.OpFRem:
		// A remainder is exact, so any wider format gives it.
		remainder := math.Mod(toHost(format, a), toHost(format, b))
		bits, _ = softfloat.Double.Convert(format, math.Float64bits(remainder), mode)
	case ir.OpFMin, ir.OpFMinimum:
		bits, raised = format.Min(a, b)
	case ir.OpFMax, ir.OpFMaximum:
		bits, raised = format.Max(a, b)
	case ir.OpFMA, ir.OpFMulAdd:
		bits, raised = format.FMA(a, b, args[2].Uint64(), mode)
	case ir.OpFSqrt:
		bits, raised = format.Sqrt(a, mode)
	case ir.OpFRound:
		bits, raised = format.RoundToIntegral(a, mode)
		raised &^= softfloat.Inexact
	case ir.OpFClass:
		// LLVM's mask has the two NaN classes at the bottom, where softfloat's has them on top.
		class := int64(format.Class(a))
		return Result{Value: bitvec.FromBool((class&0xff<<2|class>>8)&in.Aux != 0)}, true
	case ir.OpFPTrunc, ir.OpFPExt:
		var to softfloat.Format
		if to, ok = formatOf(in.Type); ok {
			bits, raised = format.Convert(to, a, mode)
		}
	case ir.OpSIToFP, ir.OpUIToFP:
		bits, raised = fromInteger(format, args[0], in.Op == ir.OpSIToFP, mode)
	case ir.OpFCmp:
		return compareFloats(in, format, a, b), true
	default:
		return toInteger(in, format, a, mode), true
	}
	if (in.Op == ir.OpFMinimum || in.Op == ir.OpFMaximum) && (format.IsNaN(a) || format.IsNaN(b)) {
		bits = format.NaN()
	}
	return Result{Value: bitvec.New(in.Type.Bits(), bits), Raised: raised}, ok
}

func toHost(format softfloat.Format, a uint64) float64 {
	bits, _ := format.Convert(softfloat.Double, a, softfloat.NearestEven)
	return math.Float64frombits(bits)
}

func compareFloats(in *ir.Inst, format softfloat.Format, a, b uint64) Result {
	equal, raised := format.Equal(a, b)
	less, signaled := format.Less(a, b)
	if in.Has(ir.Signaling) {
		raised = signaled
	}
	outcome := ir.FOGT
	switch {
	case equal:
		outcome = ir.FOEQ
	case less:
		outcome = ir.FOLT
	case format.IsNaN(a) || format.IsNaN(b):
		outcome = ir.FUNO
	}
	return Result{Value: bitvec.FromBool(in.Pred()&outcome != 0), Raised: raised}
}

func fromInteger(format softfloat.Format, a bitvec.Vec, signed bool, mode softfloat.Rounding) (uint64, softfloat.Flags) {
	negative := signed && a.IsNegative()
	if negative {
		a = a.Neg()
	}
	scale := max(a.BitLen()-64, 0)
	leading := a.Extract(scale, 64).Uint64()
	if a.TrailingZeros() < scale {
		leading |= 1
	}
	return format.FromScaled(negative, leading, scale, mode)
}

func toInteger(in *ir.Inst, format softfloat.Format, a uint64, mode softfloat.Rounding) Result {
	width := in.Type.Bits()
	signed := in.Op == ir.OpFPToSI || in.Op == ir.OpFPToSISat
	var result Result
	switch {
	case width > 64:
		result = toWideInteger(format, a, width, signed, mode)
	case signed:
		value, raised := format.ToInt(a, width, mode)
		result = Result{Value: bitvec.FromInt(width, value), Raised: raised}
	default:
		value, raised := format.ToUint(a, width, mode)
		result = Result{Value: bitvec.New(width, value), Raised: raised}
	}
	if in.Op == ir.OpFPToSI || in.Op == ir.OpFPToUI {
		result.Undefined = !in.Has(ir.Strict) && result.Raised&softfloat.Invalid != 0
	} else if format.IsNaN(a) {
		result.Value = bitvec.Zero(width)
	}
	return result
}

func toWideInteger(format softfloat.Format, a uint64, width int, signed bool, mode softfloat.Rounding) Result {
	least, greatest := bitvec.Zero(width), bitvec.Ones(width)
	if signed {
		least, greatest = bitvec.MinSigned(width), bitvec.MaxSigned(width)
	}
	whole, raised := format.RoundToIntegral(a, mode)
	number := toHost(format, whole)
	if !math.IsNaN(number) && !math.IsInf(number, 0) {
		exact, _ := big.NewFloat(number).Int(nil)
		if exact.Cmp(least.SignedBig()) >= 0 && exact.Cmp(greatest.Big()) <= 0 {
			return Result{Value: bitvec.FromBig(width, exact), Raised: raised}
		}
	}
	return Result{Value: choose(number < 0, least, greatest), Raised: softfloat.Invalid}
}
