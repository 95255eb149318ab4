package riscv

import (
	"encoding/binary"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/outline"
	"rivet/internal/ir"
)

// Outliner replaces the runs of instructions that finished functions repeat by calls of one copy. That
// is called through t0 and has no frame, so it may reach the caller's. A run that ends in a call is
// called through ra instead, and jumps to the callee.
type Outliner struct {
	*Target
	ids    map[string]int32
	key    []byte
	tokens []outline.Token
	sites  []site // by token
}

type site struct {
	code *mir.Func
	inst mir.Inst
}

// NewOutliner returns an outliner for functions that were compiled for t.
func (t *Target) NewOutliner() *Outliner { return &Outliner{Target: t, ids: map[string]int32{}} }

// MayOutline reports whether a function may call code that it did not ask for. One in a section of its own
// may run where .text cannot be reached, and a handler has not saved the link registers.
func (t *Target) MayOutline(g *ir.Global) bool {
	return g.Section == "" && g.Interrupt == "" && g.Attrs&ir.FuncNaked == 0 &&
		t.offers("jal") && t.offers("jalr") && t.offers("auipc") && !t.options.Fixed.Has(t0) && !t.options.Fixed.Has(t1)
}

// Add offers the blocks of a function that run less often than some number of times for each call of it.
func (o *Outliner) Add(code *mir.Func, busiest float32) {
	usesLink := false
	for _, b := range code.Layout {
		for i := range code.In(b) {
			// Some state may be an address in the code, as that of a hardware loop is.
			if d := &code.Insts[i]; d.Is(mir.WritesState) && o.instr(d.Op) != nil && o.instr(d.Op).Summary().ReadsPC {
				return
			}
			usesLink = usesLink || mentions(code.Operands(i), t0)
		}
	}
	for _, b := range code.Layout {
		if code.Blocks[b].Freq >= busiest {
			continue
		}
		first := len(o.tokens)
		for i := range code.In(b) {
			o.tokens, o.sites = append(o.tokens, o.tokenOf(code, i)), append(o.sites, site{code, i})
		}
		for n, live := len(o.tokens)-1, usesLink; n >= first && usesLink; n-- {
			i := o.sites[n].inst
			live = mentions(code.Operands(i), t0) || live && !code.Insts[i].Is(mir.Call)
			o.tokens[n].LinkBusy = live
		}
		o.tokens, o.sites = append(o.tokens, outline.Token{ID: outline.Fence}), append(o.sites, site{})
	}
}

func (o *Outliner) tokenOf(code *mir.Func, i mir.Inst) outline.Token {
	d, operands := &code.Insts[i], code.Operands(i)
	switch in := o.instr(d.Op); {
	case d.Is(mir.Terminator | mir.ReturnsTwice | framing):
		return outline.Token{ID: outline.Fence}
	case d.Op == emit.Call:
		operands = operands[:1]
	case d.Op == emit.Address || d.Op == emit.LoadImmediate:
	case in == nil || d.Is(mir.SideEffects) && !d.Is(displaced) || !in.IsVector() && in.Summary().ReadsPC:
		return outline.Token{ID: outline.Fence}
	}
	o.key = binary.AppendUvarint(o.key[:0], uint64(d.Op))
	for _, operand := range operands {
		switch r := operand.Reg(); {
		case operand.Kind == mir.KindReg && r != t0 && r != ra && (r != sp || !operand.IsDef()):
			o.key = append(o.key, byte(operand.Kind), byte(r))
		case operand.Kind == mir.KindImm, operand.Kind == mir.KindSym && operand.Mod != emit.ModPCRelLo:
			o.key = binary.AppendVarint(binary.AppendVarint(append(o.key, byte(operand.Kind), operand.Mod), int64(operand.Ref)), operand.Imm)
		default:
			return outline.Token{ID: outline.Fence} // a link register, or a label of the function's own
		}
	}
	id, known := o.ids[string(o.key)]
	if !known {
		id = int32(len(o.ids)) + 1
		o.ids[string(o.key)] = id
	}
	bytes := o.sizeOf(code, i)
	if d.Op == o.ops.lui && operands[1].Kind == mir.KindSym {
		bytes = 0 // the linker drops it for an address near gp
	}
	return outline.Token{ID: id, Bytes: uint8(bytes), Calls: d.Op == emit.Call}
}

// Run edits the functions. It has declare make a symbol for each new one, and returns their code in that order.
func (o *Outliner) Run(declare func() ir.Sym) []*mir.Func {
	costs := outline.Costs{Call: longBytes, Return: longBytes}
	if o.compresses {
		costs.Return = shortBytes
	}
	if o.compresses && o.xlen == 32 {
		costs.Call = (shortBytes + longBytes) / 2 // c.jal serves for a near one that links in ra
	}
	var made []*mir.Func
	for _, run := range outline.Find(o.tokens, costs) {
		callee := mir.Sym(declare(), 0)
		made = append(made, o.copyOf(o.sites[run.Starts[0]:][:run.Length]))
		for _, start := range run.Starts {
			replace(o.sites[start:][:run.Length], callee)
		}
	}
	return made
}

func (o *Outliner) copyOf(run []site) *mir.Func {
	code := new(mir.Func)
	code.Reset("", o.machine)
	b, last := code.AtEnd(code.NewBlock(1)), run[len(run)-1]
	endsInCall := last.code.Insts[last.inst].Op == emit.Call
	if !endsInCall {
		const registerRule = 0x09 // DW_CFA_register
		b.Emit(emit.CFIEscape, code.NewText(string([]byte{registerRule, byte(ra), byte(t0)})))
	}
	for _, s := range run {
		b.Emit(s.code.Insts[s.inst].Op, s.code.Operands(s.inst)...)
	}
	if endsInCall {
		code.Insts[code.Blocks[b.Block].Last].Op = emit.Tail
	} else {
		b.Emit(o.ops.jalr, mir.Def(zero), mir.Imm(0), mir.Use(t0))
	}
	return code
}

func replace(run []site, callee mir.Operand) {
	code, last := run[0].code, run[len(run)-1].inst
	// Each instruction leaves an empty statement, since debug information counts positions.
	for _, s := range run[:len(run)-1] {
		code.Insts[s.inst].Op, code.Insts[s.inst].Line = emit.InlineAsm, 0
		code.SetOperands(s.inst, code.NewText(""))
	}
	if code.Insts[last].Op != emit.Call {
		code.Insts[last].Op = emit.CallThroughT0
	}
	code.SetOperands(last, callee)
}
