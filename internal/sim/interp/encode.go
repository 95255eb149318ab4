package interp

import (
	"math"
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// encoder turns the operations of one guest block into micro-ops, mostly one for one.
type encoder struct {
	*Engine
	unit specialise.Unit
	// owner is that of the micro-ops at hand.
	owner int32
	// overflowed says that the block has more constants than there are slots.
	overflowed bool
	blockEncoder
}

func (c *encoder) emit(u microOp) int {
	c.code, c.owners = append(c.code, u), append(c.owners, c.owner)
	return len(c.code) - 1
}

func (c *encoder) slot(v specialise.Var) hart.Slot {
	if k, ok := c.unit.Constant(v); ok {
		return c.pooled(k)
	}
	if v < specialise.FirstCarried {
		return hart.Slot(v)
	}
	return firstTemporary + hart.Slot(v)
}

func (c *encoder) pooled(k int64) hart.Slot {
	if k == 0 {
		return hart.X0
	}
	slot, ok := c.constants[k]
	if !ok {
		if len(c.constants) == mostConstants {
			c.overflowed = true
			return hart.X0
		}
		slot = firstConstant + hart.Slot(len(c.constants))
		c.constants[k], c.hart.Slots[slot] = slot, uint64(k)
	}
	return slot
}

// maskOf returns the bits that a result of size bytes keeps.
func maskOf(size uint8) int64 { return int64(ir.LowMask(8 * int(size))) }

func (c *encoder) operation(op *specialise.Op) {
	u := microOp{d: c.slot(op.Dst), imm: maskOf(op.Size)}
	switch op.Code {
	case specialise.Fence, specialise.GatherFlags, specialise.ClearFlags:
		return // atomics order everything, and flags are raised in their slot
	case specialise.Move, specialise.Box, specialise.ToFloat, specialise.ToBits:
		c.move(op, u)
		return
	case specialise.Peek, specialise.Poke, specialise.Increment:
		u = c.hostAccess(op, u)
	case specialise.Load, specialise.Store, specialise.Probe, specialise.Exchange, specialise.FetchAdd, specialise.CompareSwap:
		u = c.guestAccess(op, u)
	case specialise.Evaluate:
		u = c.evaluation(op, u)
	case specialise.Compare:
		u = c.comparison(op.Pred, op.Size, op.Args[0], op.Args[1], u.d)
	case specialise.Select:
		c.emit(c.comparison(op.Pred, op.From, op.Args[0], op.Args[1], scratchA))
		u.op, u.w, u.a, u.b, u.imm = opSelect, 64-8*op.Size, scratchA, c.slot(op.Args[2]), int64(c.slot(op.Args[3]))
	case specialise.LeaveIf:
		c.emit(c.comparison(op.Pred, op.Size, op.Args[0], op.Args[1], scratchA))
		u = microOp{op: opLeaveIf, a: scratchA, imm: 1}
	case specialise.CheckZeros:
		u = microOp{op: opLeaveIf, a: c.slot(op.Args[0]), imm: int64(op.Imm)}
	case specialise.CheckBox:
		u = microOp{op: opLeaveUnless, a: c.slot(op.Args[0])}
	default:
		u = c.arithmetic(op, u)
	}
	c.finish(op, u)
}

// narrowForms holds, for some micro-ops, one that also extends its low 32 bits.
var narrowForms = [opStub]opcode{
	opMask: opSExtWord, opAdd: opAddWord, opSub: opSubWord, opMul: opMulWord, opShl: opShlWord, opAddImm32: opAddImmWord,
	opLoad32: opLoad32Signed, opLoad8Signed32: opLoad8Signed, opLoad16Signed32: opLoad16Signed,
}

// finish emits an operation's last micro-op. A Narrow result gets its upper half at once, since a slot is never loose.
func (c *encoder) finish(op *specialise.Op, u microOp) {
	switch {
	case !op.Narrow || op.Float && op.Code == specialise.Evaluate:
	case op.Float && u.op == opLoad32:
		u.op = opLoad32Boxed
	case op.Float:
		c.emit(u)
		u = microOp{op: opOrImm, d: u.d, a: u.d, imm: -1 << 32}
	case u.op == opSignedField && op.Size == 4:
		u.imm = -1
	case u.op == opShlImm:
		u.op, u.b, u.w = opShlWord, c.pooled(int64(u.w)), 63
	case narrowForms[u.op] != opConst && (u.op != opMask || u.imm == math.MaxUint32):
		u.op = narrowForms[u.op]
	default:
		c.emit(u)
		u = microOp{op: opSExtWord, d: u.d, a: u.d}
	}
	c.emit(u)
}

func (c *encoder) move(op *specialise.Op, u microOp) {
	k, isConstant := c.unit.Constant(op.Args[0])
	switch {
	case isConstant && !op.Narrow:
		u.op, u.imm = opConst, k&u.imm
	case op.Narrow && op.Float:
		u.op, u.a, u.imm = opOrImm, c.slot(op.Args[0]), -1<<32
	case op.Narrow:
		u.op, u.a = opSExtWord, c.slot(op.Args[0])
	default:
		u.op, u.a = opMask, c.slot(op.Args[0])
	}
	c.emit(u)
}

// comparison returns a micro-op that gives 1 or 0.
func (c *encoder) comparison(pred ir.Pred, size uint8, a, b specialise.Var, into hart.Slot) microOp {
	u := microOp{op: opEqual, d: into, imm: int64(64 - 8*size)}
	if pred == ir.NE || pred == ir.SGE || pred == ir.SLE || pred == ir.UGE || pred == ir.ULE {
		pred, u.w = pred.Inverse(), 1
	}
	if pred == ir.SGT || pred == ir.UGT {
		a, b = b, a
	}
	if u.a, u.b = c.slot(a), c.slot(b); pred.IsSigned() {
		u.op = opLessSigned
	} else if pred.IsUnsigned() {
		u.op = opLess
	}
	return u
}

// widened returns a slot with all 64 bits of an operand of size bytes.
func (c *encoder) widened(x hart.Slot, size uint8, signed bool, scratch hart.Slot) hart.Slot {
	switch {
	case size == 8:
		return x
	case signed:
		c.emit(microOp{op: opSExtWord, d: scratch, a: x})
	default:
		c.emit(microOp{op: opMask, d: scratch, a: x, imm: maskOf(size)})
	}
	return scratch
}

var maskedOps = [...]opcode{
	specialise.Add: opAdd, specialise.Sub: opSub, specialise.Mul: opMul, specialise.And: opAnd, specialise.Or: opOr, specialise.Xor: opXor,
	specialise.FloatAnd: opAnd, specialise.FloatOr: opOr, specialise.FloatXor: opXor,
}

func pick(condition bool, then, otherwise opcode) opcode {
	if condition {
		return then
	}
	return otherwise
}

func (c *encoder) arithmetic(op *specialise.Op, u microOp) microOp {
	spare, word := 64-8*op.Size, op.Size == 4
	u.a = c.slot(op.Args[0])
	if k, ok := c.unit.Constant(op.Args[1]); ok && c.withImmediate(op, &u, k) {
		return u
	}
	switch u.b = c.slot(op.Args[1]); op.Code {
	case specialise.AddScaled:
		u.op, u.w = opAddScaled, uint8(op.Imm)
	case specialise.Shl:
		u.op, u.w = opShl, 8*op.Size-1
	case specialise.Shr:
		u.op, u.w, u.a = pick(op.Signed, opSar, opShr), 8*op.Size-1, c.widened(u.a, op.Size, op.Signed, scratchA)
	case specialise.Rotr:
		u.op = pick(word, opRotate32, opRotate64)
	case specialise.MulHigh:
		u.op = pick(op.Signed, opMulHighSigned, opMulHigh)
	case specialise.Div, specialise.Rem:
		u.op = pick(op.Code == specialise.Div, pick(op.Signed, opDivSigned, opDiv), pick(op.Signed, opRemSigned, opRem))
		u.a, u.b = c.widened(u.a, op.Size, op.Signed, scratchA), c.widened(u.b, op.Size, op.Signed, scratchB)
	case specialise.Clz:
		u.op, u.w, u.imm = opClz, spare, 1<<spare-1
	case specialise.Ctz:
		u.op, u.imm = opCtz, ^u.imm
	case specialise.Popcount:
		u.op = opPopcount
	case specialise.Bswap:
		u.op, u.w = opBswap, spare
	case specialise.Extend:
		u = c.extension(op, u)
	case specialise.Readable:
		u.op = opReadable
	default:
		u.op = maskedOps[op.Code]
	}
	return u
}

// withImmediate completes u if there is a micro-op that holds the second operand itself.
func (c *encoder) withImmediate(op *specialise.Op, u *microOp, k int64) bool {
	spare, count := 64-8*op.Size, uint8(k)&(8*op.Size-1)
	switch {
	case op.Code == specialise.Add:
		u.op, u.imm = pick(op.Size == 4, opAddImm32, opAddImm), k
	case op.Code == specialise.And:
		u.op, u.imm = opMask, u.imm&k
	case op.Code == specialise.Shl:
		u.op, u.w = opShlImm, count
	case op.Code == specialise.Shr && op.Signed:
		u.op, u.w, u.b = opSignedField, spare, c.pooled(int64(spare+count))
	case op.Code == specialise.Shr:
		u.op, u.w, u.imm = opShrImm, count, int64(uint64(u.imm)>>count)
	default:
		return false
	}
	return true
}

// extension completes u to widen the low From bytes of a.
func (c *encoder) extension(op *specialise.Op, u microOp) microOp {
	if spare := 64 - 8*op.From; op.Signed {
		return microOp{op: opSignedField, w: spare, d: u.d, a: u.a, b: c.pooled(int64(spare)), imm: maskOf(op.Size)}
	}
	return microOp{op: opMask, d: u.d, a: u.a, imm: maskOf(op.From)}
}

// signExtended emits a load that gives zeros above its bytes, and returns what must follow it.
func (c *encoder) signExtended(op *specialise.Op, load microOp) microOp {
	if !op.Signed {
		return load
	}
	c.emit(load)
	return c.extension(op, microOp{d: load.d, a: load.d})
}

func logSize(op *specialise.Op) opcode { return opcode(bits.TrailingZeros8(op.From)) }

func (c *encoder) hostAccess(op *specialise.Op, u microOp) microOp {
	base, absolute := c.unit.Constant(op.Args[0])
	if !absolute {
		base = int64(mem.AddressOf(&c.hart.Slots))
	}
	u.a, u.b, u.w, u.imm = c.slot(op.Args[2]), c.slot(op.Args[1]), op.Scale, base+int64(op.Imm)
	switch op.Code {
	case specialise.Increment:
		u.op = opIncrement
	case specialise.Poke:
		u.op = opPoke8 + logSize(op)
	default:
		u.op = opPeek8 + logSize(op)
		return c.signExtended(op, u)
	}
	return u
}

func (c *encoder) guestAccess(op *specialise.Op, u microOp) microOp {
	u.w, u.a, u.b, u.imm = op.From, c.slot(op.Args[0]), c.slot(op.Args[2]), int64(op.Imm)
	switch slowly := op.Far || c.observer != nil; {
	case op.Code == specialise.Probe:
		u.op = pick(op.Far, opLeave, opProbe)
	case op.Code == specialise.Store && slowly:
		u.op = pick(op.Far, opStoreFar, opStoreBytes)
	case op.Code == specialise.Store:
		u.op = opStore8 + logSize(op)
	case op.Code != specialise.Load:
		u.op, u.imm = pick(slowly, opLeave, opAtomic), int64(op.Code)<<32|int64(c.slot(op.Args[1]))
	case slowly:
		u.op = pick(op.Far, opLoadFar, opLoadBytes)
		return c.signExtended(op, u)
	case op.Signed && op.From < op.Size:
		u.op = pick(op.Size == 8, opLoad8Signed, opLoad8Signed32) + logSize(op)
	default:
		u.op = opLoad8 + logSize(op)
	}
	return u
}

// hostFloats holds the micro-ops for singles and for doubles.
var hostFloats = map[ir.Op][2]opcode{
	ir.OpFAdd: {opFAdd32, opFAdd64}, ir.OpFSub: {opFSub32, opFSub64}, ir.OpFMul: {opFMul32, opFMul64},
	ir.OpFDiv: {opFDiv32, opFDiv64}, ir.OpFCmp: {opFCompare32, opFCompare64},
}

func (c *encoder) evaluation(op *specialise.Op, u microOp) microOp {
	e, args, rounding := c.unit.Evaluations[op.Imm], op.Args, hart.X0
	if e.Has(ir.Strict) && e.Op.Rounds() {
		last := &args[e.NumArgs()-1]
		if k, _ := c.unit.Constant(*last); k == int64(ir.RoundDynamic) {
			rounding = hart.FRM
		} else {
			rounding = c.slot(*last)
		}
		*last = specialise.None
	}
	u.op, u.a, u.b = opEvaluate, c.slot(args[0]), c.slot(args[1])
	u.imm = int64(len(c.evaluations))<<32 | int64(rounding)<<16 | int64(c.slot(args[2]))
	c.evaluations = append(c.evaluations, e)
	if quick, ok := hostFloats[e.Op]; ok && (e.Types[0] == ir.F32 || e.Types[0] == ir.F64) {
		u.op, u.w = pick(e.Types[0] == ir.F32, quick[0], quick[1]), uint8(e.Pred())
	}
	return u
}
