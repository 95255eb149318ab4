package riscv

import (
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/sched"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Schedule fills the stalls of the core. It may run before allocation, and once moves are lowered.
func (w *Backend) Schedule(virtual bool) {
	// Before allocation it may cost a register, and after it a short offset.
	if w.forSize {
		return
	}
	if w.scheduler == nil {
		w.scheduler = sched.New(sched.Target{
			Timing: w.timing, Zero: zero, Stack: sp, WaitsToOverwrite: w.core.InterlockWrites, MaxOffset: maxOffset,
			Distinct: func(a, b int32) bool { return w.areDistinct(ir.Sym(a), ir.Sym(b)) },
			Excludes: func(a, b uint32) bool { return ir.Object(a).Excludes(ir.Object(b)) },
		})
	}
	if !virtual {
		w.pinDecrements()
	}
	w.scheduler.Run(w.code, virtual)
}

// areDistinct reports whether two different symbols share no memory, as an anchor does with its members.
func (w *Backend) areDistinct(a, b ir.Sym) bool {
	first, second := w.module.Global(a), w.module.Global(b)
	return first.IsOwnVariable() && second.IsOwnVariable() && first.Target != b && second.Target != a
}

// timing tells the scheduler what the core's description says of an opcode.
func (t *Target) timing(op mir.Op) sched.Timing {
	switch op {
	case mir.Copy, mir.Undef:
		return sched.Timing{Kind: sched.Anchored}
	case emit.Address, emit.LoadImmediate:
		const usualLength = 2
		return sched.Timing{Kind: sched.Anchored, Cycles: usualLength, Latency: usualLength}
	}
	// A vector instruction depends on vl and vtype, and its registers are more than the scheduler tells apart.
	in := t.instr(op)
	if in == nil || in.IsVector() {
		return sched.Timing{Kind: sched.Barrier, Cycles: 1, Latency: 1}
	}
	described, summary := t.core.Timing(in), in.Summary()
	timing := sched.Timing{
		Kind: sched.Movable, Late: described.Late,
		Cycles: int16(described.Usual), Latency: int16(described.Usual + described.Latency - described.Cycles),
	}
	for i, at := range described.Reads {
		if at < 0 {
			timing.ReadEarly |= 1 << i
		} else if at > 0 {
			timing.ReadLate |= 1 << i
		}
	}
	switch {
	case op == t.ops.addi:
		timing.Kind = sched.Step
	case summary.ReadsPC || summary.Ordered || len(summary.FixedRead)+len(summary.FixedWritten) > 0:
		timing.Kind = sched.Barrier
	case isPlainAccess(in):
		timing.Bytes = uint8(summary.AccessBytes)
	}
	return timing
}

// isPlainAccess reports whether an instruction is a standard load or store at a register plus an offset.
func isPlainAccess(in *isa.Instr) bool {
	if in.Ext.Custom() || len(in.Operands) != 3 || in.Summary().Accesses != 1 {
		return false
	}
	offset := in.Operands[1]
	return offset.Kind == isa.Imm && offset.Max == maxOffset && !in.Operands[0].Pair
}
