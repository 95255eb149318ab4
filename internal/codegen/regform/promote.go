package regform

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// The bits of a memory access's Sub.
const (
	SignedLoad = 1 << iota
	FarAccess
)

// ZeroExtends reports whether a load in register form fills the upper bits with zeros.
func ZeroExtends(load *ir.Inst) bool { return load.Sub&SignedLoad == 0 }

// WordBits is the width at which RV64's word instructions work.
const WordBits = 32

// Promote starts on the legal function f, and widens its values to registers.
//
// A narrow value has garbage above its width. Whatever needs those bits extends it first, without
// asking whether that is needed: DropExtensions removes the extensions that are not.
func (r *Form) Promote(f *ir.Func, options Options) {
	r.F, r.Options = f, options
	r.Analyse()
	if options.Optimize && opt.AddPreheaders(f, &r.CFG, &r.Loops) {
		r.Analyse()
	}
	r.width = reuse.Zeroed(r.width, len(f.Insts))
	for v := range f.Insts {
		in := &f.Insts[v]
		if (in.Type.IsInt() || in.Type.IsPtr()) && in.Type.Bits() <= r.XLEN {
			r.width[v] = uint8(in.Type.Bits())
			if !in.Op.IsConstant() {
				in.Type = r.X
			}
		}
	}
	r.countVotes()
	for _, b := range r.CFG.Order {
		for v := range f.Values(b) {
			r.promoteValue(v)
		}
	}
	for _, cast := range r.casts {
		f.Replace(cast, f.Arg(cast, 0))
	}
	r.casts = r.casts[:0]
}

// widthOf returns the width that an integer had before promotion, and 0 for any other value.
func (r *Form) widthOf(v ir.Value) int {
	if int(v) < len(r.width) {
		return int(r.width[v])
	}
	return r.XLEN
}

// countVotes finds whether the users of each narrow value would rather have it sign-extended
// (a positive vote) or zero-extended, which a load can do for nothing.
func (r *Form) countVotes() {
	f := r.F
	r.votes = reuse.Zeroed(r.votes, len(f.Insts))
	for _, b := range slices.Backward(r.CFG.Order) {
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
				narrow = max(min(r.votes[v], 1), -1)
				word = narrow
			default:
				continue
			}
			for _, arg := range f.Args(v) {
				if r.width[arg] == WordBits {
					r.votes[arg] += word
				} else {
					r.votes[arg] += narrow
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
func (r *Form) extended(user, arg ir.Value, how extension) ir.Value {
	f := r.F
	width := r.widthOf(arg)
	in := f.Inst(arg)
	switch {
	case width == 0:
		return arg
	case in.Op == ir.OpConst:
		unsigned := int64(ir.ZeroExtend(in.Aux, width))
		zerosAreCheap := width < WordBits && (FitsShort(unsigned) || !FitsShort(in.Aux))
		if how == zeroBits || how == cheapBits && zerosAreCheap {
			return r.Constant(unsigned)
		}
		return r.Constant(in.Aux)
	case in.Op == ir.OpUndef:
		if how == anyBits || how == cheapBits {
			return f.Undef(r.X)
		}
		return r.Constant(0)
	case in.Op == ir.OpGlobal:
		sym, offset := in.Symbol()
		arg = f.Address(r.X, sym, int32(offset))
	}
	if width == r.XLEN || how == anyBits || how == cheapBits {
		return arg
	}
	return r.extend(user, arg, width, how == signBits)
}

// extend inserts an extension of the low bits of arg before user.
func (r *Form) extend(user, arg ir.Value, width int, signed bool) ir.Value {
	b := r.F.Before(user)
	if signed {
		return b.Emit(ir.Inst{Op: ir.OpSExtIn, Type: r.X, Aux: int64(width)}, arg)
	}
	return b.Op(ir.OpAnd, r.X, arg, r.Constant(int64(ir.LowMask(width))))
}

// Constant returns a number as wide as a register.
func (r *Form) Constant(value int64) ir.Value { return r.F.Const(r.X, value) }

// FitsShort reports whether a constant fits the immediate of the base instructions. It only
// chooses between equal forms; what an instruction takes is up to its pattern.
func FitsShort(value int64) bool { return value == ir.SignExtend(value, 12) }

func (r *Form) extendArg(v ir.Value, i int, how extension) {
	arg := r.F.Arg(v, i)
	if promoted := r.extended(v, arg, how); promoted != arg {
		r.F.Args(v)[i] = promoted
	}
}

func (r *Form) extendArgs(v ir.Value, how extension) {
	for i := range r.F.Inst(v).NumArgs() {
		r.extendArg(v, i, how)
	}
}

// natural is how a value of some width is extended where either way would do.
func natural(width int) extension {
	if width >= WordBits {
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

func (r *Form) promoteValue(v ir.Value) {
	f := r.F
	in := f.Inst(v)
	width, flags := r.widthOf(v), in.Flags
	in.Flags &^= ir.PoisonFlags
	switch in.Op {
	case ir.OpPtrAdd:
		in.Op = ir.OpAdd
		r.extendArgs(v, anyBits)
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl:
		r.promoteArithmetic(v, anyBits)
	case ir.OpLShr, ir.OpUDiv, ir.OpURem:
		r.promoteArithmetic(v, zeroBits)
	case ir.OpAShr, ir.OpSDiv, ir.OpSRem:
		r.promoteArithmetic(v, signBits)
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		if flags&ir.Disjoint != 0 && width == r.XLEN && f.Op(f.Arg(v, 1)) == ir.OpConst {
			in.Op = ir.OpAdd
		}
		r.extendArgs(v, cheapBits)
	case ir.OpSMin, ir.OpSMax, ir.OpAbs:
		r.extendArgs(v, signBits)
	case ir.OpUMin, ir.OpUMax:
		r.extendArgs(v, natural(width))
	case ir.OpTrunc, ir.OpZExt, ir.OpSExt, ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast, ir.OpFreeze, ir.OpBitcast:
		r.promoteCast(v, flags)
	case ir.OpFPToSI, ir.OpFPToUI, ir.OpSIToFP, ir.OpUIToFP:
		r.promoteFloatConversion(v)
	case ir.OpICmp:
		r.promoteCompare(v)
	case ir.OpFCmp:
		r.promoteFloatCompare(v)
	case ir.OpSelect:
		r.promoteSelect(v)
	case ir.OpBr:
		r.promoteBranch(v)
	case ir.OpSwitch:
		r.extendArgs(v, natural(r.widthOf(f.Arg(v, 0))))
	case ir.OpPhi:
		r.promotePhi(v)
	case ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpLoadReserved, ir.OpStoreCond:
		r.promoteAccess(v)
	case ir.OpCall:
		r.extendArg(v, 0, anyBits)
		for i, p := range f.Calls[f.Inst(v).Aux].Params {
			r.extendArg(v, i+1, extensionFor(p.Attr, p.Type.Bits()))
		}
	case ir.OpRet:
		for i := range in.NumArgs() {
			r.extendArg(v, i, extensionFor(f.Sig.Result.Attr, r.widthOf(f.Arg(v, i))))
		}
	case ir.OpAsm:
		for i := range in.NumArgs() {
			if arg := f.Arg(v, i); f.Op(arg) == ir.OpConst && r.widthOf(arg) > 1 {
				r.extendArg(v, i, signBits)
			} else {
				r.extendArg(v, i, natural(r.widthOf(arg)))
			}
		}
	case ir.OpAlloca:
		r.extendArgs(v, zeroBits)
	default:
		if in.Op.Class() == ir.ClassInteger && in.Op != ir.OpSExtIn && width < r.XLEN {
			in.Sub = uint8(width)
		}
		r.extendArgs(v, anyBits)
	}
}

// promoteArithmetic uses the word form of an operation if there is one, and else extends its operands.
func (r *Form) promoteArithmetic(v ir.Value, how extension) {
	in := r.F.Inst(v)
	shift := in.Op.IsShift()
	if r.widthOf(v) == WordBits && r.HasWordForm(in.Op) {
		in.Sub, how = WordBits, anyBits
	}
	r.extendArg(v, 0, how)
	if shift {
		how = zeroBits
	}
	r.extendArg(v, 1, how)
}

// HasWordForm reports whether an operation may work on words. In a behaviour every one may.
func (r *Form) HasWordForm(op ir.Op) bool {
	return r.XLEN > WordBits && (r.Machine == nil || r.Machine.HasWordForm(op))
}

func (r *Form) promoteCast(v ir.Value, flags ir.Flags) {
	f := r.F
	in, arg := f.Inst(v), f.Arg(v, 0)
	to, from := r.widthOf(v), r.widthOf(arg)
	how := anyBits
	switch {
	case in.Op == ir.OpBitcast && (to == 0) != (from == 0):
		if width := to + from; width < r.XLEN {
			in.Sub = uint8(width)
		}
		r.extendArgs(v, anyBits)
		return
	case in.Op == ir.OpFreeze && f.Op(arg) == ir.OpUndef && !in.Type.IsVector():
		f.Args(v)[0] = f.Const(f.Type(arg), 0)
	case to == 0 && f.Type(arg).AsInt() != in.Type.AsInt(), to != 0 && from == 0:
		r.extendArgs(v, anyBits)
		return
	case in.Op == ir.OpFreeze && to != 0:
		r.extendArgs(v, cheapBits)
		return
	case in.Op == ir.OpTrunc && flags&(ir.NoSignedWrap|ir.NoUnsignedWrap) != 0:
		in.Op, in.Flags, in.Aux, in.Sub = ir.OpFreeze, flags, int64(to), uint8(from)
		r.extendArgs(v, anyBits)
		return
	case in.Op == ir.OpSExt && from == 1:
		f.Rewrite(v, ir.OpSub, r.Constant(0), r.extended(v, arg, zeroBits))
		return
	case in.Op == ir.OpSExt, flags&ir.NonNeg != 0 && from == WordBits:
		how = signBits
	case to > from:
		how = zeroBits
	}
	// Users still need the width of the cast, so it stays until all are promoted.
	r.extendArg(v, 0, how)
	r.casts = append(r.casts, v)
}

func (r *Form) promoteFloatConversion(v ir.Value) {
	in := r.F.Inst(v)
	width, how := r.widthOf(v), anyBits
	switch in.Op {
	case ir.OpSIToFP:
		width, how = r.widthOf(r.F.Arg(v, 0)), signBits
	case ir.OpUIToFP:
		width, how = r.widthOf(r.F.Arg(v, 0)), zeroBits
	}
	if width <= WordBits && r.XLEN > WordBits {
		in.Sub = WordBits
	}
	if width == WordBits {
		how = anyBits
	}
	r.extendArgs(v, how)
}

// promotePhi extends what enters by a forward edge if the phi's users want that, since a loop
// mostly keeps its variables extended once they start so.
func (r *Form) promotePhi(v ir.Value) {
	f := r.F
	width, block := r.widthOf(v), f.Inst(v).Block
	for i := range f.Inst(v).NumArgs() {
		from, arg := f.Incoming(v)[i], f.Arg(v, i)
		how := cheapBits
		entersLoop := r.Loops.IsHeader(block) && r.CFG.Index(from) < r.CFG.Index(block) && f.Op(f.Terminator(from)) == ir.OpJump
		if width == WordBits && r.votes[v] >= 0 && entersLoop && !f.Op(arg).IsConstant() {
			how = signBits
		}
		if promoted := r.extended(f.Terminator(from), arg, how); promoted != arg {
			f.Args(v)[i] = promoted
		}
	}
}

func (r *Form) promoteAccess(v ir.Value) {
	f := r.F
	in := f.Inst(v)
	data, how := v, anyBits
	if in.NumArgs() > 1 {
		data = f.Arg(v, 1)
	}
	width := r.widthOf(data)
	if width%8 != 0 {
		how = zeroBits
	}
	in.Aux = int64(width+7) &^ 7
	if in.Op == ir.OpLoad || in.Op == ir.OpStore {
		in.Sub = 0
		if f.Type(f.Arg(v, 0)).Bits() > r.XLEN {
			in.Sub = FarAccess
		}
	}
	loadsNarrow := in.Op == ir.OpLoad && how == anyBits && 0 < width && width < r.XLEN
	if loadsNarrow && (r.votes[v] > 0 || r.votes[v] == 0 && width == WordBits) {
		in.Sub |= SignedLoad
	}
	r.extendArgs(v, how)
}
