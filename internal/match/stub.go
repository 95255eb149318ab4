package match

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Report collects what `rivet why` says of one instruction.
type Report struct{}

// Use records an instruction of the final code.
func (r *Report) Use(f *ir.Func, in *isa.Instr, line int32) {}

func (m *Matcher) explain() {}

