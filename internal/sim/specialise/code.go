// Package specialise turns guest code into flat three-address operations, for a JIT.
// It knows no instruction by name: it walks each one's behaviour with the
// operands filled in, folding what is constant, which for most of the base ISA
// leaves one operation. A vector instruction is lifted for a known vtype, to
// packed operations where its lanes allow and to a loop over them elsewhere.
//
// Whatever is rare is left to the interpreter. An operation that cannot go on
// leaves, with the state that held before its instruction, which the
// interpreter then runs. So no instruction changes anything before the last
// operation of it that may leave, unless repeating the change is harmless.
package specialise

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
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
	Div // with RISC-V's results for zero and overflow
	Rem
	Clz
	Ctz
	Popcount
	Bswap
	Extend  // From bytes of A
	Compare // A Pred B
	Select  // A Pred B ? C : D, compared at From bytes; in lanes, A ? C : D
	// Peek reads From bytes of the host's at A + B<<Scale + Imm. Without A, that is from the hart's slots.
	Peek
	Box      // the single in A, NaN-boxed if Dst is a guest register
	ToFloat  // the bits of A
	ToBits   // the bits of A
	FloatAnd // on bits
	FloatOr
	FloatXor

	// Only in lanes.
	Min
	Max
	Broadcast
	Truncate // From bytes to Size
	SignBits // an integer with a bit for each lane
	Bytes    // the constant made of A, B, C and D, eight bytes each

	// From here on, operations stay even if their results are unused.
	Poke // writes C where Peek would read
	Fence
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
	ToInt // a float of From bytes, rounded as Imm says
	CheckBox
	LeaveIf  // A Pred B; in lanes, if A has any bit set
	Load     // From bytes at the guest's address A + Imm
	Store    // C there
	Probe    // faults if Store would
	Exchange // C with what is at A, atomically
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

// MayLeave reports whether the operation may hand its instruction to the interpreter.
func (c Code) MayLeave() bool { return c >= FMA }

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
	Narrow bool
	// Rank counts the instructions of the guest block before this one's.
	Rank uint8
	Imm  int32
	Dst  Var
	Args [4]Var
}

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
}

// End says how a block ends.
type End uint8

// The ends. An indirect one goes to the address in A. After a call, Succs[1] is where it returns to.
const (
	Goto   End = iota // to Succs[0]
	Branch            // to Succs[0] if A Pred B, else to Succs[1]
	Call
	CallIndirect
	JumpIndirect
	Return
	Step     // has the interpreter run the instruction at Succs[0]
	Dispatch // needs a Context for the instruction at Succs[0]; see [Lifter.Guard]
)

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
	// Retires counts the guest block's instructions, in its last block.
	Retires int32
	End     End
	Pred    ir.Pred
	Size    uint8
	A, B    Var
	Succs   [2]Target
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
	// Head indexes Unit.Blocks.
	Head                 int32
	FirstInstr, EndInstr int32
}

// Instr is an instruction as it was fetched.
type Instr struct {
	PC      uint64
	Fetched *isa.Instr
}

// Unit is code that is compiled together.
type Unit struct {
	Ops       []Op
	Blocks    []Block
	Guests    []Guest
	Instrs    []Instr
	constants []int64
}

// Reset empties u and keeps its memory.
func (u *Unit) Reset() {
	*u = Unit{u.Ops[:0], u.Blocks[:0], u.Guests[:0], u.Instrs[:0], u.constants[:0]}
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
