package lower

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// deepestExpr bounds the recursion that long chains of operators, nested in one another, would cause.
const deepestExpr = 4 * syntax.MaxChain

func (l *lowerer) expr(e *syntax.Expr) value {
	l.step(e.Pos)
	if l.height++; l.height > deepestExpr {
		panic(e.Errorf("the expression is deeper than the limit of %d operators", deepestExpr))
	}
	x := l.evaluate(e)
	l.height--
	return x
}

func (l *lowerer) evaluate(e *syntax.Expr) value {
	switch e.Kind {
	case syntax.Name:
		return l.name(e)
	case syntax.Int:
		return l.bounded(e, declare.ParseInt(e))
	case syntax.Float:
		x, _, err := big.ParseFloat(e.Text, 0, declare.MaxConstantBits, big.ToNearestEven)
		if _, rangeErr := strconv.ParseFloat(e.Text, 64); err != nil || rangeErr != nil {
			panic(e.Errorf("%s is not a number that a float can hold", e.Text))
		}
		return value{kind: exactFloat, float: x}
	case syntax.Unary:
		return l.unary(e)
	case syntax.Binary:
		if e.Text == "&&" || e.Text == "||" {
			return l.logical(e)
		}
		x, y := l.operand(e.X), l.operand(e.Y)
		if a := l.scope.Audit; a != nil {
			a.Report(looseComparison(e, x, y))
		}
		return l.binary(e, x, y)
	case syntax.Choice:
		return l.choice(e)
	case syntax.Call:
		return l.call(e)
	case syntax.Index, syntax.Slice, syntax.Member:
		if p, ok := l.machinePlace(e, false); ok {
			return ofType(p.t, p.read())
		}
		return l.slice(e)
	}
	panic(e.Start().Errorf("%s cannot stand here; expected a value", e))
}

func (l *lowerer) bounded(e *syntax.Expr, n *big.Int) value {
	if n.BitLen() > declare.MaxConstantBits {
		panic(e.Errorf("the constant has more than the limit of %d bits", declare.MaxConstantBits))
	}
	return value{kind: exact, n: n}
}

// operand lowers an expression that must give a number.
func (l *lowerer) operand(e *syntax.Expr) value { return l.number(l.expr(e), e) }

// number reads an instruction's operand, and refuses what is no number.
func (l *lowerer) number(x value, e *syntax.Expr) value {
	switch x.kind {
	case nothing:
		panic(e.Start().Errorf("%s gives no value", e))
	case typeName:
		panic(e.Start().Errorf("%s is a type, not a value", e).Notef("to convert, write %s(...)", e))
	case operandName:
		o := l.in.Operands[x.operand]
		t := declare.IntType(o.ValueBits(), o.Signed && o.Wrap == 0)
		if o.Kind.IsRegister() {
			panic(e.Start().Errorf("%s names a register; its value is %s[%[1]s]", o.Name, o.File.Name).
				Notef("for the register's number, write number(%s)", o.Name))
		}
		return l.operandValue(x.operand, t)
	}
	return x
}

func (l *lowerer) operandValue(index int, t declare.Type) value {
	return ofType(t, l.get(l.port(model.Port{Kind: model.OperandPort, Type: t.IR(), Operand: index})))
}

// integer lowers an expression that must give an integer.
func (l *lowerer) integer(e *syntax.Expr) value {
	x := l.operand(e)
	if x.kind == exactFloat || x.t.Float() {
		panic(e.Start().Errorf("expected an integer, but %s is a float", e).Notef("bits(...) gives a float's bits, and s32(...) rounds it"))
	}
	return x
}

func (l *lowerer) needType(x value, e *syntax.Expr) value {
	if x.hasType() {
		return x
	}
	likely := "ux"
	if x.kind == exactFloat {
		likely = "f32"
	}
	panic(e.Start().Errorf("nothing gives the constant %s a type", e).Notef("write one, as in %s(%s)", likely, e))
}

// position lowers a constant that must lie from 0 to most.
func (l *lowerer) position(e *syntax.Expr, what string, most int) int {
	n, ok := l.known(l.integer(e))
	switch {
	case !ok && l.in == nil:
		panic(abandon{}) // a caller may pass a constant
	case !ok:
		d := e.Start().Errorf("%s must be a constant", what)
		if strings.HasPrefix(what, "a bit position") {
			d = d.Notef("for a position that varies, shift first, as in (a >> n)[0]")
		}
		panic(d)
	case n.Sign() < 0 || n.Cmp(big.NewInt(int64(most))) > 0:
		panic(e.Start().Errorf("%s must be from 0 to %d, not %s", what, most, n))
	}
	return int(n.Int64())
}

func (l *lowerer) condition(e *syntax.Expr) ir.Value { return l.truth(l.operand(e), e) }

func (l *lowerer) truth(x value, e *syntax.Expr) ir.Value {
	switch {
	case x.kind == exact && x.n.Sign() >= 0 && x.n.BitLen() <= 1:
		return l.f.Bool(x.n.Sign() != 0)
	case x.kind == typed && x.t.Bits == 1:
		return x.v
	case x.kind == typed:
		panic(e.Start().Errorf("a condition is a u1, but %s is a %s", e, x.t).Notef("compare it, as in %s != 0", e))
	}
	panic(e.Start().Errorf("a condition is a u1, which the constant %s does not fit", e))
}

func (l *lowerer) typeOf(e *syntax.Expr) declare.Type {
	x := l.expr(e)
	if x.kind != typeName {
		panic(e.Start().Errorf("expected a type such as u8 or s32, found %s", e))
	}
	return x.t
}

// inInstr reports whether operands and a family's parameters can be named here.
func (l *lowerer) inInstr() bool { return l.in != nil && l.frame.caller == nil }

// isBuiltin reports whether a name means what the language says, rather than what the user does.
func (l *lowerer) isBuiltin(e *syntax.Expr, name string) bool {
	if e.Kind != syntax.Name || e.Text != name || l.variable(name) != nil || l.scope.Names[name] != nil && l.symbol(name) != nil {
		return false
	}
	if l.inInstr() {
		_, isParam := l.in.Row.Lookup(name)
		return !isParam && l.in.OperandIndex(name) < 0
	}
	return true
}

// symbol returns a name's declaration in the file. An operand counts only where it is in the header.
func (l *lowerer) symbol(name string) *declare.Symbol {
	if sym := l.scope.Names[name]; sym != nil && sym.Operand == nil {
		return sym
	}
	return nil
}

// substitute returns the expression that a family's parameter stands for, or e itself.
func (l *lowerer) substitute(e *syntax.Expr) *syntax.Expr {
	for depth := 0; e.Kind == syntax.Name && l.inInstr() && l.variable(e.Text) == nil; depth++ {
		arg, _ := l.in.Row.Lookup(e.Text)
		if arg.Cell == nil {
			break
		}
		if depth > declare.MaxDepth {
			panic(e.Errorf("%s is defined in terms of itself", e.Text))
		}
		e = syntax.Must(arg.Cell.Expr())
	}
	return e
}

// indirect lowers the expression that a name stands for.
func (l *lowerer) indirect(name, meaning *syntax.Expr) value {
	if l.depth++; l.depth > declare.MaxDepth {
		panic(name.Errorf("%s is defined in terms of itself", name.Text))
	}
	x := l.expr(meaning)
	l.depth--
	return x
}

func (l *lowerer) name(e *syntax.Expr) value {
	if v := l.variable(e.Text); v != nil && v.slot != nil {
		return ofType(v.slot.t, v.slot.v)
	} else if v != nil {
		return v.value
	}
	if l.inInstr() {
		if arg, ok := l.in.Row.Lookup(e.Text); arg.Cell != nil {
			return l.indirect(e, syntax.Must(arg.Cell.Expr()))
		} else if ok {
			return exactInt(arg.Number)
		}
		if i := l.in.OperandIndex(e.Text); i >= 0 {
			return value{kind: operandName, operand: i}
		}
	}
	if sym := l.symbol(e.Text); sym != nil {
		if c, ok := sym.Decl.(*syntax.Constant); ok {
			l.pushFrame(nil)
			x := l.indirect(e, c.Value)
			l.frame = l.frame.caller
			return x
		}
	} else if x, ok := l.builtinName(e); ok {
		return x
	}
	if p, ok := l.machinePlace(e, false); ok {
		return ofType(p.t, p.read())
	}
	panic(l.unknownName(e))
}

func (l *lowerer) builtinName(e *syntax.Expr) (value, bool) {
	if t, ok := l.scope.BuiltinType(e); ok {
		return value{kind: typeName, t: t}, true
	}
	if n, ok := l.scope.Parameter(e.Text); ok {
		return exactInt(int64(n)), true
	}
	for mode, name := range [...]string{"rne", "rtz", "rdn", "rup", "rmm", 7: "dyn", "rod"} {
		if name == e.Text {
			return exactInt(int64(mode)), true
		}
	}
	if e.Text == "next" {
		return ofType(l.ux(), l.get(l.port(model.Port{Kind: model.NextPort, Type: l.ux().IR(), Operand: -1}))), true
	}
	return l.vectorName(e)
}

func (l *lowerer) unknownName(e *syntax.Expr) *diag.Diagnostic {
	name := e.Text
	switch sym := l.symbol(name); {
	case l.ownFile(e) != nil:
		return e.Errorf("%s is a register file; name one of its registers, as in %[1]s[0] or by an operand", name)
	case sym != nil && sym.States != nil:
		return e.Errorf("%s is an array; write %[1]s[index]", name)
	case sym != nil:
		return e.Errorf("%s is not a value; it is declared on line %d", name, sym.Decl.Place().Line())
	case l.scope.Operand(name) != nil && l.inInstr():
		return l.in.NotAnOperand(e.Pos, name)
	case l.scope.Operand(name) != nil:
		return e.Errorf("a helper cannot name the operand %s; pass its value as an argument", name)
	case name == "mem" || name == "far":
		return e.Errorf("memory is written with a type and an address, as in %s.u32[address]", name)
	case name == "x" || name == "f" || name == "v":
		return e.Errorf("%s is a register file; name one of its registers, as in %[1]s[%s]", name, map[string]string{"x": "rs1", "f": "fs1", "v": "vs1"}[name])
	}
	if _, _, ok := builtinArity(name); ok {
		return e.Errorf("%s is a function; write %[1]s(...)", name)
	}
	known := strings.Fields("pc next mem far xlen sew vlmax active privilege " + BuiltinNames)
	if l.inInstr() {
		known = append(append(known, l.scope.KnownNames(l.in.Row)...), l.in.OperandNames()...)
	} else {
		known = append(known, l.scope.KnownNames(nil)...)
	}
	for _, v := range l.frame.variables {
		known = append(known, v.name)
	}
	d := e.Errorf("unknown name %q", name)
	if cure := foreignName(name); cure != "" {
		return d.Notef("%s", cure)
	}
	return syntax.Suggest(d, name, known)
}

// slice lowers e[high:low] and e[bit].
func (l *lowerer) slice(e *syntax.Expr) value {
	if e.Kind == syntax.Member {
		l.expr(e.X)
		panic(e.Y.Errorf("a type follows a dot only after mem, far, f[...] or v[...]"))
	}
	x := l.integer(e.X)
	if x.kind == exact {
		low, bits := l.bitRange(e, declare.MaxBits)
		return ofType(declare.Unsigned(bits), l.literal(declare.Unsigned(bits), new(big.Int).Rsh(x.n, uint(low))))
	}
	low, bits := l.bitRange(e, l.needType(x, e.X).t.Bits)
	return ofType(declare.Unsigned(bits), l.extract(x.v, low, bits))
}

func (l *lowerer) bitRange(e *syntax.Expr, width int) (low, bits int) {
	if e.Kind == syntax.Index && len(e.Args) > 1 {
		panic(e.Args[1].Start().Errorf("a range of bits is written [high:low]"))
	}
	what := "a bit position in " + e.X.String()
	high := l.position(e.Args[0], what, width-1)
	if low = high; e.Kind == syntax.Slice {
		low = l.position(e.Args[1], what, width-1)
	}
	if low > high {
		panic(e.Args[0].Start().Errorf("the higher position comes first: write [%d:%d]", low, high))
	}
	return low, high - low + 1
}

// logical lowers && and ||, whose right side has its effects only if the left does not decide.
func (l *lowerer) logical(e *syntax.Expr) value {
	left := l.operand(e.X)
	x := l.truth(left, e.X)
	and := e.Text == "&&"
	var right value
	y := x
	evaluate := func() {
		right = l.operand(e.Y)
		y = l.truth(right, e.Y)
	}
	op := ir.OpOr
	if and {
		op = ir.OpAnd
		l.branch(e.Pos, x, evaluate, nil)
	} else {
		l.branch(e.Pos, x, nil, evaluate)
	}
	result := y
	if l.f.Op(x) != ir.OpConst {
		result = l.op(op, x, y)
	}
	if left.kind == exact && right.kind != typed {
		return exactInt(formula.Truth(l.f.IsConst(result, -1)))
	}
	return ofType(declare.Unsigned(1), result)
}

func (l *lowerer) choice(e *syntax.Expr) value {
	test := l.operand(e.X)
	cond := l.truth(test, e.X)
	if test.kind == exact {
		return l.expr(e.Args[1-test.n.Sign()])
	}
	var yes, no value
	if c, known := l.f.ConstValue(cond); known {
		// Both sides give the type, although only one may have effects.
		for i, side := range [...]*value{&yes, &no} {
			if taken := (c != 0) == (i == 0); taken {
				*side = l.operand(e.Args[i])
			} else {
				l.arm(l.f.Bool(false), false, func() { *side = l.operand(e.Args[i]) })
			}
		}
	} else {
		l.branch(e.Pos, cond, func() { yes = l.operand(e.Args[0]) }, func() { no = l.operand(e.Args[1]) })
	}
	if !yes.hasType() && !no.hasType() {
		return l.constantChoice(e, cond, [2]value{yes, no})
	}
	x, y, t := l.unify(yes, no, e.Args[0], e.Args[1])
	result := ofType(t, l.choose(cond, x, y))
	if result.wrapped = yes.wrapped; no.wrapped != nil {
		result.wrapped = no.wrapped
	}
	return result
}

func (l *lowerer) constantChoice(e *syntax.Expr, cond ir.Value, sides [2]value) value {
	var among []*big.Int
	for i, x := range sides {
		if x.kind == exactFloat {
			l.needType(x, e.Args[i])
		}
		if among = append(among, x.among...); x.kind == exact {
			among = append(among, x.n)
		}
	}
	bits, signed := 1, false
	for _, n := range among {
		l.step(e.Pos)
		bits, signed = max(bits, n.BitLen()), signed || n.Sign() < 0
	}
	t := declare.MakeType(e.Pos, declare.IntType(0, signed).Class, int64(bits)+formula.Truth(signed))
	return value{kind: typed, t: t, among: among, v: l.choose(cond, l.coerce(sides[0], t, e.Args[0], false), l.coerce(sides[1], t, e.Args[1], false))}
}
