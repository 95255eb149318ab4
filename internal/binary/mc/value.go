package mc

import (
	"errors"
	"fmt"
)

// Value is Add - Sub + Const, the most that relocations can express. Either symbol may be zero.
// An expression that does not reduce to this yet is held by an unnamed symbol; see Apply.
type Value struct {
	Add, Sub Symbol
	Const    int64
}

// Const returns the value n.
func Const(n int64) Value { return Value{Const: n} }

// Address returns the value of a symbol.
func Address(s Symbol) Value { return Value{Add: s} }

// Distance returns the value to - from.
func Distance(from, to Symbol) Value { return Value{Add: to, Sub: from} }

// IsConst reports whether v names no symbol.
func (v Value) IsConst() bool { return v.Add == 0 && v.Sub == 0 }

// Op is a binary operator of GNU assembler expressions.
type Op uint8

// The operators. Comparisons give -1 for true; && and || give 1.
const (
	opIdentity Op = iota
	OpAdd
	OpSub
	OpMul
	OpDiv
	OpRem
	OpShl
	OpShr
	OpAnd
	OpOr
	OpOrNot
	OpXor
	OpEq
	OpNe
	OpLt
	OpLe
	OpGt
	OpGe
	OpLogicalAnd
	OpLogicalOr
)

// formula defines a symbol by an expression.
type formula struct {
	op          Op
	left, right Value

	busy   bool   // being evaluated, so meeting it again is a cycle
	epoch  uint32 // when result was computed; sharing would otherwise cost exponential time
	result Value
}

// maxFormulaDepth bounds a chain of symbols that are defined by one another.
const maxFormulaDepth = 10_000

var (
	errDivision    = errors.New("division by zero")
	errNotConstant = errors.New("the expression is neither a constant, nor a symbol plus a constant, nor the difference of two symbols")
)

// precision says which distances between labels count as known.
type precision uint8

const (
	beforeLayout precision = iota // those with only fixed bytes between them
	inObject                      // all within a section, as laid out in the object
	afterLinking                  // those that the linker's relaxation cannot change
)

// Apply returns left op right, folded as far as is possible before layout.
func (u *Unit) Apply(op Op, left, right Value) (Value, error) {
	v, err := u.combine(op, left, right, beforeLayout)
	if err == errNotConstant {
		s := u.NewLabel()
		u.define(s, formula{op: op, left: left, right: right})
		return Address(s), nil
	}
	return v, err
}

// Fold returns the value of v if it is known already.
func (u *Unit) Fold(v Value) (int64, bool) {
	if !v.IsConst() {
		v = u.simplify(v)
	}
	return v.Const, v.IsConst()
}

// simplify returns v in terms of labels and undefined symbols, if that is possible already.
func (u *Unit) simplify(v Value) Value {
	u.epoch++
	if simpler, err := u.evaluate(v, beforeLayout, 0); err == nil {
		return simpler
	}
	return v
}

// evaluate replaces symbols by their formulas, and known distances by constants.
func (u *Unit) evaluate(v Value, p precision, depth int) (Value, error) {
	if u.symbols[v.Add].formula == 0 && u.symbols[v.Sub].formula == 0 {
		return u.cancel(v, p), nil
	}
	add, err := u.expand(v.Add, p, depth)
	if err != nil {
		return v, err
	}
	sub, err := u.expand(v.Sub, p, depth)
	if err != nil {
		return v, err
	}
	add.Const += v.Const
	return u.combine(OpSub, add, sub, p)
}

func (u *Unit) expand(s Symbol, p precision, depth int) (Value, error) {
	if u.symbols[s].formula == 0 {
		return Address(s), nil
	}
	f := &u.formulas[u.symbols[s].formula]
	switch {
	case f.epoch == u.epoch:
		return f.result, nil
	case f.busy:
		return Value{}, fmt.Errorf("%s is defined in terms of itself", u.describe(s))
	case depth > maxFormulaDepth:
		return Value{}, fmt.Errorf("symbols are defined through more than %d others", maxFormulaDepth)
	}
	f.busy = true
	defer func() { f.busy = false }()
	v, err := u.evaluate(f.left, p, depth+1)
	if err == nil && f.op != opIdentity {
		var right Value
		if right, err = u.evaluate(f.right, p, depth+1); err == nil {
			v, err = u.combine(f.op, v, right, p)
		}
	}
	if err == nil {
		f.epoch, f.result = u.epoch, v
	}
	return v, err
}

// cancel turns the difference of two symbols into a constant where their distance is known.
func (u *Unit) cancel(v Value, p precision) Value {
	if v.Add == 0 || v.Sub == 0 {
		return v
	}
	if v.Add == v.Sub {
		return Const(v.Const)
	}
	to, from := &u.symbols[v.Add], &u.symbols[v.Sub]
	if to.stream == nil || to.stream != from.stream {
		return v
	}
	s := to.stream
	switch {
	case p == beforeLayout && to.at.fragment == from.at.fragment && to.at.relaxable == from.at.relaxable:
		return Const(v.Const + to.at.offset - from.at.offset)
	case p == inObject, p == afterLinking && s.rigid(from.at, to.at):
		return Const(v.Const + s.address(to.at) - s.address(from.at))
	}
	return v
}

func (u *Unit) combine(op Op, left, right Value, p precision) (Value, error) {
	switch {
	case op == OpSub:
		return u.sum(left, Value{Add: right.Sub, Sub: right.Add, Const: -right.Const}, p)
	case op == OpAdd:
		return u.sum(left, right, p)
	case left.IsConst() && right.IsConst():
		n, err := op.compute(left.Const, right.Const)
		return Const(n), err
	case op >= OpEq && op <= OpGe:
		if d, err := u.combine(OpSub, left, right, p); err == nil && d.IsConst() {
			n, err := op.compute(d.Const, 0)
			return Const(n), err
		}
	}
	return Value{}, errNotConstant
}

func (u *Unit) sum(a, b Value, p precision) (Value, error) {
	total := a.Const + b.Const
	adds, subs := [2]Symbol{a.Add, b.Add}, [2]Symbol{a.Sub, b.Sub}
	for i := range adds {
		for j := range subs {
			if adds[i] == 0 || subs[j] == 0 {
				continue
			}
			if d := u.cancel(Distance(subs[j], adds[i]), p); d.IsConst() {
				total += d.Const
				adds[i], subs[j] = 0, 0
			}
		}
	}
	// A value has room for one symbol of each sign.
	addsTwo, subtractsTwo := adds[0] != 0 && adds[1] != 0, subs[0] != 0 && subs[1] != 0
	if addsTwo || subtractsTwo {
		return Value{}, errNotConstant
	}
	return Value{Add: adds[0] | adds[1], Sub: subs[0] | subs[1], Const: total}, nil
}

func (op Op) compute(a, b int64) (int64, error) {
	truth := func(holds bool, value int64) (int64, error) {
		if holds {
			return value, nil
		}
		return 0, nil
	}
	switch op {
	case OpMul:
		return a * b, nil
	case OpDiv, OpRem:
		if b == 0 {
			return 0, errDivision
		}
		if op == OpDiv {
			return a / b, nil
		}
		return a % b, nil
	case OpShl:
		return a << uint64(b), nil
	case OpShr:
		return int64(uint64(a) >> uint64(b)), nil
	case OpAnd:
		return a & b, nil
	case OpOr:
		return a | b, nil
	case OpOrNot:
		return a | ^b, nil
	case OpXor:
		return a ^ b, nil
	case OpEq:
		return truth(a == b, -1)
	case OpNe:
		return truth(a != b, -1)
	case OpLt:
		return truth(a < b, -1)
	case OpLe:
		return truth(a <= b, -1)
	case OpGt:
		return truth(a > b, -1)
	case OpGe:
		return truth(a >= b, -1)
	case OpLogicalAnd:
		return truth(a != 0 && b != 0, 1)
	}
	return truth(a != 0 || b != 0, 1)
}
