package legal

import "rivet/internal/ir"

// libcall calls a function of libgcc, libm or libc, passing each operand as C passes its type.
func (l *Legalizer) libcall(result ir.Type, name string, flags ir.Flags, args ...ir.Value) ir.Value {
	if l.f.Module == nil {
		return l.fail(result, "%s cannot be called from here", name)
	}
	g := l.f.Module.Lookup(name)
	if g == nil {
		g = l.f.Module.Declare(ir.Global{Name: name, Kind: ir.GlobalFunc})
	}
	var params [6]ir.Param
	for i, arg := range args {
		// The psABI sign-extends 32-bit integers whatever their sign; narrower ones here are unsigned.
		switch params[i].Type = l.typeOf(arg); {
		case params[i].Type == ir.I32:
			params[i].Attr = ir.AttrSExt
		case params[i].Type.IsInt() && params[i].Type.Bits() < 32:
			params[i].Attr = ir.AttrZExt
		}
	}
	sig := ir.Signature{Result: ir.Param{Type: result}, Params: params[:len(args)], Fixed: len(args)}
	if result == ir.I32 {
		sig.Result.Attr = ir.AttrSExt
	}
	return l.flattenCall(flags, &sig, l.f.Address(l.pointer, g.Sym, 0), args)
}

// modeName returns GCC's name for a type, as in __floatsidf.
func modeName(t ir.Type) string {
	if t.IsInt() {
		return [...]string{"si", "di", "ti"}[ir.Log2(t.Bits()/32)]
	}
	return [...]string{"sf", "df", "tf"}[ir.Log2(t.Bits()/32)]
}

// mathSuffix returns what C adds to the name of a function of doubles for another type.
func mathSuffix(t ir.Type) string { return [...]string{"f", "", "l"}[ir.Log2(t.Bits()/32)] }

// integerLibcall carries out an operation of at most two registers by libgcc's function for it.
func (l *Legalizer) integerLibcall(name string, signed bool, x, y ir.Value) ir.Value {
	t := l.typeOf(x)
	at := ir.Int(max(t.Bits(), l.word.Bits()))
	x, y = l.resize(extension(signed), at, x), l.resize(extension(signed), at, y)
	return l.zext(t, l.libcall(at, "__"+name+modeName(at)+"3", ir.Tail, x, y))
}

// roundingFunctions are C's names for OpFRound, by its Rounding.
var roundingFunctions = [8]string{"roundeven", "trunc", "floor", "ceil", "round", ir.RoundDynamic: "rint"}

func (l *Legalizer) floatLibcall(in ir.Inst, args []ir.Value) ir.Value {
	var name string
	switch in.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv:
		return l.libcall(in.Type, "__"+in.Op.String()[1:]+modeName(in.Type)+"3", ir.Tail, args...)
	case ir.OpFRem:
		name = "fmod"
	case ir.OpFSqrt:
		name = "sqrt"
	case ir.OpFRound:
		name = roundingFunctions[in.Sub&7]
		if in.Sub == ir.RoundNearestEven {
			// Not every libm has roundeven, and only code that sets the mode could tell the two apart.
			name = "nearbyint"
		}
	default:
		name = in.Op.String() // fmin, fmax, fma
	}
	return l.libcall(in.Type, name+mathSuffix(in.Type), ir.Tail, args...)
}

// compareByLibrary calls libgcc's comparisons, whose results relate to zero as their operands relate.
func (l *Legalizer) compareByLibrary(p ir.Pred, x, y ir.Value) ir.Value {
	var name string
	var relation ir.Pred
	ordered := p
	if p >= ir.FUNO {
		ordered = p.Inverse()
	}
	switch ordered {
	case ir.FFalse:
		return l.f.Bool(p == ir.FTrue)
	case ir.FONE:
		equalOrUnordered := l.or(l.cmp(ir.FOEQ, x, y), l.cmp(ir.FUNO, x, y))
		return l.xor(equalOrUnordered, l.f.Bool(p == ordered))
	case ir.FORD:
		name, relation = "unord", ir.EQ
	default:
		name = ordered.String()[1:]
		relation = [...]ir.Pred{ir.FOEQ: ir.EQ, ir.FOGT: ir.SGT, ir.FOGE: ir.SGE, ir.FOLT: ir.SLT, ir.FOLE: ir.SLE}[ordered]
	}
	if p != ordered {
		relation = relation.Inverse()
	}
	return l.cmpImm(relation, l.libcall(ir.I32, "__"+name+modeName(l.typeOf(x))+"2", 0, x, y), 0)
}
