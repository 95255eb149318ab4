package main

import (
	"fmt"
	"strings"
)

// testsEach is how many functions are drawn for a description.
const testsEach = 8

// function is a test that is being written: it does what some instructions do, or nearly, amid other code.
type function struct {
	dice
	before, body strings.Builder // before any loop, and in it
	values       []string
	pointers     []string
	totals       []string
	variables    int
}

func (d dice) function(name string, instructions []*instruction) string {
	f := function{dice: d, values: []string{"a", "b", "c", "d"}}
	for range 1 + d.IntN(3) {
		in := oneOf(d, instructions...)
		if in.each != nil && d.oneIn(2) {
			f.overArrays(in)
		} else {
			f.imitate(in)
		}
	}
	body, result := f.body.String(), "sum"
	if d.oneIn(3) || len(f.totals) > 0 {
		body = d.loop(body + oneOf(d, "", "a += sum;\n", "b ^= n;\n"))
	}
	for _, total := range f.totals {
		result += fmt.Sprintf(" + (word)%s + (word)((u64)%[1]s >> 32)", total)
	}
	for _, pointer := range f.pointers {
		result += " + (word)((u8 *)" + pointer + " - p)"
	}
	return fmt.Sprintf("\nword %s(word a, word b, word c, word d, u8 *p) {\nword sum = %s;\n%s%sreturn %s;\n}\n", name, oneOf(d, "0", "c"), &f.before, body, result)
}

// loop runs a body at most seven times, with a counter n.
func (d dice) loop(body string) string {
	switch d.IntN(5) {
	case 0:
		return "for (u8 n = 0; n < (d & 7); n++) {\n" + body + "}\n"
	case 1:
		return "word n = (d & 3) + 1;\ndo {\n" + body + "} while (--n);\n"
	case 2:
		return "for (int k = c & 1; k < 2; k++) for (int n = d & 3; n > 0; n--) {\n" + body + "}\n"
	}
	return "for (word n = d & 7; n; n--) {\n" + body + "}\n"
}

func (f *function) line(format string, args ...any) { fmt.Fprintf(&f.body, format+"\n", args...) }

func (f *function) newName() string {
	f.variables++
	return fmt.Sprint("v", f.variables)
}

func (f *function) define(t integer, text string) string {
	name := f.newName()
	f.line("%s %s = %s;", t, name, text)
	return name
}

// operand returns something to put in a register.
func (f *function) operand() string {
	switch t, value := f.narrow(), oneOf(f.dice, f.values...); f.IntN(12) {
	case 0:
		return f.define(f.word(), f.constant(t).c())
	case 1:
		return f.define(f.word(), fmt.Sprintf("((%s *)p)[%d]", t, f.IntN(8)))
	case 2:
		return f.define(f.word(), leaf(value, t).c())
	case 3:
		return f.define(f.word(), f.expression(t, f.values, 1).c())
	case 4, 5, 6:
		return f.values[len(f.values)-1]
	default:
		return value
	}
}

// disturb may put something between the parts of an instruction.
func (f *function) disturb() {
	switch value := oneOf(f.dice, f.values...); f.IntN(16) {
	case 0:
		f.line("p[%s & 15] = %s;", value, oneOf(f.dice, f.values...))
	case 1:
		f.line("note(%s);", value)
	case 2:
		f.line("sum ^= p[%s & 15];", value)
	}
}

// use makes a value count, perhaps through an operation that clang can merge with it.
func (f *function) use(value string) {
	f.values = append(f.values, value)
	if t := f.narrow(); f.oneIn(3) {
		value = apply(oneOf(f.dice, "+", ">>", "<<", "&", "^", "<"), leaf(value, t), f.constant(t)).c()
	}
	f.line(oneOf(f.dice, "sum += %s;", "sum += %s;", "sum -= %s;", "sum ^= %s;", "sum = sum * 3 + %s;", "note(%s);", "if (a & 1) sum += %s;"), value)
}

func (f *function) imitate(in *instruction) {
	step := int64(f.IntN(1 << oneOf(f.dice, 2, immediateBits)))
	operands := map[string]string{"imm": fmt.Sprint(step)}
	spell := func(e *expression) string {
		if f.oneIn(5) {
			e = f.nearly(e)
		}
		e = e.with(func(l *expression) *expression {
			if operands[l.op] == "" {
				operands[l.op] = f.operand()
			}
			return leaf(operands[l.op], l.t)
		})
		if f.oneIn(6) { // other code needs a part
			defer f.use(f.define(f.word(), oneOf(f.dice, e.parts()...).c()))
		}
		return e.c()
	}
	pointer, cell := f.cellOf(in, step%8)
	if in.cell.bits > 0 {
		operands["imm"] = fmt.Sprint(step % 8)
	}
	if in.mentions("loaded") {
		operands["loaded"] = f.define(in.cell, cell)
		if f.oneIn(8) {
			f.values = append(f.values, operands["loaded"])
		}
		f.disturb()
	}
	for _, result := range in.results {
		f.use(f.define(oneOf(f.dice, result.t, f.word()), spell(result)))
		f.disturb()
	}
	if in.total != nil {
		if len(f.totals) == 0 || f.oneIn(2) {
			f.totals = append(f.totals, f.newName())
			fmt.Fprintf(&f.before, "%s %s = %s;\n", in.total.t, f.totals[len(f.totals)-1], oneOf(f.dice, "0", "a", "(u64)b << 30"))
		}
		operands["total"] = oneOf(f.dice, f.totals...)
		f.line("%s%s = %s;", oneOf(f.dice, "", "", "", "if (n & 1) "), operands["total"], spell(in.total))
	}
	if in.stored != nil {
		f.line("%s = %s;", cell, spell(in.stored))
	}
	if in.address == postIncrement {
		f.line("%s += %d;", pointer, step%8)
	}
	if in.address >= postIncrement && f.oneIn(4) {
		f.line("sum += %s[%d];", pointer, f.IntN(4)-1)
	}
	if in.condition != nil {
		f.line("if (%s%s) %s", oneOf(f.dice, "", "!"), spell(in.condition), oneOf(f.dice, "note(sum);", "return sum + 1;", "p[3] = a; else sum += b;", "sum ^= a;"))
	}
}

// cellOf returns the place that an instruction accesses. Seven steps of seven cells stay within a test's memory.
func (f *function) cellOf(in *instruction, step int64) (pointer, cell string) {
	if in.cell.bits == 0 {
		return "", ""
	}
	pointer = f.newName()
	fmt.Fprintf(&f.before, "%s%s *%s = (%[2]s *)p + 1 + (%[4]s & 3);\n", oneOf(f.dice, "", "", "", "", "volatile "), in.cell, pointer, oneOf(f.dice, "0", "b"))
	switch in.address {
	case offset:
		return pointer, fmt.Sprintf("%s[%d]", pointer, step)
	case indexed:
		return pointer, fmt.Sprintf("%s[%s & 15]", pointer, oneOf(f.dice, f.values...))
	case preIncrement:
		f.line("%s += %d;", pointer, step)
	}
	f.pointers = append(f.pointers, pointer)
	return pointer, "*" + pointer
}

// overArrays does a lane-wise instruction's work in a plain loop, at any alignment, length and overlap.
func (f *function) overArrays(in *instruction) {
	array := func(index string) string {
		name := f.newName()
		f.line("%s *%s = (%[1]s *)p + (%[3]s);", in.lane, name, oneOf(f.dice, "0", "32", index+" & 7", index+" & 7", index+" & 63"))
		return name + "[i]"
	}
	elements := map[string]string{"rs1": array("a"), "rs2": array("b")}
	each := in.each
	if f.oneIn(5) {
		each = f.nearly(each)
	}
	target := "sum +="
	if !in.sums {
		target = array("c") + " ="
	}
	spell := func() string {
		return each.with(func(l *expression) *expression { return leaf(elements[l.op], l.t) }).c()
	}
	switch f.variables % 8 {
	case 5: // one operand is the same for all lanes
		elements["rs2"] = fmt.Sprintf("(%s)b", in.lane)
	case 6: // the instruction serves twice
		elements["rs1"] = fmt.Sprintf("(%s)%s", in.lane, spell())
	}
	value := spell()
	f.line("for (int i = 0; i < (int)(%s); i++) %s %s;", oneOf(f.dice, "d & 31", "d & 31", "8", "64", "67"), target, value)
}
