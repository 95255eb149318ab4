package specialise

import (
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// address returns the base and offset of a pointer. On RV32 a sum that wraps
// lies outside the guest's space, so the access faults and a slower engine makes it.
func (l *Lifter) address(pointer ir.Value) (base Var, offset int32) {
	t, x := l.f.Type(pointer), l.value(pointer)
	if t.Space() == ir.FarSpace {
		if !l.Soft {
			l.leaveIf(l.compare(ir.UGT, x, constant(1<<32-1), 64))
		}
		return l.operand(x, 8), 0
	}
	if op := l.definition(x); op != nil && op.Code == Add && int(op.Size)*8 == t.Bits() && (op.Size == 8 || op.Args[0].IsGuest()) {
		if k, ok := l.u.Constant(op.Args[1]); ok && k >= -MaxOffset && k <= MaxOffset {
			return op.Args[0], int32(k)
		} else if op.Args[1] == parameter && op.Args[0].IsGuest() {
			return op.Args[0], parameterOffset
		}
	}
	return l.operand(l.zext(x, t.Bits()), 8), 0
}

func (l *Lifter) access(v ir.Value, in *ir.Inst) value {
	if in.Op == ir.OpFence {
		l.add(Op{Code: Fence})
		return value{}
	}
	pointer, t := l.f.Arg(v, 0), in.Type
	if in.Op != ir.OpLoad {
		t = l.f.Type(l.f.Arg(v, 1))
	}
	width := t.Bits()
	if !isWhole(width) && width != 64 {
		return l.fail()
	}
	op := Op{Size: sizeFor(width), From: uint8(width / 8), Far: l.Soft && l.f.Type(pointer).Space() == ir.FarSpace}
	if in.Op == ir.OpStore {
		op.Code = Store
		op.Args[0], op.Imm = l.address(pointer)
		l.guardAccess(op)
		l.stores = append(l.stores, l.storing(op, l.arg(v, 1)))
		return value{}
	}
	// Stores wait until nothing else can fault, so a later access would miss them.
	l.failed = l.failed || len(l.stores) > 0
	if in.Op != ir.OpLoad {
		return l.atomic(v, in, op)
	}
	op.Code, op.Float = Load, t == ir.F32 || t == ir.F64
	op.Args[0], op.Imm = l.address(pointer)
	if l.guardAccess(op); op.Float {
		return l.emit(op)
	}
	return l.emit(op).below(width)
}

// storing completes a Store or Poke with the value to write.
func (l *Lifter) storing(op Op, x value) Op {
	if op.Float = x.float && op.From >= 4; op.Float {
		op.Args[2] = x.v
	} else {
		op.Args[2] = l.operand(x, sizeFor(8*int(op.From)))
	}
	return op
}

// extendLoad makes a load do the sign extension that is its only use.
func (l *Lifter) extendLoad(load ir.Value, size uint8) (value, bool) {
	x := l.value(load)
	op := l.definition(x)
	if op == nil || op.Code != Load && op.Code != Peek || op.Float || l.plan.uses[load] != 1 || int(op.From)*8 != l.f.Type(load).Bits() ||
		l.f.Op(load) != ir.OpLoad && l.f.Op(load) != ir.OpGet {
		return x, false
	}
	op.Signed, op.Size = true, size
	return x.with(analysis.Extended(8*int(size), 8*int(op.From), true)), true
}

// flushStores makes the stores that have waited. Of several, none is made unless all can be.
func (l *Lifter) flushStores() {
	if len(l.stores) == 0 {
		return
	}
	for _, op := range l.stores[1:] {
		if l.vec == nil {
			l.add(Op{Code: Probe, From: op.From, Far: op.Far, Imm: op.Imm, Args: [4]Var{op.Args[0]}})
		}
	}
	for _, op := range l.stores {
		l.add(op)
	}
	l.stores, l.committed = l.stores[:0], l.committed || l.vec == nil
}

func (l *Lifter) atomic(v ir.Value, in *ir.Inst, op Op) value {
	pointer, operand, width := l.f.Arg(v, 0), l.arg(v, 1), 8*int(op.From)
	l.failed = l.failed || l.f.Type(pointer).Space() != 0 || l.vec != nil || l.hart.Guarded
	address := l.zext(l.value(pointer), l.xlen)
	l.leaveIfAnyOf(address, int32(op.From-1))
	op.Args[0], op.Args[2] = l.operand(address, 8), l.operand(operand, op.Size)
	var old value
	switch {
	case in.Op == ir.OpCmpXchg:
		op.Code, op.Args[1], op.Args[2] = CompareSwap, op.Args[2], l.operand(l.arg(v, 2), op.Size)
		old = l.emit(op)
	case in.Sub == ir.RMWXchg:
		op.Code = Exchange
		old = l.emit(op)
	case in.Sub == ir.RMWAdd:
		op.Code = FetchAdd
		old = l.emit(op)
	default:
		combine, ok := map[ir.RMW]ir.Op{
			ir.RMWAnd: ir.OpAnd, ir.RMWOr: ir.OpOr, ir.RMWXor: ir.OpXor,
			ir.RMWMin: ir.OpSMin, ir.RMWMax: ir.OpSMax, ir.RMWUMin: ir.OpUMin, ir.RMWUMax: ir.OpUMax,
		}[in.Sub]
		if !ok {
			return l.fail()
		}
		// If another hart comes between, nothing has changed and the instruction is tried again.
		old = l.emit(Op{Code: Load, Size: op.Size, From: op.From, Args: [4]Var{op.Args[0]}})
		op.Code, op.Args[1], op.Args[2] = CompareSwap, old.v, l.operand(l.arithmetic(combine, old, operand, width), op.Size)
		l.leaveIf(l.compare(ir.NE, l.emit(op), old, width))
	}
	l.committed = true
	return variable(old.v, false)
}
