package riscv

import (
	"fmt"
	"math/bits"
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/rvv"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Package rvv chooses vector instructions. This file gives their operands registers.

// vectorTarget is what a target knows of vector registers.
type vectorTarget struct {
	vectors   *rvv.Machine // nil without a vector unit
	maskClass mir.Class
	// groupClasses is indexed by the logarithm of a group's size, and by the number of groups.
	groupClasses [4][9]mir.Class
}

// vectorWorker is a worker's state for vector code.
type vectorWorker struct {
	lowerer     *rvv.Lowerer
	hasVectors  bool // the function has vector instructions or values
	configurer  configurer
	copyRemover copyRemover
}

// vectorAssigner hands out vector argument registers.
type vectorAssigner = rvv.Convention

// describeVectors adds the vector classes to t.machine. Only masks are given v0, so no masked
// instruction can overwrite its mask or read it as data.
func (t *Target) describeVectors() {
	if t.vectors = rvv.NewMachine(t.set, rvv.Options{Target: &t.legal, Costs: t.table.Costs, Expand: t.options.Expand}); t.vectors == nil {
		t.clobbered = t.clobbered.Without(mir.Span(v0, 32))
		return
	}
	t.maskClass = mir.Class(len(t.machine.Classes))
	add := func(name string, size, groups int, order ...mir.Reg) mir.Class {
		// Those that the vector calling convention saves come last.
		for n := 8; n < 8+32; n += size {
			if first := n % 32; first != 0 && first+size*groups <= 32 {
				order = append(order, v0+mir.Reg(first))
			}
		}
		t.machine.Classes = append(t.machine.Classes, mir.ClassInfo{
			Name: name, Order: order, Width: uint8(size * groups), Unit: t.maskClass,
			SpillSize: int32(size * groups), SpillAlign: 8, Scalable: true,
		})
		return mir.Class(len(t.machine.Classes) - 1)
	}
	add("vm", 1, 1, v0)
	for log := range t.groupClasses {
		for groups := 1; groups<<log <= 8; groups++ {
			t.groupClasses[log][groups] = add(fmt.Sprintf("v%dx%d", 1<<log, groups), 1<<log, groups)
		}
	}
}

func (t *Target) holdsVector(typ ir.Type) bool { return t.vectors.Holds(typ) }

func (t *Target) vectorClass(typ ir.Type) mir.Class {
	if rvv.IsMask(typ) {
		return t.maskClass
	}
	size, groups := t.vectors.Registers(typ)
	return t.groupClasses[bits.TrailingZeros(uint(size))][groups]
}

// LowerVectors runs before legalisation.
func (w *Backend) LowerVectors() error {
	if w.vectors == nil {
		return nil
	}
	if w.lowerer == nil {
		w.lowerer = w.vectors.NewLowerer()
	}
	return w.lowerer.Run(w.f)
}

// vectorLocation places an argument or result. Package rvv has passed by reference what does not fit.
func (g *generator) vectorLocation(a *assigner, p ir.Param, _ bool) location {
	register, _ := a.vectors.Take(g.vectors, p.Type)
	return location{place: place{reg: v0 + mir.Reg(register)}}
}

// vectorValue generates v if it is vector code, and reports whether it was.
func (g *generator) vectorValue(v ir.Value) bool {
	f := g.f
	in := *f.Inst(v)
	if in.Op != ir.OpInstr || in.Sub == 0 {
		return false
	}
	offset := func() mir.Operand { return mir.Imm(f.Inst(f.Arg(v, in.NumArgs()-1)).Aux) }
	switch in.Sub {
	case rvv.Described:
		g.describedVector(v, g.set.Instrs[in.Aux], rvv.PartsOf(f, v))
	case rvv.Extract:
		g.b.Emit(mir.Extract, mir.Def(g.result(v)), mir.Use(g.reg(f.Arg(v, 0))), offset())
	case rvv.Insert:
		g.b.Emit(mir.Insert, mir.Def(g.result(v)).Tied(1), mir.Use(g.copyable(f.Arg(v, 0))), mir.Use(g.copyable(f.Arg(v, 1))), offset())
	case rvv.SetLength:
		i := g.b.EmitWith(g.named("vsetvli"), mir.SideEffects|configured, mir.Def(g.result(v)), g.lengthOperand(f.Arg(v, 0)))
		g.code.Insts[i].Aux = uint32(offset().Imm)
	case rvv.RegisterBytes:
		g.b.EmitWith(g.named("csrrs"), mir.Remat, mir.Def(g.result(v)), mir.Imm(csrVLENB), mir.Use(zero))
	}
	return true
}

// vectorInstr refuses a vector instruction that package rvv did not make, and so has no length or type.
func (g *generator) vectorInstr(v ir.Value, in *isa.Instr) {
	g.failf(v, "%s can be used only in inline assembly", in.Mnemonic)
}

func (g *generator) lengthOperand(length ir.Value) mir.Operand {
	if value, ok := g.f.ConstValue(length); ok {
		return mir.Imm(value)
	}
	return mir.Use(g.reg(length))
}

// The vector CSRs, and that of the float rounding mode.
const (
	csrFRM  = 0x002
	csrVXRM = 0x00a
	csrVL   = 0xc20
)

// describedVector emits an instruction whose last operand is its length, for configure to take away.
func (g *generator) describedVector(v ir.Value, instr *isa.Instr, parts rvv.Parts) {
	in, sources := *g.f.Inst(v), parts.Sources
	operands := make([]mir.Operand, len(instr.Operands), len(instr.Operands)+3)
	for i, o := range instr.Operands {
		switch {
		case i == 0 && in.Type != ir.Void:
			operands[i] = mir.Def(g.result(v))
		case o.Role == isa.MaskRole && parts.Mask == ir.None:
			operands[i] = mir.Imm(1)
		case o.Role == isa.MaskRole:
			operands[i] = mir.Imm(0)
			operands = append(operands, mir.Use(g.reg(parts.Mask)).Fixed(v0))
		case len(sources) < len(parts.Sources) && o.Kind == isa.VReg && sources[0] == parts.Sources[0] && o.Min != o.Max:
			// Even an undefined value is the same in both places.
			operands[i], sources = mir.Use(operands[i-len(parts.Sources)+len(sources)].Reg()), sources[1:]
		default:
			operands[i], sources = g.vectorOperand(v, instr, o, sources[0]), sources[1:]
		}
	}
	for i, o := range instr.Operands {
		if _, fixed := operands[i].FixedReg(); (o.Kind == isa.XReg || o.Kind == isa.FReg) && !fixed && operands[i].Reg() != zero {
			if class, ok := g.restricted[restriction{g.code.ClassOf(operands[i].Reg()), instr.Constraints().Allowed[i]}]; ok {
				operands[i] = operands[i].In(class)
			}
		}
	}
	if parts.Old != ir.None {
		operands[0] = operands[0].Tied(len(operands))
		operands = append(operands, mir.Use(g.reg(parts.Old)))
	}
	if parts.Apart {
		operands[0] = operands[0].Early()
	}
	if instr.Ext.Custom() {
		summary := instr.Summary()
		if slices.ContainsFunc(summary.FixedWritten, func(r isa.Register) bool { return r.File.Kind == isa.VReg }) {
			g.failf(v, "%s writes a vector register by number, so it can be used only in inline assembly", instr.Mnemonic)
		}
		operands = append(operands, g.overwritten(summary)...)
	}
	operands = append(operands, g.lengthOperand(parts.Length))
	saved := zero
	if parts.Rounds {
		number := int64(csrVXRM)
		if !parts.UsesVXRM {
			saved, number = g.code.NewReg(classX), csrFRM
		}
		g.b.EmitWith(g.named("csrrwi"), mir.SideEffects, mir.Def(saved), mir.Imm(number), mir.Imm(int64(parts.Rounding)))
	}
	i := g.b.EmitWith(opcode(instr), describedFlags(&in, mir.NoBlock)|configured, operands...)
	if g.code.Insts[i].Aux = parts.Pack(); parts.Shortens {
		g.readCSR(g.b, g.result(v)+1, csrVL)
	}
	if saved != zero {
		g.b.EmitWith(g.named("csrrw"), mir.SideEffects, mir.Def(zero), mir.Imm(csrFRM), mir.Use(saved))
	}
}

func (g *generator) vectorOperand(user ir.Value, instr *isa.Instr, o *isa.Operand, v ir.Value) mir.Operand {
	switch {
	case !o.Kind.IsRegister():
		return mir.Imm(g.immediate(user, v, o))
	case o.Min == o.Max:
		return mir.Use(g.reg(v)).Fixed(mir.Reg(32*int64(o.Kind) + o.Min))
	case o.Kind == isa.XReg && g.f.IsConst(v, 0) && !intrinsics.IsOwn(instr.Ext):
		return mir.Use(zero)
	case g.f.Op(v) == ir.OpUndef:
		return mir.Use(g.copyable(v))
	}
	return mir.Use(g.reg(v))
}

// ConfigureVectors runs on finished machine IR with virtual registers.
func (w *Backend) ConfigureVectors() error {
	if w.vectors == nil {
		return nil
	}
	w.keepSavedVectors()
	if w.hasVectors = w.usesVectorRegisters() || slices.ContainsFunc(w.code.Insts, func(d mir.InstData) bool { return d.Is(configured) }); w.hasVectors {
		w.configurer.configure(w)
		return w.reserveRegisters()
	}
	return nil
}

// keepSavedVectors has a function of the vector calling convention hand back v1 to v7 and v24 to
// v31 as it got them. They are values like any other, which the allocator spills if it must.
func (w *Backend) keepSavedVectors() {
	sig := &w.f.Sig
	isScalable := func(p ir.Param) bool { return p.Type.IsScalable() || rvv.IsTuple(p.Type) }
	if sig.Conv != ir.ConvVector && !isScalable(sig.Result) && !slices.ContainsFunc(sig.Params, isScalable) {
		return
	}
	var uses []mir.Operand
	for log, first := range [...]mir.Reg{v0 + 1, v0 + 2, v0 + 4, v0 + 24} {
		r := w.code.NewReg(w.groupClasses[log][1])
		w.code.AddOperands(w.generator.entry, mir.Def(r).Fixed(first))
		uses = append(uses, mir.Use(r).Fixed(first))
	}
	for _, b := range w.code.Layout {
		if last := w.code.Blocks[b].Last; w.code.Insts[last].Is(leaves) {
			w.code.AddOperands(last, uses...)
		}
	}
}

// vectorMove lowers a Copy, Spill or Reload of a vector class to instructions on whole registers,
// which do not depend on vl. It removes i.
func (fr *framer) vectorMove(i mir.Inst) {
	code := fr.code
	b, op, first, second := code.Before(i), code.Insts[i].Op, code.Operands(i)[0], code.Operands(i)[1]
	address, other := zero, first.Reg()
	if op == mir.Copy {
		other = second.Reg()
	} else {
		address = fr.scalableAddress(b, second)
	}
	for done, width := 0, fr.machine.Classes[first.Class].Units(); done < width; {
		r, from := first.Reg()+mir.Reg(done), other+mir.Reg(done)
		log := min(bits.TrailingZeros(uint(r|from)), bits.Len(uint(width-done))-1)
		class := fr.groupClasses[log][1]
		if log == 0 {
			class = fr.maskClass
		}
		switch op {
		case mir.Copy:
			b.EmitWith(fr.named(fmt.Sprintf("vmv%dr.v", 1<<log)), copiesVectors, mir.Def(r).In(class), mir.Use(from).In(class))
		case mir.Spill:
			b.EmitWith(fr.named(fmt.Sprintf("vs%dr.v", 1<<log)), mir.Stores, mir.Use(r).In(class), mir.Use(address))
		default:
			b.EmitWith(fr.named(fmt.Sprintf("vl%dre8.v", 1<<log)), mir.Loads, mir.Def(r).In(class), mir.Use(address))
		}
		if done += 1 << log; done < width && op != mir.Copy {
			_, step := fr.scratchRegisters()
			fr.readCSR(b, step, csrVLENB)
			b.Emit(fr.ops.slli, mir.Def(step), mir.Use(step), mir.Imm(int64(log)))
			b.Emit(fr.ops.add, mir.Def(address), mir.Use(address), mir.Use(step))
		}
	}
	code.Remove(i)
}

// SettleVectorCopies runs once moves are lowered, before layout.
func (w *Backend) SettleVectorCopies() error {
	if !w.hasVectors {
		return nil
	}
	if w.configurer.graph.Build(w.code); w.optimize {
		w.copyRemover.run(w, &w.configurer.graph)
	}
	w.configurer.validateCopies(w)
	return nil
}

// vectorConstraint applies the inline assembly constraint ^vr, ^vd or ^vm.
func (s *asmStatement) vectorConstraint(o mir.Operand, codes string) mir.Operand {
	switch {
	case codes == "^vm":
		return o.Fixed(v0)
	case codes == "^vd" && s.code.ClassOf(o.Reg()) == s.maskClass:
		return o.In(s.groupClasses[0][1])
	}
	return o
}

// Vectors returns the vector unit, or nil.
func (t *Target) Vectors() *rvv.Machine { return t.vectors }
