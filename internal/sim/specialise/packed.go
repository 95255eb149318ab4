package specialise

import (
	"encoding/binary"
	"math/bits"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// packedBytes is the size of the host's vectors.
const packedBytes = 32

// packer lifts a lane function for several lanes at once. What is the same in
// all lanes stays a scalar until it meets something that is not.
type packer struct {
	// first and count say which lanes are at hand.
	first, count int
	// crowded is set when a value does not fit a host vector, so that fewer lanes must be tried.
	crowded bool
	// sizes holds the lane size of each packed value; for an i1, that of what was compared.
	sizes []uint8
}

// packed is a value with a lane for each of the lanes at hand.
type packed struct {
	v    Var
	size uint8
}

// pack lifts so many lanes as packed operations, or adds nothing and gives false.
func (l *Lifter) pack(p *plan, lanes int) bool {
	if l.Soft || !p.usable || len(p.order) > 1 || l.vec.Shape != isa.LaneWise || l.vec.GroupSize > 1 || l.failed ||
		(p.Loads || p.Stores) && (!l.vec.UnitStride || l.masked()) {
		return false
	}
	before, ops := l.instruction, len(l.u.Ops)
	for most := packedBytes; most > 0; most /= 2 {
		l.enter(p)
		l.sizes, l.crowded = reuse.Zeroed(l.sizes, len(p.f.Insts)), false
		for l.first = 0; l.first < lanes && !l.failed; l.first += l.count {
			l.count = min(most, 1<<(bits.Len(uint(lanes-l.first))-1))
			if l.vec.UnitStride {
				l.transfer()
				continue
			}
			l.noteStart(p, constant(int64(l.first)))
			for v := range p.f.Values(ir.Entry) {
				if !l.failed && p.f.Op(v) != ir.OpRet {
					l.packOperation(v)
				}
			}
			l.flush()
		}
		if !l.failed {
			if l.count < lanes {
				l.resetStart(p)
			}
			return true
		}
		l.instruction, l.u.Ops, l.pokes = before, l.u.Ops[:ops], l.pokes[:0]
		if !l.crowded {
			break
		}
	}
	return false
}

// lanewise adds an operation on the lanes at hand.
func (l *Lifter) lanewise(op Op, args ...packed) packed {
	op.Lanes, op.Float = uint8(l.count), true
	if l.count*int(max(op.Size, op.From)) > packedBytes {
		l.crowded, l.failed = true, true
	}
	for n, x := range args {
		op.Args[n] = x.v
	}
	return packed{l.emit(op).v, op.Size}
}

func (l *Lifter) both(code Code, x, y packed) packed {
	return l.lanewise(Op{Code: code, Size: x.size}, x, y)
}

// transfer moves the lanes at hand between a register group and consecutive addresses.
func (l *Lifter) transfer() {
	var base value
	var port *isa.Port
	for n := range l.plan.Ports {
		switch p := &l.plan.Ports[n]; p.Kind {
		case isa.XPort:
			base = l.known[l.in.Register(p)]
		case isa.VPort:
			port = p
		}
	}
	offset, _ := l.place(port)
	size := uint8(port.Type.Bits() / 8)
	at := int32(l.first) * int32(size)
	memory := Op{Code: Load, Size: size, Imm: at, Args: [4]Var{l.operand(base, 8)}}
	if l.hart.TrapsMisaligned {
		l.guardAlignment(memory, int32(size-1))
	}
	register := Op{Code: Poke, Size: size, Imm: offset + at}
	from, to := &memory, &register
	if l.plan.Stores {
		memory.Code, register.Code, from, to = Store, Peek, to, from
	}
	to.Args[2], to.Lanes, to.Float = l.lanewise(*from).v, uint8(l.count), true
	l.add(*to)
}

// series returns a constant whose lanes are given by their numbers.
func (l *Lifter) series(size uint8, lane func(n int) int64) packed {
	var bytes [packedBytes + 8]byte
	for n := 0; n*int(size) < packedBytes; n++ {
		binary.LittleEndian.PutUint64(bytes[n*int(size):], uint64(lane(n%l.count)))
	}
	op := Op{Code: Bytes, Size: size}
	for n := range op.Args {
		op.Args[n] = l.u.NewConstant(int64(binary.LittleEndian.Uint64(bytes[8*n:])))
	}
	return l.lanewise(op)
}

func (l *Lifter) splat(x value, size uint8) packed {
	switch {
	case x.known:
		return l.series(size, func(int) int64 { return x.k })
	case x.float:
		return l.lanewise(Op{Code: Broadcast, Size: size}, packed{v: x.v})
	}
	return l.lanewise(Op{Code: Broadcast, Size: size}, packed{v: l.floatOperand(x, max(size, 4))})
}

func (l *Lifter) isPacked(v ir.Value) bool { return l.sizes[v] != 0 }

// laneSize returns the size of lanes that hold a type other than i1.
func (l *Lifter) laneSize(t ir.Type) uint8 {
	if width := t.Bits(); isWhole(width) || width == 64 {
		return uint8(width / 8)
	}
	l.failed = true
	return 1
}

// spread returns v in lanes of a size, which for all but an i1 is its own.
func (l *Lifter) spread(v ir.Value, size uint8) packed {
	x := l.value(v)
	if l.isPacked(v) {
		return l.resize(packed{x.v, l.sizes[v]}, size, true)
	}
	if l.f.Type(v) == ir.I1 {
		x = l.sext(x, 1, 8)
	}
	return l.splat(x, size)
}

func (l *Lifter) packedArg(v ir.Value, n int) packed {
	arg := l.f.Arg(v, n)
	if l.f.Type(arg) == ir.I1 {
		return l.spread(arg, max(l.sizes[l.f.Arg(v, 0)], l.sizes[arg], 1))
	}
	return l.spread(arg, l.laneSize(l.f.Type(arg)))
}

func (l *Lifter) resize(x packed, size uint8, signed bool) packed {
	switch {
	case size > x.size:
		return l.lanewise(Op{Code: Extend, Size: size, From: x.size, Signed: signed}, x)
	case size < x.size:
		return l.lanewise(Op{Code: Truncate, Size: size, From: x.size}, x)
	}
	return x
}

func (l *Lifter) invert(x packed) packed { return l.both(Xor, x, l.splat(constant(-1), x.size)) }

func (l *Lifter) blend(mask, x, y packed) packed {
	return l.lanewise(Op{Code: Select, Size: x.size}, l.resize(mask, x.size, true), packed{}, x, y)
}

// maskLanes expands the bits of a mask register that belong to the lanes at hand.
func (l *Lifter) maskLanes(offset int32, size uint8) packed {
	for int(size)*8 < l.count {
		size *= 2
	}
	word := l.emit(Op{Code: Peek, Size: 4, From: 4, Imm: offset + int32(l.first/8)})
	flags := l.series(size, func(n int) int64 { return 1 << n })
	chosen := l.both(And, l.splat(l.shift(Shr, false, word, constant(int64(l.first%8)), 32), size), flags)
	return l.lanewise(Op{Code: Compare, Pred: ir.EQ, Size: size}, chosen, flags)
}

func (l *Lifter) packGet(in *ir.Inst, port *isa.Port) packed {
	if port.Kind == isa.LanePort {
		return l.series(l.laneSize(in.Type), func(n int) int64 { return int64(l.first + n) })
	}
	offset, _ := l.sourcePlace(port)
	if in.Type == ir.I1 {
		return l.maskLanes(offset, 1)
	}
	size := l.laneSize(port.Type)
	return l.lanewise(Op{Code: Peek, Size: size, Imm: offset + int32(l.first)*int32(size)})
}

func (l *Lifter) packSet(v ir.Value, port *isa.Port) {
	if port.Kind == isa.CSRPort && port.Sticky && port.Type == ir.I1 && !l.masked() {
		l.setCSR(port, l.compare(ir.NE, l.signBits(l.packedArg(v, 0)), constant(0), 32))
		return
	}
	if port.Kind != isa.VPort || port.Indexed || port.Layout == isa.First {
		l.failed = true
		return
	}
	offset, _ := l.place(port)
	x := l.packedArg(v, 0)
	if port.Type != ir.I1 {
		offset += int32(l.first) * int32(x.size)
		if l.masked() {
			x = l.blend(l.maskLanes(l.maskOffset(), x.size), x, l.lanewise(Op{Code: Peek, Size: x.size, Imm: offset}))
		}
		l.pokes = append(l.pokes, Op{Code: Poke, Size: x.size, Lanes: uint8(l.count), Float: true, Imm: offset, Args: [4]Var{2: x.v}})
		return
	}
	at, shift := constant(int64(l.first/8)), constant(int64(l.first%8))
	size := max(l.count/8, 1)
	result := l.shift(Shl, false, l.signBits(x), shift, 32)
	changing := constant(int64(ir.LowMask(l.count)) << shift.k)
	if l.masked() {
		changing = l.binary(And, l.emit(l.element(Peek, l.maskOffset(), at, 1, size)), changing, 32)
	}
	if l.masked() || l.count < 8 {
		old := l.emit(l.element(Peek, offset, at, 1, size))
		result = l.binary(Xor, old, l.binary(And, l.binary(Xor, old, result, 32), changing, 32), 32)
	}
	l.pokes = append(l.pokes, l.storing(l.element(Poke, offset, at, 1, size), result))
}

func (l *Lifter) signBits(x packed) value {
	if x.size == 2 {
		x = l.resize(x, 1, true)
	}
	return l.emit(Op{Code: SignBits, Size: x.size, Lanes: uint8(l.count), Args: [4]Var{x.v}}).below(32)
}

// packOperation lifts one operation of the lane function.
func (l *Lifter) packOperation(v ir.Value) {
	in, varies := l.f.Inst(v), false
	for _, arg := range l.f.Args(v) {
		varies = varies || l.isPacked(arg)
	}
	var x packed
	switch {
	case in.Op == ir.OpSet:
		l.packSet(v, &l.plan.Ports[in.Aux])
		return
	case in.Op == ir.OpGet && !varies && variesByLane(&l.plan.Ports[in.Aux]):
		x = l.packGet(in, &l.plan.Ports[in.Aux])
	case in.Has(ir.Strict) && l.masked():
		// Inactive lanes must raise no flags.
		l.failed = true
	case !varies:
		l.values[v], l.sizes[v] = l.operation(v), 0
		return
	case in.Op.UsesFloats():
		x = l.packFloat(v, in)
	default:
		x = l.packInteger(v, in)
	}
	l.values[v], l.sizes[v] = variable(x.v, false), x.size
}

func variesByLane(port *isa.Port) bool {
	return port.Kind == isa.LanePort || port.Kind == isa.VPort && !port.Indexed && port.Layout != isa.First
}

func (l *Lifter) packCompare(pred ir.Pred, x, y packed) packed {
	switch pred {
	case ir.EQ, ir.SGT:
		return l.lanewise(Op{Code: Compare, Pred: pred, Size: x.size}, x, y)
	case ir.NE, ir.SLE, ir.ULE:
		return l.invert(l.packCompare(pred.Inverse(), x, y))
	case ir.UGT:
		sign := l.splat(constant(1<<(8*x.size-1)), x.size)
		return l.packCompare(ir.SGT, l.both(Xor, x, sign), l.both(Xor, y, sign))
	}
	return l.packCompare(pred.Swapped(), y, x)
}

func (l *Lifter) packExtreme(code Code, signed bool, x, y packed) packed {
	if x.size < 8 {
		return l.lanewise(Op{Code: code, Size: x.size, Signed: signed}, x, y)
	}
	pred := ir.SGT
	if code == Min {
		pred = ir.SLT
	}
	if !signed {
		pred = pred.Unsigned()
	}
	return l.blend(l.packCompare(pred, x, y), x, y)
}

func (l *Lifter) packShift(v ir.Value, op ir.Op) packed {
	x, code, signed := l.packedArg(v, 0), Shr, op == ir.OpAShr
	if op == ir.OpShl {
		code = Shl
	}
	size, amount := x.size, l.f.Arg(v, 1)
	var flip packed
	if signed && size == 8 {
		// The host shifts such lanes only logically, which will do for the complement of a negative one.
		flip = l.packCompare(ir.SLT, x, l.splat(constant(0), 8))
		x, signed = l.both(Xor, x, flip), false
	}
	if l.isPacked(amount) {
		wide := max(size, 4)
		x = l.lanewise(Op{Code: code, Size: wide, From: wide, Signed: signed}, l.resize(x, wide, signed), l.resize(l.packedArg(v, 1), wide, false))
	} else {
		// Without From, one count serves all lanes.
		count := packed{v: l.floatOperand(l.zext(l.value(amount), 8*int(size)), 8)}
		x = l.lanewise(Op{Code: code, Size: max(size, 2), Signed: signed}, l.resize(x, max(size, 2), signed), count)
	}
	if flip.v != None {
		x = l.both(Xor, x, flip)
	}
	return l.resize(x, size, false)
}

func (l *Lifter) packInteger(v ir.Value, in *ir.Inst) packed {
	first := l.f.Arg(v, 0)
	fromBit := l.f.Type(first) == ir.I1
	switch op := in.Op; {
	case op == ir.OpBitcast || op == ir.OpFreeze:
		return l.packedArg(v, 0)
	case op == ir.OpTrunc && in.Type == ir.I1:
		x := l.packedArg(v, 0)
		one := l.splat(constant(1), x.size)
		return l.packCompare(ir.EQ, l.both(And, x, one), one)
	case op == ir.OpZExt && fromBit:
		size := l.laneSize(in.Type)
		return l.both(And, l.spread(first, size), l.splat(constant(1), size))
	case op == ir.OpTrunc || op == ir.OpZExt || op == ir.OpSExt:
		return l.resize(l.packedArg(v, 0), l.laneSize(in.Type), op == ir.OpSExt)
	case op == ir.OpSelect && in.Type != ir.I1:
		x := l.packedArg(v, 1)
		return l.blend(l.spread(first, x.size), x, l.packedArg(v, 2))
	case op.IsBitwise():
		y := l.packedArg(v, 1)
		return l.both(binaryCodes[op], l.spread(first, y.size), y)
	case fromBit:
	case op == ir.OpAdd || op == ir.OpSub:
		return l.both(binaryCodes[op], l.packedArg(v, 0), l.packedArg(v, 1))
	case op == ir.OpMul:
		x, y := l.packedArg(v, 0), l.packedArg(v, 1)
		return l.resize(l.both(Mul, l.resize(x, max(x.size, 2), false), l.resize(y, max(x.size, 2), false)), x.size, false)
	case op.IsHighProduct() && in.Type.Bits() <= 32:
		x, y := l.packedArg(v, 0), l.packedArg(v, 1)
		product := l.both(Mul, l.resize(x, 2*x.size, op != ir.OpMulHiU), l.resize(y, 2*x.size, op == ir.OpMulHiS))
		return l.resize(l.both(Shr, product, packed{v: l.u.NewConstant(8 * int64(x.size))}), x.size, false)
	case op.IsShift():
		return l.packShift(v, op)
	case op.IsExtremum():
		return l.packExtreme(binaryCodes[op], op.IsSigned(), l.packedArg(v, 0), l.packedArg(v, 1))
	case op == ir.OpAbs:
		x := l.packedArg(v, 0)
		return l.packExtreme(Max, true, x, l.both(Sub, l.splat(constant(0), x.size), x))
	case op == ir.OpICmp:
		return l.packCompare(in.Pred(), l.packedArg(v, 0), l.packedArg(v, 1))
	}
	l.failed = true
	return packed{size: 1}
}

func (l *Lifter) packFloatCompare(pred ir.Pred, signaling bool, x, y packed) packed {
	return l.lanewise(Op{Code: FCompare, Pred: pred, Signed: signaling, Size: x.size, From: x.size}, x, y)
}

func (l *Lifter) leaveIfAny(x packed) {
	l.add(Op{Code: LeaveIf, Size: x.size, Lanes: uint8(l.count), Args: [4]Var{x.v}})
}

// withoutNaNs leaves if x holds a NaN, which the host would not have made canonical.
func (l *Lifter) withoutNaNs(x packed) packed {
	l.leaveIfAny(l.packFloatCompare(ir.FUNO, false, x, x))
	return x
}

func (l *Lifter) packFloat(v ir.Value, in *ir.Inst) packed {
	x := l.packedArg(v, 0)
	sign := int64(1) << (8*x.size - 1)
	switch in.Op {
	case ir.OpFNeg:
		return l.both(Xor, x, l.splat(constant(sign), x.size))
	case ir.OpFAbs:
		return l.both(And, x, l.splat(constant(sign-1), x.size))
	case ir.OpCopySign:
		return l.both(Xor, x, l.both(And, l.both(Xor, x, l.packedArg(v, 1)), l.splat(constant(sign), x.size)))
	case ir.OpFCmp:
		l.hostSize(l.f.Type(l.f.Arg(v, 0)))
		return l.packFloatCompare(in.Pred(), in.Has(ir.Signaling), x, l.packedArg(v, 1))
	case ir.OpFPToSI, ir.OpFPToUI:
		return l.packToInteger(v, in, x)
	}
	size := l.hostSize(in.Type)
	if in.Op.Rounds() {
		l.roundAsHost(v)
	}
	switch in.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv:
		return l.withoutNaNs(l.both(floatCodes[in.Op], x, l.packedArg(v, 1)))
	case ir.OpFMin, ir.OpFMax:
		y := l.packedArg(v, 1)
		l.leaveIfAny(l.packFloatCompare(ir.FUNO, false, x, y))
		return l.both(floatCodes[in.Op], x, y)
	case ir.OpFSqrt:
		return l.withoutNaNs(l.lanewise(Op{Code: FSqrt, Size: size}, x))
	case ir.OpFMA:
		return l.withoutNaNs(l.lanewise(Op{Code: FMA, Size: size}, x, l.packedArg(v, 1), l.packedArg(v, 2)))
	case ir.OpFPTrunc, ir.OpFPExt:
		return l.withoutNaNs(l.lanewise(Op{Code: FConvert, Size: size, From: l.hostSize(l.f.Type(l.f.Arg(v, 0)))}, x))
	case ir.OpSIToFP, ir.OpUIToFP:
		if x.size < 4 || x.size == 4 && in.Op == ir.OpSIToFP {
			return l.lanewise(Op{Code: FromInt, Size: size, From: 4}, l.resize(x, 4, in.Op == ir.OpSIToFP))
		}
	}
	l.failed = true
	return packed{size: 1}
}

// packToInteger converts singles that are well inside the range of the result.
func (l *Lifter) packToInteger(v ir.Value, in *ir.Inst, x packed) packed {
	size, mode := l.laneSize(in.Type), l.rounding(v)
	if l.f.Type(l.f.Arg(v, 0)) != ir.F32 || size > 4 {
		l.failed = true
	}
	if mode != ir.RoundTowardZero && mode != ir.RoundDynamic {
		l.leaveIf(l.compare(ir.NE, l.slot(hart.FRM, 3), constant(int64(mode)), 32))
	}
	low, high := 0.0, min(float64(ir.LowMask(8*int(size))), 1<<31-128)
	if in.Op == ir.OpFPToSI {
		high = min(float64(ir.LowMask(8*int(size)-1)), high)
		low = -high - 1
	}
	l.leaveIfAny(l.both(Or,
		l.packFloatCompare(ir.FULT, false, x, l.splat(constant(FloatBits(low, 4)), 4)),
		l.packFloatCompare(ir.FUGT, false, x, l.splat(constant(FloatBits(high, 4)), 4))))
	return l.resize(l.lanewise(Op{Code: ToInt, Size: 4, From: 4, Imm: int32(mode)}, x), size, false)
}
