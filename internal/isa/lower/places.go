package lower

import (
	"math/big"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// place is something that can be read and assigned: a register, memory, a variable, some bits of one.
type place struct {
	t      declare.Type
	read   func() ir.Value
	latest func() ir.Value // what it holds with the assignments so far, if that differs from read
	write  func(ir.Value)
	// register marks x[...], which takes the wrapped 32-bit results of word instructions.
	register bool
	// infer, if set, gives the place once the type of the assigned value is known.
	infer func(x value, e *syntax.Expr) place
}

// target resolves the left side of an assignment.
func (l *lowerer) target(e *syntax.Expr) place {
	l.step(e.Pos)
	e = l.substitute(e)
	if p, ok := l.machinePlace(e, true); ok {
		return p
	}
	switch e.Kind {
	case syntax.Index, syntax.Slice:
		return l.bitsOf(l.target(e.X), e)
	case syntax.Name:
		if v := l.variable(e.Text); v != nil && v.slot != nil {
			s := v.slot
			return place{t: s.t, read: func() ir.Value { return s.v }, write: func(v ir.Value) { l.assign(s, v) }}
		} else if v != nil {
			panic(e.Errorf("%s cannot be assigned to", e.Text).Notef("only a name declared with `var` can change"))
		}
		if x := l.name(e); x.kind == operandName && l.in.Operands[x.operand].Kind.IsRegister() {
			l.number(x, e)
		}
	case syntax.Member:
		l.expr(e)
	}
	panic(e.Start().Errorf("%s cannot be assigned to", e))
}

func (l *lowerer) bitsOf(whole place, e *syntax.Expr) place {
	if whole.t.Float() || whole.infer != nil {
		panic(e.Errorf("the bits of a float cannot be assigned to; build an integer and use float(...)"))
	}
	low, bits := l.bitRange(e, whole.t.Bits)
	if whole.latest == nil {
		whole.latest = whole.read
	}
	return place{
		t:      declare.Unsigned(bits),
		read:   func() ir.Value { return l.extract(whole.read(), low, bits) },
		latest: func() ir.Value { return l.extract(whole.latest(), low, bits) },
		write: func(v ir.Value) {
			if bits < whole.t.Bits {
				field := new(big.Int).Lsh(big.NewInt(1), uint(bits))
				field.Sub(field, big.NewInt(1)).Lsh(field, uint(low))
				kept := l.op(ir.OpAnd, whole.latest(), l.literal(whole.t, field.Not(field)))
				v = l.op(ir.OpOr, kept, l.opImm(ir.OpShl, l.zeroResize(v, whole.t.Bits), low))
			}
			whole.write(v)
		},
	}
}

// machinePlace resolves an expression that names a part of the machine, if e is one.
func (l *lowerer) machinePlace(e *syntax.Expr, writing bool) (place, bool) {
	switch e.Kind {
	case syntax.Name:
		return l.namedPlace(e)
	case syntax.Member:
		if e.X.Kind == syntax.Index && l.isBuiltin(e.X.X, "f") {
			return l.floatRegister(e.X, l.typeOf(e.Y), writing), true
		}
	case syntax.Index:
		return l.indexedPlace(e, writing)
	}
	return place{}, false
}

func (l *lowerer) indexedPlace(e *syntax.Expr, writing bool) (place, bool) {
	base := e.X
	switch {
	case base.Kind == syntax.Index && l.isBuiltin(base.X, "v"):
		return l.element(base, nil, l.only(e), writing), true
	case base.Kind == syntax.Member && base.X.Kind == syntax.Index && l.isBuiltin(base.X.X, "v"):
		return l.element(base.X, base.Y, l.only(e), writing), true
	case base.Kind == syntax.Member:
		if a, ok := l.memoryAccess(e); ok {
			return l.memoryPlace(a), true
		}
	case l.isBuiltin(base, "x"):
		return l.integerRegister(e), true
	case l.isBuiltin(base, "f"):
		return l.untypedFloatRegister(e, writing), true
	case l.isBuiltin(base, "v"):
		panic(e.Errorf("a vector register is used an element at a time, as in %s[i]", e))
	case l.ownFile(l.substitute(base)) != nil:
		return l.ownRegister(l.ownFile(l.substitute(base)), e), true
	case l.isBuiltin(base, "csr"):
		x := l.expr(l.only(e))
		if x.kind != operandName || l.in.Operands[x.operand].Kind != model.CSRNumber {
			panic(e.Args[0].Start().Errorf("csr[...] takes an operand of kind csr; a known CSR is used by its name"))
		}
		return l.portPlace(e.Pos, model.Port{Kind: model.CSRPort, Type: l.ux().IR(), Operand: x.operand}, l.ux()), true
	default:
		if base = l.substitute(base); base.Kind != syntax.Name || l.variable(base.Text) != nil {
			break
		}
		switch sym := l.symbol(base.Text); d := sym.Declaration().(type) {
		case *syntax.State:
			if d.Count != nil {
				return l.stateElement(e, sym.States), true
			}
		case *syntax.Table:
			if writing {
				panic(e.Errorf("%s is a constant table", d.Text))
			}
			return l.tableEntry(e, sym), true
		}
	}
	return place{}, false
}

// only returns the one index of e.
func (l *lowerer) only(e *syntax.Expr) *syntax.Expr {
	if len(e.Args) > 1 {
		panic(e.Args[1].Start().Errorf("%s takes one index", e.X))
	}
	return e.Args[0]
}

func (l *lowerer) namedPlace(e *syntax.Expr) (place, bool) {
	if sym := l.symbol(e.Text); sym != nil && l.variable(e.Text) == nil {
		if d, ok := sym.Decl.(*syntax.State); ok && d.Count == nil {
			return l.statePlace(e.Pos, sym.States[0]), true
		}
	}
	switch {
	case l.isBuiltin(e, "pc"):
		return l.portPlace(e.Pos, model.Port{Kind: model.PCPort, Type: l.ux().IR(), Operand: -1}, l.ux()), true
	case l.isBuiltin(e, "privilege"):
		return l.portPlace(e.Pos, model.Port{Kind: model.PrivilegePort, Type: ir.Int(2), Operand: -1}, declare.Unsigned(2)), true
	}
	switch csr := l.namedCSR(e); {
	case csr == nil:
		return place{}, false
	case csr.State != nil:
		return l.statePlace(e.Pos, csr.State), true
	default:
		return l.portPlace(e.Pos, csrPort(csr), declare.Unsigned(csr.Bits)), true
	}
}

func (l *lowerer) namedCSR(e *syntax.Expr) *model.CSR {
	if !l.isBuiltin(e, e.Text) {
		return nil
	}
	// Unlike assembly, a behaviour minds the case of a name.
	if csr := l.set.CSRNamed(e.Text); csr != nil && csr.Name == e.Text {
		return csr
	}
	return nil
}

func csrPort(csr *model.CSR) model.Port {
	return model.Port{Kind: model.CSRPort, Type: ir.Int(csr.Bits), Operand: -1, Number: csr.Number}
}

// stickyPort returns the port through which `e |= ...` accrues bits, if e names a CSR.
func (l *lowerer) stickyPort(e *syntax.Expr) *portState {
	csr := l.namedCSR(e)
	if csr == nil || csr.State != nil {
		return nil
	}
	key := csrPort(csr)
	key.Sticky = true
	return l.port(key)
}

func (l *lowerer) statePlace(at syntax.Pos, s *model.State) place {
	return l.portPlace(at, model.Port{Kind: model.StatePort, Type: ir.Int(s.Bits), Operand: -1, State: s}, declare.IntType(s.Bits, s.Signed))
}

// index lowers an index into an array or a table, and returns its value too if it is a constant.
func (l *lowerer) index(e *syntax.Expr, length int) (x value, n int) {
	x = l.integer(l.only(e))
	if x.kind == exact {
		return x, l.position(e.Args[0], "an index into "+e.X.String(), length-1)
	}
	if x.t.Signed() || x.t.Bits > l.set.XLEN {
		panic(e.Args[0].Start().Errorf("an index is unsigned and no wider than a register, which a %s is not", x.t))
	}
	if c, ok := l.known(x); ok && c.Cmp(big.NewInt(int64(length))) < 0 {
		return x, int(c.Int64())
	}
	return x, -1
}

// stateElement selects among the elements of an array, each of which is a port of its own.
func (l *lowerer) stateElement(e *syntax.Expr, states []*model.State) place {
	x, n := l.index(e, len(states))
	if n >= 0 {
		return l.statePlace(e.Pos, states[n])
	}
	if x.t.Bits < 16 {
		states = states[:min(len(states), 1<<x.t.Bits)]
	}
	chosen := func(i int) ir.Value { return l.cmp(ir.EQ, x.v, l.f.Const(x.t.IR(), int64(i))) }
	t := declare.IntType(states[0].Bits, states[0].Signed)
	gather := func(of func(place) ir.Value) func() ir.Value {
		return func() ir.Value {
			v := l.f.Const(t.IR(), 0)
			for i, s := range states {
				l.step(e.Pos)
				v = l.choose(chosen(i), of(l.statePlace(e.Pos, s)), v)
			}
			return v
		}
	}
	return place{
		t: t, read: gather(func(p place) ir.Value { return p.read() }), latest: gather(func(p place) ir.Value { return p.latest() }),
		write: func(v ir.Value) {
			for i, s := range states {
				l.step(e.Pos)
				p := l.statePlace(e.Pos, s)
				p.write(l.choose(chosen(i), v, p.latest()))
			}
		},
	}
}

func (l *lowerer) tableEntry(e *syntax.Expr, sym *declare.Symbol) place {
	table, t := l.scope.Table(sym)
	x, n := l.index(e, len(table.Values))
	return place{t: t, read: func() ir.Value {
		if n >= 0 {
			return l.f.Const(t.IR(), int64(table.Values[n]))
		}
		return l.getAt(l.port(model.Port{Kind: model.TablePort, Type: t.IR(), Operand: -1, Table: table}), l.resize(x, l.set.XLEN))
	}}
}

// register resolves the index of a register file, as in x[...]: an operand, or a register's number.
func (l *lowerer) register(file *model.RegisterFile, e *syntax.Expr) (operand, number int) {
	x := l.expr(e)
	if x.kind != operandName || !l.in.Operands[x.operand].Kind.IsRegister() {
		if _, ok := l.known(x); !ok {
			panic(e.Start().Errorf("a register is named by a register operand or by a constant, and %s is neither", e))
		}
		return -1, l.position(e, "a register's number", file.Count-1)
	}
	if o := l.in.Operands[x.operand]; o.File != file {
		panic(e.Start().Errorf("%s names a register in %s, not in %s", o.Name, o.File.Name, file.Name).
			Notef("the predeclared operands are rd and rs1 to rs3 for x, fd and fs1 to fs3 for f, and vd and vs1 to vs3 for v"))
	}
	return x.operand, 0
}

func (l *lowerer) integerRegister(e *syntax.Expr) place {
	key := model.Port{Kind: model.XPort, Type: l.ux().IR()}
	key.Operand, key.Number = l.register(l.set.Files[model.XReg], l.only(e))
	low := l.portPlace(e.Pos, key, l.ux())
	if low.register = true; key.Operand < 0 || !l.in.Operands[key.Operand].Pair {
		return low
	}
	key.Number = 1
	high, xlen := l.portPlace(e.Pos, key, l.ux()), l.set.XLEN
	return place{
		t:      declare.Unsigned(2 * xlen),
		read:   func() ir.Value { return l.concat(high.read(), low.read()) },
		latest: func() ir.Value { return l.concat(high.latest(), low.latest()) },
		write: func(v ir.Value) {
			low.write(l.extract(v, 0, xlen))
			high.write(l.extract(v, xlen, xlen))
		},
	}
}

// untypedFloatRegister is f[...], which takes the type of what is assigned to it.
func (l *lowerer) untypedFloatRegister(e *syntax.Expr, writing bool) place {
	needsType := func() ir.Value {
		panic(e.Errorf("say at which type the register is read, as in %s.f32", e))
	}
	if !writing {
		needsType()
	}
	return place{read: needsType, infer: func(x value, from *syntax.Expr) place {
		if !l.needType(x, from).t.Float() {
			panic(from.Start().Errorf("a float register takes a float, but %s is a %s", from, x.t).
				Notef("f32(...) converts a number, and float(...) keeps the bits as they are"))
		}
		return l.floatRegister(e, x.t, true)
	}}
}

// floatRegister is f[...].T. At an integer type it is the low bits, whether boxed or not.
func (l *lowerer) floatRegister(e *syntax.Expr, t declare.Type, writing bool) place {
	float := declare.MakeType(e.Pos, 'f', int64(t.Bits))
	if t.Bits > l.set.FLEN() {
		panic(e.Errorf("there is no float register of %d bits here", t.Bits).Notef("add a line: requires %c", "fd"[t.Bits/64]))
	}
	key := model.Port{Kind: model.FPort, Type: float.IR(), Raw: !t.Float() && !writing}
	key.Operand, key.Number = l.register(l.set.Files[model.FReg], l.only(e))
	l.checkOneType(e.Pos, key, writing)
	p := l.portPlace(e.Pos, key, float)
	if t.Float() {
		return p
	}
	return place{
		t:      t,
		read:   func() ir.Value { return l.bitcast(p.read(), t.IR()) },
		latest: func() ir.Value { return l.bitcast(p.latest(), t.IR()) },
		write:  func(v ir.Value) { p.write(l.bitcast(v, float.IR())) },
	}
}

// checkOneType refuses to write a register at two types, since each would undo the other.
func (l *lowerer) checkOneType(at syntax.Pos, key model.Port, writing bool) {
	if !writing {
		return
	}
	for _, old := range l.writtenAs {
		if old.Kind == key.Kind && old.Operand == key.Operand && old.Number == key.Number && old.Field == key.Field {
			if old.Type != key.Type || old.Layout != key.Layout {
				panic(at.Errorf("the register is written in two ways; use one type and one kind of index"))
			}
			return
		}
	}
	l.writtenAs = append(l.writtenAs, key)
}

// ownRegister is NAME[...] for a register file of an extension's own.
func (l *lowerer) ownRegister(file *model.RegisterFile, e *syntax.Expr) place {
	t := declare.IntType(file.Bits, file.Signed)
	key := model.Port{Kind: model.OwnPort, Type: t.IR(), File: file}
	key.Operand, key.Number = l.register(file, l.only(e))
	return l.portPlace(e.Pos, key, t)
}

// ownFile returns the register file of an extension's own that a name stands for here, or nil.
func (l *lowerer) ownFile(e *syntax.Expr) *model.RegisterFile {
	if len(l.set.OwnFiles()) == 0 || e.Kind != syntax.Name || l.variable(e.Text) != nil {
		return nil
	}
	_, declaredHere := l.symbol(e.Text).Declaration().(*syntax.Registers)
	if file := l.set.File(e.Text); file != nil && file.Kind == model.OwnReg && (declaredHere || l.isBuiltin(e, e.Text)) {
		return file
	}
	return nil
}
