package lower

import (
	"math/big"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// statements lowers a block, in a scope of its own.
func (l *lowerer) statements(list []*syntax.Stmt) {
	frame := l.frame
	outer := frame.block
	frame.block = len(frame.variables)
	for _, s := range list {
		if l.halted {
			break
		}
		if done := frame.done.v; done == ir.None {
			l.statement(s)
		} else {
			l.branch(s.Pos, done, func() { l.assign(&frame.done, l.f.Bool(true)) }, func() {
				l.assign(&frame.done, l.f.Bool(false))
				l.statement(s)
			})
		}
	}
	frame.variables, frame.block = frame.variables[:frame.block], outer
}

func (l *lowerer) statement(s *syntax.Stmt) {
	l.step(s.Pos)
	switch s.Kind {
	case syntax.LetStmt, syntax.VarStmt:
		l.declare(s)
	case syntax.AssignStmt:
		l.assignment(s)
	case syntax.CallStmt:
		l.callStatement(s.Value)
	case syntax.IfStmt:
		var otherwise func()
		if s.Else != nil {
			otherwise = func() { l.statements(s.Else) }
		}
		l.branch(s.Pos, l.condition(s.Value), func() { l.statements(s.Body) }, otherwise)
	case syntax.ForStmt:
		l.forLoop(s)
	case syntax.ReturnStmt:
		l.leave(s)
	}
}

func (l *lowerer) callStatement(e *syntax.Expr) {
	mark, effects := len(l.log), l.effects
	if x := l.expr(e); x.kind != nothing && len(l.log) == mark && l.effects == effects {
		panic(e.Errorf("the result of %s is not used", e.X))
	}
}

func (l *lowerer) declare(s *syntax.Stmt) {
	x := l.expr(s.Value)
	if s.Type != nil {
		t := l.typeOf(s.Type)
		x = ofType(t, l.coerce(l.number(x, s.Value), t, s.Value, false))
	}
	if x.wrapped = nil; x.kind == nothing {
		l.number(x, s.Value)
	}
	v := variable{name: s.Name, value: x}
	if s.Kind == syntax.VarStmt {
		if x = l.number(x, s.Value); !x.hasType() {
			panic(s.Value.Start().Errorf("nothing gives %s a type", s.Name).Notef("write one, as in: var %s = u32(%s)", s.Name, s.Value))
		}
		v.slot = l.newSlot(x.t, x.v)
	}
	if x.kind == typed {
		l.noteName(s.Name, x.v)
	}
	l.bind(s.Pos, v)
}

// noteName records what the text calls a value, for the Verilog.
func (l *lowerer) noteName(text string, v ir.Value) {
	l.out.Names = append(l.out.Names, model.Name{Text: text, Value: v})
}

func (l *lowerer) assignment(s *syntax.Stmt) {
	if s.Op == "|" {
		if p := l.stickyPort(s.Target); p != nil {
			l.accrue(p, l.coerce(l.operand(s.Value), p.pending.t, s.Value, false))
			return
		}
	}
	target := l.target(s.Target)
	var x value
	if s.Op == "" {
		x = l.operand(s.Value)
	} else {
		whole := syntax.Expr{Pos: s.Pos, Kind: syntax.Binary, Text: s.Op, X: s.Target, Y: s.Value}
		x = l.binary(&whole, ofType(target.t, target.read()), l.operand(s.Value))
	}
	if target.infer != nil {
		target = target.infer(x, s.Value)
	}
	v := l.coerce(x, target.t, s.Value, target.register)
	if s.Target.Kind == syntax.Name {
		l.noteName(s.Target.Text, v)
	}
	target.write(v)
}

func (l *lowerer) forLoop(s *syntax.Stmt) {
	if s.Value.Kind != syntax.Range {
		l.elementLoop(s)
		return
	}
	from, to := l.integer(s.Value.X), l.integer(s.Value.Y)
	first, firstKnown := l.known(from)
	end, endKnown := l.known(to)
	if !firstKnown || !endKnown {
		l.rangeLoop(s, from, to)
		return
	}
	count := new(big.Int).Sub(end, first)
	if count.Cmp(big.NewInt(MaxLoop)) > 0 {
		panic(s.Value.Errorf("the loop runs %s times, which is more than the limit of %d", count, MaxLoop))
	}
	for i := first; i.Cmp(end) < 0; i = new(big.Int).Add(i, big.NewInt(1)) {
		l.iteration(s, value{kind: exact, n: i})
	}
}

func (l *lowerer) iteration(s *syntax.Stmt, index value) {
	l.step(s.Pos)
	l.bind(s.Pos, variable{name: s.Name, value: index})
	l.statements(s.Body)
	l.frame.variables = l.frame.variables[:len(l.frame.variables)-1]
}

func (l *lowerer) leave(s *syntax.Stmt) {
	frame := l.frame
	if l.loop != nil && l.loop.frame == frame {
		panic(s.Errorf("`return` cannot leave a loop over vector elements; keep a flag in a `var`"))
	}
	switch declared := frame.fn != nil && frame.fn.Result != nil; {
	case s.Value == nil && declared:
		panic(s.Errorf("%s must return a value", frame.fn.Text))
	case s.Value == nil:
	case frame.fn == nil:
		panic(s.Value.Start().Errorf("an instruction returns no value; assign it, as in x[rd] = %s", s.Value))
	default:
		l.result(s.Value, declared)
	}
	l.assign(&frame.done, l.f.Bool(true))
}

// result records what a helper returns. Without a declared type, its first `return` gives one.
func (l *lowerer) result(e *syntax.Expr, declared bool) {
	frame := l.frame
	x := l.expr(e)
	if !declared && frame.result.t.Bits == 0 {
		if l.guard == frame.guard {
			frame.direct = x
			return
		}
		frame.result.t = l.needType(l.number(x, e), e).t
	}
	l.assign(&frame.result, l.coerce(l.number(x, e), frame.result.t, e, false))
}

// inline lowers a call of a helper.
func (l *lowerer) inline(fn *syntax.Fn, call *syntax.Expr) value {
	if len(call.Args) != len(fn.Params) {
		panic(call.Errorf("%s takes %s, not %d", fn.Text, count(len(fn.Params), "argument"), len(call.Args)))
	}
	depth := 0
	for f := l.frame; f != nil; f = f.caller {
		if f.fn == fn {
			panic(recursionError(call.Pos, fn))
		}
		depth++
	}
	if depth > declare.MaxDepth {
		panic(call.Errorf("helpers call one another deeper than the limit of %d", declare.MaxDepth))
	}
	args := make([]value, len(call.Args))
	for i, arg := range call.Args {
		args[i] = l.expr(arg)
	}
	return l.enter(fn, args, call.Args)
}

func (l *lowerer) enter(fn *syntax.Fn, args []value, written []*syntax.Expr) value {
	if l.scope.Audit != nil {
		l.scope.Audit.Inlined[fn] = true
	}
	frame := l.pushFrame(fn)
	for i, p := range fn.Params {
		x := args[i]
		if p.Type != nil {
			t := l.typeOf(p.Type)
			x = ofType(t, l.coerce(l.number(x, written[i]), t, written[i], false))
		}
		x.wrapped = nil
		l.bind(p.Pos, variable{name: p.Text, value: x})
	}
	if fn.Result != nil {
		frame.result.t = l.typeOf(fn.Result)
	}
	l.statements(syntax.Must(fn.Block()).Stmts)
	l.frame = frame.caller
	switch t := frame.result.t; {
	case t.Bits == 0:
		return frame.direct
	case l.halted || frame.result.v == ir.None && frame.done.v != ir.None && l.f.IsConst(frame.done.v, -1):
		return ofType(t, l.f.Const(t.IR(), 0))
	case frame.done.v == ir.None || !l.f.IsConst(frame.done.v, -1):
		panic(fn.Errorf("%s does not return a value on every path", fn.Text))
	}
	return ofType(frame.result.t, frame.result.v)
}
