package riscv

import (
	"slices"
	"strings"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
)

// An interrupt comes between any two instructions, so its handler must hand back everything that
// the compiler takes for its own: registers of every file at their full width, fcsr, the vector CSRs
// and described flags. It saves only what it may change, since the unit that holds the rest may be
// switched off. A call may change everything. A description's `state` is the program's to look after.

// trapReturns has the instruction that ends each kind of handler.
var trapReturns = map[string]string{"machine": "mret", "supervisor": "sret", "rnmi": "mnret"}

// HandlerAlign is the logarithm of a handler's alignment. The low two bits of mtvec are its mode.
const HandlerAlign = 2

const (
	csrFCSR   = 0x003
	csrVStart = 0x008
	csrVCSR   = 0x00f
	csrVType  = 0xc21

	firstReadOnlyCSR = 0xc00
)

// handler is what is known of an interrupt handler.
type handler struct {
	floats, vectors bool // it may change fcsr; the vector CSRs or registers
	flags           []*isa.State
	// alsoSaved holds registers to save though the allocator does not see them written.
	alsoSaved mir.RegSet
	// Vector registers are saved after saved and restored before each of restoring, where vstart is zero.
	saved     mir.Inst
	restoring []mir.Inst
}

// KeepInterrupted has an interrupt handler read on entry the CSRs that it may change, and write them
// back as it returns. In between they are values like any other. The prologue saves scalar registers.
func (w *Backend) KeepInterrupted() error {
	kind := w.global.Interrupt
	if kind == "" {
		return nil
	}
	switch sig := &w.f.Sig; {
	case trapReturns[kind] == "":
		return w.f.Errorf(ir.None, "interrupt(%q) is not supported; the kinds are machine, supervisor and rnmi", kind)
	case w.named(trapReturns[kind]) == 0:
		return w.f.Errorf(ir.None, "interrupt(%q) needs %s, which %s lacks", kind, trapReturns[kind], w.set.Arch())
	case len(sig.Params) > 0 || sig.Result.Type != ir.Void:
		return w.f.Errorf(ir.None, "an interrupt handler takes no arguments and returns nothing")
	}
	h, code := &w.handler, w.code
	*h = handler{}
	var returns []mir.Inst
	for _, b := range code.Layout {
		for i := range code.In(b) {
			if w.noteChanges(i); !code.Insts[i].Is(leaves) {
				continue
			}
			if operands := code.Operands(i); code.Insts[i].Op == emit.Tail || operands[2].Kind != mir.KindImm {
				return w.f.Errorf(ir.None, "an interrupt handler cannot end in a musttail call")
			}
			returns = append(returns, i)
		}
	}
	if len(returns) == 0 || w.global.Attrs&ir.FuncNaked != 0 {
		*h = handler{}
		return nil
	}
	entry := code.After(w.generator.entry)
	if hasFCSR := w.set.FLEN() != 0 || w.set.Has("zfinx"); h.floats && hasFCSR {
		w.keepCSR(entry, returns, csrFCSR)
	}
	for _, flag := range h.flags {
		if err := w.keepFlag(entry, returns, flag); err != nil {
			return err
		}
	}
	if !h.vectors {
		return nil
	}
	w.keepVectorCSRs(entry, returns)
	code.NewSlot(mir.SlotData{Scalable: true}) // so that the frame gets the registers that reach such slots
	return w.reserveRegisters()
}

func (w *Backend) keepCSR(entry mir.Builder, returns []mir.Inst, number int64) {
	value := w.code.NewReg(classX)
	w.readCSR(entry, value, number)
	for _, ret := range returns {
		w.writeCSR(w.code.Before(ret), number, value)
	}
}

// keepFlag reads a flag through its CSR. If that is read-only, an instruction must write the flag back.
func (w *Backend) keepFlag(entry mir.Builder, returns []mir.Inst, flag *isa.State) error {
	n := slices.IndexFunc(w.set.CSRs(), func(csr *isa.CSR) bool { return csr.State == flag })
	if n < 0 {
		return w.f.Errorf(ir.None, "this interrupt handler may overwrite the flag %s, and no CSR reaches that flag to save it", flag.Name).
			Notef("add a line such as `csr %s = 0x800` to %s", flag.Name, flag.Ext.Source.Name)
	}
	number := int64(w.set.CSRs()[n].Number)
	if number < firstReadOnlyCSR {
		w.keepCSR(entry, returns, number)
		return nil
	}
	writes := transfer.OfState(w.set, flag).Write
	if len(writes) != 1 || len(writes[0].Pieces) != 1 {
		return w.f.Errorf(ir.None, "this interrupt handler may overwrite the flag %s, whose CSR is read-only and which no one instruction sets from a register", flag.Name)
	}
	value, move := w.code.NewReg(classX), &writes[0]
	w.readCSR(entry, value, number)
	operands := make([]mir.Operand, len(move.Instr.Operands))
	for i := range operands {
		operands[i] = mir.Imm(move.Values[i])
	}
	operands[move.Pieces[0].Operand] = mir.Use(value)
	for _, ret := range returns {
		w.code.Before(ret).EmitWith(opcode(move.Instr), mir.SideEffects, operands...)
	}
	return nil
}

// keepVectorCSRs clears vstart first and restores it last: the interrupted instruction resumes at that
// element, and any other vector instruction would start there too, and then clear it.
func (w *Backend) keepVectorCSRs(entry mir.Builder, returns []mir.Inst) {
	h, code := &w.handler, w.code
	start, length, vtype, vcsr := code.NewReg(classX), code.NewReg(classX), code.NewReg(classX), code.NewReg(classX)
	w.readCSR(entry, length, csrVL)
	w.readCSR(entry, vtype, csrVType)
	w.readCSR(entry, vcsr, csrVCSR)
	h.saved = entry.EmitWith(w.named("csrrw"), mir.SideEffects, mir.Def(start), mir.Imm(csrVStart), mir.Use(zero))
	for _, ret := range returns {
		b := code.Before(ret)
		h.restoring = append(h.restoring, w.writeCSR(b, csrVCSR, vcsr))
		b.EmitWith(w.named("vsetvl"), mir.SideEffects, mir.Def(zero), mir.Use(length), mir.Use(vtype))
		w.writeCSR(b, csrVStart, start)
	}
}

// saveVectorRegisters runs after allocation, which has shown the registers that the handler writes.
func (w *Backend) saveVectorRegisters() {
	h, code := &w.handler, w.code
	if !h.vectors {
		return
	}
	for r := v0; r < v0+32; {
		if !code.Written.Has(r) {
			r++
			continue
		}
		// One instruction moves an aligned group of up to eight.
		log := len(w.groupClasses) - 1
		for int(r)%(1<<log) != 0 || !mir.Span(r, 1<<log).Without(code.Written).Empty() {
			log--
		}
		class := w.groupClasses[log][1]
		if log == 0 {
			class = w.maskClass
		}
		slot := mir.InSlot(code.NewSlot(mir.SlotData{Kind: mir.SpillSlot, Scalable: true, Size: 1 << log}), 0)
		code.After(h.saved).Emit(mir.Spill, mir.Use(r).In(class), slot)
		for _, i := range h.restoring {
			code.Before(i).Emit(mir.Reload, mir.Def(r).In(class), slot)
		}
		r += 1 << log
	}
}

// noteChanges records what an instruction of a handler may change besides its registers.
func (w *Backend) noteChanges(i mir.Inst) {
	h, d := &w.handler, &w.code.Insts[i]
	switch in := w.instr(d.Op); {
	case d.Is(mir.Call):
		h.floats, h.vectors = true, w.vectors != nil
		for _, state := range w.set.States {
			h.noteState(state)
		}
		if w.abi.floatBits < w.set.FLEN() {
			h.alsoSaved = mir.Span(f0, 32) // a callee keeps at most their low halves
		}
	case in != nil:
		if h.noteInstr(in); in.Summary().AnyCSR && w.code.Operands(i)[1].Imm <= csrFCSR {
			h.floats = true
		}
	case d.Op == emit.InlineAsm:
		for in := range w.instrsIn(w.code.Texts[w.code.Operands(i)[0].Ref]) {
			h.noteInstr(in)
		}
		h.vectors = h.vectors || !w.code.Clobbers(i).Intersect(mir.Span(v0, 32)).Empty()
		if d.Aux != 0 {
			statement := &w.generator.asms[d.Aux-1]
			h.floats, h.vectors = h.floats || statement.changesFCSR, h.vectors || statement.changesVectorCSRs
		}
	}
	for _, o := range w.code.Operands(i) {
		h.vectors = h.vectors || o.IsVirtual() && w.machine.Classes[w.code.ClassOf(o.Reg())].Scalable
	}
	h.vectors = h.vectors && w.vectors != nil
}

func (h *handler) noteInstr(in *isa.Instr) {
	s := in.Summary()
	h.floats, h.vectors = h.floats || s.FloatEnv, h.vectors || in.IsVector()
	for _, csr := range slices.Concat(s.CSRsWritten, s.CSRsAccrued) {
		h.floats = h.floats || changesFCSR(csr.Name)
		h.vectors = h.vectors || changesVectorCSRs(csr.Name)
	}
	for _, state := range s.StatesWritten {
		h.noteState(state)
	}
}

func (h *handler) noteState(state *isa.State) {
	if state.Flag && !slices.Contains(h.flags, state) {
		h.flags = append(h.flags, state)
	}
}

func changesFCSR(csr string) bool { return csr == "fcsr" || csr == "frm" || csr == "fflags" }

func changesVectorCSRs(csr string) bool {
	return slices.Contains([]string{"vl", "vtype", "vstart", "vcsr", "vxrm", "vxsat"}, csr)
}

// instrsIn yields the instructions that some word of assembly text names, directly or by an alias.
func (t *Target) instrsIn(text string) func(yield func(*isa.Instr) bool) {
	return func(yield func(*isa.Instr) bool) {
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r <= ' ' || r == ';' || r == ':' }) {
			named := slices.Clone(t.set.Lookup(word))
			for _, alias := range t.set.LookupAliases(word) {
				for _, step := range alias.Body {
					named = append(named, step.Instr)
				}
			}
			for _, in := range named {
				if !yield(in) {
					return
				}
			}
		}
	}
}
