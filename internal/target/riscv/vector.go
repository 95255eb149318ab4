package riscv

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/mir"
)

// vectorTarget is what a target knows of vector registers.
type vectorTarget struct{}

// vectorWorker is a worker's state for vector code.
type vectorWorker struct{}

// vectorAssigner hands out vector argument registers.
type vectorAssigner struct{}

// describeVectors adds the vector classes to t.machine.
func (t *target) describeVectors() {
	t.clobbered = t.clobbered.Without(mir.Span(v0, 32))
}

func (t *target) holdsVector(ir.Type) bool { return false }

func (t *target) vectorClass(ir.Type) mir.Class { return 0 }

// lowerVectors runs before legalisation.
func (w *worker) lowerVectors() error { return nil }

// vectorLocation places an argument or result.
func (g *generator) vectorLocation(*assigner, ir.Param, bool) location { return location{} }

// vectorValue generates v if it is vector code, and reports whether it was.
func (g *generator) vectorValue(ir.Value) bool { return false }

// vectorInstr generates an OpInstr of a vector instruction.
func (g *generator) vectorInstr(v ir.Value, in *isa.Instr) {
	g.failf(v, "%s can be used only in inline assembly", in.Mnemonic)
}

// vectorsBeforeAllocation runs on finished machine IR with virtual registers.
func (w *worker) vectorsBeforeAllocation() error { return nil }

// vectorMove lowers a Copy, Spill or Reload of a vector class. It removes i.
func (fr *framer) vectorMove(mir.Inst) {}

// vectorsAfterFrame runs once moves are lowered, before layout.
func (w *worker) vectorsAfterFrame() error { return nil }

// vectorConstraint applies the inline assembly constraint ^vr, ^vd or ^vm.
func (s *asmStatement) vectorConstraint(o mir.Operand, _ string) mir.Operand { return o }
