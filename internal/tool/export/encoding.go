package export

import (
	"slices"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// Run is a run of bits of an encoding: fixed ones, or consecutive bits of one operand.
type Run struct {
	High, Low int
	Operand   int // an index into Instr.Operands, or -1
	From      int // the operand's bit that lies at Low
	Value     uint64
}

// Width returns the number of bits.
func (r Run) Width() int { return r.High - r.Low + 1 }

// Runs splits an encoding, most significant bits first. Fixed bits are split where the standard
// formats have the major opcode and funct3.
func Runs(in *isa.Instr) (runs []Run) {
	for low := 0; low < 8*in.Length; {
		run := Run{High: low, Low: low, Operand: -1}
		if i := slices.IndexFunc(in.Fields, func(f isa.Field) bool { return int(f.At) == low }); i >= 0 {
			f := in.Fields[i]
			run.High, run.Operand, run.From = low+int(f.Len)-1, int(f.Operand), int(f.From)
		} else {
			boundaries := []int{7, 12, 15, 20, 25, 32}
			if in.Length == 2 {
				boundaries = []int{2, 13}
			}
			for next := low + 1; next < 8*in.Length && in.Mask>>next&1 != 0 && !slices.Contains(boundaries, next); next++ {
				run.High = next
			}
			run.Value = in.Match >> low & (1<<run.Width() - 1)
		}
		runs, low = append(runs, run), run.High+1
	}
	slices.Reverse(runs)
	return runs
}

// Relocation returns the psABI's relocation for a pc-relative operand, if it lies as the operand
// of a standard branch or jump does.
func Relocation(in *isa.Instr, operand int) (kind obj.RelocType, ok bool) {
	var runs []obj.BitRun
	for _, f := range in.Fields {
		if int(f.Operand) == operand {
			runs = append(runs, obj.BitRun{From: f.From, To: f.At, Width: f.Len})
		}
	}
	kind = obj.AppendPCRel(nil, obj.Reloc{}, runs)[0].Type
	return kind, kind.Field() != nil && in.Operands[operand].Signed // the standard ones all reach backwards too
}
