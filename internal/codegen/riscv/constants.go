package riscv

import (
	"encoding/binary"
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Constants, and the addresses of symbols and stack objects, are in no block. Each is loaded where
// it is used, or before the loop that uses it, and marked so that the allocator may load it again
// instead of keeping it.

// reg returns a register that holds v.
func (g *generator) reg(v ir.Value) mir.Reg {
	if !g.isConstant(v) {
		return g.result(v)
	}
	code, home := g.codeOf(v), g.homeFor(g.block)
	if code.reg != 0 && g.reaches(code.home, home, g.constantCost(v)) {
		return code.reg
	}
	if g.forSize && code.reg != 0 && g.raise(v) {
		return code.reg
	}
	here, block := g.b, g.block
	if home != block {
		g.block, g.b = home, g.code.BeforeTerminators(g.blocks[home].tail)
	}
	r := g.load(v)
	g.b, g.block = here, block
	g.codeOf(v).reg, g.codeOf(v).home, g.codeOf(v).load = r, home, mir.Inst(len(g.code.Insts)-1)
	return r
}

// raise moves the load of a constant up to where it serves the present block too, and reports whether it did.
func (g *generator) raise(v ir.Value) bool {
	code := g.codeOf(v)
	load := &g.code.Insts[code.load]
	if !g.optimize || !load.Is(mir.Remat) || g.code.Operands(code.load)[0].Reg() != code.reg {
		return false
	}
	code.home = g.selector.CFG.CommonDominator(code.home, g.block)
	at := g.code.BeforeTerminators(g.blocks[code.home].tail)
	g.code.Move(code.load, at.Block, at.Before)
	return true
}

// copyable is reg for a value that is about to be copied. A constant that is as quick to load as
// to copy is loaded afresh.
func (g *generator) copyable(v ir.Value) mir.Reg {
	if g.isConstant(v) && g.constantCost(v) == 1 {
		return g.load(v)
	}
	return g.reg(v)
}

func (g *generator) isConstant(v ir.Value) bool {
	if op := g.f.Op(v); op != ir.OpAlloca && op != ir.OpAdd {
		return op.IsConstant()
	}
	_, _, ok := g.selector.FrameAddress(v)
	return ok
}

// homeFor returns the block in which to load a constant that another needs: the least frequent of
// those that lead into the loops around it.
func (g *generator) homeFor(b ir.Block) ir.Block {
	s, home := g.selector, b
	if !g.optimize || g.forSize {
		return b
	}
	for loop := s.Loops.Of(b); loop != ir.NoLoop && !g.isCrowded(loop); loop = s.Loops.All[loop].Parent {
		if before := s.CFG.Idom(s.Loops.All[loop].Header); s.Freq.Of[before] < s.Freq.Of[home] {
			home = before
		}
	}
	return home
}

// A loop of more blocks and calls than these has no saved register to spare for a constant. The allocator would find that
// out too, but it took a third of its time for js.c and image.c, and gained 0.1% of their cycles.
const crowdedBlocks, crowdedCalls = 32, 2

func (g *generator) isCrowded(loop ir.Loop) bool {
	return len(g.selector.Loops.Blocks(loop)) > crowdedBlocks && g.selector.Freq.Calls(loop) > crowdedCalls
}

// reaches reports whether a constant that was loaded in one block should serve another too.
func (g *generator) reaches(loaded, wanted ir.Block, cost int) bool {
	cfg := &g.selector.CFG
	if loaded == g.block || loaded == wanted {
		return true
	}
	// A loop has a short constant to itself. It may need a saved register, and so a frame, which the code before it does not.
	isNear := wanted == g.block && cfg.Idom(wanted) == loaded
	return g.optimize && cfg.Dominates(loaded, wanted) && (cost > 1 || g.forSize || isNear)
}

// constantCost returns how many instructions load v.
func (g *generator) constantCost(v ir.Value) int {
	switch in := g.f.Inst(v); {
	case in.Op == ir.OpConst && in.Type == g.x:
		if fitsOffset(in.Aux) {
			return 1
		}
		return g.sequences.For(in.Aux).Len
	case in.Op == ir.OpConst && in.Aux != 0, in.Op == ir.OpGlobal, in.Op == ir.OpJumpTable:
		return 2
	}
	return 1
}

// maxOffset is the most that the immediate of an addi, a load or a store holds.
const maxOffset = 1<<11 - 1

func fitsOffset(value int64) bool { return value == ir.SignExtend(value, 12) }

// remat adds an instruction that may be repeated wherever its result is needed.
func (g *generator) remat(class mir.Class, cost int, op mir.Op, operands ...mir.Operand) mir.Reg {
	r := g.code.NewReg(class)
	i := g.b.EmitWith(op, mir.Remat, mir.Def(r))
	g.code.AddOperands(i, operands...)
	g.code.Insts[i].Cost = uint8(cost)
	return r
}

// load puts a constant into a new register.
func (g *generator) load(v ir.Value) mir.Reg {
	switch in := *g.f.Inst(v); {
	case in.Op == ir.OpUndef:
		r := g.code.NewReg(g.classOf(in.Type))
		g.b.Emit(mir.Undef, mir.Def(r))
		return r
	case in.Op == ir.OpConst && in.Type.IsFloat():
		return g.loadFloat(v, in.Type, in.Aux)
	case in.Op == ir.OpConst && in.Type == g.x:
		return g.loadInteger(v, in.Aux)
	case in.Op == ir.OpGlobal && in.Type == g.x:
		return g.loadSymbol(in.Symbol())
	case in.Op == ir.OpJumpTable:
		return g.loadAddress(g.jumpTable(v))
	}
	object, offset, ok := g.selector.FrameAddress(v)
	if !ok {
		g.noInstruction(v)
		return g.code.NewReg(classX)
	}
	return g.remat(classX, 1, g.ops.addi, mir.Use(sp), mir.InSlot(g.slotOf(object), offset))
}

// longestSequence is the most instructions that build a constant; a longer one is read from memory.
const longestSequence = 5

func (g *generator) loadInteger(v ir.Value, value int64) mir.Reg {
	if fitsOffset(value) {
		return g.remat(classX, 1, g.ops.addi, mir.Use(zero), mir.Imm(value))
	}
	length := g.sequences.For(value).Len
	if pattern, imm := g.table.Constant(value, length); pattern != nil {
		return g.loadByPattern(pattern.Steps[0], imm)
	}
	if length > longestSequence && v != ir.None {
		return g.loadFromPool(v, classX, value)
	}
	return g.remat(classX, length, emit.LoadImmediate, mir.Imm(value))
}

func (g *generator) loadByPattern(step isel.Step, imm int64) mir.Reg {
	r, flags := g.code.NewReg(classX), mir.Flags(0)
	operands := make([]mir.Operand, len(step.Operands))
	for i, source := range step.Operands {
		switch kind := step.Instr.Operands[i].Kind; {
		case source.Result:
			if operands[i] = mir.Def(r); i == 0 {
				flags = mir.Remat
			}
		case source.Slot != isel.NoSlot:
			operands[i] = mir.Imm(imm)
		case kind.IsRegister():
			operands[i] = mir.Use(mir.Reg(32*int64(kind) + source.Const))
		default:
			operands[i] = mir.Imm(source.Const)
		}
	}
	g.applyRules(ir.None, step.Instr, operands)
	g.b.EmitWith(opcode(step.Instr), flags, operands...)
	return r
}

func (g *generator) loadFloat(v ir.Value, t ir.Type, value int64) mir.Reg {
	class := floatClass(t.Bits())
	move, signed := g.ops.fromInteger[class], ir.SignExtend(value, t.Bits())
	fli, entry := g.listedFloat(t, value)
	switch {
	case fli != nil:
		return g.remat(class, 1, opcode(fli), mir.Imm(entry))
	case value == 0 && move != 0:
		return g.remat(class, 1, move, mir.Use(zero))
	case value == 0:
		return g.remat(class, 1, g.named("fcvt.d.w"), mir.Use(zero), mir.Imm(int64(ir.RoundNearestEven)))
	case move != 0 && g.sequences.For(signed).Len == 1:
		r := g.code.NewReg(class)
		g.b.Emit(move, mir.Def(r), mir.Use(g.loadInteger(ir.None, signed)))
		return r
	}
	return g.loadFromPool(v, class, value)
}

// listedFloat returns Zfa's fli for a type and the entry of its table that has some bits, or nil.
func (g *generator) listedFloat(t ir.Type, value int64) (fli *isa.Instr, entry int64) {
	if fli = g.set.Instr(map[ir.Type]string{ir.F16: "fli.h", ir.F32: "fli.s", ir.F64: "fli.d"}[t]); fli == nil || fli.Avoided {
		return nil, 0
	}
	for _, port := range fli.Behaviour().Ports {
		if port.Kind != isa.TablePort {
			continue
		}
		if n := slices.Index(port.Table.Values, ir.ZeroExtend(value, t.Bits())); n >= 0 {
			return fli, int64(n)
		}
	}
	return nil, 0
}

func (g *generator) loadFromPool(v ir.Value, class mir.Class, value int64) mir.Reg {
	if g.codeOf(v).index == 0 {
		size := g.machine.Classes[class].SpillSize
		data := binary.LittleEndian.AppendUint64(nil, uint64(value))
		g.codeOf(v).index = g.code.NewConstant(string(data[:size]), size).Ref + 1
	}
	entry := mir.Refer(mir.KindConstant, g.codeOf(v).index-1)
	var base mir.Reg
	offset := entry.With(emit.ModLo)
	if g.PCRelative() {
		base, offset = g.loadAddress(entry), mir.Imm(0)
	} else {
		base = g.remat(classX, 1, g.ops.lui, entry.With(emit.ModHi))
	}
	r := g.code.NewReg(class)
	g.b.EmitWith(g.ops.load[class], mir.Loads|mir.Private, mir.Def(r), offset, mir.Use(base))
	return r
}
