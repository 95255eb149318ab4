package declare

import (
	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// foreignNumber says how to write a literal that has Verilog's width or C's suffix.
func foreignNumber(d *diag.Diagnostic) *diag.Diagnostic {
	return d.Notef("numbers are written as 255, 0xff, 0o377 or 0b1111_1111, and get a type as in u8(255)")
}

// encodingMistake explains text that has no place in an encoding.
func encodingMistake(at syntax.Pos, text string) *diag.Diagnostic {
	d := at.Errorf("an encoding holds binary digits, operands, and bits of operands such as imm[4:0]")
	switch {
	case syntax.IsDigit(text[0]):
		return d.Notef("write every bit, with no prefix, as in 0001011")
	case text[0] == '-' || text[0] == '?' || text[0] == '*':
		return d.Notef("every bit is fixed or belongs to an operand; write 0 for one that is not used")
	}
	return d.Notef("only spaces stand between its fields")
}
