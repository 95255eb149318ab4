// Package lower checks the types of an instruction's body and turns it into IR. It knows the
// statements, expressions and built-in functions of the language, and the parts of the machine that
// they can name.
package lower

import (
	"math/big"
	"slices"
	"sync"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/model"

	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/fold"
	"rivet/internal/ir/opt"
	"rivet/internal/isa/syntax"
)

// Limits on one behaviour, with its helpers inlined and its loops unrolled.
const (
	MaxLoop      = 4096    // iterations of one loop
	MaxSteps     = 1 << 19 // statements and expressions
	maxVariables = 4096    // in scope at once
)

// lowerer checks the types of a body and turns it into IR, by running it on symbolic values.
//
// Pure values all lie on one spine of blocks, so each dominates whatever follows. An `if` runs both
// of its arms and merges what they assigned by selects (flow.go). Only an effect inside an arm, such
// as a load, branches off the spine. The first error ends the work, by a panic with a diagnostic.
type lowerer struct {
	set   *model.Set
	scope *declare.Scope
	in    *declare.Instr // nil while a helper is checked by itself
	f     *ir.Func
	b     ir.Builder
	out   *model.Behaviour

	ports     []*portState
	lastGet   ir.Value
	writtenAs []model.Port // the float and vector registers assigned so far
	effects   int          // so far
	frame     *frame
	guard     ir.Value // the condition under which this point is reached, or None for always
	halted    bool     // it has trapped on every path
	log       []change
	born      int // slots made so far
	steps     int
	height    int // of the expression being lowered
	depth     int

	vectorState
}

// frame is the body of the instruction, or of one call of a helper.
type frame struct {
	caller    *frame
	fn        *syntax.Fn
	guard     ir.Value // on entry
	variables []variable
	block     int  // where the innermost block's variables start
	done      slot // whether it has returned
	result    slot
	direct    value // the result, if the first `return` is sure to be reached
}

// variable is a name bound by `let`, `for` or a call, or with a slot, by `var`.
type variable struct {
	name  string
	value value
	slot  *slot
}

type valueKind uint8

const (
	nothing     valueKind = iota // what a helper without a result gives
	exact                        // an integer constant without a type
	exactFloat                   // a float literal
	typed                        // an IR value
	typeName                     // a type
	operandName                  // an operand of the instruction, not yet read
)

// value is the result of an expression.
type value struct {
	kind    valueKind
	t       declare.Type
	v       ir.Value
	n       *big.Int
	float   *big.Float
	operand int
	// among lists the constants of a choice such as `c ? 1 : 0`. Its type holds them all, but like a
	// constant it takes the type of the other side.
	among   []*big.Int
	wrapped *syntax.Expr // the operation that made it, if that may have wrapped
}

func exactInt(n int64) value { return value{kind: exact, n: big.NewInt(n)} }

// hasType reports whether x gives a type to the constants that it meets.
func (x value) hasType() bool { return x.kind == typed && x.among == nil }

func ofType(t declare.Type, v ir.Value) value { return value{kind: typed, t: t, v: v} }

// Attach gives each of a loader's instructions the means to lower its body.
func Attach(l *declare.Loader) {
	for _, in := range slices.Concat(l.Instrs, l.Triggers) {
		in.Body = body{in}
	}
}

// body implements model.Body.
type body struct{ *declare.Instr }

func (b body) Lower() *model.Behaviour {
	l := spareLowerers.Get().(*lowerer)
	l.begin(b.Scope)
	l.in = b.Instr
	behaviour := l.instr()
	spareLowerers.Put(l)
	return behaviour
}

// spareLowerers keep their memory from one behaviour to the next. Every compilation waits for about eighty.
var spareLowerers = sync.Pool{New: func() any { return new(lowerer) }}

func (b body) LowerVector(sew int) *model.Vector { return lowerVector(b.Instr, sew) }

func (b body) SketchLane(sew int) *model.Behaviour { return sketchLane(b.Instr, sew) }

func newLowerer(in *declare.Instr, sew int) *lowerer {
	l := scopeLowerer(in.Scope)
	l.in, l.sew = in, sew
	return l
}

func scopeLowerer(s *declare.Scope) *lowerer {
	l := new(lowerer)
	l.begin(s)
	return l
}

// begin forgets all but the memory of the last body.
func (l *lowerer) begin(s *declare.Scope) {
	f := l.f
	if f == nil {
		f = new(ir.Func)
	}
	f.Reset(nil, 0)
	*l = lowerer{set: s.Set, scope: s, f: f, b: f.AtEnd(ir.Entry), out: new(model.Behaviour), ports: l.ports[:0], log: l.log[:0]}
	l.pushFrame(nil)
}

func (l *lowerer) pushFrame(fn *syntax.Fn) *frame {
	l.frame = &frame{caller: l.frame, fn: fn, guard: l.guard}
	l.born++
	l.frame.done, l.frame.result = slot{t: declare.Unsigned(1), born: l.born, flag: true}, slot{born: l.born}
	return l.frame
}

// instr lowers the instruction's body.
func (l *lowerer) instr() *model.Behaviour {
	statements := syntax.Must(l.in.Decl.Block()).Stmts
	if t, at := l.in.Decl.Trigger, l.in.Decl.Pos; t != nil {
		reached := &syntax.Expr{Pos: at, Kind: syntax.Binary, Text: "==", X: t.Address, Y: &syntax.Expr{Pos: at, Kind: syntax.Name, Text: "next"}}
		statements = []*syntax.Stmt{{Pos: at, Kind: syntax.IfStmt, Value: reached, Body: statements}}
	}
	l.statements(statements)
	return l.finish()
}

// simplifiers keep their memory from one behaviour to the next.
var simplifiers = sync.Pool{New: func() any { return new(opt.Simplifier) }}

func (l *lowerer) finish() *model.Behaviour {
	if !l.halted {
		l.writePorts()
	}
	l.b.Ret()
	l.noteUnitStride()
	simplifier := simplifiers.Get().(*opt.Simplifier)
	simplifier.Run(l.f)
	simplifiers.Put(simplifier)
	l.listPorts()
	l.f.Settle()
	for i, name := range l.out.Names {
		l.out.Names[i].Value = l.f.Resolve(name.Value)
	}
	l.out.Func = new(ir.Func)
	l.out.Func.CopyFrom(l.f)
	return l.out
}

func (l *lowerer) step(at syntax.Pos) {
	if l.steps++; l.steps > MaxSteps {
		panic(at.Errorf("with loops unrolled and helpers inlined, the behaviour has more than the limit of %d operations", MaxSteps))
	}
	if a := l.scope.Audit; a != nil {
		if a.Steps++; a.Steps > declare.MaxFileSteps {
			panic(at.Errorf("the behaviours of this file have more than the limit of %d operations in all", declare.MaxFileSteps))
		}
	}
}

func (l *lowerer) ux() declare.Type { return declare.Unsigned(l.set.XLEN) }

// emit adds a pure operation, or folds it: typed constants must stay constants, since they may
// give the position of a bit.
func (l *lowerer) emit(in ir.Inst, args ...ir.Value) ir.Value {
	v := l.b.Emit(in, args...)
	for _, arg := range args {
		if !l.f.Op(arg).IsConstant() {
			return v
		}
	}
	if folded := fold.Value(l.f, v); folded != ir.None {
		l.f.Remove(v)
		return folded
	}
	return v
}

func (l *lowerer) op(op ir.Op, x ir.Value, rest ...ir.Value) ir.Value {
	if len(rest) == 0 {
		return l.emit(ir.Inst{Op: op, Type: l.f.Type(x)}, x)
	}
	return l.emit(ir.Inst{Op: op, Type: l.f.Type(x)}, x, rest[0])
}

func (l *lowerer) opImm(op ir.Op, x ir.Value, y int) ir.Value {
	if y == 0 && op.IsShift() {
		return x
	}
	return l.op(op, x, l.f.Const(l.f.Type(x), int64(y)))
}

func (l *lowerer) cmp(p ir.Pred, x, y ir.Value) ir.Value {
	return l.emit(ir.Inst{Op: ir.OpICmp, Type: ir.I1, Sub: uint8(p)}, x, y)
}

func (l *lowerer) not(x ir.Value) ir.Value { return l.opImm(ir.OpXor, x, -1) }

func (l *lowerer) choose(cond, yes, no ir.Value) ir.Value {
	if c, known := l.f.ConstValue(cond); yes == no || known && c != 0 {
		return yes
	} else if known {
		return no
	}
	if l.f.Type(yes) == ir.I1 && l.f.IsConst(yes, -1) && l.f.IsConst(no, 0) {
		return cond
	}
	return l.b.Select(cond, yes, no)
}

// resize truncates x, or extends it by its own signedness.
func (l *lowerer) resize(x value, bits int) ir.Value {
	op := ir.OpZExt
	switch {
	case bits == x.t.Bits:
		return x.v
	case bits < x.t.Bits:
		op = ir.OpTrunc
	case x.t.Signed():
		op = ir.OpSExt
	}
	return l.emit(ir.Inst{Op: op, Type: ir.Int(bits)}, x.v)
}

// zeroResize is resize for bits that have no sign.
func (l *lowerer) zeroResize(v ir.Value, bits int) ir.Value {
	return l.resize(ofType(declare.Unsigned(l.f.Type(v).Bits()), v), bits)
}

func (l *lowerer) extract(v ir.Value, low, bits int) ir.Value {
	return l.zeroResize(l.opImm(ir.OpLShr, v, low), bits)
}

func (l *lowerer) concat(high, low ir.Value) ir.Value {
	lowBits := l.f.Type(low).Bits()
	bits := l.f.Type(high).Bits() + lowBits
	return l.op(ir.OpOr, l.opImm(ir.OpShl, l.zeroResize(high, bits), lowBits), l.zeroResize(low, bits))
}

// bitcast undoes an earlier one, so that a float that is only moved stays a float.
func (l *lowerer) bitcast(v ir.Value, t ir.Type) ir.Value {
	if l.f.Op(v) == ir.OpBitcast {
		v = l.f.Arg(v, 0)
	}
	if l.f.Type(v) == t {
		return v
	}
	return l.emit(ir.Inst{Op: ir.OpBitcast, Type: t}, v)
}

func (l *lowerer) literal(t declare.Type, n *big.Int) ir.Value {
	if n.IsInt64() {
		return l.f.Const(t.IR(), n.Int64())
	}
	return l.f.BigConst(t.IR(), n)
}

// known returns the value of an integer that is a constant, with or without a type.
func (l *lowerer) known(x value) (*big.Int, bool) {
	if x.kind == typed && !x.t.Float() {
		if c, ok := eval.Const(l.f, x.v); ok && x.t.Signed() {
			return c.SignedBig(), true
		} else if ok {
			return c.Big(), true
		}
	}
	return x.n, x.kind == exact
}

func (l *lowerer) variable(name string) *variable {
	for i := range slices.Backward(l.frame.variables) {
		if l.frame.variables[i].name == name {
			return &l.frame.variables[i]
		}
	}
	return nil
}

func (l *lowerer) bind(at syntax.Pos, v variable) {
	if len(l.frame.variables) == maxVariables {
		panic(at.Errorf("there are more than the limit of %d variables", maxVariables))
	}
	l.frame.variables = append(l.frame.variables, v)
}
