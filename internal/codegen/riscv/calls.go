package riscv

import (
	"slices"
	"strings"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

func (g *generator) locate(a *assigner, p ir.Param, named bool) location {
	if isVectorValue(p.Type) {
		return g.vectorLocation(a, p, named)
	}
	return a.next(p, named)
}

func (g *generator) incomingSlot(offset, size int64) mir.Slot {
	return g.code.NewSlot(mir.SlotData{Kind: mir.IncomingSlot, Offset: offset, Size: size, Align: int32(g.abi.word)})
}

func (g *generator) receiveParameters() {
	f := g.f
	g.entry = g.b.Emit(mir.Incoming)
	a := assigner{abi: g.abi}
	for i, p := range f.Sig.Params {
		if at := g.locate(&a, p, true); g.selector.Needed(f.Params[i]) {
			g.receive(g.entry, g.result(f.Params[i]), at)
		}
	}
	g.frame.firstVararg = a.stack
	if !f.Sig.Variadic || !slices.ContainsFunc(f.Insts, func(in ir.Inst) bool { return in.Op == ir.OpVAStart }) {
		return
	}
	// The unnamed registers go just below the arguments on the stack, so that all form one array.
	unnamed := max(g.abi.argumentRegisters()-a.integers, 0)
	if unnamed > 0 {
		g.frame.firstVararg = -int64(unnamed) * g.abi.word
		g.frame.varargs = ir.AlignUp(-g.frame.firstVararg, g.abi.stackAlign())
	}
	area := g.incomingSlot(g.frame.firstVararg, int64(unnamed)*g.abi.word)
	for i := range unnamed {
		r := g.code.NewReg(classX)
		g.code.AddOperands(g.entry, mir.Def(r).Fixed(a0+mir.Reg(a.integers+i)))
		g.b.EmitWith(g.ops.store[classX], mir.Stores, mir.Use(r), mir.InSlot(area, int64(i)*g.abi.word), mir.Use(sp))
	}
}

func (g *generator) startVarargs(v ir.Value) {
	first := g.remat(classX, 1, g.ops.addi, mir.Use(sp), mir.InSlot(g.incomingSlot(g.frame.firstVararg, 0), 0))
	base, offset := g.address(g.f.Arg(v, 0), 0)
	g.b.EmitWith(g.ops.store[classX], mir.Stores, mir.Use(first), offset, base)
}

// receive gets into r what an instruction, which is a call or the function's entry, leaves at a location.
func (g *generator) receive(from mir.Inst, r mir.Reg, at location) {
	class := g.code.ClassOf(r)
	switch {
	case at.reg == mir.NoReg:
		// Nothing overwrites an argument but a tail call that must be made.
		flags := mir.Loads | mir.Remat
		if slices.ContainsFunc(g.f.Insts, func(in ir.Inst) bool { return in.Has(ir.MustTail) }) {
			flags = mir.Loads
		}
		slot := g.incomingSlot(at.offset, int64(g.machine.Classes[class].SpillSize))
		g.b.EmitWith(g.ops.load[class], flags, mir.Def(r), mir.InSlot(slot, 0), mir.Use(sp))
	case at.split:
		slot := g.transferSlot()
		for i, half := range [...]place{at.place, at.high} {
			word := g.code.NewReg(classX)
			g.receive(from, word, location{place: half})
			g.b.EmitWith(g.ops.store[classX], mir.Stores, mir.Use(word), mir.InSlot(slot, int64(i)*g.abi.word), mir.Use(sp))
		}
		g.b.EmitWith(g.ops.load[class], mir.Loads, mir.Def(r), mir.InSlot(slot, 0), mir.Use(sp))
	case class != classX && at.reg < f0:
		word := g.code.NewReg(classX)
		g.code.AddOperands(from, mir.Def(word).Fixed(at.reg))
		g.b.Emit(g.ops.fromInteger[class], mir.Def(r), mir.Use(word))
	default:
		g.code.AddOperands(from, mir.Def(r).Fixed(at.reg))
	}
}

// transferSlot is where a double passes through on its way to or from two registers of RV32.
func (g *generator) transferSlot() mir.Slot {
	if g.frame.transfer == 0 {
		g.frame.transfer = g.code.NewSlot(mir.SlotData{Size: 8, Align: int32(min(8, g.abi.stackAlign()))}) + 1
	}
	return g.frame.transfer - 1
}

// send puts v at a location: it stores it, or appends to g.operands a use that demands its register.
// A tail call's stack arguments replace those of the function.
func (g *generator) send(v ir.Value, at location, tail bool) {
	switch {
	case g.f.Op(v) == ir.OpUndef:
	case at.reg == mir.NoReg && g.f.IsConst(v, 0) && g.f.Type(v) == g.x:
		g.sendRegister(zero, classX, at, tail)
	default:
		g.sendRegister(g.copyable(v), g.classOf(g.f.Type(v)), at, tail)
	}
}

func (g *generator) sendRegister(r mir.Reg, class mir.Class, at location, tail bool) {
	switch {
	case at.reg == mir.NoReg && tail:
		slot := g.incomingSlot(at.offset, int64(g.machine.Classes[class].SpillSize))
		g.b.EmitWith(g.ops.store[class], mir.Stores, mir.Use(r), mir.InSlot(slot, 0), mir.Use(sp))
	case at.reg == mir.NoReg:
		base, offset := sp, at.offset
		if !fitsOffset(offset) {
			base, offset = g.plus(sp, offset), 0
		}
		g.b.EmitWith(g.ops.store[class], mir.Stores, mir.Use(r), mir.Imm(offset), mir.Use(base))
	case at.split:
		slot := g.transferSlot()
		g.b.EmitWith(g.ops.store[class], mir.Stores, mir.Use(r), mir.InSlot(slot, 0), mir.Use(sp))
		for i, half := range [...]place{at.place, at.high} {
			word := g.code.NewReg(classX)
			g.b.EmitWith(g.ops.load[classX], mir.Loads, mir.Def(word), mir.InSlot(slot, int64(i)*g.abi.word), mir.Use(sp))
			g.sendRegister(word, classX, location{place: half}, tail)
		}
	case class != classX && at.reg < f0:
		word := g.code.NewReg(classX)
		g.b.Emit(g.ops.toInteger[class], mir.Def(word), mir.Use(r))
		g.operands = append(g.operands, mir.Use(word).Fixed(at.reg))
	default:
		g.operands = append(g.operands, mir.Use(r).Fixed(at.reg))
	}
}

// call generates a call, and reports whether it became a jump, which ends the block.
func (g *generator) call(v ir.Value) bool {
	f := g.f
	in, callee := *f.Inst(v), f.Callee(v)
	if callee != nil && strings.HasPrefix(callee.Name, "llvm.") {
		g.intrinsic(v, callee.Name)
		return false
	}
	sig := &f.Calls[in.Aux].Signature
	a := assigner{abi: g.abi}
	g.places = g.places[:0]
	for i, p := range sig.Params {
		g.places = append(g.places, g.locate(&a, p, i < sig.Fixed || !sig.Variadic))
	}
	tail := g.jumpsInstead(v, callee, a.stack)
	if !tail {
		g.frame.outgoing = max(g.frame.outgoing, a.stack)
	}
	op := g.startCall(v, callee, tail)
	// The stack first, so that what goes in registers need not wait in others.
	for _, onStack := range [...]bool{true, false} {
		for i, at := range g.places {
			if (at.reg == mir.NoReg) == onStack {
				g.send(f.Arg(v, i+1), at, tail)
			}
		}
	}
	if tail {
		g.b.EmitWith(op, mir.Terminator|mir.SideEffects|leaves, g.operands...)
		return true
	}
	flags := mir.Call | mir.SideEffects | mir.Loads | mir.Stores
	if in.Has(ir.ReturnsTwice) || callee != nil && callee.Attrs&ir.FuncReturnsTwice != 0 {
		flags |= mir.ReturnsTwice
	}
	call := g.b.EmitWith(op, flags, g.operands...)
	g.code.SetClobbers(call, g.clobbered)
	if in.Has(ir.Unwinds) {
		g.mayUnwind(call)
	}
	a = assigner{abi: g.abi}
	for i, t := range g.resultTypes(v) {
		g.receive(call, g.result(v)+mir.Reg(i), g.locate(&a, ir.Param{Type: t}, true))
	}
	return false
}

// startCall returns the opcode of a call, and sets g.operands to those that say where it goes.
func (g *generator) startCall(v ir.Value, callee *ir.Global, tail bool) mir.Op {
	if callee != nil {
		if g.operands = append(g.operands[:0], mir.Sym(callee.Sym, 0)); tail {
			return emit.Tail
		}
		return emit.Call
	}
	target := mir.Use(g.reg(g.f.Arg(v, 0)))
	if tail {
		g.operands = append(g.operands[:0], mir.Def(zero), mir.Imm(0), target.Fixed(t1))
	} else {
		// The clobbers stand for the write to ra, which the allocator hands out; see linkCalls.
		g.operands = append(g.operands[:0], mir.Imm(int64(ra)), mir.Imm(0), target.In(classJump))
	}
	return g.ops.jalr
}

// jumpsInstead reports whether a call can reuse the function's own return.
func (g *generator) jumpsInstead(v ir.Value, callee *ir.Global, stack int64) bool {
	f := g.f
	in, ret := f.Inst(v), f.Terminator(g.block)
	if !in.Has(ir.Tail | ir.MustTail) {
		return false
	}
	last := f.Op(ret) == ir.OpRet && opt.LastAction(f, ret) == v
	for i := 0; last && i < f.Inst(ret).NumArgs(); i++ {
		result := f.Arg(ret, i)
		last = result == v || f.Op(result) == ir.OpUndef ||
			f.Op(result) == ir.OpExtract && f.Arg(result, 0) == v && f.Inst(result).Aux == int64(i)
	}
	framed := slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { _, _, ok := g.selector.FrameAddress(arg); return ok })
	if in.Has(ir.MustTail) {
		if !last || framed || f.Sig.Variadic {
			g.failf(v, "this musttail call cannot be made a jump: it passes a copy on the stack, or further arguments")
		}
		g.frame.mustJump = true
		return last
	}
	return last && !framed && g.optimize && stack == 0 && g.global.Attrs&ir.FuncNoTailCalls == 0 && g.global.Interrupt == "" &&
		!g.options.Fixed.Has(t1) &&
		!in.Has(ir.ReturnsTwice) && (callee == nil || callee.Linkage != ir.ExternWeak)
}

// mayUnwind ends the machine block with a call that has a landing pad.
func (g *generator) mayUnwind(call mir.Inst) {
	f, try := g.f, g.block
	for try = g.selector.CFG.Idom(try); f.Op(f.Terminator(try)) != ir.OpTry; {
		try = g.selector.CFG.Idom(try)
	}
	g.code.Insts[call].Flags |= mir.Terminator
	g.code.AddOperands(call, mir.To(g.blocks[f.Succs(try)[1]].head))
	g.blocks[try].unwinding = g.b.Block
	next := g.code.NewBlock(g.code.Blocks[g.b.Block].Freq)
	g.b.Jump(next)
	g.b.Block = next
}

func (g *generator) landingPad(v ir.Value) {
	block := &g.code.Blocks[g.b.Block]
	block.Flags, block.Action = block.Flags|mir.LandingPad, int32(g.f.Inst(v).Aux)
	exception := g.result(v)
	g.b.Emit(mir.Incoming, mir.Def(exception).Fixed(a0), mir.Def(exception+1).Fixed(a1))
}

// ret leaves the operands that name ra to the epilogue, since ra is allocated like any register.
func (g *generator) ret(v ir.Value) {
	a := assigner{abi: g.abi}
	g.operands = append(g.operands[:0], mir.Def(zero), mir.Imm(0), mir.Imm(int64(ra)))
	for i := range g.f.Inst(v).NumArgs() {
		result := g.f.Arg(v, i)
		g.send(result, g.locate(&a, ir.Param{Type: g.f.Type(result)}, true), false)
	}
	g.b.EmitWith(g.ops.jalr, mir.Terminator|mir.SideEffects|leaves, g.operands...)
}
