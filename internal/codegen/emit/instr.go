package emit

import (
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/codegen/mir"
	"rivet/internal/isa"
)

// The registers that pseudo-instructions imply.
const (
	zero, ra, tp, t0, t1 = 0, 1, 4, 5, 6
)

// address returns what an operand of kind symbol, block, constant or table stands for.
func (w *Worker) address(d *mir.InstData, o *mir.Operand) mc.Value {
	v := mc.Value{Const: o.Imm}
	switch o.Kind {
	case mir.KindSym:
		v.Add = mc.Symbol(o.Ref)
	case mir.KindBlock:
		v.Add = blockLabel(o.Block())
	case mir.KindConstant:
		v.Add = w.constantLabel(int(o.Ref))
	case mir.KindTable:
		v.Add, w.tablesUsed[o.Ref] = w.tableLabel(int(o.Ref)), true
	default:
		w.fail(d, "an operand that is no address")
	}
	return v
}

func (w *Worker) described(d *mir.InstData, operands []mir.Operand) {
	in, values := w.options.Set.Instrs[d.Op-FirstDescribed], &w.values
	if len(operands) < len(in.Operands) {
		w.fail(d, "%s with too few operands", in.Mnemonic)
		return
	}
	*values = isa.Values{}
	symbolic := -1
	for i, declared := range in.Operands {
		switch o := &operands[i]; o.Kind {
		case mir.KindReg:
			values[i] = int64(o.Ref) - int64(declared.File.First) // out of range if of another file
		case mir.KindImm:
			values[i] = o.Imm
		default:
			symbolic = i
		}
	}
	if symbolic < 0 {
		w.instr(d, in)
		return
	}
	if !in.Allows(values) {
		w.refuseOperands(d, in)
		return
	}
	switch o := &operands[symbolic]; {
	case o.Kind == mir.KindBlock && o.Mod == ModNone && w.isFar(o.Block()):
		w.farBranch(d, in, symbolic, o.Block())
	case o.Mod == ModPCRelLo:
		w.symbolic(d, in, symbolic, mc.PCRelLo, mc.Address(w.auipc))
	default:
		w.symbolic(d, in, symbolic, mc.Modifier(o.Mod), w.address(d, o))
	}
}

// instr writes an instruction with w.values.
func (w *Worker) instr(d *mir.InstData, in *isa.Instr) {
	if !w.out.instr(in, &w.values) {
		w.refuseOperands(d, in)
	}
}

func (w *Worker) refuseOperands(d *mir.InstData, in *isa.Instr) {
	w.fail(d, "%s with the operands %v", in.Header(), w.values[:len(in.Operands)])
}

// symbolic writes an instruction with w.values, one of which is replaced by an address.
func (w *Worker) symbolic(d *mir.InstData, in *isa.Instr, operand int, m mc.Modifier, v mc.Value) {
	if in == w.encoder.Auipc {
		w.auipc = w.out.NewLabel()
		w.out.Label(w.auipc)
	}
	// The low part of an address stays open to the linker, which may delete a high part that stands outside.
	if w.fixed && (in == w.encoder.Lui || in == w.encoder.Auipc) {
		w.out.pushOptions(true, false)
		defer w.out.popOptions()
	}
	w.out.blame(int32(d.Line))
	if err := w.out.symbolic(in, &w.values, operand, m, v); err != nil {
		w.fail(d, "%s: %v", in.Mnemonic, err)
	}
}

func (w *Worker) pseudo(d *mir.InstData, operands []mir.Operand) {
	out := w.out
	switch d.Op {
	case mir.Jump:
		if target := operands[0].Block(); w.isFar(target) {
			out.call(zero, int64(w.frame.Scratch), mc.Address(blockLabel(target)))
		} else {
			w.jump(d, blockLabel(target))
		}
	case Call:
		w.require(d, "a call", w.encoder.Auipc, w.encoder.Jalr)
		out.call(ra, ra, w.address(d, &operands[0]))
	case Tail:
		w.require(d, "a call", w.encoder.Auipc, w.encoder.Jalr)
		out.call(zero, t1, w.address(d, &operands[0]))
	case CallThroughT0:
		w.require(d, "a call", w.encoder.Auipc, w.encoder.Jalr)
		out.call(t0, t0, w.address(d, &operands[0]))
	case Address:
		w.loadAddress(d, int64(operands[0].Ref), mc.Modifier(operands[1].Mod), w.address(d, &operands[1]))
	case AddThreadPointer:
		w.values = isa.Values{int64(operands[0].Ref), int64(operands[1].Ref), tp}
		w.addThreadPointer(w.address(d, &operands[2]))
	case LoadImmediate:
		w.constants.Load(int64(operands[0].Ref), operands[1].Imm, func(in *isa.Instr, values isa.Values) {
			w.require(d, "a constant", in)
			w.values = values
			w.instr(d, in)
		})
	case InlineAsm:
		if text := w.f.Texts[operands[0].Ref]; strings.TrimSpace(text) != "" {
			out.blame(int32(d.Line))
			out.inline(text)
		}
	case BeginFixed:
		const shortInstruction = 2
		out.alignCode(operands[0].Imm)
		out.pushOptions(operands[1].Imm <= shortInstruction, true)
		w.fixed = true
	case EndFixed:
		out.popOptions()
		w.fixed = false
	default:
		if d.Op < CFIDefCFA {
			w.fail(d, "the generic instruction %d", d.Op)
		} else if w.hasFrames {
			w.frameStep(d.Op, operands)
		}
	}
}

// require refuses the function if a description avoids an instruction for which there is no substitute.
func (w *Worker) require(d *mir.InstData, purpose string, instrs ...*isa.Instr) {
	for _, in := range instrs {
		if in.Avoided && w.err == nil {
			w.err = w.errorAt(int32(d.Line), "%s needs %s, which a description avoids", purpose, in.Mnemonic).
				Notef("in function %s", w.global.Name)
		}
	}
}

func (w *Worker) addThreadPointer(v mc.Value) {
	if w.fixed {
		w.out.pushOptions(true, false)
		defer w.out.popOptions()
	}
	w.out.addThreadPointer(&w.values, v)
}

func (w *Worker) jump(d *mir.InstData, target mc.Symbol) {
	w.require(d, "a jump", w.encoder.Jal)
	w.values = isa.Values{}
	w.symbolic(d, w.encoder.Jal, 1, mc.Plain, mc.Address(target))
}

func (w *Worker) loadAddress(d *mir.InstData, rd int64, high mc.Modifier, v mc.Value) {
	e := w.encoder
	first, second, low := e.Auipc, e.Addi, mc.PCRelLo
	switch high {
	case mc.Hi, mc.TPRelHi, mc.LowerHi, mc.UpperHi:
		first, low = e.Lui, high+1
	case mc.GOTHi, mc.TLSIEHi:
		second = e.Load
	}
	w.require(d, "an address", first, second)
	addend := int64(0)
	if second == e.Load { // the addend belongs to the address, not to its entry in the GOT
		addend, v.Const = v.Const, 0
	}
	w.values = isa.Values{rd}
	w.symbolic(d, first, 1, high, v)
	if high == mc.TPRelHi {
		w.values = isa.Values{rd, rd, tp}
		w.addThreadPointer(v)
	}
	if low == mc.PCRelLo {
		v = mc.Address(w.auipc)
	}
	w.values = mc.Operands(second, rd, rd, 0)
	w.symbolic(d, second, mc.ImmediateIndex(second), low, v)
	if w.values = (isa.Values{rd, rd, addend}); addend != 0 && !w.out.instr(e.Addi, &w.values) {
		w.fail(d, "the offset %d from an address in the GOT", addend)
	}
}

func (w *Worker) frameStep(op mir.Op, operands []mir.Operand) {
	step := mc.CFI{Op: [...]mc.CFIOp{
		mc.CFIDefCFA, mc.CFIDefCFAOffset, mc.CFIOffset, mc.CFIRestore, mc.CFIRememberState, mc.CFIRestoreState, mc.CFIEscape,
	}[op-CFIDefCFA]}
	if op == CFIEscape {
		for _, b := range []byte(w.f.Texts[operands[0].Ref]) {
			step.N = int64(b)
			w.out.cfi(step)
		}
		return
	}
	syntax := step.Op.Syntax()
	if syntax.Register {
		const firstVector, dwarfVector = 64, 96
		if step.Register, operands = uint16(operands[0].Ref), operands[1:]; step.Register >= firstVector {
			step.Register += dwarfVector - firstVector
		}
	}
	if syntax.N {
		step.N = operands[0].Imm
	}
	w.out.cfi(step)
}
