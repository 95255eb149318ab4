package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// dice draws everything for one seed.
type dice struct {
	*rand.Rand
	xlen int
}

func oneOf[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// integer is a type. It has the same name in a description and, by the prelude, in C.
type integer struct {
	bits   int
	signed bool
}

func (t integer) String() string {
	if t.signed {
		return fmt.Sprint("s", t.bits)
	}
	return fmt.Sprint("u", t.bits)
}

func (d dice) word() integer { return integer{bits: d.xlen} }

// narrow returns a type that fits a register.
func (d dice) narrow() integer { return integer{oneOf(d, 8, 16, 32, 32, d.xlen, d.xlen), d.oneIn(2)} }

// expression can be written as a behaviour and as C that is defined for all inputs. Its operands have its own type,
// except under "convert".
type expression struct {
	op    string // an operator, a built-in function, "convert", "constant", or the name of a leaf
	t     integer
	args  []*expression
	value int64
}

func leaf(name string, t integer) *expression { return &expression{op: name, t: t} }

func constant(t integer, value int64) *expression {
	return &expression{op: "constant", t: t, value: value}
}

func apply(op string, args ...*expression) *expression {
	return &expression{op: op, t: args[0].t, args: args}
}

func convert(t integer, e *expression) *expression {
	return &expression{op: "convert", t: t, args: []*expression{e}}
}

var (
	binaryOps = strings.Fields("+ + + - - * * & | ^ ^ min max << >> >> rotl rotr / % < >= ==")
	unaryOps  = strings.Fields("~ abs clz ctz popcount reverse_bytes")
)

func (d dice) constant(t integer) *expression {
	return constant(t, oneOf(d, 1, 2, 3, 7, 15, 100, 127, 255, -1, -4, -128, 3329, 0xffff, int64(d.Int32())))
}

func (d dice) expression(t integer, leaves []string, depth int) *expression {
	if depth == 0 {
		return leaf(oneOf(d, leaves...), t)
	}
	x, y := d.expression(t, leaves, depth-1), d.expression(t, leaves, d.IntN(depth))
	switch op := oneOf(d, binaryOps...); d.IntN(12) {
	case 0, 1:
		return convert(t, d.expression(integer{oneOf(d, 8, 16, 32, 64), d.oneIn(2)}, leaves, depth-1))
	case 2:
		return apply(oneOf(d, unaryOps...), x)
	case 3:
		return apply("?", apply(oneOf(d, "<", ">=", "=="), x, oneOf(d, y, constant(t, 0))), oneOf(d, x, y), oneOf(d, leaf(oneOf(d, leaves...), t), constant(t, 0)))
	case 4, 5:
		return apply(op, x, d.constant(t))
	default:
		return apply(op, x, y)
	}
}

// lanes applies a function of a and b to each lane of two registers, and packs or sums the results.
func (d dice) lanes(lane integer, f *expression, sum bool) *expression {
	word := d.word()
	whole := constant(word, 0)
	if sum {
		whole = leaf("rd", word)
	}
	for at := int64(0); at < int64(d.xlen); at += int64(lane.bits) {
		result := f.with(func(l *expression) *expression {
			return convert(l.t, convert(lane, apply(">>", leaf(l.op, word), constant(word, at))))
		})
		if sum {
			whole = apply("+", whole, convert(word, result))
		} else {
			whole = apply("|", whole, apply("<<", convert(word, convert(integer{bits: lane.bits}, result)), constant(word, at)))
		}
	}
	return whole
}

func (e *expression) isLeaf() bool { return len(e.args) == 0 && e.op != "constant" }

// with returns a copy with each leaf replaced.
func (e *expression) with(replace func(leaf *expression) *expression) *expression {
	if e.isLeaf() {
		return replace(e)
	}
	c := *e
	c.args = nil
	for _, arg := range e.args {
		c.args = append(c.args, arg.with(replace))
	}
	return &c
}

// parts lists the expression and all within it.
func (e *expression) parts() []*expression {
	all := []*expression{e}
	for _, arg := range e.args {
		all = append(all, arg.parts()...)
	}
	return all
}

// nearly returns a copy with one small change.
func (d dice) nearly(e *expression) *expression {
	e = e.with(func(l *expression) *expression { return leaf(l.op, l.t) })
	switch part := oneOf(d, e.parts()...); {
	case part.op == "constant":
		part.value += oneOf[int64](d, -1, 1)
	case len(part.args) == 2 && d.oneIn(2):
		part.op = oneOf(d, binaryOps...)
	case len(part.args) == 2 && d.oneIn(2):
		part.args[0], part.args[1] = part.args[1], part.args[0]
	case d.oneIn(2):
		other := integer{part.t.bits, !part.t.signed}
		changed := *part
		changed.t = other
		*part = *convert(part.t, &changed)
	default: // a difference on one input, which the harness tries and a matcher's own tests would not
		same := *part
		*part = *apply("+", &same, apply("==", &same, constant(part.t, rareValue)))
	}
	return e
}

// rareValue is also in harness.c.
const rareValue = 0x5eed1234

// behaviour writes the expression in the description language.
func (e *expression) behaviour() string {
	var args []any
	for _, arg := range e.args {
		args = append(args, arg.behaviour())
	}
	text := ""
	switch e.op {
	case "constant":
		text = fmt.Sprintf("s64(%d)", e.value)
	case "convert":
		text = fmt.Sprint(args[0])
	case "?":
		text = fmt.Sprintf("%s != 0 ? %s : %s", args...)
	case "~":
		text = fmt.Sprintf("~%s", args...)
	case "abs":
		text = fmt.Sprintf("abs(signed(%s))", args...)
	case "clz", "ctz", "popcount", "reverse_bytes":
		text = fmt.Sprintf("%s(%s)", e.op, args[0])
	case "min", "max", "rotl", "rotr":
		text = fmt.Sprintf("%s(%s, %s)", e.op, args[0], args[1])
	case "<<", ">>":
		text = fmt.Sprintf("%s %s (%s & %d)", args[0], e.op, args[1], e.t.bits-1)
	case "total":
		text = "acc[ad]"
	case "rd", "rs1", "rs2", "rs3":
		text = "x[" + e.op + "]"
	default:
		if text = e.op; len(args) == 2 {
			text = fmt.Sprintf("%s %s %s", args[0], e.op, args[1])
		}
	}
	return fmt.Sprintf("%s(%s)", e.t, text)
}

// c writes the expression in C, with the functions of the prelude.
func (e *expression) c() string {
	var args []string
	for _, arg := range e.args {
		args = append(args, fmt.Sprintf("(%s)%s", e.t, arg.c()))
	}
	wrapping := integer{bits: max(e.t.bits, 32)}
	text := e.op
	switch e.op {
	case "constant":
		text = fmt.Sprintf("%dLL", e.value)
	case "convert":
		text = args[0]
	case "?":
		text = fmt.Sprintf("%s ? %s : %s", args[0], args[1], args[2])
	case "~":
		text = "~" + args[0]
	case "+", "-", "*":
		text = fmt.Sprintf("(%s)%s %s %s", wrapping, args[0], e.op, args[1])
		if e.t.bits < 32 && (e.t.signed || e.op != "*") { // int cannot overflow here, and clang makes use of that
			text = fmt.Sprintf("%s %s %s", args[0], e.op, args[1])
		}
	case "<<":
		text = fmt.Sprintf("(%s)%s << (%s & %d)", wrapping, args[0], args[1], e.t.bits-1)
	case ">>":
		text = fmt.Sprintf("%s >> (%s & %d)", args[0], args[1], e.t.bits-1)
	case "&", "|", "^", "<", ">=", "==":
		text = fmt.Sprintf("%s %s %s", args[0], e.op, args[1])
	default:
		if name := strings.NewReplacer("/", "div", "%", "rem").Replace(e.op); len(args) > 0 {
			text = fmt.Sprintf("%s_%s(%s)", name, e.t, strings.Join(args, ", "))
		}
	}
	return fmt.Sprintf("((%s)(%s))", e.t, text)
}
