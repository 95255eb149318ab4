package lower

import (
	"math/big"
	"strings"
	"sync"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/model"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// The built-in functions, by the number of arguments that they take.
const (
	takingNone   = "fence fence_fetch "
	takingOne    = "abs clz ctz popcount reverse_bits reverse_bytes signed unsigned width log2 has number sqrt bits float readable u s f "
	takingTwo    = "min max rotl rotr copysign "
	takingThree  = "fma compare_swap "
	atomics      = "atomic_swap atomic_add atomic_and atomic_or atomic_xor atomic_min atomic_max "
	BuiltinNames = takingNone + takingOne + takingTwo + takingThree + atomics + "concat trap"
)

type arity struct{ least, most int }

var arities = sync.OnceValue(func() map[string]arity {
	all := map[string]arity{"trap": {1, 2}, "concat": {1, declare.MaxBits}}
	for n, names := range [...]string{takingNone, takingOne, takingTwo, takingThree} {
		for name := range strings.FieldsSeq(names) {
			all[name] = arity{n, n}
		}
	}
	for name := range strings.FieldsSeq(atomics) {
		all[name] = arity{2, 3}
	}
	all["compare_swap"] = arity{3, 4}
	return all
})

// builtinArity returns the least and most arguments of a built-in function.
func builtinArity(name string) (least, most int, ok bool) {
	a, ok := arities()[name]
	return a.least, a.most, ok
}

// call lowers a call or a conversion. A number cannot be called, so among variables and operands
// only those that hold a type hide a function.
func (l *lowerer) call(e *syntax.Expr) value {
	callee := l.substitute(e.X)
	v, sym := l.variable(callee.Text), l.symbol(callee.Text)
	switch {
	case callee.Kind != syntax.Name, v != nil && v.value.kind == typeName, sym != nil && sym.IsConstant():
	case sym != nil && sym.Fn() != nil:
		return l.inline(sym.Fn(), e)
	default:
		if t, ok := l.scope.BuiltinType(callee); ok {
			return l.conversion(t, e)
		}
		if least, most, ok := builtinArity(callee.Text); ok {
			if n := len(e.Args); n < least || n > most {
				panic(e.Errorf("%s takes %s, not %d", callee.Text, count(min(max(n, least), most), "argument"), n))
			}
			return l.builtin(callee.Text, e)
		}
	}
	x := l.expr(callee)
	if x.kind != typeName {
		panic(e.Errorf("%s is not a helper, a built-in function or a type", e.X))
	}
	return l.conversion(x.t, e)
}

func (l *lowerer) conversion(t declare.Type, e *syntax.Expr) value {
	if len(e.Args) != 1 {
		panic(e.Errorf("a conversion takes 1 argument, not %d", len(e.Args)))
	}
	return l.convert(t, e.Args[0])
}

func (l *lowerer) builtin(name string, e *syntax.Expr) value {
	switch name {
	case "u", "s", "f":
		return value{kind: typeName, t: declare.MakeType(e.Pos, name[0], int64(l.position(e.Args[0], "a type's width", declare.MaxBits)))}
	case "has":
		return exactInt(formula.Truth(l.scope.Has(e.Args[0])))
	case "log2":
		return exactInt(int64(max(big.NewInt(int64(l.position(e.Args[0], "the argument of log2", 1<<30))).BitLen()-1, 0)))
	case "width":
		x := l.expr(e.Args[0])
		if x.kind != typeName {
			x = l.needType(l.number(x, e.Args[0]), e.Args[0])
		}
		return exactInt(int64(x.t.Bits))
	case "number":
		x := l.expr(e.Args[0])
		if x.kind != operandName || !l.in.Operands[x.operand].Kind.IsRegister() {
			panic(e.Args[0].Start().Errorf("number takes a register operand"))
		}
		return l.operandValue(x.operand, declare.Unsigned(5))
	case "min", "max":
		return l.extremum(name, e)
	case "abs":
		return l.abs(l.operand(e.Args[0]), e.Args[0])
	case "concat":
		return l.concatenation(e)
	case "sqrt", "fma", "copysign", "bits", "float":
		return l.floatBuiltin(name, e)
	case "trap", "fence", "fence_fetch", "readable":
		return l.machineBuiltin(name, e)
	case "compare_swap":
		return l.compareSwap(e)
	}
	if operation, ok := strings.CutPrefix(name, "atomic_"); ok {
		return l.atomic(operation, e)
	}
	return l.bitBuiltin(name, e)
}

func (l *lowerer) bitBuiltin(name string, e *syntax.Expr) value {
	x := l.needType(l.integer(e.Args[0]), e.Args[0])
	counted := declare.IntType(x.t.Bits, x.t.Signed() && x.t.Bits > 2) // the count must fit
	switch name {
	case "signed", "unsigned":
		return ofType(declare.IntType(x.t.Bits, name == "signed"), x.v)
	case "clz":
		return ofType(counted, l.op(ir.OpClz, x.v))
	case "ctz":
		return ofType(counted, l.op(ir.OpCtz, x.v))
	case "popcount":
		return ofType(counted, l.op(ir.OpPopcount, x.v))
	case "reverse_bits":
		return ofType(x.t, l.op(ir.OpBitReverse, x.v))
	case "reverse_bytes":
		if x.t.Bits == 8 {
			return ofType(x.t, x.v)
		}
		if x.t.Bits%16 != 0 {
			panic(e.Errorf("reverse_bytes takes one byte or an even number of them, not a %s", x.t))
		}
		return ofType(x.t, l.op(ir.OpBswap, x.v))
	case "rotl":
		return ofType(x.t, l.op(ir.OpRotl, x.v, l.rotation(x.t.Bits, l.integer(e.Args[1]))))
	}
	return ofType(x.t, l.op(ir.OpRotr, x.v, l.rotation(x.t.Bits, l.integer(e.Args[1]))))
}

// rotation returns an amount at the width of the value that it rotates, modulo that width.
func (l *lowerer) rotation(width int, by value) ir.Value {
	if by.kind == exact {
		return l.literal(declare.Unsigned(width), new(big.Int).Mod(by.n, big.NewInt(int64(width))))
	}
	if width&(width-1) == 0 || !by.t.Signed() && by.t.Bits <= width {
		return l.resize(by, width)
	}
	// To truncate the amount, or to extend its sign, would change it modulo any other width.
	n := l.resize(by, max(by.t.Bits, width)+1)
	rest := l.opImm(ir.OpSRem, n, width)
	negative := l.cmp(ir.SLT, rest, l.f.Const(l.f.Type(rest), 0))
	return l.zeroResize(l.choose(negative, l.opImm(ir.OpAdd, rest, width), rest), width)
}

func (l *lowerer) extremum(name string, e *syntax.Expr) value {
	x, y := l.operand(e.Args[0]), l.operand(e.Args[1])
	if x.kind == exact && y.kind == exact {
		if (x.n.Cmp(y.n) < 0) == (name == "min") {
			return x
		}
		return y
	}
	a, b, t := l.ordered(x, y, e.Args[0], e.Args[1], e.Pos, name)
	switch {
	case t.Float() && name == "min":
		return ofType(t, l.strict(ir.Inst{Op: ir.OpFMin, Type: t.IR()}, a, b))
	case t.Float():
		return ofType(t, l.strict(ir.Inst{Op: ir.OpFMax, Type: t.IR()}, a, b))
	case name == "min":
		return ofType(t, l.op(bySign(t, ir.OpSMin, ir.OpUMin), a, b))
	}
	return ofType(t, l.op(bySign(t, ir.OpSMax, ir.OpUMax), a, b))
}

func (l *lowerer) abs(x value, e *syntax.Expr) value {
	switch {
	case x.kind == exact:
		return value{kind: exact, n: new(big.Int).Abs(x.n)}
	case x.kind == exactFloat:
		return value{kind: exactFloat, float: new(big.Float).Abs(x.float)}
	case x.among != nil:
		l.needType(x, e)
	case x.t.Float():
		return ofType(x.t, l.op(ir.OpFAbs, x.v))
	case x.t.Signed():
		return ofType(x.t, l.op(ir.OpAbs, x.v))
	}
	return ofType(x.t, x.v)
}

func (l *lowerer) concatenation(e *syntax.Expr) value {
	whole, bits := ir.None, 0
	for _, arg := range e.Args {
		x := l.needType(l.integer(arg), arg)
		if bits += x.t.Bits; bits > declare.MaxBits {
			panic(e.Errorf("the result is wider than the limit of %d bits", declare.MaxBits))
		}
		if whole == ir.None {
			whole = x.v
		} else {
			whole = l.concat(whole, x.v)
		}
	}
	return ofType(declare.Unsigned(bits), whole)
}

func (l *lowerer) floatBuiltin(name string, e *syntax.Expr) value {
	if name == "float" {
		x := l.needType(l.integer(e.Args[0]), e.Args[0])
		t := declare.MakeType(e.Pos, 'f', int64(x.t.Bits))
		return ofType(t, l.bitcast(x.v, t.IR()))
	}
	args, t := l.floatArguments(e)
	switch name {
	case "bits":
		return ofType(declare.Unsigned(t.Bits), l.bitcast(args[0], ir.Int(t.Bits)))
	case "copysign":
		return ofType(t, l.op(ir.OpCopySign, args[0], args[1]))
	case "sqrt":
		return ofType(t, l.strict(ir.Inst{Op: ir.OpFSqrt, Type: t.IR()}, args...))
	}
	return ofType(t, l.strict(ir.Inst{Op: ir.OpFMA, Type: t.IR()}, args...))
}

func (l *lowerer) machineBuiltin(name string, e *syntax.Expr) value {
	argument := func(i int) ir.Value {
		if i >= len(e.Args) {
			return l.f.Const(l.ux().IR(), 0)
		}
		return l.coerce(l.integer(e.Args[i]), l.ux(), e.Args[i], false)
	}
	switch name {
	case "trap":
		l.trap(argument(0), argument(1))
	case "fence":
		l.effect(ir.Inst{Op: ir.OpFence, Order: ir.SeqCst})
	case "fence_fetch":
		l.effect(ir.Inst{Op: ir.OpSet, Aux: l.port(model.Port{Kind: model.FetchFencePort, Type: ir.I1, Operand: -1}).index}, l.f.Bool(true))
	default:
		return ofType(declare.Unsigned(1), l.getAt(l.port(model.Port{Kind: model.ProbePort, Type: ir.I1, Operand: -1}), argument(0)))
	}
	return value{}
}
