package spirv

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"rivet/internal/base/softfloat"
	"rivet/internal/ir"
)

// A constant holds the bits of each of its scalars, zero-extended.
type constant struct {
	typ  *Type
	bits []uint64
}

func (m *Module) constant(in *instruction, i int) constant {
	c, ok := m.constants[in.word(i)]
	if !ok {
		in.failf("invalid module: %%%d is not a constant", in.word(i))
	}
	return c
}

// integer returns the value of an operand that must be a constant integer.
func (m *Module) integer(in *instruction, i int) uint64 {
	c := m.constant(in, i)
	if c.typ.Kind != Int {
		in.failf("invalid module: %%%d is not an integer", in.word(i))
	}
	return c.bits[0]
}

func (p *parser) declareConstant(in *instruction) {
	c, n := constant{typ: p.valueType(in, 0)}, p.define(in, 1)
	if p.scalars += c.typ.leaves; p.scalars > maxScalars {
		in.failf("the constants hold more than the limit of %d scalars", maxScalars)
	}
	switch in.op {
	case opConstantTrue, opSpecConstantTrue:
		c.bits = []uint64{1}
	case opConstantFalse, opSpecConstantFalse, opConstantNull, opUndef:
		c.bits = make([]uint64, c.typ.leaves)
	case opConstant, opSpecConstant:
		if c.bits = []uint64{uint64(in.word(2)) & ir.LowMask(c.typ.Bits)}; c.typ.Bits == 64 {
			c.bits[0] |= uint64(in.word(3)) << 32
		}
	case opConstantComposite, opSpecConstantComposite:
		for i := 2; i < len(in.operands) && len(c.bits) <= c.typ.leaves; i++ {
			c.bits = append(c.bits, p.constant(in, i).bits...)
		}
	case opSpecConstantOp:
		c.bits = p.evaluate(in, c.typ)
	}
	if len(c.bits) != c.typ.leaves {
		in.failf("invalid module: constant %%%d does not fit its type", n)
	}
	d := p.decorations[whole(n)]
	if d.has(decorSpecID) && c.typ.isScalar() {
		p.override(c, p.names[n], strconv.Itoa(int(d[decorSpecID])))
	}
	if d[decorBuiltIn] == builtInWorkgroupSize {
		p.workgroupSize = c.bits
	}
	p.constants[n] = c
}

func (p *parser) override(c constant, names ...string) {
	for _, name := range names {
		if name != "" {
			p.Specialisable = append(p.Specialisable, name)
		}
		if text, ok := p.overrides[name]; ok {
			bits, err := parseScalar(c.typ, text)
			if err != nil {
				refusef("constant %s: %v", name, err)
			}
			c.bits[0] = bits
		}
	}
}

// parseScalar returns the bits of a number or truth value of type t.
func parseScalar(t *Type, text string) (uint64, error) {
	if t.Kind == Float {
		x, err := strconv.ParseFloat(text, max(t.Bits, 32))
		if err != nil {
			return 0, fmt.Errorf("%q is not a number of %d bits", text, t.Bits)
		}
		return convertFloat(math.Float64bits(x), 64, t.Bits), nil
	}
	// A bool in a block is an integer, so integers take these words too.
	switch text {
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	width := t.Bits
	if t.Kind == Pointer {
		width = 64
	}
	if t.Signed {
		x, err := strconv.ParseInt(text, 0, width)
		if err != nil {
			return 0, fmt.Errorf("%q is not a signed integer of %d bits", text, width)
		}
		return ir.ZeroExtend(x, width), nil
	}
	x, err := strconv.ParseUint(text, 0, width)
	if err != nil && t.Kind == Bool {
		return 0, fmt.Errorf("%q is neither true nor false", text)
	} else if err != nil {
		return 0, fmt.Errorf("%q is not an unsigned integer of %d bits", text, width)
	}
	return x, nil
}

func convertFloat(bits uint64, from, to int) uint64 {
	source, _ := softfloat.FormatOf(from)
	target, _ := softfloat.FormatOf(to)
	bits, _ = source.Convert(target, bits, softfloat.NearestEven)
	return bits
}

// evaluate computes an OpSpecConstantOp.
func (p *parser) evaluate(in *instruction, t *Type) []uint64 {
	op, a := opcode(in.word(2)), p.constant(in, 3)
	switch op {
	case opCompositeExtract:
		part, first := a.typ.partAt(in, in.from(4))
		return slices.Clone(a.bits[first : first+part.leaves])
	case opCompositeInsert:
		into := p.constant(in, 4)
		_, first := into.typ.partAt(in, in.from(5))
		bits := slices.Clone(into.bits)
		copy(bits[first:], a.bits)
		return bits
	case opVectorShuffle:
		return shuffle(in, slices.Concat(a.bits, p.constant(in, 4).bits), in.from(5))
	}
	if !a.typ.Scalar().isScalar() {
		in.failf("invalid module: the operand of %s is not a scalar or vector", op)
	}
	bits := make([]uint64, t.leaves)
	for lane := range bits {
		var x [3]uint64
		for i := range min(len(in.operands)-3, len(x)) {
			if operand := p.constant(in, 3+i).bits; len(operand) > 0 {
				x[i] = operand[lane%len(operand)]
			}
		}
		if bits[lane] = evaluateLane(in, a.typ.Scalar(), t.Scalar(), x); t.Scalar().isScalar() {
			bits[lane] &= ir.LowMask(t.Scalar().Bits)
		}
	}
	return bits
}

func evaluateLane(in *instruction, from, to *Type, x [3]uint64) uint64 {
	op, a, b := opcode(in.word(2)), x[0], x[1]
	sa, sb := ir.SignExtend(int64(a), from.Bits), ir.SignExtend(int64(b), from.Bits)
	if pred, ok := predicate(op); ok && !pred.IsFloat() {
		if pred.Holds(sa, sb) {
			return 1
		}
		return 0
	}
	if b == 0 && op >= opUDiv && op <= opSMod {
		return 0 // undefined
	}
	switch op {
	case opUConvert:
		return a
	case opSConvert:
		return uint64(sa)
	case opSNegate:
		return -a
	case opNot, opLogicalNot:
		return ^a
	case opIAdd:
		return a + b
	case opISub:
		return a - b
	case opIMul:
		return a * b
	case opUDiv:
		return a / b
	case opUMod:
		return a % b
	case opSDiv:
		return uint64(sa / sb)
	case opSRem:
		return uint64(sa % sb)
	case opSMod:
		return uint64((sa%sb + sb) % sb)
	case opShiftLeftLogical:
		return a << b
	case opShiftRightLogical:
		return a >> b
	case opShiftRightArithmetic:
		return uint64(sa >> b)
	case opBitwiseAnd, opLogicalAnd:
		return a & b
	case opBitwiseOr, opLogicalOr:
		return a | b
	case opBitwiseXor:
		return a ^ b
	case opSelect:
		return x[2-a&1]
	}
	switch floats := from.Kind == Float && to.Kind == Float; {
	case floats && op == opFConvert:
		return convertFloat(a, from.Bits, to.Bits)
	case floats && op == opQuantizeToF16:
		return convertFloat(convertFloat(a, from.Bits, 16), 16, to.Bits)
	}
	in.failf("invalid module: a specialisation constant cannot be computed by %s", op)
	return 0
}

// shuffle picks components, of constants or of values. An index of all ones leaves the choice open.
func shuffle[T uint64 | ir.Value](in *instruction, from []T, indices []uint32) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		if index == math.MaxUint32 {
			index = 0
		}
		if uint64(index) >= uint64(len(from)) {
			in.failf("invalid module: component %d is outside the %d that there are", index, len(from))
		}
		picked[i] = from[index]
	}
	return picked
}
