package legal

import (
	"math"
	"strings"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// intrinsic is a function that is known by name and has no operation of its own.
type intrinsic struct {
	name     string // without "llvm." and the types that it is overloaded on
	form     intrinsicForm
	operands string // what each must be: floats, integers, pointers, a vector, a scalar or a constant, by initial
}

type intrinsicForm uint8

const (
	notIntrinsic intrinsicForm = iota
	scalarIntrinsic
	vectorIntrinsic
	farAccess
)

// farPrefix starts the names that <rivet_far.h> declares.
const farPrefix = "__rivet_far_"

func (l *Legalizer) intrinsicOf(callee ir.Value) intrinsic {
	in := l.f.Inst(callee)
	if in.Op != ir.OpGlobal || l.f.Module == nil {
		return intrinsic{}
	}
	sym, _ := in.Symbol()
	symbol := l.f.Module.Global(sym).Name
	if name, ok := strings.CutPrefix(symbol, farPrefix); ok {
		return farIntrinsic(name)
	}
	switch name := ir.IntrinsicName(symbol); name {
	case "":
	case "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log", "log2", "log10", "nearbyint":
		return intrinsic{name, scalarIntrinsic, "f"}
	case "pow", "atan2":
		return intrinsic{name, scalarIntrinsic, "ff"}
	case "lround", "llround", "lrint", "llrint", "frexp", "modf", "sincos", "canonicalize":
		return intrinsic{name, scalarIntrinsic, "f"}
	case "powi", "ldexp":
		return intrinsic{name, scalarIntrinsic, "fi"}
	case "ushl.sat", "sshl.sat", "clmul":
		return intrinsic{name, scalarIntrinsic, "ii"}
	case "smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat":
		return intrinsic{name, scalarIntrinsic, "iic"}
	case "clear_cache":
		return intrinsic{name, scalarIntrinsic, "pp"}
	default:
		return vectorIntrinsicNamed(name)
	}
	return intrinsic{}
}

func (l *Legalizer) expandIntrinsic(known intrinsic, in ir.Inst, args []ir.Value) ir.Value {
	if !l.fitsIntrinsic(known, args) {
		return l.fail(in.Type, "the arguments do not fit the intrinsic %s", known.name)
	}
	var result ir.Value
	switch {
	case known.form == farAccess:
		result = l.expandFarIntrinsic(known.name, in.Type, args)
	case known.form == vectorIntrinsic:
		result = l.expandVectorIntrinsic(known.name, in, args)
	case l.typeOf(args[0]).IsVector():
		lane := in
		if lane.Type = in.Type.Elem(); in.Type.IsAggregate() && memberCount(in.Type) == 2 {
			lane.Type = ir.Tuple(memberType(in.Type, 0).Elem(), memberType(in.Type, 1).Elem())
		}
		result = l.eachLane(in.Type, args, func(lanes []ir.Value) ir.Value { return l.expandIntrinsic(known, lane, lanes) })
	case l.typeOf(args[0]).IsFloat():
		result = l.floatIntrinsic(known.name, in, args)
	default:
		result = l.integerIntrinsic(known.name, args)
	}
	if l.typeOf(result) != in.Type {
		return l.fail(in.Type, "the intrinsic %s does not return %s", known.name, in.Type)
	}
	return result
}

func (l *Legalizer) fitsIntrinsic(known intrinsic, args []ir.Value) bool {
	if len(args) != len(known.operands) {
		return false
	}
	for i, arg := range args {
		t, fits := l.typeOf(arg), false
		switch known.operands[i] {
		case 'f':
			fits = t.Elem().IsFloat()
		case 'i':
			fits = t.Elem().IsInt()
		case 'p':
			fits = t.Elem().IsPtr()
		case 'v':
			fits = t.IsVector()
		case 's':
			fits = t.IsInt() || t.IsFloat()
		case 'c':
			fits = l.f.Op(arg) == ir.OpConst
		}
		if !fits || known.form != vectorIntrinsic && t.IsVector() && t.Lanes() != l.typeOf(args[0]).Lanes() {
			return false
		}
	}
	return true
}

func (l *Legalizer) floatIntrinsic(name string, in ir.Inst, args []ir.Value) ir.Value {
	x, t, tail := args[0], l.typeOf(args[0]), in.Flags&ir.Tail
	if t.Bits() == 16 {
		x, tail = l.convert(ir.OpFPExt, ir.F32, x), 0
	}
	wide, suffix := l.typeOf(x), mathSuffix(l.typeOf(x))
	narrowed := func(v ir.Value) ir.Value {
		if wide == t {
			return v
		}
		return l.convert(ir.OpFPTrunc, t, v)
	}
	switch name {
	case "canonicalize":
		return narrowed(l.binary(ir.OpFMul, x, l.powerOfTwo(wide, 0)))
	case "powi":
		return narrowed(l.libcall(wide, "__powi"+modeName(wide)+"2", tail, x, l.sext(ir.I32, args[1])))
	case "ldexp":
		exponent := args[1]
		if l.typeOf(exponent).Bits() > 32 { // any that an int cannot hold overflows or underflows as the int's limit does
			exponent = l.imm(ir.OpSMax, l.imm(ir.OpSMin, exponent, math.MaxInt32), math.MinInt32)
		}
		return narrowed(l.libcall(wide, name+suffix, tail, x, l.sext(ir.I32, exponent)))
	case "pow", "atan2":
		y := args[1]
		if l.typeOf(y) != wide {
			y = l.convert(ir.OpFPExt, wide, y)
		}
		return narrowed(l.libcall(wide, name+suffix, tail, x, y))
	case "lround", "llround", "lrint", "llrint":
		return l.roundToLong(strings.TrimLeft(name, "l"), in.Type, x)
	case "frexp", "modf", "sincos":
		if !in.Type.IsAggregate() || memberCount(in.Type) != 2 {
			return ir.None
		}
		first, second := l.twoResults(name, x)
		if name == "frexp" {
			return l.bundle(ir.OpBuild, in.Type, narrowed(first), l.sext(memberType(in.Type, 1), second))
		}
		return l.bundle(ir.OpBuild, in.Type, narrowed(first), narrowed(second))
	}
	return narrowed(l.libcall(wide, name+suffix, tail, x))
}

func (l *Legalizer) twoResults(name string, x ir.Value) (first, second ir.Value) {
	t := l.typeOf(x)
	other := t
	switch name {
	case "sincos":
		return l.libcall(t, "sin"+mathSuffix(t), 0, x), l.libcall(t, "cos"+mathSuffix(t), 0, x)
	case "frexp":
		other = ir.I32
	}
	slot := l.temporary(other)
	return l.libcall(t, name+mathSuffix(t), 0, x, slot), l.load(other, slot, l.alignOf(other))
}

func (l *Legalizer) roundToLong(how string, to ir.Type, x ir.Value) ir.Value {
	mode := ir.RoundDynamic
	if how == "round" {
		mode = ir.RoundNearestAway
	}
	switch t := l.typeOf(x); {
	case !to.IsInt():
		return ir.None
	case l.roundsToInteger(ir.OpFPToSI, to, t):
		return l.roundToInteger(ir.OpFPToSI, to, x, mode)
	case l.holds(to):
		return l.sext(to, l.libcall(l.word, "l"+how+mathSuffix(t), 0, x))
	default:
		return l.sext(to, l.libcall(ir.I64, "ll"+how+mathSuffix(t), 0, x))
	}
}

func (l *Legalizer) integerIntrinsic(name string, args []ir.Value) ir.Value {
	x, y, signed := args[0], args[1], name[0] == 's'
	t := l.typeOf(x)
	if t != l.typeOf(y) || 2*t.Bits() > maxArithmeticBits {
		return ir.None
	}
	switch name {
	case "clear_cache":
		l.libcall(ir.Void, "__clear_cache", 0, x, y)
		return ir.None
	case "clmul":
		product := l.like(x, 0)
		for n := range t.Bits() {
			product = l.xor(product, l.and(l.shl(x, n), l.signs(l.shl(y, t.Bits()-1-n))))
		}
		return product
	}
	// The rest are exact at twice the width.
	double := ir.Int(2 * t.Bits())
	exact := l.resize(extension(signed), double, x)
	switch {
	case strings.Contains(name, "shl"):
		exact = l.binary(ir.OpShl, exact, l.zext(double, y))
	case signed:
		exact = l.ashr(l.mul(exact, l.sext(double, y)), int(l.f.Inst(args[2]).Aux))
	default:
		exact = l.lshr(l.mul(exact, l.zext(double, y)), int(l.f.Inst(args[2]).Aux))
	}
	switch greatest := bitvec.Ones(t.Bits()).ZExt(double.Bits()); {
	case !strings.HasSuffix(name, ".sat"):
	case signed:
		exact = l.binary(ir.OpSMax, l.binary(ir.OpSMin, exact, l.literal(greatest.LShr(1))), l.literal(greatest.LShr(1).Not()))
	default:
		exact = l.binary(ir.OpUMin, exact, l.literal(greatest))
	}
	return l.zext(t, exact)
}
