package specialise

import (
	"math/bits"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/eval"
)

// value is an IR value at lifting time. Above the width of its type its
// variable holds anything, unless bits says more.
type value struct {
	k int64 // if known
	v Var   // None for a constant that is in no variable
	// def indexes the operation of this instruction that made it, or is -1.
	def int32
	// bits is about all 64 bits of the variable.
	bits   analysis.Known
	known  bool
	float  bool // it is in a vector register
	narrow bool // it is a guest register that was last written Narrow
	lanes  uint8
}

func constant(k int64) value {
	return value{k: k, known: true, def: -1, bits: analysis.Constant(64, k)}
}

var anyWord = analysis.Extended(64, 32, false)

// variable returns a value of which nothing is known.
func variable(v Var, float bool) value {
	return value{v: v, def: -1, bits: analysis.Unknown(64), float: float}
}

// All 64 bits are the extension of the low unsigned bits, and the sign extension of the low signed bits.
func (x value) unsigned() int { return x.bits.Unsigned() }
func (x value) signed() int   { return x.bits.Signed() }

// low returns what is known of the bytes that an operation of some size works on.
func (x value) low(size uint8) analysis.Known { return x.bits.Resize(8*int(size), false) }

// with notes what is known of the low bytes of the result of an operation, which zeroes the rest.
func (x value) with(low analysis.Known) value {
	x.bits = low.Resize(64, false)
	return x
}

func (x value) is(k int64) bool { return x.known && x.k == k }

// below notes that x is less than 1<<width.
func (x value) below(width int) value {
	x.bits = x.bits.Meet(analysis.Extended(64, width, false))
	return x
}

func sizeFor(width int) uint8 {
	if width <= 32 {
		return 4
	}
	return 8
}

// emit adds an operation whose result is a new temporary.
func (l *Lifter) emit(op Op) value {
	op.Dst = l.temps
	l.temps++
	l.add(op)
	x := variable(op.Dst, op.Float)
	if x.def, x.lanes = int32(len(l.u.Ops)-1), op.Lanes; !op.Float && op.Size == 4 {
		x.bits = anyWord
	}
	return x
}

func (l *Lifter) add(op Op) {
	if op.Rank = l.rank; op.MayLeave() {
		l.leaves = true
		l.failed = l.failed || l.committed
	}
	l.u.Ops = append(l.u.Ops, op)
}

// definition returns the operation that made x, until the next is added, or nil.
func (l *Lifter) definition(x value) *Op {
	if x.def < 0 {
		return nil
	}
	return &l.u.Ops[x.def]
}

// operand returns x for an integer operation of size bytes.
func (l *Lifter) operand(x value, size uint8) Var {
	switch {
	case x.known && size == 4:
		return l.u.NewConstant(int64(int32(x.k)))
	case x.known && (x.signed() <= 32 || x.v == None):
		return l.u.NewConstant(x.k)
	}
	return l.integer(x).v
}

// integer returns x in a general register, or as a constant.
func (l *Lifter) integer(x value) value {
	if !x.float || x.known {
		return x
	}
	return l.emit(Op{Code: ToBits, Size: 8, Args: [4]Var{x.v}})
}

// meanings holds the operation of the IR that each of the plain arithmetic codes stands for.
var meanings = [...]ir.Op{Add: ir.OpAdd, Sub: ir.OpSub, Mul: ir.OpMul, And: ir.OpAnd, Or: ir.OpOr, Xor: ir.OpXor, Shl: ir.OpShl, Shr: ir.OpLShr}

// Evaluate computes an operation on constants, and reports whether it is plain arithmetic. Bits above its size are zero.
func (op *Op) Evaluate(x, y int64) (result int64, ok bool) {
	if int(op.Code) >= len(meanings) || meanings[op.Code] == ir.OpInvalid {
		return 0, false
	}
	width := 8 * int(op.Size)
	in := ir.Inst{Op: meanings[op.Code], Type: ir.Int(width), Flags: ir.Total}
	if in.Op.IsShift() {
		y &= int64(width - 1) // as the host does
	}
	if op.Code == Shr && op.Signed {
		in.Op = ir.OpAShr
	}
	value, ok := eval.Scalar(&in, in.Type, bitvec.FromInt(width, x), bitvec.FromInt(width, y))
	return int64(value.Value.Uint64()), ok
}

func (l *Lifter) op(code Code, size uint8, signed bool, x, y value) value {
	result := l.emit(Op{Code: code, Size: size, Signed: signed, Args: [4]Var{l.operand(x, size), l.operand(y, size)}})
	switch {
	case code < Shl:
		return result.with(analysis.Binary(meanings[code], x.low(size), y.low(size)))
	case code > Shr || !y.known:
		return result
	case signed:
		return result.with(x.low(size).Shifted(ir.OpAShr, int(y.k)&(8*int(size)-1)))
	}
	return result.with(x.low(size).Shifted(meanings[code], int(y.k)&(8*int(size)-1)))
}

func (l *Lifter) unary(code Code, size uint8, x value) value {
	return l.emit(Op{Code: code, Size: size, Args: [4]Var{l.operand(x, size)}})
}

// zext clears the bits of x from width on.
func (l *Lifter) zext(x value, width int) value {
	switch {
	case x.known:
		return constant(int64(ir.ZeroExtend(x.k, width)))
	case x.float && width == 32:
		return l.emit(Op{Code: ToBits, Size: 4, Args: [4]Var{x.v}})
	case x.unsigned() <= width:
		return l.integer(x)
	case isWhole(width):
		return l.emit(Op{Code: Extend, Size: 4, From: uint8(width / 8), Args: [4]Var{l.integer(x).v}}).with(x.bits.ExtendedFrom(width, false))
	}
	return l.op(And, sizeFor(width), false, x, constant(int64(ir.LowMask(width))))
}

// sext copies the sign bit of the low width bits of x through size bytes.
func (l *Lifter) sext(x value, width int, size uint8) value {
	full := 8 * int(size)
	switch {
	case x.known:
		return constant(ir.SignExtend(x.k, width))
	case x.signed() <= width || width >= full:
		return l.integer(x)
	case isWhole(width):
		extended := l.emit(Op{Code: Extend, Size: size, From: uint8(width / 8), Signed: true, Args: [4]Var{l.integer(x).v}})
		return extended.with(x.low(size).ExtendedFrom(width, true))
	}
	count := constant(int64(full - width))
	return l.op(Shr, size, true, l.op(Shl, size, false, x, count), count)
}

func (l *Lifter) extend(signed bool, x value, width int, size uint8) value {
	if signed {
		return l.sext(x, width, size)
	}
	if width == 8*int(size) {
		return x
	}
	return l.zext(x, width)
}

// binary adds Add, Sub, Mul, And, Or or Xor.
func (l *Lifter) binary(code Code, x, y value, width int) value {
	if (x.known || x.v == parameter && !y.known) && code != Sub {
		x, y = y, x
	}
	size := sizeFor(width)
	if y.known {
		k := ir.SignExtend(y.k, width)
		switch {
		case x.known:
			result, _ := (&Op{Code: code, Size: 8}).Evaluate(x.k, k)
			return constant(result)
		case k == 0 && (code == Mul || code == And), k == -1 && code == Or:
			return y
		case k == 0, k == 1 && code == Mul, code == And && k == -1, code == And && x.bits.Possible()&^uint64(k) == 0:
			return x
		case code == Sub:
			return l.binary(Add, x, constant(-k), width)
		case code == Mul && k > 0 && k&(k-1) == 0:
			return l.shift(Shl, false, x, constant(int64(bits.TrailingZeros64(uint64(k)))), width)
		case code == And && k&(k+1) == 0 && isWhole(y.unsigned()) && k == y.k:
			return l.zext(x, y.unsigned())
		case code == Xor && width == 1:
			c := l.condition(x)
			return l.emit(Op{Code: Compare, Size: c.size, Pred: c.pred.Inverse(), Args: [4]Var{c.a, c.b}}).below(1)
		}
	} else if x.v == y.v && (code == Xor || code == Sub) {
		return constant(0)
	}
	if op := l.definition(y); code == Add && op != nil && op.Code == Shl && op.Size == size && !x.known {
		if count, ok := l.u.Constant(op.Args[1]); ok && count <= 3 {
			index := op.Args[0]
			return l.emit(Op{Code: AddScaled, Size: size, Imm: int32(count), Args: [4]Var{l.operand(x, size), index}})
		}
	}
	if code == Add || code == Sub || code == Mul || size == 4 {
		return l.op(code, size, false, x, y)
	}
	// A bitwise operation on 32 bits may do for 64, and spares a Narrow operand its extension.
	switch result := analysis.Binary(meanings[code], x.bits, y.bits); {
	case result.Unsigned() <= 32:
		return l.op(code, 4, false, x, y)
	case max(x.signed(), y.signed()) <= 32 && (x.narrow || y.narrow):
		return l.sext(l.op(code, 4, false, x, y), 32, 8)
	}
	return l.op(code, 8, false, x, y)
}

// shift adds a Shl or Shr that is defined for any amount.
func (l *Lifter) shift(code Code, signed bool, x, amount value, width int) value {
	size := sizeFor(width)
	full := 8 * int64(size)
	if amount = l.zext(amount, width); amount.is(0) {
		return x
	}
	if code == Shr {
		x = l.extend(signed, x, width, size)
	}
	if amount.known {
		count := int64(min(uint64(amount.k), uint64(width)))
		if count == int64(width) && !signed {
			return constant(0)
		}
		return l.op(code, size, signed, x, constant(min(count, full-1)))
	}
	if amount.bits.Possible() < uint64(full) {
		// The host masks the count itself.
		if op := l.definition(amount); op != nil && op.Code == And {
			if mask, _ := l.u.Constant(op.Args[1]); mask == full-1 {
				amount = variable(op.Args[0], false)
			}
		}
		return l.op(code, size, signed, x, amount)
	}
	inRange := l.compare(ir.ULT, amount, constant(full), 64)
	if signed {
		return l.op(Shr, size, true, x, l.choose(inRange, amount, constant(full-1), 8))
	}
	return l.choose(inRange, l.op(code, size, false, x, amount), constant(0), width)
}

// condition is a comparison that has yet to be made.
type condition struct {
	pred ir.Pred
	size uint8
	a, b Var
}

func (l *Lifter) compare(pred ir.Pred, x, y value, width int) value {
	if x.known {
		x, y, pred = y, x, pred.Swapped()
	}
	if x.known || x.v == y.v {
		return truth(pred.Holds(ir.SignExtend(x.k, width), ir.SignExtend(y.k, width)))
	}
	size := sizeFor(width)
	if max(x.signed(), y.signed()) <= min(width, 32) {
		size = 4
	} else {
		x, y = l.extend(pred.IsSigned(), x, width, size), l.extend(pred.IsSigned(), y, width, size)
	}
	if y.is(0) && (pred == ir.ULT || pred == ir.UGE) {
		return truth(pred == ir.UGE)
	}
	return l.emit(Op{Code: Compare, Size: size, Pred: pred, Args: [4]Var{l.operand(x, size), l.operand(y, size)}}).below(1)
}

func truth(b bool) value {
	if b {
		return constant(1)
	}
	return constant(0)
}

// condition returns the test of whether an i1 that is not constant is true.
func (l *Lifter) condition(x value) condition {
	if op := l.definition(x); op != nil && op.Code == Compare {
		return condition{op.Pred, op.Size, op.Args[0], op.Args[1]}
	}
	return condition{ir.NE, 4, l.zext(x, 1).v, l.u.NewConstant(0)}
}

func (l *Lifter) choose(test, x, y value, width int) value {
	switch {
	case test.known && test.k&1 != 0, x.known && y.is(x.k), !x.known && x.v == y.v:
		return x
	case test.known:
		return y
	}
	size := sizeFor(width)
	a, b := l.operand(x, size), l.operand(y, size)
	c := l.condition(test)
	result := l.emit(Op{Code: Select, Size: size, From: c.size, Pred: c.pred, Args: [4]Var{c.a, c.b, a, b}})
	return result.with(x.low(size).Join(y.low(size)))
}

func (l *Lifter) leaveIf(test value) {
	if !test.known {
		c := l.condition(test)
		l.add(Op{Code: LeaveIf, Size: c.size, Pred: c.pred, Args: [4]Var{c.a, c.b}})
	} else if test.k&1 != 0 {
		l.failed = true
	}
}

func (l *Lifter) multiplyHigh(op ir.Op, x, y value, width int) value {
	if width <= 32 {
		product := l.binary(Mul, l.extend(op != ir.OpMulHiU, x, width, 8), l.extend(op == ir.OpMulHiS, y, width, 8), 64)
		return l.shift(Shr, false, product, constant(int64(width)), 64)
	}
	high := l.op(MulHigh, 8, op == ir.OpMulHiS, x, y)
	if op == ir.OpMulHiSU {
		return l.binary(Sub, high, l.binary(And, l.shift(Shr, true, x, constant(63), 64), y, 64), 64)
	}
	return high
}

func (l *Lifter) rotateRight(x, amount value, width int) value {
	size := sizeFor(width)
	if amount.known {
		return l.op(Rotr, size, false, x, constant(amount.k&int64(width-1)))
	}
	return l.op(Or, size, false, l.op(Shr, size, false, x, amount), l.op(Shl, size, false, x, l.binary(Sub, constant(0), amount, 8)))
}

var binaryCodes = [...]Code{
	ir.OpAdd: Add, ir.OpPtrAdd: Add, ir.OpSub: Sub, ir.OpMul: Mul, ir.OpAnd: And, ir.OpOr: Or, ir.OpXor: Xor,
	ir.OpSDiv: Div, ir.OpUDiv: Div, ir.OpSRem: Rem, ir.OpURem: Rem, ir.OpSMin: Min, ir.OpUMin: Min, ir.OpSMax: Max, ir.OpUMax: Max,
}

// arithmetic lifts an integer operation whose operands are not all constants.
func (l *Lifter) arithmetic(op ir.Op, x, y value, width int) value {
	size := sizeFor(width)
	switch op {
	case ir.OpAdd, ir.OpPtrAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor:
		return l.binary(binaryCodes[op], x, y, width)
	case ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem:
		signed := op.IsSigned()
		return l.op(binaryCodes[op], size, signed, l.extend(signed, x, width, size), l.extend(signed, y, width, size))
	case ir.OpShl:
		return l.shift(Shl, false, x, y, width)
	case ir.OpLShr, ir.OpAShr:
		return l.shift(Shr, op == ir.OpAShr, x, y, width)
	case ir.OpRotl:
		return l.rotateRight(x, l.binary(Sub, constant(0), y, 8), width)
	case ir.OpRotr:
		return l.rotateRight(x, y, width)
	case ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax:
		return l.choose(l.compare(op.ChoosesBy(), x, y, width), x, y, width)
	case ir.OpMulHiS, ir.OpMulHiU, ir.OpMulHiSU:
		return l.multiplyHigh(op, x, y, width)
	case ir.OpAbs:
		return l.choose(l.compare(ir.SLT, x, constant(0), width), l.binary(Sub, constant(0), x, width), x, width)
	case ir.OpClz:
		return l.binary(Sub, l.unary(Clz, size, l.extend(false, x, width, size)).below(7), constant(8*int64(size)-int64(width)), 32).below(7)
	case ir.OpCtz:
		if width < 8*int(size) {
			x = l.binary(Or, x, constant(1<<width), 8*int(size))
		}
		return l.unary(Ctz, size, x).below(7)
	case ir.OpPopcount:
		return l.unary(Popcount, size, l.extend(false, x, width, size)).below(7)
	case ir.OpBswap:
		return l.unary(Bswap, size, x)
	}
	return l.fail()
}

// fail leaves the instruction to a slower engine.
func (l *Lifter) fail() value {
	l.failed = true
	return constant(0)
}
