package specialise

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
)

// write is a guest register's new value, which waits for the end of the instruction.
type write struct {
	to    Var
	x     value
	width int
	// fact is what is known of an integer register afterwards.
	fact value
}

// slot reads a slot that holds so many bits.
func (l *Lifter) slot(s hart.Slot, width int) value {
	return l.emit(Op{Code: Peek, Size: 8, From: 8, Imm: 8 * int32(s)}).below(width)
}

func (l *Lifter) slotPoke(s hart.Slot, x value, width int) Op {
	return l.storing(Op{Code: Poke, From: 8, Imm: 8 * int32(s)}, l.zext(x, width))
}

func (l *Lifter) get(v ir.Value, in *ir.Inst) value {
	port, width := &l.plan.Ports[in.Aux], in.Type.Bits()
	switch port.Kind {
	case isa.XPort:
		r := l.in.Register(port)
		l.returns = l.returns || isLink(r)
		return l.known[r]
	case isa.FPort:
		return l.getFloat(port, width)
	case isa.VPort:
		return l.getElement(v, in, port)
	case isa.OperandPort:
		if l.parameter.v != None {
			return l.parameter
		}
		return constant(l.in.Values[port.Operand])
	case isa.StatePort, isa.OwnPort:
		return l.slot(l.stateSlot(port)+hart.Slot(in.Sub), width)
	case isa.CSRPort:
		return l.getCSR(port)
	case isa.PCPort:
		return constant(int64(l.in.PC))
	case isa.NextPort:
		return constant(int64(l.next()))
	case isa.PrivilegePort:
		return l.slot(hart.Privilege, 2)
	case isa.TablePort:
		return l.lookUp(port.Table, l.zext(l.arg(v, 0), l.xlen))
	case isa.VLMaxPort:
		if l.context.Known {
			return constant(int64(isa.VType(l.context.VType).VLMax(l.hart.VLEN)))
		}
	case isa.LanePort:
		return l.lane
	case isa.ProbePort:
		if l.Soft && !l.hart.Guarded {
			return l.unary(Readable, 8, l.zext(l.arg(v, 0), l.xlen)).below(1)
		}
	}
	return l.fail()
}

func (l *Lifter) stateSlot(port *isa.Port) hart.Slot {
	return l.hart.StateSlot(port.StateAt(&l.in.Values))
}

// isLink reports whether the calling convention keeps return addresses in x[r].
func isLink(r int) bool { return r == 1 || r == 5 }

func (l *Lifter) getFloat(port *isa.Port, width int) value {
	x := variable(FirstFloat+Var(l.in.Register(port)), true)
	switch {
	case port.Raw || width == 64:
	case width == 32:
		if bit := uint32(1) << (x.v - FirstFloat); l.boxed&bit == 0 {
			l.add(Op{Code: CheckBox, Args: [4]Var{x.v}})
			if l.isStraight() && l.vec == nil {
				l.boxed |= bit
			}
		}
	default:
		l.leaveIf(l.compare(ir.ULT, l.integer(x), constant(-1<<width), 64))
	}
	return x
}

func (l *Lifter) lookUp(table *isa.Table, index value) value {
	count := int64(len(table.Values))
	if index.known {
		if index.k < 0 || index.k >= count {
			return constant(0)
		}
		return constant(int64(table.Values[index.k]))
	}
	inside := constant(1)
	if index.bits.Possible() >= uint64(count) {
		inside = l.compare(ir.ULT, index, constant(count), 64)
	}
	// The set keeps its tables alive for as long as any hart runs.
	base := l.u.NewConstant(int64(mem.AddressOf(&table.Values[0])))
	entry := l.emit(Op{Code: Peek, Size: 8, From: 8, Scale: 3, Args: [4]Var{base, l.operand(l.choose(inside, index, constant(0), 64), 8)}})
	return l.choose(inside, entry.below(table.Bits), constant(0), 64)
}

// floatControl stands for fcsr, which is two slots.
const floatControl = hart.X0

// csrSlot returns the slot of a CSR that needs no more than that.
func (l *Lifter) csrSlot(port *isa.Port, writing bool) hart.Slot {
	number := l.in.CSR(port)
	slot, plain := hart.CSRSlot(number)
	if number == hart.CSRFloatControl {
		slot, plain = floatControl, !port.Sticky
	}
	byOperand := port.Operand >= 0
	l.failed = l.failed || !plain || byOperand && (!l.hart.MayAccessCSR(number, writing) || writing && l.Observed)
	return slot
}

func (l *Lifter) getCSR(port *isa.Port) value {
	switch slot := l.csrSlot(port, false); {
	case slot == hart.VLenB:
		return constant(int64(l.hart.VLEN / 8))
	case slot == hart.VStart:
		return constant(0)
	case slot == hart.VType && l.context.Known:
		return constant(int64(l.context.VType))
	case slot == hart.VL && l.context.Known && l.context.VL != UnknownVL:
		return constant(int64(l.context.VL))
	case slot == hart.VL:
		return l.slot(slot, 16)
	case slot == hart.FFlags:
		l.add(Op{Code: GatherFlags})
		return l.slot(slot, flagBits)
	case slot == floatControl:
		l.add(Op{Code: GatherFlags})
		return l.binary(Or, l.shift(Shl, false, l.slot(hart.FRM, roundingBits), constant(flagBits), 32), l.slot(hart.FFlags, flagBits), 32)
	default:
		return l.slot(slot, l.xlen)
	}
}

func (l *Lifter) set(v ir.Value, in *ir.Inst) {
	port, x, width := &l.plan.Ports[in.Aux], l.arg(v, 0), l.f.Type(l.f.Arg(v, 0)).Bits()
	switch port.Kind {
	case isa.XPort:
		if r := l.in.Register(port); r != 0 {
			l.writes = append(l.writes, write{to: Var(r), x: x, width: width})
			l.links = l.links || isLink(r) && x.known && l.hart.Word(uint64(x.k)) == l.next()
		}
	case isa.FPort:
		l.writes = append(l.writes, write{to: FirstFloat + Var(l.in.Register(port)), x: x, width: width})
	case isa.VPort:
		l.setElement(v, in, port, x)
	case isa.StatePort, isa.OwnPort:
		if port.Kind == isa.StatePort {
			l.guardLoopEnd(port, x)
		}
		l.pokes = append(l.pokes, l.slotPoke(l.stateSlot(port)+hart.Slot(in.Sub), x, width))
	case isa.CSRPort:
		if port.Operand < 0 || !l.arg(v, 1).is(0) {
			l.failed = l.failed || port.Operand >= 0 && !l.arg(v, 1).known
			l.setCSR(port, l.zext(x, width))
		}
	case isa.PCPort:
		if l.jump, l.jumps = l.zext(x, width), true; !l.triggered {
			l.guardJump()
		}
	default:
		l.failed = true
	}
}

// The widths of fflags and frm.
const flagBits, roundingBits = 5, 3

// setRounding writes frm. The host's mode is set on entry to generated code, which must leave to change it.
func (l *Lifter) setRounding(mode value) {
	if l.Soft {
		l.pokes = append(l.pokes, l.slotPoke(hart.FRM, mode, roundingBits))
	} else {
		l.leaveIf(l.compare(ir.NE, mode, l.slot(hart.FRM, roundingBits), roundingBits))
	}
}

func (l *Lifter) setCSR(port *isa.Port, x value) {
	slot, width := l.csrSlot(port, true), 64
	if slot == floatControl {
		l.setRounding(l.shift(Shr, false, x, constant(flagBits), 32))
		slot = hart.FFlags
	}
	switch slot {
	case hart.FRM:
		l.failed = l.failed || port.Sticky
		l.setRounding(x)
		return
	case hart.VStart:
		// Translated code runs only while it is zero.
		l.failed = l.failed || !x.is(0)
		return
	case hart.FFlags:
		if width = flagBits; !port.Sticky {
			l.pokes = append(l.pokes, Op{Code: ClearFlags})
		}
	case hart.VXSat:
		width = 1
	case hart.VXRM:
		width = 2
	case hart.VL:
		l.vl, l.setsVL = x, true
	case hart.VType:
		l.vtype, l.setsVT = x, true
	default:
		l.failed = true
	}
	if port.Sticky {
		x = l.binary(Or, l.slot(slot, width), x, 64)
	}
	l.pokes = append(l.pokes, l.slotPoke(slot, x, width))
}

// flush makes the stores and pokes that have waited.
func (l *Lifter) flush() {
	l.flushStores()
	for _, op := range l.pokes {
		l.add(op)
	}
	l.pokes = l.pokes[:0]
}

// retire makes all that the instruction writes take effect.
func (l *Lifter) retire() {
	if l.flush(); l.Timer != nil {
		l.timeData()
	}
	if l.jumps && !l.jump.known && l.jump.v.IsGuest() {
		l.jump = l.copyOf(l.jump, false)
	}
	var moves [4]Op
	pending := moves[:0]
	for n := range l.writes {
		w := &l.writes[n]
		move := l.moveFor(w)
		if source := move.Args[0]; len(l.writes) > 1 && source.IsGuest() {
			move.Args[0] = l.emit(Op{Code: Move, Size: 8, Float: move.Float, Args: [4]Var{source}}).v
		}
		if move.Args[0] != move.Dst || move.Narrow {
			pending = append(pending, move)
		}
	}
	for _, move := range pending {
		l.add(move)
	}
}

func (l *Lifter) moveFor(w *write) Op {
	move := Op{Code: Move, Size: 8, Dst: w.to}
	x := w.x
	if w.to >= FirstFloat {
		if move.Float = true; w.width == 32 {
			move.Code, move.Size, move.Narrow = Box, 4, true
		} else if w.width < 32 {
			x = l.binary(Or, l.integer(x), constant(-1<<w.width), 64)
		}
		move.Args[0] = l.floatOperand(x, move.Size)
		return move
	}
	x = l.zext(x, w.width)
	w.fact = x
	w.fact.v, w.fact.def = w.to, -1
	if op := l.definition(x); op != nil && op.Code == Extend && op.Size == 8 && op.From == 4 && op.Signed {
		move.Size, move.Narrow, move.Args[0] = 4, true, op.Args[0]
		w.fact.narrow = true
	} else if x.known {
		move.Args[0] = l.u.NewConstant(x.k)
	} else {
		move.Args[0] = x.v
	}
	return move
}
