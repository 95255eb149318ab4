package riscv

import (
	"slices"
	"strconv"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// There are two ways to save ra and s0 to some sN in a few bytes. Zcmp has an instruction for it, and
// with -msave-restore the function calls a routine of libgcc's. Both also make room on the stack.

// bulkMethod says how a frame's integer registers are saved.
type bulkMethod uint8

const (
	oneByOne  bulkMethod = iota
	byPush               // the last register lies highest
	byRoutine            // ra lies highest, and the routine fills all the room that it makes
)

// bulkOrder lists the registers of which either way saves the first few.
var bulkOrder = [...]mir.Reg{ra, fp, s1, s2, s2 + 1, s2 + 2, s2 + 3, s2 + 4, s2 + 5, s2 + 6, s2 + 7, s2 + 8, s11}

// bulkAlign divides the room that either way makes.
const bulkAlign = 16

// bulkSave is the part of a prologue that is done in one step.
type bulkSave struct {
	method bulkMethod
	count  int   // of bulkOrder
	bytes  int64 // that it takes from the stack
}

// bulkMethod returns the way that is open to the function, whatever it comes to save.
func (w *Backend) bulkMethod() bulkMethod {
	switch {
	case w.global.Interrupt != "" || w.frame.varargs != 0:
		return oneByOne // something else must lie at the top of the frame
	case !w.options.Fixed.Intersect(mir.SetOf(bulkOrder[:]...)).Empty():
		return oneByOne // restoring a register variable would undo what was assigned to it
	case w.offers("cm.push") && !w.frame.pointer:
		return byPush // with a frame pointer, ra and s0 must lie just below it
	case w.options.SaveRestore && !w.abi.embedded && !w.frame.mustJump && !w.options.Fixed.Has(t0) && !w.options.Fixed.Has(t1):
		return byRoutine // the libraries for E do not agree on the routines' frames
	}
	return oneByOne
}

// chooseBulkSave returns the registers to save, with any that come with those.
func (w *Backend) chooseBulkSave(saved mir.RegSet) mir.RegSet {
	bulk, needed := bulkSave{method: w.bulkMethod()}, 0
	for n, r := range bulkOrder {
		if saved.Has(r) {
			bulk.count, needed = n+1, needed+1
		}
	}
	// Two calls are longer than the store and the load of one register, unless a return comes with it.
	if bulk.method == oneByOne || needed == 0 || bulk.method == byRoutine && needed == 1 && !saved.Has(ra) {
		return saved
	}
	if bulk.method == byPush && bulk.count == len(bulkOrder)-1 {
		bulk.count++ // no list ends in s10
	}
	bulk.bytes = ir.AlignUp(int64(bulk.count)*w.abi.word, bulkAlign)
	w.frame.bulk = bulk
	return saved.Union(mir.SetOf(bulkOrder[:bulk.count]...))
}

// fitBulkSave has a push take as much of the frame as it can. If it saves all, the rest is one step.
func (w *Backend) fitBulkSave() {
	frame, bulk := &w.frame, &w.frame.bulk
	if bulk.method == byPush {
		operands := w.listInstr("cm.push").Operands
		frame.size = max(frame.size, bulk.bytes)
		frame.top = max(frame.top, bulk.bytes)
		bulk.bytes = min(frame.top&^(bulkAlign-1), operands[len(operands)-1].Max)
	}
	if bulk.method != oneByOne && bulk.count == len(frame.saved) && frame.scalable == 0 {
		frame.top = bulk.bytes
	}
}

// listInstr returns the form of one of Zcmp's instructions that has the frame's list of registers.
func (w *Backend) listInstr(mnemonic string) *isa.Instr {
	forms := w.set.Lookup(mnemonic)
	return forms[min(w.frame.bulk.count, len(forms))-1]
}

func (w *Backend) listOperands(in *isa.Instr) []mir.Operand {
	operands := make([]mir.Operand, len(in.Operands))
	for n, o := range in.Operands {
		operands[n] = mir.Use(mir.Reg(o.Min))
	}
	operands[len(operands)-1] = mir.Imm(w.frame.bulk.bytes)
	return operands
}

func (w *Backend) routine(stem string) mir.Operand {
	return mir.Sym(w.module.Declare(ir.Global{Name: stem + strconv.Itoa(w.frame.bulk.count-1), Kind: ir.GlobalFunc}).Sym, 0)
}

func (w *Backend) saveInBulk(b mir.Builder) {
	switch w.frame.bulk.method {
	case byPush:
		push := w.listInstr("cm.push")
		b.EmitWith(opcode(push), mir.Stores|mir.SideEffects, w.listOperands(push)...)
	case byRoutine:
		b.EmitWith(emit.CallThroughT0, mir.Stores|mir.SideEffects, w.routine("__riscv_save_"))
	}
}

// restoreInBulk ends the epilogue before a return or a tail call. It reports whether that has become the return too.
func (w *Backend) restoreInBulk(leaving mir.Inst) bool {
	code, d := w.code, &w.code.Insts[leaving]
	switch w.frame.bulk.method {
	case byRoutine:
		d.Op = emit.Tail
		code.SetOperands(leaving, w.routine("__riscv_restore_"))
		return true
	case byPush:
		if !w.isReturn(leaving) {
			pop := w.listInstr("cm.pop")
			code.Before(leaving).EmitWith(opcode(pop), mir.Loads|mir.SideEffects, w.listOperands(pop)...)
			return false
		}
		pop := w.listInstr("cm.popret")
		if clearing := w.zeroResult(leaving); clearing != mir.NoInst {
			code.Remove(clearing)
			pop = w.listInstr("cm.popretz")
		}
		d.Op = opcode(pop)
		code.SetOperands(leaving, w.listOperands(pop)...)
		return true
	}
	return false
}

func (w *Backend) isReturn(leaving mir.Inst) bool {
	return w.code.Insts[leaving].Op == w.ops.jalr && w.code.Operands(leaving)[2].Reg() == ra
}

// zeroResult returns the instruction that clears a0 for a return, if nothing else sees that.
func (w *Backend) zeroResult(ret mir.Inst) mir.Inst {
	code := w.code
	for i := code.Insts[ret].Prev; i != mir.NoInst && !code.Insts[i].Is(mir.Call) && code.Insts[i].Op != emit.InlineAsm; i = code.Insts[i].Prev {
		if operands := code.Operands(i); mentions(operands, a0) {
			if w.isMove(i) && operands[0].Reg() == a0 && operands[1].Reg() == zero {
				return i
			}
			break
		}
	}
	return mir.NoInst
}

// callInstead turns a tail call into a call and a return, since the routine that restores registers
// also returns. It gives the return.
func (w *Backend) callInstead(tail mir.Inst) mir.Inst {
	code := w.code
	d := &code.Insts[tail]
	if d.Flags = mir.Call | mir.SideEffects | mir.Loads | mir.Stores; d.Op == emit.Tail {
		d.Op = emit.Call
	} else {
		code.Operands(tail)[0] = mir.Def(ra)
	}
	return code.After(tail).EmitWith(w.ops.jalr, mir.Terminator|mir.SideEffects|leaves, mir.Def(zero), mir.Imm(0), mir.Use(ra))
}

func (w *Backend) isMove(i mir.Inst) bool {
	return w.code.Insts[i].Op == w.ops.addi && w.code.Operands(i)[2] == mir.Imm(0)
}

// PairMoves makes one instruction of Zcmp's from two moves of a0 and a1 to saved registers, or from them.
func (w *Backend) PairMoves() {
	if !w.offers("cm.mvsa01") {
		return
	}
	for _, b := range w.code.Layout {
		for i := w.code.Blocks[b].First; i != mir.NoInst; i = w.code.Insts[i].Next {
			if next := w.code.Insts[i].Next; next != mir.NoInst && w.isMove(i) && w.isMove(next) {
				_ = w.pairMoves(i, next, "cm.mvsa01", 0) || w.pairMoves(i, next, "cm.mva01s", 1)
			}
		}
	}
}

// pairMoves tries an instruction whose operands are what the moves have as their operand number saved.
func (w *Backend) pairMoves(first, second mir.Inst, mnemonic string, saved int) bool {
	x, y := w.code.Operands(first), w.code.Operands(second)
	if x[1-saved].Reg() == a1 {
		x, y = y, x
	}
	values := isa.Values{int64(x[saved].Reg()), int64(y[saved].Reg())}
	forms := w.set.Lookup(mnemonic)
	n := slices.IndexFunc(forms, func(in *isa.Instr) bool { return in.Allows(&values) })
	if x[1-saved].Reg() != a0 || y[1-saved].Reg() != a1 || n < 0 {
		return false
	}
	w.code.Insts[first].Op = opcode(forms[n])
	w.code.SetOperands(first, x[saved], y[saved], x[1-saved], y[1-saved])
	w.code.Remove(second)
	return true
}
