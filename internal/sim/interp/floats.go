package interp

import (
	"math"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/sim/hart"
)

// evaluate carries out a float operation exactly, and reports false if its rounding mode is not valid.
// A result that is a float is boxed, so that it can go straight to a register.
func (e *Engine) evaluate(u *microOp) bool {
	r, call := &e.hart.Slots, &e.evaluations[u.extra()]
	width := 64
	if call.Type.IsFloat() {
		width = call.Type.Bits()
	}
	if call.Op == ir.OpFMA && hostRounds(r, u) {
		if value, ok := hostFMA(call.Type, r[u.a], r[u.b], r[u.c()]); ok {
			r[u.d] = hart.Box(value, width)
			return true
		}
	}
	slots, args := [...]hart.Slot{u.a, u.b, u.c(), hart.X0}, e.operands[:call.NumArgs()]
	if call.Has(ir.Strict) && call.Op.Rounds() {
		if slots[len(args)-1] = u.rounding(); u.rounding() == hart.FRM && r[hart.FRM] > uint64(ir.RoundNearestAway) {
			return false
		}
	}
	for n := range args {
		args[n] = bitvec.New(call.Types[n].Bits(), r[slots[n]])
	}
	result, ok := eval.Scalar(call.Inst, call.Types[0], args...)
	if ok {
		r[u.d] = hart.Box(result.Value.Uint64(), width)
		r[hart.FFlags] |= uint64(result.Raised)
	}
	return ok
}

func hostFMA(t ir.Type, a, b, c uint64) (value uint64, ok bool) {
	switch t {
	case ir.F64:
		value = math.Float64bits(math.FMA(double(a), double(b), double(c)))
		return value, ordinary64(value)
	case ir.F32:
		// The product is exact as a double. Rounding the sum twice goes wrong only from a tie.
		const lost, tie = 1<<29 - 1, 1 << 28
		sum := float64(single(a))*float64(single(b)) + float64(single(c))
		rounded := math.Float32bits(float32(sum))
		return uint64(rounded), ordinary32(rounded) && math.Float64bits(sum)&lost != tie
	}
	return 0, false
}

// relation returns the one ordered predicate that holds of two numbers, or 0 if one is a NaN.
func relation(a, b float64) uint64 {
	return bit(a < b)*uint64(ir.FOLT) | bit(a == b)*uint64(ir.FOEQ) | bit(a > b)*uint64(ir.FOGT)
}

const box32 = 0xffffffff << 32

func single(boxed uint64) float32 { return math.Float32frombits(uint32(boxed)) }
func double(value uint64) float64 { return math.Float64frombits(value) }

// hostRounds reports whether the host's arithmetic will do for an ordinary result: it rounds to
// nearest, and need not tell whether it was exact once that flag is up.
func hostRounds(r *[1 << 16]uint64, u *microOp) bool {
	return r[u.rounding()] == uint64(softfloat.NearestEven) && r[hart.FFlags]&uint64(softfloat.Inexact) != 0
}

// A result is ordinary if it is finite and above the lowest binade of normal numbers, so that no
// overflow, underflow or invalid operation can have made it.

func ordinary32(value uint32) bool { return value>>23&0xff-2 < 0xff-2 }
func ordinary64(value uint64) bool { return value>>52&0x7ff-2 < 0x7ff-2 }
