package main

import (
	"fmt"
	"slices"
	"strings"
)

// instruction is a random instruction. Any of its parts may be missing.
type instruction struct {
	results   []*expression // for rd, and then for rs3
	condition *expression   // of a branch

	cell    integer // what it accesses, as the leaf "loaded" or by storing; no bits if nothing
	address addressing
	stored  *expression

	total *expression // the new value of a register of the extension's own file, which is the leaf "total"

	lane integer     // of a lane-wise instruction
	each *expression // what that does to the lanes of rs1 and rs2
	sums bool        // it adds them to rd
}

type addressing uint8

const (
	direct addressing = iota
	offset
	indexed
	postIncrement
	preIncrement
	numAddressings
)

// immediateBits is the width of the operand "imm", which is unsigned.
const immediateBits = 4

func (d dice) value(leaves ...string) *expression {
	return d.expression(d.narrow(), leaves, 1+d.IntN(3))
}

// instruction draws one that may overlap with the earlier ones, since two matches for one place are what goes wrong.
func (d dice) instruction(earlier []*instruction, file integer) *instruction {
	leaves := oneOf(d, []string{"rs1"}, []string{"rs1", "imm"}, []string{"rs1", "rs2"}, []string{"rs1", "rs2"},
		[]string{"rs1", "rs2", "imm"}, []string{"rd", "rs1", "rs2"}, []string{"rs1", "rs2", "rs3"})
	in, t := new(instruction), d.narrow()
	if file.bits > 0 && d.oneIn(2) {
		in.total = apply(oneOf(d, "+", "+", "-", "^", "max"), d.expression(file, []string{"total"}, d.IntN(3)/2), d.expression(file, []string{"rs1", "rs2", "imm"}, 1+d.IntN(2)))
		return in
	}
	switch d.IntN(14) {
	case 0: // one operation, which may become the machine's only way to do that
		in.results = []*expression{apply(oneOf(d, binaryOps...), leaf("rs1", t), leaf(oneOf(d, "rs2", "rs2", "imm"), t))}
	case 1:
		in.results = []*expression{apply(oneOf(d, unaryOps...), leaf("rs1", t))}
	case 2:
		in.results = []*expression{d.value("rs1", "rs2"), d.value("rs1", "rs2", "imm")}
	case 3:
		in.condition = apply(oneOf(d, "<", ">=", "=="), d.expression(t, []string{"rs1", "rs2", "imm"}, d.IntN(3)), oneOf(d, leaf("rs2", t), leaf("imm", t), constant(t, 0)))
	case 4, 5:
		in.cell, in.address = t, addressing(d.IntN(int(numAddressings)))
		in.results = []*expression{oneOf(d, leaf("loaded", t), leaf("loaded", d.narrow()), d.value("loaded", "loaded", "rs3"))}
	case 6:
		in.cell, in.address = t, addressing(d.IntN(int(numAddressings)))
		in.stored = oneOf(d, leaf("rs3", t), d.value("rs3", "rd"), d.value("loaded", "rs3"), apply("+", leaf("loaded", t), leaf("rs3", t)))
		if !in.mentions("rd") && d.oneIn(4) {
			in.results = []*expression{leaf("loaded", t)}
		}
	case 7:
		in.lane, in.sums = integer{oneOf(d, 8, 16), d.oneIn(2)}, d.oneIn(2)
		wide := integer{32, in.lane.signed}
		in.each = apply(oneOf(d, "+", "-", "*", "min", "^"), leaf("rs1", wide), leaf("rs2", wide))
		in.each = oneOf(d, in.each, in.each, apply("abs", in.each), apply("min", in.each, constant(wide, 127)), apply(">>", in.each, constant(wide, 1)))
		in.results = []*expression{d.lanes(in.lane, in.each, in.sums)}
	case 8:
		test := apply(oneOf(d, "==", "==", "<"), d.expression(d.word(), []string{"rs1"}, d.IntN(3)/2), oneOf(d, constant(d.word(), 0), leaf("rs3", d.word())))
		in.results = []*expression{apply("?", test, d.expression(d.word(), []string{"rs2"}, d.IntN(3)/2), oneOf(d, leaf("rd", d.word()), constant(d.word(), 0)))}
	case 9, 10:
		in.results = []*expression{d.overlapping(earlier, leaves)}
	default:
		in.results = []*expression{d.value(leaves...)}
	}
	return in
}

// overlapping returns a part of an earlier instruction, or such a part with one more operation.
func (d dice) overlapping(earlier []*instruction, leaves []string) *expression {
	whole := d.value(leaves...)
	if len(earlier) > 0 {
		whole = oneOf(d, oneOf(d, earlier...).outputs()...)
	}
	part := oneOf(d, whole.parts()...).with(func(l *expression) *expression {
		return leaf(strings.NewReplacer("loaded", "rs1", "total", "rs1").Replace(l.op), l.t)
	})
	t := d.narrow()
	return oneOf(d, convert(t, part), apply(oneOf(d, binaryOps...), convert(t, part), leaf("rs2", t)))
}

func (in *instruction) outputs() []*expression {
	return slices.DeleteFunc(append([]*expression{in.condition, in.stored, in.total}, in.results...), func(e *expression) bool { return e == nil })
}

func (in *instruction) mentions(name string) bool {
	return slices.ContainsFunc(in.outputs(), func(e *expression) bool {
		return slices.ContainsFunc(e.parts(), func(part *expression) bool { return part.op == name })
	})
}

// statements returns the behaviour.
func (in *instruction) statements() (lines []string) {
	step := fmt.Sprintf("ux(imm) * %d", in.cell.bits/8)
	address := [numAddressings]string{
		direct: "x[rs1]", offset: "x[rs1] + " + step, indexed: fmt.Sprint("x[rs1] + x[rs2] * ", in.cell.bits/8),
		postIncrement: "x[rs1]", preIncrement: "x[rs1] + " + step,
	}[in.address]
	cell := fmt.Sprintf("mem.%s[%s]", in.cell, address)
	if in.mentions("loaded") {
		lines = append(lines, "let loaded = "+cell)
	}
	if in.stored != nil {
		lines = append(lines, cell+" = "+convert(in.cell, in.stored).behaviour())
	}
	for i, result := range in.results {
		lines = append(lines, fmt.Sprintf("x[%s] = %s", [...]string{"rd", "rs3"}[i], result.behaviour()))
	}
	if in.total != nil {
		lines = append(lines, "acc[ad] = "+in.total.behaviour())
	}
	if in.address >= postIncrement {
		lines = append(lines, "x[rs1] = x[rs1] + "+step)
	}
	if in.condition != nil {
		lines = append(lines, "if "+in.condition.behaviour()+" != 0 { pc = pc + target }")
	}
	return lines
}

const operandDeclarations = `
operand imm: u4
operand target: pcrel(s13)
operand mode: s3
operand way: enum(_, up, _, down)
operand short: x(8..16)
operand only: x(2)
operand label: pcrel(s5)
`

// encodings has the bits that each operand takes.
var encodings = map[string]struct {
	field string
	bits  int
}{
	"rd": {"rd", 5}, "rs1": {"rs1", 5}, "rs2": {"rs2", 5}, "rs3": {"rs3", 5}, "imm": {"imm", immediateBits}, "target": {"target[12:1]", 12},
	"level": {"level", 1}, "span": {"span[11:1]", 11}, "ad": {"ad", 2}, "as": {"as", 2}, "mode": {"mode", 3}, "way": {"way", 2}, "short": {"short", 3}, "only": {"", 0}, "label": {"label[4:1]", 4},
}

// rule returns a `where` rule on some of the operands, or "".
func (d dice) rule(operands []string) string {
	registers := slices.DeleteFunc(slices.Clone(operands), func(name string) bool { return name[0] != 'r' && name != "short" })
	a, b := oneOf(d, registers...), oneOf(d, registers...)
	switch name := oneOf(d, operands...); {
	case name == "imm" || name == "mode":
		return name + oneOf(d, " != 0", " != 1", " > 1", " < 3", " % 2 == 1", " != "+a)
	case a == b && a != "short":
		return a + oneOf(d, " != 0", " != 0", " != 10", " >= 16", " < 8", " % 2 == 0", " == 11", " == 1", " == 8", " >= 30", " / 2 == 6", " == 0")
	case a != b:
		return a + oneOf(d, " != ", " != ", " != ", " != ", " == ", " < ", " + 1 == ", " % 2 != ") + b
	}
	return ""
}

// encoding gives the first four instructions a custom opcode each if they fit, and tells the rest apart in 64 bits.
func encoding(operands []string, index int) string {
	fields, bits := "", 0
	for _, name := range operands {
		fields, bits = fields+encodings[name].field+" ", bits+encodings[name].bits
	}
	room, opcode := 64-7-4, fmt.Sprintf("%04b 0111111", index)
	if index < 4 && bits <= 32-7 {
		room, opcode = 32-7, [...]string{"0001011", "0101011", "1011011", "1111011"}[index]
	}
	return "encoding " + strings.Repeat("0", room-bits) + " " + fields + opcode
}

// The indices of the instructions that come after the random ones.
const firstMove, loopIndex = 8, 15

// registerFile declares four registers of a type, and most of the moves that the compiler could use.
func (d dice) registerFile(t integer) string {
	text := fmt.Sprintf("\nregisters acc[4]: %s\noperand ad: acc\noperand as: acc\n", t)
	moves := [][2]string{{"ad", "acc[ad] = 0"}, {"ad, as", "acc[ad] = acc[as]"}}
	if t.bits <= d.xlen {
		moves = append(moves, [2]string{"ad, rs1", "acc[ad] = " + t.String() + "(x[rs1])"}, [2]string{"rd, as", "x[rd] = acc[as]"})
	} else {
		moves = append(moves, [2]string{"ad, rs1, rs2", "acc[ad] = concat(x[rs2], x[rs1])"},
			[2]string{"rd, as", "x[rd] = acc[as][31:0]"}, [2]string{"rd, as", "x[rd] = acc[as][63:32]"})
	}
	for i, move := range moves {
		if !d.oneIn(8) {
			text += fmt.Sprintf("\ninstr move%d %s {\n    %s\n    %s\n}\n", i, move[0], encoding(strings.Split(move[0], ", "), firstMove+i), move[1])
		}
	}
	return text
}

// loops declares a decrement-and-branch, or two levels of hardware loops with some rules on their bodies.
func (d dice) loops() string {
	if d.oneIn(3) {
		return fmt.Sprintf("\ninstr randomcount rs1, target {\n    %s\n    x[rs1] = x[rs1] - 1\n    if x[rs1] != 1 { pc = pc + target }\n}\n",
			encoding([]string{"rs1", "target"}, loopIndex))
	}
	rules := ""
	for _, rule := range [...]string{"least 3", "gap 2", "excludes compressed", "excludes branch, jump, indirect_jump"} {
		if d.oneIn(2) {
			rules += "body " + rule + "; "
		}
	}
	return fmt.Sprintf(hardwareLoops, rules, encoding([]string{"level", "rs1", "span"}, loopIndex))
}

const hardwareLoops = `
flag start[2]: ux
flag end[2]: ux
flag left[2]: ux
operand level: u1
operand span: pcrel(u12)
family n in 0..2 {
    at end[n] {
        %sif left[n] != 0 { left[n] = left[n] - 1 }
        if left[n] > 1 { pc = start[n] }
    }
}
instr randomloop level, rs1, span {
    %s
    start[level] = next
    end[level] = pc + ux(span)
    left[level] = x[rs1]
}
`

func (d dice) declaration(in *instruction, index int) string {
	body := in.statements()
	text := strings.Join(body, "\n    ")
	var operands []string
	if in.total != nil {
		operands = append(operands, "ad")
	}
	for _, name := range [...]string{"rd", "rs1", "rs2", "rs3", "imm", "target"} {
		if strings.Contains(text, name) || name == "rs1" || name[0] == 'r' && d.oneIn(12) {
			operands = append(operands, name)
		}
	}
	if ignored := oneOf(d, "mode", "mode", "way", "short", "only", "label"); d.oneIn(4) && (ignored != "label" || in.condition == nil) {
		operands = append(operands, ignored)
	}
	lines := []string{encoding(operands, index)}
	for range oneOf(d, 0, 0, 0, 1, 1, 2) {
		if rule := d.rule(operands); rule != "" {
			lines = append(lines, "where "+rule)
		}
	}
	if d.oneIn(8) {
		lines = append(lines, "cost 2")
	}
	return fmt.Sprintf("\ninstr random%d %s {\n    %s\n}\n", index, strings.Join(operands, ", "), strings.Join(append(lines, body...), "\n    "))
}

// description returns the text of an extension, and its instructions.
func (d dice) description() (text string, instructions []*instruction) {
	text = "extension xrandom 1.0 \"Random instructions\"\n" + operandDeclarations
	if d.oneIn(5) {
		text += d.loops()
	}
	var file integer
	if d.oneIn(6) {
		file = integer{oneOf(d, 32, 64, 64), d.oneIn(2)}
		text += d.registerFile(file)
	}
	for index := range 2 + d.IntN(5) {
		in := d.instruction(instructions, file)
		text, instructions = text+d.declaration(in, index), append(instructions, in)
	}
	return text, instructions
}
