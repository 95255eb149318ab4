package riscv

import (
	"slices"
	"strings"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
)

// The numbers of the CSRs that compiled code reads.
const (
	csrCycle     = 0xc00
	csrTime      = 0xc01
	csrVLENB     = 0xc22
	csrUpperHalf = 0x080 // added to a counter's number on RV32
)

// deepestFrame bounds how far a program may ask to walk up the stack.
const deepestFrame = 1024

// intrinsic generates the calls to llvm.* that concern frames and the machine. Any other that is
// left by now is unknown.
func (g *generator) intrinsic(v ir.Value, name string) {
	is := func(family string) bool {
		rest, ok := strings.CutPrefix(name, "llvm."+family)
		return ok && (rest == "" || rest[0] == '.')
	}
	switch {
	case is("frameaddress"):
		g.b.Copy(g.result(v), g.frameAddress(v))
	case is("returnaddress"):
		g.b.Copy(g.result(v), g.returnAddressAt(v))
	case is("eh.dwarf.cfa"):
		g.b.Emit(g.ops.addi, mir.Def(g.result(v)), mir.Use(sp), mir.InSlot(g.incomingSlot(0, 0), 0))
	case is("thread.pointer"):
		g.b.EmitWith(g.ops.addi, mir.SideEffects, mir.Def(g.result(v)), mir.Use(tp), mir.Imm(0))
	case is("eh.typeid.for"):
		g.b.Copy(g.result(v), g.loadInteger(ir.None, g.typeSelector(g.f.Arg(v, 1))))
	case is("eh.unwind.init"):
		g.code.SetClobbers(g.b.EmitWith(emit.InlineAsm, mir.SideEffects, g.code.NewText("")), g.machine.CalleeSaved)
	case is("read_register"), is("read_volatile_register"):
		g.readRegister(v)
	case is("write_register"):
		g.writeRegister(v)
	case name == legal.CompareAndSwap+".i8":
		g.compareAndSwap(v, 8)
	case name == legal.CompareAndSwap+".i16":
		g.compareAndSwap(v, 16)
	case name == legal.CompareAndSwap+".i32":
		g.compareAndSwap(v, 32)
	case name == legal.CompareAndSwap+".i64":
		g.compareAndSwap(v, 64)
	case is("prefetch"):
		g.prefetch(v)
	case is("riscv.pause"):
		g.fence(writes, 0)
	case is("debugtrap"):
		g.b.EmitWith(g.named("ebreak"), mir.SideEffects)
	case is("readcyclecounter"):
		g.readCounter(v, csrCycle)
	case is("readsteadycounter"):
		g.readCounter(v, csrTime)
	default:
		g.failf(v, "the intrinsic %s is unknown, or has no instruction in %s", name, g.set.Arch())
	}
}

// prefetch generates a hint of Zicbop's. The call gives an address, whether to write, a locality, and whether it is data.
func (g *generator) prefetch(call ir.Value) {
	f := g.f
	if f.Inst(call).NumArgs() != 5 || f.Type(f.Arg(call, 1)) != g.x {
		return // any hint may be ignored
	}
	mnemonic := "prefetch.r"
	switch {
	case f.IsConst(f.Arg(call, 4), 0):
		mnemonic = "prefetch.i"
	case f.IsConst(f.Arg(call, 2), 1):
		mnemonic = "prefetch.w"
	}
	if g.offers(mnemonic) {
		g.b.EmitWith(g.named(mnemonic), mir.SideEffects, mir.Imm(0), mir.Use(g.reg(f.Arg(call, 1))))
	}
}

func (g *generator) depthOf(call ir.Value) int64 {
	depth, ok := g.f.ConstValue(g.f.Arg(call, 1))
	if !ok || depth < 0 || depth > deepestFrame {
		g.failf(call, "the number of frames must be a constant from 0 to %d", deepestFrame)
		return 0
	}
	return depth
}

// savedWord reads from a frame record, which holds ra and then the caller's frame pointer below fp.
func (g *generator) savedWord(frame mir.Reg, n int64) mir.Reg {
	r := g.code.NewReg(classX)
	g.b.EmitWith(g.ops.load[classX], mir.Loads, mir.Def(r), mir.Imm(-n*g.abi.word), mir.Use(frame))
	return r
}

func (g *generator) frameAddress(call ir.Value) mir.Reg {
	g.frame.pointer = true
	frame := g.code.NewReg(classX)
	g.b.Emit(g.ops.addi, mir.Def(frame), mir.Use(fp), mir.Imm(0))
	for range g.depthOf(call) {
		frame = g.savedWord(frame, 2)
	}
	return frame
}

func (g *generator) returnAddressAt(call ir.Value) mir.Reg {
	if g.depthOf(call) > 0 {
		return g.savedWord(g.frameAddress(call), 1)
	}
	if g.returnAddress == 0 {
		g.returnAddress = g.code.NewReg(classX)
		g.code.AddOperands(g.entry, mir.Def(g.returnAddress).Fixed(ra))
	}
	return g.returnAddress
}

// typeSelector returns what a landing pad is given for an exception of a type.
func (g *generator) typeSelector(info ir.Value) int64 {
	sym := ir.NoSym
	if in := g.f.Inst(info); in.Op == ir.OpGlobal {
		sym, _ = in.Symbol()
	}
	types := emit.Types(g.f.Pads)
	if i := slices.Index(types, sym); i >= 0 {
		return int64(i + 1)
	}
	return int64(len(types) + 1)
}

// namedVariable returns the register or else the CSR that a global register variable lives in. The
// allocator must not hand that register out, or the variable would hold whatever was put there.
func (g *generator) namedVariable(call ir.Value, value ir.Type) (r mir.Reg, csr int64) {
	name, _ := llvm.MetadataString(g.f, g.f.Arg(call, 1))
	r, isRegister := namedRegister("{" + name + "}")
	switch named := g.set.CSRNamed(name); {
	case value != g.x:
		g.failf(call, "the register variable in %s must be as wide as the register", name)
	case !isRegister && named != nil:
		return mir.NoReg, int64(named.Number)
	case !isRegister || int(r) >= g.set.NumX():
		g.failf(call, "a register variable names %q, which is no integer register or CSR of %s", name, g.set.Arch())
	case g.options.Fixed.Has(r), r == zero, r == sp, r == gp, r == tp:
		return r, 0
	case r == fp:
		g.frame.pointer = true
		return r, 0
	default:
		g.failf(call, "%s cannot hold a global register variable, since the compiler allocates it; give -ffixed-x%d", name, r)
	}
	return zero, 0
}

func (g *generator) readRegister(v ir.Value) {
	if r, csr := g.namedVariable(v, g.f.Type(v)); r == mir.NoReg {
		g.readCSR(g.b, g.result(v), csr)
	} else {
		g.b.EmitWith(g.ops.addi, mir.SideEffects, mir.Def(g.result(v)), mir.Use(r), mir.Imm(0))
	}
}

func (g *generator) writeRegister(v ir.Value) {
	value := g.f.Arg(v, 2)
	if r, csr := g.namedVariable(v, g.f.Type(value)); r == mir.NoReg {
		g.writeCSR(g.b, csr, g.reg(value))
	} else {
		g.b.EmitWith(g.ops.addi, mir.SideEffects, mir.Def(r), mir.Use(g.reg(value)), mir.Imm(0))
	}
}

func (t *Target) writeCSR(b mir.Builder, number int64, r mir.Reg) mir.Inst {
	return b.EmitWith(t.named("csrrw"), mir.SideEffects, mir.Def(zero), mir.Imm(number), mir.Use(r))
}

func (t *Target) readCSR(b mir.Builder, r mir.Reg, number int64) {
	b.EmitWith(t.named("csrrs"), mir.SideEffects, mir.Def(r), mir.Imm(number), mir.Use(zero))
}

// readCounter reads the upper half of a counter before and after the lower on RV32. If a carry
// came between, the counter was at the later upper half and zero at some moment between them.
func (g *generator) readCounter(v ir.Value, number int64) {
	low := g.result(v)
	if g.xlen == 64 {
		g.readCSR(g.b, low, number)
		return
	}
	before, read, carry, mask := g.code.NewReg(classX), g.code.NewReg(classX), g.code.NewReg(classX), g.code.NewReg(classX)
	g.readCSR(g.b, before, number+csrUpperHalf)
	g.readCSR(g.b, read, number)
	g.readCSR(g.b, low+1, number+csrUpperHalf)
	g.subtract(g.b, carry, low+1, before, g.newInteger)
	g.b.Emit(g.ops.addi, mir.Def(mask), mir.Use(carry), mir.Imm(-1))
	g.b.Emit(g.ops.and, mir.Def(low), mir.Use(read), mir.Use(mask))
}
