package interp

import (
	"math/bits"

	"rivet/internal/ir"
)

// access returns a node for size bytes at an offset from a pointer. It is quick plus the logarithm
// of the size where the loop can make the access, and otherwise general.
func (t *translator) access(quick, general opcode, pointer ir.Value, offset, size int, way int64) node {
	width := t.width(pointer)
	address := t.truncate(t.plus(t.value(pointer)[0], t.constant(uint64(offset))), width)
	if t.f.Type(pointer).Space() == ir.FarSpace {
		way |= accessFar
	}
	if way != 0 || size&(size-1) != 0 || t.engine.observer != nil {
		return node{op: general, w: uint8(size), a: address, imm: way}
	}
	n := node{op: quick + opcode(bits.TrailingZeros(uint(size))), a: address}
	// On RV32 a sum that wraps lies outside the space, and settle then wraps it.
	if sum := &t.nodes[address]; sum.op == opAddImm {
		n.a, n.imm = sum.a, sum.imm
	} else if sum.op == opAddImm32 && width == 32 {
		n.a, n.imm = sum.a, int64(int32(sum.imm))
	}
	return n
}

func (t *translator) load(v ir.Value) []ref {
	width := t.width(v)
	value := t.limbs(limbsIn(width))
	for i := range value {
		piece := min(width-64*i, 64)
		n := t.access(opLoad8, opLoadBytes, t.f.Arg(v, 0), 8*i, (piece+7)/8, 0)
		n.knownZero = ^ir.LowMask((piece + 7) &^ 7)
		if n.op == opLoad32 && t.f.Type(v) == ir.F32 {
			n.op, n.knownZero = opLoad32Boxed, 0
			return t.one(t.add(n))
		}
		value[i] = t.truncate(t.add(n), piece)
	}
	return t.fromBits(t.f.Type(v), value)
}

// extendedLoad makes a load do the sign extension or boxing that is its only use.
func (t *translator) extendedLoad(v ir.Value) bool {
	load, to := t.f.Arg(v, 0), t.f.Type(v)
	if t.f.Op(load) != ir.OpLoad || t.plan.uses[load] != 1 {
		return false
	}
	switch n, signed := &t.nodes[t.value(load)[0]], t.f.Op(v) == ir.OpSExt; {
	case n.op < opLoad8 || n.op > opLoad32 || t.width(load) != 8<<(n.op-opLoad8):
		return false
	case signed && to == ir.I64:
		n.op, n.knownZero = n.op-opLoad8+opLoad8Signed, 0
	case signed && to == ir.I32:
		n.op, n.knownZero = n.op-opLoad8+opLoad8Signed32, box32
	case to == ir.F32:
		n.op, n.knownZero = opLoad32Boxed, 0
	default:
		return false
	}
	return true
}

func (t *translator) store(v ir.Value) {
	var way int64
	if t.plan.undoable && t.vec == nil {
		way = accessUndoable
	}
	width := t.width(t.f.Arg(v, 1))
	for i, limb := range t.operand(v, 1) {
		size := (min(width-64*i, 64) + 7) / 8
		n := t.access(opStore8, opStoreBytes, t.f.Arg(v, 0), 8*i, size, way)
		n.b = t.low(limb, 8*size)
		t.add(n)
	}
}

func (t *translator) atomic(v ir.Value) []ref {
	operand := t.f.Type(t.f.Arg(v, 1))
	width := operand.Bits()
	if !operand.IsInt() || width < 8 || width > 64 || width&(width-1) != 0 || t.f.Type(t.f.Arg(v, 0)).Space() != 0 {
		return t.unsupported(v)
	}
	n := node{op: opAtomic, w: uint8(width / 8), a: t.arg(v, 0), b: t.arg(v, 1), knownZero: ^ir.LowMask(width)}
	if t.f.Op(v) == ir.OpAtomicRMW {
		n.imm = int64(t.f.Inst(v).Sub) << 32
		return t.one(t.add(n))
	}
	n.c, n.imm = t.arg(v, 2), compareAndSwap<<32
	old := t.add(n)
	tuple := t.shiftWideLeft(t.one(t.compare(ir.EQ, old, n.b, width)), width, width+1)
	tuple[0] = t.bitwise(opOr, tuple[0], old)
	return tuple
}
