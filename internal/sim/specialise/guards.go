package specialise

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/sim/hart"
)

// A guard leaves an instruction to package exact if it might trap, or if an interrupt might come before it.

// blockGuards holds the constants of the guards at the head of a block, which grow with it.
type blockGuards struct {
	// lastStart is the most cycles after which the block's last instruction starts, and end the address after that one.
	lastStart, end Var
}

// guardBlock opens the first instruction of a block.
func (l *Lifter) guardBlock() {
	if l.hart.Devices != nil {
		l.lastStart = l.u.NewConstant(0)
		start := l.emit(Op{Code: Add, Size: 8, Args: [4]Var{l.slot(hart.Cycles, 64).v, l.lastStart}})
		l.leaveIf(l.compare(ir.UGE, start, l.slot(hart.Alarm, 64), 64))
	}
	if l.hart.Guarded {
		window := hart.Window(hart.Fetching, l.in.PC)
		l.end = l.u.NewConstant(0)
		l.leaveIf(l.compare(ir.UGT, l.slot(window, 64), constant(int64(l.in.PC)), 64))
		l.add(Op{Code: LeaveIf, Size: 8, Pred: ir.ULT, Args: [4]Var{l.slot(window+1, 64).v, l.end}})
	}
	l.leaves = false // nothing has begun that would have to be repeated
}

// extendGuards makes them cover the instruction at hand, before which at most so many cycles have passed.
func (l *Lifter) extendGuards(cycles int64) {
	if l.lastStart != None {
		l.u.constants[^l.lastStart] = cycles
	}
	if l.end != None {
		l.u.constants[^l.end] = int64(l.in.PC) + int64(l.in.Length)
	}
}

// addressOf returns the address of a Load or Store.
func (l *Lifter) addressOf(access Op) value {
	base := variable(access.Args[0], false)
	if k, ok := l.u.Constant(base.v); ok {
		base = constant(k)
	}
	return l.binary(Add, base, constant(int64(access.Imm)), 64)
}

// guardAccess comes before a Load or Store.
func (l *Lifter) guardAccess(access Op) {
	h, size := l.hart, int(access.From)
	if l.vec == nil {
		l.accesses = append(l.accesses, access)
	}
	if costsMore := l.Timer != nil && l.Timer.Misaligned > 0 && l.vec == nil; h.TrapsMisaligned || costsMore {
		l.guardAlignment(access, int32(size-1))
	}
	if h.Guarded {
		use := hart.Reading
		if access.Code != Load {
			use = hart.Writing
		}
		window, address := hart.Window(use, l.in.PC), l.addressOf(access)
		l.leaveIf(l.compare(ir.ULT, address, l.slot(window, 64), 64))
		l.leaveIf(l.compare(ir.UGT, l.binary(Add, address, constant(int64(size)), 64), l.slot(window+1, 64), 64))
	}
}

// guardAlignment leaves unless some low bits of an address are zero. A register is tested once in a block.
func (l *Lifter) guardAlignment(access Op, mask int32) {
	base := access.Args[0]
	if !base.IsGuest() || access.Imm&mask != 0 {
		l.leaveIfAnyOf(l.addressOf(access), mask)
		return
	}
	register := &l.known[base]
	if l.leaveIfAnyOf(*register, mask); l.isStraight() && !l.failed {
		register.bits = register.bits.Meet(analysis.Unknown(64).Shifted(ir.OpShl, bits.Len32(uint32(mask))))
		l.learned |= 1 << base
	}
}

func (l *Lifter) leaveIfAnyOf(x value, mask int32) {
	if l.failed = l.failed || x.bits.One&uint64(mask) != 0; x.bits.Possible()&uint64(mask) != 0 {
		l.add(Op{Code: CheckZeros, Size: 4, Imm: mask, Args: [4]Var{l.operand(x, 4)}})
	}
}

// guardJump leaves a jump to a misaligned address, which traps at the jump.
func (l *Lifter) guardJump() {
	mask, op := int32(l.hart.Alignment()-1), l.definition(l.jump)
	if op != nil && op.Code == Select && op.Args[2] < 0 && op.Args[3] < 0 {
		for _, v := range op.Args[2:] {
			pc, _ := l.u.Constant(v)
			l.leaveIfAnyOf(constant(pc), mask)
		}
	} else {
		l.leaveIfAnyOf(l.jump, mask)
	}
	if l.Timer != nil && l.jump.unsigned() > tagShift {
		l.leaveIf(l.compare(ir.UGE, l.jump, constant(1<<tagShift), 64)) // or it would pass for a Tagged address
	}
}
