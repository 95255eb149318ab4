package core

import (
	"maps"
	"slices"
	"strconv"

	"rivet/internal/isa/formula"
	"rivet/internal/isa/syntax"
)

// lookAhead is the farthest instruction that length(n), offset(n) and waits(n) can ask about.
const lookAhead = 4

// The variables of formulas. Timing.Varies has only the first two.
const (
	varA = iota // the values of the first and second integer registers that are read, sign-extended
	varB
	varXLEN
	varCost
	varAccesses
	varCycles

	varTaken
	varBackward
	varPredicted
	varMispredicted
	varWaited
	varShadowed

	varJumped
	varRedirected
	varAhead

	varLength    // and the next lookAhead
	varOffset    = varLength + lookAhead + 1
	varWaits     = varOffset + lookAhead + 1
	numVariables = varWaits + lookAhead + 1

	operandVariables   = 1<<varA | 1<<varB
	wrongPathVariables = 1<<numVariables - 1<<varLength
)

type variables [numVariables]int64

// visible holds the variables that each kind of rule may name.
var visible = map[string]map[string]int{
	"cycles":   {"xlen": varXLEN, "cost": varCost, "accesses": varAccesses, "a": varA, "b": varB},
	"latency":  {"xlen": varXLEN, "cost": varCost, "accesses": varAccesses, "cycles": varCycles},
	"straddle": {"jumped": varJumped, "redirected": varRedirected, "ahead": varAhead},
	"penalty": {
		"taken": varTaken, "backward": varBackward, "predicted": varPredicted, "mispredicted": varMispredicted,
		"waited": varWaited, "shadowed": varShadowed, "length": varLength, "offset": varOffset, "waits": varWaits,
	},
}

// number evaluates an expression that names no variable.
func (c *Core) number(e *syntax.Expr, least, most int) int {
	n := c.build(e, nil).Eval(nil)
	if n < int64(least) || n > int64(most) {
		panic(e.Start().Errorf("this must be from %d to %d, not %d", least, most, n))
	}
	return int(n)
}

func (c *Core) build(e *syntax.Expr, names map[string]int) *formula.Formula {
	return (&builder{core: c, names: names}).build(e)
}

// builder resolves the names in an expression.
type builder struct {
	core      *Core
	names     map[string]int
	expanding []string // the `let`s that are being replaced
	size      int
}

func (b *builder) build(e *syntax.Expr) *formula.Formula {
	if b.size++; b.size > formula.MaxSize {
		panic(e.Errorf("the expression has more than the limit of %d parts", formula.MaxSize))
	}
	if f := formula.Operator(e, b.build); f != nil {
		return f
	}
	switch {
	case e.Kind == syntax.Int:
		n, err := strconv.ParseInt(e.Text, 0, 64)
		if leadingZero := len(e.Text) > 1 && e.Text[0] == '0' && syntax.IsDigit(e.Text[1]); err != nil || leadingZero {
			panic(e.Errorf("%s is not a number of 64 bits", e.Text))
		}
		return formula.Number(n)
	case e.Kind == syntax.Name:
		return b.name(e)
	case e.Kind == syntax.Call && e.X.Kind == syntax.Name:
		return b.call(e)
	}
	panic(e.Start().Errorf("a core's figures are made of whole numbers, names, operators and calls, and nothing else"))
}

func (b *builder) name(e *syntax.Expr) *formula.Formula {
	if meaning := b.core.constants[e.Text]; meaning != nil {
		if slices.Contains(b.expanding, e.Text) {
			panic(e.Errorf("%s is defined in terms of itself", e.Text))
		}
		b.expanding = append(b.expanding, e.Text)
		defer func() { b.expanding = b.expanding[:len(b.expanding)-1] }()
		return b.build(meaning)
	}
	v, ok := b.names[e.Text]
	switch {
	case ok && v >= varLength:
		panic(e.Errorf("%s is a function, as in %[1]s(1)", e.Text))
	case ok:
		return formula.Var(v)
	case b.names == nil:
		panic(e.Errorf("%s is not a constant", e.Text))
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(b.names)), maps.Keys(b.core.constants))
	slices.Sort(known)
	panic(unknown(syntax.Word{Pos: e.Pos, Text: e.Text}, "name on this line", known))
}

func (b *builder) call(e *syntax.Expr) *formula.Formula {
	known := []string{formula.Min, formula.Max}
	if _, ok := b.names["a"]; ok {
		known = append(known, formula.Clz, formula.Ctz, formula.Popcount)
	}
	if _, ok := b.names["length"]; ok {
		known = append(known, "length", "offset", "waits")
	}
	name, arity := choose(syntax.Word{Pos: e.Pos, Text: e.X.Text}, "function on this line", known...), 1
	if name == formula.Min || name == formula.Max {
		arity = 2
	}
	if len(e.Args) != arity {
		panic(e.Errorf("%s takes %s", name, []string{1: "one argument", 2: "two arguments"}[arity]))
	}
	x := b.build(e.Args[0])
	switch name {
	case formula.Min, formula.Max:
		return formula.Apply(name, x, b.build(e.Args[1]))
	case "length", "offset", "waits":
		if x.Uses() != 0 || uint64(x.Eval(nil)) > lookAhead {
			panic(e.Args[0].Start().Errorf("this must be a constant from 0 to %d", lookAhead))
		}
		return formula.Var(b.names[name] + int(x.Eval(nil)))
	}
	// Bits are counted in a register, so its XLEN bits go to the top of the formula's 64.
	xlen := formula.Var(varXLEN)
	spare := formula.Apply("-", formula.Number(64), xlen)
	if name != formula.Ctz {
		x = formula.Apply("<<", x, spare)
	}
	return formula.Apply(formula.Min, &formula.Formula{Op: name, X: x}, xlen)
}
