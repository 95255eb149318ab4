package isel

import (
	"slices"

	"rivet/internal/ir"
)

// Promotion rewrites a function into register form, in which programs and behaviours meet.
// There every integer and pointer has the type of a register, and widths move into instructions:
//
//   - Sub, if not zero, makes arithmetic or a conversion work on that many low bits of its integer
//     operands and sign-extend its integer result, as RV64's word instructions do.
//   - A memory access has its width in Aux, and signedLoad and farAccess in Sub.
//   - A shift takes its amount modulo the width, unless it is Total.
//   - A comparison gives 0 or 1. Branches and selects have their comparison built in, and are
//     flagged OnBoolean if its left side is 0 or 1. Floats are compared by FOEQ, FOLT and FOLE alone.
//
// A narrow value has garbage above its width. Whatever needs those bits extends it first, without
// asking whether that is needed: extensions.go removes the extensions that are not.

// The bits of a memory access's Sub.
const (
	signedLoad = 1 << iota
	farAccess
)

// ZeroExtends reports whether a load in register form fills the upper bits with zeros.
func ZeroExtends(load *ir.Inst) bool { return load.Sub&signedLoad == 0 }

const wordBits = 32

func (s *Selector) promote() {
	f := s.f
	s.width = ir.Sized(s.width, len(f.Insts))
	for v := range f.Insts {
		in := &f.Insts[v]
		if (in.Type.IsInt() || in.Type.IsPtr()) && in.Type.Bits() <= s.xlen {
			s.width[v] = uint8(in.Type.Bits())
			if !in.Op.IsConstant() {
				in.Type = s.x
			}
		}
	}
	s.countVotes()
	for _, b := range s.CFG.Order {
		for v := range f.Values(b) {
			s.promoteValue(v)
		}
	}
	for _, cast := range s.casts {
		f.Replace(cast, f.Arg(cast, 0))
	}
	s.casts = s.casts[:0]
}

// widthOf returns the width that an integer had before promotion, and 0 for any other value.
func (s *Selector) widthOf(v ir.Value) int {
	if int(v) < len(s.width) {
		return int(s.width[v])
	}
	return s.xlen
}

// countVotes finds whether the users of each narrow value would rather have it sign-extended
// (a positive vote) or zero-extended, which a load can do for nothing.
func (s *Selector) countVotes() {
	f := s.f
	s.votes = ir.Sized(s.votes, len(f.Insts))
	for _, b := range slices.Backward(s.CFG.Order) {
		for v := range f.Backward(b) {
			in := f.Inst(v)
			var narrow, word int32
			switch in.Op {
			case ir.OpSExt, ir.OpSMin, ir.OpSMax, ir.OpAbs:
				narrow, word = 1, 1
			case ir.OpAShr, ir.OpSDiv, ir.OpSRem, ir.OpSIToFP:
				narrow = 1
			case ir.OpLShr, ir.OpUDiv, ir.OpURem, ir.OpUIToFP:
				narrow = -1
			case ir.OpZExt:
				if narrow = -1; !in.Has(ir.NonNeg) {
					word = -2
				}
			case ir.OpICmp:
				if word = 1; in.Pred().IsSigned() {
					narrow = 1
				}
			case ir.OpSwitch, ir.OpCall:
				word = 1
			case ir.OpRet:
				if word = 1; f.Sig.Result.Attr&ir.AttrSExt != 0 {
					narrow = 1
				}
			case ir.OpPhi, ir.OpSelect, ir.OpAnd, ir.OpOr, ir.OpXor:
				narrow = max(min(s.votes[v], 1), -1)
				word = narrow
			default:
				continue
			}
			for _, arg := range f.Args(v) {
				if s.width[arg] == wordBits {
					s.votes[arg] += word
				} else {
					s.votes[arg] += narrow
				}
			}
		}
	}
}

type extension uint8

const (
	anyBits extension = iota
	signBits
	zeroBits
	cheapBits // for a constant, whichever suits the usual state of its width and is easy to encode
)

// extended returns arg in register form with its upper bits as asked, computed before user.
func (s *Selector) extended(user, arg ir.Value, how extension) ir.Value {
	f := s.f
	width := s.widthOf(arg)
	in := f.Inst(arg)
	switch {
	case width == 0:
		return arg
	case in.Op == ir.OpConst:
		unsigned := int64(ir.ZeroExtend(in.Aux, width))
		if how == zeroBits || how == cheapBits && width < wordBits && (fitsShort(unsigned) || !fitsShort(in.Aux)) {
			return s.constant(unsigned)
		}
		return s.constant(in.Aux)
	case in.Op == ir.OpUndef:
		if how == anyBits || how == cheapBits {
			return f.Undef(s.x)
		}
		return s.constant(0)
	case in.Op == ir.OpGlobal:
		sym, offset := in.Symbol()
		arg = f.Address(s.x, sym, int32(offset))
	}
	if width == s.xlen || how == anyBits || how == cheapBits {
		return arg
	}
	return s.extend(user, arg, width, how == signBits)
}

// extend inserts an extension of the low bits of arg before user.
func (s *Selector) extend(user, arg ir.Value, width int, signed bool) ir.Value {
	b := s.f.Before(user)
	if signed {
		return b.Emit(ir.Inst{Op: ir.OpSExtIn, Type: s.x, Aux: int64(width)}, arg)
	}
	return b.Op(ir.OpAnd, s.x, arg, s.constant(int64(ir.LowMask(width))))
}

func (s *Selector) constant(value int64) ir.Value { return s.f.Const(s.x, value) }

// fitsShort reports whether a constant fits the immediate of the base instructions. It only
// chooses between equal forms; what an instruction takes is up to its pattern.
func fitsShort(value int64) bool { return value == ir.SignExtend(value, 12) }

func (s *Selector) extendArg(v ir.Value, i int, how extension) {
	arg := s.f.Arg(v, i)
	if promoted := s.extended(v, arg, how); promoted != arg {
		s.f.Args(v)[i] = promoted
	}
}

func (s *Selector) extendArgs(v ir.Value, how extension) {
	for i := range s.f.Inst(v).NumArgs() {
		s.extendArg(v, i, how)
	}
}

// natural is how a value of some width is extended where either way would do.
func natural(width int) extension {
	if width >= wordBits {
		return signBits
	}
	return zeroBits
}

func extensionFor(attr ir.Attr, width int) extension {
	switch {
	case attr&ir.AttrSExt != 0:
		return signBits
	case attr&ir.AttrZExt != 0, width == 1:
		return zeroBits
	}
	return anyBits
}

func (s *Selector) promoteValue(v ir.Value) {
	f := s.f
	in := f.Inst(v)
	width, flags := s.widthOf(v), in.Flags
	in.Flags &^= ir.PoisonFlags
	switch in.Op {
	case ir.OpPtrAdd:
		in.Op = ir.OpAdd
		s.extendArgs(v, anyBits)
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl:
		s.promoteArithmetic(v, anyBits)
	case ir.OpLShr, ir.OpUDiv, ir.OpURem:
		s.promoteArithmetic(v, zeroBits)
	case ir.OpAShr, ir.OpSDiv, ir.OpSRem:
		s.promoteArithmetic(v, signBits)
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		if flags&ir.Disjoint != 0 && width == s.xlen && f.Op(f.Arg(v, 1)) == ir.OpConst {
			in.Op = ir.OpAdd
		}
		s.extendArgs(v, cheapBits)
	case ir.OpSMin, ir.OpSMax, ir.OpAbs:
		s.extendArgs(v, signBits)
	case ir.OpUMin, ir.OpUMax:
		s.extendArgs(v, natural(width))
	case ir.OpTrunc, ir.OpZExt, ir.OpSExt, ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast, ir.OpFreeze, ir.OpBitcast:
		s.promoteCast(v, flags)
	case ir.OpFPToSI, ir.OpFPToUI, ir.OpSIToFP, ir.OpUIToFP:
		s.promoteFloatConversion(v)
	case ir.OpICmp:
		s.promoteCompare(v)
	case ir.OpFCmp:
		s.promoteFloatCompare(v)
	case ir.OpSelect:
		s.promoteSelect(v)
	case ir.OpBr:
		s.promoteBranch(v)
	case ir.OpSwitch:
		s.extendArgs(v, natural(s.widthOf(f.Arg(v, 0))))
	case ir.OpPhi:
		s.promotePhi(v)
	case ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpLoadReserved, ir.OpStoreCond:
		s.promoteAccess(v)
	case ir.OpCall:
		s.extendArg(v, 0, anyBits)
		for i, p := range f.Calls[f.Inst(v).Aux].Params {
			s.extendArg(v, i+1, extensionFor(p.Attr, p.Type.Bits()))
		}
	case ir.OpRet:
		for i := range in.NumArgs() {
			s.extendArg(v, i, extensionFor(f.Sig.Result.Attr, s.widthOf(f.Arg(v, i))))
		}
	case ir.OpAsm:
		for i := range in.NumArgs() {
			if arg := f.Arg(v, i); f.Op(arg) == ir.OpConst && s.widthOf(arg) > 1 {
				s.extendArg(v, i, signBits)
			} else {
				s.extendArg(v, i, natural(s.widthOf(arg)))
			}
		}
	case ir.OpAlloca:
		s.extendArgs(v, zeroBits)
	default:
		if in.Op.Class() == ir.ClassInteger && in.Op != ir.OpSExtIn && width < s.xlen {
			in.Sub = uint8(width)
		}
		s.extendArgs(v, anyBits)
	}
}

// promoteArithmetic uses the word form of an operation if there is one, and else extends its operands.
func (s *Selector) promoteArithmetic(v ir.Value, how extension) {
	in := s.f.Inst(v)
	shift := in.Op.IsShift()
	if s.widthOf(v) == wordBits && s.hasWordForm(in.Op) {
		in.Sub, how = wordBits, anyBits
	}
	s.extendArg(v, 0, how)
	if shift {
		how = zeroBits
	}
	s.extendArg(v, 1, how)
}

// hasWordForm holds for every operation while patterns are being derived.
func (s *Selector) hasWordForm(op ir.Op) bool {
	return s.xlen > wordBits && (s.deriving || s.table.wordForms[op])
}

func (s *Selector) promoteCast(v ir.Value, flags ir.Flags) {
	f := s.f
	in, arg := f.Inst(v), f.Arg(v, 0)
	to, from := s.widthOf(v), s.widthOf(arg)
	how := anyBits
	switch {
	case in.Op == ir.OpBitcast && (to == 0) != (from == 0):
		if width := to + from; width < s.xlen {
			in.Sub = uint8(width)
		}
		s.extendArgs(v, anyBits)
		return
	case in.Op == ir.OpFreeze && f.Op(arg) == ir.OpUndef && !in.Type.IsVector():
		f.Args(v)[0] = f.Const(f.Type(arg), 0)
	case to == 0 && f.Type(arg).AsInt() != in.Type.AsInt(), to != 0 && from == 0:
		s.extendArgs(v, anyBits)
		return
	case in.Op == ir.OpFreeze && to != 0:
		s.extendArgs(v, cheapBits)
		return
	case in.Op == ir.OpTrunc && flags&(ir.NoSignedWrap|ir.NoUnsignedWrap) != 0:
		in.Op, in.Flags, in.Aux, in.Sub = ir.OpFreeze, flags, int64(to), uint8(from)
		s.extendArgs(v, anyBits)
		return
	case in.Op == ir.OpSExt && from == 1:
		f.Rewrite(v, ir.OpSub, s.constant(0), s.extended(v, arg, zeroBits))
		return
	case in.Op == ir.OpSExt, flags&ir.NonNeg != 0 && from == wordBits:
		how = signBits
	case to > from:
		how = zeroBits
	}
	// Users still need the width of the cast, so it stays until all are promoted.
	s.extendArg(v, 0, how)
	s.casts = append(s.casts, v)
}

func (s *Selector) promoteFloatConversion(v ir.Value) {
	in := s.f.Inst(v)
	width, how := s.widthOf(v), anyBits
	switch in.Op {
	case ir.OpSIToFP:
		width, how = s.widthOf(s.f.Arg(v, 0)), signBits
	case ir.OpUIToFP:
		width, how = s.widthOf(s.f.Arg(v, 0)), zeroBits
	}
	if width <= wordBits && s.xlen > wordBits {
		in.Sub = wordBits
	}
	if width == wordBits {
		how = anyBits
	}
	s.extendArgs(v, how)
}

// promotePhi extends what enters by a forward edge if the phi's users want that, since a loop
// mostly keeps its variables extended once they start so.
func (s *Selector) promotePhi(v ir.Value) {
	f := s.f
	width, block := s.widthOf(v), f.Inst(v).Block
	for i := range f.Inst(v).NumArgs() {
		from, arg := f.Incoming(v)[i], f.Arg(v, i)
		how := cheapBits
		if width == wordBits && s.votes[v] >= 0 && s.Loops.IsHeader(block) && s.CFG.Index(from) < s.CFG.Index(block) &&
			f.Op(f.Terminator(from)) == ir.OpJump && !f.Op(arg).IsConstant() {
			how = signBits
		}
		if promoted := s.extended(f.Terminator(from), arg, how); promoted != arg {
			f.Args(v)[i] = promoted
		}
	}
}

func (s *Selector) promoteAccess(v ir.Value) {
	f := s.f
	in := f.Inst(v)
	data, how := v, anyBits
	if in.NumArgs() > 1 {
		data = f.Arg(v, 1)
	}
	width := s.widthOf(data)
	if width%8 != 0 {
		how = zeroBits
	}
	in.Aux = int64(width+7) &^ 7
	if in.Op == ir.OpLoad || in.Op == ir.OpStore {
		in.Sub = 0
		if f.Type(f.Arg(v, 0)).Bits() > s.xlen {
			in.Sub = farAccess
		}
	}
	if in.Op == ir.OpLoad && how == anyBits && width != 0 && width < s.xlen && (s.votes[v] > 0 || s.votes[v] == 0 && width == wordBits) {
		in.Sub |= signedLoad
	}
	s.extendArgs(v, how)
}
