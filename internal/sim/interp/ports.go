package interp

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

func (t *translator) csrNumber(port *isa.Port) int {
	if port.Operand < 0 {
		return port.Number
	}
	return int(t.in.Values[port.Operand])
}

// needsResync reports whether writing a port may make translations stale.
func (t *translator) needsResync(port *isa.Port) bool {
	const machineLevel = 3 << 8
	return port.Kind == isa.FetchFencePort || port.Kind == isa.CSRPort && t.csrNumber(port)&machineLevel != 0
}

func (t *translator) mustEndBlock(b *isa.Behaviour) bool {
	for i := range b.Ports {
		if port := &b.Ports[i]; port.Written && (port.Kind == isa.TrapPort && len(b.Func.Blocks) == 1 || t.needsResync(port)) {
			return true
		}
	}
	return b.Jumps
}

func (t *translator) next() uint64 { return t.engine.hart.Word(t.in.PC + uint64(t.in.Length)) }

func (t *translator) get(v ir.Value) []ref {
	h, port := t.engine.hart, &t.behaviour.Ports[t.f.Inst(v).Aux]
	width := t.width(v)
	var x ref
	switch port.Kind {
	case isa.XPort:
		x = t.slot(hart.X0+hart.Slot(t.in.Register(port)), width)
	case isa.FPort:
		x = t.slot(hart.F0+hart.Slot(t.in.Register(port)), 64)
		if port.Raw || width == 64 {
			return t.fromBits(port.Type, t.one(t.truncate(x, width)))
		}
		x = t.emit(node{op: opCheckBox, w: uint8(width), a: x, imm: int64(hart.Box(formatOf(port.Type).NaN(), width))})
	case isa.VPort:
		return t.fromBits(port.Type, t.getElement(v, port))
	case isa.OperandPort:
		x = t.constant(ir.ZeroExtend(t.in.Values[port.Operand], width))
	case isa.StatePort:
		return t.fromBits(port.Type, t.slots(h.StateSlot(port.State), width))
	case isa.CSRPort:
		x = t.getCSR(port, width)
	case isa.PCPort:
		x = t.constant(t.in.PC)
	case isa.NextPort:
		x = t.constant(t.next())
	case isa.PrivilegePort:
		x = t.slot(hart.Privilege, width)
	case isa.TablePort:
		e := t.engine
		if !slices.Contains(e.tables, port.Table) {
			e.tables = append(e.tables, port.Table)
		}
		x = t.emit(node{op: opTable, a: t.arg(v, 0), imm: int64(slices.Index(e.tables, port.Table)), knownZero: ^ir.LowMask(width)})
	case isa.ProbePort:
		x = t.emit(node{op: opProbe, a: t.arg(v, 0), knownZero: ^uint64(1)})
	case isa.VLMaxPort:
		x = t.constant(uint64(t.vtype.VLMax(h.VLEN)))
		if t.vec == nil {
			return t.unsupported(v)
		}
	default:
		return t.unsupported(v)
	}
	return t.one(x)
}

func (t *translator) getCSR(port *isa.Port, width int) ref {
	number := t.csrNumber(port)
	slot, plain := hart.CSRSlot(number)
	switch {
	case !plain || port.Operand >= 0:
		return t.truncate(t.add(node{op: opReadCSR, w: uint8(bit(port.Operand >= 0)), imm: int64(number)}), width)
	case slot == hart.VLenB:
		return t.constant(uint64(t.engine.hart.VLEN / 8))
	case slot == hart.FFlags || slot == hart.VXSat:
		return t.copies(t.slots(slot, width))[0]
	}
	return t.slot(slot, width)
}

func (t *translator) write(first hart.Slot, value ...ref) {
	for i, x := range value {
		if slot := first + hart.Slot(i); slot != hart.X0 {
			t.writes = append(t.writes, assignment{t.slot(slot, 64), x})
		}
	}
}

func (t *translator) set(v ir.Value) {
	port := &t.behaviour.Ports[t.f.Inst(v).Aux]
	value := t.operand(v, 0)
	t.resync = t.resync || t.needsResync(port)
	switch port.Kind {
	case isa.XPort:
		t.write(hart.X0+hart.Slot(t.in.Register(port)), value[0])
	case isa.FPort:
		t.write(hart.F0+hart.Slot(t.in.Register(port)), value[0])
	case isa.VPort:
		t.setElement(v, port, value)
	case isa.StatePort:
		t.write(t.engine.hart.StateSlot(port.State), t.toBits(port.Type, value)...)
	case isa.CSRPort:
		t.setCSR(v, port, value[0])
	case isa.PCPort:
		t.target, t.jumps = value[0], true
	case isa.PrivilegePort:
		t.write(hart.Privilege, value[0])
	case isa.TrapPort:
		t.add(node{op: opTrap, a: value[0], b: t.arg(v, 1)})
	case isa.FetchFencePort:
		t.add(node{op: opFetchFence})
	default:
		t.add(node{op: opUnsupported})
	}
}

func (t *translator) setCSR(v ir.Value, port *isa.Port, value ref) {
	number := t.csrNumber(port)
	slot, plain := hart.CSRSlot(number)
	switch {
	case port.Operand >= 0:
		t.add(node{op: opWriteCSR, w: 1, a: value, b: t.arg(v, 1), imm: int64(number)})
	case !plain:
		t.add(node{op: opWriteCSR, a: value, b: t.constant(1), imm: int64(number)})
	case port.Sticky:
		old := t.slot(slot, 64)
		t.assign(old, t.bitwise(opOr, old, value))
	default:
		t.write(slot, value)
	}
}

// elementNodes returns, for each limb of an element of a vector port, a node that addresses it.
// The operation is first plus 0 to 3 for whole bytes, and plus 4 for a bit.
func (t *translator) elementNodes(first opcode, port *isa.Port, index ref, base int) []node {
	vlen, width := t.engine.hart.VLEN, port.Type.Bits()
	span := t.vec.Span(port, t.vtype, vlen)
	register := t.in.Register(port) + port.Field*span
	piece, count := min(width, 64), limbsIn(width)
	pieces := max(min(span, 32-register), 0) * vlen / piece
	n := node{op: first + 4, a: index, imm: int64(pieces)<<32 | int64(base+register*vlen/8), knownZero: ^ir.LowMask(piece)}
	if width > 1 {
		n.op = first + opcode(bits.TrailingZeros(uint(piece/8)))
	}
	if count > 1 {
		inside := t.compare(ir.ULT, index, t.constant(uint64(pieces/count)), 64)
		index = t.choose(inside, t.times(index, t.constant(uint64(count))), t.constant(uint64(pieces)))
	}
	nodes := make([]node, count)
	for i := range nodes {
		n.a = t.plus(index, t.constant(uint64(i)))
		nodes[i] = n
	}
	return nodes
}

func (t *translator) getElement(v ir.Value, port *isa.Port) []ref {
	index, base := zero, 0
	if port.Indexed {
		index = t.arg(v, 0)
	}
	if t.snapshot {
		base = hart.VectorCopy
	}
	value := t.limbs(limbsIn(port.Type.Bits()))
	for i, n := range t.elementNodes(opElement8, port, index, base) {
		value[i] = t.add(n)
	}
	return value
}

func (t *translator) setElement(v ir.Value, port *isa.Port, value []ref) {
	index := zero
	if port.Indexed {
		index = t.arg(v, 1)
	}
	for i, n := range t.elementNodes(opSetElement8, port, index, 0) {
		if n.b = t.low(value[i], port.Type.Bits()); port.Indexed {
			t.add(n)
		} else {
			t.elements = append(t.elements, n)
		}
	}
}

func (t *translator) forgetSets() {
	t.writes, t.elements, t.jumps, t.resync = t.writes[:0], t.elements[:0], false, false
}

// retire makes the Sets take effect and goes on to the next instruction.
func (t *translator) retire() {
	for _, n := range t.elements {
		t.add(n)
	}
	switch {
	case t.vec != nil && t.jumps:
		t.add(node{op: opUnsupported})
	case t.vec != nil:
		t.write(hart.VStart, zero)
		t.assignAll(t.writes)
		t.add(node{op: opGoto, imm: int64(t.resume)})
	case t.endsRun:
		if !t.jumps {
			t.target = t.constant(t.next())
		}
		reason := hart.OutOfFuel
		if t.resync {
			reason = hart.Resync
		}
		t.leave(t.writes, t.target, reason)
	default:
		if t.assignAll(t.writes); !t.straight {
			t.goTo(node{op: opGoto}, t.end())
		}
	}
	t.forgetSets()
}
