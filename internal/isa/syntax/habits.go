package syntax

import (
	"regexp"

	"rivet/internal/base/diag"
)

// habits are ways of writing that people bring from C, Verilog, Rust and Sail. A pattern is matched against
// the faulty line, with ‸ at the place of the error; the first that matches gives the cure.
var habits = [...]struct{ pattern, cure string }{
	{`^‸(instruction|insn|inst|def)\b`, "an instruction is declared as: instr demo.add rd, rs1, rs2 { ... }"},
	{`^‸(func|function)\b`, "a helper is declared as: fn name(a: u32) -> u32 { ... }"},
	{`^‸(reg|register)\b`, "a register of the extension's own is declared as: state acc: u64, or for the compiler to allocate: registers acc[4]: u64"},
	{`^registers\b`, "a register file is declared as in: registers acc[4]: u64"},
	{`^‸const\b`, "a constant is declared as: let name = 4"},
	{`^‸(latency|cycles)\b`, "what an instruction costs is written as: cost 3"},
	{`^‸(while|loop|do|break|continue)\b|\bfor ‸\(|\.\.‸[=.]`, "a loop has constant bounds, the end excluded, as in: for i in 0..4 { ... }"},
	{`^‸(switch|match|case|elif|elsif|elseif)\b`, "choose with if, else if and else"},
	{`^‸([usi]\d+|[us]x|u?int\w*|long|unsigned|bool|auto|wire|logic)\s+\w|\b(let|var) mut ‸`, "declare a value as `let a = ...`, or a variable as `var a: u32 = ...`"},
	{`\bvar \w+(\s*:\s*\w+)?\s*‸(;|$)`, "a variable starts with a value, as in: var a: u32 = 0"},
	{`^‸([01_]+|rs[123]|rd)\s+([01]|r[sd])`, "an encoding stands on one line, after the word encoding"},
	{`^‸[-+*/%&|^?<>]`, "to run on to the next line, end this one with the operator, or put the expression in parentheses"},
	{`^extension\b`, `the line reads as in: extension xdemo 1.0 "A title"`},
	{`^operand\b`, "each operand has a line of its own, as in: operand imm: s12"},
	{`^(state|flag)\b`, "it starts at zero, and is declared as in: state acc: u64"},
	{`^fn\b[^{]*‸`, "a helper is declared as: fn name(a: u32) -> u32 { ... }"},
	{`^test\b`, "a test reads as in: test rs1=3, rs2=4 => rd=7"},
	{`\(\s*([usi]\d+|[us]x|u?int\w*|long|unsigned)\s*\)\s*‸|‸as\b`, "a conversion is written as a call, as in u32(x[rs1])"},
	{`>>‸>`, ">> copies the sign of a signed value, as in sx(x[rs1]) >> 3"},
	{`[=(,]\s*‸\{`, "bits are joined by concat(high, low)"},
	{`\+‸\+|-‸-|‸\+\+|‸--`, "write += 1 or -= 1"},
	{`\*‸\*`, "there is no power operator; write a product, or a shift such as ux(1) << n"},
	{`\]\s*‸(<=|:=|<-)|^\w+\s*‸(<=|:=|<-)`, "assignment is written with ="},
	{`‸(and|or|not|xor|mod)\b|\bnot ‸`, "the operators are C's: && || ! for conditions, and & | ^ ~ % for numbers"},
	{`‸#|^‸--`, "comments start with //"},
	{`\b(if|else)\b[^{]*‸\w`, "the arms of an if stand in braces"},
}

// withCure adds to a syntax error how the language says what its author seems to mean.
func withCure(d *diag.Diagnostic) *diag.Diagnostic {
	column := d.Pos.Column - 1
	if column < 0 || column > len(d.Excerpt) {
		return d
	}
	line := d.Excerpt[:column] + "‸" + d.Excerpt[column:]
	for IsSpace(line[0]) {
		line = line[1:]
	}
	for _, h := range habits {
		if regexp.MustCompile(h.pattern).MatchString(line) {
			d.Notes = []string{h.cure}
			break
		}
	}
	return d
}
