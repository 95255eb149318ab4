package validate

import (
	"cmp"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// This file reads register form, as package isel defines it.

// inRegister widens the integer result of an instruction to its register. One that extends has done so already.
func (r *run) inRegister(in *ir.Inst, result bitvec.Vec) bitvec.Vec {
	if !in.Type.IsInt() {
		return result
	}
	return fit(result, in.Type.Bits())
}

// onRegisters evaluates a pure instruction.
func (r *run) onRegisters(in *ir.Inst, args []bitvec.Vec) (bitvec.Vec, error) {
	xlen := r.set.XLEN
	switch op := in.Op; {
	case op == ir.OpICmp && in.Type.IsInt(), op == ir.OpFCmp && in.Type.IsInt():
		holds, err := r.compare(in, args[0], args[1])
		return bitvec.FromBool(holds).ZExt(xlen), err
	case op == ir.OpSelectCmp:
		holds, err := r.compare(in, args[0], args[1])
		return choose(holds, args[2], args[3]), err
	case op == ir.OpFreeze:
		return args[0], nil
	case op == ir.OpExtract:
		return eval.Member(r.f.Type(r.f.Arg(r.at, 0)), args[0], int(in.Aux)), nil
	case op.Class() == ir.ClassStructure, in.Type.IsVector(), in.Type.IsAggregate():
		return bitvec.Vec{}, errOpaque
	case op.Class() == ir.ClassInteger, op.Class() == ir.ClassConversion:
		return r.onWords(*in, args)
	}
	result, err := known(eval.Inst(r.f, r.at, args...))
	if in.Op == ir.OpFClass {
		result = result.ZExt(xlen)
	}
	return result, err
}

// onWords evaluates arithmetic or a conversion, which works on the low Sub bits of its integers if that is not zero.
func (r *run) onWords(in ir.Inst, args []bitvec.Vec) (bitvec.Vec, error) {
	register, from, to := ir.Int(r.set.XLEN), r.f.Type(r.f.Arg(r.at, 0)), in.Type
	word := ir.Int(cmp.Or(int(in.Sub), r.set.XLEN))
	if in.Op.IsShift() {
		amount := args[1].Amount(word.Bits())
		if !in.Has(ir.Total) {
			amount = int(args[1].Uint64() % uint64(word.Bits()))
		}
		args[1] = bitvec.New(word.Bits(), uint64(amount))
	}
	if from == register {
		from = word
		for i := range in.Op.Arity() {
			args[i] = args[i].Trunc(word.Bits())
		}
	}
	if to == register {
		in.Type = word
	}
	if in.Op == ir.OpBitcast && from.TotalBits() != in.Type.TotalBits() {
		return bitvec.Vec{}, errOpaque
	}
	result, err := known(eval.Scalar(&in, from, args...))
	if err == nil && to == register {
		result = result.SExt(to.Bits())
	}
	return result, err
}

// compare evaluates the comparison that an instruction is, or has built in.
func (r *run) compare(in *ir.Inst, a, b bitvec.Vec) (bool, error) {
	if in.Pred().IsFloat() {
		test := ir.Inst{Op: ir.OpFCmp, Type: ir.I1, Sub: in.Sub}
		result, err := known(eval.Scalar(&test, r.f.Type(r.f.Arg(r.at, 0)), a, b))
		return !result.IsZero(), err
	}
	if width := choose(in.Op == ir.OpBrCmp, int(in.Align), int(in.Aux)); r.form == Promoted && width != 0 {
		a, b = a.Trunc(width), b.Trunc(width)
	}
	return eval.Compare(in.Pred(), a, b), nil
}

// All jump tables lie at one address, and each entry holds its own number.
const (
	jumpTable     = objectsEnd
	jumpTableEnd  = jumpTable + 1<<24
	jumpTableStep = 4
)

// tableEntry returns the number of the entry that a jump through a table has loaded.
func (r *run) tableEntry(entries int) (int, error) {
	entry := r.args[0].Uint64()
	if entry >= jumpTable {
		entry -= jumpTable // the entries are distances from the table
	}
	if entry >= uint64(entries) {
		return 0, r.undefined("it jumps by an entry past the end of a table")
	}
	return int(entry), nil
}
