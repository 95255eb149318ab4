package amd64

import (
	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/amd64/native"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// The registers that generated code never allocates, besides the stack pointer.
const (
	// stateReg points into the hart's slots, so that all integer registers are a byte's reach away.
	stateReg  = RBP
	stateBias = 128
	memoryReg = R14
	fuelReg   = R15
)

// The convention keeps the guest's registers that compilers use most: sp, s0, s1 and a0 to a5.
var registers = host.Registers{
	General:    0xffff &^ (1<<RSP | 1<<stateReg | 1<<memoryReg | 1<<fuelReg),
	Vector:     0xffff << XMM0,
	Convention: [host.NumRegs]specialise.Var{RBX: 10, RSI: 11, RDI: 12, R8: 13, R9: 14, R10: 15, R11: 8, R12: 9, R13: specialise.Var(hart.SP)},
	Target:     RAX,
	// A float operation may need three registers of its own. Products and quotients tie RAX and RDX.
	Scratch:     1<<RAX | 0b111<<XMM0,
	MoreScratch: 1 << RDX,
}

// machine is a host.Emitter.
type machine struct {
	Assembler
	host.Allocator
	hart     *hart.Hart
	arena    *native.Arena
	routines *routines

	// The next code goes at codeEnd, and the constants lie from pool on.
	codeEnd, pool int32
	constants     map[[4]int64]int32

	// op is the operation at hand, and repairs what goes after the code at hand.
	op      *specialise.Op
	repairs []repair
	// lowerHalf has that of the last whole product.
	lowerHalf Reg
}

// Regions start at one of the blocks in which processors decode, and loops at half a line of their cache of decoded instructions.
const codeAlignment, loopAlignment = 16, 32

func (c *machine) Begin(a host.Allocator) {
	c.Allocator, c.Code, c.Origin, c.repairs = a, c.Code[:0], c.codeEnd, c.repairs[:0]
}

func (c *machine) Finish() host.Code {
	for _, r := range c.repairs {
		c.emitRepair(r)
	}
	c.Align(codeAlignment)
	c.codeEnd = c.Here()
	return host.Code{Address: c.Origin, Bytes: c.Code}
}

func (c *machine) AlignLoop() { c.Align(loopAlignment) }

func (c *machine) Operation(op *specialise.Op) Reg {
	switch c.op = op; {
	case op.Code.ReachesHost() || op.Code.ReachesGuest():
		return c.access()
	case op.Lanes != 0:
		return c.packed()
	case op.Code <= specialise.Select || op.Code == specialise.RetireIf || op.Code == specialise.Retire ||
		op.Code == specialise.LeaveIf || op.Code == specialise.CheckZeros || op.Code == specialise.Fence:
		return c.integer()
	}
	return c.float()
}

func (c *machine) Ties(op *specialise.Op) bool {
	return op.Code == specialise.MulHigh || op.Code == specialise.Div || op.Code == specialise.Rem
}

func slotAt(offset int32) Operand { return Mem(stateReg, offset-stateBias) }

func home(v specialise.Var) Operand {
	if v.IsGuest() {
		return slotAt(8 * int32(v))
	}
	return At(spillSlots + spillSize*int32(v))
}

func (c *machine) operand(p host.Place) Operand {
	switch {
	case p.Reg != NoReg:
		return R(p.Reg)
	case p.Var != specialise.None:
		return home(p.Var)
	}
	return c.pooled(p.Constant)
}

// shortConstant returns the value of a place that is a constant which an instruction can hold.
func shortConstant(p host.Place) (int32, bool) {
	return int32(p.Constant), p.Reg == NoReg && p.Var == specialise.None && p.Constant == int64(int32(p.Constant))
}

// immediate is shortConstant for an operand.
func (c *machine) immediate(v specialise.Var) (int32, bool) {
	k, ok := c.Constant(v)
	return int32(k), ok && k == int64(int32(k))
}

// reg and arg return operand k of the operation at hand; freg and farg do so for floats.
func (c *machine) reg(k int, size uint8) Reg      { return c.InRegister(c.op.Args[k], size, false) }
func (c *machine) freg(k int, size uint8) Reg     { return c.InRegister(c.op.Args[k], size, true) }
func (c *machine) arg(k int, size uint8) Operand  { return c.operand(c.Arg(k, size, false)) }
func (c *machine) farg(k int, size uint8) Operand { return c.operand(c.Arg(k, size, true)) }

// pooled returns a constant in memory, followed by zeros up to the size of a vector.
func (c *machine) pooled(k int64) Operand { return c.pooledVector([4]int64{k}) }

func (c *machine) pooledVector(words [4]int64) Operand {
	at, ok := c.constants[words]
	if !ok {
		at = c.pool + spillSize*int32(len(c.constants))
		c.constants[words] = at
		for n, word := range words {
			c.arena.Words(at, len(words))[n] = uint64(word)
		}
	}
	return At(at)
}

func (c *machine) Move(to Reg, from host.Place, size uint8) {
	switch isConstant := from.Reg == NoReg && from.Var == specialise.None; {
	case from.Reg == to:
	case !to.IsVector() && isConstant:
		c.MoveImm(to, from.Constant&int64(ir.LowMask(8*int(size))))
	case !to.IsVector():
		c.Copy(8, to, c.operand(from))
	case from.Reg != NoReg:
		c.Vex(MoveAll, to, 0, R(from.Reg))
	case from.Var < specialise.FirstLocal:
		c.Vex(FLoad.Scalar(8), to, 0, c.operand(from))
	default: // a local temporary may be a whole vector
		c.Vex(FLoad|Long, to, 0, home(from.Var))
	}
}

func (c *machine) Store(to specialise.Var, from host.Place) {
	switch {
	case from.Reg == NoReg:
		c.StoreImm(8, home(to), int32(from.Constant))
	case !from.Reg.IsVector():
		c.Op(Store, 8, from.Reg, home(to))
	case to < specialise.FirstLocal:
		c.Vex(FStore.Scalar(8), from.Reg, 0, home(to))
	default:
		c.Vex(FStore|Long, from.Reg, 0, home(to))
	}
}

func (c *machine) Swap(x, y Reg) {
	if !x.IsVector() {
		c.Op(Xchg, 8, x, R(y))
		return
	}
	for range 3 {
		c.Vex(BitsXor, x, x, R(y))
		x, y = y, x
	}
}

const box = -1 << 32 // the bits that a NaN-boxed single has set

func (c *machine) Tighten(r Reg) {
	if r.IsVector() {
		c.Vex(BitsOr, r, r, c.pooled(box))
	} else {
		c.Extend(true, 8, r, 4, R(r))
	}
}

var conditions = [...]Cond{
	ir.EQ: Equal, ir.NE: NotEqual, ir.SLT: Less, ir.SGE: GreaterEqual, ir.SGT: Greater, ir.SLE: LessEqual,
	ir.ULT: Below, ir.UGE: AboveEqual, ir.UGT: Above, ir.ULE: BelowEqual,
}

func (c *machine) Compare(pred ir.Pred, size uint8, x, y host.Place) Cond {
	switch k, isShort := shortConstant(y); {
	case isShort && k == 0 && x.Reg != NoReg:
		c.Op(Test, int(size), x.Reg, R(x.Reg))
	case isShort:
		c.ArithImm(Cmp, int(size), c.operand(x), k)
	default:
		c.Arith(Cmp, int(size), x.Reg, c.operand(y))
	}
	return conditions[pred]
}

// limit is where generated code finds the size of the guest's address space: in
// the slot of x0, which it never reads, for the sake of a short displacement.
func limit() Operand { return slotAt(0) }

func (c *machine) Doubt(x host.Place, float bool) Cond {
	switch {
	case float && x.Reg == NoReg:
		c.ArithImm(Cmp, 4, home(x.Var).Plus(4), -1)
		return NotEqual
	case float:
		c.Vex(BitsTest, x.Reg, 0, c.pooled(box))
	case x.Reg == NoReg:
		c.ArithImm(Cmp, 4, home(x.Var).Plus(4), int32(c.hart.Mem.Size()>>32))
	default:
		c.Arith(Cmp, 8, x.Reg, limit())
	}
	return AboveEqual
}

func (c *machine) Strays(address Reg) Cond {
	if !c.hart.Mem.IsGuardedUpToBase() {
		return c.Doubt(host.In(address), false)
	}
	// A comparison of registers fuses with its jump.
	c.Arith(Cmp, 8, address, R(memoryReg))
	return AboveEqual
}

func (c *machine) Exceeds(x host.Place, limit int64) Cond {
	if x.Reg == NoReg {
		c.ArithImm(Cmp, 4, home(x.Var).Plus(4), int32(limit>>32))
	} else {
		c.Arith(Cmp, 8, x.Reg, c.pooled(limit))
	}
	if limit < 0 {
		return Less
	}
	return Greater
}

func (c *machine) Spend(fuel int32) Cond {
	c.ArithImm(Sub, 8, R(fuelReg), fuel)
	return Less
}

func (c *machine) Count(counter int32) { c.ArithImm(Add, 8, At(counters+8*counter), 1) }

func (c *machine) CountTarget(first, pairs int32) {
	hashTarget(&c.Assembler, counters+8*first, pairs)
	c.ArithImm(Add, 8, hashedPair, 1)
	c.Op(Store, 8, RAX, hashedPair.Plus(8))
}
