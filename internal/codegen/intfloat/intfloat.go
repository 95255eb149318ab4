// Package intfloat selects the instructions that compute on floats in integer registers, as those of Zfinx do. Such a
// target passes floats as if it had no float unit, so package legal would turn them into integers and their
// operations into calls; this comes first, and leaves it only the operations that no instruction does. It works from
// IR to IR, and knows instructions by their behaviour alone.
package intfloat

import (
	"slices"

	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// operation is what an instruction does.
type operation struct {
	op       ir.Op
	to, from ir.Type
	pred     ir.Pred
	negated  uint8 // a bit for each operand whose sign is inverted first
}

// form is an instruction that is one float operation.
type form struct {
	*isa.Instr
	sources []int // for each operand of the operation, the index of the instruction's
}

// Table holds a target's forms. All workers share it.
type Table struct {
	word  ir.Type
	forms map[operation]form
}

// NewTable returns the table for a set. With stock it leaves out custom instructions.
func NewTable(set *isa.Set, stock bool) *Table {
	t := &Table{word: ir.Int(set.XLEN), forms: map[operation]form{}}
	if set.FLEN() > 0 {
		return t
	}
	for _, in := range set.Instrs {
		if !in.Searched() || in.IsVector() || stock && in.Ext.Custom() || !mayRound(in) {
			continue
		}
		if key, f, ok := derive(in); ok && t.forms[key].Instr == nil {
			t.forms[key] = f
		}
	}
	return t
}

// mayRound reports whether all that an instruction does is to compute one register, with the float environment.
func mayRound(in *isa.Instr) bool {
	s := in.Summary()
	fixed := len(s.FixedRead)+len(s.FixedWritten) > 0
	return s.FloatEnv && s.Flags() == 0 && !fixed && !s.WritesFlags && s.Read&s.Written == 0 && len(s.Results) > 0 && operands.Usable(in)
}

// reader takes a behaviour apart.
type reader struct {
	*ir.Func
	ports []isa.Port
	xlen  int
}

func derive(in *isa.Instr) (key operation, f form, ok bool) {
	b := in.Behaviour()
	r, strict := reader{b.Func, b.Ports, in.Set().XLEN}, ir.None
	for v := range r.Values(ir.Entry) {
		if r.Inst(v).Has(ir.Strict) {
			if strict != ir.None {
				return key, f, false
			}
			strict = v
		}
	}
	if strict == ir.None || len(r.Blocks) > 1 || !r.isResult(strict) {
		return key, f, false
	}
	op, args := r.Inst(strict), r.Args(strict)
	if op.Op.Rounds() {
		// The mode must be the compiler's to choose.
		if args = args[:len(args)-1]; in.Role(isa.RoundingRole) < 0 || r.Op(r.Args(strict)[len(args)]).IsConstant() {
			return key, f, false
		}
	}
	key, f = operation{op: op.Op, to: op.Type, from: r.Type(args[0])}, form{Instr: in}
	if op.Op == ir.OpFCmp {
		key.pred = op.Pred()
	}
	for i, arg := range args {
		if r.Op(arg) == ir.OpFNeg {
			key.negated, arg = key.negated|1<<i, r.Arg(arg, 0)
		}
		operand := r.operandOf(arg)
		if operand < 0 || slices.Contains(f.sources, operand) {
			return key, f, false
		}
		f.sources = append(f.sources, operand)
	}
	otherImmediate := slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return !o.Kind.IsRegister() && o.Role != isa.RoundingRole })
	return key, f, !otherImmediate && len(in.Rules()) == 0
}

// beneath looks through what keeps the low bits of a value, as many as given.
func (r reader) beneath(v ir.Value, bits int) ir.Value {
	for (r.Op(v).IsResize() || r.Op(v) == ir.OpBitcast) && r.Type(r.Arg(v, 0)).Bits() >= bits {
		v = r.Arg(v, 0)
	}
	return v
}

func (r reader) port(v ir.Value) *isa.Port { return &r.ports[r.Inst(v).Aux] }

// half returns the operand of which v is the low or the high register, or -1.
func (r reader) half(v ir.Value, number int) int {
	if r.Op(v) != ir.OpGet || r.port(v).Kind != isa.XPort || r.port(v).Number != number {
		return -1
	}
	return r.port(v).Operand
}

// operandOf returns the operand whose register, or pair, has v in its low bits, or -1.
func (r reader) operandOf(v ir.Value) int {
	v = r.beneath(v, r.Type(v).Bits())
	if r.Op(v) != ir.OpOr {
		return r.half(v, 0)
	}
	for i, high := range r.Args(v) {
		low := r.Arg(v, 1-i)
		if r.Op(high) == ir.OpShl && r.IsConst(r.Arg(high, 1), int64(r.xlen)) && r.Op(low) == ir.OpZExt {
			if operand := r.half(r.Arg(low, 0), 0); operand == r.half(r.beneath(r.Arg(high, 0), r.xlen), 1) {
				return operand
			}
		}
	}
	return -1
}

// isResult reports whether the behaviour writes one operand, whose low bits are v.
func (r reader) isResult(v ir.Value) bool {
	bits, operand, sets := r.Type(v).Bits(), -1, 0
	for set := range r.Values(ir.Entry) {
		if r.Op(set) != ir.OpSet {
			continue
		}
		p, value := r.port(set), r.beneath(r.Arg(set, 0), min(bits, r.xlen))
		if p.Number == 1 && r.Op(value) == ir.OpLShr && r.IsConst(r.Arg(value, 1), int64(r.xlen)) {
			value = r.beneath(r.Arg(value, 0), bits)
		} else if p.Number == 1 {
			return false
		}
		if p.Kind != isa.XPort || value != v || sets > 0 && p.Operand != operand {
			return false
		}
		operand, sets = p.Operand, sets+1
	}
	return sets == (bits+r.xlen-1)/r.xlen
}
