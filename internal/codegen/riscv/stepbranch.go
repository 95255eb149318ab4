package riscv

import (
	"slices"

	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/looping"
)

// FuseSteps joins a branch with the addi that steps what it tests, where one described
// instruction does both. That waits for the final code, since such a branch has no opposite and a short reach.
func (w *Backend) FuseSteps(steppers []*looping.Stepper) {
	r, code := repeater{Backend: w}, w.code
	for place, b := range code.Layout {
		branch := code.FirstTerminator(b)
		if branch == mir.NoInst || w.instr(code.Insts[branch].Op) == nil {
			continue
		}
		pred, compares := w.table.BranchTest(w.instr(code.Insts[branch].Op))
		if !compares {
			continue
		}
		operands := code.Operands(branch)
		first, second, head := operands[0].Reg(), operands[1].Reg(), operands[2].Block()
		size, isNear := r.distance(place, head)
		if !isNear || first == second {
			continue
		}
		for _, s := range steppers {
			if r.fuseStep(s, branch, first, second, pred, size) || r.fuseStep(s, branch, second, first, pred.Swapped(), size) {
				break
			}
		}
	}
}

// distance returns the most bytes from the end of the block at a place in the layout to the start of a block, which are negative if that is behind.
func (r *repeater) distance(place int, to mir.Block) (size int, ok bool) {
	layout, first := r.code.Layout, max(place-longestLoop, 0)
	i := slices.Index(layout[first:min(place+longestLoop, len(layout))], to)
	switch target := first + i; {
	case i < 0:
		return 0, false
	case target > place:
		return r.mostBytes(layout[place:target])
	default:
		size, ok = r.mostBytes(layout[target : place+1])
		return -size, ok
	}
}

func (r *repeater) fuseStep(s *looping.Stepper, branch mir.Inst, register, limit mir.Reg, pred ir.Pred, size int) bool {
	code := r.code
	add := r.lastTouch(branch, register)
	if add == mir.NoInst || register == zero || s.Limit < 0 && limit != zero || code.Insts[add].Op != r.ops.addi {
		return false
	}
	added := code.Operands(add)
	if added[0].Reg() != register || added[1].Reg() != register || added[2].Kind != mir.KindImm {
		return false
	}
	step, both := added[2].Imm, r.core.Cost(r.instr(r.ops.addi))+r.core.Cost(r.instr(code.Insts[branch].Op))
	var values isa.Values
	operands := make([]mir.Operand, len(s.Instr.Operands), len(s.Instr.Operands)+1)
	values[s.Register], operands[s.Register] = int64(register), mir.Def(register)
	values[s.Label], operands[s.Label] = int64(size), code.Operands(branch)[2]
	if s.Limit >= 0 {
		values[s.Limit], operands[s.Limit] = int64(limit), mir.Use(limit)
	}
	if s.Step >= 0 {
		values[s.Step], operands[s.Step] = step, mir.Imm(step)
	}
	if r.core.Cost(s.Instr) >= both || !s.Instr.Allows(&values) || !s.Does(step, pred) {
		return false
	}
	code.Remove(add)
	code.Insts[branch].Op = opcode(s.Instr)
	code.SetOperands(branch, append(operands, mir.Use(register))...)
	return true
}

// lastTouch returns the last instruction of a block, before one, that reads or writes a register.
func (r *repeater) lastTouch(before mir.Inst, register mir.Reg) mir.Inst {
	i := r.code.Insts[before].Prev
	for ; i != mir.NoInst; i = r.code.Insts[i].Prev {
		if read, written := r.touches(i, register); read || written {
			break
		}
	}
	return i
}
