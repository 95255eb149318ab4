package ir

// Op is an operation. Unless its comment says otherwise it means what LLVM's instruction or
// intrinsic of that name does, on scalars and lane by lane on vectors.
type Op uint8

// The operations. Operands are given in parentheses. Their order means nothing; properties.go classifies them.
const (
	OpInvalid Op = iota // a removed instruction
	OpAlias             // a replaced instruction; Aux is its replacement

	// These lie outside all blocks.
	OpParam     // Aux is its position
	OpConst     // Aux is the value, sign-extended (true is -1), or a float's bits; in every lane; 0 for an aggregate
	OpWideConst // a constant that Aux cannot hold; see Func.BigValue
	OpUndef     // undef or poison
	OpGlobal    // the address of a symbol plus an offset; see Inst.Symbol
	OpJumpTable // the address of a jump table; made by the back end

	// Integers (a, b). Shift amounts have the type of the value.
	OpAdd
	OpSub
	OpMul
	OpSDiv
	OpUDiv
	OpSRem
	OpURem
	OpAnd
	OpOr
	OpXor
	OpShl
	OpLShr
	OpAShr
	OpRotl // the amount is taken modulo the width
	OpRotr
	OpSMin
	OpSMax
	OpUMin
	OpUMax
	OpMulHiS // the upper half of the double-width product
	OpMulHiU
	OpMulHiSU // a is signed and b unsigned
	OpSAddSat
	OpUAddSat
	OpSSubSat
	OpUSubSat
	OpSCmp // -1, 0 or 1, in a type of its own
	OpUCmp
	OpSAddOverflow // these six give a tuple of the result and an i1
	OpUAddOverflow
	OpSSubOverflow
	OpUSubOverflow
	OpSMulOverflow
	OpUMulOverflow
	OpFshl // (high, low, amount)
	OpFshr

	// Integers (a). All are defined at zero and at the least value.
	OpAbs
	OpClz
	OpCtz
	OpPopcount
	OpBswap
	OpBitReverse
	OpSExtIn // the low Aux bits, sign-extended within the same type; made by the back end

	// Floats. See Strict.
	OpFAdd
	OpFSub
	OpFMul
	OpFDiv
	OpFRem
	OpFMin // IEEE minimumNumber, which also serves as minnum
	OpFMax
	OpFMinimum // NaNs propagate
	OpFMaximum
	OpCopySign
	OpFMA     // (a, b, c): a*b + c, rounded once
	OpFMulAdd // (a, b, c): fused or not, whichever is quicker
	OpFNeg
	OpFAbs
	OpFSqrt
	OpFRound // to an integral value, in the Rounding that Sub holds
	OpFClass // is.fpclass; Aux is the mask

	// Conversions (a).
	OpTrunc
	OpZExt
	OpSExt
	OpFPTrunc
	OpFPExt
	OpFPToSI // with Strict, these two saturate and turn a NaN into the greatest value
	OpFPToUI
	OpFPToSISat // a NaN gives 0
	OpFPToUISat
	OpSIToFP
	OpUIToFP
	OpBitcast
	OpPtrToInt // these three truncate or zero-extend
	OpIntToPtr
	OpAddrSpaceCast
	OpFreeze
	OpJoin // (low, high): a value of twice the width, from its halves
	OpHalf // (a): the low (Aux 0) or high (Aux 1) half of the bits of a

	OpICmp      // (a, b); Sub is a Pred
	OpFCmp      // (a, b); Sub is a Pred
	OpSelect    // (condition, then, else)
	OpSelectCmp // (a, b, then, else); Sub is a Pred; made by the back end
	OpPtrAdd    // (pointer, bytes); bytes is as wide as the pointer

	// Aggregates and vectors.
	OpExtract     // (aggregate); Aux is the member
	OpInsert      // (aggregate, value); Aux is the member
	OpBuild       // (members or lanes...); lies outside all blocks if it is a constant
	OpExtractLane // (vector, index)
	OpInsertLane  // (vector, value, index)
	OpShuffle     // (a, b); Aux indexes Func.Masks
	OpSplat       // (scalar)
	OpStepVector
	OpVScale
	OpReduce // (vector), or (start, vector) for OpFAdd and OpFMul; Sub is the Op that combines lanes

	OpPhi // one operand for each distinct predecessor; see Func.Incoming

	// Memory. Align and Order apply; the address space is that of the pointer.
	OpAlloca       // a stack object of Aux bytes, times (count) if there is an operand
	OpLoad         // (pointer)
	OpStore        // (pointer, value)
	OpAtomicRMW    // (pointer, value); Sub is an RMW
	OpCmpXchg      // (pointer, expected, new): a tuple of the old value and an i1
	OpLoadReserved // (pointer)
	OpStoreCond    // (pointer, value): an integer, zero on success
	OpFence        // Sub is 1 for a fence against signal handlers only
	OpMemCopy      // (to, from, bytes); Align holds for both pointers; Sub may be NeverCall, also in OpMemSet
	OpMemMove
	OpMemSet        // (to, byte, bytes)
	OpLifetimeStart // (alloca)
	OpLifetimeEnd
	OpStackSave
	OpStackRestore // (pointer)
	OpVAStart      // (list)
	OpVAArg        // (list)

	OpCall       // (callee, arguments...); Aux indexes Func.Calls
	OpAsm        // (arguments...); Aux indexes Func.Calls; several outputs form a tuple
	OpInstr      // (inputs...): the described instruction with ID Aux; several results form a tuple
	OpLandingPad // first after the phis: a tuple of exception and selector; Aux indexes Func.Pads

	// Behaviours.
	OpGet // reads port Aux; operands, if any, index it
	OpSet // (value, indices...) writes port Aux

	// Terminators. See Func.Succs.
	OpJump
	OpBr          // (condition): to the first successor if true; Sub is a Likelihood
	OpBrCmp       // (a, b); Sub is a Pred; made by the back end
	OpSwitch      // (value, cases...): the default comes first, then a successor for each case
	OpIndirectBr  // (address)
	OpTry         // see below
	OpAsmGoto     // follows an OpAsm at once: its fall-through, then the labels that it may jump to
	OpRet         // (results...)
	OpResume      // (tuple)
	OpUnreachable // Sub is 1 if getting here must trap

	NumOps
)

// LLVM's invoke is an OpTry with two successors. The first, which has no other predecessor, holds
// one call with the flag Unwinds, before any other call; the second is the landing pad. So the call
// is an ordinary instruction, and plain dominance keeps its result from the pad.

// Flags qualify an instruction.
type Flags uint32

// The flags.
const (
	NoSignedWrap Flags = 1 << iota
	NoUnsignedWrap
	Exact
	Disjoint // an OpOr of values with no bit in common
	NonNeg   // an OpZExt or OpUIToFP of a value that is not negative; an OpICmp of equal signs
	InBounds

	NoNaNs
	NoInfs
	NoSignedZeros
	AllowReciprocal
	AllowContract
	ApproxFunc
	AllowReassoc

	// Total makes a shift or a division defined everywhere: a shift by the width or more shifts
	// all bits out; division by zero gives all ones, with the dividend left over; and the one signed
	// quotient that overflows wraps.
	Total
	// Strict makes a float operation accrue exception flags and give canonical NaNs. If the Op
	// Rounds, it takes a Rounding as a further, last operand.
	Strict
	// Signaling makes a Strict OpFCmp raise "invalid" on quiet NaNs too.
	Signaling

	// Volatile makes an instruction stay even if its result is unused, and keep its order among others
	// of its kind. On an OpAsm, OpInstr or OpCall it stands for all effects beyond memory.
	Volatile
	Tail
	MustTail
	Unwinds
	NoReturn
	ReturnsTwice
	Cold
	// ReadsMemory and WritesMemory give the effects of an OpInstr or OpAsm. An OpCall has both.
	ReadsMemory
	WritesMemory
	// FirstLikely and SecondLikely say which successor an OpBrCmp is expected to take, or which side a select.
	FirstLikely
	SecondLikely
	// OnBoolean says that the left side of an OpBrCmp or OpSelectCmp is 0 or 1.
	OnBoolean
	// Invariant marks a read of memory that never changes.
	Invariant
	// KeepRolled, on the branch that ends a round of a loop, asks that the loop is not unrolled for its own sake.
	KeepRolled
	// CountsDown, on such a branch, says that it tests a counter of the loop's own, which should stay as it is.
	CountsDown
	// Counted adds that the counter starts above zero, and fits the count of a hardware loop.
	Counted

	Fast = NoNaNs | NoInfs | NoSignedZeros | AllowReciprocal | AllowContract | ApproxFunc | AllowReassoc
	// PoisonFlags are promises about the operands, which a rewrite must drop unless they still hold.
	PoisonFlags = NoSignedWrap | NoUnsignedWrap | Exact | Disjoint | NonNeg | InBounds | NoNaNs | NoInfs
)

// NeverCall is the Sub of an OpMemCopy or OpMemSet that must not become a call, since it may be part of memcpy itself.
const NeverCall = 1

// Likelihood is what is known of the condition of an OpBr.
type Likelihood = uint8

// The likelihoods.
const (
	Unknown Likelihood = iota
	Likely
	Unlikely
)

// Rounding is a rounding mode. Descriptions compute with these numbers, so they are fixed.
type Rounding = uint8

// The rounding modes.
const (
	RoundNearestEven Rounding = iota
	RoundTowardZero
	RoundDown
	RoundUp
	RoundNearestAway
	RoundDynamic Rounding = 7
	RoundToOdd   Rounding = 8
)

// Ordering is the memory ordering of an atomic operation.
type Ordering uint8

// The orderings.
const (
	NotAtomic Ordering = iota
	Monotonic
	Acquire
	Release
	AcqRel
	SeqCst
)

// RMW is what an OpAtomicRMW does.
type RMW = uint8

// The read-modify-write operations.
const (
	RMWXchg RMW = iota
	RMWAdd
	RMWSub
	RMWAnd
	RMWNand
	RMWOr
	RMWXor
	RMWMax
	RMWMin
	RMWUMax
	RMWUMin
	RMWFAdd
	RMWFSub
	RMWFMax
	RMWFMin
	RMWUIncWrap
	RMWUDecWrap
)

// RMWOp returns the operation that combines the old value with the operand, or OpInvalid if no single one does.
func RMWOp(rmw RMW) Op {
	return [RMWUDecWrap + 1]Op{
		RMWAdd: OpAdd, RMWSub: OpSub, RMWAnd: OpAnd, RMWOr: OpOr, RMWXor: OpXor,
		RMWMax: OpSMax, RMWMin: OpSMin, RMWUMax: OpUMax, RMWUMin: OpUMin,
		RMWFAdd: OpFAdd, RMWFSub: OpFSub, RMWFMax: OpFMax, RMWFMin: OpFMin,
	}[rmw]
}

// Ops is a set of operations.
type Ops [(NumOps + 63) / 64]uint64

// Add puts an operation into the set.
func (s *Ops) Add(op Op) { s[op/64] |= 1 << (op % 64) }

// Has reports whether an operation is in the set.
func (s *Ops) Has(op Op) bool { return s[op/64]>>(op%64)&1 != 0 }
