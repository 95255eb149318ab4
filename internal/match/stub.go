package match

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
)

type catalogue struct{}
type search struct{}

// Report collects what `rivet why` says of one instruction.
type Report struct{}

// Use records an instruction of the final code.
func (r *Report) Use(f *ir.Func, in *isa.Instr, line int32) {}

// Select places the instructions that it finds by their meaning.
func (m *Matcher) Select(f *ir.Func, stage Stage) {}
