package ir

import (
	"iter"
	"math"
)

// This file says all that is known of an Op apart from its meaning. Nothing may depend on how the
// operations are numbered, and a test holds the tree to that.

// Class sorts the operations. Each is in exactly one.
type Class uint8

// The classes. Those from ClassInteger to ClassStructure are pure.
const (
	ClassRemoved    Class = iota
	ClassParam            // OpParam alone
	ClassConstant         // a literal, an undefined value or an address
	ClassInteger          // arithmetic on integers
	ClassFloat            // arithmetic on floats
	ClassConversion       // gives the same value, or part of it, in another type
	ClassChoice           // a comparison or a select
	ClassAddress          // OpPtrAdd alone
	ClassStructure        // moves members or lanes, or combines lanes
	ClassPhi              // OpPhi alone
	ClassEffect           // reaches memory, ports or other code
	ClassTerminator
)

// traits are the properties that cut across classes. The method that reads each one documents it.
type traits uint32

const (
	pure traits = 1 << iota
	commutative
	rounds
	signed
	ring
	bitwise
	quotient
	remainder
	shift
	rotation
	extremum
	highProduct
	saturating
	overflowing
	rearranging
	resizing
	reinterpreting
	floatConversion
	access
	blockAccess
	hasSuccessors
	redirectable
)

// Variadic is the Arity of an operation whose number of operands varies.
const Variadic = -1

type opInfo struct {
	name   string
	class  Class
	arity  int8
	traits traits
}

// opTable has room for every Op, which spares the checks of bounds.
var opTable = [math.MaxUint8 + 1]opInfo{
	OpInvalid:   {"invalid", ClassRemoved, 0, 0},
	OpAlias:     {"alias", ClassRemoved, 0, 0},
	OpParam:     {"param", ClassParam, 0, 0},
	OpConst:     {"const", ClassConstant, 0, 0},
	OpWideConst: {"wideconst", ClassConstant, 0, 0},
	OpUndef:     {"undef", ClassConstant, 0, 0},
	OpGlobal:    {"global", ClassConstant, 0, 0},
	OpJumpTable: {"jumptable", ClassConstant, 0, 0},

	OpAdd:          {"add", ClassInteger, 2, pure | commutative | ring},
	OpSub:          {"sub", ClassInteger, 2, pure | ring},
	OpMul:          {"mul", ClassInteger, 2, pure | commutative | ring},
	OpSDiv:         {"sdiv", ClassInteger, 2, pure | quotient | signed},
	OpUDiv:         {"udiv", ClassInteger, 2, pure | quotient},
	OpSRem:         {"srem", ClassInteger, 2, pure | remainder | signed},
	OpURem:         {"urem", ClassInteger, 2, pure | remainder},
	OpAnd:          {"and", ClassInteger, 2, pure | commutative | bitwise},
	OpOr:           {"or", ClassInteger, 2, pure | commutative | bitwise},
	OpXor:          {"xor", ClassInteger, 2, pure | commutative | bitwise},
	OpShl:          {"shl", ClassInteger, 2, pure | shift},
	OpLShr:         {"lshr", ClassInteger, 2, pure | shift},
	OpAShr:         {"ashr", ClassInteger, 2, pure | shift | signed},
	OpRotl:         {"rotl", ClassInteger, 2, pure | rotation},
	OpRotr:         {"rotr", ClassInteger, 2, pure | rotation},
	OpSMin:         {"smin", ClassInteger, 2, pure | commutative | extremum | signed},
	OpSMax:         {"smax", ClassInteger, 2, pure | commutative | extremum | signed},
	OpUMin:         {"umin", ClassInteger, 2, pure | commutative | extremum},
	OpUMax:         {"umax", ClassInteger, 2, pure | commutative | extremum},
	OpMulHiS:       {"mulhis", ClassInteger, 2, pure | commutative | highProduct | signed},
	OpMulHiU:       {"mulhiu", ClassInteger, 2, pure | commutative | highProduct},
	OpMulHiSU:      {"mulhisu", ClassInteger, 2, pure | highProduct | signed},
	OpSAddSat:      {"saddsat", ClassInteger, 2, pure | commutative | saturating | signed},
	OpUAddSat:      {"uaddsat", ClassInteger, 2, pure | commutative | saturating},
	OpSSubSat:      {"ssubsat", ClassInteger, 2, pure | saturating | signed},
	OpUSubSat:      {"usubsat", ClassInteger, 2, pure | saturating},
	OpSCmp:         {"scmp", ClassInteger, 2, pure | signed},
	OpUCmp:         {"ucmp", ClassInteger, 2, pure},
	OpSAddOverflow: {"saddoverflow", ClassInteger, 2, pure | commutative | overflowing | signed},
	OpUAddOverflow: {"uaddoverflow", ClassInteger, 2, pure | commutative | overflowing},
	OpSSubOverflow: {"ssuboverflow", ClassInteger, 2, pure | overflowing | signed},
	OpUSubOverflow: {"usuboverflow", ClassInteger, 2, pure | overflowing},
	OpSMulOverflow: {"smuloverflow", ClassInteger, 2, pure | commutative | overflowing | signed},
	OpUMulOverflow: {"umuloverflow", ClassInteger, 2, pure | commutative | overflowing},
	OpFshl:         {"fshl", ClassInteger, 3, pure},
	OpFshr:         {"fshr", ClassInteger, 3, pure},
	OpAbs:          {"abs", ClassInteger, 1, pure | signed},
	OpClz:          {"clz", ClassInteger, 1, pure | rearranging},
	OpCtz:          {"ctz", ClassInteger, 1, pure | rearranging},
	OpPopcount:     {"popcount", ClassInteger, 1, pure | rearranging},
	OpBswap:        {"bswap", ClassInteger, 1, pure | rearranging},
	OpBitReverse:   {"bitreverse", ClassInteger, 1, pure | rearranging},
	OpSExtIn:       {"sextin", ClassInteger, 1, pure | signed},

	OpFAdd:     {"fadd", ClassFloat, 2, pure | commutative | rounds},
	OpFSub:     {"fsub", ClassFloat, 2, pure | rounds},
	OpFMul:     {"fmul", ClassFloat, 2, pure | commutative | rounds},
	OpFDiv:     {"fdiv", ClassFloat, 2, pure | rounds},
	OpFRem:     {"frem", ClassFloat, 2, pure},
	OpFMin:     {"fmin", ClassFloat, 2, pure | commutative},
	OpFMax:     {"fmax", ClassFloat, 2, pure | commutative},
	OpFMinimum: {"fminimum", ClassFloat, 2, pure | commutative},
	OpFMaximum: {"fmaximum", ClassFloat, 2, pure | commutative},
	OpCopySign: {"copysign", ClassFloat, 2, pure},
	OpFMA:      {"fma", ClassFloat, 3, pure | commutative | rounds},
	OpFMulAdd:  {"fmuladd", ClassFloat, 3, pure | commutative},
	OpFNeg:     {"fneg", ClassFloat, 1, pure},
	OpFAbs:     {"fabs", ClassFloat, 1, pure},
	OpFSqrt:    {"fsqrt", ClassFloat, 1, pure | rounds},
	OpFRound:   {"fround", ClassFloat, 1, pure},
	OpFClass:   {"fclass", ClassFloat, 1, pure},

	OpTrunc:         {"trunc", ClassConversion, 1, pure | resizing},
	OpZExt:          {"zext", ClassConversion, 1, pure | resizing},
	OpSExt:          {"sext", ClassConversion, 1, pure | resizing | signed},
	OpFPTrunc:       {"fptrunc", ClassConversion, 1, pure | floatConversion | rounds},
	OpFPExt:         {"fpext", ClassConversion, 1, pure | floatConversion},
	OpFPToSI:        {"fptosi", ClassConversion, 1, pure | floatConversion | rounds | signed},
	OpFPToUI:        {"fptoui", ClassConversion, 1, pure | floatConversion | rounds},
	OpFPToSISat:     {"fptosisat", ClassConversion, 1, pure | floatConversion | signed},
	OpFPToUISat:     {"fptouisat", ClassConversion, 1, pure | floatConversion},
	OpSIToFP:        {"sitofp", ClassConversion, 1, pure | floatConversion | rounds | signed},
	OpUIToFP:        {"uitofp", ClassConversion, 1, pure | floatConversion | rounds},
	OpBitcast:       {"bitcast", ClassConversion, 1, pure | reinterpreting},
	OpPtrToInt:      {"ptrtoint", ClassConversion, 1, pure | reinterpreting},
	OpIntToPtr:      {"inttoptr", ClassConversion, 1, pure | reinterpreting},
	OpAddrSpaceCast: {"addrspacecast", ClassConversion, 1, pure | reinterpreting},
	OpFreeze:        {"freeze", ClassConversion, 1, pure | reinterpreting},
	OpJoin:          {"join", ClassConversion, 2, pure},
	OpHalf:          {"half", ClassConversion, 1, pure},

	OpICmp:      {"icmp", ClassChoice, 2, pure},
	OpFCmp:      {"fcmp", ClassChoice, 2, pure},
	OpSelect:    {"select", ClassChoice, 3, pure},
	OpSelectCmp: {"selectcmp", ClassChoice, 4, pure},

	OpPtrAdd: {"ptradd", ClassAddress, 2, pure},

	OpExtract:     {"extract", ClassStructure, 1, pure},
	OpInsert:      {"insert", ClassStructure, 2, pure},
	OpBuild:       {"build", ClassStructure, Variadic, pure},
	OpExtractLane: {"extractlane", ClassStructure, 2, pure},
	OpInsertLane:  {"insertlane", ClassStructure, 3, pure},
	OpShuffle:     {"shuffle", ClassStructure, 2, pure},
	OpSplat:       {"splat", ClassStructure, 1, pure},
	OpStepVector:  {"stepvector", ClassStructure, 0, pure},
	OpVScale:      {"vscale", ClassStructure, 0, pure},
	OpReduce:      {"reduce", ClassStructure, Variadic, pure},

	OpPhi: {"phi", ClassPhi, Variadic, 0},

	OpAlloca:        {"alloca", ClassEffect, Variadic, 0},
	OpLoad:          {"load", ClassEffect, 1, access},
	OpStore:         {"store", ClassEffect, 2, access},
	OpAtomicRMW:     {"atomicrmw", ClassEffect, 2, access},
	OpCmpXchg:       {"cmpxchg", ClassEffect, 3, access},
	OpLoadReserved:  {"loadreserved", ClassEffect, 1, 0},
	OpStoreCond:     {"storecond", ClassEffect, 2, 0},
	OpFence:         {"fence", ClassEffect, 0, 0},
	OpMemCopy:       {"memcopy", ClassEffect, 3, blockAccess},
	OpMemMove:       {"memmove", ClassEffect, 3, blockAccess},
	OpMemSet:        {"memset", ClassEffect, 3, blockAccess},
	OpLifetimeStart: {"lifetimestart", ClassEffect, 1, 0},
	OpLifetimeEnd:   {"lifetimeend", ClassEffect, 1, 0},
	OpStackSave:     {"stacksave", ClassEffect, 0, 0},
	OpStackRestore:  {"stackrestore", ClassEffect, 1, 0},
	OpVAStart:       {"vastart", ClassEffect, 1, 0},
	OpVAArg:         {"vaarg", ClassEffect, 1, 0},
	OpCall:          {"call", ClassEffect, Variadic, 0},
	OpAsm:           {"asm", ClassEffect, Variadic, 0},
	OpInstr:         {"instr", ClassEffect, Variadic, 0},
	OpLandingPad:    {"landingpad", ClassEffect, 0, 0},
	OpGet:           {"get", ClassEffect, Variadic, 0},
	OpSet:           {"set", ClassEffect, Variadic, 0},

	OpJump:        {"jump", ClassTerminator, 0, hasSuccessors | redirectable},
	OpBr:          {"br", ClassTerminator, 1, hasSuccessors | redirectable},
	OpBrCmp:       {"brcmp", ClassTerminator, 2, hasSuccessors | redirectable},
	OpSwitch:      {"switch", ClassTerminator, Variadic, hasSuccessors | redirectable},
	OpIndirectBr:  {"indirectbr", ClassTerminator, Variadic, hasSuccessors},
	OpTry:         {"try", ClassTerminator, 0, hasSuccessors},
	OpAsmGoto:     {"asmgoto", ClassTerminator, Variadic, hasSuccessors},
	OpRet:         {"ret", ClassTerminator, Variadic, 0},
	OpResume:      {"resume", ClassTerminator, Variadic, 0},
	OpUnreachable: {"unreachable", ClassTerminator, 0, 0},
}

// AllOps yields the operations of some classes.
func AllOps(classes ...Class) iter.Seq[Op] {
	return func(yield func(Op) bool) {
		for _, class := range classes {
			for op := range NumOps {
				if op.Class() == class && !yield(op) {
					return
				}
			}
		}
	}
}

func (op Op) has(some traits) bool { return opTable[op].traits&some != 0 }

func (op Op) String() string { return opTable[op].name }

// Class returns the class of op.
func (op Op) Class() Class { return opTable[op].class }

// Arity returns how many operands op has, or Variadic. It leaves out the rounding mode of a Strict operation.
func (op Op) Arity() int { return int(opTable[op].arity) }

// IsTerminator reports whether op ends a block.
func (op Op) IsTerminator() bool { return op.Class() == ClassTerminator }

// IsConstant reports whether op is a literal, an undefined value or a symbol's address.
func (op Op) IsConstant() bool { return op.Class() == ClassConstant }

// IsLiteral reports whether op is a number that is known now.
func (op Op) IsLiteral() bool { return op == OpConst || op == OpWideConst }

// IsPure reports whether op computes its result from its operands alone. It may still trap or be Strict.
func (op Op) IsPure() bool { return op.has(pure) }

// IsLaneWise reports whether op is pure, and on vectors works on each lane by itself.
func (op Op) IsLaneWise() bool { return op.has(pure) && op.Class() != ClassStructure }

// IsCommutative reports whether the first two operands of op may change places.
func (op Op) IsCommutative() bool { return op.has(commutative) }

// Rounds reports whether a Strict op takes a rounding mode.
func (op Op) Rounds() bool { return op.has(rounds) }

// IsSigned reports whether op reads its first operand as a signed integer, or converts to one.
func (op Op) IsSigned() bool { return op.has(signed) }

// IsRing reports whether op is OpAdd, OpSub or OpMul.
func (op Op) IsRing() bool { return op.has(ring) }

// IsBitwise reports whether op is OpAnd, OpOr or OpXor.
func (op Op) IsBitwise() bool { return op.has(bitwise) }

// IsModular reports whether the low bits of the result depend only on as many low bits of the operands.
func (op Op) IsModular() bool { return op.has(ring | bitwise) }

// IsDivision reports whether op is an integer quotient or remainder.
func (op Op) IsDivision() bool { return op.has(quotient | remainder) }

// IsRemainder reports whether op is OpSRem or OpURem.
func (op Op) IsRemainder() bool { return op.has(remainder) }

// IsShift reports whether op is OpShl, OpLShr or OpAShr.
func (op Op) IsShift() bool { return op.has(shift) }

// IsRightShift reports whether op is OpLShr or OpAShr.
func (op Op) IsRightShift() bool { return op == OpLShr || op == OpAShr }

// IsRotation reports whether op is OpRotl or OpRotr.
func (op Op) IsRotation() bool { return op.has(rotation) }

// IsShiftOrRotation reports whether the second operand of op is an amount to move bits by.
func (op Op) IsShiftOrRotation() bool { return op.has(shift | rotation) }

// IsOperator reports whether op is one that C spells as an operator on two integers.
func (op Op) IsOperator() bool { return op.has(ring | bitwise | quotient | remainder | shift) }

// IsExtremum reports whether op is the minimum or maximum of two integers.
func (op Op) IsExtremum() bool { return op.has(extremum) }

// IsHighProduct reports whether op gives the upper half of a product.
func (op Op) IsHighProduct() bool { return op.has(highProduct) }

// IsSaturating reports whether op is a saturating sum or difference.
func (op Op) IsSaturating() bool { return op.has(saturating) }

// ChecksOverflow reports whether op gives a tuple of a result and whether that overflowed.
func (op Op) ChecksOverflow() bool { return op.has(overflowing) }

// CountsOrReverses reports whether op counts the bits of its operand, or reverses its bits or bytes.
func (op Op) CountsOrReverses() bool { return op.has(rearranging) }

// IsResize reports whether op is OpTrunc, OpZExt or OpSExt.
func (op Op) IsResize() bool { return op.has(resizing) }

// IsReinterpretation reports whether op keeps the bits of its operand, as far as its type holds them.
func (op Op) IsReinterpretation() bool { return op.has(reinterpreting) }

// ConvertsFloat reports whether op converts a number to or from a float.
func (op Op) ConvertsFloat() bool { return op.has(floatConversion) }

// UsesFloats reports whether op computes with floats, rather than only moving them.
func (op Op) UsesFloats() bool { return op.Class() == ClassFloat || op.ConvertsFloat() || op == OpFCmp }

// IsFloatOperator reports whether op is one that LLVM has as an instruction on two floats.
func (op Op) IsFloatOperator() bool {
	return op == OpFAdd || op == OpFSub || op == OpFMul || op == OpFDiv || op == OpFRem
}

// IsAccess reports whether op is a load, a store or an atomic update, whose first operand is the pointer.
func (op Op) IsAccess() bool { return op.has(access) }

// IsBlockAccess reports whether op copies or fills a run of bytes.
func (op Op) IsBlockAccess() bool { return op.has(blockAccess) }

// HasSuccessors reports whether op is a terminator that goes on within its function.
func (op Op) HasSuccessors() bool { return op.has(hasSuccessors) }

// IsRedirectable reports whether op is a terminator whose edges may be led to any block.
func (op Op) IsRedirectable() bool { return op.has(redirectable) }

// ChoosesBy returns the comparison under which a minimum or maximum gives its first operand.
func (op Op) ChoosesBy() Pred { return choosesBy[op] }

var choosesBy = [NumOps]Pred{OpSMin: SLT, OpSMax: SGT, OpUMin: ULT, OpUMax: UGT}

var wrapping = [NumOps]Op{
	OpSAddSat: OpAdd, OpUAddSat: OpAdd, OpSAddOverflow: OpAdd, OpUAddOverflow: OpAdd,
	OpSSubSat: OpSub, OpUSubSat: OpSub, OpSSubOverflow: OpSub, OpUSubOverflow: OpSub,
	OpSMulOverflow: OpMul, OpUMulOverflow: OpMul,
}

// Wrapping returns the plain arithmetic of an operation that saturates or checks for overflow.
func (op Op) Wrapping() Op { return wrapping[op] }

// Checking returns the operation that reports the overflow at which a saturating one saturates.
func (op Op) Checking() Op { return checking[op] }

var checking = [NumOps]Op{OpSAddSat: OpSAddOverflow, OpUAddSat: OpUAddOverflow, OpSSubSat: OpSSubOverflow, OpUSubSat: OpUSubOverflow}

// Division returns the quotient or remainder of signed or unsigned integers.
func Division(isSigned, isRemainder bool) Op {
	switch {
	case isSigned && isRemainder:
		return OpSRem
	case isSigned:
		return OpSDiv
	case isRemainder:
		return OpURem
	}
	return OpUDiv
}
