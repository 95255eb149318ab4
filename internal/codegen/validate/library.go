package validate

import (
	"strings"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/lazy"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// This file knows the routines that lowering calls. It goes by libgcc's manual and not by package legal, so a call of
// the wrong one is noticed.

var blockRoutines = map[string]ir.Op{"memcpy": ir.OpMemCopy, "memmove": ir.OpMemMove, "memset": ir.OpMemSet}

// routineName splits a name of libgcc's into its stem, and the modes of its operands and result.
var routineName = lazy.Regexp(`^__([a-z]+?)(si|di|ti|sf|df)(si|di|ti|sf|df)?[23]?$`)

var modes = map[string]ir.Type{"si": ir.I32, "di": ir.I64, "ti": ir.I128, "sf": ir.F32, "df": ir.F64}

var (
	integerRoutines = map[string]ir.Op{
		"mul": ir.OpMul, "div": ir.OpSDiv, "udiv": ir.OpUDiv, "mod": ir.OpSRem, "umod": ir.OpURem,
		"float": ir.OpSIToFP, "floatun": ir.OpUIToFP,
	}
	floatRoutines = map[string]ir.Op{
		"add": ir.OpFAdd, "sub": ir.OpFSub, "mul": ir.OpFMul, "div": ir.OpFDiv,
		"extend": ir.OpFPExt, "trunc": ir.OpFPTrunc, "fix": ir.OpFPToSI, "fixuns": ir.OpFPToUI,
	}
	// whenUnordered has the result of each comparison if an operand is a NaN. Otherwise it is the sign of the difference.
	whenUnordered = map[string]int64{"eq": 1, "ne": 1, "lt": 1, "le": 1, "gt": -1, "ge": -1, "unord": 1}
)

// library evaluates a call that a pass has made.
func (r *run) library(name string, in *ir.Inst) (datum, error) {
	if op, ok := blockRoutines[name]; ok {
		return r.args[1], r.copyOrFill(op, r.args[1:])
	}
	parts := routineName().FindStringSubmatch(name)
	if parts == nil {
		return datum{}, errOpaque
	}
	stem, from, to := parts[1], modes[parts[2]], modes[choose(parts[3] == "", parts[2], parts[3])]

	// The operands may have come in halves.
	sig := &r.f.Calls[in.Aux].Signature
	var all bitvec.Vec
	for i, p := range sig.Params {
		all = r.args[i+1].Trunc(p.Type.Bits()).Concat(all)
	}
	var args []bitvec.Vec
	for start := 0; start < all.Width(); start += from.Bits() {
		args = append(args, all.Extract(start, from.Bits()))
	}

	var result bitvec.Vec
	op := choose(strings.HasSuffix(parts[2], "f"), floatRoutines, integerRoutines)[stem]
	switch _, compares := whenUnordered[stem]; {
	case compares && len(args) == 2:
		result = bitvec.FromInt(32, compareFloats(stem, from, args))
	case op != ir.OpInvalid && op.Arity() == len(args):
		computed, _ := eval.Scalar(&ir.Inst{Op: op, Type: to}, from, args...)
		result = computed.Value
	}
	if result.Width() != eval.Width(sig.Result.Type) {
		return datum{}, errOpaque
	}
	return datum{Vec: r.receive(result, sig.Result, in.Type)}, nil
}

func compareFloats(stem string, t ir.Type, args []bitvec.Vec) int64 {
	holds := func(p ir.Pred) bool {
		result, _ := eval.Scalar(&ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: uint8(p)}, t, args...)
		return !result.Value.IsZero()
	}
	switch {
	case holds(ir.FUNO):
		return whenUnordered[stem]
	case stem == "unord", holds(ir.FOEQ):
		return 0
	}
	return choose[int64](holds(ir.FOLT), -1, 1)
}
