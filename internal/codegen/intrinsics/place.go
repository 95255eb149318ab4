package intrinsics

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Place adds the ir.OpInstr of a scalar instruction, with flags beyond those of its effects, and returns its results.
// There is an input for each of the summary's.
func Place(b *ir.Builder, in *isa.Instr, flags ir.Flags, inputs []ir.Value) []ir.Value {
	s := in.Summary()
	return resultsOf(b, s, b.Emit(ir.Inst{Op: ir.OpInstr, Type: s.ResultType(), Aux: int64(in.ID), Flags: s.Flags() | flags}, inputs...))
}

// resultsOf takes apart a value of an instruction's result type.
func resultsOf(b *ir.Builder, s *isa.Summary, v ir.Value) []ir.Value {
	if len(s.Results) == 1 {
		return []ir.Value{v}
	}
	results := make([]ir.Value, len(s.Results))
	for i := range results {
		results[i] = b.Extract(v, i)
	}
	return results
}

// Convert gives a scalar another type, as a register would hold it: it keeps its low bits.
func Convert(b *ir.Builder, v ir.Value, to ir.Type, signed bool) ir.Value {
	if b.F.Type(v) == to {
		return v
	}
	v = b.Resize(to.AsInt(), asInteger(b, v), signed)
	if to.IsPtr() {
		return b.Op(ir.OpIntToPtr, to, v)
	}
	return b.Convert(ir.OpBitcast, to, v)
}

func asInteger(b *ir.Builder, v ir.Value) ir.Value {
	t := b.F.Type(v)
	if t.IsPtr() {
		return b.Op(ir.OpPtrToInt, t.AsInt(), v)
	}
	return b.Convert(ir.OpBitcast, t.AsInt(), v)
}
