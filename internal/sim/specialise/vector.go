package specialise

import (
	"math/bits"
	"reflect"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// vectorOffset is where the vector registers lie, from the first slot. The word before them is spare.
var vectorOffset = stateOffset("V") - stateOffset("Slots")

func stateOffset(name string) int32 {
	field, _ := reflect.TypeFor[hart.State]().FieldByName(name)
	return int32(field.Offset)
}

// unrolledOps bounds the size of a loop over lanes that is written out.
const unrolledOps = 64

type vectorState struct {
	vec      *isa.Vector
	shape    isa.VType
	snapshot bool
	// lane is the number of the lane at hand.
	lane value
}

// vector lifts a vector instruction, or gives false if that needs a context.
func (l *Lifter) vector() bool {
	in, h := &l.in, l.hart
	l.shape = isa.VType(l.context.VType)
	l.vec = in.Base.Vector(l.shape.SEW())
	if !l.context.Known && (l.vec == nil || !hart.IgnoresVType(l.vec)) {
		return false
	}
	if l.vec == nil || !l.vec.Legal(&in.Values, l.shape, h.VLEN) || h.Guarded && (l.vec.Full.Loads || l.vec.Full.Stores) {
		l.failed = true
		return true
	}
	if l.snapshot = l.vec.Snapshot(&in.Values, l.shape, h.VLEN); l.snapshot {
		l.takeSnapshot()
	}
	whole := l.vec.Full
	if l.vec.Lane == nil {
		l.walk(l.planFor(whole))
	} else {
		l.lanes()
	}
	// Package exact starts from vstart. Only loops that keep it up to date may leave halfway,
	// and those that it does no harm to repeat.
	l.flush()
	repeatable := (whole.Loads || whole.Stores) && !whole.FloatEnv || l.vec.Lane != nil && !whole.Loads && !whole.Stores
	l.failed = l.failed || l.leaves && (l.snapshot || !repeatable) || l.jumps
	return true
}

// place returns the offset of a port's registers, and their size in bytes.
func (l *Lifter) place(port *isa.Port) (offset, size int32) {
	span, bytes := l.vec.Span(port, l.shape, l.hart.VLEN), l.hart.VLEN/8
	first := l.in.Register(port) + port.Field*span
	return vectorOffset + int32(first*bytes), int32(max(min(span, 32-first), 0) * bytes)
}

func (l *Lifter) sourcePlace(port *isa.Port) (offset, size int32) {
	if offset, size = l.place(port); l.snapshot {
		offset += hart.VectorCopy
	}
	return offset, size
}

func (l *Lifter) takeSnapshot() {
	piece, step := Op{Size: 1, Lanes: 16, Float: true}, int32(16)
	if l.Soft {
		piece, step = Op{Size: 8, From: 8}, 8
	}
	for n := range l.vec.Full.Ports {
		if port := &l.vec.Full.Ports[n]; port.Kind == isa.VPort && port.Read {
			offset, size := l.place(port)
			for at := offset; at < offset+size; at += step {
				peek, poke := piece, piece
				peek.Code, peek.Imm = Peek, at
				poke.Code, poke.Imm, poke.Args[2] = Poke, at+hart.VectorCopy, l.emit(peek).v
				l.add(poke)
			}
		}
	}
}

func (l *Lifter) masked() bool { return l.vec.Mask >= 0 && l.in.Values[l.vec.Mask] == 0 }

func (l *Lifter) maskOffset() int32 {
	if l.snapshot {
		return vectorOffset + hart.VectorCopy
	}
	return vectorOffset
}

// laneCount returns the number of lanes that the instruction works on.
func (l *Lifter) laneCount() value {
	if l.vec.Registers > 0 || l.context.VL != UnknownVL {
		return constant(int64(l.vec.Lanes(int(l.context.VL), l.hart.VLEN)))
	}
	return l.shift(Shr, false, l.slot(hart.VL, 16), constant(int64(bits.TrailingZeros(uint(l.vec.GroupSize)))), 32)
}

func (l *Lifter) lanes() {
	p := l.planFor(l.vec.Lane)
	if l.vec.GroupSize > 1 {
		// A length that is no multiple of the group is for package exact to refuse.
		vl := constant(int64(l.context.VL))
		if l.context.VL == UnknownVL {
			vl = l.slot(hart.VL, 16)
		}
		l.leaveIf(l.compare(ir.NE, l.binary(And, vl, constant(int64(l.vec.GroupSize-1)), 32), constant(0), 32))
	}
	l.leaves = false
	count := l.laneCount()
	if count.known && l.pack(p, int(count.k)) {
		return
	}
	if count.known && count.k*int64(len(p.f.Insts)) <= unrolledOps*4 && count.k <= 8 {
		for lane := range count.k {
			l.oneLane(p, constant(lane))
		}
		l.resetStart(p)
		return
	}
	index := variable(l.copyOf(constant(0), false).v, false).below(16)
	loop, done := l.newBlock(), l.newBlock()
	if test := l.compare(ir.NE, count, constant(0), 32); test.known {
		l.goTo(loop)
	} else {
		l.branch(l.condition(test), loop, done, Certain-1)
	}
	l.start(loop)
	l.oneLane(p, index)
	l.add(Op{Code: Add, Size: 4, Dst: index.v, Args: [4]Var{index.v, l.u.NewConstant(1)}})
	l.branch(condition{ir.ULT, 4, index.v, l.operand(count, 4)}, loop, done, Certain*7/8)
	l.start(done)
	l.resetStart(p)
}

// keepsStart reports whether it would do harm to repeat the lanes that are done. A load may have replaced its own indices.
func (l *Lifter) keepsStart(p *plan) bool {
	readsVectors := slices.ContainsFunc(p.Ports, func(port isa.Port) bool { return port.Kind == isa.VPort && port.Read })
	return p.FloatEnv && !l.Soft || p.Loads && readsVectors
}

// noteStart tells package exact where to go on, if what follows may leave.
func (l *Lifter) noteStart(p *plan, lane value) {
	if l.keepsStart(p) && !lane.is(0) {
		l.add(l.slotPoke(hart.VStart, l.binary(Mul, lane, constant(int64(l.vec.GroupSize)), 32), 64))
	}
}

func (l *Lifter) resetStart(p *plan) {
	if l.keepsStart(p) {
		l.add(l.slotPoke(hart.VStart, constant(0), 64))
	}
}

func (l *Lifter) oneLane(p *plan, lane value) {
	l.lane = lane
	l.noteStart(p, lane)
	if !l.masked() {
		l.walk(p)
		l.flush()
		return
	}
	active, next := l.newBlock(), l.newBlock()
	l.branch(l.condition(l.maskBit(l.maskOffset(), lane)), active, next, Certain/2)
	l.start(active)
	l.walk(p)
	l.flush()
	l.goTo(next)
	l.start(next)
}

// element returns a Peek or Poke of size bytes at offset + index*stride.
func (l *Lifter) element(code Code, offset int32, index value, stride, size int) Op {
	op := Op{Code: code, Size: sizeFor(8 * size), From: uint8(size), Imm: offset}
	if index.known {
		op.Imm += int32(index.k) * int32(stride)
		return op
	}
	if stride > 8 {
		index, stride = l.binary(Mul, index, constant(int64(stride)), 64), 1
	}
	op.Args[1], op.Scale = l.operand(index, 8), uint8(bits.TrailingZeros(uint(stride)))
	return op
}

func (l *Lifter) byteOf(index value) value {
	if index.known {
		return constant(index.k >> 3)
	}
	return l.shift(Shr, false, index, constant(3), 64)
}

func (l *Lifter) maskBit(offset int32, index value) value {
	byteValue := l.emit(l.element(Peek, offset, l.byteOf(index), 1, 1)).below(8)
	return l.shift(Shr, false, byteValue, l.binary(And, index, constant(7), 32), 32)
}

// elementIndex returns which element a Get or Set means, and whether the port has it.
func (l *Lifter) elementIndex(v ir.Value, port *isa.Port, arg int, size int32) (index, inside value) {
	width := port.Type.Bits()
	l.failed = l.failed || width&(width-1) != 0 || width > 1 && width < 8
	switch {
	case port.Indexed:
		index = l.zext(l.arg(v, arg), l.xlen)
		return index, l.compare(ir.ULT, index, constant(int64(size)*8/int64(width)), 64)
	case port.Layout == isa.First || l.plan.Behaviour != l.vec.Lane:
		return constant(0), constant(1)
	}
	return l.lane, constant(1)
}

func (l *Lifter) getElement(v ir.Value, in *ir.Inst, port *isa.Port) value {
	offset, size := l.sourcePlace(port)
	index, inside := l.elementIndex(v, port, 0, size)
	index = l.choose(inside, index, constant(0), 64)
	width := in.Type.Bits()
	if width == 1 {
		return l.choose(inside, l.maskBit(offset, index), constant(0), width)
	}
	op := l.element(Peek, offset+8*int32(in.Sub), index, port.Type.Bits()/8, width/8)
	if op.Float = inside.known && (in.Type == ir.F32 || in.Type == ir.F64); op.Float {
		return l.choose(inside, l.emit(op), constant(0), width)
	}
	return l.choose(inside, l.emit(op).below(width), constant(0), width)
}

func (l *Lifter) setElement(v ir.Value, in *ir.Inst, port *isa.Port, x value) {
	offset, size := l.place(port)
	index, inside := l.elementIndex(v, port, 1, size)
	if inside.is(0) {
		return
	}
	width, stride := min(port.Type.Bits(), 64), max(port.Type.Bits()/8, 1)
	offset += 8 * int32(in.Sub)
	bit := l.binary(And, index, constant(7), 32)
	if width == 1 {
		index = l.byteOf(index)
	}
	if !inside.known {
		spare := constant(int64(vectorOffset - 8 - offset))
		index, stride = l.choose(inside, l.binary(Mul, index, constant(int64(stride)), 64), spare, 64), 1
	}
	if width == 1 {
		old := l.emit(l.element(Peek, offset, index, 1, 1))
		changed := l.binary(And, l.binary(Xor, l.shift(Shr, false, old, bit, 32), x, 32), constant(1), 32)
		x = l.binary(Xor, old, l.shift(Shl, false, changed, bit, 32), 32)
	}
	op := l.storing(l.element(Poke, offset, index, stride, max(width/8, 1)), x)
	if port.Indexed {
		l.add(op)
	} else {
		l.pokes = append(l.pokes, op)
	}
}
