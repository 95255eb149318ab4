package transfer

import (
	"math/big"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// bit says where one bit of a value comes from: bit index of a port, or of one of the places below.
type bit struct{ port, index int }

const (
	constant = -1 - iota // index is the bit's value
	loaded
	computed
)

var zero, one, unknown = bit{constant, 0}, bit{constant, 1}, bit{computed, 0}

func bitsOf(port, width int) []bit {
	value := make([]bit, width)
	for i := range value {
		value[i] = bit{port, i}
	}
	return value
}

type write struct {
	port int
	bits []bit
}

// tracer follows every bit through a behaviour of one block, whose immediates are known.
type tracer struct {
	f      *ir.Func
	ports  []isa.Port
	values map[ir.Value][]bit

	writes          []write
	address, stored []bit // of its one access, if it has one
}

func trace(instr *isa.Instr, operands *isa.Values) *tracer {
	b := instr.Behaviour()
	f := b.Func
	t := &tracer{f: f, ports: b.Ports, values: map[ir.Value][]bit{}}
	for v := range f.Values(ir.Entry) {
		switch in := f.Inst(v); in.Op {
		case ir.OpGet:
			t.values[v] = bitsOf(int(in.Aux), in.Type.Bits())
			if p := &b.Ports[in.Aux]; p.Kind == isa.OperandPort && !instr.Operands[p.Operand].Kind.IsRegister() {
				t.values[v] = literal(bitvec.FromInt(in.Type.Bits(), operands[p.Operand]))
			}
		case ir.OpSet:
			t.writes = append(t.writes, write{int(in.Aux), t.arg(v, 0)})
		case ir.OpLoad:
			t.address, t.values[v] = t.arg(v, 0), bitsOf(loaded, in.Type.Bits())
		case ir.OpStore:
			t.address, t.stored = t.arg(v, 0), t.arg(v, 1)
		case ir.OpRet:
		default:
			t.values[v] = t.operation(v)
		}
	}
	return t
}

func literal(n bitvec.Vec) []bit {
	value, whole := make([]bit, n.Width()), n.Big()
	for i := range value {
		value[i] = bit{constant, int(whole.Bit(i))}
	}
	return value
}

// number returns a value whose every bit is constant.
func number(value []bit) (bitvec.Vec, bool) {
	n := new(big.Int)
	for i, b := range value {
		if b.port != constant {
			return bitvec.Vec{}, false
		}
		n.SetBit(n, i, uint(b.index))
	}
	return bitvec.FromBig(len(value), n), true
}

func (t *tracer) arg(v ir.Value, i int) []bit {
	arg := t.f.Arg(v, i)
	if n, ok := eval.Const(t.f, arg); ok {
		return literal(n)
	}
	if value, ok := t.values[arg]; ok {
		return value
	}
	return slices.Repeat([]bit{unknown}, eval.Width(t.f.Type(arg)))
}

func (t *tracer) operation(v ir.Value) []bit {
	in := t.f.Inst(v)
	var args [][]bit
	var numbers []bitvec.Vec
	for i := range in.NumArgs() {
		args = append(args, t.arg(v, i))
		if n, ok := number(args[i]); ok {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == len(args) && len(args) > 0 {
		if result, ok := eval.Scalar(in, t.f.Type(t.f.Arg(v, 0)), numbers...); ok {
			return literal(result.Value)
		}
	}
	width, amount := eval.Width(in.Type), -1
	if in.Op.IsShift() {
		if n, ok := number(args[1]); ok {
			amount = n.Amount(width)
		}
	}
	result := make([]bit, width)
	for i := range result {
		result[i] = resultBit(in.Op, args, amount, i)
	}
	return result
}

// resultBit returns bit i of an operation's result. The amount of a shift is -1 if it varies.
func resultBit(op ir.Op, args [][]bit, amount, i int) bit {
	zeroExtended := func(i int) bit {
		if i < 0 || i >= len(args[0]) {
			return zero
		}
		return args[0][i]
	}
	signExtended := func(i int) bit { return args[0][min(i, len(args[0])-1)] }
	switch {
	case op == ir.OpTrunc || op == ir.OpZExt || op == ir.OpIntToPtr:
		return zeroExtended(i)
	case op == ir.OpSExt:
		return signExtended(i)
	case op == ir.OpShl && amount >= 0:
		return zeroExtended(i - amount)
	case op == ir.OpLShr && amount >= 0:
		return zeroExtended(i + amount)
	case op == ir.OpAShr && amount >= 0:
		return signExtended(i + amount)
	case op == ir.OpSelect && args[0][0].port == constant:
		return args[2-args[0][0].index][i]
	case op == ir.OpAnd:
		return bitwise(args[0][i], args[1][i], one, zero)
	case op == ir.OpOr:
		return bitwise(args[0][i], args[1][i], zero, one)
	case op == ir.OpAdd && neverCarries(args[0], args[1]):
		return bitwise(args[0][i], args[1][i], zero, one)
	}
	return unknown
}

// bitwise combines two bits by an operation that ignores one constant and gives way to the other.
func bitwise(a, b, neutral, absorbing bit) bit {
	switch {
	case a == absorbing || b == neutral:
		return a
	case b == absorbing || a == neutral:
		return b
	}
	return unknown
}

func neverCarries(a, b []bit) bool {
	for i := range a {
		if a[i] != zero && b[i] != zero {
			return false
		}
	}
	return true
}
