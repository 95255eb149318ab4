package riscv

import (
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/regalloc"
	"rivet/internal/isa"
)

const shortBytes, longBytes = 2, 4

// chooseShortRegisters exchanges registers so that more instructions have a compressed form.
func (w *Backend) chooseShortRegisters() {
	// To a handler every register is one that must be saved.
	if !w.forSize || !w.compresses || w.global.Interrupt != "" {
		return
	}
	w.recolourer.Run(w.code, regalloc.Encoding{
		Allocated: uint32(mir.SetOf(w.machine.Classes[classX].Order...)[0]),
		Favoured:  shortRegisters,
		Bytes:     func(i mir.Inst) int { return w.sizeOf(w.code, i) },
		Free: func(i mir.Inst) bool {
			d := &w.code.Insts[i]
			if in := w.instr(d.Op); in != nil {
				// A jump through ra or t0 would be taken for a return.
				return !in.Ext.Custom() && !in.IsVector() && len(in.Rules()) == 0 && d.Op != w.ops.jalr && !d.Is(wholeLoop) && !hasPair(in)
			}
			return d.Op != emit.InlineAsm
		},
	})
}

func hasPair(in *isa.Instr) bool {
	return slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Pair })
}

// sizeOf estimates the bytes of an allocated instruction once it is linked, where all that it refers to is near.
func (t *Target) sizeOf(code *mir.Func, i mir.Inst) int {
	op, operands := code.Insts[i].Op, code.Operands(i)
	shortest := longBytes
	if t.compresses {
		shortest = shortBytes
	}
	switch {
	case isNote(op), op == mir.Copy && operands[0].Ref == operands[1].Ref:
		return 0
	case op == mir.Copy || op == mir.Spill || op == mir.Reload || op == mir.Jump:
		return shortest
	case op == emit.Address:
		return longBytes + shortest
	case op == emit.LoadImmediate:
		return longBytes*t.sequences.For(operands[1].Imm).Len - longBytes + shortest
	case op < emit.FirstDescribed:
		return longBytes
	}
	in := t.instr(op)
	if !t.compresses || !in.Compressible() {
		return in.Length
	}
	var values isa.Values
	for n := range in.Operands {
		switch o := &operands[n]; o.Kind {
		case mir.KindReg:
			values[n] = int64(o.Reg() % isa.MaxRegisters)
		case mir.KindImm:
			values[n] = o.Imm
		case mir.KindSlot:
			values[n] = int64(t.xlen) // some small offset
		case mir.KindBlock:
		default:
			return in.Length
		}
	}
	if short, _ := in.Compress(&values); short != nil {
		return short.Length
	}
	return in.Length
}
