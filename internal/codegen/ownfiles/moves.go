package ownfiles

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/ir/fold"
	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
)

// cross replaces a bitcast into or out of a file by described moves.
func (w *Worker) cross(v ir.Value) error {
	f := w.f
	b, from, to := fold.Before(f, v), f.Arg(v, 0), f.Type(v)
	switch t := f.Type(from); {
	case to.IsOwn():
		if entered := w.enter(&b, from, to); entered != ir.None {
			f.Replace(v, entered)
			return nil
		}
		return w.missingMove(v, to, "puts an integer into", "name[ad] = x[rs1]")
	case t.IsOwn():
		if left := w.leave(&b, from, t); left != ir.None {
			f.Replace(v, left)
			return nil
		}
		return w.missingMove(v, t, "takes all the bits out of", "x[rd] = name[ad]")
	}
	return nil
}

func (w *Worker) missingMove(v ir.Value, t ir.Type, does, example string) error {
	file := w.set.Files[t.OwnFile()]
	return w.f.Errorf(v, "no instruction only %s a register of %s, which this code needs", does, file.Name).
		Notef("describe moves such as `%s`, a part at a time if need be, or a load and a store", example).
		Notef("without them, a value can only pass from one intrinsic to the next within a function, at -O1 or above")
}

func (w *Worker) enter(b *ir.Builder, integer ir.Value, t ir.Type) ir.Value {
	f, ways, word := w.f, w.ways[t], ir.Int(w.set.XLEN)
	switch {
	case f.IsConst(integer, 0) && ways.Clear != nil:
		return w.place(b, ways.Clear, f.Undef(t), nil)
	case ways.Write != nil:
		value := f.Undef(t)
		for _, m := range ways.Write {
			value = w.place(b, &m, value, func(p transfer.Piece) ir.Value {
				if p.Low == 0 {
					return b.Resize(word, integer, false)
				}
				return b.Resize(word, b.BinaryImm(ir.OpLShr, integer, int64(p.Low)), false)
			})
		}
		return value
	case ways.Load != nil:
		pointer, cell, align := w.temporary(t)
		b.Store(pointer, b.Resize(cell, integer, false), align)
		return w.place(b, ways.Load, f.Undef(t), func(transfer.Piece) ir.Value { return b.Op(ir.OpPtrToInt, word, pointer) })
	}
	return ir.None
}

func (w *Worker) leave(b *ir.Builder, value ir.Value, t ir.Type) ir.Value {
	ways, integer := w.ways[t], ir.Int(t.Bits())
	if ways.Read == nil {
		if ways.Store == nil {
			return ir.None
		}
		pointer, cell, align := w.temporary(t)
		w.place(b, ways.Store, value, func(transfer.Piece) ir.Value { return b.Op(ir.OpPtrToInt, ir.Int(w.set.XLEN), pointer) })
		return b.Resize(integer, b.Load(cell, pointer, align), false)
	}
	whole := ir.None
	for _, m := range ways.Read {
		results, s := w.place(b, &m, value, nil), m.Instr.Summary()
		for _, p := range m.Pieces {
			part := results
			if len(s.Results) > 1 {
				part = b.Extract(results, firstSlot(s.Results, p.Operand)+p.Half)
			}
			if part = b.Resize(integer, b.Resize(ir.Int(p.Bits), part, false), false); p.Low > 0 {
				part = b.BinaryImm(ir.OpShl, part, int64(p.Low))
			}
			if whole == ir.None {
				whole = part
			} else {
				whole = b.Binary(ir.OpOr, whole, part)
			}
		}
	}
	return whole
}

func firstSlot(slots []isa.Slot, operand int) (n int) {
	for slots[n].Index != operand {
		n++
	}
	return n
}

// temporary returns room on the stack for a value of a file, with the integer that fills it.
func (w *Worker) temporary(t ir.Type) (pointer ir.Value, cell ir.Type, align uint8) {
	size := transfer.Piece{Bits: t.Bits()}.Bytes()
	entry := w.f.Before(w.f.Blocks[ir.Entry].First)
	align = uint8(bits.TrailingZeros(uint(size)))
	return entry.Alloca(w.f.Module.Layout.Ptr(0), int64(size), align), ir.Int(8 * size), align
}

// place adds a move. It reads own if it reads its file, and integer gives each piece that it takes, or its address.
func (w *Worker) place(b *ir.Builder, m *transfer.Move, own ir.Value, integer func(transfer.Piece) ir.Value) ir.Value {
	s := m.Instr.Summary()
	inputs := make([]ir.Value, len(s.Inputs))
	for n, slot := range s.Inputs {
		switch {
		case slot.Kind == isa.OwnReg:
			inputs[n] = own
		case slot.Index == m.Source:
			inputs[n] = integer(transfer.Piece{})
		default:
			inputs[n] = w.f.Const(slot.Type, m.Values[slot.Index]) // an immediate, or the unused half of a pair
		}
	}
	for _, p := range m.Pieces {
		if s.Read>>p.Operand&1 != 0 {
			inputs[firstSlot(s.Inputs, p.Operand)+p.Half] = integer(p)
		}
	}
	return b.Emit(ir.Inst{Op: ir.OpInstr, Type: resultType(s), Aux: int64(m.Instr.ID), Flags: s.Flags()}, inputs...)
}
