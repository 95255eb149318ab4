// Package specialise turns guest code into flat three-address operations, for both engines.
// It knows no instruction by name: it walks each one's behaviour with the
// operands filled in, folding what is constant, which for most of the base ISA
// leaves one operation. A vector instruction is lifted for a known vtype, to
// packed operations where its lanes allow and to a loop over them elsewhere.
//
// Whatever is rare is left to package exact. An operation that cannot go on
// leaves, with the state that held before its instruction, which then runs
// again more slowly. So no instruction changes anything before the last
// operation of it that may leave, unless repeating the change is harmless.
package specialise

import (
	"rivet/internal/ir"
	"rivet/internal/isa/core"
	"rivet/internal/sim/timing"
)

// Var is an operand: a guest register by its slot, a temporary, or a constant.
type Var int32

// The ranges of Var. Constants are negative; see [Unit.Constant].
const (
	None       Var = 0 // x0 is a constant, so its number is free
	FirstFloat Var = 32
	// Carried temporaries live across the blocks of one instruction.
	FirstCarried      Var = 64
	FirstCarriedFloat Var = 88
	// Local temporaries live within one block and one instruction.
	FirstLocal Var = 96
	NumVars    Var = 1 << 15
)

// IsGuest reports whether v is a guest register.
func (v Var) IsGuest() bool { return v > None && v < FirstCarried }

// Code says what an Op does.
type Code uint8

// Integer operations work on Size bytes, 4 or 8, and zero the rest of their result.
const (
	Move Code = iota
	Add
	Sub
	Mul
	And
	Or
	Xor
	Shl // by B modulo the width; in lanes, too far a shift leaves no bits
	Shr // arithmetic if Signed
	Rotr
	AddScaled // A + B<<Imm
	MulHigh
	MulLow // the lower half of the product of the MulHigh just before, which is Tested
	Div    // with RISC-V's results for zero and overflow
	Rem
	Clz
	Ctz
	Popcount
	Bswap
	Extend // From bytes of A
	// Without A and B, the next four and RetireIf test the comparison that was last made, or its inverse.
	// The first two come from package fuse, and compare at From bytes by ULT.
	AddCarry  // C + D + (A < B)
	SubBorrow // C - D - (A < B)
	Compare   // A Pred B
	Select    // A Pred B ? C : D, compared at From bytes; in lanes, A ? C : D
	// Peek reads From bytes of the host's at A + B<<Scale + Imm. Without A, that is from the hart's slots.
	Peek
	Box      // the single in A, NaN-boxed if Dst is a guest register
	ToFloat  // the bits of A
	ToBits   // the bits of A
	FloatAnd // on bits
	FloatOr
	FloatXor
	Readable // whether the guest's byte at A is; only if Soft

	// Only in lanes.
	Min
	Max
	Broadcast
	Truncate // From bytes to Size
	SignBits // an integer with a bit for each lane
	Bytes    // the constant made of A, B, C and D, eight bytes each

	// From here on, operations stay even if their results are unused.
	Poke      // writes C where Peek would read
	Increment // adds C to the eight bytes there
	Fence
	RetireIf    // takes the constant C from the fuel if A Pred B at From bytes, and otherwise D
	Retire      // takes A from the fuel
	GatherFlags // adds the host's float exception flags to the fflags slot
	ClearFlags  // forgets the host's
	FAdd
	FSub
	FMul
	FDiv
	FSqrt
	FConvert // From bytes to Size
	FromInt  // a signed integer of From bytes
	FCompare // A Pred B, of From bytes; Signed if quiet NaNs are invalid too

	// From here on, operations may leave.
	FMA // A*B + C; Imm has NegateProduct and NegateAddend
	FMin
	FMax
	ToInt    // a float of From bytes, rounded as Imm says
	Evaluate // Unit.Evaluations[Imm], which leaves if its rounding mode is reserved; only if Soft
	CheckBox
	CheckZeros // leaves unless A & Imm is zero
	LeaveIf    // A Pred B; in lanes, if A has any bit set
	Load       // From bytes at the guest's address A + Imm
	Store      // C there
	Probe      // faults if Store would
	Exchange   // C with what is at A, atomically
	FetchAdd
	CompareSwap // C for B at A; gives what was there
)

// The bits of Imm for FMA.
const (
	NegateAddend  = 2
	NegateProduct = 4
)

// MaxOffset bounds the Imm of a Load or Store, either way.
const MaxOffset = 4096

// ReachesGuest reports whether the operation is on the guest's memory, at its first operand.
func (c Code) ReachesGuest() bool { return c >= Load }

// ChangesGuest reports whether the guest's memory may differ afterwards. After a fence, another hart may have changed it.
func (c Code) ChangesGuest() bool { return c == Fence || c.ReachesGuest() && c != Load && c != Probe }

// ReachesHost reports whether the operation is on the hart's state, or other memory of the host's.
func (c Code) ReachesHost() bool { return c == Peek || c == Poke || c == Increment }

// Op is an operation. Float operations raise the host's exception flags, round
// as the host is set to, and give canonical NaNs, except in lanes.
type Op struct {
	Code       Code
	Size, From uint8
	Scale      uint8
	// Lanes makes it an operation on so many lanes of Size bytes. Lanes that fill
	// less than 16 bytes are repeated. A comparison gives lanes of all ones.
	Lanes  uint8
	Pred   ir.Pred
	Signed bool
	// Float says that Dst, or what is stored, is in a vector register.
	Float bool
	// Narrow says that the guest register Dst gets 32 bits that stand for their
	// sign extension, or for a NaN-boxed single. Only a use of Size 8 needs the rest.
	// An integer operation that has it gives a word anyway.
	Narrow bool
	// Far says that a Load or Store is to the far space; only if Soft.
	Far bool
	// Safe says that a Load or Store cannot fault.
	Safe bool
	// Tested says that the operation counts as a comparison: an Add as that of its sum with either term, by ULT,
	// and a bitwise one as that of its result with zero, by EQ. Of a MulHigh it says that a MulLow follows.
	Tested bool
	// Loads says that the second operand of a commutative operation is the guest's memory at B + Imm, which cannot fault.
	Loads bool
	// Rank counts the instructions of the guest block before this one's.
	Rank uint16
	// Dead has a bit for each integer register that need not be exact if the operation leaves. The lifter sets none.
	Dead uint32
	Imm  int32
	Dst  Var
	Args [4]Var
}

// IsCopy reports whether the operation only moves a whole integer.
func (op *Op) IsCopy() bool { return op.Code == Move && !op.Float && op.Size == 8 }

// MayLeave reports whether the operation may hand its instruction on.
func (op *Op) MayLeave() bool { return op.Code >= FMA && !op.Safe }

// Context is what is known of the vector unit where a block starts.
type Context struct {
	Known bool
	VType uint8
	// VL is UnknownVL, or its value.
	VL uint16
}

// UnknownVL is the VL of a Context that knows only the vtype.
const UnknownVL = 0xffff

// Key identifies a translation of the guest block at PC.
type Key struct {
	PC uint64
	Context
	Pipeline timing.State
}

// End says how a block ends.
type End uint8

// The ends. An indirect one goes to the Tagged address in A. After a call, Succs[1] is where it returns to.
const (
	Goto   End = iota // to Succs[0]
	Branch            // to Succs[0] if A Pred B, else to Succs[1]
	Call
	CallIndirect
	JumpIndirect
	Return
	Step     // hands on the instruction at Succs[0]
	Dispatch // needs a Context for the instruction at Succs[0]; see [Lifter.Guard]
)

// IsIndirect reports whether the block goes to a computed address.
func (e End) IsIndirect() bool { return e == CallIndirect || e == JumpIndirect || e == Return }

// IsCall reports whether the block calls a function.
func (e End) IsCall() bool { return e == Call || e == CallIndirect }

// Target is a successor.
type Target struct {
	Key
	// Block indexes Unit.Blocks. It is Outside for other guest blocks until the caller says otherwise.
	Block int32
	// Odds is Measured, or the share out of Certain that the edge is expected to get.
	Odds uint8
}

// Special values in a Target.
const (
	Outside  = -1
	Measured = 0
	Certain  = 64
)

// Block is a basic block. A guest block is one, or several if an instruction has control flow of its own.
type Block struct {
	FirstOp, EndOp int32
	// Guest indexes Unit.Guests.
	Guest int32
	// Retires counts the guest block's instructions, in the block where the last one ends.
	Retires int32
	// OnEdge says that it comes after that, and counts cycles on one way out. It cannot leave.
	OnEdge bool
	End    End
	Pred   ir.Pred
	Size   uint8
	A, B   Var
	Succs  [2]Target
}

// Exits returns the successors where execution goes on within the same call.
func (b *Block) Exits() []Target {
	switch b.End {
	case Goto:
		return b.Succs[:1]
	case Branch:
		return b.Succs[:]
	case Call, CallIndirect:
		return b.Succs[1:]
	}
	return nil
}

// Guest is a guest block.
type Guest struct {
	Key
	FirstInstr, EndInstr int32
}

// Counted is what an engine counts the runs of: an instruction, with the stalls of each run if there is a Timer.
type Counted struct {
	timing.Site
	Stalls *core.Stalls
}

// Instr is an instruction in a guest block.
type Instr struct {
	Counted
	// Whoever leaves at the instruction restores Pipeline, and adds Elapsed to a running clock.
	Pipeline timing.State
	Elapsed  int32
}

// Evaluation is a float operation that is left to package eval. Its operands are in Args.
type Evaluation struct {
	*ir.Inst
	Types [4]ir.Type
}

// Unit is code that is compiled together.
type Unit struct {
	Ops         []Op
	Blocks      []Block
	Guests      []Guest
	Instrs      []Instr
	Evaluations []Evaluation
	constants   []int64
}

// Reset empties u and keeps its memory.
func (u *Unit) Reset() {
	*u = Unit{u.Ops[:0], u.Blocks[:0], u.Guests[:0], u.Instrs[:0], u.Evaluations[:0], u.constants[:0]}
}

// Constant returns the value of v if it is a constant.
func (u *Unit) Constant(v Var) (int64, bool) {
	if v >= 0 {
		return 0, false
	}
	return u.constants[^v], true
}

// NewConstant returns an operand with a value.
func (u *Unit) NewConstant(value int64) Var {
	u.constants = append(u.constants, value)
	return ^Var(len(u.constants) - 1)
}
