package header

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa"
)

// isAllocated reports whether a stock compiler keeps values of its own choice in r.
func isAllocated(r isa.Register) bool {
	if r.File.Kind == isa.XReg {
		return !slices.Contains([]string{"zero", "sp", "gp", "tp"}, r.String())
	}
	return r.File.Kind != isa.OwnReg
}

// native returns an intrinsic that is the instruction: a function, or a macro if it has immediates,
// which must reach the assembler as constants even at -O0.
func (c *intrinsic) native() string {
	if slices.ContainsFunc(c.Operands, func(o *isa.Operand) bool { return o.Kind == isa.OwnReg }) {
		c.d.Warnf(&c.Form, "the header has no intrinsic for RISC-V, since a stock compiler cannot allocate its registers; use its assembler macro")
		return ""
	}
	if i := slices.IndexFunc(c.Summary().FixedRead, isAllocated); i >= 0 {
		c.d.Warnf(&c.Form, "the header has no intrinsic for RISC-V, since it reads %s, where a compiler may keep anything; use its assembler macro", c.Summary().FixedRead[i])
		return ""
	}
	pins, ok := c.pinnedRegisters()
	if !ok {
		c.d.Warnf(&c.Form, "the header has no intrinsic for RISC-V, since it finds no registers that the rules allow")
		return ""
	}
	statements := c.checks(pins)
	isMacro := slices.ContainsFunc(c.inputs, func(v value) bool { return !v.Kind.IsRegister() })
	// The arguments are all evaluated first, since a call in one could overwrite a pinned register.
	var declarations, outputs, inputs []string
	operands := make([]string, len(c.Operands))
	variable := func(v value, suffix, initial string) string {
		name := v.name() + suffix
		if declaration := v.cType + " " + name; pins == nil {
			declarations = append(declarations, declaration+initial+";")
		} else {
			declarations = append(declarations, fmt.Sprintf("register %s __asm__(%q)%s;", declaration, isa.RegisterName(v.Kind, pins[v.index]+int64(v.half)), initial))
		}
		return name
	}
	// operand adds an operand of the asm statement, whose number is its place among outputs and inputs.
	operand := func(list *[]string, v value, constraint, expression string) {
		if number := fmt.Sprint("%", len(outputs)+len(inputs)); v.half == 0 && v.Kind.IsRegister() {
			operands[v.index] = registerNumber(v.Operand, number)
		} else if v.half == 0 {
			operands[v.index] = "(" + number + ")"
		}
		*list = append(*list, fmt.Sprintf("%q(%s)", constraint, expression))
	}
	same := func(v value) func(value) bool {
		return func(other value) bool { return other.index == v.index && other.half == v.half }
	}
	for _, v := range c.inputs {
		if v.Kind.IsRegister() {
			statements = append(statements, fmt.Sprintf("%s %sarg = (%[2]s);", v.cType, v.name()))
		}
	}
	for _, v := range c.results {
		operand(&outputs, v, "="+c.earlyClobber(v)+class(v), variable(v, "new", ""))
	}
	// An input that must differ from another is made an output too: no two outputs share a register.
	tied := slices.Clone(c.results)
	for _, v := range c.inputs {
		if v.Kind.IsRegister() && !slices.ContainsFunc(tied, same(v)) && c.differsFrom(v, func(i int) bool { _, written := c.Access(i); return !written }) {
			operand(&outputs, v, "=&"+class(v), variable(v, "same", ""))
			tied = append(tied, v)
		}
	}
	for _, v := range c.inputs {
		switch at := slices.IndexFunc(tied, same(v)); {
		case !v.Kind.IsRegister():
			operand(&inputs, v, "n", c.operandText(v.index))
		case at >= 0:
			inputs = append(inputs, fmt.Sprintf(`"%d"(%s)`, at, variable(v, "old", " = "+v.name()+"arg")))
		default:
			operand(&inputs, v, class(v), variable(v, "old", " = "+v.name()+"arg"))
		}
	}
	for i, o := range c.Operands {
		switch {
		case operands[i] != "":
		case o.Optional:
			operands[i] = fmt.Sprint(o.Default)
		case pins != nil:
			operands[i] = fmt.Sprint(pins[i])
		}
	}

	qualifier, clobbers := c.effects()
	statements = append(append(statements, declarations...), fmt.Sprintf("__asm__%s(\".insn %d, %s\"", qualifier, c.Length, encoding(c.Instr, operands)),
		strings.TrimRight(fmt.Sprintf("    : %s : %s : %s", strings.Join(outputs, ", "), strings.Join(inputs, ", "), strings.Join(clobbers, ", ")), " ")+");")
	for _, v := range c.results {
		statements = append(statements, fmt.Sprintf("%s %sresult = %[2]snew;", v.cType, v.name()))
	}
	for _, v := range c.results[min(len(c.results), 1):] {
		statements = append(statements, fmt.Sprintf("*(%sout) = %[1]sresult;", v.name()))
	}
	result := "(void)0;"
	if len(c.results) > 0 {
		result = c.results[0].name() + "result;"
	}
	if isMacro {
		return c.macro(append(statements, result))
	}
	if len(c.results) > 0 {
		statements = append(statements, "return "+result)
	}
	_, params := c.parameters()
	return fmt.Sprintf("static inline %s __riscv_%s(%s) {\n    %s\n}\n\n", c.resultType(), c.CName(), strings.Join(params, ", "), strings.Join(statements, "\n    "))
}

func class(v value) string { return map[isa.OperandKind]string{isa.XReg: "r", isa.FReg: "f"}[v.Kind] }

// differsFrom reports whether a rule keeps a register apart from an operand of the wanted sort.
func (c *intrinsic) differsFrom(v value, wanted func(operand int) bool) bool {
	for _, rule := range c.Rules() {
		for other := range c.Operands {
			if rule.Distinct && other != v.index && rule.Operands == 1<<v.index|1<<other && wanted(other) {
				return true
			}
		}
	}
	return false
}

func (c *intrinsic) earlyClobber(v value) string {
	if c.differsFrom(v, func(i int) bool { read, _ := c.Access(i); return read }) {
		return "&"
	}
	return ""
}

// pinnedRegisters returns a register for each operand, if constraints cannot say which are allowed.
func (c *intrinsic) pinnedRegisters() (pins *isa.Values, ok bool) {
	var registers []int
	free := !c.Constraints().Entangled
	for i, o := range c.Operands {
		if o.Kind.IsRegister() {
			// A compiler never chooses the registers from zero to tp.
			reserved := map[isa.OperandKind]uint32{isa.XReg: 0b11101}[o.Kind]
			read, written := c.Access(i)
			free = free && c.Registers(i)|reserved == 1<<32-1 && (read || written)
			registers = append(registers, i)
		}
	}
	if free {
		return nil, true
	}

	pins, budget := new(isa.Values), 1<<20
	var choose func(rest []int, chosen uint8, taken uint64) bool
	choose = func(rest []int, chosen uint8, taken uint64) bool {
		for _, rule := range c.Rules() {
			if rule.Operands&^chosen == 0 && rule.Operands != 0 && !rule.Holds(pins) {
				return false
			}
		}
		if budget--; len(rest) == 0 || budget < 0 {
			return len(rest) == 0
		}
		i, o := rest[0], c.Operands[rest[0]]
		for _, n := range [...]int64{10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31, 5, 6, 7, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 9, 1, 2} {
			units := map[bool]uint64{false: 1, true: 3}[o.Pair] << (n + 32*int64(o.Kind))
			if pins[i] = n; o.Fits(n) && taken&units == 0 && choose(rest[1:], chosen|1<<i, taken|units) {
				return true
			}
		}
		return false
	}
	var fixed uint64
	for _, r := range slices.Concat(c.Summary().FixedRead, c.Summary().FixedWritten) {
		fixed |= 1 << (r.Number + 32*r.File.Index)
	}
	return pins, choose(registers, 0, fixed)
}

// effects returns what keeps the compiler from moving or dropping the instruction.
func (c *intrinsic) effects() (qualifier string, clobbers []string) {
	s := c.Summary()
	volatile := s.Volatile() || s.FloatEnv || s.WritesFlags || len(s.FixedRead)+len(s.FixedWritten) > 0
	if s.Loads || s.Stores || s.Ordered {
		volatile, clobbers = true, []string{`"memory"`}
	}
	for _, r := range s.FixedWritten {
		if isZero := r.File.Kind == isa.XReg && r.Number == 0; !isZero && r.File.Kind != isa.OwnReg {
			clobbers = append(clobbers, fmt.Sprintf("%q", r))
		}
	}
	if volatile {
		qualifier = " __volatile__"
	}
	return qualifier, clobbers
}
