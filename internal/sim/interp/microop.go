package interp

import (
	"rivet/internal/sim/hart"
	"rivet/internal/sim/specialise"
)

// A microOp is one step of translated code. Its operands are slots of the hart: registers,
// constants or temporaries, all alike. Below, d, a and b stand for the contents of those slots.
type microOp struct {
	op      opcode
	w       uint8
	d, a, b hart.Slot
	imm     int64
}

// Operations with more than two operands keep two further slots and a number in imm.

func (u *microOp) c() hart.Slot        { return hart.Slot(u.imm) }
func (u *microOp) rounding() hart.Slot { return hart.Slot(u.imm >> 16) }
func (u *microOp) extra() uint32       { return uint32(u.imm >> 32) }

// The interpreter's slots.
const (
	// These hold what one operation needs between its micro-ops.
	scratchA hart.Slot = hart.FirstScratch + iota
	scratchB
	firstTemporary

	firstConstant = firstTemporary + hart.Slot(specialise.NumVars)
	mostConstants = 1<<16 - int(firstConstant)
)

type opcode uint8

const (
	opConst opcode = iota // d = imm

	// These give a result that is then masked by imm.
	opMask        // a
	opAdd         // a + b
	opAddScaled   // a + b<<w
	opSub         // a - b
	opMul         // a * b
	opAnd         // a & b
	opOr          // a | b
	opXor         // a ^ b
	opShlImm      // a << w
	opShrImm      // a >> w
	opSignedField // a << w >> b, signed
	opShl         // a << (b & w)
	opShr         // a >> (b & w)
	opSar         // a >> (b & w), signed
	opDiv
	opDivSigned
	opRem
	opRemSigned

	// These give a 32-bit result, sign-extended.
	opSExtWord
	opAddWord
	opSubWord
	opMulWord
	opShlWord
	opAddImmWord

	opAddImm
	opAddImm32 // zero-extended
	opOrImm
	opMulHigh
	opMulHighSigned
	opRotate32 // to the right by b
	opRotate64
	opClz   // of a << w | imm
	opCtz   // of a | imm
	opBswap // and then to the right by w
	opEqual // these three compare a << imm with b << imm, and are inverted if w is 1
	opLess
	opLessSigned
	opSelect // a ? b : c, masked by w bits fewer than 64

	opLoad8 // from a + imm
	opLoad16
	opLoad32
	opLoad64
	opLoad8Signed
	opLoad16Signed
	opLoad32Signed
	opLoad8Signed32
	opLoad16Signed32
	opLoad32Boxed
	opStore8 // b to a + imm
	opStore16
	opStore32
	opStore64

	opPeek8 // from the host's address imm + b<<w
	opPeek16
	opPeek32
	opPeek64
	opPoke8 // a to there
	opPoke16
	opPoke32
	opPoke64
	opIncrement // adds a to the word at the host's address imm

	// These are opEvaluate where the host's arithmetic mostly will do.
	opFAdd32
	opFSub32
	opFMul32
	opFDiv32
	opFCompare32 // by the predicate w
	opFAdd64
	opFSub64
	opFMul64
	opFDiv64
	opFCompare64
	opEvaluate // the evaluation numbered extra

	// These always go to settle.
	opPopcount // of a & imm
	opReadable
	opLoadBytes  // w bytes from a + imm, which the observer sees
	opStoreBytes // likewise
	opLoadFar
	opStoreFar
	opProbe       // leaves unless w bytes at a + imm can be stored
	opAtomic      // on w bytes at a, with b and c; extra is the specialise.Code
	opLeave       // to package exact
	opLeaveIf     // a & imm is not zero
	opLeaveUnless // a holds a boxed single

	// Control within a block: to the micro-op at imm.
	opGoto
	opGotoIf

	// Control between blocks: to the header at uint32(imm) or, if the condition fails, at extra.
	opJump
	opBranchEqual
	opBranchLess
	opBranchLessSigned
	opBranchEqual32
	opBranchLess32
	opBranchLessSigned32
	opJumpTo   // the tagged address a
	opExit     // likewise, but by way of the caller
	opStep     // has package exact run the instruction of the key numbered imm
	opDispatch // finds the block of that key for the present vtype

	// A header opens each block: a is its number of instructions, and imm counts the entries.
	opHeader
	// A stub stands for a block that is not linked yet, and if w is 1 never will be. It looks like a header that
	// is too hot to enter. The next micro-op has the number of the key in its imm, and the jump in its extra.
	opStub
)
