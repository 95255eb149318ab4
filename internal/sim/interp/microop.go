package interp

import "rivet/internal/sim/hart"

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

type opcode uint8

// Pure operations. They are folded on constants, and dropped if their result is unused.
const (
	opConst opcode = iota // d = imm

	// These give a result that is then masked by imm.
	opMask        // a
	opAdd         // a + b
	opSub         // a - b
	opMul         // a * b
	opShlImm      // a << w
	opShrImm      // a >> w
	opSignedField // a << w >> b, signed
	opShl         // a << (b & w)
	opShr         // a >> (b & w)
	opSar         // a >> (b & w), signed

	// These give a 32-bit result, sign-extended.
	opSExtWord
	opAddWord
	opSubWord
	opMulWord
	opShlImmWord
	opShlWord
	opAddImmWord

	opAddImm
	opAddImm32 // zero-extended
	opOrImm
	opAnd
	opOr
	opXor
	opMulHigh
	opMulHighSigned
	opDiv
	opDivSigned
	opRem
	opRemSigned
	opClz
	opCtz
	opBswap
	opEqual // these four are inverted if w is 1
	opLess
	opLessSigned
	opLessSigned32
	opSelect   // a ? b : c
	opCheckBox // a if it is a boxed float of w bits, else the boxed NaN in imm
	opTable    // entry a of table number imm

	// These are dropped if unused, but never folded.
	opCopy
	opElement8 // element a of the vector at offset uint32(imm), or zero from number extra on
	opElement16
	opElement32
	opElement64
	opElementBit
	opProbe
)

// Operations with effects.
const (
	opLoad8 opcode = opProbe + 1 + iota // from a + imm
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
	opLoadBytes  // w bytes from a, in the way that imm says
	opStoreBytes // likewise
	opAtomic     // on w bytes at a; extra is an ir.RMW, or compareAndSwap of b for c

	opSetElement8 // to b; see opElement8
	opSetElement16
	opSetElement32
	opSetElement64
	opSetElementBit
	opSnapshot

	// Floats are boxed as in registers. These are opFloat for the commonest cases.
	opFAdd32
	opFSub32
	opFMul32
	opFDiv32
	opFLess32
	opFAdd64
	opFSub64
	opFMul64
	opFDiv64
	opFLess64
	opFloat // w is an ir.Op; extra is a floatShape

	opEvaluate // evaluation number imm, on the staging slots
	opReadCSR  // number imm; w is 1 if privilege is checked
	opWriteCSR // to a, if b
	opFetchFence
	opTrap // with cause a and value b
	opUnsupported

	// Control within an instruction: to the micro-op at imm.
	opGoto
	opGotoEqual // these two are inverted if w is 1
	opGotoLess
	opVector // to the code for the vtype in extra, if that is the current one

	// Control between blocks: to the header at uint32(imm) or, if the condition fails, at extra.
	opJump
	opBranchEqual
	opBranchLess
	opBranchLessSigned
	opBranchLessSigned32
	opJumpTo // the guest address a & imm
	opExit   // to the caller, with a as PC and w as the Reason

	// A header opens each block: a is its number of instructions, and imm counts the entries.
	opHeader
	// A stub stands for a block that is not linked yet. It looks like a header that is too hot to
	// enter. The next micro-op holds the guest address, and d is the distance back to the jump.
	opStub

	// These exist only while an instruction is being translated.
	opSlot     // the contents of slot imm
	opVariable // a phi
	opLabel
)

func (op opcode) isMasked() bool   { return op >= opMask && op <= opSar }
func (op opcode) isWord() bool     { return op >= opSExtWord && op <= opAddImmWord }
func (op opcode) isFoldable() bool { return op < opCopy }
func (op opcode) hasEffect() bool  { return op > opProbe && op != opSlot && op != opVariable }

// The ways of opLoadBytes and opStoreBytes.
const (
	accessFar = 1 << iota
	// accessUndoable marks a store that must be taken back if its instruction faults later.
	accessUndoable
)

const compareAndSwap = 0xff
