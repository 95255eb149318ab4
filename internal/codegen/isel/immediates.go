package isel

import (
	"math/bits"

	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// immediate is the part of a behaviour that depends on one immediate operand alone, such as
// 1 << shamt. It matches a constant if some value of the operand gives that constant.
type immediate struct {
	operand *isa.Operand
	f       *ir.Func // nil if the part is the operand itself
	root    ir.Value
	inverse map[int64]int64 // for an operand with few values
}

// tabulatedValues is the most values that an operand has for its inverse to be a table.
const tabulatedValues = 256

func (d *deriver) newImmediate(v ir.Value, operands uint8) (*immediate, int8) {
	if bits.OnesCount8(operands) != 1 {
		return nil, NoSlot
	}
	index := bits.TrailingZeros8(operands)
	imm, slot := &immediate{operand: d.instr.Operands[index]}, d.slots[d.behaviour.Port(isa.OperandPort, index)]
	o := imm.operand
	if o.Wrap != 0 || o.Bits > d.XLEN {
		return nil, NoSlot
	}
	if d.F.Op(v) == ir.OpGet {
		return imm, slot
	}
	if d.kept == nil {
		d.kept = new(ir.Func)
		d.kept.CopyFrom(d.F)
		d.kept.Settle()
	}
	imm.f, imm.root = d.kept, v
	if uint64(o.Max-o.Min)/uint64(o.Align) < tabulatedValues {
		imm.inverse = map[int64]int64{}
		for value := o.Max; value >= o.Min; value -= o.Align {
			if result, ok := imm.evaluate(d.Table, v, value); ok && o.Fits(value) {
				imm.inverse[result] = value
			}
		}
	}
	return imm, slot
}

func (imm *immediate) isDirect() bool { return imm.f == nil }

// solve returns a value of the operand that gives a constant.
func (imm *immediate) solve(t *Table, constant int64) (int64, bool) {
	switch {
	case imm.isDirect():
		if !imm.operand.Signed && t.xlen < 64 {
			constant = int64(ir.ZeroExtend(constant, t.xlen))
		}
		return constant, imm.operand.Fits(constant)
	case imm.inverse != nil:
		value, ok := imm.inverse[constant]
		return value, ok
	}
	// Guess that the operand is scaled and offset, and check the guess.
	origin, _ := imm.evaluate(t, imm.root, 0)
	next, _ := imm.evaluate(t, imm.root, imm.operand.Align)
	if next == origin {
		return 0, false
	}
	value := (constant - origin) / (next - origin) * imm.operand.Align
	if !imm.operand.Signed {
		value = int64(ir.ZeroExtend(value, imm.operand.Bits))
	}
	return value, imm.gives(t, value, constant)
}

// gives reports whether a value of the operand gives a constant.
func (imm *immediate) gives(t *Table, value, constant int64) bool {
	result, ok := ir.SignExtend(value, t.xlen), true
	if !imm.isDirect() {
		result, ok = imm.evaluate(t, imm.root, value)
	}
	return ok && result == constant && imm.operand.Fits(value)
}

func (imm *immediate) evaluate(t *Table, v ir.Value, operand int64) (int64, bool) {
	in := imm.f.Inst(v)
	switch {
	case in.Type != t.x:
		return 0, false
	case in.Op == ir.OpConst:
		return in.Aux, true
	case in.Op == ir.OpGet:
		return ir.SignExtend(operand, t.xlen), true
	}
	var args [4]int64
	for i, arg := range imm.f.Args(v) {
		var ok bool
		if args[i], ok = imm.evaluate(t, arg, operand); !ok {
			return 0, false
		}
	}
	switch in.Op {
	case ir.OpICmp:
		args[2], args[3] = 1, 0
		fallthrough
	case ir.OpSelectCmp:
		if in.Pred().Holds(args[0], args[1]) {
			return args[2], true
		}
		return args[3], true
	}
	return regform.Fold(t.xlen, in, args[:in.NumArgs()]...)
}
