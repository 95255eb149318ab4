package legal

import (
	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// expandStrict rewrites a Strict operation that no instruction carries out. What it becomes must round in the
// mode of the moment and raise the same exceptions, so it is never folded, and is left to the library where
// the usual expansion would raise more.
func (l *Legalizer) expandStrict(in ir.Inst, args []ir.Value) ir.Value {
	x, operands := args[0], args
	if in.Op.Rounds() {
		mode, known := l.f.ConstValue(args[len(args)-1])
		operands = args[:len(args)-1]
		rounding := ir.Rounding(mode & 7)
		toInteger := in.Op == ir.OpFPToSI || in.Op == ir.OpFPToUI
		if !known || !toInteger && rounding != ir.RoundDynamic && rounding != ir.RoundNearestEven {
			return l.fail(in.Type, "%s of %s in a chosen rounding mode needs an instruction for it", in.Op, in.Type)
		}
		if toInteger {
			return l.strictToInteger(in.Op == ir.OpFPToSI, in.Type, x, rounding)
		}
	}
	// Without float registers there are neither modes nor flags to keep.
	from, hasModes := l.typeOf(x), l.holds(ir.F32)
	fromInteger := in.Op == ir.OpSIToFP || in.Op == ir.OpUIToFP
	switch {
	case !hasModes:
	case fromInteger && from.Bits() != max(ir.NextPowerOfTwo(from.Bits()), 32):
		wider := l.resize(extension(in.Op == ir.OpSIToFP), ir.Int(max(ir.NextPowerOfTwo(from.Bits()), 32)), x)
		return l.emit(in, wider, args[1])
	case in.Op.Rounds() && (in.Type.Bits() == 16 || fromInteger && from.Bits() > 2*l.word.Bits()):
		return l.fail(in.Type, "%s to %s needs an instruction for it to follow the rounding mode; enable its extension, such as zfh, or drop FENV_ACCESS", in.Op, in.Type)
	case in.Op == ir.OpFRound && from.Bits() > 16:
		return l.libcall(in.Type, roundingFunctions[in.Sub&7]+mathSuffix(in.Type), 0, x)
	}
	in.Flags &^= ir.Strict | ir.Signaling
	if !hasModes || l.stays(&in, operands) {
		return l.emit(in, operands...)
	}
	return l.expandFloat(in, operands)
}

// strictToInteger saturates, and turns a NaN into the greatest value.
func (l *Legalizer) strictToInteger(signed bool, to ir.Type, x ir.Value, rounding ir.Rounding) ir.Value {
	op, saturating, greatest := ir.OpFPToUI, ir.OpFPToUISat, bitvec.Ones(to.Bits())
	if signed {
		op, saturating, greatest = ir.OpFPToSI, ir.OpFPToSISat, bitvec.MaxSigned(to.Bits())
	}
	if to.Bits() < 32 && l.roundsToInteger(op, ir.I32, l.typeOf(x)) {
		word, limit := l.roundToInteger(op, ir.I32, x, rounding), greatest.ZExt(32)
		if !signed {
			return l.zext(to, l.binary(ir.OpUMin, word, l.literal(limit)))
		}
		return l.zext(to, l.binary(ir.OpSMax, l.binary(ir.OpSMin, word, l.literal(limit)), l.literal(limit.Not())))
	}
	if rounding != ir.RoundTowardZero {
		x = l.emit(ir.Inst{Op: ir.OpFRound, Type: l.typeOf(x), Sub: rounding}, x)
	}
	return l.choose(l.cmp(ir.FUNO, x, x), l.literal(greatest), l.convert(saturating, to, x))
}
