package riscv

import (
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// loadAddress loads the address of something that the static linker places.
func (g *generator) loadAddress(address mir.Operand) mir.Reg {
	if g.PCRelative() {
		return g.remat(classX, 2, emit.Address, address.With(emit.ModPCRelHi))
	}
	return g.remat(classX, 2, emit.Address, address.With(emit.ModHi))
}

// throughTable reports whether a symbol's address must be read from the GOT: it may be another
// module's, or null, which is out of the pc's reach.
func (t *Target) throughTable(global *ir.Global) bool {
	local := global.DSOLocal || global.Linkage.IsLocal() || global.Visibility != ir.DefaultVisibility ||
		global.Kind == ir.GlobalLabel
	return t.PCRelative() && global.Linkage == ir.ExternWeak || t.options.PIC && !local
}

func (g *generator) loadSymbol(sym ir.Sym, offset int64) mir.Reg {
	if anchor, ok := g.anchorRegister(sym, offset); ok {
		return g.plus(anchor, offset)
	}
	global := g.module.Global(sym)
	var r mir.Reg
	switch {
	case global.TLS == ir.LocalExec, global.TLS != ir.NotThreadLocal && !g.options.PIC && (global.Defined || global.DSOLocal):
		return g.remat(classX, 3, emit.Address, mir.Sym(sym, offset).With(emit.ModTPRelHi))
	case global.TLS != ir.NotThreadLocal:
		// The initial-exec model serves every module that is loaded at start.
		distance := g.remat(classX, 2, emit.Address, mir.Sym(sym, 0).With(emit.ModTLSIEHi))
		r = g.code.NewReg(classX)
		g.b.Emit(g.ops.add, mir.Def(r), mir.Use(distance), mir.Use(tp))
	case g.throughTable(global):
		r = g.remat(classX, 2, emit.Address, mir.Sym(sym, 0).With(emit.ModGOTHi))
	default:
		return g.loadAddress(mir.Sym(sym, offset))
	}
	return g.plus(r, offset)
}

// plus returns a register that holds r plus a constant.
func (g *generator) plus(r mir.Reg, offset int64) mir.Reg {
	if offset == 0 {
		return r
	}
	sum := g.code.NewReg(classX)
	if fitsOffset(offset) {
		g.b.Emit(g.ops.addi, mir.Def(sum), mir.Use(r), mir.Imm(offset))
	} else {
		g.b.Emit(g.ops.add, mir.Def(sum), mir.Use(r), mir.Use(g.loadInteger(ir.None, offset)))
	}
	return sum
}

// address returns the register and immediate of an access at a value plus a short offset.
func (g *generator) address(v ir.Value, offset int64) (base, displacement mir.Operand) {
	if object, within, ok := g.selector.FrameAddress(v); ok {
		g.frame.strays = g.frame.strays || uint64(within+offset) > uint64(g.f.Inst(object).Aux)
		return mir.Use(sp), mir.InSlot(g.slotOf(object), within+offset)
	}
	if in := g.f.Inst(v); in.Op == ir.OpGlobal {
		if sym, within := in.Symbol(); within+offset == int64(int32(within+offset)) {
			return g.symbolAddress(sym, within+offset)
		}
	}
	if g.f.IsConst(v, 0) {
		return mir.Use(zero), mir.Imm(offset)
	}
	return mir.Use(g.reg(v)), mir.Imm(offset)
}

// symbolAddress prefers a register that serves all of a symbol's members, if it is there already
// or is loaded outside a loop; else it takes the two instructions of %hi and %lo.
func (g *generator) symbolAddress(sym ir.Sym, offset int64) (base, displacement mir.Operand) {
	if anchor, ok := g.anchorRegister(sym, offset); ok {
		return mir.Use(anchor), mir.Imm(offset)
	}
	global, start := g.module.Global(sym), g.f.Address(g.x, sym, 0)
	absolute := !g.PCRelative() && global.TLS == ir.NotThreadLocal
	// No carry leaves the low twelve bits within an object's alignment.
	sameUpper := offset >= 0 && offset < min(int64(1)<<global.Align, 1<<11)
	code, home := *g.codeOf(start), g.homeFor(g.block)
	loaded := code.reg != 0 && g.reaches(code.home, home, 2)
	switch {
	case fitsOffset(offset) && (!absolute || loaded || home != g.block && !sameUpper):
		return mir.Use(g.reg(start)), mir.Imm(offset)
	case !absolute:
		return mir.Use(g.reg(g.f.Address(g.x, sym, int32(offset)))), mir.Imm(0)
	case !sameUpper:
		start = g.f.Address(g.x, sym, int32(offset))
	}
	return mir.Use(g.upperPart(start, home)), mir.Sym(sym, offset).With(emit.ModLo)
}

// upperPart returns a register that holds the %hi of an address.
func (g *generator) upperPart(address ir.Value, home ir.Block) mir.Reg {
	code := g.codeOf(address)
	if code.upper == 0 || !g.reaches(code.upperHome, home, 1) {
		here := g.b
		if home != g.block {
			g.b = g.code.BeforeTerminators(g.blocks[home].tail)
		}
		code.upper, code.upperHome = g.remat(classX, 1, g.ops.lui, mir.Sym(g.f.Inst(address).Symbol()).With(emit.ModHi)), home
		g.b = here
	}
	return code.upper
}

// halfOfFarAddress loads 32 bits of the address of a global in the far space.
func (g *generator) halfOfFarAddress(v ir.Value) {
	address := g.f.Inst(g.f.Arg(v, 0))
	if address.Op != ir.OpGlobal {
		g.noInstruction(v)
		return
	}
	modifier := emit.ModLowerHi
	if g.f.Inst(v).Aux != 0 {
		modifier = emit.ModUpperHi
	}
	r := g.remat(classX, 2, emit.Address, mir.Sym(address.Symbol()).With(modifier))
	g.codeOf(v).reg = r
}

func (g *generator) slotOf(object ir.Value) mir.Slot {
	code, in := g.codeOf(object), g.f.Inst(object)
	if code.index == 0 {
		code.index = int32(g.code.NewSlot(mir.SlotData{Size: in.Aux, Align: 1 << in.Align})) + 1
		if in.Has(ir.Volatile) {
			g.frame.canary = mir.Slot(code.index)
		}
	}
	return mir.Slot(code.index - 1)
}

// growStack makes a stack object whose size or lifetime is known only at run time. The outgoing
// arguments stay at the bottom of the stack, so the object lies above them.
func (g *generator) growStack(v ir.Value) {
	in := *g.f.Inst(v)
	g.frame.dynamic = true
	size := g.loadInteger(ir.None, in.Aux)
	if in.NumArgs() > 0 {
		size = g.times(g.reg(g.f.Arg(v, 0)), in.Aux)
	}
	top, bottom, object := g.code.NewReg(classX), g.code.NewReg(classX), g.result(v)
	g.b.EmitWith(g.ops.addi, mir.SideEffects|aboveOutgoing, mir.Def(top), mir.Use(sp), mir.Imm(1))
	g.subtract(g.b, bottom, top, size, g.newInteger)
	mask := g.loadInteger(ir.None, -max(g.abi.stackAlign(), 1<<in.Align))
	g.b.Emit(g.ops.and, mir.Def(object), mir.Use(bottom), mir.Use(mask))
	g.b.EmitWith(g.ops.addi, mir.SideEffects|aboveOutgoing, mir.Def(sp), mir.Use(object), mir.Imm(-1))
}

func (g *generator) newInteger() mir.Reg { return g.code.NewReg(classX) }

// subtract adds the negation on a core that avoids sub.
func (t *Target) subtract(b mir.Builder, difference, x, y mir.Reg, temporary func() mir.Reg) {
	if t.table.Offers(t.instr(t.ops.sub)) {
		b.Emit(t.ops.sub, mir.Def(difference), mir.Use(x), mir.Use(y))
		return
	}
	inverted, negated := temporary(), temporary()
	b.Emit(t.named("xori"), mir.Def(inverted), mir.Use(y), mir.Imm(-1))
	b.Emit(t.ops.addi, mir.Def(negated), mir.Use(inverted), mir.Imm(1))
	b.Emit(t.ops.add, mir.Def(difference), mir.Use(x), mir.Use(negated))
}

// times multiplies by shifts and adds, which every core has.
func (g *generator) times(r mir.Reg, factor int64) mir.Reg {
	sum := zero
	for bit := range int64(g.xlen) {
		if factor>>bit&1 == 0 {
			continue
		}
		term := r
		if bit > 0 {
			term = g.code.NewReg(classX)
			g.b.Emit(g.ops.slli, mir.Def(term), mir.Use(r), mir.Imm(bit))
		}
		if sum != zero {
			partial := term
			term = g.code.NewReg(classX)
			g.b.Emit(g.ops.add, mir.Def(term), mir.Use(sum), mir.Use(partial))
		}
		sum = term
	}
	return sum
}

// foldAddresses turns auipc, addi and a load into auipc and the load, where the load overwrites the
// address. That waits for allocation, which could otherwise come between the two halves.
func (fr *framer) foldAddresses() {
	if !fr.PCRelative() {
		return
	}
	code, auipc := fr.code, fr.named("auipc")
	for _, b := range code.Layout {
		for i := range code.In(b) {
			address, next := code.Operands(i), code.Insts[i].Next
			if code.Insts[i].Op != emit.Address || address[1].Mod != emit.ModPCRelHi || !code.Insts[next].Is(displaced) {
				continue
			}
			if load := code.Operands(next); load[0].IsDef() && load[0].Reg() == address[0].Reg() && load[2].Reg() == address[0].Reg() && load[1].Kind == mir.KindImm {
				address[1].Imm += load[1].Imm
				code.Insts[i].Op, load[1] = auipc, address[1].With(emit.ModPCRelLo)
			}
		}
	}
}
